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
  /// The most trips by which a stage of a loop may follow the one before, and the most versions that a buffer may be
  /// given to let pipes overlap. `compile` lowers these too.
  int max_lag = 6;
  int max_versions = 4;
};

struct Context {
  const Options& options;
  std::vector<Diagnostic>& warnings;
};

enum class Phase : uint8_t { LowerAndLegalize, OptimizeForTarget };

/// What a pass works on. `jumar passes` groups passes into stages by it.
enum class Topic : uint8_t { Tiles, Paths, Pipelining, Cores, Instructions, Memory, Synchronisation };

/// One thing said in both languages of `jumar passes`.
struct Phrase {
  std::string_view english;
  std::string_view chinese;
};

struct Pass {
  std::string_view name;  ///< Also that of its function, its source file and its folder of tests.
  void (*run)(ir::Kernel&, Context&);
  Phase phase;
  Topic topic;
  Phrase summary;
  ir::Facts needs;
  ir::Facts uses;    ///< It can run without these, but whatever gives them must come first.
  ir::Facts before;  ///< Whatever gives these ends the form that it works on, and must come later.
  ir::Facts gives;
  std::string_view upstream;  ///< The passes of TileLang-Ascend that do its job, with spaces between.
};

}  // namespace jumar::passes
