#ifdef __x86_64__
#include "device/semantics/simd/level.h"

const jumar::device::simd::Kernels jumar::device::simd::kAvx512 = make_level("avx512");
#endif
