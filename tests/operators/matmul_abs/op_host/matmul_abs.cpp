// Its tiling struct holds the library's, and the library's host code fills that in.
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "tiling/tiling_api.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(MatmulAbsTiling)
TILING_DATA_FIELD_DEF(uint32_t, count)
TILING_DATA_FIELD_DEF_STRUCT(TCubeTiling, product)
END_TILING_DATA_DEF
REGISTER_TILING_DATA_CLASS(MatmulAbs, MatmulAbsTiling)

static ge::graphStatus Tiling(gert::TilingContext* context) {
  using namespace matmul_tiling;
  const gert::Shape& a = context->GetInputShape(0)->GetStorageShape();
  const int64_t m = a[0], k = a[1], n = context->GetInputShape(1)->GetStorageShape()[1];
  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  if (platform.GetCoreNum() != platform.GetCoreNumAic()) return ge::GRAPH_FAILED;
  MatmulApiTiling product(platform);
  product.SetAType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT16);
  product.SetBType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT16);
  product.SetCType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT);
  product.SetShape(m, n, k);
  product.SetOrgShape(m, n, k);
  MatmulAbsTiling tiling;
  if (product.GetTiling(tiling.product) == -1) return ge::GRAPH_FAILED;
  tiling.set_count(m * n);
  tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
  context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
  context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize() + m * n * sizeof(float);
  return context->SetBlockDim(1);
}

}  // namespace optiling

namespace ops {

class MatmulAbs : public OpDef {
 public:
  explicit MatmulAbs(const char* name) : OpDef(name) {
    Input("a").DataType({ge::DT_FLOAT16});
    Input("b").DataType({ge::DT_FLOAT16});
    Output("c").DataType({ge::DT_FLOAT});
    AICore().SetTiling(optiling::Tiling).AddConfig("ascend910b");
  }
};

OP_ADD(MatmulAbs);

}  // namespace ops
