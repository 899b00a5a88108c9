//===- TileOps.td - Operations on regions ---------------------------------===//
//
// The destination comes first. The threads of `scope` share the work; with
// `thread`, each thread that reaches the op does all of it. No op adds a
// barrier, a fence or a wait.
//
//===----------------------------------------------------------------------===//

def Tirx_CopyOp : Tirx_Op<"copy"> {
  let summary = "Copies among global, shared and local memory";
  let description = [{
    Accesses are as wide as alignment can be proved. `matrix` insists on
    ldmatrix or stmatrix, which are otherwise taken where they fit. A `masked`
    copy reads zeros outside a global buffer and writes nothing there.

    ```mlir
    tirx.copy cta %shared, %global : !tile, !tile
    ```
  }];
  let arguments = (ins Tirx_Scope:$scope, Tirx_RegionType:$dst,
                       Tirx_RegionType:$src, UnitAttr:$matrix,
                       UnitAttr:$masked);
  let assemblyFormat = "$scope $dst `,` $src attr-dict `:` type(operands)";
  let hasVerifier = 1;
}

def Tirx_MapOp : Tirx_Op<"map", [SingleBlock]> {
  let summary = "Computes each element from the same element of the inputs";
  let description = [{
    The body has an argument for each input, which an `i32` coordinate for each
    dimension of `dst` may follow. It may use scalars from outside. An input
    with the rank of `dst` is broadcast along its dimensions of extent 1.

    ```mlir
    tirx.map thread %row(%row) : !row, !row {
    ^bb0(%element: f32):
      %scaled = arith.mulf %element, %x : f32
      tirx.yield %scaled : f32
    }
    ```
  }];
  let arguments = (ins Tirx_Scope:$scope, Tirx_RegionType:$dst,
                       Variadic<Tirx_RegionType>:$inputs);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat =
      "$scope $dst `(` $inputs `)` attr-dict `:` type(operands) $bodyRegion";
  let hasRegionVerifier = 1;
}

def Tirx_ReduceOp : Tirx_Op<"reduce", [SingleBlock]> {
  let summary = "Combines the elements along some dimensions";
  let description = [{
    `axes` are dimensions of `src`; the others match `dst`. The body combines
    two elements, in an unspecified order. With `accumulate`, the old value of
    `dst` is one of them.

    ```mlir
    %first = tirx.slice %array[%c0] : (!array, i32) -> !tirx.region<1>
    tirx.reduce thread %first, %row over [0] : !tirx.region<1>, !row {
    ^bb0(%a: f32, %b: f32):
      %sum = arith.addf %a, %b : f32
      tirx.yield %sum : f32
    }
    ```
  }];
  let arguments = (ins Tirx_Scope:$scope, Tirx_RegionType:$dst,
                       Tirx_RegionType:$src, DenseI64ArrayAttr:$axes,
                       UnitAttr:$accumulate);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    $scope $dst `,` $src `over` $axes attr-dict `:` type(operands) $bodyRegion
  }];
  let hasRegionVerifier = 1;
}

def Tirx_IndexedOp : Tirx_Op<"indexed", [AttrSizedOperandSegments, SingleBlock]> {
  let summary = "Moves each element of a matrix from or to a place of its own";
  let description = [{
    `kind` is `load`, `store`, or one of the atomics `add`, `max` and `min`,
    which may give the `old` values. `map` takes the row and the column of
    `tile` to a coordinate of `buffer`. Its symbols are `scalars`, and then what
    the body yields for an element of each input, the row and the column.
    Outside the buffer, and where `mask` is false, a load gives zero and the
    others do nothing.

    `tile` is in registers, like the other regions, which broadcast. Without
    those, a load may fill shared memory, and does so by `cp.async` where it can.

    The example stores row `i` of a tile in row 127 - `i` of a tensor.

    ```mlir
    %D = tirx.buffer_param "D" [%c128, %c128]
        {position = 1 : i32, dtype = "float32"} : (i32, i32) -> !llvm.ptr<1>
    %result = tirx.view %D : (!llvm.ptr<1>) -> !tirx.buffer<128x128xf32, global>
    tirx.indexed warpgroup "store" %registers, %result[]()
        {map = affine_map<(i, j) -> (127 - i, j)>}
        : !sums, !tirx.buffer<128x128xf32, global> {
    ^bb0(%i: i32, %j: i32):
      tirx.yield
    }
    ```
  }];
  let arguments = (ins Tirx_Scope:$scope, StrAttr:$kind, Tirx_RegionType:$tile,
                       Tirx_BufferType:$buffer, AffineMapAttr:$map,
                       Variadic<Tirx_Index>:$scalars,
                       Variadic<Tirx_RegionType>:$inputs,
                       Optional<Tirx_RegionType>:$mask,
                       Optional<Tirx_RegionType>:$old, UnitAttr:$is_unsigned);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    $scope $kind $tile `,` $buffer `[` $scalars `]` `(` $inputs `)`
    (`if` $mask^)? (`old` $old^)? attr-dict `:` type(operands) $bodyRegion
  }];
  let hasRegionVerifier = 1;
}

