#include <algorithm>
#include <bit>
#include <cmath>

#include "passes/analysis/layout.h"
#include "passes/lowering/transfer.h"
#include "passes/passes.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace jumar::passes {

using namespace ir;

namespace {

struct Reducer {
  TileKind kind;
  ExprKind combine;
  double identity;
  std::optional<Op> whole_repeat;
};

constexpr Reducer kReducers[] = {
    {TileKind::ReduceSum, ExprKind::Add, 0, Op::WholeReduceSum},
    {TileKind::ReduceMax, ExprKind::Max, -HUGE_VAL, Op::WholeReduceMax},
    {TileKind::ReduceMin, ExprKind::Min, HUGE_VAL, Op::WholeReduceMin},
    {TileKind::ReduceProd, ExprKind::Mul, 1, std::nullopt},
};

/// `region` with one of its axes fixed at `index`.
Region indexed(Region region, size_t axis, const Expr& index) {
  for (size_t i = 0; i < region.extents.size(); ++i) {
    if (region.extents[i].defined() && axis-- == 0) {
      region.origin[i] = region.origin[i] + index;
      region.extents[i] = Expr();
      break;
    }
  }
  return region;
}

class ReductionLowering {
 public:
  ReductionLowering(Writer& writer, const Reducer& reducer, DType dtype)
      : w_(writer), reducer_(reducer), dtype_(dtype) {
    // Long 16-bit sums lose too much, and bfloat16 has no arithmetic at all.
    const bool rounds = reducer.combine == ExprKind::Add || reducer.combine == ExprKind::Mul;
    if (dtype == DType::BF16 || (dtype == DType::F16 && rounds)) dtype_ = DType::F32;
  }

  void lower(Region dst, Region src, bool accumulate) {
    for (size_t axis = src.shape().size(); axis-- > 0;) {
      if (!src.shape()[axis].is(1)) continue;
      src = indexed(src, axis, 0);
      dst = indexed(dst, axis, 0);
    }
    std::vector<size_t> reduced;
    for (size_t axis = 0; axis < dst.shape().size(); ++axis) {
      if (dst.shape()[axis].is(1)) reduced.push_back(axis);
    }
    if (reduced.empty()) return deliver(dst, src, accumulate);

    // Outer axes go first: they take only elementwise work.
    const size_t axis = reduced.front();
    const bool is_last = reduced.size() == 1;
    const Region kept = indexed(dst, axis, 0);
    const bool overlaps = w_.kernel.root(dst.buffer) == w_.kernel.root(src.buffer);
    const Region result =
        is_last && !overlaps ? kept : w_.scratch_tile("partial", dtype_, indexed(src, axis, 0).shape());
    const bool folds_in = accumulate && result.buffer == dst.buffer;
    if (axis + 1 == src.shape().size()) {
      reduce_lanes(result, src, folds_in);
    } else {
      reduce_rows(result, src, axis, folds_in);
    }
    if (result.buffer != dst.buffer) lower(kept, result, accumulate);
  }

 private:
  Expr combine(const Expr& a, const Expr& b) const {
    return apply(reducer_.combine, {cast(dtype_, a), cast(dtype_, b)});
  }
  void fill_with_identity(const Region& region) {
    w_.assign(region, [&](const Exprs&) { return float_constant(dtype_, reducer_.identity); });
  }

  void deliver(const Region& dst, const Region& src, bool accumulate) {
    w_.assign(dst, [&](const Exprs& at) {
      return accumulate ? combine(w_.read(dst, at), w_.read(src, at)) : w_.read(src, at);
    });
  }

  void reduce_rows(const Region& dst, const Region& src, size_t axis, bool accumulate) {
    const bool in_place = w_.kernel[dst.buffer].dtype == dtype_;
    const Region total = in_place ? dst : w_.scratch_tile("total", dtype_, dst.shape());
    if (!in_place || !accumulate) fill_with_identity(total);
    w_.loop(src.shape()[axis], [&](const Expr& row) { deliver(total, indexed(src, axis, row), true); });
    if (!in_place) deliver(dst, total, accumulate);
  }

  void reduce_lanes(const Region& dst, const Region& src, bool accumulate) {
    const Exprs shape = src.shape();
    if (shape.size() > 2) {
      return w_.loop(shape[0], [&](const Expr& index) {
        reduce_lanes(indexed(dst, 0, index), indexed(src, 0, index), accumulate);
      });
    }
    if (shape.size() == 1 || is_ready(src)) return reduce_tile(dst, src, accumulate);
    const int64_t rows = std::max<int64_t>(w_.options.scratch_bytes / kRepeatBytes, 1);
    w_.chunks(shape[0], rows, [&](const Expr& first, const Expr& count) {
      reduce_tile(subregion(dst, Exprs{first}, Exprs{count}), subregion(src, Exprs{first, 0}, Exprs{count, shape[1]}),
                  accumulate);
    });
  }

