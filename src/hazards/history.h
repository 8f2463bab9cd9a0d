/// What one pipe has done to one memory, in a form that finds the accesses a new one may race with.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "device/semantics/semantics.h"

namespace jumar::hazards {

/// A core's count of its own memory instructions. 0 is before the first.
using Time = uint64_t;

/// One span of one instruction.
struct Touch {
  device::Span span;
  Time time;
  Site site;
  Trips trips;
  uint16_t block;
  uint8_t core;  ///< As `device::index_of` gives it.
  Pipe pipe;
  uint32_t view;  ///< Of a store to GM in a launch that polls: see GmRaces.
};

constexpr bool same_bytes(const device::Span& a, const device::Span& b) {
  return a.address == b.address && a.bytes == b.bytes && a.count == b.count && (a.count == 1 || a.stride == b.stride);
}

/// Whether two spans share a byte.
bool overlap(const device::Span& a, const device::Span& b);

struct ByteRange {
  uint64_t begin, end;
};
/// The bytes that two spans share, ascending.
std::vector<ByteRange> shared_bytes(const device::Span& a, const device::Span& b);

/// A log in time order. The touches that a later access is not ordered after are its tail, and in a synchronised kernel
/// that tail is empty or short. Where it is long and often searched, it is folded into an index by address.
class History {
 public:
  void add(const Touch& touch) { add(touch.span) = touch; }

  /// The caller fills in the rest, in place: copying a Touch that has just been written stalls the processor.
  Touch& add(const device::Span& span) {
    if (log_.size() >= compact_at_) [[unlikely]] {
      compact();
    }

    begin_ = std::min(begin_, span.address);
    end_ = std::max(end_, span.end());
    fold_cost_ += kStepsPerIndexedRun * span.count;
    Touch& touch = log_.emplace_back();
    touch.span = span;
    return touch;
  }

  void clear();
  const std::vector<Touch>& touches() const { return log_; }

  /// Calls `visit` on touches later than `after` that overlap `span`, newest first, while it returns true. The newest
  /// touch of every shared byte is among them; one that later touches cover may be left out.
  template <typename Visit>
  void for_each_conflict(const device::Span& span, Time after, Visit visit) {
    const uint64_t end = span.end();
    if (end <= begin_ || span.address >= end_ || log_.back().time <= after) return;
    // A log that has once needed its index is likely to go on needing it.
    if (scanned_ > fold_cost_ || (folded_ > 0 && log_.size() - folded_ > kFreeSteps && log_[folded_].time > after))
      fold();
    size_t i = log_.size();
    for (; i > folded_; --i) {
      const Touch& touch = log_[i - 1];
      if (touch.time <= after) return;
      if (log_.size() - i >= kFreeSteps) ++scanned_;
      if (touch.span.address < end && span.address < touch.span.end() && overlap(touch.span, span) && !visit(touch))
        return;
    }
    if (i == 0 || log_[i - 1].time <= after) return;
    for (const uint32_t position : indexed_conflicts(span, after)) {
      if (!visit(log_[position])) return;
    }
  }

  /// True only if the last few touches show that none later than `after` shares a byte with any span that `counts`.
  template <typename Counts>
  bool plainly_avoids(std::span<const device::Span> spans, Time after, Counts counts) const {
    const Touch* const oldest = log_.data() + (log_.size() > kFreeSteps ? log_.size() - kFreeSteps : 0);
    for (const Touch* touch = log_.data() + log_.size(); touch != oldest;) {
      if ((--touch)->time <= after) return true;
      const uint64_t begin = touch->span.address, end = touch->span.end();
      for (const device::Span& span : spans) {
        if (counts(span) && span.address < end && begin < span.end() && overlap(touch->span, span)) return false;
      }
    }
    return oldest == log_.data();
  }

  const Touch* newest_conflict(const device::Span& span, Time after) {
    const Touch* newest = nullptr;
    for_each_conflict(span, after, [&](const Touch& touch) {
      newest = &touch;
      return false;
    });
    return newest;
  }

 private:
  static constexpr size_t kFirstCompaction = 128;
  /// Folding is done once searches have cost as much as it would, both counted in steps along the log.
  static constexpr uint64_t kStepsPerIndexedRun = 64;
  static constexpr size_t kFreeSteps = 8;

  struct Segment {
    uint64_t end;
    uint32_t position;  ///< In the log, of the newest touch of these bytes.
  };

  void compact();
  void fold();
  void index_run(uint64_t begin, uint64_t end, uint32_t position);
  std::vector<uint32_t> indexed_conflicts(const device::Span& span, Time after) const;

  std::vector<Touch> log_;
  uint64_t begin_ = ~uint64_t{0}, end_ = 0;  ///< Bounds of all touches.
  size_t compact_at_ = kFirstCompaction;
  size_t folded_ = 0;  ///< How much of the log is in the index.
  uint64_t scanned_ = 0, fold_cost_ = 0;
  std::map<uint64_t, Segment> index_;
};

}  // namespace jumar::hazards
