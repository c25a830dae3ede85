//===- Lower.cpp - From a function to a host program ----------------------===//

#include "Lower.h"

#include "Diagnosis.h"
#include "Specialize.h"
#include "Variants.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Jit/Pipeline.h"
#include "fuser/Support/DiagnosticCapture.h"
#include "fuser/Target/Program/Translation.h"

using namespace mlir;

namespace fuser {

Result<HostProgram> lowerToProgram(func::FuncOp source,
                                   ArrayRef<unsigned> givenOutputs,
                                   ArrayRef<ArgumentClass> layouts,
                                   const CompileOptions &options) {
  auto prepare = [&] {
    OwningOpRef<ModuleOp> module = cloneIntoModule(source);
    specialize(cast<func::FuncOp>(module->getBody()->front()), givenOutputs,
               layouts);
    return module;
  };
  OwningOpRef<ModuleOp> module = prepare();
  auto special = cast<func::FuncOp>(module->getBody()->front());
  // An output is an argument by now, so its sizes must be known on entry.
  if (DiagnosticCapture ignored(special.getContext());
      !givenOutputs.empty() && failed(fusion::verifyProgram(special)))
    return Error{ErrorKind::InvalidArgument,
                 "expected no output for a result whose sizes only a later "
                 "step determines"};
  auto build = [&](OpPassManager &passes) {
    buildHostPipeline(passes, options.reuseInPlace);
  };
  if (Status lowered =
          runPipeline(*module, options, ErrorKind::InvalidProgram, build);
      !lowered)
    return addReproducer(lowered.error(), *prepare(), build);
  SymbolTable table(*module);
  auto host = table.lookup<func::FuncOp>(source.getSymNameAttr());
  Result<Program> program = translateToProgram(host);
  FUSER_CHECK(program);
  table.erase(host);
  auto segments = llvm::map_to_vector(program->segments, [&](StringRef name) {
    return table.lookup<func::FuncOp>(name);
  });
  return HostProgram{std::move(*program), std::move(segments),
                     std::move(module)};
}

} // namespace fuser
