/// Tile IR to instruction IR: the runner, which holds each pass to its declarations.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "passes/registry.h"

namespace jumar::passes {

struct PassRecord {
  const Pass& pass;
  const ir::Kernel& result;
  double milliseconds;
};
using PassObserver = std::function<void(const PassRecord&)>;

struct Compiled {
  ir::Kernel kernel;
  std::vector<Diagnostic> warnings;
};

/// Runs these passes in order, verifying the kernel before the first and after each. Throws a DiagnosticError.
Compiled run_passes(ir::Kernel kernel, std::span<const Pass> passes, const Options& options,
                    const PassObserver& observer = {});

/// Runs what is left of the pipeline, so a kernel may come from a front end or from a dump. If on-chip memory
/// overflows, tries again with less scratch.
Compiled compile(const ir::Kernel& kernel, const Options& options, const PassObserver& observer = {});

}  // namespace jumar::passes
