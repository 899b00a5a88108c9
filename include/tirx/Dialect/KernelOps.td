//===- KernelOps.td - Kernels, their parameters and their launch ----------===//
//
// A *launch value* is one that the launcher can compute: `arith` and
// `tirx.floormod` over constants, symbols, integer parameters and the SM count.
//
//===----------------------------------------------------------------------===//

def Tirx_KernelOp : Tirx_Op<"kernel",
    [IsolatedFromAbove, SingleBlock, NoTerminator, NoRegionArguments]> {
  let summary = "A kernel";
  let description = [{
    `block` and `cluster` have three extents each. `min_blocks` is the number of
    CTAs that must fit on one SM, which caps the registers. A module with
    several kernels holds variants of one: the first whose guards hold runs.
    With `phase`, that goes for the kernels of each phase, in turn.
    Planning memory sets `shared_bytes` and `placements`.

    ```mlir
    tirx.kernel "pair" attributes {arch = "sm_90a", min_blocks = 2 : i32,
        block = array<i64: 128, 1, 1>, cluster = array<i64: 2, 1, 1>} {
      tirx.sync cluster
    }
    ```
  }];
  let arguments = (ins StrAttr:$name, StrAttr:$arch, DenseI64ArrayAttr:$block,
                       DenseI64ArrayAttr:$cluster,
                       OptionalAttr<I32Attr>:$min_blocks,
                       OptionalAttr<I64Attr>:$shared_bytes,
                       OptionalAttr<TypedArrayAttrBase<
                           Tirx_PlacementAttr, "placements">>:$placements,
                       OptionalAttr<I32Attr>:$phase);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "$name attr-dict-with-keyword $bodyRegion";
  let builders = [
    OpBuilder<(ins "::llvm::StringRef":$name, "::llvm::StringRef":$arch,
                   "::llvm::ArrayRef<int64_t>":$block,
                   "::llvm::ArrayRef<int64_t>":$cluster,
                   "::mlir::IntegerAttr":$minBlocks), [{
      build($_builder, $_state, name, arch, block, cluster, minBlocks,
            /*shared_bytes=*/nullptr, /*placements=*/nullptr,
            /*phase=*/nullptr);
    }]>];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    const Arch &getTarget();
    int64_t getNumThreads() { return ::llvm::product_of(getBlock()); }
    int64_t getClusterSize() { return ::llvm::product_of(getCluster()); }
  }];
}

def Tirx_BufferParamOp : Tirx_Op<"buffer_param", [AttrSizedOperandSegments]> {
  let summary = "The address of a tensor argument";
  let description = [{
    `position` orders the parameters, and `dtype` is the name in source code.
    `shape` and `strides` (in elements; none for row-major) are launch values
    that the argument must match, and a symbol among them is read from it.
    `align` is the alignment in bytes that the launcher checks. The launcher
    itself provides a `scratch` tensor, and clears one that is `zeroed`.

    ```mlir
    %rows = tirx.symbol "rows" : i32
    %B = tirx.buffer_param "B" [%rows, %c64]
        {position = 1 : i32, dtype = "float16"} : (i32, i32) -> !llvm.ptr<1>
    ```
  }];
  let arguments = (ins StrAttr:$name, I32Attr:$position, StrAttr:$dtype,
                       DefaultValuedAttr<I32Attr, "16">:$align,
                       Variadic<Tirx_Index>:$shape,
                       Variadic<Tirx_Index>:$strides, UnitAttr:$scratch,
                       UnitAttr:$zeroed);
  let results = (outs Tirx_Pointer:$result);
  let assemblyFormat = [{
    $name `[` $shape `]` (`strides` $strides^)? attr-dict `:`
    functional-type(operands, results)
  }];
}

def Tirx_ScalarParamOp : Tirx_Op<"scalar_param"> {
  let summary = "The value of a scalar argument";
  let description = [{
    `position` orders it among all the parameters. `dtype` is the name in source
    code, which has the sign that an integer type lacks.

    ```mlir
    %seed = tirx.scalar_param "seed"
        {position = 1 : i32, dtype = "uint64"} : i64
    ```
  }];
  let arguments = (ins StrAttr:$name, I32Attr:$position, StrAttr:$dtype);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$name attr-dict `:` type($result)";
}

def Tirx_SymbolOp : Tirx_Op<"symbol", [Pure]> {
  let summary = "A dynamic extent or stride";
  let description = [{
    Never negative, and a multiple of `multiple_of`; the launcher checks both.
    Ops with the same name give the same value.

    ```mlir
    %k = tirx.symbol "K" {multiple_of = 8} : i32
    ```
  }];
  let arguments = (ins StrAttr:$name,
                       DefaultValuedAttr<I64Attr, "1">:$multiple_of);
  let results = (outs Tirx_Index:$result);
  let assemblyFormat = "$name attr-dict `:` type($result)";
}

def Tirx_SmCountOp : Tirx_Op<"sm_count", [Pure]> {
  let summary = "The number of SMs of the GPU that runs the kernel";
  let description = [{
    It is a launch value, so it can size a persistent grid.

    ```mlir
    %sms = tirx.sm_count
    tirx.grid %sms, %c1, %c1
    ```
  }];
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def Tirx_GridOp : Tirx_Op<"grid"> {
  let summary = "Sets the grid, in CTAs, from launch values";
  let description = [{
    A kernel without one has a single CTA or cluster.

    ```mlir
    %tiles = tirx.symbol "tiles" : i32
    tirx.grid %tiles, %c1, %c1
    ```
  }];
  let arguments = (ins I32:$x, I32:$y, I32:$z);
  let assemblyFormat = "$x `,` $y `,` $z attr-dict";
}

def Tirx_RequireOp : Tirx_Op<"require"> {
  let summary = "A condition on launch values";
  let description = [{
    It is checked at compile time if it folds, and otherwise at launch. When a
    `guard` fails, the launcher tries the next variant instead.

    ```mlir
    %n = tirx.symbol "n" : i32
    %fits = arith.cmpi sle, %n, %c128 : i32
    tirx.require %fits, "n must be at most 128"
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$message, UnitAttr:$guard);
  let assemblyFormat = "$condition `,` $message attr-dict";
}

def Tirx_IdOp : Tirx_Op<"id", [Pure]> {
  let summary = "An index of the executing thread";
  let description = [{
    `thread` is linear in the CTA, and the lane, warp and warpgroup follow from
    it. `cta_*` is the position in the grid and `cluster_*` in the cluster.

    ```mlir
    %lane = tirx.id lane
    %block = tirx.id cta_x
    ```
  }];
  let arguments = (ins Tirx_IdKind:$kind);
  let results = (outs I32:$result);
  let assemblyFormat = "$kind attr-dict";
}

def Tirx_ExitOp : Tirx_Op<"exit"> {
  let summary = "Ends the executing thread";
  let description = [{
    The CTA's other threads go on. It is no terminator, so it may stand in any
    region of `scf`.

    ```mlir
    %is_spare = arith.cmpi sge, %thread, %c64 : i32
    scf.if %is_spare {
      tirx.exit
    }
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Tirx_YieldOp : Tirx_Op<"yield", [Pure, Terminator, ReturnLike]> {
  let summary = "Gives the result of a region";
  let description = [{
    It ends the body of a `tirx.map`, a `tirx.reduce` or a `tirx.indexed`.

    ```mlir
    tirx.map thread %row() : !row {
      tirx.yield %x : f32
    }
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}
