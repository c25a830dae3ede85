//===- CudaDriver.h - NVIDIA's libraries, loaded on demand ------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_CUDADRIVER_H
#define FUSER_LIB_RUNTIME_CUDADRIVER_H

#include "fuser/Runtime/Allocator.h"

#include <cuda.h>

/// Declares a member that points to the library's function of that name. The
/// headers define many names as macros for a versioned symbol, so the name is
/// expanded before it is quoted.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declarator.
#define FUSER_IMPORT(name)                                                     \
  decltype(&::name) name = import<decltype(::name)>(FUSER_QUOTE(name))
// NOLINTEND(bugprone-macro-parentheses)
#define FUSER_QUOTE(name) #name

namespace fuser::cuda {

/// A shared library, which stays loaded. Subclasses list its functions.
class Library {
public:
  /// Fails if the library, or one of the functions, is missing.
  const Status &status() const { return loaded; }

protected:
  /// Tries the loader's paths, then those of the CUDA toolkit.
  explicit Library(const char *file);

  template <typename Function>
  Function *import(const char *name) {
    return reinterpret_cast<Function *>(find(name));
  }

private:
  void *find(const char *name);

  void *handle = nullptr;
  Status loaded;
};

struct Driver : Library {
  Driver() : Library("libcuda.so.1") {}

  FUSER_IMPORT(cuCtxGetCurrent);
  FUSER_IMPORT(cuCtxPopCurrent);
  FUSER_IMPORT(cuCtxPushCurrent);
  FUSER_IMPORT(cuCtxSetCurrent);
  FUSER_IMPORT(cuCtxSynchronize);
  FUSER_IMPORT(cuDeviceGet);
  FUSER_IMPORT(cuDeviceGetAttribute);
  FUSER_IMPORT(cuDeviceGetCount);
  FUSER_IMPORT(cuDeviceGetName);
  FUSER_IMPORT(cuDevicePrimaryCtxRetain);
  FUSER_IMPORT(cuDriverGetVersion);
  FUSER_IMPORT(cuEventCreate);
  FUSER_IMPORT(cuEventDestroy);
  FUSER_IMPORT(cuEventElapsedTime);
  FUSER_IMPORT(cuEventRecord);
  FUSER_IMPORT(cuEventSynchronize);
  FUSER_IMPORT(cuFuncSetAttribute);
  FUSER_IMPORT(cuFuncGetAttribute);
  FUSER_IMPORT(cuGetErrorString);
  FUSER_IMPORT(cuGraphDestroy);
  FUSER_IMPORT(cuGraphExecDestroy);
  FUSER_IMPORT(cuGraphInstantiateWithFlags);
  FUSER_IMPORT(cuGraphLaunch);
  FUSER_IMPORT(cuInit);
  FUSER_IMPORT(cuLaunchKernelEx);
  FUSER_IMPORT(cuLinkAddData);
  FUSER_IMPORT(cuLinkComplete);
  FUSER_IMPORT(cuLinkCreate);
  FUSER_IMPORT(cuLinkDestroy);
  FUSER_IMPORT(cuMemAllocFromPoolAsync);
  FUSER_IMPORT(cuMemcpyDtoDAsync);
  FUSER_IMPORT(cuMemcpyDtoHAsync);
  FUSER_IMPORT(cuMemcpyHtoDAsync);
  FUSER_IMPORT(cuMemFreeAsync);
  FUSER_IMPORT(cuMemFreeHost);
  FUSER_IMPORT(cuMemHostAlloc);
  FUSER_IMPORT(cuMemPoolCreate);
  FUSER_IMPORT(cuMemPoolSetAttribute);
  FUSER_IMPORT(cuMemsetD8Async);
  FUSER_IMPORT(cuModuleGetFunction);
  FUSER_IMPORT(cuModuleLoadDataEx);
  FUSER_IMPORT(cuModuleUnload);
  FUSER_IMPORT(cuStreamBeginCapture);
  FUSER_IMPORT(cuStreamCreate);
  FUSER_IMPORT(cuStreamDestroy);
  FUSER_IMPORT(cuStreamEndCapture);
  FUSER_IMPORT(cuStreamIsCapturing);
  FUSER_IMPORT(cuStreamSynchronize);
  FUSER_IMPORT(cuStreamWaitEvent);
};

/// Its functions may be called once its `status` has been checked.
const Driver &driver();

/// Turns a failure into an error that says "cannot <action>: <reason>".
Status check(CUresult result, std::string_view action);

/// Names the context that CUDA's runtime would give a thread that has none.
void setImplicitContext(CUcontext context);

/// Makes a context current, and then restores the one before. A thread that had
/// none keeps the implicit one, which makes its later calls cheaper.
class ContextScope {
public:
  explicit ContextScope(CUcontext context);
  ~ContextScope();
  ContextScope(const ContextScope &) = delete;
  ContextScope &operator=(const ContextScope &) = delete;

private:
  bool pushed = false;
};

inline CUstream toCuda(Stream stream) {
  return static_cast<CUstream>(stream.handle);
}

inline CUdeviceptr toCuda(const void *pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

} // namespace fuser::cuda

#endif // FUSER_LIB_RUNTIME_CUDADRIVER_H
