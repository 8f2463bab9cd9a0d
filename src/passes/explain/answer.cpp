#include "passes/explain/answer.h"

#include <algorithm>

#include "support/check.h"
#include "support/text.h"

namespace jumar::passes::explain {
namespace {

constexpr std::string_view kRegistryFile = "src/passes/registry.cpp";
constexpr std::string_view kDeclarationsFile = "src/passes/passes.h";

std::string code(std::string_view name) { return cat('`', name, '`'); }

bool holds(const Passes& passes, const Pass* pass) { return std::ranges::find(passes, pass) != passes.end(); }

template <typename Test>
Passes passes_where(Test test) {
  Passes found;
  for (const Pass& pass : pipeline()) {
    if (test(pass)) found.push_back(&pass);
  }
  return found;
}

/// A shortest chain of declared dependences from one pass to a later one, both included; empty if there is none.
Passes chain_between(const Pass& first, const Pass& last) {
  std::vector<Passes> chains = {{&first}};  // by position from `first`
  for (const Pass* pass = &first + 1; pass <= &last; ++pass) {
    Passes best;
    for (const Passes& chain : chains) {
      const bool leads_here = !chain.empty() && !facts_between(*chain.back(), *pass).empty();
      if (leads_here && (best.empty() || chain.size() < best.size())) best = chain;
    }
    if (!best.empty()) best.push_back(pass);
    chains.push_back(std::move(best));
  }
  return chains.back();
}

class Analyst {
 public:
  explicit Analyst(const Question& question) : question_(question), answer_{.question = question} {}

  Answer run() && {
    switch (question_.kind) {
      case QuestionKind::Architecture: describe_architecture(); break;
      case QuestionKind::Relation: describe_relations(); break;
      case QuestionKind::Placement: describe_placement(); break;
      case QuestionKind::Stage: describe_stage(); break;
    }
    explain_upstream_names();
    list_paths();
    return std::move(answer_);
  }

 private:
  /// The sentence in the question's language, with `{0}`, `{1}`... filled in.
  template <typename... Parts>
  std::string tell(std::string_view english, std::string_view chinese, const Parts&... parts) const {
    return fill(say({english, chinese}, question_.language), {cat(parts)...});
  }

  static std::string fill(std::string_view pattern, const std::vector<std::string>& parts) {
    std::string text;
    for (size_t at = pattern.find('{'); at != std::string_view::npos; at = pattern.find('{')) {
      text += cat(pattern.substr(0, at), parts.at(pattern[at + 1] - '0'));
      pattern.remove_prefix(at + 3);
      if (text.ends_with("）") && pattern.starts_with(' ')) pattern.remove_prefix(1);  // it is wide enough already
    }
    return cat(text, pattern);
  }

  std::string_view tell(const Phrase& phrase) const { return say(phrase, question_.language); }

  template <typename Items, typename Show>
  std::string list(const Items& items, Show show) const {
    return join(items, tell({", ", "、"}), show);
  }

  std::string with_upstream(std::string_view name, std::string_view upstream) const {
    if (upstream.empty() || find_pass(upstream).value_or(PassName{}).name == name) return code(name);
    return tell("{0} (upstream: {1})", "{0}（上游名称：{1}）", code(name), list(split(upstream), code));
  }
  std::string named(const Pass& pass) const { return with_upstream(pass.name, pass.upstream); }
  std::string named(ir::Fact fact) const { return with_upstream(ir::name_of(fact), notes_on(fact).upstream); }
  std::string named(Phase phase) const { return cat("Phase ", number_of(phase), ' ', code(name_of(phase))); }
  std::string named(const Passes& passes) const {
    return list(passes, [](const Pass* pass) { return code(pass->name); });
  }
  std::string named(const PassName& side) const {
    if (side.name == side.passes[0]->name) return named(*side.passes[0]);
    return tell("{0} (here: {1})", "{0}（对应 {1}）", code(side.name), named(side.passes));
  }
  std::string explained(ir::Fact fact) const {
    return tell("{0}: {1}", "{0}：{1}", named(fact), tell(notes_on(fact).meaning));
  }
  std::string explained(const Pass& pass) const { return tell("{0} {1}", "{0}：{1}", named(pass), tell(pass.summary)); }
  std::string located(const Pass& pass) const {
    return tell("Phase {0}, step {1}: {2}", "Phase {0} 第 {1} 步：{2}", number_of(pass.phase), step_of(pass),
                explained(pass));
  }

