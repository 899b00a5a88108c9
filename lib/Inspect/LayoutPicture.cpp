//===- LayoutPicture.cpp - Which thread, bank or cell holds an element ----===//

#include "Describe.h"
#include "Svg.h"
#include "Table.h"

using namespace mlir;

namespace tirx::inspect {
namespace {

constexpr int64_t wordBits = 32;
constexpr int64_t sharedBanks = 32;
/// The widest access to shared memory.
constexpr int64_t chunkBits = 128;
constexpr int64_t mostCells = 1 << 16;

struct Cell {
  /// The thread, bank or TMEM lane, which gives the colour.
  int64_t owner;
  std::string ownerLabel;
  std::string placeLabel;
};

class Picture {
public:
  Picture(StringRef name, BufferType type)
      : name(name), type(type), bits(type.getElementBits()),
        width(type.getRank() == 0 ? 1 : type.getShape().back()),
        layout(type.getLayout() ? type.getLayout().getValue()
                                : Layout::rowMajor(type.getShape())),
        height(layout.size() / std::max<int64_t>(width, 1)) {}

  llvm::Error select(const PictureOptions &options);
  std::string toTable() const;
  std::string toSvg() const;

private:
  Cell getCell(int64_t row, int64_t column) const;
  int64_t chooseColumnStep() const;
  std::string labelRow(int64_t row) const;
  std::vector<std::string> getCaption() const;

