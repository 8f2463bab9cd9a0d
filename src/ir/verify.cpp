#include "ir/verify.h"

#include <algorithm>
#include <map>

#include "ir/limits.h"
#include "ir/text.h"
#include "ir/walk.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace jumar::ir {
namespace {

/// Passes add and pad sizes in bytes, which must not overflow.
constexpr double kMaxOnChipElements = 0x1p40;

/// What a tile operation takes. Where its last region may be left out, an argument stands in for it.
struct TileSignature {
  size_t regions;
  size_t args;
  EnumSet<TileFlag> flags;
  bool last_may_be_scalar = false;
  bool one_rank = false;
};

TileSignature signature_of(const Tile& tile) {
  using enum TileFlag;
  switch (tile.kind) {
    case TileKind::Copy: return {2, tile.args.empty() ? 0U : 1U, {Clip, Relu, Transpose, Atomic}, false, true};
    case TileKind::ReduceSum:
    case TileKind::ReduceMax:
    case TileKind::ReduceMin:
    case TileKind::ReduceProd: return {2, 0, {Accumulate}, false, true};
    case TileKind::Gemm: return {3, 1, {Transpose, TransposeB}, false, true};
    case TileKind::CompareBits: return {3, 1, {}, true};
    case TileKind::SelectBits: return {4, 0, {}, true};
    case TileKind::Sort: return {2, 2, {}};
  }
  return {};
}

/// The dtypes that operands of this kind may have.
bool takes(ExprKind kind, DType dtype) {
  using enum ExprKind;
  if (is_comparison(kind) || kind == Select) return true;
  if (kind == And || kind == Or || kind == Not) return dtype == DType::Bool;
  if (kind == Mod || (kind >= Shl && kind <= BitNot)) return is_integer(dtype);
  if (kind == Sqrt || (is_tile_only(kind) && kind != Pow && kind != MulAdd)) return is_float(dtype);
  return dtype != DType::Bool;
}

class Verifier {
 public:
  explicit Verifier(const Kernel& kernel)
      : kernel_(kernel), loc_(kernel.loc), in_scope_(kernel.variables.size()), checked_(kernel.buffers.size()) {}

  void run() && {
    for (const VarId symbol : kernel_.symbols) bind_counter(symbol);
    for (const Param& param : kernel_.params) {
      if (const VarId* var = std::get_if<VarId>(&param)) bind(*var);
      ++times_a_parameter_[param];
    }
    is_launch_value_ = in_scope_;
    for (const Param& param : kernel_.params) {
      if (const BufferId* id = std::get_if<BufferId>(&param)) parameter(*id);
    }
    launch_size(kernel_.blocks, "the number of blocks");
    bind_counter(kernel_.block_var);
    bind_counter(kernel_.subblock_var);
    require(kernel_.vector_cores >= 0 && kernel_.vector_cores <= 2, "a block has at most 2 vector cores, not ",
            kernel_.vector_cores);
    if (holds(Fact::CoresSplit)) split_cores();
    block(kernel_.body);
  }

 private:
  template <typename... Parts>
  void require(bool condition, const Parts&... parts) const {
    if (!condition) fail(Code::InvalidKernel, loc_.known() ? loc_ : kernel_.loc, cat(parts...));
  }
  template <typename... Parts>
  void require(Fact fact, bool condition, const Parts&... parts) const {
    require(condition || !holds(fact), "the kernel is said to be `", fact, "`, but ", parts...);
  }
  bool holds(Fact fact) const { return kernel_.facts.contains(fact); }

  // Variables and buffers.

  const Variable& lookup(VarId id) const {
    require(static_cast<size_t>(id) < kernel_.variables.size(), "there is no variable ", static_cast<int>(id));
    return kernel_[id];
  }
  const Buffer& lookup(BufferId id) const {
    require(static_cast<size_t>(id) < kernel_.buffers.size(), "there is no buffer ", static_cast<int>(id));
    return kernel_[id];
  }

  void bind(VarId id) {
    const std::string& name = lookup(id).name;
    require(!in_scope_[static_cast<size_t>(id)], '`', name, "` is bound again while it is in scope");
    in_scope_[static_cast<size_t>(id)] = true;
    bound_.push_back(id);
  }

  void bind_counter(VarId id) {
    bind(id);
    const Variable& var = kernel_[id];
    require(is_integer(var.dtype) && !var.is_mutable, '`', var.name, "` must be an integer that is not mutable");
  }

  void unbind_from(size_t mark) {
    for (; bound_.size() > mark; bound_.pop_back()) in_scope_[static_cast<size_t>(bound_.back())] = false;
  }

  const Variable& use(VarId id) const {
    const Variable& var = lookup(id);
    require(in_scope_[static_cast<size_t>(id)], '`', var.name, "` is used where it is not bound");
    return var;
  }