  void add(std::string heading, std::vector<std::string> items) {
    if (!items.empty()) answer_.analysis.push_back({std::move(heading), std::move(items)});
  }

  void add_steps(Phase phase) {
    Points steps{.heading = named(phase), .is_numbered = true};
    for (const Pass& pass : pipeline()) {
      if (pass.phase == phase) steps.items.push_back(explained(pass));
    }
    answer_.analysis.push_back(std::move(steps));
  }

  std::string supplied(ir::Fact fact) const {
    return tell("{0} gives {1}", "{0} 提供 {1}", named(producer_of(fact)), explained(fact));
  }
  std::string wanted_by(const Pass& pass, ir::Fact fact) const {
    return tell("{0} reads {1}", "{0} 需要 {1}", named(pass), explained(fact));
  }

  /// What crosses the edge of the passes in focus; with `inside`, also what passes between them.
  void trace_data(bool inside) {
    for (const ir::Fact fact : all_facts()) {
      const bool is_given = holds(answer_.focus, &producer_of(fact));
      bool is_read = false;
      for (const Pass* consumer : consumers_of(fact)) {
        is_read |= holds(answer_.focus, consumer);
        if (is_given && (inside || !holds(answer_.focus, consumer)))
          answer_.outputs.push_back(wanted_by(*consumer, fact));
      }
      if (is_read && (inside || !is_given)) answer_.inputs.push_back(supplied(fact));
      if (is_given && ir::kExecutable.contains(fact)) {
        answer_.outputs.push_back(
            tell("The emitter and the executor read {0}", "代码生成器与执行器需要 {0}", explained(fact)));
      }
    }
    if (holds(answer_.focus, &pipeline().front())) {
      answer_.inputs.insert(answer_.inputs.begin(), tell("The front end gives tile IR, the same for every dialect",
                                                         "前端提供 tile IR，各方言一致"));
    }
  }

  void describe_architecture() {
    answer_.focus = passes_where([](const Pass&) { return true; });
    answer_.summary = tell(
        "A kernel goes through {0} passes in two phases, {1} and {2}, and is then run on the virtual NPU or emitted as "
        "Ascend C.",
        "kernel 依次经过 {1} 与 {2} 两个阶段共 {0} 个 Pass，然后在虚拟 NPU 上运行，或生成 Ascend C。",
        pipeline().size(), named(Phase::LowerAndLegalize), named(Phase::OptimizeForTarget));
    std::vector<std::string> reasons;
    for (const Phase phase : {Phase::LowerAndLegalize, Phase::OptimizeForTarget})
      reasons.push_back(tell("{0} {1}.", "{0}：{1}。", named(phase), tell(purpose_of(phase))));
    reasons.push_back(tell(
        "The split keeps meaning apart from speed: a Phase 2 pass need not know any tile operation or dialect, and a "
        "Phase 1 pass need not know any address.",
        "这样划分把语义与性能分开：Phase 2 的 Pass 不必了解任何 tile 操作或方言，Phase 1 的 Pass 不必了解任何地址。"));
    reasons.push_back(
        tell("Upstream splits cores and pipelines loops in Phase 2. Jumar does so in Phase 1, on whole "
             "tiles, where dependences are plain to see.",
             "上游在 Phase 2 拆分核并做软件流水；Jumar 在 Phase 1 对整块 tile 进行，因为此时依赖关系一目了然。"));
    add(tell("Why two phases", "为什么分两个阶段"), std::move(reasons));
    add_steps(Phase::LowerAndLegalize);
    add_steps(Phase::OptimizeForTarget);
    std::vector<std::string> flows;
    for (const ir::Fact fact : all_facts()) {
      if (notes_on(fact).upstream.empty() || consumers_of(fact).empty()) continue;
      flows.push_back(cat(code(producer_of(fact).name), " → ", named(fact), " → ", named(consumers_of(fact))));
    }
    add(tell("Main data", "主要数据"), std::move(flows));
    std::vector<std::string> absent;
    for (const AbsentPass& pass : absent_passes())
      absent.push_back(tell("{0}: {1}", "{0}：{1}", code(pass.name), tell(pass.reason)));
    add(tell("Upstream passes that Jumar does not need", "Jumar 不需要的上游 Pass"), std::move(absent));
    trace_data(false);
  }

