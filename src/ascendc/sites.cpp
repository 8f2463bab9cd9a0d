#include "ascendc/sites.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>

#include "ascendc/names.h"
#include "support/diagnostic.h"

namespace jumar::ascendc {

void LineTable::start() {
  auto [ours, theirs] = socket_pair();
  const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  reader_.emplace(std::vector<std::string>{"addr2line", "-e", library_},
                  std::initializer_list<Child::Inherited>{
                      {theirs.get(), STDIN_FILENO}, {theirs.get(), STDOUT_FILENO}, {nowhere.get(), STDERR_FILENO}});
  socket_ = std::move(ours);
}

/// One line for one line; nothing once the reader has gone.
std::string LineTable::ask(const std::string& question) {
  if (!send_all(socket_.get(), question)) return {};
  std::string answer;
  while (!answer.ends_with('\n')) {
    char buffer[512];
    const ssize_t got = read(socket_.get(), buffer, sizeof buffer);
    if (got == 0 || (got < 0 && errno != EINTR)) return {};
    if (got > 0) answer.append(buffer, got);
  }
  return answer;
}

SourceLoc LineTable::at(uint64_t offset) {
  try {
    if (!reader_) start();
  } catch (const DiagnosticError&) {
    return {};  // a fault without its line is still worth reporting
  }
  char digits[16];
  const std::string address(digits, std::to_chars(digits, std::end(digits), offset, 16).ptr);
  const std::string answer = ask("0x" + address + '\n');  // "file:line", perhaps with more after the number
  const size_t colon = answer.rfind(':');
  if (colon == std::string::npos) return {};
  SourceLoc loc{intern_path(std::string_view(answer).substr(0, colon))};
  std::from_chars(answer.data() + colon + 1, answer.data() + answer.size(), loc.line);
  return loc;
}

bool is_our_header(std::string_view file) {
  return file.find("/jumar/include/") != std::string_view::npos ||
         file.find("/include/jumar/") != std::string_view::npos;
}

const device::SiteInfo& Sites::describe(Site site) {
  const auto [place, is_new] = known_.try_emplace(site);
  if (is_new) place->second = look_up(site);
  return place->second;
}

device::SiteInfo Sites::look_up(Site site) {
  const SourceLoc loc = site == 0 ? SourceLoc() : lines_[site & 1].at(site >> 9);
  if (!loc.known() || is_our_header(loc.file)) return {.loc = kernel_.loc};
  const int op = static_cast<int>(site >> 1 & 0xff) - 1;
  if (loc.file != kernel_.generated_file) {
    return {.loc = loc, .operand_names = op < 0 ? OperandNames() : operand_names_at(loc, static_cast<Op>(op))};
  }
  if (loc.line > std::ssize(kernel_.origins)) return {.loc = kernel_.loc};
  const LineOrigin& origin = kernel_.origins[loc.line - 1];
  if (op == static_cast<int>(Op::GetValue)) return {.loc = origin.loc, .operand_names = {origin.loaded}};
  return {.loc = origin.loc, .operand_names = origin.operands};
}

}  // namespace jumar::ascendc
