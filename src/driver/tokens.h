/// C++ source as tokens, before preprocessing. Any bytes are accepted, in any encoding that extends ASCII.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/source_loc.h"

namespace jumar::driver {

inline constexpr int kMaxSourceBytes = 16 << 20;

enum class TokenKind : uint8_t { None, Word, Number, Literal, HeaderName, Punctuation };

/// Punctuation is one character, or `::`.
struct Token {
  TokenKind kind = TokenKind::None;
  std::string_view text;
  int line = 0;
  int directive = 0;  ///< Which `#` line it is on, counted from 1; 0 for none.

  bool is_word() const { return kind == TokenKind::Word; }
  bool operator==(std::string_view other) const { return text == other; }
};

/// Indices of tokens.
struct Range {
  int begin = 0;
  int end = 0;

  bool empty() const { return begin >= end; }
};

/// Readers search back and forth, which for thousands of unmatched or nested brackets would take quadratic time. So
/// every look at a token is paid from a budget, and any method throws a DiagnosticError once that is spent.
class Tokens {
 public:
  /// `source` must outlive the tokens. `path` is for locations.
  explicit Tokens(std::string_view source, std::string_view path = {});

  /// Without its byte order mark.
  std::string_view source() const { return source_; }
  int size() const { return static_cast<int>(tokens_.size()); }
  /// A token of kind None if there is none at `index`.
  Token operator[](int index) const {
    if (index < 0 || index >= size()) return {};
    pay(index, 1 + tokens_[index].text.size() / 16);
    return tokens_[index];
  }
  SourceLoc loc(int index) const { return {path_, tokens_[index].line}; }

  /// The word after the `#`, if a directive starts at `index`.
  std::string_view directive_at(int index) const;
  /// The next token of the same directive, or the next one outside any; `size()` if there is none.
  int after(int index) const;
  /// Likewise backwards; -1 if there is none.
  int before(int index) const;

  /// The other bracket of the pair. Angle brackets count only outside other brackets.
  std::optional<int> partner(int bracket) const;
  /// The comma-separated items between a pair of brackets.
  std::vector<Range> items(int open, int close) const;
  /// On one line, without comments.
  std::string spell(Range range) const;

 private:
  void pay(int index, size_t looks) const {
    looks_left_ -= static_cast<int64_t>(looks);
    if (looks_left_ < 0) give_up(index);
  }
  [[noreturn]] void give_up(int index) const;

  std::string_view path_;
  std::string_view source_;
  std::vector<Token> tokens_;
  mutable int64_t looks_left_;
};

}  // namespace jumar::driver
