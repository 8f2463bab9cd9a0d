#include "tune/blame.h"

#include <algorithm>

namespace jumar::tune {
namespace {

using timing::Profile;
using timing::SiteTime;

/// A transfer shorter than this is slow in itself. A longer one is more likely a tile that could be larger.
constexpr int64_t kTinyTransferBytes = 1024;
/// The vendor's advice for reaching full bandwidth. What a longer transfer spends on starting cannot be avoided.
constexpr int64_t kFullTransferBytes = 16384;
/// Rows of GM at least this long stream as fast as contiguous data.
constexpr int64_t kLongRowBytes = 512;
constexpr double kUnusedUbShare = 0.25;

double ratio(double part, double whole) { return whole > 0 ? std::min(1.0, part / whole) : 0; }

bool is_wait(Op op) {
  return op == Op::WaitFlag || op == Op::PipeBarrier || op == Op::CrossCoreWaitFlag || op == Op::SyncAll;
}

class Judge {
 public:
  Judge(const Profile& profile, const Chip& chip) : profile_(profile), chip_(chip), use_(core_use(profile, chip)) {}

  std::map<Cause, Blame> run() && {
    for (const timing::CriticalTime& part : profile_.critical_path) {
      divide_scalar_time(part.site, part.scalar_us);
      divide_pipe_time(part.site, part.us - part.scalar_us);
    }
    blame_lost_overlap();
    blame_idle_cores();
    found_[Cause::Launch].us = profile_.launch_us;
    return std::move(found_);
  }

 private:
  void add(Cause cause, uint32_t site, double us) {
    if (us <= 0) return;
    found_[cause].us += us;
    found_[cause].by_site[site] += us;
  }

  /// SyncAll starts with a barrier of its own, at the same place.
  Cause cause_of_stall(const SiteTime& site) const {
    if (site.op == Op::SetFlag || site.op == Op::WaitFlag) return Cause::SerialPipes;
    const auto meets_here = [&](const SiteTime& other) {
      return (other.op == Op::CrossCoreWaitFlag || other.op == Op::SyncAll) && other.source.loc == site.source.loc;
    };
    const bool is_plain = site.op == Op::PipeBarrier && std::ranges::none_of(profile_.sites, meets_here);
    return is_plain ? Cause::Barriers : Cause::CrossCoreWaits;
  }

  void divide_scalar_time(uint32_t index, double us) {
    const SiteTime& site = profile_.sites[index];
    const double own = site.pipe == Pipe::S ? site.busy_us : 0;
    const double branching = ratio(site.branch_us, site.scalar_us + site.branch_us + own);
    add(Cause::Branches, index, us * branching);
    add(Cause::Scalar, index, us * (1 - branching));
  }

  /// Whether tiles could be larger: UB has room, and this site runs more than once on each core.
  bool could_grow(const SiteTime& site) const {
    const auto ub = static_cast<double>(profile_.peak_bytes[static_cast<int>(Mem::UB)]);
    return site.core == CoreKind::Vector && ub < kUnusedUbShare * static_cast<double>(chip_.capacity(Mem::UB)) &&
           site.count >= 2 * int64_t{use_.used};
  }

  void divide_pipe_time(uint32_t index, double us) {
    const SiteTime& site = profile_.sites[index];
    const auto part = [&](double summed_us) { return us * ratio(summed_us, site.busy_us); };
    if (spec_of(site.op).cost == CostClass::Sync) return add(cause_of_stall(site), index, us);
    if (site.pipe == Pipe::S) return add(Cause::Scalar, index, us);
    if (site.pipe == Pipe::V) {
      const double starting = could_grow(site) ? part(site.startup_us) : 0;
      add(Cause::BankConflicts, index, part(site.bank_conflict_us));
      add(Cause::UnusedUb, index, starting);
      return add(Cause::Vector, index, us - part(site.bank_conflict_us) - starting);
    }
    if (site.bursts == 0) return add(Cause::Cube, index, us);  // products, and the moves that feed them

    const int64_t each = site.bytes / site.count;
    const bool has_short_rows = site.bursts > site.count && site.bytes / site.bursts < kLongRowBytes;
    const double repeated = us * ratio(static_cast<double>(site.repeated_bytes), static_cast<double>(site.bytes));
    double starting = part(site.startup_us);
    if (has_short_rows) {
      add(Cause::StridedTransfers, index, starting);
    } else if (each < kFullTransferBytes) {
      add(each >= kTinyTransferBytes && could_grow(site) ? Cause::UnusedUb : Cause::SmallTransfers, index, starting);
    } else {
      starting = 0;
    }
    add(site.bursts > site.count || each >= kLongRowBytes ? Cause::StridedTransfers : Cause::SmallTransfers, index,
        part(site.misaligned_us));
    add(Cause::RepeatedCopies, index, repeated);
    add(Cause::Bandwidth, index, us - std::max(repeated, starting + part(site.misaligned_us)));
  }

