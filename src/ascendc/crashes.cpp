#include "ascendc/crashes.h"

#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <csignal>

#include "ascendc/program.h"

namespace jumar::ascendc {
namespace {

void (*say)(const Fault&) = nullptr;

const void* faulting_code([[maybe_unused]] const ucontext_t& context) {
#if defined(__x86_64__)
  return std::bit_cast<const void*>(context.uc_mcontext.gregs[REG_RIP]);
#elif defined(__aarch64__)
  return std::bit_cast<const void*>(context.uc_mcontext.pc);
#else
  return nullptr;
#endif
}

void handle(int signal, siginfo_t* info, void* context) {
  static std::atomic_flag reported;
  while (reported.test_and_set()) pause();
  say({signal, site_of_fault(faulting_code(*static_cast<ucontext_t*>(context))), info->si_addr});
  _exit(1);
}

}  // namespace

void catch_crashes(void (*last_words)(const Fault&)) {
  say = last_words;
  // For this thread's own stack overflowing. Threads that run cores have theirs.
  static std::array<std::byte, 1 << 16> spare;
  const stack_t stack{.ss_sp = spare.data(), .ss_size = spare.size()};
  sigaltstack(&stack, nullptr);

  struct sigaction action{};
  action.sa_sigaction = handle;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP}) sigaction(signal, &action, nullptr);
}

std::string likely_cause(int signal) {
  return signal == SIGKILL  ? "the system may have run out of memory: try smaller tensors"
         : signal == SIGFPE ? "look for an integer division by zero"
                            : "look for a bad pointer, an index beyond a local array, or endless recursion";
}

}  // namespace jumar::ascendc
