/// Where cube and vector code meet in GM, in the form that `assign_cores` leaves.
#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "passes/analysis/bounds.h"

namespace jumar::passes {

/// No stage of a loop lags behind the first by more trips than this. Accesses further apart are not told apart.
inline constexpr int kMaxTotalLag = 6;

/// The GM buffers that both kinds of core use, that one writes, and whose ordering is the compiler's to provide.
std::set<ir::BufferId> shared_buffers(const ir::Kernel& kernel);

struct GlobalAccess {
  ir::BufferId root{};
  ir::Region region;  ///< Holds all that it touches.
  Pipe pipe = Pipe::S;
  bool is_write = false;
};

/// Those of the statement itself, not of the statements inside it.
std::vector<GlobalAccess> global_accesses(const ir::Kernel& kernel, const ir::Stmt& stmt);

/// Tells regions of GM apart, whichever vector core touches them.
class GlobalOverlap {
 public:
  explicit GlobalOverlap(const ir::Kernel& kernel);

  const Bounds& bounds() const { return bounds_; }

  /// Whether two accesses somewhere in one run of `block` conflict.
  bool in_one_run(const GlobalAccess& a, const GlobalAccess& b, const ir::Block& block) const;
  /// Whether `later`, this many trips after `earlier`, conflicts with it. Beyond kMaxTotalLag, in any two trips.
  bool across_trips(const GlobalAccess& earlier, const GlobalAccess& later, const ir::For& loop, int trips) const;

  /// `expr` with the bindings in it replaced by their values, as far as those mean the same everywhere.
  ir::Expr unfolded(const ir::Expr& expr) const;

 private:
  /// Two executions that agree on the variables bound no deeper than `depth`, with `index` advanced by `trips`.
  struct Apart {
    int depth;
    ir::Expr index;
    int trips = 0;
  };

  void scan(const ir::Block& block, int depth);
  void bind(ir::VarId var, int depth);
  bool conflict(const GlobalAccess& a, const GlobalAccess& b, const Apart& apart) const;
  bool are_apart(const ir::Region& a, const ir::Region& b, size_t axis, const Apart& apart) const;
  bool is_fixed(const ir::Expr& expr, int depth) const;

  const ir::Kernel& kernel_;
  const Bounds bounds_;
  std::unordered_map<const ir::Block*, int> block_depths_;
  std::unordered_map<ir::VarId, int> depths_;
  std::unordered_map<ir::VarId, ir::Expr> values_;
};

/// The most trips that a loop can make.
int64_t most_trips(const Bounds& bounds, const ir::For& loop);

/// Whether the script lets a loop be cut into stages, and its bounds mean the same in each.
bool may_be_staged(const ir::Kernel& kernel, const ir::For& loop);

}  // namespace jumar::passes
