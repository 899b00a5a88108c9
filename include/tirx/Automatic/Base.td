//===- Base.td - The tile dialect, its types and attributes ---------------===//

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::tirx::tile";
  let summary = "Sequential programs over tiles without layouts";
  let description = [{
    A kernel with these ops means what its statements do in order, with the
    whole CTA acting as one. The ops of other dialects may carry:

    | Attribute | On | Meaning |
    |---|---|---|
    | `tile.pipelined = N` | `scf.for` | Its loads deserve N stages, or with 0 as many as fit |
    | `tile.ordered` | An access | It may overlap another of the same tile, and keeps its order |
    | `tile.place = [stage, position]` | An op in a loop | It runs `stage` iterations late, at that position in the body |
    | `tile.lead = N` | `scf.for` | The first of two warpgroups ends it N steps before the second |
    | `tile.sends` | `scf.for` | Each step sends a part of the `deferred` store of the tile before |

    The examples of the ops use the types and values of this kernel:

    ```mlir
    !tensor = !tirx.buffer<1024x64xf16, global>
    !region = !tirx.region<128x64>
    !operand = !tile.tile<128, 64, f16>
    !sums = !tile.tile<128, 128, f32>
    !column = !tile.tile<128, 1, f32>
    !indices = !tile.tile<128, 1, i32>
    !pairs = !tile.tile<128, 32, i8>
    !scales = !tile.tile<128, 4, f8E4M3FN>
    !swizzled = !tirx.buffer<128x64xf16, shared,
        #tirx.layout<S[(128, 64) : (64, 1)] swizzle(3, 3, 3)>>

    tirx.kernel "example" attributes {arch = "sm_100a",
        block = array<i64: 128, 1, 1>, cluster = array<i64: 1, 1, 1>} {
      %c0 = arith.constant 0 : i32
      %c8 = arith.constant 8 : i32
      %c64 = arith.constant 64 : i32
      %c1024 = arith.constant 1024 : i32
      %A = tirx.buffer_param "A" [%c1024, %c64]
          {position = 0 : i32, dtype = "float16"} : (i32, i32) -> !llvm.ptr<1>
      %tensor = tirx.view %A : (!llvm.ptr<1>) -> !tensor
      %region = tirx.slice %tensor[%c0, %c0] : (!tensor, i32, i32) -> !region
      %row = tirx.slice %tensor[%c0, %c0]
          : (!tensor, i32, i32) -> !tirx.region<1x64>

      // Stand-ins for tiles that other ops have made.
      %a, %b, %c, %column, %indices, %pairs, %scales =
          builtin.unrealized_conversion_cast
          to !operand, !operand, !sums, !column, !indices, !pairs, !scales

      %ring = tile.channel "A" from loader {depth = 4 : i32, to_compute}

      // An op's example goes here.
    }
    ```
  }];
  let dependentDialects = ["::tirx::TirxDialect"];
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral pipelinedAttrName = "tile.pipelined";
    static constexpr ::llvm::StringLiteral orderedAttrName = "tile.ordered";
    static constexpr ::llvm::StringLiteral placeAttrName = "tile.place";
    static constexpr ::llvm::StringLiteral leadAttrName = "tile.lead";
    static constexpr ::llvm::StringLiteral sendsAttrName = "tile.sends";
    static constexpr ::llvm::StringLiteral decisionsAttrName = "tile.decisions";
  }];
}

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits>;

class Tile_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::tirx::tile";
}

/// The `loader` is a thread that starts TMA loads, the `copier` some warps that
/// load what TMA cannot, and the `issuer` a thread that starts tcgen05.mma.
/// `compute` is the warpgroups that hold register tiles.
def Tile_Actor : Tile_Enum<"Actor", "who does a piece of work", [
  I32EnumAttrCase<"Loader", 0, "loader">,
  I32EnumAttrCase<"Copier", 1, "copier">,
  I32EnumAttrCase<"Issuer", 2, "issuer">,
  I32EnumAttrCase<"Compute", 3, "compute">]>;

/// With `multicast`, each CTA of a pair loads half of a tile for both. With
/// `joint`, the first CTA's issuer works for both.
def Tile_Pairing : Tile_Enum<"Pairing", "how two CTAs share work", [
  I32EnumAttrCase<"None", 0, "none">,
  I32EnumAttrCase<"Multicast", 1, "multicast">,
  I32EnumAttrCase<"Joint", 2, "joint">]>;
def Tile_PairingAttr
    : DefaultValuedAttr<Tile_Pairing, "::tirx::tile::Pairing::None">;

def Tile_TileType : TypeDef<Tile_Dialect, "Tile"> {
  let mnemonic = "tile";
  let summary = "A matrix, as a value";
  let description = [{
    Layout resolution gives it a `home`: the type of the buffer that holds it.
  }];
  let parameters = (ins "int64_t":$rows, "int64_t":$columns,
                        "::mlir::Type":$elementType,
                        OptionalParameter<"::tirx::BufferType">:$home);
  let assemblyFormat =
      "`<` $rows `,` $columns `,` $elementType (`,` qualified($home)^)? `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    static constexpr int64_t maxElements = 1 << 20;

    ::llvm::SmallVector<int64_t, 2> getShape() const {
      return {getRows(), getColumns()};
    }
    unsigned getElementBits() const { return getStorageBits(getElementType()); }
    int64_t getBytes() const {
      return getRows() * getColumns() * getElementBits() / 8;
    }
    bool isIn(Space space) const {
      return getHome() && getHome().getSpace() == space;
    }
    TileType withHome(Space space, const Layout &layout) const;
    /// These have no home.
    TileType withElement(::mlir::Type type) const {
      return get(getContext(), getRows(), getColumns(), type, {});
    }
    TileType transpose() const {
      return get(getContext(), getColumns(), getRows(), getElementType(), {});
    }
  }];
}

def Tile_SumType : TypeDef<Tile_Dialect, "Sum"> {
  let mnemonic = "sum";
  let summary = "An accumulator that the tensor cores update in place";
}

def Tile_ChannelType : TypeDef<Tile_Dialect, "Channel"> {
  let mnemonic = "channel";
  let summary = "The barriers of a ring of buffers";
}

def Tile_Index : AnyTypeOf<[I32, I64]>;

def Tile_Region : Type<CPred<"::llvm::isa<::tirx::RegionType>($_self)">,
                       "region", "::tirx::RegionType">;
