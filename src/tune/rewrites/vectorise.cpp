#include <algorithm>

#include "support/text.h"
#include "tune/rewrites/rewrites.h"

namespace jumar::tune {
namespace {

/// What a loop computes for one element.
struct Value {
  enum class Kind : uint8_t { Unknown, Tensor, Scalar, Operation };

  Kind kind = Kind::Unknown;
  std::string name;  ///< A tensor's text, a scalar's spelling, or an operation's vector call; `>` for a comparison.
  std::vector<Value> args;
  std::string text;  ///< Of a scalar, with its casts.

  bool operator==(const Value& other) const { return kind == other.kind && name == other.name && args == other.args; }
  bool is(std::string_view operation) const { return kind == Kind::Operation && name == operation; }
  bool is_scalar() const { return kind == Kind::Scalar; }
  bool is_tensor() const { return kind == Kind::Tensor; }
  bool is_zero() const { return is_scalar() && name == "0"; }
};

Value scalar(std::string name, std::string text) {
  if (name.starts_with('0') && name.find_first_not_of("0.fF") == std::string::npos) name = "0";
  return {Value::Kind::Scalar, std::move(name), {}, std::move(text)};
}

/// A scalar goes to the right where the order does not matter.
Value operation(std::string_view name, std::vector<Value> args) {
  if (std::ranges::any_of(args, [](const Value& it) { return it.kind == Value::Kind::Unknown; })) return {};
  if (is_one_of(name, {"Add", "Mul", "Max", "Min"}) && args.front().is_scalar()) std::swap(args.front(), args.back());
  return {Value::Kind::Operation, std::string(name), std::move(args)};
}

Value negated(const Value& value) { return operation("Mul", {value, scalar("-1", "-1")}); }

/// Only choices that one instruction makes, since any other would need a buffer for its mask.
Value choice(const Value& test, const Value& yes, const Value& no) {
  if (yes == no) return yes;
  if (!test.is(">")) return {};
  const Value& greater = test.args[0];
  const Value& lesser = test.args[1];
  if (yes == greater && no == lesser) return operation("Max", {yes, no});
  if (yes == lesser && no == greater) return operation("Min", {yes, no});
  const bool is_flipped = greater.is_zero();
  const Value& value = is_flipped ? lesser : greater;
  const Value& negative = is_flipped ? yes : no;
  if (!(is_flipped || lesser.is_zero()) || (is_flipped ? no : yes) != value) return {};
  if (negative == negated(value)) return operation("Abs", {value});
  const bool is_leaky = negative.is("Mul") && negative.args[0] == value && negative.args[1].is_scalar();
  return is_leaky ? operation("LeakyRelu", negative.args) : Value();
}

/// Runs a loop's body on symbols.
class Body {
 public:
  Body(const Code& code, const Node& loop, std::string counter)
      : code_(code), loop_(loop), counter_(std::move(counter)), varying_(code.names_written({&loop})) {}

  bool run(const Node& statement) {
    if (statement.is("compound_statement"))
      return std::ranges::all_of(statement.children(), [&](const Node* it) { return run(*it); });
    if (statement.is("if_statement")) return branch(statement);
    if (statement.is("declaration")) {
      for (const Node* it : statement.children()) {
        if (it->is("init_declarator")) values_[(*it)["declarator"].spelling()] = value_of((*it)["value"]);
      }
      return true;
    }
    if (const Call call(statement); call.name == "SetValue")
      return is_element(*call.object, call.arg(0)) && store(*call.object, value_of(call.arg(1)));
    const Node& assignment = statement.first();
    if (!statement.is("expression_statement") || !assignment.is("assignment_expression")) return false;
    const Node& target = assignment["left"];
    const std::string_view sign = assignment["operator"].text();
    Value value = value_of(assignment["right"]);
    if (sign != "=") value = binary(sign.substr(0, sign.size() - 1), value_of(target), value);
    if (const Node& tensor = element_in(target)) return store(tensor, value);
    values_[target.spelling()] = std::move(value);
    return loop_.contains(declared_name(target));
  }

