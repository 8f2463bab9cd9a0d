/// What passes between a caller and its worker process. Both ends come from one build, so the encoding has no version.
#pragma once

#include <sys/wait.h>

#include <cstring>
#include <optional>
#include <string>

#include "ascendc/kernel.h"
#include "launch/launch.h"

namespace jumar::ascendc {

struct Request {
  NativeKernel kernel;
  int blocks = 0;
  std::vector<Argument> arguments;
  std::vector<LaunchTensor> tensors;  ///< Their `data` is not sent.
  std::vector<uint64_t> offsets;      ///< Of each tensor in the shared memory.
  uint64_t shared_bytes = 0;
  LaunchOptions options;  ///< Without `interrupted`: the caller ends the worker instead.
};

/// The last words of a worker. Plain data, so that a signal handler can send it.
struct Crash {
  int signal = 0;
  Site site = 0;
};

enum class MessageKind : uint64_t { Request, Result, Crash, Event };
struct Message {
  MessageKind kind;
  std::string bytes;
};

/// Plain data as the bytes of a message.
template <typename Plain>
std::string_view as_bytes(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// What a worker's last message says of its end. Without such a message, that is only the signal in `wait_status`.
template <typename LastWords>
LastWords crash_of(const std::optional<Message>& last, int wait_status) {
  LastWords crash{.signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0};
  if (last && last->kind == MessageKind::Crash && last->bytes.size() == sizeof crash) {
    std::memcpy(&crash, last->bytes.data(), sizeof crash);
  }
  return crash;
}

/// False if the other end has gone. Safe in a signal handler.
bool send_message(int socket, MessageKind kind, std::string_view bytes);
/// None if the other end has gone.
std::optional<Message> receive_message(int socket);

std::string encode(const Request& request);
std::string encode(const LaunchResult& result);
Request decode_request(std::string_view bytes);
LaunchResult decode_result(std::string_view bytes);

}  // namespace jumar::ascendc
