//===- MemoryOps.td - Storage, views and element access -------------------===//
//
// A pointer's address space is the value of its `Space`, except that local
// storage has generic pointers. A TMEM address is an `i32`.
//
//===----------------------------------------------------------------------===//

def Tirx_AllocOp : Tirx_Op<"alloc"> {
  let summary = "Allocates local or shared storage";
  let description = [{
    Local storage is private to the thread, and lives in registers while it is
    indexed by constants. Shared storage lasts for the whole kernel.

    `bytes` and `align` are constants, and `align` is a power of two up to 1024.

    ```mlir
    %own = tirx.alloc local 32 align 16 : !llvm.ptr
    %common = tirx.alloc shared 4096 align 1024 {name = "tile"} : !llvm.ptr<3>
    ```
  }];
  let arguments = (ins Tirx_Space:$space, I64Attr:$bytes, I64Attr:$align,
                       OptionalAttr<StrAttr>:$name);
  let results = (outs Res<Tirx_Pointer, "", [MemAlloc]>:$result);
  let assemblyFormat = "$space $bytes `align` $align attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tirx_ArenaOp : Tirx_Op<"arena", [Pure]> {
  let summary = "The start of dynamic shared memory, aligned to 1024 bytes";
  let description = [{
    Pools place their buffers at constant offsets from it. Planning memory puts
    each shared `tirx.alloc` after those.

    ```mlir
    %start = tirx.arena : !llvm.ptr<3>
    ```
  }];
  let results = (outs Tirx_Pointer:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Tirx_ReserveArenaOp : Tirx_Op<"reserve_arena"> {
  let summary = "Makes the arena at least this large";
  let description = [{
    The largest of a kernel's reservations counts. Planning memory removes the
    op.

    ```mlir
    tirx.reserve_arena 65536
    ```
  }];
  let arguments = (ins I64Attr:$bytes);
  let assemblyFormat = "$bytes attr-dict";
}

def Tirx_ViewOp : Tirx_Op<"view", [Pure, AttrSizedOperandSegments]> {
  let summary = "Views storage as a buffer";
  let description = [{
    The buffer starts `offset` bytes after `base`; a swizzle counts from there.
    `sizes` has a value for each dynamic extent. `strides`, in elements, has
    none or one for each dimension. `name` is the one in source code.

    ```mlir
    %rows = tirx.symbol "rows" : i32
    %padded = tirx.view %A sizes %rows strides %c128, %c1 {name = "A"}
        : (!llvm.ptr<1>, i32, i32, i32) -> !tirx.buffer<?x64xf16, global>
    ```
  }];
  let arguments = (ins AnyTypeOf<[Tirx_Pointer, I32]>:$base,
                       Optional<Tirx_Index>:$offset,
                       Variadic<Tirx_Index>:$sizes,
                       Variadic<Tirx_Index>:$strides,
                       OptionalAttr<StrAttr>:$name);
  let results = (outs Tirx_BufferType:$result);
  let builders = [
    OpBuilder<(ins "::tirx::BufferType":$type, "::mlir::Value":$base,
                   CArg<"::llvm::StringRef", "{}">:$name)>];
  let assemblyFormat = [{
    $base (`offset` $offset^)? (`sizes` $sizes^)? (`strides` $strides^)?
    attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Tirx_LoadOp : Tirx_Op<"load"> {
  let summary = "Reads an element, or an aligned vector that starts there";
  let description = [{
    There is an index for each dimension, and none is checked against the
    buffer's extents. The buffer is not in TMEM.

    ```mlir
    %one = tirx.load %tensor[%c1, %c0] : (!tensor, i32, i32) -> f16
    %eight = tirx.load %tensor[%c1, %c0] : (!tensor, i32, i32) -> vector<8xf16>
    ```
  }];
  let arguments = (ins Arg<Tirx_BufferType, "", [MemRead]>:$buffer,
                       Variadic<Tirx_Index>:$indices);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $buffer `[` $indices `]` attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Tirx_StoreOp : Tirx_Op<"store"> {
  let summary = "Writes an element, or an aligned vector that starts there";
  let description = [{
    It is indexed as `tirx.load` is. The value's elements have the buffer's
    type, as nothing is converted.

    ```mlir
    %narrow = arith.truncf %x : f32 to f16
    tirx.store %narrow, %tensor[%c1, %c0] : f16, !tensor, i32, i32
    ```
  }];
  let arguments = (ins AnyType:$value, Tirx_BufferType:$buffer,
                       Variadic<Tirx_Index>:$indices);
  let assemblyFormat =
      "$value `,` $buffer `[` $indices `]` attr-dict `:` type(operands)";
  let hasVerifier = 1;
}

def Tirx_AddressOfOp : Tirx_Op<"address_of", [Pure]> {
  let summary = "The address of an element";
  let description = [{
    The result is a pointer into the buffer's space, or an `i32` for TMEM.

    ```mlir
    %second_row = tirx.address_of %tensor[%c1, %c0]
        : (!tensor, i32, i32) -> !llvm.ptr<1>
    ```
  }];
  let arguments = (ins Tirx_BufferType:$buffer, Variadic<Tirx_Index>:$indices);
  let results = (outs AnyTypeOf<[Tirx_Pointer, I32]>:$result);
  let assemblyFormat = [{
    $buffer `[` $indices `]` attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Tirx_SliceOp : Tirx_Op<"slice", [Pure]> {
  let summary = "The region of a buffer that begins at `starts`";
  let description = [{
    The result's type gives an extent for each dimension. The op reads nothing:
    it only names elements for an operation on regions.

    ```mlir
    %lower = tirx.slice %tensor[%c64, %c0]
        : (!tensor, i32, i32) -> !tirx.region<64x64>
    ```
  }];
  let arguments = (ins Tirx_BufferType:$buffer, Variadic<Tirx_Index>:$starts);
  let results = (outs Tirx_RegionType:$result);
  let assemblyFormat = [{
    $buffer `[` $starts `]` attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Tirx_MapSharedRankOp : Tirx_Op<"map_shared_rank", [Pure]> {
  let summary = "The same shared location in another CTA of the cluster";
  let description = [{
    The result is a cluster pointer, `!llvm.ptr<7>`.

    ```mlir
    %peer = tirx.map_shared_rank %barrier, %c1 : !llvm.ptr<3> -> !llvm.ptr<7>
    tirx.mbarrier_arrive %peer {cluster_scope} : !llvm.ptr<7>
    ```
  }];
  let arguments = (ins Tirx_Pointer:$pointer, I32:$rank);
  let results = (outs Tirx_Pointer:$result);
  let assemblyFormat =
      "$pointer `,` $rank attr-dict `:` type($pointer) `->` type($result)";
}

def Tirx_TensorMapOp : Tirx_Op<"tensor_map", [Pure, AttrSizedOperandSegments]> {
  let summary = "The address of a tensor map that the launcher encodes";
  let description = [{
    Dimensions are listed innermost first. `offset`, `sizes` and `strides` are
    launch values; the offset and the strides are in bytes, and the innermost
    dimension has none. `swizzle_bytes` is 0, 32, 64 or 128. With `prefetch`,
    the kernel fetches the map as it starts.

    ```mlir
    %zero = arith.constant 0 : i64
    %columns = arith.constant 64 : i64
    %rows = arith.constant 128 : i64
    %row_bytes = arith.constant 128 : i64
    %map = tirx.tensor_map %A offset %zero sizes [%columns, %rows]
        strides [%row_bytes] {element_type = f16, box = array<i64: 64, 32>,
        swizzle_bytes = 128 : i32} : !llvm.ptr<1> -> !llvm.ptr
    ```
  }];
  let arguments = (ins Tirx_Pointer:$base, I64:$offset, Variadic<I64>:$sizes,
                       Variadic<I64>:$strides, TypeAttr:$element_type,
                       DenseI64ArrayAttr:$box, I32Attr:$swizzle_bytes,
                       UnitAttr:$prefetch);
  let results = (outs Tirx_Pointer:$result);
  let assemblyFormat = [{
    $base `offset` $offset `sizes` `[` $sizes `]` `strides` `[` $strides `]`
    attr-dict `:` type($base) `->` type($result)
  }];
}
