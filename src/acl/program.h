/// A whole Ascend C program, with its `main`, in a worker process.
#pragma once

#include <optional>

#include "acl/runtime.h"
#include "ascendc/process.h"
#include "ascendc/protocol.h"

namespace jumar::acl {

/// The worker waits at each event until the next is asked for, so what both print comes out in order.
class HostProgram {
 public:
  /// `libraries` is by CoreKind: `main` is in the vector core's if there is one. `arguments` start with argv[0].
  HostProgram(const std::string& worker, const std::array<std::string, 2>& libraries,
              const std::vector<std::string>& arguments, const LaunchOptions& options, bool strict);

  /// None once the program has ended, or `interrupted` has ended it.
  std::optional<HostEvent> next_event(const std::function<bool()>& interrupted);
  /// What `main` returned; 1 if the program aborted.
  int exit_status() const { return exit_status_; }
  void stop() { child_.stop(); }

 private:
  HostProgram(const std::string& worker, const std::vector<std::string>& arguments,
              std::pair<ascendc::Descriptor, ascendc::Descriptor> ends);

  bool await_message(const std::function<bool()>& interrupted);
  std::optional<HostEvent> ending(const std::optional<ascendc::Message>& last_words);

  ascendc::Descriptor socket_;
  ascendc::Child child_;
  ascendc::NativeKernel code_;  ///< Only its libraries.
  bool is_waiting_ = false;
  bool has_ended_ = false;
  int exit_status_ = 0;
};

/// The worker's side: runs the program that `socket` describes, and gives what its `main` returns.
int serve_program(int socket, int count, char** arguments);

/// The last words of a program's worker. Plain data, so that a signal handler can send it.
struct ProgramCrash {
  int signal = 0;
  bool in_kernel = false;
  Site site = 0;                     ///< In the kernel.
  std::array<uint64_t, 8> frames{};  ///< Else offsets into the host's library, innermost first, then zeros.
  enum class Touched : uint8_t { Other, Device, Freed } touched = Touched::Other;
};

/// Comes before the result of each event, and is followed by the kernel's name or the copy's file.
struct EventHeader {
  int64_t blocks = 0;
  double wall_ms = 0;
  uint64_t copied_bytes = 0;
  int to_device = 0;
  int line = 0;
};

}  // namespace jumar::acl
