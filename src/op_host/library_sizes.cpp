#include <algorithm>

#include "isa/machine.h"
#include "jumar/library/sizes.h"
#include "jumar/op/tiling_data.h"
#include "support/arithmetic.h"

namespace jumar::library {
namespace {

/// The longest formula keeps fewer float32 values than this alive, and a typical one far fewer.
constexpr uint32_t kMostTemporaries = 16;
constexpr uint32_t kTypicalTemporaries = 4;
constexpr uint32_t kFloatBytes = 4;

uint32_t last_extent(const ge::Shape& shape) {
  return shape.GetDimNum() == 0 ? 1 : static_cast<uint32_t>(shape.GetDim(shape.GetDimNum() - 1));
}

uint32_t rows_of(const ge::Shape& shape) {
  uint32_t rows = 1;
  for (size_t i = 0; i + 1 < shape.GetDimNum(); ++i) rows *= static_cast<uint32_t>(shape.GetDim(i));
  return rows;
}

template <typename Tiling>
Tiling softmax_tiling(const ge::Shape& shape, uint32_t statistic_bytes) {
  const uint32_t rows = rows_of(shape), columns = last_extent(shape);
  const uint32_t block = kBlockBytes / std::max(statistic_bytes, 1U);
  return {rows,           columns, rows * columns, rows,         block, rows * block, rows, columns,
          rows * columns, rows,    block,          rows * block, 1};
}

/// The shape is [B, S, H], and perhaps H again without its padding.
template <typename Tiling>
Tiling norm_tiling(const ge::Shape& shape, uint32_t columns) {
  const auto extent = [&](size_t axis) { return static_cast<uint32_t>(shape.GetDim(axis)); };
  return {extent(0), extent(1), extent(2), columns};
}

template <typename Tiling>
Tiling sized_norm_tiling(const ge::Shape& shape, uint32_t columns) {
  auto tiling = norm_tiling<Tiling>(shape, columns);
  tiling.meanVarSize = tiling.bLength * tiling.sLength;
  tiling.inputXSize = tiling.meanVarSize * tiling.hLength;
  return tiling;
}

}  // namespace

void save_tiling(const void* tiling, size_t bytes, void* buffer, size_t capacity) {
  op::save_fields(tiling, bytes, buffer, capacity);
}

uint32_t least_temporary_bytes() { return kMostTemporaries * kRepeatBytes; }

uint32_t ample_temporary_bytes(int64_t elements) {
  constexpr int64_t kLongestPiece = 2048;
  const auto piece = static_cast<uint32_t>(std::clamp<int64_t>(elements, 0, kLongestPiece));
  const auto bytes = static_cast<uint32_t>(round_up(piece * kFloatBytes, kRepeatBytes));
  return std::max(least_temporary_bytes(), bytes * kTypicalTemporaries);
}

void temporary_bytes(int64_t elements, uint32_t& ample, uint32_t& least) {
  ample = ample_temporary_bytes(elements);
  least = least_temporary_bytes();
}

void temporary_factor(uint32_t element_bytes, uint32_t& times, uint32_t& extra_bytes) {
  times = kTypicalTemporaries * kFloatBytes / std::clamp(element_bytes, 1U, kFloatBytes);
  extra_bytes = 0;
}

}  // namespace jumar::library

