#include "timing/recorder.h"

#include <algorithm>
#include <utility>

#include "device/spin_detector.h"
#include "timing/keys.h"
#include "timing/unit_flags.h"
#include "timing/usage.h"

namespace jumar::timing {
namespace {

/// The threads that record wait for the replay once it is this many rounds behind.
constexpr int kMostRoundsBehind = 4;

Layout layout_of(const device::LaunchView& launch) {
  Layout layout{launch.shape, launch.blocks, launch.resident_blocks};
  for (const device::Allocation& allocation : launch.gm.allocations()) {
    layout.regions.push_back({allocation.address, allocation.bytes});
  }
  return layout;
}

/// If `steps` ends in one sequence `at_least` times over, the length of all those times but the first.
size_t repeated_tail(const std::vector<WorkId>& steps, size_t at_least) {
  for (size_t period = 1; period * at_least <= steps.size(); ++period) {
    const size_t alike = std::mismatch(steps.rbegin() + period, steps.rend(), steps.rbegin()).second - steps.rbegin();
    if (alike >= period * at_least) return alike / period * period;
  }
  return 0;
}

/// The lines in a scalar unit's data cache, as if it were direct-mapped.
class DataCache {
 public:
  bool misses(uint64_t address, CoreKind core) {
    if (lines_.empty()) lines_.resize((core == CoreKind::Cube ? 16 : 32) * 1024 / kCacheLineBytes);
    const uint64_t line = address / kCacheLineBytes;
    // Allocations all start at round addresses, and must not crowd into the same places for that.
    const uint64_t place = (line + (line >> 32) * 37) & (lines_.size() - 1);
    return std::exchange(lines_[place], line) != line;
  }
  void clear() { lines_.clear(); }

 private:
  std::vector<uint64_t> lines_;
};

}  // namespace

/// From `key_of` to WorkId. An open-addressed table, whose keys are hashes already.
class Recorder::Memo {
 public:
  const WorkId* find(uint64_t key) {
    const Slot& slot = slot_for(key |= 1);
    return slot.key == key ? &slot.id : nullptr;
  }

  template <typename Find>
  WorkId get(uint64_t key, Find make) {
    const WorkId* const id = find(key);
    return id != nullptr ? *id : add_found(key | 1, make);
  }

 private:
  struct Slot {
    uint64_t key = 0;
    WorkId id = 0;
  };
  static constexpr int kFirstBits = 8, kMostBits = 18;

  Slot& slot_for(uint64_t key) {
    size_t at = key >> (64 - bits_);
    while (slots_[at].key != key && slots_[at].key != 0) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  template <typename Find>
  [[gnu::noinline]] WorkId add_found(uint64_t key, Find find) {
    return add(key, find());
  }

  WorkId add(uint64_t key, WorkId id) {
    if (++used_ > slots_.size() / 4) {
      const bool grows = bits_ < kMostBits;
      bits_ += grows ? 1 : 0;
      const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(size_t{1} << bits_));
      if (!grows) used_ = 1;
      for (const Slot& slot : old) {
        if (grows && slot.key != 0) slot_for(slot.key) = slot;
      }
    }
    slot_for(key) = {key, id};
    return id;
  }

  int bits_ = kFirstBits;
  std::vector<Slot> slots_{size_t{1} << kFirstBits};
  size_t used_ = 0;
};

struct alignas(64) Recorder::CoreNotes {
  std::vector<WorkId> steps;
  std::vector<Visit> visits;
  std::vector<uint64_t> signals;
  DataCache cache;
  UnitFlags unit_flags;
  std::unique_ptr<UsageRecorder> usage;
};

Recorder::Recorder(const device::LaunchView& launch, const RecorderOptions& options)
    : options_(options),
      layout_(layout_of(launch)),
      parallel_(launch.parallel),
      cores_(static_cast<size_t>(launch.slots) * device::kCoresPerBlock),
      memos_(launch.parallel ? launch.slots : 1),
      kept_{layout_} {
  const Costs costs(launch.chip, *launch.chip.timing);
  const auto describe = [&program = launch.program](Site site) { return program.describe(site); };
  replay_ = options.profile ? make_profiled_replay(layout_, costs, launch.chip, describe) : make_replay(layout_, costs);
}

Recorder::~Recorder() = default;

inline Recorder::Memo& Recorder::memo_of(const device::CoreView& core) { return memos_[parallel_ ? core.slot : 0]; }

WorkId Recorder::intern(const Work& work) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = work_ids_.try_emplace(work, work_ids_.size());
  if (is_new) works_.push_back(work);
  return entry->second;
}

[[gnu::always_inline]] inline void Recorder::add_instruction(const device::CoreView& core,
                                                             const device::Execution& execution) {
  CoreNotes& notes = cores_[core.state_index()];
  const Instruction& instruction = execution.instruction;
  const Operand& first = instruction.operands[0];
  const bool misses =
      execution.pipe == Pipe::S && first.mem == Mem::GM && notes.cache.misses(first.address, core.id.kind);
  const Circumstances circumstances{core.id.kind, execution.pipe, execution.atomic, misses};
  const WorkId work = memo_of(core).get(key_of(instruction, circumstances, execution.digest),
                                        [&] { return intern(work_of(instruction, circumstances)); });
  if (notes.usage) notes.usage->add(execution, notes.steps.size(), work);
  notes.steps.push_back(work);
  if (const Operand* gm = gm_operand(instruction, execution.pipe)) notes.visits.push_back({gm->address, 0});
}

