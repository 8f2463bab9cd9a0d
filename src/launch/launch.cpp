#include "launch/launch.h"

#include <algorithm>
#include <optional>

#include "device/device.h"
#include "device/thread_pool.h"
#include "hazards/faults.h"
#include "hazards/races.h"
#include "hazards/undefined/checker.h"
#include "support/check.h"
#include "timing/recorder.h"

namespace jumar {
namespace {

using device::Outcome;

class Launcher {
 public:
  Launcher(const device::Program& program, int blocks, std::span<const LaunchTensor> tensors,
           const LaunchOptions& options)
      : program_(program),
        blocks_(blocks),
        options_(options),
        gm_(tensors),
        checks_(options.check_hazards && !options.timing_only),
        computes_(!options.timing_only) {
    if (!program.may_read_scalars()) gm_.preserve_only_what_is_read(program);
  }

  device::RunResult run() {
    device::RunResult result = settle();
    if (result.outcome != Outcome::NeedsValues) return result;
    computes_ = true;
    return settle();
  }

  bool computed() const { return computes_; }
  /// Of the last attempt.
  timing::Recorder& recorder() { return *recorder_; }

 private:
  device::RunResult settle() {
    const int threads = std::min(options_.threads > 0 ? options_.threads : device::available_processors(), blocks_);
    device::RunResult result = attempt({.threads = threads});
    if (result.outcome == Outcome::NeedsOneThread) result = attempt({});
    if (result.outcome != Outcome::Completed || !suspects_polls_) return result;

    // A poll whose store ran first looks like any racy read. With the cores in reverse order, it has to wait.
    device::RunResult probe = attempt({.probe = true});
    if (probe.outcome == Outcome::Interrupted) return probe;
    std::vector<Site> polls;
    std::set_union(result.polls.begin(), result.polls.end(), probe.polls.begin(), probe.polls.end(),
                   std::back_inserter(polls));
    return attempt({.polls = polls});
  }

  struct Plan {
    int threads = 1;
    bool probe = false;  ///< In reverse order and unobserved, only to see which reads wait.
    std::span<const Site> polls;
  };

  /// Runs the launch from its first GM contents, with fresh observers.
  device::RunResult attempt(const Plan& plan) {
    gm_.restore();
    const int resident = device::resident_blocks(*options_.chip, program_.shape());
    const device::LaunchView view{.program = program_,
                                  .chip = *options_.chip,
                                  .gm = gm_,
                                  .shape = program_.shape(),
                                  .blocks = blocks_,
                                  .resident_blocks = resident,
                                  .slots = plan.threads > 1 ? plan.threads : std::min(blocks_, resident),
                                  .parallel = plan.threads > 1,
                                  .max_steps = options_.max_steps,
                                  .polls = plan.polls};
    const device::RunOptions run_options{.checked = checks_,
                                         .restorable = program_.may_read_scalars(),
                                         .reversed = plan.probe,
                                         .computes = computes_,
                                         .interrupted = options_.interrupted};
    if (plan.probe) return device::run(view, gm_, {}, run_options);

    hazards::FaultReporter faults(view, checks_);
    std::vector<device::Observer*> observers = {&faults};
    if (options_.timed) {
      recorder_ = std::make_unique<timing::Recorder>(
          view, timing::RecorderOptions{.profile = options_.profile, .keep_trace = options_.keep_trace});
      observers.push_back(recorder_.get());
    }
    std::optional<hazards::RaceChecker> races;
    std::optional<hazards::UndefinedChecker> undefined;
    if (checks_) observers.insert(observers.end(), {&races.emplace(view), &undefined.emplace(view)});
    device::RunResult result = device::run(view, gm_, observers, run_options);
    suspects_polls_ = races && races->suspects_polls();
    return result;
  }

  const device::Program& program_;
  int blocks_;
  const LaunchOptions& options_;
  device::GlobalMemory gm_;
  bool checks_, computes_;
  bool suspects_polls_ = false;
  std::unique_ptr<timing::Recorder> recorder_;
};

bool has_error(const device::RunResult& result, Code code) {
  return std::any_of(result.diagnostics.begin(), result.diagnostics.end(),
                     [&](const Diagnostic& found) { return found.code == code && found.severity == Severity::Error; });
}

/// A fault that is likely to be only the echo of another.
bool follows_on(const Diagnostic& diagnostic, const device::RunResult& result) {
  const bool hung = result.outcome == Outcome::Deadlocked;
  switch (diagnostic.code) {
    case Code::Race:
    case Code::FlagLeak:
    case Code::StaleCache: return hung;
    case Code::UnwrittenOutput: return hung || result.lost_accesses;
    case Code::Uninitialized: return hung || result.lost_accesses || has_error(result, Code::Race);
    default: return false;
  }
}

}  // namespace

LaunchResult launch(const device::Program& program, int blocks, std::span<const LaunchTensor> tensors,
                    const LaunchOptions& options) {
  const device::BlockShape shape = program.shape();
  JUMAR_CHECK(shape.vectors >= (shape.cube ? 0 : 1) && shape.vectors <= 2);
  if (blocks == 0) return {};
  if (blocks < 0 || blocks > kMaxBlocks) {
    return {.diagnostics = {{.code = Code::BadArgument,
                             .message = cat("a launch of ", with_commas(blocks), " blocks: the chip takes 1 to ",
                                            with_commas(kMaxBlocks)),
                             .help = "launch fewer blocks, and loop over the work inside each"}},
            .completed = false};
  }
  Launcher launcher(program, blocks, tensors, options);
  device::RunResult run = launcher.run();
  LaunchResult result{.output = launcher.computed() ? std::move(run.output) : "",
                      .completed = run.outcome == Outcome::Completed,
                      .interrupted = run.outcome == Outcome::Interrupted,
                      .computed = launcher.computed()};
  if (result.completed && options.timed) {
    timing::Estimate estimate = launcher.recorder().finish();
    result.estimated_us = estimate.total_us;
    result.profile = std::move(estimate.profile);
    result.trace = launcher.recorder().kept_trace();
  }
  for (const Diagnostic& diagnostic : run.diagnostics) {
    if (!follows_on(diagnostic, run)) result.diagnostics.push_back(diagnostic);
  }
  return result;
}

}  // namespace jumar
