#include <cstring>

#include "op_host/call.h"

namespace gert {
namespace {

const StorageShape* shapes_of(const Tensor* tensor) { return tensor != nullptr ? &tensor->GetShape() : nullptr; }
const Shape* shape_of(const Tensor* tensor) { return tensor != nullptr ? &tensor->GetOriginShape() : nullptr; }
ge::DataType type_of(const Tensor* tensor) { return tensor != nullptr ? tensor->GetDataType() : ge::DT_UNDEFINED; }

using Node = ComputeNodeInfo;
using Context = ExtendedKernelContext;
using Desc = CompileTimeTensorDesc;

}  // namespace

const char* Node::GetNodeType() const { return call_.name.c_str(); }
const char* Node::GetNodeName() const { return call_.name.c_str(); }
const RuntimeAttrs* Node::GetAttrs() const { return &call_.attributes; }
size_t Node::GetIrInputsNum() const { return call_.inputs.by_parameter.size(); }
size_t Node::GetIrOutputsNum() const { return call_.outputs.by_parameter.size(); }
size_t Node::GetInputsNum() const { return call_.inputs.all.size(); }
size_t Node::GetOutputsNum() const { return call_.outputs.all.size(); }
const AnchorInstanceInfo* Node::GetInputInstanceInfo(size_t ir_index) const { return call_.inputs.of(ir_index); }
const AnchorInstanceInfo* Node::GetOutputInstanceInfo(size_t ir_index) const { return call_.outputs.of(ir_index); }
const Desc* Node::GetInputTdInfo(size_t index) const { return call_.inputs.at(index); }
const Desc* Node::GetOutputTdInfo(size_t index) const { return call_.outputs.at(index); }

const Node* Context::GetComputeNodeInfo() const { return this; }
size_t Context::GetComputeNodeInputNum() const { return GetInputsNum(); }
size_t Context::GetComputeNodeOutputNum() const { return GetOutputsNum(); }
const AnchorInstanceInfo* Context::GetIrInputInstanceInfo(size_t ir_index) const { return call_.inputs.of(ir_index); }
const AnchorInstanceInfo* Context::GetIrOutputInstanceInfo(size_t ir_index) const { return call_.outputs.of(ir_index); }

const Tensor* Context::GetInputTensor(size_t index) const { return call_.inputs.at(index); }
const Tensor* Context::GetRequiredInputTensor(size_t ir_index) const { return GetDynamicInputTensor(ir_index, 0); }
const Tensor* Context::GetOptionalInputTensor(size_t ir_index) const { return GetDynamicInputTensor(ir_index, 0); }
const Tensor* Context::GetDynamicInputTensor(size_t ir_index, size_t position) const {
  const AnchorInstanceInfo* span = call_.inputs.of(ir_index);
  if (span == nullptr || position >= span->GetInstanceNum()) return nullptr;
  return GetInputTensor(span->GetInstanceStart() + position);
}

const Desc* Context::GetInputDesc(size_t index) const { return GetInputTensor(index); }
const Desc* Context::GetRequiredInputDesc(size_t ir_index) const { return GetRequiredInputTensor(ir_index); }
const Desc* Context::GetOptionalInputDesc(size_t ir_index) const { return GetOptionalInputTensor(ir_index); }
const Desc* Context::GetDynamicInputDesc(size_t ir_index, size_t position) const {
  return GetDynamicInputTensor(ir_index, position);
}
const Desc* Context::GetOutputDesc(size_t index) const { return call_.outputs.at(index); }

/// The four ways to ask a context about an input.
#define JUMAR_INPUT_GETTERS(Result, Class, What, read)                                                           \
  Result Class::GetInput##What(size_t index) const { return read(GetInputTensor(index)); }                       \
  Result Class::GetRequiredInput##What(size_t ir_index) const { return read(GetRequiredInputTensor(ir_index)); } \
  Result Class::GetOptionalInput##What(size_t ir_index) const { return read(GetOptionalInputTensor(ir_index)); } \
  Result Class::GetDynamicInput##What(size_t ir_index, size_t position) const {                                  \
    return read(GetDynamicInputTensor(ir_index, position));                                                      \
  }

