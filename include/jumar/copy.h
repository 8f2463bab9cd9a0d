/// Copies between GM, UB and L1, and the atomic mode of those that end in GM.
#pragma once

#include "jumar/tensor.h"

extern "C" {
/// Writes `count` copies of a value to GM, from the stack buffer. A `settled` fill ends with a barrier on MTE3.
void jumar_fill_global(const void* site, const jumar::abi::Operand* dst, uint64_t count, int64_t bits, bool settled);
}

namespace jumar::abi {

/// The fields that both kinds of copy parameters have. A stride is a gap, and has both names.
struct Bursts {
  int64_t blockCount, blockLen;
  union {
    int64_t srcStride, srcGap;
  };
  union {
    int64_t dstStride, dstGap;
  };
};

}  // namespace jumar::abi

namespace AscendC {

struct DataCopyParams : abi::Bursts {
  JUMAR_INLINE constexpr DataCopyParams() : DataCopyParams(1, 0, 0, 0) {}
  JUMAR_INLINE constexpr DataCopyParams(int64_t count, int64_t len, int64_t src, int64_t dst)
      : Bursts{count, len, {src}, {dst}} {}
};

struct DataCopyExtParams : abi::Bursts {
  JUMAR_INLINE constexpr DataCopyExtParams() : DataCopyExtParams(1, 0, 0, 0, 0) {}
  JUMAR_INLINE constexpr DataCopyExtParams(int64_t count, int64_t len, int64_t src, int64_t dst, int64_t reserved)
      : Bursts{count, len, {src}, {dst}}, rsv(reserved) {}

  int64_t rsv;
};

template <typename T>
struct DataCopyPadExtParams {
  JUMAR_INLINE constexpr DataCopyPadExtParams() : DataCopyPadExtParams(false, 0, 0, T()) {}
  JUMAR_INLINE constexpr DataCopyPadExtParams(bool pad, int64_t left, int64_t right, T value)
      : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}

  bool isPad;
  int64_t leftPadding, rightPadding;
  T paddingValue;
};

/// `paddingValue` holds an element's bits.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
  using DataCopyPadExtParams::DataCopyPadExtParams;
};

}  // namespace AscendC

namespace jumar::abi {

#define JUMAR_BURST_FIELDS(bursts)                                                                           \
  {dma::kBursts, (bursts).blockCount}, {dma::kLength, (bursts).blockLen}, {dma::kSrcGap, (bursts).srcGap}, { \
    dma::kDstGap, (bursts).dstGap                                                                            \
  }

/// DataCopy or DataCopyPadOut.
JUMAR_INLINE void copy_bursts(const void* site, Op op, const Operand& dst, const Operand& src, const Bursts& bursts) {
  issue(site, op, {dst, src}, {JUMAR_BURST_FIELDS(bursts)});
}
JUMAR_INLINE void copy_elements(const void* site, const Operand& dst, const Operand& src, int64_t count) {
  issue(site, Op::DataCopy, {dst, src}, {{dma::kElements, count}});
}

/// Without `is_pad`, the pads hold what SetPadValue gave, if anything.
JUMAR_INLINE void copy_padded(const void* site, const Operand& dst, const Operand& src, const Bursts& bursts,
                              bool is_pad, int64_t left, int64_t right, uint64_t bits) {
  const CoreState& core = *jumar_core();
  const uint64_t element = UINT64_MAX >> (64 - 8 * bytes_of(dst.type));
  issue(site, Op::DataCopyPadIn, {dst, src},
        {JUMAR_BURST_FIELDS(bursts),
         {dma::kIsPad, is_pad || core.has_pad_value},
         {dma::kLeftPad, left},
         {dma::kRightPad, right},
         {dma::kPadValue, static_cast<int64_t>((is_pad ? bits : core.pad_value) & element)}});
}
#undef JUMAR_BURST_FIELDS

JUMAR_INLINE void set_pad_value(uint64_t bits) {
  jumar_core()->pad_value = bits;
  jumar_core()->has_pad_value = true;
}

JUMAR_INLINE void set_atomic(const void* site, AtomicMode mode, Type type) {
  CoreState& core = *jumar_core();
  core.atomic = mode;
  core.atomic_type = type;
  issue(site, Op::SetAtomic, {},
        {{atomic::kMode, static_cast<int64_t>(mode)}, {atomic::kDType, static_cast<int64_t>(type)}});
}

}  // namespace jumar::abi

