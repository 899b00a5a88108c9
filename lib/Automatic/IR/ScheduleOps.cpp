//===- ScheduleOps.cpp - Verifiers of the ops that passes add -------------===//

#include "tirx/Automatic/Ops.h"

using namespace mlir;

namespace tirx::tile {

ReadOp SumOp::getRead() {
  return cast<ReadOp>(
      *llvm::find_if((*this)->getUsers(), llvm::IsaPred<ReadOp>));
}

bool SumOp::isUpdated() {
  return llvm::any_of((*this)->getUsers(), llvm::IsaPred<UpdateOp>);
}

SumOp UpdateOp::getAccumulator() { return getSum().getDefiningOp<SumOp>(); }

SumOp MmaOp::getAccumulator() { return getSum().getDefiningOp<SumOp>(); }

LogicalResult SumOp::verify() {
  auto reads =
      llvm::filter_to_vector((*this)->getUsers(), llvm::IsaPred<ReadOp>);
  if (reads.size() != 1 || reads.front()->getBlock() != (*this)->getBlock())
    return emitOpError("needs one `tile.read`, in its own block");
  if (getInitial() &&
      getInitial().getType().getShape() != getRead().getType().getShape())
    return emitOpError("starts from a tile of another shape than it ends with");
  return success();
}

static LogicalResult verifyAccumulator(Operation *op, Value sum) {
  if (!sum.getDefiningOp<SumOp>())
    return op->emitOpError("needs an accumulator that comes from `tile.sum`");
  return success();
}

LogicalResult MmaOp::verify() {
  if (getB().getType().getShape()[!getTransB()] != getDepth())
    return emitOpError("has operands that differ in K");
  if (static_cast<int64_t>(getPromoted().value_or(1)) < 1)
    return emitOpError("must promote a positive part of K");
  if (getScale() && !getPromoted())
    return emitOpError("has a scale, which only a promoted product can");
  return verifyAccumulator(*this, getSum());
}

LogicalResult UpdateOp::verify() {
  if (getBody()->getNumArguments() != getInputs().size() + 1)
    return emitOpError("has a body that does not match its tiles");
  return verifyAccumulator(*this, getSum());
}

LogicalResult ReadOp::verify() { return verifyAccumulator(*this, getSum()); }

int64_t CombineOp::getReceivedBytes() {
  int64_t bytes = 0;
  for (Value partial : getPartials())
    bytes += getTileType(partial).getHome().getStorageBytes();
  return llvm::divideCeilSigned(bytes, vectorBytes) * vectorBytes * warpSize *
         getComputeWarps((*this)->getParentOfType<KernelOp>()) / getOwners() *
         (getCtas() - 1);
}

LogicalResult CombineOp::verify() {
  if (getOperandTypes() != getResultTypes())
    return emitOpError("needs a total like each of its tiles");
  if (getOwners() < 1 || getOwners() > getCtas())
    return emitOpError("has from one owner to as many as CTAs");
  return success();
}

LogicalResult ConvertOp::verify() {
  TileType source = getSource().getType();
  if (source.getShape() != getType().getShape() ||
      source.getElementType() != getType().getElementType())
    return emitOpError("may change only the tile's home");
  return success();
}

LogicalResult OnOp::verify() {
  auto yield =
      getBody()->empty() ? nullptr : dyn_cast<YieldOp>(getBody()->back());
  if (!yield || yield.getValues().getTypes() != getResultTypes())
    return emitOpError("must yield its results");
  if (getNumResults() != 0 && getActor() != Actor::Compute)
    return emitOpError("has results, which only `compute` can give");
  if ((*this)->getParentOfType<OnOp>())
    return emitOpError("cannot be inside another actor's work");
  return success();
}

LogicalResult ChannelOp::verify() {
  if (static_cast<int32_t>(getDepth()) < 1)
    return emitOpError("needs at least one slot");
  if (!getToIssuer() && !getToCompute())
    return emitOpError("needs a reader");
  if (getParts() != 1 && !getInTmem())
    return emitOpError("has parts, which only slots in TMEM can");
  return success();
}

/// Checks that `actor` is the producer of the channel if absent, and else one
/// of its readers; and that the op is among that actor's work.
static LogicalResult verifyEnd(Operation *op, Value channel,
                               std::optional<Actor> reader = std::nullopt) {
  auto declared = channel.getDefiningOp<ChannelOp>();
  if (!declared)
    return op->emitOpError("needs a channel that comes from `tile.channel`");
  if (reader && !(reader == Actor::Issuer
                      ? declared.getToIssuer()
                      : reader == Actor::Compute && declared.getToCompute()))
    return op->emitOpError() << "is by `" << stringifyActor(*reader)
                             << "`, which does not read the channel";
  Actor actor = reader.value_or(declared.getProducer());
  if (auto work = op->getParentOfType<OnOp>(); work && work.getActor() != actor)
    return op->emitOpError() << "is for `" << stringifyActor(actor)
                             << "`, but is among the work of `"
                             << stringifyActor(work.getActor()) << "`";
  return success();
}

LogicalResult AcquireOp::verify() { return verifyEnd(*this, getChannel()); }

LogicalResult CommitOp::verify() { return verifyEnd(*this, getChannel()); }

LogicalResult FetchOp::verify() {
  if (squeeze(getDst().getType().getShape()) !=
      squeeze(getSrc().getType().getShape()))
    return emitOpError("has regions of different shapes");
  return verifyEnd(*this, getChannel());
}

LogicalResult WaitOp::verify() {
  return verifyEnd(*this, getChannel(), getReader());
}

LogicalResult ReleaseOp::verify() {
  return verifyEnd(*this, getChannel(), getReader());
}

LogicalResult SlotOp::verify() {
  return verifyEnd(*this, getChannel(), getReader());
}

LogicalResult TmemOp::verify() {
  if (getColumns() < 32 || !llvm::isPowerOf2_32(getColumns()))
    return emitOpError("takes a power of two of columns, from 32 up");
  return success();
}

} // namespace tirx::tile
