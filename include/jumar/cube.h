/// The cube: multiplying, and writing results out.
#pragma once

#include "jumar/constants.h"
#include "jumar/copy.h"
#include "jumar/cube_loads.h"

/// A leading V takes a scale for each column.
enum QuantMode_t { NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8 };

namespace AscendC {

struct MmadParams {
  JUMAR_INLINE MmadParams() : MmadParams(0, 0, 0, 0, false, true) {}
  JUMAR_INLINE MmadParams(int64_t rows, int64_t columns, int64_t depth, int64_t unit, bool fromBias, bool fromZero)
      : m(rows), n(columns), k(depth), unitFlag(unit), cmatrixSource(fromBias), cmatrixInitVal(fromZero) {}
  JUMAR_INLINE MmadParams(int64_t rows, int64_t columns, int64_t depth, bool accumulate, int32_t /*fmOffset*/,
                          bool /*enSsparse*/, bool /*enWinogradA*/, bool /*enWinogradB*/)
      : MmadParams(rows, columns, depth, 0, false, true) {
    isBias = accumulate;
  }

  int64_t m, n, k, unitFlag;
  bool cmatrixSource, cmatrixInitVal;
  bool isBias = false;  ///< The old way to say that `cmatrixInitVal` is false.
  bool kDirectionAlign = false;
  // The A2 ignores these.
  int32_t fmOffset = 0;
  bool enSsparse = false, enWinogradA = false, enWinogradB = false;
};

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };
struct FixpipeConfig {
  JUMAR_INLINE constexpr FixpipeConfig(CO2Layout layout, bool /*isToUB*/ = false) : format(layout) {}

  CO2Layout format;
};
inline constexpr FixpipeConfig CFG_NZ = CO2Layout::NZ;
inline constexpr FixpipeConfig CFG_ROW_MAJOR = CO2Layout::ROW_MAJOR;
inline constexpr FixpipeConfig CFG_COLUMN_MAJOR = CO2Layout::COLUMN_MAJOR;

struct FixpipeParamsV220 {
  JUMAR_INLINE FixpipeParamsV220(int64_t columns = 0, int64_t rows = 0, int64_t src = 0, int64_t dst = 0,
                                 bool relu = false, QuantMode_t quant = NoQuant, uint64_t scale = 0,
                                 int64_t matrices = 1, int64_t srcMatrix = 0, int64_t dstMatrix = 0, int64_t unit = 0,
                                 bool split = false)
      : nSize(columns),
        mSize(rows),
        srcStride(src),
        dstStride(dst),
        ndNum(matrices),
        srcNdStride(srcMatrix),
        dstNdStride(dstMatrix),
        unitFlag(unit),
        deqScalar(scale),
        quantPre(quant),
        reluEn(relu),
        isChannelSplit(split) {}

  int64_t nSize, mSize, srcStride, dstStride, ndNum, srcNdStride, dstNdStride, unitFlag;
  uint64_t deqScalar;
  QuantMode_t quantPre;
  bool reluEn, isChannelSplit;
};

struct QuantParams {
  QuantMode_t quantPre = NoQuant;
  uint64_t deqScalar = 0;
};
struct Nz2NdParams {
  bool nz2ndEn = false;
  int64_t ndNum = 1, srcNdStride = 0, dstNdStride = 0, originalNSize = 0;
};
/// The older form: a burst is 16 columns, its length is in blocks, and NZ strides are the gaps between bursts.
template <typename T = int32_t>
struct FixpipeParams {
  JUMAR_INLINE FixpipeParams(int64_t bursts = 1, int64_t length = 1, int64_t srcGap = 0, int64_t dstGap = 0)
      : cburstNum(bursts), burstLen(length), srcStride(srcGap), dstStride(dstGap) {}

  int64_t cburstNum, burstLen, srcStride, dstStride, unitFlag = 0;
  QuantParams quantParams;
  Nz2NdParams nz2ndParams;
  bool reluEn = false;
};

/// Fixpipe as a DataCopy, which takes its scales and its count of matrices from the core's registers.
struct DataCopyCO12DstParams {
  JUMAR_INLINE DataCopyCO12DstParams() : DataCopyCO12DstParams(0, 0, 0, 0, NoQuant, 0, false, false) {}
  JUMAR_INLINE DataCopyCO12DstParams(int64_t columns, int64_t rows, int64_t dst, int64_t src, QuantMode_t quant,
                                     int64_t relu, bool split, bool toRows)
      : nSize(columns),
        mSize(rows),
        dstStride(dst),
        srcStride(src),
        reluPre(relu),
        quantPre(quant),
        channelSplit(split),
        nz2ndEn(toRows) {}

  int64_t nSize, mSize, dstStride, srcStride, reluPre;
  int64_t unitFlag = 0, sid = 0, clipReluPre = 0, eltWiseOp = 0;
  QuantMode_t quantPre;
  bool channelSplit, nz2ndEn;
};

}  // namespace AscendC

extern "C" {
/// `bias` may be null.
void jumar_mmad(const void* site, const jumar::abi::Operand* dst, const jumar::abi::Operand* a,
                const jumar::abi::Operand* b, const jumar::abi::Operand* bias, const AscendC::MmadParams* params);
/// `scales` are in L1, or null.
void jumar_fixpipe(const void* site, const jumar::abi::Operand* dst, const jumar::abi::Operand* src,
                   const jumar::abi::Operand* scales, const AscendC::FixpipeParamsV220* params,
                   AscendC::CO2Layout layout);
void jumar_copy_result(const void* site, const jumar::abi::Operand* dst, const jumar::abi::Operand* src,
                       const AscendC::DataCopyCO12DstParams* params);
}

