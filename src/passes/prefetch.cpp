/// The scalar unit issues in order, and stops at a full queue, a scalar read or a cross-core wait. So a second version
/// of a buffer is not enough: unless its load comes a trip early in the text, it starts only when this trip is nearly
/// over.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/queries.h"
#include "isa/timing.h"
#include "passes/analysis/footprint.h"
#include "passes/analysis/global_accesses.h"
#include "passes/analysis/uses.h"
#include "passes/edits.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// Decides for one loop. It is all its loads or none: one that stayed behind would queue after the next trip's.
class LoopPrefetcher {
 public:
  LoopPrefetcher(Kernel& kernel, const Bounds& bounds, const std::set<BufferId>& ever_written, For& loop)
      : kernel_(kernel), bounds_(bounds), symbolic_(kernel, bounds), loop_(loop) {
    for_each_stmt(std::as_const(loop.body), [&](const Stmt& stmt) {
      if (is_load(stmt)) loaded_.insert(kernel.root(stmt.as<Instr>()->operands[0].buffer));
    });
    const auto may_wait_for_others = [](const Stmt& stmt) {
      return as_instr(stmt, Op::CrossCoreWaitFlag) || as_instr(stmt, Op::SyncAll) || stmt.as<While>();
    };
    unsettled_ = find_stmt(loop.body, may_wait_for_others) != nullptr ? ever_written : written_in(kernel, loop.body);
  }

  /// Whether it has loads, and other work too. The loops around such a loop have nothing to gain.
  bool works_on_loads() const {
    return !loaded_.empty() && !std::ranges::all_of(loop_.body, [&](const Stmt& stmt) { return only_fills(stmt); });
  }

  void run(double queue_depth) {
    // Each instruction comes with about one flag or barrier.
    if (2 * issued_by(loop_.body, queue_depth) < queue_depth || !choose(loop_.body)) return;
    symbolic_.enter_loop(&loop_);
    if (!are_independent(accesses_in(loop_.body, false))) return;

    Block first = take_early(loop_.body);
    remove_dead_code(first);
    rename_bindings(first);
    const SourceLoc loc = first.front().loc;
    first.push_back({Lagged{1, std::move(loop_.body)}, loc});
    loop_.body = std::move(first);
    for (size_t id = 0; id < kernel_.buffers.size(); ++id) {
      if (loaded_.contains(kernel_.root(static_cast<BufferId>(id)))) kernel_.buffers[id].role = BufferRole::Local;
    }
  }

 private:
  /// Of a buffer that is loaded.
  struct Use {
    Footprint bytes;
    bool is_early;
  };
  using Uses = std::map<BufferId, std::vector<Use>>;

  bool is_load(const Stmt& stmt) const {
    const auto* instr = stmt.as<Instr>();
    return instr != nullptr && !instr->operands.empty() && kernel_.pipe(*instr) == Pipe::MTE2;
  }

  /// The places in the queues that a block takes, loads aside. What stops the scalar unit counts as `full`.
  double issued_by(const Block& block, double full) const {
    double count = 0;
    for (const Stmt& stmt : block) {
      if (stmt.as<Instr>() != nullptr && !is_load(stmt))
        count += as_instr(stmt, Op::CrossCoreWaitFlag) != nullptr ? full : 1;
      for_each_reference(stmt, [&](const Reference& r) {
        if ((r.by_load || stmt.as<Store>() != nullptr) && kernel_.mem(r.buffer) != Mem::GM) count += full;
      });
      const int64_t trips = stmt.as<For>() != nullptr ? most_trips(bounds_, *stmt.as<For>()) : 1;
      for (const Block* inner : blocks_of(stmt)) count += static_cast<double>(trips) * issued_by(*inner, full);
    }
    return std::min(count, full);
  }

  /// Whether the statement's own expressions have the same values a trip earlier.
  bool is_known_early(const Stmt& stmt) const {
    bool known = true;
    for_each_expr(stmt, [&](const Expr& root) {
      known &= !contains(root, [&](const Expr& e) {
        if (e.kind() == ExprKind::Var) return kernel_[e->var].is_mutable || late_variables_.contains(e->var);
        return e.kind() == ExprKind::Load && !is_settled(e->buffer);
      });
    });
    return known;
  }

  bool is_settled(BufferId buffer) const {
    return kernel_.mem(buffer) == Mem::GM && !unsettled_.contains(kernel_.root(buffer));
  }

  /// Whether all that it does is fill buffers that are loaded, from GM or with padding.
  bool only_fills(const Stmt& stmt) const {
    if (!is_known_early(stmt)) return false;
    if (const auto* instr = stmt.as<Instr>()) {
      const bool orders_loads = instr->op == Op::PipeBarrier && instr->choice<Pipe>(barrier::kPipe) == Pipe::MTE2;
      bool fills = orders_loads || !instr->operands.empty();
      for_each_reference(stmt, [&](const Reference& r) {
        const BufferId root = kernel_.root(r.buffer);
        // A pinned buffer may have another name for its bytes.
        fills &= r.access == Access::Read
                     ? is_settled(root)
                     : r.access == Access::Write && loaded_.contains(root) && !kernel_[root].address;
      });
      return fills;
    }
    if (const auto* let = stmt.as<Let>()) return !kernel_[let->var].is_mutable;
    if (stmt.as<If>() == nullptr && stmt.as<For>() == nullptr) return false;
    return std::ranges::all_of(blocks_of(stmt), [&](const Block* inner) {
      return std::ranges::all_of(*inner, [&](const Stmt& part) { return only_fills(part); });
    });
  }

