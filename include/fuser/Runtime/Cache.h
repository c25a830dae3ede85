//===- Cache.h - A bounded cache that threads share -------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_CACHE_H
#define FUSER_RUNTIME_CACHE_H

#include "fuser/Runtime/Recycling.h"
#include "fuser/Runtime/Result.h"

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

namespace fuser {

/// Builds a key from integers and addresses.
class CacheKey {
public:
  CacheKey() = default;
  CacheKey(const CacheKey &) = delete;

  template <typename... Words>
  void add(Words... more) {
    int64_t *next = extend(sizeof...(more));
    ((*next++ = toWord(more)), ...);
  }
  void addList(std::span<const int64_t> list) {
    int64_t *next = extend(list.size() + 1);
    *next = std::ssize(list);
    for (int64_t word : list)
      *++next = word;
  }
  void addBytes(std::span<const std::byte> bytes) {
    size_t count = bytes.size() / sizeof(int64_t) + 1;
    add(bytes.size());
    int64_t *next = extend(count);
    next[count - 1] = 0;
    std::ranges::copy(bytes, reinterpret_cast<std::byte *>(next));
  }

  operator std::string_view() const {
    return {reinterpret_cast<const char *>(words.data()),
            used * sizeof(int64_t)};
  }

private:
  static int64_t toWord(auto number) { return static_cast<int64_t>(number); }
  static int64_t toWord(auto *address) {
    return reinterpret_cast<intptr_t>(address);
  }

  int64_t *extend(size_t count) {
    if (used + count > words.size()) {
      std::pmr::vector<int64_t> larger(4 * (used + count), &recycledMemory());
      std::ranges::copy(words.first(used), larger.begin());
      words = spilled.emplace(std::move(larger));
    }
    return words.data() + std::exchange(used, used + count);
  }

  std::array<int64_t, 128> first;
  std::optional<std::pmr::vector<int64_t>> spilled;
  std::span<int64_t> words = first;
  size_t used = 0;
};

/// Keeps the values that were used last. A value that is dropped lives on with
/// those who hold it.
template <typename T>
class Cache {
public:
  using Pointer = std::shared_ptr<const T>;

  explicit Cache(size_t capacity) : capacity(capacity) {}

  /// The value of `key`, from `make()` if it is missing. Threads that want the
  /// same key wait for one of them; others go on. Errors are not kept.
  template <typename Make>
  Result<Pointer> get(std::string_view key, Make make) {
    std::unique_lock lock(mutex);
    if (Pointer value = find(key))
      return value;

    // Threads take turns on a mutex that lives while any of them wants it.
    std::erase_if(turns,
                  [](const auto &turn) { return turn.second.expired(); });
    std::weak_ptr<std::mutex> &known = turns[std::string(key)];
    std::shared_ptr<std::mutex> turn = known.lock();
    if (!turn)
      known = turn = std::make_shared<std::mutex>();
    lock.unlock();
    std::scoped_lock myTurn(*turn);

    lock.lock();
    if (Pointer value = find(key))
      return value;
    lock.unlock();
    Result<Pointer> made = make();
    lock.lock();
    if (made)
      insert(key, *made);
    return made;
  }

private:
  struct Entry {
    std::string key;
    Pointer value;
  };

  Pointer find(std::string_view key) {
    // Most calls repeat the last one, and comparing is cheaper than hashing.
    if (!entries.empty() && entries.front().key == key)
      return entries.front().value;
    auto found = index.find(key);
    if (found == index.end())
      return nullptr;
    entries.splice(entries.begin(), entries, found->second);
    return entries.front().value;
  }

  void insert(std::string_view key, Pointer value) {
    entries.push_front({std::string(key), std::move(value)});
    index.emplace(entries.front().key, entries.begin());
    if (entries.size() > capacity) {
      index.erase(entries.back().key);
      entries.pop_back();
    }
  }

  size_t capacity;
  std::mutex mutex;
  /// The most recently used comes first.
  std::list<Entry> entries;
  std::unordered_map<std::string_view, typename std::list<Entry>::iterator>
      index;
  std::unordered_map<std::string, std::weak_ptr<std::mutex>> turns;
};

} // namespace fuser

#endif // FUSER_RUNTIME_CACHE_H
