/// A kernel in tile IR, growing as the front end reads a Triton function with one set of arguments.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <set>
#include <string>

#include "passes/lowering/writer.h"
#include "triton/value.h"

namespace jumar::triton {

struct Grid {
  /// Each axis with more than one program has its size as a parameter. These come before the function's own.
  std::array<bool, 3> is_long{};
  /// If not 0, this many blocks take the programs in turn, and there may be any number of programs.
  int blocks = 0;
};

/// An access that could not be one strided copy, and why.
struct SlowPath {
  SourceLoc loc;
  std::string text;
};

/// A block that `tl.dot` has just made.
struct Product {
  ir::Region left;
  ir::Region right;
  EnumSet<ir::TileFlag> flags;
};

/// Refuses the kernel. Python adds the place.
[[noreturn]] void refuse(Code code, std::string message, std::string help);

class Trace {
 public:
  /// What existed at some moment.
  struct Mark {
    size_t variables;
    size_t buffers;
    size_t slow_paths;
  };

  Trace(std::string name, SourceLoc loc, Grid grid, bool multi_buffer);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  ir::Kernel kernel;
  passes::Bounds bounds;
  SourceLoc loc;  ///< Of what is being read.
  std::vector<SlowPath> slow_paths;
  std::map<ir::BufferId, Product> products;
  std::set<ir::BufferId> carried;  ///< The blocks that loops hand from trip to trip.

  // Parameters, each known to the caller by a number of its choosing.

  /// All of a storage. If `has_offset`, a further parameter says at which element the pointer starts.
  Value add_pointer(int argument, const std::string& name, DType dtype, bool has_offset, bool is_exact);
  Value add_scalar(int argument, std::string name, DType dtype);
  Value program_id(int axis) const { return {{}, ids_.at(axis)}; }
  Value num_programs(int axis) const { return {{}, counts_.at(axis)}; }

  /// Asks for the integer parameters behind `expr` to be constants.
  void wish_constant(const ir::Expr& expr);
  void note_write(ir::BufferId tensor) { written_.insert(kernel.root(tensor)); }
  void note_overread(ir::BufferId tensor) { overread_.insert(kernel.root(tensor)); }
  /// Whether a load may also fetch elements that its mask leaves out.
  bool may_overread(ir::BufferId tensor) const { return !exact_.contains(kernel.root(tensor)); }
  /// The arguments with which the function must be read again: integers as constants, and pointers as `is_exact`.
  std::set<int> lessons() const;
  /// Programs must run one after another, if anything reads `result` or if there is none.
  void needs_turns(std::optional<ir::BufferId> result = std::nullopt);

  // Formulas.

  ir::Expr axis(int index) const;
  /// The axis that `expr` is, if it is one.
  std::optional<int> as_axis(const ir::Expr& expr) const;
  bool varies(const ir::Expr& expr) const;
  bool varies_along(const ir::Expr& expr, int index) const;
  /// `expr` at one coordinate for each axis. An undefined coordinate leaves its axis.
  ir::Expr at(const ir::Expr& expr, const Exprs& coordinates) const;
  /// The coordinates that leave a block of this shape as it is.
  Exprs identity(const Shape& shape) const;
  /// Whether an index is never negative, if nothing overflows.
  bool is_natural(const ir::Expr& expr) const;

  Mark mark() const { return {kernel.variables.size(), kernel.buffers.size(), slow_paths.size()}; }
  /// `expr` with the definitions of newer variables written out, as far as they have them.
  ir::Expr unfolded(const ir::Expr& expr, const Mark& since) const;
  bool is_older(const ir::Expr& expr, const Mark& than) const;

  // Code.

  /// Appends to the innermost open block.
  passes::Writer writer() { return {kernel, bounds, options_, open_.back(), loc}; }
  void open(ir::Block block = {}) { open_.push_back(std::move(block)); }
  ir::Block close();

  /// A scalar, computed here unless it is a short sum of products.
  ir::Expr bind(const ir::Expr& scalar);
  /// The result of an operation: computed here if it is data, and otherwise left as a formula.
  Value settle(Value value);
  /// A new buffer for these axes of a block, and the value that reads it.
  std::pair<ir::Region, Value> allocate(const Shape& shape, const Axes& axes, DType dtype);
  /// Computes `value`, which varies along no other axes, into `region`.
  void write(const ir::Region& region, const Axes& axes, const Value& value);
  /// A region that holds `value` with these axes in this order, if it already lies so.
  std::optional<ir::Region> find(const Value& value, const Axes& axes) const;
  ir::Region region_of(const Value& value, const Axes& axes);
  /// As `region_of`, and all of its buffer.
  ir::Region buffer_of(const Value& value, const Axes& axes);
  /// Gives what holds `value` the user's name for it, unless it has one.
  void name(const Value& value, const std::string& name);

  /// The verified kernel. The trace is spent.
  ir::Kernel finish();

 private:
  void start_programs(const Grid& grid);
  void wrap_programs();

  const passes::Options options_;
  std::deque<ir::Block> open_;
  ir::VarId first_axis_{};
  ir::VarId program_{};
  ir::Expr programs_;
  int blocks_ = 0;
  std::array<ir::Expr, 3> ids_;
  std::array<ir::Expr, 3> counts_;

  std::map<ir::VarId, ir::Expr> definitions_;
  std::map<ir::VarId, int> scalar_arguments_;
  std::map<ir::BufferId, int> pointer_arguments_;
  std::set<int> wishes_;
  std::set<ir::BufferId> written_, overread_, exact_, named_, atomic_results_;
  bool takes_turns_ = false;
};

}  // namespace jumar::triton
