#include <algorithm>
#include <map>
#include <utility>

#include "passes/analysis/coverage.h"
#include "passes/analysis/global_accesses.h"
#include "passes/analysis/layout.h"
#include "passes/analysis/uses.h"
#include "passes/edits.h"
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
  redirect_all(stmt, [&](Region& region) {
    if (kernel.root(region.buffer) != from) return;
    region.buffer = kernel.view(to, kernel[region.buffer].dtype, kernel[region.buffer].shape);
  });
}

/// Whether a reference picks one slice of the first axis by a constant, and stays within it.
bool keeps_to_one_slice(const Kernel& kernel, const Bounds& bounds, const Stmt& stmt, const Reference& r) {
  const Buffer& buffer = kernel[r.buffer];
  if (buffer.view_of || stmt.as<Instr>() != nullptr || !r.indices[0].as_int()) return false;
  const auto is_within = [&](const Region& region) {
    for (size_t axis = 0; axis < region.origin.size(); ++axis) {
      const bool has_extent = axis < region.extents.size() && region.extents[axis].defined();
      const Range origin = bounds.range(region.origin[axis]);
      const int64_t extent = has_extent ? bounds.range(region.extents[axis]).max : 1;
      if (origin.min < 0 || origin.max > *buffer.shape[axis].as_int() - extent || (axis == 0 && extent > 1))
        return false;
    }
    return true;
  };
  const auto* tile = stmt.as<Tile>();
  if (tile == nullptr || r.by_load) return is_within({r.buffer, r.indices});
  return tile->kind <= TileKind::Gemm &&
         std::ranges::all_of(tile->regions, [&](const Region& it) { return it.buffer != r.buffer || is_within(it); });
}

/// Makes two buffers of one that a script only ever uses as `x[0]` and `x[1]`, since those are each written whole.
void separate_slices(Kernel& kernel, const Bounds& bounds) {
  constexpr int64_t kMostSlices = 8;
  std::map<BufferId, bool> separable;
  for_each_reference_in(kernel.body, [&](const Stmt& stmt, const Reference& r) {
    const BufferId root = kernel.root(r.buffer);
    const Buffer& buffer = kernel[root];
    if (buffer.role != BufferRole::Local || buffer.address || buffer.shape.size() < 3) return;
    separable.try_emplace(root, true).first->second &= keeps_to_one_slice(kernel, bounds, stmt, r);
  });
  std::map<BufferId, std::vector<BufferId>> slices;
  for (const auto& [root, is_separable] : separable) {
    Buffer slice = kernel[root];
    const int64_t count = *std::exchange(slice.shape[0], 1).as_int();
    const bool is_aligned = slice.mem != Mem::UB || element_count(slice) * size_of(slice.dtype) % kBlockBytes == 0;
    if (!is_separable || !is_aligned || count < 2 || count > kMostSlices) continue;
    for (int64_t i = 0; i < count; ++i) slices[root].push_back(kernel.add(slice));
  }
  if (slices.empty()) return;
  for_each_stmt(kernel.body, [&](Stmt& stmt) {
    redirect(stmt, [&](Region& region) {
      if (const auto found = slices.find(region.buffer); found != slices.end())
        region.buffer = found->second[*std::exchange(region.origin[0], 0).as_int()];
    });
  });
}

}  // namespace

void pool_buffers(Kernel& kernel, Context& context) {
  if (!kernel.switches.contains(Switch::AutoSync) || context.options.max_versions < 2) return;
  const Bounds bounds(kernel);
  // A buffer that stays whole ties all its users to one stage.
  if (!shared_buffers(kernel).empty()) separate_slices(kernel, bounds);
  std::map<BufferId, std::vector<Stmt*>> users;
  for (Stmt& stmt : kernel.body) {
    for_each_reference_in(stmt, [&](const Stmt&, const Reference& r) {
      const BufferId root = kernel.root(r.buffer);
      if (kernel[root].role != BufferRole::Local || kernel[root].address) return;
      if (users[root].empty() || users[root].back() != &stmt) users[root].push_back(&stmt);
    });
  }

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