  void describe_stage() {
    if (const std::optional<ir::Fact> fact = question_.fact) {
      answer_.focus = consumers_of(*fact);
      answer_.summary = answer_.focus.empty() ? cat(supplied(*fact), tell({".", "。"}))
                                              : tell("{0}. It is read by {1}.", "{0}。使用它的是 {1}。",
                                                     supplied(*fact), named(answer_.focus));
      answer_.focus.insert(answer_.focus.begin(), &producer_of(*fact));
    } else if (const std::optional<Phase> phase = question_.phase) {
      answer_.focus = passes_where([&](const Pass& pass) { return pass.phase == *phase; });
      answer_.summary = tell("{0} has {1} passes. It {2}.", "{0} 共 {1} 个 Pass：{2}。", named(*phase),
                             answer_.focus.size(), tell(purpose_of(*phase)));
    } else if (const std::optional<Topic> topic = question_.topic) {
      answer_.focus = passes_where([&](const Pass& pass) { return pass.topic == *topic; });
      answer_.summary =
          tell("{0} is the work of {1}.", "{0}由 {1} 负责。", tell(title_of(*topic)), named(answer_.focus));
    } else {
      const PassName& side = question_.named.at(0);
      answer_.focus = side.passes;
      answer_.summary = tell(
          "{0} runs at step {1} of {2}. This report shows its place; for how it works inside, see its entries in {3} "
          "and {4}.",
          "{0} 位于 {2} 的第 {1} 步。本报告说明它的位置；内部实现请看它在 {3} 与 {4} 中的条目。", named(side),
          step_of(*side.passes[0]), named(side.passes[0]->phase), code(kRegistryFile), code(kDeclarationsFile));
    }
    if (question_.phase) {
      add_steps(*question_.phase);
    } else {
      add_positions();
    }
    const Pass* first = answer_.focus.front();
    const Pass* last = answer_.focus.back();
    add(tell("Neighbours", "上下游"),
        {tell("Before: {0}", "上游：{0}",
              first == &pipeline().front() ? tell("the front end", "前端") : located(first[-1])),
         tell("After: {0}", "下游：{0}",
              last == &pipeline().back() ? tell("the emitter and the executor", "代码生成器与执行器")
                                         : located(last[1]))});
    trace_data(question_.fact.has_value());
  }

  void add_positions() {
    std::vector<std::string> items;
    for (const Pass* pass : answer_.focus) items.push_back(located(*pass));
    add(tell("Passes", "涉及的 Pass"), std::move(items));
  }

  void describe_relations() {
    std::vector<PassName> sides = question_.named;
    std::ranges::stable_sort(sides, {}, [](const PassName& side) { return side.passes.front(); });
    answer_.focus = passes_where([&](const Pass& pass) {
      return std::ranges::any_of(sides, [&](const PassName& side) { return holds(side.passes, &pass); });
    });
    add_positions();
    for (size_t i = 0; i + 1 < sides.size(); ++i) {
      if (i > 0) answer_.summary += tell({" ", ""});
      answer_.summary += describe_relation(sides[i], sides[i + 1]);
    }
    trace_data(true);
  }

