#include "passes/lowering/gemm.h"

#include <algorithm>

#include "passes/analysis/layout.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace jumar::passes {

using namespace ir;

namespace {

void check_operands(const Writer& w, const Tile& gemm) {
  constexpr Mems kAllowed[] = {{Mem::L0C}, {Mem::L1, Mem::L0A}, {Mem::L1, Mem::L0B}};
  constexpr const char* kRoles[] = {"result", "left operand", "right operand"};
  for (int i = 0; i < 3; ++i) {
    const BufferId buffer = gemm.regions[i].buffer;
    if (kAllowed[i].contains(w.kernel.mem(buffer))) continue;
    w.fail(Code::IllegalPath,
           cat("the ", kRoles[i], " of a product cannot be in ", w.kernel.mem(buffer), ", where ", w.quoted(buffer),
               " is"),
           cat("allocate it in ", join(kAllowed[i], " or ")));
  }
  const auto dtype = [&](int i) { return w.kernel[gemm.regions[i].buffer].dtype; };
  const DTypes inputs = spec_of(Op::Mmad).dtypes;
  if (dtype(1) != dtype(2) || !inputs.contains(dtype(1)) || dtype(0) != accumulator_of(dtype(1))) {
    w.fail(Code::UnsupportedDtype,
           cat("the cube unit cannot multiply ", dtype(1), " by ", dtype(2), " into ", dtype(0)),
           cat("it has ", join(inputs, ", ", [](DType input) { return cat(input, " into ", accumulator_of(input)); })));
  }
}

/// Bytes of L0A or L0B that the script's own buffers leave, or all of them if that is too little to be of use.
int64_t spare_bytes(const Writer& w, Mem mem) {
  const int64_t capacity = w.options.chip->capacity(mem);
  int64_t spare = capacity;
  for (size_t i = 0; i < w.kernel.buffers.size(); ++i) {
    const Buffer& buffer = w.kernel.buffers[i];
    if (buffer.mem == mem && !buffer.view_of && buffer.role != BufferRole::Scratch)
      spare -= w.kernel.storage_bytes(static_cast<BufferId>(i));
  }
  return spare >= capacity / 4 ? spare : capacity;
}

class GemmLowering {
 public:
  GemmLowering(Writer& w, const Tile& gemm)
      : w_(w),
        c_(w.kernel, gemm.regions[0]),
        a_(w.kernel, gemm.regions[1]),
        b_(w.kernel, gemm.regions[2]),
        a_depth_first_(gemm.flags.contains(TileFlag::Transpose)),
        b_depth_first_(!gemm.flags.contains(TileFlag::TransposeB)),
        init_(gemm.args[0]),
        m_(w.let("m", min(c_.rows, a_depth_first_ ? a_.columns : a_.rows))),
        n_(w.let("n", min(c_.columns, b_depth_first_ ? b_.columns : b_.rows))),
        k_(w.let("k", min(a_depth_first_ ? a_.rows : a_.columns, b_depth_first_ ? b_.rows : b_.columns))) {}

  void lower() {
    if (m_.is(0) || n_.is(0)) return;
    const bool is_staged = in_l1(a_) || in_l1(b_);
    // These are the handshakes that upstream's routine makes, and that scripts with manual flags lean on.
    const bool shakes_hands = is_staged && w_.has_manual_sync() && !w_.options.strict;
    if (shakes_hands) {
      w_.handshake(Pipe::MTE2, Pipe::MTE1);
      w_.handshake(Pipe::FIX, Pipe::M);
    }
    // An Mmad lays out its result by its own m. So it covers all the rows of the buffer, or else goes strip by strip.
    const bool has_strips = in_l1(b_) && size_of(b_.dtype) > 1;
    const bool keeps_other_rows =
        !c_.row.is(0) || (has_strips && m_.as_int() && round_up(*m_.as_int(), kFractalRows) < c_.padded_rows);
    if (!keeps_other_rows) {
      columns(0, n_, c_.padded_rows);
    } else if (has_strips) {
      w_.chunks(n_, kFractalRows, [&](const Expr& first, const Expr& count) {
        columns(first, count, round_up(w_.limit(m_), kFractalRows));
      });
    } else {
      w_.fail(Code::NotImplemented,
              cat("Jumar cannot write just some rows of ", w_.quoted(c_.buffer), " from these operands"),
              "give the product an L0C buffer of its own size");
    }
    if (shakes_hands) {
      w_.handshake(Pipe::M, Pipe::MTE1);
      w_.handshake(Pipe::MTE1, Pipe::MTE2);
      w_.handshake(Pipe::M, Pipe::FIX);
    }
  }

