//===- PackedPairs.cpp - Two 16-bit floats in one register ----------------===//

#include "PackedPairs.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

/// 0 unless `value` is a vector of 16-bit floats.
static unsigned countHalves(Value *value) {
  auto *type = dyn_cast<FixedVectorType>(value->getType());
  return type && type->getElementType()->is16bitFPTy() ? type->getNumElements()
                                                       : 0;
}

void tirx::pinRoundedPairs(Function &function) {
  for (Instruction &round : make_early_inc_range(instructions(function))) {
    if (!isa<FPTruncInst>(round) || countHalves(&round) != 2)
      continue;
    Value *wide = round.getOperand(0);
    if (!wide->getType()->getScalarType()->isFloatTy())
      continue;
    IRBuilder<> builder(&round);
    round.replaceAllUsesWith(builder.CreateIntrinsic(
        round.getType()->getScalarType()->isHalfTy()
            ? Intrinsic::nvvm_ff2f16x2_rn
            : Intrinsic::nvvm_ff2bf16x2_rn,
        {builder.CreateExtractElement(wide, uint64_t{1}),
         builder.CreateExtractElement(wide, uint64_t{0})}));
    round.eraseFromParent();
  }
}

/// The vector and the lane that `lane` of `vector` is a copy of.
static std::pair<Value *, uint64_t> traceLane(Value *vector, uint64_t lane) {
  Value *rest = nullptr;
  Value *element = nullptr;
  uint64_t index = 0;
  if (match(vector, m_InsertElt(m_Value(rest), m_Value(element),
                                m_ConstantInt(index)))) {
    if (index != lane)
      return traceLane(rest, lane);
    if (match(element, m_ExtractElt(m_Value(rest), m_ConstantInt(index))) &&
        index < countHalves(rest))
      return traceLane(rest, index);
  } else if (auto *shuffle = dyn_cast<ShuffleVectorInst>(vector)) {
    int from = shuffle->getMaskValue(lane);
    unsigned width = countHalves(shuffle->getOperand(0));
    if (from != PoisonMaskElem)
      return traceLane(shuffle->getOperand(from / width), from % width);
  }
  return {vector, lane};
}

/// Empty unless `vector` is nothing but other pairs, end to end.
static SmallVector<Value *> findPairs(Instruction &vector) {
  SmallVector<Value *> pairs;
  unsigned count = countHalves(&vector);
  if (!isa<InsertElementInst, ShuffleVectorInst>(vector) || count % 2)
    return {};
  for (unsigned lane = 0; lane < count; lane += 2) {
    auto [low, lowLane] = traceLane(&vector, lane);
    auto [high, highLane] = traceLane(&vector, lane + 1);
    if (low != high || low == &vector || countHalves(low) != 2 ||
        lowLane != 0 || highLane != 1)
      return {};
    pairs.push_back(low);
  }
  return pairs;
}

void tirx::rejoinPairs(Function &function) {
  SmallVector<WeakTrackingVH> replaced;
  for (Instruction &vector : instructions(function)) {
    SmallVector<Value *> pairs = findPairs(vector);
    if (pairs.empty())
      continue;
    IRBuilder<> builder(&vector);
    Type *word = builder.getInt32Ty();
    Value *words = PoisonValue::get(FixedVectorType::get(word, pairs.size()));
    for (auto [index, pair] : enumerate(pairs))
      words = builder.CreateInsertElement(
          words, builder.CreateBitCast(pair, word), index);
    vector.replaceAllUsesWith(
        pairs.size() == 1 ? pairs[0]
                          : builder.CreateBitCast(words, vector.getType()));
    replaced.append({&vector, words});
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(replaced);
}
