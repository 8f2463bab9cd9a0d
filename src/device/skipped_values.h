#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

namespace jumar::device {

/// A run that computes nothing still has true values in the GM allocations that it never stores to. This notices when a
/// program has counted on any others. Thread-safe.
class SkippedValues {
 public:
  explicit SkippedValues(size_t allocations) : uses_(allocations) {}

  void note_scalar_read(int allocation) { note(allocation, kRead); }
  void note_store(int allocation) { note(allocation, kStored); }
  void note_need() { needed_ = true; }
  bool needed() const { return needed_; }

 private:
  static constexpr uint8_t kRead = 1, kStored = 2;

  void note(int allocation, uint8_t use) {
    if (allocation < 0 || (uses_[allocation] & use) != 0) return;
    const auto uses = uses_[allocation] |= use;
    if (uses == (kRead | kStored)) note_need();
  }

  std::vector<std::atomic<uint8_t>> uses_;
  std::atomic<bool> needed_ = false;
};

}  // namespace jumar::device
