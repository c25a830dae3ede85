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
  case Kind::Pass:
    break;
  }
  return 0;
}

static Status planGrid(const Variant &variant, const Dims &sizes,
                       const DeviceInfo &device, PlannedLaunch &launch) {
  auto check = [&](int64_t needed, int64_t limit, const char *what,
                   const char *unit) -> Status {
    if (needed >= 0 && needed <= limit)
      return {};
    return makeError(ErrorKind::InvalidArgument, "expected ", what,
                     " of at most ", limit, " ", unit,
                     ", but these sizes need ", needed);
  };
  for (SizeId blocks : variant.passes) {
    FUSER_CHECK(check(sizes[blocks], INT32_MAX, "a grid", "blocks"));
    launch.passes.push_back(sizes[blocks]);
  }
  int64_t shared = variant.sharedBytes ? sizes[*variant.sharedBytes] : 0;
  FUSER_CHECK(check(shared, device.sharedBytes, "shared memory", "bytes"));
  launch.sharedBytes = shared;
  int64_t workspace = variant.workspace ? sizes[*variant.workspace] : 0;
  FUSER_CHECK(check(workspace, INT64_MAX, "a workspace", "bytes"));
  launch.workspace.bytes = workspace;
  return check(variant.cluster, device.maxCluster, "a cluster", "blocks");
}

Result<PlannedLaunch> planLaunch(const LoadedVariant &loaded, const Dims &sizes,
                                 std::span<const AlignedPlace> operands,
                                 const Step &step, Device &device) {
  const Variant &variant = loaded.variant;
  PlannedLaunch launch{loaded.kernel.get(), variant.threads, variant.cluster};
  FUSER_CHECK(planGrid(variant, sizes, device.info(), launch));
  launch.batch = variant.batch;
  launch.steps = {&step};

  for (const KernelParameter &parameter : variant.parameters) {
    size_t bytes = parameter.bytes;
    size_t position = roundUp(launch.parameters.size(), bytes);
    launch.parameters.resize(position + bytes);
    uint64_t value = evaluate(parameter, sizes, step, device);
    std::memcpy(&launch.parameters[position], &value, bytes);
    if (parameter.kind == KernelParameter::Kind::Operand) {
      const Place &place = operands[parameter.index].place;
      launch.patches.push_back({position, place.root, place.offset,
                                parameter.index >= step.reads.size()});
    } else if (parameter.kind == KernelParameter::Kind::Workspace) {
      launch.workspacePosition = position;
    } else if (parameter.kind == KernelParameter::Kind::Pass) {
      launch.passPosition = position;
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
