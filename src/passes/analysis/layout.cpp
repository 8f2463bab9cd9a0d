#include "passes/analysis/layout.h"

#include <algorithm>
#include <limits>

#include "ir/walk.h"

namespace jumar::passes {

using namespace ir;

namespace {

DType offset_dtype(const Buffer& buffer) {
  double elements = 1;
  for (const Expr& extent : buffer.shape) {
    if (!extent.as_int()) return DType::I64;
    elements *= static_cast<double>(*extent.as_int());
  }
  return elements * size_of(buffer.dtype) < std::numeric_limits<int32_t>::max() ? DType::I32 : DType::I64;
}

}  // namespace

std::vector<int64_t> constant_shape(const Buffer& buffer) {
  std::vector<int64_t> shape;
  shape.reserve(buffer.shape.size());
  for (const Expr& extent : buffer.shape) shape.push_back(extent.as_int().value());
  return shape;
}

int64_t element_count(const Buffer& buffer) {
  int64_t count = 1;
  for (const int64_t extent : constant_shape(buffer)) count *= extent;
  return count;
}

std::vector<Expr> strides_of(const Buffer& buffer) {
  const DType dtype = offset_dtype(buffer);
  std::vector<Expr> strides(buffer.shape.size());
  Expr stride = constant(dtype, 1);
  for (size_t axis = strides.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride = stride * cast(dtype, buffer.shape[axis]);
  }
  return strides;
}

Expr offset_of(const Buffer& buffer, std::span<const Expr> indices) {
  const DType dtype = offset_dtype(buffer);
  const std::vector<Expr> strides = strides_of(buffer);
  Expr offset = constant(dtype, 0);
  for (size_t axis = 0; axis < indices.size(); ++axis) offset = offset + cast(dtype, indices[axis]) * strides[axis];
  return offset;
}

Element element_at(const Kernel& kernel, BufferId buffer, const Expr& offset) {
  Element element{buffer, std::vector<Expr>(kernel[buffer].shape.size(), 0)};
  if (!element.indices.empty()) element.indices.back() = offset;
  return element;
}

Element element_in(const Region& region, std::span<const Expr> coordinates) {
  Element element = region.start();
  size_t next = 0;
  for (size_t axis = 0; axis < region.extents.size(); ++axis) {
    if (region.extents[axis].defined()) element.indices[axis] = element.indices[axis] + coordinates[next++];
  }
  return element;
}

Region subregion(const Region& region, std::span<const Expr> coordinates, std::span<const Expr> shape) {
  Region part{region.buffer, element_in(region, coordinates).indices, region.extents};
  size_t next = 0;
  for (Expr& extent : part.extents) {
    if (extent.defined()) extent = shape[next++];
  }
  return part;
}

bool is_in_bounds(const Kernel& kernel, const Bounds& bounds, BufferId buffer, std::span<const Expr> indices) {
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    if (bounds.range(indices[axis]).min < 0 || !bounds.proves(less(indices[axis], kernel[buffer].shape[axis])))
      return false;
  }
  return true;
}

std::optional<Affine> affine_in(const Expr& index, std::span<const VarId> axes) {
  Linear sum = linearize_index(index);
  Affine affine{.strides = std::vector<int64_t>(axes.size())};
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    for (const DType dtype : {DType::I32, DType::I64}) affine.strides[axis] += sum.take(variable(axes[axis], dtype));
  }
  for (const Linear::Term& term : sum.terms) {
    if (std::ranges::any_of(axes, [&](VarId axis) { return uses(term.atom, axis); })) return std::nullopt;
  }
  affine.offset = sum.to_expr(index.dtype() == DType::I64 ? DType::I64 : DType::I32);
  return affine;
}

}  // namespace jumar::passes
