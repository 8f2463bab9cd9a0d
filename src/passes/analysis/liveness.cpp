#include "passes/analysis/liveness.h"

#include <algorithm>
#include <map>

#include "ir/queries.h"
#include "ir/walk.h"
#include "passes/analysis/uses.h"

namespace jumar::passes {

using namespace ir;

namespace {

using Loops = std::vector<const Stmt*>;

struct Timeline {
  /// Until the end, a lifetime runs from use to use, and its loops are those around the first.
  std::map<BufferId, Lifetime> lives;
  std::map<BufferId, Loops> around_last_use;
  std::map<const Stmt*, std::pair<int, int>> spans;
  Loops open;
  int now = 0;

  void record(const Kernel& kernel, const Block& block) {
    for (const Stmt& stmt : block) {
      const int start = ++now;
      if (is_loop(stmt)) open.push_back(&stmt);
      for_each_reference(stmt, [&](const Reference& r) {
        const BufferId root = kernel.root(r.buffer);
        if (kernel.mem(root) == Mem::GM) return;
        if (!lives.contains(root)) lives[root] = {root, start, start, {}, open};
        lives[root].last = start;
        lives[root].pipes.insert(pipe_of(kernel, stmt, r));
        around_last_use[root] = open;
      });
      for (const Block* inner : blocks_of(stmt)) record(kernel, *inner);
      if (!is_loop(stmt)) continue;
      spans[&stmt] = {start, now};
      open.pop_back();
    }
  }
};

}  // namespace

std::vector<Lifetime> lifetimes(const Kernel& kernel) {
  Timeline timeline;
  timeline.record(kernel, kernel.body);
  std::vector<Lifetime> all;
  for (auto& [buffer, life] : timeline.lives) {
    const Loops& at_last = timeline.around_last_use[buffer];
    const size_t common = std::ranges::mismatch(life.loops, at_last).in1 - life.loops.begin();
    const size_t outermost = kernel[buffer].role == BufferRole::Local ? 0 : common;
    if (outermost < life.loops.size()) life.first = timeline.spans[life.loops[outermost]].first;
    if (outermost < at_last.size()) life.last = timeline.spans[at_last[outermost]].second;
    life.loops.resize(common);
    all.push_back(std::move(life));
  }
  return all;
}

}  // namespace jumar::passes
