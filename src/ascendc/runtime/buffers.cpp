#include "ascendc/runtime/buffers.h"

#include <algorithm>
#include <bit>

#include "ascendc/names.h"
#include "ascendc/runtime/run.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace jumar::ascendc {
namespace {

using State = Buffers::Buffer::State;

constexpr int kMostBuffers = 64;
/// On a cube core, a TPipe holds these M -> MTE1 flags set, for the Matmul library.
constexpr int kPrimedIds = 3;
/// Assumed: what the vendor's library spends on the scalar unit, beside its flag, to move a buffer on.
constexpr uint32_t kQueueOps = 10;

std::string queue_name(const SourceLoc& loc, std::string_view method) {
  const std::string name = receiver_at(loc, method);
  return name.empty() ? "the queue" : cat('`', name, '`');
}

}  // namespace

void Buffers::report(Site site, std::string_view method, Fault fault) {
  const Code code = fault.code;
  const Site other = fault.other;
  run_.core.report(code, site, other, [&program = run_.program, site, method, fault = std::move(fault)] {
    const SourceLoc loc = program.describe(site).loc;
    Diagnostic diagnostic{fault.code, fault.severity, fault.message, {{loc, fault.label}}, {}, fault.help};
    if (const size_t at = fault.message.find("{}"); at != std::string::npos) {
      diagnostic.message.replace(at, 2, queue_name(loc, method));
    }
    if (fault.other != 0) diagnostic.labels.push_back({program.describe(fault.other).loc, fault.other_label});
    return diagnostic;
  });
}

// Event ids.

int Buffers::fetch_id(Site site, Route route) {
  const int id = std::countr_one(static_cast<uint8_t>(ids(route).by_queues | ids(route).by_kernel));
  if (id < kEventIds) return id;
  report(
      site, {},
      {Code::QueueExhausted, Severity::Error,
       cat("all ", kEventIds, " flags from ", route.from, " to ", route.to, " are in use"), "this needs another", 0, "",
       "a buffer holds one from EnQue to DeQue, and one from FreeTensor to its next AllocTensor: use fewer "
       "buffers in this position, or call FreeAllEvent on queues that are done"});
  return id;
}

int Buffers::allocate_id(Site site, Route route) {
  const int id = fetch_id(site, route);
  ids(route).by_kernel |= 1U << id;
  return id;
}

void Buffers::release_id(Route route, int id) { ids(route).by_kernel &= ~(1U << (id & 31)); }

void Buffers::hand_over(Site site, Route route) {
  std::optional<Buffer::Flag> flag = set(site, route);
  wait(site, flag);
}

std::optional<Buffers::Buffer::Flag> Buffers::set(Site site, Route route) {
  run_.count_scalar_ops(kQueueOps);
  const int id = fetch_id(site, route);
  if (id == kEventIds) {  // A barrier stands in, so that the fault has no echoes.
    run_.barrier(site, Pipe::All);
    return std::nullopt;
  }
  ids(route).by_queues |= 1U << id;
  run_.set_flag(site, route.from, route.to, id);
  return Buffer::Flag{route, id};
}

void Buffers::wait(Site site, std::optional<Buffer::Flag>& flag, std::optional<Route> route) {
  run_.count_scalar_ops(kQueueOps);
  if (!flag) return;
  const auto [set_on, id] = *std::exchange(flag, std::nullopt);
  ids(set_on).by_queues &= ~(1U << id);
  run_.wait_flag(site, route.value_or(set_on).from, route.value_or(set_on).to, id);
}

// Arenas.

Buffers::Arena& Buffers::arena_at(Site site, uint32_t handle) {
  if (handle == 0 || handle > arenas_.size()) {
    fail(Code::InvalidKernel, run_.loc_of(site), "this pool has no memory", "call InitBufPool on it first");
  }
  return arenas_[handle - 1];
}

