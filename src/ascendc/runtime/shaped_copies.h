#pragma once

#include "jumar/cube_loads.h"

namespace jumar::ascendc {

/// DataCopy with Nd2NzParams into UB, which has no instruction for it: one transfer for each strip of columns.
void copy_to_strips(const void* site, const abi::Operand& dst, const abi::Operand& src,
                    const AscendC::Nd2NzParams& params);

}  // namespace jumar::ascendc
