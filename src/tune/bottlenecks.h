/// Why a launch takes the time that it does: its critical path, divided among causes that an author can act on.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isa/chip.h"
#include "timing/profile.h"

namespace jumar::tune {

enum class BottleneckClass : uint8_t { MemoryAccess, Compute, Branching, Synchronisation, DataMovement };

enum class Cause : uint8_t {
  SmallTransfers,
  StridedTransfers,
  BankConflicts,
  UnusedUb,
  Bandwidth,
  Scalar,
  Vector,
  Cube,
  IdleCores,
  Branches,
  Barriers,
  SerialPipes,
  CrossCoreWaits,
  Launch,
  RepeatedCopies,
  HostTransfers,
};

BottleneckClass class_of(Cause cause);
std::string_view name_of(BottleneckClass kind);
std::string_view name_of(Cause cause);

struct Bottleneck {
  Cause cause;
  /// About the most that removing it could save. Causes overlap, so these may add up to more than the whole.
  double us = 0;
  double share = 0;
  std::string finding;
  std::string advice;
  std::vector<SourceLoc> lines;  ///< The costliest first.
};

/// The one to work on first, then the others by size; those of a few percent are left out. Never empty.
std::vector<Bottleneck> find_bottlenecks(const timing::Profile& profile, const Chip& chip);

struct HostCopy {
  bool to_device = false;
  int64_t bytes = 0;
  double us = 0;
  SourceLoc loc;
  int64_t launches_before = 0;
};

/// Data that goes to the host and back between launches, or is sent again for each. Bringing inputs and fetching
/// results once is no bottleneck, however long it takes. `kernel_us` is that of all the launches.
std::optional<Bottleneck> find_host_bottleneck(std::span<const HostCopy> copies, double kernel_us);

}  // namespace jumar::tune
