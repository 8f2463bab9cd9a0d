#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "ir/queries.h"
#include "passes/analysis/global_accesses.h"
#include "passes/analysis/uses.h"
#include "passes/edits.h"
#include "passes/lowering/writer.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

constexpr CoreKind other(CoreKind core) { return core == CoreKind::Cube ? CoreKind::Vector : CoreKind::Cube; }

/// How many trips a core may get ahead where no data holds it back. Twice this fits a counter.
constexpr int kFarthest = kMaxTotalLag + 1;
static_assert(2 * kFarthest <= kCrossCoreCounterMax);

/// More signals than this are unlikely to find ids, and looking for them takes more than linear time.
constexpr size_t kMostSignals = 48;

enum class Mode : uint8_t {
  ByRegion,
  /// All accesses are taken to conflict, so the two kinds of core take turns and need just one id for each pipe.
  InTurns,
};

/// A set after one statement of a block, and a wait before another.
struct Signal {
  CoreKind from;
  Pipe pipe;
  const Block* block;
  const For* loop;  ///< Whose body the block is, if `distance` is not 0.
  size_t set_after;
  size_t wait_before;
  int distance;                 ///< The wait is in a trip so many later than the set.
  std::pair<int, int> lags;     ///< Of the set and of the wait.
  std::pair<int, int> between;  ///< The stretch of the text in which it may be set and not yet waited for.
  SourceLoc loc;
  int64_t most_waiting = 1;  ///< How high it can take its counter.
  int id = -1;
};

using SignalIds = std::vector<size_t>;

/// An access to a shared buffer, or one end of a signal: a counter is a resource too, which a wait frees for a set.
struct Event {
  CoreKind core;
  GlobalAccess access;
  std::optional<size_t> signal;  ///< A set is the write.
  SignalIds followed_by;         ///< Within that statement, these are certainly set after it, and waited for.
  SignalIds preceded_by;         ///< These are certainly set, and waited for before it.
};

/// A statement of a block, or of a lagged stage in it. The last item of each block is its end, and has no statement.
struct Item {
  const Stmt* stmt = nullptr;
  int lag = 0;
  std::pair<int, int> text;
  std::vector<Event> events;
};

/// Orders the conflicts between the statements of one block. Those within a statement are already in order.
class BlockSynchroniser {
 public:
  /// `around` is the statement that the block belongs to.
  BlockSynchroniser(const Kernel& kernel, const GlobalOverlap& overlap, Mode mode, std::vector<Signal>& signals,
                    const Block& block, const Stmt* around, std::vector<Item> items)
      : kernel_(kernel),
        overlap_(overlap),
        in_turns_(mode == Mode::InTurns),
        signals_(signals),
        first_signal_(signals.size()),
        block_(block),
        loop_(around != nullptr ? around->as<For>() : nullptr),
        trips_(loop_ != nullptr                                      ? most_trips(overlap.bounds(), *loop_)
               : around != nullptr && around->as<While>() != nullptr ? INT32_MAX
                                                                     : 1),
        items_(std::move(items)) {}

  /// Returns the block's events.
  std::vector<Event> run() {
    for (int distance = 0; distance <= (in_turns_ ? 1 : kFarthest) && distance < trips_; ++distance)
      order_accesses(distance);
    if (!in_turns_ && !gives_up()) bound_counters();
    std::vector<Event> all;
    if (gives_up()) return all;
    std::set<std::pair<CoreKind, Pipe>> seen;
    for (size_t item = 0; item < items_.size(); ++item) {
      for (Event& event : items_[item].events) {
        if (in_turns_ && (event.signal || !seen.emplace(event.core, event.access.pipe).second)) continue;
        for (size_t id = first_signal_; id < signals_.size() && !in_turns_; ++id) {
          const Signal& signal = signals_[id];
          if (signal.distance > 0) continue;
          if (signal.from == event.core && item <= signal.set_after) event.followed_by.push_back(id);
          if (signal.from != event.core && signal.wait_before <= item) event.preceded_by.push_back(id);
        }
        all.push_back(std::move(event));
      }
    }
    return all;
  }

