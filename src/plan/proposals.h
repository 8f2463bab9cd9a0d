/// Tilings for an autotuner to try, as `tilelang.carver` offers them.
///
/// A side is a power of two, and leaves no tail wherever one can. Large and square tiles come first. Those under a
/// quarter of the largest would only make tuning slow, and are left out.
#pragma once

#include <vector>

#include "isa/chip.h"

namespace jumar::plan {

/// The tile along each axis.
using Sides = std::vector<int64_t>;

/// What the vector cores must have room for, beside the cube's product.
enum class VectorWork : uint8_t {
  None,
  Product,  ///< They may do it instead of the cube, for one row.
  Softmax,
};

/// Of [m, n, k].
std::vector<Sides> propose_product_tiles(const Chip& chip, const std::array<int64_t, 3>& shape, int element_bytes,
                                         VectorWork work);
/// Many kernels reduce a whole axis at once, so tiles that hold all of the `reduced` axes are the only ones, if any
/// fit.
std::vector<Sides> propose_vector_tiles(const Chip& chip, const Sides& shape, int element_bytes,
                                        const std::vector<int>& reduced);

}  // namespace jumar::plan
