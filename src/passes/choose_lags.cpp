#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/queries.h"
#include "passes/analysis/global_accesses.h"
#include "passes/analysis/uses.h"
#include "passes/edits.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// How many trips are in flight in a loop that does not say.
constexpr int kUsualDepth = 2;
/// Accesses to one tensor are compared in pairs. More than this in a loop are taken to conflict.
constexpr size_t kMostUses = 48;

void for_each_stmt_in(const Stmt& stmt, const std::function<void(const Stmt&)>& action) {
  action(stmt);
  for (const Block* inner : blocks_of(stmt)) for_each_stmt(*inner, action);
}

/// An access to GM, and the statements and blocks around it within a loop's body.
struct Use {
  using Path = std::vector<std::pair<const Stmt*, const Block*>>;
  const Stmt* stmt;
  GlobalAccess access;
  Path path;
  size_t item;  ///< Which statement of the body holds it.
};
using Uses = std::map<BufferId, std::vector<Use>>;

Uses uses_in(const Kernel& kernel, const Block& body) {
  Uses uses;
  Use::Path path;
  const std::function<void(const Stmt&, size_t)> gather = [&](const Stmt& stmt, size_t item) {
    for (const GlobalAccess& access : global_accesses(kernel, stmt))
      uses[access.root].push_back({&stmt, access, path, item});
    for (const Block* inner : blocks_of(stmt)) {
      path.emplace_back(&stmt, inner);
      for (const Stmt& part : *inner) gather(part, item);
      path.pop_back();
    }
  };
  for (size_t item = 0; item < body.size(); ++item) gather(body[item], item);
  return uses;
}

/// Whether each trip of a loop reads of a workspace only what that trip wrote, or what none does. That is so if all
/// trips write the same elements, and before they read them.
class FreshnessCheck {
 public:
  FreshnessCheck(const Kernel& kernel, const GlobalOverlap& overlap, const For& loop, const std::vector<Use>& uses)
      : kernel_(kernel), overlap_(overlap), loop_(loop), workspace_(uses[0].access.root), uses_(uses) {}

  bool holds() const {
    for (auto write = uses_.begin(); write != uses_.end(); ++write) {
      if (write->access.region.buffer != workspace_) return false;
      if (!write->access.is_write) continue;
      if (!is_same_on_every_trip(*write)) return false;
      for (auto read = uses_.begin(); read != uses_.end(); ++read) {
        const bool may_come_first = read < write || share_a_loop(*read, *write);
        if (!read->access.is_write && may_come_first && overlap_.in_one_run(read->access, write->access, loop_.body))
          return false;
      }
    }
    return true;
  }

 private:
  static bool share_a_loop(const Use& a, const Use& b) {
    return std::any_of(a.path.begin(), std::ranges::mismatch(a.path, b.path).in1,
                       [](const auto& step) { return step.first->template as<For>() != nullptr; });
  }

  bool is_same_on_every_trip(const Use& write) const {
    const Tile* copy = as_tile(*write.stmt, TileKind::Copy);
    if (copy == nullptr || copy->flags.contains(TileFlag::Atomic)) return false;
    std::vector<VarId> allowed = kernel_.symbols;
    allowed.insert(allowed.end(), {kernel_.block_var, kernel_.subblock_var});
    for (const Param& param : kernel_.params) {
      if (const auto* scalar = std::get_if<VarId>(&param)) allowed.push_back(*scalar);
    }
    bool same = true;
    const auto check = [&](const Expr& expr) {
      same &= !contains(overlap_.unfolded(expr), [&](const Expr& e) {
        return e.kind() == ExprKind::Load || (e.kind() == ExprKind::Var && std::ranges::count(allowed, e->var) == 0);
      });
    };
    for (const auto& step : write.path) {
      const auto is_inside = [&](const Use& use) { return std::ranges::count(use.path, step) > 0; };
      if (step.first->as<If>() != nullptr && std::ranges::all_of(uses_, is_inside)) continue;
      for_each_expr(*step.first, check);
      if (const auto* inner = step.first->as<For>()) allowed.push_back(inner->var);
    }
    std::ranges::for_each(copy->regions[0].origin, check);
    // As on chip, what a tail leaves of a tile is junk in the NPUIR dialect.
    if (kernel_.dialect == Dialect::Npuir && kernel_[workspace_].is_hidden) return same;
    for (const Region& region : copy->regions) std::ranges::for_each(region.shape(), check);
    return same;
  }

