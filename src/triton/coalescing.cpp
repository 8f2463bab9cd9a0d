/// Merges buffers that are never live together, as a register allocator does.
#include <algorithm>

#include "passes/analysis/coverage.h"
#include "passes/analysis/uses.h"
#include "passes/edits.h"
#include "triton/tidy.h"

namespace jumar::triton {

using namespace ir;

namespace {

using Buffers = std::set<BufferId>;

/// Whether each point of a Map reads with `load` the element that it would write if the two buffers were one.
bool is_in_step(const Kernel& kernel, const Map& map, const Expr& load) {
  const Buffer& target = kernel[map.target.buffer];
  return load.kind() == ExprKind::Load && load->args == map.target.indices && load.dtype() == target.dtype &&
         kernel[load->buffer].shape == target.shape;
}

class Coalescer {
 public:
  explicit Coalescer(Kernel& kernel) : kernel_(kernel), bounds_(kernel), users_(users_of(kernel)) {
    live_before(kernel.body, {});
  }

  void run(bool only_copies) {
    // Later statements first: the copy that ends a trip costs more than the one before the loop.
    std::vector<const Map*> maps;
    for_each_stmt(kernel_.body, [&](Stmt& stmt) {
      if (const Map* map = stmt.as<Map>(); map != nullptr && fills_buffer(kernel_, *map)) maps.push_back(map);
    });
    for (auto map = maps.rbegin(); map != maps.rend(); ++map) {
      bool is_done = false;
      visit((*map)->value, [&](const Expr& e) {
        if (is_done || (only_copies && e != (*map)->value) || !is_in_step(kernel_, **map, e)) return;
        is_done = merge((*map)->target.buffer, e->buffer);
      });
    }
    for (auto& [from, to] : merged_) to = leader(to);
    for (Stmt& stmt : kernel_.body) rename(stmt, merged_);
    expand(kernel_.body, [&](Stmt&& stmt, Block& out) {
      const Map* map = stmt.as<Map>();
      if (map == nullptr || map->value != kernel_.read(map->target)) out.push_back(std::move(stmt));
    });
  }

 private:
  Buffers live_before(const Block& block, Buffers live) {
    for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt) {
      if (const auto* branch = stmt->as<If>()) {
        Buffers other = live_before(branch->else_body, live);
        live = live_before(branch->then_body, live);
        live.merge(other);
      } else if (const std::vector<const Block*> inner = blocks_of(*stmt); !inner.empty()) {
        live.merge(live_before(*inner[0], live));
        live_before(*inner[0], live);
      }
      step_back(*stmt, live);
    }
    return live;
  }

  void step_back(const Stmt& stmt, Buffers& live) {
    std::optional<BufferId> written;
    Buffers read;
    for_each_reference(stmt, [&](const Reference& r) {
      const BufferId root = kernel_.root(r.buffer);
      if (!is_on_chip(kernel_[root].role)) return;
      if (r.access == Access::Read) read.insert(root);
      if (r.access != Access::Read) written = root;
    });
    if (written) {
      for (const BufferId other : live) separate(*written, other);
      if (const Map* map = stmt.as<Map>()) {
        visit(map->value, [&](const Expr& e) {
          if (e.kind() == ExprKind::Load && !is_in_step(kernel_, *map, e)) separate(*written, kernel_.root(e->buffer));
        });
      } else {
        for (const BufferId other : read) separate(*written, other);
      }
      if (passes::Coverage(kernel_, bounds_, *written, passes::Leeway::None).overwrites(stmt)) live.erase(*written);
    }
    live.merge(read);
  }

  void separate(BufferId a, BufferId b) {
    if (a == b) return;
    rivals_[a].insert(b);
    rivals_[b].insert(a);
  }

  BufferId leader(BufferId buffer) const {
    for (auto next = merged_.find(buffer); next != merged_.end(); next = merged_.find(buffer)) buffer = next->second;
    return buffer;
  }

  /// Whether the two are one afterwards.
  bool merge(BufferId a, BufferId b) {
    if (users_.at(kernel_.root(a)).is_viewed || users_.at(kernel_.root(b)).is_viewed) return false;
    a = leader(a);
    b = leader(b);
    if (a == b) return true;
    if (std::ranges::any_of(rivals_[a], [&](BufferId rival) { return leader(rival) == b; })) return false;
    if (b < a) std::swap(a, b);
    merged_[b] = a;
    rivals_[a].merge(rivals_[b]);
    if (kernel_[a].name == "temporary") kernel_[a].name = kernel_[b].name;
    return true;
  }

  Kernel& kernel_;
  const passes::Bounds bounds_;
  const std::map<BufferId, Users> users_;
  std::map<BufferId, Buffers> rivals_;
  std::map<BufferId, BufferId> merged_;
};

}  // namespace

void rename(Stmt& stmt, const std::map<BufferId, BufferId>& names) {
  passes::redirect_all(stmt, [&](Region& region) {
    if (const auto found = names.find(region.buffer); found != names.end()) region.buffer = found->second;
  });
}

void drop_copies(Kernel& kernel) { Coalescer(kernel).run(true); }
void compute_in_place(Kernel& kernel) { Coalescer(kernel).run(false); }

}  // namespace jumar::triton