 private:
  bool in_l1(const Matrix& matrix) const { return w_.kernel.mem(matrix.buffer) == Mem::L1; }

  void columns(const Expr& first_column, const Expr& count, int64_t rows) {
    const int64_t side = square_side(a_.dtype);
    const int64_t width = round_up(w_.limit(min(count, c_.padded_columns)), side);
    const int64_t deepest = a_depth_first_ ? a_.padded_rows : a_.padded_columns;
    int64_t step = round_up(w_.limit(min(k_, deepest)), side);
    if (in_l1(a_) && in_l1(b_)) {
      // Half, so that the next piece can be loaded while this one is multiplied.
      const int64_t room = std::min(spare_bytes(w_, Mem::L0A) / round_up(rows, side),
                                    spare_bytes(w_, Mem::L0B) / std::max(width, side)) /
                           size_of(a_.dtype) / std::min(w_.options.max_versions, 2);
      step = std::min(step, round_down(room, side));
    }
    step = std::max(step, side);
    const auto place = [&](const Matrix& operand, Mem mem, int64_t outer) {
      return in_l1(operand)
                 ? Element{w_.scratch(w_.kernel[operand.buffer].name, operand.dtype, {outer, step}, mem), {0, 0}}
                 : operand_start(w_, operand);
    };
    w_.chunks(k_, step, [&](const Expr& first, const Expr& depth) {
      const Element left = place(a_, Mem::L0A, rows);
      const Element right = place(b_, Mem::L0B, width);
      if (in_l1(a_)) load_operand(w_, left, advanced(a_, 0, first, a_depth_first_), m_, depth, a_depth_first_);
      if (in_l1(b_))
        load_operand(w_, right, advanced(b_, first_column, first, b_depth_first_), count, depth, b_depth_first_);
      multiply(w_, c_.at(w_.kernel, 0, first_column), left, right, rows, count, depth, both(init_, equal(first, 0)));
    });
  }

  static Matrix advanced(Matrix matrix, const Expr& outer, const Expr& depth, bool depth_first) {
    matrix.row = matrix.row + (depth_first ? depth : outer);
    matrix.column = matrix.column + (depth_first ? outer : depth);
    return matrix;
  }

  Writer& w_;
  const Matrix c_, a_, b_;
  const bool a_depth_first_, b_depth_first_;
  const Expr init_, m_, n_, k_;
};

}  // namespace

Element operand_start(const Writer& w, const Matrix& matrix) {
  if (!matrix.row.is(0) || !matrix.column.is(0)) {
    w.fail(Code::NotImplemented,
           cat("Jumar addresses only whole matrices of ", w.quoted(matrix.buffer), " in ", w.kernel.mem(matrix.buffer)),
           "give the buffer a leading axis with one matrix per index");
  }
  return element_at(w.kernel, matrix.buffer, matrix.base);
}

void lower_gemm(Writer& w, const Tile& gemm) {
  check_operands(w, gemm);
  GemmLowering(w, gemm).lower();
}

void clear_accumulator(Writer& w, const Matrix& matrix) {
  const DType dtype = is_float(matrix.dtype) ? DType::F16 : DType::I8;
  const int64_t depth = square_side(dtype);
  const auto zeros = [&](Mem mem, int64_t outer) {
    const BufferId buffer = w.scratch("zeros", dtype, {outer, depth}, mem);
    const int64_t bytes = w.kernel.storage_bytes(buffer);
    const BufferId words = w.kernel.view(buffer, DType::F16, {bytes / 2});
    w.instr(Op::InitConstValue, {{words, {0}}},
            {{fill::kLength, bytes / kFractalBytes}, {fill::kValue, constant(DType::F16, 0)}});
    return Element{buffer, {0, 0}};
  };
  const Element a = zeros(Mem::L0A, matrix.padded_rows);
  const Element b = zeros(Mem::L0B, matrix.padded_columns);
  multiply(w, matrix.at(w.kernel, 0, 0), a, b, matrix.padded_rows, matrix.padded_columns, depth, 1);
}

}  // namespace jumar::passes
