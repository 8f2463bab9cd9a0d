/// A kernel that the host compiler has built against include/, and what a launch passes to it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "device/program.h"

namespace jumar::ascendc {

/// What a line of generated source stands for in the user's own.
struct LineOrigin {
  SourceLoc loc;
  std::array<std::string, kMaxOperands> operands;  ///< Of any call but GetValue.
  std::string loaded;                              ///< The operand of a GetValue.
};

struct NativeKernel {
  SourceLoc loc;
  /// Paths, by CoreKind; empty for a kind that `shape` lacks. What a path holds must never change.
  std::array<std::string, 2> libraries;
  device::BlockShape shape;
  device::Language language = device::Language::AscendC;
  /// Whether it stands for a build with the vendor's `--cce-auto-sync`, whose barriers and flags are then issued too.
  bool auto_sync = false;

  /// The name that debug information gives to generated source, and an origin for each of its lines. A line of any
  /// other file stands for itself.
  std::string generated_file;
  std::vector<LineOrigin> origins;
};

struct Argument {
  bool is_tensor = false;
  uint64_t value = 0;  ///< An index into the launch's tensors, or a scalar's bits.
};

}  // namespace jumar::ascendc
