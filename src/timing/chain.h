/// Why a moment is as late as it is: the instructions, each held up by the one before, that lead to it.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace jumar::timing {

/// Chains share their beginnings, and one that nothing waits for any more is freed. A long one is summed by site every
/// so often, so that the critical path of any launch takes little memory.
class Chain {
 public:
  /// A stretch of a timeline, in the terms of whoever builds the chain.
  struct Mark {
    int block = -1;  ///< Negative for none.
    uint32_t id = 0;
  };
  struct Sum {
    std::vector<double> cycles;  ///< By site.
    std::vector<Mark> marks;     ///< Of the chain's latest block, and of those below `lasting_blocks`.
  };

  Chain then(uint32_t site, double cycles, Mark mark, int lasting_blocks) const;
  Sum sum(int lasting_blocks) const;

 private:
  struct Link;

  std::shared_ptr<const Link> last_;
};

}  // namespace jumar::timing
