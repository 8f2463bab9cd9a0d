#include "jumar/library/matmul_tiling.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "isa/chip.h"
#include "jumar/op/types.h"
#include "support/arithmetic.h"

namespace jumar::library {
namespace {

using Extents = TilingRequest::Extents;
using matmul_tiling::DataType;

constexpr int64_t kAccumulatorBytes = 4;
/// The bias table holds a float32 for each of so many columns.
constexpr int64_t kWidestBase = 256;

int64_t given_or(int64_t given, int64_t fallback) { return given > 0 ? given : fallback; }

/// One of M, N and K.
struct Axis {
  int64_t extent;
  int64_t unit;  ///< Of base blocks and cores' parts.
  int32_t Extents::* field;
};

class Solver {
 public:
  explicit Solver(const TilingRequest& request) : request_(request) {
    const TCubeTiling& given = request.tiling;
    const int64_t per_block = std::max<int64_t>(kFractalRows, kBlockBytes * 16 / bytes(request.a, 16));
    m_ = {given_or(request.shape.m, given.M), request.a.transposed ? per_block : kFractalRows, &Extents::m};
    n_ = {given_or(request.shape.n, given.N),
          request.b.transposed && bytes(request.c, 1) > 1 ? kFractalRows : per_block, &Extents::n};
    k_ = {given_or(request.shape.k, given.Ka), per_block, &Extents::k};
  }

  bool solve(TCubeTiling& tiling) const {
    if (std::min({m_.extent, n_.extent, k_.extent, int64_t{request_.cores}}) <= 0) return false;
    const std::optional<Extents> single = split();
    const std::optional<Extents> base = single ? base_block(*single) : std::nullopt;
    if (!base) return false;
    const auto count = [](int64_t value) { return static_cast<int32_t>(value); };
    tiling.M = count(given_or(tiling.M, m_.extent)), tiling.N = count(given_or(tiling.N, n_.extent));
    tiling.Ka = count(given_or(tiling.Ka, k_.extent)), tiling.Kb = count(given_or(tiling.Kb, k_.extent));
    tiling.usedCoreNum = count(cores_for(*single));
    tiling.singleCoreM = single->m, tiling.singleCoreN = single->n, tiling.singleCoreK = single->k;
    tiling.baseM = base->m, tiling.baseN = base->n, tiling.baseK = base->k;

    const int64_t step_bytes = bytes(request_.a, int64_t{base->m + base->n} * base->k);
    const int64_t l1 = room(Mem::L1, request_.l1_bytes), tile = int64_t{base->m} * base->n * kAccumulatorBytes;
    tiling.stepM = tiling.stepN = 1;
    tiling.stepKa = tiling.stepKb = std::min(steps_in_l1(step_bytes, l1), count(ceil_div(single->k, base->k)));
    tiling.depthA1 = tiling.depthB1 = (2 * step_bytes <= l1 ? 2 : 1) * tiling.stepKa;
    tiling.dbL0A = 2 * bytes(request_.a, int64_t{base->m} * base->k) <= room(Mem::L0A) ? 2 : 1;
    tiling.dbL0B = 2 * bytes(request_.a, int64_t{base->n} * base->k) <= room(Mem::L0B) ? 2 : 1;
    tiling.dbL0C = 2 * tile <= room(Mem::L0C, request_.l0c_bytes) ? 2 : 1;
    tiling.shareL1Size = count(step_bytes * tiling.depthA1), tiling.shareL0CSize = count(tile * tiling.dbL0C);
    tiling.batchM = tiling.batchN = tiling.singleBatchM = tiling.singleBatchN = 1;
    return step_bytes <= l1;
  }

 private:
  static int64_t bytes(const TilingRequest::Matrix& matrix, int64_t elements) {
    const DataType type = matrix.type == DataType::DT_BFLOAT16 ? DataType::DT_BF16 : matrix.type;
    return std::max<int64_t>(ge::GetSizeInBytes(elements, static_cast<ge::DataType>(type)), 1);
  }
  static int64_t room(Mem mem, int64_t limit = -1) {
    return std::min(default_chip().capacity(mem), given_or(limit, default_chip().capacity(mem)));
  }