JUMAR_INPUT_GETTERS(const Shape*, InferShapeContext, Shape, shape_of)
JUMAR_INPUT_GETTERS(ge::DataType, InferDataTypeContext, DataType, type_of)
JUMAR_INPUT_GETTERS(const StorageShape*, TilingContext, Shape, shapes_of)

Shape* InferShapeContext::GetOutputShape(size_t index) {
  Tensor* output = call_.outputs.at(index);
  if (output == nullptr) return nullptr;
  call_.outputs_shaped.insert(index);
  return &output->GetShape().MutableOriginShape();
}

ge::DataType InferDataTypeContext::GetOutputDataType(size_t index) const { return type_of(call_.outputs.at(index)); }

ge::graphStatus InferDataTypeContext::SetOutputDataType(size_t index, ge::DataType type) {
  Tensor* output = call_.outputs.at(index);
  if (output == nullptr) return ge::GRAPH_FAILED;
  output->SetDataType(type);
  return ge::GRAPH_SUCCESS;
}

fe::PlatFormInfos* TilingParseContext::GetPlatformInfo() const { return &call_.platform; }
const char* TilingParseContext::GetCompiledJson() const { return "{}"; }
void* TilingParseContext::compile_info() const { return call_.compile_info; }

size_t TilingData::GetCapacity() const { return capacity_; }
size_t TilingData::GetDataSize() const { return size_; }
void TilingData::SetDataSize(size_t size) { size_ = size; }
void* TilingData::GetData() const { return bytes_; }

void* TilingData::Expand(size_t size) {
  if (size_ > capacity_ || size > capacity_ - size_) return nullptr;
  size_ += size;
  return static_cast<std::byte*>(bytes_) + (size_ - size);
}

ge::graphStatus TilingData::append(const void* from, size_t size) {
  void* to = Expand(size);
  if (to == nullptr) return ge::GRAPH_FAILED;
  std::memcpy(to, from, size);
  return ge::GRAPH_SUCCESS;
}

const StorageShape* TilingContext::GetOutputShape(size_t index) const { return shapes_of(call_.outputs.at(index)); }
fe::PlatFormInfos* TilingContext::GetPlatformInfo() const { return &call_.platform; }
int32_t TilingContext::GetDeterministic() const { return call_.is_deterministic ? 1 : 0; }
const void* TilingContext::GetCompileInfo() const { return call_.compile_info; }
uint64_t TilingContext::GetTilingKey() const { return call_.key; }
uint32_t TilingContext::GetBlockDim() const { return call_.blocks.value_or(0); }
uint32_t TilingContext::GetSimdNumBlocks() const { return GetBlockDim(); }
size_t TilingContext::GetWorkspaceNum() const { return call_.workspaces; }
TilingData* TilingContext::GetRawTilingData() const { return &call_.tiling; }
ge::graphStatus TilingContext::SetSimdNumBlocks(uint32_t blocks) { return SetBlockDim(blocks); }
ge::graphStatus TilingContext::SetNeedAtomic(bool /*needed*/) { return ge::GRAPH_SUCCESS; }
ge::graphStatus TilingContext::SetScheduleMode(uint32_t /*mode*/) { return ge::GRAPH_SUCCESS; }
ge::graphStatus TilingContext::SetLocalMemorySize(uint32_t /*bytes*/) { return ge::GRAPH_SUCCESS; }
ge::graphStatus TilingContext::SetDynUBufSize(uint32_t /*bytes*/) { return ge::GRAPH_SUCCESS; }

ge::graphStatus TilingContext::SetTilingKey(uint64_t key) {
  call_.key = key;
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus TilingContext::SetBlockDim(uint32_t blocks) {
  call_.blocks = blocks;
  return ge::GRAPH_SUCCESS;
}

size_t* TilingContext::GetWorkspaceSizes(size_t count) {
  if (count > call_.workspace_bytes.size()) return nullptr;
  call_.workspaces = count;
  return call_.workspace_bytes.data();
}

void* TilingContext::tiling_data_of_size(size_t size) {
  if (size > call_.tiling.GetCapacity()) return nullptr;
  call_.tiling.SetDataSize(size);
  return call_.tiling.GetData();
}

}  // namespace gert
