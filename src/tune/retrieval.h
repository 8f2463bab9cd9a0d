/// Finds the entry of a knowledge base that best fits the description of a bottleneck, in English or Chinese.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace jumar::tune {

struct KnowledgeEntry {
  std::string title;
  std::string description;
  std::string bottleneck;
  std::string code_diff;  ///< A unified diff. The lines that it removes are what slow code looks like.
};

struct Match {
  int index = 0;
  double score = 0;
};

class KnowledgeIndex {
 public:
  explicit KnowledgeIndex(std::span<const KnowledgeEntry> entries);

  /// The best by BM25 of the entries that are relevant, and the earliest of equals. An entry is relevant if it shares
  /// enough of the glossary with the query, or if its title and bottleneck have most of the query's words.
  std::optional<Match> search(std::string_view query) const;

 private:
  /// How much one entry has of one term.
  struct Posting {
    int entry = 0;
    double weight = 0;
    bool in_prose = false;
    bool in_headline = false;
  };
  using Postings = std::vector<Posting>;

  std::unordered_map<std::string, Postings> by_word_;
  std::vector<Postings> by_notion_;
  int entry_count_ = 0;
};

}  // namespace jumar::tune
