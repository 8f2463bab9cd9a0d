// Hands what its tiling sees to the kernel, which gives it back; or goes wrong as the attribute `fault` says.
#include <unistd.h>

#include "log/log.h"
#include "register/op_def_registry.h"

int DefinedNowhere(int value);

struct CompileInfo {
  uint64_t ub_bytes;
};

static ge::graphStatus Parse(gert::TilingParseContext* context) {
  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, context->GetCompiledInfo<CompileInfo>()->ub_bytes);
  return ge::GRAPH_SUCCESS;
}

static ge::graphStatus Misbehave(gert::TilingContext* context, const std::string& fault) {
  OP_LOGD(context, "the fault is '%s'", fault.c_str());
  if (fault == "log") OP_LOGE_FOR_INVALID_VALUE(context->GetNodeName(), "fault", fault, "\"none\"");
  if (fault == "print") std::printf("no luck\n");
  if (fault == "null") return context->GetInputShape(9)->GetStorageShape().GetDimNum();
  if (fault == "divide") return context->GetComputeNodeInputNum() / context->GetBlockDim();
  if (fault == "throw") return std::vector<int>().at(3);
  if (fault == "exit") _exit(7);
  if (fault == "undefined") return DefinedNowhere(1);
  if (fault == "no blocks") return ge::GRAPH_SUCCESS;
  if (fault == "zero blocks") return context->SetBlockDim(0);
  for (volatile bool spins = fault == "loop"; spins;) continue;
  return ge::GRAPH_FAILED;
}

static ge::graphStatus Tiling(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attrs = *context->GetAttrs();
  if (*attrs.GetStr(0) != '\0') return Misbehave(context, attrs.GetStr(0));

  const gert::Tensor* numbers = context->GetOptionalInputTensor(2);
  const std::vector<int64_t> seen = {
      platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv(),
      static_cast<int64_t>(context->GetCompileInfo<CompileInfo>()->ub_bytes),
      static_cast<int64_t>(context->GetComputeNodeInputNum()),
      numbers != nullptr ? numbers->GetData<int64_t>()[numbers->GetShapeSize() - 1] : -1,
      attrs.GetListInt(1)->GetData()[attrs.GetListInt(1)->GetSize() - 1],
      static_cast<int64_t>(attrs.GetListFloat(2)->GetData()[0] * 4),
      static_cast<const int64_t*>(attrs.GetListListInt(3)->Get(1)->GetData())[0],
  };
  context->GetRawTilingData()->Append(static_cast<int64_t>(seen.size()));
  context->GetRawTilingData()->Append(seen.data(), seen.size());
  return context->SetBlockDim(1);
}

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
  *context->GetOutputShape(1) = {16};
  return ge::GRAPH_SUCCESS;
}

IMPL_OP(Probe).Tiling(Tiling).TilingParse<CompileInfo>(Parse).InferShape(InferShape);

namespace ops {

class Probe : public OpDef {
 public:
  explicit Probe(const char* name) : OpDef(name) {
    Input("calls").DataType({ge::DT_INT64});
    Input("unused").ParamType(OPTIONAL).DataType({ge::DT_INT64});
    Input("numbers").ParamType(OPTIONAL).ValueDepend(REQUIRED).DataType({ge::DT_INT64});
    Output("calls").DataType({ge::DT_INT64});
    Output("seen").DataType({ge::DT_INT64}).OutputShapeDependOnCompute();
    Attr("fault").AttrType(OPTIONAL).String("");
    Attr("integers").ListInt();
    Attr("floats").AttrType(OPTIONAL).ListFloat({0.25F});
    Attr("rows").AttrType(OPTIONAL).ListListInt({{1}, {2, 3}});
    AICore().AddConfig("ascend910b");
  }
};

OP_ADD(Probe);

}  // namespace ops
