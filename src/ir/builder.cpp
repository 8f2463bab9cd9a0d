#include "ir/builder.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "ir/limits.h"
#include "ir/polynomial.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "ir/walk.h"
#include "support/check.h"
#include "support/diagnostic.h"

namespace jumar::ir {
namespace {

/// Free symbol `i` has the id `-1 - i`.
struct FreeSymbols {
  std::mutex mutex;
  std::vector<std::string> names;
};
FreeSymbols& free_symbols() {
  static FreeSymbols symbols;
  return symbols;
}

bool is_free(const Expr& expr) { return expr.kind() == ExprKind::Var && expr->var < VarId{0}; }

std::string name_of_free(VarId var) {
  FreeSymbols& symbols = free_symbols();
  const std::scoped_lock lock(symbols.mutex);
  return symbols.names[-1 - static_cast<int>(var)];
}

/// Whether a tree has no more nodes than `budget`, which it uses up.
bool fits(const Expr& expr, int& budget) {
  --budget;
  if (budget < 0) return false;
  return std::all_of(expr->args.begin(), expr->args.end(), [&](const Expr& arg) { return fits(arg, budget); });
}

/// Makes everything that follows an assignment to `running` conditional on it. Says whether there was one.
bool guard_rest(Block& block, const Expr& running) {
  for (auto stmt = block.begin(); stmt != block.end(); ++stmt) {
    const Assign* assign = stmt->as<Assign>();
    bool leaves = assign != nullptr && assign->var == running->var;
    for (Block* inner : blocks_of(*stmt)) leaves = guard_rest(*inner, running) || leaves;
    if (!leaves) continue;
    Block rest(std::make_move_iterator(stmt + 1), std::make_move_iterator(block.end()));
    block.erase(stmt + 1, block.end());
    guard_rest(rest, running);
    if (!rest.empty()) block.push_back({If{running, std::move(rest)}, block.back().loc});
    return true;
  }
  return false;
}

Expr choice_named(const OpSpec& op, const FieldSpec& field, const std::string& name, SourceLoc loc) {
  const auto found = std::find(field.choices.begin(), field.choices.end(), name);
  if (found == field.choices.end()) {
    fail(Code::BadArgument, loc, cat('"', name, "\" is no ", field.name, " of ", op.ascend_c),
         cat("use one of ", join(field.choices, ", ")));
  }
  return found - field.choices.begin();
}

}  // namespace

Expr free_symbol(std::string_view name, DType dtype) {
  FreeSymbols& symbols = free_symbols();
  const std::scoped_lock lock(symbols.mutex);
  const auto index = std::find(symbols.names.begin(), symbols.names.end(), name) - symbols.names.begin();
  if (index == std::ssize(symbols.names)) symbols.names.emplace_back(name);
  return variable(static_cast<VarId>(-1 - index), dtype);
}

Builder::Builder(std::string name, SourceLoc loc, Dialect dialect)
    : kernel_{.name = std::move(name), .loc = loc, .dialect = dialect}, loc_(loc) {
  kernel_.block_var = kernel_.add(Variable{.name = "cid"});
  kernel_.subblock_var = kernel_.add(Variable{.name = "vid"});
}

Block& Builder::block() {
  if (open_.empty()) return kernel_.body;
  return *blocks_of(open_.back().stmt)[open_.back().in_else ? 1 : 0];
}

template <typename Node>
void Builder::emit(Node node) {
  check_statements(++statements_, loc_);
  block().push_back({std::move(node), loc_});
}

template <typename Node>
void Builder::open(Node node) {
  check_statements(++statements_, loc_);
  check_nesting(open_.size() + 1, loc_);
  open_.push_back({.stmt = {std::move(node), loc_}});
}

BufferId Builder::add_tensor(std::string name, DType dtype, std::vector<Expr> shape, BufferRole role) {
  const BufferId id = kernel_.add(Buffer{
      .name = std::move(name), .dtype = dtype, .shape = std::move(shape), .role = role, .mem = Mem::GM, .loc = loc_});
  kernel_.params.emplace_back(id);
  return id;
}

Expr Builder::add_scalar(std::string name, DType dtype) {
  const VarId id = kernel_.add(Variable{.name = std::move(name), .dtype = dtype});
  kernel_.params.emplace_back(id);
  return kernel_.read(id);
}

std::pair<Expr, Expr> Builder::launch(const Expr& blocks, int vector_cores) {
  kernel_.blocks = inline_bindings(blocks);
  kernel_.vector_cores = vector_cores;
  const auto unknown_to_host = [&](const Expr& part) {
    if (part.kind() != ExprKind::Var || is_free(part)) return part.kind() == ExprKind::Load;
    return std::find(kernel_.params.begin(), kernel_.params.end(), Param(part->var)) == kernel_.params.end();
  };
  if (contains(kernel_.blocks, unknown_to_host)) {
    fail(Code::BadArgument, loc_, cat("the number of blocks, ", describe(blocks), ", is not known before the launch"),
         "compute it from constants, symbolic sizes and scalar parameters alone");
  }
  return {kernel_.read(kernel_.block_var), kernel_.read(kernel_.subblock_var)};
}

BufferId Builder::allocate(std::string name, DType dtype, std::vector<Expr> shape, std::optional<Mem> mem) {
  return kernel_.add(
      Buffer{.name = std::move(name), .dtype = dtype, .shape = std::move(shape), .mem = mem, .loc = loc_});
}

BufferId Builder::view(BufferId buffer, DType dtype, std::vector<Expr> shape) {
  for (Expr& extent : shape) extent = inline_bindings(extent);
  return kernel_.view(buffer, dtype, std::move(shape));
}

void Builder::place(BufferId buffer, Mem mem) {
  const BufferId root = kernel_.root(buffer);
  kernel_[root].mem = mem;
  for (Buffer& other : kernel_.buffers) {
    if (other.view_of == root) other.mem = mem;
  }
}

void Builder::pin(BufferId buffer, int64_t address) { kernel_[kernel_.root(buffer)].address = address; }

Expr Builder::let(std::string name, const Expr& value, bool is_mutable) {
  const VarId var = kernel_.add(Variable{.name = std::move(name), .dtype = value.dtype(), .is_mutable = is_mutable});
  if (!is_mutable && is_stable(value)) {
    // Chains of bindings that each use the last twice would otherwise grow without bound.
    int budget = 1000;
    if (Expr definition = inline_bindings(value); fits(definition, budget)) definitions_[var] = std::move(definition);
  }
  emit(Let{var, value});
  return kernel_.read(var);
}

void Builder::assign(const Expr& variable, const Expr& value) {
  emit(Assign{variable->var, cast(variable.dtype(), value)});
}

Expr Builder::within_tensor(BufferId buffer, const std::vector<Expr>& indices) const {
  Expr inside = constant(DType::Bool, 1);
  if (kernel_[buffer].mem != Mem::GM) return inside;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    if (indices[axis].as_int()) continue;
    const Expr not_negative = apply(ExprKind::Ge, {indices[axis], 0});
    inside = both(inside, both(not_negative, less(indices[axis], kernel_[buffer].shape[axis])));
  }
  return inside;
}