/// Adds a step if that needs neither a new Work nor more memory.
[[gnu::always_inline]] inline bool Recorder::add_if_known(const device::CoreView& core, uint64_t key) {
  std::vector<WorkId>& steps = cores_[core.state_index()].steps;
  const WorkId* const work = memo_of(core).find(key);
  if (work == nullptr || steps.size() == steps.capacity()) return false;
  steps.push_back(*work);
  return true;
}

void Recorder::execute(const device::CoreView& core, const device::Execution& execution) {
  // Most instructions are vector ones that have been seen before, and this way they save and restore no registers.
  if (execution.digest != nullptr && *execution.digest != 0 && !options_.profile) {
    const uint64_t key = key_of(execution.instruction, {}, execution.digest);
    if (add_if_known(core, key)) return;
  }
  add_any(core, execution);
}

void Recorder::add_any(const device::CoreView& core, const device::Execution& execution) {
  if ((execution.pipe != Pipe::M && execution.pipe != Pipe::FIX) ||
      unit_flag_of(execution.instruction) == UnitFlag::Off) [[likely]] {
    return add_instruction(core, execution);
  }
  add_with_unit_flags(core, execution);
}

void Recorder::add_with_unit_flags(const device::CoreView& core, const device::Execution& execution) {
  CoreNotes& notes = cores_[core.state_index()];
  const auto [before, after] = notes.unit_flags.stand_ins(execution);
  for (const Work& flag : before) notes.steps.push_back(intern(flag));
  add_instruction(core, execution);
  for (const Work& flag : after) notes.steps.push_back(intern(flag));
}

void Recorder::control(const device::CoreView& core, const device::Control& control) {
  const Op op = control.instruction.op;
  const bool only_a_step = op == Op::PipeBarrier || op == Op::SetFlag || op == Op::WaitFlag;  // These have no signal.
  if (!only_a_step || !add_if_known(core, key_of({control.instruction, {}}, core.id.kind))) add_control(core, control);
}

void Recorder::add_control(const device::CoreView& core, const device::Control& control) {
  CoreNotes& notes = cores_[core.state_index()];
  notes.steps.push_back(
      memo_of(core).get(key_of(control, core.id.kind), [&] { return intern(work_of(control, core.id.kind)); }));
  const Op op = control.instruction.op;
  if (op == Op::CrossCoreSetFlag || op == Op::CrossCoreWaitFlag) notes.signals.push_back(control.signal.id);
  if (op == Op::CrossCoreWaitFlag && notes.usage) notes.usage->waited_for_another_core();
  if (op == Op::CleanDataCache) notes.cache.clear();
}

/// How long a core spins here says nothing of the chip, so all but one trip of its loop are forgotten.
void Recorder::spinning(const device::CoreView& core) {
  CoreNotes& notes = cores_[core.state_index()];
  const size_t kept = notes.steps.size() - repeated_tail(notes.steps, device::SpinDetector::kPeriodsPerYield / 2);
  const std::scoped_lock lock(mutex_);
  for (; notes.steps.size() > kept; notes.steps.pop_back()) {
    if (works_[notes.steps.back()].moves_gm()) notes.visits.pop_back();
  }
  if (notes.usage) notes.usage->forget_from(kept);
}

void Recorder::begin_block(const device::BlockView& block) {
  for (int index = layout_.first_core(); options_.profile && index <= layout_.shape.vectors; ++index) {
    cores_[block.slot * device::kCoresPerBlock + index].usage = std::make_unique<UsageRecorder>();
  }
  const int behind = ended_blocks_ - replayed_blocks_;
  if (behind <= 0) return;
  std::unique_lock lock(replay_mutex_, std::try_to_lock);
  if (!lock && behind > kMostRoundsBehind * layout_.resident_blocks) lock.lock();
  if (lock) replay_ended_rounds();
}

void Recorder::end_block(const device::BlockView& block) {
  const std::scoped_lock lock(mutex_);
  BlockTrace& trace = traces_[block.block];
  for (int index = layout_.first_core(); index <= layout_.shape.vectors; ++index) {
    CoreNotes& notes = cores_[block.slot * device::kCoresPerBlock + index];
    auto& steps = last_steps_[index];
    if (!steps || *steps != notes.steps) {
      steps = std::make_shared<std::vector<WorkId>>(std::exchange(notes.steps, {}));
      notes.steps.reserve(steps->size());
    }
    trace[index] = {steps, notes.visits, notes.signals};
    if (notes.usage) trace[index].usage = std::make_shared<Usage>(std::move(*notes.usage).finish());
    notes.steps.clear();
    notes.visits.clear();
    notes.signals.clear();
    notes.cache.clear();
    notes.unit_flags.clear();
  }
}

void Recorder::replay_ended_rounds() {
  std::vector<BlockTrace> round;
  while (replayed_blocks_ < ended_blocks_) {
    round.resize(std::min(layout_.resident_blocks, layout_.blocks - replayed_blocks_));
    std::vector<Work> works;
    {
      const std::scoped_lock lock(mutex_);
      works.assign(works_.begin() + std::exchange(replayed_works_, works_.size()), works_.end());
      for (BlockTrace& block : round) block = std::move(traces_.extract(traces_.begin()).mapped());
    }
    if (options_.keep_trace) {
      kept_.works.insert(kept_.works.end(), works.begin(), works.end());
      kept_.blocks.insert(kept_.blocks.end(), round.begin(), round.end());
    }
    replay_->add_works(works);
    replay_->add_round(round);
    replayed_blocks_ += static_cast<int>(round.size());
  }
}

Estimate Recorder::finish() {
  replay_ended_rounds();
  return replay_->finish();
}

std::string Recorder::kept_trace() { return options_.keep_trace ? encode(kept_) : std::string(); }

}  // namespace jumar::timing
