#pragma once

#include <functional>

namespace jumar::device {

/// The processors that this process may use.
int available_processors();

/// Calls `work(0)` here and offers `work(1)` to `work(threads - 1)` to a pool of threads that outlives the call. An
/// offer lapses once `work(0)` returns, so the calls must share one queue of tasks. `work` does not throw. While the
/// others finish, `waiting` is called every few milliseconds.
void share_work(int threads, const std::function<void(int)>& work, const std::function<void()>& waiting);

}  // namespace jumar::device
