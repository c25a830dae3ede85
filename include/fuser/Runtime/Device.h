//===- Device.h - Something that holds memory and runs kernels --*- C++ -*-===//

#ifndef FUSER_RUNTIME_DEVICE_H
#define FUSER_RUNTIME_DEVICE_H

#include "fuser/Runtime/Allocator.h"
#include "fuser/Runtime/DeviceInfo.h"
#include "fuser/Runtime/HostPool.h"
#include "fuser/Runtime/Matmul.h"

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <unordered_map>

namespace fuser {

/// Compiled code in the device's `CodeFormat`.
struct KernelImage {
  std::string entry;
  std::string code;
};

/// Memory that a launch may touch.
struct MemoryRange {
  const std::byte *begin, *end;
  bool writable;
};

/// One run of a kernel, on a one-dimensional grid of one-dimensional blocks.
struct Launch {
  uint32_t blocks = 1;
  uint32_t threads = 1;
  /// The parameters in order, each at its natural alignment, with no padding
  /// after the last.
  std::span<const std::byte> parameters;
  /// Filled in only for a device that `checksAccesses`.
  std::span<const MemoryRange> accessible;
  Stream stream;
  /// The dynamic shared memory of each block.
  uint32_t sharedBytes = 0;
  /// This many neighbouring blocks run together, and can read each other's
  /// shared memory. It divides `blocks`.
  uint32_t cluster = 1;
};

/// A loaded kernel. Threads may share it.
class Kernel {
public:
  virtual ~Kernel() = default;
  virtual Status launch(const Launch &launch) const = 0;
};

/// Queues launches and products on a stream.
using Work = std::function<Status(Stream)>;

/// Devices are thread-safe, and live as long as the process.
class Device {
public:
  virtual ~Device() = default;

  virtual const DeviceInfo &info() const = 0;
  /// The allocator for callers who bring none.
  virtual Allocator &allocator() = 0;
  virtual Link &link() = 0;
  /// The pool for budgets that name none. Its cap is a quarter of the memory
  /// of the host or the container, and those of all GPUs add up to half.
  HostPool &hostPool();

  /// Does the slow part of loading ahead of time, and lets threads do so at
  /// once. The result suits only devices with this `DeviceInfo::assembler`.
  virtual Result<KernelImage> assemble(KernelImage image) { return image; }
  virtual Result<std::unique_ptr<Kernel>> load(const KernelImage &image) = 0;
  virtual Result<std::unique_ptr<MatmulPlan>>
  planMatmul(const MatmulProblem &problem) = 0;

  /// Whether the stream takes what `record` returns, as it is now.
  virtual bool canReplay(Stream) { return false; }
  /// Returns work that has the same effect, and costs the host less. It runs
  /// nothing on the device.
  virtual Result<Work> record(Work work) { return work; }

  /// Copies after the stream's earlier work. The host memory may be reused, or
  /// read, on return.
  virtual Status copyToDevice(void *target, const void *source, size_t bytes,
                              Stream stream) = 0;
  virtual Status copyToHost(void *target, const void *source, size_t bytes,
                            Stream stream) = 0;
  /// Queues a copy between ranges of device memory that do not overlap.
  virtual Status copyOnDevice(void *target, const void *source, size_t bytes,
                              Stream stream) = 0;

  /// Calls `work`, waits for what it queued on the stream, and returns the
  /// seconds that this took on the device.
  virtual Result<double> time(const std::function<Status()> &work,
                              Stream stream) = 0;

  /// Waits for the stream, then reports any failed index check.
  Status synchronize(Stream stream = {});

  /// A word that both kernels and the host can reach. A kernel that meets an
  /// index out of range stores the code of that check here.
  virtual uint32_t *statusWord() = 0;
  /// The nonzero code that stands for the check of the op `description`.
  uint32_t codeOfIndexCheck(const std::string &description);
  /// Reports and clears a failed check, without waiting for running kernels.
  Status takeIndexError();

protected:
  virtual Status wait(Stream stream) = 0;
  /// How many such devices share the host.
  virtual size_t countPeers() const { return 1; }

private:
  std::once_flag poolCreation;
  std::unique_ptr<HostPool> defaultPool;

  std::mutex checksMutex;
  std::deque<std::string> checks;
  std::unordered_map<std::string_view, uint32_t> checkCodes;
};

/// The GPU of that ordinal, on its primary context. The error says what is
/// missing: the driver, the GPU, or a recent enough version of either.
Result<Device *> cudaDevice(int ordinal = 0);

} // namespace fuser

#endif // FUSER_RUNTIME_DEVICE_H
