/// The types and configurations that a Matmul object is declared with. Most options only steer the vendor's schedule,
/// and Jumar keeps them unread.
#pragma once

#include "jumar/constants.h"
#include "jumar/library/tilings.h"
#include "jumar/tensor.h"

enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, COLUMN_MAJOR, ROW_MAJOR = ND };
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
enum IterateMode : uint8_t {
  ITERATE_MODE_NORMAL = 1,
  ITERATE_MODE_ALL = 2,
  ITERATE_MODE_BATCH = 4,
  ITERATE_MODE_N_BATCH = 8,
  ITERATE_MODE_DEFAULT = 255,
};

struct MatmulConfig {
  bool doNorm = false, doBasicBlock = false, doMultiDataLoad = false;
  uint32_t basicM = 0, basicN = 0, basicK = 0;
  bool intrinsicsCheck = false, isNBatch = false, enVecND2NZ = false, doSpecialBasicBlock = false;
  uint32_t doMTE2Preload = 0, singleCoreM = 0, singleCoreN = 0, singleCoreK = 0, stepM = 0, stepN = 0;
  uint32_t baseMN = 0, singleCoreMN = 0;
  bool enUnitFlag = true, isPerTensor = false, hasAntiQuantOffset = false, doIBShareNorm = false, doSpecialMDL = false;
  bool enableInit = true;
  BatchMode batchMode = BatchMode::NONE;
  bool enableEnd = true, enableGetTensorC = true, enableSetOrgShape = true, enableSetBias = true, enableSetTail = true;
  bool enableQuantVector = true, enableSetDefineData = true;
  uint8_t iterateMode = ITERATE_MODE_DEFAULT;
  bool enableReuse = true, enableUBReuse = true, enableL1CacheUB = false, intraBlockPartSum = false;
  IterateOrder iterateOrder = IterateOrder::UNDEF;
  ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
  bool enableDoubleCache = false, isBiasBatch = true, enableStaticPadZeros = false, isPartialOutput = false;
  bool enableMixDualMaster = false, isA2B2Shared = false, isEnableChannelSplit = false, enableKdimReorderLoad = false;
};

// GetMMConfig takes any of these groups of options.
struct MatmulShapeParams {
  constexpr void jumar_apply(MatmulConfig& config) const {
    config.singleCoreM = singleCoreM, config.singleCoreN = singleCoreN, config.singleCoreK = singleCoreK;
    config.basicM = basicM, config.basicN = basicN, config.basicK = basicK;
  }

  uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK;
};
struct MatmulQuantParams {
  constexpr void jumar_apply(MatmulConfig& config) const {
    config.isPerTensor = isPerTensor, config.hasAntiQuantOffset = hasAntiQuantOffset;
  }

  bool isPerTensor, hasAntiQuantOffset;
};
struct MatmulBatchParams {
  constexpr void jumar_apply(MatmulConfig& config) const {
    config.isNBatch = isNBatch, config.batchMode = batchMode, config.isBiasBatch = isBiasBatch;
  }

  bool isNBatch;
  BatchMode batchMode;
  bool isBiasBatch = true;
};
struct MatmulFuncParams {
  constexpr void jumar_apply(MatmulConfig& config) const {
    config.iterateOrder = iterateOrder, config.scheduleType = scheduleType;
    config.isPartialOutput = isPartialOutput, config.isEnableChannelSplit = isEnableChannelSplit;
  }

  bool intrinsicsCheck, enVecND2NZ, enableDoubleCache, enableL1CacheUB;
  uint32_t doMTE2Preload;
  IterateOrder iterateOrder;
  ScheduleType scheduleType;
  bool enableReuse = true, enableUBReuse = true, isPartialOutput = false, isA2B2Shared = false;
  bool isEnableChannelSplit = false, enableKdimReorderLoad = false;
};
struct MatmulBiasParams {
  constexpr void jumar_apply(MatmulConfig& config) const { config.enableSetBias = enableSetBias; }

  bool enableSetBias = true;
};

constexpr MatmulConfig GetNormalConfig(bool /*intrinsicsLimit*/ = false, bool batchLoop = false,
                                       bool /*isVecND2NZ*/ = false, BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1,
                                       bool /*isMsgReuse*/ = true, IterateOrder order = IterateOrder::UNDEF,
                                       ScheduleType schedule = ScheduleType::INNER_PRODUCT, bool enUnitFlag = true,
                                       bool enableMixDualMaster = false) {
  MatmulConfig config;
  config.doNorm = true, config.enUnitFlag = enUnitFlag, config.enableMixDualMaster = enableMixDualMaster;
  config.iterateOrder = order, config.scheduleType = schedule;
  MatmulBatchParams{batchLoop, bmmMode}.jumar_apply(config);
  return config;
}
constexpr MatmulConfig GetMDLConfig(bool /*intrinsicsLimit*/ = false, bool batchLoop = false, uint32_t preload = 0,
                                    bool /*isVecND2NZ*/ = false, bool /*isPerTensor*/ = false,
                                    bool /*hasAntiQuantOffset*/ = false, bool enUnitFlag = false,
                                    bool /*isMsgReuse*/ = true, bool /*enableUBReuse*/ = true,
                                    bool /*enableL1CacheUB*/ = false, bool enableMixDualMaster = false,
                                    bool /*enableKdimReorderLoad*/ = false) {
  MatmulConfig config;
  config.doMultiDataLoad = true, config.isNBatch = batchLoop, config.doMTE2Preload = preload;
  config.enUnitFlag = enUnitFlag, config.enableMixDualMaster = enableMixDualMaster;
  return config;
}
constexpr MatmulConfig GetSpecialMDLConfig(bool intrinsicsLimit = false, bool batchLoop = false, uint32_t preload = 0,
                                           bool /*isVecND2NZ*/ = false, bool /*isPerTensor*/ = false,
                                           bool /*hasAntiQuantOffset*/ = false) {
  MatmulConfig config = GetMDLConfig(intrinsicsLimit, batchLoop, preload);
  config.doMultiDataLoad = false, config.doSpecialMDL = true;
  return config;
}
constexpr MatmulConfig GetBasicConfig(uint32_t basicM, uint32_t basicN, uint32_t basicK, bool intrinsicsLimit = false,
                                      bool batchLoop = false, BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1) {
  MatmulConfig config = GetNormalConfig(intrinsicsLimit, batchLoop, false, bmmMode);
  config.doNorm = false, config.doBasicBlock = true;
  MatmulShapeParams{0, 0, 0, basicM, basicN, basicK}.jumar_apply(config);
  return config;
}
constexpr MatmulConfig GetIBShareNormConfig(bool intrinsicsLimit = false, bool batchLoop = false,
                                            bool isVecND2NZ = false, BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1,
                                            bool /*isDoubleCache*/ = false, bool /*enUnitFlag*/ = true) {
  MatmulConfig config = GetNormalConfig(intrinsicsLimit, batchLoop, isVecND2NZ, bmmMode);
  config.doNorm = false, config.doIBShareNorm = true;
  return config;
}