  int64_t cores_for(const Extents& single) const {
    return ceil_div(m_.extent, single.m) * ceil_div(n_.extent, single.n) * ceil_div(k_.extent, single.k);
  }

  /// A core's part of an axis that so many share.
  int32_t part(const Axis& axis, int64_t cores) const {
    const int64_t unit =
        std::max({axis.unit, int64_t{request_.base.*axis.field}, int64_t{request_.alignment.*axis.field}});
    const int64_t even =
        std::max<int64_t>(round_up(ceil_div(axis.extent, cores), unit), request_.least_single.*axis.field);
    const int64_t chosen =
        given_or(request_.single.*axis.field, std::min(even, given_or(request_.most_single.*axis.field, even)));
    return static_cast<int32_t>(std::min(chosen, axis.extent));
  }

  /// Least work on a core; then least to load; then long rows.
  std::optional<Extents> split() const {
    const auto cost = [&](const Extents& single) {
      // Many kernels have no code for a smaller last part, above all of K, so an even split is worth more work.
      const bool is_even = m_.extent % single.m == 0 && n_.extent % single.n == 0;
      const double penalty = (is_even ? 1 : 1.25) * (k_.extent % single.k == 0 ? 1 : 2);
      const double work =
          static_cast<double>(round_up(single.m, kFractalRows) * round_up(single.n, kFractalRows)) * single.k;
      const int64_t passes = request_.base.n > 0 ? ceil_div(single.n, request_.base.n) : 1;
      const double loads = static_cast<double>(single.m * passes + single.n) * single.k;
      // A core multiplies about this many times faster than it loads.
      constexpr double kLoadCost = 64;
      return std::tuple(std::max<int64_t>(cores_for(single), request_.cores), (work + loads * kLoadCost) * penalty,
                        single.m);
    };
    std::optional<Extents> best;
    for (int64_t along_k = 1; along_k <= (request_.splits_k ? request_.cores : 1); ++along_k) {
      for (int64_t along_m = 1; along_m * along_k <= request_.cores; ++along_m) {
        for (int64_t along_n = 1; along_n * along_m * along_k <= request_.cores; ++along_n) {
          const Extents single{part(m_, along_m), part(n_, along_n), part(k_, along_k)};
          if (!best || cost(single) < cost(*best)) best = single;
        }
      }
    }
    return best;
  }

  /// The bounds of a base block along an axis.
  std::pair<int64_t, int64_t> base_range(const Axis& axis, int64_t part, int64_t widest) const {
    if (const int64_t fixed = request_.base.*axis.field; fixed > 0) return {fixed, fixed};
    const int64_t least = round_up(given_or(request_.least_base.*axis.field, 1), axis.unit);
    return {least, std::max(least, std::min({round_up(part, axis.unit), widest,
                                             given_or(request_.most_base.*axis.field, widest)}))};
  }

