//===- Run.cpp - Compiles a recipe's graph, and makes its calls -----------===//

#include "random/Trial.h"

#include <unistd.h>

namespace fuser::test {

/// Saves the function for its first call, and sends each call to that file.
static Caller callThroughFile(const Function &function,
                              const ExternalFunctions &externals) {
  return [=, saved = std::optional<SavedFunction>()](
             Values &&arguments,
             const CallOptions &options) mutable -> Result<Values> {
    if (!saved) {
      std::filesystem::path path = std::filesystem::temp_directory_path() /
                                   ("fuser-random-" + std::to_string(getpid()));
      FUSER_CHECK(function.save(path, {.examples = std::vector(1, arguments)}));
      Result<SavedFunction> loaded =
          SavedFunction::load(path, function.device(), externals);
      std::filesystem::remove(path);
      FUSER_CHECK(loaded);
      saved = std::move(*loaded);
    }
    return saved->call(std::move(arguments), {.donate = options.donate});
  };
}

Outcome run(const Recipe &recipe, Device &device, const Fault &fault) {
  Draft draft(recipe);
  draft.finish();
  if (!draft.isValid)
    return {Outcome::Invalid,
            "a value is too large, or inexact and not just moved"};

  SymbolValues symbols;
  CompileOptions options{.device = &device,
                         .externals = getExternals(symbols),
                         .reuseInPlace = recipe.budgetSeed % 2 == 0,
                         .verifyPasses = true,
                         .scheduleSeed = recipe.scheduleSeed};
  Result<Function> reference = draft.graph.compile(options);
  if (!reference)
    return {Outcome::Invalid, reference.error().message};
  // The compiled side goes through text, so that tests the printer too.
  std::string ir = reference->ir(), text = ir;
  if (fault)
    fault(text);
  Result<Function> compiled = Function::fromText(text, options);
  if (!compiled)
    return {Outcome::Disagrees, compiled.error().message, ir};

  Caller caller = recipe.isSaved ? callThroughFile(*compiled, options.externals)
                                 : callDirectly(*compiled);
  for (const SymbolValues &call : recipe.calls) {
    symbols = call;
    Trial trial(recipe, draft, symbols, device);
    Outcome::Verdict verdict = trial.run(*reference, caller);
    if (verdict == Outcome::Agrees && recipe.budgetSeed) {
      trial.status = checkBudgets(recipe, draft, symbols, *compiled);
      verdict = trial.status ? Outcome::Agrees : Outcome::Disagrees;
    }
    if (verdict == Outcome::Agrees)
      continue;
    std::ostringstream message;
    message << trial.status.error().message << "\nwith ";
    for (const auto &[name, value] : symbols)
      message << name << " = " << value << ", ";
    message << "schedule seed " << recipe.scheduleSeed << " and the tensors\n"
            << trial.memory.log.str();
    return {verdict, std::move(message).str(), ir};
  }
  return {.ir = ir};
}

} // namespace fuser::test
