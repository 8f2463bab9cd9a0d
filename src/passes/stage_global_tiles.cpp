#include <algorithm>
#include <set>

#include "ir/queries.h"
#include "passes/analysis/layout.h"
#include "passes/analysis/uses.h"
#include "passes/lowering/maps.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// An access that a copy can make, and the Map axes that walk it, in the buffer's order.
struct Box {
  Region region;
  Exprs at;
};

std::optional<Box> box_of(const Kernel& kernel, const Map& map, const Element& element) {
  const std::vector<VarId> vars = axis_vars(map);
  Box box{{element.buffer}};
  for (const Expr& index : element.indices) {
    const std::optional<Affine> affine = affine_in(index, vars);
    if (!affine) return std::nullopt;
    Expr extent;
    for (size_t axis = 0; axis < vars.size(); ++axis) {
      if (affine->strides[axis] == 0) continue;
      const Expr var = kernel.read(vars[axis]);
      if (affine->strides[axis] != 1 || extent.defined() || std::count(box.at.begin(), box.at.end(), var) > 0)
        return std::nullopt;
      extent = map.axes[axis].extent;
      box.at.push_back(var);
    }
    box.region.origin.push_back(affine->offset);
    box.region.extents.push_back(extent);
  }
  return box;
}

bool is_always_read(const Expr& expr, const Expr& load) {
  const auto last = is_lazy(expr.kind()) ? expr->args.begin() + 1 : expr->args.end();
  return expr == load || std::any_of(expr->args.begin(), last, [&](const Expr& e) { return is_always_read(e, load); });
}

/// A single row or column as a region of rank 2.
Region as_matrix(Region region) {
  for (auto extent = region.extents.rbegin(); extent != region.extents.rend() && region.shape().size() < 2; ++extent) {
    if (!extent->defined()) *extent = 1;
  }
  return region;
}

/// The buffers that only one statement writes.
std::set<BufferId> written_once(const Kernel& kernel) {
  std::set<BufferId> seen, once;
  for_each_reference_in(kernel.body, [&](const Stmt&, const Reference& r) {
    if (r.access == Access::Read) return;
    if (const BufferId root = kernel.root(r.buffer); seen.insert(root).second) {
      once.insert(root);
    } else {
      once.erase(root);
    }
  });
  return once;
}

class Stager {
 public:
  Stager(Writer& writer, const std::set<BufferId>& written_once) : w_(writer), written_once_(written_once) {
    if (w_.kernel.dialect == Dialect::AscendC) flags_.insert(TileFlag::Clip);
  }

  /// Whether a copy that is cut at the tensor's end can bring what a guarded load may want, whatever the guard says.
  bool is_safe_if_clipped(const Map& map, const Element& source) const {
    if (is_in_bounds(w_.kernel, w_.bounds, source.buffer, source.indices)) return true;
    const std::optional<Box> box = box_of(w_.kernel, map, source);
    if (!box) return false;
    for (size_t axis = 0; axis < source.indices.size(); ++axis) {
      const Expr& first = box->region.origin[axis];
      const bool is_cut = box->region.extents[axis].defined();
      if (w_.bounds.range(first).min < 0) return false;
      if (!is_cut && !w_.bounds.proves(less(first, w_.kernel[source.buffer].shape[axis]))) return false;
    }
    return true;
  }

  /// The GM loads of a Map that vary along its axes and can be made whatever the data.
  std::vector<Element> tile_loads(const Map& map) const {
    std::vector<Element> found;
    const std::vector<VarId> vars = axis_vars(map);
    const std::function<void(const Expr&, bool)> search = [&](const Expr& expr, bool guarded) {
      if (expr.kind() == ExprKind::Load && is_global(expr->buffer) && uses_any(expr, vars) &&
          (!guarded || is_safe_if_clipped(map, {expr->buffer, expr->args}))) {
        found.push_back({expr->buffer, expr->args});
      }
      for (size_t i = 0; i < expr->args.size(); ++i) search(expr[i], guarded || (is_lazy(expr.kind()) && i > 0));
    };
    search(map.value, false);
    return found;
  }

  bool is_global(BufferId buffer) const { return w_.kernel.mem(buffer) == Mem::GM; }

