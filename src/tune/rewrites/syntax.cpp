#include "tune/rewrites/syntax.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "support/text.h"

namespace jumar::tune {

const Node& Node::none() {
  static const Node kNone;
  return kNone;
}

bool Node::is_loop() const {
  return is("for_statement") || is("while_statement") || is("do_statement") || is("for_range_loop");
}

std::string_view Node::text() const {
  return file_ != nullptr ? std::string_view(file_->text()).substr(begin(), end() - begin()) : "";
}

std::string Node::spelling() const {
  constexpr std::string_view kThis = "this->";
  std::string spelt(text());
  std::erase_if(spelt, [](unsigned char c) { return std::isspace(c) != 0; });
  for (size_t at = 0; (at = spelt.find(kThis, at)) != std::string::npos;) spelt.erase(at, kThis.size());
  return spelt;
}

std::string Node::place() const { return cat(file_->path(), ':', file_->line_at(begin())); }

bool Node::ran() const { return file_ != nullptr && file_->ran_between(begin(), end()); }

const Node& Node::operator[](std::string_view field) const {
  const auto found = std::ranges::find(children_, field, &Node::field);
  return found == children_.end() ? none() : **found;
}

const Node& Node::sibling(int distance) const {
  const Nodes& row = parent().children_;
  const auto index = std::ranges::find(row, this) - row.begin() + distance;
  return index >= 0 && index < std::ssize(row) ? *row[index] : none();
}

const Node& Node::enclosing(std::string_view kind) const {
  const Node* node = &parent();
  while (*node && !node->is(kind)) node = &node->parent();
  return *node;
}

bool Node::contains(const Node& other) const {
  return file_ != nullptr && file_ == other.file_ && this <= &other && &other < this + size_;
}

SourceFile::SourceFile(std::string path, std::string text, std::vector<SyntaxRow> rows,
                       const std::vector<int>& lines_run)
    : path_(std::move(path)), text_(std::move(text)), nodes_(rows.size()), line_starts_{0}, lines_run_(lines_run) {
  std::ranges::sort(lines_run_);
  for (int at = 0; at < std::ssize(text_); ++at) {
    if (text_[at] == '\n') line_starts_.push_back(at + 1);
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    Node& node = nodes_[i];
    node.row_ = std::move(rows[i]);
    node.file_ = this;
    if (node.row_.parent < 0) continue;
    node.parent_ = &nodes_.at(node.row_.parent);
    nodes_[node.row_.parent].children_.push_back(&node);
  }
  for (size_t i = nodes_.size(); i-- > 1;) nodes_[nodes_[i].row_.parent].size_ += nodes_[i].size_;
}

int SourceFile::line_at(int offset) const {
  return static_cast<int>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin());
}

bool SourceFile::ran_between(int begin, int end) const {
  const auto next = std::ranges::lower_bound(lines_run_, line_at(begin));
  return next != lines_run_.end() && *next <= line_at(end - 1);
}

namespace {

int line_start(const Node& node) { return static_cast<int>(node.file().text().rfind('\n', node.begin()) + 1); }

/// None if more than a comment follows on its line.
std::optional<int> line_end_after(const Node& node) {
  const std::string& text = node.file().text();
  const size_t end = std::min(text.find_first_of("\r\n", node.end()), text.size());
  const size_t next = text.find_first_not_of(" \t", node.end());
  return next >= end || text.compare(next, 2, "//") == 0 ? std::optional(static_cast<int>(end)) : std::nullopt;
}

}  // namespace

std::string indent_of(const Node& statement) {
  const std::string& text = statement.file().text();
  const int start = line_start(statement);
  return text.substr(start, text.find_first_not_of(" \t", start) - start);
}

std::string indent_step(const Node& statement) {
  const Node& block = statement.enclosing("compound_statement");
  const std::string inner = indent_of(statement);
  const std::string outer = block ? indent_of(block.parent()) : "";
  return inner.size() > outer.size() ? inner.substr(outer.size()) : "    ";
}

void Edits::replace(const Node& node, std::string text) {
  edits_.push_back({&node.file(), node.begin(), node.end(), std::move(text)});
}

void Edits::replace(const Node& statement, const std::vector<std::string>& lines) {
  const bool needs_braces = lines.size() != 1 && !statement.parent().is("compound_statement");
  replace(statement, needs_braces ? cat("{ ", join(lines, " "), " }") : join(lines, '\n' + indent_of(statement)));
}

void Edits::insert_before(const Node& statement, const std::vector<std::string>& lines) {
  const std::string gap = '\n' + indent_of(statement);
  edits_.push_back({&statement.file(), statement.begin(), statement.begin(), join(lines, gap) + gap});
}

void Edits::insert_after(const Node& statement, const std::vector<std::string>& lines) {
  const int end = line_end_after(statement).value_or(statement.end());
  const std::string gap = '\n' + indent_of(statement);
  edits_.push_back({&statement.file(), end, end, gap + join(lines, gap)});
}

void Edits::erase(const Node& statement) {
  if (!statement.parent().is("compound_statement")) return replace(statement, "{}");
  const int start = line_start(statement);
  const std::optional<int> end = line_end_after(statement);
  if (!end || start == 0 || start + std::ssize(indent_of(statement)) != statement.begin())
    return replace(statement, "");
  // With the line break before it, so that text can still be put after the statement.
  const int line_break = start > 1 && statement.file().text()[start - 2] == '\r' ? 2 : 1;
  edits_.push_back({&statement.file(), start - line_break, *end, ""});
}

void Edits::merge(const Edits& other) {
  for (const Edit& theirs : other.edits_) {
    const auto overlaps = [&](const Edit& it) {
      return it.file == theirs.file && it.begin < theirs.end && theirs.begin < it.end;
    };
    if (std::ranges::any_of(edits_, overlaps)) return;
  }
  edits_.insert(edits_.end(), other.edits_.begin(), other.edits_.end());
}

Files Edits::apply() const {
  std::vector<Edit> sorted = edits_;
  std::ranges::stable_sort(sorted, {}, [](const Edit& edit) { return std::pair(edit.begin, edit.end); });
  Files files;
  for (auto edit = sorted.rbegin(); edit != sorted.rend(); ++edit) {
    std::string& text = files.try_emplace(edit->file->path(), edit->file->text()).first->second;
    text.replace(edit->begin, edit->end - edit->begin, with_line_ends_of(edit->file->text(), edit->text));
  }
  return files;
}

}  // namespace jumar::tune
