#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/stmt.h"

namespace jumar::ir {

struct Variable {
  std::string name;
  DType dtype = DType::I32;
  bool is_mutable = false;
  bool is_hidden = false;  ///< Made by the compiler, so not shown to the user among loop indices.
};

enum class BufferRole : uint8_t {
  Input,      ///< A GM parameter that the caller passes.
  Output,     ///< A GM parameter that the host allocates and returns.
  Workspace,  ///< A GM parameter that the host allocates and drops. The compiler may append some of its own.
  Local,      ///< On chip, declared by the user.
  Transient,  ///< Local, and known to carry no value round the loops that hold all its uses.
  Scratch,    ///< On chip, made by the compiler.
};

struct Buffer {
  std::string name;
  DType dtype = DType::F32;
  std::vector<Expr> shape;  ///< Constant on chip; in GM, expressions of the symbols and scalar parameters.
  BufferRole role = BufferRole::Local;
  std::optional<Mem> mem;  ///< None until `place_buffers` has chosen.
  /// Another view of all that buffer's bytes, with a shape and dtype of its own. Never itself a view. A view has its
  /// root's role and memory, and no address.
  std::optional<BufferId> view_of;
  std::optional<int64_t> address;  ///< In bytes: pinned by the user, or chosen by `plan_memory`.
  SourceLoc loc;
  /// Buffers with one number are the separate lives of one declared buffer, and take turns in its versions.
  std::optional<int> pool;
  bool is_planned = false;  ///< Its address is the compiler's choice.
  bool is_hidden = false;  ///< A workspace that the compiler added, and whose ordering is therefore its own to provide.
  bool bypasses_l2 = false;  ///< Of a tensor: a cache hint, which changes only time.
};

/// The side of the squares that the cube core transposes this dtype in.
constexpr int64_t square_side(DType dtype) { return size_of(dtype) == 1 ? kBlockBytes : kFractalRows; }

constexpr bool is_on_chip(BufferRole role) { return role >= BufferRole::Local; }

enum class Dialect : uint8_t { AscendC, Npuir };

/// What the script asks the compiler to do for it.
enum class Switch : uint8_t {
  AutoSync,       ///< Order the pipes within each core.
  ReuseMemory,    ///< Buffers with disjoint lifetimes may share addresses.
  AutoSplit,      ///< Give statements outside any OnCore to the side that owns their buffers.
  AutoCrossSync,  ///< Order cube and vector cores where they meet in GM.
  HalveTiles,     ///< The code is written for whole tiles, and each of two vector cores is to take half.
  SingleBuffer,   ///< Only a Pipelined loop may give a buffer several versions.
  TrimCores,  ///< A block has only the kinds of core that it uses, and one vector core unless the code has an OnCore.
};

/// What is known to hold of a kernel. Passes declare which facts they need and give, and the verifier checks them.
#define JUMAR_FACTS(X)                                                                                               \
  X(Vectorized, "vectorized")        /* no parallel loop */                                                          \
  X(Placed, "placed")                /* every buffer has a memory */                                                 \
  X(Staged, "staged")                /* no Map writes GM, or reads there what a copy could bring */                  \
  X(Routed, "routed")                /* every copy is along a path of the chip */                                    \
  X(Halved, "halved")                /* Switch::HalveTiles has been carried out */                                   \
  X(CoresAssigned, "cores_assigned") /* what only one kind of core runs is in an OnCore */                           \
  X(Interleaved, "interleaved")      /* the text is a valid order to run cube and vector code in */                  \
  X(Pooled, "pooled")                /* each life of a buffer is a buffer of its own, in a pool */                   \
  X(LagsChosen, "lags_chosen")       /* loops that both kinds of core run have their stages */                       \
  X(CoresOrdered, "cores_ordered")   /* the cross-core flags that the compiler owes are in place */                  \
  X(CoresSplit, "cores_split")       /* the body is at most one OnCore of each kind, and nothing else */             \
  X(Scoped, "scoped")                /* buffers that can be transient are */                                         \
  X(Padded, "padded")                /* UB rows have their final pitch */                                            \
  X(Lowered, "lowered")              /* no Map, Tile or tile-only expression */                                      \
  X(Flat, "flat")                    /* every Element and Load has one index, in elements from its buffer's start */ \
  X(Versioned, "versioned")          /* buffers have their versions, and no pools */                                 \
  X(Skewed, "skewed")                /* no Lagged */                                                                 \
  X(Addressed, "addressed")          /* every on-chip buffer in use has an address */                                \
  X(Synced, "synced")                /* the flags and barriers that the compiler owes are in place */                \
  X(Numbered, "numbered")            /* no flag has a negative, provisional id */

enum class Fact : uint8_t {
#define JUMAR_ENUMERATOR(fact, name) fact,
  JUMAR_FACTS(JUMAR_ENUMERATOR)
#undef JUMAR_ENUMERATOR
};
using Facts = EnumSet<Fact>;

/// Instruction IR: what the executor and the emitter take.
inline constexpr Facts kExecutable = {Fact::CoresSplit, Fact::Lowered, Fact::Flat, Fact::Addressed, Fact::Numbered};

using Param = std::variant<BufferId, VarId>;

struct Kernel {
  std::string name;
  SourceLoc loc;
  Dialect dialect = Dialect::AscendC;
  EnumSet<Switch> switches;
  Facts facts;

  std::vector<Buffer> buffers;
  std::vector<Variable> variables;
  std::vector<Param> params;
  /// Sizes that are bound at each launch, from the first input that has them as a whole axis.
  std::vector<VarId> symbols;

  Expr blocks;           ///< Of the symbols and scalar parameters.
  VarId block_var{};     ///< From 0 to `blocks`, the same on all cores of a block.
  VarId subblock_var{};  ///< Which vector core of the block; 0 on its cube core.
  /// Per block. Once cores are split, a block has a cube core if there is cube code, and this is 0 without vector code.
  int vector_cores = 2;
  Block body;

  /// Adding a buffer or a variable invalidates these references.
  Buffer& operator[](BufferId id) { return buffers[static_cast<size_t>(id)]; }
  const Buffer& operator[](BufferId id) const { return buffers[static_cast<size_t>(id)]; }
  const Variable& operator[](VarId id) const { return variables[static_cast<size_t>(id)]; }

  BufferId add(Buffer buffer);
  VarId add(Variable variable);
  /// A view of `buffer`'s bytes; an equal one is reused.
  BufferId view(BufferId buffer, DType dtype, std::vector<Expr> shape);

  Expr read(VarId id) const { return variable(id, (*this)[id].dtype); }
  Expr read(const Element& element) const {
    return load(element.buffer, (*this)[element.buffer].dtype, element.indices);
  }
  BufferId root(BufferId id) const { return (*this)[id].view_of.value_or(id); }
  Mem mem(BufferId id) const { return (*this)[root(id)].mem.value(); }
  Region whole(BufferId id) const;

  /// Rows and columns of the matrix that the last two axes of a cube buffer form, padded to whole squares.
  std::pair<int64_t, int64_t> padded_matrix(BufferId id) const;
  /// Bytes that an on-chip buffer takes: whole blocks in UB, and padded matrices elsewhere.
  int64_t storage_bytes(BufferId id) const;
  /// The dtype that an instruction's Scalar field must have.
  DType scalar_dtype(const Instr& instr, int field) const;
  /// None if the chip has no such path.
  std::optional<Pipe> pipe(const Instr& instr) const;
};

std::string_view name_of(BufferRole role);
std::string_view name_of(Dialect dialect);
std::string_view name_of(Switch option);
std::string_view name_of(Fact fact);

}  // namespace jumar::ir
