#include "tune/diff.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "support/text.h"

namespace jumar::tune {
namespace {

constexpr std::string_view kBlanks = " \t\r\f\v";
constexpr auto kNowhere = std::string_view::npos;
constexpr size_t kMostMatches = 20;  // that are counted

using Lines = std::vector<std::string_view>;

struct Block {
  int line = 0;  ///< Of its first marker.
  std::string_view path;
  Lines old_lines;
  std::optional<Lines> new_lines;
};

struct Match {
  size_t begin;
  size_t end;
};

std::string_view trimmed(std::string_view text, std::string_view marks = kBlanks) {
  const size_t begin = text.find_first_not_of(marks);
  return begin == kNowhere ? text.substr(0, 0) : text.substr(begin, text.find_last_not_of(marks) + 1 - begin);
}

/// Without their ends.
Lines lines_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    lines.push_back(text.substr(0, end - (end > 0 && text[end - 1] == '\r' ? 1 : 0)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

[[noreturn]] void reject(const Block& block, std::string_view fault) {
  throw BadDiff(cat("the block at line ", block.line, " of the diff ", fault));
}

std::vector<Block> parse(std::string_view diff) {
  if (diff.size() > kMaxDiffBytes) {
    throw BadDiff(cat("the diff is longer than ", kMaxDiffBytes >> 20, " MiB: quote only the lines that change"));
  }
  std::vector<Block> blocks;
  bool is_open = false;
  int number = 0;
  for (const std::string_view line : lines_of(diff)) {
    ++number;
    const std::string_view bare = trimmed(line);
    if (bare == "<<<<" || bare.starts_with("<<<< ") || bare.starts_with("<<<<\t")) {
      if (is_open) break;
      if (blocks.size() == kMaxDiffBlocks) {
        throw BadDiff(cat("the diff has more than ", kMaxDiffBlocks, " blocks: join those that are close together"));
      }
      blocks.push_back({.line = number, .path = trimmed(bare.substr(4), " \t`\"'")});
      is_open = true;
    } else if (is_open && bare == "====") {
      if (blocks.back().new_lines) reject(blocks.back(), "has two `====` lines");
      blocks.back().new_lines.emplace();
    } else if (is_open && bare == ">>>>") {
      if (!blocks.back().new_lines) reject(blocks.back(), "has no `====` line between the old text and the new");
      is_open = false;
    } else if (is_open) {
      Block& block = blocks.back();
      (block.new_lines ? *block.new_lines : block.old_lines).push_back(line);
    }
  }
  if (is_open) reject(blocks.back(), "is not closed by a `>>>>` line");
  if (blocks.empty()) throw BadDiff("the diff has no block: each starts with a line of four `<`, a space and a path");
  return blocks;
}

std::string& file_of(const Block& block, Files& files) {
  std::string path(block.path);
  std::ranges::replace(path, '\\', '/');
  size_t start = 0;
  while (path.compare(start, 2, "./") == 0) start += 2;
  path.erase(0, start);
  if (path.empty()) reject(block, "names no file after `<<<<`");
  if (path.starts_with('/') || cat('/', path, '/').find("/../") != kNowhere)
    reject(block, cat("names `", block.path, "`, which leaves the operator's folder"));
  const auto found = files.find(path);
  if (found == files.end()) {
    const std::string known = join(files, ", ", [](const auto& file) { return file.first; });
    reject(block, cat("names `", block.path, "`, which is none of the operator's files: ", known));
  }
  return found->second;
}

/// Where `part` starts in `text`, up to kMostMatches times. Unlike `find`, `memmem` takes linear time for any text.
std::vector<size_t> places_of(std::string_view part, std::string_view text) {
  std::vector<size_t> places;
  for (size_t from = 0; places.size() < kMostMatches; from = places.back() + 1) {
    const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
    if (found == nullptr) break;
    places.push_back(static_cast<const char*>(found) - text.data());
  }
  return places;
}

std::vector<Match> exact_matches(std::string_view file, std::string_view old) {
  std::string plain;
  std::vector<size_t> offsets;  // in the file, of each byte of `plain`
  for (size_t at = 0; at < file.size(); ++at) {
    offsets.push_back(at);
    if (file.substr(at, 2) == "\r\n") ++at;
    plain += file[at];
  }
  offsets.push_back(file.size());
  std::vector<Match> matches;
  for (const size_t at : places_of(old, plain)) matches.push_back({offsets[at], offsets[at + old.size()]});
  return matches;
}

std::string collapsed(std::string_view line) {
  std::string words;
  for (const char c : trimmed(line)) {
    if (kBlanks.find(c) == kNowhere) {
      words += c;
    } else if (!words.ends_with(' ')) {
      words += ' ';
    }
  }
  return words;
}

/// The lines that are not blank, each collapsed and between line ends.
struct Collapsed {
  std::string text = "\n";
  std::vector<size_t> starts;  ///< In `text`, of the line end before each line.
  Lines lines;                 ///< As they were.

  explicit Collapsed(const Lines& all) {
    for (const std::string_view line : all) {
      if (trimmed(line).empty()) continue;
      starts.push_back(text.size() - 1);
      lines.push_back(line);
      text += collapsed(line) + '\n';
    }
  }
};

std::vector<Match> loose_matches(std::string_view file, const Lines& old_lines) {
  const Collapsed whole(lines_of(file));
  const Collapsed old(old_lines);
  std::vector<Match> matches;
  for (const size_t at : places_of(old.text, whole.text)) {
    const size_t index = std::ranges::lower_bound(whole.starts, at) - whole.starts.begin();
    const std::string_view first = whole.lines[index];
    const std::string_view last = whole.lines[index + old.lines.size() - 1];
    matches.push_back({static_cast<size_t>(first.data() - file.data()),
                       static_cast<size_t>(last.data() + last.size() - file.data())});
  }
  return matches;
}

void apply(const Block& block, std::string& file) {
  if (trimmed(join(block.old_lines, "")).empty()) reject(block, "has no old text: quote the lines to replace");
  std::vector<Match> matches = exact_matches(file, join(block.old_lines, "\n"));
  const size_t exact = matches.size();
  if (exact != 1) matches = loose_matches(file, block.old_lines);
  if (const size_t count = std::max(exact, matches.size()); matches.size() != 1) {
    reject(block, count == 0 ? cat("matches nothing in ", block.path, ": quote the old text as it is there")
                             : cat("matches ", count, count == kMostMatches ? " or more" : "", " places in ",
                                   block.path, ": quote more lines"));
  }
  auto [begin, end] = matches.front();
  const Lines new_lines = block.new_lines.value_or(Lines());
  if (new_lines.empty() && (begin == 0 || file[begin - 1] == '\n')) {
    for (const char line_end : {'\r', '\n'}) end += file[end] == line_end ? 1 : 0;
  }
  file.replace(begin, end - begin, with_line_ends_of(file, join(new_lines, "\n")));
}

}  // namespace

Files apply_diff(Files files, std::string_view diff) {
  for (const Block& block : parse(diff)) apply(block, file_of(block, files));
  return files;
}

std::string with_line_ends_of(std::string_view file, std::string_view text) {
  const bool has_crlf = file.substr(0, file.find('\n')).ends_with('\r');
  std::string converted;
  for (const char c : text) {
    if (c == '\n' && has_crlf && !converted.ends_with('\r')) converted += '\r';
    converted += c;
  }
  return converted;
}

}  // namespace jumar::tune
