/// The scheduler. Block order is the reference: a serial run follows it as far as flags allow, and a parallel run gives
/// up as soon as it could differ from that.
#include "device/device.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "device/block.h"
#include "device/thread_pool.h"
#include "support/text.h"

namespace jumar::device {
namespace {

using namespace std::chrono_literals;
constexpr auto kInterruptPeriod = 4ms;
constexpr size_t kMostLaunchOutputBytes = 64 << 20;

class Scheduler {
 public:
  Scheduler(const LaunchView& launch, GlobalMemory& gm, std::span<Observer* const> observers, const RunOptions& options)
      : launch_(launch),
        options_(options),
        skipped_(gm.allocations().size()),
        shared_{launch,
                gm,
                observers,
                options.reversed,
                launch.parallel || options.checked,
                launch.parallel || options.restorable,
                Claims(gm),
                options.computes ? nullptr : &skipped_},
        ended_(launch.blocks),
        last_block_(launch.blocks) {}

  RunResult run() {
    if (launch_.parallel) {
      share_work(launch_.slots, [this](int slot) { work(slot); }, [this] { poll_interrupt(); });
    } else {
      run_serially();
    }
    return finish();
  }

 private:
  // Parallel runs.

  void work(int slot) noexcept {
    try {
      const Block::Lease block = Block::lease(launch_.chip);
      for (int index = next_block_++; index < last_block_ && !given_up_; index = next_block_++) {
        block->begin(shared_, index, slot);
        const Status status = run_alone(*block);
        block->end();
        const std::scoped_lock lock(mutex_);
        const auto conflicts = [&](const Claim& claim) { return shared_.claims.conflicts(claim); };
        if (std::any_of(block->claims.begin(), block->claims.end(), conflicts)) give_up(Outcome::NeedsOneThread);
        publish_claims(*block);
        retire(*block, status);
        block_ended_.notify_all();
      }
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
      give_up(Outcome::Interrupted);
    }
  }

  Status run_alone(Block& block) {
    const auto cancelled = [&] { return given_up_ || block.index() > last_block_; };
    while (true) {
      if (block.slot() == 0) poll_interrupt();
      if (cancelled()) return Status::Paused;
      const Status status = block.advance();
      if (status == Status::Finished || status == Status::Stopped) return status;
      if (status == Status::WantsTurn) {
        std::unique_lock lock(mutex_);
        block.has_turn = block_ended_.wait_for(lock, kInterruptPeriod, [&] { return first_unended_ == block.index(); });
      } else if (status != Status::Paused) {
        give_up(Outcome::NeedsOneThread);
      }
    }
  }

  // Serial runs.

  void run_serially() {
    std::vector<Block::Lease> slots(launch_.slots);
    std::vector<Block*>& live = shared_.live_blocks;
    int begun = 0;
    Block* last_spinner = nullptr;
    while (!given_up_ && last_block_ == launch_.blocks && first_unended_ < launch_.blocks) {
      bool progressed = false;
      Block* spinner = nullptr;
      for (size_t i = 0; !given_up_ && last_block_ == launch_.blocks;) {
        if (i == live.size()) {
          if (begun == launch_.blocks || !has_room_for(block_at(begun))) break;
          begin_in_free_slot(slots, block_at(begun++));
        }
        Block& block = *live[i];
        // When all only spin, one is left to it alone: it reaches the step limit that much sooner.
        const Status status = last_spinner == nullptr || last_spinner == &block ? take_turn(block) : Status::Waiting;
        progressed |= std::exchange(block.progressed, false);
        if (status == Status::Spinning && spinner == nullptr) spinner = &block;
        if (status == Status::Finished || status == Status::Stopped) {
          live.erase(live.begin() + i);
          block.end();
          retire(block, status);
        } else {
          ++i;
        }
      }
      last_spinner = progressed ? nullptr : spinner;
      if (!progressed && spinner == nullptr && !given_up_) report_deadlock();
    }
    for (Block* block : live) {
      block->end();
      retire(*block, Status::Paused);
    }
  }

  int block_at(int position) const {
    if (!options_.reversed) return position;
    const int first = position - position % launch_.resident_blocks;
    return std::min(first + launch_.resident_blocks, launch_.blocks) - 1 - (position - first);
  }

  /// A block follows the one that had its physical cores in the round before.
  bool has_room_for(int index) const {
    return index < launch_.resident_blocks || ended_[index - launch_.resident_blocks];
  }

  void begin_in_free_slot(std::vector<Block::Lease>& slots, int index) {
    std::vector<Block*>& live = shared_.live_blocks;
    int slot = 0;
    while (std::find(live.begin(), live.end(), slots[slot].get()) != live.end()) ++slot;
    if (!slots[slot]) slots[slot] = Block::lease(launch_.chip);
    slots[slot]->begin(shared_, index, slot);
    live.push_back(slots[slot].get());
  }

  Status take_turn(Block& block) {
    Status status = Status::Paused;
    while (status == Status::Paused) {
      poll_interrupt();
      if (given_up_) break;
      status = block.advance();
    }
    publish_claims(block);
    return status;
  }

