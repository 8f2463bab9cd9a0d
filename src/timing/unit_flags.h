#pragma once

#include <vector>

#include "timing/work.h"

namespace jumar::timing {

/// With unit flags, Mmad and Fixpipe hand L0C to each other 512 bytes at a time, and so overlap. The model has ordinary
/// flags in their place: a Fixpipe starts with the Mmad that fills its bytes, and an Mmad ends no sooner than the
/// Fixpipe that empties them.
class UnitFlags {
 public:
  /// The sets and waits that stand for an instruction's unit flag. Fixpipe waits and then sets; Mmad does the reverse.
  struct StandIns {
    std::vector<Work> before, after;
  };
  StandIns stand_ins(const device::Execution& execution);
  void clear() { passed_.clear(); }

 private:
  struct Passed {
    Pipe by;
    uint64_t begin, end;
  };

  std::vector<Passed> passed_;  ///< And not yet taken.
};

}  // namespace jumar::timing
