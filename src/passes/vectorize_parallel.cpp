#include <algorithm>

#include "passes/analysis/layout.h"
#include "passes/analysis/uses.h"
#include "passes/lowering/writer.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// Writes the body of a parallel loop as Maps, one statement after another for all trips at once.
class Distributor {
 public:
  Distributor(Writer& writer, const Block& whole_body) : w_(writer), whole_body_(whole_body) {}

  /// Emits nothing that counts if it returns false.
  bool distribute(For loop) {
    if (varies(loop.begin) || varies(loop.end) || guard_.defined()) return false;
    const Expr extent = w_.bounds.simplify(cast(DType::I32, loop.end - loop.begin));
    const VarId var = w_.axis(extent);
    substitute(loop.body, loop.var, w_.kernel.read(var) + loop.begin);
    axes_.push_back({var, extent});
    vars_.push_back(var);
    const bool done = distribute(std::move(loop.body));
    axes_.pop_back();
    vars_.pop_back();
    return done;
  }

 private:
  bool varies(const Expr& expr) const { return uses_any(expr, vars_); }

  bool distribute(Block body) {
    for (size_t i = 0; i < body.size(); ++i) {
      if (const auto* let = body[i].as<Let>()) {
        if (w_.kernel[let->var].is_mutable) return false;
        const Expr value = settled(let->value, body[i].loc);
        substitute(body, let->var, value);
      } else if (!distribute(std::move(body[i]))) {
        return false;
      }
    }
    return true;
  }

  bool distribute(Stmt stmt) {
    if (auto* store = stmt.as<Store>()) return emit_store(std::move(*store), stmt.loc);
    if (auto* branch = stmt.as<If>()) return distribute_branch(std::move(*branch), stmt.loc);
    auto* loop = stmt.as<For>();
    if (loop == nullptr) return false;
    if (loop->kind == LoopKind::Parallel) return distribute(std::move(*loop));
    if (varies(loop->begin) || varies(loop->end)) return false;
    bool done = true;
    loop->body = w_.capture([&] { done = distribute(std::move(loop->body)); });
    w_.append({std::move(stmt)});
    return done;
  }

  bool distribute_branch(If branch, SourceLoc loc) {
    bool done = true;
    if (!varies(branch.condition)) {
      branch.then_body = w_.capture([&] { done &= distribute(std::move(branch.then_body)); });
      branch.else_body = w_.capture([&] { done &= distribute(std::move(branch.else_body)); });
      w_.append({{std::move(branch), loc}});
      return done;
    }
    const auto only_store = [](const Block& body) { return body.size() == 1 ? body[0].as<Store>() : nullptr; };
    const Store* a = only_store(branch.then_body);
    const Store* b = only_store(branch.else_body);
    if (a != nullptr && b != nullptr && w_.kernel.read(a->target) == w_.kernel.read(b->target)) {
      return emit_store({a->target, select(branch.condition, a->value, b->value)}, loc);
    }
    const Expr test = settled(branch.condition, loc);
    const Expr outer = guard_;
    guard_ = outer.defined() ? both(outer, test) : test;
    done &= distribute(std::move(branch.then_body));
    guard_ = outer.defined() ? both(outer, negation(test)) : negation(test);
    done &= distribute(std::move(branch.else_body));
    guard_ = outer;
    return done;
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

  /// `value` as it is now, kept in a tile if the loop goes on to overwrite what it reads.
  Expr settled(const Expr& value, SourceLoc loc) {
    const bool overwritten = contains(value, [&](const Expr& e) {
      return e.kind() == ExprKind::Load && std::any_of(whole_body_.begin(), whole_body_.end(), [&](const Stmt& stmt) {
               return writes(w_.kernel, stmt, w_.kernel.root(e->buffer));
             });
    });
    if (!overwritten) return value;
    Exprs shape;
    Exprs at;
    for (const auto& [var, extent] : axes_) {
      shape.push_back(extent);
      at.push_back(w_.kernel.read(var));
    }
    const Element kept = element_in(w_.scratch_tile("kept", value.dtype(), shape), at);
    const Expr guarded = guard_.defined() ? select(guard_, value, constant(value.dtype(), 0)) : value;
    w_.append({{Map{axes_, kept, guarded}, loc}});
    return w_.kernel.read(kept);
  }

  Writer& w_;
  const Block& whole_body_;
  std::vector<Map::Axis> axes_;
  std::vector<VarId> vars_;
  Expr guard_;
};

struct Touch {
  BufferId buffer;
  Exprs indices;
  bool is_write;
};

/// A body's accesses, with its bindings written out.
std::vector<Touch> touches_of(Block body) {
  std::vector<Let> lets;
  std::vector<Touch> found;
  const auto resolve = [&](Expr expr) {
    for (const Let& let : lets) expr = ir::substitute(expr, let.var, let.value);
    return expr;
  };
  for_each_stmt(body, [&](Stmt& stmt) {
    for_each_expr(stmt, [&](Expr& expr) { expr = resolve(expr); });
    if (const auto* let = stmt.as<Let>()) lets.push_back(*let);
    for_each_reference(stmt,
                       [&](const Reference& r) { found.push_back({r.buffer, r.indices, r.access != Access::Read}); });
  });
  return found;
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
  const std::vector<Touch> all = touches_of(loop.body);
  for (const Touch& write : all) {
    for (const Touch& other : all) {
      if (!write.is_write || kernel.root(write.buffer) != kernel.root(other.buffer)) continue;
      if (!meet_within_a_trip(bounds, write, other, loop.var)) return false;
    }
  }
  return true;
}

void vectorize(Block& block, Kernel& kernel, Bounds& bounds, const Options& options) {
  Block out;
  for (Stmt& stmt : block) {
    if (auto* loop = stmt.as<For>(); loop != nullptr && loop->kind == LoopKind::Parallel) {
      Block maps;
      Writer writer(kernel, bounds, options, maps, stmt.loc);
      if (Distributor(writer, loop->body).distribute(*loop)) {
        std::move(maps.begin(), maps.end(), std::back_inserter(out));
        continue;
      }
      loop->kind = LoopKind::Serial;
    }
    for (Block* inner : blocks_of(stmt)) vectorize(*inner, kernel, bounds, options);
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
    if (!trips_are_independent(kernel, bounds, *loop)) loop->kind = LoopKind::Serial;
  });
  vectorize(kernel.body, kernel, bounds, context.options);
}

}  // namespace jumar::passes
