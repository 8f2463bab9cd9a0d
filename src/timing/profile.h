/// Where the estimated time of one launch goes. Plain data, in microseconds from the launch's start.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "device/program.h"

namespace jumar::timing {

/// Why a pipe that had an instruction to run did not run it, or had none.
enum class Stall : uint8_t {
  Flag,       ///< A WaitFlag held it.
  Barrier,    ///< A barrier of one pipe or of all.
  CrossCore,  ///< A CrossCoreWaitFlag or SyncAll.
  Issue,      ///< The scalar unit had not yet issued its next instruction.
};
inline constexpr int kStallCount = static_cast<int>(Stall::Issue) + 1;
constexpr std::string_view name_of(Stall stall) {
  constexpr std::string_view kNames[kStallCount] = {"flag", "barrier", "cross-core", "issue"};
  return kNames[static_cast<int>(stall)];
}

/// One core of one block: a row of msprof's PipeUtilization.csv.
struct CoreTime {
  device::CoreId id;
  double begin_us = 0;
  double end_us = 0;
  std::array<double, kPipeCount> busy_us{};
  std::array<int64_t, kPipeCount> bytes{};  ///< Moved by the transfer pipes.
};

/// All executions of one instruction of the source on one kind of core, summed over blocks. Scalar work and branches
/// count towards the instruction that follows them.
struct SiteTime {
  device::SiteInfo source;
  Op op = Op::PipeBarrier;
  Pipe pipe = Pipe::S;  ///< Of a wait or barrier, the pipe that it holds; All for a full barrier.
  CoreKind core = CoreKind::Vector;
  int64_t count = 0;
  double busy_us = 0;

  // Parts of `busy_us`.
  double startup_us = 0;        ///< Fixed costs of each instruction and each burst.
  double bank_conflict_us = 0;  ///< In UB.
  double misaligned_us = 0;     ///< GM rows that straddle or waste cache lines.
  double shared_us = 0;         ///< Waiting for HBM or L2, which other cores were using.

  double scalar_us = 0;  ///< Scalar work before it, without branches.
  double branch_us = 0;
  double stalled_us = 0;  ///< Of a wait or barrier: how long it held a pipe that had nothing left to finish.

  int64_t bytes = 0;           ///< Of a transfer. Of a vector instruction, those of its widest operand's active lanes.
  int64_t bursts = 0;          ///< Of a transfer, its contiguous pieces of GM. Of a vector instruction, its repeats.
  int64_t repeated_bytes = 0;  ///< Loaded from GM by a core that has moved them since it last waited for another.
  int64_t flops = 0;
};

/// A stretch of one pipe's time.
struct Slice {
  uint32_t core = 0;  ///< An index into `Profile::cores`.
  uint32_t site = 0;  ///< An index into `Profile::sites`.
  Pipe pipe = Pipe::S;
  bool is_stall = false;  ///< The site is then the wait or barrier.
  bool is_critical = false;
  double begin_us = 0;
  double end_us = 0;
};

/// A stretch of time in which bytes of an on-chip memory held one value: from its write to its last read.
struct Residence {
  uint32_t core = 0;
  uint32_t site = 0;  ///< The write. Its operand 0 names the buffer.
  Mem mem = Mem::UB;
  int64_t begin_byte = 0;
  int64_t end_byte = 0;
  double begin_us = 0;
  double end_us = 0;
};

/// What one site adds to the critical path.
struct CriticalTime {
  uint32_t site = 0;
  double us = 0;
  double scalar_us = 0;  ///< The part of it on the scalar unit.
};

struct Profile {
  double total_us = 0;
  double launch_us = 0;  ///< The part of it that no core's work accounts for.
  int blocks = 0;
  int resident_blocks = 0;  ///< How many the chip holds at once.

  std::vector<CoreTime> cores;
  std::vector<SiteTime> sites;
  std::array<std::array<double, kStallCount>, kPipeCount> stalled_us{};  ///< By pipe and cause, summed over cores.
  std::array<int64_t, kMemCount> peak_bytes{};  ///< The most that any one core touched of each on-chip memory.

  int64_t hbm_bytes = 0;
  int64_t l2_hit_bytes = 0;
  int64_t cube_flops = 0;
  int64_t vector_flops = 0;
  /// The least time that the chip's peak rates allow for those: the roofs of a roofline.
  double memory_floor_us = 0;
  double cube_floor_us = 0;
  double vector_floor_us = 0;

  /// The chain of instructions, each held up by the one before, that ends with the block that ends last. Longest first.
  std::vector<CriticalTime> critical_path;

  /// These two are bounded whatever the launch: they cover a few blocks, the one that ends last among them, and of a
  /// long block only its start.
  std::vector<Slice> slices;
  std::vector<Residence> residences;
};

}  // namespace jumar::timing
