#include "tune/rewrites/code.h"

#include <algorithm>

#include "support/text.h"

namespace jumar::tune {
namespace {

constexpr int kDeepestAlias = 8;

bool is_name(const Node& node) { return node.is("identifier") || node.is("field_identifier"); }

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// The innermost of `&name`, `name[4]` or `name = 0`.
const Node& name_in(const Node& declarator) {
  const Node* node = &declarator;
  while (*node && !is_name(*node) && !node->is("qualified_identifier"))
    node = (*node)["declarator"] ? &(*node)["declarator"] : &node->last();
  return *node;
}

const Node& name_declared_by(const Node& declaration, std::string_view name) {
  for (const Node* child : declaration.children()) {
    if (child->field() == "declarator" && name_in(*child).text() == name) return name_in(*child);
  }
  return Node::none();
}

const Node& signature_of(const Node& function) {
  const Node* node = &function["declarator"];
  while (*node && !node->is("function_declarator")) node = &node->last();
  return *node;
}

std::string_view name_of_function(const Node& function) {
  const Node* name = &signature_of(function)["declarator"];
  while ((*name)["name"]) name = &(*name)["name"];
  return name->text();
}

const Node& assigned_by(const Node& node) {
  if (node.is("assignment_expression")) return node["left"];
  return node.is("update_expression") ? node["argument"] : Node::none();
}

bool is_reassigned(const Node& declared) {
  return std::ranges::any_of(function_of(declared).all(), [&](const Node& node) {
    const Node* target = &assigned_by(node);
    while (target->is("field_expression") || target->is("subscript_expression")) target = &(*target)["argument"];
    return target->text() == declared.text() && &declared_name(*target) == &declared;
  });
}

const Node& declaration_with(const Node& name) {
  const Node* node = &name;
  while (*node && !(*node)["type"]) node = &node->parent();
  return *node;
}

}  // namespace

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

Call::Call(const Node& given) : node(given.is("expression_statement") ? &given.first() : &given) {
  if (!node->is("call_expression")) return;
  args = (*node)["arguments"].children();
  const Node* part = &(*node)["function"];
  while (*part && !is_name(*part)) {
    if (part->is("field_expression") && !(*part)["argument"].is("this")) object = &(*part)["argument"];
    if ((*part)["arguments"].is("template_argument_list")) template_args = &(*part)["arguments"];
    part = part->is("dependent_name") ? &part->first() : &(*part)[part->is("field_expression") ? "field" : "name"];
  }
  name = part->text();
}

const Node& Call::statement() const {
  return node->parent().is("expression_statement") ? node->parent() : Node::none();
}

std::vector<Call> calls_in(const Nodes& nodes) {
  std::vector<Call> calls;
  for (const Node* top : nodes) {
    for (const Node& node : top->all()) {
      if (node.is("call_expression")) calls.emplace_back(node);
    }
  }
  return calls;
}

std::string barrier_pipe(const Node& statement) {
  const Call call(statement);
  if (!is_one_of(call.name, {"PipeBarrier", "pipe_barrier"})) return "";
  const std::string pipe = (call.args.empty() ? call.template_args->first() : call.arg(0)).spelling();
  return pipe.substr(pipe.rfind(':') + 1);
}

std::string_view qualifier_at(const Node& node) {
  const std::string& text = node.file().text();
  return has(text, "using namespace AscendC;") && !has(node.text(), "AscendC::") ? "" : "AscendC::";
}

std::string barrier_at(const Node& node, std::string_view pipe) {
  return cat(qualifier_at(node), "PipeBarrier<", pipe, ">();");
}

const Node& bare(const Node& expression) {
  if (expression.is("parenthesized_expression")) return bare(expression.first());
  if (expression.is("cast_expression") || expression.is("condition_clause")) return bare(expression["value"]);
  const Call call(expression);
  const bool is_cast = is_one_of(call.name, {"static_cast", "half", "T"}) ||
                       (expression.is("call_expression") && expression["function"].is("primitive_type"));
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a node lives as long as its file
  return is_cast && call.args.size() == 1 ? bare(call.arg(0)) : expression;
}

std::string operand(const Node& expression, std::string_view text) {
  const bool needs_them = expression.is("binary_expression") || expression.is("conditional_expression") ||
                          expression.is("cast_expression") || expression.is("unary_expression");
  return needs_them ? cat('(', text, ')') : std::string(text);
}

Names names_in(const Node& node) {
  Names names;
  for (const Node& part : node.all()) {
    if (is_name(part)) names.emplace(part.text());
  }
  return names;
}

bool shares(const Names& some, const Names& others) {
  return std::ranges::any_of(some, [&](const std::string& name) { return others.contains(name); });
}

const Node& declared_name(const Node& identifier) {
  if (!identifier.is("identifier") || identifier.parent().is("qualified_identifier")) return Node::none();
  for (const Node* scope = &identifier.parent(); *scope; scope = &scope->parent()) {
    const bool is_function = scope->is("function_definition");
    for (const Node* child : (is_function ? signature_of(*scope)["parameters"] : *scope).children()) {
      const bool declares = is_function || (child->is("declaration") && child->begin() <= identifier.begin());
      if (!declares) continue;
      if (const Node& name = name_declared_by(*child, identifier.text())) return name;
    }
    if (is_function) break;
  }
  return Node::none();
}

const Node& initializer_of(const Node& identifier) {
  const Node& name = declared_name(identifier);
  const Node& declarator = name.parent().is("reference_declarator") ? name.parent().parent() : name.parent();
  return declarator.is("init_declarator") && !is_reassigned(name) ? declarator["value"] : Node::none();
}

std::optional<CountedLoop> counted_loop(const Node& loop) {
  const Node& declarator = loop["initializer"]["declarator"];
  const Node& test = loop["condition"];
  const Node& update = loop["update"];
  const std::string_view counter = declarator["declarator"].text();
  const bool counts = loop.is("for_statement") && declarator["value"] && test["left"].text() == counter &&
                      test["operator"].text() == "<" && assigned_by(update).text() == counter &&
                      is_one_of(update["operator"].text(), {"++", "+="});
  if (!counts) return std::nullopt;
  return CountedLoop{std::string(counter), &declarator["value"], &test["right"], &update["right"]};
}

std::optional<Moved> moved_to(const Node& expression, const Node& place) {
  if (!expression) return Moved();
  Moved moved{.names = names_in(expression)};
  int copied = expression.begin();
  const std::string& source = expression.file().text();
  for (const Node& node : expression.all()) {
    const Node& name = declared_name(node);
    const Node& declaration = declaration_with(name);
    const Node& scope = declaration.is("declaration") ? declaration.parent() : function_of(name);
    if (!name || (scope.contains(place) && name.begin() < place.begin())) continue;
    const Node& value = initializer_of(node);
    const std::optional<Moved> inner = value && !value.contains(node) ? moved_to(value, place) : std::nullopt;
    if (!inner) return std::nullopt;
    const bool constructs = value.is("initializer_list") || value.is("argument_list");
    moved.text += source.substr(copied, node.begin() - copied);
    moved.text += constructs ? cat(declaration["type"].text(), inner->text) : operand(value, inner->text);
    moved.names.erase(std::string(node.text()));
    moved.names.insert(inner->names.begin(), inner->names.end());
    copied = node.end();
  }
  moved.text += source.substr(copied, expression.end() - copied);
  return moved;
}

std::optional<std::vector<Condition>> conditions_between(const Node& node, const Node& outer) {
  std::vector<Condition> conditions;
  for (const Node* inner = &node; inner != &outer && &inner->parent() != &outer; inner = &inner->parent()) {
    const Node& around = inner->parent();
    if (around.is("if_statement")) {
      const Node& test = around["condition"];
      const bool is_constexpr = has(around.text().substr(0, test.begin() - around.begin()), "constexpr");
      conditions.insert(conditions.begin(), {&test["value"], inner->field() == "consequence", is_constexpr});
    } else if (!around.is("compound_statement") && !around.is("else_clause") && !around.is_loop()) {
      return std::nullopt;
    }
  }
  return conditions;
}

std::optional<Moved> guard_at(const std::vector<Condition>& conditions, const Node& place) {
  Moved guard;
  for (const auto& [test, holds, is_constexpr] : conditions) {
    const std::optional<Moved> moved = *test ? moved_to(*test, place) : std::nullopt;
    if (!moved) return std::nullopt;
    guard.text +=
        cat(is_constexpr ? "if constexpr (" : "if (", holds ? moved->text : cat("!(", moved->text, ')'), ") ");
    guard.names.insert(moved->names.begin(), moved->names.end());
  }
  return guard;
}

const Node& function_of(const Node& node) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a node lives as long as its file
  return node.is("function_definition") ? node : node.enclosing("function_definition");
}

