/// The terms by which English and Chinese text about kernels is searched.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jumar::tune {

struct Terms {
  /// English stems, the parts of identifiers, and pairs of Chinese characters; without words that say nothing.
  std::vector<std::string> words;
  /// Rows of the glossary, so the same whichever language or synonym the text uses.
  std::vector<int> notions;
};

/// `text` is UTF-8; any other bytes only separate words.
Terms terms_of(std::string_view text);

}  // namespace jumar::tune
