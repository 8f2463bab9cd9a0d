#include <algorithm>
#include <map>

#include "passes/analysis/bounds.h"
#include "passes/analysis/uses.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

class TransientFinder {
 public:
  TransientFinder(const Kernel& kernel, const Bounds& bounds, BufferId root)
      : kernel_(kernel), bounds_(bounds), root_(root) {}

  /// Whether the innermost block that holds all uses starts by giving the buffer a value that owes nothing to the past.
  bool is_transient(const Block& block) const {
    const auto touching = [&](const Stmt& stmt) { return touches(kernel_, stmt, root_); };
    const auto first = std::find_if(block.begin(), block.end(), touching);
    if (first == block.end()) return false;
    if (std::none_of(first + 1, block.end(), touching)) {
      std::vector<const Block*> inner = blocks_of(*first);
      std::erase_if(inner, [&](const Block* body) { return std::none_of(body->begin(), body->end(), touching); });
      if (inner.size() == 1) return is_transient(*inner.front());
    }
    return overwrites(*first, {});
  }

 private:
  /// `sweeps` are the loops between the block and this statement.
  bool overwrites(const Stmt& stmt, std::vector<const For*> sweeps) const {
    const auto first_in = [&](const Block& body) {
      const auto first =
          std::find_if(body.begin(), body.end(), [&](const Stmt& s) { return touches(kernel_, s, root_); });
      return first != body.end() && overwrites(*first, sweeps);
    };
    if (const auto* loop = stmt.as<For>()) {
      sweeps.push_back(loop);
      return bounds_.proves(less(loop->begin, loop->end)) && first_in(loop->body);
    }
    if (const auto* branch = stmt.as<If>()) {
      const Expr at_first = on_first_trip(branch->condition, sweeps);
      return (at_first.is(0) || first_in(branch->then_body)) && (at_first.is(1) || first_in(branch->else_body));
    }
    const auto* tile = stmt.as<Tile>();
    const bool initialises = as_tile(stmt, TileKind::Gemm) != nullptr && on_first_trip(tile->args[0], sweeps).is(1);
    if (reads(kernel_, stmt, root_) && !initialises) return false;

    std::vector<Map::Axis> walkers;
    for (const For* loop : sweeps) {
      if (loop->begin.is(0)) walkers.push_back({loop->var, loop->end});
    }
    if (tile != nullptr) return covers(tile->regions[0].start(), tile->regions[0].extents, walkers);
    if (const auto* store = stmt.as<Store>()) return covers(store->target, {}, walkers);
    const auto* map = stmt.as<Map>();
    if (map == nullptr) return false;
    walkers.insert(walkers.end(), map->axes.begin(), map->axes.end());
    return covers(map->target, {}, walkers);
  }

  Expr on_first_trip(Expr expr, const std::vector<const For*>& sweeps) const {
    for (auto loop = sweeps.rbegin(); loop != sweeps.rend(); ++loop)
      expr = ir::substitute(expr, (*loop)->var, (*loop)->begin);
    return bounds_.simplify(expr);
  }

  /// A tail, whose extent is known only at run time, counts as whole: the rest of the tile is junk from then on.
  bool covers(const Element& start, const std::vector<Expr>& extents, const std::vector<Map::Axis>& walkers) const {
    const std::vector<Expr>& shape = kernel_[start.buffer].shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Expr extent = axis < extents.size() && extents[axis].defined() ? extents[axis] : Expr(1);
      const auto walker = std::find_if(walkers.begin(), walkers.end(),
                                       [&](const Map::Axis& w) { return start.indices[axis] == kernel_.read(w.var); });
      if (walker != walkers.end()) {
        extent = walker->extent;
      } else if (extent.is(1) && is_always_indexed_by(start, axis)) {
        continue;
      } else if (!start.indices[axis].is(0)) {
        return false;
      }
      if (bounds_.range(extent).max < *shape[axis].as_int()) return false;
    }
    return true;
  }

  /// Whether all uses pick the same slice on this axis, as those of a double buffer do within one trip.
  bool is_always_indexed_by(const Element& start, size_t axis) const {
    bool always = is_stable(kernel_, start.indices[axis]);
    for_each_reference_in(kernel_.body, [&](const Stmt& stmt, const Reference& r) {
      if (kernel_.root(r.buffer) != root_) return;
      always &= r.buffer == start.buffer && r.indices[axis] == start.indices[axis] && stmt.as<Instr>() == nullptr;
      if (const auto* tile = stmt.as<Tile>()) {
        for (const Region& region : tile->regions)
          always &= region.buffer != start.buffer || !region.extents[axis].defined();
      }
    });
    return always;
  }

  const Kernel& kernel_;
  const Bounds& bounds_;
  const BufferId root_;
};

}  // namespace

void find_transients(Kernel& kernel, Context& /*context*/) {
  const Bounds bounds(kernel);
  for (size_t i = 0; i < kernel.buffers.size(); ++i) {
    Buffer& buffer = kernel.buffers[i];
    if (buffer.role != BufferRole::Local || buffer.view_of) continue;
    if (TransientFinder(kernel, bounds, static_cast<BufferId>(i)).is_transient(kernel.body))
      buffer.role = BufferRole::Transient;
  }
  for (Buffer& buffer : kernel.buffers) {
    if (buffer.view_of) buffer.role = kernel[*buffer.view_of].role;
  }
}

}  // namespace jumar::passes
