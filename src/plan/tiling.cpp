#include "plan/tiling.h"

#include <algorithm>
#include <cmath>

#include "isa/timing.h"
#include "support/arithmetic.h"
#include "support/check.h"

namespace jumar::plan {
namespace {

constexpr int64_t kLanes = 64;
/// Sharing out fewer elements than this saves less than starting a transfer costs.
constexpr int64_t kSmallestTile = 1024;
/// Rows of GM shorter than this many elements waste most of a transfer's time.
constexpr int64_t kShortestRun = 128;
constexpr int64_t kTransposedRows = 64;
/// While axes are compared, every stage is taken to need this many bytes for an element.
constexpr int64_t kUsualBytes = 24;

/// The outer iterations that lie outside the tile's axes.
Index other_tasks(const Stage& stage, const Tiling& tiling) {
  Index all = 1;
  for (const Axis& axis : stage.axes) {
    if (!axis.is_inner && axis.id != tiling.rows.id && axis.id != tiling.columns.id) all = all * axis.extent;
  }
  return all;
}

class Estimate {
 public:
  Estimate(const Terms& terms, const Stage& stage, const Chip& chip, Tiling& tiling)
      : terms_(terms), stage_(stage), chip_(chip), time_(*chip.timing), tiling_(tiling) {}

  /// In cycles; infinite if the stage cannot be written with these axes.
  double cycles() {
    const std::vector<TermId> all = terms_.reachable(stage_.roots());
    std::vector<Access> accesses;
    for (const Store& store : stage_.stores) {
      accesses.push_back(access_of(terms_, store.at, tiling_.rows, tiling_.columns));
      if (accesses.back().is_scattered || accesses.back().run > Access::Dense) return HUGE_VAL;
    }
    const bool reduces_tile = tiling_.rows.is_inner || tiling_.columns.is_inner;
    for (const TermId id : all) {
      const Term& term = terms_[id];
      if (term.kind == Term::Load) accesses.push_back(access_of(terms_, term.at, tiling_.rows, tiling_.columns));
      if (term.kind == Term::Reduction && term.name == "mul" && reduces_tile) return HUGE_VAL;
      tiling_.transposes |= term.kind == Term::Scan && tiling_.columns.is_inner && tiling_.rows.exists();
    }
    for (const Access& access : accesses) tiling_.transposes |= is_transposed(access);

    const Index room = tile_bytes(chip_) / kUsualBytes;
    columns_ = evened(tiling_.columns, tiling_.most_columns(stage_, room, chip_.vector_cores));
    rows_ = evened(tiling_.rows, tiling_.most_rows(stage_, room.hint() / round_up(columns_, int64_t{16}), columns_,
                                                   chip_.vector_cores));
    double tile = time_.read_latency;
    for (const Access& access : accesses) tile += moving(access);
    for (const TermId id : all) tile += computing(terms_[id]);

    double counts[2] = {1, 1};
    for (const Axis& axis : stage_.axes)
      counts[axis.is_inner] *= static_cast<double>(ceil_div(std::max<int64_t>(axis.extent.hint(), 1), block_of(axis)));
    // A quarter of the time on one core counts too, or idle cores would make any waste of them look free.
    return tile * counts[1] * (std::ceil(counts[0] / chip_.vector_cores) + counts[0] / chip_.vector_cores / 4);
  }

 private:
  static int64_t evened(const Axis& axis, const Index& most) {
    const int64_t extent = std::max<int64_t>(axis.extent.hint(), 1);
    return ceil_div(extent, ceil_div(extent, std::max<int64_t>(most.hint(), 1)));
  }
  int64_t block_of(const Axis& axis) const {
    return !axis.exists() ? 1 : axis.id == tiling_.columns.id ? columns_ : axis.id == tiling_.rows.id ? rows_ : 1;
  }
  bool is_transposed(const Access& access) const {
    return access.outer.exists() && access.inner.exists() && access.inner.id == tiling_.rows.id;
  }

