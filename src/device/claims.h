/// Which bytes of GM blocks have read, written and updated atomically: a cheap test of whether they are independent.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "device/bitmap.h"
#include "device/global_memory.h"

namespace jumar::device {

/// Runs of bytes in one allocation, as in a Span, and what was done to them.
struct Claim {
  enum Use : uint8_t { kRead, kWrite, kAtomic };
  static constexpr int kUses = 3;

  uint64_t address;
  uint64_t stride;
  uint32_t bytes;
  uint32_t count;
  Use use;

  auto operator<=>(const Claim&) const = default;
};

/// Drops repeats as it grows, so that a loop over the same bytes takes no more memory with each trip.
class ClaimList {
 public:
  void add(const Claim& claim) {
    claims_.push_back(claim);
    if (claims_.size() >= compact_at_) compact();
  }
  void clear() { claims_.clear(); }
  auto begin() const { return claims_.begin(); }
  auto end() const { return claims_.end(); }

 private:
  void compact();

  std::vector<Claim> claims_;
  size_t compact_at_ = 1 << 16;
};

class Claims {
 public:
  explicit Claims(const GlobalMemory& gm);

  /// Whether it shares an element with a claim added earlier, unless both read or both are atomic.
  bool conflicts(const Claim& claim);
  void add(const Claim& claim);

 private:
  struct Ledger {
    int element_shift = 0;
    uint64_t elements = 0;
    std::array<std::unique_ptr<Bitmap>, Claim::kUses> used;  ///< Null until first needed.
    /// Most tensors are only read, and then their reads never need marking.
    ClaimList unmarked_reads;
  };

  Ledger& ledger_of(const Claim& claim) { return ledgers_[gm_.allocation_near(claim.address)]; }
  void mark(const Claim& claim);
  /// `visit(begin, end)` for the elements of each run.
  template <typename Visit>
  void for_each_run(const Claim& claim, Visit visit);

  const GlobalMemory& gm_;
  std::vector<Ledger> ledgers_;
};

}  // namespace jumar::device
