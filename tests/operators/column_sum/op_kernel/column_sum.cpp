// Each block squares a row into the workspace. When all have, the first adds the rows up.
#include "kernel_operator.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void column_sum(GM_ADDR x, GM_ADDR sums, GM_ADDR workspace, GM_ADDR tiling) {
  GlobalTensor<float> from, squares, to;
  from.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x));
  squares.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(GetUserWorkspace(workspace)));
  to.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(sums));
  const int rows = GetBlockNum();
  const LocalTensor<float> tile(TPosition::VECCALC, 0, rows * WIDTH);

  DataCopy(tile, from[GetBlockIdx() * WIDTH], WIDTH);
  PipeBarrier<PIPE_ALL>();
  Mul(tile, tile, tile, WIDTH);
  PipeBarrier<PIPE_ALL>();
  DataCopy(squares[GetBlockIdx() * WIDTH], tile, WIDTH);
  SyncAll();
  if (GetBlockIdx() != 0) return;

  DataCopy(tile, squares, rows * WIDTH);
  PipeBarrier<PIPE_ALL>();
  for (int row = 1; row < rows; ++row) {
    Add(tile, tile, tile[row * WIDTH], WIDTH);
    PipeBarrier<PIPE_V>();
  }
  PipeBarrier<PIPE_ALL>();
  DataCopy(to, tile, WIDTH);
}
