/// The bytes that an access may touch, and whether two accesses can meet.
#pragma once

#include <vector>

#include "passes/analysis/symbolic.h"

namespace jumar::passes {

/// A run of `run` bytes at `start` plus any multiple, from `first` to `last`, of each stride. It may hold bytes that
/// are not touched, and holds all that are.
struct Footprint {
  struct Stride {
    int64_t bytes;
    int64_t first;
    int64_t last;
    auto operator<=>(const Stride&) const = default;
  };
  /// Longer than any buffer.
  static constexpr int64_t kEndless = int64_t{1} << 56;

  Sum start;
  std::vector<Stride> strides;
  int64_t run = kEndless;

  auto operator<=>(const Footprint&) const = default;
};

/// Both count from the start of the buffer, and need a flat kernel.
Footprint footprint_of(const ir::Kernel& kernel, Symbolic& symbolic, const ir::Instr& instr, int operand);
Footprint footprint_of(const ir::Kernel& kernel, Symbolic& symbolic, ir::BufferId buffer, const ir::Expr& element);

/// The lowest and the highest byte.
Range hull_of(const Symbolic& symbolic, const Footprint& footprint);

/// What all the trips of the current loop touch.
Footprint over_all_trips(const Symbolic& symbolic, Footprint footprint);

/// Whether `later` may share a byte with what `earlier` was some number of trips of the current loop ago.
bool may_overlap(const Symbolic& symbolic, const Footprint& earlier, const Footprint& later, Range trips);

}  // namespace jumar::passes
