/// `t = a * b; d = o + t` is one call if the sum may stay in `o`. So the calls that read `d` are given `o` instead.
#include <algorithm>
#include <utility>

#include "support/text.h"
#include "tune/rewrites/rewrites.h"

namespace jumar::tune {
namespace {

/// A vector call on whole tensors.
struct Step {
  Call call;
  std::vector<std::string> buffers;  ///< Of its arguments, as the original has them.
  std::vector<std::string> args;     ///< As they are to be written.
  std::string_view name;
  bool is_erased = false;

  bool writes(const std::string& buffer) const { return buffers.front() == buffer; }
  bool reads(const std::string& buffer) const {
    const bool adds_to_it = is_one_of(call.name, {"Axpy", "MulAddDst", "FusedMulAdd"});
    return std::find(buffers.begin() + (adds_to_it ? 0 : 1), buffers.end(), buffer) != buffers.end();
  }
};

std::optional<Step> step_of(const Code& code, const Node& statement) {
  const Call call(statement);
  const bool is_known =
      is_one_of(call.name, {"Add",         "Sub",    "Mul",     "Div",          "Max",  "Min",       "Adds",
                            "Muls",        "Maxs",   "Mins",    "Abs",          "Exp",  "Ln",        "Sqrt",
                            "Rsqrt",       "Relu",   "Cast",    "Reciprocal",   "Axpy", "Duplicate", "MulAddDst",
                            "FusedMulAdd", "Select", "Compare", "CompareScalar"});
  if (!is_known || !call.is_free() || !statement.ran() || call.args.size() < 3) return std::nullopt;
  Step step{.call = call, .name = call.name};
  for (const Node* arg : call.args) {
    const bool is_part = arg->is("subscript_expression") || Call(*arg).name == "ReinterpretCast";
    if (is_part && !code.element_type(*arg).empty()) return std::nullopt;
    step.buffers.push_back(code.buffer_of(*arg));
    step.args.emplace_back(arg->text());
  }
  return step;
}

/// A run of such calls, all with one count.
class Run {
 public:
  Run(const Code& code, std::vector<Step> steps) : code_(code), steps_(std::move(steps)) {
    for (const Step& step : steps_) targets_.push_back(step.buffers.front());
  }

  void propose(Proposals& proposals) && {
    int fused = 0;
    for (size_t i = 0; i + 1 < steps_.size(); ++i) fused += fuse(i) ? 1 : 0;
    if (fused == 0) return;
    const std::string place = steps_.front().call.node->place();
    Edits& edits =
        proposals.emplace_back(cat("accumulate ", plural(fused, "product"), " in place after ", place)).edits;
    for (const Step& step : steps_) {
      const Node& statement = step.call.statement();
      if (step.is_erased) {
        edits.erase(statement);
        if (!barrier_pipe(statement.sibling(1)).empty() && !barrier_pipe(statement.sibling(-1)).empty())
          edits.erase(statement.sibling(1));
      } else if (step.name != step.call.name) {
        edits.replace(statement, cat(qualifier_at(statement), step.name, '(', join(step.args, ", "), ");"));
      } else {
        for (size_t i = 0; i < step.args.size(); ++i) edits.replace(step.call.arg(i), step.args[i]);
      }
    }
  }

 private:
  /// The steps that read what `buffer` holds after step `index`; none if code after the run may read it too.
  std::optional<std::vector<size_t>> readers(const std::string& buffer, size_t index) const {
    std::vector<size_t> found;
    for (size_t i = index + 1; i < steps_.size(); ++i) {
      if (steps_[i].reads(buffer)) found.push_back(i);
      if (steps_[i].writes(buffer)) return found;
    }
    return is_scratch(buffer, index) ? std::optional(found) : std::nullopt;
  }

  /// Whether the run has filled it, through a local that nothing but a FreeTensor names afterwards.
  bool is_scratch(const std::string& buffer, size_t index) const {
    const auto filled = std::ranges::find_if(steps_, [&](const Step& it) { return it.writes(buffer); });
    if (filled - steps_.begin() > static_cast<int>(index) || !initializer_of(filled->call.arg(0))) return false;
    const Node& last = steps_.back().call.statement();
    return std::ranges::none_of(function_of(last).all(), [&](const Node& node) {
      return node.begin() >= last.end() && node.is("identifier") && code_.buffer_of(node) == buffer &&
             Call(node.enclosing("call_expression")).name != "FreeTensor";
    });
  }

