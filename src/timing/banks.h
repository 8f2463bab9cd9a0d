/// The cycles that a vector instruction loses to conflicts in UB's banks.
#pragma once

#include <cstdint>

#include "device/semantics/lanes.h"
#include "isa/banks.h"

namespace jumar::timing {

/// All that conflicts depend on in a vector instruction's addresses: where its operands start, against each other.
class Placement {
 public:
  explicit Placement(const Instruction& instruction) {
    const auto& operands = instruction.operands;
    const uint64_t first_block = operands[0].address / kBlockBytes;
    bits_ = operands[0].address >> kBankShift & 3;
#pragma GCC unroll 3
    for (int i = 1; i < kOperands; ++i) {
      const uint64_t address = operands[i].address;
      const uint64_t group = (address / kBlockBytes - first_block) % kBankGroups;
      const uint64_t repeated = address == operands[i - 1].address ? 1 : 0;
      if (operands[i].mem == Mem::UB) bits_ |= (repeated << 6 | group << 2 | (address >> kBankShift & 3)) << 8 * i;
    }
  }

  int bank(int operand) const { return bits_ >> 8 * operand & 3; }
  int group(int operand) const { return bits_ >> (8 * operand + 2) & (kBankGroups - 1); }
  bool starts_with_previous(int operand) const { return (bits_ >> (8 * operand + 6) & 1) != 0; }
  uint32_t bits() const { return bits_; }

 private:
  static constexpr int kOperands = 4;

  uint32_t bits_;
};

struct Conflicts {
  int64_t in_groups = 0;  ///< Cycles beyond one a repeat, for the reads or the writes of the busiest group.
  int64_t in_banks = 0;   ///< Repeats that read a bank while the repeat before is writing it.
};

/// An operand is taken to stay in the banks where it starts.
Conflicts conflicts_of(const device::Lanes& lanes, const Placement& placement);

}  // namespace jumar::timing