uint32_t Buffers::open_pipe(Site site) {
  const bool is_primed = latest_pipe_ != 0 && arenas_[latest_pipe_ - 1].open;
  for (auto& row : ids_) {
    for (Ids& pair : row) pair.by_kernel = 0;
  }
  if (run_.kind == CoreKind::Cube) {
    ids({Pipe::M, Pipe::MTE1}).by_queues |= (1U << kPrimedIds) - 1;
    for (int id = 0; id < kPrimedIds && !is_primed; ++id) run_.set_flag(site, Pipe::M, Pipe::MTE1, id);
  }
  arenas_.emplace_back();
  return latest_pipe_ = arenas_.size();
}

bool Buffers::close_pipe(Site site, uint32_t pipe) {
  if (!std::exchange(arena_at(site, pipe).open, false)) return false;
  for (const uint32_t queue : std::exchange(arenas_[pipe - 1].queues, {})) retire(site, queues_[queue - 1]);
  if (run_.kind == CoreKind::Cube && pipe == latest_pipe_) {
    for (int id = 0; id < kPrimedIds; ++id) run_.wait_flag(site, Pipe::M, Pipe::MTE1, id);
  }
  return true;
}

uint32_t Buffers::open_pool(Site site, uint32_t parent, Mem mem, uint64_t bytes, uint32_t shared) {
  bytes = round_up(bytes, kBlockBytes);
  Arena pool;
  pool.begin = shared != 0 ? arena_at(site, shared).begin : take(arena_at(site, parent), mem, bytes);
  pool.limit = shared != 0 ? arena_at(site, shared).limit : pool.begin + bytes;
  pool.next.fill(pool.begin);
  arenas_.push_back(std::move(pool));
  return arenas_.size();
}

void Buffers::reset(Site site, uint32_t handle) {
  Arena& arena = arena_at(site, handle);
  for (const uint32_t queue : std::exchange(arena.queues, {})) retire(site, queues_[queue - 1]);
  arena.next.fill(arena.begin);
  if (arena.limit) return;
  for (auto& row : ids_) {
    for (Ids& pair : row) pair.by_kernel = 0;
  }
}

std::optional<uint64_t> Buffers::stack_begin(Mem mem) const {
  if (latest_pipe_ == 0) return std::nullopt;
  return arenas_[latest_pipe_ - 1].next[static_cast<int>(mem)];
}

uint64_t Buffers::take(Arena& arena, Mem mem, uint64_t bytes) {
  uint64_t& next = arena.next[static_cast<int>(mem)];
  return std::exchange(next, next + bytes);
}

void Buffers::report_excess(Queue& queue, Site used_at) {
  const Excess excess = *std::exchange(queue.excess, std::nullopt);
  report(queue.opened_at, {},
         {Code::Capacity, used_at != 0 ? Severity::Error : Severity::Warning,
          cat("the buffers need ", plural(excess.needed, "byte"), " of ", queue.layout.mem, ", and ",
              excess.of_pool ? "their pool" : "the chip", " has ", with_commas(excess.room)),
          cat("this adds ", plural(excess.added, "byte"), used_at != 0 ? "" : ", and what does not fit is never used"),
          used_at, "a buffer that does not fit is taken here", "use smaller tiles, or fewer buffers in each queue"});
}

uint32_t Buffers::hand_out(Site site, Queue& queue, uint32_t handle) {
  if (queue.excess && buffer(handle).address + buffer(handle).bytes > queue.excess->limit) report_excess(queue, site);
  return handle;
}

// Queues.

Buffers::Queue& Buffers::queue_at(Site site, uint32_t handle) {
  if (handle == 0 || handle > queues_.size()) {
    fail(Code::InvalidKernel, run_.loc_of(site), "this queue or TBuf has no buffers", "call InitBuffer on it first");
  }
  return queues_[handle - 1];
}

