#include <algorithm>
#include <numeric>

#include "ir/queries.h"
#include "passes/analysis/layout.h"
#include "passes/analysis/uses.h"
#include "passes/lowering/evaluator.h"
#include "passes/lowering/maps.h"
#include "passes/passes.h"
#include "support/text.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// With fewer elements to a row, storing them one by one is as quick as blending.
constexpr int64_t kFewestBlended = 16;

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

/// From `flattened` on, every UB access has all its offset in its last index.
class MapLowering {
 public:
  explicit MapLowering(Writer& writer) : w_(writer) {}

  void lower(const Map& written) {
    Map map{{}, flattened(written.target), written.value, written.as_written};
    map.value = rewrite(map.value, [&](const Expr& e) {
      const bool in_ub = e.kind() == ExprKind::Load && w_.kernel.mem(e->buffer) == Mem::UB;
      return in_ub ? w_.kernel.read(flattened({e->buffer, e->args})) : e;
    });
    for (const auto& [var, extent] : written.axes) {
      const Expr size = w_.assume_at_most(w_.let("extent", max(cast(DType::I32, extent), 0)), most_trips(written, var));
      if (w_.limit(size) == 0) return;
      // A variable of its own, since another Map may share this one with a wider range.
      if (!size.is(1)) map.axes.push_back({w_.axis(size), size});
      replace(map, var, size.is(1) ? Expr(0) : w_.kernel.read(map.axes.back().var));
    }
    map.value = hoist_scalar_reads(map.value, axis_vars(map));
    if (reads_what_it_overwrites(map)) map.value = computed_first(map);
    lower_flat(std::move(map));
  }

 private:
  Expr offset_of(const Element& element) const {
    return linearize_index(passes::offset_of(w_.kernel[element.buffer], element.indices)).to_expr();
  }
  Element flattened(const Element& element) const { return element_at(w_.kernel, element.buffer, offset_of(element)); }

  /// How far an axis can run before the Map writes outside its target.
  int64_t most_trips(const Map& map, VarId var) const {
    const Buffer& target = w_.kernel[map.target.buffer];
    // A single run of elements may go on past the end of its row, as a count does on the chip.
    const bool is_one_run = map.axes.size() == 1;
    const Exprs indices = is_one_run ? Exprs{offset_of(map.target)} : map.target.indices;
    int64_t most = element_count(target);
    for (size_t i = 0; i < indices.size(); ++i) {
      const std::optional<Affine> affine = affine_in(indices[i], {&var, 1});
      const int64_t size = is_one_run ? most : *target.shape[i].as_int();
      if (affine && affine->strides[0] != 0) most = std::min(most, (size - 1) / std::abs(affine->strides[0]) + 1);
    }
    return most;
  }

  /// Computes the Map's value into scratch, and gives what reads it there.
  Expr computed_first(const Map& map) {
    const Element kept = flattened(scratch_per_point(w_, "result", map.value.dtype(), map.axes));
    lower_flat({map.axes, kept, map.value, map.as_written});
    return w_.kernel.read(kept);
  }

  /// Reads single elements once, before anything is written.
  Expr hoist_scalar_reads(const Expr& expr, const std::vector<VarId>& vars) {
    if (!has_load(expr) || vars.empty()) return expr;
    if (!uses_any(expr, vars)) return w_.let("scalar", scalarised(w_, expr));
    Exprs args = expr->args;
    for (size_t i = 0; i < (is_lazy(expr.kind()) ? 1 : args.size()); ++i) args[i] = hoist_scalar_reads(args[i], vars);
    return with_args(expr, std::move(args));
  }

  bool reads_what_it_overwrites(const Map& map) const {
    const std::vector<VarId> vars = axis_vars(map);
    const Expr written_at = offset_of(map.target);
    const std::optional<Affine> target = affine_in(written_at, vars);
    const int64_t size = size_of(w_.kernel[map.target.buffer].dtype);
    return !vars.empty() && contains(map.value, [&](const Expr& e) {
      if (e.kind() != ExprKind::Load || w_.kernel.root(e->buffer) != w_.kernel.root(map.target.buffer)) return false;
      const Expr read_at = offset_of({e->buffer, e->args});
      const Range read = w_.bounds.range(read_at * size_of(e.dtype()));
      const Range written = w_.bounds.range(written_at * size);
      if (read.max <= written.min - size_of(e.dtype()) || written.max <= read.min - size) return false;
      const std::optional<Affine> source = affine_in(read_at, vars);
      if (!source || !target || source->strides != target->strides || size_of(e.dtype()) != size) return true;
      // The same walk from another start: harmless if it is the very same elements or none of them.
      const Range walk = w_.bounds.range(w_.bounds.simplify(written_at - target->offset));
      const Linear apart = linearize_index(source->offset - target->offset);
      if (apart.terms.empty() && map.axes.size() == 2 && target->strides[0] > 0 && target->strides[1] == 1) {
        // Other columns of the same rows, as when one half of each is folded onto the other.
        const int64_t column = std::abs(apart.constant) % target->strides[0];
        if (std::min(column, target->strides[0] - column) >= w_.limit(map.axes[1].extent)) return false;
      }
      int64_t step = apart.constant;
      for (const Linear::Term& term : apart.terms) step = std::gcd(step, term.factor);
      return step != 0 && std::abs(step) <= walk.max - walk.min;
    });
  }

