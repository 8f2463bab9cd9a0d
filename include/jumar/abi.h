/// All that a compiled kernel asks of the run-time library, apart from the composed calls that other headers declare.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "isa/op.h"

namespace jumar::abi {

/// These three repeat Mem, DType and Pipe, whose headers are slow to compile. The library asserts that they agree. An
/// instruction on a type that the device lacks is `not-implemented`.
enum class Memory : uint8_t { GM, UB, L1, L0A, L0B, L0C, BT, FB, VR };
enum class Type : uint8_t { Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, I4 };
enum class Pipe : uint8_t { S, V, M, MTE1, MTE2, MTE3, FIX, All };

/// A place in a buffer, and that buffer's bounds, in bytes. On the chip, bounds of 0 mean a raw pointer.
struct Operand {
  Memory memory;
  Type type;
  uint64_t address;
  uint64_t begin;
  uint64_t end;
  bool bypasses_l2;
  uint32_t handle;  ///< Which buffer of a TPipe it is, counted from 1 on each core; 0 for none.
};

/// The handle of a tensor from a TBuf that InitBuffer never saw. Kernels take such tensors and leave them unused.
inline constexpr uint32_t kNoBuffer = UINT32_MAX;

/// A field as isa/op.h numbers it. One that is not given has its fallback, and one that the instruction lacks is
/// dropped.
struct Field {
  int index;
  int64_t value;
};

using Operands = std::initializer_list<Operand>;
using Fields = std::initializer_list<Field>;

/// As `vec::kMaskMode`: the call sets no mask, and runs under the one that the core holds.
inline constexpr int64_t kHeldMask = -1;

struct Value {
  Type type;
  uint64_t bits;
  bool is_text;  ///< `bits` point at a string.
};

/// The mask register, which calls leave for later ones.
struct MaskRegister {
  bool counter = false;  ///< `low` counts elements.
  MaskMode mode = MaskMode::Bits;
  int64_t low = -1;
  int64_t high = -1;
};

/// What a cube core's calls leave for later ones.
struct CubeRegisters {
  struct Map {
    uint16_t height, width;
    uint32_t pads;
  };
  struct Matrices {
    int64_t count = 1, src_stride = 0, dst_stride = 0;
  };

  // For 3-D loads.
  Map maps[2] = {};
  uint64_t pad_value = 0;
  int64_t boundary = 0;
  int64_t load_repeats = 1;
  // For products.
  bool hf32 = false, ties_away = false;
  // For results.
  Matrices matrices;
  uint64_t scale = 0;
  Operand scales = {Memory::FB, Type::U64};
};

/// What each core has of its own. Cores share host threads, so none of this can live in a thread-local variable.
struct CoreState {
  int64_t blocks;
  int64_t block;
  int64_t subblock;
  int64_t subblocks;  ///< Cores of this kind in a block.
  int64_t vectors;    ///< Vector cores in a block.
  bool cube;          ///< Whether this is a cube core.
  bool mixed;         ///< Whether the block has both kinds.
  MaskRegister mask;
  AtomicMode atomic;
  Type atomic_type;
  Type sum_type = Type::F32;         ///< Of what WholeReduceSum last accumulated.
  uint16_t merged[4];                ///< What the latest MrgSort took of each list.
  uint64_t kept;                     ///< By the latest GatherMask.
  uint32_t address_registers[8][8];  ///< Pairs of them hold the lists of a raw TransDataTo5HD.
  const void* outer_site;            ///< Of the composed call under way, if any: see ComposedCall.
  void* pipe;                        ///< The latest TPipe.
  uint8_t* system_workspace;
  uint64_t pad_value;  ///< The bits of SetPadValue.
  bool has_pad_value;
  CubeRegisters cube_registers;
};

/// A kernel library exports one of these as `jumar_entry`. Each slot holds a pointer or a scalar's bits.
using Entry = void(const uint64_t* arguments);

}  // namespace jumar::abi

/// A `site` is a return address in the user's code. Any of these may unwind the kernel when its launch stops.
extern "C" {
jumar::abi::CoreState* jumar_core();
/// Gives the bits that a GetValue read. In a block with both kinds of core, each skips the other's instructions.
uint64_t jumar_issue(const void* site, jumar::Op op, jumar::abi::Operands operands, jumar::abi::Fields fields);

/// Sets the address and bounds of `place` to those of the GM that `pointer`, derived from a kernel argument, is in.
void jumar_locate(const void* pointer, jumar::abi::Operand* place);
/// The value of a raw pointer to `place`. On the chip, its low 32 bits are the address in that memory.
uint64_t jumar_pointer(const jumar::abi::Operand* place);
/// The same, for a reference that auto-sync and the bounds checks know to be an element of this tensor.
void* jumar_element(const void* site, const jumar::abi::Operand* place);

/// The bits at `place` as they are now, for a register that holds an operand. No checker sees the read.
uint64_t jumar_peek(const jumar::abi::Operand* place);

void jumar_print(const char* format, std::initializer_list<jumar::abi::Value> values);
/// Stops the launch: the call uses a feature that Jumar lacks.
[[noreturn]] void jumar_not_implemented(const void* site, const char* feature);
/// Stops the launch with an error. `code` is one of docs/diagnostics.md, and `help` may be null.
[[noreturn]] void jumar_fail(const void* site, const char* code, const char* message, const char* help);
}
