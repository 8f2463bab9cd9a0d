#include <algorithm>

#include "ir/walk.h"
#include "support/text.h"
#include "triton/operations.h"

namespace jumar::triton {

using namespace ir;

namespace {

void check_shape(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (extent < 1)
      refuse(Code::BadArgument, cat("a block cannot have the shape ", show(shape)), "make each extent at least 1");
    count *= std::min(extent, kMaxElements + 1);
    if (count > kMaxElements) {
      refuse(Code::Capacity,
             cat("a block of shape ", show(shape), " exceeds Triton's maximum of ", with_commas(kMaxElements),
                 " elements"),
             "work through the data in a loop over smaller blocks");
    }
  }
}

Exprs extents_of(const Shape& shape, const Axes& axes) {
  Exprs extents;
  for (const int axis : axes) extents.emplace_back(shape[axis]);
  return extents;
}

/// The coordinates in a block of shape `from` of each element of that block reshaped to `to`.
Exprs regrouped(const Trace& trace, const Shape& from, const Shape& to) {
  const Axes old_axes = long_axes(from);
  const Axes new_axes = long_axes(to);
  Exprs coordinates(from.size(), 0);
  for (size_t first = 0, next = 0; first < old_axes.size();) {
    // The fewest axes of each side that hold the same elements.
    size_t last = first;
    int64_t old_count = from[old_axes[first]];
    int64_t new_count = 1;
    Expr flat = 0;
    while (new_count != old_count) {
      if (new_count > old_count) {
        old_count *= from[old_axes[++last]];
      } else {
        const int axis = new_axes[next++];
        flat = flat * to[axis] + trace.axis(axis);
        new_count *= to[axis];
      }
    }
    for (size_t i = last; i > first; --i) {
      coordinates[old_axes[i]] = flat % from[old_axes[i]];
      flat = flat / from[old_axes[i]];
    }
    coordinates[old_axes[first]] = flat;
    first = last + 1;
  }
  return coordinates;
}

/// Where each element of a slice lies in the whole.
Exprs places_of(Trace& trace, const Shape& whole, const Values& offsets, const Shape& sizes, const Shape& strides) {
  if (offsets.size() != whole.size() || sizes.size() != whole.size() || strides.size() != whole.size()) {
    refuse(Code::BadArgument, cat("a slice of a block of shape ", show(whole), " needs ", whole.size(), " of each"),
           "give an offset, a size and a stride for every axis");
  }
  check_shape(sizes);
  Exprs places = trace.identity(sizes);
  for (size_t i = 0; i < whole.size(); ++i) {
    if (offsets[i].tensor || element_count(offsets[i].shape) != 1 || !is_integer(offsets[i].dtype()))
      refuse(Code::BadArgument, "the offsets of a slice must be integer scalars",
             "use `tl.gather` for a block of indices");
    const std::optional<int64_t> first = offsets[i].element.as_int();
    const int64_t span = (sizes[i] - 1) * strides[i];
    if (std::abs(span) >= whole[i] ||
        (first && (std::min(*first, *first + span) < 0 || std::max(*first, *first + span) >= whole[i]))) {
      refuse(Code::OutOfBounds, cat("this slice leaves axis ", i, " of a block of shape ", show(whole)),
             "check its offsets, sizes and strides");
    }
    places[i] = cast(DType::I32, offsets[i].element) + places[i] * strides[i];
  }
  return places;
}

}  // namespace

Value arange(Trace& trace, int64_t begin, int64_t end) {
  if (end <= begin || begin < INT32_MIN || end > INT32_MAX)
    refuse(Code::BadArgument, cat("there is no `arange` from ", begin, " to ", end),
           "give two int32 values, the second larger");
  const Shape shape = {end - begin};
  check_shape(shape);
  return {shape, trace.identity(shape)[0] + begin};
}

Shape common_shape(const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  const Shape& other = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < other.size(); ++i) {
    int64_t& extent = shape[shape.size() - other.size() + i];
    if (extent == 1) extent = other[i];
    if (other[i] != 1 && other[i] != extent) {
      refuse(Code::BadArgument, cat("blocks of shapes ", show(a), " and ", show(b), " are not compatible"),
             "counted from the last, their axes must be equal or 1; `x[:, None]` adds an axis");
    }
  }
  return shape;
}

