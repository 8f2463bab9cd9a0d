#pragma once

#include <memory>
#include <vector>

#include "device/bitmap.h"
#include "device/semantics/semantics.h"
#include "hazards/undefined/marks.h"

namespace jumar::hazards {

/// Which bytes of one on-chip memory are defined. Two bits for each 32-byte block answer nearly every question, and are
/// all that a new block of the launch has to clear; marks are filled in only where they are needed.
class LocalShadow {
 public:
  /// Makes every byte fresh.
  void reset(uint64_t capacity);

  bool defined(const device::Span& span) const { return all_clean(span.address, span.end()) || runs_defined(span); }
  void define(const device::Span& span) {
    if (!all_clean(span.address, span.end())) define_runs(span);
  }

  /// Brings the marks under a span up to date, and gives the mark of address 0.
  Mark* open(const device::Span& span);
  /// After marks under an open span have been written.
  void close(const device::Span& span);

 private:
  /// Of 64 blocks. A block with neither bit is fresh throughout.
  struct Summary {
    uint64_t clean = 0;   ///< All its bytes are defined.
    uint64_t marked = 0;  ///< Its marks are up to date.
  };

  bool all_clean(uint64_t begin, uint64_t end) const {
    return device::all_words(begin / kBlockBytes, (end + kBlockBytes - 1) / kBlockBytes,
                             [&](uint64_t word, uint64_t mask) { return (mask & ~summaries_[word].clean) == 0; });
  }
  bool runs_defined(const device::Span& span) const;
  void define_runs(const device::Span& span);
  void open(uint64_t begin, uint64_t end);
  void close(uint64_t begin, uint64_t end);

  uint64_t capacity_ = 0;
  std::vector<Summary> summaries_;
  std::unique_ptr<Mark[]> marks_;
};

/// `visit(begin, end)` for each run of a span.
template <typename Visit>
void for_each_range(const device::Span& span, Visit visit) {
  for (uint64_t run = 0, at = span.address; run < span.count; ++run, at += span.stride) visit(at, at + span.bytes);
}

}  // namespace jumar::hazards
