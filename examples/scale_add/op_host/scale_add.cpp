// z = alpha * x + y, where y may be left out. This half runs on the host: it declares the operator, and splits the
// work.
#include "log/log.h"
#include "register/op_def_registry.h"
#include "scale_add_tiling.h"
#include "tiling/platform/platform_ascendc.h"
#include "util/math_util.h"

namespace optiling {

constexpr uint64_t kTileElements = 4096;

static ge::graphStatus Tiling(gert::TilingContext* context) {
  const gert::Shape& x = context->GetInputShape(0)->GetStorageShape();
  const gert::StorageShape* y = context->GetOptionalInputShape(1);
  if (y != nullptr && y->GetStorageShape() != x) {
    OP_LOGE(context, "y must have the shape of x, %s", Ops::Base::ToString(x).c_str());
    return ge::GRAPH_FAILED;
  }
  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  const uint64_t total = x.GetShapeSize();
  const uint64_t cores = platform.GetCoreNumAiv();
  const uint64_t per_block = Ops::Base::CeilAlign(Ops::Base::CeilDiv(total, cores), kTileElements);

  ScaleAddTilingData tiling;
  tiling.set_total(total);
  tiling.set_per_block(per_block);
  tiling.set_per_tile(kTileElements);
  tiling.set_alpha(*context->GetAttrs()->GetFloat(0));
  tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
  context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
  context->SetBlockDim(Ops::Base::CeilDiv(total, per_block));
  context->SetTilingKey(y != nullptr ? 1 : 0);
  return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
  *context->GetOutputShape(0) = *context->GetInputShape(0);
  return ge::GRAPH_SUCCESS;
}

class ScaleAdd : public OpDef {
 public:
  explicit ScaleAdd(const char* name) : OpDef(name) {
    const std::vector<ge::DataType> types = {ge::DT_FLOAT16, ge::DT_FLOAT};
    const std::vector<ge::Format> formats = {ge::FORMAT_ND, ge::FORMAT_ND};
    Input("x").ParamType(REQUIRED).DataType(types).Format(formats);
    Input("y").ParamType(OPTIONAL).DataType(types).Format(formats);
    Output("z").ParamType(REQUIRED).DataType(types).Format(formats);
    Attr("alpha").AttrType(OPTIONAL).Float(1.0F);
    SetInferShape(InferShape);
    AICore().SetTiling(optiling::Tiling).AddConfig("ascend910b").AddConfig("ascend910_93");
  }
};

OP_ADD(ScaleAdd);

}  // namespace ops
