// Makes one high-level call. A call with several results stores them one after another, and the rest of `out` stays
// 0x55.
#include "kernel_operator.h"
#include "request.h"

using namespace AscendC;
using Bytes = LocalTensor<uint8_t>;

#define CALL(name) if (__builtin_strcmp(request.call, name) == 0)
#define OF_ONE(name) CALL(#name) return name(out, x, tmp, request.sizes[0]);
#define OF_TWO(name) CALL(#name) return name(out, x, y, tmp, request.sizes[0]);

template <typename T>
__aicore__ inline void Call(const Request& request, LocalTensor<T> x, LocalTensor<T> y, LocalTensor<T> z,
                            LocalTensor<T> out, Bytes tmp) {
  const auto [rows, columns, stride, extra] = request.sizes;
  // clang-format off
  OF_ONE(Log) OF_ONE(Log2) OF_ONE(Log10) OF_ONE(Sin) OF_ONE(Cos) OF_ONE(Tan) OF_ONE(Asin) OF_ONE(Acos) OF_ONE(Atan)
  OF_ONE(Sinh) OF_ONE(Cosh) OF_ONE(Tanh) OF_ONE(Asinh) OF_ONE(Acosh) OF_ONE(Atanh) OF_ONE(Erf) OF_ONE(Erfc)
  OF_ONE(Floor) OF_ONE(Ceil) OF_ONE(Round) OF_ONE(Trunc) OF_ONE(Frac) OF_ONE(Sign) OF_ONE(Sigmoid) OF_ONE(Silu)
  OF_ONE(Gelu) OF_ONE(FasterGelu) OF_TWO(Power) OF_TWO(Fmod) OF_TWO(GeGLU) OF_TWO(ReGlu)
      // clang-format on
      CALL("Tanh in place") return Tanh(x, x, tmp, rows),
      (void)Adds(out, x, T(0), rows);
  CALL("Power of a number") return Power(out, T(2), x, tmp, rows);
  CALL("ArithProgression") return ArithProgression(out, T(-3), T(0.5), rows);

  const uint32_t shape[] = {rows, columns}, each_row[] = {rows, 1}, each_column[] = {1, columns};
  CALL("Broadcast rows") return Broadcast<T, 2, 1>(out, x, shape, each_row, tmp);
  CALL("Broadcast columns") return Broadcast<T, 2, 0>(out, x, shape, each_column, tmp);
  CALL("Sum") return Sum(out, x, tmp, {rows, stride, columns});
  CALL("Mean") return Mean(out, x, tmp, {rows, stride, columns});
  CALL("ReduceMax rows") return ReduceMax<T, Pattern::Reduce::AR>(out, x, tmp, shape, true);
  CALL("ReduceMin columns") return ReduceMin<T, Pattern::Reduce::RA>(out, x, tmp, shape, true);
  CALL("CumSum") return CumSum(out, out[rows * columns], x, tmp, {rows, columns});
  CALL("Select") return Select(out, x, T(-1), y.template ReinterpretCast<uint8_t>(), tmp, {rows, columns, stride});
  CALL("Pad") return Pad(out, x, {1, static_cast<uint16_t>(extra), 7}, tmp, {rows, columns, columns});

  const SoftMaxShapeInfo padded{rows, stride, rows, columns};
  const LocalTensor<T> first = out[rows * stride], second = first[rows * 32 / sizeof(T)];
  CALL("SoftMax") return SoftMax(out, first, second, x, tmp, {}, padded);
  CALL("SoftmaxFlashV2")
  return SoftmaxFlashV2<T, true>(out, first, second, x, second[rows * 32 / sizeof(T)], y, z, tmp, {}, padded);
  CALL("SoftmaxGrad") return SoftmaxGrad(out, y, x, tmp, {}, false, padded);
  CALL("RmsNorm") return RmsNorm(out, x, y, tmp, T(1e-3), {1, rows, stride, columns});
  CALL("LayerNorm") return LayerNorm(out, first, second, x, y, z, tmp, T(1e-3), {1, rows, stride, columns});
  CALL("AscendQuant") return AscendQuant(out.template ReinterpretCast<int8_t>(), x, tmp, 8, 3, rows);
}

template <typename T>
__aicore__ inline void CallOnIntegers(const Request& request, LocalTensor<T> x, LocalTensor<T> y, LocalTensor<T>,
                                      LocalTensor<T> out, Bytes tmp) {
  CALL("Xor of integers") return Xor(out, x, y, tmp, request.sizes[0]);
  CALL("Power of integers") return Power(out, x, y, tmp, request.sizes[0]);
  CALL("Sin of integers") return Sin(out, x, tmp, request.sizes[0]);
}

#define AS(function, T)                                                                                          \
  function(request, local[0].ReinterpretCast<T>(), local[1].ReinterpretCast<T>(), local[2].ReinterpretCast<T>(), \
           local[3].ReinterpretCast<T>(), local[4])

extern "C" __global__ __aicore__ void high_level(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR out, GM_ADDR,
                                                 GM_ADDR tiling) {
  REGISTER_TILING_DEFAULT(Request);
  GET_TILING_DATA(request, tiling);
  TPipe pipe;
  TBuf<TPosition::VECCALC> buffers[5];
  Bytes local[5];
  GlobalTensor<uint8_t> global[4];
  GM_ADDR addresses[] = {x, y, z, out};
  for (int i = 0; i < 4; ++i) {
    pipe.InitBuffer(buffers[i], request.bytes[i]);
    local[i] = buffers[i].Get<uint8_t>();
    global[i].SetGlobalBuffer(addresses[i]);
    if (i < 3) DataCopyPad(local[i], global[i], DataCopyExtParams(1, request.bytes[i], 0, 0, 0), {true, 0, 0, 0});
  }
  if (request.temporary_bytes != 0) {
    pipe.InitBuffer(buffers[4], request.temporary_bytes);
    local[4] = buffers[4].Get<uint8_t>();
  }
  if (request.fills_ub) {
    TBuf<TPosition::VECCALC> rest;
    pipe.InitBuffer(rest, TOTAL_UB_SIZE - static_cast<uint32_t>(local[4].GetPhyAddr()) - request.temporary_bytes);
  }
  Duplicate<uint16_t>(local[3].ReinterpretCast<uint16_t>(), 0x5555, request.bytes[3] / 2);
  PipeBarrier<PIPE_ALL>();
  request.is_half ? AS(Call, half) : AS(Call, float);
  request.is_half ? AS(CallOnIntegers, int16_t) : AS(CallOnIntegers, int32_t);
  PipeBarrier<PIPE_ALL>();
  DataCopyPad(global[3], local[3], DataCopyExtParams(1, request.bytes[3], 0, 0, 0));
}
