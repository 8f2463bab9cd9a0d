// The fortified longjmp takes a jump to another stack for a fault.
#undef _FORTIFY_SOURCE

#include "device/fiber.h"

#include <sys/mman.h>
#include <ucontext.h>

#if defined(JUMAR_SANITIZE_ADDRESS)
#include <sanitizer/common_interface_defs.h>
#elif defined(JUMAR_SANITIZE_THREAD)
#include <sanitizer/tsan_interface.h>
#endif

namespace jumar::device {
namespace {

constexpr size_t kStackBytes = size_t{8} << 20;
constexpr size_t kGuardBytes = size_t{64} << 10;

thread_local Fiber* starting = nullptr;

}  // namespace

// Inlined, or TSan would see it called on one stack and return on the other.
[[gnu::always_inline]] inline void Fiber::Side::leave_for([[maybe_unused]] const Side& other) {
#if defined(JUMAR_SANITIZE_ADDRESS)
  __sanitizer_start_switch_fiber(&sanitizer_state, other.stack, other.stack_bytes);
#elif defined(JUMAR_SANITIZE_THREAD)
  sanitizer_state = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(other.sanitizer_state, 0);
#endif
}

inline void Fiber::Side::arrive_from([[maybe_unused]] Side& other) const {
#if defined(JUMAR_SANITIZE_ADDRESS)
  __sanitizer_finish_switch_fiber(sanitizer_state, &other.stack, &other.stack_bytes);
#endif
}

[[gnu::noinline]] void Fiber::jump(Side& from, Side& to) {
  if (_setjmp(from.registers) == 0) {
    from.leave_for(to);
    _longjmp(to.registers, 1);
  }
  from.arrive_from(to);
}

// A context only gets onto the new stack. Later switches use _longjmp, which unlike swapcontext makes no system call.
Fiber::Fiber() : stack_(kStackBytes), inside_{.stack = stack_.data(), .stack_bytes = kStackBytes} {
  mprotect(stack_.data(), kGuardBytes, PROT_NONE);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack_.data() + kGuardBytes, .ss_size = kStackBytes - kGuardBytes};
  context.uc_link = nullptr;
  makecontext(&context, serve, 0);
  starting = this;
#if defined(JUMAR_SANITIZE_THREAD)
  inside_.sanitizer_state = __tsan_create_fiber(0);
#endif
  if (_setjmp(outside_.registers) == 0) {
    outside_.leave_for(inside_);
    setcontext(&context);
  }
  outside_.arrive_from(inside_);
}

Fiber::~Fiber() {
#if defined(JUMAR_SANITIZE_THREAD)
  __tsan_destroy_fiber(inside_.sanitizer_state);
#endif
}

void Fiber::resume() { jump(outside_, inside_); }
void Fiber::suspend() { jump(inside_, outside_); }

void Fiber::serve() {
  Fiber* const self = starting;
  self->inside_.arrive_from(self->outside_);
  while (true) {
    self->suspend();
    self->task_();
  }
}

}  // namespace jumar::device
