/// The high-level calls that work row by row: reductions, the softmax family and the norms.
#pragma once

#include "jumar/library/overloads.h"
#include "jumar/library/tilings.h"
#include "jumar/sync.h"

namespace AscendC {

/// `inner` is the padded length of a row, and `n` the real one.
struct SumParams {
  uint32_t outter = 1, inner, n;
};
struct MeanParams {
  uint32_t outter = 1, inner, n;
};

JUMAR_HIGH_LEVEL(Sum, (typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false),
                 (const LocalTensor<T>& dst, const LocalTensor<T>& src), (, const SumParams& params),
                 library::reduce_rows(context, library::Fold::Sum, dst, src, {params.outter, params.n, params.inner}))
JUMAR_HIGH_LEVEL(Mean,
                 (typename T, typename accType = T, bool isReuseSource = false, bool isBasicBlock = false,
                  int32_t reduceDim = -1),
                 (const LocalTensor<T>& dst, const LocalTensor<T>& src), (, const MeanParams& params),
                 library::reduce_rows(context, library::Fold::Mean, dst, src, {params.outter, params.n, params.inner}))

/// Which axis is kept (A), and which reduced (R).
namespace Pattern::Reduce {
struct AR {
  static constexpr auto reduce = library::reduce_rows;
};
struct RA {
  static constexpr auto reduce = library::reduce_columns;
};
}  // namespace Pattern::Reduce

#define JUMAR_REDUCE_AXIS(fold)                                                              \
  JUMAR_HIGH_LEVEL(Reduce##fold, (typename T, typename pattern, bool isReuseSource = false), \
                   (const LocalTensor<T>& dst, const LocalTensor<T>& src),                   \
                   (, const uint32_t srcShape[], bool /*srcInnerPad*/),                      \
                   pattern::reduce(context, library::Fold::fold, dst, src,                   \
                                   {srcShape[0], srcShape[1], AlignUp(srcShape[1], ONE_BLK_SIZE / sizeof(T))}))
JUMAR_REDUCE_AXIS(Sum)
JUMAR_REDUCE_AXIS(Mean)
JUMAR_REDUCE_AXIS(Max)
JUMAR_REDUCE_AXIS(Min)
#undef JUMAR_REDUCE_AXIS

enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };
struct SoftmaxConfig {
  constexpr SoftmaxConfig(bool checks, uint32_t rows = 0, uint32_t columns = 0,
                          SoftmaxMode outputs = SoftmaxMode::SOFTMAX_NORMAL)
      : isCheckTiling(checks), oriSrcM(rows), oriSrcK(columns), mode(outputs) {}

  bool isCheckTiling;
  uint32_t oriSrcM, oriSrcK;
  SoftmaxMode mode;
};
inline constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG{true};

/// The padded shape, and the real one. If it is empty, the source's ShapeInfo stands in.
struct SoftMaxShapeInfo {
  uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0;
};

JUMAR_INLINE constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo& shape, uint32_t, uint32_t,
                                                              uint32_t, bool = false, bool = false, bool = false,
                                                              bool = false) {
  return {shape.srcM, shape.srcK, shape.srcM * shape.srcK};
}
JUMAR_INLINE constexpr SoftMaxTiling SoftMaxFlashV2TilingFuncImpl(uint32_t rows, uint32_t columns, uint32_t, uint32_t,
                                                                  uint32_t, bool = false, bool = false, bool = false,
                                                                  bool = false) {
  return {rows, columns, rows * columns};
}

}  // namespace AscendC

