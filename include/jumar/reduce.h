/// Reductions: of each repeat or block, which are instructions, and of a whole tensor, which the library composes.
#pragma once

#include "jumar/vector.h"

extern "C" {
/// ReduceSum, ReduceMax or ReduceMin, as `op` is the matching WholeReduce. A `mask` in Count mode is the count form.
void jumar_reduce(const void* site, jumar::Op op, const jumar::abi::Operand* dst, const jumar::abi::Operand* src,
                  const jumar::abi::Operand* work, const jumar::abi::Mask* mask, int64_t repeats, int64_t src_repeat,
                  bool with_index);
/// ReduceSum of `count` elements, or of as many as the mask register counts if that is negative.
void jumar_sum(const void* site, const jumar::abi::Operand* dst, const jumar::abi::Operand* src, int64_t count);
/// Of the latest WholeReduceMax or WholeReduceMin: the value's bits, and its index above bit 32.
uint64_t jumar_latest_extreme(const void* site);
}

namespace jumar::abi {

/// Where WholeReduceSum accumulates.
JUMAR_INLINE Operand sum_register(Type type) { return {Memory::VR, type, 32, 32, 64, false, 0}; }

JUMAR_INLINE void accumulate(const void* site, const Operand& src, bool sets_mask, const Mask& mask, int64_t repeats,
                             int64_t src_block, int64_t src_repeat) {
  jumar_core()->sum_type = src.type;
  issue_repeated(site, Op::WholeReduceSum, {sum_register(src.type), src}, sets_mask, mask, repeats,
                 {1, 1, src_block, src_repeat}, 0, 1);
}
JUMAR_INLINE uint64_t accumulated(const void* site) { return get_value(site, sum_register(jumar_core()->sum_type), 0); }

}  // namespace jumar::abi

namespace AscendC {

enum class ReduceOrder : uint8_t { ORDER_ONLY_VALUE, ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_INDEX };
enum class ReduceType : uint8_t { SUM, MAX, MIN };

#define JUMAR_STRIDES int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride
#define JUMAR_REDUCE(op, mode)                                                 \
  abi::issue_repeated(JUMAR_SITE, op, {dst, src}, isSetMask, mask, repeatTime, \
                      {1, dstRepStride, srcBlkStride, srcRepStride}, 0, static_cast<int64_t>(mode))

template <typename T, bool isSetMask = true>
JUMAR_CALL void WholeReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const abi::Mask& mask,
                               int32_t repeatTime, JUMAR_STRIDES) {
  JUMAR_REDUCE(jumar::Op::WholeReduceSum, 0);
}
template <typename T, bool isSetMask = true>
JUMAR_CALL void RepeatReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeatTime,
                                const abi::Mask& mask, int32_t /*dstBlkStride*/, int32_t srcBlkStride,
                                int32_t dstRepStride, int32_t srcRepStride) {
  JUMAR_REDUCE(jumar::Op::WholeReduceSum, 0);
}

#define JUMAR_WHOLE_EXTREME(name)                                                                               \
  template <typename T, bool isSetMask = true>                                                                  \
  JUMAR_CALL void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const abi::Mask& mask,             \
                       int32_t repeatTime, JUMAR_STRIDES, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) { \
    JUMAR_REDUCE(jumar::Op::name, order);                                                                       \
  }
JUMAR_WHOLE_EXTREME(WholeReduceMax)
JUMAR_WHOLE_EXTREME(WholeReduceMin)
#undef JUMAR_WHOLE_EXTREME

// Alone among vector calls, these take their repeats before their mask.
#define JUMAR_BLOCK_REDUCE(name)                                                                 \
  template <typename T, bool isSetMask = true>                                                   \
  JUMAR_CALL void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeatTime, \
                       const abi::Mask& mask, JUMAR_STRIDES) {                                   \
    JUMAR_REDUCE(jumar::Op::name, 0);                                                            \
  }
JUMAR_BLOCK_REDUCE(BlockReduceSum)
JUMAR_BLOCK_REDUCE(BlockReduceMax)
JUMAR_BLOCK_REDUCE(BlockReduceMin)
JUMAR_BLOCK_REDUCE(PairReduceSum)
#undef JUMAR_BLOCK_REDUCE