  const Node& output() const { return *output_; }
  Value result() { return values_[output_->spelling()]; }

 private:
  bool is_element(const Node& tensor, const Node& index) const {
    return bare(index).text() == counter_ && !code_.is_global(tensor) && !code_.element_type(tensor).empty() &&
           !shares(names_in(tensor), varying_);
  }

  /// The tensor of `x.GetValue(i)` or `x(i)`.
  const Node& element_in(const Node& expression) const {
    const Call call(expression);
    const Node& tensor = call.name == "GetValue" ? *call.object : expression["function"];
    return call.args.size() == 1 && is_element(tensor, call.arg(0)) ? tensor : Node::none();
  }

  bool store(const Node& tensor, Value value) {
    if (*output_ && output_->spelling() != tensor.spelling()) return false;
    output_ = &tensor;
    values_[tensor.spelling()] = std::move(value);
    return true;
  }

  bool branch(const Node& statement) {
    const Value test = value_of(statement["condition"]);
    Body other = *this;
    const Node& alternative = statement["alternative"].first();
    if (!run(statement["consequence"]) || (alternative && !other.run(alternative))) return false;
    if (*other.output_ && !store(*other.output_, element(*other.output_))) return false;
    if (*output_) other.store(*output_, other.element(*output_));
    for (const auto& [name, value] : other.values_) values_.try_emplace(name);
    for (auto& [name, value] : values_) value = choice(test, value, other.values_[name]);
    return true;
  }

  Value element(const Node& tensor) const {
    const auto stored = values_.find(tensor.spelling());
    return stored != values_.end() ? stored->second : Value{Value::Kind::Tensor, std::string(tensor.text())};
  }

  static Value binary(std::string_view sign, const Value& left, const Value& right) {
    if (sign == ">" || sign == ">=") return operation(">", {left, right});
    if (sign == "<" || sign == "<=") return operation(">", {right, left});
    const size_t index = sign.size() == 1 ? std::string_view("+-*/").find(sign) : std::string_view::npos;
    constexpr std::string_view kCalls[] = {"Add", "Sub", "Mul", "Div"};
    return index < std::size(kCalls) ? operation(kCalls[index], {left, right}) : Value();
  }

  Value value_of(const Node& expression) const {
    const Node& node = bare(expression);
    if (const Names names = names_in(node); !shares(names, varying_) && !names.contains("GetValue"))
      return scalar(node.spelling(), std::string(expression.text()));
    if (const Node& tensor = element_in(node)) return element(tensor);
    if (const auto known = values_.find(node.spelling()); known != values_.end()) return known->second;
    const std::string_view sign = node["operator"].text();
    if (node.is("binary_expression")) return binary(sign, value_of(node["left"]), value_of(node["right"]));
    if (node.is("unary_expression") && sign == "-") return negated(value_of(node["argument"]));
    if (node.is("conditional_expression"))
      return choice(value_of(node["condition"]), value_of(node["consequence"]), value_of(node["alternative"]));
    const Call call(node);
    if (call.name == "sqrt" && call.args.size() == 1) return operation("Sqrt", {value_of(call.arg(0))});
    if (call.name == "abs" && call.args.size() == 1) return operation("Abs", {value_of(call.arg(0))});
    if (is_one_of(call.name, {"max", "min"}) && call.args.size() == 2)
      return operation(call.name == "max" ? "Max" : "Min", {value_of(call.arg(0)), value_of(call.arg(1))});
    return {};
  }

  const Code& code_;
  const Node& loop_;
  std::string counter_;
  Names varying_;
  std::map<std::string, Value> values_;  ///< Of the body's locals, and of the output's element.
  const Node* output_ = &Node::none();
};

/// Writes the calls. The output is the only temporary that there is.
class Calls {
 public:
  Calls(const Node& loop, const Node& output, std::string type, std::string_view count)
      : loop_(loop), dst_(output.text()), type_(std::move(type)), count_(count) {}

  /// None if it would take another temporary.
  std::vector<std::string> of(const Value& value) && {
    if (value.is_scalar()) {
      call("Duplicate", {typed(value.text)});
    } else {
      compute_in_output(value);
    }
    return is_stuck_ ? std::vector<std::string>() : std::move(lines_);
  }

