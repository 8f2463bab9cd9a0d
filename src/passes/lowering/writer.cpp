#include "passes/lowering/writer.h"

#include <algorithm>

#include "ir/queries.h"
#include "ir/walk.h"
#include "passes/analysis/layout.h"
#include "passes/edits.h"
#include "support/arithmetic.h"
#include "support/check.h"

namespace jumar::passes {

using namespace ir;

Instr make_instr(Op op, std::vector<Element> operands, const Fields& fields) {
  Instr instr{.op = op, .operands = std::move(operands)};
  for (const auto& [index, value] : fields) {
    const FieldSpec& spec = spec_of(op).fields[index];
    JUMAR_CHECK(spec.kind != FieldKind::Unused, op, " has no field ", index);
    if (spec.kind == FieldKind::Scalar || !value.is(spec.fallback)) instr.fields[index] = value;
  }
  return instr;
}

void Writer::handshake(Pipe from, Pipe to) {
  const Fields fields = {{flag::kFrom, choice(from)}, {flag::kTo, choice(to)}, {flag::kId, kProvisionalFlag}};
  emit(make_instr(Op::SetFlag, {}, fields));
  emit(make_instr(Op::WaitFlag, {}, fields));
}

void Writer::append(Block block) { passes::append(*out_, std::move(block)); }

Block Writer::capture(const std::function<void()>& write) {
  Block block;
  Block* const outer = std::exchange(out_, &block);
  write();
  out_ = outer;
  return block;
}

Expr Writer::let(std::string name, const Expr& value) {
  Expr simple = bounds.simplify(value);
  if (simple.kind() == ExprKind::Const || (simple.kind() == ExprKind::Var && is_stable(kernel, simple))) return simple;
  const VarId var = kernel.add(Variable{.name = std::move(name), .dtype = simple.dtype(), .is_hidden = true});
  bounds.declare_let(var, simple);
  emit(Let{var, simple});
  return kernel.read(var);
}

VarId Writer::axis(const Expr& extent) {
  const VarId var = kernel.add(Variable{.name = "i", .is_hidden = true});
  bounds.declare_loop(var, 0, extent);
  return var;
}

void Writer::loop(const Expr& count, const std::function<void(const Expr&)>& body) {
  const Expr trips = bounds.simplify(cast(DType::I32, count));
  if (limit(trips) <= 1) return when(less(0, trips), [&] { body(0); });
  const VarId var = axis(trips);
  emit(For{var, 0, trips, capture([&] { body(kernel.read(var)); })});
}

void Writer::loops(const Exprs& counts, const std::function<void(const Exprs&)>& body) {
  Exprs indices;
  const std::function<void()> descend = [&] {
    if (indices.size() == counts.size()) return body(indices);
    loop(counts[indices.size()], [&](const Expr& index) {
      indices.push_back(index);
      descend();
      indices.pop_back();
    });
  };
  descend();
}

void Writer::chunks(const Expr& extent, int64_t step, const std::function<void(const Expr&, const Expr&)>& body) {
  const Expr total = bounds.simplify(extent);
  if (const std::optional<int64_t> size = total.as_int()) {
    loop(*size / step, [&](const Expr& index) { body(index * step, step); });
    if (*size % step > 0) body(round_down(*size, step), *size % step);
  } else if (limit(total) <= step) {
    when(less(0, total), [&] { body(0, total); });
  } else {
    // The trip count keeps the size positive; the `max` lets the range analysis know.
    loop(count_of_pieces(total, step),
         [&](const Expr& index) { body(index * step, let("size", max(min(total - index * step, step), 1))); });
  }
}

void Writer::boxes(const Exprs& shape, int64_t elements, int64_t quantum,
                   const std::function<void(const Exprs&, const Exprs&)>& body) {
  std::vector<int64_t> steps(shape.size());
  int64_t room = elements;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const bool innermost = axis + 1 == shape.size();
    const int64_t wanted = std::clamp<int64_t>(limit(shape[axis]), 1, elements + 1);
    // Whole groups of rows keep a column of per-row values aligned.
    const int64_t unit = innermost ? quantum : room >= kFractalRows ? kFractalRows : 1;
    steps[axis] = wanted <= room ? wanted : std::max(round_down(room, unit), unit);
    room = std::max<int64_t>(room / (innermost ? round_up(steps[axis], quantum) : steps[axis]), 1);
  }
  Exprs start(shape.size());
  Exprs size(shape.size());
  const std::function<void(size_t)> descend = [&](size_t axis) {
    if (axis == shape.size()) return body(start, size);
    chunks(shape[axis], steps[axis], [&](const Expr& from, const Expr& count) {
      start[axis] = from;
      size[axis] = count;
      descend(axis + 1);
    });
  };
  descend(0);
}

