/// Host side: cuts a matrix product between cores and into base blocks. The choices are Jumar's own, not the vendor's.
#pragma once

#include "jumar/library/tilings.h"
#include "jumar/op/type_codes.h"
#include "tiling/platform/platform_ascendc.h"

namespace matmul_tiling {

#define JUMAR_DATA_TYPE(name, code, bits) DT_##name = (code),
enum class DataType : int32_t { JUMAR_DATA_TYPES(JUMAR_DATA_TYPE) DT_BFLOAT16 = 33, DT_MAX = 64 };
#undef JUMAR_DATA_TYPE
// clang-format off
enum class TPosition : int32_t {
  GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, SPM, TSCM, MAX, LCM = VECCALC, SHM = SPM,
};
// clang-format on
enum class CubeFormat : int32_t { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, COLUMN_MAJOR, ROW_MAJOR = ND };
enum class MatrixTraverse : int32_t { NOSET, FIRSTM, FIRSTN };
enum class MatrixMadType : int32_t { NORMAL, HF32 };
enum class DequantType : int32_t { SCALAR, TENSOR };
enum class ScheduleType : int32_t { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };

struct PlatformInfo {
  platform_ascendc::SocVersion socVersion;
  uint64_t l1Size = 0, l0CSize = 0, ubSize = 0, l0ASize = 0, l0BSize = 0;
};
struct SysTilingTempBufSize {
  int32_t ubSize = 0, l1Size = 0, l0cSize = 0;
};
struct MatmulConfigParams {
  MatmulConfigParams(int32_t type = 1, bool cachesUb = false, ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                     MatrixTraverse order = MatrixTraverse::NOSET, bool vectorConverts = false)
      : mmConfigType(type),
        enableL1CacheUB(cachesUb),
        scheduleType(schedule),
        traverse(order),
        enVecND2NZ(vectorConverts) {}

  int32_t mmConfigType;
  bool enableL1CacheUB;
  ScheduleType scheduleType;
  MatrixTraverse traverse;
  bool enVecND2NZ;
};

}  // namespace matmul_tiling

namespace jumar::library {

/// What the setters have said. An extent that is not positive is left to the tiling.
struct TilingRequest {
  struct Extents {
    int32_t m = -1, n = -1, k = -1;
  };
  struct Matrix {
    matmul_tiling::TPosition position = matmul_tiling::TPosition::GM;
    matmul_tiling::DataType type = matmul_tiling::DataType::DT_FLOAT;
    bool transposed = false;
  };

  Matrix a, b, c;
  Extents shape, single, base, most_single, least_single, most_base, least_base, alignment;
  int32_t cores = 1, l1_bytes = -1, l0c_bytes = -1, ub_bytes = -1;
  bool splits_k = false;
  TCubeTiling tiling;  ///< The fields that are passed on as given; after `solve`, all.

  /// False if no base block fits.
  bool solve();
};

}  // namespace jumar::library

namespace matmul_tiling {

/// Setters return 0, as the vendor's do when they succeed.
class MatmulApiTilingBase {
 public:
  MatmulApiTilingBase() = default;
  explicit MatmulApiTilingBase(const platform_ascendc::PlatformAscendC&) {}
  explicit MatmulApiTilingBase(const PlatformInfo&) {}

  int32_t SetAType(TPosition position, CubeFormat, DataType type, bool isTransposed = false) {
    return set(request_.a, {position, type, isTransposed});
  }
  int32_t SetBType(TPosition position, CubeFormat, DataType type, bool isTransposed = false) {
    return set(request_.b, {position, type, isTransposed});
  }
  int32_t SetCType(TPosition position, CubeFormat, DataType type) { return set(request_.c, {position, type}); }
  int32_t EnableBias(bool isBias = false) { return set<int32_t>(request_.tiling.isBias, isBias); }
  int32_t SetBias(bool isBias = false) { return EnableBias(isBias); }