std::string_view class_of(const Node& node) {
  for (const Node* scope = &node; *scope; scope = &scope->parent()) {
    const Node* name = &signature_of(*scope)["declarator"]["scope"];
    if (scope->is("class_specifier") || scope->is("struct_specifier")) name = &(*scope)["name"];
    if (*name) return ((*name)["name"] ? (*name)["name"] : *name).text();
  }
  return "";
}

const Node& base_of(const Node& tensor) {
  const Node& plain = bare(tensor);
  return plain.is("subscript_expression") ? base_of(plain["argument"]) : plain;
}

Code::Code(const std::deque<SourceFile>& files) {
  for (const SourceFile& file : files) {
    for (const Node& node : file.root().all()) {
      if (node.is("function_definition") && node["body"]) functions_.push_back(&node);
      if (node.field() == "declarator" && node.parent().is("field_declaration")) members_.push_back(&name_in(node));
      if (is_name(node)) names_.emplace(node.text());
    }
  }
}

Nodes Code::loops_run() const {
  Nodes loops;
  for (const Node* function : functions_) {
    for (const Node& node : function->all()) {
      if (node.is_loop() && node.ran()) loops.push_back(&node);
    }
  }
  return loops;
}

std::vector<Call> Code::calls_run() const {
  std::vector<Call> calls = calls_in(functions_);
  std::erase_if(calls, [](const Call& call) { return !call.node->ran(); });
  return calls;
}

