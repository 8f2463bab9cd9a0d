#include <set>

#include "ir/queries.h"
#include "passes/analysis/layout.h"
#include "passes/analysis/uses.h"
#include "passes/passes.h"
#include "support/arithmetic.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// Buffers that something addresses by offset rather than by row and column.
std::set<BufferId> dense_buffers(const Kernel& kernel) {
  std::set<BufferId> dense;
  for_each_reference_in(kernel.body, [&](const Stmt& stmt, const Reference& r) {
    const Buffer& buffer = kernel[r.buffer];
    if (buffer.mem != Mem::UB || r.indices.empty()) return;
    const auto* tile = stmt.as<Tile>();
    const bool contiguous = tile != nullptr && tile->kind >= TileKind::CompareBits;
    const bool by_offset = !r.by_load && (stmt.as<Instr>() != nullptr || contiguous);
    if (buffer.view_of || buffer.address || by_offset) dense.insert(kernel.root(r.buffer));
  });
  return dense;
}

/// Lets loads of whole rows run on into the padding, as a burst does anyway.
void widen_loads(Kernel& kernel, BufferId buffer, const Expr& width, const Expr& pitch) {
  for_each_stmt(kernel.body, [&](Stmt& stmt) {
    Tile* copy = as_tile(stmt, TileKind::Copy);
    if (copy == nullptr) return;
    Region& dst = copy->regions[0];
    if (dst.buffer != buffer || !dst.origin.back().is(0) || dst.extents.back() != width) return;
    dst.extents.back() = pitch;
    auto columns = copy->regions[1].extents.rbegin();
    while (!columns->defined()) ++columns;
    *columns = min(*columns, width);
  });
}

}  // namespace

void pad_rows(Kernel& kernel, Context& /*context*/) {
  const std::set<BufferId> dense = dense_buffers(kernel);
  for (size_t i = 0; i < kernel.buffers.size(); ++i) {
    const auto id = static_cast<BufferId>(i);
    Buffer& buffer = kernel[id];
    if (buffer.mem != Mem::UB || buffer.view_of || buffer.shape.size() < 2 || dense.contains(id)) continue;
    const int64_t width = *buffer.shape.back().as_int();
    const int64_t pitch = round_up(width, block_elements(buffer.dtype));
    // A column is a vector in all but name, and one row needs no pitch.
    if (pitch == width || width == 1 || element_count(buffer) == width) continue;
    buffer.shape.back() = pitch;
    widen_loads(kernel, id, width, pitch);
  }
}

}  // namespace jumar::passes
