#include <algorithm>
#include <set>

#include "passes/analysis/layout.h"
#include "passes/analysis/uses.h"
#include "passes/lowering/writer.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// A reference to a buffer that is to be halved is fine if it walks the first axis whole, or indexes it by the variable
/// of a loop over it. That Map axis, region axis or loop is then shared out.
class Halver {
 public:
  explicit Halver(Kernel& kernel) : kernel_(kernel) {
    for (size_t i = 0; i < kernel.buffers.size(); ++i) {
      const auto id = static_cast<BufferId>(i);
      if (kernel.mem(id) == Mem::UB && !kernel[id].view_of) halved_.insert(id);
    }
  }

  void run() {
    for (size_t before = 0; before != halved_.size() + 1;) {
      before = halved_.size() + 1;
      check(kernel_.body, nullptr);
    }
    share(kernel_.body);
    for (size_t i = 0; i < kernel_.buffers.size(); ++i) {
      Buffer& buffer = kernel_.buffers[i];
      if (is_halved(static_cast<BufferId>(i)) && !buffer.shape.empty()) buffer.shape[0] = max(buffer.shape[0] / 2, 1);
    }
  }

 private:
  bool is_halved(BufferId buffer) const { return halved_.contains(kernel_.root(buffer)); }
  void keep_whole(BufferId buffer) { halved_.erase(kernel_.root(buffer)); }

  bool walks_rows(BufferId buffer, const Exprs& indices, VarId var, const Expr& extent) const {
    const Exprs& shape = kernel_[buffer].shape;
    return !shape.empty() && (shape[0] % 2).is(0) && indices[0] == kernel_.read(var) && extent == shape[0] &&
           std::none_of(indices.begin() + 1, indices.end(), [&](const Expr& e) { return uses(e, var); });
  }

  bool spans_rows(const Region& region) const {
    const Exprs& shape = kernel_[region.buffer].shape;
    return !shape.empty() && (shape[0] % 2).is(0) && region.origin[0].is(0) && region.extents[0] == shape[0];
  }

