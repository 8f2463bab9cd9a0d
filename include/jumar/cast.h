/// Conversions of tensors, alone or after an operation.
#pragma once

#include "jumar/vector.h"

extern "C" {
/// What the chip does in one instruction and the device in several: a Cast to or from int4b_t, or an `op` of two
/// sources and a Cast of its result. `operands` has the destination first. A null `mask` is the one that the core
/// holds.
void jumar_composed_cast(const void* site, jumar::Op op, const jumar::abi::Operand* operands, AscendC::RoundMode mode,
                         const jumar::abi::Mask* mask, int64_t repeats, const jumar::abi::Strides* strides);
}

namespace jumar::abi {

JUMAR_INLINE void composed_cast(const void* site, Op op, Operands operands, AscendC::RoundMode mode, bool sets_mask,
                                const Mask& mask, int64_t repeats = 1, const Strides& strides = {}) {
  jumar_composed_cast(site, op, operands.begin(), mode, sets_mask ? &mask : nullptr, repeats, &strides);
}

JUMAR_INLINE void cast(const void* site, const Operand& dst, const Operand& src, AscendC::RoundMode mode,
                       bool sets_mask, const Mask& mask, int64_t repeats = 1, const Strides& strides = {}) {
  if (dst.type == Type::I4 || src.type == Type::I4) {
    return composed_cast(site, Op::Cast, {dst, src}, mode, sets_mask, mask, repeats, strides);
  }
  issue_repeated(site, Op::Cast, {dst, src}, sets_mask, mask, repeats, strides, 0, static_cast<int64_t>(mode));
}

}  // namespace jumar::abi

namespace AscendC {

template <typename T, typename U, bool isSetMask = true>
JUMAR_CALL void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, const RoundMode& roundMode, uint32_t count) {
  abi::cast(JUMAR_SITE, dst, src, roundMode, isSetMask, abi::Mask::counting(count));
}
template <typename T, typename U, bool isSetMask = true, typename Mask = abi::Mask, typename Repeats = int64_t>
JUMAR_CALL void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, const RoundMode& roundMode, Mask mask,
                     Repeats repeatTime, const UnaryRepeatParams& params) {
  abi::cast(JUMAR_SITE, dst, src, roundMode, isSetMask, mask, repeatTime, params);
}

JUMAR_CALL void SetDeqScale(half scale) {
  abi::issue(JUMAR_SITE, jumar::Op::SetDeqScale, {}, {{jumar::scalar::kValue, abi::bits_of(scale)}});
}

// From int32_t, by SetDeqScale's factor.
#define JUMAR_CAST_DEQUANT(name)                                                                    \
  template <typename T, typename U, bool... options>                                                \
  JUMAR_CALL void name(const LocalTensor<T>& dst, const LocalTensor<U>& src, uint32_t count) {      \
    if (!std::is_same_v<U, int32_t>) jumar_not_implemented(JUMAR_SITE, #name " from int16_t");      \
    abi::cast(JUMAR_SITE, dst, src, RoundMode::CAST_NONE, true, abi::Mask::counting(count));        \
  }                                                                                                 \
  template <typename T, typename U, bool isSetMask = true, bool... options>                         \
  JUMAR_CALL void name(const LocalTensor<T>& dst, const LocalTensor<U>& src, const abi::Mask& mask, \
                       int64_t repeatTime, const UnaryRepeatParams& params) {                       \
    if (!std::is_same_v<U, int32_t>) jumar_not_implemented(JUMAR_SITE, #name " from int16_t");      \
    abi::cast(JUMAR_SITE, dst, src, RoundMode::CAST_NONE, isSetMask, mask, repeatTime, params);     \
  }
JUMAR_CAST_DEQUANT(CastDequant)
JUMAR_CAST_DEQUANT(CastDeq)
#undef JUMAR_CAST_DEQUANT

#define JUMAR_THEN_CAST(name, op)                                                                           \
  template <typename T, typename U>                                                                         \
  JUMAR_CALL void name(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1,   \
                       uint32_t count) {                                                                    \
    abi::composed_cast(JUMAR_SITE, jumar::Op::op, {dst, src0, src1}, RoundMode::CAST_NONE, true,            \
                       abi::Mask::counting(count));                                                         \
  }                                                                                                         \
  template <typename T, typename U, bool isSetMask = true>                                                  \
  JUMAR_CALL void name(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1,   \
                       const abi::Mask& mask, int64_t repeatTime, const BinaryRepeatParams& params) {       \
    abi::composed_cast(JUMAR_SITE, jumar::Op::op, {dst, src0, src1}, RoundMode::CAST_NONE, isSetMask, mask, \
                       repeatTime, params);                                                                 \
  }
JUMAR_THEN_CAST(MulCast, Mul)
JUMAR_THEN_CAST(AddReluCast, AddRelu)
JUMAR_THEN_CAST(SubReluCast, SubRelu)
JUMAR_THEN_CAST(AddDeqRelu, AddRelu)
#undef JUMAR_THEN_CAST

}  // namespace AscendC
