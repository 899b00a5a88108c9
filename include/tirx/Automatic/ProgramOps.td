//===- ProgramOps.td - What the author of a tile program writes -----------===//
//
// A region of a tensor and its tile have the same elements in row-major order.
// The last dimension longer than 1 gives the columns, unless the tile has only
// one. `inferred` says that the author gave a start and no region, so that the
// region's dimensions are the compiler's reading. A `rotated` row starts at its
// first element that is aligned for a vector of that many, and ends with those
// before it.
//
//===----------------------------------------------------------------------===//

def Tile_LoopOp : Tile_Op<"loop", [SingleBlock, NoTerminator]> {
  let summary = "Runs its body for each point of a grid, in no given order";
  let description = [{
    `band` is how many rows of the last two dimensions are walked together,
    column by column. `cluster` is the number of CTAs that the author suggests.
    `steal` asks for cluster launch control. `split` is the number of CTAs that
    share the steps of each tile's loop of products. They are a cluster, unless
    `in_phases` has a second loop add up their sums.

    ```mlir
    tile.loop [%c8, %c64] attributes {band = 4 : i32} {
    ^bb0(%m: i32, %n: i32):
      tile.store %region, %a : !region, !operand
    }
    ```
  }];
  let arguments = (ins Variadic<I32>:$extents, OptionalAttr<I32Attr>:$band,
                       OptionalAttr<I32Attr>:$cluster, UnitAttr:$steal,
                       OptionalAttr<I32Attr>:$split, UnitAttr:$in_phases);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "`[` $extents `]` attr-dict-with-keyword $bodyRegion";
  let hasVerifier = 1;
}

class Tile_AccessOp<string mnemonic, list<Trait> traits = []>
    : Tile_Op<mnemonic, traits # [
     DeclareOpInterfaceMethods<Tile_TensorAccessOpInterface>,
     Tile_RegionAccessOpInterface]> {
  let hasVerifier = 1;
}

defvar Tile_Dimensions = DefaultValuedAttr<DenseI64ArrayAttr, "{}">;

def Tile_LoadOp : Tile_AccessOp<"load", [AttrSizedOperandSegments]> {
  let summary = "Reads a region of a tensor, with zeros past its edges";
  let description = [{
    `dispatch` insists on `tma` or `threads`. Layout resolution sets `actor` on
    a load into shared memory, and scheduling adds `once`, which is true if no
    other tile needs the same elements.

    ```mlir
    %whole = tile.load %region : !region -> !operand
    %first_rows = tile.load %region until(%c8 : i32) {limited = array<i64: 0>}
        : !region -> !operand
    ```
  }];
  let arguments = (ins Arg<Tile_Region, "", [MemRead]>:$source,
                       Variadic<Tile_Index>:$limits, Optional<I1>:$once,
                       Tile_Dimensions:$limited, UnitAttr:$inferred,
                       UnitAttr:$transposed, OptionalAttr<StrAttr>:$dispatch,
                       OptionalAttr<Tile_Actor>:$actor,
                       Tile_PairingAttr:$pairing,
                       OptionalAttr<I32Attr>:$rotated);
  let results = (outs Tile_TileType:$result);
  let builders = [
    OpBuilder<(ins "::mlir::Type":$type, "::mlir::Value":$source), [{
      $_state.addTypes(type);
      $_state.addOperands(source);
      $_state.getOrAddProperties<Properties>().operandSegmentSizes = {1, 0, 0};
    }]>];
  let assemblyFormat = [{
    $source (`until` `(` $limits^ `:` type($limits) `)`)?
    (`once` $once^)? attr-dict `:` type($source) `->` qualified(type($result))
  }];
  let extraClassDeclaration = [{
    ::mlir::OpOperand &getAccessedMutable() { return getSourceMutable(); }
    ::mlir::Value getTile() { return getResult(); }
  }];
}

def Tile_StoreOp : Tile_AccessOp<"store"> {
  let summary = "Writes the part of a region that is inside its tensor";
  let description = [{
    `dispatch` insists on `tma` or `threads`. Layout resolution sets `may_stage`
    if the tile could leave through shared memory and TMA. A `deferred` tile waits
    in its registers, and leaves during the next tile's products. A store that
    `adds` is an atomic sum of floats, which layout resolution has made of a
    `tile.scatter`.

    ```mlir
    tile.store %region, %a {dispatch = "tma"} : !region, !operand
    ```
  }];
  let arguments = (ins Tile_Region:$target, Tile_TileType:$value,
                       Variadic<Tile_Index>:$limits, Tile_Dimensions:$limited,
                       UnitAttr:$inferred,
                       UnitAttr:$transposed, OptionalAttr<StrAttr>:$dispatch,
                       UnitAttr:$may_stage, UnitAttr:$deferred,
                       UnitAttr:$adds, OptionalAttr<I32Attr>:$rotated);
  let builders = [
    OpBuilder<(ins "::mlir::Value":$target, "::mlir::Value":$value), [{
      $_state.addOperands({target, value});
    }]>];
  let assemblyFormat = [{
    $target `,` $value (`until` `(` $limits^ `:` type($limits) `)`)? attr-dict
    `:` type($target) `,` qualified(type($value))
  }];
  let extraClassDeclaration = [{
    ::mlir::OpOperand &getAccessedMutable() { return getTargetMutable(); }
    ::mlir::Value getTile() { return getValue(); }
  }];
}

