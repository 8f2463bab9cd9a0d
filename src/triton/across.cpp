#include <algorithm>

#include "support/text.h"
#include "triton/operations.h"

namespace jumar::triton {

using namespace ir;

namespace {

/// The long axes in the order in which they lie, so that a transposed block need not be moved.
Axes layout_of(const Trace& trace, const Value& value) {
  const Axes natural = long_axes(value.shape);
  Axes axes;
  for (const Expr& index : value.element->args) {
    if (const std::optional<int> axis = trace.as_axis(index)) axes.push_back(*axis);
  }
  return std::ranges::is_permutation(axes, natural) && trace.find(value, axes) ? axes : natural;
}

Axes all_axes(const Value& value) { return value.rank() == 2 ? Axes{0, 1} : Axes{0, 1, 2}; }

/// The cube core transposes an operand as it loads it.
Region operand(Trace& trace, const Value& value, TileFlag transposed, EnumSet<TileFlag>& flags) {
  Axes axes = all_axes(value);
  std::swap(axes.end()[-1], axes.end()[-2]);
  if (trace.find(value, all_axes(value)) || !trace.find(value, axes)) return trace.buffer_of(value, all_axes(value));
  flags.insert(transposed);
  return trace.buffer_of(value, axes);
}

Region matrix(Region region, const Expr& batch) {
  if (region.origin.size() == 3) {
    region.origin[0] = batch;
    region.extents[0] = Expr();
  }
  return region;
}

Value multiply(Trace& trace, const Product& product, const Value& start) {
  const Axes axes = all_axes(start);
  const auto [region, result] = trace.allocate(start.shape, axes, start.dtype());
  if (!start.is_zero()) trace.write(region, axes, start);
  passes::Writer w = trace.writer();
  w.loop(start.rank() == 3 ? start.shape[0] : 1, [&, &region = region](const Expr& batch) {
    w.emit(Tile{.kind = TileKind::Gemm,
                .regions = {matrix(region, batch), matrix(product.left, batch), matrix(product.right, batch)},
                .args = {constant(DType::Bool, start.is_zero() ? 1 : 0)},
                .flags = product.flags});
  });
  if (start.is_zero()) trace.products[region.buffer] = product;
  return result;
}

}  // namespace

Value reduce(Trace& trace, TileKind kind, Value value, const Axes& axes) {
  if (value.tensor) refuse(Code::BadArgument, "pointers cannot be reduced", "read their values with `tl.load` first");
  if (value.dtype() == DType::Bool) value = convert(trace, value, DType::I8);
  Shape shape = value.shape;
  for (const int axis : axes) shape[axis] = 1;
  if (shape == value.shape) return value;
  const Axes layout = layout_of(trace, value);
  const Region source = trace.region_of(value, layout);
  const auto [region, result] = trace.allocate(shape, layout, value.dtype());
  trace.writer().emit(Tile{.kind = kind, .regions = {region, source}});
  return trace.settle(result);
}

Value dot(Trace& trace, const Value& left, const Value& right, const std::optional<Value>& accumulator) {
  const int rank = left.rank();
  if (left.tensor || right.tensor || rank < 2 || rank > 3 || right.rank() != rank ||
      left.shape.back() != right.shape.end()[-2] || (rank == 3 && left.shape[0] != right.shape[0])) {
    refuse(Code::BadArgument,
           cat("blocks of shapes ", show(left.shape), " and ", show(right.shape), " are not compatible for `dot`"),
           "give values of shapes [M, K] and [K, N], or both with the same batch axis in front");
  }
  const DTypes inputs = spec_of(Op::Mmad).dtypes;
  if (left.dtype() != right.dtype() || !inputs.contains(left.dtype())) {
    refuse(Code::UnsupportedDtype, cat("`dot` cannot multiply ", left.dtype(), " by ", right.dtype()),
           cat("give both operands the same one of ", join(inputs, ", ")));
  }
  Shape shape = left.shape;
  shape.back() = right.shape.back();
  const DType dtype = accumulator_of(left.dtype());
  Product product;
  product.left = operand(trace, left, TileFlag::Transpose, product.flags);
  product.right = operand(trace, right, TileFlag::TransposeB, product.flags);
  const Value start = accumulator ? convert(trace, *accumulator, dtype) : Value{{}, constant(dtype, 0)};
  return multiply(trace, product, broadcast(trace, start, shape));
}

std::optional<Value> accumulate(Trace& trace, const Value& sum, const Value& product) {
  if (product.element.kind() != ExprKind::Load || sum.dtype() != product.dtype()) return std::nullopt;
  const auto found = trace.products.find(product.element->buffer);
  if (found == trace.products.end() || product.element->args != trace.identity(product.shape) ||
      !trace.find(product, all_axes(product))) {
    return std::nullopt;
  }
  if (sum.is_zero()) return product;
  // Only a sum that a loop carries can stay in L0C. The first product is dropped unless something else reads it.
  const bool is_carried = trace.find(sum, all_axes(sum)) && trace.carried.contains(sum.element->buffer);
  if (!is_carried || sum.element->buffer > found->first) return std::nullopt;
  return multiply(trace, Product(found->second), sum);
}

void print(Trace& trace, const std::string& prefix, const Value& value, bool in_hex) {
  std::string format = "pid (%d, %d, %d)";
  if (value.rank() > 0) format += cat(" idx (", join(value.shape, ", ", [](int64_t) { return "%d"; }), ')');
  format += ' ';
  for (const char letter : prefix) format += letter == '%' ? "%%" : std::string(1, letter);
  const bool as_float = is_float(value.dtype()) && !in_hex;
  format += as_float ? "%f\n" : in_hex ? "0x%x\n" : is_signed_integer(value.dtype()) ? "%d\n" : "%u\n";
  Expr element = value.element;
  if (is_float(value.dtype()) && in_hex)
    element = bitcast(size_of(value.dtype()) == 2 ? DType::U16 : DType::U32, element);

  passes::Writer w = trace.writer();
  w.loops({value.shape.begin(), value.shape.end()}, [&](const Exprs& point) {
    Exprs args = {trace.program_id(0).element, trace.program_id(1).element, trace.program_id(2).element};
    args.insert(args.end(), point.begin(), point.end());
    args.push_back(trace.at(element, point));
    w.emit(Print{format, std::move(args)});
  });
}

}  // namespace jumar::triton
