/// Watches the engine, and builds a Profile. Until `finish`, every time in it is in cycles.
#include <algorithm>
#include <deque>
#include <map>
#include <tuple>

#include "timing/chain.h"
#include "timing/engine.h"
#include "timing/timeline.h"

namespace jumar::timing {
namespace {

/// The timeline has so many of the first blocks, and the one that ends last.
constexpr int kFirstBlocks = 1;
/// A pipe is idle for so many of the scalar unit's latest waits at most, since its queue is short.
constexpr size_t kRememberedHolds = 64;

class Profiler {
 public:
  using Cause = Chain;
  static constexpr bool kWatches = true;

  Profiler(const Layout& layout, const Costs& costs, const Chip& chip, Describe describe)
      : layout_(layout),
        costs_(costs),
        chip_(chip),
        describe_(std::move(describe)),
        cores_(static_cast<size_t>(layout.resident_blocks) * layout.cores_per_block()) {}

  void add_work(const Work& work, const PipeTime& time) { works_.push_back({work, time, costs_.scalar(work)}); }

  void begin_core(uint32_t core, device::CoreId id, const CoreTrace& trace, double at) {
    cores_[core] = {static_cast<uint32_t>(profile_.cores.size()), id.block, trace.usage};
    cores_[core].timeline = Timeline(cores_[core].row, trace.usage);
    profile_.cores.push_back({.id = id, .begin_us = at});
  }

  void end_core(uint32_t core, double at) {
    const Running& running = cores_[core];
    profile_.cores[running.row].end_us = at;
    if (!running.usage) return;
    for (int mem = 0; mem < kMemCount; ++mem) {
      profile_.peak_bytes[mem] = std::max(profile_.peak_bytes[mem], running.usage->touched_bytes[mem]);
    }
    for (const auto& [work, bytes] : running.usage->repeated_bytes) site_of(work).repeated_bytes += bytes;
  }

  void end_block(uint32_t first_core, bool ends_last) {
    const bool is_first = cores_[first_core].block < kFirstBlocks;
    if (ends_last) last_timelines_.clear();
    if (!ends_last && !is_first) return;
    for (Running& core : std::span(cores_).subspan(first_core, layout_.cores_per_block())) {
      (is_first ? first_timelines_ : last_timelines_).push_back(std::move(core.timeline));
    }
  }

  /// `cycles` of an instruction on `pipe` follow `before`.
  Chain extend(const Chain& before, double cycles, const Occurrence& it, Pipe pipe) {
    if (cycles == 0) return before;
    const uint32_t parts_before = it.core % layout_.cores_per_block() * kParts;
    const Chain::Mark mark{cores_[it.core].block, parts_before + Timeline::part_of(it.step, pipe)};
    const uint32_t account = 2 * site_index(it.work) + (pipe == Pipe::S ? 1 : 0);
    return before.then(account, cycles, it.step < kDetailedSteps ? mark : Chain::Mark{}, kFirstBlocks);
  }

  /// The scalar unit starts on the work before an instruction.
  void issued(const Occurrence& it, double at) {
    const auto& [work, time, scalar, index] = works_[it.work];
    SiteTime& site = site_of(it.work);
    ++site.count;
    site.scalar_us += scalar.operations + scalar.issue;
    site.branch_us += scalar.branches;
    site.bytes += work.bytes;
    site.bursts += work.moves_gm() ? work.rows.count * work.rows.layers : work.pipe == Pipe::V ? work.repeats : 0;
    site.flops += work.flops;
    (work.pipe == Pipe::M ? profile_.cube_flops : profile_.vector_flops) += work.flops;
    (work.pipe == Pipe::M ? profile_.cube_floor_us : profile_.vector_floor_us) += time.least;
    row_of(it).busy_us[static_cast<int>(Pipe::S)] += scalar.total();
    if (work.scalar_ops + work.branches > 0) {
      cores_[it.core].timeline.add_slice(it.step, index, Pipe::S, false, at, at + scalar.total());
    }
  }

