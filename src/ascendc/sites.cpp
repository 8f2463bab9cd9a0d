#include "ascendc/sites.h"

#include <unistd.h>

#include <cerrno>
#include <charconv>

#include "ascendc/names.h"
#include "ascendc/process.h"
#include "support/diagnostic.h"

namespace jumar::ascendc {
namespace {

std::string output_of(const std::vector<std::string>& command) {
  auto [ours, theirs] = socket_pair();
  const Child child(command, {{theirs.get(), STDOUT_FILENO}, {theirs.get(), STDERR_FILENO}});
  theirs = Descriptor();
  std::string output;
  char buffer[512];
  for (ssize_t got = 0; (got = read(ours.get(), buffer, sizeof buffer)) != 0;) {
    if (got < 0 && errno != EINTR) break;
    if (got > 0) output.append(buffer, got);
  }
  return output;
}

}  // namespace

SourceLoc line_at(const std::string& library, uint64_t offset) {
  char digits[16];
  const std::string address(digits, std::to_chars(digits, std::end(digits), offset, 16).ptr);
  std::string answer;  // "file:line", perhaps with more after the number
  try {
    answer = output_of({"addr2line", "-e", library, "0x" + address});
  } catch (const DiagnosticError&) {
    return {};  // a fault without its line is still worth reporting
  }
  const size_t colon = answer.rfind(':');
  if (colon == std::string::npos) return {};
  SourceLoc loc{intern_path(std::string_view(answer).substr(0, colon))};
  std::from_chars(answer.data() + colon + 1, answer.data() + answer.size(), loc.line);
  return loc;
}

device::SiteInfo resolve(const NativeKernel& kernel, Site site) {
  const SourceLoc loc = site == 0 ? SourceLoc() : line_at(kernel.libraries[site & 1], site >> 9);
  if (!loc.known() || loc.file.find("/include/jumar/") != std::string_view::npos) return {.loc = kernel.loc};
  const int op = static_cast<int>(site >> 1 & 0xff) - 1;
  if (loc.file != kernel.generated_file) {
    return {.loc = loc, .operand_names = op < 0 ? OperandNames() : operand_names_at(loc, static_cast<Op>(op))};
  }
  if (loc.line > std::ssize(kernel.origins)) return {.loc = kernel.loc};
  const LineOrigin& origin = kernel.origins[loc.line - 1];
  if (op == static_cast<int>(Op::GetValue)) return {.loc = origin.loc, .operand_names = {origin.loaded}};
  return {.loc = origin.loc, .operand_names = origin.operands};
}

}  // namespace jumar::ascendc
