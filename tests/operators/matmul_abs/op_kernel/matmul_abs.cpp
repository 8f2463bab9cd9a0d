// A vector core has the cube core multiply into the workspace, and then takes the absolute values.
#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;

template <typename T>
using InGm = matmul::MatmulType<TPosition::GM, CubeFormat::ND, T>;

template <typename T>
__aicore__ inline GlobalTensor<T> At(GM_ADDR address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  return tensor;
}

extern "C" __global__ __aicore__ void matmul_abs(GM_ADDR a, GM_ADDR b, GM_ADDR c, GM_ADDR workspace, GM_ADDR tiling) {
  GET_TILING_DATA(data, tiling);
  TPipe pipe;
  matmul::Matmul<InGm<half>, InGm<half>, InGm<float>> product;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &data.product);
  if (GetBlockIdx() != 0) return;

  const GlobalTensor<float> signed_values = At<float>(GetUserWorkspace(workspace));
  product.SetTensorA(At<half>(a));
  product.SetTensorB(At<half>(b));
  product.IterateAll(signed_values);
  product.End();

  TBuf<TPosition::VECCALC> buffer;
  pipe.InitBuffer(buffer, data.count * sizeof(float));
  const LocalTensor<float> tile = buffer.Get<float>();
  DataCopy(tile, signed_values, data.count);
  PipeBarrier<PIPE_ALL>();
  Abs(tile, tile, data.count);
  PipeBarrier<PIPE_ALL>();
  DataCopy(At<float>(c), tile, data.count);
}
