/// Two accesses that nothing orders, as data; worded only when the launch is over.
#pragma once

#include "device/observer.h"
#include "hazards/history.h"

namespace jumar::hazards {

struct Conflict {
  enum Kind : uint8_t {
    Race,
    EqualStores,
    StaleRead,      ///< `later` reads a cached line that `earlier` has changed in GM since.
    UnflushedRead,  ///< `later` reads from GM what `earlier` has stored only in its cache.
    LostWrite,      ///< The two store to one line, and one of them through the cache.
  };

  Kind kind;
  Mem mem;
  Touch earlier, later;  ///< In the order in which they ran here, which the chip need not keep.
};

void report(const device::LaunchView& launch, const Conflict& conflict, device::Findings& findings);

}  // namespace jumar::hazards
