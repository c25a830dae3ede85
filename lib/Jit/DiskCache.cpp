//===- DiskCache.cpp - Kernels that outlive the process -------------------===//
//
// Entries are spread over folders by their hash. Each folder keeps to its share
// of the capacity, so a write lists only a small part of the cache.
//
//===----------------------------------------------------------------------===//

#include "DiskCache.h"

#include "Files.h"
#include "fuser/Runtime/Budget.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/BuildID.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>

using namespace llvm;

namespace fs = std::filesystem;

namespace fuser {

constexpr unsigned numFolders = 64;

/// The linker's hash of this library, or nothing if its file is gone.
static std::string getCompilerId() {
  Dl_info library{};
  if (!dladdr(reinterpret_cast<void *>(&getCompilerId), &library))
    return {};
  auto file = expectedToOptional(
      object::ObjectFile::createObjectFile(library.dli_fname));
  return file ? toHex(object::getBuildID(file->getBinary())) : "";
}

/// This runs as the library loads, before an upgrade can replace its file.
static const std::string compilerId = getCompilerId();

Result<size_t> getCacheCapacity() {
  constexpr size_t usual = 1 << 30;
  const char *setting = std::getenv("FUSER_CACHE_SIZE");
  Result<size_t> bytes = setting && *setting ? parseBytes(setting) : usual;
  if (!bytes)
    return makeError(ErrorKind::InvalidArgument,
                     "FUSER_CACHE_SIZE: ", bytes.error().message);
  return bytes;
}

/// Keeps the files that were used last. Other processes may remove any at any
/// time.
static void prune(const fs::path &folder, uint64_t capacity) {
  std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> files;
  std::error_code failure, ignored;
  for (fs::directory_iterator file(folder, failure), end; file != end;
       file.increment(failure))
    if (uint64_t bytes = file->file_size(failure); !failure)
      files.emplace_back(file->last_write_time(ignored), bytes, file->path());
  llvm::sort(files, std::greater());
  uint64_t total = 0;
  for (const auto &[time, bytes, path] : files) {
    total += bytes;
    if (total > capacity)
      fs::remove(path, ignored);
  }
}

DiskEntry::DiskEntry(std::string_view content, const DeviceInfo &device) {
  if (Result<size_t> bytes = getCacheCapacity())
    capacity = *bytes;
  SmallString<128> root;
  if (capacity == 0 || compilerId.empty() ||
      !sys::path::cache_directory(root) || !sys::path::is_absolute(root))
    return;
  BLAKE3 hash;
  hash.update(formatv("{0} {1} {2} {3} ", compilerId,
                      static_cast<int>(device.format), device.computeCapability,
                      device.assembler)
                  .str());
  hash.update(content);
  BLAKE3Result<> digest = hash.final();
  path = fs::path(root.c_str()) / "fuser" /
         std::to_string(digest[0] % numFolders) / toHex(digest);
}

std::optional<SavedKernel> DiskEntry::read() const {
  auto file = MemoryBuffer::getFile(path.c_str(), /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false,
                                    /*IsVolatile=*/true);
  if (!file)
    return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  Result<SavedKernel> kernel = decodeKernel((*file)->getBuffer());
  return kernel ? std::optional(std::move(*kernel)) : std::nullopt;
}

void DiskEntry::write(const SavedKernel &kernel) const {
  fs::path folder = path.parent_path();
  if (path.empty() ||
      sys::fs::create_directories(folder.c_str(), /*IgnoreExisting=*/true,
                                  sys::fs::owner_all))
    return;
  if (replaceFile(path, encode(kernel)))
    prune(folder, capacity / numFolders);
}

} // namespace fuser
