#include <algorithm>

#include "support/text.h"
#include "tune/rewrites/rewrites.h"

namespace jumar::tune {
namespace {

constexpr int kMostCallsUp = 3;
/// Each doubles the copies of a loop at worst.
constexpr size_t kMostConditions = 3;

/// Neighbouring statements within which one statement runs again and again.
struct Region {
  Nodes statements;
  std::vector<Condition> conditions;  ///< Under which it runs there.
};

const Node& child_with(const Node& parent, const Node& descendant) {
  return **std::ranges::find_if(parent.children(), [&](const Node* it) { return it->contains(descendant); });
}

/// Of several calls in one function, such as those in a loop and those for its tail.
std::optional<Region> region_of_all(const Nodes& calls, const std::vector<Condition>& conditions) {
  const Node* block = &calls.front()->enclosing("compound_statement");
  while (*block && !block->contains(*calls.back())) block = &block->enclosing("compound_statement");
  if (!*block) return std::nullopt;
  for (const Node* call : calls) {
    const auto more = conditions_between(*call, *block);
    if (!more || !more->empty()) return std::nullopt;
  }
  Region region{.conditions = conditions};
  const Node& last = child_with(*block, *calls.back());
  for (const Node* it = &child_with(*block, *calls.front()); *it && it <= &last; it = &it->sibling(1))
    region.statements.push_back(it);
  return region;
}

/// The innermost first.
std::vector<Region> regions_round(const Code& code, const Node& statement) {
  std::vector<Region> regions;
  std::vector<Condition> conditions;
  const Node* inner = &statement;
  for (int level = 0; level <= kMostCallsUp; ++level) {
    const Node& function = function_of(*inner);
    for (const Node* outer = &inner->parent(); *outer && inner != &function; outer = &outer->parent()) {
      if (!outer->is_loop() && outer != &function) continue;
      const auto more = conditions_between(*inner, *outer);
      if (!more) return regions;
      conditions.insert(conditions.begin(), more->begin(), more->end());
      if (outer->is_loop() && outer->parent().is("compound_statement")) regions.push_back({{outer}, conditions});
      inner = outer;
    }
    Nodes calls;
    for (const Call& call : code.callers(function)) {
      if (!call.is_free() || !call.statement()) return regions;
      calls.push_back(&call.statement());
    }
    if (calls.empty() || &function_of(*calls.front()) != &function_of(*calls.back())) break;
    if (calls.size() > 1) {
      if (auto region = region_of_all(calls, conditions)) regions.push_back(std::move(*region));
      break;
    }
    inner = calls.front();
  }
  return regions;
}

bool is_written(const Code& code, const Nodes& nodes, const std::string& buffer, const Call& apart_from) {
  for (const Node* top : nodes) {
    for (const Node& node : top->all()) {
      const Node* target = &Node::none();
      if (node.is("assignment_expression") && node["right"].is("binary_expression")) target = &node["left"];
      if (const Call call(node); node.is("call_expression") && &node != apart_from.node) {
        if (call.is_free() && call.args.size() > 2 && code.callees(call).empty()) target = &call.arg(0);
        if (call.name == "SetValue") target = call.object;
      }
      if (*target && code.buffer_of(*target) == buffer) return true;
    }
  }
  return false;
}

/// Moves one fill or load before one region, if it can.
class Hoister {
 public:
  Hoister(const Code& code, const Call& call, const Region& region)
      : code_(code),
        call_(call),
        region_(region),
        place_(*region.statements.front()),
        reach_(code.reach(region.statements)),
        written_(code.names_written(region.statements)),
        buffer_(code.buffer_of(call.arg(0))) {}

  std::optional<Edits> run() const {
    const std::optional<Moved> guard = guard_at(region_.conditions, place_);
    if (!guard || shares(guard->names, written_) || is_written_elsewhere(buffer_)) return std::nullopt;
    if (!is_fill() && is_written_elsewhere(code_.buffer_of(call_.arg(1)))) return std::nullopt;
    const Call source(initializer_of(call_.arg(0)));
    if (source.name == "AllocTensor" && reaches(*source.node)) return from_queue(source, guard->text);

    const std::optional<std::string> dst = invariant(call_.arg(0));
    const std::optional<std::string> hoisted = dst ? call_into(*dst) : std::nullopt;
    if (!hoisted) return std::nullopt;
    Edits edits;
    edits.insert_before(place_, {guard->text + *hoisted, barrier_at(place_, is_fill() ? "PIPE_V" : "PIPE_ALL")});
    edits.erase(call_.statement());
    return edits;
  }

 private:
  bool is_fill() const { return call_.name == "Duplicate"; }
  bool reaches(const Node& node) const {
    return std::ranges::any_of(reach_, [&](const Node* top) { return top->contains(node); });
  }

