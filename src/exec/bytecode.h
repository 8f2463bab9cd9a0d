/// One core's code in the form that runs fastest: steps on numbered registers, and instructions built ahead of time.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "device/program.h"
#include "ir/kernel.h"
#include "ir/scalar.h"

namespace jumar::exec {

/// A register holds a float as its bits and an integer extended to 64 bits, so that one comparison serves all widths.
/// A value that a Load can reach has a second register, its taint: Core::Scalar::undefined.
using Reg = uint32_t;
inline constexpr Reg kZero = 0;  ///< Always 0, so also the taint of whatever is sure to be defined.

inline uint64_t to_register(DType dtype, ir::Bits bits) { return ir::to_integer(dtype, bits); }
constexpr ir::Bits to_bits(DType dtype, uint64_t value) { return value & (~uint64_t{0} >> (64 - 8 * size_of(dtype))); }

/// `dst = a (op) b`, unless it says otherwise.
// clang-format off
enum class Opcode : uint8_t {
  Add32, Sub32, Mul32, Div32, Mod32, Shl32, Shr32,
  Add64, Sub64, Mul64, Div64, Mod64,
  Min, Max, Less, LessEqual,        ///< Of any integers but uint64.
  Equal, NotEqual, And, Or, Xor,    ///< Of any integers.
  AddF32, SubF32, MulF32, DivF32, LessF32, LessEqualF32,
  Evaluate,     ///< Any `kind` on any `dtype`.
  Convert,      ///< `a`, from `dtype` to `result`.
  Reinterpret,  ///< The low bytes of `a` as a `result`.
  Narrow32,     ///< The low bytes of `a` as an int32.
  Move,         ///< `dst = a`.
  Pick,         ///< `dst = a != 0 ? b : c`.
  Jump,         ///< To step `c`.
  JumpUnless,   ///< To step `c` if `a` is 0.
  NextTrip,     ///< Adds one to `dst`, and goes back to step `c` unless that makes it `a`. `b` holds the loop's Site.
  Repeat,       ///< Goes back to step `c`. `b` holds the loop's Site.
  Check,        ///< Reports a taint in `a` as the Use `c` at the Site in `b`.
  Steer,        ///< Reports a taint in `a` only if it is device::kSkippedValue.
  Issue,        ///< Template `c`, whose Scalar field has the taint in `a`.
  Load,         ///< `dst` from template `c`, and `dst + 1` its taint.
  Print,        ///< Message `c`.
  Stop,
};
// clang-format on

struct Step {
  Opcode opcode = Opcode::Stop;
  Reg dst = kZero;
  Reg a = kZero;
  Reg b = kZero;
  uint32_t c = 0;
  ir::ExprKind kind{};
  DType dtype{};
  DType result{};
  /// What it would cost the chip's scalar unit, once a compiler had hoisted it out of the loops that it can leave.
  uint8_t operations = 0;
};

/// Where a scalar must be defined.
enum class Use : uint8_t { Branch, LoopBound, Address, Field };

/// An instruction with all that is constant in place, and the registers that hold the rest.
struct Template {
  struct OperandPatch {
    int operand;
    int tensor;  ///< Among the launch's; -1 on chip, where the bounds are constant.
    Reg index;
  };
  struct FieldPatch {
    int field;
    Reg value;
  };
  Instruction instruction;
  std::vector<OperandPatch> operands;
  std::vector<FieldPatch> fields;
};

/// What a Site stands for.
struct Place {
  device::SiteInfo info;
  std::array<Reg, std::tuple_size_v<Trips>> trips{};
};

struct Message {
  std::string format;
  std::vector<std::pair<DType, Reg>> args;
};

struct CoreCode {
  std::vector<Step> steps;
  std::vector<Template> templates;
  std::vector<Message> messages;
  std::vector<uint64_t> registers;  ///< As a core starts: constants, and zeros.
  /// For the symbols and scalar parameters.
  std::vector<std::pair<ir::VarId, Reg>> arguments;
  Reg block = kZero;
  Reg subblock = kZero;
};

/// Compiles one core's statements. A Site is an index into `places`, which both kinds of core append to.
CoreCode compile_core(const ir::Kernel& kernel, const ir::Block& body, std::vector<Place>& places);

/// Runs `code` to its end, from `registers` with the arguments filled in. `tensor_bytes` is in the launch's order.
void interpret(const CoreCode& code, std::vector<uint64_t> registers, std::span<const Place> places,
               std::span<const uint64_t> tensor_bytes, device::Core& core);

/// The address of an element. A wild index gives a wild address, never one that has wrapped back into the buffer.
constexpr uint64_t element_address(const Operand& operand, int64_t index) {
  constexpr int64_t kFar = int64_t{1} << 56;
  return operand.buffer_begin + (index > kFar ? kFar : index < -kFar ? -kFar : index) * size_of(operand.dtype);
}

}  // namespace jumar::exec
