#include "timing/l2.h"

#include <algorithm>

#include "support/arithmetic.h"

namespace jumar::timing {
namespace {

constexpr int64_t kGenerations = 64;
/// The lines of a row this long were most likely all last touched together.
constexpr int64_t kLongRowLines = 8;

}  // namespace

L2::L2(std::span<const Region> regions, int64_t capacity_lines)
    : capacity_(capacity_lines), generation_lines_(std::max<int64_t>(1, capacity_lines / kGenerations)) {
  for (const Region& region : regions) {
    stamps_.push_back({region, device::zeroed<Stamp>(region.bytes / kL2LineBytes + 1)});
  }
}

/// Calls `touch(stamp, count)` for stretches of lines that have one stamp, and gives the number of lines.
template <typename Touch>
int64_t L2::for_each_line(const Rows& rows, uint64_t address, Touch touch) {
  const auto above = std::upper_bound(stamps_.begin(), stamps_.end(), address,
                                      [](uint64_t at, const Stamps& it) { return at < it.region.address; });
  if (above == stamps_.begin()) return 0;
  const auto& [region, of_line] = above[-1];
  Stamp* const table = of_line.get();
  const uint64_t limit = region.bytes, bytes = rows.bytes, stride = rows.stride;
  int64_t lines = 0;
  for (int64_t layer = 0; layer < rows.layers; ++layer) {
    uint64_t begin = address - region.address + rows.offset + layer * rows.layer_stride;
    for (int64_t left = rows.count; left > 0 && begin < limit; --left, begin += stride) {
      Stamp* const first = table + begin / kL2LineBytes;
      Stamp* const last = table + (std::min(begin + bytes, limit) - 1) / kL2LineBytes;
      const int64_t count = last - first + 1;
      lines += count;
      if (count >= kLongRowLines && std::equal(first, last, first + 1)) {
        touch(*first, count);
        std::fill(first + 1, last + 1, *first);
      } else {
        for (Stamp* line = first; line <= last; ++line) touch(*line, 1);
      }
    }
  }
  return lines;
}

Traffic L2::access(const Work& transfer, uint64_t address) {
  const bool writes = transfer.dst == Mem::GM;
  const Stamp least_held = 2 * oldest_;
  Traffic traffic;
  int64_t absent = 0;
  if (transfer.bypasses_l2) {
    traffic.lines = for_each_line(transfer.rows, address,
                                  [&](Stamp stamp, int64_t count) { absent += stamp < least_held ? count : 0; });
    traffic.missed_lines = writes ? traffic.lines : absent;
    (writes ? traffic.hbm_written_bytes : traffic.hbm_read_bytes) =
        static_cast<int64_t>(transfer.bytes * traffic.missed_share());
    return traffic;
  }

  const auto now = static_cast<Stamp>(2 * (generations_.size() - 1) + writes);
  Generation arrived;
  traffic.lines = for_each_line(transfer.rows, address, [&, now, least_held](Stamp& stamp, int64_t count) {
    if (stamp >= now) return;
    Stamp renewed = now;
    if (stamp < least_held) {
      absent += count;
    } else {
      Generation& left = generations_[stamp / 2];
      left.lines -= count;
      left.dirty -= stamp % 2 * count;
      renewed |= stamp % 2;
    }
    arrived.lines += count;
    arrived.dirty += renewed % 2 * count;
    stamp = renewed;
  });
  generations_.back().lines += arrived.lines;
  generations_.back().dirty += arrived.dirty;
  held_ += absent;
  age();

  // A store takes a line without reading it, unless it is atomic.
  if (!writes || transfer.atomic) traffic.missed_lines = absent;
  const int64_t written = std::min(unwritten_, absent);
  unwritten_ -= written;
  traffic.hbm_read_bytes = traffic.missed_lines * kL2LineBytes;
  traffic.hbm_written_bytes = written * kL2LineBytes;
  return traffic;
}

void L2::age() {
  if (generations_.back().lines >= generation_lines_) generations_.emplace_back();
  for (; held_ > capacity_ && oldest_ + 1 < generations_.size(); ++oldest_) {
    held_ -= generations_[oldest_].lines;
    unwritten_ += generations_[oldest_].dirty;
  }
}

}  // namespace jumar::timing
