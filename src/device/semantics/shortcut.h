#pragma once

#include "device/semantics/semantics.h"
#include "device/semantics/simd/kernels.h"

namespace jumar::device {

/// The one call of an inner loop that an instruction comes to, where it does. Making the call again does what the same
/// instruction would do on the same memory. `rows` may point at `scalar`, so it cannot be copied.
struct Shortcut {
  Shortcut() = default;
  Shortcut(const Shortcut&) = delete;
  Shortcut& operator=(const Shortcut&) = delete;

  simd::RowsKernel kernel = nullptr;
  simd::Rows rows;
  std::array<std::byte, kBlockBytes> scalar;
};

/// As the other `compute`. It also fills in `shortcut`, which must be empty, if the instruction has one.
void compute(const Instruction& instruction, const OperandData& data, const Modes& modes, Shortcut& shortcut);

}  // namespace jumar::device
