/// The constants of the timing model. isa/timing.cpp gives each one's value, unit, basis and meaning.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace jumar {

struct ChipTiming {
  // Launches and the host.
  double launch, launch_per_core, mixed_launch, block_start;
  double host_copy_start, host_copy_rate;
  // The scalar unit and synchronisation.
  double queue_depth, issue, scalar_op, branch, scalar_ub_access, scalar_cache_hit, scalar_cache_miss;
  double flag, barrier, full_barrier, cross_core_block, cross_core_chip;
  // The vector unit.
  double vector_latency, vector_math_latency, vector_reduce_latency, vector_floor, vector_math_rate, vector_reduce;
  double gather_rate, gather_block_rate, sort_rate, merge_rate, group_conflict, bank_conflict;
  // The cube and its feeds.
  double mmad_start, mmad_latency, mmad_float32, mmad_hf32;
  double load_start, load_latency, load_a_rate, load_b_rate, load_table_rate, fixpipe_rate;
  // One core's transfers to and from GM.
  double transfer_start, ub_in_rate, ub_out_rate, l1_in_rate, l1_out_rate, hbm_core_rate;
  double vector_row, cube_row, hbm_row, partial_line;
  double read_latency, write_latency, hbm_latency, same_address, atomic_factor;
  // What all cores share.
  double hbm_bandwidth, hbm_write_factor, l2_bandwidth, l2_usable;
};

/// Where a value comes from: the vendor's documents, a published measurement, a fit to kernel times, or a guess.
enum class Basis : uint8_t { Documented, Measured, Fitted, Assumed };
std::string_view name_of(Basis basis);

struct TimingConstant {
  std::string_view name;
  double ChipTiming::* member;
  double value;  ///< For Atlas A2 and A3.
  std::string_view unit;
  Basis basis;
  std::string_view meaning;
};

std::span<const TimingConstant> timing_constants();

extern const ChipTiming kArch2201Timing;

}  // namespace jumar
