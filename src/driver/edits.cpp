#include "driver/edits.h"

#include <algorithm>

namespace jumar::driver {

void Edits::replace(int token, std::string text) {
  if (!is_replaced_[token]) edits_.push_back({token, Place::Instead, std::move(text)});
  is_replaced_[token] = true;
}

void Edits::erase(Range range) {
  for (int at = range.begin; at < range.end; at = tokens_.after(at)) replace(at, "");
}

std::string Edits::apply() {
  std::stable_sort(edits_.begin(), edits_.end(), [](const Edit& a, const Edit& b) {
    return std::pair(a.token, a.place) < std::pair(b.token, b.place);
  });
  const std::string_view source = tokens_.source();
  std::string result;
  size_t copied = 0;
  for (const Edit& edit : edits_) {
    const std::string_view token = tokens_[edit.token].text;
    const size_t begin = token.data() - source.data();
    const size_t at = edit.place == Place::After ? begin + token.size() : begin;
    if (at < copied || token.find_first_of("\r\n") != std::string_view::npos) continue;
    result += source.substr(copied, at - copied);
    result += edit.text;
    copied = at;
    if (edit.place != Place::Instead) continue;
    result.append(token.size() - std::min(token.size(), edit.text.size()), ' ');
    copied += token.size();
  }
  return result += source.substr(copied);
}

}  // namespace jumar::driver