  bool has_instruction() const {
    return reducer_.whole_repeat && spec_of(*reducer_.whole_repeat).dtypes.contains(dtype_);
  }

  /// Whether each row is one repeat, as it lies.
  bool is_ready(const Region& src) const {
    const Buffer& buffer = w_.kernel[src.buffer];
    const Exprs strides = region_strides(w_.kernel, src);
    const Range lanes = w_.bounds.range(src.shape().back());
    const int64_t block = block_elements(dtype_);
    return has_instruction() && buffer.dtype == dtype_ && lanes.min > 0 && lanes.max <= repeat_elements(dtype_) &&
           strides.back().is(1) && (strides.size() == 1 || w_.bounds.is_multiple(strides[0], block)) &&
           w_.bounds.is_multiple(offset_of(buffer, src.origin), block);
  }

  static Region columns(const Region& tile, const Expr& first, const Expr& count) {
    Exprs start(tile.shape().size(), 0);
    Exprs shape = tile.shape();
    start.back() = first;
    shape.back() = count;
    return subregion(tile, start, shape);
  }

  /// A scratch tile with the same result, whose width is `narrow` or, if that is less, the source's.
  Region fold(const Region& src, int64_t narrow) {
    Exprs shape = src.shape();
    const Expr lanes = shape.back();
    const int64_t rows = shape.size() == 2 ? std::max<int64_t>(w_.limit(shape[0]), 1) : 1;
    const auto room =
        static_cast<uint64_t>(std::max(w_.options.scratch_bytes / size_of(dtype_) / rows, repeat_elements(dtype_)));
    const auto longest = static_cast<uint64_t>(std::max<int64_t>(w_.limit(lanes), 1));
    int64_t width =
        static_cast<int64_t>(longest <= uint64_t(narrow) ? longest : std::bit_floor(std::min(longest, room)));
    shape.back() = width;
    const Region tile = w_.scratch_tile("folded", dtype_, shape);

    const int64_t copied = w_.bounds.range(lanes).min >= width ? width : 0;
    copied > 0 ? deliver(tile, columns(src, 0, width), false) : fill_with_identity(tile);
    w_.chunks(lanes - copied, width, [&](const Expr& first, const Expr& count) {
      deliver(columns(tile, 0, count), columns(src, first + copied, count), true);
    });
    for (; width > narrow; width /= 2) deliver(columns(tile, 0, width / 2), columns(tile, width / 2, width / 2), true);
    return columns(tile, 0, width);
  }

  /// `src` has one or two axes, and `dst` one fewer.
  void reduce_tile(const Region& dst, const Region& src, bool accumulate) {
    if (!has_instruction()) return deliver(dst, indexed(fold(src, 1), dst.shape().size(), 0), accumulate);

    const Region tile = is_ready(src) ? src : fold(src, repeat_elements(dtype_));
    const bool has_rows = !dst.shape().empty();
    const bool direct = !accumulate && w_.kernel[dst.buffer].dtype == dtype_;
    const Region result = direct ? dst : w_.scratch_tile("reduced", dtype_, dst.shape());
    w_.chunks(has_rows ? dst.shape()[0] : 1, kMaxRepeats, [&](const Expr& first, const Expr& count) {
      Fields fields = {
          {vec::kMaskMode, choice(MaskMode::Lanes)}, {vec::kMask, tile.shape().back()}, {vec::kRepeat, count}};
      if (has_rows) {
        fields.emplace_back(vec::kDstRepeat, region_strides(w_.kernel, result)[0]);
        fields.emplace_back(vec::kSrc0Repeat, region_strides(w_.kernel, tile)[0] / block_elements(dtype_));
      }
      w_.instr(*reducer_.whole_repeat, {element_in(result, Exprs{first}), element_in(tile, Exprs{first, 0})}, fields);
    });
    if (!direct) deliver(dst, result, accumulate);
  }

  Writer& w_;
  const Reducer& reducer_;
  DType dtype_;  ///< That the work is done in.
};

}  // namespace

void lower_reductions(Kernel& kernel, Context& context) {
  lower_each(kernel, context.options, [](Stmt& stmt, Writer& w) {
    const auto* tile = stmt.as<Tile>();
    const auto* reducer = std::find_if(std::begin(kReducers), std::end(kReducers),
                                       [&](const Reducer& r) { return tile != nullptr && r.kind == tile->kind; });
    if (reducer == std::end(kReducers)) return false;
    for (const Region& region : tile->regions) {
      if (w.kernel.mem(region.buffer) == Mem::UB) continue;
      w.fail(Code::IllegalPath,
             cat("only the vector unit reduces, and ", w.quoted(region.buffer), " is in ", w.kernel.mem(region.buffer)),
             "copy it to a UB buffer first");
    }
    ReductionLowering(w, *reducer, w.kernel[tile->regions[1].buffer].dtype)
        .lower(tile->regions[0], tile->regions[1], tile->flags.contains(TileFlag::Accumulate));
    return true;
  });
}

}  // namespace jumar::passes
