/// One SIMD level: every kernel, for the instruction set that the including file is compiled for.
///
/// These headers keep everything in an unnamed namespace and call no function of the standard library, since the linker
/// could otherwise hand one level's copy of an inline function to a host that cannot run it.
#pragma once

#include "device/semantics/simd/arithmetic.h"
#include "device/semantics/simd/convert.h"
#include "device/semantics/simd/fractals.h"
#include "device/semantics/simd/matrix.h"

namespace jumar::device::simd {
namespace {

constexpr Kernels make_level(const char* name) {
  return {name,       elementwise_kernel, convert_kernel, fold_kernel,  compare_repeat,
          select_row, multiply,           scatter_band,   copy_fractal, turn_fractal};
}

}  // namespace
}  // namespace jumar::device::simd