  const Kernel& kernel_;
  const GlobalOverlap& overlap_;
  const For& loop_;
  const BufferId workspace_;
  const std::vector<Use>& uses_;
};

/// What is known of the kernel as a whole. Cutting a loop into stages leaves it true of the loops still to be cut.
struct Survey {
  const Kernel& kernel;
  const GlobalOverlap overlap{kernel};
  const std::set<BufferId> shared = shared_buffers(kernel);
  const std::map<BufferId, int> references = count_references(kernel, kernel.body);
};

/// Gives each statement of a loop's body a stage. One kind of core leads; each time that it needs the other's answer, a
/// new stage starts.
class StageGraph {
 public:
  /// `versioned` are the workspaces of which each trip will have its own.
  StageGraph(const Survey& survey, const For& loop, const Uses& uses, const std::set<BufferId>& versioned)
      : survey_(survey),
        kernel_(survey.kernel),
        loop_(loop),
        size_(loop.body.size()),
        is_pure_(size_),
        after_(size_),
        per_trip_of_(size_) {
    add_local_dependences();
    for (const auto& [tensor, of_tensor] : uses) add_global_dependences(of_tensor, versioned.contains(tensor));
    find_answers();
  }

  std::vector<int> stages() {
    // An answer that the question itself depends on, in the next trip, has to be waited for at once.
    std::erase_if(answers_, [&](const auto& answer) -> bool { return reachable_from({answer.second})[answer.first]; });
    std::vector<int> stage(size_);
    const auto settle = [&](const auto& adjust) {
      for (std::vector<int> before; before != stage;) {
        before = stage;
        for (size_t from = 0; from < size_; ++from) {
          for (const size_t to : after_[from]) adjust(from, to, answers_.contains({from, to}) ? 1 : 0);
        }
      }
    };
    settle([&](size_t from, size_t to, int gap) { stage[to] = std::max(stage[to], stage[from] + gap); });

    // What waits for no other core, such as the load of an operand, goes as late as it can and so needs no versions.
    const std::vector<bool> waits = reachable_from(receivers_);
    const int last = std::ranges::max(stage);
    for (size_t i = 0; i < size_; ++i) stage[i] = waits[i] || is_pure_[i] ? stage[i] : last;
    settle([&](size_t from, size_t to, int gap) { stage[from] = std::min(stage[from], stage[to] - gap); });
    for (size_t i = size_; i-- > 0;) {
      if (std::ranges::count(receivers_, i) == 0 && !is_pure_[i]) sink_if_no_dearer(i, stage);
    }
    return stage;
  }

 private:
  /// The statements that use one buffer or variable, in order, and whether each writes it.
  using Users = std::map<size_t, bool>;

  std::vector<bool> reachable_from(std::vector<size_t> open) const {
    std::vector<bool> reached(size_);
    while (!open.empty()) {
      const size_t next = open.back();
      open.pop_back();
      if (!reached[next]) open.insert(open.end(), after_[next].begin(), after_[next].end());
      reached[next] = true;
    }
    return reached;
  }