 private:
  struct Place {
    size_t item;
    size_t event;
  };
  bool gives_up() const { return !in_turns_ && signals_.size() > kMostSignals; }
  BufferId resource_at(Place place) { return in_turns_ ? BufferId{} : at(place).access.root; }
  Event& at(Place place) { return items_[place.item].events[place.event]; }

  std::vector<Place> places() const {
    std::vector<Place> all;
    for (size_t item = 0; item < items_.size(); ++item) {
      for (size_t event = 0; event < items_[item].events.size(); ++event) all.push_back({item, event});
    }
    return all;
  }

  /// The earliest consumer and its latest producer go first: their signal is the likeliest to serve others too.
  void order_accesses(int distance) {
    const std::vector<Place> all = places();
    std::map<BufferId, std::vector<Place>> users;
    for (auto place = all.rbegin(); place != all.rend(); ++place) {
      if (!at(*place).signal) users[resource_at(*place)].push_back(*place);
    }
    for (size_t item = 0, next = 0; item < items_.size() && !gives_up(); ++item) {
      std::vector<std::pair<Place, Place>> pairs;
      for (; next < all.size() && all[next].item == item; ++next) {
        if (at(all[next]).signal) continue;
        Pipes covered;
        const std::vector<Place>& others = users[resource_at(all[next])];
        const auto is_too_late = [&](Place other) { return distance == 0 && other.item >= item; };
        for (auto earlier = std::ranges::partition_point(others, is_too_late); earlier != others.end(); ++earlier) {
          if (at(*earlier).core == at(all[next]).core || covered.contains(at(*earlier).access.pipe)) continue;
          pairs.emplace_back(*earlier, all[next]);
          if (in_turns_) covered.insert(at(*earlier).access.pipe);
        }
      }
      std::ranges::stable_sort(pairs, std::greater(), [](const auto& pair) { return pair.first.item; });
      for (const auto& [earlier, later] : pairs) {
        if (in_turns_ || conflict(at(earlier).access, at(later).access, distance)) order(earlier, later, distance);
      }
    }
  }

  bool conflict(const GlobalAccess& earlier, const GlobalAccess& later, int distance) const {
    if (distance == 0) return overlap_.in_one_run(earlier, later, block_);
    if (loop_ != nullptr) return overlap_.across_trips(earlier, later, *loop_, distance);
    return earlier.is_write || later.is_write;
  }

  /// Holds back each set that a loop could repeat too often until earlier ones have been waited for.
  void bound_counters() {
    // Doing so may add signals, which are bounded in their turn.
    for (size_t id = 0; id < signals_.size() && trips_ > 1; ++id) {
      std::optional<Place> ends[2];
      for (const Place place : places()) {
        if (at(place).signal == id) ends[at(place).access.is_write ? 1 : 0] = place;
      }
      if (!ends[0] || !ends[1]) continue;
      const int64_t burst = signals_[id].most_waiting;
      int64_t trips_ahead = trips_;
      if (burst * trips_ > kCrossCoreCounterMax) {
        const auto distance = static_cast<int>(std::max<int64_t>(kFarthest / burst, 1));
        order(*ends[0], *ends[1], distance);
        trips_ahead = distance + (id >= first_signal_ ? signals_[id].distance : 0);
      }
      signals_[id].most_waiting = burst * trips_ahead;
    }
  }

  /// The fewest trips from a run of one item to a run of another that does not come before it.
  int trips_between(size_t from, size_t to) const { return from <= to ? 0 : items_[from].lag - items_[to].lag + 1; }

