//===- Passes.td - From tile programs to the explicit level ---------------===//
//
// In the order in which they run. Each leaves an explicit kernel alone.
//
//===----------------------------------------------------------------------===//

include "mlir/Pass/PassBase.td"

class TilePass<string name> : Pass<name, "::tirx::KernelOp"> {
  let dependentDialects = ["::tirx::tile::TileDialect"];
}

def CheckTileProgram : TilePass<"tile-check-program"> {
  let summary = "Reports what has no sequential meaning";
}

def ChooseFormats : TilePass<"tile-choose-formats"> {
  let summary = "Leaves block scales to the tensor cores, where those take them";
}

def SplitThroughMemory : TilePass<"tile-split-through-memory"> {
  let summary = "Cuts a long sum into tiles, which a second phase adds up";
}

def SplitPhases : Pass<"tile-split-phases", "::mlir::ModuleOp"> {
  let summary = "Gives each tile loop a kernel of its own";
}

def AddAlignedVariant : Pass<"tile-add-aligned-variant", "::mlir::ModuleOp"> {
  let summary = "Adds a guarded kernel in which dynamic strides suit TMA";
}

def CheckAxes : TilePass<"tile-check-axes"> {
  let summary = "Reports a tile that a start would lay along the wrong dimension";
}

def FoldRearrangements : TilePass<"tile-fold-rearrangements"> {
  let summary = "Merges slices and reshapes, and loads the parts that are used";
}

def OrderAccesses : TilePass<"tile-order-accesses"> {
  let summary = "Marks the accesses to tensors that must keep their order";
}

def RecomputeIndices : TilePass<"tile-recompute-indices"> {
  let summary = "Lets any thread work out the rows of a gather that is repeated";
}

def OrientAccesses : TilePass<"tile-orient-accesses"> {
  let summary = "Loads and stores each matrix along its contiguous dimension";
}

def RotateRows : TilePass<"tile-rotate-rows"> {
  let summary = "Holds a row of odd length so that most of it moves as vectors";
}

def ShapeProducts : TilePass<"tile-shape-products"> {
  let summary = "Swaps the operands of short products, and widens thin ones";
}

def ChooseTeam : TilePass<"tile-choose-team"> {
  let summary = "Declares how many warpgroups hold the register tiles";
}

def PadTiles : TilePass<"tile-pad-tiles"> {
  let summary = "Rounds extents up to what the threads and tensor cores divide";
}

def SpreadRows : TilePass<"tile-spread-rows"> {
  let summary = "Gives each CTA of a cluster a part of the widest tiles' columns";
}

def SplitOperands : TilePass<"tile-split-operands"> {
  let summary = "Makes products exact where the tensor cores drop digits";
}

def FuseMaps : TilePass<"tile-fuse-maps"> {
  let summary = "Merges elementwise operations, and folds transposes away";
}

def RelaxMath : TilePass<"tile-relax-math"> {
  let summary = "Allows cheap forms of what is rounded to few bits anyway";
}

def KeepSums : TilePass<"tile-keep-sums"> {
  let summary = "Marks the maps that can change a running sum inside TMEM";
}

def ScheduleLoops : TilePass<"tile-schedule-loops"> {
  let summary = "Gives each op of a pipelined loop a stage and a position";
}

def ExpandLoops : TilePass<"tile-expand-loops"> {
  let summary = "Rewrites each scheduled loop in its new order";
}

def FormAccumulators : TilePass<"tile-form-accumulators"> {
  let summary = "Turns chains of products into updates in place";
}

def ResolveLayouts : TilePass<"tile-resolve-layouts"> {
  let summary = "Gives each tile a memory space and a layout";
}

def PlaceOperands : TilePass<"tile-place-operands"> {
  let summary = "Sends computed operands through TMEM, if they fit";
}

def PrefetchEpilogues : TilePass<"tile-prefetch-epilogues"> {
  let summary = "Fetches tiles beside a loop of products by TMA, if they fit";
  let options = [
    Option<"stages", "stages", "int", "0",
           "The depth of the rings of loads; 0 for what fits">];
}

def SplitSums : TilePass<"tile-split-sums"> {
  let summary = "Shares a loop that only accumulates among a cluster's CTAs";
  let options = [
    Option<"cluster", "cluster", "int", "0",
           "The CTAs in a cluster, if the user has fixed that">];
}

def CarryLoads : TilePass<"tile-carry-loads"> {
  let summary = "Loads small tiles of a loop of products one step ahead";
}

def AllowInPlace : TilePass<"tile-allow-in-place"> {
  let summary = "Lists the pairs of parameters that may be one tensor";
}

def ScheduleTiles : TilePass<"tile-schedule-tiles"> {
  let summary = "Deals the tile loop out to CTAs, alone or in pairs";
  let options = [
    Option<"cluster", "cluster", "int", "0",
           "The CTAs in a cluster; 0 for the loop's own suggestion">];
}

def ScheduleWarpgroups : TilePass<"tile-schedule-warpgroups"> {
  let summary = "Decides how warpgroups stand in for each other at the tensor cores";
  let options = [
    Option<"stages", "stages", "int", "0",
           "The depth of the rings of loads; 0 for what fits">,
    Option<"pipeline", "pipeline", "bool", "true",
           "Whether a ring may have several slots">,
    Option<"specialize", "specialize", "bool", "true",
           "Whether the loader has a warp, without which none may wait for another">];
}

def ShareExponentials : TilePass<"tile-share-exponentials"> {
  let summary = "Gives some of a loop's exponentials to the FMA units";
}

def SkipMasks : TilePass<"tile-skip-masks"> {
  let summary = "Tests once for a tile whether a mask of indices passes all";
}

def InsertPipelines : TilePass<"tile-insert-pipelines"> {
  let summary = "Puts tiles in buffers, and channels between their actors";
  let options = [
    Option<"stages", "stages", "int", "0",
           "The depth of the rings of loads; 0 for what fits">,
    Option<"pipeline", "pipeline", "bool", "true",
           "Whether a ring may have several slots">];
}

def SpecializeWarps : TilePass<"tile-specialize-warps"> {
  let summary = "Gives the actors their threads";
  let options = [
    Option<"specialize", "specialize", "bool", "true",
           "Whether actors get warps of their own">];
}

def LowerChannels : TilePass<"tile-lower-channels"> {
  let summary = "Turns channels into mbarriers, phases, counts and fences";
}
