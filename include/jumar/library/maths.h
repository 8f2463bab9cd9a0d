/// The high-level calls that work element by element. A call with no count takes all of its source.
#pragma once

#include "jumar/library/overloads.h"

namespace AscendC {

#define JUMAR_TYPES (typename T, bool isReuseSource = false)
#define JUMAR_MAP(name, TYPES, PARAMETERS, whole, x, y, parameter)                                 \
  JUMAR_HIGH_LEVEL(name, TYPES, PARAMETERS, (, uint32_t calCount),                                 \
                   library::map(context, library::Function::name, dst, x, y, calCount, parameter)) \
  JUMAR_HIGH_LEVEL(name, TYPES, PARAMETERS, (),                                                    \
                   library::map(context, library::Function::name, dst, x, y, (whole).GetSize(), parameter))
#define JUMAR_OF_ONE(name, TYPES) \
  JUMAR_MAP(name, TYPES, (const LocalTensor<T>& dst, const LocalTensor<T>& src), src, {&src}, {}, 0)
#define JUMAR_OF_TWO(name)                                                                                          \
  JUMAR_MAP(name, JUMAR_TYPES, (const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1), \
            src0, {&src0}, {&src1}, 0)

JUMAR_OF_ONE(Log, JUMAR_TYPES)
JUMAR_OF_ONE(Log2, JUMAR_TYPES)
JUMAR_OF_ONE(Log10, JUMAR_TYPES)
JUMAR_OF_ONE(Sin, JUMAR_TYPES)
JUMAR_OF_ONE(Cos, JUMAR_TYPES)
JUMAR_OF_ONE(Tan, JUMAR_TYPES)
JUMAR_OF_ONE(Asin, JUMAR_TYPES)
JUMAR_OF_ONE(Acos, JUMAR_TYPES)
JUMAR_OF_ONE(Atan, JUMAR_TYPES)
JUMAR_OF_ONE(Sinh, JUMAR_TYPES)
JUMAR_OF_ONE(Cosh, JUMAR_TYPES)
JUMAR_OF_ONE(Tanh, JUMAR_TYPES)
JUMAR_OF_ONE(Asinh, JUMAR_TYPES)
JUMAR_OF_ONE(Acosh, JUMAR_TYPES)
JUMAR_OF_ONE(Atanh, JUMAR_TYPES)
JUMAR_OF_ONE(Erf, JUMAR_TYPES)
JUMAR_OF_ONE(Erfc, JUMAR_TYPES)
JUMAR_OF_ONE(Floor, JUMAR_TYPES)
JUMAR_OF_ONE(Ceil, JUMAR_TYPES)
JUMAR_OF_ONE(Round, JUMAR_TYPES)
JUMAR_OF_ONE(Trunc, JUMAR_TYPES)
JUMAR_OF_ONE(Frac, JUMAR_TYPES)
JUMAR_OF_ONE(Sign, JUMAR_TYPES)
JUMAR_OF_ONE(Sigmoid, JUMAR_TYPES)
JUMAR_OF_ONE(Silu, JUMAR_TYPES)
JUMAR_OF_ONE(Gelu, (typename T, bool highPrecision = false, bool highPerformance = false))
JUMAR_OF_ONE(FasterGelu, (typename T, bool highPrecision = false, bool highPerformance = false))
JUMAR_OF_ONE(FasterGeluV2, (typename T, bool highPrecision = false, bool highPerformance = false))
JUMAR_OF_TWO(GeGLU)
JUMAR_OF_TWO(ReGlu)
JUMAR_OF_TWO(Power)
JUMAR_OF_TWO(Fmod)
JUMAR_OF_TWO(Xor)
JUMAR_MAP(Power, JUMAR_TYPES, (const LocalTensor<T>& dst, const LocalTensor<T>& src0, const T& src1), src0, {&src0},
          (library::Argument{nullptr, static_cast<double>(src1)}), 0)
JUMAR_MAP(Power, JUMAR_TYPES, (const LocalTensor<T>& dst, const T& src0, const LocalTensor<T>& src1), src1,
          (library::Argument{nullptr, static_cast<double>(src0)}), {&src1}, 0)
JUMAR_MAP(SwiGLU, JUMAR_TYPES,
          (const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, const float& beta), src0,
          {&src0}, {&src1}, beta)

template <typename T, bool isReuseSource = false>
JUMAR_CALL void Swish(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t dataSize, T beta) {
  library::map({JUMAR_SITE, "Swish"}, library::Function::Swish, dst, {&src}, {}, dataSize, beta);
}

// These are one instruction each, which is as accurate here as the vendor's longer sequences.

#define JUMAR_CLAMP(name, op)                                                                 \
  JUMAR_HIGH_LEVEL(name, JUMAR_TYPES, (const LocalTensor<T>& dst, const LocalTensor<T>& src), \
                   (, T scalar, uint32_t calCount),                                           \
                   abi::issue_counted(context.site, jumar::Op::op, {dst, src}, calCount, abi::bits_of(scalar)))
JUMAR_CLAMP(ClampMax, Mins)
JUMAR_CLAMP(ClampMin, Maxs)

JUMAR_HIGH_LEVEL(Exp, (typename T, uint8_t taylorExpandLevel, bool isReuseSource = false),
                 (const LocalTensor<T>& dst, const LocalTensor<T>& src), (, uint32_t calCount),
                 abi::issue_counted(context.site, jumar::Op::Exp, {dst, src}, calCount))

template <typename T, typename U, bool isReuseSource = false>
JUMAR_CALL void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, U scalar, const LocalTensor<uint8_t>&,
                     uint32_t calCount) {
  abi::issue_counted(JUMAR_SITE, jumar::Op::Axpy, {dst, src}, calCount, abi::bits_of(scalar));
}

#undef JUMAR_CLAMP
#undef JUMAR_OF_TWO
#undef JUMAR_OF_ONE
#undef JUMAR_MAP
#undef JUMAR_TYPES

}  // namespace AscendC
