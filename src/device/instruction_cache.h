#pragma once

#include <array>
#include <memory>
#include <vector>

#include "device/semantics/shortcut.h"

namespace jumar::device {

/// A valid vector instruction, and all about it that is the same each time that one core runs it.
struct KnownInstruction {
  Instruction instruction;
  KnownInstruction* follower = nullptr;  ///< What came next last time: a guess that saves looking it up.
  Footprint spans;
  uint64_t digest = 0;  ///< See `Execution::digest`.
  /// Of UB, as LocalMemory counts them. 0 until it has run in bounds, and for ever if its bytes depend on data
  /// or include a register.
  uint64_t pages = 0;
  OperandData data{};
  Shortcut shortcut;
};

/// A loop issues the same vector instructions trip after trip and block after block, and for a short one, validating it
/// and finding its bytes costs several times its arithmetic.
class InstructionCache {
 public:
  /// Null if the instruction breaks a rule. Good until the next call.
  KnownInstruction* find(const Instruction& instruction) {
    KnownInstruction* found = latest_ != nullptr ? latest_->follower : nullptr;
    if (found == nullptr || !alike(found->instruction, instruction)) found = look_up(instruction);
    if (latest_ != nullptr) latest_->follower = found;
    return latest_ = found;
  }

 private:
  static constexpr int kSetBits = 8, kWays = 4;

  struct alignas(64) Set {
    std::array<uint32_t, kWays> tags{};  ///< 0 for a way that is unused.
    std::array<std::unique_ptr<KnownInstruction>, kWays> entries;
    uint32_t arrivals = 0;
  };

  [[gnu::always_inline]] static bool alike(const Instruction& a, const Instruction& b) {
    uint64_t differences = a.op != b.op ? 1 : 0;
#pragma GCC unroll 8
    for (int i = 0; i < kMaxOperands; ++i) {
      const Operand &x = a.operands[i], &y = b.operands[i];
      if (x.mem != y.mem || x.dtype != y.dtype) return false;
      differences |= (x.address ^ y.address) | (x.buffer_begin ^ y.buffer_begin) | (x.buffer_end ^ y.buffer_end);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kMaxFields; ++i) differences |= a.fields[i] ^ b.fields[i];
    return differences == 0;
  }

  [[gnu::noinline]] KnownInstruction* look_up(const Instruction& instruction) {
    const auto& operands = instruction.operands;
    const uint64_t hash =
        (instruction.site + (operands[0].address << 8) + (operands[1].address << 24) + (operands[2].address << 40)) *
        0x9e3779b97f4a7c15;
    Set& set = sets_[hash >> (64 - kSetBits)];
    const auto tag = static_cast<uint32_t>(hash >> 24) | 1;
    int way = 0;
    while (way < kWays && set.tags[way] != tag) ++way;
    if (way < kWays && alike(set.entries[way]->instruction, instruction)) [[likely]] {
      return set.entries[way].get();
    }
    return learn(instruction, set, way, tag);
  }

  KnownInstruction* learn(const Instruction& instruction, Set& set, int way, uint32_t tag) {
    violations_.clear();
    validate(instruction, CoreKind::Vector, violations_);
    if (!violations_.empty()) return nullptr;
    if (way == kWays) way = static_cast<int>(set.arrivals++ % kWays);
    if (!set.entries[way]) set.entries[way] = std::make_unique<KnownInstruction>();
    set.tags[way] = tag;
    KnownInstruction& known = *set.entries[way];
    known.instruction = instruction;
    footprint(instruction, known.spans);
    known.digest = known.pages = 0;
    known.shortcut.kernel = nullptr;
    return &known;
  }

  std::array<Set, size_t{1} << kSetBits> sets_;
  KnownInstruction* latest_ = nullptr;
  std::vector<Violation> violations_;
};

}  // namespace jumar::device
