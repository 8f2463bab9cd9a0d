/// EXTERN_IMPL_BUFPOOL, which makes the user's own class a pool that chooses its buffers' addresses.
#pragma once

#include "jumar/queue.h"

extern "C" {
uint32_t jumar_pool_begin(const void* site, uint32_t pool);
}

namespace jumar::abi {

template <int kBuffers>
struct CustomPool {
  Slot slots[kBuffers];
  uint32_t used_bytes = 0;
  uint8_t used_slots = 0;
};

}  // namespace jumar::abi

// clang-format off
#define EXTERN_IMPL_BUFPOOL(Pool, position, buffers)                                                                 \
 public:                                                                                                             \
  static constexpr ::AscendC::TPosition poolPos = position;                                                          \
  JUMAR_CALL ~Pool() { JUMAR_COMPOSED; Reset(); }                                                                    \
  JUMAR_CALL void Reset() { if (id_ != 0) jumar_reset_arena(JUMAR_SITE, id_); Init(); }                              \
  JUMAR_INLINE void Init() { jumar_pool_ = {}; }                                                                     \
  JUMAR_INLINE ::AscendC::TBufHandle GetBufHandle(uint8_t offset) { return jumar_pool_.slots + offset; }             \
  JUMAR_CALL uint32_t GetCurAddr() { return jumar_pool_begin(JUMAR_SITE, id_) + jumar_pool_.used_bytes; }            \
  JUMAR_CALL void SetCurAddr(uint32_t next) { jumar_pool_.used_bytes = next - jumar_pool_begin(JUMAR_SITE, id_); }   \
  JUMAR_INLINE uint8_t GetCurBufSize() { return jumar_pool_.used_slots; }                                            \
  JUMAR_INLINE void SetCurBufSize(uint8_t count) { jumar_pool_.used_slots = count; }                                 \
 private:                                                                                                            \
  friend class ::jumar::abi::Arena;                                                                                  \
  friend class ::jumar::abi::Queue;                                                                                  \
  ::jumar::abi::CustomPool<buffers> jumar_pool_;                                                                     \
  uint32_t id_ = 0
// clang-format on
