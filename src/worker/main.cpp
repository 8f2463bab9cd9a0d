/// jumar-worker SOCKET MEMORY: runs native kernels for the process that started it, until that closes the socket.
/// jumar-worker --program SOCKET ARGV...: runs a whole program for it.
#include <poll.h>
#include <unistd.h>

#include <charconv>
#include <cstdio>
#include <map>
#include <thread>

#include "acl/program.h"
#include "ascendc/crashes.h"
#include "ascendc/program.h"
#include "ascendc/protocol.h"
#include "ascendc/shared_memory.h"

namespace jumar::ascendc {
namespace {

int caller = -1;

void report_crash(const Fault& fault) {
  send_message(caller, MessageKind::Crash, as_bytes(Crash{fault.signal, fault.site}));
}

/// Even in the middle of a kernel, and however the caller ends.
void exit_with_caller() {
  std::thread([] {
    for (pollfd hangup{caller, POLLRDHUP}; poll(&hangup, 1, -1) <= 0;) {
    }
    _exit(0);
  }).detach();
}

class Server {
 public:
  explicit Server(Descriptor memory) : memory_(std::move(memory)) {}

  LaunchResult serve(Request request) {
    return result_of([&] { return run(request); });
  }

 private:
  static constexpr size_t kMostLibraries = 256;

  LaunchResult run(Request& request) {
    memory_.map(request.shared_bytes);
    for (size_t i = 0; i < request.tensors.size(); ++i) request.tensors[i].data = memory_.data() + request.offsets[i];

    if (loaded_.size() >= kMostLibraries) loaded_.clear();
    std::array<const Library*, 2> libraries{};
    for (size_t i = 0; i < libraries.size(); ++i) {
      const std::string& path = request.kernel.libraries[i];
      if (!path.empty()) libraries[i] = &loaded_.try_emplace(path, path).first->second;
    }
    return NativeProgram(request.kernel, libraries, request.arguments, request.tensors)
        .launch(request.blocks, request.options);
  }

  SharedMemory memory_;
  std::map<std::string, Library> loaded_;
};

int descriptor(std::string_view text) {
  int number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace
}  // namespace jumar::ascendc

int main(int count, char** words) {
  using namespace jumar::ascendc;
  if (count > 3 && std::string_view(words[1]) == "--program") {
    caller = descriptor(words[2]);
    exit_with_caller();
    return jumar::acl::serve_program(caller, count - 3, words + 3);
  }
  if (count != 3 || descriptor(words[1]) < 0 || descriptor(words[2]) < 0) {
    std::fputs("jumar-worker is started by Jumar itself: see `jumar run --via ascendc`\n", stderr);
    return 2;
  }
  caller = descriptor(words[1]);
  catch_crashes(report_crash);
  exit_with_caller();
  Server server{Descriptor(descriptor(words[2]))};
  while (const std::optional<Message> message = receive_message(caller)) {
    send_message(caller, MessageKind::Result, encode(server.serve(decode_request(message->bytes))));
  }
  return 0;
}
