//===- CudaDevice.cpp - A GPU, through the driver API ---------------------===//

#include "CudaGraph.h"
#include "CudaLink.h"
#include "CudaMatmul.h"
#include "fuser/Runtime/Device.h"

#include <array>
#include <bit>
#include <map>

namespace fuser {
namespace {

using cuda::check;
using cuda::ContextScope;
using cuda::CudaEvent;
using cuda::driver;
using cuda::toCuda;

constexpr int oldestCapability = 80;
constexpr int portableCluster = 8;

/// Fuser's own pool, which unlike the default one keeps freed memory across
/// synchronizations.
class PoolAllocator final : public Allocator {
public:
  explicit PoolAllocator(CUcontext context) : context(context) {}

  Status create(int ordinal) {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, ordinal};
    FUSER_CHECK(check(driver().cuMemPoolCreate(&pool, &properties),
                      "create a memory pool"));
    cuuint64_t keep = UINT64_MAX;
    return check(driver().cuMemPoolSetAttribute(
                     pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep),
                 "configure the memory pool");
  }

  Result<void *> allocate(size_t bytes, Stream stream) override {
    ContextScope scope(context);
    CUdeviceptr block = 0;
    if (CUresult failure = driver().cuMemAllocFromPoolAsync(&block, bytes, pool,
                                                            toCuda(stream)))
      return check(failure, "allocate " + std::to_string(bytes) + " bytes")
          .error();
    return std::bit_cast<void *>(block);
  }

  size_t granularity() const override { return 512; }

  // This fails only in a context that is lost, which the next call reports.
  void deallocate(void *block, size_t, Stream stream) override {
    ContextScope scope(context);
    driver().cuMemFreeAsync(toCuda(block), toCuda(stream));
  }

private:
  CUcontext context;
  CUmemoryPool pool = nullptr;
};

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

class CudaKernel final : public Kernel {
public:
  explicit CudaKernel(CUcontext context) : context(context) {}
  ~CudaKernel() override {
    if (!module)
      return;
    ContextScope scope(context);
    // Its last launch may still be queued.
    driver().cuCtxSynchronize();
    driver().cuModuleUnload(module);
  }

  Status load(const KernelImage &image, const DeviceInfo &device) {
    ContextScope scope(context);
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
    return allowLimits(device);
  }

  Status launch(const Launch &launch) const override {
    ContextScope scope(context);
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

  CUcontext context;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  /// Spelled once, since launches must not allocate.
  std::string launching;
};

class CudaDevice final : public Device {
public:
  CudaDevice(DeviceInfo description, CUcontext context)
      : description(std::move(description)), context(context), pool(context),
        copies(context), matmuls(context) {}

  Status start(int ordinal) {
    ContextScope scope(context);
    FUSER_CHECK(pool.create(ordinal));
    // With unified addressing, kernels reach this by the same address.
    void *word = nullptr;
    FUSER_CHECK(check(driver().cuMemHostAlloc(&word, sizeof(uint32_t),
                                              CU_MEMHOSTALLOC_DEVICEMAP),
                      "map the status word"));
    status = new (word) uint32_t(0);
    return {};
  }

  const DeviceInfo &info() const override { return description; }
  Allocator &allocator() override { return cache; }
  Link &link() override { return copies; }
  uint32_t *statusWord() override { return status; }

