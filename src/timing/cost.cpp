#include "timing/cost.h"

#include <algorithm>

namespace jumar::timing {
namespace {

constexpr double kBytesPerUsAtOneGbPerSecond = 1e3;

/// The figures of one path between GM and a core.
struct Path {
  double rate, row;
};

Path path_of(const Work& work, const ChipTiming& k) {
  if (work.src == Mem::L0C) return {k.fixpipe_rate, k.cube_row};
  const bool loads = work.src == Mem::GM;
  if (work.core == CoreKind::Vector) return {loads ? k.ub_in_rate : k.ub_out_rate, k.vector_row};
  return {loads ? k.l1_in_rate : k.l1_out_rate, k.cube_row};
}

/// A row that spans several lines of L2 holds each of them for a whole line's time. These are the bytes that it skips.
double skipped_bytes(const Work& work) {
  const auto rows = static_cast<double>(work.rows.count * work.rows.layers), lines = static_cast<double>(work.lines);
  return std::clamp(lines / rows - 1, 0.0, 1.0) * (lines * kL2LineBytes - work.bytes);
}

}  // namespace

Costs::Costs(const Chip& chip, const ChipTiming& constants)
    : chip_(chip),
      k_(constants),
      cycles_per_us_(chip.clock_mhz),
      hbm_cycles_per_byte_(cycles_per_us_ / (k_.hbm_bandwidth * kBytesPerUsAtOneGbPerSecond)),
      l2_cycles_per_byte_(cycles_per_us_ / (k_.l2_bandwidth * kBytesPerUsAtOneGbPerSecond)),
      l2_lines_(static_cast<int64_t>(k_.l2_usable * chip.l2_mib * (1 << 20) / kL2LineBytes)) {}

ScalarTime Costs::scalar(const Work& work) const {
  return {work.scalar_ops * k_.scalar_op, work.branches * k_.branch, work.pipe == Pipe::S ? 0 : k_.issue};
}

PipeTime Costs::on_chip(const Work& work) const {
  const CostClass cost = spec_of(work.op).cost;
  if (cost == CostClass::Scalar || cost == CostClass::Sync) return control(work);
  if (work.pipe == Pipe::V) return vector(work);
  return work.pipe == Pipe::M ? product(work) : local_transfer(work);
}

double Costs::vector_unit_cycles(const Work& work) const {
  const auto repeats = static_cast<double>(work.repeats), elements = static_cast<double>(work.elements);
  // The vendor's library builds it from Adds that each wait for the last: one a block at first, then one a repeat.
  if (work.op == Op::CreateVecIndex) return (repeats + kBlocksPerRepeat - 2) * (k_.vector_latency + 1);
  switch (spec_of(work.op).cost) {
    case CostClass::VectorHalfRate: return 2 * repeats;
    case CostClass::VectorMath: return repeats * kRepeatBytes / size_of(work.dtype) / k_.vector_math_rate;
    case CostClass::VectorReduce:
      return spec_of(work.op).form == Form::BlockReduce && work.dtype == DType::F32 ? repeats
                                                                                    : repeats * k_.vector_reduce;
    case CostClass::VectorGather:
      return work.op == Op::Gather ? elements / k_.gather_rate : repeats * kRepeatBytes / k_.gather_block_rate;
    case CostClass::VectorSort: return elements / (work.op == Op::Sort32 ? k_.sort_rate : k_.merge_rate);
    default: return repeats;
  }
}

PipeTime Costs::vector(const Work& work) const {
  const CostClass cost = spec_of(work.op).cost;
  const double unit = vector_unit_cycles(work);
  // A slow unit leaves UB the time to sort out its conflicts.
  const double fed =
      std::max(unit, work.repeats + work.group_conflicts * k_.group_conflict + work.bank_conflicts * k_.bank_conflict);
  const double occupancy = std::max(fed, k_.vector_floor);
  return {.occupancy = occupancy,
          .latency = cost == CostClass::VectorMath     ? k_.vector_math_latency
                     : cost == CostClass::VectorReduce ? k_.vector_reduce_latency
                                                       : k_.vector_latency,
          .startup = occupancy - fed,
          .bank_conflict = fed - unit,
          .least = work.flops > 0 ? unit * work.bytes / (work.repeats * kRepeatBytes) : 0};
}

PipeTime Costs::product(const Work& work) const {
  const double per_product = work.dtype != DType::F32 ? 1 : work.hf32 ? k_.mmad_hf32 : k_.mmad_float32;
  const double flops_per_product = 2.0 * kFractalRows * kFractalBytes / size_of(work.dtype);
  return {.occupancy = k_.mmad_start + work.repeats * per_product,
          .latency = k_.mmad_latency,
          .startup = k_.mmad_start,
          .least = work.flops / flops_per_product * per_product};
}

PipeTime Costs::local_transfer(const Work& work) const {
  const double rate = work.src == Mem::L0C                          ? k_.fixpipe_rate
                      : work.dst == Mem::L0B                        ? k_.load_b_rate
                      : work.dst == Mem::L0A || work.dst == Mem::L1 ? k_.load_a_rate
                                                                    : k_.load_table_rate;
  return {.occupancy = k_.load_start + work.bytes / rate, .latency = k_.load_latency, .startup = k_.load_start};
}

PipeTime Costs::control(const Work& work) const {
  switch (work.op) {
    case Op::GetValue:
    case Op::SetValue:
      if (work.dst != Mem::GM) return {k_.scalar_ub_access};
      return {work.misses_cache ? k_.scalar_cache_miss : k_.scalar_cache_hit};
    case Op::CleanDataCache: return {k_.scalar_cache_miss};
    case Op::SetFlag: return {.latency = k_.flag};
    case Op::CrossCoreSetFlag: return {.latency = work.between_blocks ? k_.cross_core_chip : k_.cross_core_block};
    case Op::PipeBarrier: return {work.pipe == Pipe::All ? k_.full_barrier : k_.barrier};
    case Op::WaitFlag:
    case Op::CrossCoreWaitFlag: return {};
    default: return {k_.issue};
  }
}

TransferTime Costs::transfer(const Work& work, const Traffic& traffic, int rivals) const {
  const Path path = path_of(work, k_);
  const bool loads = work.src == Mem::GM;
  const auto bytes = static_cast<double>(work.bytes);
  const auto rows = static_cast<double>(work.rows.count * work.rows.layers);
  const double missed = traffic.missed_share();
  const double skipped = skipped_bytes(work) * k_.partial_line;

  const double per_byte = (1 - missed) / path.rate + missed / std::min(path.rate, k_.hbm_core_rate);
  const double streaming = bytes * per_byte;
  const double aligned = streaming + rows * (path.row + missed * k_.hbm_row);
  const double misaligned = skipped * per_byte;
  const double shared = (aligned + misaligned) * rivals * k_.same_address;

  const auto fetched = static_cast<double>(traffic.hbm_read_bytes);
  const double hbm_read_bytes = std::max(fetched, std::min(fetched, bytes) * (1 + skipped / bytes));
  return {.own = {.occupancy = k_.transfer_start + aligned + misaligned + shared,
                  .latency = loads ? k_.read_latency + missed * k_.hbm_latency : k_.write_latency,
                  .startup = k_.transfer_start + aligned - streaming,
                  .misaligned = misaligned,
                  .shared = shared},
          .l2 = (bytes + skipped) * (work.atomic ? k_.atomic_factor : 1) * l2_cycles_per_byte_,
          .hbm = (hbm_read_bytes + traffic.hbm_written_bytes * k_.hbm_write_factor) * hbm_cycles_per_byte_};
}

double Costs::launch(int blocks, int cores_per_block) const {
  const double mixed = cores_per_block > 1 ? k_.mixed_launch : 0;
  return (k_.launch + mixed + k_.launch_per_core * blocks * cores_per_block) * cycles_per_us_;
}

double Costs::memory_floor(double hbm_bytes, double gm_bytes) const {
  return std::max(hbm_bytes * hbm_cycles_per_byte_, gm_bytes * l2_cycles_per_byte_);
}

double Costs::least_call(double read_bytes, double written_bytes, double multiplications, int element_bytes) const {
  const double spilled_bytes = std::max(0.0, written_bytes - static_cast<double>(l2_lines_) * kL2LineBytes);
  const double products = multiplications * element_bytes / (kFractalRows * kFractalBytes);
  const double cube = products * (element_bytes >= 4 ? k_.mmad_float32 : 1) / chip_.cube_cores;
  return launch(1, 1) + block_start() +
         std::max(cube, memory_floor(read_bytes + spilled_bytes, read_bytes + written_bytes));
}

int Costs::queue_depth() const { return static_cast<int>(std::clamp(k_.queue_depth, 1.0, 1024.0)); }

double host_copy_us(const ChipTiming& constants, int64_t bytes) {
  return constants.host_copy_start + bytes / (constants.host_copy_rate * kBytesPerUsAtOneGbPerSecond);
}

}  // namespace jumar::timing
