/// Where a new pass belongs, from what it needs and gives and from the kind of job that it does.
#pragma once

#include "passes/explain/vocabulary.h"

namespace jumar::passes::explain {

/// A kind of new pass that people ask about, and what such a pass usually depends on.
struct Job {
  Phrase title;
  /// A question describes this job if it has a word of each group. Words have `|` between them; English ones are stems.
  std::string_view words;
  std::string_view more_words;
  Phase phase;
  Topic topic;
  ir::Facts needs;
  ir::Facts before;
  bool goes_last;  ///< Of the places that are open to it.
  Phrase why;
};

/// The more specific first.
std::span<const Job> known_jobs();

struct NewPass {
  const Job* job = nullptr;
  ir::Facts needs;
  ir::Facts gives;
  std::vector<std::string> new_data;  ///< What it gives that no pass reads yet.
  Passes after;
  Passes before;
  std::optional<Phase> phase;
};

/// The new pass must run on one side of `pass`.
struct Bound {
  enum Cause : uint8_t {
    Needs,  ///< It gives `fact`, which the new pass needs.
    Feeds,  ///< It reads `fact`, which the new pass gives.
    Ends,   ///< It gives `fact`, which ends the form that the new pass works on.
    Asked,  ///< The question says so.
    InPhase,
  };
  const Pass* pass;
  Cause cause;
  ir::Fact fact{};
};

struct Placement {
  std::vector<Bound> lower;  ///< It runs after these.
  std::vector<Bound> upper;
  /// What its job would usually demand, but its stated needs rule out.
  std::vector<Bound> overridden;
  /// A lower and an upper bound that cannot both hold. If there is one, the rest means nothing.
  std::optional<std::pair<Bound, Bound>> conflict;

  Phase phase{};
  int step = 0;
  const Pass* previous = nullptr;  ///< Its neighbours; null at either end of the pipeline.
  const Pass* next = nullptr;
};

Placement place(const NewPass& wanted);

}  // namespace jumar::passes::explain
