#pragma once

#include <array>
#include <cstdint>

#include "isa/table.h"

namespace jumar {

struct Operand {
  Mem mem = Mem::GM;
  DType dtype = DType::U8;
  uint64_t address = 0;  ///< In bytes: from the start of an on-chip memory, or a virtual GM address.
  /// The bytes of the buffer that `address` was derived from. Both 0 if unknown: then only the memory bounds it.
  uint64_t buffer_begin = 0;
  uint64_t buffer_end = 0;
  bool bypasses_l2 = false;  ///< Of GM: a cache hint, which changes only time.
};

/// The issuing program's own handle for a place in its source; `Program::describe` turns it into words.
using Site = uint64_t;

/// Indices of the loops around an instruction, outermost first, as many as its site has names for.
using Trips = std::array<int32_t, 4>;

/// An instruction as a core receives it: every address and field is a number. Plain data.
struct Instruction {
  Op op = Op::PipeBarrier;
  std::array<Operand, kMaxOperands> operands{};
  std::array<int64_t, kMaxFields> fields{};
  Site site = 0;
  Trips trips{};
  /// What the program did on the scalar unit since its previous instruction: operations, and conditional branches.
  uint32_t scalar_ops = 0;
  uint32_t branches = 0;

  template <typename Enum>
  Enum choice(int field) const {
    return static_cast<Enum>(fields[field]);
  }
  DType dtype() const { return operands[spec_of(op).typed_operand()].dtype; }
};

inline UnitFlag unit_flag_of(const Instruction& instruction) {
  const Form form = spec_of(instruction.op).form;
  static_assert(int{mmad::kUnitFlag} == int{fixpipe::kUnitFlag});
  return form == Form::Mmad || form == Form::Fixpipe ? instruction.choice<UnitFlag>(mmad::kUnitFlag) : UnitFlag::Off;
}

/// An instruction whose fields have the table's fallback values.
inline Instruction make_instruction(Op op) {
  Instruction instruction{.op = op};
  const OpSpec& spec = spec_of(op);
  for (int i = 0; i < kMaxFields; ++i) instruction.fields[i] = spec.fields[i].fallback;
  return instruction;
}

}  // namespace jumar
