/// What a user asks about the pipeline, read from English, Chinese or a command's words.
#pragma once

#include "passes/explain/placement.h"

namespace jumar::passes::explain {

enum class QuestionKind : uint8_t { Architecture, Relation, Placement, Stage };

struct Question {
  QuestionKind kind = QuestionKind::Architecture;
  Language language = Language::English;
  std::string text;

  /// Of a relation, its two or more sides. Of a stage, the pass asked about, if it is one.
  std::vector<PassName> named;
  /// A stage is one of these, or a named pass.
  std::optional<Phase> phase;
  std::optional<Topic> topic;
  std::optional<ir::Fact> fact;

  NewPass new_pass;
};

/// Each throws a DiagnosticError that lists what it would have understood.
Question read_question(std::string_view text);
Question relation_question(std::span<const std::string> names);
/// `job` describes the new pass in words, and may be empty.
Question placement_question(std::string_view job, std::span<const std::string> needs,
                            std::span<const std::string> gives);

}  // namespace jumar::passes::explain
