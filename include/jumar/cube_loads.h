/// The cube's operands: into L1 as fractals, and from there into L0A and L0B.
#pragma once

#include "jumar/tensor.h"

/// The vendor also has `dec`, which host code would confuse with the standard library's.
enum addr_cal_mode_t { inc };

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
struct InitConstValueParams {
  JUMAR_INLINE InitConstValueParams(int64_t repeats = 0, T value = T()) : InitConstValueParams(repeats, 0, 0, value) {}
  JUMAR_INLINE InitConstValueParams(int64_t repeats, int64_t blocks, int64_t gap, T value)
      : repeatTimes(repeats), blockNum(blocks), dstGap(gap), initValue(value) {}

  int64_t repeatTimes, blockNum, dstGap;
  T initValue;
};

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
using LoadData2dParams = LoadData2DParams;

/// Of later chips. A source for several chips names it in functions that an A2 never calls.
struct LoadData2DParamsV2 {
  int64_t mStartPosition = 0, kStartPosition = 0, mStep = 0, kStep = 0, srcStride = 0, dstStride = 0;
  bool ifTranspose = false;
  int64_t sid = 0;
};

struct LoadData2dTransposeParams {
  JUMAR_INLINE LoadData2dTransposeParams() : LoadData2dTransposeParams(0, 0, 0, 0, 0) {}
  JUMAR_INLINE LoadData2dTransposeParams(int64_t start, int64_t repeats, int64_t stride, int64_t gap,
                                         int64_t fractalGap, int64_t addressMode = 0)
      : startIndex(start),
        repeatTimes(repeats),
        srcStride(stride),
        dstGap(gap),
        dstFracGap(fractalGap),
        addrMode(addressMode) {}

  int64_t startIndex, repeatTimes, srcStride, dstGap, dstFracGap, addrMode;
};

inline constexpr uint8_t PAD_SIZE = 4;
enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };

/// Which of the core's registers a 3-D load sets from its own parameters first.
struct IsResetLoad3dConfig {
  bool isSetFMatrix = true, isSetPadding = true;
};
inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG;

/// `extConfig` has 16 bits each for the columns, the rows, the first column and the first row, and `filterConfig` a
/// byte each for stride, size and dilation, width before height; both lowest first.
struct LoadData3DParamsV2Pro {
  int64_t channelSize = 0;
  bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
  uint64_t extConfig = 0, filterConfig = 0x010101010101;
};

struct LoadDataRepeatParam {
  int64_t repeatStride = 0, repeatTime = 1, repeatMode = 0;
};

}  // namespace AscendC

namespace jumar::abi {

/// LoadData3DParamsV2 without its pad value.
struct Patches {
  uint8_t padList[AscendC::PAD_SIZE] = {};
  int64_t l1H = 0, l1W = 0, channelSize = 0, kExtension = 0, mExtension = 0, kStartPt = 0, mStartPt = 0;
  int64_t strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1, dilationFilterH = 1;
  bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
};

}  // namespace jumar::abi

extern "C" {
void jumar_nd2nz(const void* site, const jumar::abi::Operand* dst, const jumar::abi::Operand* src,
                 const AscendC::Nd2NzParams* params);
void jumar_load(const void* site, const jumar::abi::Operand* dst, const jumar::abi::Operand* src,
                const AscendC::LoadData2DParams* params);
void jumar_load_transposed(const void* site, const jumar::abi::Operand* dst, const jumar::abi::Operand* src,
                           const AscendC::LoadData2dTransposeParams* params);
/// These two take the map's size and pads, and the pad value, from the core's registers.
void jumar_load_patches(const void* site, const jumar::abi::Operand* dst, const jumar::abi::Operand* src,
                        const jumar::abi::Patches* params);
void jumar_load_packed_patches(const void* site, const jumar::abi::Operand* dst, const jumar::abi::Operand* src,
                               const AscendC::LoadData3DParamsV2Pro* params);
}

namespace AscendC {

template <typename T>
JUMAR_CALL void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& params) {
  jumar_nd2nz(JUMAR_SITE, &dst, &src, &params);
}

#define JUMAR_FILL(name)                                                                   \
  template <typename T>                                                                    \
  JUMAR_CALL void name(const LocalTensor<T>& dst, const InitConstValueParams<T>& params) { \
    using namespace jumar::fill;                                                           \
    abi::issue(JUMAR_SITE, jumar::Op::InitConstValue, {dst},                               \
               {{kRepeat, params.repeatTimes},                                             \
                {kLength, params.blockNum},                                                \
                {kGap, params.dstGap},                                                     \
                {kValue, abi::bits_of(params.initValue)}});                                \
  }