def Tirx_TmaLoadOp : Tirx_Op<"tma_load"> {
  let summary = "Copies from global to shared memory, reporting to an mbarrier";
  let description = [{
    Elements outside the tensor read as zeros. `cta_mask` multicasts. With
    `cta_group = 2` the barrier may be the peer CTA's. `cache_hint` is
    `evict_first`, `evict_normal` or `evict_last`. `prefetch_map` fetches the
    tensor map when the kernel starts.

    ```mlir
    scf.if %one_thread {
      tirx.tma_load %shared, %global, %barrier {cache_hint = "evict_first"}
          : !tile, !tile, !llvm.ptr<3>
    }
    ```
  }];
  let arguments = (ins Tirx_RegionType:$dst, Tirx_RegionType:$src,
                       Tirx_Pointer:$barrier, Optional<I32>:$cta_mask,
                       Tirx_CtaGroupAttr:$cta_group,
                       OptionalAttr<StrAttr>:$cache_hint,
                       UnitAttr:$prefetch_map);
  let assemblyFormat = [{
    $dst `,` $src `,` $barrier (`multicast` $cta_mask^)? attr-dict `:`
    type($dst) `,` type($src) `,` type($barrier)
  }];
  let hasVerifier = 1;
}

def Tirx_TmaStoreOp : Tirx_Op<"tma_store"> {
  let summary = "Copies from shared to global memory, in the open bulk group";
  let description = [{
    Elements outside the tensor are dropped. `reduction` (`add`, `min` or `max`
    on floats) combines with what is there.

    ```mlir
    scf.if %one_thread {
      tirx.tma_store %global, %shared {reduction = "add"} : !tile, !tile
    }
    ```
  }];
  let arguments = (ins Tirx_RegionType:$dst, Tirx_RegionType:$src,
                       OptionalAttr<StrAttr>:$reduction,
                       OptionalAttr<StrAttr>:$cache_hint,
                       UnitAttr:$prefetch_map);
  let assemblyFormat = "$dst `,` $src attr-dict `:` type(operands)";
  let hasVerifier = 1;
}

def Tirx_TmemCopyOp : Tirx_Op<"tmem_copy", [NeedsTcgen05]> {
  let summary = "A warpgroup copies between TMEM and its registers";
  let description = [{
    The shape of tcgen05.ld or tcgen05.st follows from the two layouts.

    ```mlir
    tirx.tmem_copy %tmem, %registers : !sums, !sums
    tirx.tmem_wait {stores}
    ```
  }];
  let arguments = (ins Tirx_RegionType:$dst, Tirx_RegionType:$src);
  let assemblyFormat = "$dst `,` $src attr-dict `:` type(operands)";
  let hasVerifier = 1;
}