void Writer::when(const Expr& condition, const std::function<void()>& then, const std::function<void()>& otherwise) {
  const Expr test = bounds.simplify(condition);
  if (test.is(1)) {
    then();
  } else if (!test.is(0)) {
    If branch{test, capture(then)};
    if (otherwise) branch.else_body = capture(otherwise);
    emit(std::move(branch));
  } else if (otherwise) {
    otherwise();
  }
}

Expr Writer::assume_at_most(const Expr& extent, int64_t most) {
  const Range values = bounds.range(extent);
  if (values.max <= most || values.min >= most) return extent;
  const VarId var = kernel.add(Variable{.name = "extent", .is_hidden = true});
  bounds.assume(var, {std::max<int64_t>(values.min, INT32_MIN), most}, bounds.alignment(extent));
  emit(Let{var, cast(DType::I32, extent)});
  return kernel.read(var);
}

Region Writer::bounded(Region region) {
  const std::vector<int64_t> sizes = constant_shape(kernel[region.buffer]);
  const Exprs shape = region.shape();
  // A single run of elements may go on past the end of its row, as a count does on the chip.
  const bool is_one_run = std::ranges::count_if(shape, [](const Expr& e) { return !e.is(1); }) == 1;
  int64_t run = 1;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    run *= sizes[axis];
    Expr& extent = region.extents[axis];
    if (extent.defined()) extent = assume_at_most(extent, is_one_run ? run : sizes[axis]);
  }
  return region;
}

BufferId Writer::scratch(std::string name, DType dtype, const std::vector<int64_t>& shape, Mem mem) {
  Buffer buffer{.name = std::move(name), .dtype = dtype, .role = BufferRole::Scratch, .mem = mem, .loc = loc};
  for (const int64_t extent : shape) buffer.shape.emplace_back(std::max<int64_t>(extent, 1));
  if (shape.empty()) buffer.shape.emplace_back(1);
  return kernel.add(std::move(buffer));
}

Region Writer::scratch_tile(std::string name, DType dtype, const Exprs& shape) {
  if (shape.empty()) return {scratch(std::move(name), dtype, {}), {0}, {Expr()}};
  std::vector<int64_t> padded;
  for (const Expr& extent : shape) padded.push_back(std::min(limit(extent), options.chip->capacity(Mem::UB)));
  padded.back() = round_up(padded.back(), block_elements(dtype));
  return {scratch(std::move(name), dtype, padded), Exprs(shape.size(), 0), shape};
}

void Writer::instr(Op op, std::vector<Element> operands, const Fields& fields) {
  Fields simple;
  for (const auto& [index, value] : fields) simple.emplace_back(index, bounds.simplify(value));
  emit(make_instr(op, std::move(operands), simple));
}

void Writer::assign(const Region& target, const std::function<Expr(const Exprs&)>& value) {
  Map map;
  Exprs at;
  for (const Expr& extent : target.shape()) {
    if (extent.is(1)) {
      at.emplace_back(0);
    } else {
      map.axes.push_back({axis(extent), extent});
      at.push_back(kernel.read(map.axes.back().var));
    }
  }
  map.target = element_in(target, at);
  const Expr result = value(at);
  map.value = cast(kernel[target.buffer].dtype, result);
  emit(std::move(map));
}

void Writer::assign(const Region& target, const Region& source) {
  assign(target, [&](const Exprs& at) { return read(source, at); });
}

void Writer::fill(const Region& target, const Expr& value) {
  assign(target, [&](const Exprs&) { return value; });
}

Expr Writer::read(const Region& region, const Exprs& at) const { return kernel.read(element_in(region, at)); }

void Writer::copy(Region dst, Region src, EnumSet<TileFlag> flags) {
  emit(Tile{.kind = TileKind::Copy, .regions = {std::move(dst), std::move(src)}, .flags = flags});
}

void Writer::in_place_of(Pipe expected, Pipe actual, const std::function<void()>& write) {
  if (has_manual_sync()) handshake(expected, actual);
  write();
  if (has_manual_sync()) handshake(actual, expected);
}

void Writer::on_scalar_unit(const std::function<void()>& write) {
  // Unless it is strict, `insert_sync` orders the scalar unit anyway.
  options.strict ? in_place_of(Pipe::V, Pipe::S, write) : write();
}

void Writer::fail(Code code, std::string message, std::string help) const {
  jumar::fail(code, loc, std::move(message), std::move(help));
}

std::string Writer::quoted(BufferId buffer) const { return cat('`', kernel[buffer].name, '`'); }

void lower_each(Kernel& kernel, const Options& options, const std::function<bool(Stmt&, Writer&)>& lower) {
  Bounds bounds(kernel);
  expand(kernel.body, [&](Stmt&& stmt, Block& out) {
    Writer writer(kernel, bounds, options, out, stmt.loc);
    if (!lower(stmt, writer)) out.push_back(std::move(stmt));
  });
}

}  // namespace jumar::passes
