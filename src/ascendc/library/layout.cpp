/// The high-level calls that move, fill, mask or rescale elements.
#include <algorithm>

#include "ascendc/library/formula.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace jumar::library {
namespace {

constexpr DTypes kMovable = {DType::I16, DType::U16, DType::I32, DType::U32, DType::F16, DType::BF16, DType::F32};
constexpr DTypes kBytes = {DType::Bool, DType::I8, DType::U8};

/// Where each element of a dense matrix lies, counted as one long row.
struct Position {
  Value row, column;

  Position(Formula& formula, int64_t columns) : row(formula.column()), column(row) {
    row = floor((column + 0.5) * (1 / static_cast<double>(columns)));
    column = row * -static_cast<double>(columns) + column;
  }
};

bool fills_blocks(const Place& place, int64_t elements) {
  return elements * size_of(dtype_of(place)) % kBlockBytes == 0;
}

}  // namespace

void broadcast(const Context& context, const Place& dst, const Place& src, int64_t rows, int64_t columns,
               bool each_row) {
  run_call(context, [&](Workspace& workspace) {
    workspace.require(dst, kMovable | kBytes);
    if (rows <= 0 || columns <= 0) return;
    Formula formula;
    const bool bytes = kBytes.contains(dtype_of(dst));
    const Place to = bytes ? viewed(dst, DType::U8) : dst;
    Place from = src;
    if (bytes) {  // Only Cast takes them.
      const int64_t count = each_row ? rows : columns;
      from = viewed(workspace.take(ceil_div(count, 2)), DType::F16);
      workspace.store(formula.raw({viewed(src, DType::U8)}), {from}, {1, count});
    }
    const Tile tile = Tile::rows(to, columns);
    if (rows > 1 && !fills_blocks(to, columns)) {
      const Position at(formula, columns);
      return workspace.store(formula.gather(from, each_row ? at.row : at.column), {to}, {1, rows * columns});
    }
    if (!each_row) {
      const int64_t done = from.address == to.address ? 1 : 0;
      return workspace.store(formula.raw({from}), tile.from_row(done), {rows - done, columns});
    }
    // From the last rows to the first, so that the source may be the start of the destination.
    constexpr int64_t kStep = 16;
    const int64_t band = std::clamp(round_down(workspace.room_bytes() / (2 * kBlockBytes), kStep), kStep,
                                    round_down(kMaxRepeats, kStep));
    for (int64_t first = round_down(rows - 1, band); first >= 0; first -= band) {
      Workspace own = workspace;
      const int64_t count = std::min(band, rows - first);
      const Tile blocks = own.spread(moved(from, first * size_of(dtype_of(from))), count);
      own.store(formula.raw(blocks), tile.from_row(first), {count, columns});
    }
  });
}

void progression(const Context& context, const Place& dst, double first, double step, int64_t count) {
  run_call(context, [&](Workspace& workspace) {
    workspace.require(dst, kFloats | DTypes{DType::I16, DType::I32});
    // The vendor's needs no temporary, so a kernel may leave none.
    const bool widens = is_float(dtype_of(dst)) && workspace.room_bytes() >= kRepeatBytes;
    Formula formula;
    workspace.store(formula.column(widens ? DType::F32 : dtype_of(dst)) * step + first, {dst}, {1, count});
  });
}

void repack(const Context& context, const Place& dst, const Place& src, const Matrix& matrix, int64_t left,
            int64_t dst_columns, double padding) {
  run_call(context, [&](Workspace& workspace) {
    workspace.require(dst, kMovable - DTypes{DType::BF16});
    if (dst_columns <= 0 || matrix.columns <= 0) return;
    Formula formula;
    const Position at(formula, dst_columns);
    const Value wanted = at.column - static_cast<double>(left);
    const Value nearest = max(min(wanted, static_cast<double>(matrix.columns - 1)), 0);
    Value value = formula.gather(src, at.row * static_cast<double>(matrix.stride) + nearest);
    if (left > 0 || dst_columns - left > matrix.columns) {
      // Select takes only floats, and a whole piece of one width.
      const DType as = size_of(value.dtype) == 2 ? DType::F16 : DType::F32;
      const Value pad = view(formula.constant(padding, value.dtype), as);
      value = view(select(equal(wanted, nearest), view(value, as), pad), value.dtype);
    }
    workspace.store(value, {dst}, {1, matrix.rows * dst_columns});
  });
}