namespace AscendC {

using namespace jumar::library;

void GetPowerMaxMinTmpSize(const TensorShape& base, const TensorShape& exponent, bool, uint32_t, bool, uint32_t& ample,
                           uint32_t& least) {
  temporary_bytes(std::max(base.GetShapeSize(), exponent.GetShapeSize()), ample, least);
}
void GetSwiGLUMaxMinTmpSize(const TensorShape& shape, uint32_t, uint32_t& ample, uint32_t& least, bool) {
  temporary_bytes(shape.GetShapeSize(), ample, least);
}
void GetSiluTmpSize(const TensorShape& shape, uint32_t, bool, uint32_t& ample, uint32_t& least) {
  temporary_bytes(shape.GetShapeSize(), ample, least);
}
void GetSwishTmpSize(const TensorShape& shape, uint32_t, bool, uint32_t& ample, uint32_t& least) {
  temporary_bytes(shape.GetShapeSize(), ample, least);
}
void GetSumMaxMinTmpSize(uint32_t, uint32_t, bool, uint32_t& ample, uint32_t& least) {
  temporary_bytes(0, ample, least);
}
void GetMeanMaxMinTmpSize(uint32_t n, uint32_t, uint32_t, bool, uint32_t& ample, uint32_t& least) {
  temporary_bytes(n, ample, least);
}
void GetCumSumMaxMinTmpSize(const TensorShape& shape, uint32_t, bool, bool, uint32_t& ample, uint32_t& least) {
  ample = least = least_temporary_bytes() + 2 * kFloatBytes * last_extent(shape);
}
void GetArangeMaxMinTmpSize(uint32_t& ample, uint32_t& least) { ample = least = 0; }
void GetArithProgressionMaxMinTmpSize(uint32_t& ample, uint32_t& least) { GetArangeMaxMinTmpSize(ample, least); }
bool GetRmsNormMaxMinTmpSize(const TensorShape& shape, uint32_t, uint32_t& ample, uint32_t& least, bool) {
  temporary_bytes(shape.GetShapeSize(), ample, least);
  return true;
}

uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t, uint32_t) { return 0; }
uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t count, uint32_t) {
  return count * jumar::kSortRecordBytes;
}

void GetSortMaxMinTmpSize(const TensorShape& shape, TensorDataType, TensorDataType, bool, const SortConfig&,
                          uint32_t& ample, uint32_t& least) {
  ample = least = static_cast<uint32_t>(shape.GetShapeSize()) * jumar::kSortRecordBytes;
}

void SoftMaxTilingFunc(const TensorShape& shape, uint32_t typeSize, uint32_t, SoftMaxTiling& tiling) {
  tiling = softmax_tiling<SoftMaxTiling>(shape, typeSize);
}
void SoftMaxGradTilingFunc(const TensorShape& shape, uint32_t typeSize, uint32_t, SoftMaxTiling& tiling, bool) {
  tiling = softmax_tiling<SoftMaxTiling>(shape, typeSize);
}
void SoftMaxFlashV2TilingFunc(const TensorShape& shape, uint32_t, uint32_t statisticSize, uint32_t,
                              SoftMaxTiling& tiling, bool, bool, bool) {
  tiling = softmax_tiling<SoftMaxTiling>(shape, statisticSize);
}
void LogSoftMaxTilingFunc(const TensorShape& shape, uint32_t typeSize, uint32_t, LogSoftMaxTiling& tiling) {
  tiling = softmax_tiling<LogSoftMaxTiling>(shape, typeSize);
}
bool IsBasicBlockInSoftMax(const SoftMaxTiling& tiling, uint32_t) {
  return tiling.splitM % 8 == 0 && tiling.splitK % 64 == 0 && tiling.splitK < 2048 && tiling.tailM == 0;
}

bool GetRmsNormTilingInfo(const TensorShape& shape, const TensorShape& original, uint32_t, uint32_t,
                          RmsNormTiling& tiling, bool) {
  if (shape.GetDimNum() != 3) return false;
  tiling = norm_tiling<RmsNormTiling>(shape, last_extent(original));
  return true;
}
void GetLayerNormNDTilingInfo(const TensorShape& shape, uint32_t, uint32_t, bool, LayerNormTiling& tiling) {
  tiling = sized_norm_tiling<LayerNormTiling>(shape, last_extent(shape));
}
bool GetDeepNormTilingInfo(const TensorShape& shape, const TensorShape& original, uint32_t, uint32_t, bool, bool,
                           DeepNormTiling& tiling) {
  if (shape.GetDimNum() != 3) return false;
  tiling = sized_norm_tiling<DeepNormTiling>(shape, last_extent(original));
  return true;
}

void PadTilingFunc(const TensorShape& shape, const TensorShape& original, uint32_t, uint32_t, PadTiling& tiling) {
  tiling = {rows_of(shape), last_extent(shape), last_extent(original)};
}
void UnPadTilingFunc(const TensorShape& shape, uint32_t, uint32_t, UnPadTiling& tiling) {
  tiling = {rows_of(shape), last_extent(shape)};
}

}  // namespace AscendC
