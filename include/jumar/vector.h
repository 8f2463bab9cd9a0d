/// Vector calls that work lane by lane. Each takes either a count, or a mask, repeats and strides.
#pragma once

#include "jumar/constants.h"
#include "jumar/tensor.h"

namespace AscendC {

enum class RoundMode : uint8_t { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class MaskMode : uint8_t { NORMAL, COUNTER };

struct UnaryRepeatParams {
  JUMAR_INLINE constexpr UnaryRepeatParams() : UnaryRepeatParams(1, 1, 8, 8) {}
  JUMAR_INLINE constexpr UnaryRepeatParams(int64_t dstBlk, int64_t srcBlk, int64_t dstRep, int64_t srcRep, bool = false)
      : dstBlkStride(dstBlk), srcBlkStride(srcBlk), dstRepStride(dstRep), srcRepStride(srcRep) {}
  JUMAR_INLINE operator abi::Strides() const { return {dstBlkStride, dstRepStride, srcBlkStride, srcRepStride}; }

  int64_t dstBlkStride, srcBlkStride, dstRepStride, srcRepStride;
  uint32_t blockNumber = DEFAULT_BLK_NUM;  ///< No call reads it.
};

struct BinaryRepeatParams {
  JUMAR_INLINE constexpr BinaryRepeatParams() : BinaryRepeatParams(1, 1, 1, 8, 8, 8) {}
  JUMAR_INLINE constexpr BinaryRepeatParams(int64_t dstBlk, int64_t src0Blk, int64_t src1Blk, int64_t dstRep,
                                            int64_t src0Rep, int64_t src1Rep)
      : dstBlkStride(dstBlk),
        src0BlkStride(src0Blk),
        src1BlkStride(src1Blk),
        dstRepStride(dstRep),
        src0RepStride(src0Rep),
        src1RepStride(src1Rep) {}
  JUMAR_INLINE operator abi::Strides() const {
    return {dstBlkStride, dstRepStride, src0BlkStride, src0RepStride, src1BlkStride, src1RepStride};
  }

  int64_t dstBlkStride, src0BlkStride, src1BlkStride, dstRepStride, src0RepStride, src1RepStride;
  uint32_t blockNumber = DEFAULT_BLK_NUM;  ///< No call reads it.
};

struct CopyRepeatParams {
  JUMAR_INLINE constexpr CopyRepeatParams() : CopyRepeatParams(0, 0, 8, 8) {}
  JUMAR_INLINE constexpr CopyRepeatParams(int64_t dstBlk, int64_t srcBlk, int64_t dstRep, int64_t srcRep)
      : dstStride(dstBlk), srcStride(srcBlk), dstRepeatSize(dstRep), srcRepeatSize(srcRep) {}

