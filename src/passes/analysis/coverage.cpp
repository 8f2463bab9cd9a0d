#include "passes/analysis/coverage.h"

#include <algorithm>

#include "ir/queries.h"
#include "passes/analysis/uses.h"

namespace jumar::passes {

using namespace ir;

bool Coverage::touches(const Stmt& stmt) const { return passes::touches(kernel_, stmt, root_); }

bool Coverage::needs_old_value(const Stmt& stmt) const {
  bool own = false;
  for_each_reference(stmt, [&](const Reference& r) { own |= kernel_.root(r.buffer) == root_; });
  const auto needs = [&](const Block* inner) { return needs_old_value(*inner); };
  return (own || std::ranges::any_of(blocks_of(stmt), needs)) && !overwrites(stmt);
}

bool Coverage::needs_old_value(const Block& block) const {
  for (const Stmt& stmt : block) {
    if (!touches(stmt)) continue;
    if (overwrites(stmt)) return false;
    if (needs_old_value(stmt)) return true;
  }
  return false;
}

/// `sweeps` are the loops between the statement that was asked about and this one.
bool Coverage::overwrites(const Stmt& stmt, Sweeps sweeps, bool first_trip_only) const {
  const auto first_in = [&](const Block& body) {
    const auto first = std::ranges::find_if(body, [&](const Stmt& s) { return touches(s); });
    return first != body.end() && overwrites(*first, sweeps, first_trip_only);
  };
  bool is_read = false;
  for_each_reference(stmt, [&](const Reference& r) { is_read |= r.by_load && kernel_.root(r.buffer) == root_; });
  if (is_read) return false;
  if (const auto* side = stmt.as<OnCore>()) return first_in(side->body);
  if (const auto* loop = stmt.as<For>()) {
    sweeps.push_back(loop);
    return bounds_.proves(less(loop->begin, loop->end)) && first_in(loop->body);
  }
  if (const auto* branch = stmt.as<If>()) {
    if (first_in(branch->then_body) && first_in(branch->else_body)) return true;
    const Expr at_first = on_first_trip(branch->condition, sweeps);
    first_trip_only = true;
    return at_first.as_int() && first_in(at_first.is(1) ? branch->then_body : branch->else_body);
  }
  if (const Tile* gemm = as_tile(stmt, TileKind::Gemm); gemm != nullptr && !gemm->args[0].is(1)) {
    if (kernel_.root(gemm->regions[0].buffer) != root_) return false;
    // A loop that picks the result is walked in full; the others need only start by overwriting it.
    Sweeps others = sweeps;
    const auto picks = [&](const For* loop) {
      return std::ranges::any_of(gemm->regions[0].origin, [&](const Expr& e) { return uses(e, loop->var); });
    };
    std::erase_if(others, picks);
    if (!on_first_trip(gemm->args[0], others).is(1)) return false;
  } else if (reads(kernel_, stmt, root_)) {
    return false;
  }
  if (first_trip_only) sweeps.clear();
  if (const auto* tile = stmt.as<Tile>()) return covers(written_by(*tile), sweeps);
  if (const auto* map = stmt.as<Map>()) return covers(passes::written_by(*map), sweeps);
  const auto* store = stmt.as<Store>();
  return store != nullptr && covers(passes::written_by(Map{{}, store->target}), sweeps);
}

Expr Coverage::on_first_trip(Expr expr, const Sweeps& sweeps) const {
  for (auto loop = sweeps.rbegin(); loop != sweeps.rend(); ++loop)
    expr = ir::substitute(expr, (*loop)->var, (*loop)->begin);
  return bounds_.simplify(expr);
}

/// The destination, cut to what the operands give it.
Region Coverage::written_by(const Tile& tile) const {
  Region dst = tile.regions[0];
  if (leeway_ == Leeway::TailsAndSlices) return dst;
  std::vector<Expr> given = dst.shape();
  if (tile.kind == TileKind::Copy && tile.args.empty()) {
    const bool may_clip = tile.flags.contains(TileFlag::Clip) && leeway_ == Leeway::None;
    // A load into L0 takes its size from the destination.
    const bool fills = kernel_.mem(dst.buffer) == Mem::L0A || kernel_.mem(dst.buffer) == Mem::L0B;
    if (!fills) given = may_clip ? std::vector<Expr>(given.size(), 0) : tile.regions[1].shape();
  } else if (tile.kind == TileKind::Gemm) {
    given = {tile.regions[1].shape()[tile.flags.contains(TileFlag::Transpose) ? 1 : 0],
             tile.regions[2].shape()[tile.flags.contains(TileFlag::TransposeB) ? 0 : 1]};
  } else if (tile.kind >= TileKind::CompareBits) {
    given.assign(given.size(), 0);
  }
  auto next = given.begin();
  for (Expr& extent : dst.extents) {
    if (extent.defined()) extent = min(extent, *next++);
  }
  return dst;
}

bool Coverage::covers(const Region& written, const Sweeps& sweeps) const {
  const std::vector<Expr>& shape = kernel_[written.buffer].shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Expr& origin = written.origin[axis];
    Expr extent = written.extents[axis].defined() ? written.extents[axis] : Expr(1);
    const auto walker = std::ranges::find_if(
        sweeps, [&](const For* loop) { return loop->begin.is(0) && origin == kernel_.read(loop->var); });
    if (walker != sweeps.end() && std::ranges::count(written.origin, origin) == 1 && extent.is(1) &&
        keeps_to_slice((*walker)->body, written, axis)) {
      extent = (*walker)->end;
    } else if (leeway_ == Leeway::TailsAndSlices && extent.is(1) && is_stable(kernel_, origin) &&
               keeps_to_slice(kernel_.body, written, axis)) {
      continue;
    } else if (!origin.is(0)) {
      return false;
    }
    const Range length = bounds_.range(extent);
    if ((leeway_ == Leeway::None ? length.min : length.max) < *shape[axis].as_int()) return false;
  }
  return true;
}

/// Whether all uses in `code` pick the same one slice on this axis as `written` does.
bool Coverage::keeps_to_slice(const Block& code, const Region& written, size_t axis) const {
  bool always = true;
  for_each_reference_in(code, [&](const Stmt& stmt, const Reference& r) {
    if (kernel_.root(r.buffer) != root_) return;
    always &= r.buffer == written.buffer && r.indices[axis] == written.origin[axis] && stmt.as<Instr>() == nullptr;
    if (const auto* tile = stmt.as<Tile>()) {
      for (const Region& region : tile->regions)
        always &= region.buffer != written.buffer || !region.extents[axis].defined() || region.extents[axis].is(1);
    }
  });
  return always;
}

}  // namespace jumar::passes
