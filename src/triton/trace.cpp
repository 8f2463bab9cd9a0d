#include "triton/trace.h"

#include <algorithm>
#include <climits>

#include "ir/limits.h"
#include "ir/queries.h"
#include "ir/verify.h"
#include "passes/analysis/uses.h"
#include "support/check.h"
#include "triton/tidy.h"

namespace jumar::triton {

using namespace ir;

namespace {

/// How many nodes a formula may have before it is computed into a buffer. An address is worth much more as a formula.
constexpr int kLongestScalar = 15;
constexpr int kLongestData = 48;
constexpr int kLongestIndex = 400;

Kernel empty_kernel(std::string name, SourceLoc loc, bool multi_buffer) {
  // The vendor compiles Triton and the NPUIR dialect with one compiler, so the passes treat them alike.
  Kernel kernel{.name = std::move(name), .loc = loc, .dialect = Dialect::Npuir, .blocks = kMaxBlocks};
  kernel.switches = {Switch::AutoSync, Switch::ReuseMemory, Switch::AutoSplit, Switch::AutoCrossSync,
                     Switch::TrimCores};
  if (!multi_buffer) kernel.switches.insert(Switch::SingleBuffer);
  kernel.block_var = kernel.add(Variable{.name = "cid"});
  kernel.subblock_var = kernel.add(Variable{.name = "vid"});
  return kernel;
}

bool is_short_sum(const Expr& expr) {
  const auto is_costly = [](const Expr& e) {
    const bool is_plain = e.kind() == ExprKind::Cast || (e.kind() <= ExprKind::Mul && e.kind() != ExprKind::Load);
    return !is_plain || !passes::is_index_type(e.dtype());
  };
  return node_count(expr) <= kLongestScalar && !contains(expr, is_costly);
}

}  // namespace

int64_t element_count(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

Axes long_axes(const Shape& shape) {
  Axes axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.push_back(static_cast<int>(axis));
  }
  return axes;
}

std::string show(const Shape& shape) { return cat('[', join(shape, ", "), ']'); }

void refuse(Code code, std::string message, std::string help) { fail(code, {}, std::move(message), std::move(help)); }

Trace::Trace(std::string name, SourceLoc loc, Grid grid, bool multi_buffer)
    : kernel(empty_kernel(std::move(name), loc, multi_buffer)), bounds(kernel), loc(loc), open_(1) {
  first_axis_ = static_cast<VarId>(kernel.variables.size());
  for (int i = 0; i < kMaxRank; ++i) bounds.declare_loop(kernel.add(Variable{.name = "axis"}), 0, kMaxElements);
  start_programs(grid);
}

void Trace::start_programs(const Grid& grid) {
  blocks_ = grid.blocks;
  const int64_t most = blocks_ > 0 ? INT32_MAX : kMaxBlocks;
  program_ = kernel.add(Variable{.name = "program"});
  bounds.declare_loop(program_, 0, most);
  programs_ = 1;
  Expr rest = kernel.read(program_);
  for (int i = 0; i < 3; ++i) {
    ids_[i] = 0;
    counts_[i] = 1;
    if (!grid.is_long[i]) continue;
    const VarId size = kernel.add(Variable{.name = cat("grid_", i)});
    kernel.params.emplace_back(size);
    programs_ = programs_ * kernel.read(size);
    counts_[i] = bind(max(min(kernel.read(size), most), 1));
    const bool is_last = std::count(grid.is_long.begin() + i, grid.is_long.end(), true) == 1;
    ids_[i] = bind(is_last ? rest : rest % counts_[i]);
    rest = rest / counts_[i];
  }
}

Value Trace::add_pointer(int argument, const std::string& name, DType dtype, bool has_offset, bool is_exact) {
  const VarId size = kernel.add(Variable{.name = name + "_size", .dtype = DType::I64});
  kernel.symbols.push_back(size);
  const BufferId tensor = kernel.add(Buffer{.name = name,
                                            .dtype = dtype,
                                            .shape = {kernel.read(size)},
                                            .role = BufferRole::Input,
                                            .mem = Mem::GM,
                                            .loc = loc});
  kernel.params.emplace_back(tensor);
  pointer_arguments_[tensor] = argument;
  if (is_exact) exact_.insert(tensor);
  if (!has_offset) return {{}, constant(DType::I64, 0), tensor};
  const VarId offset = kernel.add(Variable{.name = name + "_offset", .dtype = DType::I64});
  kernel.params.emplace_back(offset);
  return {{}, kernel.read(offset), tensor};
}

Value Trace::add_scalar(int argument, std::string name, DType dtype) {
  const VarId var = kernel.add(Variable{.name = std::move(name), .dtype = dtype});
  kernel.params.emplace_back(var);
  if (is_integer(dtype)) scalar_arguments_[var] = argument;
  return {{}, kernel.read(var)};
}

void Trace::wish_constant(const Expr& expr) {
  std::set<VarId> seen;
  const std::function<void(const Expr&)> search = [&](const Expr& e) {
    if (e.kind() != ExprKind::Var || !seen.insert(e->var).second) return;
    if (const auto found = scalar_arguments_.find(e->var); found != scalar_arguments_.end())
      wishes_.insert(found->second);
    if (const auto found = definitions_.find(e->var); found != definitions_.end()) visit(found->second, search);
  };
  visit(expr, search);
}

std::set<int> Trace::lessons() const {
  std::set<int> arguments = wishes_;
  for (const BufferId tensor : overread_) {
    if (written_.contains(tensor)) arguments.insert(pointer_arguments_.at(tensor));
  }
  return arguments;
}

void Trace::needs_turns(std::optional<BufferId> result) {
  if (result) atomic_results_.insert(*result);
  takes_turns_ |= !result;
}

Expr Trace::axis(int index) const {
  if (index >= kMaxRank)
    refuse(Code::NotImplemented, cat("this block has more than ", kMaxRank, " axes"), "merge some of them");
  return kernel.read(static_cast<VarId>(static_cast<int>(first_axis_) + index));
}

std::optional<int> Trace::as_axis(const Expr& expr) const {
  const int index = static_cast<int>(expr->var) - static_cast<int>(first_axis_);
  return expr.kind() == ExprKind::Var && index >= 0 && index < kMaxRank ? std::optional(index) : std::nullopt;
}

bool Trace::varies(const Expr& expr) const {
  return contains(expr, [&](const Expr& e) { return as_axis(e).has_value(); });
}

bool Trace::varies_along(const Expr& expr, int index) const { return uses(expr, axis(index)->var); }

Expr Trace::at(const Expr& expr, const Exprs& coordinates) const {
  return rewrite(expr, [&](const Expr& e) {
    const int index = as_axis(e).value_or(kMaxRank);
    return index < std::ssize(coordinates) && coordinates[index].defined() ? cast(DType::I32, coordinates[index]) : e;
  });
}

Exprs Trace::identity(const Shape& shape) const {
  Exprs coordinates(shape.size(), 0);
  for (const int index : long_axes(shape)) coordinates[index] = axis(index);
  return coordinates;
}

bool Trace::is_natural(const Expr& expr) const {
  std::set<VarId> proven;
  const std::function<bool(const Expr&)> holds = [&](const Expr& e) {
    if (!passes::is_index_type(e.dtype())) return false;
    if (bounds.range(e).min >= 0) return true;
    switch (e.kind()) {
      case ExprKind::Var: {
        const auto found = definitions_.find(e->var);
        return found != definitions_.end() && (!proven.insert(e->var).second || holds(found->second));
      }
      case ExprKind::Cast:
      case ExprKind::Mod: return holds(e[0]);
      case ExprKind::Add:
      case ExprKind::Mul:
      case ExprKind::Div:
      case ExprKind::Min: return holds(e[0]) && holds(e[1]);
      default: return false;
    }
  };
  return holds(expr);
}

Expr Trace::unfolded(const Expr& expr, const Mark& since) const {
  int budget = 64;  // a chain of definitions that each use the last twice would otherwise explode
  const std::function<Expr(const Expr&)> unfold = [&](const Expr& e) {
    if (e.kind() != ExprKind::Var || static_cast<size_t>(e->var) < since.variables) return e;
    const auto found = definitions_.find(e->var);
    return found == definitions_.end() || --budget < 0 ? e : rewrite(found->second, unfold);
  };
  return rewrite(expr, unfold);
}

bool Trace::is_older(const Expr& expr, const Mark& than) const {
  return !contains(expr, [&](const Expr& e) {
    return (e.kind() == ExprKind::Var && static_cast<size_t>(e->var) >= than.variables) ||
           (e.kind() == ExprKind::Load && static_cast<size_t>(e->buffer) >= than.buffers);
  });
}

Block Trace::close() {
  JUMAR_CHECK(!open_.empty());
  Block block = std::move(open_.back());
  open_.pop_back();
  return block;
}

Expr Trace::bind(const Expr& scalar) {
  const bool is_stable = ir::is_stable(kernel, scalar);
  Expr simple = bounds.simplify(scalar);
  if (is_stable && is_short_sum(simple)) return simple;
  const size_t known = kernel.variables.size();
  Expr bound = writer().let("value", simple);
  if (is_stable && kernel.variables.size() > known) definitions_[bound->var] = simple;
  return bound;
}

Value Trace::settle(Value value) {
  value.is_literal = false;
  const Expr element = value.element;
  if (!varies(element)) {
    value.element = bind(element);
    return value;
  }
  const bool is_data = !value.tensor && has_load(element);
  const int longest = !is_data ? kLongestIndex : is_float(value.dtype()) ? 0 : kLongestData;
  if (element.kind() == ExprKind::Load || node_count(element) <= longest) return value;
  Axes axes = long_axes(value.shape);
  std::erase_if(axes, [&](int index) { return !varies_along(element, index); });
  auto [region, held] = allocate(value.shape, axes, value.dtype());
  write(region, axes, value);
  held.tensor = value.tensor;
  return held;
}

std::pair<Region, Value> Trace::allocate(const Shape& shape, const Axes& axes, DType dtype) {
  const Exprs coordinates = identity(shape);
  Buffer buffer{.name = "temporary", .dtype = dtype, .mem = Mem::UB, .loc = loc};
  Exprs indices;
  for (const int index : axes) {
    buffer.shape.emplace_back(shape[index]);
    indices.push_back(coordinates[index]);
  }
  if (axes.empty()) {
    buffer.shape = {1};
    indices = {0};
  }
  Region region = kernel.whole(kernel.add(std::move(buffer)));
  if (axes.empty()) region.extents = {Expr()};
  return {region, {shape, ir::load(region.buffer, dtype, std::move(indices))}};
}

void Trace::write(const Region& region, const Axes& axes, const Value& value) {
  writer().assign(region, [&](const Exprs& point) {
    Exprs coordinates(value.shape.size());
    for (size_t i = 0; i < axes.size(); ++i) coordinates[axes[i]] = point[i];
    return at(value.element, coordinates);
  });
}

std::optional<Region> Trace::find(const Value& value, const Axes& axes) const {
  const Expr& element = value.element;
  if (element.kind() != ExprKind::Load) return std::nullopt;
  const Exprs& extents = kernel[element->buffer].shape;
  const Exprs coordinates = identity(value.shape);
  Region region{element->buffer, element->args, Exprs(extents.size())};
  auto next = axes.begin();
  for (size_t i = 0; i < extents.size(); ++i) {
    if (next != axes.end() && element[i] == coordinates[*next] && extents[i].is(value.shape[*next])) {
      region.origin[i] = 0;
      region.extents[i] = extents[i];
      ++next;
    } else if (!extents[i].is(1) || !element[i].is(0)) {
      return std::nullopt;
    }
  }
  return next == axes.end() ? std::optional(region) : std::nullopt;
}

Region Trace::region_of(const Value& value, const Axes& axes) {
  if (std::optional<Region> found = find(value, axes)) return *std::move(found);
  Region region = allocate(value.shape, axes, value.dtype()).first;
  write(region, axes, value);
  return region;
}

Region Trace::buffer_of(const Value& value, const Axes& axes) {
  Region region = region_of(value, axes);
  if (region.extents.size() == axes.size()) return region;
  region = allocate(value.shape, axes, value.dtype()).first;
  write(region, axes, value);
  return region;
}

void Trace::name(const Value& value, const std::string& name) {
  const Expr& element = value.element;
  if (element.kind() == ExprKind::Load && named_.insert(kernel.root(element->buffer)).second) {
    kernel[kernel.root(element->buffer)].name = name;
  } else if (element.kind() == ExprKind::Var && kernel[element->var].is_hidden) {
    Variable& variable = kernel.variables[static_cast<size_t>(element->var)];
    variable.name = name;
    variable.is_hidden = false;
  }
}

void Trace::wrap_programs() {
  passes::for_each_reference_in(kernel.body, [&](const Stmt&, const Reference& r) {
    takes_turns_ |= atomic_results_.contains(kernel.root(r.buffer));
  });
  Block body = std::exchange(kernel.body, {});
  const Expr block = kernel.read(kernel.block_var);
  if (takes_turns_ && !programs_.is(1)) {
    slow_paths.push_back({kernel.loc,
                          "the programs run one after another on one core, because of an atomic whose result is used, "
                          "or that is not an addition of up to 32 bits"});
    kernel.blocks = 1;
    kernel.body.push_back({For{program_, 0, programs_, std::move(body)}, kernel.loc});
  } else if (blocks_ > 0) {
    const VarId turn = kernel.add(Variable{.name = "turn", .is_hidden = true});
    body.insert(body.begin(), {Let{program_, block + kernel.read(turn) * blocks_}, kernel.loc});
    kernel.blocks = blocks_;
    kernel.body.push_back({For{turn, 0, (programs_ - block - 1) / blocks_ + 1, std::move(body)}, kernel.loc});
  } else {
    body.insert(body.begin(), {Let{program_, block}, kernel.loc});
    kernel.blocks = programs_;
    kernel.body = std::move(body);
  }
}

Kernel Trace::finish() {
  JUMAR_CHECK(open_.size() == 1);
  kernel.body = close();
  check_size(kernel.body);
  drop_unread_blocks(kernel);
  wrap_programs();
  fuse_maps(kernel);
  drop_copies(kernel);
  place_products(kernel);
  compute_in_place(kernel);
  place_operands(kernel);
  keep_dense(kernel);
  pass_scalars_to_cube(kernel);
  verify(kernel);
  return std::move(kernel);
}

}  // namespace jumar::triton
