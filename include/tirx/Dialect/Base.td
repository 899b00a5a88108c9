//===- Base.td - The tirx dialect, its types and attributes ---------------===//

#ifndef TIRX_DIALECT_BASE_TD
#define TIRX_DIALECT_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tirx_Dialect : Dialect {
  let name = "tirx";
  let cppNamespace = "::tirx";
  let summary = "GPU kernels over tiles with layouts";
  let description = [{
    A kernel's body is what one thread runs. Scalars are `arith` and `math`
    values of signless types (indices are `i32` or `i64`, never `index`),
    pointers are `!llvm.ptr`, and control flow is `scf`. An `scf.for` may carry
    `tirx.unroll = N : i32`, where 0 expands the loop fully before tile
    operations are dispatched and 1 forbids unrolling.

    The examples of the ops use the types and values of this kernel:

    ```mlir
    !tensor = !tirx.buffer<128x64xf16, global>
    !operand = !tirx.buffer<128x64xf16, shared,
        #tirx.layout<S[(128, 64) : (64, 1)] swizzle(3, 3, 3)>>
    !array = !tirx.buffer<8xf32, local>
    !by_rows = !tirx.buffer<128x128xf32, local,
        #tirx.layout<S[(128, 128) : (1@tid_in_wg, 1)]>>
    !for_wgmma = !tirx.buffer<128x128xf32, local,
        #tirx.layout<S[(2, 4, 2, 8, 16, 4, 2)
                       : (64, 1@wid_in_wg, 2, 4@laneid, 4, 1@laneid, 1)]>>
    !in_tmem = !tirx.buffer<128x128xf32, tmem,
        #tirx.layout<S[(128, 128) : (1@TLane, 1@TCol)]>>
    !staged_scales = !tirx.buffer<128x4xf8E4M3FN, shared,
        #tirx.layout<S[(4, 32, 4) : (4, 16, 1)]>>
    !held_scales = !tirx.buffer<128x4xf8E4M3FN, tmem,
        #tirx.layout<S[(4, 32, 4) : (4@TCol, 1@TLane, 1@TCol)]
                     + R[(4) : (32@TLane)]>>
    !tile = !tirx.region<128x64>
    !sums = !tirx.region<128x128>
    !row = !tirx.region<8>

    tirx.kernel "example" attributes {arch = "sm_100a",
        block = array<i64: 128, 1, 1>, cluster = array<i64: 2, 1, 1>} {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %c64 = arith.constant 64 : i32
      %c128 = arith.constant 128 : i32
      %false = arith.constant false
      %x = arith.constant 1.5 : f32
      %thread = tirx.id thread
      %warp = tirx.id warp
      %one_thread = arith.cmpi eq, %thread, %c0 : i32
      %one_warp = arith.cmpi eq, %warp, %c0 : i32

      // Storage.
      %A = tirx.buffer_param "A" [%c128, %c64]
          {position = 0 : i32, dtype = "float16"} : (i32, i32) -> !llvm.ptr<1>
      %barrier = tirx.alloc shared 8 align 8 : !llvm.ptr<3>
      %smem = tirx.alloc shared 16384 align 1024 : !llvm.ptr<3>
      %local = tirx.alloc local 512 align 16 : !llvm.ptr

      // Buffers.
      %tensor = tirx.view %A : (!llvm.ptr<1>) -> !tensor
      %operand = tirx.view %smem : (!llvm.ptr<3>) -> !operand
      %array = tirx.view %local : (!llvm.ptr) -> !array
      %by_rows = tirx.view %local : (!llvm.ptr) -> !by_rows
      %for_wgmma = tirx.view %local : (!llvm.ptr) -> !for_wgmma
      %in_tmem = tirx.view %c0 : (i32) -> !in_tmem

      // Regions, each of a whole buffer.
      %global = tirx.slice %tensor[%c0, %c0] : (!tensor, i32, i32) -> !tile
      %shared = tirx.slice %operand[%c0, %c0] : (!operand, i32, i32) -> !tile
      %row = tirx.slice %array[%c0] : (!array, i32) -> !row
      %registers = tirx.slice %by_rows[%c0, %c0] : (!by_rows, i32, i32) -> !sums
      %fragments = tirx.slice %for_wgmma[%c0, %c0]
          : (!for_wgmma, i32, i32) -> !sums
      %tmem = tirx.slice %in_tmem[%c0, %c0] : (!in_tmem, i32, i32) -> !sums

      // An op's example goes here.
    }
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"
  ];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral unrollAttrName = "tirx.unroll";
    void registerTypesAndAttributes();
  }];
}

class Tirx_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tirx_Dialect, mnemonic, traits>;

/// Marks an op that only targets with this `Arch` feature have.
def NeedsTcgen05 : NativeOpTrait<"NeedsTcgen05"> { let cppNamespace = "::tirx"; }
def NeedsWgmma : NativeOpTrait<"NeedsWgmma"> { let cppNamespace = "::tirx"; }

class Tirx_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::tirx";
}

def Tirx_Space : Tirx_Enum<"Space", "memory space", [
  I32EnumAttrCase<"Generic", 0, "generic">,
  I32EnumAttrCase<"Global", 1, "global">,
  I32EnumAttrCase<"Shared", 3, "shared">,
  I32EnumAttrCase<"Local", 5, "local">,
  I32EnumAttrCase<"Tmem", 6, "tmem">,
  I32EnumAttrCase<"Cluster", 7, "cluster">]>;

def Tirx_Scope : Tirx_Enum<"Scope", "the threads that cooperate", [
  I32EnumAttrCase<"Thread", 0, "thread">,
  I32EnumAttrCase<"Warp", 1, "warp">,
  I32EnumAttrCase<"Warpgroup", 2, "warpgroup">,
  I32EnumAttrCase<"Cta", 3, "cta">,
  I32EnumAttrCase<"Cluster", 4, "cluster">]>;

def Tirx_IdKind : Tirx_Enum<"IdKind", "which index of the thread", [
  I32EnumAttrCase<"Thread", 0, "thread">,
  I32EnumAttrCase<"ThreadX", 1, "thread_x">,
  I32EnumAttrCase<"ThreadY", 2, "thread_y">,
  I32EnumAttrCase<"ThreadZ", 3, "thread_z">,
  I32EnumAttrCase<"Lane", 4, "lane">,
  I32EnumAttrCase<"Warp", 5, "warp">,
  I32EnumAttrCase<"WarpInWarpgroup", 6, "warp_in_warpgroup">,
  I32EnumAttrCase<"ThreadInWarpgroup", 7, "thread_in_warpgroup">,
  I32EnumAttrCase<"Warpgroup", 8, "warpgroup">,
  I32EnumAttrCase<"CtaX", 9, "cta_x">,
  I32EnumAttrCase<"CtaY", 10, "cta_y">,
  I32EnumAttrCase<"CtaZ", 11, "cta_z">,
  I32EnumAttrCase<"ClusterX", 12, "cluster_x">,
  I32EnumAttrCase<"ClusterY", 13, "cluster_y">,
  I32EnumAttrCase<"ClusterZ", 14, "cluster_z">,
  I32EnumAttrCase<"ClusterRank", 15, "cluster_rank">]>;

def Tirx_FenceKind : Tirx_Enum<"FenceKind", "what a fence orders", [
  I32EnumAttrCase<"ProxyAsync", 0, "proxy_async">,
  I32EnumAttrCase<"ProxyAsyncShared", 1, "proxy_async_shared">,
  I32EnumAttrCase<"ProxyAsyncCluster", 2, "proxy_async_cluster">,
  I32EnumAttrCase<"ProxyAsyncGlobal", 3, "proxy_async_global">,
  I32EnumAttrCase<"MbarrierInit", 4, "mbarrier_init">]>;

def Tirx_LayoutAttr : AttrDef<Tirx_Dialect, "Layout"> {
  let mnemonic = "layout";
  let summary = "Where each element of a buffer lives";
  let description = [{
    Spelled as in source code, with a swizzle as `swizzle(base, bits, shift)`:
    `#tirx.layout<S[(128, 64) : (64, 1)] swizzle(3, 3, 3)>`.
  }];
  let parameters = (ins AttrParameter<"::tirx::Layout", "the layout",
                                      "const ::tirx::Layout &">:$value);
  let hasCustomAssemblyFormat = 1;
}

