/// How passes write the code that replaces a statement.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "ir/kernel.h"
#include "passes/analysis/bounds.h"
#include "passes/pass.h"

namespace jumar::passes {

using Exprs = std::vector<ir::Expr>;
using Fields = std::vector<std::pair<int, ir::Expr>>;

/// The id of a flag that `number_flags` has yet to choose.
inline constexpr int64_t kProvisionalFlag = -1;

ir::Instr make_instr(Op op, std::vector<ir::Element> operands, const Fields& fields = {});

template <typename Enum>
ir::Expr choice(Enum value) {
  return static_cast<int64_t>(value);
}

/// Appends statements that all carry one source location. Control flow with constant bounds or tests is resolved on
/// the spot, so one description serves static and symbolic sizes.
class Writer {
 public:
  Writer(ir::Kernel& kernel, Bounds& bounds, const Options& options, ir::Block& out, SourceLoc loc)
      : kernel(kernel), bounds(bounds), options(options), loc(loc), out_(&out) {}

  ir::Kernel& kernel;
  Bounds& bounds;
  const Options& options;
  const SourceLoc loc;

  template <typename Node>
  void emit(Node node) {
    out_->push_back({std::move(node), loc});
  }
  void append(ir::Block block);
  /// What `write` emits, kept aside.
  ir::Block capture(const std::function<void()>& write);

  /// `value`, simplified, and bound to a variable if that saves work.
  ir::Expr let(std::string name, const ir::Expr& value);
  /// A hidden variable that runs from 0 to `extent`.
  ir::VarId axis(const ir::Expr& extent);
  void loop(const ir::Expr& count, const std::function<void(const ir::Expr& index)>& body);
  void loops(const Exprs& counts, const std::function<void(const Exprs& indices)>& body);
  /// Covers `extent` with pieces of at most `step`.
  void chunks(const ir::Expr& extent, int64_t step,
              const std::function<void(const ir::Expr& start, const ir::Expr& size)>& body);
  /// Covers a shape with boxes of at most `elements`, cutting outer axes first and inner ones in multiples of
  /// `quantum`.
  void boxes(const Exprs& shape, int64_t elements, int64_t quantum,
             const std::function<void(const Exprs& start, const Exprs& size)>& body);
  void when(const ir::Expr& condition, const std::function<void()>& then, const std::function<void()>& otherwise = {});

  /// A constant that `extent` never exceeds.
  int64_t limit(const ir::Expr& extent) const { return std::max<int64_t>(bounds.range(extent).max, 0); }

  /// `extent`, known from here on to be at most `most`. Its value is unchanged, so the device still sees an overrun.
  ir::Expr assume_at_most(const ir::Expr& extent, int64_t most);
  /// A region on chip whose run-time extents are known to fit its buffer, so that scratch can be sized by them.
  ir::Region bounded(ir::Region region);

  ir::BufferId scratch(std::string name, DType dtype, const std::vector<int64_t>& shape, Mem mem = Mem::UB);
  /// A UB region of this shape at the start of a scratch buffer whose rows are whole blocks.
  ir::Region scratch_tile(std::string name, DType dtype, const Exprs& shape);

  void instr(Op op, std::vector<ir::Element> operands, const Fields& fields = {});
  /// A set and its wait: later work on `to` starts after earlier work on `from` is done.
  void handshake(Pipe from, Pipe to);
  /// A Map over all of `target`; `value` gets the coordinates within it.
  void assign(const ir::Region& target, const std::function<ir::Expr(const Exprs& at)>& value);
  /// A Map that gives `target` the elements of `source`, converted.
  void assign(const ir::Region& target, const ir::Region& source);
  void fill(const ir::Region& target, const ir::Expr& value);
  ir::Expr read(const ir::Region& region, const Exprs& at) const;
  void copy(ir::Region dst, ir::Region src, EnumSet<ir::TileFlag> flags = {});

  /// Whether the script places its own flags between pipes.
  bool has_manual_sync() const { return !kernel.switches.contains(ir::Switch::AutoSync); }
  /// Writes code that runs partly on `actual`, for a statement that the user's flags treat as running on `expected`.
  void in_place_of(Pipe expected, Pipe actual, const std::function<void()>& write);
  /// Writes scalar code for a statement that the user's flags treat as vector work.
  void on_scalar_unit(const std::function<void()>& write);

  [[noreturn]] void fail(Code code, std::string message, std::string help) const;
  /// "`x_ub`", for messages.
  std::string quoted(ir::BufferId buffer) const;

 private:
  ir::Block* out_;
};

/// Offers every statement, innermost first, to `lower`, which returns false to keep it as it is.
void lower_each(ir::Kernel& kernel, const Options& options, const std::function<bool(ir::Stmt&, Writer&)>& lower);

}  // namespace jumar::passes
