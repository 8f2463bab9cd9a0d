// Has the kernel make the high-level call that an attribute names. Its tensors are bytes, so that one compile serves
// all.
#include <algorithm>
#include <cstring>

#include "../op_kernel/request.h"
#include "register/op_def_registry.h"
#include "tiling/tiling_api.h"

static ge::graphStatus Tiling(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attrs = *context->GetAttrs();
  Request& request = *context->GetTilingData<Request>();
  request = {};
  std::strcpy(request.call, attrs.GetStr(0));
  for (int i = 0; i < 3; ++i) request.bytes[i] = context->GetInputShape(i)->GetStorageShape().GetShapeSize();
  request.bytes[3] = *attrs.GetInt(1);
  request.is_half = *attrs.GetBool(2);
  std::copy_n(attrs.GetListInt(3)->GetData(), attrs.GetListInt(3)->GetSize(), request.sizes);

  uint32_t ample = 0, least = 0;
  AscendC::GetSinMaxMinTmpSize(ge::Shape({request.bytes[0]}), 4, false, ample, least);
  const std::string room = attrs.GetStr(4);
  request.temporary_bytes = room == "ample" ? ample : room == "least" ? least : std::stoi(room);
  request.fills_ub = room != "0";
  return context->SetBlockDim(1);
}

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
  *context->GetOutputShape(0) = {*context->GetAttrs()->GetInt(1)};
  return ge::GRAPH_SUCCESS;
}

namespace ops {

class HighLevel : public OpDef {
 public:
  explicit HighLevel(const char* name) : OpDef(name) {
    for (const char* input : {"x", "y", "z"}) Input(input).DataType({ge::DT_UINT8});
    Output("out").DataType({ge::DT_UINT8});
    Attr("call").String();
    Attr("bytes").Int();
    Attr("is_half").Bool();
    Attr("sizes").ListInt();
    Attr("room").String();
    SetInferShape(InferShape);
    AICore().SetTiling(Tiling).AddConfig("ascend910b");
  }
};

OP_ADD(HighLevel);

}  // namespace ops
