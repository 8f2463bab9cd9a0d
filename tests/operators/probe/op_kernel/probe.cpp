// Counts its calls in place, and gives back its tiling data in an output whose length it decides.
#include "kernel_operator.h"

using namespace AscendC;

__aicore__ inline GlobalTensor<int64_t> Words(GM_ADDR address) {
  GlobalTensor<int64_t> words;
  words.SetGlobalBuffer(reinterpret_cast<__gm__ int64_t*>(address));
  return words;
}

extern "C" __global__ __aicore__ void probe(GM_ADDR calls, GM_ADDR unused, GM_ADDR numbers, GM_ADDR calls_ref,
                                            GM_ADDR seen, GM_ADDR shapes, GM_ADDR workspace, GM_ADDR tiling) {
  Words(calls_ref).SetValue(0, Words(calls).GetValue(0) + (unused == nullptr ? 1 : 100));
  const int64_t count = Words(tiling).GetValue(0);
  for (int64_t i = 0; i < count; ++i) Words(seen).SetValue(i, Words(tiling).GetValue(1 + i));
  Words(shapes).SetValue(0, 1);
  Words(shapes).SetValue(1, count);
}
