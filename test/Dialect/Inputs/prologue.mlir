tirx.kernel "k" attributes {arch = "sm_100a", block = array<i64: 128, 1, 1>, cluster = array<i64: 1, 1, 1>} {
  %i = arith.constant 0 : i32
  %x = arith.constant 1.0 : f32
  %true = arith.constant true
  %arena = tirx.arena : !llvm.ptr<3>
  %address = tirx.buffer_param "G" [] {position = 0 : i32, dtype = "float32"} : () -> !llvm.ptr<1>
  %G = tirx.view %address {name = "G"} : (!llvm.ptr<1>) -> !tirx.buffer<8x8xf32, global>
  %S = tirx.view %arena {name = "S"} : (!llvm.ptr<3>) -> !tirx.buffer<8x8xf32, shared>
  %H = tirx.view %arena {name = "H"} : (!llvm.ptr<3>) -> !tirx.buffer<8x8xf16, shared>
  %T = tirx.view %i {name = "T"} : (i32) -> !tirx.buffer<8x8xf32, tmem, #tirx.layout<S[(8, 8) : (1@TLane, 1@TCol)]>>
  %g = tirx.slice %G[%i, %i] : (!tirx.buffer<8x8xf32, global>, i32, i32) -> !tirx.region<8x8>
  %s = tirx.slice %S[%i, %i] : (!tirx.buffer<8x8xf32, shared>, i32, i32) -> !tirx.region<8x8>
  %left = tirx.slice %S[%i, %i] : (!tirx.buffer<8x8xf32, shared>, i32, i32) -> !tirx.region<8x4>
  %h16 = tirx.slice %H[%i, %i] : (!tirx.buffer<8x8xf16, shared>, i32, i32) -> !tirx.region<8x8>
  %t = tirx.slice %T[%i, %i] : (!tirx.buffer<8x8xf32, tmem, #tirx.layout<S[(8, 8) : (1@TLane, 1@TCol)]>>, i32, i32) -> !tirx.region<8x8>