  /// Gives the summary.
  std::string describe_relation(const PassName& earlier, const PassName& later) {
    Passes chain;
    for (const Pass* from : earlier.passes) {
      for (const Pass* to : later.passes) {
        const Passes found = from < to ? chain_between(*from, *to) : Passes{};
        if (!found.empty() && (chain.empty() || found.size() < chain.size())) chain = found;
      }
    }
    const Pass* first = chain.empty() ? earlier.passes.front() : chain.front();
    const Pass* last = chain.empty() ? later.passes.back() : chain.back();
    if (first == last)
      return tell("{0} and {1} are one pass here.", "{0} 与 {1} 在这里是同一个 Pass。", named(earlier), named(later));

    std::vector<std::string> flow;
    ir::Facts passed;
    for (size_t i = 0; i + 1 < chain.size(); ++i) {
      for (const ir::Fact fact : facts_between(*chain[i], *chain[i + 1])) {
        const bool flows = chain[i]->gives.contains(fact);
        if (flows) passed.insert(fact);
        flow.push_back(flows ? cat(code(chain[i]->name), " → ", named(fact), " → ", code(chain[i + 1]->name))
                             : tell("{0} must come first, since after {1}, {2}", "{0} 必须在前，因为 {1} 之后{2}",
                                    code(chain[i]->name), code(chain[i + 1]->name), tell(notes_on(fact).meaning)));
      }
    }
    const Passes between = passes_where([&](const Pass& pass) { return first < &pass && &pass < last; });
    flow.push_back(between.empty() ? tell("No pass runs between them.", "两者之间没有其他 Pass。")
                                   : tell("Between them run {0}.", "两者之间还有 {0}。", named(between)));
    add(tell("From {0} to {1}", "从 {0} 到 {1}", code(first->name), code(last->name)), std::move(flow));
    add(tell("A pass inserted after {0} must preserve", "插在 {0} 之后的 Pass 必须保持", code(first->name)),
        facts_to_keep(first + 1));

    if (chain.empty()) {
      return tell("{0} runs before {1}, but neither depends on the other.", "{0} 先于 {1} 执行，但两者互不依赖。",
                  named(earlier), named(later));
    }
    if (chain.size() > 2) {
      return tell("{0} must run before {1}, which depends on it through {2}.",
                  "{0} 必须先于 {1} 执行，后者经由 {2} 间接依赖它。", named(earlier), named(later),
                  named(Passes(chain.begin() + 1, chain.end() - 1)));
    }
    if (passed.empty()) {
      return tell("{0} must run before {1}, which ends the form that it works on.",
                  "{0} 必须先于 {1} 执行，因为后者会结束它所处理的 IR 形式。", named(earlier), named(later));
    }
    return tell("{0} must run before {1}, and hands it {2}.", "{0} 必须先于 {1} 执行，并向它传递 {2}。", named(earlier),
                named(later), list(passed, [&](ir::Fact fact) { return named(fact); }));
  }

  /// The facts that hold just before `next`, and that it or anything after it reads.
  std::vector<std::string> facts_to_keep(const Pass* next) const {
    std::vector<std::string> items;
    for (const ir::Fact fact : all_facts()) {
      const Passes readers = consumers_of(fact);
      const bool is_read_later = ir::kExecutable.contains(fact) || (!readers.empty() && readers.back() >= next);
      if (&producer_of(fact) < next && is_read_later) items.push_back(explained(fact));
    }
    return items;
  }

  std::string reason_for(const Bound& bound, bool is_lower) const {
    const std::string pass = named(*bound.pass);
    switch (bound.cause) {
      case Bound::Needs:
        return tell("It needs {0}, which {1} gives.", "它需要 {0}，由 {1} 提供。", named(bound.fact), pass);
      case Bound::Feeds:
        return tell("It gives {0}, which {1} reads.", "它产生的 {0} 要供 {1} 使用。", named(bound.fact), pass);
      case Bound::Ends:
        return tell("It comes before {0}, after which {1}.", "它要先于 {0}，因为此后{1}。", pass,
                    tell(notes_on(bound.fact).meaning));
      case Bound::Asked:
        return is_lower ? tell("You want it after {0}.", "你要求它在 {0} 之后。", pass)
                        : tell("You want it before {0}.", "你要求它在 {0} 之前。", pass);
      case Bound::InPhase: break;
    }
    const Phase phase =
        bound.pass->phase == Phase::LowerAndLegalize ? Phase::OptimizeForTarget : Phase::LowerAndLegalize;
    return tell("It belongs in {0}, which {1}.", "它属于 {0}：该阶段{1}。", named(phase), tell(purpose_of(phase)));
  }

