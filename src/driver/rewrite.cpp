#include "driver/rewrite.h"

#include "driver/edits.h"
#include "driver/outline.h"
#include "driver/specializations.h"
#include "support/text.h"

namespace jumar::driver {
namespace {

class Rewriter {
 public:
  Rewriter(std::string_view source, std::string_view path, std::span<const std::string> includes)
      : tokens_(source, path), includes_(includes) {}

  std::string run() {
    for (int at = 0; at < tokens_.size(); ++at) {
      if (tokens_[at].kind == TokenKind::HeaderName) redirect_include(at);
      if (tokens_[at] == "[") drop_bracket_attribute(at);
      if (are_three(at, "<")) rewrite_launch(at);
      if (const std::optional<KernelSyntax> kernel = kernel_at(tokens_, at)) rewrite_kernel(*kernel);
      if (tokens_[at] == "__ubuf__") place_arrays(at);
      if (tokens_[at] == "assert") keep_assertion_message(at);
      drop_kernel_attribute(at);
    }
    constrain_member_specializations(tokens_, edits_);
    return edits_.apply();
  }

 private:
  bool are_three(int at, std::string_view mark) const {
    return tokens_[at] == mark && tokens_[at + 1] == mark && tokens_[at + 2] == mark;
  }

  void redirect_include(int at) {
    if (includes_.empty()) return;
    if (!includes_.front().empty()) edits_.replace(at, cat('"', includes_.front(), '"'));
    includes_ = includes_.subspan(1);
  }

  /// `[aicore]` and `[host, aicore]`. Unlike a subscript, they come before a name, or end a macro.
  void drop_bracket_attribute(int open) {
    int close = open;
    bool names_device = false;
    do {
      close = tokens_.after(close);
      if (tokens_[close] != "aicore" && tokens_[close] != "host") return;
      names_device |= tokens_[close] == "aicore";
      close = tokens_.after(close);
    } while (tokens_[close] == ",");
    const Token next = tokens_[tokens_.after(close)];
    const bool declares = next.is_word() || next == "~" || next == "::" || next.kind == TokenKind::None;
    if (tokens_[close] == "]" && names_device && declares) edits_.erase({open, close + 1});
  }

  /// The outline has read these.
  void drop_kernel_attribute(int at) {
    const Token token = tokens_[at];
    if (token.directive != 0 && tokens_[at - 1] != "#" && !tokens_.directive_at(at - 2).empty()) return;
    if (tokens_[at - 1] == "defined" || tokens_[at - 2] == "defined") return;
    if (token == "__vector__" || token == "__cube__" || token == "__kfc_workspace__") edits_.replace(at, "");
    if ((token == "__mix__" || token == "__schedmode__") && tokens_[at + 1] == "(") {
      if (const std::optional<int> close = tokens_.partner(at + 1)) edits_.erase({at, *close + 1});
    }
  }

  /// The vendor's `assert` may go on with a format and its values, which the C library's refuses.
  void keep_assertion_message(int at) {
    const std::optional<int> close = tokens_[at + 1] == "(" ? tokens_.partner(at + 1) : std::nullopt;
    if (!close || tokens_[at - 1] == "define") return;
    const std::vector<Range> arguments = tokens_.items(at + 1, *close);
    if (arguments.size() > 1 && tokens_[arguments[1].begin].kind == TokenKind::Literal) {
      edits_.replace(at, "ascendc_assert");
    }
  }

  bool is_in_function(int at) const {
    for (at = tokens_.before(at); at >= 0; at = tokens_.before(at)) {
      if (tokens_[at] == "}") {
        at = tokens_.partner(at).value_or(-1);
      } else if (tokens_[at] == "{") {
        const Token head = tokens_[tokens_.before(at)];
        if (head == "const" || head == "noexcept" || head == "else" || head == "do" || head == ")") return true;
        const bool is_nested_block = head == "{" || head == "}" || head == ";" || head == ":";
        if (!is_nested_block && !head.text.starts_with("ASCEND_IS_") && !head.text.starts_with("ASC_IS_")) return false;
      }
    }
    return false;
  }

