/// The Matmul object. Unless ASCENDC_CUBE_ONLY is defined, vector cores make its calls and their cube core serves them.
#pragma once

#include "jumar/library/matmul_state.h"
#include "kernel_operator.h"

namespace jumar::library {

template <typename A, typename B, typename C, typename Bias, const auto& kConfig, typename Callbacks,
          template <const auto&, typename...> class Policy>
class MatmulObject {
  using Await = MatmulState::Await;

 protected:
  template <typename T>
  using Global = AscendC::GlobalTensor<T>;
  using Result = abi::Tensor<typename C::T>;
  JUMAR_INLINE static Await await(bool sync) { return sync ? Await::Now : Await::Later; }

 public:
  using AType = A;
  using BType = B;
  using CType = C;
  using BiasType = Bias;

  JUMAR_CALL void Init(const TCubeTiling* tiling, AscendC::TPipe* = nullptr) { jumar_state.init(JUMAR_SITE, tiling); }
  JUMAR_INLINE void SetOrgShape(int m, int n, int k) { SetOrgShape(m, n, k, k); }
  JUMAR_INLINE void SetOrgShape(int m, int n, int ka, int kb, int kc = 0) {
    TCubeTiling& tiling = jumar_state.tiling;
    tiling.M = m, tiling.N = n, tiling.Ka = ka, tiling.Kb = kb, jumar_state.result_columns = kc;
  }
  JUMAR_INLINE void SetSingleShape(int m, int n, int k) { SetTail(m, n, k); }
  JUMAR_INLINE void SetTail(int m = -1, int n = -1, int k = -1) {
    if (m != -1) jumar_state.tiling.singleCoreM = m;
    if (n != -1) jumar_state.tiling.singleCoreN = n;
    if (k != -1) jumar_state.tiling.singleCoreK = k;
  }

  JUMAR_CALL void SetTensorA(const abi::Tensor<typename A::T>& tensor, bool isTransposed = false) {
    jumar_state.set_input(JUMAR_SITE, MatmulState::kA, tensor, isTransposed);
  }
  JUMAR_CALL void SetTensorB(const abi::Tensor<typename B::T>& tensor, bool isTransposed = false) {
    jumar_state.set_input(JUMAR_SITE, MatmulState::kB, tensor, isTransposed);
  }
  JUMAR_CALL void SetBias(const abi::Tensor<typename Bias::T>& tensor) {
    jumar_state.set_input(JUMAR_SITE, MatmulState::kBias, tensor, false);
  }
  JUMAR_INLINE void DisableBias() { jumar_state.has[MatmulState::kBias] = false; }
  JUMAR_INLINE void ClearBias() { DisableBias(); }
  JUMAR_CALL void SetQuantVector(const abi::Tensor<uint64_t>& tensor) {
    jumar_state.set_input(JUMAR_SITE, MatmulState::kScales, tensor, false);
  }
  JUMAR_INLINE void SetQuantScalar(uint64_t scale) {
    jumar_state.scale = scale, jumar_state.has[MatmulState::kScales] = false;
  }
  JUMAR_INLINE void SetHF32(bool enabled = false, int32_t transMode = 0) {
    jumar_state.hf32 = !enabled ? Hf32::Off : transMode == 0 ? Hf32::TiesToEven : Hf32::TiesAway;
  }
  template <typename T>
  JUMAR_INLINE void SetWorkspace(const Global<T>& tensor) {
    jumar_state.workspace = abi::retyped(tensor, abi::kTypeOf<typename C::T>);
  }
  template <typename T>
  JUMAR_INLINE void SetWorkspace(const T* address, int /*size*/) {
    jumar_state.workspace = abi::retyped(abi::global_operand(address), abi::kTypeOf<typename C::T>);
  }

  // These serve other chips, callbacks, or the vendor's own division of L1.
  JUMAR_INLINE void SetLocalWorkspace(const AscendC::LocalTensor<uint8_t>&) {}
  JUMAR_INLINE void SetSelfDefineData(uint64_t) {}
  JUMAR_INLINE void SetUserDefInfo(uint64_t) {}
  JUMAR_INLINE void SetSubBlockIdx(uint8_t) {}

