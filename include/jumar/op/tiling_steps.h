/// The base class of tilings that are written as a fixed series of steps.
#pragma once

#include "jumar/op/utilities.h"

#define ASCENDC_EXTERN_C

namespace Ops::Base {

struct AiCoreParams {
  uint64_t ubSize = 0, numBlocks = 0, aicNum = 0, l1Size = 0, l0aSize = 0, l0bSize = 0, l0cSize = 0;
};

struct CompileInfoCommon {
  uint32_t aivNum, aicNum;
  uint64_t ubSize, l1Size, l0aSize, l0bSize, l0cSize, l2CacheSize;
  int64_t coreNum;
  int32_t socVersion;
  uint32_t rsvd;
};

class TilingBaseClass {
 public:
  explicit TilingBaseClass(gert::TilingContext* context);
  virtual ~TilingBaseClass();

  /// Runs the steps in the order below. GRAPH_PARAM_INVALID means that this class is not for the call.
  ge::graphStatus DoTiling();
  virtual void Reset(gert::TilingContext* context);

 protected:
  virtual ge::graphStatus GetShapeAttrsInfo() = 0;
  virtual ge::graphStatus GetPlatformInfo() = 0;
  virtual bool IsCapable() = 0;
  virtual ge::graphStatus DoOpTiling() = 0;
  virtual ge::graphStatus DoLibApiTiling() = 0;
  virtual ge::graphStatus GetWorkspaceSize() = 0;
  virtual ge::graphStatus PostTiling() = 0;
  virtual uint64_t GetTilingKey() const = 0;
  virtual void DumpTilingInfo();

  static uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores);
  static std::string GetShapeDebugStr(const gert::Shape& shape) { return ToString(shape); }

  gert::TilingContext* context_;
  platform_ascendc::PlatformAscendC* ascendcPlatform_ = nullptr;
  uint32_t blockDim_ = 0;
  uint32_t numBlocks_ = 0;
  uint64_t workspaceSize_ = 0;
  uint64_t tilingKey_ = 0;
  AiCoreParams aicoreParams_;
};

}  // namespace Ops::Base
