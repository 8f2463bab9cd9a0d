/// The vector unit sorts in two steps: Sort32 makes sorted runs of records, and MrgSort merges runs.
#pragma once

#include <cstdint>

namespace jumar {

inline constexpr int64_t kSortRun = 32;  ///< The records of one repeat of Sort32.
inline constexpr int kMergeWays = 4;

}  // namespace jumar
