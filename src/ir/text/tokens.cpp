#include "ir/text/tokens.h"

#include <algorithm>
#include <charconv>

#include "ir/text/syntax.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace jumar::ir::text {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kPairs[] = {"->", ":+", "..", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
constexpr std::string_view kSingles = "+-*/%&|^~!<>=()[]{},:;";

class Lexer {
 public:
  Lexer(std::string_view text, std::string_view file) : text_(text), file_(intern_path(file)) {}

  std::vector<Token> run() && {
    if (text_.size() > kMaxTextBytes) {
      fail(Code::NotImplemented, {file_, 1},
           cat("this IR text has ", with_commas(std::ssize(text_)), " bytes, and the limit is ", kMaxTextBytes >> 20,
               " MiB"),
           "use loops in place of repeated statements, or split the kernel");
    }
    skip_blanks();
    while (here() == '\n') new_line();
    if (rest().starts_with(kVersionWord)) version();
    std::vector<Token> tokens;
    while (tokens.empty() || tokens.back().kind != TokenKind::End) {
      while (here() == '\n' && open_brackets_ > 0) new_line();
      start_ = at_;
      Token& token = tokens.emplace_back();
      token.kind = scan(token.value);
      token.text = text_.substr(start_, at_ - start_);
      token.loc = loc();
      token.kind == TokenKind::Newline ? new_line() : skip_blanks();
    }
    return tokens;
  }

 private:
  std::string_view rest() const { return text_.substr(at_); }
  char here(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  bool digit(size_t ahead = 0) const { return here(ahead) >= '0' && here(ahead) <= '9'; }
  void skip(std::string_view set) { at_ = std::min(text_.find_first_not_of(set, at_), text_.size()); }

  SourceLoc loc() const {
    const auto column = [&](size_t offset) { return static_cast<int>(offset - line_start_) + 1; };
    return {file_, line_, column(start_), column(std::max(at_, start_ + 1))};
  }
  [[noreturn]] void error(std::string message, std::string help = {}) const {
    fail(Code::InvalidKernel, loc(), std::move(message), std::move(help));
  }

  void skip_blanks() {
    skip(" \t\r");
    if (rest().starts_with("//")) at_ = std::min(text_.find('\n', at_), text_.size());
  }

  void new_line() {
    ++line_;
    line_start_ = ++at_;
    skip_blanks();
  }

  /// Read before all else, since a newer text may not even divide into our tokens.
  void version() {
    at_ += kVersionWord.size();
    skip_blanks();
    start_ = at_;
    skip(kDigits);
    const std::string_view number = text_.substr(start_, at_ - start_);
    if (number.empty() || number[0] == '0') error(cat("expected a version number after `", kVersionWord, '`'));
    if (number != cat(kVersion)) {
      error(cat("this is version ", number, " of the IR text, and this Jumar reads only version ", kVersion),
            "upgrade Jumar, or print the kernel again with this one");
    }
    skip_blanks();
  }

  TokenKind scan(std::string& value) {
    if (rest().empty()) return TokenKind::End;
    if (here() == '\n') return TokenKind::Newline;
    if (here() == '"') {
      value = string();
      return TokenKind::String;
    }
    if (digit()) return number();
    if (const size_t length = bare_name_length(rest()); length > 0) {
      at_ += length;
      return TokenKind::Word;
    }
    const bool sigil = here() == '%' || here() == '$' || here() == '@';
    if (sigil && (here(1) == '"' || bare_name_length(rest().substr(1)) > 0)) {
      ++at_;
      value = name();
      if (value.size() > kMaxNameBytes) {
        fail(Code::NotImplemented, loc(), cat("this name is longer than ", with_commas(kMaxNameBytes), " bytes"),
             "shorten it");
      }
      return TokenKind::Name;
    }
    return punctuation();
  }

  std::string name() {
    if (here() != '"') {
      const std::string_view bare = rest().substr(0, bare_name_length(rest()));
      at_ += bare.size();
      return std::string(without_serial(bare));
    }
    std::string value = string();
    if (here() == '.' && digit(1)) {
      ++at_;
      skip(kDigits);
    }
    return value;
  }

  /// Takes all that could belong to a number and its dtype; the parser judges it.
  TokenKind number() {
    const bool hex = rest().starts_with("0x");
    while (true) {
      const bool signed_exponent = !hex && here() == 'e' && (here(1) == '+' || here(1) == '-') && digit(2);
      const size_t length = signed_exponent || (here() == '.' && digit(1)) ? 2 : name_character(rest());
      if (length == 0) return TokenKind::Number;
      at_ += length;
    }
  }

  std::string string() {
    std::string value;
    for (++at_; here() != '"'; ++at_) {
      if (rest().empty() || here() == '\n') error("this string has no closing quote");
      value += here() == '\\' ? escape() : here();
    }
    ++at_;
    return value;
  }

  char escape() {
    ++at_;
    if (here() == 'n') return '\n';
    if (here() == 't') return '\t';
    if (here() == '"' || here() == '\\') return here();
    const char hex[] = {here(1), here(2)};
    unsigned char byte = 0;
    if (here() != 'x' || std::from_chars(hex, std::end(hex), byte, 16).ptr != std::end(hex)) {
      error("unknown escape in this string", R"(the escapes are \n, \t, \", \\ and \x with two hex digits)");
    }
    at_ += 2;
    return static_cast<char>(byte);
  }

  TokenKind punctuation() {
    const bool is_pair = std::count(std::begin(kPairs), std::end(kPairs), rest().substr(0, 2)) > 0;
    if (!is_pair && kSingles.find(here()) == std::string_view::npos) {
      error(cat("unexpected character ", quoted(rest().substr(0, 1))));
    }
    if (here() == '(' || here() == '[') ++open_brackets_;
    if ((here() == ')' || here() == ']') && open_brackets_ > 0) --open_brackets_;
    at_ += is_pair ? 2 : 1;
    return TokenKind::Punctuation;
  }

  std::string_view text_;
  std::string_view file_;
  size_t at_ = 0;
  size_t start_ = 0;  ///< Of the token in hand.
  size_t line_start_ = 0;
  int line_ = 1;
  int open_brackets_ = 0;
};

}  // namespace

void reject(const Token& token, std::string message, std::string help) {
  fail(Code::InvalidKernel, token.loc, std::move(message), std::move(help));
}

void exceeds_limit(const Token& token, std::string message, std::string help) {
  fail(Code::NotImplemented, token.loc, std::move(message), std::move(help));
}

Tokens::Tokens(std::string_view text, std::string_view file) : tokens_(Lexer(text, file).run()) {}

bool Tokens::accept(std::string_view text) {
  if (!at(text)) return false;
  next();
  return true;
}

void Tokens::expect(std::string_view text) {
  if (!accept(text)) unexpected(cat('`', text, '`'));
}

const Token& Tokens::expect(TokenKind kind, std::string_view what) {
  if (!at(kind)) unexpected(what);
  return next();
}

void Tokens::unexpected(std::string_view wanted, std::string help) const {
  const std::string found = at(TokenKind::End)       ? "the end of the text"
                            : at(TokenKind::Newline) ? "the end of the line"
                                                     : cat('`', peek().text, '`');
  reject(peek(), cat("expected ", wanted, ", found ", found), std::move(help));
}

void Tokens::skip_newlines() {
  while (at(TokenKind::Newline)) next();
}

SourceLoc Tokens::since(const Token& first) const {
  SourceLoc loc = first.loc;
  const SourceLoc& last = tokens_[position_ - 1].loc;
  if (last.line == loc.line) loc.end_column = last.end_column;
  return loc;
}

}  // namespace jumar::ir::text
