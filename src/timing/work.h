/// What the model knows of an instruction: the facts that its time depends on, free of any constant of the chip's.
/// A loop issues the same few over and over, so a trace holds each one once.
#pragma once

#include <compare>
#include <cstdint>

#include "device/observer.h"

namespace jumar::timing {

inline constexpr int kL2LineBytes = 512;

/// The bytes that a transfer touches in GM: `layers` times `count` rows, from `offset` past its operand's address.
struct Rows {
  int64_t offset = 0;
  int64_t bytes = 0;
  int64_t count = 0;
  int64_t stride = 0;
  int64_t layers = 1;
  int64_t layer_stride = 0;

  auto operator<=>(const Rows&) const = default;
};

struct Work {
  Site site = 0;
  uint32_t scalar_ops = 0;
  uint32_t branches = 0;
  Op op = Op::PipeBarrier;
  Pipe pipe = Pipe::S;  ///< That runs it, sets the flag, or is held; All for a full barrier.
  CoreKind core = CoreKind::Vector;
  DType dtype = DType::U8;
  Mem dst = Mem::UB;  ///< Of GetValue, the memory that it reads.
  Mem src = Mem::UB;

  int64_t bytes = 0;  ///< As SiteTime has them.
  int64_t flops = 0;
  int64_t elements = 0;  ///< Of a vector instruction, its active lanes or sorted records.
  int64_t repeats = 0;   ///< Of an Mmad, its products of two fractals.

  bool hf32 = false;

  // Vector instructions: see banks.h.
  int64_t group_conflicts = 0;
  int64_t bank_conflicts = 0;

  // Transfers to or from GM.
  Rows rows;
  int64_t lines = 0;            ///< Of L2, counted once for each row that touches them.
  int64_t straddled_lines = 0;  ///< Those of them that aligned rows would not need.
  int64_t unaligned_rows = 0;   ///< That do not start on a 32-byte boundary.
  bool bypasses_l2 = false;
  bool atomic = false;
  bool misses_cache = false;  ///< Of a scalar access to GM.

  // Flags.
  Pipe peer = Pipe::S;  ///< The pipe at the other end.
  uint8_t flag_id = 0;
  bool between_blocks = false;
  int32_t setters = 0;
  int32_t waiters = 0;

  bool moves_gm() const { return rows.count > 0; }
  auto operator<=>(const Work&) const = default;
};

/// What only the core that runs an instruction knows of it.
struct Circumstances {
  CoreKind core;
  Pipe pipe;
  bool atomic;
  bool misses_cache;
};

/// The operand of a transfer that lies in GM; null if there is none.
inline const Operand* gm_operand(const Instruction& instruction, Pipe pipe) {
  if (pipe == Pipe::V || pipe == Pipe::M || pipe == Pipe::MTE1 || pipe == Pipe::S) return nullptr;
  const Operand& operand = instruction.operands[pipe == Pipe::MTE2 ? 1 : 0];
  return operand.mem == Mem::GM && instruction.op != Op::InitConstValue ? &operand : nullptr;
}

/// Whatever these look at must also go into `key_of`, in keys.h.
Work work_of(const Instruction& instruction, const Circumstances& circumstances);
Work work_of(const device::Control& control, CoreKind core);

}  // namespace jumar::timing