  /// The driver compiles only one module at a time, but links any number.
  Result<KernelImage> assemble(KernelImage image) override {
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

  Result<std::unique_ptr<Kernel>> load(const KernelImage &image) override {
    auto kernel = std::make_unique<CudaKernel>(context);
    FUSER_CHECK(kernel->load(image, description));
    return kernel;
  }

  Result<std::unique_ptr<MatmulPlan>>
  planMatmul(const MatmulProblem &problem) override {
    return matmuls.plan(problem);
  }

  size_t countPeers() const override {
    int count = 1;
    driver().cuDeviceGetCount(&count);
    return count;
  }

  bool canReplay(Stream stream) override {
    return cuda::takesGraphs(context, stream);
  }
  Result<Work> record(Work work) override {
    return cuda::recordGraph(context, work);
  }

  Status copyToDevice(void *target, const void *source, size_t bytes,
                      Stream stream) override {
    ContextScope scope(context);
    FUSER_CHECK(check(driver().cuMemcpyHtoDAsync(toCuda(target), source, bytes,
                                                 toCuda(stream)),
                      "copy to the GPU"));
    // The driver reads pinned memory only when the copy runs.
    return wait(stream);
  }

  Status copyToHost(void *target, const void *source, size_t bytes,
                    Stream stream) override {
    ContextScope scope(context);
    FUSER_CHECK(check(driver().cuMemcpyDtoHAsync(target, toCuda(source), bytes,
                                                 toCuda(stream)),
                      "copy from the GPU"));
    return wait(stream);
  }

  Status copyOnDevice(void *target, const void *source, size_t bytes,
                      Stream stream) override {
    ContextScope scope(context);
    return check(driver().cuMemcpyDtoDAsync(toCuda(target), toCuda(source),
                                            bytes, toCuda(stream)),
                 "copy on the GPU");
  }

  Result<double> time(const std::function<Status()> &work,
                      Stream stream) override {
    auto start = CudaEvent::record(context, stream, CU_EVENT_DEFAULT);
    FUSER_CHECK(start);
    FUSER_CHECK(work());
    auto end = CudaEvent::record(context, stream, CU_EVENT_DEFAULT);
    FUSER_CHECK(end);

    ContextScope scope(context);
    FUSER_CHECK(check(driver().cuEventSynchronize((*end)->get()),
                      "finish the timed work"));
    float milliseconds = 0;
    FUSER_CHECK(check(driver().cuEventElapsedTime(
                          &milliseconds, (*start)->get(), (*end)->get()),
                      "read a timer"));
    return milliseconds / 1000.0;
  }

protected:
  Status wait(Stream stream) override {
    ContextScope scope(context);
    return check(driver().cuStreamSynchronize(toCuda(stream)),
                 "finish the stream's work");
  }

private:
  DeviceInfo description;
  CUcontext context;
  PoolAllocator pool;
  /// The default stream alone is never destroyed or captured.
  CachingAllocator cache{pool, {}};
  cuda::CudaLink copies;
  cuda::MatmulPlanner matmuls;
  uint32_t *status = nullptr;
};

Result<CUdevice> findGpu(int ordinal) {
  if (!driver().status())
    return makeError(ErrorKind::Device,
                     "a GPU needs NVIDIA's driver for CUDA 12.8 or later: ",
                     driver().status().error().message);
  FUSER_CHECK(check(driver().cuInit(0), "start the CUDA driver"));
  int count = 0;
  FUSER_CHECK(check(driver().cuDeviceGetCount(&count), "count the GPUs"));
  if (ordinal < 0 || ordinal >= count)
    return makeError(ErrorKind::Device, "there is no cuda:", ordinal,
                     " among the ", count, " visible GPUs");
  CUdevice gpu = 0;
  FUSER_CHECK(check(driver().cuDeviceGet(&gpu, ordinal), "find the GPU"));
  return gpu;
}

Result<DeviceInfo> describe(CUdevice gpu, int ordinal) {
  std::array<char, 256> model{};
  FUSER_CHECK(check(driver().cuDeviceGetName(model.data(), model.size(), gpu),
                    "query the GPU"));
  DeviceInfo info{"cuda:" + std::to_string(ordinal), model.data(), ordinal};
  int major = 0, minor = 0, hasClusters = 0;
  for (auto [value, attribute] :
       {std::pair(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
        std::pair(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        std::pair(&hasClusters, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH),
        std::pair(&info.sharedBytes,
                  CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        std::pair(&info.multiprocessors,
                  CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)})
    FUSER_CHECK(check(driver().cuDeviceGetAttribute(value, attribute, gpu),
                      "query the GPU"));
  FUSER_CHECK(
      check(driver().cuDriverGetVersion(&info.assembler), "query the driver"));
  info.computeCapability = major * 10 + minor;
  // Twice the portable size needs a whole data-centre GPU, and no slice of one.
  bool isWhole = (major == 9 || major == 10) && info.multiprocessors >= 128;
  info.maxCluster = !hasClusters ? 1 : portableCluster * (isWhole ? 2 : 1);
  if (info.computeCapability < oldestCapability)
    return makeError(ErrorKind::Device, "expected a GPU of sm_",
                     oldestCapability, " or later, but ", info.name, " (",
                     info.model, ") is sm_", info.computeCapability);
  return info;
}

Result<Device *> open(int ordinal) {
  Result<CUdevice> gpu = findGpu(ordinal);
  FUSER_CHECK(gpu);
  Result<DeviceInfo> info = describe(*gpu, ordinal);
  FUSER_CHECK(info);
  CUcontext context = nullptr;
  FUSER_CHECK(check(driver().cuDevicePrimaryCtxRetain(&context, *gpu),
                    "open " + info->name));
  auto device = std::make_unique<CudaDevice>(std::move(*info), context);
  FUSER_CHECK(device->start(ordinal));
  return device.release();
}

} // namespace

Result<Device *> cudaDevice(int ordinal) {
  static std::mutex mutex;
  static auto *opened = new std::map<int, Device *>;
  std::scoped_lock lock(mutex);
  if (auto known = opened->find(ordinal); known != opened->end())
    return known->second;
  Result<Device *> device = open(ordinal);
  if (device)
    opened->emplace(ordinal, *device);
  return device;
}

} // namespace fuser
