//===- Passes.td - The pass that picks instructions -----------------------===//

include "mlir/Pass/PassBase.td"

def DispatchTileOps : Pass<"tirx-dispatch", "::tirx::KernelOp"> {
  let summary = "Replaces buffers and tile operations with instructions";
  let description = [{
    Vector widths, tensor maps, matrix descriptors and TMEM shapes are derived
    from the operands' layouts and the scope. Afterwards there are no views or
    regions, only pointers. Shared memory must have been planned.
  }];
}
