// The input is a diff, and what stands before its first block is also the file that it changes.
#include "tune/diff.h"

#include <optional>

#include "support/check.h"
#include "target.h"

namespace jumar {
namespace {

std::optional<tune::Files> applied(const tune::Files& files, std::string_view diff) {
  try {
    return tune::apply_diff(files, diff);
  } catch (const tune::BadDiff&) {
    return std::nullopt;
  }
}

}  // namespace

void fuzz(std::string_view input) {
  const tune::Files files = {{"a.h", std::string(input.substr(0, input.find("<<<<")))}};
  const std::optional<tune::Files> changed = applied(files, input);
  JUMAR_CHECK(!changed || changed->size() == 1);
  JUMAR_CHECK(applied(files, tune::with_line_ends_of("\r\n", input)) == changed, "CRLF must read as LF");
}

}  // namespace jumar