  /// A value that passes to a later stage needs versions. So a statement that makes a large one from a small one, as a
  /// broadcast does, goes with the statements that use it.
  void sink_if_no_dearer(size_t index, std::vector<int>& stage) const {
    const auto bytes_passed = [&] {
      int64_t bytes = 0;
      for (const BufferId buffer : per_trip_of_[index]) {
        const Users& users = per_trip_.at(buffer);
        const auto [first, last] =
            std::ranges::minmax_element(users, {}, [&](const auto& user) { return stage[user.first]; });
        bytes += kernel_.storage_bytes(buffer) * (stage[last->first] - stage[first->first]);
      }
      return bytes;
    };
    int latest = INT32_MAX;
    for (const size_t to : after_[index]) {
      if (to != index) latest = std::min(latest, stage[to] - (answers_.contains({index, to}) ? 1 : 0));
    }
    if (latest == INT32_MAX || latest <= stage[index]) return;
    const int64_t before = bytes_passed();
    const int old = std::exchange(stage[index], latest);
    if (bytes_passed() > before) stage[index] = old;
  }

  /// Puts all in one stage.
  void tie(const Users& users) {
    if (std::ranges::none_of(users, &Users::value_type::second)) return;
    size_t previous = users.rbegin()->first;
    for (const auto& user : users) after_[std::exchange(previous, user.first)].insert(user.first);
  }

  /// For a buffer of which each trip can have its own.
  void keep_order(const Users& users) {
    std::optional<size_t> writer;
    std::vector<size_t> readers;
    for (const auto& [user, writes] : users) {
      if (writer) after_[*writer].insert(user);
      readers.push_back(user);
      if (!writes) continue;
      for (const size_t reader : std::exchange(readers, {})) after_[reader].insert(user);
      writer = user;
    }
  }

  /// Whether any stage can work a binding out again for its own trip.
  bool is_pure(const Let& let, const std::map<VarId, Users>& variables) const {
    return !kernel_[let.var].is_mutable && !contains(let.value, [&](const Expr& e) {
      if (e.kind() == ExprKind::Var) return kernel_[e->var].is_mutable || variables.contains(e->var);
      if (e.kind() != ExprKind::Load) return false;
      const auto changes = [&](const Stmt& stmt) { return writes(kernel_, stmt, kernel_.root(e->buffer)); };
      return kernel_.mem(e->buffer) != Mem::GM || std::ranges::any_of(loop_.body, changes);
    });
  }

  void add_local_dependences() {
    std::map<BufferId, Users> buffers;
    std::map<VarId, Users> variables;
    std::map<Mem, Users> pinned;  // they may overlap
    Users printers;
    for (size_t i = 0; i < size_; ++i) {
      const auto* let = loop_.body[i].as<Let>();
      is_pure_[i] = let != nullptr && is_pure(*let, variables);
      if (is_pure_[i]) continue;
      if (let != nullptr) variables[let->var][i] = true;
      for_each_stmt_in(loop_.body[i], [&](const Stmt& stmt) {
        if (stmt.as<Print>() != nullptr) printers[i] = true;
        if (const auto* assign = stmt.as<Assign>()) variables[assign->var][i] = true;
        for (const VarId var : variables_read(stmt)) {
          if (kernel_[var].is_mutable || variables.contains(var)) variables[var].emplace(i, false);
        }
        for_each_reference(stmt, [&](const Reference& r) {
          const BufferId root = kernel_.root(r.buffer);
          if (kernel_.mem(root) == Mem::GM) return;
          (kernel_[root].address ? pinned[kernel_.mem(root)] : buffers[root])[i] |= r.access != Access::Read;
        });
      });
    }
    const std::map<BufferId, int> inside = count_references(kernel_, loop_.body);
    for (const auto& [buffer, users] : buffers) {
      const bool is_per_trip =
          kernel_[buffer].role != BufferRole::Local && inside.at(buffer) == survey_.references.at(buffer);
      is_per_trip ? keep_order(users) : tie(users);
      if (!is_per_trip) continue;
      per_trip_[buffer] = users;
      for (const auto& user : users) per_trip_of_[user.first].push_back(buffer);
    }
    for (const auto& entry : variables) tie(entry.second);
    for (const auto& entry : pinned) tie(entry.second);
    tie(printers);
  }