Nodes Code::family_of(const Node& node) const {
  const std::string_view own = class_of(node);
  Nodes family = functions_;
  std::erase_if(family,
                [&](const Node* it) { return class_of(*it) != own || (own.empty() && &it->file() != &node.file()); });
  return family;
}

Nodes Code::callees(const Call& call) const {
  Nodes named = functions_;
  std::erase_if(named, [&](const Node* it) { return name_of_function(*it) != call.name; });
  Nodes own = named;
  std::erase_if(own, [&](const Node* it) { return class_of(*it) != class_of(*call.node); });
  return call.is_free() && !own.empty() ? own : named;
}

std::vector<Call> Code::callers(const Node& function) const {
  std::vector<Call> calls = calls_in(functions_);
  std::erase_if(calls, [&](const Call& call) {
    return call.name != name_of_function(function) || std::ranges::count(callees(call), &function) == 0;
  });
  return calls;
}

Nodes Code::reach(Nodes nodes) const {
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const Call& call : calls_in({nodes[i]})) {
      for (const Node* callee : callees(call)) {
        if (std::ranges::count(nodes, &(*callee)["body"]) == 0) nodes.push_back(&(*callee)["body"]);
      }
    }
  }
  return nodes;
}

Names Code::names_written(const Nodes& nodes) const {
  Names written;
  for (const Node* top : reach(nodes)) {
    const bool is_given = std::ranges::count(nodes, top) > 0;
    for (const Node& node : top->all()) {
      const Call call(node);
      const Node& target = call.name == "SetGlobalBuffer" ? *call.object : base_of(assigned_by(node));
      const bool is_element = target.is("call_expression");  // as in `x(i) = 0`
      if (!is_element && (is_given || !declared_name(target))) written.merge(names_in(target));
      if (is_given && node.field() == "declarator") written.emplace(name_in(node).text());
      for (const Node* callee : call.name.empty() ? Nodes() : callees(call)) {
        const Nodes& parameters = signature_of(*callee)["parameters"].children();
        for (size_t i = 0; i < parameters.size(); ++i) {
          const std::string_view type = parameters[i]->text();
          if (type.find_first_of("&*") != std::string_view::npos && !has(type, "const") && !has(type, "Tensor"))
            written.merge(names_in(call.arg(i)));
        }
      }
    }
  }
  return written;
}

