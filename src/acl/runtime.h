/// The state behind the ACL calls of this process.
#pragma once

#include <functional>
#include <mutex>

#include "acl/memory.h"
#include "acl/streams.h"
#include "launch/launch.h"

namespace jumar::acl {

/// A launch, a copy between the host and the device, or what was found in some other call.
struct HostEvent {
  std::string kernel;  ///< Empty for another call.
  int blocks = 0;
  double wall_ms = 0;
  LaunchResult result;

  uint64_t copied_bytes = 0;
  bool to_device = false;
  SourceLoc copied_at;  ///< Looked up only for a profile.
};

struct Settings {
  LaunchOptions options;
  bool strict = false;
  /// The program's other library. By default it is the host library's path with ".cube" added.
  std::string cube_library;
  /// Gives true if the call that the event comes from is to fail.
  std::function<bool(const HostEvent&)> listener;
};

/// Ends an ACL call, which then returns `error`.
struct Refusal : std::exception {
  Refusal(int code, Diagnostic why) : error(code), diagnostic(std::move(why)) {}

  int error;
  Diagnostic diagnostic;
};

struct Runtime {
  std::recursive_mutex mutex;  ///< Held for each call.
  Settings settings;
  Memory memory;
  Streams streams;
  int last_error = 0;
  std::string last_message;

  /// True if the call is to fail.
  bool report(Diagnostic diagnostic);
  Stream& stream(const void* handle, Caller caller);
};

/// Never destroyed, since a program's own destructors may still call ACL.
Runtime& runtime();

/// What a process hears unless it asks for something else: see include/jumar/testing.h.
bool keep_for_tests(const HostEvent& event);

[[noreturn]] void refuse(Caller caller, Code code, std::string message, std::string help,
                         const Allocation* allocation = nullptr);
/// The call first, then where the allocation was made and freed.
std::vector<Label> labels_of(Caller caller, const Allocation* allocation);

/// Runs the body of an ACL call, and gives its aclError.
int call(const std::function<void(Runtime&)>& body);

}  // namespace jumar::acl
