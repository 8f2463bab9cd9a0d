/// Native kernels run in other processes, so that a crash is a diagnostic and an interrupt is immediate.
#pragma once

#include <memory>
#include <mutex>

#include "ascendc/kernel.h"
#include "launch/launch.h"

namespace jumar::ascendc {

/// Starts a worker for each launch that finds none idle, and keeps it for the next. Any thread may launch, also after a
/// fork. No worker outlives this object, or its process.
class Workers {
 public:
  /// `program` is the path of jumar-worker.
  explicit Workers(std::string program);
  ~Workers();

  /// As `jumar::launch`. After a crash or an interrupt the tensors are as they were.
  LaunchResult launch(const NativeKernel& kernel, int blocks, std::span<const Argument> arguments,
                      std::span<const LaunchTensor> tensors, const LaunchOptions& options);

 private:
  class Worker;
  std::unique_ptr<Worker> take();

  std::string program_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
};

}  // namespace jumar::ascendc
