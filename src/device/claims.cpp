#include "device/claims.h"

#include <algorithm>
#include <bit>

#include "support/arithmetic.h"

namespace jumar::device {

void ClaimList::compact() {
  std::sort(claims_.begin(), claims_.end());
  claims_.erase(std::unique(claims_.begin(), claims_.end()), claims_.end());
  compact_at_ = std::max(compact_at_, 4 * claims_.size());
}

Claims::Claims(const GlobalMemory& gm) : gm_(gm) {
  for (const Allocation& allocation : gm.allocations()) {
    const int shift = std::countr_zero(static_cast<unsigned>(size_of(gm.tensors()[allocation.tensors[0]].dtype)));
    // A scalar store claims its whole cache line, even past the end.
    ledgers_.push_back({shift, static_cast<uint64_t>(round_up(allocation.bytes, kCacheLineBytes)) >> shift});
  }
}

template <typename Visit>
void Claims::for_each_run(const Claim& claim, Visit visit) {
  const int index = gm_.allocation_near(claim.address);
  const int shift = ledgers_[index].element_shift;
  uint64_t offset = claim.address - gm_.allocations()[index].address;
  for (uint32_t run = 0; run < claim.count; ++run, offset += claim.stride) {
    visit(offset >> shift, ((offset + claim.bytes - 1) >> shift) + 1);
  }
}

void Claims::mark(const Claim& claim) {
  Ledger& ledger = ledger_of(claim);
  std::unique_ptr<Bitmap>& used = ledger.used[claim.use];
  if (!used) used = std::make_unique<Bitmap>(ledger.elements);
  for_each_run(claim, [&](uint64_t begin, uint64_t end) { used->set(begin, end); });
}

bool Claims::conflicts(const Claim& claim) {
  Ledger& ledger = ledger_of(claim);
  if (claim.use != Claim::kRead) {
    for (const Claim& read : ledger.unmarked_reads) mark(read);
    ledger.unmarked_reads.clear();
  }
  bool shared = false;
  for (int use = 0; use < Claim::kUses; ++use) {
    if (!ledger.used[use] || (use == claim.use && use != Claim::kWrite)) continue;
    for_each_run(claim, [&](uint64_t begin, uint64_t end) { shared = shared || ledger.used[use]->any(begin, end); });
  }
  return shared;
}

void Claims::add(const Claim& claim) {
  if (claim.use == Claim::kRead) return ledger_of(claim).unmarked_reads.add(claim);
  mark(claim);
}

}  // namespace jumar::device