  /// `__ubuf__ T a[8], b[8];` declares references to arrays that the run-time library places.
  void place_arrays(int qualifier) {
    int name = qualifier;
    while (tokens_[name + 1].is_word() || tokens_[name + 1] == "::") ++name;
    std::vector<Range> declarators;
    for (int end = name; tokens_[name].is_word() && tokens_[name + 1] == "["; name = end + 1) {
      for (end = name + 1; tokens_[end] == "[" && tokens_[end + 1] != "]";) {
        end = tokens_.partner(end).value_or(tokens_.size()) + 1;
      }
      declarators.push_back({name, end});
      if (tokens_[end] != ",") break;
    }
    if (declarators.empty() || tokens_[declarators.back().end] != ";" || !is_in_function(qualifier)) return;
    if (tokens_[qualifier - 1] == "static") edits_.replace(qualifier - 1, "");  // each core has its own
    for (const Range declarator : declarators) {
      edits_.insert_before(declarator.begin, "(&");
      edits_.insert_after(declarator.begin, ")");
      edits_.insert_after(declarator.end - 1, " = ::jumar::abi::UbArray()");
    }
  }

  void rewrite_kernel(const KernelSyntax& kernel) {
    // With C++ linkage, a kernel named `sqrt` or `select` is one more overload.
    for (int at = kernel.begin; at < kernel.name; ++at) {
      if (tokens_[at] == "extern" && tokens_[at + 1] == "\"C\"") edits_.erase({at, at + 2});
    }
    if (!kernel.body) return;
    for (const Range parameter : tokens_.items(kernel.open, kernel.close)) {
      const std::string_view name = parameter_name(tokens_, parameter);
      for (int at = parameter.begin; at < parameter.end && !name.empty(); ++at) {
        if (tokens_[at] != "__kfc_workspace__") continue;
        edits_.insert_after(*kernel.body, cat("::AscendC::SetSysWorkspaceForce((GM_ADDR)", name, ");"));
        break;
      }
    }
  }

  /// Where the expression that names the kernel starts.
  std::optional<int> callee_before(int open) const {
    int at = tokens_.before(open);
    if (tokens_[at] == ")") return tokens_.partner(at);
    while (true) {
      if (tokens_[at] == ">") at = tokens_.before(tokens_.partner(at).value_or(-1));
      if (!tokens_[at].is_word() || tokens_[at] == "operator") return std::nullopt;
      const int previous = tokens_.before(at);
      if (tokens_[previous] == "#" && tokens_[previous - 1] == "#") {
        at = tokens_.before(previous - 1);
        continue;
      }
      if (tokens_[previous] != "::") return at;
      const Token scope = tokens_[tokens_.before(previous)];
      const bool is_keyword = scope == "return" || scope == "else" || scope == "do";
      if (is_keyword || (!scope.is_word() && scope != ">")) return previous;
      at = tokens_.before(previous);
    }
  }

  /// The first of the three that end the launch's configuration.
  std::optional<int> configuration_end(int open) const {
    for (int at = tokens_.after(open + 2); at < tokens_.size() && tokens_[at] != ";"; at = tokens_.after(at)) {
      if (are_three(at, ">") && tokens_[tokens_.after(at + 2)] == "(") return at;
      if (are_three(at, "<")) break;
      if (tokens_[at] == "(" || tokens_[at] == "[" || tokens_[at] == "{") {
        at = tokens_.partner(at).value_or(tokens_.size());
      }
    }
    return std::nullopt;
  }

  /// `kernel<<<configuration>>>(arguments)` becomes `JUMAR_LAUNCH(kernel)(configuration)(arguments)`. A macro passes
  /// the kernel's name on even if another macro has pasted it together.
  void rewrite_launch(int open) {
    const std::optional<int> callee = callee_before(open);
    const std::optional<int> close = callee ? configuration_end(open) : std::nullopt;
    if (!close) return;
    edits_.insert_before(*callee, " JUMAR_LAUNCH(");
    edits_.replace(open, ")");
    edits_.replace(open + 1, "");
    edits_.replace(open + 2, "(");
    edits_.replace(*close, ")");
    edits_.erase({*close + 1, *close + 3});
  }

  Tokens tokens_;
  Edits edits_{tokens_};
  std::span<const std::string> includes_;
};

}  // namespace

std::string rewrite(std::string_view source, std::string_view path, std::span<const std::string> includes) {
  return cat("#line 1 ", string_literal(path), '\n', Rewriter(source, path, includes).run());
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char c : text) {
    if (c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?') {
      literal += static_cast<char>(c);
    } else {
      literal += cat('\\', c >> 6, (c >> 3) & 7, c & 7);
    }
  }
  return literal + '"';
}

}  // namespace jumar::driver
