//===- PlanLaunch.cpp - Pack the parameters of a kernel -------------------===//

#include "Plan.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace fuser {

static_assert(std::endian::native == std::endian::little,
              "a narrow parameter is the first bytes of a wide one");

FastDivisor FastDivisor::of(int64_t divisor, unsigned bits) {
  using Wide = unsigned __int128;
  uint64_t d = std::max<int64_t>(divisor, 1);
  uint64_t shift = std::bit_width(d - 1);
  Wide excess = (Wide{1} << shift) - d;
  return {static_cast<uint64_t>(((excess << bits) / d) + 1), shift};
}

/// The value of a parameter that is the same on every call.
static uint64_t evaluate(const KernelParameter &parameter, const Dims &sizes,
                         const Step &step, Device &device) {
  using Kind = KernelParameter::Kind;
  auto [kind, index, bytes] = parameter;
  switch (kind) {
  case Kind::Size:
    return sizes[index];
  case Kind::Multiplier:
    return FastDivisor::of(sizes[index], bytes * 8).multiplier;
  case Kind::Shift:
    return FastDivisor::of(sizes[index], bytes * 8).shift;
  case Kind::Status:
    return reinterpret_cast<uintptr_t>(device.statusWord());
  case Kind::Check:
    return device.codeOfIndexCheck(
        std::get<Step::Launch>(step.action).checks[index]);
  case Kind::Operand:
  case Kind::Workspace:
    break;
  }
  return 0;
}

Result<PlannedLaunch> planLaunch(const LoadedVariant &loaded, const Dims &sizes,
                                 std::span<const AlignedPlace> operands,
                                 const Step &step, Device &device) {
  const Variant &variant = loaded.variant;
  constexpr int64_t maxBlocks = std::numeric_limits<int32_t>::max();
  int64_t blocks = sizes[variant.blocks];
  if (blocks < 0 || blocks > maxBlocks)
    return makeError(ErrorKind::InvalidArgument, "expected a grid of at most ",
                     maxBlocks, " blocks, but these sizes need ", blocks);

  PlannedLaunch launch{loaded.kernel.get(), static_cast<uint32_t>(blocks),
                       variant.threads};
  if (variant.workspace)
    launch.workspaceBytes = sizes[*variant.workspace];

  for (const KernelParameter &parameter : variant.parameters) {
    size_t bytes = parameter.bytes;
    size_t position = roundUp(launch.parameters.size(), bytes);
    launch.parameters.resize(position + bytes);
    uint64_t value = evaluate(parameter, sizes, step, device);
    std::memcpy(&launch.parameters[position], &value, bytes);
    if (parameter.kind == KernelParameter::Kind::Operand) {
      const Place &place = operands[parameter.index].place;
      launch.patches.push_back({position, place.root, place.offset});
    } else if (parameter.kind == KernelParameter::Kind::Workspace) {
      launch.workspacePosition = position;
    }
  }

  for (size_t i = 0; device.info().checksAccesses && i < operands.size(); ++i) {
    const auto &[root, offset, layout] = operands[i].place;
    if (!layout)
      continue;
    auto [begin, end] = layout->footprint();
    launch.accesses.push_back(
        {root, {offset + begin, offset + end}, i >= step.reads.size()});
  }
  return launch;
}

} // namespace fuser
