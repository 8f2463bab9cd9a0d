/// Hashes of all that `work_of` looks at, at a small part of its cost. Every instruction pays for one, so they are
/// inline.
#pragma once

#include <array>
#include <cstdint>

#include "device/semantics/shapes.h"
#include "timing/banks.h"
#include "timing/work.h"

namespace jumar::timing {
namespace hashing {

/// Unrelated odd numbers: a sum of small values weighted by them is as good as unique.
constexpr uint64_t weight(uint64_t index) {
  uint64_t bits = (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return (bits ^ bits >> 31) | 1;
}
template <int Index>
constexpr uint64_t kWeight = weight(kMaxFields + Index);

/// By instruction and field. A Scalar field is data, and weighs nothing.
inline const auto kFieldWeights = []() noexcept {
  std::array<std::array<uint64_t, kMaxFields>, kOpCount> weights{};
  for (const OpSpec& spec : all_ops()) {
    for (int i = 0; i < kMaxFields; ++i) {
      if (spec.fields[i].kind != FieldKind::Scalar) weights[static_cast<int>(spec.op)][i] = weight(i);
    }
  }
  return weights;
}();

template <typename... Bytes>
constexpr uint64_t pack(Bytes... bytes) {
  uint64_t packed = 0;
  ((packed = packed << 8 | static_cast<uint8_t>(bytes)), ...);
  return packed;
}

/// A product keeps few of a factor's high bits, so they are folded down first.
constexpr uint64_t folded(uint64_t bits) { return bits ^ bits >> 32; }

/// Of where an instruction stands in its program.
[[gnu::always_inline]] inline uint64_t context_key(const Instruction& instruction) {
  return folded(instruction.site) * kWeight<0> + instruction.scalar_ops * kWeight<1> +
         instruction.branches * kWeight<2>;
}

template <int Fields>
[[gnu::always_inline]] inline uint64_t fields_key(const Instruction& instruction) {
  const auto& weights = kFieldWeights[static_cast<int>(instruction.op)];
  uint64_t key = 0;
#pragma GCC unroll 32
  for (int i = 0; i < Fields; ++i) key += instruction.fields[i] * weights[i];
  return key;
}

/// Of the op, operands and fields.
[[gnu::always_inline]] inline uint64_t content_key(const Instruction& instruction, const Circumstances& circumstances) {
  const auto& [core, pipe, atomic, misses_cache] = circumstances;
  const auto& operands = instruction.operands;
  const uint64_t kinds = pack(instruction.op, operands[0].dtype, operands[1].dtype, operands[0].mem, operands[1].mem);
  uint64_t key = fields_key<kMaxFields>(instruction) + kinds * kWeight<3>;
  if (pipe == Pipe::V) {
    // Bit masks fill their fields, and whether a merge repeats depends on its addresses.
    key += (static_cast<uint64_t>(instruction.fields[vec::kMask]) >> 32) * kWeight<4> +
           (static_cast<uint64_t>(instruction.fields[vec::kMaskHigh]) >> 32) * kWeight<5>;
    if (instruction.op == Op::MrgSort) return key + device::MergeShape(instruction).repeats * kWeight<6>;
    return key + Placement(instruction).bits() * kWeight<6>;
  }
  key += pack(core, atomic, misses_cache) * kWeight<4>;
  const Operand* gm = gm_operand(instruction, pipe);
  return gm == nullptr ? key : key + (gm->address % kL2LineBytes * 2 + gm->bypasses_l2) * kWeight<5>;
}

}  // namespace hashing

/// `digest` is `Execution::digest`, which only vector instructions have.
[[gnu::always_inline]] inline uint64_t key_of(const Instruction& instruction, const Circumstances& circumstances,
                                              uint64_t* digest = nullptr) {
  using namespace hashing;
  const uint64_t content = digest != nullptr && *digest != 0 ? *digest : content_key(instruction, circumstances);
  if (digest != nullptr) *digest = content;
  return context_key(instruction) + content;
}

[[gnu::always_inline]] inline uint64_t key_of(const device::Control& control, CoreKind core) {
  using namespace hashing;
  const device::Signal& signal = control.signal;
  return context_key(control.instruction) + fields_key<3>(control.instruction) +
         pack(control.instruction.op, core, signal.global) * kWeight<7> + signal.setters * kWeight<8> +
         signal.waiters * kWeight<9>;
}

}  // namespace jumar::timing