 private:
  std::string typed(std::string_view text) const { return cat("static_cast<", type_, ">(", text, ')'); }

  void call(std::string_view name, const std::vector<std::string>& operands) {
    lines_.push_back(cat(qualifier_at(loop_), name, '(', dst_, ", ", join(operands, ", "), ", ", count_, ");"));
    lines_.push_back(barrier_at(loop_, "PIPE_V"));
  }

  void compute_in_output(const Value& value) {
    if (const std::string tensor = compute(value); tensor != dst_) call("Adds", {tensor, typed("0")});
  }

  /// Gives the tensor that then holds the value.
  std::string compute(const Value& value) {
    if (value.is_tensor()) {
      is_stuck_ |= value.name == dst_ && !lines_.empty();
      return value.name;
    }
    if (value.kind != Value::Kind::Operation || value.is(">")) {
      is_stuck_ = true;
    } else if (value.args.size() == 1) {
      call(value.name, {compute(value.args[0])});
    } else if (value.args[0].is_scalar() || value.args[1].is_scalar()) {
      with_scalar(value, value.args[0], value.args[1]);
    } else {
      with_tensors(value, value.args[0], value.args[1]);
    }
    return dst_;
  }

  void with_scalar(const Value& value, const Value& left, const Value& right) {
    if (left.is_scalar()) {
      is_stuck_ |= !value.is("Sub");
      call("Adds", {compute(negated(right)), typed(left.text)});
    } else if (value.is("Sub")) {
      call("Adds", {compute(left), typed(cat("-(", right.text, ')'))});
    } else if (value.is("Div")) {
      call("Muls", {compute(left), typed(cat("1.0f / (", right.text, ')'))});
    } else {
      call(value.is("LeakyRelu") ? value.name : value.name + 's', {compute(left), typed(right.text)});
    }
  }

  void with_tensors(const Value& value, const Value& left, const Value& right) {
    const auto is_product = [](const Value& it) {
      return it.is("Mul") && it.args[0].is_tensor() && it.args[1].kind != Value::Kind::Operation;
    };
    if (left == right) {
      const std::string both = compute(left);
      call(value.name, {both, both});
    } else if (left.is_tensor() || right.is_tensor()) {
      const std::string inner = compute(right.is_tensor() ? left : right);
      const std::string plain = compute(right.is_tensor() ? right : left);
      call(value.name, right.is_tensor() ? std::vector{inner, plain} : std::vector{plain, inner});
    } else if (value.is("Add") && (is_product(left) || is_product(right))) {
      const Value& product = is_product(right) ? right : left;
      const Value& factor = product.args[1];
      compute_in_output(is_product(right) ? left : right);
      call(factor.is_scalar() ? "Axpy" : "MulAddDst",
           {compute(product.args[0]), factor.is_scalar() ? typed(factor.text) : compute(factor)});
    } else {
      is_stuck_ = true;
    }
  }

  const Node& loop_;
  std::string dst_;
  std::string type_;
  std::string_view count_;
  std::vector<std::string> lines_;
  bool is_stuck_ = false;
};

}  // namespace

Proposals vectorise_loops(const Code& code) {
  Proposals each;
  for (const Node* loop : code.loops_run()) {
    // From any other start, some shape would give the calls a misaligned address.
    const std::optional<CountedLoop> counted = counted_loop(*loop);
    if (!counted || *counted->step || !is_one_of(bare(*counted->start).text(), {"0", "0u", "0U"})) continue;
    Body body(code, *loop, counted->counter);
    if (!body.run((*loop)["body"]) || !body.output()) continue;
    const std::vector<std::string> lines =
        Calls(*loop, body.output(), code.element_type(body.output()), counted->end->text()).of(body.result());
    if (lines.empty()) continue;
    each.push_back({.title = cat("vectorise the loop at ", loop->place())});
    each.back().edits.replace(*loop, lines);
  }
  return all_then_each("vectorise loops", std::move(each));
}

}  // namespace jumar::tune
