/// Ordering: between the pipes of a core, between cores, and between the scalar cache and GM.
#pragma once

#include "jumar/tensor.h"

#define JUMAR_PIPES(X, from) X(from, S) X(from, V) X(from, M) X(from, MTE1) X(from, MTE2) X(from, MTE3) X(from, FIX)

enum pipe_t : uint8_t {
#define JUMAR_PIPE(unused, pipe) PIPE_##pipe = static_cast<uint8_t>(jumar::abi::Pipe::pipe),
  JUMAR_PIPES(JUMAR_PIPE, )
#undef JUMAR_PIPE
      PIPE_ALL = static_cast<uint8_t>(jumar::abi::Pipe::All),
};

enum event_t : int32_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

extern "C" {
/// A set and its wait, under the lowest id that is free.
void jumar_hand_over(const void* site, jumar::abi::Pipe from, jumar::abi::Pipe to);
/// The barriers that poll GM. `flags` has a block for each core, and `staging` is as large.
void jumar_poll_barrier(const void* site, const jumar::abi::Operand* flags, const jumar::abi::Operand* staging,
                        int64_t core, int64_t cores);
/// Waits until the first word of the block at `flag` is `awaited`, and then stores `next` there.
void jumar_poll_and_store(const void* site, const jumar::abi::Operand* flag, const jumar::abi::Operand* staging,
                          int32_t awaited, int32_t next);
/// Turns that vector cores take in order. `flags` has a block for each core, and `staging` one more.
void jumar_start_turns(const void* site, const jumar::abi::Operand* flags, const jumar::abi::Operand* staging);
void jumar_await_turn(const void* site, const jumar::abi::Operand* flags, const jumar::abi::Operand* staging);
void jumar_pass_turn(const void* site, const jumar::abi::Operand* flags, const jumar::abi::Operand* staging);
}

namespace jumar::abi {

JUMAR_INLINE void hand_over(const void* site, Pipe from, Pipe to) { jumar_hand_over(site, from, to); }
JUMAR_INLINE void pipe_flag(const void* site, Op op, int from, int to, int64_t id) {
  issue(site, op, {}, {{flag::kFrom, from}, {flag::kTo, to}, {flag::kId, id}});
}
JUMAR_INLINE void pipe_barrier(const void* site, int pipe) {
  issue(site, Op::PipeBarrier, {}, {{barrier::kPipe, pipe}});
}
JUMAR_INLINE void cross_set(const void* site, int64_t mode, int pipe, int64_t id) {
  issue(site, Op::CrossCoreSetFlag, {}, {{cross::kId, id}, {cross::kPipe, pipe}, {cross::kMode, mode}});
}
JUMAR_INLINE void cross_wait(const void* site, int64_t id) {
  issue(site, Op::CrossCoreWaitFlag, {}, {{cross::kId, id}});
}

/// The block of an IBSet's workspace that stands for one event of one core.
JUMAR_INLINE void poll_event(const void* site, const Operand& workspace, const Operand& staging, bool vectors_only,
                             int32_t core, int32_t event, int32_t awaited) {
  const Operand flag = advanced(workspace, (jumar_core()->blocks * (vectors_only ? 1 : 2) * event + core) * 8);
  jumar_poll_and_store(site, &flag, &staging, awaited, 1 - awaited);
}

}  // namespace jumar::abi

namespace AscendC {

using TEventID = int8_t;

/// Every pair has a name here: the device says which of them a core lacks.
enum class HardEvent : uint8_t {
#define JUMAR_EVENT(from, to) from##_##to = PIPE_##from << 4 | PIPE_##to,
#define JUMAR_EVENTS(from) JUMAR_PIPES(JUMAR_EVENT, from)
  JUMAR_EVENTS(S) JUMAR_EVENTS(V) JUMAR_EVENTS(M) JUMAR_EVENTS(MTE1) JUMAR_EVENTS(MTE2) JUMAR_EVENTS(MTE3)
      JUMAR_EVENTS(FIX) MAX
#undef JUMAR_EVENTS
#undef JUMAR_EVENT
};
#undef JUMAR_PIPES

#define JUMAR_FLAG_CALL(name)                                                     \
  template <HardEvent event>                                                      \
  JUMAR_CALL void name(int32_t eventID) {                                         \
    constexpr int kPair = static_cast<int>(event);                                \
    abi::pipe_flag(JUMAR_SITE, jumar::Op::name, kPair >> 4, kPair & 15, eventID); \
  }                                                                               \
  JUMAR_CALL void name(pipe_t from, pipe_t to, int32_t eventID) {                 \
    abi::pipe_flag(JUMAR_SITE, jumar::Op::name, from, to, eventID);               \
  }
JUMAR_FLAG_CALL(SetFlag)
JUMAR_FLAG_CALL(WaitFlag)
#undef JUMAR_FLAG_CALL

template <pipe_t src, pipe_t dst>
class TQueSync {
 public:
  JUMAR_CALL void SetFlag(TEventID id) { abi::pipe_flag(JUMAR_SITE, jumar::Op::SetFlag, src, dst, id); }
  JUMAR_CALL void WaitFlag(TEventID id) { abi::pipe_flag(JUMAR_SITE, jumar::Op::WaitFlag, src, dst, id); }
};

template <pipe_t pipe>
JUMAR_CALL void PipeBarrier() {
  abi::pipe_barrier(JUMAR_SITE, pipe);
}
/// It restrains only the vendor's compiler, and orders no pipe.
JUMAR_INLINE void Barrier() {}

enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };
/// It holds the scalar unit until its earlier accesses are done, which is always so here.
template <MemDsbT>
JUMAR_INLINE void DataSyncBarrier() {}

