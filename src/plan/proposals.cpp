#include "plan/proposals.h"

#include <algorithm>
#include <numeric>

namespace jumar::plan {
namespace {

constexpr int64_t kFloatBytes = 4;
constexpr int64_t kElementwiseTiles = 4;  // two operands, a result and one temporary
constexpr int64_t kProductTiles = 4;      // the matrix, its float32 copy and their products
constexpr int64_t kSoftmaxTiles = 6;      // of scores and of output

int64_t area_of(const Sides& sides) {
  return std::accumulate(sides.begin(), sides.end(), int64_t{1}, std::multiplies());
}

/// Powers of two from `least` until one covers `extent`; only those that leave no tail, if there are any.
Sides sides_for(int64_t extent, int64_t least) {
  Sides sides = {least};
  while (sides.back() < extent && sides.back() <= INT32_MAX) sides.push_back(2 * sides.back());
  if (extent % least == 0) std::erase_if(sides, [&](int64_t side) { return extent % side != 0; });
  return sides;
}

/// Every choice of a side for each axis that has at most `most` elements.
std::vector<Sides> tiles_of(const Sides& shape, const Sides& least, int64_t most) {
  std::vector<Sides> tiles = {{}};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<Sides> longer;
    for (const Sides& tile : tiles) {
      for (const int64_t side : sides_for(shape[axis], least[axis])) {
        if (side <= most / area_of(tile)) longer.emplace_back(tile).push_back(side);
      }
    }
    tiles = std::move(longer);
  }
  return tiles;
}

std::vector<Sides> ranked(std::vector<Sides> tiles) {
  std::ranges::stable_sort(tiles, {}, [](const Sides& tile) {
    return std::pair(-area_of(tile), tile.empty() ? 0 : std::ranges::max(tile));
  });
  const int64_t largest = tiles.empty() ? 0 : area_of(tiles.front());
  std::erase_if(tiles, [&](const Sides& tile) { return 4 * area_of(tile) < largest; });
  return tiles;
}

int64_t ub_bytes_for(VectorWork work, int64_t m, int64_t n, int64_t k) {
  switch (work) {
    case VectorWork::None: return 0;
    case VectorWork::Product: return n * k * kFloatBytes * kProductTiles;
    case VectorWork::Softmax: return m / 2 * std::max(n, k) * kFloatBytes * kSoftmaxTiles;  // half the rows each
  }
  return 0;
}

}  // namespace

std::vector<Sides> propose_product_tiles(const Chip& chip, const std::array<int64_t, 3>& shape, int element_bytes,
                                         VectorWork work) {
  const Sides least = {kFractalRows, kFractalRows, std::max<int64_t>(kFractalRows, kBlockBytes / element_bytes)};
  std::vector<Sides> tiles = tiles_of({shape.begin(), shape.end()}, least, INT32_MAX);
  std::erase_if(tiles, [&](const Sides& tile) {
    const int64_t m = tile[0], n = tile[1], k = tile[2];
    // The cube accumulates in 32 bits, whatever the result's dtype.
    return m * k * element_bytes > chip.capacity(Mem::L0A) || n * k * element_bytes > chip.capacity(Mem::L0B) ||
           m * n * kFloatBytes > chip.capacity(Mem::L0C) || ub_bytes_for(work, m, n, k) > chip.capacity(Mem::UB);
  });
  return ranked(std::move(tiles));
}

std::vector<Sides> propose_vector_tiles(const Chip& chip, const Sides& shape, int element_bytes,
                                        const std::vector<int>& reduced) {
  Sides least(shape.size(), 1);
  if (!least.empty()) least.back() = kBlockBytes / element_bytes;
  std::vector<Sides> tiles = tiles_of(shape, least, chip.capacity(Mem::UB) / (element_bytes * kElementwiseTiles));
  const auto cuts_a_reduction = [&](const Sides& tile) {
    return std::ranges::any_of(reduced, [&](int axis) { return tile.at(axis) != shape.at(axis); });
  };
  if (!std::ranges::all_of(tiles, cuts_a_reduction)) std::erase_if(tiles, cuts_a_reduction);
  return ranked(std::move(tiles));
}

}  // namespace jumar::plan
