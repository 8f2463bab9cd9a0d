/// The diffs that a language model writes: blocks of `<<<< path`, the old text, `====`, the new text and `>>>>`.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

namespace jumar::tune {

/// Each block searches its whole file, so their number bounds the time.
inline constexpr int kMaxDiffBlocks = 256;
inline constexpr int kMaxDiffBytes = 4 << 20;

/// Each file's bytes, by its path in the operator's folder.
using Files = std::map<std::string, std::string>;

/// Its message is written for the author of the diff.
struct BadDiff : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// Applies every block in turn, or throws BadDiff. Bytes outside a match stay as they are.
Files apply_diff(Files files, std::string_view diff);

/// `text`, which has only `\n`, with the line ends that `file` has.
std::string with_line_ends_of(std::string_view file, std::string_view text);

}  // namespace jumar::tune
