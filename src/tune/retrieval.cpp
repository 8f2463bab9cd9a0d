#include "tune/retrieval.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "tune/glossary.h"
#include "tune/terms.h"

namespace jumar::tune {
namespace {

// BM25's usual constants: how soon repeating a term stops counting, and how much a long field is discounted.
constexpr double kSaturation = 1.2;
constexpr double kLengthDiscount = 0.75;

/// One unmistakable notion, two technical ones, or one of those with two everyday ones.
constexpr int kLeastEvidence = static_cast<int>(Specificity::Unmistakable);
constexpr double kLeastCoverage = 0.6;

struct Field {
  double weight;
  bool is_prose, is_headline;
};
constexpr std::array<Field, 4> kFields = {{{2, true, true}, {2, true, true}, {0.7, true, false}, {0.5, false, false}}};

std::string removed_lines(std::string_view diff) {
  std::string removed;
  while (!diff.empty()) {
    const std::string_view line = diff.substr(0, std::min(diff.find('\n'), diff.size() - 1) + 1);
    if (line.starts_with('-') && !line.starts_with("---")) removed += line;
    diff.remove_prefix(line.size());
  }
  return removed;
}

/// In the order of kFields.
using FieldTerms = std::array<Terms, kFields.size()>;
FieldTerms fields_of(const KnowledgeEntry& entry) {
  return {terms_of(entry.title), terms_of(entry.bottleneck), terms_of(entry.description),
          terms_of(removed_lines(entry.code_diff))};
}

template <typename T>
std::map<T, int> counted(const std::vector<T>& items) {
  std::map<T, int> counts;
  for (const T& item : items) ++counts[item];
  return counts;
}

double saturated(double count) { return count * (kSaturation + 1) / (count + kSaturation); }

struct Fit {
  double score = 0;
  int evidence = 0;
  bool shares_a_term_of_art = false;
  int headline_words = 0;
};

}  // namespace

KnowledgeIndex::KnowledgeIndex(std::span<const KnowledgeEntry> entries)
    : by_notion_(glossary().size()), entry_count_(static_cast<int>(entries.size())) {
  std::vector<FieldTerms> all;
  std::array<double, kFields.size()> mean_words{};
  for (const KnowledgeEntry& entry : entries) {
    all.push_back(fields_of(entry));
    for (size_t f = 0; f < kFields.size(); ++f)
      mean_words[f] += static_cast<double>(all.back()[f].words.size()) / entry_count_;
  }
  for (int entry = 0; entry < entry_count_; ++entry) {
    for (size_t f = 0; f < kFields.size(); ++f) {
      const Terms& terms = all[entry][f];
      const double length = static_cast<double>(terms.words.size()) / std::max(mean_words[f], 1.0);
      const auto note = [&](Postings& postings) {
        if (postings.empty() || postings.back().entry != entry) postings.push_back({.entry = entry});
        postings.back().weight += kFields[f].weight / (1 - kLengthDiscount + kLengthDiscount * length);
        postings.back().in_prose |= kFields[f].is_prose;
        postings.back().in_headline |= kFields[f].is_headline;
      };
      for (const std::string& word : terms.words) note(by_word_[word]);
      for (const int notion : terms.notions) note(by_notion_[notion]);
    }
  }
}

std::optional<Match> KnowledgeIndex::search(std::string_view query) const {
  const Terms terms = terms_of(query);
  std::vector<Fit> fits(entry_count_);
  const auto score = [&](const Postings& postings, double weight) {
    const auto holders = static_cast<double>(postings.size());
    const double rarity = std::log(1 + (entry_count_ - holders + 0.5) / (holders + 0.5));
    for (const Posting& it : postings) fits[it.entry].score += weight * rarity * saturated(it.weight);
  };

  const std::map<std::string, int> words = counted(terms.words);
  for (const auto& [word, count] : words) {
    const auto found = by_word_.find(word);
    if (found == by_word_.end()) continue;
    score(found->second, saturated(count));
    for (const Posting& it : found->second) fits[it.entry].headline_words += it.in_headline ? 1 : 0;
  }
  for (const auto& [notion, count] : counted(terms.notions)) {
    const Specificity specificity = glossary()[notion].specificity;
    score(by_notion_[notion], saturated(count) * static_cast<int>(specificity));
    for (const Posting& it : by_notion_[notion]) {
      if (!it.in_prose) continue;
      fits[it.entry].evidence += static_cast<int>(specificity);
      fits[it.entry].shares_a_term_of_art |= specificity != Specificity::Everyday;
    }
  }

  std::optional<Match> best;
  const double least_words = std::max(1.0, kLeastCoverage * static_cast<double>(words.size()));
  for (int entry = 0; entry < entry_count_; ++entry) {
    const Fit& fit = fits[entry];
    const bool is_relevant =
        (fit.shares_a_term_of_art && fit.evidence >= kLeastEvidence) || fit.headline_words >= least_words;
    if (is_relevant && (!best || fit.score > best->score)) best = {entry, fit.score};
  }
  return best;
}

}  // namespace jumar::tune
