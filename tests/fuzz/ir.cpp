// Any text is refused with a diagnostic, or is a kernel that survives printing and parsing.
#include "ir/text.h"
#include "ir/verify.h"
#include "support/check.h"
#include "support/diagnostic.h"
#include "target.h"

void jumar::fuzz(std::string_view input) {
  ir::Kernel kernel;
  try {
    kernel = ir::parse(input, "input.jir");
    ir::print(kernel);  // a kernel that does not verify is printed too, to find the pass that broke it
    ir::verify(kernel);
  } catch (const DiagnosticError& error) {
    JUMAR_CHECK(!render(error.diagnostic()).empty());
    return;
  }
  const bool with_locations = input.size() % 2 == 0;
  const std::string text = ir::print(kernel, with_locations);
  const ir::Kernel parsed = ir::parse(text, "printed.jir");
  ir::verify(parsed);
  const std::string again = ir::print(parsed, with_locations);
  JUMAR_CHECK(again == text, text, again);
}