  bool is_written_elsewhere(const std::string& buffer) const { return is_written(code_, reach_, buffer, call_); }

  std::optional<std::string> invariant(const Node& expression) const {
    const std::optional<Moved> moved = moved_to(expression, place_);
    if (!moved || shares(moved->names, written_) || shares(moved->names, {"GetValue", "DeQue", "AllocTensor"}))
      return std::nullopt;
    return moved->text;
  }

  /// A fill whose count varies, as for a tail, covers the whole buffer instead.
  std::optional<std::string> call_into(const std::string& dst) const {
    std::vector<std::string> args = {dst};
    for (size_t i = 1; i < call_.args.size(); ++i) {
      std::optional<std::string> arg = invariant(call_.arg(i));
      if (!arg && is_fill() && i == 2 && !dst.ends_with(']')) arg = dst + ".GetSize()";
      if (!arg) return std::nullopt;
      args.push_back(*arg);
    }
    return cat((*call_.node)["function"].text(), '(', join(args, ", "), ");");
  }

  /// The tensor leaves its queue once before the region, and is freed after it.
  std::optional<Edits> from_queue(const Call& allocation, const std::string& guard) const {
    const Node& declaration = code_.declaration_of(*allocation.object);
    const std::string type = code_.element_type(call_.arg(0));
    const std::string stem = buffer_.substr(0, buffer_.find_last_not_of('_') + 1);
    const std::string held = code_.fresh_name(stem + "Held");
    const std::optional<std::string> hoisted = call_into(held);
    const bool is_local = declaration.is("declaration");
    if (!hoisted || type.empty() || !(is_local || declaration.is("field_declaration"))) return std::nullopt;

    Edits edits;
    edits.erase(call_.statement());
    Names steps;
    for (const Call& step : calls_in(reach_)) {
      if (step.object->spelling() != buffer_) continue;
      if (!steps.emplace(step.name).second) return std::nullopt;
      if (is_one_of(step.name, {"EnQue", "FreeTensor"}) && step.statement()) {
        edits.erase(step.statement());
      } else if (is_one_of(step.name, {"AllocTensor", "DeQue"}) && step.args.empty()) {
        const Node& own = step.node->enclosing("declaration");
        const auto uses = std::ranges::count(function_of(own).all(), &declared_name(call_.arg(0)), declared_name_at);
        constexpr int kDeclaredFilledAndQueued = 3;
        const bool is_spent = step.name == "AllocTensor" && uses <= kDeclaredFilledAndQueued && declares_one_name(own);
        is_spent ? edits.erase(own) : edits.replace(*step.node, held);
      } else {
        return std::nullopt;
      }
    }
    if (!steps.contains("FreeTensor")) return std::nullopt;

    const std::string_view queue = allocation.object->text();
    std::vector<std::string> lines = {cat(held, " = ", allocation.node->text(), ';'), *hoisted};
    if (steps.contains("EnQue")) {
      lines.push_back(cat(queue, ".EnQue(", held, ");"));
      lines.push_back(cat(held, " = ", queue, ".template DeQue<", type, ">();"));
    } else {
      lines.push_back(barrier_at(place_, "PIPE_ALL"));
    }
    if (!guard.empty()) {
      for (std::string& line : lines) line.insert(0, indent_step(place_));
      lines.insert(lines.begin(), guard + '{');
      lines.emplace_back("}");
    }
    edits.insert_after(declaration, {cat(qualifier_at(declaration), "LocalTensor<", type, "> ", held, ';')});
    edits.insert_before(place_, lines);
    edits.insert_after(*region_.statements.back(), {cat(guard, queue, ".FreeTensor(", held, ");")});
    return edits;
  }

  static const Node* declared_name_at(const Node& node) { return &declared_name(node); }
  static bool declares_one_name(const Node& declaration) {
    return declaration && !declaration["declarator"].sibling(1);
  }