  void add_global_dependences(const std::vector<Use>& uses, bool is_versioned) {
    Users users;
    for (const Use& use : uses) users[use.item] |= use.access.is_write;
    if (uses.size() > kMostUses) return tie(users);
    for (auto later = uses.begin(); later != uses.end(); ++later) {
      for (auto earlier = uses.begin(); earlier->item < later->item; ++earlier) {
        const auto meet = [&](const Use& first, const Use& second) {
          for (int trips = 1; trips <= kMaxTotalLag && !is_versioned && !after_[first.item].contains(second.item);
               ++trips) {
            if (survey_.overlap.across_trips(first.access, second.access, loop_, trips))
              after_[first.item].insert(second.item);
          }
        };
        if (survey_.overlap.in_one_run(earlier->access, later->access, loop_.body)) {
          after_[earlier->item].insert(later->item);
          if (earlier->access.is_write && !later->access.is_write) flows_.emplace(later->item, earlier->item);
        }
        meet(*earlier, *later);
        meet(*later, *earlier);
      }
    }
  }

  void find_answers() {
    std::optional<CoreKind> leader;
    for (const auto& [to, from] : flows_) {
      const auto* sender = loop_.body[from].as<OnCore>();
      const auto* receiver = loop_.body[to].as<OnCore>();
      if (sender == nullptr || receiver == nullptr || sender->core == receiver->core) continue;
      if (!leader) leader = sender->core;
      if (receiver->core == leader) answers_.emplace(from, to);
      receivers_.push_back(to);
    }
  }

  const Survey& survey_;
  const Kernel& kernel_;
  const For& loop_;
  const size_t size_;
  std::vector<bool> is_pure_;
  std::vector<std::set<size_t>> after_;  ///< For each statement, those that cannot be in an earlier stage.
  std::map<BufferId, Users> per_trip_;
  std::vector<std::vector<BufferId>> per_trip_of_;  ///< By statement.
  std::set<std::pair<size_t, size_t>> flows_;       ///< A statement that reads GM, and one that wrote it.
  std::vector<size_t> receivers_;
  std::set<std::pair<size_t, size_t>> answers_;
};

/// Gives each statement under a condition that holds for the whole trip a test of its own, so that it can have a stage
/// of its own.
Block without_shared_guards(const Kernel& kernel, const Block& body) {
  Block out;
  for (const Stmt& stmt : body) {
    const auto* branch = stmt.as<If>();
    const Block inner = branch != nullptr ? without_shared_guards(kernel, branch->then_body) : Block();
    const auto needs_guard = [&](const Stmt& s) {
      return s.as<Let>() != nullptr && !is_stable(kernel, s.as<Let>()->value);
    };
    if (branch == nullptr || !branch->else_body.empty() || !is_stable(kernel, branch->condition) ||
        std::ranges::any_of(inner, needs_guard)) {
      out.push_back(stmt);
      continue;
    }
    for (Stmt part : inner) {
      if (auto* side = part.as<OnCore>()) {
        side->body = {{If{branch->condition, std::move(side->body)}, part.loc}};
      } else if (part.as<Let>() == nullptr) {
        part = {If{branch->condition, {part}}, part.loc};
      }
      out.push_back(std::move(part));
    }
  }
  return out;
}

class Pipeliner {
 public:
  Pipeliner(Kernel& kernel, const Options& options) : kernel_(kernel), options_(options) {}

  void pipeline_loops(Block& block) {
    for (Stmt& stmt : block) {
      if (stmt.as<OnCore>() != nullptr) continue;
      for (Block* inner : blocks_of(stmt)) pipeline_loops(*inner);
      if (auto* loop = stmt.as<For>(); loop != nullptr && may_pipeline(*loop)) pipeline(*loop);
    }
  }

 private:
  bool may_pipeline(const For& loop) const {
    // The script's own flags, and the modes of a core, count on the order of the text.
    const auto sets_state = [](const Stmt& stmt) {
      const auto* instr = stmt.as<Instr>();
      return instr != nullptr && instr->operands.empty() && instr->op != Op::PipeBarrier;
    };
    return find_stmt(loop.body, sets_state) == nullptr && may_be_staged(kernel_, loop);
  }