  int64_t dstStride, srcStride, dstRepeatSize, srcRepeatSize;
};

}  // namespace AscendC

namespace jumar::abi {

JUMAR_INLINE void set_mask_bits(uint64_t high, uint64_t low) {
  MaskRegister& mask = jumar_core()->mask;
  mask = {mask.counter, MaskMode::Bits, static_cast<int64_t>(low), static_cast<int64_t>(high)};
}
JUMAR_INLINE void set_mask_lanes(int64_t lanes) {
  MaskRegister& mask = jumar_core()->mask;
  mask = {mask.counter, MaskMode::Lanes, lanes, 0};
}

/// One bit for each lane of a repeat, at the start of a block.
inline constexpr Operand kCompareRegister{Memory::VR, Type::U8, 0, 0, 32, false, 0};

JUMAR_INLINE void set_compare_mask(const void* site, const Operand& src) {
  issue(site, Op::DataCopy, {kCompareRegister, retyped(src, Type::U8)}, {{dma::kElements, 32}});
}
JUMAR_INLINE void get_compare_mask(const void* site, const Operand& dst) {
  issue(site, Op::DataCopy, {retyped(dst, Type::U8), kCompareRegister}, {{dma::kElements, 32}});
}

/// A Select whose compare register holds, by `mode`: the bits; the scalar, with the bits at `other`; or their address.
JUMAR_INLINE void select_by_register(const void* site, const Operand& dst, const Operand& src0, const Operand& other,
                                     int64_t repeats, const Strides& strides, AscendC::SELMODE mode) {
  const bool has_scalar = mode == AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE;
  const bool has_bits = mode == AscendC::SELMODE::VSEL_CMPMASK_SPR;
  const Operand word = retyped(kCompareRegister, has_scalar ? dst.type : Type::U32);
  const uint64_t held = has_bits ? 0 : jumar_peek(&word);
  if (has_scalar) {
    return issue_repeated(site, Op::SelectScalar, {dst, retyped(other, Type::U8), src0}, false, 0, repeats, strides,
                          held);
  }
  const Operand bits = has_bits ? kCompareRegister : Operand{Memory::UB, Type::U8, held};
  issue_repeated(site, Op::Select, {dst, bits, src0, retyped(other, dst.type)}, false, 0, repeats, strides, 0,
                 !has_bits);
}

/// The vendor's And and Or take wider integers too, but go on counting 16-bit lanes.
JUMAR_INLINE Operand as_words(const Operand& place) {
  return place.type == Type::I32 || place.type == Type::U32 ? retyped(place, Type::U16) : place;
}

}  // namespace jumar::abi

namespace AscendC {

// The mask register.

JUMAR_INLINE void SetMaskCount() { jumar_core()->mask.counter = true; }
JUMAR_INLINE void SetMaskNorm() { jumar_core()->mask.counter = false; }
JUMAR_INLINE void ResetMask() { abi::set_mask_bits(FULL_MASK, FULL_MASK); }

template <typename T, MaskMode mode = MaskMode::NORMAL>
JUMAR_INLINE void SetVectorMask(uint64_t maskHigh, uint64_t maskLow) {
  abi::set_mask_bits(maskHigh, maskLow);
}
template <typename T, MaskMode mode = MaskMode::NORMAL>
JUMAR_INLINE void SetVectorMask(int32_t len) {
  abi::set_mask_lanes(len);
}

// Both overloads of a call. `PARAMETERS` and `OPERANDS` are in parentheses; what follows them is the scalar and the
// mode. Operators take these functions' addresses, so there is one template for each overload, and the types of the
// mask and the repeats are deduced: they fit the vendor's narrow ones, and a direct call still loses no bits.
#define JUMAR_LIST(...) __VA_ARGS__
#define JUMAR_VECTOR_CALL(name, op, TYPES, Count, Params, PARAMETERS, OPERANDS, ...)                           \
  template <JUMAR_LIST TYPES, bool isSetMask = true>                                                           \
  JUMAR_CALL void name(JUMAR_LIST PARAMETERS, Count count) {                                                   \
    if constexpr (isSetMask) {                                                                                 \
      abi::issue_counted(JUMAR_SITE, jumar::Op::op, {JUMAR_LIST OPERANDS}, count, __VA_ARGS__);                \
    } else {                                                                                                   \
      abi::issue_repeated(JUMAR_SITE, jumar::Op::op, {JUMAR_LIST OPERANDS}, false, 0, 1, {}, __VA_ARGS__);     \
    }                                                                                                          \
  }                                                                                                            \
  template <JUMAR_LIST TYPES, bool isSetMask = true, typename Mask = abi::Mask, typename Repeats = int64_t>    \
  JUMAR_CALL void name(JUMAR_LIST PARAMETERS, Mask mask, Repeats repeatTime, const Params& params) {           \
    abi::issue_repeated(JUMAR_SITE, jumar::Op::op, {JUMAR_LIST OPERANDS}, isSetMask, mask, repeatTime, params, \
                        __VA_ARGS__);                                                                          \
  }

#define JUMAR_BINARY(name)                                                                               \
  JUMAR_VECTOR_CALL(name, name, (typename T), const int32_t&, BinaryRepeatParams,                        \
                    (const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1), \
                    (dst, src0, src1), 0)
JUMAR_BINARY(Add)
JUMAR_BINARY(Sub)
JUMAR_BINARY(Mul)
JUMAR_BINARY(Div)
JUMAR_BINARY(Max)
JUMAR_BINARY(Min)
JUMAR_BINARY(AddRelu)
JUMAR_BINARY(SubRelu)
JUMAR_BINARY(FusedMulAdd)
JUMAR_BINARY(FusedMulAddRelu)
JUMAR_VECTOR_CALL(MulAddRelu, FusedMulAddRelu, (typename T), const int32_t&, BinaryRepeatParams,
                  (const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1),
                  (dst, src0, src1), 0)

// These two may add products of half to float.
JUMAR_VECTOR_CALL(MulAddDst, MulAddDst, (typename T, typename U), const int32_t&, BinaryRepeatParams,
                  (const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1),
                  (dst, src0, src1), 0)
JUMAR_VECTOR_CALL(Axpy, Axpy, (typename T, typename U), const int32_t&, UnaryRepeatParams,
                  (const LocalTensor<T>& dst, const LocalTensor<U>& src, const U& scalar), (dst, src),
                  abi::bits_of(scalar))

#define JUMAR_BITWISE(name)                                                                              \
  JUMAR_VECTOR_CALL(name, name, (typename T), const int32_t&, BinaryRepeatParams,                        \
                    (const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1), \
                    (abi::as_words(dst), abi::as_words(src0), abi::as_words(src1)), 0)
JUMAR_BITWISE(And)
JUMAR_BITWISE(Or)
#undef JUMAR_BITWISE

// The second form is only for calls that name the scalar's type.
#define JUMAR_WITH_SCALAR(name)                                                                                  \
  JUMAR_VECTOR_CALL(name, name, (typename T, typename U), const int32_t&, UnaryRepeatParams,                     \
                    (const LocalTensor<T>& dst, const LocalTensor<T>& src, const std::common_type_t<U>& scalar), \
                    (dst, src), abi::bits_of<T>(scalar))                                                         \
  JUMAR_VECTOR_CALL(name, name, (typename T), const int32_t&, UnaryRepeatParams,                                 \
                    (const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar), (dst, src),         \
                    abi::bits_of(scalar))
JUMAR_WITH_SCALAR(Adds)
JUMAR_WITH_SCALAR(Muls)
JUMAR_WITH_SCALAR(Maxs)
JUMAR_WITH_SCALAR(Mins)
JUMAR_WITH_SCALAR(LeakyRelu)
JUMAR_WITH_SCALAR(ShiftLeft)
JUMAR_WITH_SCALAR(ShiftRight)

template <typename T, bool isSetMask = true>
JUMAR_CALL void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, const abi::Mask& mask,
                           int64_t repeatTime, const UnaryRepeatParams& params, bool roundEn) {
  if (roundEn && std::is_signed_v<T>) jumar_not_implemented(JUMAR_SITE, "a ShiftRight that rounds");
  abi::issue_repeated(JUMAR_SITE, jumar::Op::ShiftRight, {dst, src}, isSetMask, mask, repeatTime, params,
                      abi::bits_of(scalar));
}

#define JUMAR_UNARY(name)                                                        \
  JUMAR_VECTOR_CALL(name, name, (typename T), const int32_t&, UnaryRepeatParams, \
                    (const LocalTensor<T>& dst, const LocalTensor<T>& src), (dst, src), 0)
JUMAR_UNARY(Exp)
JUMAR_UNARY(Ln)
JUMAR_UNARY(Sqrt)
JUMAR_UNARY(Rsqrt)
JUMAR_UNARY(Reciprocal)
JUMAR_UNARY(Abs)
JUMAR_UNARY(Relu)
JUMAR_UNARY(Not)

JUMAR_VECTOR_CALL(Compare, Compare, (typename T, typename U), uint32_t, BinaryRepeatParams,
                  (const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode),
                  (dst, src0, src1), 0, static_cast<int64_t>(mode))
JUMAR_VECTOR_CALL(CompareScalar, CompareScalar, (typename T, typename U), uint32_t, UnaryRepeatParams,
                  (const LocalTensor<U>& dst, const LocalTensor<T>& src0, T scalar, CMPMODE mode), (dst, src0),
                  abi::bits_of(scalar), static_cast<int64_t>(mode))
JUMAR_VECTOR_CALL(Compares, CompareScalar, (typename T, typename U), uint32_t, UnaryRepeatParams,
                  (const LocalTensor<U>& dst, const LocalTensor<T>& src0, T scalar, CMPMODE mode), (dst, src0),
                  abi::bits_of(scalar), static_cast<int64_t>(mode))
JUMAR_VECTOR_CALL(Select, Select, (typename T, typename U), uint32_t, BinaryRepeatParams,
                  (const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0,
                   const LocalTensor<T>& src1, SELMODE mode),
                  (dst, selMask, src0, src1), 0, mode != SELMODE::VSEL_CMPMASK_SPR)
JUMAR_VECTOR_CALL(Select, SelectScalar, (typename T, typename U), uint32_t, BinaryRepeatParams,
                  (const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0, T scalar,
                   SELMODE),
                  (dst, selMask, src0), abi::bits_of(scalar))

// Through the compare register.

template <typename T, bool isSetMask = true>
JUMAR_CALL void Compare(const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode, const abi::Mask& mask,
                        const BinaryRepeatParams& params) {
  abi::issue_repeated(JUMAR_SITE, jumar::Op::Compare, {abi::kCompareRegister, src0, src1}, isSetMask, mask, 1, params,
                      0, static_cast<int64_t>(mode));
}
template <typename T>
JUMAR_CALL void SetCmpMask(const LocalTensor<T>& src) {
  abi::set_compare_mask(JUMAR_SITE, src);
}
template <typename T>
JUMAR_CALL void GetCmpMask(const LocalTensor<T>& dst) {
  abi::get_compare_mask(JUMAR_SITE, dst);
}
template <typename T, SELMODE mode>
JUMAR_CALL void Select(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
                       int64_t repeatTime, const BinaryRepeatParams& params) {
  abi::select_by_register(JUMAR_SITE, dst, src0, src1, repeatTime, params, mode);
}
template <typename T, typename U>
JUMAR_CALL void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0,
                       int64_t repeatTime, const BinaryRepeatParams& params) {
  abi::select_by_register(JUMAR_SITE, dst, src0, selMask, repeatTime, params, SELMODE::VSEL_TENSOR_SCALAR_MODE);
}

