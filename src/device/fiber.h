#pragma once

#include <csetjmp>
#include <functional>

#include "device/mapping.h"

namespace jumar::device {

/// A stack on which one task after another runs, each free to suspend itself. A task stays on one host thread.
class Fiber {
 public:
  Fiber();
  ~Fiber();

  /// Sets what `resume` runs next. The previous task has returned, and this one does not throw.
  void assign(std::function<void()> task) { task_ = std::move(task); }
  /// Runs the task until it suspends or returns.
  void resume();
  /// Called by the task.
  void suspend();

 private:
  /// The fiber, or its caller, while the other runs. All but the registers are for the sanitizers.
  struct Side {
    std::jmp_buf registers{};
    const void* stack = nullptr;
    size_t stack_bytes = 0;
    void* sanitizer_state = nullptr;

    void leave_for(const Side& other);
    void arrive_from(Side& other) const;
  };

  static void jump(Side& from, Side& to);
  [[noreturn]] static void serve();

  Mapping stack_;
  std::function<void()> task_;
  Side inside_;
  Side outside_;
};

}  // namespace jumar::device