  template <bool sync = true>
  JUMAR_CALL bool Iterate(bool enPartialSum = false) {
    return jumar_state.iterate(JUMAR_SITE, await(sync), enPartialSum, nullptr);
  }
  template <bool sync = true, typename T>
  JUMAR_CALL bool Iterate(bool enPartialSum, const AscendC::LocalTensor<T>& result) {
    return jumar_state.iterate(JUMAR_SITE, await(sync), enPartialSum, &result);
  }
  template <bool sync = true>
  JUMAR_CALL void GetTensorC(const Result& dst, uint8_t enAtomic = 0, bool enSequentialWrite = false) {
    jumar_state.get_tile(JUMAR_SITE, await(sync), dst, enAtomic, enSequentialWrite);
  }
  template <bool sync = true>
  JUMAR_CALL Global<typename C::T> GetTensorC(uint8_t /*enAtomic*/ = 0, bool /*enSequentialWrite*/ = false) {
    Global<typename C::T> tile;
    static_cast<abi::Operand&>(tile) = jumar_state.await_tile(JUMAR_SITE);
    tile.length = jumar_state.tiling.baseM * jumar_state.tiling.baseN;
    return tile;
  }
  template <bool sync = true>
  JUMAR_CALL void IterateAll(const Result& dst, uint8_t enAtomic = 0, bool enSequentialWrite = false,
                             bool /*waitIterateAll*/ = false, bool fakeMsg = false) {
    jumar_state.iterate_all(JUMAR_SITE, await(sync), dst, enAtomic, enSequentialWrite, fakeMsg);
  }
  JUMAR_CALL void WaitIterateAll() { jumar_state.wait(JUMAR_SITE); }
  /// Every call has put its buffers and flags back already.
  JUMAR_INLINE void End() {}

 private:
  static constexpr MatmulKind kKind{{A::format, A::layout},   {B::format, B::layout},
                                    {C::format, C::layout},   static_tiling(kConfig),
                                    A::ibShare && B::ibShare, Policy<kConfig, void, A, B, C, Bias>::jumar_triangle,
                                    Callbacks::jumar_has_any};

 public:
  MatmulState jumar_state{&kKind};
};

/// What REGIST_MATMUL_OBJ leaves in its scope. Each object may be followed by a pointer to its tiling.
class Registration {
 public:
  template <typename... Arguments>
  JUMAR_CALL Registration(bool is_served, Arguments&&... arguments) : site_(JUMAR_SITE) {
    has_served_ = is_served && connect(site_, connection_);
    if (!has_served_) attach(arguments...);
  }
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  JUMAR_INLINE ~Registration() { disconnect(site_, connection_); }

  JUMAR_INLINE bool has_served() const { return has_served_; }

 private:
  JUMAR_INLINE void attach() {}
  template <typename Argument, typename... Rest>
  JUMAR_INLINE void attach(Argument& argument, Rest&... rest) {
    if constexpr (std::is_class_v<Argument>) {
      latest_ = &argument.jumar_state;
      latest_->connection = connection_.open ? &connection_ : nullptr;
      latest_->init(site_, nullptr);
    } else {
      latest_->init(site_, argument);
    }
    attach(rest...);
  }

  const void* site_;
  Connection connection_;
  MatmulState* latest_ = nullptr;
  bool has_served_;
};

}  // namespace jumar::library

