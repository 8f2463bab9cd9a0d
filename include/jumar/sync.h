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

namespace AscendC {

/// Every pair has a name here: the device says which of them a core lacks.
enum class HardEvent : uint8_t {
#define JUMAR_EVENT(from, to) from##_##to = PIPE_##from << 4 | PIPE_##to,
#define JUMAR_EVENTS(from) JUMAR_PIPES(JUMAR_EVENT, from)
  JUMAR_EVENTS(S) JUMAR_EVENTS(V) JUMAR_EVENTS(M) JUMAR_EVENTS(MTE1) JUMAR_EVENTS(MTE2) JUMAR_EVENTS(MTE3)
      JUMAR_EVENTS(FIX)
#undef JUMAR_EVENTS
#undef JUMAR_EVENT
};
#undef JUMAR_PIPES

#define JUMAR_FLAG_CALL(name)                                                                              \
  template <HardEvent event>                                                                               \
  JUMAR_CALL void name(int32_t eventID) {                                                                  \
    using namespace jumar::flag;                                                                           \
    constexpr int kPair = static_cast<int>(event);                                                         \
    abi::issue(JUMAR_SITE, jumar::Op::name, {}, {{kFrom, kPair >> 4}, {kTo, kPair & 15}, {kId, eventID}}); \
  }
JUMAR_FLAG_CALL(SetFlag)
JUMAR_FLAG_CALL(WaitFlag)
#undef JUMAR_FLAG_CALL

template <pipe_t pipe>
JUMAR_CALL void PipeBarrier() {
  abi::issue(JUMAR_SITE, jumar::Op::PipeBarrier, {}, {{jumar::barrier::kPipe, pipe}});
}

template <uint8_t modeId, pipe_t pipe>
JUMAR_CALL void CrossCoreSetFlag(int32_t flagId) {
  using namespace jumar::cross;
  abi::issue(JUMAR_SITE, jumar::Op::CrossCoreSetFlag, {}, {{kId, flagId}, {kPipe, pipe}, {kMode, modeId}});
}

/// The A2 ignores both template arguments.
template <uint8_t modeId = 0, pipe_t pipe = PIPE_S>
JUMAR_CALL void CrossCoreWaitFlag(int32_t flagId) {
  abi::issue(JUMAR_SITE, jumar::Op::CrossCoreWaitFlag, {}, {{jumar::cross::kId, flagId}});
}

template <bool isAIVOnly = true>
JUMAR_CALL void SyncAll() {
  abi::issue(JUMAR_SITE, jumar::Op::SyncAll, {}, {{jumar::sync_all::kVectorOnly, isAIVOnly}});
}

enum class CacheLine : uint8_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint8_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT };

template <typename T, CacheLine entireType, DcciDst dcciDst = DcciDst::CACHELINE_OUT>
JUMAR_CALL void DataCacheCleanAndInvalid(const GlobalTensor<T>& /*dst*/) {
  if (entireType != CacheLine::ENTIRE_DATA_CACHE) jumar_not_implemented(JUMAR_SITE, "cleaning a single cache line");
  if (dcciDst != DcciDst::CACHELINE_UB) abi::issue(JUMAR_SITE, jumar::Op::CleanDataCache, {});
}

}  // namespace AscendC
