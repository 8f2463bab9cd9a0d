/// What an operator's callbacks are given. As with the vendor's, an `index` counts the tensors of the call, so an
/// absent optional input or a list shifts those after it, and an `ir_index` counts the parameters of the OpDef.
#pragma once

#include "jumar/op/tensors.h"
#include "tiling/platform/platform_ascendc.h"

namespace jumar::op {
struct Call;
}

namespace gert {

class AnchorInstanceInfo {
 public:
  AnchorInstanceInfo(size_t start, size_t count) : start_(start), count_(count) {}
  size_t GetInstanceStart() const { return start_; }
  size_t GetInstanceNum() const { return count_; }

 private:
  size_t start_;
  size_t count_;
};

class ComputeNodeInfo {
 public:
  explicit ComputeNodeInfo(jumar::op::Call& call) : call_(call) {}

  const char* GetNodeType() const;
  const char* GetNodeName() const;
  const RuntimeAttrs* GetAttrs() const;
  size_t GetIrInputsNum() const;
  size_t GetIrOutputsNum() const;
  size_t GetInputsNum() const;
  size_t GetOutputsNum() const;
  const AnchorInstanceInfo* GetInputInstanceInfo(size_t ir_index) const;
  const AnchorInstanceInfo* GetOutputInstanceInfo(size_t ir_index) const;
  const CompileTimeTensorDesc* GetInputTdInfo(size_t index) const;
  const CompileTimeTensorDesc* GetOutputTdInfo(size_t index) const;

 protected:
  jumar::op::Call& call_;
};

class ExtendedKernelContext : public ComputeNodeInfo {
 public:
  using ComputeNodeInfo::ComputeNodeInfo;

  const ComputeNodeInfo* GetComputeNodeInfo() const;
  size_t GetComputeNodeInputNum() const;
  size_t GetComputeNodeOutputNum() const;
  const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t ir_index) const;
  const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t ir_index) const;

  const CompileTimeTensorDesc* GetInputDesc(size_t index) const;
  const CompileTimeTensorDesc* GetRequiredInputDesc(size_t ir_index) const;
  const CompileTimeTensorDesc* GetOptionalInputDesc(size_t ir_index) const;
  const CompileTimeTensorDesc* GetDynamicInputDesc(size_t ir_index, size_t position) const;
  const CompileTimeTensorDesc* GetOutputDesc(size_t index) const;

  const Tensor* GetInputTensor(size_t index) const;
  const Tensor* GetRequiredInputTensor(size_t ir_index) const;
  const Tensor* GetOptionalInputTensor(size_t ir_index) const;
  const Tensor* GetDynamicInputTensor(size_t ir_index, size_t position) const;
};

class InferShapeContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  const Shape* GetInputShape(size_t index) const;
  const Shape* GetRequiredInputShape(size_t ir_index) const;
  const Shape* GetOptionalInputShape(size_t ir_index) const;
  const Shape* GetDynamicInputShape(size_t ir_index, size_t position) const;
  Shape* GetOutputShape(size_t index);
};

class InferDataTypeContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  ge::DataType GetInputDataType(size_t index) const;
  ge::DataType GetRequiredInputDataType(size_t ir_index) const;
  ge::DataType GetOptionalInputDataType(size_t ir_index) const;
  ge::DataType GetDynamicInputDataType(size_t ir_index, size_t position) const;
  ge::DataType GetOutputDataType(size_t index) const;
  ge::graphStatus SetOutputDataType(size_t index, ge::DataType type);
};

/// For graph mode: such callbacks compile, but are never called.
class InferShapeRangeContext : public ExtendedKernelContext {
 public:
  const Range<Shape>* GetInputShapeRange(size_t index) const;
  const Range<Shape>* GetRequiredInputShapeRange(size_t ir_index) const;
  const Range<Shape>* GetOptionalInputShapeRange(size_t ir_index) const;
  const Range<Shape>* GetDynamicInputShapeRange(size_t ir_index, size_t position) const;
  const Range<Tensor>* GetInputTensorRange(size_t index) const;
  Range<Shape>* GetOutputShapeRange(size_t index);
};

class TilingParseContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  fe::PlatFormInfos* GetPlatformInfo() const;
  const char* GetCompiledJson() const;
  template <typename T>
  T* GetCompiledInfo() const {
    return static_cast<T*>(compile_info());
  }

 private:
  void* compile_info() const;
};

/// The bytes that the kernel gets as its last argument.
class TilingData {
 public:
  TilingData(void* bytes, size_t capacity) : bytes_(bytes), capacity_(capacity) {}

  size_t GetCapacity() const;
  size_t GetDataSize() const;
  void SetDataSize(size_t size);
  void* GetData() const;
  /// Null if there is no room.
  void* Expand(size_t size);
  template <typename T>
  ge::graphStatus Append(const T& value) {
    return append(&value, sizeof value);
  }
  template <typename T>
  ge::graphStatus Append(const T* values, size_t count) {
    return append(values, count * sizeof(T));
  }

 private:
  ge::graphStatus append(const void* from, size_t size);

  void* bytes_;
  size_t capacity_;
  size_t size_ = 0;
};

class TilingContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  const StorageShape* GetInputShape(size_t index) const;
  const StorageShape* GetRequiredInputShape(size_t ir_index) const;
  const StorageShape* GetOptionalInputShape(size_t ir_index) const;
  const StorageShape* GetDynamicInputShape(size_t ir_index, size_t position) const;
  const StorageShape* GetOutputShape(size_t index) const;

  fe::PlatFormInfos* GetPlatformInfo() const;
  int32_t GetDeterministic() const;
  const void* GetCompileInfo() const;
  template <typename T>
  const T* GetCompileInfo() const {
    return static_cast<const T*>(GetCompileInfo());
  }

  ge::graphStatus SetTilingKey(uint64_t key);
  uint64_t GetTilingKey() const;
  ge::graphStatus SetBlockDim(uint32_t blocks);
  ge::graphStatus SetSimdNumBlocks(uint32_t blocks);
  uint32_t GetBlockDim() const;
  uint32_t GetSimdNumBlocks() const;
  /// Asks for outputs that have an InitValue to be filled with it, which Jumar always does.
  ge::graphStatus SetNeedAtomic(bool needed);
  /// These change nothing here: a launch has the chip to itself, and all of its UB.
  ge::graphStatus SetScheduleMode(uint32_t mode);
  ge::graphStatus SetLocalMemorySize(uint32_t bytes);
  ge::graphStatus SetDynUBufSize(uint32_t bytes);

  size_t* GetWorkspaceSizes(size_t count);
  size_t GetWorkspaceNum() const;
  TilingData* GetRawTilingData() const;
  template <typename T>
  T* GetTilingData() {
    return static_cast<T*>(tiling_data_of_size(sizeof(T)));
  }

 private:
  void* tiling_data_of_size(size_t size);
};

}  // namespace gert
