/// jumar-host LIBRARY COMMAND SOC MILLISECONDS DESCRIPTOR: runs one callback of an operator's host code, and ends.
///
/// The request is on standard input. Each line written to DESCRIPTOR is a JSON object: an error that the operator
/// logged, and last a result or the reason that there is none.
#include <dlfcn.h>
#include <execinfo.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <vector>

#include "op_host/json.h"
#include "op_host/log.h"
#include "op_worker/commands.h"

namespace jumar::op {
namespace {

constexpr int kMostErrors = 100;
constexpr rlim_t kMostPrintedBytes = 16 << 20;

const char* library = nullptr;
const char* soc = nullptr;
int answers = -1;

void answer(std::string_view line) {
  if (write(answers, line.data(), line.size()) < 0 || write(answers, "\n", 1) < 0) _exit(1);
}

void answer_error(const char* file, int line, std::string_view text) {
  static int count = 0;
  if (++count > kMostErrors) return;
  answer(json::object({{"error", json::string(text)}, {"file", json::string(file)}, {"line", cat(line)}}));
}

/// Gives the stack's addresses in the library, innermost first. It does not allocate: the heap may be what broke.
void answer_signal(int signal) {
  void* frames[64];
  char line[2048];
  int length = std::snprintf(line, sizeof line, R"({"signal":%d,"frames":[)", signal);
  const char* separator = "";
  const int count = backtrace(frames, std::size(frames));
  for (int i = 0; i < count; ++i) {
    Dl_info info{};
    if (dladdr(frames[i], &info) == 0 || std::string_view(info.dli_fname) != library) continue;
    // After this handler and the kernel's trampoline comes the instruction itself; the rest are return addresses.
    const ptrdiff_t offset = static_cast<char*>(frames[i]) - static_cast<char*>(info.dli_fbase) - (i > 2 ? 1 : 0);
    length += std::snprintf(line + length, sizeof line - length, "%s%td", separator, offset);
    separator = ",";
  }
  std::snprintf(line + length, sizeof line - length, "]}");
  answer(line);
  _exit(1);
}

[[noreturn]] void answer_exception() {
  try {
    if (std::current_exception()) throw;
  } catch (const std::exception& error) {
    answer(json::object({{"exception", json::string(error.what())}}));
  } catch (...) {
    answer(json::object({{"exception", json::string("not a std::exception")}}));
  }
  std::abort();  // the stack is still the thrower's
}

void guard(long milliseconds) {
  void* first[1];
  backtrace(first, 1);  // loads the unwinder, which a handler must not
  static char spare_stack[1 << 17];
  const stack_t stack{.ss_sp = spare_stack, .ss_size = sizeof spare_stack};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = answer_signal;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGPROF, SIGXFSZ})
    sigaction(signal, &action, nullptr);
  std::set_terminate(answer_exception);

  const itimerval limit{.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000}};
  setitimer(ITIMER_PROF, &limit, nullptr);
  const rlimit printed{kMostPrintedBytes, kMostPrintedBytes};
  setrlimit(RLIMIT_FSIZE, &printed);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
}

std::vector<uint64_t> read_request() {
  std::vector<uint64_t> words;
  uint64_t chunk[512];
  while (const size_t count = std::fread(chunk, sizeof(uint64_t), std::size(chunk), stdin))
    words.insert(words.end(), chunk, chunk + count);
  return words;
}

}  // namespace
}  // namespace jumar::op

extern "C" const char* aclrtGetSocName() { return jumar::op::soc; }

int main(int count, char** words) {
  using namespace jumar::op;
  if (count != 6) {
    std::fputs("jumar-host is started by Jumar itself: see `jumar.load_op`\n", stderr);
    return 2;
  }
  library = words[1];
  const std::string_view command = words[2];
  soc = words[3];
  answers = static_cast<int>(std::strtol(words[5], nullptr, 10));
  std::vector<uint64_t> request = read_request();
  guard(std::strtol(words[4], nullptr, 10));
  send_errors_to(answer_error);

  // Lazily, since host code may name functions for other chips that were left out of the build.
  if (dlopen(library, RTLD_LAZY) == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    return 127;  // as the loader does when it misses a function later
  }
  answer(json::object({{"result", command == "describe" ? describe() : run_callback(command, request)}}));
  _exit(0);
}
