#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "isa/instruction.h"

namespace jumar::device {

/// Notices a core that does nothing but read the same values from GM over and over, as a scalar or through UB: it is
/// waiting for another core. Finds the loop's period by Brent's method.
class SpinDetector {
 public:
  /// The core has done real work.
  void reset() { anchored_ = false; }

  /// Notes a read of GM or a GetValue of UB. True each time the loop has gone round unchanged for a while.
  bool spins_at(const Instruction& read, const Operand& source, uint64_t bits) {
    const uint64_t hash = mix(mix(mix(0, read.site), source.address), bits);
    if (!anchored_ || ++reads_ > patience_) {
      patience_ = anchored_ ? 2 * patience_ : 1;
      anchored_ = true;
      anchor_ = hash;
      reads_ = periods_ = 0;
      begin_period();
      return false;
    }
    period_hash_ = mix(period_hash_, hash);
    has_value_ |= read.op == Op::GetValue;
    if (source.mem == Mem::GM && std::find(sites_.begin(), sites_.end(), read.site) == sites_.end()) {
      sites_.push_back(read.site);
    }
    if (hash != anchor_) return false;

    periods_ = period_hash_ == last_period_hash_ && has_value_ && !sites_.empty() ? periods_ + 1 : 0;
    if (periods_ > 0) reads_ = 0;
    last_period_hash_ = period_hash_;
    polls_.swap(sites_);
    begin_period();
    return periods_ > 0 && periods_ % kPeriodsPerYield == 0;
  }

  /// Whether the latest periods were all alike, long enough to have made `spins_at` true.
  bool spinning() const { return anchored_ && periods_ >= kPeriodsPerYield; }
  int64_t periods() const { return anchored_ ? periods_ : 0; }
  /// The reads of GM in the last period.
  const std::vector<Site>& polls() const { return polls_; }

  static constexpr int kPeriodsPerYield = 256;

 private:
  static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ (hash >> 32);
  }

  void begin_period() {
    period_hash_ = 0;
    has_value_ = false;
    sites_.clear();
  }

  int64_t reads_ = 0, patience_ = 1, periods_ = 0;
  uint64_t anchor_ = 0, period_hash_ = 0, last_period_hash_ = 0;
  bool anchored_ = false, has_value_ = false;
  std::vector<Site> sites_, polls_;
};

}  // namespace jumar::device
