//===- Targets.cpp - The parsers, as functions of any bytes ---------------===//

#include "Targets.h"

#include "fuser-run/Npy.h"
#include "fuser-run/Options.h"
#include "random/Draft.h"

#include <cstring>
#include <fstream>
#include <getopt.h>
#include <sys/mman.h>
#include <unistd.h>

namespace fuser::test {
namespace {

using Seeds = std::vector<std::string>;

template <typename T>
Result<bool> judge(const Result<T> &result) {
  if (!result && (result.error().kind == ErrorKind::Internal ||
                  result.error().kind == ErrorKind::Device))
    return result.error();
  return static_cast<bool>(result);
}

CompileOptions makeOptions() {
  static const SymbolValues none;
  return {.device = &emulatorDevice(),
          .externals = getExternals(none),
          .verifyPasses = true};
}

/// What parses must print as text that parses to the same.
Result<bool> parseType(std::string_view input) {
  std::string type = "!fusion.tensor<" + std::string(input) + ">";
  Result<Function> first = Function::fromText(
      "func.func @f(%x: !fusion.tensor<[a, b, c], i8>, %y: " + type +
          ") { return }",
      makeOptions());
  if (!first)
    return judge(first);
  Result<Function> second = Function::fromText(first->ir(), makeOptions());
  if (!second || second->ir() != first->ir())
    return makeError(ErrorKind::Internal,
                     "this does not parse back: ", first->ir(),
                     second ? second->ir() : second.error().message);
  return true;
}

Seeds makeTypes() {
  return {"[], f32", "[a, 2*b + 1, 4096], bf16", "[(a + b)*(c - 1), 0], i1",
          "[a floordiv 4, (b + 3) mod c], ui8",
          "[min(a, max(b, 7)), -c + 9223372036854775807], f8E4M3FN"};
}

/// It plans a call, which compiles each kernel. Running could take any time.
Result<bool> compileProgram(std::string_view input) {
  Result<Function> function = Function::fromText(input, makeOptions());
  if (!function)
    return judge(function);
  // Only the set of symbols that the function has is accepted.
  constexpr std::array<int64_t, 4> lengths{3, 64, 1000, 70001};
  bool isAccepted = false;
  for (unsigned set = 0; set < 1 << symbolNames.size(); ++set) {
    SymbolValues sizes;
    for (size_t i = 0; i < symbolNames.size(); ++i)
      if (set >> i & 1)
        sizes[symbolNames[i]] = lengths[(i + input.size()) % lengths.size()];
    Result<bool> planned = judge(function->memoryNeedsAt(sizes));
    FUSER_CHECK(planned);
    isAccepted |= *planned;
  }
  for (const CompiledKernel &kernel : function->kernels())
    FUSER_CHECK(kernel.ptx());
  return isAccepted;
}

Seeds makePrograms() {
  Seeds seeds;
  for (const Function &function : makeFunctions(60))
    seeds.push_back(function.ir());
  return seeds;
}

/// The input is a .npy file, or has an argument of fuser-run on each line.
Result<bool> parseInputs(std::string_view input) {
  if (input.starts_with("\x93")) {
    ScratchFile file(input);
    bool isAccepted = false;
    for (DType dtype : {DType::Bool, DType::I64, DType::BF16}) {
      Result<bool> loaded =
          judge(loadNpy(file.path(), dtype, emulatorDevice()));
      FUSER_CHECK(loaded);
      isAccepted |= *loaded;
    }
    return isAccepted;
  }
  std::vector<std::string> words{"fuser-run"};
  std::istringstream lines{std::string(input)};
  for (std::string line; std::getline(lines, line);)
    words.push_back(line);
  std::vector<char *> pointers;
  pointers.reserve(words.size());
  for (std::string &word : words)
    pointers.push_back(word.data());
  optind = opterr = 0;
  return static_cast<bool>(
      parseOptions(static_cast<int>(pointers.size()), pointers.data()));
}

Seeds makeInputs() {
  Seeds seeds{
      "f.mlir\n--size=n=4,d=768\n--seed=3\n--input=0.5\n--tolerance=1e-3",
      "--memory-budget=2.5GiB\n--device=emulator\nf.mlir"};
  for (DType dtype : {DType::Bool, DType::I64, DType::BF16}) {
    ScratchFile file;
    saveNpy(
        file.path(),
        randomTensor(emulatorDevice(), Layout::dense(dtype, {2, 3}), 0).value())
        .value();
    seeds.push_back(file.read());
  }
  return seeds;
}

Function makeTrainingChain() {
  Graph graph;
  Extent n = graph.symbol("n");
  Expr x = graph.input({n, 8}, DType::F32), w = graph.input({8, 8}, DType::F32);
  std::vector<Expr> saved{x};
  for (int i = 0; i < 6; ++i)
    saved.push_back(cut(sin(matmul(saved.back(), w))));
  graph.suspend({}, {});
  for (; !saved.empty(); saved.pop_back())
    x = matmul(x * saved.back(), w);
  graph.output(x);
  return graph.compile(makeOptions()).value();
}

struct BudgetInput {
  CostModel costs;
  int64_t rows = 1000;
  uint64_t means = 7;
};

/// The input is a `BudgetInput`, and then the text of the bytes.
Result<bool> planBudget(std::string_view input) {
  BudgetInput given;
  if (input.size() < sizeof(given))
    return false;
  std::memcpy(&given, input.data(), sizeof(given));
  Result<size_t> bytes = parseBytes(input.substr(sizeof(given)));
  if (!bytes)
    return judge(bytes);
  static const Function chain = makeTrainingChain();
  Budget budget{*bytes, (given.means & 1) != 0, (given.means & 2) != 0,
                (given.means & 4) != 0, given.costs};
  Result<MemoryNeeds> needs =
      chain.memoryNeedsAt({{"n", given.rows}}, {.budget = budget});
  if (needs && needs->floor > budget.bytes)
    return Error{ErrorKind::Internal, "a budget below the floor was accepted"};
  return judge(needs);
}

Seeds makeBudgets() {
  BudgetInput usual;
  std::string start(reinterpret_cast<const char *>(&usual), sizeof(usual));
  return {start + "128000", start + "0.13 MiB", start + "1.5e2kB"};
}

} // namespace

std::vector<Function> makeFunctions(size_t count) {
  std::vector<Function> functions;
  for (uint64_t seed = 0; seed < count; ++seed) {
    Recipe recipe = generate(seed);
    Draft draft(recipe);
    draft.finish();
    functions.push_back(draft.graph.compile(makeOptions()).value());
  }
  return functions;
}

std::span<const FuzzTarget> getFuzzTargets() {
  static constexpr FuzzTarget targets[] = {
      {"types", parseType, makeTypes},
      {"programs", compileProgram, makePrograms},
      {"saved", loadSavedProgram, makeSavedPrograms},
      {"inputs", parseInputs, makeInputs},
      {"budgets", planBudget, makeBudgets}};
  return targets;
}

ScratchFile::ScratchFile(std::string_view bytes)
    : descriptor(memfd_create("fuzz", 0)) {
  std::ofstream(path()) << bytes;
}

ScratchFile::~ScratchFile() { close(descriptor); }

std::string ScratchFile::path() const {
  return "/proc/self/fd/" + std::to_string(descriptor);
}

std::string ScratchFile::read() const {
  std::ostringstream bytes;
  bytes << std::ifstream(path()).rdbuf();
  return std::move(bytes).str();
}

} // namespace fuser::test
