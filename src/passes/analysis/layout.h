/// Where the elements of row-major buffers, those in GM and UB, lie.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ir/kernel.h"
#include "passes/analysis/bounds.h"

namespace jumar::passes {

constexpr int64_t block_elements(DType dtype) { return kBlockBytes / size_of(dtype); }
constexpr int64_t repeat_elements(DType dtype) { return kRepeatBytes / size_of(dtype); }

/// For `extent >= 0`. Always in this one spelling, so that the analyses can tell two such counts to be equal.
inline ir::Expr count_of_pieces(const ir::Expr& extent, int64_t step) { return (extent + (step - 1)) / step; }

/// Of an on-chip buffer, whose shape is constant.
std::vector<int64_t> constant_shape(const ir::Buffer& buffer);
int64_t element_count(const ir::Buffer& buffer);

/// In elements, one per axis; int64 for a tensor that may be too large for int32.
std::vector<ir::Expr> strides_of(const ir::Buffer& buffer);
ir::Expr offset_of(const ir::Buffer& buffer, std::span<const ir::Expr> indices);

/// The element `offset` elements from the buffer's start, whatever its rank.
ir::Element element_at(const ir::Kernel& kernel, ir::BufferId buffer, const ir::Expr& offset);

/// The element of `region` at these coordinates, one for each axis that has an extent.
ir::Element element_in(const ir::Region& region, std::span<const ir::Expr> coordinates);

/// The part of `region` that starts at these coordinates and has this shape.
ir::Region subregion(const ir::Region& region, std::span<const ir::Expr> coordinates, std::span<const ir::Expr> shape);

/// Whether an access is known to lie inside its buffer on every axis.
bool is_in_bounds(const ir::Kernel& kernel, const Bounds& bounds, ir::BufferId buffer,
                  std::span<const ir::Expr> indices);

/// `offset + sum(strides[i] * axes[i])`.
struct Affine {
  ir::Expr offset;
  std::vector<int64_t> strides;
};
/// None if an axis occurs in any other way.
std::optional<Affine> affine_in(const ir::Expr& index, std::span<const ir::VarId> axes);

}  // namespace jumar::passes
