/// The names and words that a question or a report may use for the registry's passes, facts, phases and topics.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "passes/registry.h"

namespace jumar::passes::explain {

enum class Language : uint8_t { English, Chinese };

constexpr std::string_view say(const Phrase& phrase, Language language) {
  return language == Language::Chinese ? phrase.chinese : phrase.english;
}

using Passes = std::vector<const Pass*>;

/// From 1, within its phase.
int step_of(const Pass& pass);
constexpr int number_of(Phase phase) { return static_cast<int>(phase) + 1; }
std::string_view name_of(Phase phase);
Phrase purpose_of(Phase phase);
Phrase title_of(Topic topic);

struct FactNotes {
  Phrase meaning;
  std::string_view upstream;  ///< The attributes that carry it in TileLang-Ascend, with spaces between.
};
FactNotes notes_on(ir::Fact fact);
/// Those that some pass gives, in the order in which they come to hold.
std::vector<ir::Fact> all_facts();
Passes consumers_of(ir::Fact fact);

/// A pass of TileLang-Ascend whose job needs no pass here.
struct AbsentPass {
  std::string_view name;
  Phrase reason;
  std::string_view nearest;  ///< Our pass that runs about where it does.
};
std::span<const AbsentPass> absent_passes();

std::vector<std::string_view> split(std::string_view text, char separator = ' ');

/// A name of ours or of upstream's, resolved. An upstream pass may stand for several of ours.
struct PassName {
  std::string_view name;
  Passes passes;
  const AbsentPass* absent = nullptr;  ///< If set, `passes` holds the nearest.
};

/// These ignore case, spaces, hyphens, underscores and a leading "Ascend".
std::optional<PassName> find_pass(std::string_view name);
std::optional<ir::Fact> find_fact(std::string_view name);
std::optional<Phase> find_phase(std::string_view name);

/// The name of a pass that `name` could be a misspelling of; empty if none is close.
std::string_view closest_pass(std::string_view name);

}  // namespace jumar::passes::explain