void Builder::store(Element target, const Expr& value, bool guarded) {
  const DType dtype = kernel_[target.buffer].dtype;
  Expr stored = cast(dtype, value);
  Expr inside = constant(DType::Bool, 1);
  if (guarded) {
    stored = rewrite(stored, [&](const Expr& part) {
      if (part.kind() != ExprKind::Load) return part;
      return select(within_tensor(part->buffer, part->args), part, constant(part.dtype(), 0));
    });
    inside = within_tensor(target.buffer, target.indices);
  }
  if (!inside.is(1)) open_if(inside);
  emit(Store{std::move(target), stored});
  if (!inside.is(1)) close();
}

void Builder::print(std::string format, std::vector<Expr> args) { emit(Print{std::move(format), std::move(args)}); }

void Builder::instr(Op op, std::vector<Element> operands, const std::map<std::string, Field>& fields) {
  const OpSpec& spec = spec_of(op);
  Instr instr{.op = op, .operands = std::move(operands)};
  for (const auto& [name, given] : fields) {
    const std::optional<int> index = spec.find_field(name);
    if (!index) JUMAR_FAIL(op, " has no field ", name);
    const FieldSpec& field = spec.fields[*index];
    const std::string* choice = std::get_if<std::string>(&given);
    Expr value = choice != nullptr ? choice_named(spec, field, *choice, loc_) : std::get<Expr>(given);
    if (field.kind == FieldKind::Scalar) value = cast(kernel_.scalar_dtype(instr, *index), value);
    instr.fields[*index] = std::move(value);
  }
  emit(std::move(instr));
}

