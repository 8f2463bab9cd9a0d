/// Triton's operations on values. Each refuses what the language does not allow.
#pragma once

#include <string_view>

#include "triton/trace.h"

namespace jumar::triton {

// Elementwise work: arithmetic.cpp.

struct CastOptions {
  bool is_bitcast = false;
  bool saturates = false;  ///< To an integer dtype, which otherwise wraps.
  Rounding rounding = Rounding::None;
};

/// The dtype that Triton computes in, for operands of any two.
DType common_dtype(const Value& a, const Value& b, bool divides = false);
/// `operation` is an ir::ExprKind's name, but with `//` for the quotient of integers and `/` for that of floats.
Value binary(Trace& trace, std::string_view operation, Value a, Value b);
/// `operation` is an ir::ExprKind's name, or `floor`, `ceil`, `rint`, `round` or `trunc`.
Value unary(Trace& trace, std::string_view operation, const Value& value);
Value where(Trace& trace, const Value& condition, const Value& a, const Value& b);
/// A pointer becomes a pointer to `dtype`.
Value convert(Trace& trace, Value value, DType dtype, CastOptions options = {});

// Shapes: shapes.cpp.

Value arange(Trace& trace, int64_t begin, int64_t end);
/// The shape that both can be broadcast to.
Shape common_shape(const Shape& a, const Shape& b);
Value broadcast(const Trace& trace, Value value, const Shape& shape);
Value reshape(Trace& trace, Value value, const Shape& shape);
Value permute(const Trace& trace, Value value, const Axes& order);
Value extract_slice(Trace& trace, const Value& whole, const Values& offsets, const Shape& sizes, const Shape& strides);
Value insert_slice(Trace& trace, const Value& whole, const Value& part, const Values& offsets, const Shape& strides);
Value gather(Trace& trace, const Value& source, const Value& indices, int axis);

// Work across elements: across.cpp.

/// The reduced axes stay, with extent 1.
Value reduce(Trace& trace, ir::TileKind kind, Value value, const Axes& axes);
Value dot(Trace& trace, const Value& left, const Value& right, const std::optional<Value>& accumulator);
/// `sum + product` as a product that accumulates, if `product` is one and that saves work.
std::optional<Value> accumulate(Trace& trace, const Value& sum, const Value& product);
void print(Trace& trace, const std::string& prefix, const Value& value, bool in_hex);

// Global memory: memory.cpp.

enum class Atomic : uint8_t { Add, Max, Min, And, Or, Xor, Exchange, CompareAndSwap };

Value load_block(Trace& trace, Value pointers, Value mask, const Value& other);
void store_block(Trace& trace, Value pointers, const Value& value, Value mask);
/// Gives the old values. Only CompareAndSwap has an `expected`.
Value atomic(Trace& trace, Atomic kind, Value pointers, const Value& value, Value mask,
             const std::optional<Value>& expected);

struct BlockPointer {
  Value base;
  Values shape;
  Values strides;
  Values offsets;
  Shape block_shape;
};
/// Its pointers, and the mask that keeps the `checked` axes within the shape.
std::pair<Value, Value> spell_out(Trace& trace, const BlockPointer& pointer, const Axes& checked);

}  // namespace jumar::triton
