#include "hazards/undefined/local_shadow.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "support/arithmetic.h"

namespace jumar::hazards {
namespace {

/// The words of summaries whose blocks hold some of bytes [begin, end).
template <typename Visit>
bool all_summaries(uint64_t begin, uint64_t end, Visit visit) {
  return device::all_words(begin / kBlockBytes, ceil_div(end, kBlockBytes), visit);
}

uint64_t address_of(uint64_t word, uint64_t blocks) { return (word * 64 + std::countr_zero(blocks)) * kBlockBytes; }

}  // namespace

void LocalShadow::reset(uint64_t capacity) {
  capacity_ = round_up(capacity, kBlockBytes);
  summaries_.assign(ceil_div(capacity_, 64 * kBlockBytes), {});
}

bool LocalShadow::runs_defined(const device::Span& span) const {
  bool defined = true;
  for_each_range(span, [&](uint64_t begin, uint64_t end) {
    defined = defined && all_summaries(begin, end, [&](uint64_t word, uint64_t mask) {
                uint64_t blocks = mask & ~summaries_[word].clean;
                if ((blocks & ~summaries_[word].marked) != 0) return false;
                for (; blocks != 0; blocks &= blocks - 1) {
                  const uint64_t from = std::max(begin, address_of(word, blocks));
                  const uint64_t to = std::min(end, address_of(word, blocks) + kBlockBytes);
                  if (first_mark(&marks_[from], to - from) != kDefined) return false;
                }
                return true;
              });
  });
  return defined;
}

void LocalShadow::define_runs(const device::Span& span) {
  const auto define_part = [&](uint64_t begin, uint64_t end) {
    if (begin >= end || all_clean(begin, end)) return;
    open(begin, end);
    std::memset(&marks_[begin], 0, end - begin);
    close(begin, end);
  };
  for_each_range(span, [&](uint64_t begin, uint64_t end) {
    const uint64_t first = std::min<uint64_t>(round_up(begin, kBlockBytes), end);
    const uint64_t last = std::max<uint64_t>(round_down(end, kBlockBytes), first);
    define_part(begin, first);
    define_part(last, end);
    device::all_words(first / kBlockBytes, last / kBlockBytes, [&](uint64_t word, uint64_t mask) {
      Summary& summary = summaries_[word];
      summary.marked &= summary.clean | ~mask;
      summary.clean |= mask;
      return true;
    });
  });
}

Mark* LocalShadow::open(const device::Span& span) {
  for_each_range(span, [&](uint64_t begin, uint64_t end) { open(begin, end); });
  return marks_.get();
}

void LocalShadow::close(const device::Span& span) {
  for_each_range(span, [&](uint64_t begin, uint64_t end) { close(begin, end); });
}

void LocalShadow::open(uint64_t begin, uint64_t end) {
  if (!marks_) marks_ = std::make_unique_for_overwrite<Mark[]>(capacity_);
  all_summaries(begin, end, [&](uint64_t word, uint64_t mask) {
    Summary& summary = summaries_[word];
    for (uint64_t blocks = mask & ~summary.marked; blocks != 0; blocks &= blocks - 1) {
      const bool clean = (summary.clean >> std::countr_zero(blocks) & 1) != 0;
      std::memset(&marks_[address_of(word, blocks)], static_cast<int>(clean ? kDefined : kFresh), kBlockBytes);
    }
    summary.marked |= mask;
    return true;
  });
}

void LocalShadow::close(uint64_t begin, uint64_t end) {
  all_summaries(begin, end, [&](uint64_t word, uint64_t mask) {
    uint64_t clean = 0;
    for (uint64_t blocks = mask; blocks != 0; blocks &= blocks - 1) {
      clean |= block_defined(&marks_[address_of(word, blocks)]) ? blocks & -blocks : 0;
    }
    summaries_[word].clean = (summaries_[word].clean & ~mask) | clean;
    return true;
  });
}

}  // namespace jumar::hazards
