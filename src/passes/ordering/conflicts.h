/// Finds the accesses of a Body that the compiler has yet to order.
#pragma once

#include <map>
#include <set>

#include "passes/ordering/timeline.h"
#include "passes/pass.h"

namespace jumar::passes::ordering {

/// What all the bodies of one core's program have in common.
struct Core {
  const ir::Kernel& kernel;
  const Options& options;
  CoreKind kind;
  Symbolic& symbolic;
  std::set<ir::BufferId> written_by_others;  ///< The tensors that this core's cross-core sets release.

  bool is_automatic() const { return kernel.switches.contains(ir::Switch::AutoSync); }
};

/// Two touches, by index: the earlier in the first trip of a run, the later in its last.
struct Conflict {
  int earlier;
  int later;
};

class Conflicts {
 public:
  Conflicts(const Core& core, const Body& body, const Timeline& timeline);

  struct Query {
    int step;
    Range trips;
    bool is_local;  ///< Either those that a barrier or a flag from the scalar unit orders, or all the others.
    int before_step = INT32_MAX;  ///< Of the earlier touch.
    std::function<bool(const Touch& earlier, const Touch& later)> only;
  };
  /// Of the conflicts with the step being visited, the one whose earlier touch is latest: ordering it may order others.
  std::optional<Conflict> latest(const Query& query) const;
  bool is_ordered(Conflict conflict, int64_t trips) const;

  /// By touch: those of the flags in this body, which order one trip after another.
  std::vector<Tickets> tickets;

 private:
  bool is_owed(const Touch& earlier, const Touch& later) const;
  bool is_ordered(Conflict conflict, const Clock& view, int64_t trips) const;
  int latest_among(const std::vector<int>& candidates, int later, const Query& query, int after) const;
  int64_t space_of(const Touch& touch) const;

  const Core& core_;
  const Body& body_;
  const Timeline& timeline_;
  /// By address space, then by pipe and whether they write.
  std::map<int64_t, std::map<std::pair<Pipe, bool>, std::vector<int>>> touches_;
};

}  // namespace jumar::passes::ordering
