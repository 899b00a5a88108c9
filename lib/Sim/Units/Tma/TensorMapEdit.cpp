//===- TensorMapEdit.cpp - Tensor maps that a kernel builds ---------------===//

#include "Units/Operands.h"
#include "Units/Tma/TensorMap.h"
#include "Units/Units.h"

namespace tirx::sim {
namespace {

struct Field {
  std::string_view name;
  TensorMapField place;
};

} // namespace

static const Field &takeField(Form &form) {
  static constexpr auto fields = std::to_array<Field>({
      {"global_address", map_fields::address},
      {"global_stride", map_fields::strides},
      {"global_dim", map_fields::dims},
      {"box_dim", map_fields::box},
      {"element_stride", map_fields::elementStrides},
      {"rank", map_fields::lastDimension},
      {"elemtype", map_fields::type},
      {"interleave_layout", map_fields::interleave},
      {"swizzle_mode", map_fields::swizzle},
      {"swizzle_atomicity", map_fields::atomicity},
      {"fill_mode", map_fields::fill},
  });
  for (const Field &field : fields)
    if (form.has(field.name))
      return field;
  form.reject({"it names no field of a tensor map"});
}

static void decodeReplace(Form &form) {
  form.require("tile");
  form.require("b1024");
  const Field &field = takeField(form);
  Address map = form.address(form.space());
  TensorMapField place = field.place;
  uint64_t axis = place.count > 1 ? form.immediate() : 0;
  if (axis >= manifest::maxTensorMapRank)
    form.reject({"a tensor map has no dimension ", axis});
  Reg source = form.source(form.type(place.bits > 32 ? "b64" : "b32"));
  unsigned firstBit = place.firstBit + axis * place.bits;
  form.emit([=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : EachBit{lanes}) {
      uint64_t address = warp.genericAddress(map, lane);
      uint8_t *target = warp.cluster.find(address, manifest::tensorMapBytes,
                                          /*writing=*/true);
      warp.cluster.requireAlignment(address, manifest::tensorMapAlignment);
      // No stride follows the last dimension.
      if (axis == place.count)
        continue;
      noteAccess(warp, lane, AccessKind::Write,
                 {address + firstBit / 8, (firstBit % 8 + place.bits + 7) / 8});
      place.write(target, warp.get(source, lane), axis);
    }
    warp.cluster.noteProgress();
  });
}

static void decodeCopyAndFence(Form &form) {
  form.wholeWarp();
  for (std::string_view names : {"global", "shared::cta", "tensormap::generic",
                                 "release", "cta cluster gpu sys"})
    form.require(names);
  Address target = form.address(Space::Global),
          source = form.address(Space::Shared);
  constexpr uint32_t size = manifest::tensorMapBytes;
  if (form.immediate() != size)
    form.reject({"its size must be ", size});
  form.emit([=](Warp &warp, LaneMask lanes) {
    requireWholeWarp(lanes);
    uint64_t to = warp.genericAddress(target, 0),
             from = warp.genericAddress(source, 0);
    const uint8_t *bytes = warp.cluster.find(from, size, /*writing=*/false);
    std::memcpy(warp.cluster.find(to, size, /*writing=*/true), bytes, size);
    warp.cluster.noteProgress();
    if (!warp.checker)
      return;
    warp.checker->synchronizeLanes(warp);
    noteAccess(warp, 0, AccessKind::Read, {from, size});
    noteAccess(warp, 0, AccessKind::Write, {to, size});
    warp.checker->synchronizeLanes(warp);
    warp.checker->fence(warp, Fence::TensorMapRelease);
  });
}

void addTensorMapInstructions(InstructionSet &set) {
  set.add("tensormap.replace", decodeReplace);
  set.add("tensormap.cp_fenceproxy", decodeCopyAndFence);
}

} // namespace tirx::sim