  /// Signals that are set after one event and waited for before the other.
  SignalIds signals_between(Place earlier, Place later, int distance) {
    SignalIds found = at(earlier).followed_by;
    found.insert(found.end(), at(later).preceded_by.begin(), at(later).preceded_by.end());
    for (size_t id = first_signal_; id < signals_.size(); ++id) {
      const Signal& signal = signals_[id];
      const int trips = trips_between(earlier.item, signal.set_after) + signal.distance +
                        trips_between(signal.wait_before, later.item);
      if (signal.from == at(earlier).core && trips <= distance) found.push_back(id);
    }
    return found;
  }

  void order(Place earlier, Place later, int distance) {
    const Pipe pipe = at(earlier).access.pipe;
    const SignalIds candidates = signals_between(earlier, later, distance);
    // The scalar unit cannot signal, but it is done with an access before it issues anything to another pipe.
    // And with Switch::AutoSync, `insert_sync` makes any set follow the loads before it.
    const bool any_serves = pipe == Pipe::S || (pipe == Pipe::MTE2 && kernel_.switches.contains(Switch::AutoSync));
    const auto serves = [&](size_t id) { return any_serves || pipe == signals_[id].pipe; };
    if (std::ranges::any_of(candidates, serves)) return;
    if (distance == 0 || counts_trips()) {
      add_signal(earlier, later.item, distance);
    } else {
      add_signal(earlier, items_.size() - 1, 0);
    }
  }

  bool counts_trips() const {
    return !in_turns_ && loop_ != nullptr && is_stable(kernel_, loop_->begin) && is_stable(kernel_, loop_->end);
  }

  void add_signal(Place cause, size_t waiter, int distance) {
    const CoreKind from = at(cause).core;
    const Pipe pipe = at(cause).access.pipe == Pipe::S ? Pipe::MTE2 : at(cause).access.pipe;
    const Item& set = items_[cause.item];
    const Item& wait = items_[waiter];
    const std::pair between = distance == 0 && set.lag == wait.lag
                                  ? std::pair(set.text.second, wait.text.first)
                                  : std::pair(items_.front().text.first, items_.back().text.second);
    const SourceLoc loc = (wait.stmt != nullptr ? wait : set).stmt->loc;
    items_[cause.item].events.push_back({from, {.is_write = true}, signals_.size()});
    items_[waiter].events.push_back({other(from), {}, signals_.size()});
    signals_.push_back({from, pipe, &block_, loop_, cause.item, waiter, distance, {set.lag, wait.lag}, between, loc});
  }

  const Kernel& kernel_;
  const GlobalOverlap& overlap_;
  const bool in_turns_;
  std::vector<Signal>& signals_;
  const size_t first_signal_;  ///< Those from here on are this block's own.
  const Block& block_;
  const For* const loop_;
  const int64_t trips_;
  std::vector<Item> items_;
};

/// Finds the signals of a kernel, innermost blocks first.
class SignalFinder {
 public:
  SignalFinder(const Kernel& kernel, const std::set<BufferId>& shared, Mode mode)
      : kernel_(kernel), overlap_(kernel), shared_(shared), mode_(mode) {}

  std::vector<Signal> run() {
    synchronise(kernel_.body, nullptr);
    return std::move(signals_);
  }

 private:
  std::vector<Event> synchronise(const Block& block, const Stmt* around) {
    std::vector<Item> items;
    gather(block, 0, items);
    items.push_back({nullptr, items.empty() ? 0 : items.back().lag, {now_ + 1, now_ + 1}});
    ++now_;
    return BlockSynchroniser(kernel_, overlap_, mode_, signals_, block, around, std::move(items)).run();
  }