  std::set<BufferId> fresh_workspaces(const For& loop) const {
    std::set<BufferId> fresh;
    for (const auto& [buffer, uses] : uses_in(kernel_, loop.body)) {
      if (survey_.shared.contains(buffer) && kernel_[buffer].role == BufferRole::Workspace &&
          !versioned_.contains(buffer) && std::ssize(uses) == survey_.references.at(buffer) &&
          uses.size() <= kMostUses && FreshnessCheck(kernel_, survey_.overlap, loop, uses).holds()) {
        fresh.insert(buffer);
      }
    }
    return fresh;
  }

  void pipeline(For& loop) {
    const int64_t trips = most_trips(survey_.overlap.bounds(), loop);
    if (trips < 2) return;
    const std::set<BufferId> fresh = fresh_workspaces(loop);
    const int wanted = loop.stages > 0 ? loop.stages : kUsualDepth;
    const auto depth = static_cast<int>(std::min<int64_t>({wanted, trips, kMaxTotalLag + 1}));

    Block guarded = std::exchange(loop.body, without_shared_guards(kernel_, loop.body));
    const Uses uses = uses_in(kernel_, loop.body);
    const std::vector<int> stages = StageGraph(survey_, loop, uses, fresh).stages();
    const int last = std::ranges::max(stages);
    const int lag = last == 0 ? 0 : std::min({depth - 1, options_.max_lag, kMaxTotalLag / last});
    for (const BufferId workspace : fresh) {
      std::set<int> users;
      for (const Use& use : uses.at(workspace)) users.insert(stages[use.item]);
      // With a version for each trip in flight, the flags that pass data on also tell that the oldest is free.
      versioned_[workspace] = lag == 0 ? depth : std::max(*users.rbegin() - *users.begin(), 1) * lag + 1;
    }
    loop.body = lag == 0 ? std::move(guarded) : in_stages(std::move(loop.body), stages, lag);
    if (!fresh.empty()) add_versions(loop, fresh);
  }

  static Block in_stages(Block body, const std::vector<int>& stages, int lag) {
    std::map<int, Block> parts;
    for (size_t i = 0; i < body.size(); ++i) parts[stages[i]].push_back(std::move(body[i]));
    Block out = std::move(parts[0]);
    parts.erase(0);
    for (auto& [stage, part] : parts) {
      const SourceLoc loc = part.front().loc;
      out.push_back({Lagged{stage * lag, std::move(part)}, loc});
    }
    return out;
  }

  void add_versions(For& loop, const std::set<BufferId>& workspaces) {
    for (const BufferId id : workspaces) kernel_[id].shape.insert(kernel_[id].shape.begin(), versioned_[id]);
    const Expr trip = cast(DType::I32, kernel_.read(loop.var) - loop.begin);
    for_each_stmt(loop.body, [&](Stmt& stmt) {
      redirect(stmt, [&](Region& region) {
        if (!workspaces.contains(region.buffer)) return;
        region.origin.insert(region.origin.begin(), trip % versioned_[region.buffer]);
        region.extents.insert(region.extents.begin(), Expr());
      });
    });
  }

  Kernel& kernel_;
  const Options& options_;
  const Survey survey_{kernel_};
  std::map<BufferId, int> versioned_;
};

}  // namespace

void choose_lags(Kernel& kernel, Context& context) {
  const bool meets_other_blocks = has_instr(kernel.body, Op::CrossCoreWaitFlag) || has_instr(kernel.body, Op::SyncAll);
  const bool is_ours = kernel.switches.contains(Switch::AutoSync) && !meets_other_blocks;
  if (is_ours && context.options.max_versions > 1 && !shared_buffers(kernel).empty())
    Pipeliner(kernel, context.options).pipeline_loops(kernel.body);
}

}  // namespace jumar::passes
