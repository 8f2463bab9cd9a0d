/// Host side: how much temporary memory the high-level calls want, and their tilings. Jumar's calls cut their work to
/// fit what they get, so they share one least size, and one that is enough to work in large pieces.
#pragma once

#include "jumar/library/tilings.h"
#include "jumar/op/tiling_data.h"
#include "jumar/op/types.h"
#include "tiling/platform/platform_ascendc.h"

namespace jumar::library {

uint32_t least_temporary_bytes();
uint32_t ample_temporary_bytes(int64_t elements);
void temporary_bytes(int64_t elements, uint32_t& ample, uint32_t& least);
/// As so many times the source, and a few bytes more.
void temporary_factor(uint32_t element_bytes, uint32_t& times, uint32_t& extra_bytes);

}  // namespace jumar::library

namespace AscendC {

using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;

enum class ReducePattern : uint32_t { AR, RA, R };

enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig {
  SortType type = SortType::RADIX_SORT;
  bool isDescend = false, hasSrcIndex = false, hasDstIndex = false;
};

// `Get<name>MaxMinTmpSize`, whose parameters before the two results are given. One of them is `shape`.
#define JUMAR_SIZES(name, ...)                                                          \
  inline bool Get##name##MaxMinTmpSize(__VA_ARGS__, uint32_t& ample, uint32_t& least) { \
    jumar::library::temporary_bytes(shape.GetShapeSize(), ample, least);                \
    return true;                                                                        \
  }
#define JUMAR_FACTOR(name, ...)                                                               \
  inline void Get##name##TmpBufferFactorSize(__VA_ARGS__, uint32_t& times, uint32_t& extra) { \
    jumar::library::temporary_factor(size, times, extra);                                     \
  }
#define JUMAR_EACH_SIZE(name, ...)                                      \
  inline uint32_t Get##name##MinTmpSize([[maybe_unused]] __VA_ARGS__) { \
    return jumar::library::least_temporary_bytes();                     \
  }                                                                     \
  inline uint32_t Get##name##MaxTmpSize(__VA_ARGS__) {                  \
    return jumar::library::ample_temporary_bytes(shape.GetShapeSize()); \
  }
#define JUMAR_ELEMENTWISE(name) \
  JUMAR_SIZES(name, const TensorShape& shape, uint32_t, bool) JUMAR_FACTOR(name, uint32_t size)
#define JUMAR_REDUCTION(name) JUMAR_SIZES(name, const TensorShape& shape, TensorDataType, ReducePattern, bool, bool)
#define JUMAR_SELECTION(name)                                                                                   \
  JUMAR_SIZES(name, const TensorShape&, const TensorShape&, uint32_t, const TensorShape& shape, uint32_t, bool) \
  JUMAR_EACH_SIZE(name, const TensorShape& shape, const TensorShape&, uint32_t, const TensorShape&, uint32_t, bool)

// clang-format off
JUMAR_ELEMENTWISE(Log) JUMAR_ELEMENTWISE(Log2) JUMAR_ELEMENTWISE(Log10) JUMAR_ELEMENTWISE(Exp)
JUMAR_ELEMENTWISE(Sin) JUMAR_ELEMENTWISE(Cos) JUMAR_ELEMENTWISE(Tan)
JUMAR_ELEMENTWISE(Asin) JUMAR_ELEMENTWISE(Acos) JUMAR_ELEMENTWISE(Atan)
JUMAR_ELEMENTWISE(Sinh) JUMAR_ELEMENTWISE(Cosh) JUMAR_ELEMENTWISE(Tanh)
JUMAR_ELEMENTWISE(Asinh) JUMAR_ELEMENTWISE(Acosh) JUMAR_ELEMENTWISE(Atanh) JUMAR_ELEMENTWISE(Erf) JUMAR_ELEMENTWISE(Erfc)
JUMAR_ELEMENTWISE(Floor) JUMAR_ELEMENTWISE(Ceil) JUMAR_ELEMENTWISE(Trunc) JUMAR_ELEMENTWISE(Frac) JUMAR_ELEMENTWISE(Sign)
JUMAR_ELEMENTWISE(Fmod) JUMAR_ELEMENTWISE(Xor) JUMAR_ELEMENTWISE(Axpy) JUMAR_ELEMENTWISE(Clamp)
JUMAR_ELEMENTWISE(Sigmoid) JUMAR_ELEMENTWISE(GeGLU) JUMAR_ELEMENTWISE(ReGlu) JUMAR_ELEMENTWISE(DropOut)
JUMAR_ELEMENTWISE(LayerNorm)
JUMAR_REDUCTION(ReduceSum) JUMAR_REDUCTION(ReduceMean) JUMAR_REDUCTION(ReduceMax) JUMAR_REDUCTION(ReduceMin)
JUMAR_SELECTION(Select) JUMAR_SELECTION(SelectWithBytesMask)

JUMAR_SIZES(Round, const platform_ascendc::PlatformAscendC&, const TensorShape& shape, uint32_t, bool)
JUMAR_SIZES(Gelu, const TensorShape& shape, uint32_t)
JUMAR_SIZES(Pad, const TensorShape& shape, uint32_t)
JUMAR_SIZES(UnPad, const platform_ascendc::PlatformAscendC&, const TensorShape& shape, uint32_t)
JUMAR_SIZES(BroadCast, const platform_ascendc::PlatformAscendC&, const TensorShape&, const TensorShape& shape, uint32_t, bool)
JUMAR_SIZES(DeepNorm, const TensorShape& shape, uint32_t, bool, bool)
JUMAR_SIZES(AscendQuant, const TensorShape& shape, uint32_t)
JUMAR_SIZES(AscendDequant, const TensorShape& shape, uint32_t)
JUMAR_SIZES(AscendAntiQuant, const TensorShape& shape, const TensorShape&, bool, TensorDataType, TensorDataType)

