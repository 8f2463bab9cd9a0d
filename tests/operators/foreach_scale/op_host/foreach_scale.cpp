#include "op_host/same_shape.h"
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "tiling/tiling_api.h"

namespace optiling {

using Count = uint16_t;
constexpr int kMostTensors = 5;

// Fields of mixed sizes, a typedef, an array and a nested struct: the kernel's copy must have the same layout.
BEGIN_TILING_DATA_DEF(Sizes)
TILING_DATA_FIELD_DEF(bool, is_filled);
TILING_DATA_FIELD_DEF_ARR(Count, kMostTensors, counts);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(SizesOp, Sizes)

BEGIN_TILING_DATA_DEF(ForeachScaleTiling)
TILING_DATA_FIELD_DEF(uint8_t, tensors);
TILING_DATA_FIELD_DEF_STRUCT(Sizes, sizes);
TILING_DATA_FIELD_DEF(float, factor);
TILING_DATA_FIELD_DEF_STRUCT(TCubeTiling, cube);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(ForeachScale, ForeachScaleTiling)

static ge::graphStatus Tiling(gert::TilingContext* context) {
  ForeachScaleTiling tiling;
  tiling.SetDataPtr(context->GetRawTilingData()->GetData());
  int tensors = 0;
  for (; const gert::Tensor* x = context->GetDynamicInputTensor(0, tensors); ++tensors) {
    tiling.sizes.get_counts()[tensors] = x->GetShapeSize();
  }
  tiling.sizes.set_is_filled(true);
  tiling.set_tensors(tensors);
  tiling.cube.set_usedCoreNum(tensors);
  tiling.set_factor(*context->GetRequiredInputTensor(1)->GetData<float>());
  context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
  return context->SetBlockDim(tensors);
}

}  // namespace optiling

namespace ops {

class ForeachScale : public OpDef {
 public:
  explicit ForeachScale(const char* name) : OpDef(name) {
    Input("x").ParamType(DYNAMIC).DataType({ge::DT_FLOAT});
    Input("factor").Scalar().DataType({ge::DT_FLOAT});
    Output("y").ParamType(DYNAMIC).DataType({ge::DT_FLOAT});
    SetInferShape(SameShapes).AICore().SetTiling(optiling::Tiling).AddConfig("ascend910b");
  }
};

OP_ADD(ForeachScale);

}  // namespace ops