  /// An instruction starts on a pipe whose earlier ones complete at `done`.
  void ran(const Occurrence& it, double start, double done) { add_run(it, start, done, works_[it.work].time); }

  void transferred(const Occurrence& it, double start, double done, const PipeTime& time, const Traffic& traffic) {
    const Work& work = works_[it.work].work;
    gm_bytes_ += work.bytes;
    profile_.hbm_bytes += traffic.hbm_read_bytes + traffic.hbm_written_bytes;
    if (work.src == Mem::GM) profile_.l2_hit_bytes += static_cast<int64_t>(work.bytes * (1 - traffic.missed_share()));
    add_run(it, start, done, time);
  }

  /// A wait or barrier holds a pipe that has nothing left to finish.
  void held(const Occurrence& it, Pipe pipe, double from, double until, Stall why) {
    if (until <= from) return;
    site_of(it.work).stalled_us += until - from;
    stalled(pipe, why) += until - from;
    Running& core = cores_[it.core];
    core.timeline.add_slice(it.step, site_index(it.work), pipe, true, from, until);
    if (pipe != Pipe::S) return;
    if (core.holds.size() == kRememberedHolds) core.holds.pop_back();
    core.holds.push_front({from, until, why});
  }

  /// A pipe has nothing to do until the instruction is issued. Where the scalar unit was itself held, that is why.
  void starved(const Occurrence& it, double from, double until) {
    if (until <= from) return;
    const Pipe pipe = works_[it.work].work.pipe;
    double unexplained = until - from;
    for (const Hold& hold : cores_[it.core].holds) {
      if (hold.until <= from) break;
      const double overlap = std::max(0.0, std::min(until, hold.until) - std::max(from, hold.from));
      stalled(pipe, hold.why) += overlap;
      unexplained -= overlap;
    }
    stalled(pipe, Stall::Issue) += std::max(0.0, unexplained);
  }

  std::shared_ptr<Profile> finish(double launch, double end, const Chain& critical) {
    profile_.blocks = layout_.blocks;
    profile_.resident_blocks = layout_.resident_blocks;
    profile_.total_us = profile_.launch_us = launch + end;
    profile_.memory_floor_us = costs_.memory_floor(profile_.hbm_bytes, gm_bytes_);
    profile_.cube_floor_us /= chip_.cube_cores;
    profile_.vector_floor_us /= chip_.vector_cores;
    add_critical_path(critical.sum(kFirstBlocks));
    for (const auto& [key, index] : site_indices_) profile_.sites[index].source = describe_(std::get<Site>(key));
    convert_times(launch);
    return std::make_shared<Profile>(std::move(profile_));
  }

 private:
  static constexpr uint32_t kParts = 2 * kDetailedSteps;
  static constexpr uint32_t kUnseen = ~uint32_t{0};

  struct Priced {
    Work work;
    PipeTime time;
    ScalarTime scalar;
    uint32_t site = kUnseen;
  };
  struct Hold {
    double from, until;
    Stall why;
  };
  struct Running {
    uint32_t row = 0;
    int block = 0;
    std::shared_ptr<const Usage> usage;
    Timeline timeline;
    std::deque<Hold> holds;  ///< Of the scalar unit, latest first.
  };

  /// Sites are numbered as the replay meets them, since the order of WorkIds depends on host threads.
  uint32_t site_index(WorkId id) {
    auto& [work, time, scalar, index] = works_[id];
    if (index != kUnseen) return index;
    const auto [entry, is_new] =
        site_indices_.try_emplace({work.site, work.op, work.pipe, work.core}, profile_.sites.size());
    if (is_new) profile_.sites.push_back({.op = work.op, .pipe = work.pipe, .core = work.core});
    return index = entry->second;
  }
  SiteTime& site_of(WorkId id) {
    const uint32_t index = site_index(id);
    return profile_.sites[index];
  }
  CoreTime& row_of(const Occurrence& it) { return profile_.cores[cores_[it.core].row]; }
  double& stalled(Pipe pipe, Stall why) { return profile_.stalled_us[static_cast<int>(pipe)][static_cast<int>(why)]; }

