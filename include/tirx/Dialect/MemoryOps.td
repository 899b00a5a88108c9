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
  }];
  let arguments = (ins Tirx_Space:$space, I64Attr:$bytes, I64Attr:$align,
                       OptionalAttr<StrAttr>:$name);
  let results = (outs Res<Tirx_Pointer, "", [MemAlloc]>:$result);
  let assemblyFormat = "$space $bytes `align` $align attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tirx_ArenaOp : Tirx_Op<"arena", [Pure]> {
  let summary = "The start of dynamic shared memory, aligned to 1024 bytes";
  let results = (outs Tirx_Pointer:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Tirx_ReserveArenaOp : Tirx_Op<"reserve_arena"> {
  let summary = "Makes the arena at least this large";
  let arguments = (ins I64Attr:$bytes);
  let assemblyFormat = "$bytes attr-dict";
}

def Tirx_ViewOp : Tirx_Op<"view", [Pure, AttrSizedOperandSegments]> {
  let summary = "Views storage as a buffer";
  let description = [{
    The buffer starts `offset` bytes after `base`; a swizzle counts from there.
    `sizes` has a value for each dynamic extent. `strides`, in elements, has
    none or one for each dimension. `name` is the one in source code.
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
  let arguments = (ins AnyType:$value, Tirx_BufferType:$buffer,
                       Variadic<Tirx_Index>:$indices);
  let assemblyFormat =
      "$value `,` $buffer `[` $indices `]` attr-dict `:` type(operands)";
  let hasVerifier = 1;
}

def Tirx_AddressOfOp : Tirx_Op<"address_of", [Pure]> {
  let summary = "The address of an element";
  let arguments = (ins Tirx_BufferType:$buffer, Variadic<Tirx_Index>:$indices);
  let results = (outs AnyTypeOf<[Tirx_Pointer, I32]>:$result);
  let assemblyFormat = [{
    $buffer `[` $indices `]` attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Tirx_SliceOp : Tirx_Op<"slice", [Pure]> {
  let summary = "The region of a buffer that begins at `starts`";
  let arguments = (ins Tirx_BufferType:$buffer, Variadic<Tirx_Index>:$starts);
  let results = (outs Tirx_RegionType:$result);
  let assemblyFormat = [{
    $buffer `[` $starts `]` attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Tirx_MapSharedRankOp : Tirx_Op<"map_shared_rank", [Pure]> {
  let summary = "The same shared location in another CTA of the cluster";
  let description = [{ The result is a cluster pointer, `!llvm.ptr<7>`. }];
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
