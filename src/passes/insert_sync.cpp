/// Works from the innermost loops outwards. Only flags inside a loop can order two accesses inside it, so each body is
/// settled once, and is then one step of the body around it. docs/scheduling.md explains the method.
#include <algorithm>

#include "passes/analysis/uses.h"
#include "passes/edits.h"
#include "passes/ordering/placement.h"
#include "passes/ordering/touches.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;
using namespace ordering;

namespace {

Relay relay_of(const Instr& instr) {
  Relay relay{};
  if (instr.op != Op::PipeBarrier && instr.op != Op::SyncAll) return relay;
  const Pipe pipe = instr.op == Op::SyncAll ? Pipe::All : instr.choice<Pipe>(barrier::kPipe);
  if (pipe == Pipe::All) relay.fill(pipes_of(CoreKind::Cube) | pipes_of(CoreKind::Vector));
  if (pipe != Pipe::All && pipe != Pipe::S) relay[index_of(pipe)] = {pipe};
  return relay;
}

/// How far the text of one core has been read.
struct Cursor {
  int position = 0;
  bool is_atomic = false;
};

/// Lays out one block as a Body, and writes it back with the links that it has been given.
class BodyEditor {
 public:
  BodyEditor(const Core& core, Families& families, Cursor& cursor)
      : core_(core), families_(families), cursor_(cursor) {}

  Body body;

  Relay synchronise(Block& block) {
    body.arms.emplace_back();
    lay_out(block, 0);
    body.arms[0].end = add_step(Step::Kind::End, nullptr, 0);
    inserted_.resize(body.steps.size());
    const Relay relay = place_links(core_, families_, body);
    insert_links();
    if (core_.symbolic.depth() == 0) prime_and_drain();
    Gap gap = 0;
    write_back(block, gap);
    return relay;
  }

 private:
  /// What goes into one gap, in this order.
  struct Insertion {
    Block after_loop, sets, waits, barriers, before_loop;
  };

  int add_step(Step::Kind kind, const Stmt* stmt, ArmId arm) {
    body.steps.push_back({kind, stmt, arm, cursor_.position++, static_cast<int>(body.touches.size())});
    return static_cast<int>(body.steps.size()) - 1;
  }

  void add_touches(std::vector<Touch> touches) {
    for (Touch& touch : touches) {
      touch.step = static_cast<int>(body.steps.size()) - 1;
      body.touches.push_back(std::move(touch));
    }
  }

  void lay_out(Block& block, ArmId arm) {
    for (Stmt& stmt : block) {
      if (stmt.as<If>() != nullptr) {
        lay_out_branch(stmt, arm);
        continue;
      }
      Step& step = body.steps[add_step(Step::Kind::Work, &stmt, arm)];
      if (!blocks_of(stmt).empty()) {
        lay_out_loop(stmt);
        continue;
      }
      add_touches(touches_of(core_, stmt, cursor_.is_atomic));
      if (const auto* let = stmt.as<Let>()) core_.symbolic.bind(*let);
      if (const Instr* flag = as_flag(stmt)) step.flag_id = core_.symbolic.sum_of(flag->field(flag::kId));
      if (const auto* instr = stmt.as<Instr>()) {
        step.relay = relay_of(*instr);
        if (instr->op == Op::SetAtomic)
          cursor_.is_atomic = instr->choice<AtomicMode>(atomic::kMode) != AtomicMode::None;
      }
    }
  }

  void lay_out_branch(Stmt& stmt, ArmId parent) {
    const Gap before = add_step(Step::Kind::Then, &stmt, parent);
    std::vector<ArmId> arms;
    for (Block* block : blocks_of(stmt)) {
      const ArmId arm = arms.emplace_back(body.arms.size());
      body.arms.push_back({.parent = parent, .begin = static_cast<Gap>(body.steps.size()), .before = before});
      lay_out(*block, arm);
      body.arms[arm].end = add_step(arms.size() == 1 ? Step::Kind::Else : Step::Kind::End, &stmt, arm);
    }
    for (const ArmId arm : arms) body.arms[arm].after = static_cast<Gap>(body.steps.size());
  }