  StringRef name;
  BufferType type;
  int64_t bits;
  int64_t width;
  Layout layout;
  int64_t height;
  std::vector<int64_t> rows;
  std::vector<int64_t> columns;
};

} // namespace

Cell Picture::getCell(int64_t row, int64_t column) const {
  Position at = layout.apply(row * width + column);
  auto label = [](StringRef prefix, int64_t number) {
    return (prefix + Twine(number)).str();
  };
  if (type.getSpace() == Space::Tmem)
    return {at[Axis::TmemLane], label("l", at[Axis::TmemLane]),
            label("c", at[Axis::TmemColumn] * bits / wordBits)};
  int64_t word = at[Axis::Memory] * bits / wordBits;
  if (type.getSpace() != Space::Local)
    return {word % sharedBanks, label("b", word % sharedBanks),
            label("+", at[Axis::Memory] * bits / 8)};

  int64_t thread = at[Axis::Thread] + at[Axis::Lane] +
                   at[Axis::ThreadInWarpgroup] +
                   (at[Axis::Warp] + at[Axis::WarpInWarpgroup]) * warpSize +
                   at[Axis::Warpgroup] * warpgroupSize;
  std::string cta;
  for (Axis axis : {Axis::CtaX, Axis::CtaY, Axis::CtaZ, Axis::ClusterX,
                    Axis::ClusterY, Axis::ClusterZ})
    if (layout.uses(axis))
      cta += label(getAxisName(axis), at[axis]) + ".";
  return {thread, cta + label("t", thread), label("r", word)};
}

/// One column stands for 16 bytes of a wide shared buffer that keeps them
/// whole.
int64_t Picture::chooseColumnStep() const {
  int64_t run = std::max<int64_t>(chunkBits / bits, 1);
  Terms terms = coalesce(layout.shard);
  bool keepsChunks =
      !terms.empty() && terms.back().stride == 1 &&
      terms.back().extent % run == 0 && width % run == 0 &&
      (!layout.swizzle || ((int64_t{1} << layout.swizzle.base) >= run &&
                           layout.offset[Axis::Memory] % run == 0));
  return type.getSpace() == Space::Shared && width > 16 && keepsChunks ? run
                                                                       : 1;
}

static std::vector<int64_t> expand(const Slice &slice, int64_t extent,
                                   int64_t usualStep, int64_t usualCount) {
  int64_t step = slice.step.value_or(usualStep);
  int64_t stop = std::min(slice.stop.value_or(extent), extent);
  size_t most = slice.stop ? mostCells + 1 : usualCount;
  std::vector<int64_t> indices;
  for (int64_t index = slice.start; index < stop && indices.size() < most;
       index += std::min(step, extent))
    indices.push_back(index);
  return indices;
}

llvm::Error Picture::select(const PictureOptions &options) {
  rows = expand(options.rows, height, 1, options.isSvg ? 32 : 16);
  columns = expand(options.columns, width, chooseColumnStep(),
                   options.isSvg ? 32 : 16);
  if (rows.empty() || columns.empty())
    return llvm::createStringError(llvm::formatv(
        "no element is selected; there are {0} rows and {1} columns", height,
        width));
  if (rows.size() * columns.size() > mostCells)
    return llvm::createStringError(llvm::formatv(
        "a picture has at most {0} elements; select fewer rows or columns",
        mostCells));
  return llvm::Error::success();
}

std::string Picture::labelRow(int64_t row) const {
  SmallVector<std::string> indices;
  for (int64_t dim = type.getRank() - 2; dim >= 0; --dim) {
    indices.push_back(std::to_string(row % type.getShape()[dim]));
    row /= type.getShape()[dim];
  }
  return llvm::join(llvm::reverse(indices), ",");
}

std::vector<std::string> Picture::getCaption() const {
  std::vector<std::string> lines{(name.empty() ? "" : name.str() + ": ") +
                                 describeElements(type) + ", " +
                                 describeLayout(type)};
  lines.emplace_back(type.getSpace() == Space::Tmem
                         ? "l: TMEM lane, c: 32-bit column"
                     : type.getSpace() == Space::Local
                         ? "t: thread, r: 32-bit register"
                         : "b: bank, +: bytes from the buffer's start");
  int64_t copies = 1;
  for (const Term &term : layout.replica)
    copies *= term.extent;
  if (copies > 1)
    lines.back() += llvm::formatv("; the first of {0} copies", copies);
  if (std::ssize(rows) < height || std::ssize(columns) < width)
    lines.back() += llvm::formatv("; {0} of {1} rows, {2} of {3} columns",
                                  rows.size(), height, columns.size(), width);
  return lines;
}

std::string Picture::toTable() const {
  std::vector<Row> table{{""}};
  for (int64_t column : columns)
    table.back().push_back(std::to_string(column));
  for (int64_t row : rows) {
    table.push_back({labelRow(row)});
    for (int64_t column : columns) {
      Cell cell = getCell(row, column);
      table.back().push_back(cell.ownerLabel + ":" + cell.placeLabel);
    }
  }
  return llvm::join(getCaption(), "\n") + "\n\n" +
         formatTable(table, columns.size() + 1);
}

std::string Picture::toSvg() const {
  constexpr double margin = 10;
  constexpr double lineHeight = 16;
  constexpr double cellHeight = 30;
  double cellWidth = Svg::widthOf(std::to_string(columns.back()));
  double left = 0;
  for (int64_t row : rows) {
    left = std::max(left, Svg::widthOf(labelRow(row)));
    for (int64_t column : columns) {
      Cell cell = getCell(row, column);
      cellWidth = std::max({cellWidth, Svg::widthOf(cell.ownerLabel),
                            Svg::widthOf(cell.placeLabel)});
    }
  }
  cellWidth += margin;
  left += 2 * margin;

  Svg svg;
  double y = 0;
  for (const std::string &line : getCaption())
    svg.text(margin, y += lineHeight, line);
  y += lineHeight + margin;
  double x = left;
  for (int64_t column : columns) {
    svg.text(x + cellWidth / 2, y - 4, std::to_string(column),
             Svg::Anchor::Middle);
    x += cellWidth;
  }
  for (int64_t row : rows) {
    svg.text(left - 6, y + 18, labelRow(row), Svg::Anchor::End);
    x = left;
    for (int64_t column : columns) {
      Cell cell = getCell(row, column);
      svg.box(x, y, cellWidth - 1, cellHeight - 1, Svg::colourOf(cell.owner));
      svg.text(x + cellWidth / 2, y + 12, cell.ownerLabel, Svg::Anchor::Middle);
      svg.text(x + cellWidth / 2, y + 25, cell.placeLabel, Svg::Anchor::Middle);
      x += cellWidth;
    }
    y += cellHeight;
  }
  return svg.str();
}

llvm::Expected<std::string> drawElements(StringRef name, BufferType type,
                                         const PictureOptions &options) {
  Picture picture(name, type);
  if (llvm::Error error = picture.select(options))
    return error;
  return options.isSvg ? picture.toSvg() : picture.toTable();
}

} // namespace tirx::inspect
