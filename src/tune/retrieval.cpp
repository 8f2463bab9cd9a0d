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

/// One unmistakable notion, or a technical one with any other.
constexpr int kLeastEvidence = static_cast<int>(Specificity::Technical) + static_cast<int>(Specificity::Everyday);
constexpr double kLeastCoverage = 0.6;
/// Beside source lines. A cause's finding varies little and its advice never, so they say less about which entry fits.
constexpr double kFindingWeight = 0.35;
constexpr double kAdviceWeight = 0.06;

struct Field {
  double weight;
  bool is_prose, is_headline;
};
constexpr std::array<Field, 4> kFields = {{{2, true, true}, {2, true, true}, {0.7, true, false}, {0.5, false, false}}};

/// Takes what comes before the first of `separators` off `text`, and that separator.
std::string_view take_until(std::string_view& text, std::string_view separators) {
  const std::string_view part = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

std::string removed_lines(std::string_view diff) {
  std::string removed;
  while (!diff.empty()) {
    const std::string_view line = take_until(diff, "\n");
    if (line.starts_with('-') && !line.starts_with("---")) removed += line;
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

struct Report {
  std::string cause;
  std::string_view finding, advice, source;
};

Report as_report(std::string_view query) {
  std::string_view first_line = take_until(query, "\n");
  const std::string_view heading = take_until(first_line, ":"), finding = take_until(first_line, ".");
  return {std::string(heading.substr(heading.rfind(' ') + 1)), finding, first_line, query};
}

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
    for (std::string_view causes = entries[entry].cause; !causes.empty();) {
      if (const std::string_view cause = take_until(causes, ", "); !cause.empty())
        by_cause_[std::string(cause)].push_back(entry);
    }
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

std::vector<KnowledgeIndex::Fit> KnowledgeIndex::fits_of(std::string_view text) const {
  const Terms terms = terms_of(text);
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
    for (const Posting& it : found->second) {
      if (it.in_headline) fits[it.entry].coverage += 1 / static_cast<double>(words.size());
    }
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
  return fits;
}

std::optional<Match> KnowledgeIndex::search(std::string_view query) const {
  std::optional<Match> best;
  const auto consider = [&](int entry, double score) {
    if (!best || score > best->score) best = {entry, score};
  };

  if (const Report report = as_report(query); by_cause_.contains(report.cause)) {
    const std::vector<Fit> source = fits_of(report.source), finding = fits_of(report.finding);
    const std::vector<Fit> advice = fits_of(report.advice);
    for (const int entry : by_cause_.at(report.cause))
      consider(entry,
               source[entry].score + kFindingWeight * finding[entry].score + kAdviceWeight * advice[entry].score);
    return best;
  }
  const std::vector<Fit> fits = fits_of(query);
  for (int entry = 0; entry < entry_count_; ++entry) {
    const Fit& fit = fits[entry];
    if ((fit.shares_a_term_of_art && fit.evidence >= kLeastEvidence) || fit.coverage >= kLeastCoverage)
      consider(entry, fit.score);
  }
  return best;
}

}  // namespace jumar::tune
