// One use of the basic API for each name, with every flag written out.
#pragma once

#include "kernel_operator.h"
#include "request.h"

using namespace AscendC;

template <typename T>
__aicore__ inline GlobalTensor<T> Global(GM_ADDR address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  return tensor;
}

template <typename T>
struct Tiles {
  __aicore__ explicit Tiles(const LocalTensor<uint8_t> (&bytes)[4])
      : x(bytes[0].ReinterpretCast<T>()),
        y(bytes[1].ReinterpretCast<T>()),
        z(bytes[2].ReinterpretCast<T>()),
        work(bytes[3].ReinterpretCast<T>()) {}
  LocalTensor<T> x, y, z, work;
};

template <typename T>
__aicore__ inline __ubuf__ T* Raw(const LocalTensor<T>& tensor) {
  return reinterpret_cast<__ubuf__ T*>(tensor.GetPhyAddr());
}

__aicore__ inline void Compute(const Request& request, const LocalTensor<uint8_t> (&bytes)[4]) {
  Tiles<float> f(bytes);
  Tiles<half> h(bytes);
  Tiles<int32_t> i(bytes);
  const auto [n, m, k, mode] = request.sizes;
  const auto start_from = [&](const LocalTensor<float>& source) {
    Adds(f.z, source, 0.0f, n);
    PipeBarrier<PIPE_V>();
  };

  WHEN("AddRelu") AddRelu(f.z, f.x, f.y, n);
  WHEN("SubRelu") SubRelu(f.z, f.x, f.y, n);
  WHEN("FusedMulAdd") start_from(f.x), FusedMulAdd(f.z, f.x, f.y, n);
  WHEN("MulAddRelu") start_from(f.x), MulAddRelu(f.z, f.x, f.y, n);
  WHEN("Axpy") start_from(f.x), Axpy(f.z, h.y, half(3), n);
  WHEN("MulAddDst") start_from(f.x), MulAddDst(f.z, h.y, h.y, n);
  WHEN("named scalar type") Muls<float, float>(f.z, f.x, 2, n);
  WHEN("pointer") {
    void (*const call)(const LocalTensor<float>&, const LocalTensor<float>&, const float&, const int32_t&) = Adds;
    call(f.z, f.x, 1.0f, n);
  }
  WHEN("scalar read") Duplicate(f.x, f.x.GetValue(1), n), PipeBarrier<PIPE_V>(), Adds(f.z, f.x, 0.0f, n);
  WHEN("operator") f.z.SetSize(n), f.z = f.x * f.y;
  WHEN("limit") NumericLimits<float>::Lowest(f.z, n);

  WHEN("lanes") Duplicate(f.z, 0.0f, 128), PipeBarrier<PIPE_V>(), Add(f.z, f.x, f.y, 10, 2, {1, 1, 1, 8, 8, 0});
  WHEN("bits") {
    uint64_t even[] = {0x5555555555555555, 0};
    start_from(f.x);
    Sub(f.z, f.x, f.y, even, 2, {});
  }
  WHEN("counter") {
    SetMaskCount();
    SetVectorMask<float, MaskMode::COUNTER>(n);
    Add<float, false>(f.z, f.x, f.y, MASK_PLACEHOLDER, 1, {1, 1, 0, 8, 8, 0});
    SetMaskNorm();
  }
  WHEN("counted Copy") {
    SetMaskCount();
    SetVectorMask<float, MaskMode::COUNTER>(m);
    Copy<float, false>(f.z, f.x, MASK_PLACEHOLDER, n, {1, 1, m / 8, k / 8});
    SetMaskNorm();
  }
  WHEN("Select") {
    CompareScalar(bytes[3], f.x, 0.0f, CMPMODE::GT, n);
    PipeBarrier<PIPE_V>();
    Select(f.z, bytes[3], f.x, f.y, SELMODE::VSEL_TENSOR_TENSOR_MODE, n);
  }

  WHEN("ReduceSum") ReduceSum(f.z, f.x, f.work, n);
  WHEN("ReduceMax") ReduceMax(f.z, f.x, f.work, n, true);
  WHEN("PairReduceSum") PairReduceSum(f.z, f.x, n / 64, 64, 1, 1, 8);
  WHEN("sum register") {
    for (int row = 0; row < 2; ++row) {
      set_mask_count();
      set_vector_mask(0, n);
      vcadd(nullptr, Raw(row == 0 ? f.x : f.y), 1, 1, 1, 8, true);
      f.z.SetValue(row, GetAccVal<float>());
    }
    set_mask_norm();
  }

  // These store their count first, and their elements from the second block on.
  uint64_t kept = 0;
  const auto store_count = [&](int32_t count) {
    for (int word = 0; word < 8; ++word) i.z.SetValue(word, word == 0 ? count : 0);
  };
  WHEN("GatherMask") GatherMask(i.z[8], i.x, mode, true, n, {1, m, k / 8, 0}, kept), store_count(kept);
  WHEN("GatherMask bits") {
    GatherMask(i.z[8], i.x, i.y.ReinterpretCast<uint32_t>(), true, n, {1, 1, 0, 0}, kept);
    store_count(kept);
  }
  WHEN("vreducev2") {
    set_mask_count();
    set_vector_mask(0, n);
    const Tiles<uint32_t> u(bytes);
    vreducev2(Raw(u.z[8]), Raw(u.x), Raw(u.y), 1, 1, 0, 0, 0);
    set_mask_norm();
    store_count(get_rsvd_cnt());
  }

  // 16 rows of 32 elements become 32 rows of 16.
  LocalTensor<half> to[16], from[16];
  uint64_t to_address[16], from_address[16];
  for (int row = 0; row < 16; ++row) {
    to_address[row] = (to[row] = h.z[16 * row]).GetPhyAddr();
    from_address[row] = (from[row] = h.x[32 * row]).GetPhyAddr();
  }
  WHEN("lists of tensors") TransDataTo5HD(to, from, {false, false, 2, 16, 1});
  WHEN("lists of addresses") TransDataTo5HD<half>(to_address, from_address, {false, false, 2, 16, 1});
  WHEN("lists in UB") {
    const LocalTensor<uint64_t> lists = bytes[3].ReinterpretCast<uint64_t>();
    for (int row = 0; row < 16; ++row)
      lists.SetValue(row, to_address[row]), lists.SetValue(16 + row, from_address[row]);
    TransDataTo5HD<half>(lists, lists[16], {false, false, 2, 16, 1});
  }
  WHEN("lists in registers") {
    set_va_reg_sb(VA0, to_address), set_va_reg_sb(VA1, to_address + 8);
    set_va_reg_sb(VA2, from_address), set_va_reg_sb(VA3, from_address + 8);
    scatter_vnchwconv_b16(VA0, VA2, 2, 16, 1);
  }
  WHEN("channels last") Transpose(h.z, h.x, bytes[3], {n, m, k, 1, TransposeType::TRANSPOSE_NCHW2NHWC});
  WHEN("channels first") Transpose(h.z, h.x, bytes[3], {n, m, k, 1, TransposeType::TRANSPOSE_NHWC2NCHW});

  const Tiles<int4b_t> nibbles(bytes);
  const Tiles<int8_t> c(bytes);
  WHEN("to int4") Cast(nibbles.z, h.x, RoundMode(mode), n);
  WHEN("to int4 by repeats") Cast(nibbles.z, h.x, RoundMode::CAST_NONE, 64, n, {1, 1, 1, 8});
  WHEN("from int4") Cast(h.z, nibbles.x, RoundMode::CAST_NONE, n);
  WHEN("MulCast") MulCast(c.z, h.x, h.y, n);
  WHEN("SubReluCast") SubReluCast(h.z, f.x, f.y, 64, n / 64, {1, 1, 1, 4, 8, 8});
  WHEN("AddDeqRelu") SetDeqScale(half(0.25)), AddDeqRelu(h.z, i.x, i.y, n);
}

