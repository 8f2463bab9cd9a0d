/// Host code is compiled with its kernels, so the hooks that watch their raw pointers take over its atomics too.
#include <cstdint>

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)
#define JUMAR_UPDATE(bits, name, builtin)                                                                            \
  uint##bits##_t __tsan_atomic##bits##_##name(volatile uint##bits##_t* place, uint##bits##_t value, int /*order*/) { \
    return __atomic_##builtin(place, value, __ATOMIC_SEQ_CST);                                                       \
  }
#define JUMAR_COMPARE(bits, strength)                                                                              \
  bool __tsan_atomic##bits##_compare_exchange_##strength(volatile uint##bits##_t* place, uint##bits##_t* expected, \
                                                         uint##bits##_t value, int /*order*/, int /*order*/) {     \
    return __atomic_compare_exchange_n(place, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);         \
  }
#define JUMAR_ATOMICS(bits)                                                                               \
  uint##bits##_t __tsan_atomic##bits##_load(const volatile uint##bits##_t* place, int /*order*/) {        \
    return __atomic_load_n(place, __ATOMIC_SEQ_CST);                                                      \
  }                                                                                                       \
  void __tsan_atomic##bits##_store(volatile uint##bits##_t* place, uint##bits##_t value, int /*order*/) { \
    __atomic_store_n(place, value, __ATOMIC_SEQ_CST);                                                     \
  }                                                                                                       \
  JUMAR_UPDATE(bits, exchange, exchange_n)                                                                \
  JUMAR_UPDATE(bits, fetch_add, fetch_add)                                                                \
  JUMAR_UPDATE(bits, fetch_sub, fetch_sub)                                                                \
  JUMAR_UPDATE(bits, fetch_and, fetch_and)                                                                \
  JUMAR_UPDATE(bits, fetch_or, fetch_or)                                                                  \
  JUMAR_UPDATE(bits, fetch_xor, fetch_xor)                                                                \
  JUMAR_COMPARE(bits, strong)                                                                             \
  JUMAR_COMPARE(bits, weak)

extern "C" {
JUMAR_ATOMICS(8)
JUMAR_ATOMICS(16)
JUMAR_ATOMICS(32)
JUMAR_ATOMICS(64)
void __tsan_atomic_thread_fence(int /*order*/) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int /*order*/) {}
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
