/// Statements. One grammar serves both levels: tile IR may use all of it, and instruction IR has no Map, no Tile and no
/// parallel loop.
#pragma once

#include <array>
#include <string>
#include <variant>
#include <vector>

#include "ir/expr.h"
#include "isa/table.h"
#include "support/source_loc.h"

namespace jumar::ir {

struct Stmt;
using Block = std::vector<Stmt>;

/// One element of a buffer: the target of a store, or where an instruction's operand starts.
struct Element {
  BufferId buffer{};
  std::vector<Expr> indices;  ///< One per axis.
};

/// Binds a variable until the end of the enclosing block. Each variable is bound in one place per kind of core.
struct Let {
  VarId var{};
  Expr value;
};

/// Gives a mutable variable a new value.
struct Assign {
  VarId var{};
  Expr value;
};

/// A store by the scalar unit.
struct Store {
  Element target;
  Expr value;
};

struct If {
  Expr condition;
  Block then_body;
  Block else_body;
};

/// Parallel promises that trips are independent. Pipelined gives the values of Serial, and asks that `stages` trips
/// be in flight at once.
enum class LoopKind : uint8_t { Serial, Parallel, Pipelined };

/// `var` runs from `begin` up to, and without, `end`, in steps of one. The bounds are evaluated once.
struct For {
  VarId var{};
  Expr begin;
  Expr end;
  Block body;
  LoopKind kind = LoopKind::Serial;
  int stages = 0;
};

struct While {
  Expr condition;
  Block body;
};

/// Code for one kind of core. Cube and vector code run side by side, whatever their order in the text.
struct OnCore {
  CoreKind core = CoreKind::Vector;
  Block body;
};

/// Means the same as its body, and stands directly in the body of a For, after all that is not Lagged and after those
/// that lag less. It lets the loop run this part of each trip `trips` trips late.
struct Lagged {
  int trips = 1;
  Block body;
};

/// Formats as C's printf does; the argument's dtype decides its width.
struct Print {
  std::string format;
  std::vector<Expr> args;
};

/// An instruction of the table. GetValue and SetValue are written as Load and Store instead.
struct Instr {
  Op op = Op::PipeBarrier;
  std::vector<Element> operands;
  /// Indexed as in isa/op.h. Undefined means the table's fallback. A Scalar field has the dtype that the table asks
  /// for.
  std::array<Expr, kMaxFields> fields;

  /// The field, or its fallback as a constant.
  Expr field(int index) const;
  template <typename Enum>
  Enum choice(int index) const {
    return static_cast<Enum>(*field(index).as_int());
  }
};

/// `target = value` for every point of a grid, with all of `value` read before anything is written. Every elementwise
/// operation, broadcast, cast, fill, transpose and gather is one of these. Points write different elements.
struct Map {
  struct Axis {
    VarId var{};  ///< Runs from 0.
    Expr extent;
  };
  std::vector<Axis> axes;
  Element target;
  Expr value;
  /// The user named an instruction: a dtype that the chip lacks is an error rather than widened, and a contiguous
  /// operand is passed on even if it is misaligned.
  bool as_written = false;
};

/// A box in a buffer. As in NumPy, an axis without an extent is indexed and does not count towards the region's rank.
struct Region {
  BufferId buffer{};
  std::vector<Expr> origin;   ///< One per axis.
  std::vector<Expr> extents;  ///< One per axis; undefined where the axis is indexed.

  /// The defined extents.
  std::vector<Expr> shape() const;
  Element start() const { return {buffer, origin}; }
};

/// X(kind, name): regions, destination first; arguments.
// clang-format off
#define JUMAR_TILE_KINDS(X) \
  /* dst, src of one rank; optionally a pad value. Moves the smaller extent of each axis, converting by Rint. With */ \
  /* a pad value, a move that falls short of `dst` first fills all of `dst`. Flags: Clip, Relu, Transpose, Atomic. */ \
  X(Copy, "copy") \
  /* dst, src of one rank; `dst` has extent 1 on the axes that are reduced. Flags: Accumulate. */ \
  X(ReduceSum, "reduce_sum") X(ReduceMax, "reduce_max") X(ReduceMin, "reduce_min") X(ReduceProd, "reduce_prod") \
  /* c, a, b of rank 2; a bool `init`, without which it accumulates. `a` and `b` both in L0, or staged from */ \
  /* wherever they are with the handshakes of `gemm_v0`. Flags: Transpose (of a), TransposeB. */ \
  X(Gemm, "gemm") \
  /* mask, a[, b]; a CompareMode[, scalar b]. One bit per element of `a`, lowest first. All contiguous. */ \
  X(CompareBits, "compare_bits") \
  /* dst, mask, a[, b]; [scalar b]. A set bit picks `a`. All contiguous. */ \
  X(SelectBits, "select_bits") \
  /* dst, src; the number of values, and how many to keep. Writes value, index, value, ... in descending order, */ \
  /* with the index as a number of the value's dtype. Both contiguous. */ \
  X(Sort, "sort")
// clang-format on

enum class TileKind : uint8_t {
#define JUMAR_ENUMERATOR(kind, name) kind,
  JUMAR_TILE_KINDS(JUMAR_ENUMERATOR)
#undef JUMAR_ENUMERATOR
};

enum class TileFlag : uint8_t {
  Clip,  ///< The GM side ends where its tensor does.
  Relu,
  Transpose,
  TransposeB,
  Atomic,      ///< Adds to GM.
  Accumulate,  ///< Folds in what `dst` held.
};

/// An operation on whole regions that is not elementwise.
struct Tile {
  TileKind kind = TileKind::Copy;
  std::vector<Region> regions;
  std::vector<Expr> args;
  EnumSet<TileFlag> flags;
};

struct Stmt {
  std::variant<Let, Assign, Store, If, For, While, OnCore, Lagged, Print, Instr, Map, Tile> node;
  SourceLoc loc;

  template <typename Node>
  Node* as() {
    return std::get_if<Node>(&node);
  }
  template <typename Node>
  const Node* as() const {
    return std::get_if<Node>(&node);
  }
};

std::string_view name_of(LoopKind kind);
std::string_view name_of(TileKind kind);
std::string_view name_of(TileFlag flag);
std::optional<TileKind> parse_tile_kind(std::string_view name);
std::optional<TileFlag> parse_tile_flag(std::string_view name);

}  // namespace jumar::ir
