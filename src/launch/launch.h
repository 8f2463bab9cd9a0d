/// One launch: a program, its tensors and a fresh device with its observers.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/program.h"
#include "device/tensor.h"
#include "isa/chip.h"
#include "support/diagnostic.h"

namespace jumar {

namespace timing {
struct Profile;
}

struct LaunchOptions {
  const Chip* chip = &default_chip();
  bool check_hazards = true;  ///< When off, only hangs and what cannot be run as written are reported.
  int threads = 0;            ///< Host threads; 0 for one per processor.
  /// Instructions and loop trips after which one core of one block is taken never to end.
  int64_t max_steps = 200'000'000;
  /// Polled on the calling thread every few milliseconds; true abandons the launch.
  std::function<bool()> interrupted;
  /// Checks nothing, and unless the kernel's course depends on its own results, computes and prints nothing either.
  bool timing_only = false;
  bool profile = false;
  bool keep_trace = false;
  bool timed = true;  ///< Off only to measure what timing costs the host.
};

struct LaunchResult {
  std::vector<Diagnostic> diagnostics;  ///< One per fault, in an order that does not depend on host threads.
  std::string output;                   ///< What the kernel printed.
  bool completed = true;  ///< False if a fault or an interrupt stopped some core; GM then holds partial results.
  bool interrupted = false;
  bool computed = true;  ///< False if `timing_only` has left GM as it was.
  // Of a launch that has completed.
  double estimated_us = 0;
  std::shared_ptr<timing::Profile> profile;  ///< If asked for, and there were blocks to run.
  std::string trace;                         ///< Likewise; see `timing::decode_trace`.
};

/// May run the program more than once, from the same GM contents: see docs/device.md. A DiagnosticError that the
/// program throws stops the launch and is among the diagnostics; any other exception passes through.
LaunchResult launch(const device::Program& program, int blocks, std::span<const LaunchTensor> tensors,
                    const LaunchOptions& options);

}  // namespace jumar