Value broadcast(const Trace& trace, Value value, const Shape& shape) {
  if (value.shape == shape) return value;
  check_shape(shape);
  if (common_shape(value.shape, shape) != shape) {
    refuse(Code::BadArgument, cat("a block of shape ", show(value.shape), " cannot be broadcast to ", show(shape)),
           "only axes of extent 1 can grow");
  }
  const Exprs coordinates = trace.identity(shape);
  if (shape.size() > value.shape.size())
    value.element = trace.at(value.element, {coordinates.end() - value.rank(), coordinates.end()});
  value.shape = shape;
  return value;
}

Value reshape(Trace& trace, Value value, const Shape& shape) {
  check_shape(shape);
  if (element_count(shape) != element_count(value.shape)) {
    refuse(Code::BadArgument, cat("a block of shape ", show(value.shape), " cannot be reshaped to ", show(shape)),
           "keep the number of elements");
  }
  const Axes old_axes = long_axes(value.shape);
  const Axes new_axes = long_axes(shape);
  const Exprs extents = extents_of(shape, new_axes);
  if (value.tensor || !has_load(value.element) || extents == extents_of(value.shape, old_axes)) {
    value.element = trace.at(value.element, regrouped(trace, value.shape, shape));
  } else {
    Exprs indices;
    for (const int axis : new_axes) indices.push_back(trace.axis(axis));
    const BufferId view = trace.kernel.view(trace.region_of(value, old_axes).buffer, value.dtype(), extents);
    value.element = ir::load(view, value.dtype(), std::move(indices));
  }
  value.shape = shape;
  value.is_literal = false;
  return value;
}

Value permute(const Trace& trace, Value value, const Axes& order) {
  Shape shape;
  Exprs coordinates(value.shape.size());
  for (const int axis : order) {
    if (axis < 0 || axis >= value.rank() || coordinates[axis].defined()) break;
    coordinates[axis] = trace.axis(static_cast<int>(shape.size()));
    shape.push_back(value.shape[axis]);
  }
  if (shape.size() != order.size() || order.size() != value.shape.size()) {
    refuse(Code::BadArgument,
           cat('(', join(order, ", "), ") is no order for the axes of a block of shape ", show(value.shape)),
           "name each axis once");
  }
  return {shape, trace.at(value.element, coordinates), value.tensor};
}

Value extract_slice(Trace& trace, const Value& whole, const Values& offsets, const Shape& sizes, const Shape& strides) {
  const Exprs places = places_of(trace, whole.shape, offsets, sizes, strides);
  return trace.settle({sizes, trace.at(whole.element, places), whole.tensor});
}

Value insert_slice(Trace& trace, const Value& whole, const Value& part, const Values& offsets, const Shape& strides) {
  const Exprs places = places_of(trace, whole.shape, offsets, part.shape, strides);
  if (part.tensor != whole.tensor)
    refuse(Code::BadArgument, "a slice and its block must both be values, or point into one tensor", "load them first");
  const Axes axes = long_axes(whole.shape);
  auto [region, result] = trace.allocate(whole.shape, axes, whole.dtype());
  trace.write(region, axes, whole);

  passes::Writer w = trace.writer();
  Map map;
  Exprs point(part.shape.size());
  for (const int axis : long_axes(part.shape)) {
    map.axes.push_back({w.axis(part.shape[axis]), part.shape[axis]});
    point[axis] = trace.kernel.read(map.axes.back().var);
  }
  map.target = {region.buffer, trace.at(trace.at(result.element, places), point)->args};
  map.value = cast(whole.dtype(), trace.at(part.element, point));
  w.emit(std::move(map));
  result.tensor = whole.tensor;
  return trace.settle(result);
}

Value gather(Trace& trace, const Value& source, const Value& indices, int axis) {
  Shape others = indices.shape;
  if (others.size() == source.shape.size()) others[axis] = source.shape[axis];
  if (others != source.shape || indices.tensor || !is_integer(indices.dtype())) {
    refuse(
        Code::BadArgument,
        cat("a block of shape ", show(source.shape), " cannot be gathered by ", indices.dtype(), show(indices.shape)),
        "give integers, in a block that differs from the source only along `axis`");
  }
  Exprs coordinates(source.shape.size());
  // An index that is in bounds is the same in any dtype.
  const Expr& index = indices.element;
  coordinates[axis] = index.kind() == ExprKind::Cast && index.dtype() == DType::I64 ? index[0] : index;
  Value gathered{indices.shape, trace.at(source.element, coordinates), source.tensor};
  if (!has_load(source.element) || !trace.varies(gathered.element)) return trace.settle(gathered);
  const Axes axes = long_axes(gathered.shape);
  auto [region, result] = trace.allocate(gathered.shape, axes, gathered.dtype());
  trace.write(region, axes, gathered);
  result.tensor = source.tensor;
  return result;
}

}  // namespace jumar::triton
