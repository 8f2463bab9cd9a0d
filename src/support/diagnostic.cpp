#include "support/diagnostic.h"

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "support/text.h"

namespace jumar {
namespace {

constexpr std::string_view kCodeNames[] = {
#define JUMAR_NAME(code, name) name,
    JUMAR_CODES(JUMAR_NAME)
#undef JUMAR_NAME
};

/// Terminal columns that UTF-8 text takes, whatever the process's locale is.
size_t display_width(std::string_view text) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t outer = uselocale(utf8);
  size_t width = 0;
  while (!text.empty()) {
    wchar_t character = L'?';
    std::mbstate_t state{};
    const size_t bytes = std::mbrtowc(&character, text.data(), text.size(), &state);
    const int columns = wcwidth(character);
    width += columns < 0 ? 1 : columns;
    text.remove_prefix(bytes >= 1 && bytes <= text.size() ? bytes : 1);
  }
  uselocale(outer);
  return width;
}

std::string place(const SourceLoc& loc) {
  return loc.column > 0 ? cat(loc.file, ':', loc.line, ':', loc.column) : cat(loc.file, ':', loc.line);
}

std::string underline(std::string_view line, const SourceLoc& loc, char mark) {
  const size_t begin = std::min(loc.column > 0 ? size_t(loc.column - 1) : line.find_first_not_of(' '), line.size());
  const size_t length = loc.end_column > loc.column ? loc.end_column - loc.column : line.size();
  return std::string(display_width(line.substr(0, begin)), ' ') +
         std::string(std::max<size_t>(1, display_width(line.substr(begin, length))), mark);
}

std::string hanging(std::string_view heading, std::string_view text) {
  std::string out = cat(heading, ": ");
  for (const char c : text) {
    out += c;
    if (c == '\n') out.append(heading.size() + 2, ' ');
  }
  return out + '\n';
}

}  // namespace

std::string_view name_of(Code code) { return kCodeNames[static_cast<int>(code)]; }
std::string_view name_of(Severity severity) { return severity == Severity::Error ? "error" : "warning"; }

std::vector<Code> all_codes() {
  std::vector<Code> codes(std::size(kCodeNames));
  for (size_t i = 0; i < codes.size(); ++i) codes[i] = static_cast<Code>(i);
  return codes;
}

std::optional<Code> parse_code(std::string_view name) {
  for (const Code code : all_codes()) {
    if (name_of(code) == name) return code;
  }
  return std::nullopt;
}

void fail(Code code, SourceLoc loc, std::string message, std::string help) {
  Diagnostic diagnostic{.code = code, .message = std::move(message), .help = std::move(help)};
  if (loc.known()) diagnostic.labels.push_back({loc, {}});
  throw DiagnosticError(std::move(diagnostic));
}

std::string render(const Diagnostic& diagnostic, const std::vector<std::string>& source_lines) {
  std::string out = cat(diagnostic.severity, '[', diagnostic.code, "]: ", diagnostic.message, '\n');
  size_t gutter = 1;
  for (const Label& label : diagnostic.labels) gutter = std::max(gutter, cat(label.loc.line).size());
  const std::string margin(gutter, ' ');

  SourceLoc shown;
  for (size_t i = 0; i < diagnostic.labels.size(); ++i) {
    const auto& [loc, text] = diagnostic.labels[i];
    std::string line = i < source_lines.size() ? source_lines[i] : "";
    std::replace(line.begin(), line.end(), '\t', ' ');
    line.erase(line.find_last_not_of(" \r\n") + 1);
    if (line.empty() || !loc.known()) {
      out += cat(margin, "--> ", loc.known() ? place(loc) : "(unknown)", text.empty() ? "" : ": ", text, '\n');
      shown = {};
      continue;
    }
    if (loc.file != shown.file) out += cat(margin, "--> ", place(loc), '\n');
    if (loc.file != shown.file || loc.line != shown.line) {
      out += cat(std::string(gutter - cat(loc.line).size(), ' '), loc.line, " | ", line, '\n');
    }
    out += cat(margin, " | ", underline(line, loc, i == 0 ? '^' : '-'), text.empty() ? "" : " ", text, '\n');
    shown = loc;
  }
  for (const std::string& note : diagnostic.notes) out += hanging("note", note);
  if (!diagnostic.help.empty()) out += hanging("help", diagnostic.help);
  return out;
}

}  // namespace jumar
