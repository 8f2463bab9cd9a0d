/// Instruction IR as Ascend C, in calls that the vendor documents for the A2.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "ir/kernel.h"

namespace jumar::emit {

/// Where one line of emitted text came from.
struct Origin {
  SourceLoc loc;
  std::array<std::string, kMaxOperands> operands;  ///< The user's names for the buffers of its call.
  std::string loaded;                              ///< The buffer that its GetValue calls read, if only one.
};

struct Source {
  std::string entry;  ///< The kernel function. It takes the kernel's parameters, then its symbols.
  bool cube = false;  ///< Whether a block has a cube core.
  int vectors = 0;    ///< A block's vector cores.
  std::string text;
  std::vector<Origin> origins;  ///< One per line of `text`.
};

/// The user's text at a location, for comments; empty if it cannot be had.
using Quoter = std::function<std::string(const SourceLoc&)>;

/// Throws a DiagnosticError if the kernel is not instruction IR, or has an instruction that no call can spell.
Source emit_source(const ir::Kernel& kernel, const Quoter& quote = {});

}  // namespace jumar::emit
