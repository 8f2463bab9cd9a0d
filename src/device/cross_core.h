/// The counters of cross-core flags.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "isa/machine.h"

namespace jumar::device {

/// SyncAll's two forms count apart from the program's own flags.
inline constexpr int kSyncAllId = kCrossCoreIds;
inline constexpr int kSyncKindId = kCrossCoreIds + 1;
/// So does mail, whose counter has no limit.
inline constexpr int kMailId = kCrossCoreIds + 2;
inline constexpr int kCounters = kCrossCoreIds + 3;

/// Who sets a flag, and so whose counters rise once all of them have.
enum class Channel : uint8_t { AllCubes, AllVectors, AllCores, VectorPair, CubeToVectors, VectorsToCube };
inline constexpr int kChannels = 6;

constexpr bool is_global(Channel channel) { return channel <= Channel::AllCores; }

/// Whether a completed flag raises the counter of a core of this kind.
constexpr bool raises(Channel channel, CoreKind kind) {
  if (channel == Channel::AllCores) return true;
  return (kind == CoreKind::Cube) == (channel == Channel::AllCubes || channel == Channel::VectorsToCube);
}

/// The setters' nth sets of one id make up the nth signal.
constexpr uint64_t signal_id(Channel channel, int id, uint64_t nth) {
  return (nth * kCounters + id) * kChannels + static_cast<int>(channel);
}

/// The signals that some of their setters have set, but not all.
class Arrivals {
 public:
  /// True if this set is the last one needed.
  bool arrive(uint64_t signal, int setters) {
    if (setters > 1 && ++arrived_[signal] < setters) return false;
    arrived_.erase(signal);
    return true;
  }
  size_t size() const { return arrived_.size(); }
  void clear() { arrived_.clear(); }

 private:
  std::map<uint64_t, int> arrived_;
};

/// A counter that remembers which signal each of its units came from.
template <typename Unit>
class Counter {
 public:
  int64_t value() const { return units_.size() - taken_; }
  void raise(const Unit& unit) { units_.push_back(unit); }
  Unit take() {
    const Unit unit = units_[taken_++];
    if (2 * taken_ >= units_.size()) {
      units_.erase(units_.begin(), units_.begin() + taken_);
      taken_ = 0;
    }
    return unit;
  }
  const Unit& newest() const { return units_.back(); }
  void clear() {
    units_.clear();
    taken_ = 0;
  }

 private:
  std::vector<Unit> units_;
  size_t taken_ = 0;
};

}  // namespace jumar::device
