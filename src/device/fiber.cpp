// The fortified longjmp takes a jump to another stack for a fault.
#undef _FORTIFY_SOURCE

#include "device/fiber.h"

#include <sys/mman.h>
#include <ucontext.h>

namespace jumar::device {
namespace {

constexpr size_t kStackBytes = size_t{8} << 20;
constexpr size_t kGuardBytes = size_t{64} << 10;

thread_local Fiber* starting = nullptr;

[[gnu::noinline]] void jump(std::jmp_buf& from, std::jmp_buf& to) {
  if (_setjmp(from) == 0) _longjmp(to, 1);
}

}  // namespace

// A context only gets onto the new stack. Later switches use _longjmp, which unlike swapcontext makes no system call.
Fiber::Fiber() : stack_(kStackBytes) {
  mprotect(stack_.data(), kGuardBytes, PROT_NONE);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack_.data() + kGuardBytes, .ss_size = kStackBytes - kGuardBytes};
  context.uc_link = nullptr;
  makecontext(&context, serve, 0);
  starting = this;
  if (_setjmp(outside_) == 0) setcontext(&context);
}

void Fiber::resume() { jump(outside_, inside_); }
void Fiber::suspend() { jump(inside_, outside_); }

void Fiber::serve() {
  Fiber* const self = starting;
  while (true) {
    self->suspend();
    self->task_();
  }
}

}  // namespace jumar::device
