#include <algorithm>

#include "support/text.h"
#include "tune/rewrites/rewrites.h"

namespace jumar::tune {
namespace {

constexpr int kMostRows = 4095;

/// The factors of a product, sorted.
using Product = std::vector<std::string>;

Product operator*(Product left, const Product& right) {
  left.insert(left.end(), right.begin(), right.end());
  std::ranges::sort(left);
  return left;
}

Product factors_of(const Node& expression) {
  const Node& node = bare(expression);
  if (node["operator"].text() == "*" && node["left"]) return factors_of(node["left"]) * factors_of(node["right"]);
  return !node || node.text() == "1" ? Product() : Product{operand(node, node.spelling())};
}

/// An offset that grows evenly from trip to trip.
struct Walk {
  std::string start;  ///< Empty for zero.
  Product stride;
};

class Merger {
 public:
  Merger(const Code& code, const Node& loop, const CountedLoop& counted)
      : code_(code), loop_(loop), counted_(counted), varying_(code.names_written({&loop})) {}

  /// None if some statement of the loop cannot be merged.
  std::vector<std::string> run() && {
    const Node& body = loop_["body"];
    for (const Node* statement : body.is("compound_statement") ? body.children() : Nodes{&body}) {
      if (!barrier_pipe(*statement).empty()) {
        lines_.emplace_back(statement->text());
      } else if (statement->is("declaration") ? !calls_in({statement}).empty() : !merge(Call(*statement))) {
        return {};
      }
    }
    if (limits_.empty()) return std::move(lines_);
    const std::string step = indent_step(loop_);
    for (std::string& line : lines_) line.insert(0, step);
    lines_.insert(lines_.begin(), cat("if (", trips(), " <= ", kMostRows, join(limits_, ""), ") {"));
    lines_.push_back(cat("} else ", loop_.text()));
    return std::move(lines_);
  }

 private:
  bool varies(const Node& node) const { return shares(names_in(node), varying_); }

  std::string trips() const {
    const std::string end = operand(*counted_.end);
    const std::string span = counted_.start->text() == "0" ? end : cat('(', end, " - ", operand(*counted_.start), ')');
    const std::string step = operand(*counted_.step);
    return step.empty() ? span : cat("((", span, " + ", step, " - 1) / ", step, ')');
  }

  std::optional<Walk> walk_of(const Node& offset) const {
    const Node& node = bare(offset);
    if (node.text() == counted_.counter)
      return Walk{counted_.start->text() == "0" ? "" : operand(*counted_.start), factors_of(*counted_.step)};
    if (const Node& value = initializer_of(node); loop_.contains(value) && !value.contains(node)) return walk_of(value);
    const bool is_left = varies(node["left"]);
    const Node& fixed = node[is_left ? "right" : "left"];
    const std::string_view sign = node["operator"].text();
    if (!node.is("binary_expression") || varies(fixed) || !is_one_of(sign, {"+", "*"})) return std::nullopt;
    std::optional<Walk> walk = walk_of(node[is_left ? "left" : "right"]);
    if (!walk) return walk;
    if (sign == "+") return Walk{cat(fixed.text(), walk->start.empty() ? "" : " + ", walk->start), walk->stride};
    return Walk{walk->start.empty() ? "" : cat('(', walk->start, ") * ", operand(fixed)),
                walk->stride * factors_of(fixed)};
  }

  bool merge(const Call& call) {
    const bool is_copy = call.name == "DataCopy" && call.args.size() == 3;
    const bool has_two = is_one_of(call.name, {"Add", "Sub", "Mul", "Div", "Max", "Min"});
    const bool has_scalar = is_one_of(call.name, {"Adds", "Muls", "Maxs", "Mins", "Cast"});
    const bool has_one = is_one_of(call.name, {"Abs", "Exp", "Ln", "Sqrt", "Relu", "Duplicate"});
    const bool is_counted = call.args.size() == (has_two || has_scalar ? 4 : 3);
    if (!(is_copy || has_two || has_scalar || has_one) || !is_counted || varies(*call.args.back())) return false;
    const Node& count = *call.args.back();
    const size_t tensors = has_two ? 3 : call.name == "Duplicate" ? 1 : 2;

    std::vector<std::string> args;
    std::string gm_stride;
    for (size_t i = 0; i + 1 < call.args.size(); ++i) {
      const Node& arg = call.arg(i);
      if (i >= tensors) {
        if (varies(arg)) return false;
        args.emplace_back(arg.text());
        continue;
      }
      const std::optional<Walk> walk = arg.is("subscript_expression") ? walk_of(arg["indices"].first()) : std::nullopt;
      if (!walk || varies(arg["argument"])) return false;
      args.push_back(cat(arg["argument"].text(), walk->start.empty() ? "" : cat('[', walk->start, ']')));
      if (walk->stride == factors_of(count)) continue;
      if (!is_copy || !code_.is_global(arg) || walk->stride.empty()) return false;
      gm_stride = join(walk->stride, " * ");
    }
    if (!gm_stride.empty()) return merge_rows(call, join(args, ", "), gm_stride);
    args.push_back(cat(trips(), " * ", operand(count)));
    lines_.push_back(cat((*call.node)["function"].text(), '(', join(args, ", "), ");"));
    return true;
  }

  /// Rows with gaps between them in GM.
  bool merge_rows(const Call& call, std::string_view tensors, std::string_view stride) {
    const bool is_load = code_.is_global(call.arg(1));
    const std::string type = code_.element_type(call.arg(0));
    const std::string count = operand(call.arg(2));
    const std::string_view space = qualifier_at(loop_);
    const auto bytes = [&](std::string_view elements) {
      return cat("static_cast<uint32_t>(", elements, " * sizeof(", type, "))");
    };
    const std::string gap = bytes(cat('(', stride, " - ", count, ')'));
    lines_.push_back(cat(space, "DataCopyPad(", tensors, ", ", space, "DataCopyExtParams{static_cast<uint16_t>(",
                         trips(), "), ", bytes(count), ", ", is_load ? gap + ", 0" : "0, " + gap, ", 0}",
                         is_load ? cat(", ", space, "DataCopyPadExtParams<", type, ">{}") : "", ");"));
    limits_.push_back(cat(" && ", stride, " >= ", count));
    return !type.empty();
  }

  const Code& code_;
  const Node& loop_;
  const CountedLoop& counted_;
  Names varying_;
  std::vector<std::string> lines_;
  std::vector<std::string> limits_;  ///< Outside them, the loop stays.
};

}  // namespace

Proposals merge_copies(const Code& code) {
  Proposals each;
  for (const Node* loop : code.loops_run()) {
    const std::optional<CountedLoop> counted = counted_loop(*loop);
    const std::vector<std::string> lines = counted ? Merger(code, *loop, *counted).run() : std::vector<std::string>();
    if (lines.empty()) continue;
    each.push_back({.title = cat("merge the trips of the loop at ", loop->place())});
    each.back().edits.replace(*loop, lines);
  }
  return all_then_each("merge the trips of loops", std::move(each));
}

}  // namespace jumar::tune
