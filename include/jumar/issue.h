/// From a call's C++ arguments to the run-time library's.
#pragma once

#include <initializer_list>

#include "jumar/language.h"

namespace jumar::abi {

template <typename T>
constexpr Type type_of() {
  if constexpr (__is_same(T, float)) {
    return Type::F32;
  } else if constexpr (__is_same(T, half)) {
    return Type::F16;
  } else if constexpr (__is_same(T, bfloat16_t)) {
    return Type::BF16;
  } else if constexpr (__is_same(T, bool)) {
    return Type::Bool;
  } else {
    // Integers go up by width, unsigned after signed.
    return static_cast<Type>(static_cast<int>(Type::I8) + 2 * __builtin_ctz(sizeof(T)) + (static_cast<T>(-1) > 0));
  }
}
template <typename T>
inline constexpr Type kTypeOf = type_of<T>();

template <typename T>
JUMAR_INLINE int64_t bits_of(const T& value) {
  int64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

template <typename T>
JUMAR_INLINE T from_bits(uint64_t bits) {
  T value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

using Operands = std::initializer_list<Operand>;
using Fields = std::initializer_list<Field>;

JUMAR_INLINE uint64_t issue(const void* site, Op op, Operands operands, Fields fields = {}) {
  return jumar_issue(site, op, operands.begin(), operands.size(), fields.begin(), fields.size());
}

/// Either form of a vector call's `mask`: how many lanes from the first, or one bit for each.
struct Mask {
  JUMAR_INLINE Mask(uint64_t lanes) : mode(MaskMode::Lanes), low(lanes), high(0) {}
  JUMAR_INLINE Mask(const uint64_t* bits) : mode(MaskMode::Bits), low(bits[0]), high(bits[1]) {}

  MaskMode mode;
  int64_t low;
  int64_t high;
};

/// A stride within a repeat and one between repeats, for each operand.
struct Strides {
  int64_t dst_block, dst_repeat, src0_block, src0_repeat, src1_block, src1_repeat;
};

/// A vector instruction over `count` contiguous elements.
JUMAR_INLINE void issue_counted(const void* site, Op op, Operands operands, int64_t count, int64_t scalar = 0,
                                int64_t mode = 0) {
  issue(site, op, operands,
        {{vec::kMaskMode, static_cast<int64_t>(MaskMode::Count)},
         {vec::kMask, count},
         {vec::kScalar, scalar},
         {vec::kMode, mode}});
}

/// A vector instruction over `repeats` repeats.
JUMAR_INLINE void issue_repeated(const void* site, Op op, Operands operands, bool sets_mask, const Mask& mask,
                                 int64_t repeats, const Strides& strides, int64_t scalar = 0, int64_t mode = 0) {
  issue(site, op, operands,
        {{vec::kMaskMode, sets_mask ? static_cast<int64_t>(mask.mode) : kHeldMask},
         {vec::kMask, mask.low},
         {vec::kMaskHigh, mask.high},
         {vec::kRepeat, repeats},
         {vec::kDstBlock, strides.dst_block},
         {vec::kDstRepeat, strides.dst_repeat},
         {vec::kSrc0Block, strides.src0_block},
         {vec::kSrc0Repeat, strides.src0_repeat},
         {vec::kSrc1Block, strides.src1_block},
         {vec::kSrc1Repeat, strides.src1_repeat},
         {vec::kScalar, scalar},
         {vec::kMode, mode}});
}

}  // namespace jumar::abi

namespace AscendC {
namespace abi = jumar::abi;
}