// Between cores.

template <uint8_t modeId, pipe_t pipe>
JUMAR_CALL void CrossCoreSetFlag(int32_t flagId) {
  abi::cross_set(JUMAR_SITE, modeId, pipe, flagId);
}
/// The A2 ignores both template arguments.
template <uint8_t modeId = 0, pipe_t pipe = PIPE_S>
JUMAR_CALL void CrossCoreWaitFlag(int32_t flagId) {
  abi::cross_wait(JUMAR_SITE, flagId);
}
template <pipe_t pipe>
JUMAR_CALL void NotifyEvent(uint16_t flagId) {
  abi::cross_set(JUMAR_SITE, static_cast<int64_t>(jumar::CrossCoreMode::Block), pipe, flagId);
}
template <pipe_t pipe = PIPE_S>
JUMAR_CALL void WaitEvent(uint16_t flagId) {
  abi::cross_wait(JUMAR_SITE, flagId);
}
/// The device needs no address for its cross-core flags.
JUMAR_INLINE void SetSyncBaseAddr(uint64_t /*address*/) {}
/// These two overlap the kernels of a fused launch, and do nothing in any other.
template <pipe_t = PIPE_MTE3, pipe_t = PIPE_FIX>
JUMAR_INLINE void SetNextTaskStart() {}
JUMAR_INLINE void WaitPreTaskEnd() {}

template <bool isAIVOnly = true>
JUMAR_CALL void SyncAll() {
  abi::issue(JUMAR_SITE, jumar::Op::SyncAll, {}, {{jumar::sync_all::kVectorOnly, isAIVOnly}});
}

/// In software: `gmWorkspace` must start as zeros.
template <bool isAIVOnly = true>
JUMAR_CALL void SyncAll(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace,
                        int32_t usedCores = 0) {
  const abi::CoreState& core = *jumar_core();
  const int64_t cores = usedCores != 0 ? usedCores : core.blocks * (isAIVOnly ? 1 : core.subblocks);
  jumar_poll_barrier(JUMAR_SITE, &gmWorkspace, &ubWorkspace, core.block * core.subblocks + core.subblock, cores);
}

template <bool isAIVOnly = true>
JUMAR_CALL void IBSet(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace,
                      int32_t blockIdx, int32_t eventID) {
  abi::poll_event(JUMAR_SITE, gmWorkspace, ubWorkspace, isAIVOnly, blockIdx, eventID, 0);
}
template <bool isAIVOnly = true>
JUMAR_CALL void IBWait(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace,
                       int32_t blockIdx, int32_t eventID) {
  abi::poll_event(JUMAR_SITE, gmWorkspace, ubWorkspace, isAIVOnly, blockIdx, eventID, 1);
}

#define JUMAR_TURN_CALL(name, function)                                                                     \
  JUMAR_CALL void name(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace) { \
    function(JUMAR_SITE, &gmWorkspace, &ubWorkspace);                                                       \
  }
JUMAR_TURN_CALL(InitDetermineComputeWorkspace, jumar_start_turns)
JUMAR_TURN_CALL(WaitPreBlock, jumar_await_turn)
JUMAR_TURN_CALL(NotifyNextBlock, jumar_pass_turn)
#undef JUMAR_TURN_CALL

// The scalar cache.

enum class CacheLine : uint8_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint8_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

/// Cleaning one line counts as cleaning all.
template <typename T, CacheLine entireType, DcciDst dcciDst = DcciDst::CACHELINE_OUT>
JUMAR_CALL void DataCacheCleanAndInvalid(const abi::Tensor<T>& /*dst*/) {
  if (dcciDst != DcciDst::CACHELINE_UB) abi::issue(JUMAR_SITE, jumar::Op::CleanDataCache, {});
}

// Hints, which change no value.
template <typename T>
JUMAR_INLINE void DataCachePreload(const GlobalTensor<uint64_t>& /*src*/, T /*cacheOffset*/) {}
JUMAR_INLINE void ICachePreLoad(int64_t /*preFetchLen*/) {}
JUMAR_INLINE int64_t GetICachePreloadStatus() { return 0; }

template <typename T>
JUMAR_CALL T ReadGmByPassDCache(const T* addr) {
  const void* const site = JUMAR_SITE;
  abi::issue(site, jumar::Op::CleanDataCache, {});
  return abi::from_bits<std::remove_cv_t<T>>(abi::get_value(site, abi::global_operand(addr), 0));
}
template <typename T>
JUMAR_CALL void WriteGmByPassDCache(T* addr, T value) {
  const void* const site = JUMAR_SITE;
  abi::set_value(site, abi::global_operand(addr), 0, abi::bits_of(value));
  abi::issue(site, jumar::Op::CleanDataCache, {});
}

}  // namespace AscendC
