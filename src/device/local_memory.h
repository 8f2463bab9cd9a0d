#pragma once

#include <bit>
#include <cstring>

#include "device/mapping.h"
#include "device/semantics/semantics.h"

namespace jumar::device {

/// One on-chip memory, handed from block to block. What a block reads before writing it must not depend on which block
/// came before, so each of its 64 pages is zeroed at a block's first touch, unless that touch overwrites it whole.
class LocalMemory {
 public:
  explicit LocalMemory(uint64_t capacity)
      : page_shift_(std::bit_width((capacity - 1) / kPages)), bytes_(kPages << page_shift_), capacity_(capacity) {}

  std::byte* data() const { return bytes_.data(); }
  uint64_t capacity() const { return capacity_; }
  void begin_block() { touched_ = 0; }

  /// A bit for each page from the span's first to its last.
  uint64_t pages_of(const Span& span) const {
    return (uint64_t{2} << ((span.end() - 1) >> page_shift_)) - (uint64_t{1} << (span.address >> page_shift_));
  }
  bool has_touched(uint64_t pages) const { return (pages & ~touched_) == 0; }

  /// Pass an instruction's reads before its writes.
  void touch(const Span& span, bool overwrites) {
    const uint64_t fresh = pages_of(span) & ~touched_;
    if (fresh != 0) [[unlikely]] {
      zero(fresh, span, overwrites && span.count == 1);
    }
  }

 private:
  static constexpr uint64_t kPages = 64;

  [[gnu::noinline]] void zero(uint64_t fresh, const Span& span, bool overwrites) {
    touched_ |= fresh;
    const uint64_t page_bytes = uint64_t{1} << page_shift_;
    for (; fresh != 0; fresh &= fresh - 1) {
      const uint64_t begin = std::countr_zero(fresh) * page_bytes;
      if (overwrites && span.address <= begin && begin + page_bytes <= span.end()) continue;
      std::memset(data() + begin, 0, page_bytes);
    }
  }

  int page_shift_;
  Mapping bytes_;
  uint64_t capacity_;
  uint64_t touched_ = 0;
};

}  // namespace jumar::device