def Tile_MapOp : Tile_Op<"map", [SingleBlock, RecursiveMemoryEffects]> {
  let summary = "Computes each element from the same element of the inputs";
  let description = [{
    The body takes an element of each input, then the row and the column. An
    input is broadcast along its dimensions of extent 1.

    A map that is `in_place` changes a running sum of products, its only full
    input, and may become a `tile.update`.

    ```mlir
    %scaled = tile.map(%c, %column) : (!sums, !column) -> !sums {
    ^bb0(%x: f32, %factor: f32, %i: i32, %j: i32):
      %y = arith.mulf %x, %factor : f32
      tirx.yield %y : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Tile_TileType>:$inputs, UnitAttr:$in_place);
  let results = (outs Tile_TileType:$result);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    `(` $inputs `)` attr-dict `:` functional-type(operands, results) $bodyRegion
  }];
  let hasRegionVerifier = 1;
}

def Tile_ReduceOp : Tile_Op<"reduce", [SingleBlock, RecursiveMemoryEffects]> {
  let summary = "Combines the elements along `axis`, which keeps extent 1";
  let description = [{
    With `across_ctas`, each CTA of the team has a part of that axis, and all
    get the same result.

    ```mlir
    %largest = tile.reduce %c over 1 : (!sums) -> !column {
    ^bb0(%x: f32, %y: f32):
      %z = arith.maximumf %x, %y : f32
      tirx.yield %z : f32
    }
    ```
  }];
  let arguments = (ins Tile_TileType:$source, I32Attr:$axis,
                       UnitAttr:$across_ctas);
  let results = (outs Tile_TileType:$result);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    $source `over` $axis attr-dict `:` functional-type(operands, results)
    $bodyRegion
  }];
  let hasVerifier = 1;
}

def Tile_TransposeOp : Tile_Op<"transpose", [Pure]> {
  let summary = "Swaps rows and columns";
  let description = [{
    Element (i, j) of the result is element (j, i) of the source.

    ```mlir
    %turned = tile.transpose %a : (!operand) -> !tile.tile<64, 128, f16>
    ```
  }];
  let arguments = (ins Tile_TileType:$source);
  let results = (outs Tile_TileType:$result);
  let assemblyFormat = "$source attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Tile_RearrangeOp : Tile_Op<"rearrange", [Pure]> {
  let summary = "Takes each element from the place in `source` that `map` gives";
  let description = [{
    `offsets` is empty, or has a row and a column that are added to each place.
    An element whose place is outside the source may be anything. Padding keeps
    the rows and columns that the result and the source had in `extents`.

    Layout resolution sets one of two. If no element changes its thread,
    `registers` gives the source's register for each of the result's, or -1.
    Otherwise `window` has the start and the shape of the part of the source
    that passes through shared memory.

    ```mlir
    %odd_columns = tile.rearrange %a {map = affine_map<(i, j) -> (i, 2 * j + 1)>}
        : (!operand) -> !tile.tile<128, 32, f16>
    ```
  }];
  let arguments = (ins Tile_TileType:$source, Variadic<I32>:$offsets,
                       AffineMapAttr:$map,
                       OptionalAttr<DenseI64ArrayAttr>:$extents,
                       OptionalAttr<DenseI64ArrayAttr>:$registers,
                       OptionalAttr<DenseI64ArrayAttr>:$window);
  let results = (outs Tile_TileType:$result);
  let builders = [
    OpBuilder<(ins "::tirx::tile::TileType":$type, "::mlir::Value":$source,
                   "::mlir::AffineMap":$map), [{
      build($_builder, $_state, type, source, ::mlir::ValueRange(), map, nullptr,
            nullptr, nullptr);
    }]>];
  let assemblyFormat = [{
    $source (`from` $offsets^)? attr-dict `:` functional-type($source, results)
  }];
  let hasVerifier = 1;
}

def Tile_ScanOp : Tile_Op<"scan", [SingleBlock, RecursiveMemoryEffects]> {
  let summary = "Combines each element with all before it along `axis`";
  let description = [{
    The body is associative, and takes the earlier side first. With `reverse`,
    the scan starts from the end.

    ```mlir
    %running = tile.scan %c over 1 : (!sums) -> !sums {
    ^bb0(%x: f32, %y: f32):
      %z = arith.addf %x, %y : f32
      tirx.yield %z : f32
    }
    ```
  }];
  let arguments = (ins Tile_TileType:$source, I32Attr:$axis, UnitAttr:$reverse);
  let results = (outs Tile_TileType:$result);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    $source `over` $axis attr-dict `:` functional-type(operands, results)
    $bodyRegion
  }];
  let hasVerifier = 1;
}

def Tile_SortOp : Tile_Op<"sort", [Pure]> {
  let summary = "Puts unsigned keys in rising order along `axis`";
  let description = [{
    A key has a word in each tile, the heaviest first. The extent along `axis` is
    a power of two, as is `kept`: only that many of the first keys are needed.

    ```mlir
    %least = tile.sort %indices over 0 {kept = 8 : i32} : (!indices) -> !indices
    ```
  }];
  let arguments = (ins Variadic<Tile_TileType>:$keys, I32Attr:$axis,
                       I32Attr:$kept);
  let results = (outs Variadic<Tile_TileType>:$sorted);
  let assemblyFormat = [{
    $keys `over` $axis attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Tile_PrintOp : Tile_Op<"print"> {
  let summary = "Prints the first `rows` and `columns` of a tile";
  let description = [{
    `conversion` is printf's, for an element as a double or in 64 bits.

    ```mlir
    tile.print %c {conversion = "%g", rows = 4 : i32, columns = 8 : i32} : !sums
    ```
  }];
  let arguments = (ins Tile_TileType:$source, StrAttr:$conversion,
                       I32Attr:$rows, I32Attr:$columns);
  let assemblyFormat = "$source attr-dict `:` qualified(type($source))";
}

def Tile_MatmulOp : Tile_Op<"matmul", [Pure, AllTypesMatch<["c", "result"]>]> {
  let summary = "C[M, N] + A[M, K] x B[N, K] transposed";
  let description = [{
    `trans_a` and `trans_b` take A as [K, M] and B as [K, N]. With `fast`, the
    product is only as accurate as the tensor cores make it in one pass. 8-bit
    integers are signed unless `unsigned_a` or `unsigned_b` says otherwise.

    `block_scales` is empty, or has a tile for A and one for B, with a factor
    for each block of a row. An operand of bytes then holds two float4_e2m1fn
    in each.

    ```mlir
    %d = tile.matmul %c, %a, %b : !sums, !operand, !operand
    ```
  }];
  let arguments = (ins Tile_TileType:$c, Tile_TileType:$a, Tile_TileType:$b,
                       Variadic<Tile_TileType>:$block_scales,
                       UnitAttr:$trans_a, UnitAttr:$trans_b, UnitAttr:$fast,
                       UnitAttr:$unsigned_a, UnitAttr:$unsigned_b);
  let results = (outs Tile_TileType:$result);
  let assemblyFormat = [{
    $c `,` $a `,` $b attr-dict `:` qualified(type($c)) `,` qualified(type($a))
    `,` qualified(type($b))
    (`scaled_by` $block_scales^ `:` type($block_scales))?
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    int64_t getDepth() { return getA().getType().getShape()[!getTransA()]; }
  }];
}

def Tile_DecodedOp : Tile_Op<"decoded",
    [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "`value` itself, with the narrower form that it was made from";
  let description = [{
    With `scale`, the value is `codes` times a factor for each block. Without,
    `codes` has two float4_e2m1fn in each byte. The tensor cores may take that
    form, and the value is then never computed.

    ```mlir
    %same = tile.decoded %a from %pairs : (!operand, !pairs) -> !operand
    ```
  }];
  let arguments = (ins Tile_TileType:$value, Tile_TileType:$codes,
                       Optional<Tile_TileType>:$scale);
  let results = (outs Tile_TileType:$result);
  let assemblyFormat = [{
    $value `from` $codes (`times` $scale^)? attr-dict `:`
    functional-type(operands, results)
  }];
}

def Tile_ItemOp : Tile_Op<"item", [Pure]> {
  let summary = "The only element of a tile, as a scalar";
  let description = [{
    Every thread gets the value.

    ```mlir
    %one = tile.rearrange %column {map = affine_map<(i, j) -> (i, j)>}
        : (!column) -> !tile.tile<1, 1, f32>
    %first = tile.item %one : (!tile.tile<1, 1, f32>) -> f32
    ```
  }];
  let arguments = (ins Tile_TileType:$source);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$source attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Tile_PinOp : Tile_Op<"pin"> {
  let summary = "Takes a choice away from layout resolution";
  let description = [{
    `space` is `registers`, `shared` or `tmem`; `swizzle` is the bytes in a
    swizzled row, 16 for none; `distribution` is `mma` or `coalesced`.

    ```mlir
    tile.pin %a {space = "shared", swizzle = 64 : i32} : !operand
    ```
  }];
  let arguments = (ins Tile_TileType:$value, OptionalAttr<StrAttr>:$space,
                       OptionalAttr<I32Attr>:$swizzle,
                       OptionalAttr<StrAttr>:$distribution);
  let assemblyFormat = "$value attr-dict `:` qualified(type($value))";
  let hasVerifier = 1;
}
