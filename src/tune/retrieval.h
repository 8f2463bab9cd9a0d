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
  std::string cause;      ///< The profile's names for what it cures, with commas between; may be empty.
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
  /// A profile's report is "cause: finding. advice", then its source lines. If there are entries for its cause, those
  /// are the relevant ones.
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

  /// How well one entry fits a text.
  struct Fit {
    double score = 0;
    int evidence = 0;  ///< The specificities of the notions that they share, summed.
    bool shares_a_term_of_art = false;
    double coverage = 0;  ///< The share of the text's words that the entry's title and bottleneck have.
  };
  std::vector<Fit> fits_of(std::string_view text) const;

  std::unordered_map<std::string, Postings> by_word_;
  std::vector<Postings> by_notion_;
  std::unordered_map<std::string, std::vector<int>> by_cause_;
  int entry_count_ = 0;
};

}  // namespace jumar::tune
