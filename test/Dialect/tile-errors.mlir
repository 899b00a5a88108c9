// What the tile dialect's parsers and verifiers refuse.
// RUN: tirx-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{needs one `tile.read`, in its own block}}
%sum = tile.sum

// -----

// expected-error @+1 {{needs a reader}}
%ring = tile.channel "A" from loader {depth = 2 : i32}

// -----

%ring = tile.channel "A" from loader {depth = 2 : i32, to_compute}
// expected-error @+1 {{is by `issuer`, which does not read the channel}}
tile.wait %ring by issuer

// -----

%ring = tile.channel "A" from loader {depth = 2 : i32, to_compute}
tile.on compute {
  // expected-error @+1 {{is for `loader`, but is among the work of `compute`}}
  tile.acquire %ring
  tirx.yield
}

// -----

// expected-error @+1 {{has results, which only `compute` can give}}
%value = tile.on loader -> i32 {
  %zero = arith.constant 0 : i32
  tirx.yield %zero : i32
}

// -----

// expected-error @+1 {{takes a power of two of columns, from 32 up}}
%address = tile.tmem 48

// -----

// expected-error @+1 {{cannot have `tile.lead`}}
%zero = arith.constant {tile.lead = 2 : i32} 0 : i32

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 8, f32>
// expected-error @+1 {{needs a map from a row and a column to the same}}
%y = "tile.rearrange"(%x) {map = affine_map<(i, j) -> (i)>} : (!tile.tile<4, 8, f32>) -> !tile.tile<4, 8, f32>

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 6, i32>
// expected-error @+1 {{sorts and keeps powers of two}}
%y = "tile.sort"(%x) {axis = 1 : i32, kept = 2 : i32} : (!tile.tile<4, 6, i32>) -> !tile.tile<4, 6, i32>

// -----

// expected-error @+1 {{has parts, which only slots in TMEM can}}
%ring = tile.channel "A" from loader {depth = 2 : i32, to_compute, parts = 2 : i32}

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 8, f32>
// expected-error @+1 {{has from one owner to as many as CTAs}}
%y = tile.combine %x {ctas = 2 : i32, owners = 4 : i32} : (!tile.tile<4, 8, f32>) -> !tile.tile<4, 8, f32>

// -----

// expected-error @+1 {{a tile has from 1 to 1048576 elements}}
!bad = !tile.tile<2048, 1024, f32>

// -----

// expected-error @+1 {{the elements of a tile are numbers of whole bytes}}
!bad = !tile.tile<4, 8, f4E2M1FN>

// -----

%n = arith.constant 4 : i32
// expected-error @+1 {{needs extents, and an index for each}}
tile.loop [%n, %n] {
^bb0(%i: i32):
}

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 8, f32>
// expected-error @+1 {{must swap the extents}}
%y = tile.transpose %x : (!tile.tile<4, 8, f32>) -> !tile.tile<4, 8, f32>

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 8, f32>
// expected-error @+1 {{must shrink axis 0 or 1 to one element}}
%y = tile.reduce %x over 0 : (!tile.tile<4, 8, f32>) -> !tile.tile<4, 1, f32> {
^bb0(%a: f32, %b: f32):
  tirx.yield %a : f32
}

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 8, f32>
// expected-error @+1 {{has an input that does not broadcast to its result}}
%y = tile.map(%x) : (!tile.tile<4, 8, f32>) -> !tile.tile<8, 8, f32> {
^bb0(%a: f32, %i: i32, %j: i32):
  tirx.yield %a : f32
}

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 8, f32>
// expected-error @+1 {{has a body that does not match its tiles}}
%y = tile.map(%x) : (!tile.tile<4, 8, f32>) -> !tile.tile<4, 8, f32> {
^bb0(%a: f32, %i: i32, %j: i32):
  tirx.yield %i : i32
}

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 8, f32>
// expected-error @+1 {{this product needs (M, N), (M, K) and (N, K)}}
%y = tile.matmul %x, %x, %x : !tile.tile<4, 8, f32>, !tile.tile<4, 8, f32>, !tile.tile<4, 8, f32>

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 8, f32>
// expected-error @+1 {{needs a tile of one element}}
%y = tile.item %x : (!tile.tile<4, 8, f32>) -> f32

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 8, f32>
// expected-error @+1 {{`space` is `texture`, but must be one of}}
tile.pin %x {space = "texture"} : !tile.tile<4, 8, f32>

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 8, f32>
// expected-error @+1 {{may change only the tile's home}}
%y = tile.convert %x : (!tile.tile<4, 8, f32>) -> !tile.tile<4, 8, f16>

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 8, f32>
%region = builtin.unrealized_conversion_cast to !tirx.region<4x8>
// expected-error @+1 {{needs a region that comes from `tirx.slice`}}
tile.store %region, %x : !tirx.region<4x8>, !tile.tile<4, 8, f32>

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 8, f32>
%sum = builtin.unrealized_conversion_cast to !tile.sum
// expected-error @+1 {{needs an accumulator that comes from `tile.sum`}}
tile.mma %sum, %x, %x : !tile.tile<4, 8, f32>, !tile.tile<4, 8, f32>
