//===- CudaLink.h - Events and copy streams on a GPU ------------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_CUDALINK_H
#define FUSER_LIB_RUNTIME_CUDALINK_H

#include "CudaDriver.h"
#include "fuser/Runtime/Link.h"

#include <array>

namespace fuser::cuda {

class CudaEvent final : public Event {
public:
  /// The end of the work queued on the stream so far.
  static Result<std::unique_ptr<CudaEvent>>
  record(CUcontext context, Stream stream, CUevent_flags flags);

  explicit CudaEvent(CUcontext context) : context(context) {}
  CudaEvent(const CudaEvent &) = delete;
  CudaEvent &operator=(const CudaEvent &) = delete;
  ~CudaEvent() override;

  CUevent get() const { return event; }

private:
  CUcontext context;
  CUevent event = nullptr;
};

/// Creates each stream when it is first needed.
class CudaLink final : public Link {
public:
  explicit CudaLink(CUcontext context) : context(context) {}

  Result<void *> pin(size_t bytes) override;
  void unpin(void *block, size_t bytes) override;
  Result<Stream> stream(Direction direction) override;
  Status copy(Direction direction, void *target, const void *source,
              size_t bytes) override;
  Result<std::unique_ptr<Event>> record(Stream stream) override;
  Status wait(Stream stream, const Event &event) override;
  Status drain() override;

private:
  CUcontext context;
  std::mutex mutex;
  /// By direction.
  std::array<CUstream, 2> streams{};
};

} // namespace fuser::cuda

#endif // FUSER_LIB_RUNTIME_CUDALINK_H