// The newer names.
template <ReduceType type, typename T, typename U, bool isSetMask = true>
JUMAR_CALL void ReduceRepeat(const LocalTensor<T>& dst, const LocalTensor<U>& src, const abi::Mask& mask,
                             int32_t repeatTime, JUMAR_STRIDES, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {
  constexpr jumar::Op kOps[] = {jumar::Op::WholeReduceSum, jumar::Op::WholeReduceMax, jumar::Op::WholeReduceMin};
  JUMAR_REDUCE(kOps[static_cast<int>(type)], type == ReduceType::SUM ? ReduceOrder::ORDER_ONLY_VALUE : order);
}
template <ReduceType type, typename T, typename U, bool isSetMask = true>
JUMAR_CALL void ReduceDataBlock(const LocalTensor<T>& dst, const LocalTensor<U>& src, const abi::Mask& mask,
                                int32_t repeatTime, JUMAR_STRIDES) {
  constexpr jumar::Op kOps[] = {jumar::Op::BlockReduceSum, jumar::Op::BlockReduceMax, jumar::Op::BlockReduceMin};
  JUMAR_REDUCE(kOps[static_cast<int>(type)], 0);
}
template <ReduceType type, typename T, typename U, bool isSetMask = true>
JUMAR_CALL void ReducePairElem(const LocalTensor<T>& dst, const LocalTensor<U>& src, const abi::Mask& mask,
                               int32_t repeatTime, JUMAR_STRIDES) {
  static_assert(type == ReduceType::SUM, "pairs can only be added");
  JUMAR_REDUCE(jumar::Op::PairReduceSum, 0);
}
#undef JUMAR_REDUCE
#undef JUMAR_STRIDES

// Of a whole tensor.

template <typename T, bool isSetMask = true>
JUMAR_CALL void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                          const LocalTensor<T>& /*sharedTmpBuffer*/, int32_t count) {
  jumar_sum(JUMAR_SITE, &dst, &src, isSetMask ? static_cast<uint32_t>(count) : int64_t{-1});
}
template <typename T>
JUMAR_CALL void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& sharedTmpBuffer,
                          const abi::Mask& mask, int32_t repeatTime, int32_t srcRepStride) {
  jumar_reduce(JUMAR_SITE, jumar::Op::WholeReduceSum, &dst, &src, &sharedTmpBuffer, &mask, repeatTime, srcRepStride,
               false);
}

#define JUMAR_EXTREME(name)                                                                                         \
  template <typename T>                                                                                             \
  JUMAR_CALL void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& sharedTmpBuffer, \
                       int32_t count, bool calIndex = false) {                                                      \
    const abi::Mask mask = abi::Mask::counting(count);                                                              \
    jumar_reduce(JUMAR_SITE, jumar::Op::Whole##name, &dst, &src, &sharedTmpBuffer, &mask, 1, 8, calIndex);          \
  }                                                                                                                 \
  template <typename T>                                                                                             \
  JUMAR_CALL void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& sharedTmpBuffer, \
                       const abi::Mask& mask, int32_t repeatTime, int32_t srcRepStride, bool calIndex = false) {    \
    jumar_reduce(JUMAR_SITE, jumar::Op::Whole##name, &dst, &src, &sharedTmpBuffer, &mask, repeatTime, srcRepStride, \
                 calIndex);                                                                                         \
  }
JUMAR_EXTREME(ReduceMax)
JUMAR_EXTREME(ReduceMin)
#undef JUMAR_EXTREME

// The result registers, by their older and newer names. An index comes as the bits of a T.

#define JUMAR_RESULT_CALLS(Sum, Extreme)                         \
  template <typename T = int64_t>                                \
  JUMAR_CALL T Sum() {                                           \
    return abi::from_bits<T>(abi::accumulated(JUMAR_SITE));      \
  }                                                              \
  template <typename T>                                          \
  JUMAR_CALL void Extreme(T& value) {                            \
    value = abi::from_bits<T>(jumar_latest_extreme(JUMAR_SITE)); \
  }                                                              \
  template <typename T>                                          \
  JUMAR_CALL void Extreme(T& value, T& index) {                  \
    const uint64_t both = jumar_latest_extreme(JUMAR_SITE);      \
    value = abi::from_bits<T>(both);                             \
    index = abi::from_bits<T>(both >> 32);                       \
  }
JUMAR_RESULT_CALLS(GetAccVal, GetReduceMaxMinCount)
JUMAR_RESULT_CALLS(GetReduceRepeatSumSpr, GetReduceRepeatMaxMinSpr)
#undef JUMAR_RESULT_CALLS

}  // namespace AscendC
