// It has no shape inference, as is usual for an operator that is only called through aclnn.
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

static ge::graphStatus Tiling(gert::TilingContext* context) {
  const gert::Shape& x = context->GetInputShape(0)->GetStorageShape();
  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  const bool counts_system_part = *context->GetAttrs()->GetBool(0);
  context->GetWorkspaceSizes(1)[0] =
      x.GetShapeSize() * sizeof(float) + (counts_system_part ? platform.GetLibApiWorkSpaceSize() : 0);
  return context->SetBlockDim(x.GetDim(0));
}

namespace ops {

class ColumnSum : public OpDef {
 public:
  explicit ColumnSum(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT});
    Output("sum_of_squares").DataType({ge::DT_FLOAT});
    Attr("counts_system_part").AttrType(OPTIONAL).Bool(true);
    AICore().SetTiling(Tiling).AddConfig("ascend910b");
  }
};

OP_ADD(ColumnSum);

}  // namespace ops
