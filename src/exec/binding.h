/// From a caller's arguments to all that a launch needs but its memory. Both doors start here.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ir/kernel.h"
#include "launch/launch.h"

namespace jumar::exec {

struct TensorArgument {
  std::string dtype;  ///< By name, since the caller's may be one that the chip lacks.
  std::vector<int64_t> shape;
};

/// Something that no parameter takes.
struct OtherArgument {
  std::string description;  ///< "a str".
};

/// Python's None. The NPUIR dialect takes it for a tensor that the kernel does not touch.
struct NoArgument {};

using Argument = std::variant<TensorArgument, bool, int64_t, uint64_t, double, NoArgument, OtherArgument>;

struct Binding {
  int blocks = 0;                        ///< With 0 there is nothing to run.
  std::vector<LaunchTensor> tensors;     ///< One per GM parameter, in order, without `data`.
  std::map<ir::VarId, ir::Bits> values;  ///< Of each symbol and scalar parameter.
  std::vector<Diagnostic> diagnostics;   ///< Other shapes and surplus arguments, with which the kernel can still run.

  /// `tensors` at these host addresses, one for each.
  std::vector<LaunchTensor> tensors_at(std::span<const uintptr_t> addresses) const;
};

/// `arguments` are for the inputs and scalar parameters, in order. Throws a DiagnosticError if there can be no launch.
Binding bind(const ir::Kernel& kernel, std::span<const Argument> arguments);

}  // namespace jumar::exec