namespace AscendC {

#define JUMAR_DATA_COPY(Dst, Src)                                                                \
  template <typename T>                                                                          \
  JUMAR_CALL void DataCopy(const Dst<T>& dst, const Src<T>& src, uint32_t count) {               \
    abi::copy_elements(JUMAR_SITE, dst, src, count);                                             \
  }                                                                                              \
  template <typename T>                                                                          \
  JUMAR_CALL void DataCopy(const Dst<T>& dst, const Src<T>& src, const DataCopyParams& params) { \
    abi::copy_bursts(JUMAR_SITE, jumar::Op::DataCopy, dst, src, params);                         \
  }
JUMAR_DATA_COPY(LocalTensor, GlobalTensor)
JUMAR_DATA_COPY(GlobalTensor, LocalTensor)
JUMAR_DATA_COPY(LocalTensor, LocalTensor)
#undef JUMAR_DATA_COPY

#define JUMAR_DATA_COPY_PAD(Params, Pad)                                                                     \
  template <typename T>                                                                                      \
  JUMAR_CALL void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Params& params,   \
                              const Pad& pad) {                                                              \
    abi::copy_padded(JUMAR_SITE, dst, src, params, pad.isPad, pad.leftPadding, pad.rightPadding,             \
                     abi::bits_of(pad.paddingValue));                                                        \
  }                                                                                                          \
  template <typename T>                                                                                      \
  JUMAR_CALL void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Params& params) { \
    abi::copy_bursts(JUMAR_SITE, jumar::Op::DataCopyPadOut, dst, src, params);                               \
  }
JUMAR_DATA_COPY_PAD(DataCopyExtParams, DataCopyPadExtParams<T>)
JUMAR_DATA_COPY_PAD(DataCopyParams, DataCopyPadParams)
#undef JUMAR_DATA_COPY_PAD

template <typename T, TPosition = TPosition::MAX>
JUMAR_INLINE void SetPadValue(T paddingValue) {
  abi::set_pad_value(abi::bits_of(paddingValue));
}

template <typename T>
JUMAR_CALL void InitOutput(GlobalTensor<T> gmWorkspaceAddr, uint32_t size, T value = 0) {
  jumar_fill_global(JUMAR_SITE, &gmWorkspaceAddr, size, abi::bits_of(value), false);
}
template <typename T>
JUMAR_CALL void InitGlobalMemory(const GlobalTensor<T>& gmWorkspaceAddr, uint64_t size, T value) {
  jumar_fill_global(JUMAR_SITE, &gmWorkspaceAddr, size, abi::bits_of(value), true);
}
template <typename T>
JUMAR_CALL void Fill(const GlobalTensor<T>& gmWorkspaceAddr, uint64_t size, T value) {
  jumar_fill_global(JUMAR_SITE, &gmWorkspaceAddr, size, abi::bits_of(value), true);
}

JUMAR_CALL void SetAtomicNone() { abi::set_atomic(JUMAR_SITE, jumar::AtomicMode::None, abi::Type::F32); }
JUMAR_CALL void DisableDmaAtomic() { abi::set_atomic(JUMAR_SITE, jumar::AtomicMode::None, abi::Type::F32); }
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
/// On the chip, naming a type turns atomic adding on unless another mode is.
template <typename T>
JUMAR_CALL void SetAtomicType() {
  const jumar::AtomicMode mode = jumar_core()->atomic;
  abi::set_atomic(JUMAR_SITE, mode == jumar::AtomicMode::None ? jumar::AtomicMode::Add : mode, abi::kTypeOf<T>);
}

}  // namespace AscendC
