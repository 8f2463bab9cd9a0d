/// The buffers, queues and event ids behind TPipe, with the flags that the vendor's library sets and waits for.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isa/instruction.h"
#include "support/diagnostic.h"

namespace jumar::ascendc {

class Run;

/// The flags from one pipe to another.
struct Route {
  Pipe from = Pipe::S, to = Pipe::S;

  Route reversed() const { return {to, from}; }
};

/// Arenas, queues and buffers are named by handles that count from 1.
class Buffers {
 public:
  struct Buffer {
    enum class State : uint8_t { Free, Held, Queued };
    struct Flag {
      Route route;
      int id;
    };

    Mem mem;
    uint8_t position;  ///< A TPosition.
    uint64_t address, bytes;
    uint32_t queue;
    int32_t tag = -1;
    State state = State::Free;
    std::optional<Flag> filled, freed;  ///< Set by EnQue and by FreeTensor, and not yet waited for.
    Site allocated_at = 0, enqueued_at = 0, freed_at = 0;
  };
  struct Layout {
    Mem mem;
    uint8_t position;
    Route route;
    int depth;  ///< 0 for a queue that works in place; negative for a TBuf.
  };

  explicit Buffers(Run& run) : run_(run) {}

  uint32_t open_pipe(Site site);
  uint32_t open_pool(Site site, uint32_t parent, Mem mem, uint64_t bytes, uint32_t shared);
  uint64_t begin_of(Site site, uint32_t pool) { return arena_at(site, pool).begin; }
  void reset(Site site, uint32_t arena);
  /// False if it was closed already.
  bool close_pipe(Site site, uint32_t pipe);
  bool is_pipe(uint32_t arena) const { return arena != 0 && !arenas_[arena - 1].limit; }
  /// Where the latest TPipe's buffers end; none if there has been no TPipe.
  std::optional<uint64_t> stack_begin(Mem mem = Mem::UB) const;

  uint32_t open_queue(Site site, uint32_t arena, const Layout& layout, int64_t count, uint64_t bytes,
                      const uint32_t* addresses);
  uint32_t allocate(Site site, uint32_t queue);
  void free(Site site, uint32_t queue, uint32_t buffer);
  void enqueue(Site site, uint32_t queue, uint32_t buffer, std::optional<Route> route);
  /// `own` is the buffer that a queue that works in place is to wait for.
  uint32_t dequeue(Site site, uint32_t queue, uint32_t own, std::optional<Route> route);
  void wait_for_frees(Site site, uint32_t queue);
  int queued(uint32_t queue) const { return queue == 0 ? 0 : queues_[queue - 1].queued; }
  int idle(uint32_t queue) const;
  Buffer& buffer(uint32_t handle) { return buffers_[handle - 1]; }

  /// The lowest id that is free. Past the last one, that is reported and the result is kEventIds.
  int fetch_id(Site site, Route route);
  int allocate_id(Site site, Route route);
  void release_id(Route route, int id);
  void hand_over(Site site, Route route);

 private:
  struct Arena {
    std::array<uint64_t, kMemCount> next{};
    uint64_t begin = 0;
    std::optional<uint64_t> limit;  ///< Of a pool.
    bool open = true;
    std::vector<uint32_t> queues;
  };
  /// Of a queue whose buffers reach past `limit`. The chip does not check, so that is harmless until one is used.
  struct Excess {
    uint64_t limit;
    uint64_t needed, room, added;
    bool of_pool;
  };
  struct Queue {
    Layout layout;
    Site opened_at;
    uint32_t first, count;
    uint32_t cursor = 0;
    /// As on the chip, a ring that neither checks its depth nor forgets what it gave out.
    std::vector<uint32_t> ring;
    size_t head = 0, tail = 0;
    int queued = 0;
    std::optional<Excess> excess;  ///< Until it is reported.
  };
  struct Ids {
    uint8_t by_queues = 0, by_kernel = 0;
  };

  Arena& arena_at(Site site, uint32_t handle);
  Queue& queue_at(Site site, uint32_t handle);
  Ids& ids(Route route) { return ids_[static_cast<int>(route.from)][static_cast<int>(route.to)]; }
  static uint64_t take(Arena& arena, Mem mem, uint64_t bytes);
  uint32_t hand_out(Site site, Queue& queue, uint32_t handle);
  void report_excess(Queue& queue, Site used_at);
  std::optional<Buffer::Flag> set(Site site, Route route);
  void wait(Site site, std::optional<Buffer::Flag>& flag, std::optional<Route> route = std::nullopt);
  void retire(Site site, Queue& queue);
  [[noreturn]] void fail_exhausted(Site site, const Queue& queue);

  /// A fault at `site`, whose message may name a queue as "{}".
  struct Fault {
    Code code;
    Severity severity;
    std::string message, label;
    Site other = 0;
    std::string other_label, help;
  };
  void report(Site site, std::string_view method, Fault fault);

  Run& run_;
  std::vector<Arena> arenas_;
  std::vector<Queue> queues_;
  std::vector<Buffer> buffers_;
  uint32_t latest_pipe_ = 0;
  std::array<std::array<Ids, kPipeCount + 1>, kPipeCount + 1> ids_{};
};

}  // namespace jumar::ascendc
