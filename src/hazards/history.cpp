#include "hazards/history.h"

#include <bit>
#include <functional>

namespace jumar::hazards {
namespace {

using device::Span;

uint64_t run_begin(const Span& span, uint64_t run) { return span.address + run * span.stride; }

/// The first run that ends after `address`; `count` if there is none.
uint64_t first_run_past(const Span& span, uint64_t address) {
  if (address < span.address + span.bytes) return 0;
  return span.count == 1 ? 1 : std::min<uint64_t>(span.count, (address - span.address - span.bytes) / span.stride + 1);
}

}  // namespace

bool overlap(const Span& a, const Span& b) {
  if (a.count > b.count) return overlap(b, a);
  const uint64_t first = first_run_past(a, b.address);
  // With equal strides, every run after the second meets `b` just as the one before it did.
  const uint64_t last = a.stride == b.stride ? std::min<uint64_t>(a.count, first + 2) : a.count;
  for (uint64_t run = first; run < last; ++run) {
    const uint64_t other = first_run_past(b, run_begin(a, run));
    if (other == b.count) break;
    if (run_begin(b, other) < run_begin(a, run) + a.bytes) return true;
  }
  return false;
}

std::vector<ByteRange> shared_bytes(const Span& a, const Span& b) {
  std::vector<ByteRange> shared;
  for (uint64_t i = first_run_past(a, b.address), j = first_run_past(b, a.address); i < a.count && j < b.count;) {
    const uint64_t a_end = run_begin(a, i) + a.bytes, b_end = run_begin(b, j) + b.bytes;
    const ByteRange range{std::max(run_begin(a, i), run_begin(b, j)), std::min(a_end, b_end)};
    if (range.begin < range.end) shared.push_back(range);
    ++(a_end < b_end ? i : j);
  }
  return shared;
}

void History::clear() {
  log_.clear();
  index_.clear();
  begin_ = ~uint64_t{0};
  end_ = folded_ = scanned_ = fold_cost_ = 0;
  compact_at_ = kFirstCompaction;
}

/// Drops each touch whose span a later one repeats, so that a loop's memory does not grow with its trips.
void History::compact() {
  const size_t slots = std::bit_ceil(2 * log_.size());
  const int shift = 64 - std::countr_zero(slots);
  std::vector<const Span*> seen(slots);
  auto kept = log_.end();
  fold_cost_ = 0;
  for (auto touch = log_.rbegin(); touch != log_.rend(); ++touch) {
    const Span& span = touch->span;
    size_t slot =
        (span.address + (uint64_t{span.bytes} << 24) + (uint64_t{span.count} << 44)) * 0x9e3779b97f4a7c15 >> shift;
    while (seen[slot] != nullptr && !same_bytes(*seen[slot], span)) slot = (slot + 1) & (slots - 1);
    if (seen[slot] != nullptr) continue;
    fold_cost_ += kStepsPerIndexedRun * span.count;
    *--kept = *touch;
    seen[slot] = &kept->span;
  }
  compact_at_ = std::max<size_t>(kFirstCompaction, 3 * (log_.end() - kept));
  if (kept == log_.begin()) return;
  log_.erase(log_.begin(), kept);
  index_.clear();
  folded_ = scanned_ = 0;
}

void History::fold() {
  for (; folded_ < log_.size(); ++folded_) {
    const Span& span = log_[folded_].span;
    for (uint32_t run = 0; run < span.count; ++run)
      index_run(run_begin(span, run), run_begin(span, run) + span.bytes, folded_);
  }
  scanned_ = fold_cost_ = 0;
}

void History::index_run(uint64_t begin, uint64_t end, uint32_t position) {
  auto next = index_.lower_bound(begin);
  if (next != index_.begin()) {
    Segment& before = std::prev(next)->second;
    if (before.end > end) next = index_.emplace_hint(next, end, before);
    before.end = std::min(before.end, begin);
  }
  while (next != index_.end() && next->first < end) {
    const Segment covered = next->second;
    next = index_.erase(next);
    if (covered.end > end) next = index_.emplace_hint(next, end, covered);
  }
  index_.emplace_hint(next, begin, Segment{end, position});
}

std::vector<uint32_t> History::indexed_conflicts(const Span& span, Time after) const {
  std::vector<uint32_t> positions;
  for (uint32_t run = 0; run < span.count; ++run) {
    const uint64_t begin = run_begin(span, run);
    auto segment = index_.upper_bound(begin);
    if (segment != index_.begin() && std::prev(segment)->second.end > begin) --segment;
    for (; segment != index_.end() && segment->first < begin + span.bytes; ++segment) {
      if (log_[segment->second.position].time > after) positions.push_back(segment->second.position);
    }
  }
  std::sort(positions.begin(), positions.end(), std::greater());
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  return positions;
}

}  // namespace jumar::hazards
