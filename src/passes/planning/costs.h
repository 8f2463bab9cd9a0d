/// What a choice of addresses costs, in estimated cycles of one core. Only the order of costs matters.
#pragma once

#include <map>
#include <vector>

#include "isa/chip.h"
#include "passes/analysis/bounds.h"
#include "passes/analysis/liveness.h"

namespace jumar::passes::planning {

/// What it takes for two buffers that are never live together to share bytes.
enum class Handover : uint8_t {
  Barrier,     ///< One pipe uses both.
  Flag,        ///< One pipe waits for another, once.
  FlagInLoop,  ///< It does on every trip, and the two no longer overlap.
};
Handover handover_between(const Lifetime& a, const Lifetime& b);

class Costs {
 public:
  Costs(const ir::Kernel& kernel, const Chip& chip);

  double of_sharing(const Lifetime& a, const Lifetime& b) const;
  /// Of the bank conflicts in the vector instructions that name a buffer. `addresses` are by BufferId.
  double of_banks(ir::BufferId buffer, const std::vector<int64_t>& addresses) const;
  /// The repeats of all those instructions.
  double traffic(ir::BufferId buffer) const;

 private:
  /// The root buffer and the byte offset of the destination and then of each source, which are walked in step.
  using Streams = std::vector<std::pair<ir::BufferId, int64_t>>;

  void scan(const ir::Block& block, double runs);
  void note(const ir::Instr& instr, double runs);
  double per_repeat(const Streams& streams, const std::vector<int64_t>& addresses) const;

  const ir::Kernel& kernel_;
  const ChipTiming& timing_;
  const Bounds bounds_;
  std::map<const ir::Stmt*, double> runs_;  ///< Of each loop's body.
  std::map<Streams, double> repeats_;
  std::vector<std::vector<const std::pair<const Streams, double>*>> by_buffer_;
};

}  // namespace jumar::passes::planning