  /// An instruction is charged with the time by which it puts off its pipe's completion. Its latency is the first part
  /// that overlap hides.
  void add_run(const Occurrence& it, double start, double done, const PipeTime& time) {
    const Work& work = works_[it.work].work;
    const double end = start + time.occupancy + time.latency;
    const double begin = std::max(start, done);
    const double busy = std::max(0.0, end - begin);
    const double shown = busy < time.occupancy ? busy / time.occupancy : 1;
    SiteTime& site = site_of(it.work);
    site.busy_us += busy;
    site.startup_us += shown * time.startup + std::max(0.0, busy - time.occupancy);
    site.bank_conflict_us += shown * time.bank_conflict;
    site.misaligned_us += shown * time.misaligned;
    site.shared_us += shown * time.shared;
    row_of(it).busy_us[static_cast<int>(work.pipe)] += busy;
    if (spec_of(work.op).cost == CostClass::Transfer) row_of(it).bytes[static_cast<int>(work.pipe)] += work.bytes;
    Timeline& timeline = cores_[it.core].timeline;
    timeline.add_slice(it.step, site_index(it.work), work.pipe, false, begin, end);
    timeline.add_run(it.step, site_index(it.work), start, end);
  }

  /// Each site has two accounts in the chain: its own pipe's, and the scalar unit's.
  void add_critical_path(Chain::Sum path) {
    path.cycles.resize(2 * profile_.sites.size());
    for (size_t site = 0; site < profile_.sites.size(); ++site) {
      const double scalar = path.cycles[2 * site + 1];
      const double whole = path.cycles[2 * site] + scalar;
      if (whole > 0) profile_.critical_path.push_back({static_cast<uint32_t>(site), whole, scalar});
      profile_.launch_us -= whole;
    }
    std::ranges::stable_sort(profile_.critical_path, std::greater(), &CriticalTime::us);
    std::ranges::move(last_timelines_, std::back_inserter(first_timelines_));
    for (Timeline& timeline : first_timelines_) {
      const device::CoreId id = profile_.cores[timeline.row()].id;
      const auto place = static_cast<uint32_t>(device::index_of(id) - layout_.first_core());
      for (const auto& [block, mark] : path.marks) {
        if (block == id.block && mark / kParts == place) timeline.mark_critical(mark % kParts);
      }
      timeline.append_to(profile_);
    }
  }

  void convert_times(double launch) {
    const auto durations = [&](auto&... times) { ((times = costs_.to_us(times)), ...); };
    const auto stretches = [&](auto& items) {
      for (auto& it : items) durations(it.begin_us += launch, it.end_us += launch);
    };
    Profile& p = profile_;
    durations(p.total_us, p.launch_us, p.memory_floor_us, p.cube_floor_us, p.vector_floor_us);
    stretches(p.cores);
    stretches(p.slices);
    stretches(p.residences);
    for (CoreTime& core : p.cores) std::ranges::for_each(core.busy_us, durations);
    for (auto& by_cause : p.stalled_us) std::ranges::for_each(by_cause, durations);
    for (CriticalTime& part : p.critical_path) durations(part.us, part.scalar_us);
    for (SiteTime& s : p.sites) {
      durations(s.busy_us, s.startup_us, s.bank_conflict_us, s.misaligned_us, s.shared_us, s.scalar_us, s.branch_us,
                s.stalled_us);
    }
  }

  Layout layout_;
  Costs costs_;
  const Chip& chip_;
  Describe describe_;
  std::vector<Priced> works_;
  std::map<std::tuple<Site, Op, Pipe, CoreKind>, uint32_t> site_indices_;
  std::vector<Running> cores_;  ///< By physical core.
  std::vector<Timeline> first_timelines_, last_timelines_;
  int64_t gm_bytes_ = 0;
  Profile profile_;
};

}  // namespace

std::unique_ptr<Replay> make_profiled_replay(const Layout& layout, const Costs& costs, const Chip& chip,
                                             Describe describe) {
  return std::make_unique<Engine<Profiler>>(layout, costs, Profiler(layout, costs, chip, std::move(describe)));
}

}  // namespace jumar::timing
