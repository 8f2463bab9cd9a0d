#include "passes/analysis/global_accesses.h"

#include <algorithm>
#include <climits>
#include <map>

#include "ir/queries.h"
#include "passes/analysis/uses.h"

namespace jumar::passes {

using namespace ir;

std::set<BufferId> shared_buffers(const Kernel& kernel) {
  std::map<BufferId, EnumSet<CoreKind>> users;
  std::set<BufferId> written;
  for_each_stmt(kernel.body, [&](const Stmt& stmt) {
    const auto* side = stmt.as<OnCore>();
    for_each_reference(stmt, [&](const Reference& r) {
      if (r.by_load && kernel[r.buffer].is_hidden) users[r.buffer] = {CoreKind::Cube, CoreKind::Vector};
    });
    if (side == nullptr) return;
    for_each_reference_in(side->body, [&](const Stmt&, const Reference& r) {
      users[kernel.root(r.buffer)].insert(side->core);
      if (r.access != Access::Read) written.insert(kernel.root(r.buffer));
    });
  });
  const bool all = kernel.switches.contains(Switch::AutoCrossSync) && !has_instr(kernel.body, Op::CrossCoreWaitFlag);
  std::erase_if(written,
                [&](BufferId buffer) { return users[buffer].size() < 2 || !(all || kernel[buffer].is_hidden); });
  return written;
}

std::vector<GlobalAccess> global_accesses(const Kernel& kernel, const Stmt& stmt) {
  std::vector<GlobalAccess> found;
  for_each_reference(stmt, [&](const Reference& r) {
    if (kernel.mem(r.buffer) != Mem::GM) return;
    GlobalAccess access{kernel.root(r.buffer), kernel.whole(r.buffer), Pipe::S, r.access != Access::Read};
    if (r.by_load || stmt.as<Store>() != nullptr) {
      access.region = {r.buffer, r.indices, std::vector<Expr>(r.indices.size())};
    } else if (const Tile* copy = as_tile(stmt, TileKind::Copy)) {
      access.region = copy->regions[access.is_write ? 0 : 1];
      access.pipe = *transfer_pipe(kernel.mem(copy->regions[1].buffer), kernel.mem(copy->regions[0].buffer));
    } else {
      access.pipe = pipe_of(kernel, stmt, r);
    }
    found.push_back(std::move(access));
  });
  return found;
}

int64_t most_trips(const Bounds& bounds, const For& loop) {
  return std::clamp<int64_t>(bounds.range(loop.end - loop.begin).max, 0, INT_MAX);
}

bool may_be_staged(const Kernel& kernel, const For& loop) {
  const bool is_wanted = loop.kind == LoopKind::Pipelined || !kernel.switches.contains(Switch::SingleBuffer);
  return is_wanted && loop.stages != 1 && !loop.body.empty() && is_stable(kernel, loop.begin) &&
         is_stable(kernel, loop.end);
}

GlobalOverlap::GlobalOverlap(const Kernel& kernel) : kernel_(kernel), bounds_(kernel) {
  bind(kernel.subblock_var, INT_MAX);
  scan(kernel.body, 1);
}

void GlobalOverlap::bind(VarId var, int depth) { depths_[var] = std::max(depths_[var], depth); }

void GlobalOverlap::scan(const Block& block, int depth) {
  constexpr int kLargestUnfolded = 64;
  block_depths_[&block] = depth;
  for (const Stmt& stmt : block) {
    if (const auto* let = stmt.as<Let>()) {
      const Expr value = unfolded(let->value);
      const bool is_plain = !depths_.contains(let->var) && !kernel_[let->var].is_mutable && is_stable(kernel_, value);
      values_[let->var] = is_plain && node_count(value) <= kLargestUnfolded ? value : kernel_.read(let->var);
      bind(let->var, depth);
    }
    if (const auto* loop = stmt.as<For>()) bind(loop->var, depth + 1);
    if (const auto* map = stmt.as<Map>()) {
      for (const Map::Axis& axis : map->axes) bind(axis.var, INT_MAX);
    }
    for (const Block* inner : blocks_of(stmt)) scan(*inner, depth + 1);
  }
}

Expr GlobalOverlap::unfolded(const Expr& expr) const {
  return rewrite(expr, [&](const Expr& e) {
    const auto entry = e.kind() == ExprKind::Var ? values_.find(e->var) : values_.end();
    return entry == values_.end() ? e : entry->second;
  });
}

bool GlobalOverlap::is_fixed(const Expr& expr, int depth) const {
  return is_stable(kernel_, expr) && !contains(expr, [&](const Expr& e) {
           const auto entry = e.kind() == ExprKind::Var ? depths_.find(e->var) : depths_.end();
           return entry != depths_.end() && entry->second > depth;
         });
}

bool GlobalOverlap::in_one_run(const GlobalAccess& a, const GlobalAccess& b, const Block& block) const {
  return conflict(a, b, {block_depths_.at(&block)});
}

bool GlobalOverlap::across_trips(const GlobalAccess& earlier, const GlobalAccess& later, const For& loop,
                                 int trips) const {
  const Expr index = trips <= kMaxTotalLag ? kernel_.read(loop.var) : Expr();
  return trips < most_trips(bounds_, loop) &&
         conflict(earlier, later, {block_depths_.at(&loop.body) - 1, index, trips});
}

bool GlobalOverlap::conflict(const GlobalAccess& a, const GlobalAccess& b, const Apart& apart) const {
  if (a.root != b.root || !(a.is_write || b.is_write)) return false;
  for (size_t axis = 0; a.region.buffer == b.region.buffer && axis < a.region.origin.size(); ++axis) {
    if (are_apart(a.region, b.region, axis, apart)) return false;
  }
  return true;
}

bool GlobalOverlap::are_apart(const Region& a, const Region& b, size_t axis, const Apart& apart) const {
  const auto longest = [&](const Region& region) {
    return region.extents[axis].defined() ? bounds_.range(region.extents[axis]).max : 1;
  };
  const auto step_of = [&](Linear& sum) { return apart.index.defined() ? sum.take(apart.index) : 0; };
  const auto is_fixed_term = [&](const Linear::Term& term) { return is_fixed(term.atom, apart.depth); };
  const Expr from = unfolded(a.origin[axis]);
  const Expr to = unfolded(b.origin[axis]);
  if (from == to && from.kind() == ExprKind::Mod && from[1].as_int() > 0 && longest(a) <= 1 && longest(b) <= 1) {
    Linear turn = linearize_index(from[0]);
    const int64_t turns = step_of(turn) * apart.trips;
    return turns % *from[1].as_int() != 0 && std::ranges::all_of(turn.terms, is_fixed_term);
  }

  Linear first = linearize_index(from);
  Linear second = linearize_index(to);
  const int64_t step = step_of(first);
  if (step != step_of(second)) return false;
  // What both executions agree on cancels. The rest is taken at its extremes, in a type that cannot overflow.
  Linear distance{.constant = second.constant - first.constant + step * apart.trips};
  for (const auto& [sum, sign] : {std::pair(&second, 1), std::pair(&first, -1)}) {
    for (const Linear::Term& term : sum->terms) {
      is_fixed_term(term) ? distance.add(term.atom, sign * term.factor)
                          : distance.terms.push_back({term.atom, sign * term.factor});
    }
  }
  auto least = static_cast<double>(distance.constant);
  double most = least;
  for (const auto& [atom, factor] : distance.terms) {
    const Range values = bounds_.range(atom);
    least += static_cast<double>(factor) * static_cast<double>(factor > 0 ? values.min : values.max);
    most += static_cast<double>(factor) * static_cast<double>(factor > 0 ? values.max : values.min);
  }
  return least >= static_cast<double>(longest(a)) || most <= -static_cast<double>(longest(b));
}

}  // namespace jumar::passes
