//===- Ticket.cpp - Calls that wait to be resumed -------------------------===//

#include "Frame.h"

#include <algorithm>

namespace fuser {
namespace {

/// A call that outlives the function that started it.
struct OpenCall {
  OpenCall(std::shared_ptr<const void> owner, const Executable &executable,
           const CallContext &context, const Budget *budget)
      : owner(std::move(owner)), frame(executable, context, budget) {}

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

Result<Values> runWithTickets(const Executable &executable,
                              std::span<Value> arguments,
                              const CallContext &context, const Budget *budget,
                              std::shared_ptr<const void> owner) {
  auto call =
      std::make_unique<OpenCall>(std::move(owner), executable, context, budget);
  call->arguments.assign(arguments.begin(), arguments.end());
  FUSER_CHECK(call->frame.start(call->arguments));
  std::ranges::fill(arguments, Value());
  Result<Values> results = call->frame.proceed();
  return handOut(std::move(results), std::move(call));
}

size_t Ticket::size() const { return state->size; }

Result<Values> Ticket::resume(const Values &values) const {
  return resume(Values(values));
}

Result<Values> Ticket::resume(Values &&values) const {
  std::scoped_lock lock(state->mutex);
  if (!state->call)
    return Error{ErrorKind::InvalidArgument,
                 "this ticket has been resumed already"};
  values = flatten(values);
  FUSER_CHECK(state->call->frame.accept(values));
  std::unique_ptr<OpenCall> call = std::move(state->call);
  Result<Values> results = call->frame.resume(std::move(values));
  return handOut(std::move(results), std::move(call));
}

} // namespace fuser