namespace AscendC {

template <typename T, typename U, typename S>
JUMAR_CALL void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
                     const MmadParams& params) {
  jumar_mmad(JUMAR_SITE, &dst, &fm, &filter, nullptr, &params);
}
template <typename T, typename U, typename S, typename V>
JUMAR_CALL void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
                     const LocalTensor<V>& bias, const MmadParams& params) {
  jumar_mmad(JUMAR_SITE, &dst, &fm, &filter, &bias, &params);
}
template <typename T = int32_t, typename U = int8_t>
JUMAR_CALL void MmadWithSparse(const LocalTensor<T>& /*dst*/, const LocalTensor<U>& /*fm*/,
                               const LocalTensor<U>& /*filter*/, const MmadParams& /*params*/) {
  jumar_not_implemented(JUMAR_SITE, "sparse products");
}

/// A bias of half, widened on its way to the bias table.
JUMAR_CALL void DataCopy(const LocalTensor<float>& dst, const LocalTensor<half>& src, const DataCopyParams& params) {
  abi::copy_bursts(JUMAR_SITE, jumar::Op::LoadTable, dst, src, params);
}

enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };
JUMAR_INLINE void SetHF32Mode(bool hf32Mode) { jumar_core()->cube_registers.hf32 = hf32Mode; }
JUMAR_INLINE void SetHF32Mode(HF32Mode mode) { SetHF32Mode(mode == HF32Mode::ENABLE); }
JUMAR_INLINE void SetHF32TransMode(bool hf32TransMode) { jumar_core()->cube_registers.ties_away = hf32TransMode; }
JUMAR_INLINE void SetHF32TransMode(HF32TransMode mode) { SetHF32TransMode(mode == HF32TransMode::NEAREST_ZERO); }
/// The order in which a product's fractals are computed changes no value.
JUMAR_INLINE void SetMMLayoutTransform(bool /*mmLayoutMode*/) {}
JUMAR_INLINE void SetMMRowMajor() {}
JUMAR_INLINE void SetMMColumnMajor() {}

/// To GM, or to L1, where the result is in fractals whatever `config` says.
template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>
JUMAR_CALL void Fixpipe(const abi::Tensor<T>& dst, const LocalTensor<U>& src, const FixpipeParamsV220& params) {
  jumar_fixpipe(JUMAR_SITE, &dst, &src, nullptr, &params, config.format);
}
template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR, typename = uint64_t>
JUMAR_CALL void Fixpipe(const abi::Tensor<T>& dst, const LocalTensor<U>& src,
                        const LocalTensor<uint64_t>& cbufWorkspace, const FixpipeParamsV220& params) {
  jumar_fixpipe(JUMAR_SITE, &dst, &src, &cbufWorkspace, &params, config.format);
}
template <typename T, typename U>
JUMAR_CALL void Fixpipe(const abi::Tensor<T>& dst, const LocalTensor<U>& src, const FixpipeParams<U>& old) {
  const Nz2NdParams& nd = old.nz2ndParams;
  const int64_t rows = old.burstLen * ONE_BLK_SIZE / (BLOCK_CUBE * sizeof(U));
  const FixpipeParamsV220 params(nd.nz2ndEn ? nd.originalNSize : old.cburstNum * BLOCK_CUBE, rows,
                                 AlignUp(rows, BLOCK_CUBE) + old.srcStride * BLOCK_CUBE,
                                 old.dstStride + (nd.nz2ndEn ? 0 : old.burstLen * sizeof(T) / sizeof(U)), old.reluEn,
                                 old.quantParams.quantPre, old.quantParams.deqScalar, nd.ndNum, nd.srcNdStride,
                                 nd.dstNdStride, old.unitFlag);
  jumar_fixpipe(JUMAR_SITE, &dst, &src, nullptr, &params, nd.nz2ndEn ? CO2Layout::ROW_MAJOR : CO2Layout::NZ);
}

template <typename T, typename U>
JUMAR_CALL void DataCopy(const abi::Tensor<T>& dst, const LocalTensor<U>& src, const DataCopyCO12DstParams& params) {
  jumar_copy_result(JUMAR_SITE, &dst, &src, &params);
}

JUMAR_INLINE void SetFixpipePreQuantFlag(uint64_t config) { jumar_core()->cube_registers.scale = config; }
JUMAR_INLINE void SetFixpipeNz2ndFlag(uint16_t ndNum, uint16_t srcNdStride, uint16_t dstNdStride) {
  jumar_core()->cube_registers.matrices = {ndNum, srcNdStride, dstNdStride};
}
/// The A2 has no ReLU that takes a tensor.
template <typename T, bool setRelu = false>
JUMAR_INLINE void SetFixPipeConfig(const LocalTensor<T>& preData, bool /*isUnitFlag*/ = false) {
  if (!setRelu) jumar_core()->cube_registers.scales = preData;
}
template <typename T>
JUMAR_INLINE void SetFixPipeConfig(const LocalTensor<T>& /*reluPre*/, const LocalTensor<T>& quantPre,
                                   bool isUnitFlag = false) {
  SetFixPipeConfig(quantPre, isUnitFlag);
}

}  // namespace AscendC
