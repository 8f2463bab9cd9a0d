/// From a call's C++ arguments to the run-time library's.
#pragma once

#include "jumar/language.h"

namespace jumar::abi {

/// A type that the chip only moves, such as a double or a struct, counts as the unsigned integer of its size.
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
  } else if constexpr (__is_same(T, AscendC::int4b_t)) {
    return Type::I4;
  } else {
    // Integers go up by width, unsigned after signed.
    constexpr bool kSigned = std::is_integral_v<T> && std::is_signed_v<T>;
    return static_cast<Type>(static_cast<int>(Type::I8) + 2 * __builtin_ctz(sizeof(T) | 8) + !kSigned);
  }
}
template <typename T>
inline constexpr Type kTypeOf = type_of<std::remove_cv_t<T>>();

/// In bytes. Two I4 share one.
JUMAR_INLINE constexpr int64_t bytes_of(Type type, int64_t elements = 1) {
  constexpr int8_t kBits[] = {8, 8, 8, 16, 16, 32, 32, 64, 64, 16, 16, 32, 4};
  return elements * kBits[static_cast<int>(type)] / 8;
}

/// `place`, moved on by that many of its elements.
JUMAR_INLINE Operand advanced(Operand place, int64_t elements) {
  place.address += bytes_of(place.type, elements);
  return place;
}
JUMAR_INLINE Operand retyped(Operand place, Type type) {
  place.type = type;
  return place;
}

template <typename T>
JUMAR_SCALAR int64_t bits_of(const T& value) {
  int64_t bits = 0;
  const T copy = value;
  __builtin_memcpy(&bits, &copy, sizeof copy);
  return bits;
}

template <typename T>
JUMAR_INLINE T from_bits(uint64_t bits) {
  T value;
  __builtin_memcpy(static_cast<void*>(&value), &bits, sizeof value);
  return value;
}

JUMAR_INLINE uint64_t issue(const void* site, Op op, Operands operands, Fields fields = {}) {
  return jumar_issue(site, op, operands, fields);
}

/// While one lives, every instruction belongs to its site, whichever call issues it. The outermost one wins.
class ComposedCall {
 public:
  JUMAR_INLINE explicit ComposedCall(const void* site) : core_(jumar_core()), outer_(core_->outer_site) {
    if (outer_ == nullptr) core_->outer_site = site;
  }
  ComposedCall(const ComposedCall&) = delete;
  ComposedCall& operator=(const ComposedCall&) = delete;
  JUMAR_INLINE ~ComposedCall() { core_->outer_site = outer_; }

 private:
  CoreState* core_;
  const void* outer_;
};
/// The first statement of a JUMAR_CALL that is made of other calls.
#define JUMAR_COMPOSED const ::jumar::abi::ComposedCall jumar_composed_call(JUMAR_SITE)

/// Either form of a vector call's `mask`: how many lanes from the first, or one bit for each.
struct Mask {
  JUMAR_INLINE Mask(uint64_t lanes) : mode(MaskMode::Lanes), low(lanes), high(0) {}
  /// A template, so that a literal 0 is a count.
  template <typename Word>
  JUMAR_INLINE Mask(const Word* bits) : mode(MaskMode::Bits), low(bits[0]), high(bits[1]) {}
  JUMAR_INLINE static Mask counting(int64_t elements) {
    Mask mask(elements);
    mask.mode = MaskMode::Count;
    return mask;
  }

  MaskMode mode;
  int64_t low;
  int64_t high;
};

/// A stride within a repeat and one between repeats, for each operand.
struct Strides {
  int64_t dst_block = 1, dst_repeat = 8, src0_block = 1, src0_repeat = 8, src1_block = 1, src1_repeat = 8;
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
