/// The worker's side of a HostProgram.
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>

#include "acl/launch.h"
#include "acl/program.h"
#include "ascendc/crashes.h"
#include "ascendc/program.h"
#include "support/text.h"

namespace jumar::acl {
namespace {

using ascendc::MessageKind;

int caller = -1;
uintptr_t host_library = 0;

bool tell_caller(const HostEvent& event) {
  std::fflush(nullptr);
  const EventHeader header{event.blocks, event.wall_ms, event.copied_bytes, event.to_device, event.copied_at.line};
  send_message(caller, MessageKind::Event, cat(ascendc::as_bytes(header), event.kernel, event.copied_at.file));
  send_message(caller, MessageKind::Result, ascendc::encode(event.result));
  if (!ascendc::receive_message(caller)) _exit(0);
  return false;  // had the event been fatal, the caller would have ended this process
}

void note_host_frames(ProgramCrash& crash) {
  std::array<void*, 64> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  size_t found = 0;
  for (int i = 0; i < depth && found < crash.frames.size(); ++i) {
    Dl_info info{};
    if (dladdr(frames[i], &info) == 0 || reinterpret_cast<uintptr_t>(info.dli_fbase) != host_library) continue;
    crash.frames[found++] = reinterpret_cast<uintptr_t>(frames[i]) - 1 - host_library;
  }
}

void report_crash(const ascendc::Fault& fault) {
  ProgramCrash crash{.signal = fault.signal, .in_kernel = is_launching(), .site = fault.site};
  if (!crash.in_kernel) note_host_frames(crash);
  if (const Allocation* touched = fault.signal == SIGSEGV ? runtime().memory.find(fault.address) : nullptr) {
    crash.touched = touched->is_freed() ? ProgramCrash::Touched::Freed : ProgramCrash::Touched::Device;
  }
  send_message(caller, MessageKind::Crash, ascendc::as_bytes(crash));
}

}  // namespace

int serve_program(int socket, int count, char** arguments) {
  caller = socket;
  fcntl(caller, F_SETFD, FD_CLOEXEC);
  const std::optional<ascendc::Message> message = ascendc::receive_message(caller);
  if (!message) return 1;
  const ascendc::Request request = ascendc::decode_request(message->bytes);
  const auto& [cube, vector] = request.kernel.libraries;
  runtime().settings = {request.options, !request.kernel.auto_sync, cube, tell_caller};

  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);  // a crash loses no whole line
  std::signal(SIGPIPE, SIG_DFL);                  // Python has set it to be ignored
  void* unused = nullptr;
  backtrace(&unused, 1);  // its first call loads a library
  ascendc::catch_crashes(report_crash);

  void* library = dlopen((vector.empty() ? cube : vector).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "main") : nullptr;
  if (entry == nullptr) {
    const Diagnostic no_main{.code = Code::CompileError,
                             .message = cat(arguments[0], " has no `main`"),
                             .help = "add the file that has it with `--source`; for an operator, see `jumar verify`"};
    const char* const help = "add the file that does with `--source`";
    tell_caller({.result = ascendc::stopped_by(library != nullptr ? no_main : ascendc::cannot_load(dlerror(), help))});
    return 1;
  }
  host_library = binary_of(entry).base;
  return reinterpret_cast<int (*)(int, char**, char**)>(entry)(count, arguments, environ);
}

}  // namespace jumar::acl
