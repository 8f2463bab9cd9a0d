#include "device/bitmap.h"

namespace jumar::device {

uint64_t* Bitmap::words_to_write() {
  uint64_t* words = words_;
  if (words != nullptr) return words;
  Zeroed<uint64_t> made = zeroed<uint64_t>(groups_ * kGroupBits / 64);
  return words_.compare_exchange_strong(words, made.get()) ? made.release() : words;
}

void Bitmap::set(uint64_t begin, uint64_t end) {
  all_groups(begin, end, [&](Fill fill, uint64_t from, uint64_t to) {
    if (fill == Fill::Full) return true;
    const std::atomic_ref group(fills_[from / kGroupBits]);
    if (to - from == kGroupBits) {
      group.store(Fill::Full, std::memory_order_release);
      return true;
    }
    all_words(from, to, [words = words_to_write()](uint64_t index, uint64_t mask) {
      const std::atomic_ref bits(words[index]);
      if (mask == ~uint64_t{0}) {
        bits.store(mask, std::memory_order_relaxed);
      } else if ((mask & ~bits.load(std::memory_order_relaxed)) != 0) {
        bits.fetch_or(mask, std::memory_order_relaxed);
      }
      return true;
    });
    if (fill == Fill::Empty) group.compare_exchange_strong(fill, Fill::Mixed);
    return true;
  });
}

bool Bitmap::any(uint64_t begin, uint64_t end) const {
  return !all_groups(begin, end, [&](Fill fill, uint64_t from, uint64_t to) {
    if (fill != Fill::Mixed) return fill == Fill::Empty;
    return all_words(from, to, [&](uint64_t index, uint64_t mask) { return (mask & word(index)) == 0; });
  });
}

bool Bitmap::all(uint64_t begin, uint64_t end) const {
  return all_groups(begin, end, [&](Fill fill, uint64_t from, uint64_t to) {
    if (fill != Fill::Mixed) return fill == Fill::Full;
    return all_words(from, to, [&](uint64_t index, uint64_t mask) { return (mask & ~word(index)) == 0; });
  });
}

}  // namespace jumar::device