  void parameter(BufferId id) {
    const Buffer& buffer = use(id);
    require(!is_on_chip(buffer.role) && !buffer.view_of, '`', buffer.name, "` is a parameter, so it cannot be ",
            buffer.view_of ? "a view" : "on chip");
  }

  /// Only buffers in use are held to the rules: passes leave dead ones behind.
  const Buffer& use(BufferId id) {
    const Buffer& buffer = lookup(id);
    if (checked_[static_cast<size_t>(id)]) return buffer;
    checked_[static_cast<size_t>(id)] = true;
    const SourceLoc outer = loc_;
    if (buffer.loc.known()) loc_ = buffer.loc;
    if (buffer.view_of) {
      require(!lookup(*buffer.view_of).view_of, '`', buffer.name, "` is a view of a view");
      require(!buffer.address, "the view `", buffer.name, "` has an address of its own");
      use(*buffer.view_of);
    } else {
      storage(id);
    }
    if (buffer.shape.size() > kMaxRank) {
      fail(Code::NotImplemented, loc_, cat('`', buffer.name, "` has more than ", kMaxRank, " axes"), "merge some");
    }
    double elements = 1;
    for (const Expr& extent : buffer.shape) {
      launch_size(extent, "an extent of a buffer");
      require(extent.as_int() || !is_on_chip(kernel_[kernel_.root(id)].role), '`', buffer.name,
              "` is on chip, so its shape must be constant");
      require(extent.as_int().value_or(0) >= 0, '`', buffer.name, "` has a negative extent");
      elements *= static_cast<double>(std::max<int64_t>(extent.as_int().value_or(1), 1));
    }
    require(elements <= kMaxOnChipElements || !is_on_chip(kernel_[kernel_.root(id)].role), '`', buffer.name,
            "` is far larger than a core's memories");
    loc_ = outer;
    return buffer;
  }

  void storage(BufferId id) {
    const Buffer& buffer = kernel_[id];
    if (!is_on_chip(buffer.role)) {
      require(times_a_parameter_[id] == 1, "the ", buffer.role, " `", buffer.name, "` must be a parameter, once");
      require(buffer.mem == Mem::GM && !buffer.address, '`', buffer.name, "` must be in GM, with no address");
      return;
    }
    require(buffer.mem != Mem::GM, '`', buffer.name, "` is ", buffer.role, ", so it cannot be in GM");
    require(buffer.address.value_or(0) >= 0, '`', buffer.name, "` has a negative address");
    require(Fact::Placed, buffer.mem.has_value(), '`', buffer.name, "` has no memory");
    require(Fact::Addressed, buffer.mem && buffer.address, '`', buffer.name, "` has no ",
            buffer.mem ? "address" : "memory");
  }

  std::optional<Mem> memory_of(BufferId id) const { return kernel_[kernel_.root(id)].mem; }

  // Expressions.

  void launch_size(const Expr& size, std::string_view what) {
    require(size.defined(), what, " is missing");
    const auto varies = [&](const Expr& it) {
      if (it.kind() != ExprKind::Var) return it.kind() == ExprKind::Load;
      const auto index = static_cast<size_t>(it->var);
      return index >= is_launch_value_.size() || !is_launch_value_[index];
    };
    require(!contains(size, varies), what, " may use only symbols and scalar parameters");
    integer(size, what);
  }

  void integer(const Expr& value, std::string_view what) {
    expression(value);
    require(is_integer(value.dtype()), what, " must be an integer, not ", value.dtype());
  }

  void typed(const Expr& value, DType dtype, std::string_view what) {
    expression(value);
    if (value.dtype() == dtype) return;
    require(false, what, " must be ", dtype, ", but `", describe(kernel_, value), "` is ", value.dtype());
  }

  const Buffer& element(BufferId id, const std::vector<Expr>& indices) {
    const Buffer& buffer = use(id);
    for (const Expr& index : indices) integer(index, "an index");
    require(holds(Fact::Flat) || indices.size() == buffer.shape.size(), '`', buffer.name, "` has rank ",
            buffer.shape.size(), ", but is indexed with rank ", indices.size());
    require(Fact::Flat, indices.size() == 1 && (indices[0].dtype() == DType::I32 || indices[0].dtype() == DType::I64),
            '`', buffer.name, "` is not given exactly one int32 or int64 index");
    return buffer;
  }

