#include "acl/program.h"

#include <poll.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "ascendc/crashes.h"
#include "ascendc/program.h"
#include "ascendc/sites.h"
#include "support/text.h"

namespace jumar::acl {
namespace {

using ascendc::MessageKind;

std::vector<std::string> command_of(const std::string& worker, int socket, const std::vector<std::string>& arguments) {
  std::vector<std::string> command = {worker, "--program", cat(socket)};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

SourceLoc users_line(const ascendc::NativeKernel& code, const ProgramCrash& crash) {
  if (crash.in_kernel) return ascendc::Sites(code).describe(crash.site).loc;
  ascendc::LineTable lines(code.libraries[code.libraries[1].empty() ? 0 : 1]);
  for (const uint64_t offset : crash.frames) {
    if (offset == 0) break;
    const SourceLoc loc = lines.at(offset);
    if (loc.known() && !loc.file.starts_with("/usr/include/") && !ascendc::is_our_header(loc.file)) return loc;
  }
  return {};
}

Diagnostic describe(const ascendc::NativeKernel& code, const ProgramCrash& crash) {
  const std::string_view who = crash.in_kernel ? "the kernel" : "the host program";
  Diagnostic diagnostic = ascendc::describe_crash(who, crash.signal);
  if (crash.touched == ProgramCrash::Touched::Device) {
    diagnostic.message = "the host program touches device memory, which only kernels and ACL's copies can reach";
    diagnostic.help = "copy it with aclrtMemcpy";
  } else if (crash.touched == ProgramCrash::Touched::Freed) {
    diagnostic.message = cat(who, " touches memory that has been freed");
    diagnostic.help = "free it after its last use";
  }
  if (const SourceLoc loc = users_line(code, crash); loc.known()) diagnostic.labels = {{loc}};
  return diagnostic;
}

}  // namespace

HostProgram::HostProgram(const std::string& worker, const std::vector<std::string>& arguments,
                         std::pair<ascendc::Descriptor, ascendc::Descriptor> ends)
    : socket_(std::move(ends.first)),
      child_(command_of(worker, ends.second.get(), arguments), {{ends.second.get(), ends.second.get()}}) {}

HostProgram::HostProgram(const std::string& worker, const std::array<std::string, 2>& libraries,
                         const std::vector<std::string>& arguments, const LaunchOptions& options, bool strict)
    : HostProgram(worker, arguments, ascendc::socket_pair()) {
  code_ = {.libraries = libraries, .auto_sync = !strict};
  send_message(socket_.get(), MessageKind::Request, encode(ascendc::Request{.kernel = code_, .options = options}));
}

bool HostProgram::await_message(const std::function<bool()>& interrupted) {
  // The program's own children may hold the socket open after it has ended, so then take only what is there already.
  return ascendc::await_input(socket_.get(), [&] { return interrupted() || child_.has_ended(); }) ||
         ascendc::await_input(socket_.get(), [] { return true; });
}

std::optional<HostEvent> HostProgram::next_event(const std::function<bool()>& interrupted) {
  if (has_ended_) return std::nullopt;
  if (std::exchange(is_waiting_, false)) send_message(socket_.get(), MessageKind::Request, {});
  const auto receive = [&] {
    return await_message(interrupted) ? ascendc::receive_message(socket_.get()) : std::nullopt;
  };
  const std::optional<ascendc::Message> first = receive();
  if (first && first->kind == MessageKind::Event && first->bytes.size() >= sizeof(EventHeader)) {
    EventHeader header;
    std::memcpy(&header, first->bytes.data(), sizeof header);
    if (const std::optional<ascendc::Message> second = receive(); second && second->kind == MessageKind::Result) {
      is_waiting_ = true;
      const std::string text = first->bytes.substr(sizeof header);
      if (header.copied_bytes == 0) {
        return HostEvent{text, static_cast<int>(header.blocks), header.wall_ms, ascendc::decode_result(second->bytes)};
      }
      return HostEvent{.copied_bytes = header.copied_bytes,
                       .to_device = header.to_device != 0,
                       .copied_at = {intern_path(text), header.line}};
    }
  }
  has_ended_ = true;
  while (!child_.has_ended()) {
    if (interrupted()) {
      stop();
      return std::nullopt;
    }
    poll(nullptr, 0, 1);
  }
  return ending(first);
}

std::optional<HostEvent> HostProgram::ending(const std::optional<ascendc::Message>& last_words) {
  const int status = child_.stop();
  const auto crash = ascendc::crash_of<ProgramCrash>(last_words, status);
  exit_status_ = crash.signal == 0 ? WEXITSTATUS(status) : 1;
  // A failed assert or an uncaught exception has said what is wrong, and a closed pipe is nobody's fault.
  if (crash.signal == 0 || crash.signal == SIGPIPE || (crash.signal == SIGABRT && !crash.in_kernel))
    return std::nullopt;
  return HostEvent{.result = ascendc::stopped_by(describe(code_, crash))};
}

}  // namespace jumar::acl
