/// Vector calls that work lane by lane. Each takes either a count, or a mask, repeats and strides.
#pragma once

#include "jumar/tensor.h"

namespace AscendC {

enum class RoundMode : uint8_t { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class MaskMode : uint8_t { NORMAL, COUNTER };
inline constexpr uint64_t MASK_PLACEHOLDER = 0;

struct UnaryRepeatParams {
  JUMAR_INLINE UnaryRepeatParams() : UnaryRepeatParams(1, 1, 8, 8) {}
  JUMAR_INLINE UnaryRepeatParams(int64_t dstBlk, int64_t srcBlk, int64_t dstRep, int64_t srcRep)
      : dstBlkStride(dstBlk), srcBlkStride(srcBlk), dstRepStride(dstRep), srcRepStride(srcRep) {}
  JUMAR_INLINE operator abi::Strides() const { return {dstBlkStride, dstRepStride, srcBlkStride, srcRepStride}; }

  int64_t dstBlkStride, srcBlkStride, dstRepStride, srcRepStride;
};

struct BinaryRepeatParams {
  JUMAR_INLINE BinaryRepeatParams() : BinaryRepeatParams(1, 1, 1, 8, 8, 8) {}
  JUMAR_INLINE BinaryRepeatParams(int64_t dstBlk, int64_t src0Blk, int64_t src1Blk, int64_t dstRep, int64_t src0Rep,
                                  int64_t src1Rep)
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
};

struct CopyRepeatParams {
  JUMAR_INLINE CopyRepeatParams() : CopyRepeatParams(0, 0, 8, 8) {}
  JUMAR_INLINE CopyRepeatParams(int64_t dstBlk, int64_t srcBlk, int64_t dstRep, int64_t srcRep)
      : dstStride(dstBlk), srcStride(srcBlk), dstRepeatSize(dstRep), srcRepeatSize(srcRep) {}

  int64_t dstStride, srcStride, dstRepeatSize, srcRepeatSize;
};

// The mask register.

JUMAR_INLINE void SetMaskCount() { jumar_core()->mask.counter = true; }
JUMAR_INLINE void SetMaskNorm() { jumar_core()->mask.counter = false; }

template <typename T, MaskMode mode = MaskMode::NORMAL>
JUMAR_INLINE void SetVectorMask(uint64_t maskHigh, uint64_t maskLow) {
  abi::MaskRegister& mask = jumar_core()->mask;
  mask = {mask.counter, jumar::MaskMode::Bits, static_cast<int64_t>(maskLow), static_cast<int64_t>(maskHigh)};
}
template <typename T, MaskMode mode = MaskMode::NORMAL>
JUMAR_INLINE void SetVectorMask(int32_t len) {
  abi::MaskRegister& mask = jumar_core()->mask;
  mask = {mask.counter, jumar::MaskMode::Lanes, len, 0};
}
JUMAR_INLINE void ResetMask() { SetVectorMask<uint16_t>(UINT64_MAX, UINT64_MAX); }

// Both overloads of a call. `PARAMETERS` and `OPERANDS` are in parentheses; what follows them is the scalar and the
// mode.
#define JUMAR_LIST(...) __VA_ARGS__
#define JUMAR_VECTOR_CALL(name, op, TYPES, Count, Params, PARAMETERS, OPERANDS, ...)                             \
  template <JUMAR_LIST TYPES>                                                                                    \
  JUMAR_CALL void name(JUMAR_LIST PARAMETERS, Count count) {                                                     \
    abi::issue_counted(JUMAR_SITE, jumar::Op::op, {JUMAR_LIST OPERANDS}, count, __VA_ARGS__);                    \
  }                                                                                                              \
  template <JUMAR_LIST TYPES, bool isSetMask = true>                                                             \
  JUMAR_CALL void name(JUMAR_LIST PARAMETERS, const abi::Mask& mask, int64_t repeatTime, const Params& params) { \
    abi::issue_repeated(JUMAR_SITE, jumar::Op::op, {JUMAR_LIST OPERANDS}, isSetMask, mask, repeatTime, params,   \
                        __VA_ARGS__);                                                                            \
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
JUMAR_BINARY(And)
JUMAR_BINARY(Or)
JUMAR_BINARY(MulAddDst)
#undef JUMAR_BINARY

#define JUMAR_WITH_SCALAR(name)                                                                          \
  JUMAR_VECTOR_CALL(name, name, (typename T), const int32_t&, UnaryRepeatParams,                         \
                    (const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar), (dst, src), \
                    abi::bits_of(scalar))
JUMAR_WITH_SCALAR(Adds)
JUMAR_WITH_SCALAR(Muls)
JUMAR_WITH_SCALAR(Maxs)
JUMAR_WITH_SCALAR(Mins)
JUMAR_WITH_SCALAR(LeakyRelu)
JUMAR_WITH_SCALAR(Axpy)
JUMAR_WITH_SCALAR(ShiftLeft)
JUMAR_WITH_SCALAR(ShiftRight)
#undef JUMAR_WITH_SCALAR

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
#undef JUMAR_UNARY

JUMAR_VECTOR_CALL(Cast, Cast, (typename T, typename U), uint32_t, UnaryRepeatParams,
                  (const LocalTensor<T>& dst, const LocalTensor<U>& src, const RoundMode& mode), (dst, src), 0,
                  static_cast<int64_t>(mode))
JUMAR_VECTOR_CALL(Compare, Compare, (typename T, typename U), uint32_t, BinaryRepeatParams,
                  (const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode),
                  (dst, src0, src1), 0, static_cast<int64_t>(mode))
JUMAR_VECTOR_CALL(CompareScalar, CompareScalar, (typename T, typename U), uint32_t, UnaryRepeatParams,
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
#undef JUMAR_VECTOR_CALL
#undef JUMAR_LIST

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

JUMAR_CALL void SetDeqScale(half scale) {
  abi::issue(JUMAR_SITE, jumar::Op::SetDeqScale, {}, {{jumar::scalar::kValue, abi::bits_of(scale)}});
}

}  // namespace AscendC
