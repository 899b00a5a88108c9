//===- IndexedOps.td - Accesses through indices and masks -----------------===//
//
// Each of `indices` broadcasts to the tile, and is added to the start of the
// region's dimension in the same position of `picked`, whose extent is 1. Beside
// indices, the region has at most one longer dimension, which gives the columns.
// Without them, it matches the tile as for `tile.load`. Elements are left out
// where `mask`, which broadcasts too, is false.
//
//===----------------------------------------------------------------------===//

def Tile_GatherOp : Tile_Op<"gather", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<Tile_TensorAccessOpInterface>,
    Tile_IndexedAccessOpInterface]> {
  let summary = "Reads the rows or elements that tiles pick; zeros outside";
  let description = [{
    Layout resolution sets `actor` on a gather into shared memory.

    ```mlir
    %rows = tile.gather %row[%indices] {picked = array<i64: 0>}
        : (!tirx.region<1x64>, !indices) -> !operand
    ```
  }];
  let arguments = (ins Arg<Tile_Region, "", [MemRead]>:$accessed,
                       Variadic<Tile_TileType>:$indices,
                       Optional<Tile_TileType>:$mask, Tile_Dimensions:$picked,
                       OptionalAttr<Tile_Actor>:$actor);
  let results = (outs Tile_TileType:$result);
  let assemblyFormat = [{
    $accessed `[` $indices `]` (`if` $mask^)? attr-dict `:`
    functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    ::mlir::Value getTile() { return getResult(); }
  }];
  let hasVerifier = 1;
}

def Tile_ScatterOp : Tile_Op<"scatter", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<Tile_TensorAccessOpInterface>,
    Tile_IndexedAccessOpInterface]> {
  let summary = "Writes or updates the places that are inside the tensor";
  let description = [{
    With `atomic`, which is `add`, `max` or `min`, places may repeat, and the op
    may give their `old` values.

    ```mlir
    tile.scatter %row[%indices], %a {picked = array<i64: 0>, atomic = "add"}
        : (!tirx.region<1x64>, !operand, !indices) -> ()
    ```
  }];
  let arguments = (ins Tile_Region:$accessed, Tile_TileType:$value,
                       Variadic<Tile_TileType>:$indices,
                       Optional<Tile_TileType>:$mask, Tile_Dimensions:$picked,
                       OptionalAttr<StrAttr>:$atomic, UnitAttr:$is_unsigned,
                       UnitAttr:$inferred);
  let results = (outs Optional<Tile_TileType>:$old);
  let assemblyFormat = [{
    $accessed `[` $indices `]` `,` $value (`if` $mask^)? attr-dict `:`
    functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    ::mlir::Value getTile() { return getValue(); }
  }];
  let hasVerifier = 1;
}
