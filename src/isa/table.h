/// One row per instruction. The parser, verifier, passes, emitter and device all read these rows.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "isa/machine.h"
#include "isa/op.h"
#include "support/dtype.h"

namespace jumar {

/// Instructions of one form share operands, fields and the shape of their Ascend C call.
// clang-format off
enum class Form : uint8_t {
  Binary, WithScalar, Unary, Generate, Copy, Cast, Compare, CompareScalar, Select, SelectScalar,
  WholeReduce, BlockReduce, Brcb, Gather, Gatherb, GatherMask, Transpose, TransposeLists, Sort32, MrgSort,
  DataCopy, PadIn, PadOut, Nd2Nz, Fill, Load, LoadTransposed, LoadPatches, LoadTable, Mmad, Fixpipe,
  Control,  ///< Scalar and synchronisation instructions: each is a form of its own.
};
// clang-format on

/// How an instruction's time grows, after the vendor's published rates.
enum class CostClass : uint8_t {
  VectorSimple,
  VectorHalfRate,
  VectorMath,
  VectorReduce,
  VectorGather,
  VectorSort,
  Transfer,
  Matrix,
  Scalar,
  Sync
};

enum class Access : uint8_t { Read, Write, ReadWrite };

struct OperandSpec {
  std::string_view name;
  Access access = Access::Read;
  Mems mems;
  DTypes dtypes;                 ///< Empty: the instruction's own dtype.
  bool element_aligned = false;  ///< Otherwise aligned as `operand_alignment` says.
};

enum class FieldKind : uint8_t {
  Unused,
  Integer,
  Choice,  ///< An index into `choices`, known at compile time.
  Scalar,  ///< The bits of a value of `scalar_dtype`, zero-extended.
};

struct FieldSpec {
  std::string_view name;
  FieldKind kind = FieldKind::Unused;
  int64_t fallback = 0;  ///< The value when none is given.
  int64_t min = 0;
  int64_t max = 0;
  std::span<const std::string_view> choices;
  std::optional<DType> dtype;  ///< Of a Scalar that does not have the instruction's own dtype.
};

struct OpSpec {
  Op op;
  std::string_view name;      ///< In the IR.
  std::string_view ascend_c;  ///< In namespace AscendC.
  Form form;
  std::optional<Pipe> pipe;  ///< None where it follows from the operands' memories: see `pipe_of`.
  CostClass cost;
  std::span<const OperandSpec> operands;  ///< In the order of the Ascend C call, so the destination comes first.
  std::array<FieldSpec, kMaxFields> fields;
  DTypes dtypes;  ///< What the instruction's own dtype may be.

  /// The operand whose dtype is the instruction's own.
  int typed_operand() const;
  std::optional<int> find_field(std::string_view field_name) const;
};

const OpSpec& spec_of(Op op);
std::span<const OpSpec> all_ops();
std::optional<Op> parse_op(std::string_view name);
inline std::string_view name_of(Op op) { return spec_of(op).name; }

/// The pipe that runs `op` with its first operand in `dst` and its second in `src`; none if the chip has no such path.
/// Synchronisation instructions are issued by S, and name the pipes that they act on in their fields.
std::optional<Pipe> pipe_of(Op op, Mem dst, Mem src);

/// Bytes that an operand's address must be a multiple of.
int operand_alignment(Op op, int operand, Mem mem, DType dtype);

/// The roundings that Cast accepts between two dtypes; empty if it has no such pair.
EnumSet<Rounding> cast_roundings(DType from, DType to);

/// The accumulator dtype of an Mmad on `input`.
constexpr DType accumulator_of(DType input) { return is_float(input) ? DType::F32 : DType::I32; }

/// Whether Fixpipe converts between two dtypes without a quantisation scale.
bool fixpipe_converts(DType from, DType to);
/// Whether it does with one.
constexpr bool fixpipe_scales(DType from, DType to) {
  return to == DType::I8 || to == DType::U8 || (from == DType::I32 && to == DType::F16);
}

/// Whether Compare and CompareScalar have this mode for this dtype.
constexpr bool compares(DType dtype, CompareMode mode) {
  return dtype == DType::F16 || dtype == DType::F32 || (dtype == DType::I32 && mode == CompareMode::EQ);
}

inline constexpr DTypes kAtomicDTypes = {DType::I8, DType::I16, DType::I32, DType::F16, DType::BF16, DType::F32};

std::string_view name_of(Rounding rounding);

}  // namespace jumar
