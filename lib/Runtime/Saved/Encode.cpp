//===- Encode.cpp - Write compiled code as a FlatBuffer -------------------===//

#include "Envelope.h"
#include "fuser/Runtime/Saved.h"

namespace fuser {
namespace {

format::SizeRange toStruct(const SizeRange &range) {
  return {range.min, range.max, range.size};
}
format::SizeNode toStruct(const SizeTable::Node &node) {
  return {node.lhs, node.rhs, std::to_underlying(node.op)};
}
format::Parameter toStruct(const KernelParameter &parameter) {
  return {parameter.index, parameter.bytes, std::to_underlying(parameter.kind)};
}

class Encoder {
public:
  template <typename T>
  std::string run(const T &root) {
    builder.Finish(add(root));
    return seal(builder);
  }

private:
  template <typename T>
  using Offset = flatbuffers::Offset<T>;

  auto add(const std::string &text) { return builder.CreateString(text); }
  auto add(const std::vector<uint32_t> &ids) {
    return builder.CreateVector(ids);
  }

  template <typename T>
  auto addStructs(const std::vector<T> &items) {
    std::vector<decltype(toStruct(items[0]))> structs;
    structs.reserve(items.size());
    for (const T &item : items)
      structs.push_back(toStruct(item));
    return builder.CreateVectorOfStructs(structs);
  }

  template <typename Table, typename T>
  auto addAll(const std::vector<T> &items) {
    return builder.CreateVector<Offset<Table>>(
        items.size(), [&](size_t i) { return add(items[i]); });
  }

  Offset<format::Kernel> add(const SavedKernel &kernel) {
    const Variant &variant = kernel.variant;
    return format::CreateKernel(
        builder, add(kernel.image.entry), add(kernel.image.code),
        addStructs(variant.sizes.nodes), addStructs(variant.guards),
        add(variant.passes), variant.threads, variant.cluster,
        variant.sharedBytes, addStructs(variant.parameters), variant.workspace,
        variant.batch);
  }

  Offset<format::Port> add(const Port &port) {
    return format::CreatePort(builder, add(port.name),
                              std::to_underlying(port.dtype), port.rank,
                              port.written, add(port.spelling));
  }

  Offset<format::Slot> add(const Slot &slot) {
    return format::CreateSlot(
        builder, std::to_underlying(slot.dtype), slot.isBuffer, add(slot.sizes),
        add(slot.strides), slot.root, slot.offset, slot.bits, slot.isEvictable);
  }

  Offset<format::Symbol> add(const Symbol &symbol) {
    return format::CreateSymbol(builder, add(symbol.name), symbol.port,
                                std::to_underlying(symbol.source), symbol.axis,
                                symbol.scale, symbol.addend, symbol.min,
                                symbol.max, symbol.divisor);
  }

  Offset<format::Requirement> add(const Requirement &requirement) {
    format::SizeRange range = toStruct(requirement.range);
    return format::CreateRequirement(builder, &range, add(requirement.message));
  }

  auto add(const Step::Alloc &) { return format::CreateAlloc(builder); }
  auto add(const Step::Dealloc &) { return format::CreateDealloc(builder); }
  auto add(const Step::Item &) { return format::CreateItem(builder); }
  auto add(const Step::Matmul &matmul) {
    return format::CreateMatmul(builder, matmul.allowTF32);
  }
  auto add(const Step::Launch &launch) {
    return format::CreateLaunch(builder, launch.segment, add(launch.symbols),
                                builder.CreateVectorOfStrings(launch.checks));
  }
  auto add(const Step::Call &call) {
    return format::CreateCall(
        builder, add(call.callee), addAll<format::Port>(call.results),
        call.bindsSymbols, call.suspends, call.flops, call.workspace);
  }

  Offset<format::Step> add(const Step &step) {
    auto write = [&]<typename Table>(Offset<Table> action) {
      return format::CreateStep(
          builder, format::ActionTraits<Table>::enum_value, action.Union(),
          add(step.reads), add(step.writes), step.isRecipe, step.isSpare,
          add(step.location));
    };
    return std::visit([&](const auto &action) { return write(add(action)); },
                      step.action);
  }

  Offset<format::Phase> add(const Phase &phase) {
    return format::CreatePhase(builder, addAll<format::Symbol>(phase.symbols),
                               addAll<format::Requirement>(phase.requirements),
                               addAll<format::Step>(phase.steps));
  }

  Offset<format::Program> add(const SavedProgram &saved) {
    const Program &program = saved.program;
    auto segments = builder.CreateVector<Offset<format::Segment>>(
        program.segments.size(), [&](size_t i) {
          return format::CreateSegment(
              builder, add(program.segments[i]),
              addAll<format::Kernel>(saved.variants[i]));
        });
    return format::CreateProgram(
        builder, add(program.name), addStructs(program.sizes.nodes),
        addAll<format::Port>(program.arguments),
        addAll<format::Slot>(program.slots),
        addAll<format::Phase>(program.phases), add(program.results), segments);
  }

  Offset<format::Order> add(const std::optional<Dims> &order) {
    return format::CreateOrderDirect(builder, order ? &*order : nullptr);
  }

  Offset<format::Bundle> add(const Bundle &bundle) {
    const DeviceInfo &target = bundle.target;
    return format::CreateBundle(
        builder, static_cast<uint8_t>(target.format), target.computeCapability,
        target.sharedBytes, target.maxCluster, add(bundle.main),
        addAll<format::Order>(bundle.orders), bundle.allowTF32,
        addAll<format::Program>(bundle.copiers));
  }

  flatbuffers::FlatBufferBuilder builder;
};

} // namespace

std::string encode(const SavedKernel &kernel) { return Encoder().run(kernel); }
std::string encode(const Bundle &bundle) { return Encoder().run(bundle); }

} // namespace fuser
