/// Sockets and child processes that clean up after themselves.
#pragma once

#include <sys/types.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace jumar::ascendc {

/// Throws a DiagnosticError that gives `errno` as the reason why Jumar could not do `what`.
[[noreturn]] void system_failure(std::string_view what);

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }

 private:
  int number_;
};

/// Two connected stream sockets.
std::pair<Descriptor, Descriptor> socket_pair();
/// Both give false if the other end has gone, and are safe in a signal handler.
bool send_all(int socket, std::string_view bytes);
bool receive_all(int socket, void* data, size_t size);
/// Waits until there is something to read or the other end has gone. False if `gives_up` says so first.
bool await_input(int socket, const std::function<bool()>& gives_up);

class Child {
 public:
  struct Inherited {
    int ours;
    int theirs;
  };
  /// Looks for the program in PATH. The child does not see SIGINT: ending it is its parent's job.
  Child(const std::vector<std::string>& command, std::initializer_list<Inherited> descriptors);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { stop(); }

  /// False in a copy that `fork` made, which must leave the child alone.
  bool is_ours() const;
  bool has_ended();
  /// Ends the child unless it has ended, and gives the status of `waitpid`.
  int stop();

 private:
  pid_t parent_;
  pid_t pid_ = 0;
  int status_ = 0;
};

}  // namespace jumar::ascendc
