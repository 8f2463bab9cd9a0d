// y = max(x, 0), slow on purpose: it computes on the scalar unit. `jumar optimize` cures that.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t kTile = 8192;

extern "C" __global__ __aicore__ void slow_relu(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
  GET_TILING_DATA(data, tiling);
  GlobalTensor<float> x_gm, y_gm;
  x_gm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x));
  y_gm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y));
  TPipe pipe;
  TQue<TPosition::VECIN, 1> inputs;
  TQue<TPosition::VECOUT, 1> outputs;
  pipe.InitBuffer(inputs, 2, kTile * sizeof(float));
  pipe.InitBuffer(outputs, 2, kTile * sizeof(float));

  for (uint32_t at = GetBlockIdx() * kTile; at < data.total; at += GetBlockNum() * kTile) {
    const uint32_t count = data.total - at < kTile ? data.total - at : kTile;
    const DataCopyExtParams tile{1, static_cast<uint32_t>(count * sizeof(float)), 0, 0, 0};
    LocalTensor<float> in = inputs.AllocTensor<float>();
    DataCopyPad(in, x_gm[at], tile, DataCopyPadExtParams<float>());
    inputs.EnQue(in);

    in = inputs.DeQue<float>();
    LocalTensor<float> out = outputs.AllocTensor<float>();
    for (uint32_t i = 0; i < count; ++i) {
      out.SetValue(i, in.GetValue(i) > 0.0f ? in.GetValue(i) : 0.0f);
    }
    outputs.EnQue(out);
    inputs.FreeTensor(in);

    out = outputs.DeQue<float>();
    DataCopyPad(y_gm[at], out, tile);
    outputs.FreeTensor(out);
  }
}
