#include "plan/source.h"

#include <algorithm>
#include <utility>

#include "support/check.h"

namespace jumar::plan {
namespace {

constexpr size_t kIndent = 4;
constexpr size_t kLongestCall = 100;

std::vector<int> sizes_in(const Index::Product& product) {
  std::vector<int> ids;
  for (const AtomPtr& atom : product.atoms) {
    if (atom->kind == Atom::Size) ids.push_back(atom->id);
  }
  return ids;
}

}  // namespace

void Code::nest(const std::string& header, const std::function<void()>& body) {
  line(header, ':');
  indented(body);
}

void Code::indented(const std::function<void()>& body) {
  ++depth_;
  body();
  --depth_;
}

void Code::only_at(Level level, const std::function<void()>& body) {
  const Level outer = std::exchange(level_, level);
  body();
  level_ = outer;
}

void Code::todo(const std::string& what) {
  only_at(Block, [&] { line("# TODO(tile-level): ", what); });
}

void Code::append(const Code& other) {
  for (const Line& l : other.lines_) lines_.push_back({l.depth + depth_, l.level == Both ? level_ : l.level, l.text});
}

std::string Code::text(Level level) const {
  std::string out;
  for (const Line& l : lines_) {
    if (l.level == Both || l.level == level)
      out += cat(std::string(l.text.empty() ? 0 : l.depth * kIndent, ' '), l.text, '\n');
  }
  return out;
}

Text operation_text(const std::string& operation, const std::vector<Text>& operands) {
  static const std::map<std::string, std::pair<const char*, Text::Rank>> kInfix = {
      {"add", {"+", Text::Sum}},
      {"sub", {"-", Text::Sum}},
      {"mul", {"*", Text::Product}},
      {"div", {"/", Text::Product}},
      {"eq", {"==", Text::Comparison}},
      {"ne", {"!=", Text::Comparison}},
      {"lt", {"<", Text::Comparison}},
      {"le", {"<=", Text::Comparison}},
      {"gt", {">", Text::Comparison}},
      {"ge", {">=", Text::Comparison}},
      {"and", {"and", Text::And}},
      {"or", {"or", Text::Or}},
      {"bitwise_and", {"&", Text::BitAnd}},
      {"bitwise_or", {"|", Text::BitOr}},
      {"bitwise_xor", {"^", Text::BitXor}}};
  if (const auto found = kInfix.find(operation); found != kInfix.end()) {
    const auto [symbol, rank] = found->second;
    // Python would chain two comparisons.
    const int left = rank == Text::Comparison ? rank + 1 : rank;
    return {cat(operands[0].within(left), ' ', symbol, ' ', operands[1].within(rank + 1)), rank};
  }
  if (operation == "neg") return {cat('-', operands[0].within(Text::Primary)), Text::Sign};
  if (operation == "not") return {cat("not ", operands[0].within(Text::Primary)), Text::Not};
  const std::string function = operation == "where" ? "if_then_else" : operation;
  return {cat("T.", function, '(', join(operands, ", ", [](const Text& t) { return t.text; }), ')')};
}

std::string Names::take(const std::string& wanted) {
  std::string name = wanted;
  for (int number = 2; !taken_.insert(name).second; ++number) name = cat(wanted, '_', number);
  return name;
}

std::vector<std::string> Sizes::factors(const Index::Product& product) {
  const std::vector<int> ids = sizes_in(product);
  std::vector<std::string> names;
  if (is_settled_) {
    for (const Plan::Size& size : parameters_)
      names.insert(names.end(), std::count(ids.begin(), ids.end(), size.factors[0]), size.name);
    return names;
  }
  products_.emplace_back(ids.begin(), ids.end());
  for (const AtomPtr& atom : product.atoms) {
    if (atom->kind == Atom::Size) given_[atom->id] = atom->name;
  }
  return names;
}

void Sizes::suggest(const Index& extent, const std::string& name) {
  if (extent.products().size() == 1) suggested_.emplace_back(sizes_in(extent.products().begin()->second), name);
}

void Sizes::settle(Names& names) {
  const auto occur_alike = [&](int a, int b) {
    return std::all_of(products_.begin(), products_.end(), [&](const auto& p) { return p.count(a) == p.count(b); });
  };
  std::set<int> placed;
  for (const std::multiset<int>& product : products_) {
    for (const int id : product) {
      if (placed.contains(id)) continue;
      Plan::Size& size = parameters_.emplace_back();
      for (const auto& [other, _] : given_) {
        if (occur_alike(id, other) && placed.insert(other).second) size.factors.push_back(other);
      }
      if (size.factors.size() == 1 && !given_[id].empty()) size.name = names.take(given_[id]);
    }
  }
  std::set<std::string> used;
  for (const auto& [factors, name] : suggested_) {
    for (Plan::Size& size : parameters_) {
      if (size.name.empty() && size.factors == factors && used.insert(name).second) size.name = names.take(name);
    }
  }
  int unnamed = 0;
  for (Plan::Size& size : parameters_) {
    if (size.name.empty()) size.name = names.take(cat('D', unnamed++));
  }
  is_settled_ = true;
}

Text Source::text(const Index& index, const Leaf& leaf) {
  const auto atom_text = [&](const Atom& atom) -> Text {
    if (atom.kind == Atom::Local) return {atom.name};
    if (!atom.is_operation()) return leaf(atom);
    const Text a = text(atom.a, leaf);
    const Text b = text(atom.b, leaf);
    if (atom.kind >= Atom::Min)
      return {cat(leaf ? "T." : "", atom.kind == Atom::Min ? "min(" : "max(", a.text, ", ", b.text, ')')};
    return {cat(a.within(Text::Product), atom.kind == Atom::Div ? " // " : " % ", b.within(Text::Sign)), Text::Product};
  };
  std::vector<const Index::Product*> order;
  for (const auto& [_, term] : index.products()) order.push_back(&term);
  const auto place = [](const Index::Product* p) { return std::pair(p->factor < 0, p->atoms.empty()); };
  std::stable_sort(order.begin(), order.end(), [&](const auto* a, const auto* b) { return place(a) < place(b); });

  Text sum{order.empty() ? "0" : ""};
  for (const Index::Product* term : order) {
    std::vector<Text> factors;
    for (const AtomPtr& atom : term->atoms) {
      if (atom->kind != Atom::Size) factors.push_back(atom_text(*atom));
    }
    for (std::string& name : sizes.factors(*term)) factors.push_back({std::move(name)});
    if (std::abs(term->factor) != 1 || factors.empty()) factors.push_back({cat(std::abs(term->factor))});
    Text part = factors[0];
    for (size_t k = 1; k < factors.size(); ++k) part = operation_text("mul", {part, factors[k]});
    if (sum.text.empty()) {
      sum = term->factor < 0 ? operation_text("neg", {part}) : part;
    } else {
      sum = operation_text(term->factor < 0 ? "sub" : "add", {sum, part});
    }
  }
  return sum;
}

std::string Source::tuple(const Shape& shape) {
  return cat('(', join(shape, ", ", [&](const Index& size) { return text(size).text; }),
             shape.size() == 1 ? ",)" : ")");
}

std::string Source::dtype(Type type) {
  uses_dtype |= type.is_generic;
  return type.is_generic ? "dtype" : cat('"', type.dtype, '"');
}

Index Source::bytes(Type type) {
  uses_itemsize |= type.is_generic;
  return type.is_generic ? Index::local("itemsize", size_of(DType::F32)) : Index(size_of(type.dtype));
}

void Source::call(Code& code, const std::string& head, const std::vector<std::string>& arguments,
                  const std::string& tail) {
  const std::string whole = cat(head, '(', join(arguments, ", "), ')', tail);
  if (whole.size() <= kLongestCall) return code.line(whole);
  code.line(head, '(');
  for (const std::string& argument : arguments) code.line(std::string(kIndent, ' '), argument, ',');
  code.line(')', tail);
}

}  // namespace jumar::plan
