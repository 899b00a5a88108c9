//===- Copy.cpp - From shared memory to tensor memory ---------------------===//

#include "Units/Matrix/SharedMatrix.h"
#include "Units/Tcgen05/Tmem.h"
#include "Units/Units.h"

namespace tirx::sim {
namespace {

struct CopyShape {
  unsigned rows;
  unsigned rowBytes;
  /// Which 32 rows each quarter of the lanes receives.
  std::array<uint8_t, tmemQuarters> sources;
  /// The size of the elements that get a byte each; 0 copies bytes as they are.
  unsigned packedBits = 0;

  /// Whether each quarter receives one row, in a lane that the address picks.
  bool isRowEach() const { return rows == tmemQuarters; }
};

} // namespace

static CopyShape takeShape(Form &form) {
  switch (form.require("128x256b 128x128b 64x128b 4x256b 32x128b")) {
  case 0:
    return {128, 32, {0, 1, 2, 3}};
  case 1:
    return {128, 16, {0, 1, 2, 3}};
  case 2:
    if (form.require("warpx2::02_13 warpx2::01_23"))
      return {64, 16, {0, 0, 1, 1}};
    return {64, 16, {0, 1, 0, 1}};
  case 3:
    return {4, 32, {0, 1, 2, 3}};
  default:
    form.require("warpx4");
    return {32, 16, {0, 0, 0, 0}};
  }
}

static void copy(const Ticket &ticket, Cta &cta, const CopyShape &shape,
                 const MatrixDescriptor &source, TmemAddress to) {
  std::array<uint8_t, tmemLanes * Panel::lineBytes> bytes;
  std::vector<Extent> read;
  uint8_t *end =
      SharedMatrix{source, Major::K, 8, 0, shape.rows, shape.rowBytes}.read(
          cta, bytes.data(), ticket ? &read : nullptr);
  if (ticket)
    cta.cluster.checker->access(*ticket, AccessKind::Read, read);
  if (shape.packedBits)
    spreadChunks({bytes.data(), end}, shape.packedBits);

  unsigned columns = shape.rowBytes / 4;
  unsigned lanes = shape.isRowEach() ? 1 : warpSize;
  for (unsigned quarter = 0; quarter < tmemQuarters; ++quarter) {
    uint32_t *cells =
        accessTmem(ticket, cta, AccessKind::Write,
                   {quarter * warpSize + to.lane, lanes, to.column, columns});
    for (unsigned lane = 0; lane < lanes; ++lane) {
      unsigned row = shape.sources[quarter] * lanes + lane;
      for (unsigned column = 0; column < columns; ++column)
        cells[column * tmemLanes + lane] =
            loadAs<uint32_t>(&bytes[row * shape.rowBytes + 4 * column]);
    }
  }
}

static void decodeCopy(Form &form) {
  unsigned group = takeCtaGroup(form);
  CopyShape shape = takeShape(form);
  if (form.has("b8x16"))
    shape.packedBits = form.require("b4x16_p64 b6x16_p32") ? 6 : 4;
  TmemOperand target = TmemOperand::decode(form);
  Reg descriptor = form.source("b64");
  form.emit([=](Warp &warp, LaneMask lanes) {
    std::vector<Cta *> ctas = findActiveCtaGroup(warp, group);
    for (unsigned lane : EachBit{lanes}) {
      TmemAddress to = target.read(warp, lane);
      if (to.lane >= (shape.isRowEach() ? warpSize : 1))
        fail(FindingKind::TmemMisuse,
             {"starts at lane ", to.lane, " of tensor memory, but must start ",
              shape.isRowEach() ? "below 32" : "at 0"});
      auto source = MatrixDescriptor::forTcgen05(warp.get(descriptor, lane));
      warp.issue(Engine::TensorCore, 1U << lane, [=](const Ticket &ticket) {
        for (Cta *cta : ctas)
          copy(ticket, *cta, shape, source, to);
      });
    }
  });
}

void addTmemCopyInstructions(InstructionSet &set) {
  set.add("tcgen05.cp", decodeCopy);
}

} // namespace tirx::sim