  void gather(const Block& block, int lag, std::vector<Item>& items) {
    for (const Stmt& stmt : block) {
      if (const auto* stage = stmt.as<Lagged>()) {
        gather(stage->body, stage->trips, items);
        continue;
      }
      Item item{&stmt, lag, {++now_, 0}, events_of(stmt)};
      item.text.second = ++now_;
      // A scalar store reaches GM only with the cleaning of the cache that follows it.
      if (cleans_cache(stmt) && !items.empty()) {
        std::ranges::copy_if(items.back().events, std::back_inserter(item.events), [](const Event& event) {
          return !event.signal && event.access.is_write && event.access.pipe == Pipe::S;
        });
      }
      items.push_back(std::move(item));
    }
  }

  static bool cleans_cache(const Stmt& stmt) {
    const auto* side = stmt.as<OnCore>();
    return as_instr(side != nullptr ? side->body.front() : stmt, Op::CleanDataCache) != nullptr;
  }

  std::vector<Event> events_of(const Stmt& stmt) {
    std::vector<Event> events;
    if (const auto* side = stmt.as<OnCore>()) {
      for_each_stmt(side->body, [&](const Stmt& inner) {
        for (GlobalAccess& access : global_accesses(kernel_, inner)) {
          if (shared_.contains(access.root)) events.push_back({side->core, std::move(access)});
        }
      });
      return events;
    }
    // A binding that reads a hidden workspace is how a vector core hands a scalar to the cube core.
    for (GlobalAccess& access : global_accesses(kernel_, stmt)) {
      if (kernel_[access.root].is_hidden) events.push_back({CoreKind::Cube, std::move(access)});
    }
    for (const Block* inner : blocks_of(stmt))
      std::ranges::move(synchronise(*inner, &stmt), std::back_inserter(events));
    return events;
  }

  const Kernel& kernel_;
  const GlobalOverlap overlap_;
  const std::set<BufferId>& shared_;
  const Mode mode_;
  std::vector<Signal> signals_;
  int now_ = 0;
};

/// Whether two signals from one kind of core are waited for in the order in which they arrive.
bool may_share_id(const Signal& a, const Signal& b) {
  if (a.pipe != b.pipe) return false;
  if (a.between.second < b.between.first || b.between.second < a.between.first) return true;
  return a.block == b.block && a.distance == 0 && b.distance == 0 && a.lags == b.lags &&
         (a.set_after < b.set_after ? a.wait_before < b.wait_before : b.wait_before < a.wait_before);
}

/// Each signal gets an id of its own while there are any. The two directions count apart, so they can share.
/// Returns the first that is left without one.
const Signal* give_ids(const Kernel& kernel, std::vector<Signal>& signals, Mode mode) {
  if (mode == Mode::ByRegion && signals.size() > kMostSignals) return &signals.back();
  std::map<int, std::vector<const Signal*>> users;
  for (int id = 0; id < kFirstSyncAllId; ++id) users[id];
  const Bounds bounds(kernel);
  for_each_stmt(kernel.body, [&](const Stmt& stmt) {
    const auto* instr = stmt.as<Instr>();
    if (instr == nullptr || (instr->op != Op::CrossCoreSetFlag && instr->op != Op::CrossCoreWaitFlag)) return;
    const Range ids = bounds.range(instr->field(cross::kId));
    std::erase_if(users, [&](const auto& entry) { return ids.min <= entry.first && entry.first <= ids.max; });
  });

  const auto choose = [&](Signal& signal) {
    std::optional<std::tuple<int64_t, size_t, int>> best;
    for (const auto& [id, others] : users) {
      const auto is_rival = [&](const Signal* user) { return user->from == signal.from; };
      const auto forbids = [&](const Signal* user) { return is_rival(user) && !may_share_id(*user, signal); };
      const std::tuple load{int64_t{std::ranges::count_if(others, is_rival)}, others.size(), id};
      int64_t count = signal.most_waiting;
      for (const Signal* user : others) count += is_rival(user) ? user->most_waiting : 0;
      const bool may_overflow = mode == Mode::ByRegion && std::get<0>(load) > 0 && count > kCrossCoreCounterMax;
      if (!may_overflow && std::ranges::none_of(others, forbids) && (!best || load < *best)) best = load;
    }
    if (!best) return false;
    signal.id = std::get<2>(*best);
    users[signal.id].push_back(&signal);
    return true;
  };
  // One for each pipe first, so that none is left without an id to share.
  std::set<std::pair<CoreKind, Pipe>> served;
  for (Signal& signal : signals) {
    if (served.emplace(signal.from, signal.pipe).second && !choose(signal)) return &signal;
  }
  for (Signal& signal : signals) {
    if (signal.id < 0 && !choose(signal)) return &signal;
  }
  return nullptr;
}

