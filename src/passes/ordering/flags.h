/// The flags that `insert_sync` makes and `number_flags` finds ids for.
#pragma once

#include <map>
#include <vector>

#include "passes/ordering/body.h"

namespace jumar::passes::ordering {

/// A provisional id is the base of a family, a negative multiple of this, plus the version. The family of
/// kProvisionalFlag is that of all the sets that stand directly before their waits.
inline constexpr int64_t kFamilyStep = kEventIds;
/// The most versions, or trips between two accesses, that get a flag each.
inline constexpr int kMostVersions = 4;

ir::Stmt make_flag(Op op, Pipe from, Pipe to, const ir::Expr& id, SourceLoc loc);
ir::Stmt make_barrier(Pipe pipe, SourceLoc loc);
/// The statement as a set or a wait, or null.
const ir::Instr* as_flag(const ir::Stmt& stmt);

/// What a flag guards: a memory, an address or a tensor, and the stride between versions.
using Place = std::array<int64_t, 3>;

/// The flag families of one core.
class Families {
 public:
  int64_t fresh() { return last_ -= kFamilyStep; }

  /// A "free" flag: each wait is followed by a set of the same id, with no other wait for it in between. Set once
  /// before all those brackets and waited for once after them, it is balanced on any path and for any trip count.
  struct Lock {
    Pipe from;
    Pipe to;
    int64_t id;
    int64_t versions;
    SourceLoc loc;
    std::map<int, int> brackets;  ///< From the position of each wait to that of its set.
  };
  /// Adds a bracket. Those that guard the same `place` share a lock, so that one loop hands over to the next.
  int64_t bracket(const Lock& wanted, std::optional<Place> place, int wait, int set);
  const std::vector<Lock>& locks() const { return locks_; }

 private:
  int64_t last_ = -kFamilyStep;
  std::vector<Lock> locks_;
  std::map<std::tuple<Pipe, Pipe, int64_t, Place>, size_t> by_place_;
};

}  // namespace jumar::passes::ordering
