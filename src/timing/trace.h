/// What a launch did, with no times in it: four bytes for an instruction, and eight more if it reaches GM or another
/// core.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "timing/work.h"

namespace jumar::timing {

/// An allocation of GM.
struct Region {
  uint64_t address = 0;
  uint64_t bytes = 0;
};

struct Layout {
  device::BlockShape shape;
  int blocks = 0;
  int resident_blocks = 0;
  std::vector<Region> regions;  ///< Ascending.

  int cores_per_block() const { return (shape.cube ? 1 : 0) + shape.vectors; }
  /// As `device::index_of` numbers a block's cores.
  int first_core() const { return shape.cube ? 0 : 1; }
};

/// An index into the launch's table of Work.
using WorkId = uint32_t;

/// The address of a transfer's operand in GM.
struct Visit {
  uint64_t address : 56;
  uint64_t rivals : 8;  ///< See `count_rivals`.
};

struct Usage;

struct CoreTrace {
  std::shared_ptr<const std::vector<WorkId>> steps;  ///< Cores that do the same share them.
  std::vector<Visit> visits;
  std::vector<uint64_t> signals;       ///< For each cross-core set or wait: `Signal::id`.
  std::shared_ptr<const Usage> usage;  ///< Only for a profile.
};

/// By `device::index_of`. A core that the block lacks has no steps.
using BlockTrace = std::array<CoreTrace, device::kCoresPerBlock>;

/// The blocks of a round keep roughly in step. So where the nth transfers of several cores start on one line, each has
/// the others as rivals for it.
void count_rivals(std::span<BlockTrace> round);

/// A whole launch, kept to be timed again.
struct Trace {
  Layout layout;
  std::vector<Work> works;
  std::vector<BlockTrace> blocks;
};

/// For one build to read back on one machine. `decode_trace` throws a DiagnosticError at a trace of another format.
std::string encode(const Trace& trace);
Trace decode_trace(std::string_view bytes);

}  // namespace jumar::timing
