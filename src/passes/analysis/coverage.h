/// Whether code ends the value that an on-chip buffer held, or may need it.
#pragma once

#include <vector>

#include "passes/analysis/bounds.h"

namespace jumar::passes {

/// What counts as writing all of a buffer.
enum class Leeway : uint8_t {
  None,
  Tails,           ///< An extent that is known only at run time: the rest of the tile is junk from then on.
  TailsAndSlices,  ///< Also the one slice that all uses pick, as those of a double buffer do within a trip.
};

class Coverage {
 public:
  Coverage(const ir::Kernel& kernel, const Bounds& bounds, ir::BufferId root, Leeway leeway)
      : kernel_(kernel), bounds_(bounds), root_(root), leeway_(leeway) {}

  bool touches(const ir::Stmt& stmt) const;
  /// Whether the statement certainly gives the buffer a value that owes nothing to the past.
  bool overwrites(const ir::Stmt& stmt) const { return overwrites(stmt, {}, false); }
  /// Whether what the buffer held before may matter to this code. Writing only a part counts.
  bool needs_old_value(const ir::Stmt& stmt) const;
  bool needs_old_value(const ir::Block& block) const;

 private:
  using Sweeps = std::vector<const ir::For*>;

  bool overwrites(const ir::Stmt& stmt, Sweeps sweeps, bool first_trip_only) const;
  ir::Expr on_first_trip(ir::Expr expr, const Sweeps& sweeps) const;
  ir::Region written_by(const ir::Tile& tile) const;
  bool covers(const ir::Region& written, const Sweeps& sweeps) const;
  bool keeps_to_slice(const ir::Block& code, const ir::Region& written, size_t axis) const;

  const ir::Kernel& kernel_;
  const Bounds& bounds_;
  const ir::BufferId root_;
  const Leeway leeway_;
};

}  // namespace jumar::passes