  bool is_dead(const std::string& buffer, size_t index) const {
    if (steps_[index].writes(buffer)) return true;
    const auto later = readers(buffer, index);
    return later && later->empty();
  }

  bool fuse(size_t index) {
    Step& product = steps_[index];
    Step& sum = steps_[index + 1];
    if (!is_one_of(product.name, {"Mul", "Muls"}) || product.args.size() != 4 || sum.args.size() != 4) return false;
    const std::string& temporary = product.buffers[0];
    const size_t kept = sum.buffers[2] == temporary ? 1 : 2;
    const bool subtracts = sum.name == "Sub" && kept == 1 && product.name == "Muls" &&
                           code_.element_type(sum.call.arg(0)) == "float";  // a core cannot negate a half
    if ((sum.name != "Add" && !subtracts) || sum.buffers[3 - kept] != temporary || sum.buffers[kept] == temporary)
      return false;
    if (!is_dead(temporary, index + 1) || !is_dead(sum.buffers[kept], index + 1)) return false;

    const std::string tensor = sum.args[kept];
    const auto moved = holders_.find(tensor);
    const std::string holder = moved == holders_.end() ? sum.buffers[kept] : moved->second;
    if (holder != sum.buffers[0] && !redirect(index + 1, tensor, holder)) return false;
    const std::string factor = subtracts ? '-' + operand(product.call.arg(2)) : product.args[2];
    sum.name = product.name == "Muls" ? "Axpy" : "MulAddDst";
    sum.args = {tensor, product.args[1], factor, sum.args[3]};
    targets_[index + 1] = holder;
    product.is_erased = true;
    return true;
  }

  /// Lets the readers of step `index` read `tensor`, if that outlasts them.
  bool redirect(size_t index, const std::string& tensor, const std::string& holder) {
    const std::string& buffer = steps_[index].buffers[0];
    const auto later = readers(buffer, index);
    if (!later || later->empty()) return false;
    for (size_t i = index + 1; i <= later->back(); ++i) {
      const bool changes_width = is_one_of(steps_[i].name, {"Cast", "Compare", "CompareScalar"});
      if (targets_[i] == holder && (i < later->back() || (changes_width && !keeps_type(steps_[i])))) return false;
      if (steps_[i].writes(buffer) && is_one_of(steps_[i].name, {"Axpy", "MulAddDst", "FusedMulAdd"})) return false;
    }
    for (const size_t reader : *later) {
      for (size_t i = 1; i < steps_[reader].args.size(); ++i) {
        if (steps_[reader].buffers[i] == buffer) steps_[reader].args[i] = tensor;
      }
    }
    holders_[tensor] = holder;
    return true;
  }

  bool keeps_type(const Step& step) const {
    return code_.element_type(step.call.arg(0)) == code_.element_type(step.call.arg(1));
  }

  const Code& code_;
  std::vector<Step> steps_;
  std::vector<std::string> targets_;            ///< The buffer that each step now writes.
  std::map<std::string, std::string> holders_;  ///< The buffers of the tensors that stand in for others.
};

}  // namespace

Proposals accumulate_in_place(const Code& code) {
  Proposals each;
  for (const Node* function : code.functions()) {
    for (const Node& block : function->ran() ? function->all() : std::span<const Node>()) {
      if (!block.is("compound_statement")) continue;
      std::vector<Step> steps;
      for (const Node* statement : block.children()) {
        if (barrier_pipe(*statement) == "PIPE_V") continue;
        std::optional<Step> step = step_of(code, *statement);
        if (!steps.empty() && (!step || step->buffers.back() != steps.back().buffers.back()))
          Run(code, std::exchange(steps, {})).propose(each);
        if (step) steps.push_back(std::move(*step));
      }
      Run(code, std::move(steps)).propose(each);
    }
  }
  return all_then_each("accumulate products in place", std::move(each));
}

}  // namespace jumar::tune
