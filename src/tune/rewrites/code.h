/// What the rewrites need to know of an operator's kernel code: calls, names, tensors, and what may move where.
///
/// It goes by names, without types or macros, so an answer can be wrong. Each rewrite is therefore only a proposal,
/// which an evaluation must prove.
#pragma once

#include <deque>
#include <initializer_list>
#include <optional>
#include <set>

#include "tune/rewrites/syntax.h"

namespace jumar::tune {

using Names = std::set<std::string, std::less<>>;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);

/// Its name is empty if the node is neither a call nor a statement of just one.
struct Call {
  explicit Call(const Node& node);

  const Node& arg(size_t index) const { return index < args.size() ? *args[index] : Node::none(); }
  /// The statement that it is all of, if any.
  const Node& statement() const;
  bool is_free() const { return !name.empty() && !*object; }

  const Node* node;
  const Node* object = &Node::none();
  const Node* template_args = &Node::none();
  std::string_view name;  ///< Without its namespace.
  Nodes args;
};

std::vector<Call> calls_in(const Nodes& nodes);
/// The pipe that a barrier waits for, such as PIPE_ALL; empty for any other statement.
std::string barrier_pipe(const Node& statement);
/// `AscendC::`, or nothing where the file does without.
std::string_view qualifier_at(const Node& node);
std::string barrier_at(const Node& node, std::string_view pipe);

/// Without parentheses and casts.
const Node& bare(const Node& expression);
/// Its text, in parentheses unless it needs none.
std::string operand(const Node& expression, std::string_view text);
inline std::string operand(const Node& expression) { return operand(expression, expression.text()); }

Names names_in(const Node& node);
bool shares(const Names& some, const Names& others);
/// The name in the declaration of the local or parameter that an identifier stands for.
const Node& declared_name(const Node& identifier);
const Node& initializer_of(const Node& identifier);

/// `for (T counter = start; counter < end; counter += step)`. Without a step, it is 1.
struct CountedLoop {
  std::string counter;
  const Node* start;
  const Node* end;
  const Node* step;
};
std::optional<CountedLoop> counted_loop(const Node& loop);

/// Text that means elsewhere what an expression meant where it stood, as long as `names` keep their values.
struct Moved {
  std::string text;
  Names names;
};
/// Locals that are not yet declared before the statement `place` give way to their initializers.
std::optional<Moved> moved_to(const Node& expression, const Node& place);

struct Condition {
  const Node* test;
  bool holds;
  bool is_constexpr;
};
/// The `if`s round `node` below `outer`, the outermost first. None if there is a `switch`, a lambda or an `#if` too.
std::optional<std::vector<Condition>> conditions_between(const Node& node, const Node& outer);
/// Such as `if constexpr (!(wide)) `, for putting before a statement.
std::optional<Moved> guard_at(const std::vector<Condition>& conditions, const Node& place);

class Code {
 public:
  explicit Code(const std::deque<SourceFile>& files);

  const Nodes& functions() const { return functions_; }
  /// The loops, and the calls, on lines that ran. Only those can be proven.
  Nodes loops_run() const;
  std::vector<Call> calls_run() const;

  /// The functions of the class that `node` is in, or the free functions of its file.
  Nodes family_of(const Node& node) const;
  Nodes callees(const Call& call) const;
  std::vector<Call> callers(const Node& function) const;
  /// `nodes`, and the bodies of all that they call.
  Nodes reach(Nodes nodes) const;
  /// Those that `nodes` declare or assign, also through calls.
  Names names_written(const Nodes& nodes) const;
  /// `wanted`, with a number if it is taken.
  std::string fresh_name(std::string_view wanted) const;

  /// The declaration of a local, parameter or member.
  const Node& declaration_of(const Node& variable) const;
  /// The TBuf or queue that a tensor lies in, or else the tensor's own name.
  std::string buffer_of(const Node& tensor) const;
  bool is_global(const Node& tensor) const;
  /// Empty if the code does not say.
  std::string element_type(const Node& tensor) const;

 private:
  std::string buffer_of(const Node& tensor, int depth) const;

  Nodes functions_;
  Nodes members_;  ///< Their names, in their declarations.
  Names names_;
};

/// Empty for a free function.
std::string_view class_of(const Node& node);
const Node& function_of(const Node& node);
/// Without its offsets.
const Node& base_of(const Node& tensor);

}  // namespace jumar::tune
