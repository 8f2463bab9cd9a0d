// Scales a table that is part of the kernel, widening it inside one buffer.
#include "kernel_operator.h"
#include "op_kernel/platform_util.h"
#include "ramp_tiling.h"

using namespace AscendC;

static_assert(HIGH_PERFORMANCE == 1 && DETERMINISTIC_MODE == 0);

constexpr int kCount = Ops::Base::GetUbBlockSize() / sizeof(half);
constexpr __gm__ half kTable[kCount] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

extern "C" __global__ __aicore__ void ramp(GM_ADDR like, GM_ADDR step, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
  REGISTER_TILING_DEFAULT(RampTiling);
  GET_TILING_DATA(data, tiling);
  GlobalTensor<half> table;
  GlobalTensor<float> to;
  table.SetGlobalBuffer(const_cast<__gm__ half*>(kTable));
  to.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y));
  const LocalTensor<float> wide(TPosition::VECCALC, 0, kCount);
  const LocalTensor<half> upper_half = wide.ReinterpretCast<half>()[kCount];
  DataCopy(upper_half, table, kCount);
  PipeBarrier<PIPE_ALL>();
  Cast(wide, upper_half, RoundMode::CAST_NONE, kCount);
  Muls(wide, wide, data.step, kCount);
  PipeBarrier<PIPE_ALL>();
  DataCopy(to, wide, kCount);
}
