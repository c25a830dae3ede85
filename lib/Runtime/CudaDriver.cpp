//===- CudaDriver.cpp - NVIDIA's libraries, loaded on demand --------------===//

#include "CudaDriver.h"

#include <atomic>
#include <cstdlib>
#include <dlfcn.h>
#include <vector>

namespace fuser::cuda {

Library::Library(const char *file) {
  std::vector<std::string> paths{file};
  for (const char *root : std::initializer_list<const char *>{
           std::getenv("CUDA_HOME"), FUSER_CUDA_ROOT, "/usr/local/cuda"})
    if (root && *root)
      for (const char *folder : {"/lib64/", "/lib/"})
        paths.push_back(std::string(root) + folder + file);

  std::string firstError;
  for (const std::string &path : paths) {
    handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle)
      return;
    if (firstError.empty())
      firstError = dlerror();
  }
  loaded = Error{ErrorKind::Device, firstError};
}

void *Library::find(const char *name) {
  if (!loaded)
    return nullptr;
  void *function = dlsym(handle, name);
  if (!function)
    loaded = makeError(ErrorKind::Device, dlerror());
  return function;
}

const Driver &driver() {
  // Never destroyed, since tensors may live in static objects.
  static const auto *functions = new Driver;
  return *functions;
}

Status check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS)
    return {};
  const char *reason = nullptr;
  driver().cuGetErrorString(result, &reason);
  return makeError(result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorKind::OutOfMemory
                                                      : ErrorKind::Device,
                   "cannot ", action, ": ", reason ? reason : "unknown error",
                   " (CUDA error ", result, ")");
}

static std::atomic<CUcontext> implicitContext;

void setImplicitContext(CUcontext context) { implicitContext = context; }

// A failure here makes the call that needs the context fail, which reports it.
ContextScope::ContextScope(CUcontext context) {
  CUcontext current = nullptr;
  driver().cuCtxGetCurrent(&current);
  if (!current && context == implicitContext)
    driver().cuCtxSetCurrent(context);
  else if (current != context)
    pushed = driver().cuCtxPushCurrent(context) == CUDA_SUCCESS;
}

ContextScope::~ContextScope() {
  CUcontext popped;
  if (pushed)
    driver().cuCtxPopCurrent(&popped);
}

} // namespace fuser::cuda
