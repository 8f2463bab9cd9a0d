#include <algorithm>

#include "ir/queries.h"
#include "passes/analysis/layout.h"
#include "passes/analysis/uses.h"
#include "triton/tidy.h"

namespace jumar::triton {

using namespace ir;

namespace {

using Buffers = std::set<BufferId>;

/// Whether a region is one run of elements from its start.
bool is_contiguous(const Kernel& kernel, const Region& region) {
  const std::vector<Expr>& shape = kernel[region.buffer].shape;
  return region.extents[0].defined() && std::equal(shape.begin() + 1, shape.end(), region.extents.begin() + 1);
}

/// Whether a formula takes no notice of where rows end.
bool ignores_rows(const Kernel& kernel, const Map& map, const Expr& expr, const Buffers& dense) {
  if (!uses_any(expr, passes::axis_vars(map))) return true;
  if (expr.kind() == ExprKind::Load) {
    return dense.contains(expr->buffer) && expr->args == map.target.indices &&
           kernel[expr->buffer].shape == kernel[map.target.buffer].shape;
  }
  return expr.kind() != ExprKind::Var &&
         std::ranges::all_of(expr->args, [&](const Expr& arg) { return ignores_rows(kernel, map, arg, dense); });
}

bool ignores_rows(const Kernel& kernel, const Stmt& stmt, const Buffers& dense) {
  if (const Map* map = stmt.as<Map>())
    return dense.contains(map->target.buffer) && fills_buffer(kernel, *map) &&
           ignores_rows(kernel, *map, map->value, dense);
  const Tile* copy = as_tile(stmt, TileKind::Copy);
  if (copy == nullptr) return false;
  const auto is_global = [&](const Region& region) { return kernel[region.buffer].mem == Mem::GM; };
  return std::ranges::any_of(copy->regions, is_global) && std::ranges::all_of(copy->regions, [&](const Region& region) {
           return is_contiguous(kernel, region) && (is_global(region) || region.origin[0].is(0));
         });
}

}  // namespace

void keep_dense(Kernel& kernel) {
  const std::map<BufferId, Users> users = users_of(kernel);
  Buffers dense;
  for (const auto& [id, use] : users) {
    const Buffer& buffer = kernel[id];
    if (buffer.mem == Mem::UB && !use.is_viewed && buffer.shape.size() > 1) dense.insert(id);
  }
  const auto needs_rows = [&](const Stmt* stmt) { return !ignores_rows(kernel, *stmt, dense); };
  for (size_t before = 0; before != dense.size();) {
    before = dense.size();
    for (const BufferId id : Buffers(dense)) {
      const Users& use = users.at(id);
      if (std::ranges::any_of(use.readers, needs_rows) || std::ranges::any_of(use.writers, needs_rows)) dense.erase(id);
    }
  }
  // `pad_rows` leaves alone a buffer that is seen through a view.
  for (const BufferId id : dense) {
    Buffer flat = kernel[id];
    if (*flat.shape.back().as_int() % passes::block_elements(flat.dtype) == 0) continue;
    flat.shape = {passes::element_count(flat)};
    const BufferId root = kernel.add(std::move(flat));
    kernel[id].view_of = root;
  }
}

}  // namespace jumar::triton
