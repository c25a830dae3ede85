//===- Envelope.h - The version and checksum of a file ----------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_SAVED_ENVELOPE_H
#define FUSER_LIB_RUNTIME_SAVED_ENVELOPE_H

#include "Format_generated.h"
#include "fuser/Runtime/Result.h"

#include <span>

namespace fuser {

/// Wraps a finished buffer.
std::string seal(const flatbuffers::FlatBufferBuilder &payload);

/// The payload, in memory that is aligned for any field.
Result<std::vector<uint8_t>> unseal(std::string_view bytes);

/// A check of all offsets in a buffer, which may hold a table for each of its
/// bytes.
inline flatbuffers::Verifier makeVerifier(std::span<const uint8_t> buffer) {
  constexpr flatbuffers::uoffset_t maxDepth = 16;
  return {buffer.data(), buffer.size(), maxDepth,
          static_cast<flatbuffers::uoffset_t>(buffer.size())};
}

} // namespace fuser

#endif // FUSER_LIB_RUNTIME_SAVED_ENVELOPE_H
