//===- Table.h - Columns of text --------------------------------*- C++ -*-===//

#ifndef TIRX_LIB_INSPECT_TABLE_H
#define TIRX_LIB_INSPECT_TABLE_H

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace tirx::inspect {

using Row = std::vector<std::string>;

/// Pads the cells into indented columns, the first `numbers` to the right.
inline std::string formatTable(const std::vector<Row> &rows,
                               size_t numbers = 0) {
  std::vector<size_t> widths;
  for (const Row &row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (auto [width, cell] : llvm::zip(widths, row))
      width = std::max(width, cell.size());
  }
  std::string text;
  for (const Row &row : rows) {
    std::string line;
    for (auto [column, cell] : llvm::enumerate(row)) {
      std::string padding(widths[column] - cell.size(), ' ');
      line += "  " + (column < numbers ? padding + cell : cell + padding);
    }
    text += llvm::StringRef(line).rtrim().str() + "\n";
  }
  return text;
}

} // namespace tirx::inspect

#endif // TIRX_LIB_INSPECT_TABLE_H