  /// A Map that only moves a box to or from a cube buffer, which has no other way to be filled or read.
  bool emit_as_cube_copy(const Map& map) {
    const Expr& source = map.value.kind() == ExprKind::Cast ? map.value[0] : map.value;
    if (source.kind() != ExprKind::Load) return false;
    const auto on_cube = [&](BufferId buffer) { return owner_of(w_.kernel.mem(buffer)) == CoreKind::Cube; };
    const std::optional<Box> to = box_of(w_.kernel, map, map.target);
    const std::optional<Box> from = box_of(w_.kernel, map, {source->buffer, source->args});
    if (!(on_cube(map.target.buffer) || on_cube(source->buffer)) || !to || !from || to->at != from->at) return false;
    if (w_.kernel.dialect == Dialect::AscendC && w_.kernel.mem(map.target.buffer) == Mem::L1 &&
        is_global(source->buffer)) {
      load_matrix(to->region, from->region);
    } else {
      w_.copy(to->region, from->region, flags_);
    }
    return true;
  }

  /// A Map that only moves aligned rows between GM and UB needs no scratch. With manual flags it has to stay vector
  /// work.
  bool emit_as_plain_copy(const Map& map) {
    if (map.value.kind() != ExprKind::Load || w_.has_manual_sync()) return false;
    const std::optional<Box> to = box_of(w_.kernel, map, map.target);
    const std::optional<Box> from = box_of(w_.kernel, map, {map.value->buffer, map.value->args});
    if (!to || !from || to->at != from->at || is_global(map.target.buffer) == is_global(map.value->buffer))
      return false;
    const Region& local = is_global(map.target.buffer) ? from->region : to->region;
    const Buffer& buffer = w_.kernel[local.buffer];
    const auto is_whole_blocks = [&](const Expr& e) { return w_.bounds.is_multiple(e, block_elements(buffer.dtype)); };
    if (to->at.empty() || !local.extents.back().defined() || !is_whole_blocks(local.origin.back()) ||
        !is_whole_blocks(buffer.shape.back()))
      return false;
    w_.copy(to->region, from->region, flags_);
    return true;
  }

  void stage(const Map& map) {
    if (emit_as_plain_copy(map)) return;
    std::vector<Element> accesses = tile_loads(map);
    const bool stores_boxes = !is_global(map.target.buffer) || box_of(w_.kernel, map, map.target);
    const bool loads_boxes =
        std::ranges::all_of(accesses, [&](const Element& e) { return box_of(w_.kernel, map, e).has_value(); });
    if (!stores_boxes || (!loads_boxes && map.axes.size() > 1)) {
      peel_outer_axis(w_, map, [&](const Map& inner) { stage(inner); });
    } else {
      in_pieces(w_, map, [&](Map piece) { stage_piece(std::move(piece)); });
    }
  }

 private:
  /// Upstream makes this loop a copy of the whole L1 tile, whatever its extents, and scripts rely on that: nothing
  /// lands beyond the tile, and what a short tensor leaves of it is zero. A tile with other writers keeps their parts.
  void load_matrix(Region to, Region from) {
    const Exprs tile = w_.kernel[to.buffer].shape;
    auto extent = from.extents.begin();
    for (size_t axis = 0; axis < tile.size(); ++axis) {
      if (!to.extents[axis].defined()) continue;
      extent = std::find_if(extent, from.extents.end(), [](const Expr& e) { return e.defined(); });
      *extent++ = to.extents[axis] = w_.bounds.simplify(max(min(to.extents[axis], tile[axis] - to.origin[axis]), 0));
    }
    Region whole = as_matrix(to), source = as_matrix(from);
    if (tile.size() < 2 || whole.shape() != source.shape() || !written_once_.contains(w_.kernel.root(to.buffer)) ||
        !are_all_zero(to.origin)) {
      return w_.copy(std::move(to), std::move(from), flags_);
    }
    std::copy(tile.end() - 2, tile.end(), whole.extents.end() - 2);
    w_.emit(Tile{.kind = TileKind::Copy,
                 .regions = {std::move(whole), std::move(source)},
                 .args = {constant(w_.kernel[to.buffer].dtype, 0)},
                 .flags = flags_});
  }

