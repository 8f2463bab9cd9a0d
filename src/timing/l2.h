/// The cache that all cores share: least recently used, written back, and empty when a launch starts.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "device/zeroed.h"
#include "timing/trace.h"
#include "timing/work.h"

namespace jumar::timing {

/// What one transfer asks of the memory behind L2.
struct Traffic {
  int64_t lines = 0;
  int64_t missed_lines = 0;  ///< That had to come from HBM, or go straight to it.
  int64_t hbm_read_bytes = 0;
  int64_t hbm_written_bytes = 0;  ///< With the dirty lines that made room for it.

  double missed_share() const { return missed_lines == 0 ? 0 : static_cast<double>(missed_lines) / lines; }
};

/// Lines are aged in generations, each a small part of the capacity, and the oldest generation goes all at once. So a
/// touch is one word read and written, with no list to keep in order.
class L2 {
 public:
  L2(std::span<const Region> regions, int64_t capacity_lines);

  /// Bytes outside every region count for nothing.
  Traffic access(const Work& transfer, uint64_t address);

 private:
  /// A line's generation times two, plus one if it is dirty. Generation 0 is before the launch.
  using Stamp = uint32_t;
  struct Generation {
    int64_t lines = 0;
    int64_t dirty = 0;
  };
  struct Stamps {
    Region region;
    device::Zeroed<Stamp> of_line;
  };

  template <typename Touch>
  int64_t for_each_line(const Rows& rows, uint64_t address, Touch touch);
  void age();

  std::vector<Stamps> stamps_;
  std::vector<Generation> generations_{2};
  Stamp oldest_ = 1;
  int64_t capacity_, generation_lines_;
  int64_t held_ = 0;
  int64_t unwritten_ = 0;  ///< Evicted dirty lines, each to be written when a new line takes its place.
};

}  // namespace jumar::timing
