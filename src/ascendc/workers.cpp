#include "ascendc/workers.h"

#include <sys/wait.h>

#include "ascendc/crashes.h"
#include "ascendc/program.h"
#include "ascendc/protocol.h"
#include "ascendc/shared_memory.h"
#include "ascendc/sites.h"
#include "support/text.h"

namespace jumar::ascendc {
namespace {

/// An idle worker that holds more shared memory than this is dropped.
constexpr uint64_t kMostIdleBytes = uint64_t{1} << 30;

Diagnostic crash_diagnostic(SourceLoc loc, int signal, int exit_code) {
  Diagnostic diagnostic = describe_crash("the kernel", signal);
  if (signal == 0) diagnostic.message = cat("the kernel ended its process, with status ", exit_code);
  diagnostic.notes = {"it ran in a process of its own, and its tensors are as they were before the launch"};
  if (loc.known()) diagnostic.labels = {{loc}};
  return diagnostic;
}

}  // namespace

class Workers::Worker {
 public:
  explicit Worker(const std::string& program) : Worker(program, socket_pair()) {}

  bool is_usable() { return child_.is_ours() && !child_.has_ended() && memory_.size() <= kMostIdleBytes; }

  LaunchResult launch(Request& request) {
    const Mirror mirror(request.tensors);
    if (mirror.bytes() > memory_.size()) memory_.resize(mirror.bytes());
    mirror.copy_in(memory_.data());
    request.offsets = mirror.offsets();
    request.shared_bytes = memory_.size();

    send_message(socket_.get(), MessageKind::Request, encode(request));
    const std::function<bool()>& interrupted = request.options.interrupted;
    if (!await_input(socket_.get(), [&] { return interrupted && interrupted(); })) {
      child_.stop();
      return {.completed = false, .interrupted = true};
    }
    const std::optional<Message> reply = receive_message(socket_.get());
    if (!reply || reply->kind != MessageKind::Result) return crashed(request.kernel, reply);
    mirror.copy_out(memory_.data());
    return decode_result(reply->bytes);
  }

 private:
  Worker(const std::string& program, std::pair<Descriptor, Descriptor> ends)
      : socket_(std::move(ends.first)),
        child_({program, cat(ends.second.get()), cat(memory_.descriptor())},
               {{ends.second.get(), ends.second.get()}, {memory_.descriptor(), memory_.descriptor()}}) {}

  LaunchResult crashed(const NativeKernel& kernel, const std::optional<Message>& last_words) {
    const int status = child_.stop();
    const auto crash = crash_of<Crash>(last_words, status);
    return stopped_by(crash_diagnostic(Sites(kernel).describe(crash.site).loc, crash.signal, WEXITSTATUS(status)));
  }

  SharedMemory memory_;
  Descriptor socket_;
  Child child_;
};

Workers::Workers(std::string program) : program_(std::move(program)) {}
Workers::~Workers() = default;

std::unique_ptr<Workers::Worker> Workers::take() {
  for (const std::scoped_lock lock(mutex_); !idle_.empty(); idle_.pop_back()) {
    if (!idle_.back()->is_usable()) continue;
    std::unique_ptr<Worker> worker = std::move(idle_.back());
    idle_.pop_back();
    return worker;
  }
  return std::make_unique<Worker>(program_);
}

LaunchResult Workers::launch(const NativeKernel& kernel, int blocks, std::span<const Argument> arguments,
                             std::span<const LaunchTensor> tensors, const LaunchOptions& options) {
  Request request{.kernel = kernel,
                  .blocks = blocks,
                  .arguments = {arguments.begin(), arguments.end()},
                  .tensors = {tensors.begin(), tensors.end()},
                  .options = options};
  std::unique_ptr<Worker> worker = take();
  LaunchResult result = worker->launch(request);
  if (worker->is_usable()) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(worker));
  }
  return result;
}

}  // namespace jumar::ascendc
