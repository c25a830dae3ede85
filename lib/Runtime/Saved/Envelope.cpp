//===- Envelope.cpp - The version and checksum of a file ------------------===//

#include "Envelope.h"

#include "fuser/Runtime/Saved.h"

#include <boost/crc.hpp>

namespace fuser {

static uint32_t getChecksum(const uint8_t *data, size_t size) {
  boost::crc_32_type checksum;
  checksum.process_bytes(data, size);
  return checksum.checksum();
}

std::string seal(const flatbuffers::FlatBufferBuilder &payload) {
  const uint8_t *data = payload.GetBufferPointer();
  flatbuffers::FlatBufferBuilder builder;
  format::FinishEnvelopeBuffer(
      builder, format::CreateEnvelope(
                   builder, formatVersion, getChecksum(data, payload.GetSize()),
                   builder.CreateVector(data, payload.GetSize())));
  return {reinterpret_cast<const char *>(builder.GetBufferPointer()),
          builder.GetSize()};
}

Result<std::vector<uint8_t>> unseal(std::string_view bytes) {
  auto refuse = [](const auto &...parts) {
    return makeError(ErrorKind::InvalidProgram, parts...);
  };
  std::vector<uint8_t> aligned(std::from_range, bytes);
  if (aligned.size() < 2 * sizeof(uint32_t) ||
      aligned.size() >= FLATBUFFERS_MAX_BUFFER_SIZE ||
      !format::EnvelopeBufferHasIdentifier(aligned.data()))
    return refuse("it is not a saved program");
  if (auto verifier = makeVerifier(aligned);
      !format::VerifyEnvelopeBuffer(verifier))
    return refuse("it is truncated or damaged");
  const format::Envelope *envelope = format::GetEnvelope(aligned.data());
  if (envelope->version() > formatVersion)
    return refuse("its format has version ", envelope->version(),
                  ", and this Fuser reads up to ", formatVersion);
  const auto *payload = envelope->payload();
  if (envelope->checksum() != getChecksum(payload->data(), payload->size()))
    return refuse("it is damaged: its checksum is wrong");
  return std::vector<uint8_t>(payload->begin(), payload->end());
}

} // namespace fuser
