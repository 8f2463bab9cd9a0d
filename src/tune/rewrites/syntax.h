/// A source file's syntax tree, with the kinds and fields of tree-sitter-cpp's grammar, and edits to its text.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tune/diff.h"

namespace jumar::tune {

/// A node as the parser lists it: each before its children.
struct SyntaxRow {
  std::string kind;
  std::string field;  ///< Its role in its parent.
  int begin = 0;
  int end = 0;
  int parent = -1;
};

class SourceFile;

/// Asking for what is not there gives a node that is false and has no text, so that questions can be chained.
class Node {
 public:
  static const Node& none();
  explicit operator bool() const { return file_ != nullptr; }

  bool is(std::string_view kind) const { return row_.kind == kind; }
  bool is_loop() const;
  std::string_view field() const { return row_.field; }
  int begin() const { return row_.begin; }
  int end() const { return row_.end; }
  const SourceFile& file() const { return *file_; }
  std::string_view text() const;
  /// Without white space or `this->`, for comparing.
  std::string spelling() const;
  /// Such as `op_kernel/abs.cpp:12`.
  std::string place() const;
  /// Whether one of its lines issued an instruction.
  bool ran() const;

  const Node& parent() const { return parent_ != nullptr ? *parent_ : none(); }
  const std::vector<const Node*>& children() const { return children_; }
  const Node& operator[](std::string_view field) const;
  const Node& first() const { return children_.empty() ? none() : *children_.front(); }
  const Node& last() const { return children_.empty() ? none() : *children_.back(); }
  const Node& sibling(int distance) const;
  const Node& enclosing(std::string_view kind) const;
  /// Itself, then all below it in the order of the text.
  std::span<const Node> all() const { return {this, size_}; }
  bool contains(const Node& other) const;

 private:
  friend SourceFile;

  SyntaxRow row_;
  const SourceFile* file_ = nullptr;
  const Node* parent_ = nullptr;
  std::vector<const Node*> children_;
  size_t size_ = 1;
};

using Nodes = std::vector<const Node*>;

class SourceFile {
 public:
  SourceFile(std::string path, std::string text, std::vector<SyntaxRow> rows, const std::vector<int>& lines_run);
  SourceFile(const SourceFile&) = delete;
  SourceFile& operator=(const SourceFile&) = delete;

  const std::string& path() const { return path_; }
  const std::string& text() const { return text_; }
  const Node& root() const { return nodes_.empty() ? Node::none() : nodes_.front(); }
  int line_at(int offset) const;
  bool ran_between(int begin, int end) const;

 private:
  std::string path_;
  std::string text_;
  std::vector<Node> nodes_;
  std::vector<int> line_starts_;
  std::vector<int> lines_run_;
};

/// What new lines beside the statement start with, and what one more level adds.
std::string indent_of(const Node& statement);
std::string indent_step(const Node& statement);

class Edits {
 public:
  void replace(const Node& node, std::string text);
  /// These take statements, and lines with no indentation of their own.
  void replace(const Node& statement, const std::vector<std::string>& lines);
  void insert_before(const Node& statement, const std::vector<std::string>& lines);
  void insert_after(const Node& statement, const std::vector<std::string>& lines);
  void erase(const Node& statement);

  /// Takes all of `other`, or none if one overlaps an edit that is here.
  void merge(const Edits& other);
  /// The files that change.
  Files apply() const;

 private:
  struct Edit {
    const SourceFile* file;
    int begin;
    int end;
    std::string text;
  };

  std::vector<Edit> edits_;
};

}  // namespace jumar::tune
