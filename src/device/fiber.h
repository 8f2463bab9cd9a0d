#pragma once

#include <csetjmp>
#include <functional>

#include "device/mapping.h"

namespace jumar::device {

/// A stack on which one task after another runs, each free to suspend itself. A task stays on one host thread.
class Fiber {
 public:
  Fiber();

  /// Sets what `resume` runs next. The previous task has returned, and this one does not throw.
  void assign(std::function<void()> task) { task_ = std::move(task); }
  /// Runs the task until it suspends or returns.
  void resume();
  /// Called by the task.
  void suspend();

 private:
  [[noreturn]] static void serve();

  Mapping stack_;
  std::function<void()> task_;
  std::jmp_buf inside_{};
  std::jmp_buf outside_{};
};

}  // namespace jumar::device
