#include <algorithm>

#include "passes/analysis/layout.h"
#include "support/text.h"
#include "triton/access.h"
#include "triton/control.h"
#include "triton/operations.h"

namespace jumar::triton {

using namespace ir;
using passes::Writer;

namespace {

/// The pointers, the mask, and any values: all of one shape.
using Operands = Values;
/// Makes an access whose addresses are as simple as they can be. One that has no result gives any value.
using Accessor = std::function<Value(const Operands&)>;

Operands operands_of(Trace& trace, Value pointers, Value mask, const Values& values) {
  if (!pointers.tensor) {
    refuse(Code::BadArgument, cat("this needs a pointer, and is given ", pointers.dtype()),
           "add the offsets to a tensor argument of the kernel");
  }
  const DType dtype = trace.kernel[*pointers.tensor].dtype;
  Operands operands = {std::move(pointers), std::move(mask)};
  operands.insert(operands.end(), values.begin(), values.end());
  Shape shape;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (i > 0 && operands[i].tensor)
      refuse(Code::BadArgument, "a pointer cannot be a mask or be stored", "load from it first");
    if (i > 0) operands[i] = convert(trace, operands[i], i == 1 ? DType::Bool : dtype);
    shape = common_shape(shape, operands[i].shape);
  }
  for (Value& operand : operands) operand = broadcast(trace, operand, shape);
  return operands;
}

template <typename Change>
Operands changed(Operands operands, Change change) {
  for (Value& operand : operands) operand = change(operand);
  return operands;
}

Value simplified(Trace& trace, Operands operands, const Accessor& access, bool may_test = true) {
  operands = changed(operands, [&](const Value& it) { return unwrapped(trace, it); });
  if (const std::optional<Wrap> wrap = find_rare_wrap(trace, operands[0]); wrap && may_test) {
    Branch branch(trace, {{}, wrap->is_absent(trace, operands[0].shape)});
    const Value usual =
        simplified(trace, changed(operands, [&](const Value& it) { return wrap->without(trace, it); }), access);
    branch.otherwise();
    const Value rare = simplified(trace, operands, access, false);
    return branch.merge({usual}, {rare}, {"block"})[0];
  }
  const std::optional<Regrouping> regrouping = find_regrouping(trace, operands[0]);
  if (!regrouping) return access(operands);
  operands = changed(operands, [&](const Value& it) { return regrouping->apply(trace, it); });
  return regrouping->undo(trace, simplified(trace, operands, access, false));
}

/// What one copy moves.
struct Piece {
  Exprs point;  ///< By axis of the block: the looped ones, and where each run begins.
  Exprs lengths;
  Expr offset;
  Region global;
};

class Mover {
 public:
  Mover(Trace& trace, const Operands& operands, const Axes& needed, std::string_view verb)
      : trace_(trace),
        shape_(operands[0].shape),
        tensor_(*operands[0].tensor),
        access_(plan_access(trace, operands[0], operands[1], needed, verb != "load")),
        layout_(access_.layout()),
        w_(trace.writer()) {
    if (!access_.trouble.empty()) trace.slow_paths.push_back({trace.loc, cat("this ", verb, ' ', access_.trouble)});
  }

  Value load(const Value& other) {
    const Expr fill = trace_.varies(other.element) ? constant(other.dtype(), 0) : other.element;
    Value result{shape_};
    if (layout_.empty()) {
      result.element = trace_.bind(select(access_.condition, trace_.kernel.read({tensor_, {access_.start}}), fill));
    } else {
      Region tile;
      std::tie(tile, result) = trace_.allocate(shape_, layout_, other.dtype());
      trace_.kernel[tile.buffer].name = trace_.kernel[tensor_].name + "_block";
      w_.when(is_one_box(fill), [&] { load_box(tile, fill); }, [&] { load_pieces(tile, fill); });
    }
    return result;
  }

  const Expr& leftover() const { return access_.leftover; }

  void store(const Value& value) {
    trace_.note_write(tensor_);
    const Region tile = layout_.empty() ? Region{} : trace_.region_of(value, layout_);
    for_each_piece([&](const Piece& piece) {
      if (!access_.runs.empty()) return w_.copy(piece.global, part_of(tile, piece));
      w_.emit(Store{piece.global.start(), layout_.empty() ? value.element : w_.read(part_of(tile, piece), {})});
    });
  }

