#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

struct SqrtTiling {
  uint32_t count;
};

// An integer is packed as its place in the list, so these values show whether the key is unpacked properly.
ASCENDC_TPL_ARGS_DECL(Sqrt, ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_FLOAT16),
                      ASCENDC_TPL_UINT_DECL(kDegree, ASCENDC_TPL_2_BW, ASCENDC_TPL_UI_LIST, 2, 4, 8));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT),
                                     ASCENDC_TPL_UINT_SEL(kDegree, ASCENDC_TPL_UI_LIST, 2, 4, 8)),
                ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT16),
                                     ASCENDC_TPL_UINT_SEL(kDegree, ASCENDC_TPL_UI_RANGE, 1, 2, 2)));
