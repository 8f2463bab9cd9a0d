#include <algorithm>
#include <numeric>

#include "ir/queries.h"
#include "passes/analysis/layout.h"
#include "passes/analysis/uses.h"
#include "passes/edits.h"
#include "passes/lowering/maps.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// A binding with more nodes is computed once, since writing out a chain of them can double the size at each link.
constexpr int kLargestInlined = 48;

/// Writes the body of a parallel loop as Maps, one statement after another for all trips at once. A function that
/// returns false has met what only a serial loop can do, and what has been written is of no use.
class Distributor {
 public:
  Distributor(Writer& writer, const Stmt& loop) : w_(writer), loop_(loop) {}

  bool distribute(const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) return emit_store(*store, stmt.loc);
    if (const auto* branch = stmt.as<If>()) return distribute_branch(*branch, stmt.loc);
    const auto* loop = stmt.as<For>();
    if (loop == nullptr || varies(loop->begin) || varies(loop->end)) return false;
    if (loop->kind == LoopKind::Parallel) return !guard_.defined() && add_axis(*loop);
    return distribute_inside(stmt);
  }

 private:
  std::vector<VarId> vars() const { return axis_vars({.axes = axes_}); }
  bool varies(const Expr& expr) const { return uses_any(expr, vars()); }

  bool add_axis(For loop) {
    const Expr extent = w_.bounds.simplify(cast(DType::I32, loop.end - loop.begin));
    axes_.push_back({w_.axis(extent), extent});
    substitute(loop.body, loop.var, w_.kernel.read(axes_.back().var) + loop.begin);
    const bool done = distribute(std::move(loop.body));
    axes_.pop_back();
    return done;
  }

  bool distribute(Block body) {
    for (const Stmt& stmt : body) {
      if (const auto* let = stmt.as<Let>()) {
        const Expr value = w_.kernel[let->var].is_mutable ? Expr() : settled(let->value, stmt.loc);
        if (!value.defined()) return false;
        substitute(body, let->var, value);
      } else if (!distribute(stmt)) {
        return false;
      }
    }
    return true;
  }

  /// Keeps control flow that is the same for all trips.
  bool distribute_inside(Stmt stmt) {
    bool done = true;
    for (Block* body : blocks_of(stmt)) *body = w_.capture([&] { done &= distribute(std::move(*body)); });
    w_.append({std::move(stmt)});
    return done;
  }

  bool distribute_branch(If branch, SourceLoc loc) {
    if (!varies(branch.condition)) return distribute_inside({std::move(branch), loc});
    const auto only_store = [](const Block& body) { return body.size() == 1 ? body[0].as<Store>() : nullptr; };
    const Store* a = only_store(branch.then_body);
    const Store* b = only_store(branch.else_body);
    if (a != nullptr && b != nullptr && w_.kernel.read(a->target) == w_.kernel.read(b->target)) {
      return emit_store({a->target, select(branch.condition, a->value, b->value)}, loc);
    }
    if (const Axes outer = axes_; branch.else_body.empty() && !guard_.defined() && shorten_an_axis(branch)) {
      const bool done =
          branch.condition.is(1) ? distribute(std::move(branch.then_body)) : distribute_branch(std::move(branch), loc);
      axes_ = outer;
      return done;
    }
    const Expr test = settled(branch.condition, loc);
    return test.defined() && distribute_if(test, std::move(branch.then_body)) &&
           distribute_if(negation(test), std::move(branch.else_body));
  }

  bool distribute_if(const Expr& test, Block body) {
    const Expr outer = std::exchange(guard_, guard_.defined() ? both(guard_, test) : test);
    const bool done = distribute(std::move(body));
    guard_ = outer;
    return done;
  }

  /// The axis that a test such as `start + i < n` cuts short, and the extent that it leaves.
  std::optional<std::pair<size_t, Expr>> cut_by(const Expr& test) const {
    const ExprKind kind = test.kind();
    if (kind < ExprKind::Lt || kind > ExprKind::Ge || !is_index_type(test[0].dtype()) || has_load(test))
      return std::nullopt;
    const Expr excess = kind <= ExprKind::Le ? test[0] - test[1] : test[1] - test[0];
    const std::optional<Affine> affine = affine_in(excess, vars());
    if (!affine) return std::nullopt;
    const std::vector<int64_t>& strides = affine->strides;
    const auto axis = static_cast<size_t>(std::find(strides.begin(), strides.end(), 1) - strides.begin());
    if (axis == strides.size() || std::count(strides.begin(), strides.end(), 0) + 1 != std::ssize(strides))
      return std::nullopt;
    const Expr room = Expr(kind == ExprKind::Le || kind == ExprKind::Ge ? 1 : 0) - affine->offset;
    return std::pair(axis, cast(DType::I32, max(min(axes_[axis].extent, room), 0)));
  }

  /// Takes one such test out of the branch's condition: fewer trips need no mask, and can store to GM.
  bool shorten_an_axis(If& branch) {
    Exprs tests = conjuncts_of(branch.condition);
    for (Expr& test : tests) {
      const auto cut = cut_by(test);
      if (!cut) continue;
      test = constant(DType::Bool, 1);
      const Expr extent = w_.let("extent", cut->second);
      const VarId before = std::exchange(axes_[cut->first], {w_.axis(extent), extent}).var;
      const Expr index = w_.kernel.read(axes_[cut->first].var);
      branch.condition = ir::substitute(std::accumulate(tests.begin(), tests.end(), test, both), before, index);
      substitute(branch.then_body, before, index);
      return true;
    }
    return false;
  }

  bool emit_store(Store store, SourceLoc loc) {
    if (guard_.defined()) {
      // A guarded store becomes a store of the old value where the guard fails, which other cores must not see.
      if (w_.kernel[store.target.buffer].mem == Mem::GM) return false;
      if (!is_in_bounds(w_.kernel, w_.bounds, store.target.buffer, store.target.indices)) return false;
      store.value = select(guard_, store.value, w_.kernel.read(store.target));
    }
    w_.append({{Map{axes_, std::move(store.target), std::move(store.value)}, loc}});
    return true;
  }

  /// `value` as it is now, kept in a tile if the loop goes on to overwrite what it reads. None if that tile is too
  /// large.
  Expr settled(const Expr& value, SourceLoc loc) {
    const bool overwritten = contains(value, [&](const Expr& e) {
      return e.kind() == ExprKind::Load && writes(w_.kernel, loop_, w_.kernel.root(e->buffer));
    });
    if (!overwritten && node_count(value) <= kLargestInlined) return value;
    double bytes = size_of(value.dtype());
    for (const Map::Axis& axis : axes_) bytes *= static_cast<double>(w_.limit(axis.extent));
    if (bytes > static_cast<double>(w_.options.scratch_bytes)) return {};

    const Element kept = scratch_per_point(w_, "kept", value.dtype(), axes_);
    const Expr guarded = guard_.defined() ? select(guard_, value, constant(value.dtype(), 0)) : value;
    w_.append({{Map{axes_, kept, guarded}, loc}});
    return w_.kernel.read(kept);
  }

  Writer& w_;
  const Stmt& loop_;
  Axes axes_;
  Expr guard_;  ///< Which trips run the statement at hand; none if all do.
};