uint32_t Buffers::open_queue(Site site, uint32_t handle, const Layout& layout, int64_t count, uint64_t bytes,
                             const uint32_t* addresses) {
  Arena& arena = arena_at(site, handle);
  if (count < 0 || count > kMostBuffers) {
    fail(Code::FieldRange, run_.loc_of(site),
         cat("InitBuffer asks for ", with_commas(count), " buffers, and a queue has at most ", kMostBuffers),
         "its arguments are the queue, the number of buffers and the bytes of each");
  }
  bytes = round_up(bytes, kBlockBytes);
  const uint64_t begin = addresses != nullptr ? 0 : take(arena, layout.mem, count * bytes);
  queues_.push_back({.layout = layout,
                     .opened_at = site,
                     .first = static_cast<uint32_t>(buffers_.size() + 1),
                     .count = static_cast<uint32_t>(count),
                     .ring = std::vector<uint32_t>(std::max(layout.depth, 0))});
  const uint64_t end = begin + count * bytes;
  const uint64_t limit = arena.limit.value_or(default_chip().capacity(layout.mem));
  if (end > limit && end > begin && owner_of(layout.mem) == run_.kind) {
    queues_.back().excess = {limit, end - arena.begin, limit - arena.begin, end - begin, arena.limit.has_value()};
  }
  const auto queue = static_cast<uint32_t>(queues_.size());
  for (int64_t i = 0; i < count; ++i) {
    buffers_.push_back({layout.mem, layout.position, addresses != nullptr ? addresses[2 * i] : begin + i * bytes,
                        addresses != nullptr ? addresses[2 * i + 1] : bytes, queue});
  }
  arena.queues.push_back(queue);
  return queue;
}

int Buffers::idle(uint32_t handle) const {
  if (handle == 0) return 0;
  const Queue& queue = queues_[handle - 1];
  return static_cast<int>(
      std::ranges::count(std::span(buffers_).subspan(queue.first - 1, queue.count), State::Free, &Buffer::state));
}

void Buffers::fail_exhausted(Site site, const Queue& queue) {
  const SourceLoc loc = run_.loc_of(site);
  Diagnostic diagnostic{
      .code = Code::QueueExhausted,
      .message = cat(queue_name(loc, "AllocTensor"), " has no free buffer, so AllocTensor would never return"),
      .labels = {{loc, "this needs one"}},
      .help = "call FreeTensor on a tensor of this queue first, or give the queue more buffers"};
  for (uint32_t i = 0; i < queue.count; ++i) {
    const Label holder{run_.loc_of(buffer(queue.first + i).allocated_at), "a buffer taken here has not been freed"};
    if (std::ranges::find(diagnostic.labels, holder) == diagnostic.labels.end()) diagnostic.labels.push_back(holder);
  }
  diagnostic.labels.push_back({run_.loc_of(queue.opened_at), cat("it has ", plural(queue.count, "buffer"))});
  throw DiagnosticError(std::move(diagnostic));
}

uint32_t Buffers::allocate(Site site, uint32_t handle) {
  Queue& queue = queue_at(site, handle);
  if (queue.layout.depth < 0) return hand_out(site, queue, queue.first);
  for (uint32_t tries = 0; tries < queue.count; ++tries) {
    const uint32_t next = queue.first + std::exchange(queue.cursor, (queue.cursor + 1) % queue.count);
    Buffer& taken = buffer(next);
    if (taken.state != State::Free) continue;
    taken.state = State::Held;
    taken.allocated_at = site;
    wait(site, taken.freed, queue.layout.route.reversed());
    return hand_out(site, queue, next);
  }
  fail_exhausted(site, queue);
}

void Buffers::free(Site site, uint32_t handle, uint32_t freed) {
  const Queue& queue = queue_at(site, handle);
  if (queue.layout.depth < 0) return;
  if (freed == 0 || freed > buffers_.size() || queues_[buffer(freed).queue - 1].layout.depth < 0) {
    return report(site, "FreeTensor",
                  {Code::DoubleFree, Severity::Error, "{} is given back a tensor that came from no queue", "freed here",
                   0, "", "free only what AllocTensor or DeQue gave"});
  }
  Buffer& given = buffer(freed);
  if (given.state == State::Free) {
    return report(
        site, "FreeTensor",
        {Code::DoubleFree, Severity::Error, "a tensor of {} is freed twice", "freed again here", given.freed_at,
         "first freed here", "free it once for each AllocTensor; a second time leaves a flag set"});
  }
  given.state = State::Free;
  given.freed_at = site;
  given.freed = set(site, queue.layout.route.reversed());
}

