//===- Buffers.cpp - Finding the buffer whose layout is asked for ---------===//

#include "Describe.h"
#include "Svg.h"
#include "Table.h"

#include "tirx/Automatic/Ops.h"
#include "tirx/Driver/Hooks.h"

using namespace mlir;

namespace tirx::inspect {

/// The buffers on the chip that have a name or a layout, each once.
static SmallVector<ViewOp> findBuffers(ModuleOp module) {
  SmallVector<ViewOp> views;
  DenseSet<std::pair<Attribute, Type>> seen;
  module.walk([&](ViewOp view) {
    BufferType type = view.getType();
    bool isOnChip = type.getSpace() == Space::Shared
                        ? view.getName() || type.getLayout()
                        : static_cast<bool>(type.getLayout());
    if (isOnChip && type.hasStaticShape() && view.getStrides().empty() &&
        seen.insert({view.getNameAttr(), type}).second)
      views.push_back(view);
  });
  return views;
}

static std::string listBuffers(ArrayRef<ViewOp> views) {
  if (views.empty())
    return "the kernel has no buffer in shared memory or with a layout\n";
  std::vector<Row> rows{
      {"number", "buffer", "source", "space", "elements", "layout"}};
  for (ViewOp view : views)
    rows.push_back(
        {std::to_string(rows.size()), view.getName().value_or("").str(),
         describeSource(view.getLoc()),
         stringifySpace(view.getType().getSpace()).str(),
         describeElements(view.getType()), describeLayout(view.getType())});
  return formatTable(rows, 1);
}

static llvm::Expected<std::string>
drawChosen(ModuleOp module, const std::optional<std::string> &choice,
           const PictureOptions &picture) {
  SmallVector<ViewOp> views = findBuffers(module);
  if (!choice)
    return listBuffers(views);
  SmallVector<ViewOp> matches;
  for (auto [index, view] : llvm::enumerate(views))
    if (view.getName() == *choice || std::to_string(index + 1) == *choice)
      matches.push_back(view);
  if (matches.size() == 1)
    return drawElements(matches.front().getName().value_or(""),
                        matches.front().getType(), picture);
  return llvm::createStringError(
      (matches.empty() ? "no buffer is called `" + *choice + "`\n"
                       : "several buffers are called `" + *choice +
                             "`; give the number of one\n") +
      StringRef(listBuffers(views)).rtrim());
}

static driver::CompileResult draw(driver::CompileOptions options,
                                  const std::optional<std::string> &choice,
                                  const PictureOptions &picture) {
  std::optional<std::string> output;
  bool isMisused = false;
  driver::Hooks hooks;
  // Both hooks end the compile once they have what they came for, so a layout
  // can be looked at while a later pass still rejects it.
  hooks.afterPlanning = [&](ModuleOp module) {
    llvm::Expected<std::string> text = drawChosen(module, choice, picture);
    isMisused = !text;
    if (text)
      output = std::move(*text);
    else
      emitError(UnknownLoc::get(module.getContext()),
                toString(text.takeError()));
    return failure();
  };
  hooks.afterEvaluation = [&](ModuleOp module) {
    return tile::isAutomatic(*module.getOps<KernelOp>().begin())
               ? success()
               : hooks.afterPlanning(module);
  };
  options.emit = driver::Emit::Manifest;
  driver::CompileResult result = driver::compile(options, hooks);
  if (isMisused)
    result.status = driver::Status::WrongUsage;
  if (output) {
    result.status = driver::Status::Success;
    result.output = std::move(*output);
  }
  return result;
}

driver::CompileResult drawBuffer(driver::CompileOptions options,
                                 const std::optional<std::string> &buffer,
                                 const PictureOptions &picture) {
  return draw(std::move(options), buffer, picture);
}

driver::CompileResult drawLayout(const std::string &expression,
                                 const std::vector<int64_t> &shape,
                                 const std::string &dtype,
                                 const std::string &arch,
                                 const PictureOptions &picture) {
  driver::CompileOptions options{
      {.path = "expression", .entry = "kernel", .arch = arch}};
  options.files[options.path] = llvm::formatv(
      "from tirx._inspection import *\n"
      "draw = holding(shape=[{1:$[, ]}], dtype={2})\nkernel = draw({0})\n",
      expression, llvm::iterator_range(shape),
      llvm::json::Value(asUtf8(dtype)));
  return draw(std::move(options), "1", picture);
}

} // namespace tirx::inspect
