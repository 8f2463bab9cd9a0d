#include <algorithm>

#include "jumar/op/reduced_shapes.h"
#include "jumar/op/tiling_steps.h"
#include "support/text.h"

namespace Ops::Base {

std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }

std::string ToString(const gert::Shape& shape) {
  std::string text;
  for (size_t i = 0; i < shape.GetDimNum(); ++i) text += jumar::cat(i == 0 ? "" : ", ", shape[i]);
  return '[' + text + ']';
}

std::string ToString(const std::vector<const gert::Shape*>& shapes) {
  return '[' + jumar::join(shapes, ", ", [](const gert::Shape* shape) { return ToString(*shape); }) + ']';
}

const gert::Shape& EnsureNotScalar(const gert::Shape& shape) {
  static const gert::Shape one{1};
  return shape.IsScalar() ? one : shape;  // NOLINT(bugprone-return-const-ref-from-parameter): the vendor's signature.
}

bool IsUnknownRank(const gert::Shape& shape) { return shape == gert::Shape{ge::UNKNOWN_DIM_NUM}; }
void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }

bool IsUnknownShape(const gert::Shape& shape) {
  return std::count(&shape[0], &shape[0] + shape.GetDimNum(), ge::UNKNOWN_DIM) > 0;
}

void SetUnknownShape(int64_t rank, gert::Shape& shape) {
  shape.SetScalar();
  for (int64_t i = 0; i < rank; ++i) shape.AppendDim(ge::UNKNOWN_DIM);
}

bool BroadcastShape(const gert::Shape* left, const gert::Shape* right, gert::Shape* result) {
  if (left == nullptr || right == nullptr || result == nullptr) return false;
  if (left->GetDimNum() < right->GetDimNum()) std::swap(left, right);
  gert::Shape both = *left;
  const size_t skipped = left->GetDimNum() - right->GetDimNum();
  for (size_t i = 0; i < right->GetDimNum(); ++i) {
    int64_t& extent = both[skipped + i];
    if (extent == 1) extent = (*right)[i];
    if ((*right)[i] == extent || (*right)[i] == 1) continue;
    jumar::op::log(DLOG_ERROR, "", 0, "the shapes %s and %s do not broadcast", ToString(*left).c_str(),
                   ToString(*right).c_str());
    return false;
  }
  *result = both;
  return true;
}

bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result) {
  gert::Shape all;
  for (const gert::Shape* shape : shapes) {
    if (!BroadcastShape(&all, shape, &all)) return false;
  }
  return BroadcastShape(&all, &all, result);
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context) { return InferShape4Broadcast(context, 2); }

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs) {
  std::vector<const gert::Shape*> shapes(inputs);
  for (size_t i = 0; i < inputs; ++i) shapes[i] = context->GetInputShape(i);
  return BroadcastShape(shapes, context->GetOutputShape(0)) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) {
  const gert::Shape* input = context->GetInputShape(0);
  if (input == nullptr) return ge::GRAPH_FAILED;
  for (size_t i = 0; i < context->GetOutputsNum(); ++i) *context->GetOutputShape(i) = *input;
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus reduce_shape(const gert::Shape& input, const std::vector<int64_t>& axes, bool keep,
                             gert::Shape& output) {
  const auto rank = static_cast<int64_t>(input.GetDimNum());
  for (const int64_t axis : axes) {
    if (CheckAxisBounds(rank, axis)) continue;
    jumar::op::log(DLOG_ERROR, "", 0, "the shape %s has no axis %" PRId64, ToString(input).c_str(), axis);
    return ge::GRAPH_FAILED;
  }
  gert::Shape reduced;
  for (int64_t i = 0; i < rank; ++i) {
    const bool is_reduced = std::ranges::any_of(axes, [&](int64_t axis) { return axis == i || axis == i - rank; });
    if (keep || !is_reduced) reduced.AppendDim(is_reduced ? 1 : input[i]);
  }
  output = reduced;
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context) {
  const bool* keep = context->GetAttrs()->GetBool(0);
  gert::Shape axes;
  if (keep == nullptr || !GetConstIntToShape(context, 1, axes)) {
    jumar::op::log(DLOG_ERROR, "", 0, "InferShape4Reduce needs the axes as input 1, and keep_dims as attribute 0");
    return ge::GRAPH_FAILED;
  }
  return reduce_shape(*context->GetInputShape(0), {&axes[0], &axes[0] + axes.GetDimNum()}, *keep,
                      *context->GetOutputShape(0));
}

bool GetConstIntToShape(const gert::ExtendedKernelContext* context, int64_t index, gert::Shape& values) {
  const gert::Tensor* tensor = context->GetInputTensor(index);
  if (tensor == nullptr || tensor->GetAddr() == nullptr) return false;
  switch (tensor->GetDataType()) {
    case ge::DT_INT32: GetValueToShape<int32_t>(tensor, values); return true;
    case ge::DT_UINT32: GetValueToShape<uint32_t>(tensor, values); return true;
    case ge::DT_INT64: GetValueToShape<int64_t>(tensor, values); return true;
    case ge::DT_UINT64: GetValueToShape<uint64_t>(tensor, values); return true;
    default: return false;
  }
}

TilingBaseClass::TilingBaseClass(gert::TilingContext* context) : context_(context) {}
TilingBaseClass::~TilingBaseClass() = default;
void TilingBaseClass::Reset(gert::TilingContext* context) { context_ = context; }
void TilingBaseClass::DumpTilingInfo() {}

ge::graphStatus TilingBaseClass::DoTiling() {
  using Self = TilingBaseClass;
  const auto run = [&](std::initializer_list<ge::graphStatus (Self::*)()> steps) {
    for (const auto step : steps) {
      if (const ge::graphStatus status = (this->*step)(); status != ge::GRAPH_SUCCESS) return status;
    }
    return ge::GRAPH_SUCCESS;
  };
  ge::graphStatus status = run({&Self::GetShapeAttrsInfo, &Self::GetPlatformInfo});
  if (status != ge::GRAPH_SUCCESS) return status;
  if (!IsCapable()) return ge::GRAPH_PARAM_INVALID;
  status = run({&Self::DoOpTiling, &Self::DoLibApiTiling, &Self::GetWorkspaceSize, &Self::PostTiling});
  if (status != ge::GRAPH_SUCCESS) return status;
  context_->SetTilingKey(GetTilingKey());
  DumpTilingInfo();
  return ge::GRAPH_SUCCESS;
}

uint32_t TilingBaseClass::CalcTschBlockDim(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) {
  return cube_cores == 0 || cube_cores > vector_cores ? slices : CeilDiv(slices, vector_cores / cube_cores);
}

}  // namespace Ops::Base
