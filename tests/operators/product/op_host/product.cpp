// Tiles a product for the kernel. Its tensors are bytes, so that one compile serves every dtype.
#include <cstring>

#include "../op_kernel/request.h"
#include "register/op_def_registry.h"
#include "tiling/tiling_api.h"

using namespace matmul_tiling;

static ge::graphStatus Tiling(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attrs = *context->GetAttrs();
  Request& request = *context->GetTilingData<Request>();
  std::strcpy(request.how, attrs.GetStr(0));
  std::strcpy(request.type, attrs.GetStr(1));
  const int64_t *shape = attrs.GetListInt(2)->GetData(), *base = attrs.GetListInt(3)->GetData();
  const int64_t* flags = attrs.GetListInt(4)->GetData();
  request.transposed[0] = flags[0], request.transposed[1] = flags[1];
  const std::string how = request.how, name = request.type;
  const DataType type = name == "float32"        ? DataType::DT_FLOAT
                        : name == "int4"         ? DataType::DT_INT4
                        : name.find("int8") == 0 ? DataType::DT_INT8
                                                 : DataType::DT_FLOAT16;

  MultiCoreMatmulTiling tiler(platform_ascendc::PlatformAscendC(context->GetPlatformInfo()));
  tiler.SetAType(TPosition::GM, CubeFormat::ND, type, flags[0]);
  tiler.SetBType(TPosition::GM, CubeFormat::ND, type, flags[1]);
  tiler.SetCType(how == "streamed" ? TPosition::VECIN : TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT);
  tiler.EnableBias(flags[2]);
  tiler.SetTraverse(flags[3] ? MatrixTraverse::FIRSTN : MatrixTraverse::FIRSTM);
  tiler.SetOrgShape(shape[0], shape[1], shape[2]);
  tiler.SetShape(shape[0], shape[1], shape[2]);
  tiler.SetFixSplit(base[0], base[1], base[2]);
  tiler.SetDim(*attrs.GetInt(5));
  tiler.SetALayout(1, shape[0], 1, 3, shape[2]);
  tiler.SetBLayout(1, shape[1], 1, 1, shape[2]);
  tiler.SetCLayout(1, shape[0], 1, 3, shape[1]);
  if (tiler.GetTiling(request.tiling) == -1) return ge::GRAPH_FAILED;
  if (how == "shallow") request.tiling.depthA1 = request.tiling.depthB1 = request.tiling.stepKa;
  if (how == "oversized") request.tiling.baseM = request.tiling.baseN = 256;
  context->GetWorkspaceSizes(1)[0] = 17 << 20;
  return context->SetBlockDim(how == "direct" ? request.tiling.usedCoreNum : (request.tiling.usedCoreNum + 1) / 2);
}

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
  *context->GetOutputShape(0) = {*context->GetAttrs()->GetInt(6)};
  return ge::GRAPH_SUCCESS;
}

namespace ops {

class Product : public OpDef {
 public:
  explicit Product(const char* name) : OpDef(name) {
    for (const char* input : {"a", "b", "bias", "scales"}) Input(input).DataType({ge::DT_UINT8});
    Output("c").DataType({ge::DT_UINT8});
    Attr("how").String();
    Attr("type").String();
    Attr("shape").ListInt();
    Attr("base").ListInt();
    Attr("flags").ListInt();  // A transposed, B transposed, bias, N first
    Attr("cores").Int();
    Attr("bytes").Int();
    SetInferShape(InferShape);
    AICore().SetTiling(Tiling).AddConfig("ascend910b");
  }
};

OP_ADD(Product);

}  // namespace ops