  void expression(const Expr& expr) {
    require(expr.defined(), "an expression is missing");
    const ExprKind kind = expr.kind();
    if (kind == ExprKind::Load) {
      const Buffer& buffer = element(expr->buffer, expr->args);
      return require(buffer.dtype == expr.dtype(), '`', buffer.name, "` is ", buffer.dtype, ", but is read as ",
                     expr.dtype());
    }
    require(std::ssize(expr->args) == operand_count(kind), '`', kind, "` has the wrong number of operands");
    require(Fact::Lowered, !is_tile_only(kind), "it computes `", kind, '`');
    require(Fact::Lowered, expr->rounding == Rounding::None, "a scalar cast rounds by ", expr->rounding);
    if (kind == ExprKind::Const) {
      const int bits = expr.dtype() == DType::Bool ? 1 : 8 * size_of(expr.dtype());
      require(bits == 64 || expr->bits >> bits == 0, "a constant has more bits than a ", expr.dtype());
    } else if (kind == ExprKind::Var) {
      const Variable& var = use(expr->var);
      require(var.dtype == expr.dtype(), '`', var.name, "` is ", var.dtype, ", but is read as ", expr.dtype());
    } else if (kind == ExprKind::Cast || kind == ExprKind::Bitcast) {
      expression(expr[0]);
      require(kind == ExprKind::Cast || size_of(expr.dtype()) == size_of(expr[0].dtype()),
              "a bitcast changes the size");
    } else {
      operation(expr);
    }
  }

  void operation(const Expr& expr) {
    const ExprKind kind = expr.kind();
    require(expr->args.back().defined(), "an operand is missing");
    const DType dtype = expr->args.back().dtype();
    for (size_t i = 0; i < expr->args.size(); ++i) {
      typed(expr[i], kind == ExprKind::Select && i == 0 ? DType::Bool : dtype, "an operand");
    }
    require(takes(kind, dtype), '`', kind, "` does not take ", dtype);
    require(expr.dtype() == (is_comparison(kind) ? DType::Bool : dtype), '`', kind, "` of ", dtype, " does not give ",
            expr.dtype());
  }

  // Statements.

  void split_cores() {
    EnumSet<CoreKind> seen;
    for (const Stmt& stmt : kernel_.body) {
      loc_ = stmt.loc;
      const auto* side = stmt.as<OnCore>();
      require(Fact::CoresSplit, side != nullptr, "this statement belongs to no kind of core");
      require(Fact::CoresSplit, !seen.contains(side->core), "it has ", side->core, " code in two places");
      seen.insert(side->core);
    }
    loc_ = kernel_.loc;
    const bool has_code = seen.contains(CoreKind::Vector);
    require(Fact::CoresSplit, has_code == (kernel_.vector_cores > 0), "it has ", has_code ? "" : "no ",
            "vector code and ", plural(kernel_.vector_cores, "vector core"));
  }

  void block(const Block& body) {
    const size_t scope = bound_.size();
    for (const Stmt& stmt : body) {
      loc_ = stmt.loc;
      const size_t own_scope = bound_.size();
      std::visit([&](const auto& node) { check(node); }, stmt.node);
      if (stmt.as<Let>() == nullptr) unbind_from(own_scope);
    }
    unbind_from(scope);
  }

  void check(const Let& let) {
    typed(let.value, lookup(let.var).dtype, "the variable's value");
    bind(let.var);
  }

  void check(const Assign& assign) {
    const Variable& var = use(assign.var);
    require(var.is_mutable, '`', var.name, "` is assigned to, but is not mutable");
    typed(assign.value, var.dtype, "the variable's value");
  }

  void check(const Store& store) {
    typed(store.value, element(store.target.buffer, store.target.indices).dtype, "the stored value");
  }

  void check(const If& branch) {
    typed(branch.condition, DType::Bool, "a condition");
    block(branch.then_body);
    block(branch.else_body);
  }

  void check(const For& loop) {
    require(Fact::Vectorized, loop.kind != LoopKind::Parallel, "it has a parallel loop");
    require(Fact::Lowered, loop.kind != LoopKind::Parallel, "it has a parallel loop");
    require(loop.stages >= 0, "a loop cannot have ", loop.stages, " stages");
    integer(loop.begin, "a loop bound");
    integer(loop.end, "a loop bound");
    bind_counter(loop.var);
    block(loop.body);
  }

  void check(const While& loop) {
    typed(loop.condition, DType::Bool, "a condition");
    block(loop.body);
  }

  void check(const OnCore& side) {
    const std::optional<CoreKind> outer = core_;
    require(outer.value_or(side.core) == side.core, side.core, " code cannot be inside ", outer.value_or(side.core),
            " code");
    require(Fact::CoresSplit, !outer, "one core's code is inside another's");
    core_ = side.core;
    block(side.body);
    core_ = outer;
  }

  void check(const Lagged& stage) {
    require(Fact::Skewed, false, "it has a `lagged`");
    require(Fact::Addressed, false, "it has a `lagged`");
    require(stage.trips > 0, "a stage cannot lag by ", plural(stage.trips, "trip"));
    block(stage.body);
  }

  void check(const Print& print) {
    for (const Expr& arg : print.args) expression(arg);
  }