void Builder::tile(Tile tile) { emit(std::move(tile)); }

Expr Builder::add_axis(const Expr& extent) {
  const VarId var = kernel_.add(Variable{.name = cat('i', axes_.size()), .is_hidden = true});
  axes_.push_back({var, cast(DType::I32, extent)});
  return kernel_.read(var);
}

void Builder::map(Element target, const Expr& value, bool as_written) {
  const DType dtype = kernel_[target.buffer].dtype;
  emit(Map{std::exchange(axes_, {}), std::move(target), cast(dtype, value), as_written});
}

Expr Builder::open_for(std::string name, const Expr& begin, const Expr& end, LoopKind kind, int stages) {
  const DType dtype = size_of(begin.dtype()) == 8 || size_of(end.dtype()) == 8 ? DType::I64 : DType::I32;
  const bool hidden = name.empty();
  const VarId var =
      kernel_.add(Variable{.name = hidden ? "step" : std::move(name), .dtype = dtype, .is_hidden = hidden});
  open(For{.var = var, .begin = cast(dtype, begin), .end = cast(dtype, end), .kind = kind, .stages = stages});
  return kernel_.read(var);
}

void Builder::open_while(const Expr& condition) { open(While{cast(DType::Bool, condition)}); }
void Builder::open_if(const Expr& condition) { open(If{cast(DType::Bool, condition)}); }
void Builder::open_core(CoreKind core) { open(OnCore{core}); }

void Builder::open_else() {
  Block& siblings = block();
  if (siblings.empty() || siblings.back().as<If>() == nullptr) {
    fail(Code::InvalidKernel, loc_, "an else branch must directly follow its then branch",
         "move the statements between them into one of the two");
  }
  Stmt branch = std::move(siblings.back());
  siblings.pop_back();
  open_.push_back({.stmt = std::move(branch), .in_else = true});
}

void Builder::close() {
  JUMAR_CHECK(!open_.empty());
  Open closed = std::move(open_.back());
  open_.pop_back();
  if (closed.running) {
    const Expr running = kernel_.read(*closed.running);
    Block& body = *blocks_of(closed.stmt).front();
    guard_rest(body, running);
    check_size(body);
    if (auto* loop = closed.stmt.as<While>()) {
      loop->condition = both(running, loop->condition);
    } else {
      Stmt trip{If{running, std::exchange(body, {})}, closed.stmt.loc};
      body.push_back(std::move(trip));
    }
    block().push_back({Let{*closed.running, constant(DType::Bool, 1)}, closed.stmt.loc});
  }
  block().push_back(std::move(closed.stmt));
}

void Builder::leave_loop() {
  const auto loop = std::find_if(open_.rbegin(), open_.rend(), [](const Open& around) {
    return around.stmt.as<For>() != nullptr || around.stmt.as<While>() != nullptr;
  });
  const For* counted = loop == open_.rend() ? nullptr : loop->stmt.as<For>();
  if (loop == open_.rend() || (counted != nullptr && counted->kind == LoopKind::Parallel)) {
    fail(Code::InvalidKernel, loc_, "there is no serial loop to leave here", "put the rest of the code under an `if`");
  }
  const VarId running =
      loop->running
          ? *loop->running
          : kernel_.add(Variable{.name = "running", .dtype = DType::Bool, .is_mutable = true, .is_hidden = true});
  loop->running = running;
  check_nesting(++loop->exits, loc_);
  emit(Assign{running, constant(DType::Bool, 0)});
}

