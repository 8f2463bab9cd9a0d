#include "acl/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "acl/ranges.h"

namespace jumar::acl {
namespace {

constexpr size_t kMostFreed = 1024;

/// With a page to spare, so that a pointer just past one allocation is not in the next.
uint64_t mapped_bytes(uint64_t bytes) {
  const uint64_t page = getpagesize();
  return (bytes / page + 2) * page;
}

void protect(const Allocation& allocation, int protection) {
  mprotect(allocation.data, mapped_bytes(allocation.bytes), protection);
}

void drop_empty(std::vector<Junk>& junk) {
  std::erase_if(junk, [](const Junk& some) { return some.bytes.empty(); });
}

}  // namespace

void Allocation::define(ByteRange range) {
  unwritten = without(unwritten, {range});
  for (Junk& some : junk) some.bytes = without(some.bytes, {range});
  drop_empty(junk);
}

void Allocation::inherit(ByteRange range, const Allocation& from, uint64_t from_offset) {
  const auto moved = [&](const ByteRanges& ranges) {
    const ByteRange source{from_offset, from_offset + range.end - range.begin};
    return shifted(intersection(ranges, {source}), static_cast<int64_t>(range.begin - from_offset));
  };
  const ByteRanges holes = moved(from.unwritten);
  std::vector<Junk> arriving = from.junk;
  for (Junk& some : arriving) some.bytes = moved(some.bytes);
  define(range);
  unwritten = united(unwritten, holes);
  junk.insert(junk.end(), arriving.begin(), arriving.end());
  drop_empty(junk);
}

Contents Allocation::before_launch() const {
  Contents contents{.undefined = unwritten};
  for (const Junk& some : junk) contents.undefined = united(contents.undefined, some.bytes);
  return contents;
}

void Allocation::after_launch(Contents contents) {
  unwritten = intersection(unwritten, contents.unwritten);
  for (Junk& some : junk) some.bytes = intersection(some.bytes, contents.unwritten);
  drop_empty(junk);
  std::move(contents.junk.begin(), contents.junk.end(), std::back_inserter(junk));
}

Allocation* Memory::allocate(uint64_t bytes, bool on_device, Caller caller) {
  if (static_cast<int64_t>(bytes) < 0) return nullptr;
  const int protection = on_device ? PROT_NONE : PROT_READ | PROT_WRITE;
  void* pages = mmap(nullptr, mapped_bytes(bytes), protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  Allocation allocation{static_cast<std::byte*>(pages), bytes, on_device, on_device ? ++count_ : 0, caller};
  if (on_device) {
    allocation.unwritten = {{0, bytes}};
    device_bytes_ += bytes;
  }
  return &(allocations_[static_cast<std::byte*>(pages)] = std::move(allocation));
}

void Memory::free(Allocation& allocation, Caller caller) {
  allocation.freed_by = caller;
  if (allocation.on_device) device_bytes_ -= allocation.bytes;
  madvise(allocation.data, mapped_bytes(allocation.bytes), MADV_DONTNEED);
  protect(allocation, PROT_NONE);
  freed_.push_back(allocation.data);
  if (freed_.size() <= kMostFreed) return;
  const auto oldest = allocations_.find(freed_.front());
  munmap(oldest->second.data, mapped_bytes(oldest->second.bytes));
  allocations_.erase(oldest);
  freed_.pop_front();
}

Allocation* Memory::find(const void* pointer) {
  const auto next = allocations_.upper_bound(static_cast<const std::byte*>(pointer));
  if (next == allocations_.begin()) return nullptr;
  Allocation& allocation = std::prev(next)->second;
  return allocation.offset_of(pointer) < mapped_bytes(allocation.bytes) ? &allocation : nullptr;
}

std::vector<Allocation*> Memory::on_device() {
  std::vector<Allocation*> live;
  for (auto& [data, allocation] : allocations_) {
    if (allocation.on_device && !allocation.is_freed()) live.push_back(&allocation);
  }
  // Not by host address, which differs from run to run.
  std::sort(live.begin(), live.end(), [](const Allocation* a, const Allocation* b) { return a->number < b->number; });
  return live;
}

Memory::Access::Access(std::vector<Allocation*> allocations) : allocations_(std::move(allocations)) {
  std::erase_if(allocations_, [](const Allocation* one) { return one == nullptr || !one->on_device; });
  for (const Allocation* allocation : allocations_) protect(*allocation, PROT_READ | PROT_WRITE);
}

Memory::Access::~Access() {
  for (const Allocation* allocation : allocations_) protect(*allocation, PROT_NONE);
}

}  // namespace jumar::acl