  void check(const Instr& instr) {
    const OpSpec& spec = spec_of(instr.op);
    require(instr.op != Op::GetValue && instr.op != Op::SetValue, '`', instr.op, "` is written as a load or a store");
    require(instr.operands.size() == spec.operands.size(), '`', instr.op, "` takes ",
            plural(std::ssize(spec.operands), "operand"), ", not ", instr.operands.size());
    for (const Element& operand : instr.operands) element(operand.buffer, operand.indices);
    for (int i = 0; i < kMaxFields; ++i) {
      if (instr.fields[i].defined()) field(instr, i);
    }
  }

  void field(const Instr& instr, int index) {
    const FieldSpec& spec = spec_of(instr.op).fields[index];
    const Expr& value = instr.fields[index];
    require(spec.kind != FieldKind::Unused, '`', instr.op, "` has no field ", index);
    if (spec.kind == FieldKind::Scalar) return typed(value, kernel_.scalar_dtype(instr, index), "the scalar operand");
    if (spec.kind == FieldKind::Choice) return choice(value, spec);
    expression(value);
    require(!is_float(value.dtype()), "the field `", spec.name, "` must be an integer, not ", value.dtype());
    const bool is_flag_id = spec_of(instr.op).find_field("id") == index;
    require(Fact::Numbered, !is_flag_id || value.as_int().value_or(0) >= 0, "this flag's id is provisional");
  }

  void choice(const Expr& value, const FieldSpec& spec) const {
    const int64_t index = value.as_int().value_or(-1);
    if (index >= 0 && index < std::ssize(spec.choices)) return;
    require(false, '`', spec.name, "` must be one of ", join(spec.choices, ", "));
  }

  void check(const Map& map) {
    require(Fact::Lowered, false, "it has a `map`");
    for (const Map::Axis& axis : map.axes) integer(axis.extent, "an extent");
    for (const Map::Axis& axis : map.axes) bind_counter(axis.var);
    check(Store{map.target, map.value});
    require(Fact::Staged, memory_of(map.target.buffer) != Mem::GM, "a `map` writes to GM");
  }

  void check(const Tile& tile) {
    require(Fact::Lowered, false, "it has a `", tile.kind, '`');
    const TileSignature signature = signature_of(tile);
    const size_t scalars = signature.last_may_be_scalar && tile.regions.size() < signature.regions ? 1 : 0;
    require(tile.regions.size() == signature.regions - scalars && tile.args.size() == signature.args + scalars, '`',
            tile.kind, "` cannot take ", plural(std::ssize(tile.regions), "region"), " and ",
            plural(std::ssize(tile.args), "argument"));
    for (const TileFlag flag : tile.flags) {
      require(signature.flags.contains(flag), '`', tile.kind, "` has no flag `", flag, '`');
    }
    const size_t rank = tile.kind == TileKind::Gemm ? 2 : tile.regions[0].shape().size();
    for (const Region& it : tile.regions) {
      region(it);
      require(!signature.one_rank || it.shape().size() == rank, "this `", tile.kind, "` needs regions of rank ", rank,
              ", but that of `", kernel_[it.buffer].name, "` has rank ", it.shape().size());
    }
    for (const Expr& arg : tile.args) tile.kind == TileKind::Sort ? integer(arg, "a count") : expression(arg);
    if (tile.kind == TileKind::Gemm) typed(tile.args[0], DType::Bool, "`init`");
    if (tile.kind == TileKind::CompareBits) choice(tile.args[0], spec_of(Op::Compare).fields[vec::kMode]);

    const std::optional<Mem> to = memory_of(tile.regions[0].buffer);
    const std::optional<Mem> from = memory_of(tile.regions[1].buffer);
    if (tile.kind == TileKind::Copy && from && to) {
      require(Fact::Routed, transfer_pipe(*from, *to).has_value(), "the chip has no path from ", *from, " to ", *to);
    }
  }

  void region(const Region& it) {
    const Buffer& buffer = use(it.buffer);
    require(it.origin.size() == buffer.shape.size() && it.extents.size() == buffer.shape.size(), "a region of `",
            buffer.name, "` must give each of its ", buffer.shape.size(), " axes");
    for (const Expr& index : it.origin) integer(index, "an index");
    for (const Expr& extent : it.shape()) integer(extent, "an extent");
  }

  const Kernel& kernel_;
  SourceLoc loc_;  ///< Of what is being checked.
  std::optional<CoreKind> core_;
  std::vector<VarId> bound_;
  std::map<Param, int> times_a_parameter_;
  std::vector<bool> is_launch_value_;
  std::vector<bool> in_scope_;
  std::vector<bool> checked_;
};

}  // namespace

void verify(const Kernel& kernel) { Verifier(kernel).run(); }

}  // namespace jumar::ir
