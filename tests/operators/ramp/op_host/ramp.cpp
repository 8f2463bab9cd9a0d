// Gives 0, step, 2 * step and so on, in the shape that `like` has once `axis` is reduced.
#include "../op_kernel/ramp_tiling.h"
#include "infershape_reduce_util.h"
#include "register/op_def_registry.h"
#include "util/fp16.h"

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
  OP_LOGD("a message with no name before it");
  const gert::RuntimeAttrs& attrs = *context->GetAttrs();
  const auto reduce =
      *attrs.GetBool(1) ? Ops::Base::ReduceDimsWithKeepDims<int64_t> : Ops::Base::ReduceDimsWithoutKeepDims<int64_t>;
  return reduce(context->GetInputShape(0), attrs.GetInt(0), 1, context->GetOutputShape(0));
}

static ge::graphStatus Tiling(gert::TilingContext* context) {
  context->GetTilingData<RampTiling>()->step = *context->GetInputTensor(1)->GetData<Ops::Base::fp16_t>();
  return context->SetBlockDim(1);
}

IMPL_OP_INFERSHAPE(Ramp).InferShape(InferShape);
IMPL_OP_OPTILING(Ramp).Tiling(Tiling);

namespace ops {

class Ramp : public OpDef {
 public:
  explicit Ramp(const char* name) : OpDef(name) {
    Input("like").DataType({ge::DT_FLOAT});
    Input("step").ValueDepend(REQUIRED).DataType({ge::DT_FLOAT16});
    Output("y").DataType({ge::DT_FLOAT});
    Attr("axis").Int();
    Attr("keep").AttrType(OPTIONAL).Bool(false);
    AICore().AddConfig("ascend910b");
  }
};

OP_ADD(Ramp);

}  // namespace ops
