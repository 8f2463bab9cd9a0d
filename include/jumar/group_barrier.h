/// A barrier between two groups of vector cores, through GM.
#pragma once

#include "jumar/sync.h"
#include "jumar/system.h"

namespace AscendC {

enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE };

/// Some cores arrive, and others wait until all of those have. The workspace must start as zeros: each core has a line
/// of it, which counts the arrivals, and the waits that have ended.
template <PipeMode>
class GroupBarrier {
 public:
  JUMAR_CALL GroupBarrier(GM_ADDR groupWorkspace, uint32_t arriveSizeIn, uint32_t waitSizeIn)
      : workspace_(groupWorkspace), arrivers_(arriveSizeIn), waiters_(waitSizeIn) {
    JUMAR_COMPOSED;
    if (jumar_core()->cube) return;
    for (int i = 0; i < B32_DATA_NUM_PER_BLOCK; ++i) increment().SetValue(i, i == 0);
    abi::hand_over(nullptr, abi::Pipe::S, abi::Pipe::MTE3);
  }

  JUMAR_CALL void Arrive(uint32_t arriveIndex) {
    JUMAR_COMPOSED;
    if (rounds_ > 0) await(arriveIndex, kEndedWaits, rounds_ * waiters_);
    count(kArrivals, waiters_);
    ++rounds_;
    has_arrived_ = true;
  }
  JUMAR_CALL void Wait(uint32_t waitIndex) {
    JUMAR_COMPOSED;
    if (!std::exchange(has_arrived_, false)) ++rounds_;
    await(waitIndex, kArrivals, rounds_ * arrivers_);
    count(kEndedWaits, arrivers_);
  }
  JUMAR_INLINE uint64_t GetWorkspaceLen() const { return max(arrivers_, waiters_) * kLineBytes; }

 private:
  static constexpr uint32_t kLineBytes = 512, kArrivals = 0, kEndedWaits = CACHE_LINE_SIZE;

  /// In the part of UB that the vendor's library keeps for itself.
  JUMAR_INLINE static LocalTensor<int32_t> increment() {
    return {TPosition::VECCALC, TOTAL_UB_SIZE - ONE_BLK_SIZE, B32_DATA_NUM_PER_BLOCK};
  }
  JUMAR_INLINE int32_t* counter(uint32_t core, uint32_t which) const {
    return reinterpret_cast<int32_t*>(workspace_ + core * kLineBytes + which);
  }
  JUMAR_INLINE void await(uint32_t core, uint32_t which, int64_t reached) const {
    while (!jumar_core()->cube && ReadGmByPassDCache(counter(core, which)) < reached) {
    }
  }
  JUMAR_INLINE void count(uint32_t which, uint32_t cores) const {
    if (jumar_core()->cube) return;
    PipeBarrier<PIPE_MTE3>();
    SetAtomicAdd<int32_t>();
    for (uint32_t core = 0; core < cores; ++core) {
      abi::copy_elements(nullptr, abi::global_operand(counter(core, which)), increment(), B32_DATA_NUM_PER_BLOCK);
    }
    SetAtomicNone();
  }

  GM_ADDR workspace_;
  uint32_t arrivers_, waiters_;
  uint32_t rounds_ = 0;
  bool has_arrived_ = false;
};

}  // namespace AscendC
