#include "timing/timeline.h"

#include <algorithm>

namespace jumar::timing {

void Timeline::add_slice(uint32_t step, uint32_t site, Pipe pipe, bool is_stall, double begin, double end) {
  if (step >= kDetailedSteps || end <= begin) return;
  slices_.emplace_back(part_of(step, pipe), Slice{row_, site, pipe, is_stall, false, begin, end});
}

void Timeline::add_run(uint32_t step, uint32_t site, double begin, double end) {
  if (step >= kDetailedSteps) return;
  if (step >= runs_.size()) runs_.resize(step + 1);
  runs_[step] = {site, begin, end};
}

void Timeline::mark_critical(uint32_t part) {
  critical_.resize(size_t{2} * kDetailedSteps);
  critical_[part] = true;
}

void Timeline::append_to(Profile& profile) const {
  for (auto [part, slice] : slices_) {
    slice.is_critical = !slice.is_stall && !critical_.empty() && critical_[part];
    profile.slices.push_back(slice);
  }
  if (usage_) append_residences(profile.residences);
}

void Timeline::append_residences(std::vector<Residence>& residences) const {
  std::vector<size_t> live;  // Those of `residences` that no later write has covered.
  for (const Usage::Touch& touch : usage_->touches) {
    const Run& run = runs_[touch.step];
    if (touch.writes) {
      std::erase_if(live, [&](size_t index) {
        const Residence& it = residences[index];
        return it.mem == touch.mem && touch.begin <= it.begin_byte && it.end_byte <= touch.end;
      });
      live.push_back(residences.size());
      residences.push_back({row_, run.site, touch.mem, touch.begin, touch.end, run.begin, run.end});
      continue;
    }
    // Newest first, since a value that covers the read hides those under it.
    for (size_t i = live.size(); i-- > 0;) {
      Residence& it = residences[live[i]];
      if (it.mem != touch.mem || it.end_byte <= touch.begin || touch.end <= it.begin_byte) continue;
      it.end_us = std::max(it.end_us, run.end);
      if (it.begin_byte <= touch.begin && touch.end <= it.end_byte) break;
    }
  }
}

}  // namespace jumar::timing
