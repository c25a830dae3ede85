//===- CudaLink.cpp - Events and copy streams on a GPU --------------------===//

#include "CudaLink.h"

namespace fuser::cuda {

Result<std::unique_ptr<CudaEvent>>
CudaEvent::record(CUcontext context, Stream stream, CUevent_flags flags) {
  ContextScope scope(context);
  auto made = std::make_unique<CudaEvent>(context);
  FUSER_CHECK(
      check(driver().cuEventCreate(&made->event, flags), "create an event"));
  FUSER_CHECK(check(driver().cuEventRecord(made->event, toCuda(stream)),
                    "record an event"));
  return made;
}

CudaEvent::~CudaEvent() {
  ContextScope scope(context);
  if (event)
    driver().cuEventDestroy(event);
}

Result<void *> CudaLink::pin(size_t bytes) {
  ContextScope scope(context);
  void *block = nullptr;
  FUSER_CHECK(
      check(driver().cuMemHostAlloc(&block, bytes, 0), "pin host memory"));
  return block;
}

void CudaLink::unpin(void *block, size_t) {
  ContextScope scope(context);
  driver().cuMemFreeHost(block);
}

Result<Stream> CudaLink::stream(Direction direction) {
  std::scoped_lock lock(mutex);
  CUstream &stream = streams[std::to_underlying(direction)];
  if (!stream) {
    ContextScope scope(context);
    // Any other stream would wait for all work on the default one.
    FUSER_CHECK(check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING),
                      "create a stream"));
  }
  return Stream{stream};
}

Status CudaLink::copy(Direction direction, void *target, const void *source,
                      size_t bytes) {
  Result<Stream> side = stream(direction);
  FUSER_CHECK(side);
  ContextScope scope(context);
  if (direction == Direction::ToHost)
    return check(driver().cuMemcpyDtoHAsync(target, toCuda(source), bytes,
                                            toCuda(*side)),
                 "offload a buffer");
  return check(
      driver().cuMemcpyHtoDAsync(toCuda(target), source, bytes, toCuda(*side)),
      "reload a buffer");
}

Result<std::unique_ptr<Event>> CudaLink::record(Stream stream) {
  auto event = CudaEvent::record(context, stream, CU_EVENT_DISABLE_TIMING);
  FUSER_CHECK(event);
  return std::move(*event);
}

Status CudaLink::wait(Stream stream, const Event &event) {
  ContextScope scope(context);
  return check(driver().cuStreamWaitEvent(
                   toCuda(stream), static_cast<const CudaEvent &>(event).get(),
                   CU_EVENT_WAIT_DEFAULT),
               "wait for an event");
}

Status CudaLink::drain() {
  ContextScope scope(context);
  for (Direction direction : {Direction::ToHost, Direction::ToDevice}) {
    Result<Stream> side = stream(direction);
    FUSER_CHECK(side);
    FUSER_CHECK(check(driver().cuStreamSynchronize(toCuda(*side)),
                      "finish the copies"));
  }
  return {};
}

} // namespace fuser::cuda
