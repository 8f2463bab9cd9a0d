// Uses Matmul in the way that its tiling names. Some of the ways are faulty.
#include "kernel_operator.h"
#include "lib/matmul_intf.h"
#include "request.h"

using namespace AscendC;

#define HOW(name) (__builtin_strcmp(request.how, name) == 0)
#define TYPE(name) (__builtin_strcmp(request.type, name) == 0)

template <typename T>
__aicore__ inline GlobalTensor<T> Global(GM_ADDR address, int64_t offset = 0) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  return tensor[offset];
}

template <typename In, typename Out, CubeFormat kFormat = CubeFormat::ND, LayoutMode kLayout = LayoutMode::NONE>
struct Kernel {
  using Sum = typename GetMmDstType<In>::Type;
  using Factor = MatmulType<TPosition::GM, kFormat == CubeFormat::NZ ? kFormat : CubeFormat::ND, In, true, kLayout>;
  using Result = MatmulType<TPosition::GM, kFormat, Out, false, kLayout>;
  using Bias = MatmulType<TPosition::GM, CubeFormat::ND, Sum>;

  /// False if this core has no part.
  template <typename Object>
  __aicore__ inline bool TakePart(Object& mm) {
    const int down = DivCeil(t.M, t.singleCoreM);
    const int row = GetBlockIdx() % down * t.singleCoreM, column = GetBlockIdx() / down * t.singleCoreN;
    if (GetBlockIdx() >= t.usedCoreNum) return false;
    mm.SetTail(min(t.singleCoreM, t.M - row), min(t.singleCoreN, t.N - column));
    mm.SetTensorA(Global<In>(addresses[0], request.transposed[0] ? row : row * t.Ka), request.transposed[0]);
    mm.SetTensorB(Global<In>(addresses[1], request.transposed[1] ? column * t.Kb : column), request.transposed[1]);
    if (t.isBias) mm.SetBias(Global<Sum>(addresses[2], column));
    if (TYPE("int8 scaled")) mm.SetQuantVector(Global<uint64_t>(addresses[3], column));
    c = Global<Out>(addresses[4], row * t.N + column);
    return true;
  }

  __aicore__ inline void Run() {
    TPipe pipe;
    if (HOW("direct")) {
      MatmulImpl<Factor, Factor, Result, Bias> mm;
      mm.Init(&t, &pipe);
      if (g_coreType == AIC && TakePart(mm)) mm.IterateAll(c);
      return;
    }
    if (HOW("absent") && GetSubBlockIdx() == 1) return;
    Matmul<Factor, Factor, Result, Bias> mm;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &t);
    if (!TakePart(mm)) return;
    TBuf<TPosition::VECCALC> first, second;
    pipe.InitBuffer(first, 64 << 10);
    pipe.InitBuffer(second, 96 << 10);
    const LocalTensor<In> a = first.Get<In>();
    const LocalTensor<Out> local = second.Get<Out>();

    if (HOW("tiles")) {
      while (mm.Iterate()) mm.GetTensorC(c);
    } else if (HOW("twice")) {
      mm.Iterate();
      TakePart(mm);
      mm.Iterate(true);
      mm.GetTensorC(c);
    } else if (HOW("atomic")) {
      mm.IterateAll(c);
      mm.IterateAll(c, 1);
    } else if (HOW("batches")) {
      mm.IterateBatch(c, 3, 1, false);
    } else if (HOW("through UB")) {
      DataCopy(a, Global<In>(addresses[0]), t.M * t.Ka);
      PipeBarrier<PIPE_ALL>();
      mm.SetTensorA(a);
      mm.IterateAll(local);
      DataCopy(c, local, t.M * t.N);
    } else if (HOW("streamed")) {
      const GlobalTensor<Out> workspace = Global<Out>(addresses[5], GetBlockIdx() * t.singleCoreM * t.singleCoreN);
      mm.SetWorkspace(workspace);
      for (int tile = 0, down = t.singleCoreM / t.baseM; mm.template Iterate<false>(); ++tile) {
        mm.template GetTensorC<false>(local);
        const DataCopyParams rows(t.baseM, t.baseN * sizeof(Out) / 32, 0, (t.N - t.baseN) * sizeof(Out) / 32);
        DataCopy(c[tile % down * t.baseM * t.N + tile / down * t.baseN], local, rows);
        PipeBarrier<PIPE_ALL>();
      }
    } else if (HOW("awaited") || HOW("unawaited")) {
      mm.template IterateAll<false>(c, 0, false, true);  // the asynchronous product
      if (HOW("awaited")) mm.WaitIterateAll();
      DataCopy(local, c, 16);  // its first use
    } else {
      mm.IterateAll(c);  // the plain product
    }
    mm.End();
  }

  const Request& request;
  GM_ADDR* addresses;
  const TCubeTiling& t = request.tiling;
  GlobalTensor<Out> c;
};

extern "C" __global__ __aicore__ void product(GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR scales, GM_ADDR c,
                                              GM_ADDR workspace, GM_ADDR tiling) {
  REGISTER_TILING_DEFAULT(Request);
  GET_TILING_DATA(request, tiling);
  GM_ADDR addresses[] = {a, b, bias, scales, c, workspace};
  if (HOW("batches")) return Kernel<half, float, CubeFormat::ND, LayoutMode::BSNGD>{request, addresses}.Run();
  if (TYPE("float16")) Kernel<half, float>{request, addresses}.Run();
  if (TYPE("bfloat16")) Kernel<bfloat16_t, bfloat16_t>{request, addresses}.Run();
  if (TYPE("float32")) Kernel<float, float>{request, addresses}.Run();
  if (TYPE("int8")) Kernel<int8_t, int32_t>{request, addresses}.Run();
  if (TYPE("int8 scaled")) Kernel<int8_t, half>{request, addresses}.Run();
  if (TYPE("int4")) Kernel<int4b_t, int32_t>{request, addresses}.Run();
  if (TYPE("float16 NZ")) Kernel<half, float, CubeFormat::NZ>{request, addresses}.Run();
  if (TYPE("float16 aligned")) Kernel<half, float, CubeFormat::ND_ALIGN>{request, addresses}.Run();
  if (TYPE("int8 NZ")) Kernel<int8_t, int32_t, CubeFormat::NZ>{request, addresses}.Run();
}
