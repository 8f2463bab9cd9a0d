/// All that a compiled kernel asks of the run-time library.
#pragma once

#include <cstddef>
#include <cstdint>

#include "isa/op.h"

namespace jumar::abi {

/// These three repeat Mem, DType and Pipe, whose headers are slow to compile. The library asserts that they agree.
enum class Memory : uint8_t { GM, UB, L1, L0A, L0B, L0C };
enum class Type : uint8_t { Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32 };
enum class Pipe : uint8_t { S, V, M, MTE1, MTE2, MTE3, FIX, All };

/// A place in a buffer, and that buffer's bounds, in bytes.
struct Operand {
  Memory memory;
  Type type;
  uint64_t address;
  uint64_t begin;
  uint64_t end;
};

/// A field as isa/op.h numbers it. One that is not given has its fallback, and one that the instruction lacks is
/// dropped.
struct Field {
  int index;
  int64_t value;
};

/// As `vec::kMaskMode`: the call sets no mask, and runs under the one that the core holds.
inline constexpr int64_t kHeldMask = -1;

struct Value {
  Type type;
  uint64_t bits;
};

/// The mask register, which calls leave for later ones.
struct MaskRegister {
  bool counter = false;  ///< `low` counts elements.
  MaskMode mode = MaskMode::Bits;
  int64_t low = -1;
  int64_t high = -1;
};

/// What each core has of its own. Cores share host threads, so none of this can live in a thread-local variable.
struct CoreState {
  int64_t blocks;
  int64_t block;
  int64_t subblock;
  int64_t subblocks;  ///< Cores of this kind in a block.
  MaskRegister mask;
  bool atomic;  ///< Whether an atomic mode is on.
};

/// A kernel library exports one of these as `jumar_entry`. Each slot holds a pointer or a scalar's bits.
using Entry = void(const uint64_t* arguments);

}  // namespace jumar::abi

/// A `site` is a return address in the user's code. Any of these may unwind the kernel when its launch stops.
extern "C" {
jumar::abi::CoreState* jumar_core();
/// The place in GM that a pointer derived from a kernel argument stands for.
void jumar_locate(const void* pointer, jumar::abi::Operand* place);
/// Gives the bits that a GetValue read.
uint64_t jumar_issue(const void* site, jumar::Op op, const jumar::abi::Operand* operands, size_t operand_count,
                     const jumar::abi::Field* fields, size_t field_count);
void jumar_print(const char* format, const jumar::abi::Value* values, size_t count);
/// Stops the launch: the call uses a feature that Jumar lacks.
[[noreturn]] void jumar_not_implemented(const void* site, const char* feature);
}
