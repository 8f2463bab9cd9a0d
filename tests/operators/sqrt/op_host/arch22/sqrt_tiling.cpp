#include "../../op_kernel/sqrt_tiling.h"

#include "register/op_impl_registry.h"

static ge::graphStatus Tiling(gert::TilingContext* context) {
  context->GetTilingData<SqrtTiling>()->count = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
  const uint64_t degree = *context->GetAttrs()->GetInt(0);
  ASCENDC_TPL_SEL_PARAM(context, context->GetInputDesc(0)->GetDataType(), degree);
  return context->SetBlockDim(1);
}

IMPL_OP_OPTILING(Sqrt).Tiling(Tiling);
