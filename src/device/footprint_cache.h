#pragma once

#include <array>
#include <vector>

#include "device/semantics/semantics.h"

namespace jumar::device {

/// Remembers the footprints of valid vector instructions. A loop issues the same ones trip after trip and block after
/// block, and for a short one, validating it and finding its bytes costs several times its arithmetic.
class FootprintCache {
 public:
  /// Null if the instruction breaks a rule. Good until the next call.
  const Footprint* footprint_if_valid(const Instruction& instruction) {
    const auto& operands = instruction.operands;
    const uint64_t key = instruction.site + (operands[0].address << 16) + (operands[1].address << 32);
    Entry& entry = entries_[key * 0x9e3779b97f4a7c15 >> (64 - kIndexBits)];
    if (alike(entry.instruction, instruction)) return &entry.spans;

    violations_.clear();
    validate(instruction, CoreKind::Vector, violations_);
    if (!violations_.empty()) return nullptr;
    footprint(instruction, entry.spans);
    entry.instruction = instruction;
    return &entry.spans;
  }

 private:
  static constexpr int kIndexBits = 8;

  struct Entry {
    Instruction instruction;  ///< At first a barrier, which is never looked up.
    Footprint spans;
  };

  static bool alike(const Instruction& a, const Instruction& b) {
    uint64_t differences = a.op != b.op ? 1 : 0;
    for (int i = 0; i < kMaxOperands; ++i) {
      const Operand &x = a.operands[i], &y = b.operands[i];
      differences |= (x.address ^ y.address) | (x.buffer_begin ^ y.buffer_begin) | (x.buffer_end ^ y.buffer_end) |
                     (x.mem != y.mem || x.dtype != y.dtype ? 1 : 0);
    }
    return differences == 0 && a.fields == b.fields;
  }

  std::array<Entry, size_t{1} << kIndexBits> entries_;
  std::vector<Violation> violations_;
};

}  // namespace jumar::device
