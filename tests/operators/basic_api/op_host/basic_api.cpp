// Has the kernel make the call, or commit the fault, that an attribute names. Its tensors are bytes, so that one
// compile serves all.
#include <cstring>

#include "../op_kernel/request.h"
#include "register/op_def_registry.h"

static ge::graphStatus Tiling(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attrs = *context->GetAttrs();
  const vector<int64_t> sizes(attrs.GetListInt(1)->GetData(),
                              attrs.GetListInt(1)->GetData() + attrs.GetListInt(1)->GetSize());
  Request& request = *context->GetTilingData<Request>() = {.is_fault = *attrs.GetBool(3)};
  std::strcpy(request.name, attrs.GetStr(0));
  for (int i = 0; i < 2; ++i) request.bytes[i] = context->GetInputShape(i)->GetStorageShape().GetShapeSize();
  request.bytes[2] = context->GetOutputShape(0)->GetStorageShape().GetShapeSize();
  std::copy(sizes.begin(), sizes.end(), request.sizes);
  return context->SetBlockDim(*attrs.GetInt(2));
}

namespace ops {

class BasicApi : public OpDef {
 public:
  explicit BasicApi(const char* name) : OpDef(name) {
    for (const char* input : {"x", "y"}) Input(input).DataType({ge::DT_UINT8});
    Output("z").DataType({ge::DT_UINT8});
    Attr("name").String();
    Attr("sizes").AttrType(OPTIONAL).ListInt({});
    Attr("blocks").AttrType(OPTIONAL).Int(1);
    Attr("is_fault").AttrType(OPTIONAL).Bool(false);
    AICore().SetTiling(Tiling).AddConfig("ascend910b");
  }
};

OP_ADD(BasicApi);

}  // namespace ops
