#include "device/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

namespace jumar::device {
namespace {

class Pool {
 public:
  void run(int threads, const std::function<void(int)>& work, const std::function<void()>& waiting) {
    std::unique_lock lock(mutex_);
    if (work_ != nullptr) {  // Another launch has the pool.
      lock.unlock();
      return work(0);
    }
    grow_to(threads - 1);
    work_ = &work;
    taken_ = 0;
    offered_ = threads - 1;
    lock.unlock();
    for (int i = 1; i < threads; ++i) offer_.notify_one();
    work(0);

    lock.lock();
    offered_ = 0;
    while (!done_.wait_for(lock, std::chrono::milliseconds(5), [&] { return busy_ == 0; })) {
      lock.unlock();
      waiting();
      lock.lock();
    }
    work_ = nullptr;
  }

 private:
  void grow_to(int workers) {
    try {
      for (; workers_ < workers; ++workers_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the threads that we have will do the work.
    }
  }

  void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      offer_.wait(lock, [&] { return taken_ < offered_; });
      const int index = ++taken_;
      ++busy_;
      lock.unlock();
      (*work_)(index);
      lock.lock();
      if (--busy_ == 0) done_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable offer_, done_;
  const std::function<void(int)>* work_ = nullptr;
  int workers_ = 0, offered_ = 0, taken_ = 0, busy_ = 0;
};

/// Never destroyed, since its threads wait on it until the process ends. A forked child has none of them, and perhaps
/// a locked mutex, so it starts afresh.
Pool& pool() {
  static Pool* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new Pool; });
    return new Pool;
  }();
  return *current;
}

}  // namespace

int available_processors() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

void share_work(int threads, const std::function<void(int)>& work, const std::function<void()>& waiting) {
  pool().run(threads, work, waiting);
}

}  // namespace jumar::device
