//===- SavedTest.cpp - Functions that are saved and loaded ----------------===//

#include "fuser/Runtime/Saved.h"
#include "Support/JitTest.h"

#include <fstream>
#include <unistd.h>

namespace fuser::test {
namespace {

class SavedTest : public JitTest {
protected:
  ~SavedTest() override { std::filesystem::remove(path); }

  Function build() { return graph.compile({.device = &device()}).value(); }
  Result<SavedFunction> load() { return SavedFunction::load(path, device()); }
  SavedFunction reload(const Function &function, const Values &example) {
    EXPECT_OK(function.save(path, {.examples = std::vector(1, example)}));
    return load().value();
  }

  std::string readFile() const {
    std::ostringstream bytes;
    bytes << std::ifstream(path).rdbuf();
    return bytes.str();
  }
  Result<SavedFunction> loadBytes(const std::string &bytes) {
    std::ofstream(path) << bytes;
    return load();
  }

  std::string path =
      testing::TempDir() + "fuser-saved-" + std::to_string(getpid());
  Graph graph;
  Extent n = graph.symbol("n"), d = graph.symbol("d");
  Expr x = graph.input({n, d}, DType::F32);
};
RUN_ON_EACH_DEVICE(SavedTest);

TEST_P(SavedTest, TakesAnySizesAndStridesWithoutCompiling) {
  Expr y = matmul(x, graph.input({d, d}, DType::F32));
  graph.output(y - sum(y, {1}, /*keep=*/true));
  graph.output(sum(x, {0}));
  Function function = build();
  SavedFunction saved = reload(function, {ramp({4, 8}), ramp({8, 8})});
  EXPECT_EQ(decodeBundle(readFile()).value().main.variants.at(0).size(), 2);

  Tensor memory = ramp({64});
  for (const Tensor &input : {ramp({4, 8}), ramp({33, 5}), ramp({0, 3}),
                              memory.view({3, 4}, {1, 3}).value(),
                              memory.view({3, 4}, {0, 2}, 1).value(),
                              memory.view({3, 4}, {4, 1}, 3).value()}) {
    Values arguments{input, ramp({input.sizes()[1], input.sizes()[1]})};
    resetStats();
    Values results = saved.call(arguments).value();
    EXPECT_EQ(stats().kernelsCompiled, 0);
    EXPECT_OK(compare(Value::list(results),
                      Value::list(interpret(function, arguments).value())));
  }
  EXPECT_ERROR(saved(ramp({2, 3}), ramp({2, 2})), InvalidArgument,
               "argument 1");
  EXPECT_ERROR(saved(ramp({2, 3})), InvalidArgument, "expected 2");
}

TEST_P(SavedTest, RefusesAStepThatFreesTwice) {
  graph.output(sum(cut(x + 1), {1}));
  ASSERT_OK(build().save(path));
  Bundle bundle = decodeBundle(readFile()).value();
  std::vector<Step> &steps = bundle.main.program.phases[0].steps;
  ASSERT_TRUE(std::holds_alternative<Step::Dealloc>(steps.back().action));
  steps.push_back(steps.back());
  EXPECT_ERROR(loadBytes(encode(bundle)), InvalidProgram, "do not fit");
}

TEST_P(SavedTest, KeepsTheLayoutsOfItsExample) {
  graph.output(x + 1);
  SavedFunction saved =
      reload(build(), {ramp({6}).view({2, 3}, {1, 2}).value()});
  Tensor result = first(saved(ramp({3, 2})));
  EXPECT_EQ(result.layout().strides, (Dims{1, 3}));
  EXPECT_EQ(read(result), (Numbers{1, 2, 3, 4, 5, 6}));
}

TEST_P(SavedTest, ABudgetCoversTheCopiesOfArguments) {
  graph.output(x + 1);
  SavedFunction saved = reload(build(), {ramp({32, 32})});
  Tensor transposed = ramp({1024}).view({32, 32}, {1, 32}).value();
  auto callWithin = [&](size_t bytes) {
    return saved.call({transposed}, {.budget = Budget{bytes}});
  };
  EXPECT_ERROR(callWithin(4000), OutOfMemory, "a copy in the saved layout");
  EXPECT_ERROR(callWithin(8000), OutOfMemory, "4096");
  EXPECT_OK(callWithin(8192));
}

TEST_P(SavedTest, UpdatesArgumentsThatOverlapOrHaveGaps) {
  SavedFunction saved = reload(compile(R"(
    !t = !fusion.tensor<[n], f32>
    func.func @add(%x: !t, %y: !t) -> (!t {fusion.updates = 0}) {
      %sum = fusion.add %x, %y : !t
      return %sum : !t
    })"),
                               {ramp({4}), ramp({4})});
  Tensor memory = ramp({5});
  ASSERT_OK(
      saved(memory.view({4}, {1}, 1).value(), memory.view({4}, {1}).value()));
  EXPECT_EQ(read(memory), (Numbers{0, 1, 3, 5, 7}));
  Tensor gaps = memory.view({3}, {2}).value();
  EXPECT_EQ(first(saved(gaps, ramp({3}))).data(), gaps.data());
  EXPECT_EQ(read(memory), (Numbers{0, 1, 4, 5, 9}));
  EXPECT_ERROR(saved(memory.view({3}, {0}).value(), ramp({3})), InvalidArgument,
               "overlap");
}

TEST_P(SavedTest, ATicketOutlivesIt) {
  Expr dy = graph.suspend({x * x}, {{DType::F32, x.shape()}}).front();
  graph.output(2 * x * dy);
  Values forward = reload(build(), {ramp({2, 2})})(ramp({1, 3})).value();
  EXPECT_EQ(read(first(forward.back().get<Ticket>().resume({ramp({1, 3})}))),
            (Numbers{0, 2, 8}));
}

TEST_P(SavedTest, RefusesDamagedFiles) {
  EXPECT_ERROR(load(), InvalidArgument, "No such file");
  graph.output(x + 1);
  ASSERT_OK(build().save(path));
  std::string bytes = readFile();
  EXPECT_EQ(encode(decodeBundle(bytes).value()), bytes);
  EXPECT_ERROR(loadBytes(""), InvalidProgram, "not a saved program");
  EXPECT_ERROR(loadBytes("func.func @f() {}"), InvalidProgram,
               "not a saved program");
  for (size_t size = 8; size + 4 < bytes.size(); size += size / 2)
    EXPECT_ERROR(loadBytes(bytes.substr(0, size)), InvalidProgram, "truncated");
  bytes[bytes.size() / 2] ^= 1;
  EXPECT_ERROR(loadBytes(bytes), InvalidProgram, "checksum");
}

TEST_P(SavedTest, RefusesANewerFormat) {
  graph.output(x + 1);
  ASSERT_OK(build().save(path));
  std::string bytes = readFile();
  // The version is the first word with its value, and outside the checksum.
  bytes.at(bytes.find(std::string{formatVersion, 0, 0, 0})) = 99;
  EXPECT_ERROR(loadBytes(bytes), InvalidProgram, "version 99");
}

TEST_P(SavedTest, RefusesAnotherTarget) {
  graph.output(x + 1);
  ASSERT_OK(build().save(
      path, {.target = onEmulator() ? DeviceInfo{} : emulatorDevice().info()}));
  EXPECT_ERROR(load(), Device,
               onEmulator() ? "saved for a GPU" : "saved for the emulator");
}

} // namespace
} // namespace fuser::test
