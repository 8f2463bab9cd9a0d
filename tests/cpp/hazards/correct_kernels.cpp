#include "hazards/correct_kernels.h"

namespace jumar::scripted {
namespace {

using enum Pipe;

constexpr int kRow = 64;
constexpr int kFractal = 128;
constexpr int kTile = 256;  ///< The result of one small Mmad.

/// Stage `n` of each kind of buffer.
Buffer in(int n = 0) { return ub(256 * n); }
Buffer out(int n = 0) { return ub(4096 + 256 * n); }
Buffer l1(int n = 0) { return buffer(Mem::L1, 4096 * n, 1024); }
Buffer l0a(int n = 0) { return buffer(Mem::L0A, 2048 * n, 512); }
Buffer l0b(int n = 0) { return buffer(Mem::L0B, 2048 * n, 512); }
Buffer l0c(int n = 0) { return buffer(Mem::L0C, 16384 * n, 4096); }

/// The offset of the row that this vector core handles on trip `i` of `trips`.
int row(const Script& s, int i = 0, int trips = 1) { return ((s.block * 2 + s.vid) * trips + i) * kRow; }

void copy_through(Script& s) {
  s.copy(in(), s.x + row(s));
  s.set(MTE2, MTE3);
  s.wait(MTE2, MTE3);
  s.copy(s.y + row(s), in());
}

void full_barriers(Script& s) {
  for (int i = 0; i < 3; ++i) {
    s.copy(in(), s.x + row(s, i, 3));
    s.barrier();
    s.adds(in(), in(), 1);
    s.barrier();
    s.copy(s.y + row(s, i, 3), in());
    s.barrier();
  }
}

void pipelined(Script& s, int stages) {
  constexpr int kTrips = 5;
  for (int stage = 0; stage < stages; ++stage) {
    s.set(V, MTE2, stage);
    s.set(MTE3, V, stage);
  }
  for (int i = 0; i < kTrips; ++i) {
    const int stage = i % stages;
    s.wait(V, MTE2, stage);
    s.copy(in(stage), s.x + row(s, i, kTrips));
    s.set(MTE2, V, stage);
    s.wait(MTE2, V, stage);
    s.wait(MTE3, V, stage);
    s.adds(out(stage), in(stage), 1);
    s.set(V, MTE2, stage);
    s.set(V, MTE3, stage);
    s.wait(V, MTE3, stage);
    s.copy(s.y + row(s, i, kTrips), out(stage));
    s.set(MTE3, V, stage);
  }
  for (int stage = 0; stage < stages; ++stage) {
    s.wait(V, MTE2, stage);
    s.wait(MTE3, V, stage);
  }
}

void in_place_ring(Script& s) {
  for (int i = 0; i < 4; ++i) {
    if (i >= 2) s.wait(MTE3, MTE2, i % 2);
    s.copy(in(i % 2), s.x + row(s, i, 4));
    s.order(MTE2, V);
    s.add(in(i % 2), in(i % 2), in(i % 2));
    s.order(V, MTE3);
    s.copy(s.y + row(s, i, 4), in(i % 2));
    if (i < 2) s.set(MTE3, MTE2, i % 2);
  }
}

void reduce_and_broadcast(Script& s) {
  s.copy(in(), s.x + row(s));
  s.order(MTE2, V);
  s.issue(Op::BlockReduceSum, {in(1), in()}, {{vec::kMaskMode, 1}, {vec::kMask, kRow}});
  s.barrier(V);
  s.issue(Op::Brcb, {in(2), in(1)}, {});
  s.barrier(V);
  s.add(out(), in(), in(2));
  s.order(V, MTE3);
  s.copy(s.y + row(s), out());
}

void accumulate(Script& s) {
  s.fill(out(), 0);
  s.set(V, MTE2);
  for (int i = 0; i < 3; ++i) {
    s.wait(V, MTE2);
    s.copy(in(), s.x + row(s, i, 3));
    s.order(MTE2, V);
    s.add(out(), out(), in());
    s.set(V, MTE2);
  }
  s.wait(V, MTE2);
  s.order(V, MTE3);
  s.copy(s.y + row(s), out());
}

void gather_rows(Script& s) {
  s.copy(in(), s.x + row(s));
  s.order(MTE2, V);
  s.adds(in(), in(), 2);
  s.order(V, S);
  for (int i = 0; i < 8; ++i) s.copy(out() + 8 * i, s.x + kRow * static_cast<int>(s.get(in() + i)), 8);
  s.order(MTE2, MTE3);
  s.copy(s.y + row(s), out());
}

void scalar_patch(Script& s) {
  s.copy(in(), s.x + row(s));
  s.order(MTE2, S);
  s.put(in() + 3, 100);
  s.order(S, V);
  s.adds(out(), in(), 1);
  s.order(V, S);
  s.put(out() + 5, 200);
  s.order(S, MTE3);
  s.copy(s.y + row(s), out());
}

void interleaved_lanes(Script& s) {
  s.fill_lanes(out(), 1, 0x5555555555555555);
  s.fill_lanes(out(), 2, 0xaaaaaaaaaaaaaaaa);
  s.barrier(V);
  s.fill_lanes(out(), 3, 0x8000000000000001);
  s.order(V, MTE3);
  s.copy(s.y + row(s), out());
}

void column_strips(Script& s) {
  const int column = 3 * (s.block * 2 + s.vid);
  s.copy_rows(in(), s.x + column, 8, 3, 100);
  s.order(MTE2, MTE3);
  s.copy_rows(s.y + column, in(), 8, 3, 100);
}

void through_workspace(Script& s) {
  s.copy(in(), s.x + row(s));
  s.order(MTE2, MTE3);
  s.copy(s.w + row(s), in());
  s.order(MTE3, MTE2);
  s.copy(in(1), s.w + row(s));
  s.order(MTE2, MTE3);
  s.copy(s.y + row(s), in(1));
}

void overwritten_stores(Script& s) {
  s.copy(in(), s.x + row(s));
  s.barrier(MTE2);
  s.copy(in() + 8, s.x + 4096, 16);
  s.order(MTE2, MTE3);
  s.copy(s.y + row(s), in());
  s.barrier(MTE3);
  s.copy(s.y + row(s) + 32, in(), 8);
}

void wait_before_set(Script& s) {
  s.wait(MTE2, V);
  s.adds(out(), in(), 1);
  s.set(V, MTE3);
  s.wait(V, MTE3);
  s.copy(s.y + row(s), out());
  s.copy(in(), s.x + row(s));
  s.set(MTE2, V);
}

void atomic_sum(Script& s) {
  if (row(s) == 0) {
    s.fill(out(), 1);
    s.order(V, MTE3);
    s.copy(s.y, out());
  }
  s.copy(in(), s.x + row(s));
  s.sync_all(true);
  s.atomic(AtomicMode::Add);
  s.copy(s.y, in());
  s.atomic(AtomicMode::None);
}

/// Each vector core stores a row, meets the others, and reads a neighbour's.
void exchange(Script& s, CrossCoreMode mode, int neighbour) {
  s.copy(in(), s.x + row(s));
  s.order(MTE2, MTE3);
  s.copy(s.w + row(s), in());
  s.cross_set(MTE3, 2, mode);
  s.cross_wait(2);
  s.copy(in(1), s.w + neighbour * kRow);
  s.order(MTE2, MTE3);
  s.copy(s.y + row(s), in(1));
}

void product(Script& s, Buffer dst, Buffer src) {
  s.copy(l1(), src, 2 * kFractal);
  s.order(MTE2, MTE1);
  s.load(l0a(), l1());
  s.load(l0b(), l1() + kFractal);
  s.order(MTE1, M);
  s.mmad(l0c(), l0a(), l0b(), true);
  s.order(M, FIX);
  s.fixpipe(dst, l0c());
}

void k_loop(Script& s, int stages) {
  for (int stage = 0; stage < stages; ++stage) {
    s.set(MTE1, MTE2, stage);
    s.set(M, MTE1, stage);
  }
  for (int k = 0; k < 4; ++k) {
    const int stage = k % stages;
    s.wait(MTE1, MTE2, stage);
    s.copy(l1(stage), s.x + (s.block * 4 + k) * kTile, 2 * kFractal);
    s.order(MTE2, MTE1);
    s.wait(M, MTE1, stage);
    s.load(l0a(stage), l1(stage));
    s.load(l0b(stage), l1(stage) + kFractal);
    s.set(MTE1, MTE2, stage);
    s.order(MTE1, M);
    s.mmad(l0c(), l0a(stage), l0b(stage), k == 0);
    s.barrier(M);
    s.set(M, MTE1, stage);
  }
  s.order(M, FIX);
  s.fixpipe(s.y + s.block * kTile, l0c());
  for (int stage = 0; stage < stages; ++stage) {
    s.wait(MTE1, MTE2, stage);
    s.wait(M, MTE1, stage);
  }
}

void large_tiles(Script& s) {
  s.copy(l1(), s.x, 8 * kFractal);
  s.order(MTE2, MTE1);
  s.load(l0a(0), l1(), 4);
  s.load(l0a(1), l1() + kFractal, 4);
  s.load(l0b(), l1() + 4 * kFractal, 3);
  s.order(MTE1, M);
  for (int tile = 0; tile < 2; ++tile) {
    s.mmad(l0c(), l0a(tile), l0b(), true, 64, 48);
    s.mmad(l0c(), l0a(0), l0b(), false, 64, 48);
    s.order(M, FIX);
    s.fixpipe(s.y + tile * 64 * 48, l0c(), 64, 48);
    s.order(FIX, M);
  }
}

void chained_products(Script& s) {
  s.issue(Op::InitConstValue, {l1()}, {{fill::kLength, 32}});
  s.barrier(MTE2);
  product(s, s.w, s.x);
  s.order(FIX, MTE2);
  product(s, s.y, s.w);
}

void finish_rows(Script& s, Buffer dst, Buffer src) {
  s.order(MTE3, MTE2);
  s.copy(in(), src);
  s.order(MTE2, V);
  s.adds(in(), in(), 1);
  s.order(V, MTE3);
  s.copy(dst, in());
}

void cube_then_vector(Script& s) {
  if (s.cube) {
    product(s, s.w + s.block * kTile, s.x + s.block * kTile);
    s.cross_set(FIX, 0);
  } else {
    s.cross_wait(0);
    finish_rows(s, s.y + row(s), s.w + s.block * kTile + s.vid * kRow);
  }
}

void shared_slots(Script& s, int slots) {
  constexpr int kReady = 0, kFree = 1, kTrips = 3;
  for (int i = 0; i < kTrips; ++i) {
    const Buffer slot = s.w + (s.block * slots + i % slots) * kTile;
    if (s.cube) {
      if (i >= slots) s.cross_wait(kFree);
      product(s, slot, s.x + i * kTile);
      s.cross_set(FIX, kReady);
      s.barrier();
    } else {
      s.cross_wait(kReady);
      finish_rows(s, s.y + row(s, i, kTrips), slot + s.vid * kRow);
      if (i + slots < kTrips) s.cross_set(MTE2, kFree);
    }
  }
}

void vector_then_cube(Script& s) {
  const Buffer operands = s.w + s.block * kTile;
  if (s.cube) {
    s.cross_wait(3);
    product(s, s.y + s.block * kTile, operands);
  } else {
    finish_rows(s, operands + s.vid * kFractal, s.x + row(s));
    s.cross_set(MTE3, 3);
  }
}

void two_phases(Script& s) {
  if (s.cube) product(s, s.w + s.block * kTile, s.x + s.block * kTile);
  s.sync_all();
  if (!s.cube) finish_rows(s, s.y + row(s), s.w + (s.block + 1) % 3 * kTile + s.vid * kRow);
}

}  // namespace

std::vector<std::pair<std::string, Kernel>> correct_kernels() {
  return {
      {"copy_through", {kTwoVectors, 26, copy_through}},
      {"full_barriers", {kTwoVectors, 2, full_barriers}},
      {"single_buffered", {kOneVector, 1, [](Script& s) { pipelined(s, 1); }}},
      {"double_buffered", {kTwoVectors, 2, [](Script& s) { pipelined(s, 2); }}},
      {"in_place_ring", {kTwoVectors, 1, in_place_ring}},
      {"reduce_and_broadcast", {kOneVector, 2, reduce_and_broadcast}},
      {"accumulate", {kTwoVectors, 1, accumulate}},
      {"gather_rows", {kTwoVectors, 1, gather_rows}},
      {"scalar_patch", {kOneVector, 1, scalar_patch}},
      {"interleaved_lanes", {kOneVector, 1, interleaved_lanes}},
      {"column_strips", {kTwoVectors, 4, column_strips}},
      {"through_workspace", {kTwoVectors, 2, through_workspace}},
      {"overwritten_stores", {kOneVector, 2, overwritten_stores}},
      {"wait_before_set", {kOneVector, 1, wait_before_set}},
      {"atomic_sum", {kTwoVectors, 3, atomic_sum}},
      {"pair_exchange",
       {kTwoVectors, 2, [](Script& s) { exchange(s, CrossCoreMode::VectorPair, s.block * 2 + 1 - s.vid); }}},
      {"ring_exchange",
       {kTwoVectors, 3, [](Script& s) { exchange(s, CrossCoreMode::SameKind, (s.block * 2 + s.vid + 2) % 6); }}},
      {"one_product", {kCube, 3, [](Script& s) { product(s, s.y + s.block * kTile, s.x); }}},
      {"k_loop", {kCube, 1, [](Script& s) { k_loop(s, 1); }}},
      {"k_loop_double_buffered", {kCube, 2, [](Script& s) { k_loop(s, 2); }}},
      {"large_tiles", {kCube, 1, large_tiles}},
      {"chained_products", {kCube, 1, chained_products}},
      {"cube_then_vector", {kMixed, 2, cube_then_vector}},
      {"cube_then_one_vector", {{true, 1}, 2, cube_then_vector}},
      {"one_shared_slot", {kMixed, 1, [](Script& s) { shared_slots(s, 1); }}},
      {"two_shared_slots", {kMixed, 2, [](Script& s) { shared_slots(s, 2); }}},
      {"vector_then_cube", {kMixed, 2, vector_then_cube}},
      {"two_phases", {kMixed, 3, two_phases}},
  };
}

}  // namespace jumar::scripted
