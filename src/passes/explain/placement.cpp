#include "passes/explain/placement.h"

#include <algorithm>

namespace jumar::passes::explain {
namespace {

using enum ir::Fact;
using enum Phase;

constexpr std::string_view kChecks = "legal|verif|valid|check|lint|合法|检查|校验|验证";
constexpr std::string_view kFlags = "sync|flag|barrier|race|同步|屏障|竞争";
constexpr std::string_view kAddresses = "address|bank|overlap|地址";

// clang-format off
constexpr Job kJobs[] = {
  {{"a check of synchronisation", "同步检查"}, kChecks, kFlags, OptimizeForTarget, Topic::Synchronisation, {Numbered}, {}, true,
   {"only the finished program shows every flag", "只有最终的程序才包含全部 flag"}},
  {{"work on addresses", "基于地址的处理"}, kAddresses, {}, OptimizeForTarget, Topic::Memory, {Addressed}, {Synced}, false,
   {"addresses do not exist before planning, and flags are derived from them", "内存规划之前还没有地址，而同步又由地址推出"}},
  {{"an IR legality check", "合法性检查"}, kChecks, {}, LowerAndLegalize, Topic::Instructions, {Lowered}, {}, true,
   {"it should see all that lowering produced, before anything is tuned for the chip", "它应当看到 lowering 的全部结果，并且先于任何针对芯片的优化"}},
  {{"an optimisation of synchronisation", "同步优化"}, kFlags, {}, OptimizeForTarget, Topic::Synchronisation, {Addressed}, {Synced}, true,
   {"conflicts are known only once buffers have addresses, and what it decides guides where flags go", "有了地址才能判断冲突，而它的结果要用来决定 flag 的位置"}},
  {{"a change of buffer layout", "数据布局优化"}, "layout|l0c|l0a|l0b|布局|排布", {}, OptimizeForTarget, Topic::Memory, {Placed, Padded, Flat}, {Addressed}, false,
   {"storage is settled, each buffer's memory and shape are known, and the work is specific to Ascend", "存储已经确定，buffer 的 scope 与形状已知，而且这项工作是 Ascend 特有的"}},
  {{"software pipelining", "软件流水"}, "pipelining|prefetch|double buffer|multi buffer|multibuffer|软件流水|双缓冲|多缓冲|预取", {}, LowerAndLegalize, Topic::Pipelining, {Routed}, {Padded}, false,
   {"stages are easiest to find while each copy is still one statement on whole tiles", "趁每次拷贝还是一条整块 tile 语句时最容易划分流水级"}},
  {{"a memory optimisation", "内存优化"}, "memory|buffer|footprint|storage|alloc|reuse|内存|存储|缓冲|显存|复用", {}, OptimizeForTarget, Topic::Memory, {Padded, Flat}, {Addressed}, false,
   {"storage is settled by then, and planning has to see the new sizes", "此时存储已经确定，而内存规划需要看到新的大小"}},
  {{"the lowering of a new tile operation", "新 tile 操作的 lowering"}, "lower|tile op|new op|intrinsic|primitive|降级|下降|操作|算子|原语", {}, LowerAndLegalize, Topic::Instructions, {Padded}, {Lowered}, true,
   {"it follows the other tile operations, and may leave elementwise maps for the last lowering pass", "它紧跟其他 tile 操作的 lowering，还可以把逐元素运算留给最后一个 lowering Pass"}},
  {{"work on instructions", "指令级优化"}, "instruction|peephole|schedul|reorder|指令|窥孔|调度|重排", {}, OptimizeForTarget, Topic::Instructions, {Flat}, {Addressed}, false,
   {"instructions are final but can still move, since no address or flag depends on their order yet", "指令已经确定但仍可移动，因为还没有地址或 flag 依赖它们的顺序"}},
  {{"work on the split between cores", "核间划分"}, "core|cube|核间|跨核|多核|分核", {}, LowerAndLegalize, Topic::Cores, {CoresAssigned}, {CoresOrdered}, false,
   {"each statement has its core, and both cores' code still shares one control flow", "每条语句已归属某种核，而两种核的代码仍共用同一控制流"}},
  {{"a rewrite of tiles and loops", "循环与 tile 变换"}, "fuse|fusion|fold|loop|unroll|hoist|dead|common sub|algebra|融合|折叠|循环|展开|死代码|化简", {}, LowerAndLegalize, Topic::Tiles, {Vectorized}, {Placed}, false,
   {"it does not depend on the chip, so it goes before any buffer is given a memory", "它与芯片无关，所以放在为 buffer 选定存储之前"}},
};
// clang-format on

/// Places are the gaps of the pipeline: gap `i` is just before pass `i`.
size_t gap_before(const Pass* pass) { return pass - pipeline().data(); }

const Bound* latest(const std::vector<Bound>& bounds) {
  return bounds.empty() ? nullptr : &*std::ranges::max_element(bounds, {}, &Bound::pass);
}

const Bound* earliest(const std::vector<Bound>& bounds) {
  return bounds.empty() ? nullptr : &*std::ranges::min_element(bounds, {}, &Bound::pass);
}

class Placer {
 public:
  /// What the question states always counts. What its job suggests counts where it does not contradict that.
  void require(const Bound& bound, bool is_lower) { (is_lower ? found_.lower : found_.upper).push_back(bound); }

