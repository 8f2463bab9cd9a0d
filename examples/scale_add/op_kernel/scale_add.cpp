// z = alpha * x + y. This half runs on each vector core. It is built once for each dtype and tiling key that is called.
#include "kernel_operator.h"

using namespace AscendC;

template <typename T, bool kHasY>
class ScaleAdd {
 public:
  __aicore__ void Run(GM_ADDR x, GM_ADDR y, GM_ADDR z, const ScaleAddTilingData& tiling) {
    x_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x));
    y_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(y));
    z_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(z));
    // With two buffers, one tile is loaded while the last is computed.
    pipe_.InitBuffer(x_queue_, 2, tiling.per_tile * sizeof(T));
    pipe_.InitBuffer(y_queue_, 2, tiling.per_tile * sizeof(T));
    pipe_.InitBuffer(z_queue_, 2, tiling.per_tile * sizeof(T));

    const uint64_t begin = GetBlockIdx() * tiling.per_block;
    const uint64_t end = begin + tiling.per_block < tiling.total ? begin + tiling.per_block : tiling.total;
    for (uint64_t offset = begin; offset < end; offset += tiling.per_tile) {
      const uint32_t count = end - offset < tiling.per_tile ? end - offset : tiling.per_tile;
      Load(x_queue_, x_[offset], count);
      if constexpr (kHasY) Load(y_queue_, y_[offset], count);
      Compute(static_cast<T>(tiling.alpha), count);
      Store(z_[offset], count);
    }
  }

 private:
  // Unlike DataCopy, DataCopyPad moves a tail that is not a multiple of 32 bytes.
  __aicore__ static DataCopyExtParams Elements(uint32_t count) {
    return {1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
  }

  __aicore__ void Load(TQue<TPosition::VECIN, 1>& queue, const GlobalTensor<T>& from, uint32_t count) {
    const LocalTensor<T> tile = queue.AllocTensor<T>();
    DataCopyPad(tile, from, Elements(count), DataCopyPadExtParams<T>{});
    queue.EnQue(tile);
  }

  __aicore__ void Compute(T alpha, uint32_t count) {
    LocalTensor<T> x = x_queue_.DeQue<T>();
    const LocalTensor<T> z = z_queue_.AllocTensor<T>();
    Muls(z, x, alpha, count);
    x_queue_.FreeTensor(x);
    if constexpr (kHasY) {
      LocalTensor<T> y = y_queue_.DeQue<T>();
      Add(z, z, y, count);
      y_queue_.FreeTensor(y);
    }
    z_queue_.EnQue(z);
  }

  __aicore__ void Store(const GlobalTensor<T>& to, uint32_t count) {
    LocalTensor<T> z = z_queue_.DeQue<T>();
    DataCopyPad(to, z, Elements(count));
    z_queue_.FreeTensor(z);
  }

  TPipe pipe_;
  TQue<TPosition::VECIN, 1> x_queue_, y_queue_;
  TQue<TPosition::VECOUT, 1> z_queue_;
  GlobalTensor<T> x_, y_, z_;
};

extern "C" __global__ __aicore__ void scale_add(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR workspace, GM_ADDR tiling) {
  GET_TILING_DATA(data, tiling);
  if (TILING_KEY_IS(0)) {
    ScaleAdd<DTYPE_X, false>().Run(x, y, z, data);
  } else if (TILING_KEY_IS(1)) {
    ScaleAdd<DTYPE_X, true>().Run(x, y, z, data);
  }
}
