/// Which core this is, the state that it starts in, and printing.
#pragma once

#include "jumar/copy.h"

namespace jumar::abi {

JUMAR_INLINE void reset_modes(const void* site) {
  jumar_core()->mask = {};
  if (jumar_core()->atomic) set_atomic(site, AtomicMode::None);
}

}  // namespace jumar::abi

namespace AscendC {

JUMAR_INLINE int64_t GetBlockNum() { return jumar_core()->blocks; }
JUMAR_INLINE int64_t GetSubBlockNum() { return jumar_core()->subblocks; }
JUMAR_INLINE int64_t GetSubBlockIdx() { return jumar_core()->subblock; }
/// Counts cores of this core's kind.
JUMAR_INLINE int64_t GetBlockIdx() { return jumar_core()->block * GetSubBlockNum() + GetSubBlockIdx(); }

JUMAR_CALL void InitSocState() { abi::reset_modes(JUMAR_SITE); }

/// Only what a kernel that places its own tensors needs of one: there are no buffers or queues.
class TPipe {
 public:
  JUMAR_CALL TPipe() { abi::reset_modes(JUMAR_SITE); }
};

template <typename... Values>
JUMAR_INLINE void printf(const char* format, const Values&... values) {
  jumar_print(format, {{abi::kTypeOf<Values>, static_cast<uint64_t>(abi::bits_of(values))}...});
}

}  // namespace AscendC