#define JUMAR_GENERATOR(name, Count)                                                                                   \
  template <typename T>                                                                                                \
  JUMAR_CALL void name(const LocalTensor<T>& dst, const T& scalar, Count count) {                                      \
    abi::issue_counted(JUMAR_SITE, jumar::Op::name, {dst}, count, abi::bits_of(scalar));                               \
  }                                                                                                                    \
  template <typename T, bool isSetMask = true>                                                                         \
  JUMAR_CALL void name(const LocalTensor<T>& dst, const T& scalar, const abi::Mask& mask, int64_t repeatTime,          \
                       int64_t dstBlkStride, int64_t dstRepStride) {                                                   \
    abi::issue_repeated(JUMAR_SITE, jumar::Op::name, {dst}, isSetMask, mask, repeatTime, {dstBlkStride, dstRepStride}, \
                        abi::bits_of(scalar));                                                                         \
  }
JUMAR_GENERATOR(Duplicate, const int32_t&)
JUMAR_GENERATOR(CreateVecIndex, uint32_t)
#undef JUMAR_GENERATOR

template <typename T, bool isSetMask = true>
JUMAR_CALL void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const abi::Mask& mask, int64_t repeatTime,
                     const CopyRepeatParams& params) {
  abi::issue_repeated(JUMAR_SITE, jumar::Op::Copy, {dst, src}, isSetMask, mask, repeatTime,
                      {params.dstStride, params.dstRepeatSize, params.srcStride, params.srcRepeatSize});
}