  std::string position_of(const Placement& found) const {
    const auto is_in_phase = [&](const Pass* pass) { return pass != nullptr && pass->phase == found.phase; };
    std::string text = tell("{0}, step {1}", "{0} 第 {1} 步", named(found.phase), found.step);
    if (!is_in_phase(found.next))
      text += tell(", at the end of Phase {0}", "，即 Phase {0} 末尾", number_of(found.phase));
    if (found.previous != nullptr) text += tell(", after {0}", "，在 {0} 之后", named(*found.previous));
    if (found.next != nullptr) text += tell(", before {0}", "，在 {0} 之前", named(*found.next));
    return text;
  }

  void describe_placement() {
    const NewPass& wanted = question_.new_pass;
    const Placement& found = answer_.placement.emplace(place(wanted));
    std::vector<std::string> reasons;
    if (wanted.job != nullptr && found.overridden.empty())
      reasons.push_back(tell("It is {0}: {1}.", "它属于{0}：{1}。", tell(wanted.job->title), tell(wanted.job->why)));
    for (const Bound& bound : found.lower) {
      reasons.push_back(reason_for(bound, true));
      if (bound.cause == Bound::Needs) answer_.inputs.push_back(supplied(bound.fact));
    }
    for (const Bound& bound : found.upper) {
      reasons.push_back(reason_for(bound, false));
      if (bound.cause == Bound::Feeds) answer_.outputs.push_back(wanted_by(*bound.pass, bound.fact));
      if (bound.cause == Bound::Ends)
        answer_.outputs.push_back(tell("{0} works on its result", "{0} 接着处理它的结果", named(*bound.pass)));
    }
    for (const std::string& name : wanted.new_data)
      reasons.push_back(
          tell("No pass reads {0} yet, so that sets no limit.", "目前没有 Pass 使用 {0}，它不构成限制。", code(name)));

    if (found.conflict) {
      const auto& [lower, upper] = *found.conflict;
      answer_.focus = passes_where([&](const Pass& pass) { return &pass == lower.pass || &pass == upper.pass; });
      answer_.summary =
          tell("No position works: the new pass would have to run after {0} and before {1}.",
               "没有可行的位置：新 Pass 必须在 {0} 之后、{1} 之前，两者冲突。", named(*lower.pass), named(*upper.pass));
      add(tell("The conflict", "冲突"), {reason_for(lower, true), reason_for(upper, false)});
      add_positions();
      advise(tell("None. Split it into two passes, or drop one of the needs that conflict.",
                  "无。请把它拆成两个 Pass，或放弃其中一个相互冲突的需求。"),
             std::move(reasons), {});
      return;
    }
    answer_.focus = passes_where([&](const Pass& pass) { return &pass == found.previous || &pass == found.next; });
    answer_.summary = tell("The new pass belongs in {0}.", "新 Pass 应放在 {0}。", position_of(found));
    add_positions();
    std::vector<std::string> cautions;
    for (const Bound& bound : found.overridden) {
      if (bound.cause == Bound::InPhase) continue;
      cautions.push_back(
          tell("Such a pass usually runs on the other side of {0}; what you state about it rules that out.",
               "这类 Pass 通常在 {0} 的另一侧，但你给出的需求不允许这样放。", named(*bound.pass)));
    }
    const Pass* next = found.previous == nullptr ? found.next : found.previous + 1;
    if (next <= &producer_of(ir::Fact::Addressed) && found.phase == Phase::OptimizeForTarget) {
      cautions.push_back(tell("There are no addresses yet. A pass that needs {0} goes after {1}.",
                              "此时还没有地址。需要 {0} 的 Pass 要放在 {1} 之后。", named(ir::Fact::Addressed),
                              named(producer_of(ir::Fact::Addressed))));
    }
    for (const std::string& fact : facts_to_keep(next)) cautions.push_back(tell("Preserve {0}", "保持 {0}", fact));
    advise(position_of(found), std::move(reasons), std::move(cautions));
    suggest_implementation(found);
  }

