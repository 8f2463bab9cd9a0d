/// The time that each cause is to blame for, and at which sites.
#pragma once

#include <map>

#include "tune/bottlenecks.h"

namespace jumar::tune {

struct Blame {
  double us = 0;
  std::map<uint32_t, double> by_site;  ///< Weights: they need not add up to `us`.

  /// The site with the greatest weight.
  uint32_t worst_site() const;
};

/// What the cores of the kind that works hardest do, on average over those that the launch uses.
struct CoreUse {
  CoreKind kind = CoreKind::Vector;
  int used = 0;  ///< Physical cores that get a block.
  int available = 0;
  double running_us = 0;
  Pipe busiest = Pipe::S;
  double busiest_us = 0;
};

CoreUse core_use(const timing::Profile& profile, const Chip& chip);

std::map<Cause, Blame> assign_blame(const timing::Profile& profile, const Chip& chip);

}  // namespace jumar::tune
