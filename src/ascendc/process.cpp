#include "ascendc/process.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "support/diagnostic.h"
#include "support/text.h"

namespace jumar::ascendc {

namespace {

/// Repeats `step`, a send or a receive, until all `size` bytes have gone through.
template <typename Step>
bool move_all(size_t size, Step step) {
  for (size_t done = 0; done < size;) {
    const ssize_t moved = step(done, size - done);
    if (moved > 0) {
      done += moved;
    } else if (moved == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

}  // namespace

void system_failure(std::string_view what) {
  const char* reason = std::strerror(errno);
  fail(Code::Toolchain, {}, cat("cannot ", what, ": ", reason), "`--via ir` needs no other process");
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::pair<Descriptor, Descriptor> socket_pair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) system_failure("open a channel to a process");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool send_all(int socket, std::string_view bytes) {
  return move_all(bytes.size(),
                  [&](size_t done, size_t rest) { return send(socket, bytes.data() + done, rest, MSG_NOSIGNAL); });
}

bool receive_all(int socket, void* data, size_t size) {
  return move_all(size,
                  [&](size_t done, size_t rest) { return recv(socket, static_cast<char*>(data) + done, rest, 0); });
}

bool await_input(int socket, const std::function<bool()>& gives_up) {
  constexpr int kPollMilliseconds = 10;
  for (pollfd input{socket, POLLIN}; poll(&input, 1, kPollMilliseconds) <= 0;) {
    if (gives_up()) return false;
  }
  return true;
}

Child::Child(const std::vector<std::string>& command, std::initializer_list<Inherited> descriptors)
    : parent_(getpid()) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const Inherited& descriptor : descriptors) {
    posix_spawn_file_actions_adddup2(&actions, descriptor.ours, descriptor.theirs);
  }
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGINT);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  const int error = posix_spawnp(&pid_, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    errno = error;
    system_failure("start " + command[0]);
  }
}

bool Child::is_ours() const { return getpid() == parent_; }

bool Child::has_ended() {
  if (pid_ != 0 && waitpid(pid_, &status_, WNOHANG) != 0) pid_ = 0;
  return pid_ == 0;
}

int Child::stop() {
  if (is_ours() && !has_ended()) {
    kill(pid_, SIGKILL);
    while (waitpid(pid_, &status_, 0) < 0 && errno == EINTR) {
    }
    pid_ = 0;
  }
  return status_;
}

}  // namespace jumar::ascendc
