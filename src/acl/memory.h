/// What aclrtMalloc and aclrtMallocHost have given out.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <string>

#include "acl/caller.h"
#include "device/contents.h"

namespace jumar::acl {

/// Work that a stream was given. A card finishes it some time before that stream is next waited for.
struct Queued {
  const void* stream = nullptr;
  uint64_t number = 0;  ///< Counts the work of all streams from 1; 0 for none.
  Caller caller;
  std::string what;
};

struct Allocation {
  std::byte* data = nullptr;
  uint64_t bytes = 0;
  bool on_device = true;
  int number = 0;
  Caller allocated_by;
  Caller freed_by;  ///< Unknown while it lives.

  ByteRanges unwritten;
  std::vector<Junk> junk;
  Queued last_write;

  bool is_freed() const { return freed_by.is_known(); }
  uint64_t offset_of(const void* pointer) const { return static_cast<const std::byte*>(pointer) - data; }

  void define(ByteRange range);
  /// The bytes of `range` become as defined as those at `from_offset` of `from`, which may be this allocation.
  void inherit(ByteRange range, const Allocation& from, uint64_t from_offset);

  Contents before_launch() const;
  void after_launch(Contents contents);
};

/// As on a card, the host cannot touch device memory: its pages are closed except during an `Access`.
class Memory {
 public:
  /// Null if the host has no room.
  Allocation* allocate(uint64_t bytes, bool on_device, Caller caller);
  void free(Allocation& allocation, Caller caller);
  /// The one that `pointer` is in or just past. Recently freed ones are found too.
  Allocation* find(const void* pointer);

  std::vector<Allocation*> on_device();
  uint64_t device_bytes() const { return device_bytes_; }

  class Access {
   public:
    /// Nulls are ignored.
    explicit Access(std::vector<Allocation*> allocations);
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;
    ~Access();

   private:
    std::vector<Allocation*> allocations_;
  };

 private:
  std::map<const std::byte*, Allocation> allocations_;
  std::deque<const std::byte*> freed_;  ///< Their addresses are not given out again, so that a late use is seen.
  uint64_t device_bytes_ = 0;
  int count_ = 0;
};

}  // namespace jumar::acl
