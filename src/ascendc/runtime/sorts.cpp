/// The other side of include/jumar/sort.h.
#include <algorithm>
#include <bit>

#include "ascendc/runtime/run.h"
#include "isa/sorting.h"
#include "jumar/sort.h"
#include "jumar/sync.h"
#include "support/float16.h"

using namespace jumar;
using namespace jumar::ascendc;

namespace {

using Lengths = std::array<int64_t, kMergeWays>;

abi::Operand record_at(abi::Operand list, int64_t index) {
  list.address += index * kSortRecordBytes;
  return list;
}

float score_at(const abi::Operand& list, int64_t index) {
  const abi::Operand score = record_at(list, index);
  const uint64_t bits = jumar_peek(&score);
  return score.type == abi::Type::F16 ? f16_to_float(bits) : abi::from_bits<float>(bits);
}

/// What a merge has taken of each list when the first runs out. Merging just that much gives the same records.
Lengths taken_until_exhausted(const abi::Operand* lists, const Lengths& lengths, int ways) {
  Lengths taken{};
  while (true) {
    int best = 0;
    for (int way = 0; way < ways; ++way) {
      if (taken[way] >= lengths[way]) return taken;
      if (score_at(lists[way], taken[way]) > score_at(lists[best], taken[best])) best = way;
    }
    ++taken[best];
  }
}

void copy_records(const abi::Operand& dst, const abi::Operand& src, int64_t records) {
  abi::issue(nullptr, Op::DataCopy, {dst, src}, {{dma::kLength, records * kSortRecordBytes / kBlockBytes}});
}

}  // namespace

void jumar_merge(const void* site, const abi::Operand* dst, const abi::Operand* lists, const int64_t* lengths,
                 int64_t valid_bits, int64_t repeats, bool suspends) {
  const bool first_lists = (valid_bits & (valid_bits + 1)) == 0;  // any other choice is out of range
  const int ways = first_lists ? std::popcount(static_cast<uint64_t>(valid_bits)) : 0;
  Lengths taken{lengths[0], lengths[1], lengths[2], lengths[3]};
  if (suspends && ways >= 2 && ways <= kMergeWays) taken = taken_until_exhausted(lists, taken, ways);
  std::ranges::copy(taken, jumar_core()->merged);
  abi::issue(site, Op::MrgSort, {*dst, lists[0], lists[1], lists[2], lists[3]},
             {{merge::kLength0, taken[0]},
              {merge::kLength1, taken[1]},
              {merge::kLength2, taken[2]},
              {merge::kLength3, taken[3]},
              {merge::kWays, ways},
              {merge::kRepeat, repeats}});
}

void jumar_merge_runs(const void* site, const abi::Operand* records, const abi::Operand* work, int64_t runs) {
  const abi::ComposedCall composed(site);
  const int64_t total = runs * kSortRun;
  const abi::Operand* from = records;
  const abi::Operand* to = work;
  for (int64_t run = kSortRun; run < total; run *= kMergeWays, std::swap(from, to)) {
    abi::pipe_barrier(site, PIPE_V);
    for (int64_t first = 0; first < total; first += kMergeWays * run) {
      abi::Operand lists[kMergeWays];
      Lengths lengths{};
      int64_t valid_bits = 0;
      for (int way = 0; way < kMergeWays; ++way) {
        lengths[way] = std::clamp<int64_t>(total - first - way * run, 0, run);
        lists[way] = record_at(*from, lengths[way] > 0 ? first + way * run : first);
        valid_bits |= (lengths[way] > 0) << way;
      }
      const abi::Operand merged = record_at(*to, first);
      if (valid_bits == 1) {
        copy_records(merged, lists[0], lengths[0]);
      } else {
        jumar_merge(site, &merged, lists, lengths.data(), valid_bits, 1, false);
      }
    }
  }
  if (from == records) return;
  abi::pipe_barrier(site, PIPE_V);
  copy_records(*records, *work, total);
}

void jumar_extract(const void* site, const abi::Operand* scores, const abi::Operand* indices,
                   const abi::Operand* records, int64_t runs) {
  const abi::ComposedCall composed(site);
  // GatherMask's patterns, counted from 0: the first of two lanes, the second of two, and the first of four.
  const int64_t score_pattern = abi::bytes_of(scores->type) == 2 ? 2 : 0;
  abi::issue(site, Op::GatherMask, {*scores, *records}, {{vec::kRepeat, runs}, {vec::kMode, score_pattern}});
  abi::pipe_barrier(site, PIPE_V);
  abi::issue(site, Op::GatherMask, {*indices, retyped(*records, indices->type)},
             {{vec::kRepeat, runs}, {vec::kMode, 1}});
}
