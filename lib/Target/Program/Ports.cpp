//===- Ports.cpp - What the runtime checks of each value that enters ------===//

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/IR/Syntax.h"
#include "fuser/Dialect/HostIR/IR/HostIROps.h"
#include "fuser/Target/Program/Translation.h"

using namespace mlir;

namespace fuser {

Port makePort(std::string name, Type type) {
  if (auto buffer = dyn_cast<hostir::BufferType>(type))
    type = buffer.getTensor();
  auto tensor = dyn_cast<fusion::TensorType>(type);
  if (!tensor)
    return {std::move(name), fusion::toDType(type).value_or(DType::F64)};
  return {.name = std::move(name),
          .dtype = tensor.getDType(),
          .rank = tensor.getRank(),
          .spelling = fusion::toString(tensor.getShape())};
}

std::vector<Port> makeResultPorts(Operation *external) {
  auto callee = external->getAttrOfType<StringAttr>("callee");
  std::vector<Port> ports;
  for (Type type : external->getResultTypes()) {
    std::string number = std::to_string(ports.size());
    ports.push_back(
        makePort(callee ? "result " + number + " of \"" + callee.str() + "\""
                        : "resumed value " + number,
                 type));
  }
  return ports;
}

Port makeArgumentPort(func::FuncOp function, unsigned position) {
  BlockArgument argument = function.getArgument(position);
  std::string name = "argument " + std::to_string(position);
  if (auto named = dyn_cast<NameLoc>(argument.getLoc()))
    name += " (" + named.getName().str() + ")";
  Port port = makePort(std::move(name), argument.getType());
  port.donated = function.getArgAttr(position, fusion::donatedName) != nullptr;
  if (auto size =
          function.getArgAttrOfType<fusion::Size>(position, fusion::sizeName))
    port.spelling = size.str();
  return port;
}

} // namespace fuser
