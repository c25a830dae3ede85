//===- CallOptions.h - What a caller may choose -----------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_CALLOPTIONS_H
#define FUSER_RUNTIME_CALLOPTIONS_H

#include "fuser/Runtime/Budget.h"
#include "fuser/Runtime/Value.h"

namespace fuser {

struct CallOptions {
  /// For results and temporaries. Null means the device's own.
  Allocator *allocator = nullptr;
  Stream stream;
  /// Empty, or one value for each result: a tensor to write it to, or nothing.
  Values outputs;
  /// Positions of arguments whose memory the call may reuse and free. It does
  /// so only where it holds the last reference to the storage, so move them in.
  std::vector<size_t> donate;
  /// A call that cannot meet it fails before it launches anything.
  std::optional<Budget> budget;
  /// Whether launches that keep repeating, addresses and all, may run as a CUDA
  /// graph. While one is captured, no thread may synchronize the whole device.
  bool replay = false;

  CallContext contextOn(Device &device) const {
    return {device, allocator ? *allocator : device.allocator(), stream};
  }
};

} // namespace fuser

#endif // FUSER_RUNTIME_CALLOPTIONS_H
