/// The high-level calls that work row by row: reductions, the softmax family and the norms.
#include <algorithm>
#include <numbers>

#include "ascendc/library/formula.h"
#include "support/arithmetic.h"

namespace jumar::library {
namespace {

/// Some of a matrix's rows, few enough for their statistics to fit the workspace.
class Band : public Formula {
 public:
  Band(const Workspace& workspace, const Matrix& matrix, int64_t first, int64_t rows)
      : workspace_(workspace), matrix_(matrix), first_(first), rows_(rows) {}

  Value elements(const Place& place) { return input(Tile::rows(place, matrix_.stride).from_row(first_)); }
  Value per_column(const Place& place) { return input({place}); }
  /// From a tensor that has a block for each row.
  Value per_row(const Place& place) { return input(Tile::blocks(place).from_row(first_)); }

  // A row's number is at first one of adjacent elements, which `spread` turns into a value for all its columns.
  Value fold(Op op, Value value) {
    const Place results = workspace_.take(rows_);
    workspace_.reduce(op, value, results, {rows_, matrix_.columns});
    return raw({results});
  }
  Value mean(Value value) { return fold(Op::Add, value) * (1 / static_cast<double>(matrix_.columns)); }
  Value spread(Value numbers) {
    const Node& node = nodes()[numbers.node];
    const Place place = node.is_input ? node.tile.place : workspace_.take(rows_);
    if (!node.is_input) workspace_.store(numbers, {place}, {1, rows_});
    return raw(workspace_.spread(place, rows_));
  }
  /// Computes a value that is the same all along each row, once.
  Value settle(Value value) {
    const Place blocks = workspace_.take(rows_ * kBlocksPerRepeat);
    workspace_.store(value, {blocks, kBlockBytes}, {rows_, kBlocksPerRepeat});
    return raw(Tile::blocks(blocks));
  }

  /// The padding of each row is written too, as the kernel may copy it out.
  void store_elements(Value value, const Place& dst) {
    workspace_.store(value, Tile::rows(dst, matrix_.stride).from_row(first_), {rows_, matrix_.stride});
  }
  void store_numbers(Value value, const Place& dst) { workspace_.store(value, {at_first(dst)}, {1, rows_}); }
  void store_per_row(Value value, const Place& dst) {
    workspace_.store(value, Tile{dst, kBlockBytes}.from_row(first_), {rows_, kBlockBytes / size_of(dtype_of(dst))});
  }

 private:
  Place at_first(const Place& place) const { return moved(place, first_ * size_of(dtype_of(place))); }

  Workspace workspace_;
  Matrix matrix_;
  int64_t first_, rows_;
};

template <typename Body>
void for_each_band(const Context& context, const Place& src, const Matrix& matrix, Body body) {
  run_call(context, [&](Workspace& workspace) {
    workspace.require(src, kFloats);
    // A row has up to four statistics in blocks, which get a quarter of the room. A band starts at a whole block of
    // numbers.
    constexpr int64_t kBytesPerRow = 4 * 4 * kBlockBytes, kStep = 16;
    const int64_t rows =
        std::clamp(round_down(workspace.room_bytes() / kBytesPerRow, kStep), kStep, round_down(kMaxRepeats, kStep));
    for (int64_t first = 0; first < matrix.rows; first += rows) {
      Band band(workspace, matrix, first, std::min(rows, matrix.rows - first));
      body(band);
    }
  });
}

Op op_of(Fold fold) { return fold == Fold::Max ? Op::Max : fold == Fold::Min ? Op::Min : Op::Add; }

}  // namespace

void reduce_rows(const Context& context, Fold fold, const Place& dst, const Place& src, const Matrix& matrix) {
  for_each_band(context, src, matrix, [&](Band& band) {
    const Value x = band.elements(src);
    band.store_numbers(fold == Fold::Mean ? band.mean(x) : band.fold(op_of(fold), x), dst);
  });
}

void reduce_columns(const Context& context, Fold fold, const Place& dst, const Place& src, const Matrix& matrix) {
  run_call(context, [&](Workspace& workspace) {
    workspace.require(src, op_of(fold) == Op::Add ? DTypes{DType::F32} : kFloats);
    const Tile rows = Tile::rows(src, matrix.stride);
    Formula formula;
    workspace.store(formula.raw(rows), {dst}, {1, matrix.columns});
    const Value so_far = formula.raw({dst});
    workspace.store(apply(op_of(fold), formula.raw(rows.from_row(1)), so_far), {dst},
                    {matrix.rows - 1, matrix.columns});
    if (fold == Fold::Mean)
      workspace.store(so_far * (1 / static_cast<double>(matrix.rows)), {dst}, {1, matrix.columns});
  });
}

void softmax(const Context& context, const Softmax& call) {
  using enum Softmax::Kind;
  for_each_band(context, *call.src, call.matrix, [&](Band& band) {
    const Value x = band.elements(*call.src);
    if (call.kind == Given)
      return band.store_elements(exp(x - band.per_row(*call.old_max)) / band.per_row(*call.old_sum), *call.dst);

    Value max = band.spread(band.fold(Op::Max, x));
    if (call.kind == Update) max = band.settle(apply(Op::Max, max, band.per_row(*call.old_max)));
    Value terms = exp(x - max);
    const bool stored = dtype_of(*call.dst) == DType::F32 && call.kind != Log10;
    if (stored) {
      band.store_elements(terms, *call.dst);
      terms = band.elements(*call.dst);
    }
    Value sum = band.spread(band.fold(Op::Add, terms));
    if (call.kind == Update) {
      const Value rescale = band.settle(exp(band.per_row(*call.old_max) - max));
      sum = rescale * band.per_row(*call.old_sum) + sum;
      band.store_per_row(rescale, *call.rescale);
    }
    if (call.kind == Log10) {
      band.store_elements((x - max - band.settle(ln(sum))) * std::numbers::log10e, *call.dst);
    } else if (call.kind == Plain || !stored) {
      band.store_elements(call.kind == Plain ? terms / sum : terms, *call.dst);
    }
    if (call.sum != nullptr) band.store_per_row(sum, *call.sum);
    if (call.max != nullptr) band.store_per_row(max, *call.max);
  });
}

void softmax_gradient(const Context& context, const Place& dst, const Place& gradient, const Place& src,
                      const Matrix& matrix, bool only_sums) {
  for_each_band(context, src, matrix, [&](Band& band) {
    const Value g = band.elements(gradient), y = band.elements(src);
    const Value sum = band.spread(band.fold(Op::Add, g * y));
    only_sums ? band.store_per_row(sum, dst) : band.store_elements((g - sum) * y, dst);
  });
}

void normalize(const Context& context, const Norm& call) {
  for_each_band(context, *call.src, call.matrix, [&](Band& band) {
    Value x = band.elements(*call.src);
    if (call.residual != nullptr) x = x * call.alpha + band.elements(*call.residual);
    if (call.mean != nullptr) {
      const Value mean = band.mean(x);
      band.store_numbers(mean, *call.mean);
      x = x - band.spread(mean);
    }
    const Value variance = band.mean(x * x);
    if (call.variance != nullptr) band.store_numbers(variance, *call.variance);
    const Value scaled = x * band.spread(1 / sqrt(variance + call.epsilon)) * band.per_column(*call.gamma);
    band.store_elements(call.beta != nullptr ? scaled + band.per_column(*call.beta) : scaled, *call.dst);
  });
}

}  // namespace jumar::library