  void advise(std::string position, std::vector<std::string> reasons, std::vector<std::string> cautions) {
    answer_.advice = {{tell("Recommended position", "推荐位置"), {std::move(position)}},
                      {tell("Reasons", "理由"), std::move(reasons), true},
                      {tell("Dependencies to watch", "需要注意的依赖"), std::move(cautions)}};
  }

  void suggest_implementation(const Placement& found) {
    const Job* job = question_.new_pass.job;
    Passes similar = passes_where([&](const Pass& pass) { return job != nullptr && pass.topic == job->topic; });
    if (similar.empty()) similar = answer_.focus;
    std::vector<std::string> models;
    for (const Pass* pass : similar)
      models.push_back(tell("{0}: {1}", "{0}：{1}", code(pass->name), code(source_of(*pass))));
    const std::string row = found.previous == nullptr
                                ? tell("first", "第一行")
                                : tell("after that of {0}", "紧跟 {0} 之后", code(found.previous->name));
    answer_.implementation = {
        {tell("Similar passes", "参考实现"), std::move(models)},
        {tell("Key steps", "关键步骤"),
         {tell("C++: write `void my_pass(ir::Kernel&, Context&)` in a new file of `src/passes`, and declare it in {0}.",
               "C++ 实现：在 `src/passes` 的新文件中编写 `void my_pass(ir::Kernel&, Context&)`，并在 {0} 中声明。",
               code(kDeclarationsFile)),
          tell("Python: no wrapper is needed. `src/bindings/compile.cpp` runs whatever the registry lists.",
               "Python 封装：不需要。`src/bindings/compile.cpp` 会运行注册表中的全部 Pass。"),
          tell("Pipeline: add its row to {0}, {1}, with what it needs and gives.",
               "集成到 Pipeline：在 {0} 中加一行（{1}），写明它需要和产生的数据。", code(kRegistryFile), row),
          tell("Test: put a `.jir` file in a new folder of `tests/passes`; `JUMAR_UPDATE_GOLDEN=1 build/jumar_tests` "
               "fills in the output.",
               "测试：在 `tests/passes` 的新目录中放一个 `.jir` 文件；`JUMAR_UPDATE_GOLDEN=1 build/jumar_tests` "
               "会填入输出。")},
         true}};
  }

  void explain_upstream_names() {
    std::vector<std::string> notes;
    for (const PassName& side : question_.named) {
      if (side.absent == nullptr) continue;
      notes.push_back(tell("Jumar has no {0}, since {1}. {2} runs about where it would, and stands in for it here.",
                           "Jumar 没有 {0}，因为{1}。这里用位置相当的 {2} 代替它。", code(side.name),
                           tell(side.absent->reason), named(side.passes)));
    }
    if (!notes.empty()) answer_.summary = cat(join(notes, " "), ' ', answer_.summary);
  }

  void list_paths() {
    answer_.paths = {
        tell("Pipeline definition and pass registration: {0}", "Pipeline 定义与 Pass 注册：{0}", code(kRegistryFile)),
        tell("What each pass does and assumes: {0}", "各 Pass 的职责与前提：{0}", code(kDeclarationsFile)),
        tell("The runner: {0}", "运行器：{0}", code("src/passes/pipeline.cpp")),
        tell("Python API: {0}", "Python API：{0}", code("src/bindings/compile.cpp"))};
    if (question_.kind == QuestionKind::Architecture) return;
    for (const Pass* pass : answer_.focus)
      answer_.paths.push_back(tell("{0}: {1}", "{0}：{1}", code(pass->name), code(source_of(*pass))));
  }

  const Question& question_;
  Answer answer_;
};

}  // namespace

Answer answer(const Question& question) { return Analyst(question).run(); }

std::string source_of(const Pass& pass) { return cat("src/passes/", pass.name, ".cpp"); }

}  // namespace jumar::passes::explain