void Buffers::enqueue(Site site, uint32_t handle, uint32_t queued, std::optional<Route> route) {
  Queue& queue = queue_at(site, handle);
  if (queue.layout.depth < 0) return;
  if (queued == 0 || queued > buffers_.size()) {
    fail(Code::InvalidKernel, run_.loc_of(site), "EnQue is given a tensor that came from no TPipe",
         "enqueue what AllocTensor gave");
  }
  Buffer& given = buffer(queued);
  if (queue.layout.depth > 0 && queue.queued >= queue.layout.depth) {
    Buffer& lost = buffer(queue.ring[queue.tail]);
    report(site, "EnQue",
           {Code::QueueExhausted, Severity::Error,
            cat("{} is full: its depth is ", queue.layout.depth, ", and this EnQue overwrites an earlier one"),
            "enqueued here", lost.enqueued_at, "no DeQue has taken this",
            "call DeQue in between, or declare the queue deeper"});
    wait(site, lost.filled);
    --queue.queued;
  }
  wait(site, given.filled);
  if (queue.layout.depth > 0) {
    queue.ring[std::exchange(queue.tail, (queue.tail + 1) % queue.ring.size())] = queued;
    ++queue.queued;
  }
  if (given.state == State::Held) given.state = State::Queued;
  given.enqueued_at = site;
  given.filled = set(site, route.value_or(queue.layout.route));
}

uint32_t Buffers::dequeue(Site site, uint32_t handle, uint32_t own, std::optional<Route> route) {
  Queue& queue = queue_at(site, handle);
  if (queue.layout.depth < 0) return queue.first;
  const uint32_t next =
      queue.ring.empty() ? own : queue.ring[std::exchange(queue.head, (queue.head + 1) % queue.ring.size())];
  if (next == 0 || next > buffers_.size()) {
    const SourceLoc loc = run_.loc_of(site);
    fail(Code::QueueExhausted, loc, cat(queue_name(loc, "DeQue"), " is empty, so DeQue has no tensor to give"),
         "call EnQue first");
  }
  Buffer& taken = buffer(next);
  if (!queue.ring.empty() && queue.queued == 0) {
    report(
        site, "DeQue",
        {Code::QueueExhausted, Severity::Warning, "{} is empty, so DeQue gives an earlier tensor and waits for nothing",
         "dequeued here", taken.enqueued_at, "that tensor was last enqueued here", "call EnQue once for each DeQue"});
  }
  queue.queued = std::max(queue.queued - 1, 0);
  if (taken.state == State::Queued) taken.state = State::Held;
  wait(site, taken.filled, route.value_or(queue.layout.route));
  return next;
}

void Buffers::wait_for_frees(Site site, uint32_t handle) {
  const Queue& queue = queue_at(site, handle);
  for (uint32_t i = 0; i < queue.count; ++i) wait(site, buffer(queue.first + i).freed);
}

void Buffers::retire(Site site, Queue& queue) {
  if (queue.excess) report_excess(queue, 0);
  for (Buffer& left : std::span(buffers_).subspan(queue.first - 1, queue.count)) {
    if (left.filled) {
      report(left.enqueued_at, "EnQue",
             {Code::QueueLeak, Severity::Error, "a tensor is left in {}, so its flag stays set for the next kernel",
              "no DeQue takes this", left.allocated_at, "allocated here", "call DeQue once for each EnQue"});
      wait(site, left.filled);
    } else if (left.state != State::Free) {
      report(left.allocated_at, "AllocTensor",
             {Code::QueueLeak, Severity::Warning, "a tensor of {} is never freed", "allocated here", 0, "",
              "call FreeTensor when it is done with, or keep a buffer that lasts the whole kernel in a TBuf"});
    }
    if (left.freed) wait(site, left.freed);
  }
}

}  // namespace jumar::ascendc
