/// What one instruction needs, touches and computes. Nothing here knows of cores, pipes' order or time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "isa/instruction.h"
#include "support/diagnostic.h"

namespace jumar::device {

/// Host memory at each operand's address.
using OperandData = std::array<std::byte*, kMaxOperands>;

/// The state of a core that changes what later instructions compute.
struct Modes {
  AtomicMode atomic = AtomicMode::None;
  DType atomic_dtype = DType::F32;
  float deq_scale = 1;
};

/// A rule of the chip that an instruction breaks, whatever came before it.
struct Violation {
  Code code;
  int operand = -1;  ///< The operand at fault, if it is one.
  std::string message;
  std::string help;
  bool executable = true;  ///< Whether `footprint` and `compute` may still be called.
};

/// Appends what is wrong with the instruction on a core of this kind: paths, dtypes, alignment, field ranges, a dropped
/// tail, operands that overlap. Allocates nothing when all is well.
void validate(const Instruction& instruction, CoreKind core, std::vector<Violation>& violations);

/// `count` runs of `bytes` bytes, `stride` apart, in the operand's own address space. Never empty; runs ascend and
/// neither touch nor overlap.
struct Span {
  uint64_t address = 0;
  uint64_t stride = 0;
  uint32_t bytes = 0;
  uint32_t count = 1;
  uint8_t operand = 0;
  Access access = Access::Read;

  uint64_t end() const { return address + stride * (count - 1) + bytes; }
};
using Footprint = std::vector<Span>;

/// Whether the bytes that the instruction touches depend on its third operand: the source of Gather and Gatherb, and
/// the destination of GatherMaskBits.
constexpr bool is_indirect(Op op) { return op == Op::Gather || op == Op::Gatherb || op == Op::GatherMaskBits; }

/// Replaces `spans` with exactly the bytes that the instruction touches, apart from an indirect operand.
void footprint(const Instruction& instruction, Footprint& spans);

/// Appends the bytes of an indirect operand, once the offsets or the pattern are known to be in bounds.
void indirect_footprint(const Instruction& instruction, const OperandData& data, Footprint& spans);

/// Does the work of a vector, transfer or cube instruction whose footprint is in bounds. Control instructions are the
/// core's own business.
void compute(const Instruction& instruction, const OperandData& data, const Modes& modes);

/// How many elements a GatherMask or GatherMaskBits keeps.
int64_t kept_elements(const Instruction& instruction, const OperandData& data);

/// `dst[i] = dst[i] (+, max, min) src[i]`, as an atomic store combines `bytes` bytes with what GM holds.
void combine_atomically(std::byte* dst, const std::byte* src, size_t bytes, AtomicMode mode, DType dtype);

}  // namespace jumar::device
