//===- DiagnosticCapture.h - MLIR diagnostics as errors ---------*- C++ -*-===//

#ifndef FUSER_SUPPORT_DIAGNOSTICCAPTURE_H
#define FUSER_SUPPORT_DIAGNOSTICCAPTURE_H

#include "fuser/Runtime/Result.h"
#include "fuser/Support/Location.h"

#include "mlir/IR/Diagnostics.h"

#include <thread>

namespace fuser {

/// While it lives, collects the diagnostics that the creating thread emits.
/// Those of other threads on the same context pass by.
class DiagnosticCapture {
public:
  explicit DiagnosticCapture(mlir::MLIRContext *context)
      : handler(context, [this](mlir::Diagnostic &diagnostic) {
          if (std::this_thread::get_id() != owner)
            return mlir::failure();
          append(diagnostic);
          for (const mlir::Diagnostic &note : diagnostic.getNotes())
            append(note);
          return mlir::success();
        }) {}

  Error toError(ErrorKind kind) const { return {kind, text}; }

private:
  void append(const mlir::Diagnostic &diagnostic) {
    text += (text.empty() ? "" : "\n") +
            getMessagePrefix(diagnostic.getLocation()) + diagnostic.str();
  }

  std::thread::id owner = std::this_thread::get_id();
  std::string text;
  mlir::ScopedDiagnosticHandler handler;
};

} // namespace fuser

#endif // FUSER_SUPPORT_DIAGNOSTICCAPTURE_H