def Tirx_ScaleCopyOp : Tirx_Op<"scale_copy", [NeedsTcgen05]> {
  let summary = "Starts a copy of scale factors from shared memory to TMEM";
  let description = [{
    The thread's later MMAs see the result. With `cta_group = 2`, each CTA of
    the pair copies its own.

    ```mlir
    %bytes = tirx.alloc shared 512 align 128 : !llvm.ptr<3>
    %staged = tirx.view %bytes : (!llvm.ptr<3>) -> !staged_scales
    %held = tirx.view %c128 : (i32) -> !held_scales
    %from = tirx.slice %staged[%c0, %c0]
        : (!staged_scales, i32, i32) -> !tirx.region<128x4>
    %to = tirx.slice %held[%c0, %c0]
        : (!held_scales, i32, i32) -> !tirx.region<128x4>
    scf.if %one_thread {
      tirx.scale_copy %to, %from : !tirx.region<128x4>, !tirx.region<128x4>
    }
    ```
  }];
  let arguments = (ins Tirx_RegionType:$dst, Tirx_RegionType:$src,
                       Tirx_CtaGroupAttr:$cta_group);
  let assemblyFormat = "$dst `,` $src attr-dict `:` type(operands)";
  let hasVerifier = 1;
}

class Tirx_MmaOp<string mnemonic, Trait feature, dag more>
    : Tirx_Op<mnemonic, [feature]> {
  let arguments = !con((ins Tirx_RegionType:$c, Tirx_RegionType:$a,
                            Tirx_RegionType:$b, I1:$accumulate,
                            UnitAttr:$trans_a, UnitAttr:$trans_b), more);
  let assemblyFormat = [{
    $c `,` $a `,` $b `,` $accumulate attr-dict `:` type($c) `,` type($a) `,`
    type($b)
  }];
  let hasVerifier = 1;
}

def Tirx_Tcgen05MmaOp : Tirx_MmaOp<"tcgen05_mma", NeedsTcgen05,
    (ins Tirx_CtaGroupAttr:$cta_group, UnitAttr:$elect,
         Variadic<Tirx_RegionType>:$scales, UnitAttr:$unsigned_a,
         UnitAttr:$unsigned_b)> {
  let summary = "Starts C[M, N] = A[M, K] x B[N, K] transposed, into TMEM";
  let description = [{
    `trans_a` and `trans_b` take A as [K, M] and B as [K, N]. The old C is added
    if `accumulate` holds. A is in shared memory or TMEM. With `cta_group = 2`,
    each CTA has its own rows of A and C and half the rows of B. With `elect`,
    a whole warp reaches the op and one lane issues it. 8-bit integers are signed
    unless `unsigned_a` or `unsigned_b` says otherwise.

    `scales` is empty, or has a matrix in TMEM for A and one for B, whose element
    (r, j) multiplies the j-th block of K in row r. B's has all N rows.

    ```mlir
    scf.if %one_warp {
      tirx.tcgen05_mma %tmem, %shared, %shared, %false {elect}
          : !sums, !tile, !tile
    }
    ```
  }];
  let builders = [
    OpBuilder<(ins "::mlir::Value":$c, "::mlir::Value":$a, "::mlir::Value":$b,
                   "::mlir::Value":$accumulate, CArg<"bool", "false">:$transA,
                   CArg<"bool", "false">:$transB, CArg<"uint32_t", "1">:$ctaGroup,
                   CArg<"bool", "false">:$elect), [{
      build($_builder, $_state, c, a, b, accumulate, transA, transB, ctaGroup,
            elect, /*scales=*/::mlir::ValueRange());
    }]>];
  let assemblyFormat = [{
    $c `,` $a `,` $b `,` $accumulate attr-dict `:` type($c) `,` type($a) `,`
    type($b) (`scales` $scales^ `:` type($scales))?
  }];
}

def Tirx_WgmmaOp : Tirx_MmaOp<"wgmma", NeedsWgmma,
    (ins UnitAttr:$unsigned_a, UnitAttr:$unsigned_b)> {
  let summary = "A warpgroup starts C[M, N] = A[M, K] x B[N, K] transposed";
  let description = [{
    As `tirx.tcgen05_mma`, but C is in registers, and A is in shared memory or
    in registers.

    ```mlir
    tirx.wgmma_fence
    tirx.wgmma %fragments, %shared, %shared, %false : !sums, !tile, !tile
    tirx.wgmma_commit
    ```
  }];
}