JUMAR_FACTOR(Round, const platform_ascendc::PlatformAscendC&, uint32_t size)
JUMAR_FACTOR(Power, bool, bool, bool, uint32_t size)
JUMAR_FACTOR(SwiGLU, uint32_t size)
JUMAR_FACTOR(Mean, uint32_t size)

JUMAR_EACH_SIZE(Gelu, const TensorShape& shape, uint32_t)
JUMAR_EACH_SIZE(DropOut, const TensorShape& shape, uint32_t, bool)
JUMAR_EACH_SIZE(SoftMax, const TensorShape& shape, uint32_t, bool)
JUMAR_EACH_SIZE(LogSoftMax, const TensorShape& shape, uint32_t, bool)
JUMAR_EACH_SIZE(SoftMaxGrad, const TensorShape& shape, uint32_t, bool, bool)
JUMAR_EACH_SIZE(SoftMaxFlashV2, const TensorShape& shape, uint32_t, uint32_t, bool, bool = false, bool = false)

#undef JUMAR_SELECTION
#undef JUMAR_REDUCTION
#undef JUMAR_ELEMENTWISE
#undef JUMAR_EACH_SIZE
#undef JUMAR_FACTOR
#undef JUMAR_SIZES

void GetPowerMaxMinTmpSize(const TensorShape& base, const TensorShape& exponent, bool isInteger, uint32_t typeSize,
                           bool isReuseSource, uint32_t& ample, uint32_t& least);
// clang-format on
void GetSwiGLUMaxMinTmpSize(const TensorShape& shape, uint32_t typeSize, uint32_t& ample, uint32_t& least,
                            bool isReuseSource);
void GetSiluTmpSize(const TensorShape& shape, uint32_t typeSize, bool isReuseSource, uint32_t& ample, uint32_t& least);
void GetSwishTmpSize(const TensorShape& shape, uint32_t typeSize, bool isReuseSource, uint32_t& ample, uint32_t& least);
void GetSumMaxMinTmpSize(uint32_t n, uint32_t typeSize, bool isReuseSource, uint32_t& ample, uint32_t& least);
void GetMeanMaxMinTmpSize(uint32_t n, uint32_t typeSize, uint32_t accTypeSize, bool isReuseSource, uint32_t& ample,
                          uint32_t& least);
void GetCumSumMaxMinTmpSize(const TensorShape& shape, uint32_t typeSize, bool isLastAxis, bool isReuseSource,
                            uint32_t& ample, uint32_t& least);
void GetArangeMaxMinTmpSize(uint32_t& ample, uint32_t& least);
void GetArithProgressionMaxMinTmpSize(uint32_t& ample, uint32_t& least);
bool GetRmsNormMaxMinTmpSize(const TensorShape& shape, uint32_t typeSize, uint32_t& ample, uint32_t& least,
                             bool isBasicBlock = false);

/// In bytes. This chip sorts scores as they are, and merges 8-byte records.
uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC& platform, uint32_t count, uint32_t typeSize);
uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC& platform, uint32_t count, uint32_t typeSize);

void GetSortMaxMinTmpSize(const TensorShape& shape, TensorDataType valueType, TensorDataType indexType,
                          bool isReuseSource, const SortConfig& config, uint32_t& ample, uint32_t& least);

void SoftMaxTilingFunc(const TensorShape& shape, uint32_t typeSize, uint32_t tmpSize, SoftMaxTiling& tiling);
void SoftMaxGradTilingFunc(const TensorShape& shape, uint32_t typeSize, uint32_t tmpSize, SoftMaxTiling& tiling,
                           bool isFront = false);
void SoftMaxFlashV2TilingFunc(const TensorShape& shape, uint32_t typeSize, uint32_t statisticSize, uint32_t tmpSize,
                              SoftMaxTiling& tiling, bool isUpdate, bool isBasicBlock = false,
                              bool isFlashOutputBrc = false);
void LogSoftMaxTilingFunc(const TensorShape& shape, uint32_t typeSize, uint32_t tmpSize, LogSoftMaxTiling& tiling);
bool IsBasicBlockInSoftMax(const SoftMaxTiling& tiling, uint32_t typeSize = 2);

bool GetRmsNormTilingInfo(const TensorShape& shape, const TensorShape& original, uint32_t tmpSize, uint32_t typeSize,
                          RmsNormTiling& tiling, bool isBasicBlock = false);
void GetLayerNormNDTilingInfo(const TensorShape& shape, uint32_t tmpSize, uint32_t typeSize, bool isReuseSource,
                              LayerNormTiling& tiling);
bool GetDeepNormTilingInfo(const TensorShape& shape, const TensorShape& original, uint32_t tmpSize, uint32_t typeSize,
                           bool isReuseSource, bool isBasicBlock, DeepNormTiling& tiling);

void PadTilingFunc(const TensorShape& shape, const TensorShape& original, uint32_t tmpSize, uint32_t typeSize,
                   PadTiling& tiling);
void UnPadTilingFunc(const TensorShape& shape, uint32_t tmpSize, uint32_t typeSize, UnPadTiling& tiling);

}  // namespace AscendC
