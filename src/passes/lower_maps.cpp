#include <algorithm>
#include <numeric>

#include "passes/analysis/layout.h"
#include "passes/analysis/uses.h"
#include "passes/lowering/evaluator.h"
#include "passes/passes.h"
#include "support/text.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// A Map whose UB accesses are offsets.
struct FlatMap {
  std::vector<Map::Axis> axes;
  BufferId buffer;
  Expr offset;
  Expr value;
  bool as_written;

  std::vector<VarId> vars() const { return axis_vars({.axes = axes}); }
  void replace(VarId var, const Expr& by) {
    offset = ir::substitute(offset, var, by);
    value = ir::substitute(value, var, by);
  }
};

/// Rows of temporaries are whole blocks in the narrowest dtype. Conditions are masks and do not count.
int64_t lane_quantum(const Expr& value) {
  const bool has_bytes = size_of(value.dtype()) == 1 || contains(value, [](const Expr& e) {
                           const bool compares_conditions = is_comparison(e.kind()) && e[0].dtype() == DType::Bool;
                           return compares_conditions ||
                                  (size_of(e.dtype()) == 1 && (e.dtype() != DType::Bool || e.kind() == ExprKind::Load));
                         });
  return block_elements(has_bytes ? DType::U8 : DType::F16);
}

Expr scalarised(Writer& w, const Expr& expr) {
  return Evaluator(w, std::nullopt, w.axis(1), {1, 1}, kBlockBytes).scalarised(expr);
}

class MapLowering {
 public:
  explicit MapLowering(Writer& writer) : w_(writer) {}

  void lower(const Map& map) {
    FlatMap flat{{}, map.target.buffer, offset_in(map.target.buffer, map.target.indices), map.value, map.as_written};
    flat.value = rewrite(map.value, [&](const Expr& e) {
      if (e.kind() != ExprKind::Load || w_.kernel.mem(e->buffer) != Mem::UB) return e;
      return w_.kernel.read(element_at(w_.kernel, e->buffer, offset_in(e->buffer, e->args)));
    });
    for (const auto& [var, extent] : map.axes) {
      const Expr size = w_.let("extent", cast(DType::I32, extent));
      if (w_.limit(size) == 0) return;
      // A variable of its own, since another Map may share this one with a wider range.
      if (!size.is(1)) flat.axes.push_back({w_.axis(size), size});
      flat.replace(var, size.is(1) ? Expr(0) : w_.kernel.read(flat.axes.back().var));
    }
    flat.value = hoist_scalar_reads(flat.value, flat.vars());
    if (!reads_what_it_overwrites(flat)) return lower_flat(std::move(flat));

    Exprs shape;
    Exprs at;
    for (const auto& [var, extent] : flat.axes) {
      shape.push_back(extent);
      at.push_back(w_.kernel.read(var));
    }
    const Element kept = element_in(w_.scratch_tile("result", flat.value.dtype(), shape), at);
    const Expr offset = offset_in(kept.buffer, kept.indices);
    lower_flat({flat.axes, kept.buffer, offset, flat.value, flat.as_written});
    lower_flat({flat.axes, flat.buffer, flat.offset, w_.kernel.read(element_at(w_.kernel, kept.buffer, offset)),
                flat.as_written});
  }

 private:
  Expr offset_in(BufferId buffer, const Exprs& indices) const {
    return linearize_index(offset_of(w_.kernel[buffer], indices)).to_expr();
  }

  /// Reads single elements once, before anything is written.
  Expr hoist_scalar_reads(const Expr& expr, const std::vector<VarId>& vars) {
    if (!has_load(expr) || vars.empty()) return expr;
    if (!uses_any(expr, vars)) return w_.let("scalar", scalarised(w_, expr));
    Exprs args = expr->args;
    const bool lazy = expr.kind() == ExprKind::Select || expr.kind() == ExprKind::And || expr.kind() == ExprKind::Or;
    for (size_t i = 0; i < (lazy ? 1 : args.size()); ++i) args[i] = hoist_scalar_reads(args[i], vars);
    return with_args(expr, std::move(args));
  }

  bool reads_what_it_overwrites(const FlatMap& map) const {
    const std::vector<VarId> vars = map.vars();
    const std::optional<Affine> target = affine_in(map.offset, vars);
    const int64_t size = size_of(w_.kernel[map.buffer].dtype);
    return !vars.empty() && contains(map.value, [&](const Expr& e) {
      if (e.kind() != ExprKind::Load || w_.kernel.root(e->buffer) != w_.kernel.root(map.buffer)) return false;
      const Expr offset = offset_of(w_.kernel[e->buffer], e->args);
      const Range read = w_.bounds.range(offset * size_of(e.dtype()));
      const Range written = w_.bounds.range(map.offset * size);
      if (read.max + size_of(e.dtype()) <= written.min || written.max + size <= read.min) return false;
      const std::optional<Affine> source = affine_in(offset, vars);
      if (!source || !target || source->strides != target->strides || size_of(e.dtype()) != size) return true;
      // The same walk from another start: harmless if it is the very same elements or none of them.
      const Range walk = w_.bounds.range(w_.bounds.simplify(map.offset - target->offset));
      const Linear apart = linearize_index(source->offset - target->offset);
      int64_t step = apart.constant;
      for (const Linear::Term& term : apart.terms) step = std::gcd(step, term.factor);
      return step != 0 && std::abs(step) <= walk.max - walk.min;
    });
  }

