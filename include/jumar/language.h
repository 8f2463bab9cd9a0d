/// What the vendor's compiler adds to C++: qualifiers, narrow number types and the kind of core.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "jumar/abi.h"

// NOLINTBEGIN(bugprone-reserved-identifier): these stand in for a compiler's own names.
#define __global__
#define __aicore__
#define __host__
#define __host_aicore__
#define __forceinline__ inline
#define __simd_callee__
#define __sync_alias__
#define __BLOCK_LOCAL__
#define __inout_pipe__(...)
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __check_sync_alias__
// Address spaces.
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define GM_ADDR uint8_t*
#define __NPU_ARCH__ 2201
#define __CCE_AICORE__ 220
#ifdef JUMAR_CUBE_CORE
#define __DAV_C220_CUBE__ 1
#define __DAV_CUBE__ 1
#else
#define __DAV_C220_VEC__ 1
#define __DAV_VEC__ 1
#endif
// NOLINTEND(bugprone-reserved-identifier)

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/// The launch gives the cores of a block.
#define KERNEL_TASK_TYPE_DEFAULT(type) static_cast<void>(KernelMetaType::type)
#define KERNEL_TASK_TYPE(key, type) static_cast<void>(KernelMetaType::type)
#define ASCEND_IS_AIC constexpr(g_coreType == ::AscendC::AIC)
#define ASCEND_IS_AIV constexpr(g_coreType == ::AscendC::AIV)
#define ASCEND_IS_NOT_AIC constexpr(g_coreType != ::AscendC::AIC)
#define ASCEND_IS_NOT_AIV constexpr(g_coreType != ::AscendC::AIV)

/// Our own code is not counted as the kernel's scalar work. Nor are its loads and stores watched, except in a
/// JUMAR_SCALAR function, whose argument may be a reference into device memory.
#if defined(__clang__)
#define JUMAR_SCALAR __attribute__((no_sanitize("coverage"))) inline
#elif __GNUC__ >= 12
#define JUMAR_SCALAR __attribute__((no_sanitize_coverage)) inline
#else
#define JUMAR_SCALAR inline
#endif
#define JUMAR_INLINE __attribute__((no_sanitize("thread"))) JUMAR_SCALAR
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
  KERNEL_TYPE_AICORE,
  KERNEL_TYPE_VECTORCORE,
  KERNEL_TYPE_MIX_AICORE,
  KERNEL_TYPE_MIX_VECTOR_CORE,
};

#if defined(__FLT16_MAX__) && !defined(__aarch64__)
using half = _Float16;
#else
using half = __fp16;
#endif
using float16_t = half;
using float32_t = float;

/// It converts from any number, rounding to nearest even, and its arithmetic is float's.
struct bfloat16_t {
  bfloat16_t() = default;
  template <typename T, typename = decltype(static_cast<float>(std::declval<T>()))>
  JUMAR_SCALAR constexpr bfloat16_t(T value) : bits(rounded(static_cast<float>(value))) {}
  JUMAR_SCALAR constexpr operator float() const { return __builtin_bit_cast(float, uint32_t{bits} << 16); }

  uint16_t bits;

 private:
  JUMAR_INLINE static constexpr uint16_t rounded(float value) {
    const uint32_t word = __builtin_bit_cast(uint32_t, value);
    return (value != value ? word | 0x400000 : word + 0x7fff + ((word >> 16) & 1)) >> 16;
  }
};

// The scalar unit's built-in functions. With their empty packs they lose to any function of the same name that the C
// library or the kernel declares.
template <typename T, typename... None, typename = decltype(static_cast<float>(std::declval<T>()))>
JUMAR_INLINE T sqrt(T value, None...) {
  return __builtin_sqrtf(value);
}
template <typename T, typename... None>
JUMAR_INLINE constexpr auto abs(T value, None...) -> decltype(-value) {
  return value < 0 ? -value : value;
}
template <typename T, typename U, typename... None>
JUMAR_INLINE constexpr std::common_type_t<T, U> min(T a, U b, None...) {
  using Common = std::common_type_t<T, U>;
  return static_cast<Common>(b) < static_cast<Common>(a) ? b : a;
}
template <typename T, typename U, typename... None>
JUMAR_INLINE constexpr std::common_type_t<T, U> max(T a, U b, None...) {
  using Common = std::common_type_t<T, U>;
  return static_cast<Common>(a) < static_cast<Common>(b) ? b : a;
}

namespace AscendC {

inline constexpr int32_t MIX = 0;
inline constexpr int32_t AIC = 1;
inline constexpr int32_t AIV = 2;

/// Tensors hold two in a byte.
struct int4b_t {
  int4b_t() = default;
  JUMAR_INLINE constexpr int4b_t(int32_t value) : storage(value & 15) {}
  JUMAR_INLINE constexpr operator int8_t() const { return static_cast<int8_t>((storage ^ 8) - 8); }

  uint8_t storage;
};

template <typename T>
JUMAR_SCALAR constexpr float ToFloat(const T& value) {
  return static_cast<float>(value);
}
JUMAR_SCALAR constexpr bfloat16_t ToBfloat16(const float& value) { return value; }

/// The vendor's own small standard library has the same names and meanings as the real one.
namespace Std {
using namespace std;
using ::abs;
using ::max;
using ::min;
using ::sqrt;
template <typename T>
struct is_floating_point : bool_constant<std::is_floating_point_v<T> || is_same_v<remove_cv_t<T>, half> ||
                                         is_same_v<remove_cv_t<T>, bfloat16_t>> {};
template <typename T>
inline constexpr bool is_floating_point_v = is_floating_point<T>::value;
}  // namespace Std

template <typename T, typename U>
struct IsSameType : std::is_same<T, U> {};
template <bool condition, typename T, typename U>
struct Conditional : std::conditional<condition, T, U> {};
template <typename T, typename... Types>
constexpr bool SupportType() {
  return (std::is_same_v<T, Types> || ...);
}
template <typename T>
using PrimT = T;

}  // namespace AscendC

using AscendC::int4b_t;

#ifdef JUMAR_CUBE_CORE
constexpr int32_t g_coreType = AscendC::AIC;
#else
constexpr int32_t g_coreType = AscendC::AIV;
#endif
