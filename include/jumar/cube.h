/// The cube: loading its operands, multiplying, and writing results out.
#pragma once

#include "jumar/tensor.h"

enum QuantMode_t { NoQuant, F322F16, F322BF16 };

namespace AscendC {

struct Nd2NzParams {
  JUMAR_INLINE Nd2NzParams() : Nd2NzParams(0, 0, 0, 0, 0, 0, 0, 0) {}
  JUMAR_INLINE Nd2NzParams(int64_t matrices, int64_t rows, int64_t columns, int64_t srcMatrix, int64_t srcRow,
                           int64_t dstC0, int64_t dstRow, int64_t dstMatrix)
      : ndNum(matrices),
        nValue(rows),
        dValue(columns),
        srcNdMatrixStride(srcMatrix),
        srcDValue(srcRow),
        dstNzC0Stride(dstC0),
        dstNzNStride(dstRow),
        dstNzMatrixStride(dstMatrix) {}

  int64_t ndNum, nValue, dValue, srcNdMatrixStride, srcDValue, dstNzC0Stride, dstNzNStride, dstNzMatrixStride;
};

template <typename T>
JUMAR_CALL void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& params) {
  using namespace jumar::nd2nz;
  abi::issue(JUMAR_SITE, jumar::Op::Nd2Nz, {dst, src},
             {{kMatrices, params.ndNum},
              {kRows, params.nValue},
              {kColumns, params.dValue},
              {kSrcMatrixStride, params.srcNdMatrixStride},
              {kSrcRowStride, params.srcDValue},
              {kDstC0Stride, params.dstNzC0Stride},
              {kDstRowStride, params.dstNzNStride},
              {kDstMatrixStride, params.dstNzMatrixStride}});
}

template <typename T>
struct InitConstValueParams {
  JUMAR_INLINE InitConstValueParams() : InitConstValueParams(0, 0, 0, T()) {}
  JUMAR_INLINE InitConstValueParams(int64_t repeats, int64_t blocks, int64_t gap, T value)
      : repeatTimes(repeats), blockNum(blocks), dstGap(gap), initValue(value) {}

  int64_t repeatTimes, blockNum, dstGap;
  T initValue;
};

template <typename T>
JUMAR_CALL void InitConstValue(const LocalTensor<T>& dst, const InitConstValueParams<T>& params) {
  using namespace jumar::fill;
  abi::issue(JUMAR_SITE, jumar::Op::InitConstValue, {dst},
             {{kRepeat, params.repeatTimes},
              {kLength, params.blockNum},
              {kGap, params.dstGap},
              {kValue, abi::bits_of(params.initValue)}});
}

struct LoadData2DParams {
  JUMAR_INLINE LoadData2DParams() : LoadData2DParams(0, 0, 0, 0, 0, false, 0) {}
  JUMAR_INLINE LoadData2DParams(int64_t start, int64_t repeats, int64_t stride, int64_t sidIn, int64_t gap,
                                bool transpose, int64_t addressMode)
      : startIndex(start),
        repeatTimes(repeats),
        srcStride(stride),
        sid(sidIn),
        dstGap(gap),
        addrMode(addressMode),
        ifTranspose(transpose) {}

  int64_t startIndex, repeatTimes, srcStride, sid, dstGap, addrMode;
  bool ifTranspose;
};

/// From L1 or GM.
template <typename T>
JUMAR_CALL void LoadData(const LocalTensor<T>& dst, const abi::Tensor<T>& src, const LoadData2DParams& params) {
  using namespace jumar::load;
  if (params.addrMode != 0) jumar_not_implemented(JUMAR_SITE, "LoadData with descending addresses");
  abi::issue(JUMAR_SITE, jumar::Op::LoadData, {dst, src},
             {{kStartIndex, params.startIndex},
              {kRepeat, params.repeatTimes},
              {kSrcStride, params.srcStride},
              {kDstGap, params.dstGap},
              {kTranspose, params.ifTranspose}});
}

struct LoadData2dTransposeParams {
  JUMAR_INLINE LoadData2dTransposeParams() : LoadData2dTransposeParams(0, 0, 0, 0, 0) {}
  JUMAR_INLINE LoadData2dTransposeParams(int64_t start, int64_t repeats, int64_t stride, int64_t gap,
                                         int64_t fractalGap)
      : startIndex(start), repeatTimes(repeats), srcStride(stride), dstGap(gap), dstFracGap(fractalGap) {}

  int64_t startIndex, repeatTimes, srcStride, dstGap, dstFracGap;
};

template <typename T>
JUMAR_CALL void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                      const LoadData2dTransposeParams& params) {
  using namespace jumar::load;
  abi::issue(JUMAR_SITE, jumar::Op::LoadDataWithTranspose, {dst, src},
             {{kStartIndex, params.startIndex},
              {kRepeat, params.repeatTimes},
              {kSrcStride, params.srcStride},
              {kDstGap, params.dstGap},
              {kDstFractalGap, params.dstFracGap}});
}

struct MmadParams {
  JUMAR_INLINE MmadParams() : MmadParams(0, 0, 0, 0, false, true) {}
  JUMAR_INLINE MmadParams(int64_t rows, int64_t columns, int64_t depth, int64_t unit, bool fromBias, bool fromZero)
      : m(rows), n(columns), k(depth), unitFlag(unit), cmatrixSource(fromBias), cmatrixInitVal(fromZero) {}

  int64_t m, n, k, unitFlag;
  bool cmatrixSource, cmatrixInitVal;
  bool kDirectionAlign = false;
};

template <typename T, typename U, typename S>
JUMAR_CALL void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
                     const MmadParams& params) {
  using namespace jumar::mmad;
  if (params.unitFlag != 0) jumar_not_implemented(JUMAR_SITE, "Mmad with unitFlag");
  if (params.cmatrixSource) jumar_not_implemented(JUMAR_SITE, "Mmad that starts from the bias table");
  abi::issue(JUMAR_SITE, jumar::Op::Mmad, {dst, fm, filter},
             {{kM, params.m},
              {kN, params.n},
              {kK, params.k},
              {kInit, params.cmatrixInitVal},
              {kAlignK, params.kDirectionAlign}});
}

struct FixpipeParamsV220 {
  JUMAR_INLINE FixpipeParamsV220(int64_t columns = 0, int64_t rows = 0, int64_t src = 0, int64_t dst = 0,
                                 bool relu = false)
      : nSize(columns), mSize(rows), srcStride(src), dstStride(dst), reluEn(relu) {}

  int64_t nSize, mSize, srcStride, dstStride;
  bool reluEn;
  QuantMode_t quantPre = NoQuant;
};

/// To row-major GM.
template <typename T, typename U>
JUMAR_CALL void Fixpipe(const GlobalTensor<T>& dst, const LocalTensor<U>& src, const FixpipeParamsV220& params) {
  using namespace jumar::fixpipe;
  if (params.quantPre != (__is_same(T, half) ? F322F16 : __is_same(T, bfloat16_t) ? F322BF16 : NoQuant)) {
    jumar_not_implemented(JUMAR_SITE, "Fixpipe whose quantPre does not match the type of its destination");
  }
  abi::issue(JUMAR_SITE, jumar::Op::Fixpipe, {dst, src},
             {{kColumns, params.nSize},
              {kRows, params.mSize},
              {kSrcStride, params.srcStride},
              {kDstStride, params.dstStride},
              {kRelu, params.reluEn}});
}

}  // namespace AscendC