struct Touch {
  BufferId buffer;
  Exprs indices;
  bool is_write;
};

/// A body's accesses, with its bindings written out in their indices. None if an index grows too large that way.
std::optional<std::vector<Touch>> touches_of(const Block& body) {
  constexpr int kLargestIndex = 1000;
  bool is_complete = true;
  std::vector<Let> lets;
  std::vector<Touch> found;
  for_each_stmt(body, [&](const Stmt& stmt) {
    for_each_reference(stmt, [&](const Reference& r) {
      found.push_back({r.buffer, r.indices, r.access != Access::Read});
      for (Expr& index : found.back().indices) {
        for (auto let = lets.rbegin(); let != lets.rend() && is_complete; ++let) {
          index = ir::substitute(index, let->var, let->value);
          is_complete = node_count(index) <= kLargestIndex;
        }
      }
    });
    if (const auto* let = stmt.as<Let>()) lets.push_back(*let);
  });
  return is_complete ? std::optional(std::move(found)) : std::nullopt;
}

/// Whether two accesses can meet only when `var` has the same value in both.
bool meet_within_a_trip(const Bounds& bounds, const Touch& a, const Touch& b, VarId var) {
  if (a.buffer != b.buffer) return false;
  for (size_t axis = 0; axis < a.indices.size(); ++axis) {
    const Range x = bounds.range(a.indices[axis]);
    const Range y = bounds.range(b.indices[axis]);
    if (x.max < y.min || y.max < x.min) return true;
    const std::optional<Affine> affine = affine_in(a.indices[axis], {&var, 1});
    const std::optional<int64_t> apart = bounds.simplify(a.indices[axis] - b.indices[axis]).as_int();
    // Equal, or interleaved as 2 * i and 2 * i + 1 are.
    if (affine && affine->strides[0] != 0 && apart && std::abs(*apart) < std::abs(affine->strides[0])) return true;
  }
  return false;
}

