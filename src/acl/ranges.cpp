#include "acl/ranges.h"

#include <algorithm>
#include <limits>

namespace jumar::acl {
namespace {

ByteRanges complement(const ByteRanges& ranges) {
  constexpr uint64_t kEnd = std::numeric_limits<uint64_t>::max();
  ByteRanges gaps;
  uint64_t from = 0;
  for (const ByteRange& range : ranges) {
    if (range.begin == range.end) continue;
    if (from < range.begin) gaps.push_back({from, range.begin});
    from = range.end;
  }
  if (from < kEnd) gaps.push_back({from, kEnd});
  return gaps;
}

}  // namespace

ByteRanges intersection(const ByteRanges& a, const ByteRanges& b) {
  ByteRanges common;
  for (auto x = a.begin(), y = b.begin(); x != a.end() && y != b.end(); x->end < y->end ? ++x : ++y) {
    const ByteRange both{std::max(x->begin, y->begin), std::min(x->end, y->end)};
    if (both.begin < both.end) common.push_back(both);
  }
  return common;
}

ByteRanges without(const ByteRanges& a, const ByteRanges& b) { return intersection(a, complement(b)); }

ByteRanges united(const ByteRanges& a, const ByteRanges& b) { return complement(without(complement(a), b)); }

ByteRanges shifted(ByteRanges ranges, int64_t by) {
  for (ByteRange& range : ranges) range = {range.begin + by, range.end + by};
  return ranges;
}

uint64_t bytes_in(const ByteRanges& ranges) {
  uint64_t bytes = 0;
  for (const ByteRange& range : ranges) bytes += range.end - range.begin;
  return bytes;
}

}  // namespace jumar::acl
