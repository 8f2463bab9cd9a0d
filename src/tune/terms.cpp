#include "tune/terms.h"

#include <algorithm>
#include <cstdint>
#include <unordered_map>

#include "support/text.h"
#include "tune/glossary.h"

namespace jumar::tune {
namespace {

constexpr std::string_view kEmptyWords =
    " about after all also an and any are as ascend ascendc at auto be because been before but by can const could do "
    "does each for from has have how if in into is it its may me more most much my no not of on one only or other our "
    "should so some such than that the their them then there these they this those to too us very was we were what "
    "when where which while who why will with would you your ";
constexpr std::string_view kEmptyCharacters = "的了是在和与及或把被就都也而这那其之我你他它们吗呢很";

bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_alphanumeric(char c) { return is_lower(c) || is_upper(c) || is_digit(c); }

/// Takes one character off `text`. Only those of one or three bytes matter here, so any other byte gives a space.
char32_t take_character(std::string_view& text) {
  const auto byte = [&](size_t i) -> char32_t { return i < text.size() ? static_cast<uint8_t>(text[i]) : 0; };
  const bool has_three = (byte(0) & 0xf0) == 0xe0 && (byte(1) & 0xc0) == 0x80 && (byte(2) & 0xc0) == 0x80;
  const char32_t code = has_three        ? (byte(0) & 0x0f) << 12 | (byte(1) & 0x3f) << 6 | (byte(2) & 0x3f)
                        : byte(0) < 0x80 ? byte(0)
                                         : ' ';
  text.remove_prefix(has_three ? 3 : 1);
  const bool is_full_width = code >= U'！' && code <= U'～';
  return is_full_width ? code - U'！' + '!' : code;
}

/// One word or identifier, or one Chinese character. Punctuation that ends a phrase is an empty one.
struct Token {
  std::string text;
  bool is_chinese = false;
  bool ends_at_underscore = false;
};

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  bool in_word = false;
  while (!text.empty()) {
    const std::string_view before = text;
    const char32_t code = take_character(text);
    const bool is_letter = code < 0x80 && is_alphanumeric(static_cast<char>(code));
    if (is_letter) {
      if (!in_word) tokens.emplace_back();
      tokens.back().text += static_cast<char>(code);
    } else if (code >= 0x3400 && code <= 0x9fff) {
      tokens.push_back({std::string(before.substr(0, 3)), true});
    } else if (std::u32string_view(U" \t\r\n_-/`").find(code) == std::u32string_view::npos) {
      tokens.emplace_back();
    }
    if (in_word && code == '_') tokens.back().ends_at_underscore = true;
    in_word = is_letter;
  }
  return tokens;
}

std::string lowered(std::string_view word) {
  std::string out(word);
  for (char& c : out) c = is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  return out;
}

/// The same for a word's plural, its tenses, and its British and American spellings.
std::string stem_of(std::string_view written) {
  constexpr size_t kShortestStem = 3;
  std::string word = lowered(written);
  const auto swap_ending = [&](std::string_view ending, std::string_view with = "") {
    if (!word.ends_with(ending) || word.size() - ending.size() + with.size() < kShortestStem) return false;
    word.replace(word.size() - ending.size(), ending.size(), with);
    return true;
  };
  if (!swap_ending("ies", "y") && !swap_ending("ied", "y") && !word.ends_with("ss")) swap_ending("s");
  if (swap_ending("ing") || swap_ending("ed")) {
    const char last = word.back();
    if (last == word[word.size() - 2] && last != 'l' && last != 's' && last != 'd') word.pop_back();
  }
  swap_ending("e");
  if (!swap_ending("ization", "is") && !swap_ending("isation", "is")) swap_ending("iz", "is");
  return word;
}

void add_word(std::string_view word, std::vector<std::string>& words) {
  const bool is_empty = kEmptyWords.find(cat(' ', lowered(word), ' ')) != std::string_view::npos;
  if (word.size() > 1 && !is_empty && !std::ranges::all_of(word, is_digit)) words.push_back(stem_of(word));
}

/// `DataCopyPad` also gives data, copy and pad.
void add_identifier(std::string_view name, std::vector<std::string>& words) {
  add_word(name, words);
  size_t start = 0;
  for (size_t i = 1; i < name.size(); ++i) {
    if (!is_lower(name[i - 1]) || !is_upper(name[i])) continue;
    add_word(name.substr(start, i - start), words);
    start = i;
  }
  if (start > 0) add_word(name.substr(start), words);
}

bool says_something_in_chinese(const Token& token) {
  return token.is_chinese && kEmptyCharacters.find(token.text) == std::string_view::npos;
}

constexpr int kOnlyAStart = -1;

/// Each name of the glossary as its stems, each followed by a space, and every start of such a name.
std::unordered_map<std::string, int> index_names() {
  std::unordered_map<std::string, int> notions;
  int notion = 0;
  for (const Notion& row : glossary()) {
    std::string phrase;
    for (const Token& token : tokens_of(cat(row.names, ','))) {
      if (token.text.empty()) {
        notions[phrase] = notion;
        phrase.clear();
      } else {
        phrase += cat(stem_of(token.text), ' ');
        notions.try_emplace(phrase, kOnlyAStart);
      }
    }
    ++notion;
  }
  return notions;
}

void add_notions_starting(std::span<const Token> tokens, std::vector<int>& found) {
  static const std::unordered_map<std::string, int> notions = index_names();
  std::string phrase;
  for (const Token& token : tokens) {
    phrase += cat(stem_of(token.text), ' ');
    const auto match = notions.find(phrase);
    if (match == notions.end()) return;
    if (match->second != kOnlyAStart) found.push_back(match->second);
  }
}

}  // namespace

Terms terms_of(std::string_view text) {
  const std::vector<Token> tokens = tokens_of(text);
  Terms terms;
  for (size_t i = 0; i < tokens.size(); ++i) {
    add_notions_starting(std::span(tokens).subspan(i), terms.notions);
    if (!tokens[i].is_chinese) {
      add_identifier(tokens[i].text, terms.words);
      // In PIPE_V and V_S, the single letters are what matters.
      if (i > 0 && tokens[i - 1].ends_at_underscore)
        terms.words.push_back(lowered(cat(tokens[i - 1].text, '_', tokens[i].text)));
    } else if (i > 0 && says_something_in_chinese(tokens[i - 1]) && says_something_in_chinese(tokens[i])) {
      terms.words.push_back(tokens[i - 1].text + tokens[i].text);
    }
  }
  return terms;
}

}  // namespace jumar::tune
