/// Ops::Base: the small helpers that the vendor's operator repositories share.
#pragma once

#include <limits>
#include <type_traits>

#include "jumar/op/contexts.h"
#include "jumar/op/log.h"
#include "jumar/op/rounding.h"

#define OPBASE_API

namespace Ops::Base {

template <typename T>
bool IsFloatEqual(T left, T right) {
  return left == right || __builtin_fabs(left - right) <= std::numeric_limits<T>::epsilon();
}

template <typename Context>
platform_ascendc::PlatformAscendC platform_of(const Context* context) {
  return platform_ascendc::PlatformAscendC(context->GetPlatformInfo());
}
template <typename Context>
uint32_t GetAivCoreNum(const Context* context) {
  return platform_of(context).GetCoreNumAiv();
}
template <typename Context>
uint32_t GetAicCoreNum(const Context* context) {
  return platform_of(context).GetCoreNumAic();
}
template <typename Context>
uint32_t GetUbSize(const Context* context) {
  uint64_t bytes = 0;
  platform_of(context).GetCoreMemSize(platform_ascendc::CoreMemType::UB, bytes);
  return bytes;
}
template <typename Context>
uint32_t GetWorkspaceSize(const Context* context) {
  return platform_of(context).GetLibApiWorkSpaceSize();
}
inline uint32_t GetCacheLineSize(const void* /*context*/) { return 256; }
/// True of the Ascend 950 and its kin.
inline bool IsRegbaseSocVersion(const void* /*context*/) { return false; }

template <typename Rank, typename Axis>
bool CheckAxisBounds(Rank rank, Axis axis) {
  const auto count = static_cast<int64_t>(rank);
  return axis == 0 || (static_cast<int64_t>(axis) >= -count && static_cast<int64_t>(axis) < count);
}
const gert::Shape& EnsureNotScalar(const gert::Shape& shape);
bool IsUnknownRank(const gert::Shape& shape);
bool IsUnknownShape(const gert::Shape& shape);
void SetUnknownRank(gert::Shape& shape);
void SetUnknownShape(int64_t rank, gert::Shape& shape);

bool BroadcastShape(const gert::Shape* left, const gert::Shape* right, gert::Shape* result);
bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs);
ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context);

/// The values of an integer input, as the extents of a shape.
template <typename T>
void GetValueToShape(const gert::Tensor* tensor, gert::Shape& values) {
  values.SetScalar();
  for (int64_t i = 0; i < tensor->GetShapeSize(); ++i) values.AppendDim(static_cast<int64_t>(tensor->GetData<T>()[i]));
}
bool GetConstIntToShape(const gert::ExtendedKernelContext* context, int64_t index, gert::Shape& values);
template <typename T>
bool GetConstInt(const gert::ExtendedKernelContext* context, int64_t index, T& value) {
  gert::Shape values;
  if (!GetConstIntToShape(context, index, values) || values.IsScalar()) return false;
  value = static_cast<T>(values[0]);
  return true;
}

}  // namespace Ops::Base