void cumulate(const Context& context, const Place& dst, const Place* last_row, const Place& src, const Matrix& matrix,
              bool along_rows) {
  run_call(context, [&](Workspace& workspace) {
    workspace.require(src, kFloats);
    const Tile from = Tile::rows(src, matrix.stride), to = Tile::rows(dst, matrix.stride);
    const Extent row{1, matrix.columns};
    std::array<Place, 2> sums{workspace.take(matrix.columns)};
    if (along_rows) sums[1] = workspace.take(matrix.columns);
    for (int64_t i = 0; i < matrix.rows; ++i) {
      Formula formula;
      const Value x = formula.input(from.from_row(i));
      workspace.store(along_rows || i == 0 ? x : x + formula.raw({sums[0]}), {sums[0]}, row);
      for (int64_t reach = 1; along_rows && reach < matrix.columns; reach *= 2) {
        const Value earlier = formula.column() - static_cast<double>(reach);
        const Value addend = select(earlier > -1, formula.gather(sums[0], max(earlier, 0)), 0);
        workspace.store(addend + formula.raw({sums[0]}), {sums[1]}, row);
        std::swap(sums[0], sums[1]);
      }
      const Value result = formula.raw({sums[0]});
      workspace.store(result, to.from_row(i), row);
      if (last_row != nullptr && i + 1 == matrix.rows) workspace.store(result, {*last_row}, row);
    }
  });
}

void select_by_bytes(const Context& context, const Place& dst, const Argument& if_clear, const Argument& if_set,
                     const Place& mask, const Matrix& matrix, int64_t mask_stride, double scale) {
  run_call(context, [&](Workspace& workspace) {
    workspace.require(dst, kFloats | DTypes{DType::BF16});
    workspace.require(mask, kBytes | DTypes{DType::I16, DType::U16, DType::I32, DType::U32});
    const bool dense = mask_stride == matrix.stride;
    Formula formula;
    const auto value_of = [&](const Argument& argument) {
      if (argument.tensor == nullptr) return formula.constant(argument.scalar);
      const Value value = formula.input(Tile::rows(*argument.tensor, matrix.stride));
      return scale == 1 ? value : value * scale;
    };
    const int size = size_of(dtype_of(mask));
    const Place flags = viewed(mask, size == 1 ? DType::U8 : size == 2 ? DType::I16 : DType::I32);
    const Condition clear = equal(formula.input(Tile::rows(flags, mask_stride)), 0);
    workspace.store(select(clear, value_of(if_clear), value_of(if_set)), Tile::rows(dst, matrix.stride),
                    dense ? Extent{1, matrix.rows * matrix.stride} : Extent{matrix.rows, matrix.columns});
  });
}

void drop_by_bits(const Context& context, const Place& dst, const Place& src, const Place& mask, const Matrix& matrix,
                  int64_t mask_stride, double scale) {
  run_call(context, [&](Workspace& workspace) {
    workspace.require(dst, kFloats);
    const int64_t rows = mask_stride * 8 == matrix.stride ? 1 : matrix.rows;
    const int64_t row_bytes = matrix.stride * size_of(dtype_of(dst));
    for (int64_t i = 0; i < rows; ++i) {
      workspace.vector(Op::SelectScalar,
                       {moved(dst, i * row_bytes), moved(mask, i * mask_stride), moved(src, i * row_bytes)},
                       {{vec::kMask, matrix.rows / rows * matrix.stride}});
    }
    Formula formula;
    workspace.store(formula.input({dst}) * scale, {dst}, {1, matrix.rows * matrix.stride});
  });
}

void rescale(const Context& context, const Rescaling& call) {
  run_call(context, [&](Workspace& workspace) {
    Formula formula;
    // The vendor's calls go between int8 and float16 in float16, which decides the roundings.
    const bool quantizes = size_of(dtype_of(*call.dst)) == 1;
    const DType dtype = quantizes || (call.offset_first && dtype_of(*call.dst) == DType::F16) ? DType::F16 : DType::F32;
    const auto combine = [&](Op op, Op with_scalar, Value x, const Argument& argument) {
      if (argument.tensor == nullptr) return apply(with_scalar, x, argument.scalar);
      workspace.require(*argument.tensor, kFloats | DTypes{DType::BF16});
      return apply(op, x, convert(formula.raw({*argument.tensor}), dtype));
    };
    workspace.require(*call.src, kFloats | DTypes{DType::I8, DType::I32});
    Value x = convert(formula.raw(Tile::rows(*call.src, call.matrix.stride)), dtype);
    if (call.offset_first) x = combine(Op::Add, Op::Adds, x, call.offset);
    x = combine(Op::Mul, Op::Muls, x, call.scale);
    if (quantizes) x = combine(Op::Add, Op::Adds, x, call.offset);
    const int64_t stride = round_up(call.matrix.stride, kBlockBytes / size_of(dtype_of(*call.dst)));
    workspace.store(x, Tile::rows(*call.dst, stride), {call.matrix.rows, call.matrix.columns});
  });
}

}  // namespace jumar::library
