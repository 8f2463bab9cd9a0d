#include "passes/pipeline.h"

#include <algorithm>
#include <chrono>

#include "ir/verify.h"
#include "passes/analysis/uses.h"
#include "passes/passes.h"
#include "support/check.h"

namespace jumar::passes {
namespace {

using enum ir::Fact;
using enum Phase;

#define JUMAR_PASS(function, phase, summary) #function, phase, summary, function

// clang-format off
constexpr Pass kPipeline[] = {
  {JUMAR_PASS(simplify, LowerAndLegalize, "Folds index arithmetic and dead branches"), {}, {}},
  {JUMAR_PASS(vectorize_parallel, LowerAndLegalize, "Turns parallel loops into whole-tile maps"), {}, {Vectorized}},
  {JUMAR_PASS(place_buffers, LowerAndLegalize, "Chooses a memory for each buffer"), {Vectorized}, {Placed}},
  {JUMAR_PASS(stage_global_tiles, LowerAndLegalize, "Brings tiles that maps touch in GM through UB"), {Placed}, {Staged}},
  {JUMAR_PASS(route_copies, LowerAndLegalize, "Sends copies along paths that the chip has"), {Staged}, {Routed}},
  {JUMAR_PASS(halve_tiles, LowerAndLegalize, "Shares tiles between the two vector cores"), {Routed}, {Halved}},
  {JUMAR_PASS(assign_cores, LowerAndLegalize, "Gives each statement to the cube or the vector cores"), {Halved}, {CoresAssigned}},
  {JUMAR_PASS(sync_cores, LowerAndLegalize, "Places flags between cube and vector cores"), {CoresAssigned}, {CoresOrdered}},
  {JUMAR_PASS(split_cores, LowerAndLegalize, "Makes one program for each kind of core"), {CoresOrdered}, {CoresSplit}},
  {JUMAR_PASS(find_transients, LowerAndLegalize, "Finds buffers that start afresh on every trip"), {CoresSplit}, {Scoped}},
  {JUMAR_PASS(pad_rows, LowerAndLegalize, "Pads UB rows to whole blocks"), {Scoped}, {Padded}},
  {JUMAR_PASS(lower_cube, LowerAndLegalize, "Lowers products and fractal moves"), {Padded}, {}},
  {JUMAR_PASS(lower_copies, LowerAndLegalize, "Lowers copies between GM and UB"), {Padded}, {}},
  {JUMAR_PASS(lower_reductions, LowerAndLegalize, "Lowers reductions"), {Padded}, {}},
  {JUMAR_PASS(lower_sorts_and_masks, LowerAndLegalize, "Lowers sorts and packed masks"), {Padded}, {}},
  {JUMAR_PASS(lower_maps, LowerAndLegalize, "Lowers elementwise work to vector instructions"), {Padded}, {Lowered}},

  {JUMAR_PASS(flatten, OptimizeForTarget, "Turns indices into offsets"), {Lowered}, {Flat}},
  {JUMAR_PASS(plan_memory, OptimizeForTarget, "Gives buffers addresses and checks capacity"), {CoresSplit, Flat}, {Addressed}},
  {JUMAR_PASS(insert_sync, OptimizeForTarget, "Places flags and barriers within each core"), {CoresSplit, Addressed}, {Synced}},
  {JUMAR_PASS(number_flags, OptimizeForTarget, "Chooses ids for the compiler's flags"), {Synced}, {Numbered}},
};
// clang-format on

#undef JUMAR_PASS

void run_pass(const Pass& pass, ir::Kernel& kernel, Context& context) {
  if (const ir::Facts missing = pass.needs - kernel.facts; !missing.empty()) {
    fail(Code::InvalidKernel, kernel.loc,
         cat("the pass `", pass.name, "` needs a kernel that is ", join(missing, " and ")),
         "run the passes before it first");
  }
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
  for (size_t i = 0; i < std::size(kPipeline); ++i) {
    if (!kPipeline[i].gives.empty() && (kPipeline[i].gives - kernel.facts).empty()) next = i + 1;
  }
  return pipeline().subspan(next);
}

/// Where the script leaves cores to the compiler, the vendor's shares a mixed kernel's tiles between both vector cores.
/// Scripts count on that for room, so it is done here too when one core's UB is too small.
bool may_halve(const ir::Kernel& kernel) {
  bool multiplies = false;
  bool has_scopes = false;
  for_each_stmt(kernel.body, [&](const ir::Stmt& stmt) {
    multiplies |= as_tile(stmt, ir::TileKind::Gemm) != nullptr;
    has_scopes |= stmt.as<ir::OnCore>() != nullptr;
  });
  return multiplies && !has_scopes && !kernel.facts.contains(Halved) &&
         kernel.switches.contains(ir::Switch::TrimCores) && kernel.switches.contains(ir::Switch::AutoCrossSync);
}

}  // namespace

std::span<const Pass> pipeline() { return kPipeline; }

Compiled run_passes(ir::Kernel kernel, std::span<const Pass> passes, const Options& options,
                    const PassObserver& observer) {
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
    for (Options attempt = options; attempt.scratch_bytes >= kRepeatBytes; attempt.scratch_bytes /= 4) {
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
