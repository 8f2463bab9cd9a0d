/// How undefined bytes are written down: one mark for each byte, laid out like the memory itself, so that an
/// instruction which only moves data moves its marks by running on them.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>

#include "isa/instruction.h"

namespace jumar::hazards {

/// Where undefined bytes came from: the instruction that first read them, or that made them as padding.
struct Origin {
  enum Kind : uint8_t { Untraced, Unwritten, Padding, PastEnd };

  Kind kind = Untraced;
  Site site = 0;
  uint8_t operand = 0;
  Mem mem = Mem::GM;
  uint64_t tensor_address = 0;  ///< In GM, to name the tensor.

  auto operator<=>(const Origin&) const = default;
};

/// The undefined bits of one byte. Only a compare mask is ever undefined in part of a byte.
struct Taint {
  Origin origin;
  uint8_t bits = 0xff;

  auto operator<=>(const Taint&) const = default;
};

using Mark = std::byte;
inline constexpr Mark kDefined{0};
inline constexpr Mark kFresh{0xff};  ///< Neither written nor read yet. Every other mark is an index into a Palette.

/// The taints that one core has met in one block.
class Palette {
 public:
  Palette() { clear(); }

  void clear() {
    entries_[0] = {{.bits = 0}, kDefined};
    entries_[1] = {{}, kUntraced};
    size_ = 2;
  }

  /// When the palette is full, bytes stay undefined but lose first their bits and then their origin.
  Mark mark_of(const Taint& taint) {
    if (taint.bits == 0) return kDefined;
    for (int i = size_ - 1; i > 0; --i) {
      if (entries_[i].taint == taint) return static_cast<Mark>(i);
    }
    const bool partial = taint.bits != 0xff;
    const Mark whole = partial ? mark_of({taint.origin}) : kUntraced;
    if (size_ >= (partial ? kSize * 3 / 4 : kSize)) return whole;
    const auto mark = static_cast<Mark>(size_);
    entries_[size_++] = {taint, partial ? whole : mark};
    return mark;
  }

  const Taint& operator[](Mark mark) const { return entries_[static_cast<int>(mark)].taint; }
  /// The same origin, with all bits undefined.
  Mark whole(Mark mark) const { return entries_[static_cast<int>(mark)].whole; }

 private:
  static constexpr int kSize = static_cast<int>(kFresh);
  static constexpr Mark kUntraced{1};

  struct Entry {
    Taint taint;
    Mark whole;
  };
  std::array<Entry, kSize + 1> entries_{};
  int size_ = 0;
};

/// Whether all marks of one 32-byte block are `kDefined`.
inline bool block_defined(const Mark* marks) {
  const auto word = [&](int index) {
    uint64_t bytes = 0;
    __builtin_memcpy(&bytes, marks + 8 * index, 8);
    return bytes;
  };
  return (word(0) | word(1) | word(2) | word(3)) == 0;
}

/// The first mark that is not `kDefined`, if any.
inline Mark first_mark(const Mark* marks, int64_t count) {
  int64_t i = 0;
  while (i + kBlockBytes <= count && block_defined(marks + i)) i += kBlockBytes;
  for (uint64_t word = 0; i + 8 <= count; i += 8) {
    __builtin_memcpy(&word, marks + i, 8);
    if (word != 0) break;
  }
  for (; i < count; ++i) {
    if (marks[i] != kDefined) return marks[i];
  }
  return kDefined;
}

}  // namespace jumar::hazards
