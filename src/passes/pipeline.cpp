#include "passes/pipeline.h"

#include <algorithm>
#include <chrono>

#include "ir/verify.h"
#include "passes/analysis/uses.h"
#include "support/check.h"

namespace jumar::passes {
namespace {

using enum ir::Fact;

void run_pass(const Pass& pass, ir::Kernel& kernel, Context& context) {
  try {
    pass.run(kernel, context);
    kernel.facts = kernel.facts | pass.gives;
    try {
      ir::verify(kernel);
    } catch (const DiagnosticError& broken) {
      throw InternalError(broken.what());
    }
  } catch (const InternalError& error) {
    throw InternalError(cat("in the pass `", pass.name, "`: ", error.what()));
  }
}

std::span<const Pass> passes_left(const ir::Kernel& kernel) {
  size_t next = 0;
  for (size_t i = 0; i < pipeline().size(); ++i) {
    if (!pipeline()[i].gives.empty() && (pipeline()[i].gives - kernel.facts).empty()) next = i + 1;
  }
  return pipeline().subspan(next);
}

bool multiplies(const ir::Kernel& kernel) {
  bool found = false;
  for_each_stmt(kernel.body, [&](const ir::Stmt& stmt) { found |= as_tile(stmt, ir::TileKind::Gemm) != nullptr; });
  return found;
}

/// Where the script leaves cores to the compiler, the vendor's shares a mixed kernel's tiles between both vector cores.
/// Scripts count on that for room, so it is done here too when one core's UB is too small.
bool may_halve(const ir::Kernel& kernel) {
  bool has_scopes = false;
  for_each_stmt(kernel.body, [&](const ir::Stmt& stmt) { has_scopes |= stmt.as<ir::OnCore>() != nullptr; });
  return multiplies(kernel) && !has_scopes && !kernel.facts.contains(Halved) &&
         kernel.switches.contains(ir::Switch::TrimCores) && kernel.switches.contains(ir::Switch::AutoCrossSync);
}

/// What to try until the kernel fits, fastest first: smaller temporaries cost less than stages that do not overlap.
std::vector<Options> attempts(const ir::Kernel& kernel, Options options) {
  std::vector<Options> all;
  const auto add = [&](int64_t least_scratch) {
    for (Options next = options; next.scratch_bytes >= least_scratch; next.scratch_bytes /= 4) all.push_back(next);
  };
  const bool may_lag = multiplies(kernel) && kernel.switches.contains(ir::Switch::AutoSync);
  for (; may_lag && options.max_lag > 0; options.max_lag = options.max_lag > 1 ? 1 : 0) add(options.scratch_bytes / 4);
  options.max_lag = 0;
  add(kRepeatBytes);
  options.max_versions = 1;
  add(kRepeatBytes);
  return all;
}

}  // namespace

Compiled run_passes(ir::Kernel kernel, std::span<const Pass> passes, const Options& options,
                    const PassObserver& observer) {
  check_order(passes, kernel.facts, kernel.loc);
  ir::verify(kernel);
  Compiled compiled{std::move(kernel)};
  Context context{options, compiled.warnings};
  for (const Pass& pass : passes) {
    const auto start = std::chrono::steady_clock::now();
    run_pass(pass, compiled.kernel, context);
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    if (observer) observer({pass, compiled.kernel, took.count()});
  }
  return compiled;
}

Compiled compile(const ir::Kernel& kernel, const Options& options, const PassObserver& observer) {
  const std::span<const Pass> passes = passes_left(kernel);
  std::vector<ir::Kernel> forms = {kernel};
  if (may_halve(kernel)) forms.emplace_back(kernel).switches.insert(ir::Switch::HalveTiles);

  std::optional<DiagnosticError> overflow;
  for (const ir::Kernel& form : forms) {
    std::optional<Options> tight;  // the first attempt that fits only with a warning
    for (const Options& attempt : attempts(form, options)) {
      try {
        // An observer sees only the attempt that fits.
        Compiled compiled = run_passes(form, passes, attempt);
        const auto is_capacity = [](const Diagnostic& warning) { return warning.code == Code::Capacity; };
        if (std::none_of(compiled.warnings.begin(), compiled.warnings.end(), is_capacity)) {
          return observer ? run_passes(form, passes, attempt, observer) : compiled;
        }
        if (!tight) tight = attempt;
      } catch (const DiagnosticError& error) {
        if (error.diagnostic().code != Code::Capacity) throw;
        overflow = error;
      }
    }
    if (tight) return run_passes(form, passes, *tight, observer);
  }
  throw DiagnosticError(overflow.value());
}

}  // namespace jumar::passes
