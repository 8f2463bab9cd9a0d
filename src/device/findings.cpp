#include "device/findings.h"

#include <algorithm>
#include <tuple>

namespace jumar::device {
namespace {

using Lines = std::vector<std::pair<std::string_view, int>>;

Lines lines_of(const Diagnostic& diagnostic) {
  Lines lines;
  for (const Label& label : diagnostic.labels) {
    if (label.loc.known()) lines.emplace_back(label.loc.file, label.loc.line);
  }
  std::sort(lines.begin(), lines.end());
  return lines;
}

}  // namespace

void Findings::absorb(Findings&& other) {
  found_.merge(other.found_);
  for (auto& [key, repeated] : other.found_) {
    Finding& kept = found_.at(key);
    if (repeated.block < kept.block) kept = std::move(repeated);
  }
  other.found_.clear();
}

std::vector<Diagnostic> Findings::diagnostics(int last_block) const {
  std::map<std::pair<int, size_t>, const Finding*> in_order;
  for (const auto& [key, finding] : found_) {
    if (finding.block <= last_block) in_order[{finding.block, finding.order}] = &finding;
  }
  std::vector<Diagnostic> merged;
  std::map<std::tuple<Code, Lines, std::string>, size_t> position;
  for (const auto& [order, finding] : in_order) {
    Diagnostic diagnostic = finding->word();
    Lines lines = lines_of(diagnostic);
    // Parameters share a line, and some diagnostics have none: there, only the words tell two faults apart.
    const bool by_words = lines.empty() || diagnostic.code == Code::UnwrittenOutput;
    const auto [at, is_new] =
        position.try_emplace({diagnostic.code, std::move(lines), by_words ? diagnostic.message : ""}, merged.size());
    if (is_new) {
      merged.push_back(std::move(diagnostic));
    } else if (diagnostic.severity == Severity::Error && merged[at->second].severity == Severity::Warning) {
      merged[at->second] = std::move(diagnostic);
    }
  }
  return merged;
}

}  // namespace jumar::device
