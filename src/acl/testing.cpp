#include "jumar/testing.h"

#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <utility>

#include "acl/runtime.h"

namespace jumar {
namespace {

testing::Report& kept() {
  static auto* const report = new testing::Report;
  return *report;
}

std::string source_line(SourceLoc loc) {
  std::ifstream file{std::string(loc.file)};
  std::string line;
  for (int number = 0; number < loc.line; ++number) {
    if (!std::getline(file, line)) return {};
  }
  return line;
}

}  // namespace

bool acl::keep_for_tests(const HostEvent& event) {
  const LaunchResult& result = event.result;
  if (!event.kernel.empty()) kept().launches.push_back({event.kernel, event.blocks, result.estimated_us});
  std::fwrite(result.output.data(), 1, result.output.size(), stdout);
  bool fails = !result.completed;
  for (const Diagnostic& diagnostic : result.diagnostics) {
    std::vector<std::string> lines;
    lines.reserve(diagnostic.labels.size());
    for (const Label& label : diagnostic.labels) lines.push_back(source_line(label.loc));
    std::fflush(stdout);
    std::fputs(render(diagnostic, lines).c_str(), stderr);

    const SourceLoc loc = diagnostic.labels.empty() ? SourceLoc() : diagnostic.labels.front().loc;
    const bool is_error = diagnostic.severity == Severity::Error;
    kept().diagnostics.push_back(
        {std::string(name_of(diagnostic.code)), is_error, diagnostic.message, std::string(loc.file), loc.line});
    fails |= is_error;
  }
  return fails;
}

void testing::configure(const Options& options) {
  const Chip* chip = nullptr;
  try {
    chip = &find_chip(options.soc);
  } catch (const DiagnosticError& error) {
    throw std::invalid_argument(error.diagnostic().message + ": " + error.diagnostic().help);
  }
  acl::call([&](acl::Runtime& state) {
    state.settings.options = {.chip = chip, .check_hazards = options.check_hazards, .threads = options.threads};
    state.settings.strict = options.strict;
  });
}

testing::Report testing::take_report() {
  Report report;
  acl::call([&](acl::Runtime&) { report = std::exchange(kept(), {}); });
  return report;
}

}  // namespace jumar
