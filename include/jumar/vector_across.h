/// Vector calls that move data across lanes: broadcasts, gathers and transposes.
#pragma once

#include "jumar/tensor.h"

namespace AscendC {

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

}  // namespace AscendC
