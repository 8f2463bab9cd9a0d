/// How one core of one block uses memory: what a profile needs beyond times.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "timing/trace.h"

namespace jumar::timing {

/// A profile's timeline covers so many of a core's first instructions.
inline constexpr uint32_t kDetailedSteps = 3000;

struct Usage {
  /// From the first to the last byte of one operand on the chip.
  struct Touch {
    uint32_t step;
    Mem mem;
    bool writes;  ///< Without reading.
    uint32_t begin, end;
  };
  std::vector<Touch> touches;  ///< Of the detailed steps; an instruction's reads come before its write.
  std::array<int64_t, kMemCount> touched_bytes{};
  std::map<WorkId, int64_t> repeated_bytes;
};

class UsageRecorder {
 public:
  void add(const device::Execution& execution, uint32_t step, WorkId work);
  void forget_from(uint32_t step);
  /// That core may have rewritten what this one has moved, and then loading it again is no repeat.
  void waited_for_another_core() { moved_bytes_.clear(); }
  Usage finish() &&;

 private:
  using Bitmap = std::vector<uint64_t>;
  using LineBitmap = std::array<uint64_t, kL2LineBytes / 64>;

  int64_t add_gm(const device::Span& span);
  void add_touch(const device::Span& span, Mem mem, uint32_t step, bool extends_last);

  Usage usage_;
  std::array<Bitmap, kMemCount> touched_blocks_;
  std::unordered_map<uint64_t, LineBitmap> moved_bytes_;  ///< By line of GM.
};

}  // namespace jumar::timing