def Tirx_PlacementAttr : AttrDef<Tirx_Dialect, "Placement"> {
  let mnemonic = "placement";
  let summary = "Where a named buffer was put";
  let description = [{
    `start` and `size` count bytes of the arena, or columns of TMEM.
  }];
  let parameters = (ins "::mlir::StringAttr":$name, "::mlir::Type":$bufferType,
                        "int64_t":$start, "int64_t":$size, "bool":$isBarrier);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Tirx_BufferType : TypeDef<Tirx_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "A typed view of storage";
  let description = [{
    `!tirx.buffer<128x64xf16, shared, #layout>`. Without a layout the buffer is
    strided (row-major unless its `tirx.view` gives strides), and may have
    dynamic extents. Elements are signless integers or floats; an `i1` takes a
    byte. A buffer is always the direct result of a `tirx.view`.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape,
                        "::mlir::Type":$elementType, "::tirx::Space":$space,
                        OptionalParameter<"::tirx::LayoutAttr">:$layout);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    int64_t getRank() const { return getShape().size(); }
    unsigned getElementBits() const { return getStorageBits(getElementType()); }
    bool hasStaticShape() const;
    /// The bytes that a buffer of static shape and without strides spans in
    /// memory, or in one thread's registers.
    int64_t getStorageBytes() const;
  }];
}

def Tirx_RegionType : TypeDef<Tirx_Dialect, "Region"> {
  let mnemonic = "region";
  let summary = "A box of a buffer's elements";
  let description = [{
    `!tirx.region<1x128x64>`. It is always the direct result of a `tirx.slice`.
    Tile operations match regions after dropping dimensions of extent 1.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape);
  let hasCustomAssemblyFormat = 1;
}

def Tirx_Pointer : Type<CPred<"::llvm::isa<::mlir::LLVM::LLVMPointerType>($_self)">,
                        "pointer", "::mlir::LLVM::LLVMPointerType">;
def Tirx_Index : AnyTypeOf<[I32, I64], "i32 or i64">;
def Tirx_CtaGroupAttr : DefaultValuedAttr<
    ConfinedAttr<I32Attr, [IntMinValue<1>, IntMaxValue<2>]>, "1">;

#endif // TIRX_DIALECT_BASE_TD