  void stage_piece(Map map) {
    for (const Element& source : tile_loads(map)) {
      const Expr wanted = w_.kernel.read(source);
      const std::optional<Box> box = box_of(w_.kernel, map, source);
      if (!box || !contains(map.value, [&](const Expr& e) { return e == wanted; })) continue;
      const Region tile = w_.scratch_tile(w_.kernel[source.buffer].name, wanted.dtype(), box->region.shape());
      w_.copy(tile, box->region, is_always_read(map.value, wanted) ? flags_ : EnumSet<TileFlag>{TileFlag::Clip});
      map.value = rewrite(map.value, [&](const Expr& e) { return e == wanted ? w_.read(tile, box->at) : e; });
    }
    if (!is_global(map.target.buffer)) return w_.emit(std::move(map));
    const Box box = *box_of(w_.kernel, map, map.target);
    const Region tile = w_.scratch_tile(w_.kernel[map.target.buffer].name, map.value.dtype(), box.region.shape());
    map.target = element_in(tile, box.at);
    w_.emit(std::move(map));
    w_.copy(box.region, tile, flags_);
  }

  Writer& w_;
  const std::set<BufferId>& written_once_;
  EnumSet<TileFlag> flags_;
};

/// The tensors whose cached lines the script cannot be expected to drop.
std::set<BufferId> written_unseen(const Kernel& kernel, bool hides_cache) {
  std::set<BufferId> written;
  for_each_reference_in(kernel.body, [&](const Stmt& stmt, const Reference& r) {
    const bool is_unseen = hides_cache || stmt.as<Map>() != nullptr;
    if (is_unseen && r.access != Access::Read && kernel.mem(r.buffer) == Mem::GM) written.insert(kernel.root(r.buffer));
  });
  return written;
}

/// The tensors that Maps refer to more than once.
std::set<BufferId> revisited_by_maps(const Kernel& kernel) {
  std::set<BufferId> seen;
  std::set<BufferId> again;
  for_each_reference_in(kernel.body, [&](const Stmt& stmt, const Reference& r) {
    const BufferId root = kernel.root(r.buffer);
    if (stmt.as<Map>() != nullptr && kernel.mem(root) == Mem::GM && !seen.insert(root).second) again.insert(root);
  });
  return again;
}

/// Drops the scalar unit's cached lines before it reads one of these tensors.
void refresh_scalar_reads(Kernel& kernel, const Options& options, const std::set<BufferId>& written) {
  lower_each(kernel, options, [&](Stmt& stmt, Writer& w) {
    bool may_be_stale = false;
    for_each_reference(
        stmt, [&](const Reference& r) { may_be_stale |= r.by_load && written.contains(kernel.root(r.buffer)); });
    if (may_be_stale) w.instr(Op::CleanDataCache, {});
    return false;
  });
}

}  // namespace

void stage_global_tiles(Kernel& kernel, Context& context) {
  const bool hides_cache = kernel.dialect == Dialect::Npuir;
  const std::set<BufferId> written = written_unseen(kernel, hides_cache);
  const std::set<BufferId> once = written_once(kernel);
  const std::set<BufferId> revisited = revisited_by_maps(kernel);
  lower_each(kernel, context.options, [&](Stmt& stmt, Writer& w) {
    Stager stager(w, once);
    if (const auto* store = stmt.as<Store>();
        store != nullptr && hides_cache && stager.is_global(store->target.buffer)) {
      stager.stage({.target = store->target, .value = store->value});
      return true;
    }
    const auto* map = stmt.as<Map>();
    if (map != nullptr && stager.emit_as_cube_copy(*map)) return true;
    if (map == nullptr || (!stager.is_global(map->target.buffer) && stager.tile_loads(*map).empty())) return false;
    stager.stage(*map);
    // A script's own flags cannot come between the statements of one parallel loop.
    if (w.has_manual_sync() && revisited.contains(kernel.root(map->target.buffer))) {
      w.instr(Op::PipeBarrier, {}, {{barrier::kPipe, choice(Pipe::All)}});
    }
    return true;
  });
  if (!written.empty()) refresh_scalar_reads(kernel, context.options, written);
}

}  // namespace jumar::passes