// `dst = src0 + src1` and its kin, over all of `dst`.
#define JUMAR_OPERATOR(symbol, op, mode)                                                                \
  template <typename T>                                                                                 \
  JUMAR_INLINE abi::Operation operator symbol(const LocalTensor<T>& src0, const LocalTensor<T>& src1) { \
    return {jumar::Op::op, src0, src1, static_cast<int64_t>(mode), src0.GetSize()};                     \
  }
JUMAR_OPERATOR(+, Add, 0)
JUMAR_OPERATOR(-, Sub, 0)
JUMAR_OPERATOR(*, Mul, 0)
JUMAR_OPERATOR(/, Div, 0)
JUMAR_OPERATOR(&, And, 0)
JUMAR_OPERATOR(|, Or, 0)
JUMAR_OPERATOR(<, Compare, CMPMODE::LT)
JUMAR_OPERATOR(>, Compare, CMPMODE::GT)
JUMAR_OPERATOR(==, Compare, CMPMODE::EQ)
JUMAR_OPERATOR(<=, Compare, CMPMODE::LE)
JUMAR_OPERATOR(>=, Compare, CMPMODE::GE)
JUMAR_OPERATOR(!=, Compare, CMPMODE::NE)
#undef JUMAR_OPERATOR

}  // namespace AscendC
