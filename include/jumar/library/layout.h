/// The high-level calls that move, fill, mask or rescale elements.
#pragma once

#include "jumar/library/overloads.h"
#include "jumar/library/tilings.h"

namespace jumar::library {

JUMAR_INLINE void broadcast_shapes(const Context& context, const abi::Operand& dst, const abi::Operand& src, int rank,
                                   int axis, const uint32_t* dst_shape, const uint32_t* src_shape) {
  if (rank != 1 && rank != 2) jumar_not_implemented(context.site, "Broadcast of more than two dimensions");
  const int64_t rows = rank == 1 ? 1 : dst_shape[0], columns = dst_shape[rank - 1];
  const int64_t given = rank == 1 ? src_shape[0] : int64_t{src_shape[0]} * src_shape[1];
  // As the vendor's does, it copies what has its full size already, and fills with what is one element.
  if (given == rows * columns || given == 1) return broadcast(context, dst, src, 1, rows * columns, given == 1);
  broadcast(context, dst, src, rows, columns, axis == 1);
}

}  // namespace jumar::library

namespace AscendC {

#define JUMAR_BROADCAST(name)                                                                                     \
  template <typename T, int32_t dim, int32_t axis, bool isReuseSource = false>                                    \
  JUMAR_CALL void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t dstShape[],           \
                       const uint32_t srcShape[], const LocalTensor<uint8_t>& sharedTmpBuffer = {}) {             \
    library::broadcast_shapes({JUMAR_SITE, #name, &sharedTmpBuffer, sharedTmpBuffer.length}, dst, src, dim, axis, \
                              dstShape, srcShape);                                                                \
  }
JUMAR_BROADCAST(Broadcast)
JUMAR_BROADCAST(BroadCast)
#undef JUMAR_BROADCAST

#define JUMAR_PROGRESSION(name)                                                               \
  template <typename T>                                                                       \
  JUMAR_CALL void name(const LocalTensor<T>& dst, T firstValue, T diffValue, int32_t count) { \
    library::progression({JUMAR_SITE, #name}, dst, firstValue, diffValue, count);             \
  }
JUMAR_PROGRESSION(Arange)
JUMAR_PROGRESSION(ArithProgression)
#undef JUMAR_PROGRESSION

struct PadParams {
  JUMAR_INLINE PadParams(uint16_t left = 0, uint16_t right = 0, int32_t value = 0)
      : leftPad(left), rightPad(right), padValue(value) {}

  uint16_t leftPad, rightPad;
  int32_t padValue;
};
struct UnPadParams {
  JUMAR_INLINE UnPadParams(uint16_t left = 0, uint16_t right = 0) : leftPad(left), rightPad(right) {}

  uint16_t leftPad, rightPad;
};

/// Rows that fill whole blocks keep their length, and only what lies beyond their real width is padded.
JUMAR_HIGH_LEVEL(Pad, (typename T), (const LocalTensor<T>& dst, const LocalTensor<T>& src, const PadParams& params),
                 (, const PadTiling& tiling), const bool aligned = tiling.srcWidth * sizeof(T) % ONE_BLK_SIZE == 0;
                 library::repack(context, dst, src,
                                 {tiling.srcHeight, aligned ? tiling.srcOriWidth : tiling.srcWidth, tiling.srcWidth},
                                 aligned ? 0 : params.leftPad,
                                 tiling.srcWidth + (aligned ? 0 : params.leftPad + params.rightPad), params.padValue))
JUMAR_HIGH_LEVEL(UnPad, (typename T), (const LocalTensor<T>& dst, const LocalTensor<T>& src, const UnPadParams& params),
                 (, const UnPadTiling& tiling),
                 library::repack(context, dst, src, {tiling.srcHeight, tiling.srcWidth, tiling.srcWidth},
                                 -params.leftPad, int64_t{tiling.srcWidth} - params.leftPad - params.rightPad, 0))

enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };
struct CumSumConfig {
  bool isLastAxis = true, isReuseSource = false, outputLastRow = false;
  CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};
inline constexpr CumSumConfig defaultCumSumConfig{true, false, true};
struct CumSumInfo {
  uint32_t outter = 0, inner = 0;
};

JUMAR_HIGH_LEVEL(CumSum, (typename T, const CumSumConfig& config = defaultCumSumConfig),
                 (const LocalTensor<T>& dst, const LocalTensor<T>& lastRow, const LocalTensor<T>& src),
                 (, const CumSumInfo& info),
                 library::cumulate(context, dst, config.outputLastRow ? &lastRow : nullptr, src,
                                   {info.outter, info.inner, info.inner}, config.isLastAxis))

struct SelectWithBytesMaskShapeInfo {
  uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
};
struct DropOutShapeInfo : SelectWithBytesMaskShapeInfo {};

/// A mask element of 0 takes `src0`.
#define JUMAR_SELECT_BY_BYTES(name, Src0, Src1, if_clear, if_set)                                               \
  template <typename T, typename U, bool isReuseMask = true>                                                    \
  JUMAR_CALL void name(const LocalTensor<T>& dst, Src0 src0, Src1 src1, const LocalTensor<U>& mask,             \
                       const LocalTensor<uint8_t>& sharedTmpBuffer, const SelectWithBytesMaskShapeInfo& info) { \
    library::select_by_bytes({JUMAR_SITE, #name, &sharedTmpBuffer, sharedTmpBuffer.length}, dst,                \
                             {JUMAR_LIST if_clear}, {JUMAR_LIST if_set}, mask,                                  \
                             {info.firstAxis, info.srcLastAxis, info.srcLastAxis}, info.maskLastAxis, 1);       \
  }
JUMAR_SELECT_BY_BYTES(Select, const LocalTensor<T>&, T, (&src0), (nullptr, src1))
JUMAR_SELECT_BY_BYTES(Select, T, const LocalTensor<T>&, (nullptr, src0), (&src1))
JUMAR_SELECT_BY_BYTES(SelectWithBytesMask, const LocalTensor<T>&, T, (&src0), (nullptr, src1))
JUMAR_SELECT_BY_BYTES(SelectWithBytesMask, T, const LocalTensor<T>&, (nullptr, src0), (&src1))
#undef JUMAR_SELECT_BY_BYTES

/// Modes 1 and 2 have a byte for each element, and 3 and 4 a bit. With mode 0, a mask narrower than the source has
/// bits.
JUMAR_HIGH_LEVEL(DropOut, (typename T, bool isInitBitMode = false, uint32_t dropOutMode = 0),
                 (const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& mask),
                 (, float keepProb, const DropOutShapeInfo& info),
                 const library::Matrix matrix{info.firstAxis, info.srcLastAxis, info.srcLastAxis};
                 (dropOutMode == 0 ? info.maskLastAxis < info.srcLastAxis : dropOutMode > 2)
                     ? library::drop_by_bits(context, dst, src, mask, matrix, info.maskLastAxis, 1 / keepProb)
                     : library::select_by_bytes(context, dst, {}, {&src}, mask, matrix, info.maskLastAxis,
                                                1 / keepProb))

JUMAR_HIGH_LEVEL(AscendQuant, (typename T, bool isReuseSource = false),
                 (const LocalTensor<int8_t>& dst, const LocalTensor<T>& src),
                 (, float scale, float offset, uint32_t calCount = UINT32_MAX),
                 const int64_t count = calCount == UINT32_MAX ? src.GetSize() : calCount;
                 library::rescale(context, {{1, count, count}, &dst, &src, {nullptr, scale}, {nullptr, offset}}))

enum class DeQuantMode : uint8_t { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };
struct DequantParams {
  uint32_t m, n, calCount;
};
#define JUMAR_DEQUANT(Scale, ...)                                                                                    \
  JUMAR_HIGH_LEVEL(AscendDequant, (typename T, typename S, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW), \
                   (const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, Scale scale),                        \
                   (, DequantParams params),                                                                         \
                   library::rescale(context, {{params.m, params.calCount, params.n}, &dst, &src, {__VA_ARGS__}}))
JUMAR_DEQUANT(const LocalTensor<S>&, &scale)
JUMAR_DEQUANT(S, nullptr, scale)
#undef JUMAR_DEQUANT

/// With an offset and a scale for each column.
JUMAR_HIGH_LEVEL(AscendAntiQuant, (typename U, typename T, bool isTranspose),
                 (const LocalTensor<T>& dst, const LocalTensor<U>& src, const LocalTensor<T>& offset,
                  const LocalTensor<T>& scale),
                 (, uint32_t k), const int64_t columns = k == 0 ? 0 : src.GetSize() / k;
                 if (isTranspose || scale.GetSize() != columns)
                     jumar_not_implemented(context.site, "AscendAntiQuant by groups or by rows");
                 library::rescale(context, {{k, columns, columns}, &dst, &src, {&scale}, {&offset}, true}))

}  // namespace AscendC
