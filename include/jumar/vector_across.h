/// Vector calls that move data across lanes: reductions, broadcasts, gathers and sorts.
#pragma once

#include "jumar/tensor.h"

namespace AscendC {

enum class ReduceOrder : uint8_t { ORDER_ONLY_VALUE, ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_INDEX };

template <typename T, bool isSetMask = true>
JUMAR_CALL void WholeReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const abi::Mask& mask,
                               int32_t repeatTime, int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride) {
  abi::issue_repeated(JUMAR_SITE, jumar::Op::WholeReduceSum, {dst, src}, isSetMask, mask, repeatTime,
                      {1, dstRepStride, srcBlkStride, srcRepStride});
}

#define JUMAR_WHOLE_EXTREME(name)                                                                            \
  template <typename T, bool isSetMask = true>                                                               \
  JUMAR_CALL void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const abi::Mask& mask,          \
                       int32_t repeatTime, int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride, \
                       ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {                                 \
    abi::issue_repeated(JUMAR_SITE, jumar::Op::name, {dst, src}, isSetMask, mask, repeatTime,                \
                        {1, dstRepStride, srcBlkStride, srcRepStride}, 0, static_cast<int64_t>(order));      \
  }
JUMAR_WHOLE_EXTREME(WholeReduceMax)
JUMAR_WHOLE_EXTREME(WholeReduceMin)
#undef JUMAR_WHOLE_EXTREME

// Alone among vector calls, these take their repeats before their mask.
#define JUMAR_BLOCK_REDUCE(name)                                                                                  \
  template <typename T, bool isSetMask = true>                                                                    \
  JUMAR_CALL void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeatTime,                  \
                       const abi::Mask& mask, int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride) { \
    abi::issue_repeated(JUMAR_SITE, jumar::Op::name, {dst, src}, isSetMask, mask, repeatTime,                     \
                        {1, dstRepStride, srcBlkStride, srcRepStride});                                           \
  }
JUMAR_BLOCK_REDUCE(BlockReduceSum)
JUMAR_BLOCK_REDUCE(BlockReduceMax)
JUMAR_BLOCK_REDUCE(BlockReduceMin)
#undef JUMAR_BLOCK_REDUCE

struct BrcbRepeatParams {
  JUMAR_INLINE BrcbRepeatParams() : BrcbRepeatParams(1, 8) {}
  JUMAR_INLINE BrcbRepeatParams(int64_t dstBlk, int64_t dstRep) : dstBlkStride(dstBlk), dstRepStride(dstRep) {}

  int64_t dstBlkStride, dstRepStride;
};
struct GatherRepeatParams : BrcbRepeatParams {
  using BrcbRepeatParams::BrcbRepeatParams;
};

template <typename T>
JUMAR_CALL void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t repeatTime,
                     const BrcbRepeatParams& params) {
  using namespace jumar::vec;
  abi::issue(JUMAR_SITE, jumar::Op::Brcb, {dst, src},
             {{kRepeat, repeatTime}, {kDstBlock, params.dstBlkStride}, {kDstRepeat, params.dstRepStride}});
}

template <typename T>
JUMAR_CALL void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offset,
                        int64_t repeatTime, const GatherRepeatParams& params) {
  using namespace jumar::vec;
  abi::issue(JUMAR_SITE, jumar::Op::Gatherb, {dst, src, offset},
             {{kRepeat, repeatTime}, {kDstBlock, params.dstBlkStride}, {kDstRepeat, params.dstRepStride}});
}

template <typename T>
JUMAR_CALL void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& srcOffset,
                       int64_t srcBaseOffset, uint32_t count) {
  abi::issue_counted(JUMAR_SITE, jumar::Op::Gather, {dst, src, srcOffset}, count, srcBaseOffset);
}
template <typename T>
JUMAR_CALL void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& srcOffset,
                       int64_t srcBaseOffset, const abi::Mask& mask, int64_t repeatTime, int64_t dstRepStride) {
  abi::issue_repeated(JUMAR_SITE, jumar::Op::Gather, {dst, src, srcOffset}, true, mask, repeatTime, {1, dstRepStride},
                      srcBaseOffset);
}

struct GatherMaskParams {
  JUMAR_INLINE GatherMaskParams() : GatherMaskParams(1, 0, 8, 8) {}
  JUMAR_INLINE GatherMaskParams(int64_t src0Blk, int64_t repeats, int64_t src0Rep, int64_t src1Rep)
      : src0BlockStride(src0Blk), repeatTimes(repeats), src0RepeatStride(src0Rep), src1RepeatStride(src1Rep) {}

  int64_t src0BlockStride, repeatTimes, src0RepeatStride, src1RepeatStride;
};

/// Patterns 1 and 2 keep one element in two, 3 to 6 one in four, and 7 all.
template <typename T>
JUMAR_CALL void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0, uint8_t src1Pattern, bool reduceMode,
                           uint32_t /*mask*/, const GatherMaskParams& params, uint64_t& rsvdCnt) {
  using namespace jumar::vec;
  if (reduceMode) jumar_not_implemented(JUMAR_SITE, "GatherMask in counter mode");
  abi::issue(JUMAR_SITE, jumar::Op::GatherMask, {dst, src0},
             {{kRepeat, params.repeatTimes},
              {kSrc0Block, params.src0BlockStride},
              {kSrc0Repeat, params.src0RepeatStride},
              {kMode, src1Pattern - 1}});
  rsvdCnt = params.repeatTimes * (256 / sizeof(T)) / (src1Pattern <= 2 ? 2 : src1Pattern <= 6 ? 4 : 1);
}

template <typename T>
JUMAR_CALL void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
  abi::issue(JUMAR_SITE, jumar::Op::Transpose, {dst, src});
}

template <typename T>
JUMAR_CALL void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<uint32_t>& src1,
                       int32_t repeatTime) {
  abi::issue(JUMAR_SITE, jumar::Op::Sort32, {dst, src0, src1}, {{jumar::vec::kRepeat, repeatTime}});
}

template <typename T>
struct MrgSortSrcList {
  MrgSortSrcList() = default;
  JUMAR_INLINE MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second, const LocalTensor<T>& third,
                              const LocalTensor<T>& fourth)
      : src1(first), src2(second), src3(third), src4(fourth) {}

  LocalTensor<T> src1, src2, src3, src4;
};

struct MrgSort4Info {
  JUMAR_INLINE MrgSort4Info(const uint16_t lengths[4], bool suspend, int64_t valid, int64_t repeats)
      : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
        ifExhaustedSuspension(suspend),
        validBit(valid),
        repeatTimes(repeats) {}

  int64_t elementLengths[4];
  bool ifExhaustedSuspension;
  int64_t validBit, repeatTimes;
};

template <typename T>
JUMAR_CALL void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& params) {
  using namespace jumar::merge;
  if (params.ifExhaustedSuspension) jumar_not_implemented(JUMAR_SITE, "MrgSort that stops at an exhausted list");
  const bool first_lists = (params.validBit & (params.validBit + 1)) == 0;  // any other choice is out of range
  abi::issue(JUMAR_SITE, jumar::Op::MrgSort, {dst, src.src1, src.src2, src.src3, src.src4},
             {{kLength0, params.elementLengths[0]},
              {kLength1, params.elementLengths[1]},
              {kLength2, params.elementLengths[2]},
              {kLength3, params.elementLengths[3]},
              {kWays, first_lists ? __builtin_popcountll(params.validBit) : 0},
              {kRepeat, params.repeatTimes}});
}

}  // namespace AscendC
