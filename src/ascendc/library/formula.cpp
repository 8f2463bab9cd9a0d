#include "ascendc/library/formula.h"

#include <bit>

#include "support/float16.h"

namespace jumar::library {
namespace {

Value cast(Value a, DType dtype, Rounding rounding) {
  return a.formula->add({.op = Op::Cast, .dtype = dtype, .sources = {a}, .mode = number(rounding)});
}

/// Compare reads whole repeats, which a tensor of the kernel's need not have.
Value in_temporary(Value a) { return a.formula->nodes()[a.node].is_input ? apply(Op::Copy, a) : a; }

}  // namespace

int64_t bits_of(double value, DType dtype) {
  if (dtype == DType::F32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  if (dtype == DType::F16) return float_to_f16(static_cast<float>(value));
  return static_cast<int64_t>(value) & ((int64_t{1} << 8 * size_of(dtype)) - 1);
}

Value Formula::add(Node node) {
  nodes_.push_back(std::move(node));
  return {this, static_cast<int>(nodes_.size()) - 1, nodes_.back().dtype};
}

Value Formula::raw(const Tile& tile) {
  const DType dtype = dtype_of(tile.place);
  return add({.dtype = dtype == DType::Bool ? DType::U8 : dtype, .is_input = true, .tile = tile});
}

Value Formula::input(const Tile& tile) { return convert(raw(tile), DType::F32); }

Value Formula::constant(double value, DType dtype) {
  return add({.op = Op::Duplicate, .dtype = dtype, .scalar = bits_of(value, dtype)});
}

Value Formula::column(DType dtype) { return add({.op = Op::CreateVecIndex, .dtype = dtype}); }

Value Formula::gather(const Place& table, Value index) {
  const Value offsets = convert(index * size_of(dtype_of(table)), DType::I32);
  return add({.op = Op::Gather, .dtype = dtype_of(table), .sources = {view(offsets, DType::U32)}, .tile = {table}});
}

Value apply(Op op, Value a) { return a.formula->add({.op = op, .dtype = a.dtype, .sources = {a}}); }
Value apply(Op op, Value a, Value b) { return a.formula->add({.op = op, .dtype = a.dtype, .sources = {a, b}}); }
Value apply(Op op, Value a, double b) {
  return a.formula->add({.op = op, .dtype = a.dtype, .sources = {a}, .scalar = bits_of(b, a.dtype)});
}

Value view(Value a, DType dtype) { return {a.formula, a.node, dtype}; }

Value convert(Value a, DType dtype) {
  if (a.dtype == dtype) return a;
  if (size_of(a.dtype) == 1) return convert(cast(a, DType::F16, Rounding::None), dtype);
  if (size_of(dtype) == 1) {
    return cast(a.dtype == DType::F32 ? convert(rint(a), DType::F16) : a, dtype, Rounding::Rint);
  }
  return cast(a, dtype, dtype == DType::F32 ? Rounding::None : Rounding::Rint);
}

Value whole(Value a, Rounding rounding) { return cast(a, DType::F32, rounding); }

Condition compare(Value a, CompareMode mode, Value b) {
  return {a.formula->add(
      {.op = Op::Compare, .dtype = DType::U8, .sources = {in_temporary(a), in_temporary(b)}, .mode = number(mode)})};
}

Condition compare(Value a, CompareMode mode, double b) {
  return {a.formula->add({.op = Op::CompareScalar,
                          .dtype = DType::U8,
                          .sources = {in_temporary(a)},
                          .scalar = bits_of(b, a.dtype),
                          .mode = number(mode)})};
}

Value select(Condition condition, Value yes, Value no) {
  return yes.formula->add({.op = Op::Select,
                           .dtype = yes.dtype,
                           .sources = {condition.bits, yes, no},
                           .mode = number(SelectMode::ConsumeMask)});
}

Value select(Condition condition, Value yes, double no) {
  return yes.formula->add(
      {.op = Op::SelectScalar, .dtype = yes.dtype, .sources = {condition.bits, yes}, .scalar = bits_of(no, yes.dtype)});
}

}  // namespace jumar::library