  /// Least to load; then least padding; then long rows.
  std::optional<Extents> base_block(const Extents& single) const {
    int64_t most_elements = room(Mem::L0C, request_.l0c_bytes) / kAccumulatorBytes;
    // A kernel that takes tiles into UB most often has a second buffer for what it makes of them.
    const auto position = request_.c.position;
    if (position >= matmul_tiling::TPosition::VECIN && position <= matmul_tiling::TPosition::VECCALC &&
        (request_.base.m <= 0 || request_.base.n <= 0)) {
      most_elements = std::min(most_elements, room(Mem::UB, request_.ub_bytes) / 2 / bytes(request_.c, 1));
    }
    const auto cost = [&](int64_t m, int64_t n) {
      const int64_t down = ceil_div(single.m, m), across = ceil_div(single.n, n);
      return std::tuple(single.m * across + single.n * down, down * m * across * n, -n);
    };
    const auto [least_m, most_m] = base_range(m_, single.m, kWidestBase);
    const auto [least_n, most_n] = base_range(n_, single.n, kWidestBase);
    if (least_m % kFractalRows != 0 || least_n % kFractalRows != 0) return std::nullopt;
    std::optional<Extents> best;
    for (int64_t m = least_m; m <= most_m; m += m_.unit) {
      for (int64_t n = least_n; n <= most_n && m * n <= most_elements; n += n_.unit) {
        if (!best || cost(m, n) < cost(best->m, best->n)) best = {static_cast<int32_t>(m), static_cast<int32_t>(n)};
      }
    }
    if (!best) return best;
    const int64_t unit_bytes = bytes(request_.a, std::max(best->m, best->n) * k_.unit);
    const int64_t deepest = std::min(room(Mem::L0A) / 2, room(Mem::L1, request_.l1_bytes) / 4) / unit_bytes * k_.unit;
    best->k = static_cast<int32_t>(base_range(k_, single.k, deepest).second);
    return bytes(request_.a, int64_t{std::max(best->m, best->n)} * best->k) <= room(Mem::L0A) ? best : std::nullopt;
  }

  const TilingRequest& request_;
  Axis m_{}, n_{}, k_{};
};

}  // namespace

bool TilingRequest::solve() { return Solver(*this).solve(tiling); }

}  // namespace jumar::library

namespace matmul_tiling {

int32_t MatmulApiTilingBase::SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) {
  TCubeTiling& t = request_.tiling;
  std::tie(t.M, t.N, t.Ka, t.Kb) = std::tuple(m, n, ka, kb);
  return 0;
}

int32_t MatmulApiTilingBase::SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
  TCubeTiling& t = request_.tiling;
  std::tie(t.ALayoutInfoB, t.ALayoutInfoS, t.ALayoutInfoN, t.ALayoutInfoG, t.ALayoutInfoD) = std::tuple(b, s, n, g, d);
  return 0;
}

int32_t MatmulApiTilingBase::SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
  TCubeTiling& t = request_.tiling;
  std::tie(t.BLayoutInfoB, t.BLayoutInfoS, t.BLayoutInfoN, t.BLayoutInfoG, t.BLayoutInfoD) = std::tuple(b, s, n, g, d);
  return 0;
}

int32_t MatmulApiTilingBase::SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
  TCubeTiling& t = request_.tiling;
  std::tie(t.CLayoutInfoB, t.CLayoutInfoS1, t.CLayoutInfoN, t.CLayoutInfoG, t.CLayoutInfoS2) =
      std::tuple(b, s, n, g, d);
  return 0;
}

int32_t MatmulApiTilingBase::SetBatchInfoForNormal(int32_t batchA, int32_t batchB, int32_t m, int32_t n, int32_t k) {
  return SetALayout(batchA, m, 1, 1, k) + SetBLayout(batchB, n, 1, 1, k) +
         SetCLayout(std::max(batchA, batchB), m, 1, 1, n);
}

int32_t MultiCoreMatmulTiling::GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const {
  const TCubeTiling& t = request_.tiling;
  std::tie(m, n, k) = std::tuple(t.singleCoreM, t.singleCoreN, t.singleCoreK);
  return t.usedCoreNum > 0 ? 0 : -1;
}

int32_t MultiCoreMatmulTiling::GetCoreNum(int32_t& cores, int32_t& alongM, int32_t& alongN) const {
  const TCubeTiling& t = request_.tiling;
  if (t.usedCoreNum <= 0) return -1;
  const auto parts = [](int32_t given, int32_t whole, int32_t single) {
    return static_cast<int32_t>(jumar::ceil_div(given > 0 ? given : whole, single));
  };
  cores = t.usedCoreNum;
  alongM = parts(request_.shape.m, t.M, t.singleCoreM);
  alongN = parts(request_.shape.n, t.N, t.singleCoreN);
  return 0;
}

}  // namespace matmul_tiling

int32_t MatmulGetTmpBufSize(const TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& sizes) {
  sizes = {tiling.shareUbSize, tiling.shareL1Size, tiling.shareL0CSize};
  return 0;
}
