#include "op_host/same_shape.h"
#include "register/op_def_registry.h"

namespace ops {

class Sqrt : public OpDef {
 public:
  explicit Sqrt(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16}).FormatList({ge::FORMAT_ND});
    Output("y").Follow("x", FollowType::DTYPE);
    Attr("degree").AttrType(OPTIONAL).Int(2);
    OpAICoreConfig config;
    config.Input("x").DataType({ge::DT_FLOAT, ge::DT_FLOAT16});
    AICore().AddConfig("ascend910b", config).AddConfig("ascend950");
  }
};

OP_ADD(Sqrt);
IMPL_OP_INFERSHAPE(Sqrt).InferShape(SameShapes);

}  // namespace ops
