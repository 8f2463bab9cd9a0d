// A sound kernel that makes 64 floats positive, and one fault in it for each name. A comment with that name marks the
// line at which the fault must be reported.
#pragma once

#include "values.h"

// clang-format off
__aicore__ inline void Commit(const Request& request, GM_ADDR x, GM_ADDR z) {
  const GlobalTensor<float> in = Global<float>(x), out = Global<float>(z);
  TPipe pipe;
  TQue<QuePosition::VECIN, 1> inbound, spare;
  TQue<QuePosition::VECOUT, 1> outbound;
  TBuf<> scratch, vast, never_set_up;
  pipe.InitBuffer(inbound, 1, 256);
  pipe.InitBuffer(spare, 9, 32);
  pipe.InitBuffer(outbound, 1, 256);
  pipe.InitBuffer(scratch, 512);
  WHEN("vast-unused") pipe.InitBuffer(vast, 200000);  // vast-unused
  WHEN("vast") pipe.InitBuffer(vast, 200000), vast.Get<float>();  // vast
  const LocalTensor<float> work = scratch.Get<float>();

  LocalTensor<float> tile = inbound.AllocTensor<float>();
  DataCopy(tile, in, 64);
  WHEN("early-use") Abs(work, tile, 64);  // early-use
  inbound.EnQue(tile);
  tile = inbound.DeQue<float>();
  LocalTensor<float> result = outbound.AllocTensor<float>();
  Abs(result, tile, 64);
  WHEN("no-barrier") Abs(work, result, 64);  // no-barrier
  PipeBarrier<PIPE_V>();
  WHEN("junk") Add(result, result, work, 64);

  WHEN("scalar-write") work.SetValue(0, 1.0f), Abs(work, work, 1);  // scalar-write
  WHEN("past-buffer") Duplicate(work[64], 0.0f, 72);  // past-buffer
  WHEN("misaligned") Abs(work[1], tile, 8);  // misaligned
  WHEN("overlap") Duplicate(work, 1.0f, 72), PipeBarrier<PIPE_V>(), Abs(work[8], work, 64);  // overlap
  WHEN("wide-mask") Abs(work, tile, 65, 1, {});  // wide-mask
  WHEN("bfloat16") Exp(work.ReinterpretCast<bfloat16_t>(), tile.ReinterpretCast<bfloat16_t>(), 64);  // bfloat16
  WHEN("short-copy") DataCopy(work, in, 12);  // short-copy
  WHEN("no-path") DataCopy(LocalTensor<float>(TPosition::A2, 0, 128), tile, 64);  // no-path
  WHEN("no-set") WaitFlag<HardEvent::MTE3_MTE2>(EVENT_ID3);  // no-set
  WHEN("no-wait") SetFlag<HardEvent::MTE3_MTE2>(EVENT_ID3);  // no-wait
  WHEN("no-memory") Abs(never_set_up.Get<float>(), tile, 8);  // no-memory
  WHEN("old-sort") RpSort16(work, tile, 1);  // old-sort
  const LocalTensor<int32_t> words = work.ReinterpretCast<int32_t>();
  WHEN("rounded-shift") ShiftRight(words, words, 1, 64, 1, {}, true);  // rounded-shift
  WHEN("assertion") ascendc_assert(GetBlockNum() == 0, "no");  // assertion
  WHEN("no-divisor") Duplicate(work, float(request.bytes[0] % request.sizes[0]), 8);  // no-divisor
  WHEN("raw-pointer") work.SetValue(0, reinterpret_cast<__gm__ float*>(x)[64]);  // raw-pointer
  WHEN("two-fills") InitOutput(in, 8, 1.0f), InitOutput(in[8], 8, 2.0f);  // two-fills

  WHEN("never-freed") spare.AllocTensor<float>();  // never-freed
  WHEN("left-queued") spare.EnQue(spare.AllocTensor<float>());  // left-queued
  WHEN("none-free") inbound.AllocTensor<float>();  // none-free
  WHEN("none-queued") spare.DeQue<float>();  // none-queued
  WHEN("foreign") inbound.FreeTensor(work);  // foreign
  WHEN("ninth-flag") for (int i = 0; i < 9; ++i) spare.FreeTensor(spare.AllocTensor<float>());  // ninth-flag
  inbound.FreeTensor(tile);
  WHEN("freed-twice") inbound.FreeTensor(tile);  // freed-twice

  outbound.EnQue(result);
  result = outbound.DeQue<float>();
  WHEN("shared-line") return out.SetValue(GetBlockIdx(), 1.0f), outbound.FreeTensor(result);  // shared-line
  WHEN("unwritten") return outbound.FreeTensor(result);
  DataCopy(out, result, 64);  // junk padding past-tensor same-output
  outbound.FreeTensor(result);
}
// clang-format on
