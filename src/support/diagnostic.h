/// What Jumar tells a user about their kernel: what happened, where, the numbers, and a way out.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/source_loc.h"

namespace jumar {

/// Each code has an entry in docs/diagnostics.md.
#define JUMAR_CODES(X)                       \
  X(Race, "race")                            \
  X(Deadlock, "deadlock")                    \
  X(FlagLeak, "flag-leak")                   \
  X(Capacity, "capacity")                    \
  X(IllegalPath, "illegal-path")             \
  X(Misaligned, "misaligned")                \
  X(OutOfBounds, "out-of-bounds")            \
  X(Uninitialized, "uninitialized")          \
  X(UnwrittenOutput, "unwritten-output")     \
  X(UnsupportedDtype, "unsupported-dtype")   \
  X(FieldRange, "field-range")               \
  X(DroppedTail, "dropped-tail")             \
  X(Overlap, "overlap")                      \
  X(StaleCache, "stale-cache")               \
  X(StepLimit, "step-limit")                 \
  X(QueueLeak, "queue-leak")                 \
  X(DoubleFree, "double-free")               \
  X(QueueExhausted, "queue-exhausted")       \
  X(Crash, "crash")                          \
  X(CompileError, "compile-error")           \
  X(Tiling, "tiling")                        \
  X(Portability, "portability")              \
  X(UnknownApi, "unknown-api")               \
  X(BadArgument, "bad-argument")             \
  X(UnsupportedPython, "unsupported-python") \
  X(InvalidKernel, "invalid-kernel")         \
  X(NotImplemented, "not-implemented")       \
  X(Toolchain, "toolchain")                  \
  X(Internal, "internal")

enum class Code : uint8_t {
#define JUMAR_ENUMERATOR(code, name) code,
  JUMAR_CODES(JUMAR_ENUMERATOR)
#undef JUMAR_ENUMERATOR
};

enum class Severity : uint8_t { Error, Warning };

std::string_view name_of(Code code);
std::string_view name_of(Severity severity);
std::optional<Code> parse_code(std::string_view name);
std::vector<Code> all_codes();

struct Label {
  SourceLoc loc;
  std::string text;

  bool operator==(const Label&) const = default;
};

struct Diagnostic {
  Code code = Code::Internal;
  Severity severity = Severity::Error;
  std::string message;
  std::vector<Label> labels;  ///< The first is the primary one.
  std::vector<std::string> notes;
  std::string help;

  bool operator==(const Diagnostic&) const = default;
};

/// A diagnostic after which the work in hand cannot go on.
class DiagnosticError : public std::exception {
 public:
  explicit DiagnosticError(Diagnostic diagnostic) : diagnostic_(std::move(diagnostic)) {}
  const Diagnostic& diagnostic() const { return diagnostic_; }
  const char* what() const noexcept override { return diagnostic_.message.c_str(); }

 private:
  Diagnostic diagnostic_;
};

[[noreturn]] void fail(Code code, SourceLoc loc, std::string message, std::string help = {});

/// The diagnostic as text. `source_lines[i]` is the line that label `i` points at, or empty if it cannot be had.
std::string render(const Diagnostic& diagnostic, const std::vector<std::string>& source_lines = {});

}  // namespace jumar
