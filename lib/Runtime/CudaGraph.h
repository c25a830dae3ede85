//===- CudaGraph.h - Recordings, as CUDA graphs -----------------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_CUDAGRAPH_H
#define FUSER_LIB_RUNTIME_CUDAGRAPH_H

#include "CudaDriver.h"
#include "fuser/Runtime/Device.h"

namespace fuser::cuda {

/// A graph cannot be launched into a stream that the caller is capturing.
bool takesGraphs(CUcontext context, Stream stream);

/// Captures the work on a stream of its own, and returns a launch of the graph.
Result<Work> recordGraph(CUcontext context, const Work &work);

} // namespace fuser::cuda

#endif // FUSER_LIB_RUNTIME_CUDAGRAPH_H
