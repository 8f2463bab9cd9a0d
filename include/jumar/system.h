/// Which core this is, the state that it starts in, the workspace and tensor lists.
#pragma once

#include "jumar/constants.h"
#include "jumar/copy.h"

namespace jumar::abi {

JUMAR_INLINE void reset_modes(const void* site) {
  jumar_core()->mask = {};
  if (jumar_core()->atomic != AtomicMode::None) set_atomic(site, AtomicMode::None, Type::F32);
}

}  // namespace jumar::abi

JUMAR_INLINE uint8_t* GetSysWorkSpacePtr() { return jumar_core()->system_workspace; }

namespace AscendC {

JUMAR_INLINE int64_t GetBlockNum() { return jumar_core()->blocks; }
JUMAR_INLINE int64_t GetSubBlockNum() { return jumar_core()->subblocks; }
JUMAR_INLINE int64_t GetSubBlockIdx() { return jumar_core()->subblock; }
JUMAR_INLINE int64_t GetTaskRatio() { return GetSubBlockNum(); }
JUMAR_INLINE int64_t GetTaskRation() { return GetSubBlockNum(); }
/// Counts cores of this core's kind.
JUMAR_INLINE int64_t GetBlockIdx() { return jumar_core()->block * GetSubBlockNum() + GetSubBlockIdx(); }
JUMAR_INLINE void GetArchVersion(uint32_t& coreVersion) { coreVersion = __CCE_AICORE__; }
/// Values are computed before any time is estimated.
JUMAR_CALL int64_t GetSystemCycle() { jumar_not_implemented(JUMAR_SITE, "a clock that a kernel can read"); }

template <int count = 1>
JUMAR_INLINE void Nop() {}

enum class EngineType : int32_t { AIC = AscendC::AIC, AIV = AscendC::AIV };
/// Calls `function` on one kind of core.
template <EngineType engine, auto function, typename... Arguments>
JUMAR_INLINE void Async(Arguments... arguments) {
  if constexpr (static_cast<int32_t>(engine) == g_coreType) function(arguments...);
}

JUMAR_CALL void InitSocState() { abi::reset_modes(JUMAR_SITE); }

using ::GetSysWorkSpacePtr;
JUMAR_INLINE void SetSysWorkspaceForce(GM_ADDR workspace) { jumar_core()->system_workspace = workspace; }
JUMAR_INLINE void SetSysWorkspace(GM_ADDR workspace) {
  if (GetSysWorkSpacePtr() == nullptr) SetSysWorkspaceForce(workspace);
}
/// As on the chip, the argument is ignored once the launch has set a system workspace.
JUMAR_INLINE GM_ADDR GetUserWorkspace(GM_ADDR workspace) {
  return GetSysWorkSpacePtr() == nullptr ? workspace : GetSysWorkSpacePtr() + RESERVED_WORKSPACE;
}

template <typename T>
class TensorDesc {
 public:
  JUMAR_INLINE void SetShapeAddr(uint64_t* shapePtr) { shape_ = shapePtr; }
  JUMAR_INLINE uint64_t GetDim() const { return rank_; }
  JUMAR_INLINE uint64_t GetIndex() const { return index_; }
  JUMAR_INLINE uint64_t GetShape(uint32_t offset) const { return shape_[offset]; }
  JUMAR_INLINE T* GetDataPtr() const { return data_; }
  JUMAR_INLINE GlobalTensor<T> GetDataObj() const {
    uint64_t size = sizeof(T);
    for (uint32_t i = 0; i < rank_; ++i) size *= shape_[i];
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(data_, size);
    return tensor;
  }

 private:
  friend class ListTensorDesc;

  uint32_t rank_ = 0, index_ = 0;
  uint64_t* shape_ = nullptr;
  T* data_ = nullptr;
};

/// A list is a block of 64-bit words: the byte offset of its pointers; for each tensor its rank, with a count or an
/// index in the high half, and its extents; and the pointers. As on the chip, all must have the rank of the first.
class ListTensorDesc {
 public:
  ListTensorDesc() = default;
  JUMAR_CALL ListTensorDesc(void* data, uint32_t /*length*/ = UINT32_MAX, uint32_t /*shapeSize*/ = UINT32_MAX) {
    decode(JUMAR_SITE, data);
  }
  JUMAR_CALL void Init(void* data, uint32_t /*length*/ = UINT32_MAX, uint32_t /*shapeSize*/ = UINT32_MAX) {
    decode(JUMAR_SITE, data);
  }

  JUMAR_INLINE uint32_t GetSize() const { return size_; }
  template <typename T>
  JUMAR_CALL T* GetDataPtr(uint32_t index) const {
    return reinterpret_cast<T*>(word(JUMAR_SITE, pointers_ + index));
  }
  template <typename T>
  JUMAR_CALL void GetDesc(TensorDesc<T>& desc, uint32_t index) const {
    JUMAR_COMPOSED;
    desc.rank_ = rank_;
    desc.index_ = index;
    desc.data_ = GetDataPtr<T>(index);
    for (uint32_t i = 0; i < rank_; ++i) desc.shape_[i] = word(nullptr, 2 + index * (1 + rank_) + i);
  }

 private:
  JUMAR_INLINE uint64_t word(const void* site, uint64_t index) const {
    return abi::get_value(site, words_, index * sizeof(uint64_t));
  }
  JUMAR_INLINE void decode(const void* site, void* data) {
    words_ = abi::global_operand(static_cast<uint64_t*>(data));
    pointers_ = word(site, 0) / sizeof(uint64_t);
    const uint64_t first = word(site, 1);
    rank_ = static_cast<uint32_t>(first);
    size_ = first >> 32 != 0 ? first >> 32 : (word(site, pointers_ - (rank_ == 0 ? 2 : 1 + rank_)) >> 32) + 1;
  }

  abi::Operand words_{};
  uint64_t pointers_ = 0;
  uint32_t rank_ = 0, size_ = 0;
};

}  // namespace AscendC
