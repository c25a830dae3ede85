//===- CudaDevice.cpp - A GPU, through the driver API ---------------------===//

#include "CudaGraph.h"
#include "CudaKernel.h"
#include "CudaLink.h"
#include "CudaMatmul.h"
#include "CudaPool.h"
#include "fuser/Runtime/Device.h"

#include <array>
#include <map>

namespace fuser {
namespace {

using cuda::check;
using cuda::ContextScope;
using cuda::CudaEvent;
using cuda::driver;
using cuda::toCuda;

constexpr int oldestCapability = 80;

class CudaDevice final : public Device {
public:
  CudaDevice(DeviceInfo description, CUcontext context)
      : description(std::move(description)), context(context),
        pool(context, this->description.ordinal),
        kernels(context, this->description), copies(context), matmuls(context) {
  }

  Status start() {
    ContextScope scope(context);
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

  Result<KernelImage> assemble(KernelImage image) override {
    return cuda::assemble(context, std::move(image));
  }
  Result<std::unique_ptr<Kernel>> load(const KernelImage &image) override {
    return kernels.load(image);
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
  cuda::PoolAllocator pool;
  cuda::KernelLoader kernels;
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
  info.maxCluster =
      !hasClusters ? 1 : cuda::portableCluster * (isWhole ? 2 : 1);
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
  if (ordinal == 0)
    cuda::setImplicitContext(context);
  auto device = std::make_unique<CudaDevice>(std::move(*info), context);
  FUSER_CHECK(device->start());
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
