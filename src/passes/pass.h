#pragma once

#include <string_view>
#include <vector>

#include "ir/kernel.h"
#include "isa/chip.h"
#include "support/diagnostic.h"

namespace jumar::passes {

/// All that a pass may depend on besides the kernel.
struct Options {
  const Chip* chip = &default_chip();
  /// Supply none of the synchronisation that the vendor's compiler and library would.
  bool strict = false;
  /// The size that lowering aims at for each temporary tile. `compile` lowers it if UB would overflow.
  int64_t scratch_bytes = 16384;
};

struct Context {
  const Options& options;
  std::vector<Diagnostic>& warnings;
};

enum class Phase : uint8_t { LowerAndLegalize, OptimizeForTarget };

struct Pass {
  std::string_view name;  ///< Also that of its function, its source file and its folder of tests.
  Phase phase;
  std::string_view summary;
  void (*run)(ir::Kernel&, Context&);
  ir::Facts needs;
  ir::Facts gives;
};

}  // namespace jumar::passes
