#include <algorithm>
#include <deque>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "ir/queries.h"
#include "passes/analysis/global_accesses.h"
#include "passes/analysis/liveness.h"
#include "passes/analysis/uses.h"
#include "passes/edits.h"
#include "passes/lowering/lanewise.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// A stretch of the text, in statements.
struct Span {
  int first = 0;
  int last = 0;
};

/// One of the blocks of a statement.
struct Frame {
  const Stmt* stmt;
  Span span;
};

/// Where a reference stands: the blocks around it, outermost first.
struct Position {
  std::vector<const Frame*> frames;
  int at = 0;
};

/// An on-chip buffer and where it is used.
struct Life {
  BufferId buffer;
  Position first;
  Position last;
  Pipes pipes;
  Linear turn;  ///< Counts the lives of its ring as they are run.

  /// The blocks that hold all its uses.
  std::span<const Frame* const> home() const {
    return {first.frames.begin(), std::ranges::mismatch(first.frames, last.frames).in1};
  }
};

/// Lives that take turns in the versions of one buffer.
struct Ring {
  std::vector<Life*> lives;  ///< In the order of the text.
  int wanted = 1;
  int versions = 0;  ///< With 0, it shares one with the other such rings of its pool.
};
using Pool = std::vector<Ring>;

/// Up to this size, a transfer takes less time than its latency.
constexpr int64_t kSmallBytes = 8192;

class LifeScanner {
 public:
  explicit LifeScanner(const Kernel& kernel) : kernel_(kernel) { scan(kernel.body); }

  std::map<BufferId, Life> lives;
  bool selects = false;

 private:
  void scan(const Block& block) {
    for (const Stmt& stmt : block) {
      const int start = ++here_.at;
      selects |= takes_library_scratch(stmt);
      for_each_reference(stmt, [&](const Reference& r) {
        const BufferId root = kernel_.root(r.buffer);
        if (kernel_.mem(root) == Mem::GM) return;
        Life& life = lives.try_emplace(root, root, here_).first->second;
        life.last = here_;
        life.pipes.insert(pipe_of(kernel_, stmt, r));
      });
      for (const Block* inner : blocks_of(stmt)) {
        Frame& frame = frames_.emplace_back(&stmt, Span{start});
        here_.frames.push_back(&frame);
        scan(*inner);
        here_.frames.pop_back();
        frame.span.last = here_.at;
      }
    }
  }

  const Kernel& kernel_;
  std::deque<Frame> frames_;
  Position here_;
};

bool is_loop_body(const Frame* frame) { return is_loop(*frame->stmt); }

/// Of the stage that these blocks, which start directly inside a loop, lie in.
int lag_of(std::span<const Frame* const> frames) {
  const Lagged* stage = frames.empty() ? nullptr : frames[0]->stmt->as<Lagged>();
  return stage != nullptr ? stage->trips : 0;
}

/// By how many trips the last use of a value lags behind the first.
int lag_within(const Life& life) {
  const size_t depth = life.home().size();
  return lag_of(std::span(life.last.frames).subspan(depth)) - lag_of(std::span(life.first.frames).subspan(depth));
}

class MultiBufferer {
 public:
  MultiBufferer(Kernel& kernel, const Options& options)
      : kernel_(kernel), options_(options), bounds_(kernel), scanner_(kernel) {}

  void run() {
    for (const Mem mem : kPlannedMems) {
      std::vector<Pool> pools = pools_in(mem);
      add_versions(pools, mem);
      for (const Pool& pool : pools) {
        for (const Ring& ring : buffers_of(pool)) build(ring);
      }
    }
    for (Buffer& buffer : kernel_.buffers) buffer.pool.reset();
    if (moves_.empty()) return;
    for_each_stmt(kernel_.body, [&](Stmt& stmt) {
      redirect(stmt, [&](Region& region) {
        const auto move = moves_.find(kernel_.root(region.buffer));
        if (move == moves_.end()) return;
        const DType dtype = kernel_[region.buffer].dtype;
        region.buffer = flat_view(kernel_, move->second.buffer, dtype);
        region.origin[0] = move->second.version * (move->second.stride_bytes / size_of(dtype)) + region.origin[0];
      });
    });
  }

