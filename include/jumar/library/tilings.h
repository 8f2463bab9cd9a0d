/// The high-level calls' tiling structs. The vendor has one of each for the host, with accessors, and a plain one for
/// the kernel; here they are one type.
#pragma once

#include <cstddef>
#include <cstdint>

namespace jumar::library {
/// Stops a host program whose buffer is too small.
void save_tiling(const void* tiling, size_t bytes, void* buffer, size_t capacity);

/// How many steps along K each of a product's two buffers in L1 should hold, if one step of A and B takes `step_bytes`.
constexpr int32_t steps_in_l1(int64_t step_bytes, int64_t l1_bytes) {
  constexpr int64_t kKeptForTables = 4096, kEnough = 4;
  const int64_t fitting = (l1_bytes - kKeptForTables) / (2 * step_bytes);
  return static_cast<int32_t>(fitting < 1 ? 1 : fitting < kEnough ? fitting : kEnough);
}
}  // namespace jumar::library

// NOLINTBEGIN(bugprone-macro-parentheses)
#define JUMAR_TILING_FIELD(type, name)     \
  type name = 0;                           \
  type get_##name() const { return name; } \
  void set_##name(type value) { name = value; }
#define JUMAR_SIGNED(name) JUMAR_TILING_FIELD(int32_t, name)
#define JUMAR_COUNT(name) JUMAR_TILING_FIELD(uint32_t, name)
#define JUMAR_TILING(name, ...)                                                                                   \
  namespace AscendC::tiling {                                                                                     \
  struct name {                                                                                                   \
    __VA_ARGS__                                                                                                   \
    size_t GetDataSize() const { return sizeof *this; }                                                           \
    void SaveToBuffer(void* to, size_t room) const { jumar::library::save_tiling(this, sizeof *this, to, room); } \
  };                                                                                                              \
  }                                                                                                               \
  using AscendC::tiling::name;                                                                                    \
  namespace optiling {                                                                                            \
  using AscendC::tiling::name;                                                                                    \
  }

// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
JUMAR_TILING(TCubeTiling,
  JUMAR_SIGNED(usedCoreNum) JUMAR_SIGNED(M) JUMAR_SIGNED(N) JUMAR_SIGNED(Ka) JUMAR_SIGNED(Kb)
  JUMAR_SIGNED(singleCoreM) JUMAR_SIGNED(singleCoreN) JUMAR_SIGNED(singleCoreK)
  JUMAR_SIGNED(baseM) JUMAR_SIGNED(baseN) JUMAR_SIGNED(baseK) JUMAR_SIGNED(depthA1) JUMAR_SIGNED(depthB1)
  JUMAR_SIGNED(stepM) JUMAR_SIGNED(stepN) JUMAR_SIGNED(isBias) JUMAR_SIGNED(transLength) JUMAR_SIGNED(iterateOrder)
  JUMAR_SIGNED(shareMode) JUMAR_SIGNED(shareL1Size) JUMAR_SIGNED(shareL0CSize) JUMAR_SIGNED(shareUbSize)
  JUMAR_SIGNED(batchM) JUMAR_SIGNED(batchN) JUMAR_SIGNED(singleBatchM) JUMAR_SIGNED(singleBatchN)
  JUMAR_SIGNED(stepKa) JUMAR_SIGNED(stepKb) JUMAR_SIGNED(depthAL1CacheUB) JUMAR_SIGNED(depthBL1CacheUB)
  JUMAR_SIGNED(dbL0A) JUMAR_SIGNED(dbL0B) JUMAR_SIGNED(dbL0C)
  JUMAR_SIGNED(ALayoutInfoB) JUMAR_SIGNED(ALayoutInfoS) JUMAR_SIGNED(ALayoutInfoN) JUMAR_SIGNED(ALayoutInfoG)
  JUMAR_SIGNED(ALayoutInfoD)
  JUMAR_SIGNED(BLayoutInfoB) JUMAR_SIGNED(BLayoutInfoS) JUMAR_SIGNED(BLayoutInfoN) JUMAR_SIGNED(BLayoutInfoG)
  JUMAR_SIGNED(BLayoutInfoD)
  JUMAR_SIGNED(CLayoutInfoB) JUMAR_SIGNED(CLayoutInfoS1) JUMAR_SIGNED(CLayoutInfoN) JUMAR_SIGNED(CLayoutInfoG)
  JUMAR_SIGNED(CLayoutInfoS2) JUMAR_SIGNED(BatchNum) JUMAR_SIGNED(mxTypePara))

// Jumar's calls plan their own pieces, so the tiling functions fill these in as one piece.
#define JUMAR_SOFTMAX_FIELDS                                                                          \
  JUMAR_COUNT(srcM) JUMAR_COUNT(srcK) JUMAR_COUNT(srcSize)                                            \
  JUMAR_COUNT(outMaxM) JUMAR_COUNT(outMaxK) JUMAR_COUNT(outMaxSize)                                   \
  JUMAR_COUNT(splitM) JUMAR_COUNT(splitK) JUMAR_COUNT(splitSize)                                      \
  JUMAR_COUNT(reduceM) JUMAR_COUNT(reduceK) JUMAR_COUNT(reduceSize)                                   \
  JUMAR_COUNT(rangeM) JUMAR_COUNT(tailM) JUMAR_COUNT(tailSplitSize) JUMAR_COUNT(tailReduceSize)
JUMAR_TILING(SoftMaxTiling, JUMAR_SOFTMAX_FIELDS)
JUMAR_TILING(LogSoftMaxTiling, JUMAR_SOFTMAX_FIELDS)

#define JUMAR_NORM_FIELDS JUMAR_COUNT(bLength) JUMAR_COUNT(sLength) JUMAR_COUNT(hLength) JUMAR_COUNT(originalHLength)
JUMAR_TILING(RmsNormTiling,
  JUMAR_NORM_FIELDS JUMAR_TILING_FIELD(float, reciprocalOfHLength) JUMAR_COUNT(mainBshLength) JUMAR_COUNT(mainBsLength)
  JUMAR_COUNT(mainBsLengthAlign) JUMAR_COUNT(loopRound) JUMAR_COUNT(inputTailPos) JUMAR_COUNT(tailBshLength)
  JUMAR_COUNT(tailBsLength))
JUMAR_TILING(LayerNormTiling, JUMAR_NORM_FIELDS JUMAR_COUNT(inputXSize) JUMAR_COUNT(meanVarSize))
JUMAR_TILING(DeepNormTiling, JUMAR_NORM_FIELDS JUMAR_COUNT(inputXSize) JUMAR_COUNT(meanVarSize))

JUMAR_TILING(PadTiling, JUMAR_COUNT(srcHeight) JUMAR_COUNT(srcWidth) JUMAR_COUNT(srcOriWidth) JUMAR_COUNT(reserved))
JUMAR_TILING(UnPadTiling, JUMAR_COUNT(srcHeight) JUMAR_COUNT(srcWidth))
// clang-format on

#undef JUMAR_NORM_FIELDS
#undef JUMAR_SOFTMAX_FIELDS
#undef JUMAR_TILING
#undef JUMAR_COUNT
#undef JUMAR_SIGNED
#undef JUMAR_TILING_FIELD
