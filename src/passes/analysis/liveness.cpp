#include "passes/analysis/liveness.h"

#include <algorithm>
#include <map>

#include "ir/walk.h"

namespace jumar::passes {

using namespace ir;

namespace {

struct Timeline {
  std::map<BufferId, std::vector<int>> uses;
  std::vector<std::pair<int, int>> loops;
  int now = 0;

  void record(const Kernel& kernel, const Block& block) {
    for (const Stmt& stmt : block) {
      const int start = ++now;
      for_each_reference(stmt, [&](const Reference& r) {
        if (kernel.mem(r.buffer) != Mem::GM) uses[kernel.root(r.buffer)].push_back(start);
      });
      for (const Block* inner : blocks_of(stmt)) record(kernel, *inner);
      if (stmt.as<For>() != nullptr || stmt.as<While>() != nullptr) loops.emplace_back(start, now);
    }
  }
};

}  // namespace

std::vector<Lifetime> lifetimes(const Kernel& kernel) {
  Timeline timeline;
  timeline.record(kernel, kernel.body);
  std::vector<Lifetime> all;
  for (const auto& [buffer, uses] : timeline.uses) {
    const bool starts_afresh = kernel[buffer].role != BufferRole::Local;
    Lifetime life{buffer, uses.front(), uses.back()};
    for (const auto& [start, end] : timeline.loops) {
      const auto inside = std::lower_bound(uses.begin(), uses.end(), start);
      const bool holds_all = start <= uses.front() && uses.back() <= end;
      if (inside == uses.end() || *inside > end || (holds_all && starts_afresh)) continue;
      life.first = std::min(life.first, start);
      life.last = std::max(life.last, end);
    }
    all.push_back(life);
  }
  return all;
}

}  // namespace jumar::passes