  /// Whether a loop indexes the first axis of some halved buffer, and holds no work of the cube core.
  bool is_row_loop(const Stmt& stmt) const {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr || !loop->begin.is(0)) return false;
    bool indexes_rows = false;
    bool has_cube_work = false;
    for_each_reference_in(loop->body, [&](const Stmt&, const Reference& r) {
      indexes_rows |= is_halved(r.buffer) && walks_rows(r.buffer, r.indices, loop->var, loop->end);
      has_cube_work |= owner_of(kernel_.mem(r.buffer)) == CoreKind::Cube;
    });
    return indexes_rows && !has_cube_work;
  }

  /// The Map axis that walks the first axis of a halved target.
  const Map::Axis* row_axis(const Map& map) const {
    const auto axis = std::ranges::find_if(map.axes, [&](const Map::Axis& a) {
      return is_halved(map.target.buffer) && walks_rows(map.target.buffer, map.target.indices, a.var, a.extent);
    });
    return axis == map.axes.end() ? nullptr : &*axis;
  }

  /// Whether all the UB regions of a tile operation can be cut along their first axes alike.
  bool is_row_wise(const Tile& tile) const {
    const bool all_rows = std::ranges::all_of(tile.regions, [&](const Region& region) {
      return kernel_.mem(region.buffer) == Mem::GM || (is_halved(region.buffer) && spans_rows(region));
    });
    if (tile.kind == TileKind::Sort || !all_rows) return false;
    const bool flat = tile.kind == TileKind::CompareBits || tile.kind == TileKind::SelectBits;
    return flat || tile.regions[0].shape()[0] == tile.regions[1].shape()[0];
  }

  void check(const Block& block, const Stmt* row_loop) {
    for (const Stmt& stmt : block) {
      const auto* map = stmt.as<Map>();
      const auto* tile = stmt.as<Tile>();
      const Map::Axis* axis = map != nullptr ? row_axis(*map) : nullptr;
      const bool row_wise = tile != nullptr && is_row_wise(*tile);
      for_each_reference(stmt, [&](const Reference& r) {
        if (row_loop != nullptr) return check_in_row_loop(*row_loop, r);
        if (axis != nullptr ? !walks_rows(r.buffer, r.indices, axis->var, axis->extent) : !row_wise || r.by_load)
          keep_whole(r.buffer);
      });
      const Stmt* inner_loop = row_loop == nullptr && is_row_loop(stmt) ? &stmt : row_loop;
      for (const Block* inner : blocks_of(stmt)) check(*inner, inner_loop);
    }
  }

  void check_in_row_loop(const Stmt& stmt, const Reference& reference) {
    const For& loop = *stmt.as<For>();
    if (is_halved(reference.buffer) && walks_rows(reference.buffer, reference.indices, loop.var, loop.end)) return;
    keep_whole(reference.buffer);
    if (reference.access == Access::Read || kernel_.mem(reference.buffer) != Mem::UB) return;
    // A whole buffer that outlives the loop needs every trip on both cores.
    const BufferId root = kernel_.root(reference.buffer);
    if (count_references(kernel_, stmt)[root] == count_references(kernel_, kernel_.body)[root]) return;
    for_each_reference_in(stmt, [&](const Stmt&, const Reference& r) { keep_whole(r.buffer); });
  }

  Expr first_row(const Expr& half) const { return kernel_.read(kernel_.subblock_var) * half; }

  /// `var` now counts this core's rows: it stays as the first index of halved buffers and is shifted everywhere else.
  void shift(Stmt& stmt, VarId var, const Expr& half) const {
    const Expr local = kernel_.read(var);
    const Expr global = local + first_row(half);
    const auto restore = [&](BufferId buffer, Exprs& indices) {
      if (is_halved(buffer) && indices[0] == global) indices[0] = local;
    };
    for_each_expr(stmt, [&](Expr& root) {
      root = rewrite(ir::substitute(root, var, global), [&](const Expr& e) {
        if (e.kind() != ExprKind::Load || !is_halved(e->buffer)) return e;
        Exprs indices = e->args;
        restore(e->buffer, indices);
        return with_args(e, std::move(indices));
      });
    });
    for_each_reference(stmt, [&](const Reference& r) {
      if (!r.by_load) restore(r.buffer, const_cast<Exprs&>(r.indices));
    });
  }

  void share_tile(Tile& tile) const {
    for (Region& region : tile.regions) {
      const auto axis =
          std::ranges::find_if(region.extents, [](const Expr& e) { return e.defined(); }) - region.extents.begin();
      region.extents[axis] = region.extents[axis] / 2;
      if (!is_halved(region.buffer)) region.origin[axis] = region.origin[axis] + first_row(region.extents[axis]);
    }
  }

  void share(Block& block) {
    for (Stmt& stmt : block) {
      auto* map = stmt.as<Map>();
      auto* tile = stmt.as<Tile>();
      if (is_row_loop(stmt)) {
        For& loop = *stmt.as<For>();
        loop.end = loop.end / 2;
        for_each_stmt(loop.body, [&](Stmt& inner) { shift(inner, loop.var, loop.end); });
      } else if (const Map::Axis* rows = map != nullptr ? row_axis(*map) : nullptr) {
        Map::Axis& axis = map->axes[rows - map->axes.data()];
        axis.extent = axis.extent / 2;
        // A cut within a block of a source that stays whole is not the script's fault.
        const auto stays_whole = [&](const Expr& e) { return e.kind() == ExprKind::Load && !is_halved(e->buffer); };
        if (!(axis.extent % kBlockBytes).is(0) && contains(map->value, stays_whole)) map->as_written = false;
        shift(stmt, axis.var, Expr(axis.extent));
      } else if (tile != nullptr && is_row_wise(*tile)) {
        share_tile(*tile);
      } else if (tile != nullptr && tile->flags.contains(TileFlag::Atomic) &&
                 kernel_.mem(tile->regions[1].buffer) == Mem::UB) {
        stmt = {If{equal(kernel_.read(kernel_.subblock_var), 0), {stmt}}, stmt.loc};
      } else {
        for (Block* inner : blocks_of(stmt)) share(*inner);
      }
    }
  }

  Kernel& kernel_;
  std::set<BufferId> halved_;
};

}  // namespace

void halve_tiles(Kernel& kernel, Context& /*context*/) {
  if (kernel.switches.contains(Switch::HalveTiles)) Halver(kernel).run();
}

}  // namespace jumar::passes