namespace AscendC {

/// Kernels use this helper of the vendor's Matmul.
JUMAR_INLINE constexpr uint16_t CeilDiv(uint16_t a, uint16_t b) { return DivCeil(a, b); }

#define JUMAR_PARAMETERS                                                                  \
  typename A, typename B, typename C, typename Bias = C, const auto& kConfig = CFG_NORM,  \
                                               typename Callbacks = MatmulCallBackFunc<>, \
                                               template <const auto&, typename...>        \
                                               class Policy = Impl::Detail::MatmulPolicy
#define JUMAR_ARGUMENTS A, B, C, Bias, kConfig, Callbacks, Policy

// The two differ only in how they spell batches.

template <JUMAR_PARAMETERS>
class MatmulImpl : public library::MatmulObject<JUMAR_ARGUMENTS> {
 public:
  JUMAR_INLINE void SetBatchNum(int32_t batchA, int32_t batchB) { batch_a_ = batchA, batch_b_ = batchB; }
  JUMAR_CALL void IterateBatch(const typename MatmulImpl::Result& dst, bool enPartialSum, uint8_t enAtomic,
                               bool enSequentialWrite, uint32_t strideA = 0, uint32_t strideB = 0,
                               uint32_t strideC = 0) {
    this->jumar_state.iterate_batch(
        JUMAR_SITE, this->await(true), dst,
        {batch_a_, batch_b_, enSequentialWrite, strideA, strideB, strideC, enPartialSum, enAtomic}, 0);
  }

 private:
  uint32_t batch_a_ = 1, batch_b_ = 1;
};

template <JUMAR_PARAMETERS>
class MatmulClient : public library::MatmulObject<JUMAR_ARGUMENTS> {
 public:
  template <bool sync = true, bool waitIterateBatch = false>
  JUMAR_CALL void IterateBatch(const typename MatmulClient::Result& dst, uint32_t batchA, uint32_t batchB,
                               bool enSequentialWrite, uint32_t strideA = 0, uint32_t strideB = 0, uint32_t strideC = 0,
                               bool enPartialSum = false, uint8_t enAtomic = 0) {
    this->jumar_state.iterate_batch(
        JUMAR_SITE, this->await(sync), dst,
        {batchA, batchB, enSequentialWrite, strideA, strideB, strideC, enPartialSum, enAtomic}, 0);
  }
  /// Into the workspace.
  template <bool sync = true, bool waitIterateBatch = false>
  JUMAR_CALL void IterateNBatch(uint32_t rounds, uint32_t batchA, uint32_t batchB, bool enSequentialWrite,
                                uint32_t strideA = 0, uint32_t strideB = 0, uint32_t strideC = 0,
                                bool enPartialSum = false, uint8_t enAtomic = 0) {
    for (uint32_t round = 0; round < rounds; ++round) {
      this->jumar_state.iterate_batch(
          JUMAR_SITE, this->await(sync && round + 1 == rounds), {this->jumar_state.workspace},
          {batchA, batchB, enSequentialWrite, strideA, strideB, strideC, enPartialSum, enAtomic}, round);
    }
  }
  JUMAR_CALL void WaitIterateBatch() { this->jumar_state.wait(JUMAR_SITE); }
  template <bool sync = true, typename... Arguments>
  JUMAR_CALL GlobalTensor<typename C::T> GetBatchTensorC(const Arguments&...) {
    jumar_not_implemented(JUMAR_SITE, "Matmul's GetBatchTensorC");
  }
};

#ifdef ASCENDC_CUBE_ONLY
template <JUMAR_PARAMETERS>
using Matmul = MatmulImpl<JUMAR_ARGUMENTS>;
#define REGIST_MATMUL_OBJ(pipe, workspace, ...) ::jumar::library::Registration(false, __VA_ARGS__)
#else
template <JUMAR_PARAMETERS>
using Matmul = MatmulClient<JUMAR_ARGUMENTS>;
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)                         \
  ::jumar::library::Registration jumar_registration(true, __VA_ARGS__); \
  if (jumar_registration.has_served()) return
#endif
#define REGIST_MATMUL_OBJ_STATIC REGIST_MATMUL_OBJ
#define REGIST_CUBE_OBJ REGIST_MATMUL_OBJ

#undef JUMAR_ARGUMENTS
#undef JUMAR_PARAMETERS

}  // namespace AscendC

namespace matmul = AscendC;
