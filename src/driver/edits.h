/// Changes to a source's tokens that leave everything on the line where it was.
#pragma once

#include <string>
#include <vector>

#include "driver/tokens.h"

namespace jumar::driver {

class Edits {
 public:
  explicit Edits(const Tokens& tokens) : tokens_(tokens), is_replaced_(tokens.size()) {}

  /// Texts must have no line breaks. A shorter replacement is padded, so that columns stay too. Of several
  /// replacements for one token, the first holds.
  void replace(int token, std::string text);
  void insert_before(int token, std::string text) { edits_.push_back({token, Place::Before, std::move(text)}); }
  void insert_after(int token, std::string text) { edits_.push_back({token, Place::After, std::move(text)}); }
  void erase(Range range);

  std::string apply();

 private:
  enum class Place : uint8_t { Before, Instead, After };
  struct Edit {
    int token;
    Place place;
    std::string text;
  };

  const Tokens& tokens_;
  std::vector<Edit> edits_;
  std::vector<bool> is_replaced_;
};

}  // namespace jumar::driver
