//===- Decode.cpp - Read compiled code from a FlatBuffer ------------------===//

#include "Envelope.h"
#include "Verify.h"

namespace fuser {
namespace {

/// The verifier does not see to it that wide elements are aligned.
template <typename T>
auto copy(const flatbuffers::Vector<T> *stored) {
  std::vector<std::remove_const_t<std::remove_pointer_t<T>>> items(
      stored->size());
  std::copy_n(stored->Data(), std::span(items).size_bytes(),
              reinterpret_cast<uint8_t *>(items.data()));
  return items;
}

struct Decoder {
  template <typename Stored>
  static auto readAll(const flatbuffers::Vector<Stored> *stored) {
    std::vector<decltype(read(**stored->begin()))> items;
    if constexpr (std::is_pointer_v<Stored>) {
      for (const auto &item : copy(stored))
        items.push_back(read(item));
    } else {
      for (const auto *item : *stored)
        items.push_back(read(*item));
    }
    return items;
  }

  static std::string read(const flatbuffers::String &text) {
    return text.str();
  }

  static SizeTable::Node read(const format::SizeNode &node) {
    return {SizeTable::Op{node.op()}, node.lhs(), node.rhs()};
  }

  static SizeRange read(const format::SizeRange &range) {
    return {range.size(), range.min(), range.max()};
  }

  static KernelParameter read(const format::Parameter &parameter) {
    return {KernelParameter::Kind{parameter.kind()}, parameter.index(),
            parameter.bytes()};
  }

  static SavedKernel read(const format::Kernel &kernel) {
    return {{{readAll(kernel.sizes())},
             readAll(kernel.guards()),
             copy(kernel.passes()),
             kernel.threads(),
             kernel.cluster(),
             kernel.shared_bytes(),
             readAll(kernel.parameters()),
             kernel.workspace(),
             kernel.batch()},
            {kernel.entry()->str(), kernel.code()->str()}};
  }

  static Port read(const format::Port &port) {
    return {.name = port.name()->str(),
            .dtype = DType{port.dtype()},
            .rank = port.rank(),
            .written = port.written(),
            .spelling = port.spelling()->str()};
  }

  static Slot read(const format::Slot &slot) {
    return {DType{slot.dtype()},  slot.is_buffer(),   copy(slot.sizes()),
            copy(slot.strides()), slot.root(),        slot.offset(),
            slot.bits(),          slot.is_evictable()};
  }

  static Symbol read(const format::Symbol &symbol) {
    return {
        symbol.name()->str(), symbol.port(),  Symbol::Source{symbol.source()},
        symbol.axis(),        symbol.scale(), symbol.addend(),
        symbol.min(),         symbol.max(),   symbol.divisor()};
  }

  static Requirement read(const format::Requirement &requirement) {
    return {read(*requirement.range()), requirement.message()->str()};
  }

  /// An action of an unknown kind stays an `Alloc` of nothing, which is
  /// invalid.
  static Step read(const format::Step &stored) {
    Step step{Step::Alloc{},         copy(stored.reads()),
              copy(stored.writes()), stored.is_recipe(),
              stored.is_spare(),     stored.location()->str()};
    if (const format::Launch *launch = stored.action_as_Launch())
      step.action = Step::Launch{launch->segment(), copy(launch->symbols()),
                                 readAll(launch->checks())};
    else if (const format::Call *call = stored.action_as_Call())
      step.action = Step::Call{call->callee()->str(), readAll(call->results()),
                               call->binds_symbols(), call->suspends(),
                               call->flops(),         call->workspace()};
    else if (const format::Matmul *matmul = stored.action_as_Matmul())
      step.action = Step::Matmul{matmul->allow_tf32()};
    else if (stored.action_as_Item())
      step.action = Step::Item{};
    else if (stored.action_as_Dealloc())
      step.action = Step::Dealloc{};
    else if (!stored.action_as_Alloc())
      step.writes.clear();
    return step;
  }

  static Phase read(const format::Phase &phase) {
    return {readAll(phase.symbols()), readAll(phase.requirements()),
            readAll(phase.steps())};
  }

  static SavedProgram read(const format::Program &program) {
    SavedProgram saved{{program.name()->str(),
                        {readAll(program.sizes())},
                        readAll(program.arguments()),
                        readAll(program.slots()),
                        readAll(program.phases()),
                        copy(program.results())}};
    for (const format::Segment *segment : *program.segments()) {
      saved.program.segments.push_back(segment->name()->str());
      saved.variants.push_back(readAll(segment->variants()));
    }
    return saved;
  }

  static std::optional<Dims> read(const format::Order &order) {
    return order.axes() ? std::optional(copy(order.axes())) : std::nullopt;
  }

  static Bundle read(const format::Bundle &bundle) {
    return {{.format = CodeFormat{bundle.code_format()},
             .computeCapability = bundle.compute_capability(),
             .sharedBytes = bundle.shared_bytes(),
             .maxCluster = bundle.max_cluster()},
            read(*bundle.main()),
            readAll(bundle.orders()),
            bundle.allow_tf32(),
            readAll(bundle.copiers())};
  }
};

template <typename Table, typename T>
Result<T> decode(std::string_view bytes) {
  Result<std::vector<uint8_t>> payload = unseal(bytes);
  FUSER_CHECK(payload);
  if (makeVerifier(*payload).VerifyBuffer<Table>(nullptr)) {
    T decoded = Decoder::read(*flatbuffers::GetRoot<Table>(payload->data()));
    if (isConsistent(decoded))
      return decoded;
  }
  return Error{ErrorKind::InvalidProgram, "its parts do not fit together"};
}

} // namespace

Result<SavedKernel> decodeKernel(std::string_view bytes) {
  return decode<format::Kernel, SavedKernel>(bytes);
}

Result<Bundle> decodeBundle(std::string_view bytes) {
  return decode<format::Bundle, Bundle>(bytes);
}

} // namespace fuser