std::string Code::fresh_name(std::string_view wanted) const {
  std::string name(wanted);
  for (int number = 2; names_.contains(name); ++number) name = cat(wanted, number);
  return name;
}

const Node& Code::declaration_of(const Node& variable) const {
  if (const Node& local = declared_name(variable)) return declaration_with(local);
  const std::string name = variable.spelling();
  const Node* found = &Node::none();
  for (const Node* member : members_) {
    if (member->text() == name && (!*found || class_of(*member) == class_of(variable))) found = member;
  }
  return declaration_with(*found);
}

std::string Code::buffer_of(const Node& tensor) const { return buffer_of(tensor, 0); }

std::string Code::buffer_of(const Node& tensor, int depth) const {
  const Node& base = base_of(tensor);
  const Call call(base);
  if (is_one_of(call.name, {"Get", "GetWithOffset", "AllocTensor", "DeQue"})) return call.object->spelling();
  if (depth == kDeepestAlias || !base) return base.spelling();
  if (call.name == "ReinterpretCast") return buffer_of(*call.object, depth + 1);
  const Node& name = declared_name(base);
  if (const Node& value = name.enclosing("init_declarator")["value"]) return buffer_of(value, depth + 1);
  if (const Node& parameter = name.enclosing("parameter_declaration")) {
    const Nodes& parameters = parameter.parent().children();
    const std::vector<Call> calls = callers(function_of(parameter));
    const auto index = std::ranges::find(parameters, &parameter) - parameters.begin();
    return calls.empty() ? base.spelling() : buffer_of(calls.front().arg(index), depth + 1);
  }
  std::string spelt = base.spelling();
  if (!has(declaration_of(base)["type"].text(), "LocalTensor")) return spelt;
  for (const Node* function : name ? Nodes{&function_of(base)} : family_of(base)) {
    for (const Node& node : function->all()) {
      if (node.is("assignment_expression") && node["left"].spelling() == spelt &&
          !node["right"].is("binary_expression"))
        return buffer_of(node["right"], depth + 1);
    }
  }
  return spelt;
}

bool Code::is_global(const Node& tensor) const {
  const Node& base = base_of(tensor);
  const Node& type = declaration_of(base)["type"];
  const Node& value = initializer_of(base);
  return type.text() == "auto" && value && !value.contains(base) ? is_global(value) : has(type.text(), "GlobalTensor");
}

std::string Code::element_type(const Node& tensor) const {
  const Node& base = base_of(tensor);
  if (const Call call(base); !call.name.empty()) return std::string(call.template_args->first().text());
  for (const Node& node : declaration_of(base)["type"].all()) {
    if (node.is("template_argument_list")) return std::string(node.first().text());
  }
  const Node& value = initializer_of(base);
  return value && !value.contains(base) ? element_type(value) : "";
}

}  // namespace jumar::tune