namespace jumar::library {

JUMAR_INLINE Matrix softmax_matrix(const Context& context, const abi::Place& src,
                                   const AscendC::SoftMaxShapeInfo& shape, bool fractals,
                                   const AscendC::SoftmaxConfig& config = AscendC::SOFTMAX_DEFAULT_CFG) {
  if (fractals) jumar_not_implemented(context.site, "the softmax calls on NZ data");
  if (config.mode != AscendC::SoftmaxMode::SOFTMAX_NORMAL) {
    jumar_not_implemented(context.site, "SOFTMAX_OUTPUT_WITHOUT_BRC");
  }
  if (shape.srcM != 0 && shape.srcK != 0)
    return {shape.srcM, shape.oriSrcK != 0 ? shape.oriSrcK : shape.srcK, shape.srcK};
  const AscendC::ShapeInfo& info = src.shape_info;
  if (info.shapeDim == 0 || info.shapeDim > AscendC::K_MAX_DIM || info.originalShapeDim > AscendC::K_MAX_DIM) {
    jumar_fail(context.site, "bad-argument", "a softmax call has no shape",
               "pass it a SoftMaxShapeInfo, or call SetShapeInfo on its source");
  }
  Matrix matrix{1, 0, info.shape[info.shapeDim - 1]};
  for (int i = 0; i + 1 < info.shapeDim; ++i) matrix.rows *= info.shape[i];
  matrix.columns = info.originalShapeDim > 0 ? info.originalShape[info.originalShapeDim - 1] : matrix.stride;
  return matrix;
}

template <typename Tiling>
JUMAR_INLINE Matrix norm_matrix(const Tiling& tiling) {
  return {tiling.bLength * tiling.sLength, tiling.originalHLength, tiling.hLength};
}

}  // namespace jumar::library

