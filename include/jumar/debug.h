/// Printing and assertions.
#pragma once

#include "jumar/tensor.h"

extern "C" {
/// Prints `count` elements as they are now, in rows of `row`. No checker sees the read.
void jumar_dump(const void* site, const jumar::abi::Operand* tensor, uint32_t label, uint32_t count, uint32_t row);
/// False in host code, which under `using namespace AscendC` gets the kernels' printf.
bool jumar_is_on_a_core();
int jumar_print_on_host(const char* format, ...);
}

namespace jumar::abi {

template <typename T>
JUMAR_INLINE Value printed(T value) {
  if constexpr (std::is_convertible_v<T, const char*>) {
    return {Type::U64, reinterpret_cast<uintptr_t>(static_cast<const char*>(value)), true};
  } else if constexpr (std::is_same_v<T, double>) {
    return printed(static_cast<float>(value));
  } else {
    return {kTypeOf<T>, static_cast<uint64_t>(bits_of(value)), false};
  }
}

inline constexpr char kAssertionHelp[] = "the kernel does not expect these arguments or this tiling";
[[noreturn]] JUMAR_CALL void fail_assertion(const char* message) {
  jumar_fail(JUMAR_SITE, "crash", message, kAssertionHelp);
}

}  // namespace jumar::abi

#define ascendc_assert(condition, ...) \
  ((condition) ? void() : ::jumar::abi::fail_assertion("the assertion `" #condition "` failed"))
/// The vendor's compiler drops these unread, so operators hold some that are not even C++.
#define ASSERT(...)
#define ASCENDC_ASSERT(...)
#define ASCENDC_DEBUG_ASSERT(...)
#define DEBUG_CODE(...)
#define KERNEL_LOG(...)

namespace AscendC {

template <typename... Values>
JUMAR_INLINE int printf(const char* format, Values... values) {
  if (!jumar_is_on_a_core()) return jumar_print_on_host(format, values...);
  jumar_print(format, {abi::printed(values)...});
  return 0;
}
template <typename... Values>
JUMAR_INLINE void PRINTF(const char* format, Values... values) {
  jumar_print(format, {abi::printed(values)...});
}

template <typename T>
JUMAR_CALL void DumpTensor(const abi::Tensor<T>& tensor, uint32_t desc, uint32_t dumpSize) {
  jumar_dump(JUMAR_SITE, &tensor, desc, dumpSize, dumpSize);
}
template <typename T>
JUMAR_CALL void DumpTensor(const abi::Tensor<T>& tensor, uint32_t desc, uint32_t dumpSize, const ShapeInfo& shape) {
  jumar_dump(JUMAR_SITE, &tensor, desc, dumpSize, shape.shapeDim > 0 ? shape.shape[shape.shapeDim - 1] : dumpSize);
}
template <typename T>
JUMAR_CALL void DumpAccChkPoint(const abi::Tensor<T>& tensor, uint32_t index, uint32_t countOff, uint32_t dumpSize) {
  const abi::Operand first = abi::advanced(tensor, countOff);
  jumar_dump(JUMAR_SITE, &first, index, dumpSize, dumpSize);
}
/// It marks a point in the vendor's profile.
JUMAR_INLINE void PrintTimeStamp(uint32_t /*descId*/) {}

JUMAR_CALL void Trap() { jumar_fail(JUMAR_SITE, "crash", "the kernel called Trap", nullptr); }

}  // namespace AscendC
