#include "passes/analysis/uses.h"

#include <algorithm>

#include "ir/queries.h"

namespace jumar::passes {

using namespace ir;

namespace {

bool has_access(const Kernel& kernel, const Stmt& stmt, BufferId root, std::optional<Access> other_than) {
  bool found = false;
  for_each_reference_in(stmt, [&](const Stmt&, const Reference& reference) {
    found |= kernel.root(reference.buffer) == root && reference.access != other_than;
  });
  return found;
}

}  // namespace

void for_each_reference_in(const Stmt& stmt, const ReferenceAction& action) {
  for_each_reference(stmt, [&](const Reference& reference) { action(stmt, reference); });
  for (const Block* inner : blocks_of(stmt)) for_each_reference_in(*inner, action);
}

void for_each_reference_in(const Block& block, const ReferenceAction& action) {
  for (const Stmt& stmt : block) for_each_reference_in(stmt, action);
}

bool touches(const Kernel& kernel, const Stmt& stmt, BufferId root) {
  return has_access(kernel, stmt, root, std::nullopt);
}
bool reads(const Kernel& kernel, const Stmt& stmt, BufferId root) {
  return has_access(kernel, stmt, root, Access::Write);
}
bool writes(const Kernel& kernel, const Stmt& stmt, BufferId root) {
  return has_access(kernel, stmt, root, Access::Read);
}

std::set<BufferId> written_in(const Kernel& kernel, const Block& block) {
  std::set<BufferId> written;
  for_each_reference_in(block, [&](const Stmt&, const Reference& r) {
    if (r.access != Access::Read) written.insert(kernel.root(r.buffer));
  });
  return written;
}

Pipe pipe_of(const Kernel& kernel, const Stmt& stmt, const Reference& reference) {
  const auto* instr = stmt.as<Instr>();
  return instr == nullptr || reference.by_load ? Pipe::S : kernel.pipe(*instr).value_or(Pipe::S);
}

bool takes_library_scratch(const Stmt& stmt) {
  return as_instr(stmt, Op::Select) != nullptr || as_instr(stmt, Op::SelectScalar) != nullptr;
}

std::vector<VarId> axis_vars(const Map& map) {
  std::vector<VarId> vars;
  vars.reserve(map.axes.size());
  for (const Map::Axis& axis : map.axes) vars.push_back(axis.var);
  return vars;
}

Region written_by(const Map& map) {
  Region region{map.target.buffer, map.target.indices, std::vector<Expr>(map.target.indices.size())};
  for (const auto& [var, extent] : map.axes) {
    const auto index = std::ranges::find_if(
        region.origin, [var = var](const Expr& e) { return e.kind() == ExprKind::Var && e->var == var; });
    if (index == region.origin.end()) continue;
    *index = 0;
    region.extents[index - region.origin.begin()] = extent;
  }
  return region;
}

bool is_fill(const Map& map) { return !has_load(map.value) && !uses_any(map.value, axis_vars(map)); }

}  // namespace jumar::passes