 private:
  struct Move {
    BufferId buffer;
    Expr version;
    int64_t stride_bytes;
  };

  bool is_product_operand(const Life& life) const {
    const Buffer& buffer = kernel_[life.buffer];
    return buffer.role == BufferRole::Scratch && (buffer.mem == Mem::L0A || buffer.mem == Mem::L0B);
  }

  bool crosses_stages(const Life& life) const {
    return kernel_[life.buffer].role != BufferRole::Local && lag_within(life) > 0;
  }

  /// Lives that the same pipes move in or out form a ring: a tile's load need not wait for the last tile's store.
  std::vector<Pool> pools_in(Mem mem) {
    std::vector<Life*> lives;
    for (auto& [buffer, life] : scanner_.lives) {
      if (kernel_.mem(buffer) == mem) lives.push_back(&life);
    }
    std::ranges::stable_sort(lives, {}, [](const Life* life) { return life->first.at; });
    std::vector<Pool> pools;
    std::map<std::optional<int>, size_t> numbered;
    for (Life* life : lives) {
      if (crosses_stages(*life)) {
        pools.push_back({{.lives = {life}, .versions = lag_within(*life) + 1}});
        continue;
      }
      const std::optional<int> number = kernel_[life->buffer].pool;
      const bool shares = number || (is_product_operand(*life) && options_.max_versions > 1);
      const size_t index = shares ? numbered.try_emplace(number, pools.size()).first->second : pools.size();
      Pool& pool = index < pools.size() ? pools[index] : pools.emplace_back();
      const auto found = std::ranges::find_if(
          pool, [&](const Ring& ring) { return ring.lives[0]->pipes - kComputing == life->pipes - kComputing; });
      (found != pool.end() ? *found : pool.emplace_back()).lives.push_back(life);
    }
    return pools;
  }

  int versions_wanted(const Life& life, bool has_company) const {
    const Buffer& buffer = kernel_[life.buffer];
    const auto repeats = [&](const Frame* frame) {
      return frame->stmt->as<For>() != nullptr && most_trips(bounds_, *frame->stmt->as<For>()) > 1;
    };
    if (!has_company && std::ranges::none_of(life.home(), repeats)) return 1;
    if (is_product_operand(life)) return 2;
    const bool is_ours =
        kernel_.switches.contains(Switch::AutoSync) && (buffer.pool || buffer.role == BufferRole::Scratch);
    if (!is_ours || life.pipes.size() < 2 || (life.pipes - kComputing).empty()) return 1;

    const For* innermost = nullptr;
    for (const Frame* frame : life.home()) {
      if (const auto* loop = frame->stmt->as<For>(); loop != nullptr && !kernel_[loop->var].is_hidden) innermost = loop;
    }
    const bool is_pipelined = innermost != nullptr && innermost->kind == LoopKind::Pipelined;
    if (!is_pipelined && kernel_.switches.contains(Switch::SingleBuffer)) return 1;
    // A row that only passes through, as in a gather, spends its time waiting for GM to answer.
    const bool is_relayed =
        life.pipes == Pipes{Pipe::MTE2, Pipe::MTE3} && kernel_.storage_bytes(life.buffer) <= kSmallBytes;
    if (is_relayed && (!is_pipelined || innermost->stages == 0)) return options_.max_versions;
    // One for each pipe that works on it.
    const int usual = std::max(static_cast<int>((life.pipes - Pipes{Pipe::S}).size()), 2);
    // Where stages lag, their number says how far the cores may drift apart, and nothing about pipes.
    if (!is_pipelined || innermost->stages == 0 || innermost->body.back().as<Lagged>() != nullptr) return usual;
    return buffer.mem == Mem::UB || buffer.mem == Mem::L1 ? innermost->stages : std::min(innermost->stages, 2);
  }