  void lay_out_loop(Stmt& stmt) {
    Symbolic& symbolic = core_.symbolic;
    const For* counted = stmt.as<For>();
    const Range trips = counted == nullptr
                            ? Range{0, INT32_MAX}
                            : symbolic.range(symbolic.sum_of(counted->end).add(symbolic.sum_of(counted->begin), -1));
    BodyEditor inner(core_, families_, cursor_);
    inner.body.counted = counted;
    inner.body.most_trips = std::max<int64_t>(trips.max, 1);
    symbolic.enter_loop(counted);
    const Relay relay = inner.synchronise(*blocks_of(stmt)[0]);
    add_touches(over_all_trips(core_, std::move(inner.body.touches)));
    symbolic.leave_loop();
    if (trips.min > 0) body.steps.back().relay = relay;
    const size_t step = body.steps.size() - 1;
    inserted_.resize(step + 2);
    inserted_[step].before_loop = std::move(inner.body.before_loop);
    inserted_[step + 1].after_loop = std::move(inner.body.after_loop);
  }

  void insert_links() {
    for (const Link& link : body.links) {
      Insertion& there = inserted_[link.wait];
      if (link.is_barrier()) there.barriers.push_back(make_barrier(link.to, link.wait_loc));
      if (!link.set_id.defined()) continue;
      const bool is_adjacent = link.set == link.wait;
      (is_adjacent ? there.waits : inserted_[link.set].sets)
          .push_back(make_flag(Op::SetFlag, link.from, link.to, link.set_id, link.set_loc));
      there.waits.push_back(make_flag(Op::WaitFlag, link.from, link.to, link.wait_id, link.wait_loc));
    }
  }

  /// At the two ends of the program, where they hold nothing up and hide nothing. Where that would use many ids, around
  /// the statements that need them.
  void prime_and_drain() {
    std::map<std::pair<Pipe, Pipe>, int64_t> ids;
    for (const Families::Lock& lock : families_.locks()) ids[{lock.from, lock.to}] += lock.versions;
    const auto step_at = [&](int position) {
      const auto after = std::partition_point(body.steps.begin(), body.steps.end(),
                                              [&](const Step& step) { return step.position <= position; });
      return static_cast<int>(after - body.steps.begin()) - 1;
    };
    for (const Families::Lock& lock : families_.locks()) {
      const bool is_crowded = core_.is_automatic() && ids[{lock.from, lock.to}] > kMostVersions;
      const Gap first = is_crowded ? body.gap_before(step_at(lock.brackets.begin()->first), 0) : 0;
      const Gap last = is_crowded ? body.gap_after(step_at(lock.brackets.rbegin()->second), 0) : body.arms[0].end;
      for (int64_t id = lock.id; id < lock.id + lock.versions; ++id) {
        inserted_[first].before_loop.push_back(make_flag(Op::SetFlag, lock.from, lock.to, id, lock.loc));
        inserted_[last].after_loop.push_back(make_flag(Op::WaitFlag, lock.from, lock.to, id, lock.loc));
      }
    }
  }

  void write_back(Block& block, Gap& gap) {
    Block out;
    const auto pass_gap = [&] {
      Insertion& here = inserted_[gap++];
      for (Block* part : {&here.after_loop, &here.sets, &here.waits, &here.barriers, &here.before_loop})
        append(out, std::move(*part));
    };
    for (Stmt& stmt : block) {
      pass_gap();
      if (stmt.as<If>() != nullptr) {
        for (Block* arm : blocks_of(stmt)) write_back(*arm, gap);
      }
      out.push_back(std::move(stmt));
    }
    pass_gap();
    block = std::move(out);
  }

  const Core& core_;
  Families& families_;
  Cursor& cursor_;
  std::vector<Insertion> inserted_;
};

}  // namespace

void insert_sync(Kernel& kernel, Context& context) {
  for (Stmt& side : kernel.body) separate_loads(kernel, side.as<OnCore>()->body);
  const Bounds bounds(kernel);
  for (Stmt& stmt : kernel.body) {
    OnCore& side = *stmt.as<OnCore>();
    Symbolic symbolic(kernel, bounds);
    Core core{kernel, context.options, side.core, symbolic};
    if (kernel.body.size() > 1 && core.is_automatic()) {
      core.written_by_others = written_in(kernel, kernel.body[&stmt == kernel.body.data() ? 1 : 0].as<OnCore>()->body);
      std::erase_if(core.written_by_others, [&](BufferId buffer) { return kernel.mem(buffer) != Mem::GM; });
    }
    Families families;
    Cursor cursor;
    BodyEditor(core, families, cursor).synchronise(side.body);
  }
}

}  // namespace jumar::passes
