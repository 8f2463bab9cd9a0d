/// Copies between GM, UB and L1, and the atomic mode of those that end in GM.
#pragma once

#include "jumar/tensor.h"

namespace AscendC {

struct DataCopyParams {
  JUMAR_INLINE DataCopyParams() : DataCopyParams(1, 0, 0, 0) {}
  JUMAR_INLINE DataCopyParams(int64_t count, int64_t len, int64_t srcGap, int64_t dstGap)
      : blockCount(count), blockLen(len), srcStride(srcGap), dstStride(dstGap) {}

  int64_t blockCount, blockLen, srcStride, dstStride;
};

struct DataCopyExtParams {
  JUMAR_INLINE DataCopyExtParams() : DataCopyExtParams(1, 0, 0, 0, 0) {}
  JUMAR_INLINE DataCopyExtParams(int64_t count, int64_t len, int64_t srcGap, int64_t dstGap, int64_t reserved)
      : blockCount(count), blockLen(len), srcStride(srcGap), dstStride(dstGap), rsv(reserved) {}

  int64_t blockCount, blockLen, srcStride, dstStride, rsv;
};

template <typename T>
struct DataCopyPadExtParams {
  JUMAR_INLINE DataCopyPadExtParams() : DataCopyPadExtParams(false, 0, 0, T()) {}
  JUMAR_INLINE DataCopyPadExtParams(bool pad, int64_t left, int64_t right, T value)
      : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}

  bool isPad;
  int64_t leftPadding, rightPadding;
  T paddingValue;
};

#define JUMAR_BURST_FIELDS(params)                                                  \
  {jumar::dma::kBursts, params.blockCount}, {jumar::dma::kLength, params.blockLen}, \
      {jumar::dma::kSrcGap, params.srcStride}, {                                    \
    jumar::dma::kDstGap, params.dstStride                                           \
  }

#define JUMAR_DATA_COPY(Dst, Src)                                                                \
  template <typename T>                                                                          \
  JUMAR_CALL void DataCopy(const Dst<T>& dst, const Src<T>& src, uint32_t count) {               \
    abi::issue(JUMAR_SITE, jumar::Op::DataCopy, {dst, src}, {{jumar::dma::kElements, count}});   \
  }                                                                                              \
  template <typename T>                                                                          \
  JUMAR_CALL void DataCopy(const Dst<T>& dst, const Src<T>& src, const DataCopyParams& params) { \
    abi::issue(JUMAR_SITE, jumar::Op::DataCopy, {dst, src}, {JUMAR_BURST_FIELDS(params)});       \
  }
JUMAR_DATA_COPY(LocalTensor, GlobalTensor)
JUMAR_DATA_COPY(GlobalTensor, LocalTensor)
JUMAR_DATA_COPY(LocalTensor, LocalTensor)
#undef JUMAR_DATA_COPY

template <typename T>
JUMAR_CALL void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyExtParams& params,
                            const DataCopyPadExtParams<T>& pad) {
  using namespace jumar::dma;
  abi::issue(JUMAR_SITE, jumar::Op::DataCopyPadIn, {dst, src},
             {JUMAR_BURST_FIELDS(params),
              {kIsPad, pad.isPad},
              {kLeftPad, pad.leftPadding},
              {kRightPad, pad.rightPadding},
              {kPadValue, abi::bits_of(pad.paddingValue)}});
}
template <typename T>
JUMAR_CALL void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyExtParams& params) {
  abi::issue(JUMAR_SITE, jumar::Op::DataCopyPadOut, {dst, src}, {JUMAR_BURST_FIELDS(params)});
}
#undef JUMAR_BURST_FIELDS

}  // namespace AscendC

namespace jumar::abi {

JUMAR_INLINE void set_atomic(const void* site, AtomicMode mode, Type type = Type::F32) {
  jumar_core()->atomic = mode != AtomicMode::None;
  issue(site, Op::SetAtomic, {},
        {{atomic::kMode, static_cast<int64_t>(mode)}, {atomic::kDType, static_cast<int64_t>(type)}});
}

}  // namespace jumar::abi

namespace AscendC {

JUMAR_CALL void SetAtomicNone() { abi::set_atomic(JUMAR_SITE, jumar::AtomicMode::None); }
template <typename T>
JUMAR_CALL void SetAtomicAdd() {
  abi::set_atomic(JUMAR_SITE, jumar::AtomicMode::Add, abi::kTypeOf<T>);
}
template <typename T>
JUMAR_CALL void SetAtomicMax() {
  abi::set_atomic(JUMAR_SITE, jumar::AtomicMode::Max, abi::kTypeOf<T>);
}
template <typename T>
JUMAR_CALL void SetAtomicMin() {
  abi::set_atomic(JUMAR_SITE, jumar::AtomicMode::Min, abi::kTypeOf<T>);
}

}  // namespace AscendC
