#include "passes/pipeline.h"

#include <algorithm>
#include <chrono>

#include "ir/queries.h"
#include "ir/verify.h"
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
  return find_stmt(kernel.body, [](const ir::Stmt& stmt) { return as_tile(stmt, ir::TileKind::Gemm) != nullptr; }) !=
         nullptr;
}

/// Where the script leaves cores to the compiler, the vendor's shares a mixed kernel's tiles between both vector cores.
/// Scripts count on that for room, so it is done here too when one core's UB is too small.
bool may_halve(const ir::Kernel& kernel) {
  const auto is_scope = [](const ir::Stmt& stmt) { return stmt.as<ir::OnCore>() != nullptr; };
  return multiplies(kernel) && find_stmt(kernel.body, is_scope) == nullptr && !kernel.facts.contains(Halved) &&
         kernel.switches.contains(ir::Switch::TrimCores) && kernel.switches.contains(ir::Switch::AutoCrossSync);
}

/// What to try until the kernel fits, fastest first: smaller temporaries cost less than stages that do not overlap.
std::vector<Options> attempts(const ir::Kernel& kernel, Options options) {
  std::vector<Options> all;
  const auto add = [&](int64_t least_scratch) {
    for (Options next = options; next.scratch_bytes >= least_scratch; next.scratch_bytes /= 4) all.push_back(next);
  };
  const bool may_lag = kernel.switches.contains(ir::Switch::AutoSync);
  if (!multiplies(kernel)) options.max_lag = std::min(options.max_lag, 1);  // only behind its own loads
  for (; may_lag && options.max_lag > 0; options.max_lag = options.max_lag > 1 ? 1 : 0) add(options.scratch_bytes / 4);
  options.max_lag = 0;
  add(kRepeatBytes);
  options.max_versions = 1;
  add(kRepeatBytes);
  return all;
}

struct Attempt {
  ir::Kernel form;
  Options options;
};

/// Leaves in `last` the attempt that it returns, or whose error it throws.
Compiled first_that_fits(const ir::Kernel& kernel, std::span<const Pass> passes, const Options& options,
                         Attempt& last) {
  const auto is_capacity = [](const Diagnostic& diagnostic) { return diagnostic.code == Code::Capacity; };
  last.form = kernel;
  std::optional<DiagnosticError> overflow;
  for (int forms = may_halve(kernel) ? 2 : 1; forms > 0; --forms) {
    if (overflow) last.form.switches.insert(ir::Switch::HalveTiles);
    std::optional<Options> tight;  // the first attempt that fits only with a warning
    for (const Options& attempt : attempts(last.form, options)) {
      last.options = attempt;
      try {
        Compiled compiled = run_passes(last.form, passes, attempt);
        if (std::ranges::none_of(compiled.warnings, is_capacity)) return compiled;
        if (!tight) tight = attempt;
      } catch (const DiagnosticError& error) {
        if (!is_capacity(error.diagnostic())) throw;
        overflow = error;
      }
    }
    if (tight) return run_passes(last.form, passes, last.options = *tight);
  }
  throw DiagnosticError(overflow.value());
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
  Attempt last;
  if (!observer) return first_that_fits(kernel, passes, options, last);
  try {
    first_that_fits(kernel, passes, options, last);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // It fails again below, where the observer sees how far it gets.
  }
  return run_passes(last.form, passes, last.options, observer);
}

}  // namespace jumar::passes
