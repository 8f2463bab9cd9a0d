/// Makes a kernel function the entry of its library: `JUMAR_ENTRY(add_kernel)` after the kernel's source.
#pragma once

#include "jumar/issue.h"

namespace jumar::abi {

template <typename T>
JUMAR_INLINE T take(const uint64_t*& slots) {
  return from_bits<T>(*slots++);
}

template <typename... Parameters>
struct Invocation {
  JUMAR_INLINE Invocation(void (*kernel)(Parameters...), Parameters... arguments) { kernel(arguments...); }
};

/// Braces, unlike a call's parentheses, take the slots in order.
template <typename... Parameters>
JUMAR_INLINE void invoke(void (*kernel)(Parameters...), [[maybe_unused]] const uint64_t* slots) {
  Invocation<Parameters...>{kernel, take<Parameters>(slots)...};
}

}  // namespace jumar::abi

#define JUMAR_ENTRY(kernel)                                                                   \
  extern "C" __attribute__((visibility("default"))) void jumar_entry(const uint64_t* slots) { \
    jumar::abi::invoke(kernel, slots);                                                        \
  }
