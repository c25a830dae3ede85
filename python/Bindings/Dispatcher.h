//===- Dispatcher.h - Calls of the Python API -------------------*- C++ -*-===//

#ifndef FUSER_PYTHON_BINDINGS_DISPATCHER_H
#define FUSER_PYTHON_BINDINGS_DISPATCHER_H

#include "Exchange.h"
#include "fuser/Runtime/Cache.h"
#include "fuser/Runtime/SavedFunction.h"

namespace fuser::python {

/// A `Ticket`, with the exchange that its call began in.
struct OpenTicket {
  nb::object resume(const nb::args &values);

  std::shared_ptr<Exchange> exchange;
  Ticket ticket;
  /// The results that Python does not see.
  size_t hidden;
  /// Keeps a second thread from the exchange while the first has no GIL.
  bool isTaken = false;
};

/// Finds the library and the device of its arguments, and calls the function
/// for those. The methods of its subclasses in Python do what is rare.
class Dispatcher {
public:
  /// A traced function is also specialized for its arguments' types and ranks,
  /// and for which of their sizes are 1 or equal.
  Dispatcher(bool isTraced, std::optional<Budget> budget)
      : isTraced(isTraced), budget(budget) {}

  /// With `isPrepared`, Python has seen to what PyTorch must be told.
  nb::object call(nb::handle self, const nb::args &arguments, bool isPrepared);
  /// The first example picks the device and the trace.
  void save(nb::handle self, const std::filesystem::path &path,
            const std::vector<nb::args> &examples, bool isForH100);

private:
  using Program = std::variant<Function, SavedFunction>;

  Result<Cache<Program>::Pointer> find(nb::handle self, Exchange &exchange,
                                       const Values &values);

  static constexpr size_t capacity = 256;

  bool isTraced;
  std::optional<Budget> budget;
  Cache<Program> programs{capacity};
};

} // namespace fuser::python

#endif // FUSER_PYTHON_BINDINGS_DISPATCHER_H