  /// `combine` makes the new value from the old one and the operands. Without it, the chip adds.
  Value update(const Values& values, const std::function<Expr(const Expr&, const Exprs&)>& combine) {
    trace_.note_write(tensor_);
    const DType dtype = values[0].dtype();
    std::vector<Region> tiles;
    for (const Value& value : values) tiles.push_back(trace_.region_of(value, layout_));
    const auto [old, result] = trace_.allocate(shape_, layout_, dtype);
    const Region updated = trace_.allocate(shape_, layout_, dtype).first;
    trace_.needs_turns(combine ? std::nullopt : std::optional(old.buffer));
    w_.fill(old, constant(dtype, 0));
    for_each_piece([&, &old = old](const Piece& piece) {
      w_.copy(part_of(old, piece), piece.global);
      if (!combine) return w_.copy(piece.global, part_of(tiles[0], piece), {TileFlag::Atomic});
      w_.assign(part_of(updated, piece), [&](const Exprs& at) {
        Exprs operands;
        for (const Region& tile : tiles) operands.push_back(w_.read(part_of(tile, piece), at));
        return combine(w_.read(part_of(old, piece), at), operands);
      });
      w_.copy(piece.global, part_of(updated, piece));
    });
    return trace_.settle(result);
  }

 private:
  /// Whether one padded copy will do. A block pointer's offset is seldom negative, but often not known not to be.
  Expr is_one_box(const Expr& fill) const {
    const bool can_pad = size_of(fill.dtype()) < 8 || fill.is(0);
    Expr holds = constant(DType::Bool, can_pad && access_.looped.empty() && access_.holes.is(1) ? 1 : 0);
    for (const Run& run : access_.runs) holds = both(holds, equal(run.kept.begin, 0));
    return holds;
  }

  /// The tensor with the runs' strides. Each access has a view of its own, because the passes take two regions of one
  /// buffer to be apart if they are so on some axis, and these index past the ends of their rows.
  BufferId strided_view() {
    Buffer view = trace_.kernel[tensor_];
    for (size_t i = 0; i < access_.runs.size(); ++i) {
      const int64_t inner = i + 1 < access_.runs.size() ? access_.runs[i + 1].stride : 1;
      if (access_.runs[i].stride > 1 || i + 1 < access_.runs.size())
        view.shape.emplace_back(access_.runs[i].stride / inner);
    }
    view.view_of = trace_.kernel.root(tensor_);
    return view.shape.size() == 1 ? tensor_ : trace_.kernel.add(std::move(view));
  }

  Piece piece_at(const Exprs& looped, const Expr& condition, bool starts_at_zero = false) {
    Piece piece{looped};
    Expr offset = trace_.at(access_.start, looped);
    for (const Run& run : access_.runs) {
      const Expr begin = piece.point[run.axis] =
          starts_at_zero ? 0 : w_.let("begin", trace_.at(run.kept.begin, looped));
      const Expr length = max(trace_.at(run.kept.end, looped) - begin, 0);
      piece.lengths.push_back(w_.let("length", select(condition, length, 0)));
      offset = offset + cast(DType::I64, begin) * run.stride;
    }
    piece.offset = w_.let("offset", offset);
    const Element start = passes::element_at(trace_.kernel, strided_view(), piece.offset);
    piece.global = {start.buffer, start.indices, piece.lengths};
    piece.global.extents.resize(start.indices.size());
    return piece;
  }

  void for_each_piece(const std::function<void(const Piece&)>& action) {
    Exprs counts;
    for (const int axis : access_.looped) counts.emplace_back(shape_[axis]);
    w_.loops(counts, [&](const Exprs& indices) {
      Exprs looped(shape_.size());
      for (size_t i = 0; i < indices.size(); ++i) looped[access_.looped[i]] = indices[i];
      w_.when(trace_.at(access_.condition, looped), [&] { action(piece_at(looped, constant(DType::Bool, 1))); });
    });
  }

  Region part_of(const Region& tile, const Piece& piece) const {
    Exprs start;
    for (const int axis : layout_) start.push_back(piece.point[axis]);
    Exprs extents(access_.looped.size());
    extents.insert(extents.end(), piece.lengths.begin(), piece.lengths.end());
    return passes::subregion(tile, start, extents);
  }

  void load_box(const Region& tile, const Expr& fill) {
    const Piece piece = piece_at(Exprs(shape_.size()), w_.let("wanted", access_.condition), true);
    w_.emit(Tile{.kind = TileKind::Copy,
                 .regions = {tile, piece.global},
                 .args = piece.lengths == tile.shape() ? Exprs{} : Exprs{fill}});
  }

