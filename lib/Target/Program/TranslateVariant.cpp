//===- TranslateVariant.cpp - How to launch a generated kernel ------------===//
//
// The attributes of a `gpu.func` give its guards and its grid, and those of
// each parameter say what the runtime passes there.
//
//===----------------------------------------------------------------------===//

#include "SizeLowering.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Target/Program/Translation.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace fuser {
namespace {

Result<KernelParameter> readParameter(gpu::GPUFuncOp kernel, unsigned position,
                                      SizeLowering &sizes) {
  using Kind = KernelParameter::Kind;
  static constexpr std::pair<StringLiteral, Kind> kinds[] = {
      {fusion::operandName, Kind::Operand},
      {fusion::sizeName, Kind::Size},
      {fusion::multiplierName, Kind::Multiplier},
      {fusion::shiftName, Kind::Shift},
      {fusion::statusName, Kind::Status},
      {fusion::checkName, Kind::Check},
      {fusion::workspaceName, Kind::Workspace},
      {fusion::passName, Kind::Pass}};
  for (auto [name, kind] : kinds) {
    Attribute value = kernel.getArgAttr(position, name);
    if (!value)
      continue;
    KernelParameter parameter{kind};
    if (auto size = dyn_cast<fusion::Size>(value))
      parameter.index = sizes.lower(size);
    else if (auto number = dyn_cast<IntegerAttr>(value))
      parameter.index = number.getInt();
    if (kernel.getArgumentTypes()[position].isInteger(32))
      parameter.bytes = 4;
    return parameter;
  }
  return makeError(ErrorKind::Internal, "parameter ", position, " of @",
                   kernel.getName().str(), " does not say what it takes");
}

} // namespace

Result<Variant> translateToVariant(ModuleOp module, unsigned operands) {
  gpu::GPUFuncOp kernel;
  for (auto gpuModule : module.getOps<gpu::GPUModuleOp>())
    for (auto function : gpuModule.getOps<gpu::GPUFuncOp>())
      if (function.isKernel())
        kernel = function;
  if (!kernel || !kernel->hasAttr(fusion::kernelName) ||
      !kernel->hasAttr(fusion::blocksName) || !kernel.getKnownBlockSize())
    return makeError(ErrorKind::Internal,
                     "expected a gpu.func with "
                     "fusion.kernel, fusion.blocks and known_block_size");

  Variant variant;
  SizeLowering sizes(variant.sizes);
  int64_t number = 0;
  for (Attribute name : kernel->getAttrOfType<ArrayAttr>(fusion::kernelName))
    sizes.bind(cast<StringAttr>(name), number++);
  for (unsigned operand : llvm::seq(operands))
    sizes.bind(fusion::getAddressSymbol(module.getContext(), operand)
                   .getAtom()
                   .getName(),
               number++);
  if (auto guards = kernel->getAttrOfType<ArrayAttr>(fusion::guardsName))
    for (auto guard : guards.getAsRange<fusion::RangeAttr>())
      variant.guards.push_back(sizes.lower(guard));
  variant.passes.push_back(
      sizes.lower(kernel->getAttrOfType<fusion::Size>(fusion::blocksName)));
  if (auto later = kernel->getAttrOfType<fusion::SizesAttr>(fusion::passesName))
    for (fusion::Size blocks : later.getValue())
      variant.passes.push_back(sizes.lower(blocks));
  if (auto bytes = kernel->getAttrOfType<fusion::Size>(fusion::sharedName))
    variant.sharedBytes = sizes.lower(bytes);
  if (auto blocks = kernel->getAttrOfType<IntegerAttr>(fusion::clusterName))
    variant.cluster = blocks.getInt();
  if (auto launches = kernel->getAttrOfType<IntegerAttr>(fusion::batchName))
    variant.batch = launches.getInt();
  variant.threads = kernel.getKnownBlockSizeAttr()[0];
  for (unsigned position : llvm::seq(kernel.getNumArguments())) {
    Result<KernelParameter> parameter = readParameter(kernel, position, sizes);
    FUSER_CHECK(parameter);
    variant.parameters.push_back(*parameter);
    if (parameter->kind == KernelParameter::Kind::Workspace)
      variant.workspace = parameter->index;
  }
  FUSER_CHECK(sizes.status());
  return variant;
}

} // namespace fuser