bool trips_are_independent(const Kernel& kernel, const Bounds& bounds, const For& loop) {
  const std::optional<std::vector<Touch>> all = touches_of(loop.body);
  if (!all) return false;
  for (const Touch& write : *all) {
    for (const Touch& other : *all) {
      if (!write.is_write || kernel.root(write.buffer) != kernel.root(other.buffer)) continue;
      if (!meet_within_a_trip(bounds, write, other, loop.var)) return false;
    }
  }
  return true;
}

/// A scalar store to GM would overwrite all of a cache line, of which other cores may own a part.
void store_by_maps(const Kernel& kernel, Block& body) {
  for_each_stmt(body, [&](Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    if (store != nullptr && kernel[store->target.buffer].mem == Mem::GM)
      stmt.node = Map{{}, store->target, store->value};
  });
}

void vectorize(Block& block, Kernel& kernel, Bounds& bounds, const Options& options) {
  Block out;
  for (Stmt& stmt : block) {
    auto* loop = stmt.as<For>();
    const bool is_parallel = loop != nullptr && loop->kind == LoopKind::Parallel;
    if (is_parallel) {
      Writer writer(kernel, bounds, options, out, stmt.loc);
      bool done = false;
      Block maps = writer.capture([&] { done = Distributor(writer, stmt).distribute(stmt); });
      if (done) {
        writer.append(std::move(maps));
        continue;
      }
      loop->kind = LoopKind::Serial;
    }
    for (Block* inner : blocks_of(stmt)) vectorize(*inner, kernel, bounds, options);
    if (is_parallel) store_by_maps(kernel, loop->body);
    out.push_back(std::move(stmt));
  }
  block = std::move(out);
}

}  // namespace

void vectorize_parallel(Kernel& kernel, Context& context) {
  Bounds bounds(kernel);
  for_each_stmt(kernel.body, [&](Stmt& stmt) {
    auto* loop = stmt.as<For>();
    if (loop == nullptr || loop->kind != LoopKind::Parallel) return;
    // A script cannot put flags inside the loop, and strict mode orders only what has one location.
    if (context.options.strict && !kernel.switches.contains(Switch::AutoSync)) {
      for_each_stmt(loop->body, [&](Stmt& inner) { inner.loc = stmt.loc; });
    }
    if (!trips_are_independent(kernel, bounds, *loop)) loop->kind = LoopKind::Serial;
  });
  vectorize(kernel.body, kernel, bounds, context.options);
}

}  // namespace jumar::passes
