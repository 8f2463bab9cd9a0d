/// Memory that outlives a launch, as `aclrtMalloc` gives it. Only its owner can tell an output from a workspace, so
/// undefined bytes in it are handed over instead of reported.
#pragma once

#include <cstdint>
#include <vector>

#include "support/diagnostic.h"

namespace jumar {

struct ByteRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool operator==(const ByteRange&) const = default;
};
/// In order, and apart.
using ByteRanges = std::vector<ByteRange>;

/// Undefined data that a kernel stored, and what to say if it turns out to matter.
struct Junk {
  ByteRanges bytes;
  Diagnostic diagnostic;
};

struct Contents {
  ByteRanges undefined;  ///< On entry.

  // Set by a launch that checks hazards.
  ByteRanges unwritten;  ///< What is left of `undefined`.
  std::vector<Junk> junk;
};

}  // namespace jumar
