/// Two independent witnesses of the race checker, and the mutation test that calls them. They take any
/// device::Program, and share nothing with src/hazards or the device's cores: only what an instruction touches and
/// computes. Neither models the scalar cache or polling.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "launch/launch.h"

namespace jumar::witness {

using Bytes = std::vector<std::byte>;

struct CoreTrace {
  device::CoreId id;
  std::vector<Instruction> instructions;
  std::vector<uint64_t> values;  ///< What each GetValue gave.
};

/// What each core issued in a real launch, and what came of it.
struct Trace {
  std::vector<CoreTrace> cores;
  std::vector<uint64_t> addresses;
  std::vector<Bytes> before, after;  ///< Of each tensor.
  LaunchResult result;
};

/// Launches on copies of the tensors, dropping the instructions at the `deleted` sites.
Trace record(const device::Program& program, int blocks, std::span<const LaunchTensor> tensors,
             const std::set<Site>& deleted = {});

/// The pipe that runs an instruction, or that a flag or barrier acts on.
Pipe pipe_running(const Instruction& instruction);

/// The cores, as indices into the trace, whose sets make up a cross-core flag or SyncAll, and those that it releases.
struct Meeting {
  std::vector<int> setters, waiters;
  auto operator<=>(const Meeting&) const = default;
};
Meeting meeting_of(const Trace& trace, int core, const Instruction& set);

struct Verdict {
  struct Access {
    int core;
    Pipe pipe;
    Site site;
  };
  struct Race {
    Access a, b;
    bool excusable;  ///< In GM, between a block's two vector cores, on a store that both of them make.
  };

  bool deadlock = false;
  bool flag_leak = false;
  bool waits_early = false;  ///< Some wait is issued before its set. `flag_leak` is then a lower bound.
  std::vector<Race> races;
};

/// The slow reference: an explicit happens-before graph, and a set of single bytes for each access.
Verdict reference_check(const Trace& trace);

/// Replays a completed trace with pipes and cores delayed at random, as far as its flags allow.
bool delays_change_result(const Trace& trace, uint64_t seed);

struct Tally {
  int runs = 0, races = 0, deadlocks = 0, leaks = 0;
  int changed_by_delays = 0;
};

/// Fails the current test unless both witnesses agree with the launch's own diagnostics.
void expect_agreement(const device::Program& program, const Trace& trace, Tally& tally);

/// Of a correct program: deletes each synchronising site in turn, then each flag's sets and waits together.
void expect_agreement_on_mutants(const device::Program& program, int blocks, std::span<const LaunchTensor> tensors,
                                 Tally& tally);

}  // namespace jumar::witness
