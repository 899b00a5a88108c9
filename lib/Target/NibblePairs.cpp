//===- NibblePairs.cpp - Both halves of a byte as 16-bit floats -----------===//
//
// A nibble becomes a float by going into the low bits of a constant. One by
// one, a byte's two take four instructions with their packing. Together they
// take a multiplication, which copies the byte 12 bits up, and one logical
// operation.
//
//===----------------------------------------------------------------------===//

#include "NibblePairs.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {
/// `bitcast(nibble ^ pattern)`.
struct NibbleFloat {
  Instruction *value = nullptr;
  Value *byte = nullptr;
  ConstantInt *pattern = nullptr;
  bool isHigh = false;
};
} // namespace

static std::optional<NibbleFloat> matchNibbleFloat(Instruction &cast) {
  NibbleFloat found{&cast};
  Value *nibble = nullptr;
  if (!cast.getType()->is16bitFPTy() ||
      !match(&cast,
             m_BitCast(m_CombineOr(m_DisjointOr(m_ZExt(m_Value(nibble)),
                                                m_ConstantInt(found.pattern)),
                                   m_Xor(m_ZExt(m_Value(nibble)),
                                         m_ConstantInt(found.pattern))))) ||
      !nibble->getType()->isIntegerTy(8))
    return std::nullopt;
  found.isHigh = match(nibble, m_LShr(m_Value(found.byte), m_SpecificInt(4)));
  if (!found.isHigh &&
      !match(nibble, m_And(m_Value(found.byte), m_SpecificInt(15))))
    return std::nullopt;
  return found;
}

/// Makes one addition of `(x + a) + b`, if all of that is exact for each x that
/// the nibble can give.
static void mergeOffsets(const NibbleFloat &nibble) {
  const APFloat *first = nullptr;
  const APFloat *second = nullptr;
  if (!nibble.value->hasOneUse())
    return;
  auto *inner = nibble.value->user_back();
  if (!match(inner, m_OneUse(m_FAdd(m_Value(), m_APFloat(first)))) ||
      !match(inner->user_back(), m_FAdd(m_Value(), m_APFloat(second))))
    return;
  auto addExactly = [](APFloat &sum, const APFloat &term) {
    return sum.add(term, APFloat::rmNearestTiesToEven) == APFloat::opOK;
  };
  APFloat both = *first;
  bool isExact = addExactly(both, *second);
  for (uint64_t bits : seq<uint64_t>(16)) {
    APFloat x(first->getSemantics(), nibble.pattern->getValue() ^ bits);
    isExact &= addExactly(x, *first);
  }
  if (!isExact)
    return;
  Instruction *outer = inner->user_back();
  outer->setOperand(0, nibble.value);
  outer->setOperand(1, ConstantFP::get(outer->getType(), both));
}

static void join(const NibbleFloat &first, const NibbleFloat &second) {
  IRBuilder<> builder(first.value);
  Type *word = builder.getInt32Ty();
  Value *spread = builder.CreateMul(builder.CreateZExt(first.byte, word),
                                    builder.getInt32(0x1001));
  // (a & b) ^ c. LLVM would take the word apart again.
  CallInst *bits = builder.CreateCall(
      InlineAsm::get(FunctionType::get(word, {word, word}, /*isVarArg=*/false),
                     "lop3.b32 $0, $1, 0x000F000F, $2, 0x6A;", "=r,r,r",
                     /*hasSideEffects=*/false),
      {spread, builder.getInt32(first.pattern->getZExtValue() * 0x10001)});
  bits->setDoesNotAccessMemory();
  Value *pair = builder.CreateBitCast(
      bits, FixedVectorType::get(first.value->getType(), 2));
  for (const NibbleFloat &half : {first, second}) {
    mergeOffsets(half);
    half.value->replaceAllUsesWith(
        builder.CreateExtractElement(pair, half.isHigh));
  }
}

void tirx::joinNibbles(Function &function) {
  SmallVector<WeakTrackingVH> replaced;
  for (BasicBlock &block : function) {
    DenseMap<std::tuple<Value *, ConstantInt *, Type *, unsigned>, NibbleFloat>
        lone;
    for (Instruction &instruction : block) {
      std::optional<NibbleFloat> nibble = matchNibbleFloat(instruction);
      if (!nibble)
        continue;
      auto key = [&](bool isHigh) {
        return std::tuple(nibble->byte, nibble->pattern, instruction.getType(),
                          unsigned{isHigh});
      };
      auto other = lone.find(key(!nibble->isHigh));
      if (other == lone.end()) {
        lone[key(nibble->isHigh)] = *nibble;
        continue;
      }
      join(other->second, *nibble);
      replaced.append({other->second.value, nibble->value});
      lone.erase(other);
    }
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(replaced);
}