  bool suggest(const Bound& bound, bool is_lower) {
    const bool fits = is_lower ? gap_before(bound.pass) < last() : gap_before(bound.pass) >= first();
    const auto is_same = [&](const Bound& other) { return other.pass == bound.pass && other.cause == bound.cause; };
    if (!fits) {
      found_.overridden.push_back(bound);
    } else if (std::ranges::none_of(is_lower ? found_.lower : found_.upper, is_same)) {
      require(bound, is_lower);
    }
    return fits;
  }

  size_t first() const { return found_.lower.empty() ? 0 : gap_before(latest(found_.lower)->pass) + 1; }
  size_t last() const { return found_.upper.empty() ? pipeline().size() : gap_before(earliest(found_.upper)->pass); }

  Placement conflict() && {
    found_.conflict = {*latest(found_.lower), *earliest(found_.upper)};
    return std::move(found_);
  }

  Placement at(size_t gap, std::optional<Phase> phase) && {
    found_.previous = gap > 0 ? &pipeline()[gap - 1] : nullptr;
    found_.next = gap < pipeline().size() ? &pipeline()[gap] : nullptr;
    found_.phase = phase.value_or(pipeline()[std::max<size_t>(gap, 1) - 1].phase);
    found_.step = gap > 0 && found_.previous->phase == found_.phase ? step_of(*found_.previous) + 1 : 1;
    return std::move(found_);
  }

 private:
  Placement found_;
};

/// The neighbour across the border between the phases.
Bound border_of(Phase phase) {
  const Pass* second = &*std::ranges::find(pipeline(), OptimizeForTarget, &Pass::phase);
  return {phase == LowerAndLegalize ? second : second - 1, Bound::InPhase};
}

}  // namespace

std::span<const Job> known_jobs() { return kJobs; }

Placement place(const NewPass& wanted) {
  Placer placer;
  for (const ir::Fact fact : wanted.needs) placer.require({&producer_of(fact), Bound::Needs, fact}, true);
  for (const Pass* pass : wanted.after) placer.require({pass, Bound::Asked}, true);
  for (const ir::Fact fact : wanted.gives) {
    for (const Pass* consumer : consumers_of(fact)) placer.require({consumer, Bound::Feeds, fact}, false);
  }
  for (const Pass* pass : wanted.before) placer.require({pass, Bound::Asked}, false);
  std::optional<Phase> phase = wanted.phase;
  if (phase) placer.require(border_of(*phase), phase == OptimizeForTarget);
  if (placer.first() > placer.last()) return std::move(placer).conflict();

  bool goes_last = wanted.needs.empty() && wanted.after.empty() && placer.last() < pipeline().size();
  if (const Job* job = wanted.job) {
    goes_last = job->goes_last;
    for (const ir::Fact fact : job->needs) placer.suggest({&producer_of(fact), Bound::Needs, fact}, true);
    for (const ir::Fact fact : job->before) placer.suggest({&producer_of(fact), Bound::Ends, fact}, false);
    if (!phase && placer.suggest(border_of(job->phase), job->phase == OptimizeForTarget)) phase = job->phase;
  }
  const size_t gap = goes_last ? placer.last() : placer.first();
  return std::move(placer).at(gap, phase);
}

}  // namespace jumar::passes::explain
