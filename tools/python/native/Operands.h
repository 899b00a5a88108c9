//===- Operands.h - PyTorch's tensors, read without Python ------*- C++ -*-===//

#ifndef TIRX_PYTHON_OPERANDS_H
#define TIRX_PYTHON_OPERANDS_H

#include "Image.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <dlpack/dlpack.h>

namespace tirx::python {

/// Makes PyTorch's plain tensors known to `Operands`. `capsule` holds DLPack's
/// table of exchange functions. Each of `observers` tells whether something is
/// recording PyTorch's operations.
void useTorch(const nb::tuple &types, const nb::capsule &capsule,
              const nb::callable &isGradEnabled,
              const nb::callable &markWritten, const nb::tuple &observers);

/// The values of one call. A function that gives false has met something that
/// is left to the code in Python, which also words the errors.
class Operands {
public:
  struct Operand {
    nb::handle object;
    /// Valid if `isTensor`.
    DLTensor tensor;
    bool isTensor;
  };

  /// Borrows the object.
  bool add(nb::handle object);
  const Operand &operator[](size_t index) const { return operands[index]; }
  size_t size() const { return operands.size(); }

  /// Whether autograd or a tracer must hear of the call.
  bool isObserved() const;

  /// Launches on PyTorch's current stream. Parameter i gets `sources[i]`.
  bool launch(const Image &image, llvm::ArrayRef<size_t> sources) const;

private:
  llvm::SmallVector<Operand, 16> operands;
};

} // namespace tirx::python

#endif // TIRX_PYTHON_OPERANDS_H
