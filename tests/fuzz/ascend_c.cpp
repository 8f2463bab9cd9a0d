// Any bytes have an outline, and are rewritten with every line left where it was.
#include <algorithm>

#include "driver/outline.h"
#include "driver/rewrite.h"
#include "support/check.h"
#include "support/diagnostic.h"
#include "target.h"

void jumar::fuzz(std::string_view input) {
  try {
    const driver::Outline files[] = {driver::outline_of(input, "input.asc", {{"CASE", "1"}})};
    JUMAR_CHECK(driver::kernels_of(files).size() == files[0].kernels.size());
    const std::vector<std::string> includes(files[0].includes.size(), "copy.h");
    const std::string rewritten = driver::rewrite(input, "input.asc", includes);
    JUMAR_CHECK(std::ranges::count(rewritten, '\n') == std::ranges::count(input, '\n') + 1);  // and the `#line`
  } catch (const DiagnosticError& error) {
    JUMAR_CHECK(error.diagnostic().code == Code::NotImplemented);
  }
}
