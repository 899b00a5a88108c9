//===- Product.cpp - One tcgen05.mma that has been issued -----------------===//

#include "Units/Tcgen05/Product.h"

namespace tirx::sim {
namespace {

/// The block of a CTA's D that one quarter of the lanes computes.
struct Quarter {
  unsigned firstLane;
  unsigned firstRow, rows;
  unsigned firstColumn, columns;
};

using Operand = InstructionDescriptor::Operand;
using LineBytes = std::array<uint8_t, Panel::maxLines * Panel::lineBytes>;

} // namespace

static bool usesHalfTheLanes(const TmemProduct &product) {
  return product.descriptor.m == 64 && !product.variant.isWeightStationary;
}

static Quarter findQuarter(const TmemProduct &product, unsigned index) {
  unsigned lane = index * warpSize + product.d.lane, n = product.descriptor.n;
  if (usesHalfTheLanes(product))
    return {lane, 16 * index, 16, 0, n};
  unsigned down = product.descriptor.m / product.variant.ctaGroup / warpSize;
  unsigned columns = n * down / tmemQuarters;
  return {lane, index % down * warpSize, warpSize, index / down * columns,
          columns};
}

static void verifySwizzle(std::string_view name, const Operand &operand,
                          const MatrixDescriptor &matrix) {
  bool needsWideAtoms =
      operand.major == Major::MN && operand.element == Element::TF32;
  if (needsWideAtoms != (matrix.swizzle.atom > chunkBytes))
    fail(FindingKind::IllegalInstruction,
         {"has the wrong swizzle for ", name,
          ": the one with 32-byte atoms is for transposed `tf32`, which needs "
          "it"});
}

void TmemProduct::verify() const {
  if (d.lane && (d.lane != 16 || !usesHalfTheLanes(*this)))
    fail(FindingKind::TmemMisuse,
         {"puts D at lane ", d.lane,
          " of tensor memory, but this shape starts at lane 0",
          usesHalfTheLanes(*this) ? " or 16" : ""});
  verifySwizzle("B", descriptor.b, b);
  const auto *inTmem = std::get_if<TmemAddress>(&a);
  if (!inTmem)
    return verifySwizzle("A", descriptor.a, std::get<MatrixDescriptor>(a));
  if (inTmem->lane != d.lane)
    fail(FindingKind::TmemMisuse,
         {"takes A from lane ", inTmem->lane,
          " of tensor memory, but D starts at lane ", d.lane});
  if (descriptor.a.major != Major::K)
    fail(FindingKind::IllegalInstruction,
         {"transposes an A that lies in tensor memory"});
}

static void fill(Panel &panel, const Operand &operand,
                 std::span<const uint8_t> bytes) {
  panel.load(operand.element, bytes, bytes.size() / Panel::lineBytes,
             operand.major);
  if (operand.isNegated)
    panel.negate();
}

static void readShared(const Ticket &ticket, Cta &cta, const Operand &operand,
                       const MatrixDescriptor &descriptor, unsigned lines,
                       Panel &panel) {
  LineBytes buffer;
  std::vector<Extent> read;
  SharedMatrix matrix{descriptor, operand.major, bitsOf(operand.element), 0,
                      lines};
  std::span bytes(buffer.data(),
                  matrix.read(cta, buffer.data(), ticket ? &read : nullptr));
  if (ticket)
    cta.cluster.checker->access(*ticket, AccessKind::Read, read);
  if (operand.element == Element::E2M1)
    spreadChunks(bytes, 4);
  else if (operand.element == Element::E2M3 || operand.element == Element::E3M2)
    spreadChunks(bytes, 6);
  fill(panel, operand, bytes);
}

static void readTmem(const Ticket &ticket, Cta &cta, const Operand &operand,
                     const Quarter &quarter, unsigned firstColumn,
                     Panel &panel) {
  constexpr unsigned columns = Panel::lineBytes / sizeof(uint32_t);
  const uint32_t *cells =
      accessTmem(ticket, cta, AccessKind::Read,
                 {quarter.firstLane, quarter.rows, firstColumn, columns});
  LineBytes bytes;
  for (unsigned row = 0; row < quarter.rows; ++row)
    for (unsigned column = 0; column < columns; ++column)
      std::memcpy(&bytes[row * Panel::lineBytes + column * sizeof(uint32_t)],
                  cells + column * tmemLanes + row, sizeof(uint32_t));
  fill(panel, operand, std::span(bytes).first(quarter.rows * Panel::lineBytes));
}

/// The factors of line i lie in column i / 32 of the quarter's lane i % 32.
static std::vector<float> readFactors(const Ticket &ticket, Cta &cta,
                                      const TmemProduct &product,
                                      const Quarter &quarter,
                                      const Operand &operand,
                                      unsigned firstColumn, unsigned lines) {
  const uint32_t *cells = accessTmem(ticket, cta, AccessKind::Read,
                                     {quarter.firstLane, warpSize, firstColumn,
                                      (lines + warpSize - 1) / warpSize});
  std::vector<float> factors;
  factors.reserve(lines * product.variant.factors);
  for (unsigned line = 0; line < lines; ++line) {
    uint32_t cell = cells[line / warpSize * tmemLanes + line % warpSize];
    for (unsigned index = 0; index < product.variant.factors; ++index)
      factors.push_back(decodeByte(product.descriptor.factorType,
                                   cell >> 8 * (operand.firstFactor + index)));
  }
  return factors;
}

/// `b` has a panel for each CTA of the group.
static void computeQuarter(const Ticket &ticket, Cta &cta,
                           const TmemProduct &product, const Quarter &quarter,
                           uint32_t *cells, Panel &a, unsigned firstRow,
                           std::span<Panel> b) {
  const InstructionDescriptor &descriptor = product.descriptor;
  unsigned factors = product.variant.factors;
  std::vector<float> aFactors, bFactors;
  if (factors) {
    aFactors = readFactors(
        ticket, cta, product, quarter, descriptor.a,
        product.aFactors.column + quarter.firstRow / warpSize, quarter.rows);
    bFactors = readFactors(ticket, cta, product, quarter, descriptor.b,
                           product.bFactors.column, quarter.columns);
  }
  unsigned share = b[0].getLines(), columns = std::min(share, quarter.columns);
  for (unsigned done = 0; done < quarter.columns; done += columns) {
    Sums sums{descriptor.d, cells + done * tmemLanes,
              tmemLanes,    quarter.rows,
              columns,      product.keep};
    unsigned column = quarter.firstColumn + done;
    if (factors)
      multiplyScaled(
          sums, a, firstRow, aFactors, b[column / share], column % share,
          std::span(bFactors).subspan(done * factors, columns * factors));
    else
      multiply(sums, a, firstRow, b[column / share], column % share);
  }
}

static void computeCta(const Ticket &ticket, const TmemProduct &product,
                       unsigned member, std::span<Panel> b) {
  Cta &cta = *product.ctas[member];
  const InstructionDescriptor &descriptor = product.descriptor;
  const auto *inTmem = std::get_if<TmemAddress>(&product.a);
  Panel a;
  if (!inTmem)
    readShared(ticket, cta, descriptor.a, std::get<MatrixDescriptor>(product.a),
               descriptor.m / product.variant.ctaGroup, a);

  for (unsigned index = 0; index < tmemQuarters; ++index) {
    Quarter quarter = findQuarter(product, index);
    if (inTmem)
      readTmem(ticket, cta, descriptor.a, quarter, inTmem->column, a);
    TmemBlock block{quarter.firstLane, quarter.rows, product.d.column,
                    quarter.columns};
    if (product.keep != 0)
      accessTmem(ticket, cta, AccessKind::Read, block);
    uint32_t *cells = accessTmem(ticket, cta, AccessKind::Write, block);

    LaneMask disabled =
        product.disabledLanes[member * tmemQuarters + index] >> product.d.lane &
        lowBits(quarter.rows);
    std::vector<uint32_t> saved;
    if (disabled)
      saved.assign(cells,
                   cells + (quarter.columns - 1) * tmemLanes + quarter.rows);
    computeQuarter(ticket, cta, product, quarter, cells, a,
                   inTmem ? 0 : quarter.firstRow, b);
    for (unsigned lane : EachBit{disabled})
      for (size_t cell = lane; cell < saved.size(); cell += tmemLanes)
        cells[cell] = saved[cell];
  }
}

void TmemProduct::run(const Ticket &ticket) const {
  std::array<Panel, 2> shares;
  for (unsigned member = 0; member < ctas.size(); ++member)
    readShared(ticket, *ctas[member], descriptor.b, b,
               descriptor.n / ctas.size(), shares[member]);
  for (unsigned member = 0; member < ctas.size(); ++member)
    computeCta(ticket, *this, member, shares);
  ctas[0]->cluster.charge(costOfProduct(descriptor.m, descriptor.n));
}

} // namespace tirx::sim