  /// Gives all rings a second version before any gets a third: those in the deepest loops first, and loads before
  /// stores.
  void add_versions(std::vector<Pool>& pools, Mem mem) const {
    std::vector<Ring*> rings;
    for (Pool& pool : pools) {
      for (Ring& ring : pool) {
        if (ring.versions > 0 || holds_value_round_loop(ring)) continue;
        for (const Life* life : ring.lives)
          ring.wanted = std::max(ring.wanted, versions_wanted(*life, ring.lives.size() > 1));
        if (ring.wanted > 1) rings.push_back(&ring);
      }
    }
    std::ranges::stable_sort(rings, {}, [&](const Ring* ring) {
      int64_t depth = 0;
      for (const Life* life : ring->lives)
        depth = std::max<int64_t>(depth, std::ranges::count_if(life->home(), is_loop_body));
      return std::tuple(-depth, !ring->lives[0]->pipes.contains(Pipe::MTE2), stride_bytes(*ring));
    });
    const int64_t room = options_.chip->capacity(mem) - (mem == Mem::UB && scanner_.selects ? kLibraryScratchBytes : 0);
    const auto give = [&](Ring* ring, int versions) {
      const int before = std::exchange(ring->versions, versions);
      if (bytes_needed(pools) > room) ring->versions = before;
    };
    for (int versions = 2; versions <= options_.max_versions; ++versions) {
      for (Ring* ring : rings) {
        if (ring->wanted >= versions) give(ring, versions);
        if (ring->versions == 0 && versions == 2) give(ring, 1);
      }
    }
  }

  bool holds_value_round_loop(const Ring& ring) const {
    return std::ranges::any_of(ring.lives,
                               [&](const Life* life) { return kernel_[life->buffer].role == BufferRole::Local; });
  }

  int64_t stride_bytes(const Ring& ring) const { return kernel_.storage_bytes(largest_of(ring)); }

  BufferId largest_of(const Ring& ring) const {
    return std::ranges::max(ring.lives, {}, [&](const Life* life) { return kernel_.storage_bytes(life->buffer); })
        ->buffer;
  }

  /// The rings that have versions of their own, and the rest as one.
  static std::vector<Ring> buffers_of(const Pool& pool) {
    std::vector<Ring> buffers;
    Ring rest{.versions = 1};
    for (const Ring& ring : pool) {
      if (ring.versions > 0) buffers.push_back(ring);
      if (ring.versions == 0) rest.lives.insert(rest.lives.end(), ring.lives.begin(), ring.lives.end());
    }
    std::ranges::stable_sort(rest.lives, {}, [](const Life* life) { return life->first.at; });
    if (!rest.lives.empty()) buffers.push_back(std::move(rest));
    return buffers;
  }

  /// While no other buffer may take a ring's bytes without making one pipe wait for another.
  Span span_of(const Ring& ring) const {
    const Life whole{{}, ring.lives.front()->first, ring.lives.back()->last};
    const bool may_share =
        kernel_.switches.contains(Switch::ReuseMemory) || kernel_[ring.lives[0]->buffer].role == BufferRole::Scratch;
    if (!may_share) return {0, INT32_MAX - 1};
    size_t depth = holds_value_round_loop(ring) || crosses_stages(*ring.lives[0]) ? 0 : whole.home().size();
    if (std::ranges::any_of(ring.lives, [](const Life* life) { return !(life->pipes - kComputing).empty(); })) {
      while (depth > 0 && !is_loop_body(whole.first.frames[depth - 1])) --depth;
      if (depth > 0) --depth;
    }
    const auto widened = [&](const Position& position) {
      const auto loop =
          std::find_if(position.frames.begin() + static_cast<ptrdiff_t>(depth), position.frames.end(), is_loop_body);
      return loop != position.frames.end() ? (*loop)->span : Span{position.at, position.at};
    };
    return {widened(whole.first).first, widened(whole.last).last};
  }

  int64_t bytes_needed(const std::vector<Pool>& pools) const {
    int64_t pinned = 0;
    std::map<int, int64_t> changes;
    for (const Pool& pool : pools) {
      for (const Ring& ring : buffers_of(pool)) {
        const int64_t bytes = ring.versions * stride_bytes(ring);
        if (const std::optional<int64_t> address = kernel_[ring.lives[0]->buffer].address) {
          pinned = std::max(pinned, *address + bytes);
          continue;
        }
        const Span span = span_of(ring);
        changes[span.first] += bytes;
        changes[span.last + 1] -= bytes;
      }
    }
    int64_t live = 0;
    int64_t peak = 0;
    for (const auto& change : changes) peak = std::max(peak, live += change.second);
    return pinned + peak;
  }

