//===- Types.cpp - Types and attributes -----------------------------------===//

#include "tirx/Dialect/Types.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tirx;

#include "tirx/Dialect/Enums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "tirx/Dialect/Attributes.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "tirx/Dialect/Types.cpp.inc"

void TirxDialect::registerTypesAndAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "tirx/Dialect/Attributes.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "tirx/Dialect/Types.cpp.inc"
      >();
}

unsigned tirx::getStorageBits(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getNumElements() * getStorageBits(vector.getElementType());
  unsigned bits = type.getIntOrFloatBitWidth();
  return bits == 4 ? bits : llvm::alignTo(bits, 8);
}

Type tirx::getAddressType(MLIRContext *context, Space space) {
  if (space == Space::Tmem)
    return IntegerType::get(context, 32);
  return LLVM::LLVMPointerType::get(
      context, space == Space::Local ? 0 : static_cast<unsigned>(space));
}

/// Parses `4` or `4@laneid`.
static ParseResult parseOnAxis(AsmParser &parser, int64_t &value, Axis &axis) {
  if (parser.parseInteger(value))
    return failure();
  StringAttr name;
  if (failed(parser.parseOptionalSymbolName(name)))
    return success();
  std::optional<Axis> parsed = parseAxis(name);
  if (!parsed)
    return parser.emitError(parser.getCurrentLocation(), "unknown axis ")
           << name;
  axis = *parsed;
  return success();
}

/// Parses `[(extents) : (strides)]`.
static ParseResult parseTerms(AsmParser &parser, Terms &terms) {
  auto parseExtent = [&] {
    return parser.parseInteger(terms.emplace_back().extent);
  };
  size_t strides = 0;
  auto parseStride = [&]() -> ParseResult {
    if (strides == terms.size())
      return parser.emitError(parser.getCurrentLocation(), "too many strides");
    Term &term = terms[strides++];
    return parseOnAxis(parser, term.stride, term.axis);
  };
  constexpr auto parens = AsmParser::Delimiter::Paren;
  if (parser.parseLSquare() ||
      parser.parseCommaSeparatedList(parens, parseExtent) ||
      parser.parseColon() ||
      parser.parseCommaSeparatedList(parens, parseStride))
    return failure();
  if (strides != terms.size())
    return parser.emitError(parser.getCurrentLocation(), "too few strides");
  return parser.parseRSquare();
}

static ParseResult parseLayout(AsmParser &parser, Layout &layout) {
  if (parser.parseKeyword("S") || parseTerms(parser, layout.shard))
    return failure();
  while (succeeded(parser.parseOptionalPlus())) {
    if (succeeded(parser.parseOptionalKeyword("R"))) {
      if (parseTerms(parser, layout.replica))
        return failure();
      continue;
    }
    int64_t value = 0;
    Axis axis = Axis::Memory;
    if (parseOnAxis(parser, value, axis))
      return failure();
    layout.offset[axis] += value;
  }
  if (failed(parser.parseOptionalKeyword("swizzle")))
    return success();
  Swizzle &swizzle = layout.swizzle;
  return failure(parser.parseLParen() || parser.parseInteger(swizzle.base) ||
                 parser.parseComma() || parser.parseInteger(swizzle.bits) ||
                 parser.parseComma() || parser.parseInteger(swizzle.shift) ||
                 parser.parseRParen());
}

Attribute LayoutAttr::parse(AsmParser &parser, Type) {
  Layout layout;
  if (parser.parseLess() || parseLayout(parser, layout) ||
      parser.parseGreater())
    return {};
  return get(parser.getContext(), layout);
}

void LayoutAttr::print(AsmPrinter &printer) const {
  printer << '<' << getValue().str() << '>';
}

Type BufferType::parse(AsmParser &parser) {
  SmallVector<int64_t> shape;
  Type elementType;
  StringRef spaceName;
  LayoutAttr layout;
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseLess() || parser.parseDimensionList(shape) ||
      parser.parseType(elementType) || parser.parseComma() ||
      parser.parseKeyword(&spaceName) ||
      (succeeded(parser.parseOptionalComma()) &&
       parser.parseAttribute(layout)) ||
      parser.parseGreater())
    return {};
  std::optional<Space> space = symbolizeSpace(spaceName);
  if (!space) {
    parser.emitError(loc, "unknown memory space ") << spaceName;
    return {};
  }
  return parser.getChecked<BufferType>(loc, parser.getContext(), shape,
                                       elementType, *space, layout);
}

void BufferType::print(AsmPrinter &printer) const {
  printer << '<';
  printer.printDimensionList(getShape());
  printer << (getRank() ? "x" : "") << getElementType() << ", "
          << stringifySpace(getSpace());
  if (getLayout())
    printer << ", " << Attribute(getLayout());
  printer << '>';
}

LogicalResult BufferType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<int64_t> shape, Type elementType,
                                 Space space, LayoutAttr layoutAttr) {
  if (!getElementTypeOrSelf(elementType).isSignlessIntOrFloat())
    return emitError() << "a buffer holds integers or floats";
  // The limit of a layout, so that no count of bits can overflow.
  uint64_t elements = 1;
  for (int64_t extent : shape)
    if (!ShapedType::isDynamic(extent))
      elements = llvm::SaturatingMultiply<uint64_t>(
          elements, std::max<int64_t>(extent, 1));
  if (elements > uint64_t{1} << 48)
    return emitError() << "a buffer can have at most 2^48 elements";
  if (!layoutAttr) {
    if (space == Space::Tmem)
      return emitError() << "a TMEM buffer needs a layout";
    return success();
  }
  const Layout &layout = layoutAttr.getValue();
  if (llvm::Error error = layout.verify())
    return emitError() << toString(std::move(error));
  if (ShapedType::isDynamicShape(shape))
    return emitError() << "a buffer with a layout needs a static shape";
  if (llvm::product_of(shape) != layout.size())
    return emitError() << "the layout places " << layout.size()
                       << " elements, but the buffer has "
                       << llvm::product_of(shape);
  bool tmemAxes = layout.uses(Axis::TmemLane) || layout.uses(Axis::TmemColumn);
  if (tmemAxes != (space == Space::Tmem))
    return emitError() << "`TLane` and `TCol` are the axes of TMEM buffers, "
                          "and of those only";
  if (layout.isDistributed() && space != Space::Local)
    return emitError() << "only a local buffer can be laid out over threads";
  return success();
}

bool BufferType::hasStaticShape() const {
  return !ShapedType::isDynamicShape(getShape());
}

int64_t BufferType::getStorageBytes() const {
  int64_t elements = getLayout() ? getLayout().getValue().span(Axis::Memory)
                                 : llvm::product_of(getShape());
  return llvm::divideCeilSigned(elements * getElementBits(), 8);
}

Type RegionType::parse(AsmParser &parser) {
  SmallVector<int64_t> shape;
  if (parser.parseLess() ||
      parser.parseDimensionList(shape, /*allowDynamic=*/false,
                                /*withTrailingX=*/false) ||
      parser.parseGreater())
    return {};
  return get(parser.getContext(), shape);
}

void RegionType::print(AsmPrinter &printer) const {
  printer << '<';
  printer.printDimensionList(getShape());
  printer << '>';
}