class SignalWriter {
 public:
  SignalWriter(const Kernel& kernel, const std::vector<Signal>& signals) {
    for (const Signal& signal : signals) {
      const Fields fields = {
          {cross::kId, signal.id}, {cross::kPipe, choice(signal.pipe)}, {cross::kMode, choice(CrossCoreMode::Block)}};
      Block set = {{make_instr(Op::CrossCoreSetFlag, {}, fields), signal.loc}};
      Block wait = {{make_instr(Op::CrossCoreWaitFlag, {}, {{cross::kId, signal.id}}), signal.loc}};
      if (signal.distance > 0) {
        // The first trips have nothing to wait for, and the last none to signal.
        const Expr index = kernel.read(signal.loop->var);
        set = {{If{less(index, signal.loop->end - signal.distance), std::move(set)}, signal.loc}};
        wait = {{If{apply(ExprKind::Ge, {index, signal.loop->begin + signal.distance}), std::move(wait)}, signal.loc}};
      }
      sets_[{signal.block, signal.set_after}].push_back({OnCore{signal.from, std::move(set)}, signal.loc});
      waits_[{signal.block, signal.wait_before}].push_back({OnCore{other(signal.from), std::move(wait)}, signal.loc});
    }
  }

  void write(Block& block) {
    size_t item = 0;
    write_items(block, &block, item);
    append(last_stage(block), std::move(waits_[{&block, item}]));
  }

 private:
  static Block& last_stage(Block& block) {
    return !block.empty() && block.back().as<Lagged>() != nullptr ? block.back().as<Lagged>()->body : block;
  }

  void write_items(Block& statements, const Block* block, size_t& item) {
    Block out;
    for (Stmt& stmt : statements) {
      if (auto* stage = stmt.as<Lagged>()) {
        write_items(stage->body, block, item);
        out.push_back(std::move(stmt));
        continue;
      }
      if (stmt.as<OnCore>() == nullptr) {
        for (Block* inner : blocks_of(stmt)) write(*inner);
      }
      append(out, std::move(waits_[{block, item}]));
      out.push_back(std::move(stmt));
      append(out, std::move(sets_[{block, item++}]));
    }
    statements = std::move(out);
  }

  std::map<std::pair<const Block*, size_t>, Block> sets_, waits_;
};

}  // namespace

void sync_cores(Kernel& kernel, Context& /*context*/) {
  const std::set<BufferId> shared = shared_buffers(kernel);
  if (shared.empty()) return;
  std::vector<Signal> signals = SignalFinder(kernel, shared, Mode::ByRegion).run();
  if (give_ids(kernel, signals, Mode::ByRegion) != nullptr) {
    expand(kernel.body, [](Stmt&& stmt, Block& out) {
      auto* stage = stmt.as<Lagged>();
      stage != nullptr ? append(out, std::move(stage->body)) : out.push_back(std::move(stmt));
    });
    signals = SignalFinder(kernel, shared, Mode::InTurns).run();
    if (const Signal* left = give_ids(kernel, signals, Mode::InTurns)) {
      fail(Code::FlagLeak, left->loc, "every cross-core flag is in use, and this statement needs one more",
           "leave some of the ids 0 to 10 unused");
    }
  }
  SignalWriter(kernel, signals).write(kernel.body);
}

}  // namespace jumar::passes
