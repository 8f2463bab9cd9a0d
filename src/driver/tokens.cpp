#include "driver/tokens.h"

#include <algorithm>

#include "support/diagnostic.h"
#include "support/text.h"

namespace jumar::driver {
namespace {

constexpr std::string_view kOpeners = "([{";
constexpr std::string_view kClosers = ")]}";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr size_t kLongestRawDelimiter = 16;
/// A `<` with no `>` within so many tokens is a comparison.
constexpr int kLongestAngleBrackets = 4096;
/// The budget: far more than real sources take, and under a second for one of a megabyte.
constexpr int64_t kLooksPerFile = 20'000'000;
constexpr int64_t kLooksPerToken = 100;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_newline(char c) { return c == '\n' || c == '\r'; }
bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == '\0'; }
bool is_word_part(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || (c & 0x80) != 0;
}
bool is_one_of(const Token& token, std::string_view marks) {
  return token.kind == TokenKind::Punctuation && marks.find(token.text[0]) != std::string_view::npos;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  std::vector<Token> run() && {
    while (at_ < source_.size()) {
      if (is_newline(peek())) {
        ++at_;
        starts_line_ = true;
        directive_ = 0;
      } else if (!skip_space()) {
        add_token();
      }
    }
    return std::move(tokens_);
  }

 private:
  char peek(size_t ahead = 0) const { return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\n'; }
  void skip_past(std::string_view end, size_t from) {
    const size_t found = source_.find(end, from);
    at_ = found == std::string_view::npos ? source_.size() : found + end.size();
  }

  /// A backslash that joins two lines.
  bool skip_splice() {
    if (peek() != '\\') return false;
    size_t length = 1;
    while (is_blank(peek(length))) ++length;
    if (!is_newline(peek(length))) return false;
    at_ = std::min(source_.size(), at_ + length + (peek(length) == '\r' && peek(length + 1) == '\n' ? 2 : 1));
    return true;
  }

  bool skip_space() {
    if (is_blank(peek())) {
      ++at_;
    } else if (peek() == '/' && peek(1) == '*') {
      skip_past("*/", at_ + 2);
    } else if (peek() == '/' && peek(1) == '/') {
      while (!is_newline(peek())) {
        if (!skip_splice()) ++at_;
      }
    } else {
      return skip_splice();
    }
    return true;
  }

  /// One that is not closed ends with its line, like an apostrophe in the text of an `#error`.
  void skip_quoted(char close, bool has_escapes) {
    for (++at_; !is_newline(peek());) {
      if (skip_splice()) continue;
      const char c = source_[at_++];
      if (c == close) return;
      if (c == '\\' && has_escapes && !skip_splice()) ++at_;
    }
  }

  bool skip_raw_string(std::string_view prefix) {
    if (peek() != '"' || !(prefix == "R" || prefix == "LR" || prefix == "uR" || prefix == "UR" || prefix == "u8R")) {
      return false;
    }
    const size_t length = source_.substr(at_ + 1, kLongestRawDelimiter + 1).find('(');
    if (length == std::string_view::npos) return false;
    skip_past(')' + std::string(source_.substr(at_ + 1, length)) + '"', at_ + length + 2);
    return true;
  }

  bool expects_header_name() const {
    const size_t count = tokens_.size();
    return directive_ != 0 && count == directive_start_ + 2 && tokens_.back() == "include";
  }

  TokenKind skip_token() {
    const size_t begin = at_;
    const char first = peek();
    if ((first == '<' || first == '"') && expects_header_name()) {
      skip_quoted(first == '<' ? '>' : '"', false);
      return TokenKind::HeaderName;
    }
    if (first == '"' || first == '\'') {
      skip_quoted(first, true);
      return TokenKind::Literal;
    }
    if (is_digit(first)) {
      while (is_word_part(peek()) || peek() == '.' || (peek() == '\'' && is_word_part(peek(1)))) ++at_;
      return TokenKind::Number;
    }
    if (is_word_part(first)) {
      while (is_word_part(peek())) ++at_;
      return skip_raw_string(source_.substr(begin, at_ - begin)) ? TokenKind::Literal : TokenKind::Word;
    }
    at_ += first == ':' && peek(1) == ':' ? 2 : 1;
    return TokenKind::Punctuation;
  }

  void add_token() {
    if (starts_line_ && peek() == '#') {
      directive_ = ++directives_;
      directive_start_ = tokens_.size();
    }
    starts_line_ = false;
    const size_t begin = at_;
    for (; counted_ < begin; ++counted_) {
      line_ += source_[counted_] == '\n' || (source_[counted_] == '\r' && source_[counted_ + 1] != '\n');
    }
    const TokenKind kind = skip_token();
    tokens_.push_back({kind, source_.substr(begin, at_ - begin), line_, directive_});
  }

  std::string_view source_;
  std::vector<Token> tokens_;
  size_t at_ = 0;
  size_t counted_ = 0;  ///< `line_` is the line of this byte.
  int line_ = 1;
  bool starts_line_ = true;
  int directives_ = 0;
  int directive_ = 0;
  size_t directive_start_ = 0;
};

std::vector<Token> tokens_of(std::string_view source, std::string_view path) {
  if (source.size() > kMaxSourceBytes) {
    fail(Code::NotImplemented, {path, 1},
         cat("this source file has ", with_commas(std::ssize(source)), " bytes, and the limit is ",
             kMaxSourceBytes >> 20, " MiB"),
         "split it, or pass large tables to the kernel as tensors");
  }
  return Lexer(source).run();
}

}  // namespace

Tokens::Tokens(std::string_view source, std::string_view path)
    : path_(intern_path(path)),
      source_(source.substr(source.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0)),
      tokens_(tokens_of(source_, path_)),
      looks_left_(kLooksPerFile + kLooksPerToken * size() + std::ssize(source_)) {}

void Tokens::give_up(int index) const {
  fail(Code::NotImplemented, loc(index), "this source file takes too long to read",
       "look for thousands of brackets that are nested or never closed, or of repeated attributes");
}

std::string_view Tokens::directive_at(int index) const {
  const int directive = (*this)[index].directive;
  const bool starts = directive != 0 && (*this)[index - 1].directive != directive;
  return starts && (*this)[index + 1].directive == directive ? tokens_[index + 1].text : std::string_view();
}

int Tokens::after(int index) const {
  const int directive = (*this)[index].directive;
  int next = index + 1;
  while (directive == 0 && (*this)[next].directive != 0) ++next;
  return index >= 0 && next < size() && tokens_[next].directive == directive ? next : size();
}

int Tokens::before(int index) const {
  const int directive = (*this)[index].directive;
  int previous = index - 1;
  while (directive == 0 && (*this)[previous].directive != 0) --previous;
  return index < size() && previous >= 0 && tokens_[previous].directive == directive ? previous : -1;
}

std::optional<int> Tokens::partner(int bracket) const {
  const Token start = (*this)[bracket];
  const bool angled = is_one_of(start, "<>");
  const bool forwards = start == "<" || is_one_of(start, kOpeners);
  if (!angled && !forwards && !is_one_of(start, kClosers)) return std::nullopt;

  int depth = 0;
  int angles = 0;
  for (int at = bracket; at >= 0 && at < size(); at = forwards ? after(at) : before(at)) {
    const Token token = (*this)[at];
    depth += is_one_of(token, forwards ? kOpeners : kClosers) - is_one_of(token, forwards ? kClosers : kOpeners);
    if (angled && (depth < 0 || token == ";" || std::abs(at - bracket) > kLongestAngleBrackets)) break;
    if (angled && depth == 0 && is_one_of(token, "<>")) angles += token.text == start.text ? 1 : -1;
    if (depth == 0 && angles == 0) return at;
  }
  return std::nullopt;
}

std::vector<Range> Tokens::items(int open, int close) const {
  std::vector<Range> found;
  int begin = after(open);
  for (int at = begin; at < close; at = after(at)) {
    if (tokens_[at] == ",") {
      found.push_back({begin, at});
      begin = after(at);
    } else if (tokens_[at] == "<" || is_one_of(tokens_[at], kOpeners)) {
      if (const std::optional<int> end = partner(at); end && *end < close) at = *end;
    }
  }
  if (begin < close) found.push_back({begin, close});
  return found;
}

std::string Tokens::spell(Range range) const {
  std::string text;
  const char* previous_end = nullptr;
  for (int at = range.begin; at < range.end; at = after(at)) {
    const std::string_view piece = tokens_[at].text;
    pay(at, piece.size());
    if (previous_end != nullptr && previous_end != piece.data()) text += ' ';
    text += piece;
    previous_end = piece.data() + piece.size();
  }
  std::erase_if(text, is_newline);
  return text;
}

}  // namespace jumar::driver
