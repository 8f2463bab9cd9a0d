/// What the vendor's compiler adds to C++: qualifiers, 16-bit floats and the kind of core.
#pragma once

#include <cstdint>

#include "jumar/abi.h"

#define __global__
#define __aicore__
#define __gm__
#define __ubuf__
#define GM_ADDR uint8_t*
#define __NPU_ARCH__ 2201
#define __CCE_AICORE__ 220

/// The launch gives the cores of a block.
#define KERNEL_TASK_TYPE_DEFAULT(type) static_cast<void>(KernelMetaType::type)
#define ASCEND_IS_AIC constexpr(g_coreType == ::AscendC::AIC)
#define ASCEND_IS_AIV constexpr(g_coreType == ::AscendC::AIV)

/// Our own code is not counted as the kernel's scalar work.
#if defined(__clang__)
#define JUMAR_INLINE __attribute__((no_sanitize("coverage"))) inline
#elif __GNUC__ >= 12
#define JUMAR_INLINE __attribute__((no_sanitize_coverage)) inline
#else
#define JUMAR_INLINE inline
#endif
/// A call that issues instructions. It keeps a frame of its own, so that JUMAR_SITE is in its caller.
#define JUMAR_CALL __attribute__((noinline)) JUMAR_INLINE
#define JUMAR_SITE __builtin_return_address(0)

enum KernelMetaType {
  KERNEL_TYPE_AIV_ONLY,
  KERNEL_TYPE_AIC_ONLY,
  KERNEL_TYPE_MIX_AIV_1_0,
  KERNEL_TYPE_MIX_AIC_1_0,
  KERNEL_TYPE_MIX_AIC_1_1,
  KERNEL_TYPE_MIX_AIC_1_2,
};

#if defined(__FLT16_MAX__) && !defined(__aarch64__)
using half = _Float16;
#else
using half = __fp16;
#endif

/// As on the A2, it has no arithmetic: see ToFloat and ToBfloat16.
struct bfloat16_t {
  uint16_t bits;
};

/// A template, so that the C library's function is preferred wherever it is declared too.
template <typename T>
JUMAR_INLINE T sqrt(T value) {
  return __builtin_sqrtf(value);
}

namespace AscendC {

inline constexpr int32_t AIC = 1;
inline constexpr int32_t AIV = 2;

JUMAR_INLINE float ToFloat(const bfloat16_t& value) { return __builtin_bit_cast(float, uint32_t{value.bits} << 16); }

JUMAR_INLINE bfloat16_t ToBfloat16(const float& value) {
  const uint32_t word = __builtin_bit_cast(uint32_t, value);
  const uint32_t rounded = value != value ? word | 0x400000 : word + 0x7fff + ((word >> 16) & 1);
  return {static_cast<uint16_t>(rounded >> 16)};
}

}  // namespace AscendC

#ifdef JUMAR_CUBE_CORE
inline constexpr int32_t g_coreType = AscendC::AIC;
#else
inline constexpr int32_t g_coreType = AscendC::AIV;
#endif
