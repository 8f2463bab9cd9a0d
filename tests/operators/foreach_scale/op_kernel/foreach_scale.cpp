// Each block scales one tensor of a list, which it finds by reading the descriptor as public kernels do.
#include "kernel_operator.h"

using namespace AscendC;

__aicore__ inline GlobalTensor<float> Member(GM_ADDR list, int index) {
  __gm__ uint64_t* words = reinterpret_cast<__gm__ uint64_t*>(list);
  GlobalTensor<float> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(words[(words[0] >> 3) + index]));
  return tensor;
}

extern "C" __global__ __aicore__ void foreach_scale(GM_ADDR x, GM_ADDR factor, GM_ADDR y, GM_ADDR workspace,
                                                    GM_ADDR tiling) {
  GET_TILING_DATA(data, tiling);
  GET_TILING_DATA_MEMBER(ForeachScaleTiling, sizes, sizes, tiling);
  const int index = GetBlockIdx();
  const uint32_t count = sizes.counts[index];
  if (!data.sizes.is_filled || index >= data.tensors || index >= data.cube.usedCoreNum || count == 0) return;
  const LocalTensor<float> tile(TPosition::VECCALC, 0, 1024);
  const DataCopyExtParams whole{1, count * 4, 0, 0, 0};
  DataCopyPad(tile, Member(x, index), whole, DataCopyPadExtParams<float>{});
  PipeBarrier<PIPE_ALL>();
  Muls(tile, tile, data.factor, count);
  PipeBarrier<PIPE_ALL>();
  DataCopyPad(Member(y, index), tile, whole);
}
