//===- Recycling.h - Host memory for repeated calls -------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_RECYCLING_H
#define FUSER_RUNTIME_RECYCLING_H

#include <array>
#include <cstddef>
#include <memory>
#include <memory_resource>

namespace fuser {

/// Keeps the blocks that are given back, so that a call finds those of the call
/// before it and stays off the heap. Threads may share it.
std::pmr::memory_resource &recycledMemory();

template <typename T, typename... Arguments>
std::shared_ptr<T> makeRecycled(Arguments &&...arguments) {
  return std::allocate_shared<T>(
      std::pmr::polymorphic_allocator<T>(&recycledMemory()),
      std::forward<Arguments>(arguments)...);
}

/// Memory for `std::pmr` containers that lies in the object while it is small.
template <size_t Bytes>
class InlineMemory : public std::pmr::monotonic_buffer_resource {
public:
  InlineMemory()
      : monotonic_buffer_resource(&buffer, Bytes, &recycledMemory()) {}

private:
  alignas(std::max_align_t) std::array<std::byte, Bytes> buffer;
};

} // namespace fuser

#endif // FUSER_RUNTIME_RECYCLING_H
