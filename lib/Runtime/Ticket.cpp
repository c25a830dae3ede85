//===- Ticket.cpp - Calls that wait to be resumed -------------------------===//

#include "Frame.h"

namespace fuser {
namespace {

/// A call that outlives the function that started it.
struct OpenCall {
  OpenCall(std::shared_ptr<const void> owner, const Executable &executable,
           const CallOptions &options)
      : owner(std::move(owner)), frame(executable, options) {}

  std::shared_ptr<const void> owner;
  Values arguments;
  Frame frame;
};

} // namespace

struct Ticket::State {
  size_t size = 0;
  std::mutex mutex;
  /// Null once the ticket is spent.
  std::unique_ptr<OpenCall> call;
};

/// Appends a ticket to the results if the call is not over.
static Result<Values> handOut(Result<Values> results,
                              std::unique_ptr<OpenCall> call) {
  const Step::Call *suspension = call->frame.getSuspension();
  if (!results || !suspension)
    return results;
  auto state = std::make_shared<Ticket::State>();
  state->size = suspension->results.size();
  state->call = std::move(call);
  results->emplace_back(Ticket(std::move(state)));
  return results;
}

Result<Values> runWithTickets(const Executable &executable, Values &arguments,
                              const CallOptions &options,
                              std::shared_ptr<const void> owner) {
  auto call = std::make_unique<OpenCall>(std::move(owner), executable, options);
  call->arguments = arguments;
  FUSER_CHECK(call->frame.start(call->arguments));
  arguments.clear();
  Result<Values> results = call->frame.proceed();
  return handOut(std::move(results), std::move(call));
}

size_t Ticket::size() const { return state->size; }

size_t Ticket::heldBytes() const {
  std::scoped_lock lock(state->mutex);
  return state->call ? state->call->frame.getHeldBytes() : 0;
}

Result<Values> Ticket::resume(const Values &values) const {
  return resume(Values(values));
}

Result<Values> Ticket::resume(Values &&values) const {
  std::scoped_lock lock(state->mutex);
  if (!state->call)
    return Error{ErrorKind::InvalidArgument,
                 "this ticket has been resumed already"};
  flattenInPlace(values);
  FUSER_CHECK(state->call->frame.accept(values));
  std::unique_ptr<OpenCall> call = std::move(state->call);
  Result<Values> results = call->frame.resume(std::move(values));
  return handOut(std::move(results), std::move(call));
}

} // namespace fuser
