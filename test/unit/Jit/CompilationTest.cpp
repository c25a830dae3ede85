//===- CompilationTest.cpp - What calls compile, and how often ------------===//

#include "Support/JitTest.h"

#include <future>
#include <set>

namespace fuser::test {
namespace {

class CompilationTest : public JitTest {
protected:
  /// `layers` times, subtracts the row's maximum and adds a constant. Kernels
  /// stay cached in the process, so each function gets a constant of its own.
  static std::string makeLayers(int layers) {
    static int constant = 1000;
    ++constant;
    std::ostringstream ir;
    ir << "!t = !fusion.tensor<[n, d], f32>\n"
          "func.func @layers(%x0: !t) -> !t {\n"
       << "%c = fusion.constant " << constant << " : !t\n";
    for (int i = 0; i < layers; ++i)
      ir << "%top" << i << " = fusion.reduce max %x" << i << " over [1] : !t\n"
         << "%tops" << i << " = fusion.broadcast %top" << i
         << " dims [0] : <[n], f32> to [n, d]\n"
         << "%low" << i << " = fusion.sub %x" << i << ", %tops" << i
         << " : !t\n"
         << "%y" << i << " = fusion.add %low" << i << ", %c : !t\n"
         << "%x" << i + 1 << " = fusion.cut %y" << i << " : !t\n";
    ir << "return %x" << layers << " : !t }";
    return ir.str();
  }

  /// Each row of a ramp must come out as the same ramp of its own.
  void expectRight(const Function &layers, int64_t n, int64_t d) const {
    Numbers values = read(first(layers(ramp({n, d}))));
    Numbers expected;
    for (int64_t i = 0; i < n * d; ++i)
      expected.push_back(values[d - 1] + static_cast<double>(i % d - (d - 1)));
    EXPECT_GT(values[d - 1], 1000);
    EXPECT_EQ(values, expected) << n << " x " << d;
  }
};
RUN_ON_EACH_DEVICE(CompilationTest);

TEST_P(CompilationTest, ARepeatedCallCompilesAndPlansNothing) {
  Function function = compile(makeLayers(1));
  EXPECT_EQ(stats().kernelsCompiled, 0);
  for (int i = 0; i < 3; ++i)
    expectRight(function, 4, 64);
  EXPECT_EQ(stats().launches, 3);
  EXPECT_EQ(stats().kernelsCompiled, 1);
  EXPECT_EQ(stats().programsCompiled, 1);
  EXPECT_EQ(stats().plansMade, 1);
}

TEST_P(CompilationTest, IdenticalLayersCompileOnce) {
  expectRight(compile(makeLayers(12), {.reuseInPlace = false}), 4, 64);
  EXPECT_EQ(stats().launches, 12);
  EXPECT_EQ(stats().kernelsCompiled, 1);
}

TEST_P(CompilationTest, FunctionsShareKernelsWhateverTheirNames) {
  std::string ir = makeLayers(1);
  expectRight(compile(ir), 4, 64);
  Function renamed =
      compile("\n" + ir.replace(ir.find("@layers"), 7, "@other"));
  expectRight(renamed, 4, 64);
  EXPECT_EQ(stats().kernelsCompiled, 1);
  EXPECT_EQ(renamed.kernels().size(), 1);
}

TEST_P(CompilationTest, VariantsDoNotDependOnWhichShapeCameFirst) {
  std::string ir = makeLayers(1);
  Dims lengths{3, 64, 65, 67, 1024, 5000};
  auto compileAll = [&] {
    Function function = compile(ir);
    for (int64_t d : lengths)
      expectRight(function, 2, d);
    std::set<std::string> variants;
    for (const CompiledKernel &kernel : function.kernels())
      variants.insert(kernel.schedule + kernel.guards);
    return variants;
  };
  std::set<std::string> ascending = compileAll();
  EXPECT_GT(ascending.size(), 1);
  EXPECT_LT(ascending.size(), lengths.size());
  std::ranges::reverse(lengths);
  EXPECT_EQ(compileAll(), ascending);
  EXPECT_EQ(stats().kernelsCompiled, ascending.size());
}

TEST_P(CompilationTest, ASeedPicksAnotherValidSchedule) {
  std::string ir = makeLayers(1);
  std::set<std::string> schedules;
  for (uint64_t seed = 1; seed <= 4; ++seed) {
    Function function = compile(ir, {.scheduleSeed = seed});
    expectRight(function, 5, 48);
    schedules.insert(function.kernels().at(0).schedule);
  }
  EXPECT_GT(schedules.size(), 1);
}

TEST_P(CompilationTest, AForcedScheduleRefusesSizesThatItCannotCover) {
  Function sum = compile(R"(
    func.func @sum(%x: !fusion.tensor<[n, d], f32>) -> !fusion.tensor<[n], f32>
        attributes {fusion.schedule = #fusion.schedule<
            inner = columns, vector = 4, column_threads = 32, held = true>} {
      %sums = fusion.reduce sum %x over [1] : <[n, d], f32>
      return %sums : !fusion.tensor<[n], f32>
    })");
  EXPECT_EQ(read(first(sum(ramp({1, 128})))), Numbers{8128});
  EXPECT_ERROR(sum(ramp({2, 129})), InvalidArgument, "<= 128");
}

TEST_P(CompilationTest, ThreadsShareOneFunction) {
  constexpr int64_t threadCount = 6, calls = 10;
  Function function = compile(makeLayers(2));
  std::array<std::future<void>, threadCount> threads;
  for (int64_t t = 0; t < threadCount; ++t)
    threads[t] = std::async(std::launch::async, [&, t] {
      for (int64_t i = 0; i < calls; ++i)
        expectRight(function, 1 + (t + i) % 3, i % 2 == t % 2 ? 7 : 256);
    });
  for (std::future<void> &thread : threads)
    thread.get();
  EXPECT_EQ(stats().launches, 2 * threadCount * calls);
  EXPECT_EQ(stats().programsCompiled, 1);
  EXPECT_EQ(stats().kernelsCompiled, function.kernels().size());
}

TEST_P(CompilationTest, AnObserverSeesEachStage) {
  std::vector<std::string> passes;
  auto observe = [&](std::string_view pass, std::string_view ir) {
    passes.emplace_back(pass);
    EXPECT_THAT(ir, testing::HasSubstr("module"));
  };
  expectRight(
      compile(makeLayers(2), {.reuseInPlace = false, .onStage = observe}), 2,
      8);
  for (const char *pass :
       {"fusion-segment", "convert-fusion-to-hostir", "hostir-insert-deallocs",
        "fusion-schedule", "convert-fusion-to-gpu", "fuser-lower-to-nvvm"})
    EXPECT_EQ(std::ranges::count(passes, pass), 1) << pass;
}

} // namespace
} // namespace fuser::test
