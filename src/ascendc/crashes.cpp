#include "ascendc/crashes.h"

#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <csignal>
#include <cstring>

#include "ascendc/runtime/run.h"
#include "support/text.h"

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

/// Goes on after an x86 `div` or `idiv` that has trapped, with 0 as quotient and remainder. Other hosts do not trap.
bool skip_division([[maybe_unused]] ucontext_t& context) {
#if defined(__x86_64__)
  greg_t* const registers = context.uc_mcontext.gregs;
  const auto* code = std::bit_cast<const uint8_t*>(registers[REG_RIP]);
  if (*code == 0x66) ++code;           // 16 bits
  if ((*code & 0xf0) == 0x40) ++code;  // REX
  const bool is_of_bytes = *code == 0xf6;
  if (!is_of_bytes && *code != 0xf7) return false;
  const int mode = code[1] >> 6;
  const bool has_index = mode != 3 && (code[1] & 7) == 4;
  const int base = code[has_index ? 2 : 1] & 7;
  const int displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
  registers[REG_RIP] = std::bit_cast<greg_t>(code + 2 + (has_index ? 1 : 0) + displacement);
  registers[REG_RAX] = 0;
  if (!is_of_bytes) registers[REG_RDX] = 0;
  return true;
#else
  return false;
#endif
}

std::string likely_cause(int signal) {
  return signal == SIGKILL  ? "the system may have run out of memory: try smaller tensors"
         : signal == SIGFPE ? "look for an integer division by zero"
                            : "look for a bad pointer, an index beyond a local array, or endless recursion";
}

void handle(int signal, siginfo_t* info, void* context) {
  ucontext_t& state = *static_cast<ucontext_t*>(context);
  // Template libraries divide by zero for values that they never use, and run on the chip.
  if (Run* const run = Run::current(); run != nullptr && signal == SIGFPE && info->si_code == FPE_INTDIV) {
    if (!run->bad_division) run->bad_division = site_of_fault(faulting_code(state));
    if (skip_division(state)) return;
  }
  static std::atomic_flag reported;
  while (reported.test_and_set()) pause();
  say({signal, site_of_fault(faulting_code(state)), info->si_addr});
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

Diagnostic describe_crash(std::string_view who, int signal) {
  return {.code = Code::Crash,
          .message = cat(who, " crashed: ", strsignal(signal), " (signal ", signal, ')'),
          .help = likely_cause(signal)};
}

}  // namespace jumar::ascendc