  const Code& code_;
  const Call& call_;
  const Region& region_;
  const Node& place_;
  Nodes reach_;
  Names written_;
  std::string buffer_;
};

/// A constant fill of a TBuf that nothing else writes goes to where the buffer is made, however far that is.
std::optional<Edits> fill_once(const Code& code, const Call& fill) {
  const std::string buffer = code.buffer_of(fill.arg(0));
  const std::string type = code.element_type(fill.arg(0));
  const Node& value = fill.arg(1);
  if (!fill.arg(0).is("identifier") || type.empty() || !bare(value).is("number_literal")) return std::nullopt;
  if (is_written(code, code.functions(), buffer, fill)) return std::nullopt;
  if (const Node& parameter = declared_name(fill.arg(0)).enclosing("parameter_declaration")) {
    const Nodes& parameters = parameter.parent().children();
    const auto index = std::ranges::find(parameters, &parameter) - parameters.begin();
    const auto passes_it = [&](const Call& it) { return code.buffer_of(it.arg(index)) == buffer; };
    if (!std::ranges::all_of(code.callers(function_of(parameter)), passes_it)) return std::nullopt;
  }
  std::optional<Edits> edits;
  for (const Call& call : calls_in(code.functions())) {
    if (call.name != "InitBuffer" || call.arg(0).spelling() != buffer) continue;
    if (call.args.size() != 2 || !call.statement().parent().is("compound_statement")) return std::nullopt;
    const std::string tensor = cat(call.arg(0).text(), ".template Get<", type, ">()");
    if (!edits) edits.emplace().erase(fill.statement());
    edits->insert_after(call.statement(), {cat(qualifier_at(*call.node), "Duplicate(", tensor, ", ", value.text(), ", ",
                                               tensor, ".GetSize());"),
                                           barrier_at(*call.node, "PIPE_V")});
  }
  return edits;
}

using Choices = std::vector<std::pair<const Node*, bool>>;

const Node& branch_of(const Node& choice, bool holds) {
  return holds ? choice["consequence"] : choice["alternative"].first();
}

std::string indented(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = 0; at < text.size(); ++at) {
    result += text[at];
    if (text[at] != '\n' || !text.substr(at + 1).starts_with(from)) continue;
    result += to;
    at += from.size();
  }
  return result;
}

/// The text of `node`, with each `if` of `choices` replaced by one of its branches.
std::string specialised(const Node& node, const Choices& choices) {
  const std::string& source = node.file().text();
  if (const auto made = std::ranges::find(choices, &node, &Choices::value_type::first); made != choices.end()) {
    const Node& branch = branch_of(node, made->second);
    const bool is_lone =
        branch.is("compound_statement") && branch.children().size() == 1 && !branch.first().is("declaration");
    const Node& kept = is_lone ? branch.first() : branch;
    return kept ? indented(specialised(kept, choices), indent_of(kept), indent_of(node)) : "{}";
  }
  std::string text;
  int copied = node.begin();
  for (const Node* child : node.children()) {
    text += source.substr(copied, child->begin() - copied) + specialised(*child, choices);
    copied = child->end();
  }
  return text + source.substr(copied, node.end() - copied);
}

/// `open` are the conditions yet to decide.
std::string unswitched(const Node& loop, Nodes open, const Choices& choices) {
  std::erase_if(open, [&](const Node* it) {
    return std::ranges::any_of(choices, [&](const auto& made) {
      return made.first == it || branch_of(*made.first, !made.second).contains(*it);
    });
  });
  if (open.empty() || choices.size() == kMostConditions) return specialised(loop, choices);
  const std::string outer = indent_of(loop);
  const std::string inner = outer + indent_step(loop);
  const auto side = [&](bool holds) {
    Choices more = choices;
    more.emplace_back(open.front(), holds);
    return cat("{\n", inner, indented(unswitched(loop, open, more), outer, inner), '\n', outer, '}');
  };
  return cat("if ", (*open.front())["condition"].text(), ' ', side(true), " else ", side(false));
}

}  // namespace

Proposals hoist_invariants(const Code& code) {
  Proposals each;
  for (const Call& call : code.calls_run()) {
    const bool is_load = is_one_of(call.name, {"DataCopy", "DataCopyPad"}) && code.is_global(call.arg(1));
    if (!call.statement() || !(is_load || (call.name == "Duplicate" && call.args.size() == 3))) continue;
    const std::vector<Region> regions = regions_round(code, call.statement());
    std::optional<Edits> edits;
    for (auto region = regions.rbegin(); !edits && region != regions.rend(); ++region)
      edits = Hoister(code, call, *region).run();
    if (!edits && !is_load) edits = fill_once(code, call);
    if (edits) each.push_back({cat("hoist the ", call.name, " at ", call.node->place()), std::move(*edits)});
  }
  return all_then_each("hoist fills and loads", std::move(each));
}

Proposals hoist_branches(const Code& code) {
  Proposals each;
  for (const Node* loop : code.loops_run()) {
    const Names written = code.names_written({loop});
    Nodes fixed;
    for (const Node& node : (*loop)["body"].all()) {
      const Node& test = node["condition"];
      if (!node.is("if_statement") || shares(names_in(test), written) || !calls_in({&test}).empty()) continue;
      const auto conditions = conditions_between(node["consequence"], *loop);
      if (conditions && std::ranges::none_of(*conditions, &Condition::is_constexpr)) fixed.push_back(&node);
    }
    if (fixed.empty() || !loop->parent().is("compound_statement")) continue;
    each.push_back({.title = cat("hoist conditions out of the loop at ", loop->place())});
    each.back().edits.replace(*loop, unswitched(*loop, fixed, {}));
  }
  return all_then_each("hoist conditions out of loops", std::move(each));
}

}  // namespace jumar::tune
