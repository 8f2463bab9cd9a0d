/// An answer as text.
#pragma once

#include "passes/explain/answer.h"

namespace jumar::passes::explain {

Phrase title_of(QuestionKind kind);

/// With the headings of TileLang-Ascend's pass workflow report, in its full or its short form.
std::string to_markdown(const Answer& answer, bool is_short);

/// The passes asked about with their neighbours: solid arrows for their order, dotted ones for data that skips a pass.
std::string to_mermaid(const Answer& answer);

}  // namespace jumar::passes::explain
