/// Which two axes a vector stage works on at once, and how much of them.
#pragma once

#include "isa/chip.h"
#include "plan/access.h"

namespace jumar::plan {

/// The part of UB that tiles get. The rest is for the compiler's temporaries.
int64_t tile_bytes(const Chip& chip);

struct Tiling {
  Axis rows, columns;       ///< The lanes of the vector unit run along `columns`.
  bool transposes = false;  ///< Some buffer has `rows` as its columns, so both must be whole blocks.

  /// The most columns for a tile of `room` elements that leaves work for all `cores`.
  Index most_columns(const Stage& stage, const Index& room, const Index& cores) const;
  /// Likewise, where `fitting` rows would fit.
  Index most_rows(const Stage& stage, const Index& fitting, const Index& columns_taken, const Index& cores) const;
};

/// The pair of axes with the least estimated time at the example's sizes.
Tiling choose_tiling(const Terms& terms, const Stage& stage, const Chip& chip);

}  // namespace jumar::plan
