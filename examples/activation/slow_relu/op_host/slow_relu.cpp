// y = max(x, 0). The host half: it declares the operator, and tells the kernel how many elements there are.
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(SlowReluTilingData)
TILING_DATA_FIELD_DEF(uint32_t, total);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(SlowRelu, SlowReluTilingData)

static ge::graphStatus Tiling(gert::TilingContext* context) {
  SlowReluTilingData tiling;
  tiling.set_total(context->GetInputShape(0)->GetStorageShape().GetShapeSize());
  tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
  context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
  context->SetBlockDim(platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv());
  return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

class SlowRelu : public OpDef {
 public:
  explicit SlowRelu(const char* name) : OpDef(name) {
    Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
    Output("y").ParamType(REQUIRED).Follow("x");
    AICore().SetTiling(optiling::Tiling).AddConfig("ascend910b");
  }
};

OP_ADD(SlowRelu);

}  // namespace ops
