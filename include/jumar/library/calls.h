/// What the high-level calls ask of the run-time library, which composes each from basic instructions.
#pragma once

#include "jumar/abi.h"

namespace jumar::library {

struct Context {
  const void* site;
  const char* name;               ///< Of the call, for diagnostics.
  const abi::Operand* temporary;  ///< Null if the call is to use the stack buffer.
  uint64_t temporary_bytes;
};

/// A tensor, or if that is null a number.
struct Argument {
  const abi::Operand* tensor;
  double scalar;
};

/// `stride` is in elements, from row to row.
struct Matrix {
  int64_t rows, columns, stride;
};

// clang-format off
enum class Function : uint8_t {
  Log, Log2, Log10, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Erf, Erfc,
  Floor, Ceil, Round, Trunc, Frac, Sign, Sigmoid, Silu, Swish, Gelu, FasterGelu, FasterGeluV2,
  GeGLU, SwiGLU, ReGlu, Power, Fmod, Xor,
};
// clang-format on
void map(const Context& context, Function function, const abi::Operand& dst, const Argument& x, const Argument& y,
         int64_t count, double parameter = 0);

enum class Fold : uint8_t { Sum, Mean, Max, Min };
void reduce_rows(const Context& context, Fold fold, const abi::Operand& dst, const abi::Operand& src,
                 const Matrix& matrix);
void reduce_columns(const Context& context, Fold fold, const abi::Operand& dst, const abi::Operand& src,
                    const Matrix& matrix);

/// The statistics have a block for each row. Those that a kind does not use are null.
struct Softmax {
  /// `Given` takes its statistics from `old_sum` and `old_max`. `First` and `Update` do not divide by the sum.
  enum class Kind : uint8_t { Plain, Log10, Given, First, Update };
  Kind kind;
  Matrix matrix;
  const abi::Operand *dst, *src, *sum, *max, *old_sum, *old_max, *rescale;
};
void softmax(const Context& context, const Softmax& call);
void softmax_gradient(const Context& context, const abi::Operand& dst, const abi::Operand& gradient,
                      const abi::Operand& src, const Matrix& matrix, bool only_sums);

/// Of `alpha * src + residual`. Without a `mean`, rows are not centred.
struct Norm {
  Matrix matrix;
  double epsilon;
  const abi::Operand *dst, *src, *gamma, *beta, *mean, *variance, *residual;
  double alpha;
};
void normalize(const Context& context, const Norm& call);

/// `src` has an element for each row of the dense `dst`, or else for each column.
void broadcast(const Context& context, const abi::Operand& dst, const abi::Operand& src, int64_t rows, int64_t columns,
               bool each_row);
void progression(const Context& context, const abi::Operand& dst, double first, double step, int64_t count);
/// Into dense rows of `dst_columns`, moved to the right by `left`.
void repack(const Context& context, const abi::Operand& dst, const abi::Operand& src, const Matrix& matrix,
            int64_t left, int64_t dst_columns, double padding);
void cumulate(const Context& context, const abi::Operand& dst, const abi::Operand* last_row, const abi::Operand& src,
              const Matrix& matrix, bool along_rows);
/// A tensor argument is multiplied by `scale`.
void select_by_bytes(const Context& context, const abi::Operand& dst, const Argument& if_clear, const Argument& if_set,
                     const abi::Operand& mask, const Matrix& matrix, int64_t mask_stride, double scale);
void drop_by_bits(const Context& context, const abi::Operand& dst, const abi::Operand& src, const abi::Operand& mask,
                  const Matrix& matrix, int64_t mask_stride, double scale);

/// Quantises to int8, or undoes that. A tensor argument has an element for each column.
struct Rescaling {
  Matrix matrix;
  const abi::Operand *dst, *src;
  Argument scale, offset;
  bool offset_first;
};
void rescale(const Context& context, const Rescaling& call);

}  // namespace jumar::library