  void load_pieces(const Region& tile, const Expr& fill) {
    // Even with no mask, this shows the passes where the block's life begins.
    w_.fill(tile, fill);
    if (!access_.holes.is(1)) trace_.note_overread(tensor_);
    for_each_piece([&](const Piece& piece) {
      const Region part = part_of(tile, piece);
      const auto copy = [&] { w_.copy(part, piece.global); };
      if (access_.runs.empty()) return load_elements(part, piece);
      if (access_.holes.is(1)) return copy();
      w_.when(is_within_tensor(piece), copy, [&] { load_elements(part, piece); });
    });
  }

  Expr is_within_tensor(const Piece& piece) const {
    Expr last = piece.offset;
    for (size_t i = 0; i < access_.runs.size(); ++i)
      last = last + cast(DType::I64, piece.lengths[i] - 1) * access_.runs[i].stride;
    return both(less(-1, piece.offset), less(last, trace_.kernel[tensor_].shape[0]));
  }

  void load_elements(const Region& part, const Piece& piece) {
    w_.loops(piece.lengths, [&](const Exprs& indices) {
      Exprs point = piece.point;
      for (size_t i = 0; i < indices.size(); ++i)
        point[access_.runs[i].axis] = point[access_.runs[i].axis] + indices[i];
      w_.when(trace_.at(access_.holes, point),
              [&] { w_.emit(Store{passes::element_in(part, indices), w_.read(piece.global, indices)}); });
    });
  }

  Trace& trace_;
  const Shape shape_;
  const BufferId tensor_;
  const Access access_;
  const Axes layout_;
  Writer w_;
};

Expr combined(Atomic kind, const Expr& old, const Exprs& operands) {
  constexpr ExprKind kKinds[] = {ExprKind::Add,    ExprKind::Max,   ExprKind::Min,
                                 ExprKind::BitAnd, ExprKind::BitOr, ExprKind::BitXor};
  if (kind == Atomic::Exchange) return operands[0];
  if (kind == Atomic::CompareAndSwap) return select(equal(old, operands[1]), operands[0], old);
  return apply(kKinds[static_cast<int>(kind)], {old, operands[0]});
}

}  // namespace

Value load_block(Trace& trace, Value pointers, Value mask, const Value& other) {
  return simplified(trace, operands_of(trace, std::move(pointers), std::move(mask), {other}), [&](const Operands& it) {
    Mover mover(trace, it, {}, "load");
    const Value loaded = mover.load(it[2]);
    const Expr kept = trace.varies(it[2].element) ? it[1].element : mover.leftover();
    return kept.is(1) ? loaded : where(trace, {loaded.shape, kept}, loaded, it[2]);
  });
}

void store_block(Trace& trace, Value pointers, const Value& value, Value mask) {
  simplified(trace, operands_of(trace, std::move(pointers), std::move(mask), {value}), [&](const Operands& it) {
    Axes needed = long_axes(it[2].shape);
    std::erase_if(needed, [&](int axis) { return !trace.varies_along(it[2].element, axis); });
    Mover(trace, it, needed, "store").store(it[2]);
    return Value{it[0].shape, 0};
  });
}

Value atomic(Trace& trace, Atomic kind, Value pointers, const Value& value, Value mask,
             const std::optional<Value>& expected) {
  const Values values = expected ? Values{value, *expected} : Values{value};
  return simplified(trace, operands_of(trace, std::move(pointers), std::move(mask), values), [&](const Operands& it) {
    Mover mover(trace, it, long_axes(it[0].shape), "atomic");
    const Values operands(it.begin() + 2, it.end());
    if (kind == Atomic::Add && kAtomicDTypes.contains(it[2].dtype())) return mover.update(operands, {});
    return mover.update(operands, [&](const Expr& old, const Exprs& others) { return combined(kind, old, others); });
  });
}

std::pair<Value, Value> spell_out(Trace& trace, const BlockPointer& pointer, const Axes& checked) {
  const Shape& shape = pointer.block_shape;
  const Exprs coordinates = trace.identity(shape);
  Value pointers = broadcast(trace, pointer.base, shape);
  Value mask{shape, constant(DType::Bool, 1)};
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const Value index = binary(trace, "+", {shape, coordinates[axis]}, pointer.offsets[axis]);
    const Value step = binary(trace, "*", convert(trace, index, DType::I64), pointer.strides[axis]);
    pointers = binary(trace, "+", pointers, step);
    if (std::ranges::count(checked, axis) == 0) continue;
    mask = binary(trace, "&", mask, binary(trace, "<", index, pointer.shape[axis]));
    if (!trace.is_natural(pointer.offsets[axis].element))
      mask = binary(trace, "&", mask, binary(trace, ">=", index, {{}, 0}));
  }
  return {pointers, mask};
}

}  // namespace jumar::triton