  /// Finds the statements that go early. False if a load cannot.
  bool choose(const Block& block) {
    for (const Stmt& stmt : block) {
      if (const auto* let = stmt.as<Let>()) {
        if (!only_fills(stmt)) late_variables_.insert(let->var);
        continue;
      }
      if (only_fills(stmt)) {
        early_.insert(&stmt);
      } else if (stmt.as<If>() != nullptr && is_known_early(stmt)) {
        if (!std::ranges::all_of(blocks_of(stmt), [&](const Block* arm) { return choose(*arm); })) return false;
      } else {
        bool loads = false;
        for_each_reference_in(stmt, [&](const Stmt& inner, const Reference&) { loads |= is_load(inner); });
        if (loads) return false;
      }
    }
    return true;
  }

  /// In the order of the text.
  Uses accesses_in(const Block& block, bool is_inside_early) {
    Uses uses;
    for (const Stmt& stmt : block) {
      const bool is_early = is_inside_early || early_.contains(&stmt);
      const auto* instr = stmt.as<Instr>();
      int operand = 0;
      for_each_reference(stmt, [&](const Reference& r) {
        const int index = instr != nullptr && !r.by_load ? operand++ : -1;
        if (!loaded_.contains(kernel_.root(r.buffer))) return;
        uses[kernel_.root(r.buffer)].push_back({index >= 0 ? footprint_of(kernel_, symbolic_, *instr, index)
                                                           : footprint_of(kernel_, symbolic_, r.buffer, r.indices[0]),
                                                is_early});
      });
      if (const auto* let = stmt.as<Let>()) symbolic_.bind(*let);
      if (is_loop(stmt)) symbolic_.enter_loop(stmt.as<For>());
      for (const Block* inner : blocks_of(stmt)) {
        for (auto& [buffer, found] : accesses_in(*inner, is_early)) {
          for (Use& use : found)
            uses[buffer].push_back({is_loop(stmt) ? over_all_trips(symbolic_, use.bytes) : use.bytes, use.is_early});
        }
      }
      if (is_loop(stmt)) symbolic_.leave_loop();
    }
    return uses;
  }

  /// Whether the early work keeps clear of all that it is to overtake.
  bool are_independent(const Uses& all) const {
    constexpr size_t kMostUses = 256;  // each pair is tested
    for (const auto& [buffer, uses] : all) {
      if (uses.size() > kMostUses) return false;
      for (auto fill = uses.begin(); fill != uses.end(); ++fill) {
        for (auto other = uses.begin(); fill->is_early && other != uses.end(); ++other) {
          const auto meets = [&](int trips) {
            return may_overlap(symbolic_, other->bytes, fill->bytes, {trips, trips});
          };
          if (!other->is_early && (meets(1) || (other < fill && meets(0)))) return false;
        }
      }
    }
    return true;
  }

  /// Moves the early statements out, with copies of the bindings and the tests around them.
  Block take_early(Block& block) const {
    Block first;
    Block rest;
    for (Stmt& stmt : block) {
      if (early_.contains(&stmt)) {
        first.push_back(std::move(stmt));
        continue;
      }
      if (auto* branch = stmt.as<If>())
        first.push_back(
            {If{branch->condition, take_early(branch->then_body), take_early(branch->else_body)}, stmt.loc});
      if (stmt.as<Let>() != nullptr) first.push_back(stmt);
      rest.push_back(std::move(stmt));
    }
    block = std::move(rest);
    return first;
  }

  void rename_bindings(Block& block) {
    for_each_stmt(block, [&](Stmt& stmt) {
      auto* let = stmt.as<Let>();
      if (let == nullptr) return;
      const VarId old = std::exchange(let->var, kernel_.add(Variable(kernel_[let->var])));
      substitute(block, old, kernel_.read(let->var));
    });
  }

  Kernel& kernel_;
  const Bounds& bounds_;
  Symbolic symbolic_;
  For& loop_;
  std::set<BufferId> loaded_;
  std::set<BufferId> unsettled_;  ///< May change while the loop runs.
  std::set<VarId> late_variables_;
  std::set<const Stmt*> early_;
};

}  // namespace

void prefetch(Kernel& kernel, Context& context) {
  if (!kernel.switches.contains(Switch::AutoSync) || context.options.max_lag == 0) return;
  const Bounds bounds(kernel);
  const std::set<BufferId> ever_written = written_in(kernel, kernel.body);
  // Returns whether the loops around the block are to be left alone.
  const std::function<bool(Block&)> visit_loops = [&](Block& block) {
    bool found = false;
    for (Stmt& stmt : block) {
      bool inside = stmt.as<Lagged>() != nullptr;
      for (Block* inner : blocks_of(stmt)) inside |= visit_loops(*inner);
      auto* loop = stmt.as<For>();
      if (!inside && loop != nullptr && may_be_staged(kernel, *loop) && most_trips(bounds, *loop) > 1) {
        LoopPrefetcher prefetcher(kernel, bounds, ever_written, *loop);
        inside = prefetcher.works_on_loads();
        if (inside) prefetcher.run(context.options.chip->timing->queue_depth);
      }
      found |= inside;
    }
    return found;
  };
  if (visit_loops(kernel.body)) remove_dead_code(kernel.body);
}

}  // namespace jumar::passes
