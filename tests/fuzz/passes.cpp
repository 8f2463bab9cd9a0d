// Any kernel that verifies is compiled, or refused with a diagnostic.
#include "ir/text.h"
#include "passes/pipeline.h"
#include "support/check.h"
#include "support/diagnostic.h"
#include "target.h"

void jumar::fuzz(std::string_view input) {
  try {
    passes::compile(ir::parse(input, "input.jir"), {});
  } catch (const DiagnosticError& error) {
    JUMAR_CHECK(!render(error.diagnostic()).empty());
  }
}
