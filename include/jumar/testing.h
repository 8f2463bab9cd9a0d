/// For C++ tests that launch kernels in their own process: see "Testing from C++" in docs/ascend-c.md.
#pragma once

#include <string>
#include <vector>

namespace jumar::testing {

/// As the options of `jumar run`.
struct Options {
  std::string soc = "910B2";
  bool check_hazards = true;
  bool strict = false;
  int threads = 0;  ///< 1 keeps a debugger on one thread.
};

/// Holds for all later launches. Throws std::invalid_argument for an unknown chip.
void configure(const Options& options);

struct Launch {
  std::string kernel;
  int blocks = 0;
  double estimated_us = 0;
};

struct Diagnostic {
  std::string code;  ///< "race", "out-of-bounds" and so on.
  bool is_error = true;
  std::string message;
  std::string file;
  int line = 0;
};

struct Report {
  std::vector<Launch> launches;
  std::vector<Diagnostic> diagnostics;
};

/// All since it was last called. Diagnostics are also printed as they come.
Report take_report();

}  // namespace jumar::testing