  double moving(const Access& access) const {
    if (access.is_scalar()) return time_.scalar_ub_access;
    const auto outer = static_cast<double>(block_of(access.outer));
    const auto inner = static_cast<double>(block_of(access.inner));
    if (access.is_scattered) return outer * inner * (time_.scalar_cache_miss / 4 + time_.scalar_ub_access);
    const double run = access.run == Access::Row ? static_cast<double>(access.view.shape.back().hint())
                                                 : inner * static_cast<double>(access.step.hint());
    const double starts = access.pitched >= 0 ? 1 : outer;
    const double rows = outer * (time_.vector_row + time_.hbm_row + run * size_of(DType::F32) / time_.ub_in_rate);
    const bool gathers = access.run != Access::Dense || is_transposed(access);
    const double picking = outer * (inner / time_.gather_rate + (access.run == Access::Point ? 0 : time_.vector_floor));
    return starts * time_.transfer_start * 2 + rows + (gathers ? picking : 0);
  }

  double computing(const Term& term) const {
    if (term.kind < Term::Operation) return 0;
    const AxisSet& axes = term.kind == Term::Reduction ? terms_[term.args[0]].axes : term.axes;
    const auto along = [&](const Axis& axis) { return axes.contains(axis.id) ? block_of(axis) : 1; };
    const int64_t repeats = ceil_div(along(tiling_.rows) * round_up(along(tiling_.columns), int64_t{16}), kLanes);
    double cycles = time_.vector_latency + static_cast<double>(repeats);
    if (term.kind == Term::Reduction && tiling_.columns.is_inner)
      cycles += time_.vector_reduce * static_cast<double>(rows_) + 4 * time_.vector_reduce_latency;
    if (term.kind == Term::Scan) {
      const int64_t steps = tiling_.columns.is_inner ? columns_ : tiling_.rows.is_inner ? rows_ : 1;
      cycles += 2 * time_.vector_latency * static_cast<double>(steps);
      if (tiling_.columns.is_inner) cycles += 2 * static_cast<double>(rows_ * columns_) / time_.gather_rate;
    }
    return cycles;
  }

  const Terms& terms_;
  const Stage& stage_;
  const Chip& chip_;
  const ChipTiming& time_;
  Tiling& tiling_;
  int64_t rows_ = 1;
  int64_t columns_ = 1;
};

}  // namespace

int64_t tile_bytes(const Chip& chip) { return chip.capacity(Mem::UB) / 6 * 5; }

Index Tiling::most_columns(const Stage& stage, const Index& room, const Index& cores) const {
  Index most = room;
  if (transposes) {
    most = div(room, kTransposedRows);
  } else if (rows.is_inner && !columns.is_inner) {
    most = min(room, max(div(room, rows.extent), kShortestRun));
  }
  if (columns.is_inner) return most;
  const Index share = div(other_tasks(stage, *this) * (rows.is_inner ? 1 : rows.extent) * columns.extent, cores);
  return min(most, max(share, rows.is_inner ? kLanes : kSmallestTile));
}

Index Tiling::most_rows(const Stage& stage, const Index& fitting, const Index& columns_taken,
                        const Index& cores) const {
  if (rows.is_inner || transposes) return fitting;
  const Index elements = other_tasks(stage, *this) * rows.extent * (columns.is_inner ? columns_taken : columns.extent);
  return min(fitting, div(max(div(elements, cores), kSmallestTile), columns_taken) + 1);
}

Tiling choose_tiling(const Terms& terms, const Stage& stage, const Chip& chip) {
  std::vector<Axis> candidates;
  std::copy_if(stage.axes.rbegin(), stage.axes.rend(), std::back_inserter(candidates),
               [&](const Axis& axis) { return axis.id != stage.part_axis; });
  candidates.emplace_back();
  Tiling best;
  double least = HUGE_VAL;
  for (const Axis& columns : candidates) {
    for (const Axis& rows : candidates) {
      if (rows.exists() && (rows.id == columns.id || !columns.exists())) continue;
      Tiling tiling{rows, columns};
      double cycles = Estimate(terms, stage, chip, tiling).cycles();
      // An axis that the example leaves short may be long at other sizes, so a tile gives one up only for a clear gain.
      cycles *= (rows.exists() ? 1 : 4) * (columns.exists() ? 1 : 4) * (tiling.transposes ? 1.25 : 1);
      if (cycles < least) std::tie(best, least) = std::pair(tiling, cycles);
    }
  }
  return best;
}

}  // namespace jumar::plan
