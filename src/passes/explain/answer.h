/// The answer to a question about the pipeline, computed from the registry.
#pragma once

#include "passes/explain/question.h"

namespace jumar::passes::explain {

struct Points {
  std::string heading;
  std::vector<std::string> items;  ///< Markdown.
  bool is_numbered = false;
};

struct Answer {
  Question question;
  std::string summary;
  std::vector<Points> analysis;
  std::vector<std::string> inputs;  ///< What comes into the passes asked about, and from where.
  std::vector<std::string> outputs;
  std::vector<std::string> paths;
  Passes focus;  ///< In the order in which they run.

  /// For a new pass.
  std::optional<Placement> placement;
  std::vector<Points> advice;
  std::vector<Points> implementation;
};

Answer answer(const Question& question);

/// The file of a pass, from the root of Jumar's source.
std::string source_of(const Pass& pass);

}  // namespace jumar::passes::explain
