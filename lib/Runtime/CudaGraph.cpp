//===- CudaGraph.cpp - Recordings, as CUDA graphs -------------------------===//

#include "CudaGraph.h"

namespace fuser::cuda {

template <typename Handle>
using Owner =
    std::unique_ptr<std::remove_pointer_t<Handle>, CUresult (*)(Handle)>;

bool takesGraphs(CUcontext context, Stream stream) {
  ContextScope scope(context);
  CUstreamCaptureStatus status{};
  return driver().cuStreamIsCapturing(toCuda(stream), &status) ==
             CUDA_SUCCESS &&
         status == CU_STREAM_CAPTURE_STATUS_NONE;
}

static Result<Owner<CUgraph>> capture(const Work &work) {
  CUstream stream = nullptr;
  FUSER_CHECK(check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING),
                    "create a stream"));
  Owner<CUstream> owner(stream, driver().cuStreamDestroy);
  // The other modes forbid calls that no launch here depends on.
  FUSER_CHECK(check(
      driver().cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED),
      "begin a capture"));
  Status queued = work({stream});
  CUgraph captured = nullptr;
  CUresult ended = driver().cuStreamEndCapture(stream, &captured);
  Owner<CUgraph> graph(captured, driver().cuGraphDestroy);
  FUSER_CHECK(queued);
  FUSER_CHECK(check(ended, "end a capture"));
  return graph;
}

Result<Work> recordGraph(CUcontext context, const Work &work) {
  ContextScope scope(context);
  Result<Owner<CUgraph>> graph = capture(work);
  FUSER_CHECK(graph);
  CUgraphExec made = nullptr;
  FUSER_CHECK(
      check(driver().cuGraphInstantiateWithFlags(&made, graph->get(), 0),
            "instantiate a graph"));
  // The driver keeps a graph that is destroyed until its launches have ended.
  std::shared_ptr<CUgraphExec_st> instance(made, [context](CUgraphExec dead) {
    ContextScope scope(context);
    driver().cuGraphExecDestroy(dead);
  });
  return [context, instance](Stream stream) {
    ContextScope scope(context);
    return check(driver().cuGraphLaunch(instance.get(), toCuda(stream)),
                 "launch a graph");
  };
}

} // namespace fuser::cuda
