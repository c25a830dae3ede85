//===- AliasingTest.cpp - Random programs whose tensors share memory ------===//
//
// Each seed draws a small program over square matrices of small integers, which
// are exact in f64. Its results are fresh, update an argument or go to a given
// output. Its arguments have any strides, and may be donated or overlap what is
// written. None of that may change a value.
//
//===----------------------------------------------------------------------===//

#include "Support/JitTest.h"
#include "fuser/Jit/Check.h"

#include <random>

namespace fuser::test {
namespace {

class AliasingTest : public JitTest {
protected:
  /// The number of arguments, and of results.
  static constexpr size_t arity = 3;
  static constexpr int64_t n = 5;
  enum class Target : uint8_t { Fresh, Argument, Output };
  using Targets = std::array<Target, arity>;

  size_t below(size_t limit) { return random() % limit; }

  /// Defines `%v<next>` from earlier values.
  void drawOp(std::ostream &ir, size_t next) {
    size_t a = below(next), b = below(next), kind = below(7);
    if (kind == 0)
      ir << "%r" << next << " = fusion.reduce max %v" << a
         << " over [1] : !t\n";
    ir << "%v" << next << " = fusion.";
    if (kind == 0)
      ir << "broadcast %r" << next << " dims [" << below(2)
         << "] : <[n], f64> to [n, n]\n";
    else if (kind == 1)
      ir << "transpose %v" << a << " [1, 0] : !t\n";
    else if (kind == 2)
      ir << "cut %v" << a << " : !t\n";
    else if (kind == 3)
      ir << "matmul %v" << a << ", %v" << below(arity) << " : !t, !t\n";
    else if (kind == 4)
      ir << "call \"same\"(%v" << a << ") : (!t) -> !t\n";
    else
      ir << "sub %v" << a << ", %v" << b << " : !t\n";
  }

  std::string drawProgram(const Targets &targets) {
    std::ostringstream ir;
    ir << "!t = !fusion.tensor<[n, n], f64>\n"
          "func.func @f(%v0: !t, %v1: !t, %v2: !t) -> (";
    for (size_t i = 0; i < arity; ++i) {
      ir << (i == 0 ? "!t" : ", !t");
      if (targets[i] == Target::Argument)
        ir << " {fusion.updates = " << i << "}";
    }
    ir << ") {\n";
    size_t count = arity + 1 + below(6);
    for (size_t next = arity; next < count; ++next)
      drawOp(ir, next);
    ir << "return %v" << count - 1 << ", %v" << below(count) << ", %v"
       << below(count) << " : !t, !t, !t\n}";
    return ir.str();
  }

  Tensor drawMemory(Allocator &allocator) {
    Numbers values(6 * n * n);
    for (double &value : values)
      value = static_cast<double>(below(7));
    return Tensor::fromValues(device(), DType::F64, {std::ssize(values)},
                              values, {&allocator})
        .value();
  }

  Tensor drawView(const Tensor &memory, bool isWritten) {
    const std::array<Dims, 7> strides{
        {{n, 1}, {n, 1}, {1, n}, {n + 1, 1}, {-n, 1}, {2 * n, 2}, {0, 1}}};
    return memory
        .view({n, n}, strides[below(strides.size() - (isWritten ? 1 : 0))],
              n * n + static_cast<int64_t>(below(2)))
        .value();
  }

  void runSeed(uint64_t seed, Allocator &allocator) {
    random.seed(seed);
    Targets targets;
    std::vector<Tensor> written;
    Values arguments(arity), outputs(arity);
    for (size_t i = 0; i < arity; ++i) {
      targets[i] = static_cast<Target>(below(3));
      if (targets[i] == Target::Fresh)
        continue;
      written.push_back(drawMemory(allocator));
      (targets[i] == Target::Argument ? arguments : outputs)[i] =
          drawView(written.back(), true);
    }

    // Each argument is offered. Holding on to one must keep it intact.
    std::vector<std::pair<Tensor, Numbers>> held;
    for (Value &argument : arguments) {
      if (!argument.isNone())
        continue;
      bool overlaps = !written.empty() && below(3) == 0;
      argument = drawView(overlaps ? written[below(written.size())]
                                   : drawMemory(allocator),
                          false);
      if (!overlaps && below(2) == 0)
        held.emplace_back(argument.tensor(), read(argument));
    }

    std::string ir = drawProgram(targets);
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + ir);
    auto same = [](std::span<const Value> given, auto) {
      return Values{given[0]};
    };
    Function function = compile(ir, {.externals = {{"same", same}}});
    Values expected = interpret(function, arguments).value();
    Values destinations = outputs;
    for (size_t i = 0; i < arity; ++i)
      if (targets[i] == Target::Argument)
        destinations[i] = arguments[i];

    Result<Values> results = function.call(
        std::move(arguments), {&allocator, {}, outputs, {0, 1, 2}});
    ASSERT_OK(results);
    for (size_t i = 0; i < arity; ++i) {
      EXPECT_EQ(read((*results)[i]), read(expected[i])) << "result " << i;
      if (targets[i] != Target::Fresh)
        EXPECT_EQ(read(destinations[i]), read(expected[i])) << "target " << i;
    }
    for (const auto &[argument, before] : held)
      EXPECT_EQ(read(argument), before);
  }

private:
  std::mt19937_64 random;
};
RUN_ON_EACH_DEVICE(AliasingTest);

TEST_P(AliasingTest, SharedMemoryChangesNoValue) {
  CountingAllocator allocator(device().allocator());
  for (uint64_t seed = 0; seed < 60 && !HasFailure(); ++seed) {
    runSeed(seed, allocator);
    EXPECT_EQ(allocator.counts().liveBytes, 0) << "seed " << seed;
  }
}

} // namespace
} // namespace fuser::test