JUMAR_FILL(InitConstValue)
JUMAR_FILL(Fill)
#undef JUMAR_FILL

/// From L1 or GM.
template <typename T>
JUMAR_CALL void LoadData(const LocalTensor<T>& dst, const abi::Tensor<T>& src, const LoadData2DParams& params) {
  jumar_load(JUMAR_SITE, &dst, &src, &params);
}
/// `Params` is deduced so that a braced list means the other kind.
template <typename T, typename Params, std::enable_if_t<__is_same(Params, LoadData2DParamsV2), int> = 0>
JUMAR_CALL void LoadData(const LocalTensor<T>& /*dst*/, const abi::Tensor<T>& /*src*/, const Params& /*params*/) {
  jumar_fail(JUMAR_SITE, "unknown-api", "the Atlas A2 and A3 have no LoadData with LoadData2DParamsV2",
             "use LoadData2DParams");
}

template <typename T>
JUMAR_CALL void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                      const LoadData2dTransposeParams& params) {
  jumar_load_transposed(JUMAR_SITE, &dst, &src, &params);
}

JUMAR_INLINE void SetFmatrix(uint16_t l1H, uint16_t l1W, const uint8_t padList[PAD_SIZE], FmatrixMode fmatrixMode) {
  abi::CubeRegisters::Map& map = jumar_core()->cube_registers.maps[static_cast<int>(fmatrixMode)];
  map = {l1H, l1W, 0};
  __builtin_memcpy(&map.pads, padList, PAD_SIZE);
}
template <typename T>
JUMAR_INLINE void SetLoadDataPaddingValue(T padValue) {
  jumar_core()->cube_registers.pad_value = abi::bits_of(padValue);
}
JUMAR_INLINE void SetLoadDataBoundary(uint32_t boundaryValue) { jumar_core()->cube_registers.boundary = boundaryValue; }
JUMAR_INLINE void SetLoadDataRepeat(const LoadDataRepeatParam& repeatParams) {
  jumar_core()->cube_registers.load_repeats = repeatParams.repeatTime;
}

template <typename T>
struct LoadData3DParamsV2 : abi::Patches {
  LoadData3DParamsV2() = default;
  JUMAR_INLINE LoadData3DParamsV2(const uint8_t pads[PAD_SIZE], int64_t height, int64_t width, int64_t channels,
                                  int64_t columns, int64_t rows, int64_t firstColumn, int64_t firstRow, int64_t stepW,
                                  int64_t stepH, int64_t tapsW, int64_t tapsH, int64_t dilationW, int64_t dilationH,
                                  bool transpose, bool smallK, T pad, bool wide = false, bool tall = false,
                                  bool right = false)
      : Patches{{pads[0], pads[1], pads[2], pads[3]},
                height,
                width,
                channels,
                columns,
                rows,
                firstColumn,
                firstRow,
                stepW,
                stepH,
                tapsW,
                tapsH,
                dilationW,
                dilationH,
                transpose,
                smallK,
                wide,
                tall,
                right},
        padValue(pad) {}

  T padValue = 0;
};

template <typename T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG>
JUMAR_CALL void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2<T>& params) {
  if (config.isSetFMatrix) SetFmatrix(params.l1H, params.l1W, params.padList, FmatrixMode::FMATRIX_LEFT);
  if (config.isSetPadding) SetLoadDataPaddingValue(params.padValue);
  jumar_load_patches(JUMAR_SITE, &dst, &src, &params);
}
template <typename T, typename Params, std::enable_if_t<__is_same(Params, LoadData3DParamsV2Pro), bool> = true>
JUMAR_CALL void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Params& params) {
  jumar_load_packed_patches(JUMAR_SITE, &dst, &src, &params);
}

template <typename T = int8_t, typename U = uint8_t>
JUMAR_CALL void LoadDataWithSparse(const LocalTensor<T>& /*dst*/, const LocalTensor<T>& /*src*/,
                                   const LocalTensor<U>& /*idx*/, const LoadData2DParams& /*params*/) {
  jumar_not_implemented(JUMAR_SITE, "sparse products");
}

}  // namespace AscendC
