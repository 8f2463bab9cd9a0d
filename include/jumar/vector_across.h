/// Vector calls that move data across lanes: broadcasts, gathers and transposes.
#pragma once

#include "jumar/constants.h"
#include "jumar/sync.h"

namespace AscendC {
struct GatherMaskParams;
struct TransDataTo5HDParams;
struct TransposeParamsExt;
}  // namespace AscendC

extern "C" {
/// Under the mask register, and the core keeps the count. `bits` is null for a built-in `pattern`.
void jumar_gather_mask(const void* site, const jumar::abi::Operand* dst, const jumar::abi::Operand* src,
                       const jumar::abi::Operand* bits, int pattern, const AscendC::GatherMaskParams* params);
/// `places` has the 16 destinations, then the 16 sources.
void jumar_transpose_lists(const void* site, const jumar::abi::Operand* places,
                           const AscendC::TransDataTo5HDParams* params);
void jumar_transpose(const void* site, const jumar::abi::Operand* dst, const jumar::abi::Operand* src,
                     const jumar::abi::Operand* work, const AscendC::TransposeParamsExt* params);
}

namespace jumar::abi {

/// The count is in a register, and the scalar unit cannot have it before the instruction is done.
JUMAR_INLINE uint64_t kept_count(const void* site) {
  hand_over(site, Pipe::V, Pipe::S);
  return jumar_core()->kept;
}

JUMAR_INLINE void gather_mask(const void* site, const Operand& dst, const Operand& src, const Operand* bits,
                              int pattern, bool is_counted, uint32_t mask, const AscendC::GatherMaskParams& params) {
  jumar_core()->mask = {is_counted, MaskMode::Bits, mask, 0};
  jumar_gather_mask(site, &dst, &src, bits, pattern, &params);
  jumar_core()->mask.counter = false;
}

/// Each list holds what GetPhyAddr gave, or raw pointers.
template <typename Address>
JUMAR_INLINE void transpose_addresses(const void* site, Type type, const Address* dst, const Address* src,
                                      const AscendC::TransDataTo5HDParams& params) {
  Operand places[2][AscendC::NCHW_CONV_ADDR_LIST_SIZE];
  for (int i = 0; i < AscendC::NCHW_CONV_ADDR_LIST_SIZE; ++i) {
    places[0][i] = {Memory::UB, type, static_cast<uint32_t>(bits_of(dst[i]))};
    places[1][i] = {Memory::UB, type, static_cast<uint32_t>(bits_of(src[i]))};
  }
  jumar_transpose_lists(site, places[0], &params);
}

}  // namespace jumar::abi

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

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
inline constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V2;

/// Patterns 1 and 2 keep one element in two, 3 to 6 one in four, and 7 all. With `reduceMode`, a repeat has `mask`
/// elements.
template <typename T, GatherMaskMode = defaultGatherMaskMode>
JUMAR_CALL void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0, uint8_t src1Pattern, bool reduceMode,
                           uint32_t mask, const GatherMaskParams& params, uint64_t& rsvdCnt) {
  abi::gather_mask(JUMAR_SITE, dst, src0, nullptr, src1Pattern, reduceMode, mask, params);
  rsvdCnt = jumar_core()->kept;  // Kernels seldom read this one, and then nothing waits for it.
}
template <typename T, typename U, GatherMaskMode = defaultGatherMaskMode>
JUMAR_CALL void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<U>& src1Pattern,
                           bool reduceMode, uint32_t mask, const GatherMaskParams& params, uint64_t& rsvdCnt) {
  abi::gather_mask(JUMAR_SITE, dst, src0, &src1Pattern, 0, reduceMode, mask, params);
  rsvdCnt = abi::kept_count(JUMAR_SITE);
}

// Transposes.

/// Of 16 by 16 elements of 16 bits, whatever they mean.
template <typename T>
JUMAR_CALL void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
  constexpr abi::Type kType = sizeof(T) == 2 ? abi::Type::U16 : abi::kTypeOf<T>;
  abi::issue(JUMAR_SITE, jumar::Op::Transpose, {abi::retyped(dst, kType), abi::retyped(src, kType)});
}

// clang-format off
enum class TransposeType : uint8_t {
  TRANSPOSE_TYPE_NONE, TRANSPOSE_NZ2ND_0213, TRANSPOSE_NZ2NZ_0213, TRANSPOSE_NZ2NZ_012_WITH_N,
  TRANSPOSE_NZ2ND_012_WITH_N, TRANSPOSE_NZ2ND_012_WITHOUT_N, TRANSPOSE_NZ2NZ_012_WITHOUT_N, TRANSPOSE_ND2ND_ONLY,
  TRANSPOSE_ND_UB_GM, TRANSPOSE_GRAD_ND_UB_GM, TRANSPOSE_ND2ND_B16, TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW,
};
// clang-format on

struct TransposeParamsExt {
  int64_t nSize = 0, cSize = 0, hSize = 0, wSize = 0;
  TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;

  TransposeParamsExt() = default;
  JUMAR_INLINE constexpr TransposeParamsExt(int64_t n, int64_t c, int64_t h, int64_t w, TransposeType type)
      : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}
};

template <typename T>
JUMAR_CALL void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                          const LocalTensor<uint8_t>& sharedTmpBuffer, const TransposeParamsExt& params) {
  jumar_transpose(JUMAR_SITE, &dst, &src, &sharedTmpBuffer, &params);
}

struct TransDataTo5HDParams {
  JUMAR_INLINE constexpr TransDataTo5HDParams() : TransDataTo5HDParams(false, false, 1, 0, 0) {}
  JUMAR_INLINE constexpr TransDataTo5HDParams(bool dstHigh, bool srcHigh, int64_t repeats, int64_t dstRep,
                                              int64_t srcRep)
      : dstHighHalf(dstHigh), srcHighHalf(srcHigh), repeatTimes(repeats), dstRepStride(dstRep), srcRepStride(srcRep) {}

  bool dstHighHalf, srcHighHalf;
  int64_t repeatTimes, dstRepStride, srcRepStride;
};

template <typename T>
JUMAR_CALL void TransDataTo5HD(const LocalTensor<T> (&dstList)[NCHW_CONV_ADDR_LIST_SIZE],
                               const LocalTensor<T> (&srcList)[NCHW_CONV_ADDR_LIST_SIZE],
                               const TransDataTo5HDParams& params) {
  abi::Operand places[2][NCHW_CONV_ADDR_LIST_SIZE];
  for (int i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; ++i) places[0][i] = dstList[i], places[1][i] = srcList[i];
  jumar_transpose_lists(JUMAR_SITE, places[0], &params);
}
template <typename T>
JUMAR_CALL void TransDataTo5HD(const uint64_t* dstList, const uint64_t* srcList, const TransDataTo5HDParams& params) {
  abi::transpose_addresses(JUMAR_SITE, abi::kTypeOf<T>, dstList, srcList, params);
}
template <typename T>
JUMAR_CALL void TransDataTo5HD(const LocalTensor<uint64_t>& dst, const LocalTensor<uint64_t>& src,
                               const TransDataTo5HDParams& params) {
  JUMAR_COMPOSED;
  uint64_t lists[2][NCHW_CONV_ADDR_LIST_SIZE];
  for (int i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; ++i) lists[0][i] = dst.GetValue(i), lists[1][i] = src.GetValue(i);
  abi::hand_over(nullptr, abi::Pipe::S, abi::Pipe::V);
  TransDataTo5HD<T>(lists[0], lists[1], params);
}

}  // namespace AscendC
