#include <algorithm>

#include "support/text.h"
#include "tune/rewrites/rewrites.h"

namespace jumar::tune {
namespace {

bool same(const Node& one, const Node& other) { return one.spelling() == other.spelling(); }

bool accumulates(std::string_view name) { return is_one_of(name, {"Axpy", "MulAddDst", "FusedMulAdd"}); }

/// Whether nothing reads the tensor after `statement`, before it is written anew or freed.
bool is_dead_after(const Node& tensor, const Node& statement) {
  if (!tensor.is("identifier")) return false;
  for (const Node& node : function_of(statement).all()) {
    if (node.begin() < statement.end() || !node.is("identifier") || node.text() != tensor.text()) continue;
    if (&declared_name(node) != &declared_name(tensor)) continue;
    const Call call(node.parent().parent());
    const auto uses = std::ranges::count_if(call.args, [&](const Node* it) { return same(base_of(*it), tensor); });
    const bool overwrites = call.is_free() && call.args.size() > 2 && !accumulates(call.name);
    return &call.arg(0) == &node && uses == 1 && (overwrites || call.name == "FreeTensor");
  }
  return static_cast<bool>(initializer_of(tensor));
}

bool is_number(const Node& expression, std::initializer_list<std::string_view> spellings) {
  std::string number = bare(expression).spelling();
  if (number.ends_with('f') || number.ends_with('F')) number.pop_back();
  return is_one_of(number, spellings);
}

std::string scalar_of(const Code& code, const Call& fill) {
  const std::string type = code.element_type(fill.arg(0));
  const std::string_view value = fill.arg(1).text();
  const bool is_typed = type.empty() || value.find(type) != std::string_view::npos;
  return is_typed ? operand(fill.arg(1)) : cat("static_cast<", type, ">(", value, ')');
}

/// `first` writes a temporary that `second` reads. Gives the one call that does both, or nothing.
std::string fused(const Code& code, const Call& first, const Call& second) {
  const Node& temporary = first.arg(0);
  const Node& dst = second.arg(0);
  const bool is_in_place = same(dst, temporary);
  const auto call = [&](std::string_view name, std::initializer_list<std::string_view> operands) {
    return cat(qualifier_at(*second.node), name, '(', dst.text(), ", ", join(operands, ", "), ", ",
               second.args.back()->text(), ");");
  };
  if (!is_in_place && !is_dead_after(temporary, second.statement())) return "";
  if (second.name == "Relu" && second.args.size() == 3 && same(second.arg(1), temporary)) {
    return first.name == "Add" ? call("AddRelu", {first.arg(1).text(), first.arg(2).text()}) : "";
  }
  if (first.name == "Duplicate" && second.name == "Select" && second.args.size() == 6) {
    const std::string mode(second.arg(4).text());
    constexpr std::string_view kOfTensors = "TENSOR_MODE";
    if (!mode.ends_with(kOfTensors) || !same(second.arg(3), temporary) || same(second.arg(2), temporary)) return "";
    return call("Select", {second.arg(1).text(), second.arg(2).text(), scalar_of(code, first),
                           mode.substr(0, mode.size() - kOfTensors.size()) + "SCALAR_MODE"});
  }
  const bool is_right = same(second.arg(2), temporary);
  const Node& other = second.arg(is_right ? 1 : 2);
  if (is_right == same(second.arg(1), temporary)) return "";

  if (first.name == "Duplicate") {
    const std::string scalar = scalar_of(code, first);
    if (second.name == "Sub" && second.args.size() == 4 && is_right && code.element_type(temporary) == "float")
      return call("Adds", {other.text(), '-' + scalar});
    if (second.name == "Compare" && second.args.size() == 5 && is_right)
      return call("CompareScalar", {other.text(), scalar, second.arg(3).text()});
    const bool has_scalar_form = is_one_of(second.name, {"Add", "Mul", "Max", "Min"}) && second.args.size() == 4;
    return has_scalar_form ? call(cat(second.name, 's'), {other.text(), scalar}) : "";
  }
  if (second.name != "Add" || second.args.size() != 4) return "";
  const Node& left = first.arg(1);
  const Node& right = first.arg(2);
  if (first.name == "Muls" && is_number(right, {"-1", "-1.", "-1.0"})) return call("Sub", {other.text(), left.text()});
  if (first.name == "Muls" && same(dst, other)) return call("Axpy", {left.text(), right.text()});
  if (first.name == "Mul" && same(dst, other)) return call("MulAddDst", {left.text(), right.text()});
  if (first.name == "Mul" && (same(dst, left) || same(dst, right)))
    return call("FusedMulAdd", {(same(dst, left) ? right : left).text(), other.text()});
  return "";
}

/// A plain call of the vector API that leaves the operands of `first` alone, so that `first` can wait until after it.
bool is_independent(const Code& code, const Call& between, const Call& first) {
  if (!between.is_free() || between.args.size() < 3 || !code.callees(between).empty()) return false;
  const auto is_in = [&](const Node& tensor, const Call& call) {
    const std::string buffer = code.buffer_of(tensor);
    return std::ranges::any_of(call.args, [&](const Node* it) { return code.buffer_of(*it) == buffer; });
  };
  return !is_in(first.arg(0), between) && !is_in(between.arg(0), first);
}

}  // namespace

Proposals fuse_pairs(const Code& code) {
  Proposals each;
  for (const Call& first : code.calls_run()) {
    const bool can_start = (first.name == "Duplicate" && first.args.size() == 3) ||
                           (is_one_of(first.name, {"Mul", "Muls", "Add"}) && first.args.size() == 4);
    if (!can_start || !first.is_free() || !first.statement()) continue;
    const Node* next = &first.statement().sibling(1);
    while (barrier_pipe(*next) == "PIPE_V" || is_independent(code, Call(*next), first)) next = &next->sibling(1);
    const Call second(*next);
    if (!second.is_free() || second.args.empty() || !same(*first.args.back(), *second.args.back())) continue;
    std::string text = fused(code, first, second);
    if (text.empty()) continue;
    Proposal& proposal = each.emplace_back(cat("fuse ", first.name, " and ", second.name, " at ", next->place()));
    proposal.edits.erase(first.statement());
    const Node& after = first.statement().sibling(1);
    if (barrier_pipe(after) == "PIPE_V" && barrier_pipe(first.statement().sibling(-1)) == "PIPE_V")
      proposal.edits.erase(after);
    proposal.edits.replace(*next, std::move(text));
  }
  return all_then_each("fuse pairs of vector calls", std::move(each));
}

}  // namespace jumar::tune
