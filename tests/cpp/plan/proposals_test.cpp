#include "plan/proposals.h"

#include <gtest/gtest.h>

namespace jumar::plan {
namespace {

using Tiles = std::vector<Sides>;

TEST(Proposals, ProductTilesDivideTheProblemAndFitTheCube) {
  const Tiles tiles = propose_product_tiles(default_chip(), {1024, 768, 4096}, 2, VectorWork::None);
  ASSERT_GE(tiles.size(), 20);
  EXPECT_EQ(tiles.front(), (Sides{128, 128, 256}));
  for (const Sides& tile : tiles) {
    const int64_t m = tile[0], n = tile[1], k = tile[2];
    EXPECT_EQ(1024 % m + 768 % n + 4096 % k, 0);
    EXPECT_LE(std::max({m * k, n * k, m * n}) * 2, 65536);
  }
}

TEST(Proposals, VectorWorkLeavesOnlySmallerTiles) {
  EXPECT_EQ(propose_product_tiles(default_chip(), {512, 512, 64}, 2, VectorWork::Softmax).front(),
            (Sides{128, 128, 64}));
  EXPECT_EQ(propose_product_tiles(default_chip(), {1, 4096, 64}, 2, VectorWork::Product).front(), (Sides{16, 128, 64}));
}

TEST(Proposals, AnExtentThatNoSideDividesIsCoveredWithATail) {
  EXPECT_EQ(propose_vector_tiles(default_chip(), {100}, 4, {}), (Tiles{{128}, {64}, {32}}));
}

TEST(Proposals, AReducedAxisIsCutOnlyIfItMustBe) {
  EXPECT_EQ(propose_vector_tiles(default_chip(), {1024, 64}, 2, {1}), (Tiles{{256, 64}, {128, 64}, {64, 64}}));
  EXPECT_EQ(propose_vector_tiles(default_chip(), {1, 1 << 20}, 2, {1}).front(), (Sides{1, 16384}));
}

TEST(Proposals, HugeShapesDoNotOverflow) {
  EXPECT_EQ(propose_vector_tiles(default_chip(), {INT64_MAX, int64_t{1} << 62}, 2, {}).front(), (Sides{1, 16384}));
}

}  // namespace
}  // namespace jumar::plan