  /// A core that runs for longer than its busiest pipe works has pipes that take turns. The waits at which that pipe
  /// stands still say why. Each block must fill and drain its pipes, though, and memory bounds what overlap can gain.
  void blame_lost_overlap() {
    const double lost = use_.running_us - std::max({use_.busiest_us, profile_.memory_floor_us, other_kind_us()});
    std::map<Cause, Blame> waits;
    double stalled = 0;
    for (uint32_t index = 0; index < profile_.sites.size(); ++index) {
      const SiteTime& site = profile_.sites[index];
      const bool holds_all = site.pipe == Pipe::All || site.pipe == Pipe::S || site.op != Op::WaitFlag;
      const bool is_other_pipes_barrier =
          site.op == Op::PipeBarrier && site.pipe != Pipe::All && site.pipe != use_.busiest;
      if (!is_wait(site.op) || site.core != use_.kind || is_other_pipes_barrier) continue;
      if (site.stalled_us <= 0 || (!holds_all && site.pipe != use_.busiest)) continue;
      waits[cause_of_stall(site)].by_site[index] = site.stalled_us;
      stalled += site.stalled_us;
    }
    for (const auto& [cause, blame] : waits) {
      for (const auto& [index, us] : blame.by_site)
        add(cause, index, std::min(lost, stalled / use_.used) * us / stalled);
    }
  }

  /// In a mixed kernel, the time that the other kind of core needs bounds this kind's too.
  double other_kind_us() const {
    return use_.kind == CoreKind::Cube ? profile_.vector_floor_us : profile_.cube_floor_us;
  }

  /// Were the same work spread evenly over the whole chip.
  void blame_idle_cores() {
    const double work_us = profile_.total_us - profile_.launch_us;
    const double spread_us = use_.running_us * use_.used / use_.available;
    found_[Cause::IdleCores].us = work_us - std::max(spread_us, profile_.memory_floor_us);
  }

  const Profile& profile_;
  const Chip& chip_;
  CoreUse use_;
  std::map<Cause, Blame> found_;
};

}  // namespace

uint32_t Blame::worst_site() const {
  return std::ranges::max_element(by_site, {}, [](const auto& entry) { return entry.second; })->first;
}

CoreUse core_use(const Profile& profile, const Chip& chip) {
  CoreUse hardest;
  for (const CoreKind kind : {CoreKind::Vector, CoreKind::Cube}) {
    int rows = 0;
    double running_us = 0;
    std::array<double, kPipeCount> busy_us{};
    for (const timing::CoreTime& core : profile.cores) {
      if (core.id.kind != kind) continue;
      ++rows;
      running_us += core.end_us - core.begin_us;
      for (int pipe = 0; pipe < kPipeCount; ++pipe) busy_us[pipe] += core.busy_us[pipe];
    }
    if (rows == 0) continue;
    const int per_block = rows / profile.blocks;
    const int used = per_block * std::min(profile.blocks, profile.resident_blocks);
    const double* busiest = std::ranges::max_element(busy_us);
    if (hardest.used > 0 && *busiest / used <= hardest.busiest_us) continue;
    const int available = kind == CoreKind::Cube ? chip.cube_cores : chip.vector_cores;
    hardest = {kind, used, available, running_us / used, static_cast<Pipe>(busiest - busy_us.data()), *busiest / used};
  }
  return hardest;
}

std::map<Cause, Blame> assign_blame(const Profile& profile, const Chip& chip) { return Judge(profile, chip).run(); }

}  // namespace jumar::tune
