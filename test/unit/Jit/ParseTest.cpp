//===- ParseTest.cpp - Functions from IR text -----------------------------===//

#include "Support/Results.h"
#include "fuser/Fuser.h"

#include <fstream>
#include <future>

namespace fuser::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view negate = R"(// Flips signs.
func.func @negate(%x: !fusion.tensor<[n], f32>) -> !fusion.tensor<[n], f32> {
  %y = fusion.neg %x : <[n], f32>
  return %y : !fusion.tensor<[n], f32>
})";

TEST(ParseTest, PrintedTextParsesBack) {
  Function function = Function::fromText(negate).value();
  EXPECT_EQ(function.name(), "negate");
  EXPECT_THAT(function.ir(), HasSubstr("fusion.neg"));
  EXPECT_EQ(Function::fromText(function.ir()).value().ir(), function.ir());
}

TEST(ParseTest, ReadsAFileWithAByteOrderMarkAndCarriageReturns) {
  std::string path = testing::TempDir() + "windows " + std::to_string(getpid());
  {
    std::ofstream file(path, std::ios::binary);
    file << "\xEF\xBB\xBF";
    for (char c : negate)
      file << (c == '\n' ? "\r" : "") << c;
  }
  Result<Function> function = Function::fromFile(path);
  std::filesystem::remove(path);
  ASSERT_OK(function);
  EXPECT_EQ(function->ir(), Function::fromText(negate).value().ir());
  EXPECT_ERROR(Function::fromFile(path), InvalidArgument,
               "cannot read '" + path + "': No such file");
}

TEST(ParseTest, ErrorsGiveTheirLocation) {
  EXPECT_ERROR(Function::fromText("func.func @f() {\n  oops\n}", {}, "a.mlir"),
               InvalidProgram, "a.mlir:2:3: custom op 'oops' is unknown");
  EXPECT_ERROR(Function::fromText(R"(func.func @f() -> f64 {
    return
  })"),
               InvalidProgram, "<text>:2:5: 'func.return' op has 0 operands");
  EXPECT_ERROR(Function::fromText(R"(func.func @f() {
    %k = fusion.size k
    return
  })"),
               InvalidProgram, "<text>:2:10: 'fusion.size' op uses the symbol");
}

TEST(ParseTest, EachThreadGetsItsOwnErrors) {
  // MLIR verifies several functions through the context's thread pool.
  auto parse = [](const std::string &name) {
    for (int i = 0; i < 100; ++i) {
      Result<Function> function = Function::fromText(
          "func.func @a() { return }\nfunc.func @b() -> f64 { return }", {},
          name);
      ASSERT_FALSE(function);
      EXPECT_THAT(function.error().message,
                  testing::MatchesRegex(name + ":2:25: [^\n]*"));
    }
  };
  std::future<void> other = std::async(std::launch::async, parse, "other");
  parse("this");
  other.get();
}

TEST(ParseTest, FindsTheEntry) {
  constexpr std::string_view two =
      "func.func @a() { return }\nfunc.func @b() { return }";
  EXPECT_EQ(Function::fromText(two, {.entry = "b"}).value().name(), "b");
  EXPECT_ERROR(Function::fromText(two), InvalidProgram, "the IR has @a, @b");
  EXPECT_ERROR(Function::fromText(two, {.entry = "c"}), InvalidProgram,
               "expected a function @c");
  EXPECT_ERROR(Function::fromText(""), InvalidProgram, "the IR has none");
}

TEST(ParseTest, RejectsNestingThatWouldOverflowTheStack) {
  std::string deep(100000, '[');
  EXPECT_ERROR(Function::fromText("\n#a = " + deep), InvalidProgram,
               "<text>:2: brackets may nest at most");
  EXPECT_OK(Function::fromText("#a = \"\\\"" + deep + "\" // " + deep + "\n" +
                               std::string(negate)));
}

TEST(ParseTest, RejectsEachTruncatedProgram) {
  for (size_t length = 0; length < negate.size(); ++length)
    EXPECT_ERROR(Function::fromText(negate.substr(0, length)), InvalidProgram,
                 "");
}

} // namespace
} // namespace fuser::test
