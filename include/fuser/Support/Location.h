//===- Location.h - Source locations in messages ----------------*- C++ -*-===//

#ifndef FUSER_SUPPORT_LOCATION_H
#define FUSER_SUPPORT_LOCATION_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Location.h"

namespace fuser {

/// As in `norm.mlir:3:5`. Empty for an unknown location.
inline std::string describeLocation(mlir::Location loc) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  if (auto file = loc->findInstanceOf<mlir::FileLineColLoc>())
    stream << file.getFilename().getValue() << ':' << file.getLine() << ':'
           << file.getColumn();
  else if (auto name = loc->findInstanceOf<mlir::NameLoc>())
    stream << name.getName().getValue();
  return text;
}

/// Starts a message, as in `norm.mlir:3:5: `.
inline std::string getMessagePrefix(mlir::Location loc) {
  std::string text = describeLocation(loc);
  return text.empty() ? text : text + ": ";
}

} // namespace fuser

#endif // FUSER_SUPPORT_LOCATION_H
