#include "ascendc/names.h"

#include <fstream>

#include "isa/table.h"
#include "support/characters.h"

namespace jumar::ascendc {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr int kMostLinesOfACall = 8;

std::string text_from(const SourceLoc& loc) {
  std::ifstream file{std::string(loc.file)};
  std::string text;
  std::string line;
  for (int number = 1; number < loc.line + kMostLinesOfACall && std::getline(file, line); ++number) {
    if (number >= loc.line) text += line.substr(0, line.find("//")) + '\n';
  }
  return text;
}

/// Where `word` stands in the first line, if it does so just once.
size_t find_only(std::string_view text, std::string_view word) {
  const std::string_view line = text.substr(0, text.find('\n'));
  size_t found = kNowhere;
  for (size_t at = line.find(word); at != kNowhere; at = line.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at > 0 && is_word_character(line[at - 1])) || (end < line.size() && is_word_character(line[end]))) continue;
    if (found != kNowhere) return kNowhere;
    found = at;
  }
  return found;
}

/// "x" of ` this->x[i]` or `x.ReinterpretCast<half>()`.
std::string variable_in(std::string_view argument) {
  argument.remove_prefix(std::min(argument.size(), argument.find_first_not_of(" \t\r\n")));
  if (argument.starts_with("this->")) argument.remove_prefix(std::string_view("this->").size());
  size_t end = 0;
  while (end < argument.size() && is_word_character(argument[end])) ++end;
  const std::string_view rest = argument.substr(end);
  const bool is_plain = rest.find_first_not_of(" \t\r\n") == kNowhere || rest.starts_with('[') ||
                        rest.starts_with(".Get") || rest.starts_with(".Reinterpret") || rest.starts_with(".template ");
  return is_plain ? std::string(argument.substr(0, end)) : "";
}

}  // namespace

std::string receiver_at(const SourceLoc& loc, std::string_view method) {
  const std::string text = text_from(loc);
  const size_t at = find_only(text, method);
  if (at == kNowhere) return {};
  std::string_view before = std::string_view(text).substr(0, at);
  if (before.ends_with("template ")) before.remove_suffix(std::string_view("template ").size());
  if (!before.ends_with('.')) return {};
  before.remove_suffix(1);
  size_t begin = before.size();
  while (begin > 0 && is_word_character(before[begin - 1])) --begin;
  return std::string(before.substr(begin));
}

OperandNames operand_names_at(const SourceLoc& loc, Op op) {
  const OpSpec& spec = spec_of(op);
  if (spec.operands.empty() || op == Op::MrgSort) return {};
  if (op == Op::GetValue || op == Op::SetValue) return {receiver_at(loc, spec.ascend_c)};

  const std::string text = text_from(loc);
  const size_t open = text.find('(', find_only(text, spec.ascend_c));
  if (open == kNowhere) return {};
  OperandNames names;
  size_t count = 0;
  int depth = 0;
  for (size_t at = open + 1, begin = at; at < text.size() && depth >= 0 && count < spec.operands.size(); ++at) {
    const char c = text[at];
    depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
    if (depth > 0 || (depth == 0 && c != ',')) continue;
    names[count++] = variable_in(std::string_view(text).substr(begin, at - begin));
    begin = at + 1;
  }
  return names;
}

}  // namespace jumar::ascendc
