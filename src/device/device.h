/// Runs every block of a launch once, and tells observers what happens.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "device/observer.h"

namespace jumar::device {

/// How many blocks of this shape the chip holds at once.
int resident_blocks(const Chip& chip, BlockShape shape);

struct RunOptions {
  bool checked = true;     ///< Whether an observer reads `Execution::contested`.
  bool restorable = true;  ///< Whether a checked run may be followed by `GlobalMemory::restore`. A parallel one may.
  /// Runs the blocks of a round, and the cores of a block, last to first. Serial runs only.
  bool reversed = false;
  /// False skips every instruction's arithmetic and data movement, and leaves GM as it is. Not for a checked run.
  bool computes = true;
  std::function<bool()> interrupted;
};

enum class Outcome : uint8_t {
  Completed,
  Deadlocked,
  Stopped,  ///< By the step limit, or by a DiagnosticError of the program's.
  Interrupted,
  NeedsOneThread,  ///< Blocks depend on each other. Restore GM and run again with `LaunchView::parallel` off.
  NeedsValues,     ///< What the program does depends on what was skipped. Run again with `computes` on.
};

struct RunResult {
  Outcome outcome = Outcome::Completed;
  std::vector<Diagnostic> diagnostics;
  std::string output;
  std::vector<Site> polls;     ///< Sorted: the reads of GM at which some core waited.
  bool lost_accesses = false;  ///< Some instruction was skipped or left its buffer.
};

/// A parallel run takes `launch.slots` host threads. If it completes, it gives just what a serial run would.
RunResult run(const LaunchView& launch, GlobalMemory& gm, std::span<Observer* const> observers,
              const RunOptions& options);

}  // namespace jumar::device
