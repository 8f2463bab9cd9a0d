#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>

#include "device/zeroed.h"

namespace jumar::device {

/// `visit(index, mask)` for the words of a bitmap that hold bits [begin, end), for as long as it returns true.
template <typename Visit>
[[gnu::always_inline]] inline bool all_words(uint64_t begin, uint64_t end, Visit visit) {
  if (begin >= end) return true;
  constexpr uint64_t kAll = ~uint64_t{0};
  const uint64_t last = (end - 1) / 64;
  uint64_t mask = kAll << begin % 64;
  for (uint64_t word = begin / 64; word < last; ++word, mask = kAll) {
    if (!visit(word, mask)) return false;
  }
  return visit(last, mask & kAll >> (63 - (end - 1) % 64));
}

/// A bit for each byte or element of a tensor. Kernels mostly set long runs, so one byte says whether a group of bits
/// is empty or full, and only a group that is neither has its bits stored. Threads may use different bits at once.
class Bitmap {
 public:
  explicit Bitmap(uint64_t bits) : groups_(bits / kGroupBits + 1), fills_(zeroed<Fill>(groups_)) {}
  Bitmap(const Bitmap&) = delete;
  Bitmap& operator=(const Bitmap&) = delete;
  ~Bitmap() { std::free(words_); }

  void set(uint64_t begin, uint64_t end);
  bool any(uint64_t begin, uint64_t end) const;
  bool all(uint64_t begin, uint64_t end) const;

  /// `visit(begin, end)` in ascending order for runs of clear bits, which may adjoin.
  template <typename Visit>
  void for_each_gap(uint64_t begin, uint64_t end, Visit visit) const {
    all_groups(begin, end, [&](Fill fill, uint64_t from, uint64_t to) {
      if (fill == Fill::Empty) visit(from, to);
      if (fill != Fill::Mixed) return true;
      return all_words(from, to, [&](uint64_t index, uint64_t mask) {
        for (uint64_t clear = mask & ~word(index); clear != 0; clear &= clear + (clear & -clear)) {
          const int first = std::countr_zero(clear);
          visit(index * 64 + first, index * 64 + first + std::countr_one(clear >> first));
        }
        return true;
      });
    });
  }

 private:
  static constexpr uint64_t kGroupBits = 512;
  enum class Fill : uint8_t { Empty, Mixed, Full };

  /// `visit(fill, from, to)` for the part of the range in each group, for as long as it returns true.
  template <typename Visit>
  bool all_groups(uint64_t begin, uint64_t end, Visit visit) const {
    for (uint64_t group = begin / kGroupBits; begin < end; begin = ++group * kGroupBits) {
      const Fill fill = std::atomic_ref(fills_[group]).load(std::memory_order_acquire);
      if (!visit(fill, begin, std::min(end, (group + 1) * kGroupBits))) return false;
    }
    return true;
  }

  uint64_t word(uint64_t index) const { return std::atomic_ref(words_.load()[index]).load(std::memory_order_relaxed); }
  uint64_t* words_to_write();

  uint64_t groups_;
  Zeroed<Fill> fills_;
  std::atomic<uint64_t*> words_ = nullptr;  ///< Made before the first group is Mixed.
};

}  // namespace jumar::device