  /// A number that rises by one with each trip and is never negative; none if the loop gives none.
  std::optional<Expr> trip_count(const For& loop) const {
    Expr index = kernel_.read(loop.var);
    if (!loop.begin.as_int() && index.dtype() == DType::I32 && bounds_.range(index).min >= 0) return index;
    return is_stable(kernel_, loop.begin) ? std::optional(cast(DType::I32, index - loop.begin)) : std::nullopt;
  }

  /// Numbers lives that share `depth` blocks, and returns how many one run of the innermost holds, modulo `versions`.
  int64_t number(std::span<Life* const> lives, size_t depth, int versions) const {
    const auto frame_of = [&](const Life* life) { return depth < life->home().size() ? life->home()[depth] : nullptr; };
    int64_t total = 0;
    int64_t start = 0;
    const Stmt* previous = nullptr;
    for (auto first = lives.begin(), end = first; first != lives.end(); first = end) {
      const Frame* frame = frame_of(*first);
      end = std::find_if(first + 1, lives.end(),
                         [&](const Life* life) { return frame == nullptr || frame_of(life) != frame; });
      // Only one of a branch's blocks runs, so both start from the same count.
      if (frame == nullptr || std::exchange(previous, frame->stmt) != frame->stmt) start = total;
      int64_t count = frame != nullptr ? number({first, end}, depth + 1, versions) : 1;
      if (const For* loop = frame != nullptr ? frame->stmt->as<For>() : nullptr) {
        const std::optional<Expr> trip = trip_count(*loop);
        for (auto life = first; life != end && trip && count > 0; ++life) {
          (*life)->turn.add(*trip, count);
          // A stage that lags takes its turns among those of a later trip.
          (*life)->turn.constant += count * lag_of((*life)->home().subspan(depth + 1));
        }
        count *= std::max<int64_t>(bounds_.simplify(loop->end - loop->begin).as_int().value_or(0), 0) % versions;
      }
      for (auto life = first; life != end; ++life) (*life)->turn.constant += start;
      total = std::max(total, start + count);
    }
    return total % versions;
  }

  void build(const Ring& ring) {
    if (ring.versions == 1 && ring.lives.size() == 1) return;
    const int64_t stride = stride_bytes(ring);
    Buffer buffer = kernel_[largest_of(ring)];
    if (holds_value_round_loop(ring) || crosses_stages(*ring.lives[0])) buffer.role = BufferRole::Local;
    if (ring.versions > 1) {
      // Each version has to be whole blocks in UB, and whole matrices elsewhere.
      int64_t bytes = size_of(buffer.dtype);
      for (const Expr& extent : buffer.shape) bytes *= *extent.as_int();
      if (buffer.mem == Mem::UB && bytes != stride) buffer.shape = {stride / size_of(buffer.dtype)};
      while (buffer.mem != Mem::UB && buffer.shape.size() < 2) buffer.shape.insert(buffer.shape.begin(), 1);
      buffer.shape.insert(buffer.shape.begin(), ring.versions);
    }
    const BufferId id = kernel_.add(std::move(buffer));
    number(ring.lives, 0, ring.versions);
    for (Life* life : ring.lives) {
      life->turn.constant %= ring.versions;
      // Left as a remainder even where the turn is small, since that is how `insert_sync` knows a version.
      moves_[life->buffer] = {id, ring.versions > 1 ? life->turn.to_expr() % ring.versions : Expr(0), stride};
    }
  }

  Kernel& kernel_;
  const Options& options_;
  const Bounds bounds_;
  LifeScanner scanner_;
  std::map<BufferId, Move> moves_;
};

}  // namespace

void multi_buffer(Kernel& kernel, Context& context) { MultiBufferer(kernel, context.options).run(); }

}  // namespace jumar::passes
