/// One core's part of a matrix product, as the cube core's instructions.
#pragma once

#include <optional>

#include "ascendc/runtime/run.h"

namespace jumar::library {

/// A or B as it lies in GM or L1. An int4 matrix is one of bytes.
struct Factor {
  Operand place;
  bool fractals;   ///< NZ.
  bool along_k;    ///< Its rows run along K, as A's do unless it is transposed.
  int64_t stride;  ///< Elements from row to row; of fractals, the rows of the whole matrix.
  int64_t step;    ///< The steps along K that one buffer in L1 should hold,
  int64_t depth;   ///< and that all of them should.
};

/// Counted in base blocks.
struct TileIndex {
  int64_t m, n;
};

struct Product {
  Factor a, b;
  bool nibbles;
  std::optional<Operand> bias, scales;
  int64_t scale;
  Hf32 hf32;
  int64_t m, n, k, base_m, base_n, base_k;
  bool n_first;   ///< The order of the tiles,
  int64_t group;  ///< which goes through this many of the other axis at each stop.
  int triangle;

  int64_t tiles() const;
  TileIndex tile(int64_t index) const;
  bool skips(TileIndex tile) const { return triangle * (tile.n - tile.m) < 0; }
};

struct Output {
  Operand place;
  ResultLayout layout;
  int64_t stride;     ///< Elements from row to row; of fractals, the rows of the whole matrix.
  bool sequential;    ///< Each tile is dense, and a base block after the one before.
  bool aligned_rows;  ///< A dense tile's rows fill whole blocks.
  AtomicMode atomic;

  /// The elements from `place` to the end of a tile.
  int64_t span(const Product& product, TileIndex tile) const;
};

// Each of these leaves no flag set, and orders its use of L1 and L0 before that of the next.

/// Leaves the tile's sum over K from `begin` to `end` in L0C.
void multiply_tile(ascendc::Run& run, Site site, const Product& product, TileIndex tile, int64_t begin, int64_t end,
                   bool accumulates, const std::optional<Operand>& own_l0c);
void store_tile(ascendc::Run& run, Site site, const Product& product, TileIndex tile, const Output& output);
/// Calls `stored` after each tile.
void multiply_all(ascendc::Run& run, Site site, const Product& product, const Output& output,
                  const std::function<void()>& stored);

}  // namespace jumar::library
