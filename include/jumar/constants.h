/// The vendor's named numbers and rounding helpers, which operators use as their own.
#pragma once

#include "jumar/language.h"

namespace AscendC {

inline constexpr uint16_t ONE_BLK_SIZE = 32;
inline constexpr int32_t ONE_REPEAT_BYTE_SIZE = 256;
inline constexpr int32_t MAX_REPEAT_TIMES = 255;
inline constexpr int32_t ONE_BYTE_BIT_SIZE = 8;
inline constexpr int32_t DEFAULT_BLK_NUM = 8;
inline constexpr int32_t DEFAULT_BLOCK_SIZE = ONE_REPEAT_BYTE_SIZE;
inline constexpr int32_t DEFAULT_C0_SIZE = ONE_BLK_SIZE;
inline constexpr int32_t BLOCK_CUBE = 16;
inline constexpr int32_t CUBE_MAX_SIZE = BLOCK_CUBE * BLOCK_CUBE;
inline constexpr int32_t BYTE_PER_FRACTAL = BLOCK_CUBE * ONE_BLK_SIZE;
inline constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16;
inline constexpr uint8_t MRG_SORT_ELEMENT_LEN = 4;
inline constexpr uint32_t BRCB_BROADCAST_NUMBER = 8;
inline constexpr uint32_t CACHE_LINE_SIZE = 64;

// Strides and masks.
inline constexpr int32_t DEFAULT_BLK_STRIDE = 1;
inline constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8;
inline constexpr uint8_t HALF_DEFAULT_REPEAT_STRIDE = 4;
inline constexpr uint8_t ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
inline constexpr uint8_t DEFAULT_DATA_COPY_NBURST = 1;
inline constexpr uint8_t DEFAULT_DATA_COPY_STRIDE = 0;
inline constexpr uint64_t FULL_MASK = UINT64_MAX;
inline constexpr uint64_t MASK_PLACEHOLDER = 0;
inline constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {0, 0};

// Elements.
inline constexpr uint8_t B8_BYTE_SIZE = 1, B16_BYTE_SIZE = 2, B32_BYTE_SIZE = 4, B64_BYTE_SIZE = 8;
inline constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16, B32_DATA_NUM_PER_BLOCK = 8;
inline constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128, B32_DATA_NUM_PER_REPEAT = 64;
inline constexpr uint32_t ONE_BLK_HALF_NUM = 16, ONE_BLK_FLOAT_NUM = 8;
inline constexpr uint32_t ONE_REPEAT_HALF_SIZE = 128, ONE_REPEAT_FLOAT_SIZE = 64;
inline constexpr uint32_t MAX_REPEAT_HALF_SIZE = ONE_REPEAT_HALF_SIZE * MAX_REPEAT_TIMES;
inline constexpr uint32_t MAX_REPEAT_FLOAT_SIZE = ONE_REPEAT_FLOAT_SIZE * MAX_REPEAT_TIMES;
inline constexpr uint32_t F32_INF = 0x7f800000, F32_NEG_INF = 0xff800000, F32_NAN = 0x7fc00000;

// Memories, in bytes.
inline constexpr uint32_t TOTAL_UB_SIZE = 192 * 1024;
inline constexpr uint32_t TMP_UB_SIZE = 8 * 1024;
inline constexpr uint32_t TMP_UB_OFFSET = TOTAL_UB_SIZE - TMP_UB_SIZE;
inline constexpr int32_t TOTAL_VEC_LOCAL_SIZE = TMP_UB_OFFSET;
inline constexpr uint32_t TOTAL_L1_SIZE = 512 * 1024 - 128;
inline constexpr uint32_t TOTAL_L0A_SIZE = 64 * 1024, TOTAL_L0B_SIZE = 64 * 1024, TOTAL_L0C_SIZE = 128 * 1024;
inline constexpr size_t RESERVED_WORKSPACE = size_t{16} << 20;

JUMAR_INLINE constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
JUMAR_INLINE constexpr uint32_t ConstCeil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
JUMAR_INLINE constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
JUMAR_INLINE constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
JUMAR_INLINE constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }
JUMAR_INLINE constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }

}  // namespace AscendC