  int32_t SetShape(int32_t m, int32_t n, int32_t k) { return set(request_.shape, {m, n, k}); }
  int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
  int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb);
  int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1) { return set(request_.base, {m, n, k}); }
  int32_t SetSplitRange(int32_t maxM = -1, int32_t maxN = -1, int32_t maxK = -1, int32_t minM = -1, int32_t minN = -1,
                        int32_t minK = -1) {
    return set(request_.most_base, {maxM, maxN, maxK}) + set(request_.least_base, {minM, minN, minK});
  }
  int32_t SetBufferSpace(int32_t l1Size = -1, int32_t l0CSize = -1, int32_t ubSize = -1, int32_t /*btSize*/ = -1) {
    return set(request_.l1_bytes, l1Size) + set(request_.l0c_bytes, l0CSize) + set(request_.ub_bytes, ubSize);
  }
  int32_t SetTraverse(MatrixTraverse order) {
    return set<int32_t>(request_.tiling.iterateOrder, order == MatrixTraverse::FIRSTN);
  }
  void SetMatmulConfigParams(const MatmulConfigParams& params) {
    if (params.traverse != MatrixTraverse::NOSET) SetTraverse(params.traverse);
  }
  void SetMatmulConfigParams(int32_t type = 1, bool cachesUb = false,
                             ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                             MatrixTraverse order = MatrixTraverse::NOSET, bool vectorConverts = false) {
    SetMatmulConfigParams({type, cachesUb, schedule, order, vectorConverts});
  }

  int32_t SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d);
  int32_t SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d);
  int32_t SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d);
  int32_t SetBatchInfoForNormal(int32_t batchA, int32_t batchB, int32_t m, int32_t n, int32_t k);
  int32_t SetBatchNum(int32_t batch) { return set(request_.tiling.BatchNum, batch); }

  // Jumar's tiles leave room for any bias and scales, and are double-buffered wherever that fits.
  int32_t SetBiasType(TPosition, CubeFormat, DataType) { return 0; }
  int32_t SetDequantType(DequantType) { return 0; }
  int32_t SetMadType(MatrixMadType) { return 0; }
  int32_t SetDoubleBuffer(bool, bool, bool, bool, bool = true, bool = true) { return 0; }

  /// -1 if there is none.
  int64_t GetTiling(TCubeTiling& tiling) { return request_.solve() ? set(tiling, request_.tiling) : -1; }
  int32_t GetBaseM() const { return request_.tiling.baseM; }
  int32_t GetBaseN() const { return request_.tiling.baseN; }
  int32_t GetBaseK() const { return request_.tiling.baseK; }

 protected:
  template <typename T>
  static int32_t set(T& field, const T& value) {
    field = value;
    return 0;
  }

  jumar::library::TilingRequest request_;
};

class MatmulApiTiling : public MatmulApiTilingBase {
 public:
  using MatmulApiTilingBase::MatmulApiTilingBase;
};
class BatchMatmulTiling : public MatmulApiTilingBase {
 public:
  using MatmulApiTilingBase::MatmulApiTilingBase;
};

class MultiCoreMatmulTiling : public MatmulApiTilingBase {
 public:
  using MatmulApiTilingBase::MatmulApiTilingBase;

  int32_t SetDim(int32_t cores) { return set(request_.cores, cores); }
  int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1) { return set(request_.single, {m, n, k}); }
  int32_t SetSingleRange(int32_t maxM = -1, int32_t maxN = -1, int32_t maxK = -1, int32_t minM = -1, int32_t minN = -1,
                         int32_t minK = -1) {
    return set(request_.most_single, {maxM, maxN, maxK}) + set(request_.least_single, {minM, minN, minK});
  }
  int32_t SetAlignSplit(int32_t m, int32_t n, int32_t k) { return set(request_.alignment, {m, n, k}); }
  void EnableMultiCoreSplitK(bool splits) { request_.splits_k = splits; }
  void SetSplitK(bool splits) { EnableMultiCoreSplitK(splits); }

  int32_t GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const;
  int32_t GetCoreNum(int32_t& cores, int32_t& alongM, int32_t& alongN) const;
};

}  // namespace matmul_tiling

int32_t MatmulGetTmpBufSize(const TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& sizes);
inline constexpr auto& MatmulGetTmpBufSizeV2 = MatmulGetTmpBufSize;
inline constexpr auto& MultiCoreMatmulGetTmpBufSize = MatmulGetTmpBufSize;
inline constexpr auto& MultiCoreMatmulGetTmpBufSizeV2 = MatmulGetTmpBufSize;
inline constexpr auto& BatchMatmulGetTmpBufSize = MatmulGetTmpBufSize;
inline constexpr auto& BatchMatmulGetTmpBufSizeV2 = MatmulGetTmpBufSize;