  /// Whether stepping `outer` is the same, in every use, as stepping `inner` through its whole extent.
  bool can_merge(const Map& map, const Map::Axis& outer, const Map::Axis& inner) const {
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
      return std::ranges::all_of(e->args, merges);
    };
    return extent && merges(offset_of(map.target)) && merges(map.value);
  }

  void merge_axes(Map& map) {
    for (size_t inner = map.axes.size(); inner-- > 1;) {
      const Map::Axis outer = map.axes[inner - 1];
      if (!can_merge(map, outer, map.axes[inner])) continue;
      const Expr extent = outer.extent * map.axes[inner].extent;
      const Map::Axis merged{w_.axis(extent), extent};
      replace(map, outer.var, 0);
      replace(map, map.axes[inner].var, w_.kernel.read(merged.var));
      map.axes.erase(map.axes.begin() + static_cast<ptrdiff_t>(inner));
      map.axes[inner - 1] = merged;
    }
  }

  void lower_flat(Map map) {
    if (const std::optional<Affine> target = affine_in(offset_of(map.target), axis_vars(map))) {
      // The axis along which the target is contiguous becomes the lanes.
      const auto unit = std::find(target->strides.begin(), target->strides.end(), 1) - target->strides.begin();
      if (unit < std::ssize(map.axes))
        std::rotate(map.axes.begin() + unit, map.axes.begin() + unit + 1, map.axes.end());
    }
    merge_axes(map);
    lower_outer_axes(map);
  }

  void lower_outer_axes(const Map& map) {
    if (map.axes.size() > 2) return peel_outer_axis(w_, map, [&](const Map& inner) { lower_outer_axes(inner); });
    if (!map.axes.empty()) return lower_plane(map);
    const Expr value = scalarised(w_, map.value);
    const Store store{element_at(w_.kernel, map.target.buffer, scalarised(w_, offset_of(map.target))), value};
    w_.on_scalar_unit([&] { w_.emit(store); });
  }

  /// Whole if its temporaries are small, and otherwise piece by piece.
  void lower_plane(const Map& map) {
    const size_t first_new = w_.kernel.buffers.size();
    Block whole = w_.capture([&] { evaluate(map); });
    int64_t largest = 0;
    for (size_t i = first_new; i < w_.kernel.buffers.size(); ++i) {
      if (!w_.kernel.buffers[i].view_of) largest = std::max(largest, w_.kernel.storage_bytes(static_cast<BufferId>(i)));
    }
    if (largest <= w_.options.scratch_bytes) return w_.append(std::move(whole));
    in_pieces(w_, map, [&](const Map& piece) { evaluate(piece); });
  }

  void evaluate(const Map& map) {
    if (const std::optional<Affine> target = needs_blending(map)) return blend(map, *target);
    const bool has_rows = map.axes.size() == 2;
    Evaluator(w_, has_rows ? std::optional(map.axes[0].var) : std::nullopt, map.axes.back().var,
              {has_rows ? map.axes[0].extent : 1, map.axes.back().extent}, lane_quantum(map.value), map.as_written)
        .store(map.target.buffer, offset_of(map.target), map.value);
  }

  /// The walk of a target whose rows start within a block or skip elements, if `blend` can write it.
  std::optional<Affine> needs_blending(const Map& map) const {
    const DType dtype = map.value.dtype();
    std::optional<Affine> target = affine_in(offset_of(map.target), axis_vars(map));
    // A script's own flags need not cover the neighbours, which blending rewrites.
    if (!target || map.as_written || w_.has_manual_sync() || !spec_of(Op::Gather).dtypes.contains(dtype))
      return std::nullopt;
    const int64_t block = block_elements(dtype);
    const int64_t step = target->strides.back();
    const int64_t lanes = w_.limit(map.axes.back().extent);
    const int64_t width = w_.limit(w_.bounds.simplify(target->offset % block)) + (lanes - 1) * step + 1;
    const bool rows_fit = map.axes.size() == 1 || (target->strides[0] % block == 0 && target->strides[0] >= width);
    const bool is_awkward = step == 2 || (step == 1 && !w_.bounds.is_multiple(target->offset, block));
    return is_awkward && rows_fit && lanes >= kFewestBlended ? target : std::nullopt;
  }

  /// The vector unit cannot scatter. So each row is widened to start on a block, gathers its values into place, and
  /// keeps what it held everywhere else.
  void blend(const Map& map, const Affine& target) {
    const Map::Axis& lanes = map.axes.back();
    const int64_t block = block_elements(map.value.dtype());
    const int64_t step = target.strides.back();
    const Expr values = computed_first(map);
    const Expr skipped = w_.let("skipped", max(target.offset % block, 0));
    const Expr width = w_.let("width", select(less(0, lanes.extent), skipped + (lanes.extent - 1) * step + 1, 0));

    Map wide = map;
    wide.axes.back() = {w_.axis(width), width};
    const Expr lane = w_.kernel.read(wide.axes.back().var);
    const Expr row = map.axes.size() == 2 ? w_.kernel.read(map.axes[0].var) * target.strides[0] : 0;
    wide.target = element_at(w_.kernel, map.target.buffer, w_.let("start", target.offset / block * block) + row + lane);
    const Expr along = max(lane - skipped, 0);
    const Expr is_ours = both(negation(less(lane, skipped)), equal(along % step, 0));
    const Expr ours = substitute(values, lanes.var, min(along / step, w_.limit(lanes.extent) - 1));
    wide.value = w_.bounds.simplify(select(is_ours, ours, w_.kernel.read(wide.target)));
    evaluate(wide);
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
