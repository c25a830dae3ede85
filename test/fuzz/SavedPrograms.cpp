//===- SavedPrograms.cpp - Loading and calling a damaged file -------------===//
//
// The file's code is trusted, so it goes to a device that runs nothing.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Saved/Envelope.h"
#include "Targets.h"
#include "fuser/Runtime/Saved.h"
#include "unit/Support/ForwardingDevice.h"

#include <bit>
#include <fstream>
#include <unistd.h>

namespace fuser::test {
namespace {

struct IdleWork final : Kernel, MatmulPlan {
  Status launch(const Launch &) const override { return {}; }
  size_t workspaceBytes() const override { return 0; }
  Status run(const MatmulOperands &, Stream) const override { return {}; }
};

class IdleDevice final : public ForwardingDevice, public Allocator {
public:
  IdleDevice() : ForwardingDevice(emulatorDevice()) {}

  Allocator &allocator() override { return *this; }
  Result<void *> allocate(size_t, Stream) override {
    return std::bit_cast<void *>(next += uintptr_t{1} << 24);
  }
  void deallocate(void *, size_t, Stream) override {}
  Result<std::unique_ptr<Kernel>> load(const KernelImage &) override {
    return std::make_unique<IdleWork>();
  }
  Result<std::unique_ptr<MatmulPlan>>
  planMatmul(const MatmulProblem &) override {
    return std::make_unique<IdleWork>();
  }
  Status copyToHost(void *, const void *, size_t, Stream) override {
    return {};
  }

private:
  uintptr_t next = 0;
};

Values makeArguments(std::span<const Port> ports, int64_t size,
                     Device &device) {
  Values arguments;
  for (const Port &port : ports)
    if (port.rank)
      arguments.emplace_back(
          Tensor::empty(
              device,
              Layout::dense(port.dtype,
                            Dims(std::min<size_t>(*port.rank, 8), size)))
              .value());
    else
      arguments.push_back(port.dtype == DType::Bool ? Value(true)
                                                    : Value(size));
  return arguments;
}

/// Random graphs seldom take arguments whose sizes are all the same.
Function makeSquareFunction() {
  Graph graph;
  Extent n = graph.symbol("n");
  Expr x = graph.input({n, n}, DType::F32), rows = graph.input({n}, DType::I64);
  Expr y = softmax(matmul(x, transpose(x, {1, 0})), 1);
  graph.update(x, x * item(sum(y, {0, 1})));
  graph.output(gather(y, rows, 0) + graph.scalarInput(DType::F64));
  return graph.compile({.device = &emulatorDevice()}).value();
}

} // namespace

Result<bool> loadSavedProgram(std::string_view payload) {
  static auto *device = new IdleDevice;
  if (payload.empty())
    return false;
  flatbuffers::FlatBufferBuilder builder;
  builder.PushFlatBuffer(reinterpret_cast<const uint8_t *>(payload.data()),
                         payload.size());
  std::string bytes = seal(builder);
  bool isKernel = static_cast<bool>(decodeKernel(bytes));
  auto refuse = [](auto, const auto &) {
    return Error{ErrorKind::InvalidArgument, "not now"};
  };
  Result<SavedFunction> function =
      SavedFunction::load(ScratchFile(bytes).path(), *device,
                          {{"mirror", refuse}, {"cycle", refuse}});
  if (!function)
    return isKernel;
  for (int64_t size : {0, 1, 4})
    for (std::optional<Budget> budget :
         {std::optional<Budget>(), {Budget{.bytes = 150, .offload = false}}})
      (void)function->call(makeArguments(function->arguments(), size, *device),
                           {.budget = budget});
  return true;
}

std::vector<std::string> makeSavedPrograms() {
  std::filesystem::path path = std::filesystem::temp_directory_path() /
                               ("fuser-fuzz-" + std::to_string(getpid()));
  std::vector<Function> functions = makeFunctions(4);
  functions.push_back(makeSquareFunction());
  std::vector<std::string> seeds;
  for (const Function &function : functions) {
    function.save(path).value();
    std::ostringstream bytes;
    bytes << std::ifstream(path).rdbuf();
    Bundle bundle = decodeBundle(bytes.view()).value();
    auto dropCode = [](SavedProgram &program) {
      for (std::vector<SavedKernel> &variants : program.variants)
        for (SavedKernel &kernel : variants)
          kernel.image.code.clear();
    };
    dropCode(bundle.main);
    std::ranges::for_each(bundle.copiers, dropCode);
    std::vector<uint8_t> payload = unseal(encode(bundle)).value();
    seeds.emplace_back(payload.begin(), payload.end());
  }
  std::filesystem::remove(path);
  return seeds;
}

} // namespace fuser::test
