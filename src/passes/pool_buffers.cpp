#include <algorithm>
#include <map>
#include <utility>

#include "passes/analysis/coverage.h"
#include "passes/analysis/uses.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// The statements of one block that use one value of a buffer.
struct Life {
  std::vector<Stmt*> statements;
  bool goes_round = false;  ///< It is a loop, and the value passes from trip to trip.
};

class LifeFinder {
 public:
  explicit LifeFinder(const Coverage& coverage) : coverage_(coverage) {}

  /// Last first. None if the buffer may be read before all of it is written.
  std::vector<Life> lives_among(const std::vector<Stmt*>& users) {
    return find(users) ? std::move(lives_) : std::vector<Life>();
  }

 private:
  /// The value after the last of `users` is not needed. False if the one before the first is.
  bool find(const std::vector<Stmt*>& users) {
    std::vector<Stmt*> open;
    for (auto user = users.rbegin(); user != users.rend(); ++user) {
      if (open.empty() && holds_whole_lives(**user)) {
        for (Block* inner : blocks_of(**user)) find(users_in(*inner));
        continue;
      }
      open.push_back(*user);
      if (!coverage_.overwrites(**user)) continue;
      const bool goes_round = open.size() == 1 && !blocks_of(**user).empty();
      lives_.push_back({std::exchange(open, {}), goes_round});
    }
    return open.empty();
  }

  bool holds_whole_lives(const Stmt& stmt) const {
    const std::vector<const Block*> inner = blocks_of(stmt);
    return !inner.empty() && !coverage_.needs_old_value(stmt) &&
           std::ranges::none_of(inner, [&](const Block* body) { return coverage_.needs_old_value(*body); });
  }

  std::vector<Stmt*> users_in(Block& block) const {
    std::vector<Stmt*> users;
    for (Stmt& stmt : block) {
      if (coverage_.touches(stmt)) users.push_back(&stmt);
    }
    return users;
  }

  const Coverage& coverage_;
  std::vector<Life> lives_;
};

/// The vendor's compiler gives versions to NPUIR tiles too, so a script expects nothing of what a tail leaves. That is,
/// unless it has put something there: padding, or the other part of the tile.
bool leaves_only_junk(const Kernel& kernel, const Bounds& bounds, BufferId root, const std::vector<Stmt*>& users) {
  const Coverage exact(kernel, bounds, root, Leeway::None);
  const Coverage lenient(kernel, bounds, root, Leeway::Tails);
  bool only_tails = kernel.dialect == Dialect::Npuir;
  bool is_unread = false;
  for (const Stmt* user : users) {
    for_each_reference_in(*user, [&](const Stmt& stmt, const Reference& r) {
      if (!only_tails || kernel.root(r.buffer) != root) return;
      const bool only_writes = r.access == Access::Write && !reads(kernel, stmt, root);
      if (only_writes) only_tails = !is_unread && lenient.overwrites(stmt) && !exact.overwrites(stmt);
      is_unread = only_writes;
    });
  }
  return only_tails;
}

void rename(Kernel& kernel, Stmt& stmt, BufferId from, BufferId to) {
  redirect(stmt, [&](Region& region) {
    if (kernel.root(region.buffer) != from) return;
    region.buffer = kernel.view(to, kernel[region.buffer].dtype, kernel[region.buffer].shape);
  });
  for (Block* body : blocks_of(stmt)) {
    for (Stmt& inner : *body) rename(kernel, inner, from, to);
  }
}

}  // namespace

void pool_buffers(Kernel& kernel, Context& context) {
  if (!kernel.switches.contains(Switch::AutoSync) || context.options.max_versions < 2) return;
  std::map<BufferId, std::vector<Stmt*>> users;
  for (Stmt& stmt : kernel.body) {
    for_each_reference_in(stmt, [&](const Stmt&, const Reference& r) {
      const BufferId root = kernel.root(r.buffer);
      if (kernel[root].role != BufferRole::Local || kernel[root].address) return;
      if (users[root].empty() || users[root].back() != &stmt) users[root].push_back(&stmt);
    });
  }

  const Bounds bounds(kernel);
  int pools = 0;
  for (const auto& [root, statements] : users) {
    const Coverage coverage(kernel, bounds, root,
                            leaves_only_junk(kernel, bounds, root, statements) ? Leeway::Tails : Leeway::None);
    const std::vector<Life> lives = LifeFinder(coverage).lives_among(statements);
    if (lives.empty()) continue;
    kernel[root].pool = pools++;
    for (auto life = lives.rbegin(); life != lives.rend(); ++life) {
      const BufferId own = life == lives.rbegin() ? root : kernel.add(Buffer(kernel[root]));
      kernel[own].role = life->goes_round ? BufferRole::Local : BufferRole::Transient;
      if (own == root) continue;
      for (Stmt* stmt : life->statements) rename(kernel, *stmt, root, own);
    }
  }
}

}  // namespace jumar::passes