  /// Whether stepping `outer` is the same, in every use, as stepping `inner` through its whole extent.
  bool can_merge(const FlatMap& map, const Map::Axis& outer, const Map::Axis& inner) const {
    const std::optional<int64_t> extent = inner.extent.as_int();
    const std::vector<VarId> pair = {outer.var, inner.var};
    const auto chains = [&](const Expr& offset) {
      const std::optional<Affine> affine = affine_in(offset, pair);
      return affine && affine->strides[0] == affine->strides[1] * *extent;
    };
    const std::function<bool(const Expr&)> merges = [&](const Expr& e) {
      if (!uses_any(e, pair) || (e.dtype() == DType::I32 && chains(e))) return true;
      if (e.kind() == ExprKind::Var || (e.kind() == ExprKind::Load && w_.kernel.mem(e->buffer) != Mem::UB))
        return false;
      return std::all_of(e->args.begin(), e->args.end(), merges);
    };
    return extent && merges(map.offset) && merges(map.value);
  }

  void lower_flat(FlatMap map) {
    if (const std::optional<Affine> target = affine_in(map.offset, map.vars())) {
      // The axis along which the target is contiguous becomes the lanes.
      const auto unit = std::find(target->strides.begin(), target->strides.end(), 1) - target->strides.begin();
      if (unit < std::ssize(map.axes))
        std::rotate(map.axes.begin() + unit, map.axes.begin() + unit + 1, map.axes.end());
    }
    for (size_t inner = map.axes.size(); inner-- > 1;) {
      const Map::Axis outer = map.axes[inner - 1];
      if (!can_merge(map, outer, map.axes[inner])) continue;
      const Expr extent = outer.extent * map.axes[inner].extent;
      const Map::Axis merged{w_.axis(extent), extent};
      map.replace(outer.var, 0);
      map.replace(map.axes[inner].var, w_.kernel.read(merged.var));
      map.axes.erase(map.axes.begin() + static_cast<ptrdiff_t>(inner));
      map.axes[inner - 1] = merged;
    }
    lower_outer_axes(std::move(map));
  }

  void lower_outer_axes(FlatMap map) {
    if (map.axes.empty()) {
      const Expr value = scalarised(w_, map.value);
      const Store store{element_at(w_.kernel, map.buffer, scalarised(w_, map.offset)), value};
      return w_.options.strict ? w_.in_place_of(Pipe::V, Pipe::S, [&] { w_.emit(store); }) : w_.emit(store);
    }
    if (map.axes.size() <= 2) return lower_plane(map);
    const Map::Axis outer = map.axes.front();
    map.axes.erase(map.axes.begin());
    w_.loop(outer.extent, [&](const Expr& index) {
      FlatMap plane = map;
      plane.replace(outer.var, index);
      lower_outer_axes(std::move(plane));
    });
  }

  void evaluate(const FlatMap& map) {
    const bool has_rows = map.axes.size() == 2;
    Evaluator(w_, has_rows ? std::optional(map.axes[0].var) : std::nullopt, map.axes.back().var,
              {has_rows ? map.axes[0].extent : 1, map.axes.back().extent}, lane_quantum(map.value), map.as_written)
        .store(map.buffer, map.offset, map.value);
  }

  /// Whole if its temporaries are small, and otherwise piece by piece.
  void lower_plane(const FlatMap& map) {
    const size_t first_new = w_.kernel.buffers.size();
    Block whole = w_.capture([&] { evaluate(map); });
    int64_t largest = 0;
    for (size_t i = first_new; i < w_.kernel.buffers.size(); ++i) {
      if (!w_.kernel.buffers[i].view_of) largest = std::max(largest, w_.kernel.storage_bytes(static_cast<BufferId>(i)));
    }
    if (largest <= w_.options.scratch_bytes) return w_.append(std::move(whole));

    Exprs shape;
    for (const Map::Axis& axis : map.axes) shape.push_back(axis.extent);
    w_.boxes(shape, w_.options.scratch_bytes / size_of(DType::F32), kBlockBytes,
             [&](const Exprs& start, const Exprs& size) {
               FlatMap piece = map;
               piece.axes.clear();
               for (size_t i = 0; i < size.size(); ++i) {
                 const bool dropped = size[i].is(1) && i + 1 < size.size();
                 if (!dropped) piece.axes.push_back({w_.axis(size[i]), size[i]});
                 piece.replace(map.axes[i].var, dropped ? start[i] : w_.kernel.read(piece.axes.back().var) + start[i]);
               }
               evaluate(piece);
             });
  }

  Writer& w_;
};

void refuse_on_cube(const Block& body) {
  for_each_stmt(body, [&](const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& root) {
      visit(root, [&](const Expr& expr) {
        if (!needs_vector_unit(expr)) return;
        fail(Code::UnsupportedDtype, stmt.loc,
             cat("the cube core needs this `", expr.kind(), "`, which only the vector unit can compute"),
             "compute it on the host, or in vector code and pass it through GM");
      });
    });
  });
}

}  // namespace

void lower_maps(Kernel& kernel, Context& context) {
  for (const Stmt& stmt : kernel.body) {
    if (stmt.as<OnCore>()->core == CoreKind::Cube) refuse_on_cube(stmt.as<OnCore>()->body);
  }
  lower_each(kernel, context.options, [](Stmt& stmt, Writer& w) {
    if (const auto* map = stmt.as<Map>()) {
      MapLowering(w).lower(*map);
      return true;
    }
    for_each_expr(stmt, [&](Expr& expr) {
      if (!contains(expr, needs_vector_unit)) return;
      if (stmt.as<While>() != nullptr) {
        w.fail(Code::NotImplemented, "this loop's condition needs the vector unit",
               "keep the condition in a variable that the loop's body updates");
      }
      expr = scalarised(w, expr);
    });
    return false;
  });
}

}  // namespace jumar::passes
