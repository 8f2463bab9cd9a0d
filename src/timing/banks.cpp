#include "timing/banks.h"

#include <algorithm>
#include <array>

#include "support/arithmetic.h"

namespace jumar::timing {
namespace {

using GroupLoads = std::array<int, kBankGroups>;

/// Counts one repeat's blocks of a stream into `loads`, and gives a bit for each group that it touches.
unsigned add_blocks(const device::Lanes& lanes, const device::Stream& stream, int first_group, int64_t repeat,
                    GroupLoads& loads) {
  const int block_lanes = kBlockBytes / stream.element_bytes;
  unsigned groups = 0;
  for (int block = 0; block < lanes.per_repeat / block_lanes; ++block) {
    if (!device::any_lane(lanes.mask_of(0), block, block_lanes)) continue;
    const int64_t group = (first_group + (repeat * stream.repeat + block * stream.block) / kBlockBytes) % kBankGroups;
    ++loads[group];
    groups |= 1U << group;
    if (stream.block == 0) break;  // One read serves the whole repeat.
  }
  return groups;
}

}  // namespace

Conflicts conflicts_of(const device::Lanes& lanes, const Placement& placement) {
  const auto& [dst, src0, src1] = lanes.streams;
  const bool one_source = src1.present() && placement.starts_with_previous(src1.operand) && src0.block == src1.block &&
                          src0.repeat == src1.repeat;
  Conflicts conflicts;
  // Whatever its stride, an operand is back in the same groups after as many repeats as there are groups.
  const auto occurrences = [&](int64_t repeat) { return ceil_div(lanes.repeats - repeat, kBankGroups); };
  unsigned being_written = 0;
  for (int64_t repeat = 0; repeat < std::min<int64_t>(lanes.repeats, kBankGroups + 1); ++repeat) {
    GroupLoads reads{}, writes{};
    bool clashes = false;
    for (const device::Stream* source : {&src0, &src1}) {
      if (!source->present() || (source == &src1 && one_source)) continue;
      const unsigned groups = add_blocks(lanes, *source, placement.group(source->operand), repeat, reads);
      clashes |= (groups & being_written) != 0 && placement.bank(source->operand) == placement.bank(0);
    }
    if (dst.present()) being_written = add_blocks(lanes, dst, 0, repeat, writes);
    const int busiest = std::max({1, std::ranges::max(reads), std::ranges::max(writes)});
    if (repeat < kBankGroups) conflicts.in_groups += (busiest - 1) * occurrences(repeat);
    if (clashes && busiest == 1) conflicts.in_banks += occurrences(repeat);
  }
  return conflicts;
}

}  // namespace jumar::timing