namespace AscendC {

// The statistics are of type `S`, which is `T` or float.
#define JUMAR_SOFTMAX_TYPES(...)                                                                               \
  (typename T, __VA_ARGS__ bool isReuseSource = false, bool isBasicBlock = false, bool isDataFormatNZ = false, \
   const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG, typename S)
#define JUMAR_SHAPE (, const SoftMaxTiling& /*tiling*/, const SoftMaxShapeInfo& shape = {})
#define JUMAR_SOFTMAX(kind, ...) \
  library::softmax(              \
      context, {kind, library::softmax_matrix(context, src, shape, isDataFormatNZ, config), &dst, &src, __VA_ARGS__})

JUMAR_HIGH_LEVEL(SoftMax, JUMAR_SOFTMAX_TYPES(),
                 (const LocalTensor<T>& dst, const LocalTensor<S>& sum, const LocalTensor<S>& max,
                  const LocalTensor<T>& src),
                 JUMAR_SHAPE, JUMAR_SOFTMAX(library::Softmax::Kind::Plain, &sum, &max))
JUMAR_HIGH_LEVEL(SoftMax,
                 (typename T, bool isReuseSource = false, bool isBasicBlock = false,
                  const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG, bool isDataFormatNZ = false),
                 (const LocalTensor<T>& dst, const LocalTensor<T>& src), JUMAR_SHAPE,
                 JUMAR_SOFTMAX(library::Softmax::Kind::Plain))
JUMAR_HIGH_LEVEL(SimpleSoftMax, JUMAR_SOFTMAX_TYPES(),
                 (const LocalTensor<T>& dst, const LocalTensor<S>& sum, const LocalTensor<S>& max,
                  const LocalTensor<T>& src),
                 JUMAR_SHAPE, JUMAR_SOFTMAX(library::Softmax::Kind::Given, nullptr, nullptr, &sum, &max))
JUMAR_HIGH_LEVEL(SoftmaxFlashV2, JUMAR_SOFTMAX_TYPES(bool isUpdate = false, ),
                 (const LocalTensor<T>& dst, const LocalTensor<S>& sum, const LocalTensor<S>& max,
                  const LocalTensor<T>& src, const LocalTensor<T>& expMax, const LocalTensor<S>& inSum,
                  const LocalTensor<S>& inMax),
                 JUMAR_SHAPE,
                 JUMAR_SOFTMAX(isUpdate ? library::Softmax::Kind::Update : library::Softmax::Kind::First, &sum, &max,
                               &inSum, &inMax, &expMax))
/// As the vendor's, it gives logarithms to base 10.
JUMAR_HIGH_LEVEL(LogSoftMax,
                 (typename T, bool isReuseSource = false, bool isDataFormatNZ = false,
                  const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG),
                 (const LocalTensor<T>& dst, const LocalTensor<T>& sum, const LocalTensor<T>& max,
                  const LocalTensor<T>& src),
                 (, const LogSoftMaxTiling& /*tiling*/, const SoftMaxShapeInfo& shape = {}),
                 JUMAR_SOFTMAX(library::Softmax::Kind::Log10, &sum, &max))

JUMAR_HIGH_LEVEL(SoftmaxGrad, (typename T, bool isReuseSource = false, bool isDataFormatNZ = false),
                 (const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src),
                 (, const SoftMaxTiling& /*tiling*/, bool isFront = false, const SoftMaxShapeInfo& shape = {}),
                 library::softmax_gradient(context, dst, grad, src,
                                           library::softmax_matrix(context, src, shape, isDataFormatNZ), isFront))
JUMAR_HIGH_LEVEL(SoftmaxGradFront, (typename T, bool isBasicBlock = false, bool isDataFormatNZ = false),
                 (const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src), JUMAR_SHAPE,
                 library::softmax_gradient(context, dst, grad, src,
                                           library::softmax_matrix(context, src, shape, isDataFormatNZ), true))
#undef JUMAR_SOFTMAX
#undef JUMAR_SHAPE
#undef JUMAR_SOFTMAX_TYPES

/// Fills with `to` each row whose maximum has the bits `from`, and says whether there was one.
template <typename T, typename S, bool isDataFormatNZ = false, uint8_t stepSizeMode = 0>
JUMAR_CALL bool AdjustSoftMaxRes(const LocalTensor<T>& result, const LocalTensor<S>& max, uint32_t from, T to,
                                 const SoftMaxShapeInfo& shape) {
  JUMAR_COMPOSED;
  const library::Matrix matrix = library::softmax_matrix({JUMAR_SITE}, result, shape, isDataFormatNZ);
  abi::hand_over(JUMAR_SITE, abi::Pipe::V, abi::Pipe::S);
  bool found = false;
  for (int64_t row = 0; row < matrix.rows; ++row) {
    if (abi::get_value(JUMAR_SITE, max, row * (stepSizeMode != 0 ? stepSizeMode * sizeof(S) : ONE_BLK_SIZE)) != from)
      continue;
    Duplicate(result[row * matrix.stride], to, matrix.stride);
    found = true;
  }
  abi::hand_over(JUMAR_SITE, abi::Pipe::S, abi::Pipe::V);
  return found;
}

JUMAR_HIGH_LEVEL(RmsNorm, (typename T, bool isBasicBlock = false),
                 (const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& gamma),
                 (, T epsilon, const RmsNormTiling& tiling),
                 library::normalize(context, {library::norm_matrix(tiling), epsilon, &dst, &src, &gamma}))
JUMAR_HIGH_LEVEL(LayerNorm, (typename T, bool isReuseSource = false),
                 (const LocalTensor<T>& dst, const LocalTensor<T>& mean, const LocalTensor<T>& variance,
                  const LocalTensor<T>& src, const LocalTensor<T>& gamma, const LocalTensor<T>& beta),
                 (, T epsilon, const LayerNormTiling& tiling),
                 library::normalize(context, {library::norm_matrix(tiling), epsilon, &dst, &src, &gamma, &beta, &mean,
                                              &variance}))
/// The vendor calls the third parameter `rstd`, but stores the variance there.
JUMAR_HIGH_LEVEL(DeepNorm, (typename T, bool isReuseSource = false, bool isBasicBlock = false),
                 (const LocalTensor<T>& dst, const LocalTensor<T>& mean, const LocalTensor<T>& variance,
                  const LocalTensor<T>& src, const LocalTensor<T>& gx, const LocalTensor<T>& beta,
                  const LocalTensor<T>& gamma),
                 (, T alpha, T epsilon, const DeepNormTiling& tiling),
                 library::normalize(context, {library::norm_matrix(tiling), epsilon, &dst, &src, &gamma, &beta, &mean,
                                              &variance, &gx, alpha}))

}  // namespace AscendC
