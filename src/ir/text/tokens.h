#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/source_loc.h"

namespace jumar::ir::text {

inline constexpr int kMaxTextBytes = 16 << 20;
/// The printer repeats names that the text need not, such as those in the shape of a region.
inline constexpr int kMaxNameBytes = 4096;

/// A Name has a sigil and a Word has none. There is no Newline inside round or square brackets.
enum class TokenKind : uint8_t { Word, Name, Number, String, Punctuation, Newline, End };

struct Token {
  TokenKind kind = TokenKind::End;
  std::string_view text;  ///< As written.
  std::string value;      ///< A String unescaped; a Name without its sigil, quotes and serial number.
  SourceLoc loc;
};

[[noreturn]] void reject(const Token& token, std::string message, std::string help = {});
[[noreturn]] void exceeds_limit(const Token& token, std::string message, std::string help);

/// The tokens of a text, and a position among them. All faults are thrown as DiagnosticError.
class Tokens {
 public:
  /// `text` must outlive this. Checks and drops its version line.
  Tokens(std::string_view text, std::string_view file);

  const Token& peek() const { return tokens_[position_]; }
  const Token& next() { return peek().kind == TokenKind::End ? peek() : tokens_[position_++]; }
  bool at(TokenKind kind) const { return peek().kind == kind; }
  bool at(std::string_view text) const { return peek().text == text; }
  bool accept(std::string_view text);
  void expect(std::string_view text);
  const Token& expect(TokenKind kind, std::string_view what);
  [[noreturn]] void unexpected(std::string_view wanted, std::string help = {}) const;
  void skip_newlines();

  size_t position() const { return position_; }
  void seek(size_t position) { position_ = position; }
  /// From `first` to the last token taken, as far as they share a line.
  SourceLoc since(const Token& first) const;

 private:
  std::vector<Token> tokens_;
  size_t position_ = 0;
};

}  // namespace jumar::ir::text