bool Builder::is_stable(const Expr& expr) const {
  return !contains(expr, [&](const Expr& part) {
    return part.kind() == ExprKind::Load ||
           (part.kind() == ExprKind::Var && !is_free(part) && kernel_[part->var].is_mutable);
  });
}

Expr Builder::inline_bindings(const Expr& expr) const {
  return rewrite(expr, [&](const Expr& part) {
    const auto found = part.kind() == ExprKind::Var ? definitions_.find(part->var) : definitions_.end();
    return found == definitions_.end() ? part : found->second;
  });
}

Expr Builder::simplify(const Expr& expr) const {
  const Expr inlined = inline_bindings(expr);
  Expr gathered = gather_terms(inlined);
  if (gathered.kind() == ExprKind::Const || gathered.kind() == ExprKind::Var) return gathered;
  // The usual tail, min(start + size, n) - start, shows its bound once the subtraction is inside.
  if (inlined.kind() == ExprKind::Sub && inlined[0].kind() == ExprKind::Min) {
    const Expr a = gather_terms(inlined[0][0] - inlined[1]);
    const Expr b = gather_terms(inlined[0][1] - inlined[1]);
    if (a.as_int() || b.as_int()) return min(a, b);
  }
  return gather_terms(expr);
}

Expr Builder::adopt(const Expr& expr) {
  return rewrite(expr, [&](const Expr& part) {
    if (!is_free(part)) return part;
    const auto [entry, is_new] = adopted_.try_emplace(part->var);
    if (is_new) entry->second = kernel_.add(Variable{.name = name_of_free(part->var), .dtype = part.dtype()});
    return cast(part.dtype(), kernel_.read(entry->second));
  });
}

std::string Builder::describe(const Expr& expr) {
  Builder scratch = *this;
  const Expr own = scratch.adopt(expr);
  return ir::describe(scratch.kernel_, own);
}

/// A symbol takes its value from an input that has it as a whole axis, or else from a scalar parameter of its name.
void Builder::bind_symbols() {
  std::map<std::string, VarId> scalars;
  for (const Param& param : kernel_.params) {
    if (const VarId* scalar = std::get_if<VarId>(&param)) scalars[kernel_[*scalar].name] = *scalar;
  }
  for (const Buffer& buffer : kernel_.buffers) {
    if (buffer.role != BufferRole::Input || buffer.view_of) continue;
    for (const Expr& extent : buffer.shape) {
      if (is_free(extent) && !adopted_.contains(extent->var)) kernel_.symbols.push_back(adopt(extent)->var);
    }
  }
  const auto bind = [&](Expr& expr, SourceLoc loc) {
    visit(expr, [&](const Expr& part) {
      if (!is_free(part) || adopted_.contains(part->var)) return;
      const std::string name = name_of_free(part->var);
      if (!scalars.contains(name)) {
        fail(Code::InvalidKernel, loc, cat("nothing gives the symbolic size `", name, "` a value"),
             cat("make `", name, "` a whole axis of an input tensor, or pass it as a scalar parameter"));
      }
      adopted_[part->var] = scalars[name];
    });
    expr = adopt(expr);
  };
  for (Buffer& buffer : kernel_.buffers) {
    for (Expr& extent : buffer.shape) bind(extent, buffer.loc);
  }
  bind(kernel_.blocks, kernel_.loc);
  for_each_stmt(kernel_.body, [&](Stmt& stmt) { for_each_expr(stmt, [&](Expr& expr) { bind(expr, stmt.loc); }); });
}

Kernel Builder::finish() {
  JUMAR_CHECK(open_.empty() && kernel_.blocks.defined());
  check_size(kernel_.body);
  bind_symbols();
  verify(kernel_);
  return std::move(kernel_);
}

}  // namespace jumar::ir
