// A template kernel with a tiling struct of its own, and the name of a function of the C library.
#include <cmath>

#include "kernel_operator.h"
#include "sqrt_tiling.h"

using namespace AscendC;

template <typename T, int kDegree>
__global__ __aicore__ void sqrt(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
  static_assert(std::is_same_v<T, DTYPE_Y>);
#if ORIG_DTYPE_X == DT_FLOAT16
  static_assert(sizeof(T) == 2);
#else
  static_assert(sizeof(T) == 4);
#endif
  REGISTER_TILING_DEFAULT(SqrtTiling);
  GET_TILING_DATA(data, tiling);
  GlobalTensor<T> from, to;
  from.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x));
  to.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(y));
  const LocalTensor<T> tile(TPosition::VECCALC, 0, data.count);
  DataCopy(tile, from, data.count);
  PipeBarrier<PIPE_ALL>();
  for (int degree = 1; degree < kDegree; degree *= 2) Sqrt(tile, tile, data.count);
  PipeBarrier<PIPE_ALL>();
  DataCopy(to, tile, data.count);
}