  void report_deadlock() {
    std::vector<CoreState> states;
    for (const Block* block : shared_.live_blocks) {
      for (const RunningCore* core : block->cores()) states.push_back(core->state());
    }
    for (Observer* observer : shared_.observers) observer->deadlock(states, closing_findings_);
    give_up(Outcome::Deadlocked);
  }

  // Both.

  void publish_claims(Block& block) {
    for (const Claim& claim : block.claims) shared_.claims.add(claim);
    block.claims.clear();
  }

  /// Only that of the first blocks, up to the one that passes the limit, in whatever order they end.
  void keep_output(int block, const std::string& text) {
    if (text.empty()) return;
    outputs_[block] += text;
    output_bytes_ += text.size();
    while (output_bytes_ - outputs_.rbegin()->second.size() > kMostLaunchOutputBytes) {
      output_bytes_ -= outputs_.rbegin()->second.size();
      outputs_.erase(std::prev(outputs_.end()));
    }
  }

  void retire(Block& block, Status status) {
    const int index = block.index();
    findings_.absorb(std::move(block.findings));
    polls_.insert(block.polls.begin(), block.polls.end());
    if (block.lost_accesses) first_with_lost_accesses_ = std::min(first_with_lost_accesses_, index);
    for (const RunningCore* core : block.cores()) keep_output(index, core->output());
    if (status == Status::Stopped && index < last_block_) {
      last_block_ = index;
      if (!given_up_) failure_ = block.failure;
    }
    if (status != Status::Finished) return;
    ended_[index] = true;
    while (first_unended_ < launch_.blocks && ended_[first_unended_]) {
      const int first = first_unended_ - first_unended_ % launch_.resident_blocks;
      if (++first_unended_ < std::min(first + launch_.resident_blocks, launch_.blocks)) continue;
      for (Observer* observer : shared_.observers) observer->end_round(first, first_unended_ - first);
    }
  }

  /// Only on the launching thread.
  void poll_interrupt() {
    if (!options_.interrupted || outcome_ == Outcome::Interrupted) return;
    const auto now = std::chrono::steady_clock::now();
    if (now < next_poll_) return;
    next_poll_ = now + kInterruptPeriod;
    if (options_.interrupted()) give_up(Outcome::Interrupted);
  }

  void give_up(Outcome outcome) {
    Outcome expected = Outcome::Completed;
    if (!outcome_.compare_exchange_strong(expected, outcome) && outcome == Outcome::Interrupted) outcome_ = outcome;
    given_up_ = true;
  }

  RunResult finish() {
    if (skipped_.needed() && outcome_ != Outcome::Interrupted) return {.outcome = Outcome::NeedsValues};
    if (outcome_ == Outcome::NeedsOneThread) return {.outcome = outcome_};
    if (failure_) std::rethrow_exception(failure_);
    const int last = last_block_;
    RunResult result{
        .outcome = outcome_ == Outcome::Completed && last < launch_.blocks ? Outcome::Stopped : outcome_.load(),
        .polls = {polls_.begin(), polls_.end()},
        .lost_accesses = first_with_lost_accesses_ <= last};
    if (result.outcome == Outcome::Completed) {
      for (Observer* observer : shared_.observers) observer->end_launch(closing_findings_);
    }
    findings_.absorb(std::move(closing_findings_));
    result.diagnostics = findings_.diagnostics(last);
    for (const auto& [index, text] : outputs_) {
      if (index <= last) result.output += text;
    }
    if (result.output.size() > kMostLaunchOutputBytes) {
      result.output +=
          cat("\njumar: a launch may print ", kMostLaunchOutputBytes >> 20, " MiB; the rest is left out\n");
    }
    return result;
  }

  const LaunchView& launch_;
  const RunOptions& options_;
  SkippedValues skipped_;
  Shared shared_;
  std::chrono::steady_clock::time_point next_poll_ = std::chrono::steady_clock::now() + kInterruptPeriod;

  std::atomic<int> next_block_ = 0;
  std::atomic<Outcome> outcome_ = Outcome::Completed;
  std::atomic<bool> given_up_ = false;

  std::mutex mutex_;  ///< In a parallel run, guards `shared_.claims` and writes to all below.
  std::condition_variable block_ended_;
  std::vector<bool> ended_;
  int first_unended_ = 0;
  /// The lowest block that has stopped, or else the block count. What later blocks did is never shown.
  std::atomic<int> last_block_;
  int first_with_lost_accesses_ = kMaxBlocks + 1;
  Findings findings_;
  Findings closing_findings_{launch_.blocks};
  std::map<int, std::string> outputs_;
  size_t output_bytes_ = 0;
  std::set<Site> polls_;
  std::exception_ptr failure_;
};

}  // namespace

int resident_blocks(const Chip& chip, BlockShape shape) {
  return shape.cube ? chip.cube_cores : chip.vector_cores / shape.vectors;
}

RunResult run(const LaunchView& launch, GlobalMemory& gm, std::span<Observer* const> observers,
              const RunOptions& options) {
  return Scheduler(launch, gm, observers, options).run();
}

}  // namespace jumar::device