inline constexpr MatmulConfig CFG_NORM = GetNormalConfig();
inline constexpr MatmulConfig CFG_MDL = GetMDLConfig();
inline constexpr MatmulConfig MM_CFG_BB = GetBasicConfig(128, 128, 128);
inline constexpr MatmulConfig CFG_IBSHARE_NORM = GetIBShareNormConfig();

template <MatmulConfigMode mode, typename... Groups>
constexpr MatmulConfig GetMMConfig(const Groups&... groups) {
  constexpr MatmulConfig kByMode[] = {CFG_NORM, CFG_MDL, GetSpecialMDLConfig(), CFG_IBSHARE_NORM};
  MatmulConfig config = kByMode[static_cast<int>(mode)];
  (groups.jumar_apply(config), ...);
  return config;
}

/// A tiling that is known when compiling. A field that is not positive comes from the tiling given to Init.
struct MatmulApiStaticTiling : TCubeTiling {
  MatmulConfig cfg = CFG_NORM;
};

namespace jumar::library {

constexpr MatmulApiStaticTiling static_tiling(const MatmulApiStaticTiling& tiling) { return tiling; }
constexpr MatmulApiStaticTiling static_tiling(const MatmulConfig& config) {
  MatmulApiStaticTiling tiling;
  tiling.cfg = config;
  tiling.baseM = static_cast<int32_t>(config.basicM);
  tiling.baseN = static_cast<int32_t>(config.basicN);
  tiling.baseK = static_cast<int32_t>(config.basicK);
  return tiling;
}

}  // namespace jumar::library

namespace AscendC {

using ::CubeFormat;
using ::LayoutMode;

template <TPosition kPosition, CubeFormat kFormat, typename Element, bool kTransposable = false,
          LayoutMode kLayout = LayoutMode::NONE, bool kShared = false, TPosition kSource = TPosition::GM>
struct MatmulType {
  using T = Element;
  static constexpr TPosition pos = kPosition, srcPos = kSource;
  static constexpr CubeFormat format = kFormat;
  static constexpr LayoutMode layout = kLayout;
  static constexpr bool isTrans = kTransposable, ibShare = kShared;
};

template <typename T>
struct GetMmDstType {
  using Type = std::conditional_t<SupportType<T, int8_t, int4b_t>(), int32_t, float>;
};
template <typename T>
using GetDstType = GetMmDstType<T>;

template <auto out = nullptr, auto left = nullptr, auto right = nullptr>
struct MatmulCallBackFunc {
  static constexpr bool jumar_has_any = out != nullptr || left != nullptr || right != nullptr;
};

/// The policies differ in the tiles of C that they compute.
namespace Impl {
inline constexpr int32_t QUEUE_DEPTH = 1;
namespace Detail {
#define JUMAR_POLICY(name, side)                                           \
  template <const auto&, typename, typename, typename, typename, typename> \
  struct name {                                                            \
    static constexpr int jumar_triangle = side;                            \
  };
JUMAR_POLICY(MatmulPolicy, 0)
JUMAR_POLICY(NBuffer33MatmulPolicy, 0)
JUMAR_POLICY(TrianUpperMatmulPolicy, 1)
JUMAR_POLICY(TrianLowerMatmulPolicy, -1)
#undef JUMAR_POLICY
}  // namespace Detail
}  // namespace Impl

template <typename A, typename B, typename C, typename Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config, int32_t l1Size = TOTAL_L1_SIZE) {
  MatmulApiStaticTiling tiling = jumar::library::static_tiling(config);
  const int64_t step_bytes = abi::bytes_of(abi::kTypeOf<typename A::T>, (tiling.baseM + tiling.baseN) * tiling.baseK);
  if (config.singleCoreM == 0 || config.singleCoreN == 0 || config.singleCoreK == 0 || step_bytes == 0) return tiling;
  tiling.M = tiling.singleCoreM = config.singleCoreM;
  tiling.N = tiling.singleCoreN = config.singleCoreN;
  tiling.Ka = tiling.Kb = tiling.singleCoreK = config.singleCoreK;
  tiling.isBias = config.enableSetBias;
  tiling.stepM = tiling.stepN = 1;
  tiling.stepKa = tiling.stepKb = jumar::library::steps_in_l1(step_bytes, l1Size);
  tiling.depthA1 = tiling.depthB1 = 2 * tiling.stepKa;
  return tiling;
}

}  // namespace AscendC
