#include "passes/lowering/transfer.h"

#include <algorithm>

#include "passes/analysis/layout.h"
#include "support/text.h"

namespace jumar::passes {

using namespace ir;

Expr is_shorter(const Bounds& bounds, const Exprs& shape, const Exprs& other) {
  Expr result = constant(DType::Bool, 0);
  for (size_t i = 0; i < shape.size(); ++i) result = either(result, bounds.simplify(less(shape[i], other[i])));
  return result;
}

Transfer transfer_of(Writer& w, const Tile& copy) {
  const bool inbound = w.kernel.mem(copy.regions[1].buffer) == Mem::GM;
  const Region& global = copy.regions[inbound ? 1 : 0];
  const Region& local = copy.regions[inbound ? 0 : 1];
  const Exprs tensor = w.kernel[global.buffer].shape;
  const bool clips = copy.flags.contains(TileFlag::Clip);
  const auto room = [&](size_t axis) { return cast(DType::I32, tensor[axis] - global.origin[axis]); };

  Exprs moved = local.shape();
  const size_t rank = tensor.size();
  const bool is_one_row = std::ranges::count_if(moved, [](const Expr& e) { return !e.is(1); }) <= 1;
  for (size_t axis = 0, next = 0; axis < rank; ++axis) {
    if (!global.extents[axis].defined()) continue;
    Expr extent = min(cast(DType::I32, global.extents[axis]), cast(DType::I32, moved[next]));
    if (clips) extent = min(extent, room(axis));
    // A single row past the tensor's last one moves nothing.
    if (clips && is_one_row && rank > 1 && axis + 1 == rank && !global.extents[axis - 1].defined()) {
      extent = select(less(0, room(axis - 1)), extent, 0);
    }
    moved[next++] = w.let("moved", max(extent, 0));
  }

  const Exprs start(moved.size(), 0);
  return {inbound, subregion(global, start, moved), subregion(local, start, moved),
          is_shorter(w.bounds, moved, copy.regions[0].shape())};
}

Exprs region_strides(const Kernel& kernel, const Region& region) {
  const Exprs all = strides_of(kernel[region.buffer]);
  Exprs walked;
  for (size_t axis = 0; axis < all.size(); ++axis) {
    if (region.extents[axis].defined()) walked.push_back(all[axis]);
  }
  return walked;
}

void with_atomics(Writer& w, const Tile& copy, const std::function<void()>& store) {
  if (!copy.flags.contains(TileFlag::Atomic)) return store();
  const DType dtype = w.kernel[copy.regions[0].buffer].dtype;
  if (!kAtomicDTypes.contains(dtype)) {
    w.fail(Code::UnsupportedDtype, cat("the chip has no atomic addition of ", dtype),
           cat("it adds ", join(kAtomicDTypes, ", ")));
  }
  w.instr(Op::SetAtomic, {}, {{atomic::kMode, choice(AtomicMode::Add)}, {atomic::kDType, choice(dtype)}});
  store();
  w.instr(Op::SetAtomic, {}, {{atomic::kMode, choice(AtomicMode::None)}});
}

}  // namespace jumar::passes
