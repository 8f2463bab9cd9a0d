#include "faults.h"
#include "values.h"

__global__ __aicore__ void basic_api(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR work, GM_ADDR tiling) {  // unwritten
  REGISTER_TILING_DEFAULT(Request);
  GET_TILING_DATA(request, tiling);
  ASSERT(the vendor never reads this);
  if (request.is_fault) return Commit(request, x, z);
  if (!ThroughGm(request, x, y, z)) InUb(request, x, y, z);
}

void launch(uint32_t blocks, void* stream) { never_declared<<<blocks, nullptr, stream>>>(nullptr); }
