#pragma once

#include "register/tilingdata_base.h"

namespace optiling {

// The kernel gets a plain struct with these fields.
BEGIN_TILING_DATA_DEF(ScaleAddTilingData)
TILING_DATA_FIELD_DEF(uint64_t, total);
TILING_DATA_FIELD_DEF(uint64_t, per_block);
TILING_DATA_FIELD_DEF(uint32_t, per_tile);
TILING_DATA_FIELD_DEF(float, alpha);
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(ScaleAdd, ScaleAddTilingData)

}  // namespace optiling
