//===- CudaKernel.cpp - Kernels on a GPU ----------------------------------===//

#include "CudaKernel.h"

#include <array>
#include <bit>

namespace fuser::cuda {
namespace {

/// Receives the messages of the driver's compiler.
struct JitLog {
  JitLog() = default;
  JitLog(const JitLog &) = delete;

  Status explain(const Status &status) const {
    if (status)
      return {};
    return makeError(status.error().kind, status.error().message,
                     text[0] ? "\n" : "", text.data());
  }

  std::array<char, 4096> text{};
  std::array<CUjit_option, 2> options{CU_JIT_ERROR_LOG_BUFFER,
                                      CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void *, 2> values{text.data(),
                               std::bit_cast<void *>(text.size() - 1)};
};

} // namespace

class KernelLoader::LoadedKernel final : public Kernel {
public:
  explicit LoadedKernel(KernelLoader &loader) : loader(loader) {}
  ~LoadedKernel() override {
    std::scoped_lock lock(loader.mutex);
    if (module)
      loader.retired.push_back(module);
  }

  Status load(const KernelImage &image) {
    std::string kernel = "kernel '" + image.entry + "'";
    JitLog log;
    FUSER_CHECK(
        log.explain(check(driver().cuModuleLoadDataEx(
                              &module, image.code.c_str(), log.options.size(),
                              log.options.data(), log.values.data()),
                          "load " + kernel)));
    launching = "launch " + kernel;
    FUSER_CHECK(check(
        driver().cuModuleGetFunction(&function, module, image.entry.c_str()),
        "find " + kernel));
    return allowLimits(loader.device);
  }

  Status launch(const Launch &launch) const override {
    ContextScope scope(loader.context);
    size_t bytes = launch.parameters.size();
    std::array<void *, 5> packed{
        CU_LAUNCH_PARAM_BUFFER_POINTER,
        const_cast<std::byte *>(launch.parameters.data()),
        CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
    CUlaunchAttribute cluster{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    cluster.value.clusterDim = {launch.cluster, 1, 1};
    CUlaunchConfig config{launch.blocks,
                          1,
                          1,
                          launch.threads,
                          1,
                          1,
                          launch.sharedBytes,
                          toCuda(launch.stream),
                          &cluster,
                          launch.cluster > 1};
    return check(driver().cuLaunchKernelEx(&config, function,
                                           /*kernelParams=*/nullptr,
                                           bytes ? packed.data() : nullptr),
                 launching);
  }

private:
  /// A kernel must ask for more than 48 KB, and for clusters of more than 8.
  Status allowLimits(const DeviceInfo &device) const {
    int fixed = 0;
    FUSER_CHECK(
        check(driver().cuFuncGetAttribute(
                  &fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function),
              "query a kernel"));
    auto set = [&](CUfunction_attribute attribute, int value) {
      return check(driver().cuFuncSetAttribute(function, attribute, value),
                   "configure a kernel");
    };
    if (device.maxCluster > portableCluster)
      FUSER_CHECK(set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    return set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
               device.sharedBytes - fixed);
  }

  KernelLoader &loader;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  /// Spelled once, since launches must not allocate.
  std::string launching;
};

Result<KernelImage> assemble(CUcontext context, KernelImage image) {
  ContextScope scope(context);
  std::string action = "assemble kernel '" + image.entry + "'";
  JitLog log;
  CUlinkState state = nullptr;
  FUSER_CHECK(
      check(driver().cuLinkCreate(log.options.size(), log.options.data(),
                                  log.values.data(), &state),
            action));
  std::unique_ptr<CUlinkState_st, decltype(driver().cuLinkDestroy)> owner(
      state, driver().cuLinkDestroy);
  FUSER_CHECK(log.explain(
      check(driver().cuLinkAddData(state, CU_JIT_INPUT_PTX, image.code.data(),
                                   image.code.size() + 1, image.entry.c_str(),
                                   0, nullptr, nullptr),
            action)));
  void *cubin = nullptr;
  size_t bytes = 0;
  FUSER_CHECK(log.explain(
      check(driver().cuLinkComplete(state, &cubin, &bytes), action)));
  image.code.assign(static_cast<const char *>(cubin), bytes);
  return image;
}

Result<std::unique_ptr<Kernel>> KernelLoader::load(const KernelImage &image) {
  ContextScope scope(context);
  unloadRetired();
  auto kernel = std::make_unique<LoadedKernel>(*this);
  FUSER_CHECK(kernel->load(image));
  return kernel;
}

void KernelLoader::unloadRetired() {
  constexpr size_t maxRetired = 1024;
  std::scoped_lock lock(mutex);
  if (retired.size() < maxRetired ||
      driver().cuCtxSynchronize() != CUDA_SUCCESS)
    return;
  for (CUmodule module : std::exchange(retired, {}))
    driver().cuModuleUnload(module);
}

} // namespace fuser::cuda
