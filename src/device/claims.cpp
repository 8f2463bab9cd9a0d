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
    ledgers_.push_back(
        {shift, static_cast<size_t>(ceil_div(round_up(allocation.bytes, kCacheLineBytes) >> shift, 64))});
  }
}

template <typename Visit>
void Claims::for_each_word(const Claim& claim, Visit visit) {
  const int index = gm_.allocation_near(claim.address);
  const int shift = ledgers_[index].element_shift;
  uint64_t offset = claim.address - gm_.allocations()[index].address;
  for (uint32_t run = 0; run < claim.count; ++run, offset += claim.stride) {
    const uint64_t first = offset >> shift;
    const uint64_t last = (offset + claim.bytes - 1) >> shift;
    uint64_t mask = ~uint64_t{0} << (first % 64);
    for (uint64_t word = first / 64; word < last / 64; ++word, mask = ~uint64_t{0}) visit(word, mask);
    visit(last / 64, mask & (~uint64_t{0} >> (63 - last % 64)));
  }
}

void Claims::mark(const Claim& claim) {
  Ledger& ledger = ledger_of(claim);
  ledger.bits[claim.use].resize(ledger.words);
  for_each_word(claim, [bits = ledger.bits[claim.use].data()](uint64_t word, uint64_t mask) { bits[word] |= mask; });
}

bool Claims::conflicts(const Claim& claim) {
  Ledger& ledger = ledger_of(claim);
  if (claim.use != Claim::kRead) {
    for (const Claim& read : ledger.unmarked_reads) mark(read);
    ledger.unmarked_reads.clear();
  }
  uint64_t shared = 0;
  for (int use = 0; use < Claim::kUses; ++use) {
    if (ledger.bits[use].empty() || (use == claim.use && use != Claim::kWrite)) continue;
    for_each_word(claim,
                  [&, bits = ledger.bits[use].data()](uint64_t word, uint64_t mask) { shared |= bits[word] & mask; });
  }
  return shared != 0;
}

void Claims::add(const Claim& claim) {
  if (claim.use == Claim::kRead) return ledger_of(claim).unmarked_reads.add(claim);
  mark(claim);
}

}  // namespace jumar::device
