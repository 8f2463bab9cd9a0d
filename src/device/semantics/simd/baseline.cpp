#include "device/semantics/simd/level.h"

const jumar::device::simd::Kernels jumar::device::simd::kBaseline = make_level("baseline");
