#include <algorithm>

#include "ir/queries.h"
#include "passes/analysis/layout.h"
#include "passes/analysis/uses.h"
#include "passes/edits.h"
#include "triton/tidy.h"

namespace jumar::triton {

using namespace ir;

namespace {

constexpr int kLargestFused = 160;

class Fuser {
 public:
  explicit Fuser(Kernel& kernel) : kernel_(kernel), users_(users_of(kernel)) {}

  /// From the last statement up, so that a block's readers have become one before it is looked at.
  void fuse_within(Block& block) {
    for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt) {
      for (Block* inner : blocks_of(*stmt)) fuse_within(*inner);
      if (stmt->as<Map>() != nullptr && fuse(*stmt, block)) fused_.insert(&*stmt);
    }
  }

  void erase_fused(Block& block) {
    for (Stmt& stmt : block) {
      for (Block* inner : blocks_of(stmt)) erase_fused(*inner);
    }
    Block rest;
    for (Stmt& stmt : block) {
      if (!fused_.contains(&stmt)) rest.push_back(std::move(stmt));
    }
    block = std::move(rest);
  }

 private:
  bool fuse(Stmt& stmt, const Block& block) {
    const Map& producer = *stmt.as<Map>();
    const BufferId buffer = producer.target.buffer;
    const Users& users = users_.at(kernel_.root(buffer));
    if (users.is_viewed || users.writers.size() != 1 || users.readers.size() != 1 || !fills_buffer(kernel_, producer))
      return false;
    Stmt* reader = *users.readers.begin();
    const std::less<const Stmt*> before;
    Map* consumer = reader->as<Map>();
    if (consumer == nullptr || !before(&stmt, reader) || before(&block.back(), reader)) return false;

    std::set<BufferId> operands;
    for_each_reference(stmt, [&](const Reference& r) {
      if (r.by_load) operands.insert(kernel_.root(r.buffer));
    });
    const std::optional<Expr> value = inlined(producer, *consumer);
    if (!value || !may_wait(operands, buffer, &stmt + 1, reader)) return false;
    consumer->value = *value;
    for (const BufferId operand : operands) {
      users_.at(operand).readers.erase(&stmt);
      users_.at(operand).readers.insert(reader);
    }
    return true;
  }

  /// The consumer's value without the producer's buffer, if it reads each element at the same point as it was made.
  static std::optional<Expr> inlined(const Map& producer, const Map& consumer) {
    if (!std::ranges::equal(producer.axes, consumer.axes, {}, &Map::Axis::extent, &Map::Axis::extent))
      return std::nullopt;
    const auto moved = [&](Expr expr) {
      for (size_t i = 0; i < producer.axes.size(); ++i)
        expr = substitute(expr, producer.axes[i].var, variable(consumer.axes[i].var, DType::I32));
      return expr;
    };
    const Expr element = moved(ir::load(producer.target.buffer, producer.value.dtype(), producer.target.indices));
    const Expr formula = moved(producer.value);
    const Expr value = rewrite(consumer.value, [&](const Expr& e) { return e == element ? formula : e; });
    const auto is_other_read = [&](const Expr& e) {
      return e.kind() == ExprKind::Load && e->buffer == element->buffer;
    };
    return node_count(value) > kLargestFused || contains(value, is_other_read) ? std::nullopt : std::optional(value);
  }

  /// Whether the operands can stand in for `buffer` while these statements run.
  bool may_wait(const std::set<BufferId>& operands, BufferId buffer, const Stmt* first, const Stmt* last) const {
    bool is_overwritten = false;
    bool makes_blocks = false;
    for (const Stmt* stmt = first; stmt != last; ++stmt) {
      if (fused_.contains(stmt)) continue;
      passes::for_each_reference_in(*stmt, [&](const Stmt&, const Reference& r) {
        if (r.access == Access::Read || kernel_[r.buffer].mem == Mem::GM) return;
        is_overwritten |= operands.contains(kernel_.root(r.buffer));
        makes_blocks |= kernel_.storage_bytes(r.buffer) * 4 > kernel_.storage_bytes(buffer);
      });
    }
    int64_t kept = 0;
    for (const BufferId operand : operands) {
      const bool lives_on = users_.at(operand).readers.contains(const_cast<Stmt*>(last));
      kept += lives_on ? 0 : kernel_.storage_bytes(operand);
    }
    return !is_overwritten && (!makes_blocks || kept * 4 <= kernel_.storage_bytes(buffer) * 5);
  }

  Kernel& kernel_;
  std::map<BufferId, Users> users_;
  std::set<const Stmt*> fused_;
};

}  // namespace

std::map<BufferId, Users> users_of(Kernel& kernel) {
  std::map<BufferId, Users> users;
  for_each_stmt(kernel.body, [&](Stmt& stmt) {
    for_each_reference(stmt, [&](const Reference& r) {
      const BufferId root = kernel.root(r.buffer);
      if (!is_on_chip(kernel[root].role)) return;
      (r.access == Access::Read ? users[root].readers : users[root].writers).insert(&stmt);
      users[root].is_viewed |= root != r.buffer;
    });
  });
  return users;
}

bool fills_buffer(const Kernel& kernel, const Map& map) {
  const std::vector<Expr>& shape = kernel[map.target.buffer].shape;
  auto axis = map.axes.begin();
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i].is(1)) continue;
    if (axis == map.axes.end() || axis->extent != shape[i] || map.target.indices[i] != kernel.read(axis->var))
      return false;
    ++axis;
  }
  return axis == map.axes.end();
}

void drop_unread_blocks(Kernel& kernel) {
  for (bool changed = true; changed;) {
    changed = false;
    passes::remove_dead_code(kernel.body);
    std::set<BufferId> unread;
    for (const auto& [buffer, users] : users_of(kernel)) {
      if (std::ranges::includes(users.writers, users.readers)) unread.insert(buffer);
    }
    expand(kernel.body, [&](Stmt&& stmt, Block& out) {
      bool is_dead = false;
      for_each_reference(stmt, [&](const Reference& r) { is_dead |= unread.contains(kernel.root(r.buffer)); });
      changed |= is_dead;
      if (!is_dead) out.push_back(std::move(stmt));
    });
  }
}

void fuse_maps(Kernel& kernel) {
  Fuser fuser(kernel);
  fuser.fuse_within(kernel.body);
  fuser.erase_fused(kernel.body);
}

}  // namespace jumar::triton