__aicore__ inline void InUb(const Request& request, GM_ADDR x, GM_ADDR y, GM_ADDR z) {
  LocalMemAllocator<Hardware::UB> allocator;
  LocalTensor<uint8_t> bytes[4];
  for (auto& tile : bytes) tile = allocator.Alloc<uint8_t, 32768>();
  DataCopyPad(bytes[0], Global<uint8_t>(x), DataCopyExtParams(1, request.bytes[0], 0, 0, 0), {});
  DataCopyPad(bytes[1], Global<uint8_t>(y), DataCopyExtParams(1, request.bytes[1], 0, 0, 0), {});
  PipeBarrier<PIPE_ALL>();
  Compute(request, bytes);
  PipeBarrier<PIPE_ALL>();
  DataCopyPad(Global<uint8_t>(z), bytes[2], DataCopyExtParams(1, request.bytes[2], 0, 0, 0));
}

__aicore__ inline bool ThroughGm(const Request& request, GM_ADDR x, GM_ADDR y, GM_ADDR z) {
  const auto [n, m, k, mode] = request.sizes;
  const GlobalTensor<half> in = Global<half>(x), out = Global<half>(z);
  const LocalTensor<half> tile(TPosition::VECCALC, 0, 8192);
  WHEN("slices") {
    // Of 6 rows of 100, two runs of 16 from every second row.
    const SliceInfo spread[] = {{3, 59, 25, 1, 100}, {1, 5, 1, 1, 6}}, packed[] = {{0, 31, 0, 1, 32}, {0, 2, 0, 1, 3}};
    DataCopy(tile, in, packed, spread, 2);
    PipeBarrier<PIPE_ALL>();
    DataCopy(out, tile, spread, packed, 2);
    return true;
  }
  WHEN("to fractals") {
    DataCopy(tile, in, Nd2NzParams(1, n, m, 0, m, n, 1, 0));
    PipeBarrier<PIPE_ALL>();
    DataCopy(out, tile, n * m);
    return true;
  }
  WHEN("to rows") {
    DataCopy(tile, in, n * AlignUp(m, 16));
    PipeBarrier<PIPE_ALL>();
    DataCopy(out, tile, Nz2NdParamsFull(1, n, m, 1, n, m, 1));
    return true;
  }
  WHEN("fills") {
    TPipe pipe;
    InitOutput(out, n, half(2));
    InitOutput(out[n], m, half(2));
    return true;
  }
  WHEN("queues") {
    TPipe pipe;
    TQue<QuePosition::VECIN, 2> inbound;
    TQue<QuePosition::VECOUT, 2> outbound;
    TBuf<> never_set_up;
    pipe.InitBuffer(inbound, 2, 256);
    pipe.InitBuffer(outbound, 2, 256);
    never_set_up.Get<float>();
    for (uint32_t at = 128 * GetBlockIdx(); at < n; at += 128 * GetBlockNum()) {
      LocalTensor<half> loaded = inbound.AllocTensor<half>(), result = outbound.AllocTensor<half>();
      DataCopy(loaded, in[at], 128);
      inbound.EnQue(loaded.GetBufferHandle());
      const TBufHandle handle = inbound.DeQue();
      Abs(result, loaded, 128);
      inbound.FreeBuffer(handle);
      outbound.EnQue(result);
      DataCopy(out[at], outbound.DeQue<half>(), 128);
      outbound.FreeTensor(result);
    }
    return true;
  }
  WHEN("atomics") {
    TPipe pipe;
    if (GetBlockIdx() == 0) InitOutput(out, 128, half(0));
    SyncAll();
    DataCopy(tile, in[128 * GetBlockIdx()], 128);
    PipeBarrier<PIPE_ALL>();
    mode == 0 ? SetAtomicAdd<half>() : SetAtomicMax<half>();
    DataCopy(out, tile, 128);
    SetAtomicNone();
    return true;
  }
  WHEN("turns") {
    // Each core, in its turn, doubles the result and adds its own row. `y` holds zeros.
    const GlobalTensor<int32_t> flags = Global<int32_t>(y);
    const LocalTensor<int32_t> staging(TPosition::VECCALC, 16384, 512);
    InitDetermineComputeWorkspace(flags, staging);
    SyncAll();
    for (int round = 0; round < 2; ++round) {
      WaitPreBlock(flags, staging);
      DataCopy(tile, out, 16);
      DataCopy(tile[16], in[16 * GetBlockIdx()], 16);
      PipeBarrier<PIPE_ALL>();
      Axpy(tile[16], tile, half(2), 16);
      PipeBarrier<PIPE_ALL>();
      DataCopy(out, tile[16], 16);
      NotifyNextBlock(flags, staging);
    }
    return true;
  }
  return false;
}
