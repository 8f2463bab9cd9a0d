/// The detailed part of a profile: what each pipe of one core did when, and what its memories held.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "timing/profile.h"
#include "timing/usage.h"

namespace jumar::timing {

/// Covers the first `kDetailedSteps` instructions of one core of one block. Its times are in cycles.
class Timeline {
 public:
  Timeline() = default;
  /// `row` is the core's index in `Profile::cores`.
  Timeline(uint32_t row, std::shared_ptr<const Usage> usage) : row_(row), usage_(std::move(usage)) {}

  /// Names the part of an instruction that the scalar unit does, or the part that its own pipe does.
  static uint32_t part_of(uint32_t step, Pipe pipe) { return 2 * step + (pipe == Pipe::S ? 0 : 1); }

  void add_slice(uint32_t step, uint32_t site, Pipe pipe, bool is_stall, double begin, double end);
  /// From an instruction's start to its completion, however it overlaps with others.
  void add_run(uint32_t step, uint32_t site, double begin, double end);
  void mark_critical(uint32_t part);

  uint32_t row() const { return row_; }
  void append_to(Profile& profile) const;

 private:
  struct Run {
    uint32_t site = 0;
    double begin = 0, end = 0;
  };

  void append_residences(std::vector<Residence>& residences) const;

  uint32_t row_ = 0;
  std::shared_ptr<const Usage> usage_;
  std::vector<std::pair<uint32_t, Slice>> slices_;  ///< Each with its part.
  std::vector<Run> runs_;                           ///< By step.
  std::vector<bool> critical_;                      ///< By part.
};

}  // namespace jumar::timing
