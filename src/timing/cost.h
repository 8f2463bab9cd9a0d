/// The model's formulas: what one instruction costs, given the chip's constants. All times are in core cycles. When
/// instructions run, and what they wait for, is the engine's business.
#pragma once

#include "isa/chip.h"
#include "isa/timing.h"
#include "timing/l2.h"
#include "timing/work.h"

namespace jumar::timing {

/// An instruction's time on its pipe. The next one may start after `occupancy`; flags and barriers wait for `latency`
/// too. Of a set, `latency` is the way to its wait.
struct PipeTime {
  double occupancy = 0;
  double latency = 0;

  // Parts of `occupancy`, for profiles.
  double startup = 0;
  double bank_conflict = 0;
  double misaligned = 0;
  double shared = 0;
  double least = 0;  ///< What its arithmetic takes at the unit's peak rate.
};

/// The scalar unit's time before an instruction reaches its pipe.
struct ScalarTime {
  double operations = 0;
  double branches = 0;
  double issue = 0;

  double total() const { return operations + branches + issue; }
};

/// A transfer to or from GM: its time if no other core were moving data, and how long it holds what all cores share.
struct TransferTime {
  PipeTime own;
  double l2 = 0;
  double hbm = 0;
};

class Costs {
 public:
  Costs(const Chip& chip, const ChipTiming& constants);

  ScalarTime scalar(const Work& work) const;
  /// Of anything but a transfer to or from GM.
  PipeTime on_chip(const Work& work) const;
  /// `rivals` is the number of other cores that are on the same lines at the same time.
  TransferTime transfer(const Work& work, const Traffic& traffic, int rivals) const;

  /// Before a block's first instruction.
  double block_start() const { return k_.block_start; }
  /// Of so many blocks at once.
  double launch(int blocks, int cores_per_block) const;
  /// The least time in which memory can serve so many bytes.
  double memory_floor(double hbm_bytes, double gm_bytes) const;

  /// The least for one launch that reads and writes so many bytes, and multiplies elements of `element_bytes` so often.
  double least_call(double read_bytes, double written_bytes, double multiplications, int element_bytes) const;

  int queue_depth() const;
  int64_t l2_lines() const { return l2_lines_; }
  double to_us(double cycles) const { return cycles / cycles_per_us_; }

 private:
  PipeTime vector(const Work& work) const;
  PipeTime product(const Work& work) const;
  PipeTime local_transfer(const Work& work) const;
  PipeTime control(const Work& work) const;
  double vector_unit_cycles(const Work& work) const;

  const Chip& chip_;
  ChipTiming k_;
  double cycles_per_us_;
  double hbm_cycles_per_byte_, l2_cycles_per_byte_;
  int64_t l2_lines_;
};

/// One copy between the host's memory and the device's, in microseconds.
double host_copy_us(const ChipTiming& constants, int64_t bytes);

}  // namespace jumar::timing
