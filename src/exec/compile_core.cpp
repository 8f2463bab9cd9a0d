#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "exec/bytecode.h"
#include "ir/walk.h"
#include "support/check.h"

namespace jumar::exec {
namespace {

using ir::Expr;
using ir::ExprKind;

struct Value {
  Reg reg = kZero;
  Reg taint = kZero;
};

/// The variables that a Load can reach.
std::set<ir::VarId> find_tainted(const ir::Block& body) {
  std::set<ir::VarId> tainted;
  const auto is_source = [&](const Expr& it) {
    return it.kind() == ExprKind::Load || (it.kind() == ExprKind::Var && tainted.contains(it->var));
  };
  for (bool grew = true; grew;) {
    grew = false;
    const auto note = [&](const auto* write) {
      if (write != nullptr && ir::contains(write->value, is_source)) grew |= tainted.insert(write->var).second;
    };
    ir::for_each_stmt(body, [&](const ir::Stmt& stmt) {
      note(stmt.as<ir::Let>());
      note(stmt.as<ir::Assign>());
    });
  }
  return tainted;
}

Opcode opcode_for(ExprKind kind, DType dtype) {
  using enum Opcode;
  const auto by_dtype = [&](Opcode int32, Opcode int64, Opcode float32) {
    return dtype == DType::I32 ? int32 : dtype == DType::I64 ? int64 : dtype == DType::F32 ? float32 : Evaluate;
  };
  const auto integers = [&](Opcode opcode) { return is_float(dtype) ? Evaluate : opcode; };
  const auto ordered = [&](Opcode opcode, Opcode float32) {
    return dtype == DType::F32 ? float32 : dtype == DType::U64 ? Evaluate : integers(opcode);
  };
  switch (kind) {
    case ExprKind::Add: return by_dtype(Add32, Add64, AddF32);
    case ExprKind::Sub: return by_dtype(Sub32, Sub64, SubF32);
    case ExprKind::Mul: return by_dtype(Mul32, Mul64, MulF32);
    case ExprKind::Div: return by_dtype(Div32, Div64, DivF32);
    case ExprKind::Mod: return by_dtype(Mod32, Mod64, Evaluate);
    case ExprKind::Shl: return by_dtype(Shl32, Evaluate, Evaluate);
    case ExprKind::Shr: return by_dtype(Shr32, Evaluate, Evaluate);
    case ExprKind::Min: return ordered(Min, Evaluate);
    case ExprKind::Max: return ordered(Max, Evaluate);
    case ExprKind::Lt: return ordered(Less, LessF32);
    case ExprKind::Le: return ordered(LessEqual, LessEqualF32);
    case ExprKind::Eq:
    case ExprKind::Not: return integers(Equal);  // a missing second operand is kZero
    case ExprKind::Ne: return integers(NotEqual);
    case ExprKind::BitAnd: return And;
    case ExprKind::BitOr: return Or;
    case ExprKind::BitXor: return Xor;
    default: return Evaluate;
  }
}

/// Whether a conversion leaves a register as it is.
bool keeps_register(DType from, DType to) {
  if (from == to) return true;
  if (is_float(from) || !is_integer(to)) return false;
  const bool widens = size_of(to) > size_of(from) && (is_signed_integer(to) || !is_signed_integer(from));
  return widens || size_of(to) == 8 || from == DType::Bool;
}

class Compiler {
 public:
  Compiler(const ir::Kernel& kernel, std::vector<Place>& places)
      : kernel_(kernel), places_(places), variables_(kernel.variables.size()) {}

  CoreCode compile(const ir::Block& body) && {
    tainted_ = find_tainted(body);
    constant(0);
    const auto argument = [&](ir::VarId var) { code_.arguments.emplace_back(var, declare(var).reg); };
    std::for_each(kernel_.symbols.begin(), kernel_.symbols.end(), argument);
    for (const ir::Param& param : kernel_.params) {
      if (const auto* var = std::get_if<ir::VarId>(&param)) {
        argument(*var);
      } else {
        tensors_.emplace(std::get<ir::BufferId>(param), static_cast<int>(tensors_.size()));
      }
    }
    code_.block = declare(kernel_.block_var).reg;
    code_.subblock = declare(kernel_.subblock_var).reg;
    block(body);
    emit({Opcode::Stop});
    return std::move(code_);
  }

 private:
  // Registers and steps.

  Reg fresh(uint64_t initial = 0) {
    code_.registers.push_back(initial);
    depths_.push_back(depth_);
    return code_.registers.size() - 1;
  }

  Reg constant(uint64_t value) {
    const auto [entry, is_new] = constants_.try_emplace(value);
    if (is_new) depths_[entry->second = fresh(value)] = 0;
    return entry->second;
  }

  Value& variable(ir::VarId var) { return variables_[static_cast<size_t>(var)]; }
  Value declare(ir::VarId var) {
    const Value own{fresh(), tainted_.contains(var) ? fresh() : kZero};
    if (kernel_[var].is_mutable) {
      assigned_.insert({own.reg, own.taint});
      depths_[own.reg] = kAnyDepth;
    }
    return variable(var) = own;
  }

  uint32_t here() const { return code_.steps.size(); }
  uint32_t emit(const Step& step) {
    code_.steps.push_back(step);
    return here() - 1;
  }
  /// Makes an earlier jump come here.
  void land(uint32_t jump) { code_.steps[jump].c = here(); }

  Reg compute(Step step) {
    step.dst = fresh();
    emit(step);
    return step.dst;
  }

  /// A step that the chip would run too, unless it gives the same on every trip of the loop around it.
  Reg compute_on_chip(Step step) {
    const int depth = std::min(depth_, std::max({depths_[step.a], depths_[step.b], depths_[step.c]}));
    step.operations = depth == depth_ ? 1 : 0;
    const Reg result = compute(step);
    depths_[result] = depth;
    return result;
  }

  Reg pick(Reg test, Reg yes, Reg no) { return yes == no ? yes : compute({Opcode::Pick, kZero, test, yes, no}); }
  Reg merge_taints(Reg a, Reg b) { return a == kZero ? b : b == kZero ? a : pick(a, a, b); }

  void move(Value to, Value from) {
    emit({Opcode::Move, to.reg, from.reg});
    if (to.taint != kZero) emit({Opcode::Move, to.taint, from.taint});
  }

  /// A register that no later Assign changes.
  Reg snapshot(Reg reg) { return reg != kZero && assigned_.contains(reg) ? compute({Opcode::Move, kZero, reg}) : reg; }

  uint32_t place(std::span<const ir::Element> operands = {}) {
    Place& it = places_.emplace_back(Place{.info = {.loc = loc_}});
    const size_t first = loops_.size() - std::min(loops_.size(), it.trips.size());
    for (size_t i = first; i < loops_.size(); ++i) {
      it.trips[i - first] = variable(loops_[i]).reg;
      it.info.loop_names.push_back(kernel_[loops_[i]].name);
    }
    for (size_t i = 0; i < operands.size(); ++i) it.info.operand_names[i] = kernel_[operands[i].buffer].name;
    return places_.size() - 1;
  }

  Reg defined(Value value, Use use, std::optional<uint32_t> where = std::nullopt) {
    if (value.taint != kZero) {
      emit({Opcode::Check, kZero, value.taint, constant(where ? *where : place()), static_cast<uint32_t>(use)});
    }
    return value.reg;
  }

  // Expressions.

  Value value(const Expr& expr) {
    switch (expr.kind()) {
      case ExprKind::Const: return {constant(to_register(expr.dtype(), expr->bits))};
      case ExprKind::Var: return variable(expr->var);
      case ExprKind::Load: return load(expr);
      case ExprKind::Cast: return convert(expr[0], expr.dtype());
      case ExprKind::Bitcast: return reinterpret(value(expr[0]), expr.dtype());
      case ExprKind::And:
      case ExprKind::Or: return logical(expr);
      case ExprKind::Select: return select(value(expr[0]), expr[1], expr[2]);
      default: return arithmetic(expr);
    }
  }

  Value arithmetic(const Expr& expr) {
    Value a = value(expr[0]);
    Value b = expr->args.size() > 1 ? value(expr[1]) : Value{};
    const Reg taint = merge_taints(a.taint, b.taint);
    ExprKind kind = expr.kind();
    if (kind == ExprKind::Gt || kind == ExprKind::Ge) {
      kind = kind == ExprKind::Gt ? ExprKind::Lt : ExprKind::Le;
      std::swap(a, b);
    }
    return {operate(kind, expr[0].dtype(), a.reg, b.reg), taint};
  }

  Reg operate(ExprKind kind, DType dtype, Reg a, Reg b) {
    return compute_on_chip(
        {opcode_for(kind, dtype), kZero, a, b, 0, kind, dtype, is_comparison(kind) ? DType::Bool : dtype});
  }

  Value convert(const Expr& expr, DType to) {
    const Value from = value(expr);
    if (keeps_register(expr.dtype(), to)) return from;
    const Opcode opcode = to == DType::I32 && !is_float(expr.dtype()) ? Opcode::Narrow32 : Opcode::Convert;
    return {compute_on_chip({.opcode = opcode, .a = from.reg, .dtype = expr.dtype(), .result = to}), from.taint};
  }

  Value reinterpret(Value from, DType to) {
    return {compute({.opcode = Opcode::Reinterpret, .a = from.reg, .result = to}), from.taint};
  }

  Value logical(const Expr& expr) {
    const bool is_and = expr.kind() == ExprKind::And;
    const Value a = value(expr[0]);
    if (ir::has_load(expr[1])) {
      const Expr decided = ir::constant(DType::Bool, is_and ? 0 : 1);
      return select(a, is_and ? expr[1] : decided, is_and ? decided : expr[1]);
    }
    const Value b = value(expr[1]);
    // A defined side that decides the result masks the other, as `i < n` guards a junk lane in `x[i] > 0 && i < n`.
    const auto unless_decided_by = [&](Value side, Reg taint) {
      if (taint == kZero) return kZero;
      const Reg if_defined = is_and ? pick(side.reg, taint, kZero) : pick(side.reg, kZero, taint);
      return side.taint == kZero ? if_defined : pick(side.taint, taint, if_defined);
    };
    const Reg from_a = unless_decided_by(b, a.taint);
    const Reg taint = merge_taints(from_a, unless_decided_by(a, b.taint));
    return {compute_on_chip({is_and ? Opcode::And : Opcode::Or, kZero, a.reg, b.reg}), taint};
  }

  /// Only a Load has effects, so without one both sides are computed, and no jump is needed.
  Value select(Value test, const Expr& yes, const Expr& no) {
    if (!ir::has_load(yes) && !ir::has_load(no)) {
      const Value a = value(yes);
      const Value b = value(no);
      const Reg chosen = compute_on_chip({Opcode::Pick, kZero, test.reg, a.reg, b.reg});
      return {chosen, merge_taints(test.taint, pick(test.reg, a.taint, b.taint))};
    }
    const Value result{fresh(), fresh()};
    if (test.taint != kZero) emit({Opcode::Steer, kZero, test.taint});
    const uint32_t to_no = emit({Opcode::JumpUnless, kZero, test.reg});
    move(result, value(yes));
    const uint32_t to_end = emit({Opcode::Jump});
    land(to_no);
    move(result, value(no));
    land(to_end);
    return {result.reg, merge_taints(test.taint, result.taint)};
  }

  Value load(const Expr& expr) {
    const ir::Element source{expr->buffer, expr->args};
    const uint32_t index = add(start_template(Op::GetValue, {&source, 1}));
    const Value result{fresh(), fresh()};
    emit({.opcode = Opcode::Load, .dst = result.reg, .c = index, .result = expr.dtype()});
    return result;
  }

  // Instructions.

  uint32_t add(Template it) {
    code_.templates.push_back(std::move(it));
    return code_.templates.size() - 1;
  }

  Template start_template(Op op, std::span<const ir::Element> operands) {
    Template it{make_instruction(op)};
    const uint32_t site = place(operands);
    it.instruction.site = site;
    for (int i = 0; i < std::ssize(operands); ++i) {
      const ir::BufferId root = kernel_.root(operands[i].buffer);
      const Expr& index = operands[i].indices[0];
      Operand& operand = it.instruction.operands[i];
      operand = {kernel_.mem(root), kernel_[operands[i].buffer].dtype};
      operand.bypasses_l2 = kernel_[root].bypasses_l2;
      const int tensor = operand.mem == Mem::GM ? tensors_.at(root) : -1;
      if (tensor < 0) {
        operand.buffer_begin = *kernel_[root].address;
        operand.buffer_end = operand.buffer_begin + kernel_.storage_bytes(root);
      }
      if (tensor < 0 && index.as_int()) {
        operand.address = element_address(operand, *index.as_int());
      } else {
        it.operands.push_back({i, tensor, defined(value(index), Use::Address, site)});
      }
    }
    return it;
  }

  void issue(Op op, std::span<const ir::Element> operands, std::span<const Expr> fields) {
    Template it = start_template(op, operands);
    Reg taint = kZero;
    for (int i = 0; i < std::ssize(fields); ++i) {
      const Expr& field = fields[i];
      if (!field.defined()) continue;
      const bool is_scalar = spec_of(op).fields[i].kind == FieldKind::Scalar;
      if (field.kind() == ExprKind::Const) {
        it.instruction.fields[i] = is_scalar ? field->bits : to_register(field.dtype(), field->bits);
      } else if (is_scalar) {
        const Value scalar = value(field);
        const Reg mask = constant(to_bits(field.dtype(), ~uint64_t{0}));
        const bool extended = is_signed_integer(field.dtype());
        it.fields.push_back({i, extended ? compute({Opcode::And, kZero, scalar.reg, mask}) : scalar.reg});
        taint = scalar.taint;
      } else {
        it.fields.push_back({i, defined(value(field), Use::Field, it.instruction.site)});
      }
    }
    emit({.opcode = Opcode::Issue, .a = taint, .c = add(std::move(it))});
  }

  // Statements.

  void block(const ir::Block& body) {
    for (const ir::Stmt& stmt : body) {
      loc_ = stmt.loc.known() ? stmt.loc : kernel_.loc;
      std::visit([&](const auto& node) { statement(node); }, stmt.node);
    }
  }

  void statement(const ir::Let& let) {
    const Value initial = value(let.value);
    if (kernel_[let.var].is_mutable) {
      move(declare(let.var), initial);
    } else {
      variable(let.var) = {snapshot(initial.reg), snapshot(initial.taint)};
    }
  }

  void statement(const ir::Assign& assign) { move(variable(assign.var), value(assign.value)); }
  void statement(const ir::Store& store) { issue(Op::SetValue, {&store.target, 1}, {&store.value, 1}); }
  void statement(const ir::Instr& instr) { issue(instr.op, instr.operands, instr.fields); }

  uint32_t jump_unless(const Expr& condition) {
    return emit({Opcode::JumpUnless, kZero, defined(value(condition), Use::Branch)});
  }

  void statement(const ir::If& branch) {
    uint32_t pending = jump_unless(branch.condition);
    block(branch.then_body);
    if (!branch.else_body.empty()) {
      const uint32_t to_end = emit({Opcode::Jump});
      land(pending);
      pending = to_end;
      block(branch.else_body);
    }
    land(pending);
  }

  void statement(const ir::For& loop) {
    const ir::Variable& var = kernel_[loop.var];
    const uint32_t site = place();
    const Reg begin = defined(convert(loop.begin, var.dtype), Use::LoopBound, site);
    const Reg end = snapshot(defined(convert(loop.end, var.dtype), Use::LoopBound, site));
    std::optional<uint32_t> skip;
    const auto is_constant = [&](const Expr& bound) { return bound.as_int() && bound.dtype() == var.dtype; };
    if (!is_constant(loop.begin) || !is_constant(loop.end) || *loop.begin.as_int() < 0 ||
        *loop.begin.as_int() >= *loop.end.as_int()) {
      skip = emit({Opcode::JumpUnless, kZero, operate(ExprKind::Lt, var.dtype, begin, end)});
    }
    ++depth_;
    const Reg counter = compute({Opcode::Move, kZero, begin});
    variable(loop.var) = {counter};
    const uint32_t top = here();
    if (!var.is_hidden) loops_.push_back(loop.var);
    block(loop.body);
    if (!var.is_hidden) loops_.pop_back();
    emit({.opcode = Opcode::NextTrip, .dst = counter, .a = end, .b = constant(site), .c = top, .operations = 1});
    --depth_;
    if (skip) land(*skip);
  }

  void statement(const ir::While& loop) {
    const uint32_t site = place();
    const uint32_t top = here();
    ++depth_;
    const uint32_t leave = jump_unless(loop.condition);
    block(loop.body);
    --depth_;
    emit({Opcode::Repeat, kZero, kZero, constant(site), top});
    land(leave);
  }

  void statement(const ir::Print& print) {
    Message message{print.format};
    for (const Expr& arg : print.args) message.args.emplace_back(arg.dtype(), value(arg).reg);
    code_.messages.push_back(std::move(message));
    emit({.opcode = Opcode::Print, .c = static_cast<uint32_t>(code_.messages.size() - 1)});
  }

  /// OnCore, Map and Tile.
  template <typename Node>
  void statement(const Node&) {
    JUMAR_FAIL("a statement that instruction IR does not have, at line ", loc_.line);
  }

  const ir::Kernel& kernel_;
  std::vector<Place>& places_;
  CoreCode code_;
  std::vector<Value> variables_;
  std::set<ir::VarId> tainted_;
  std::set<Reg> assigned_;  ///< The registers of mutable variables.
  std::map<uint64_t, Reg> constants_;
  std::map<ir::BufferId, int> tensors_;
  std::vector<ir::VarId> loops_;  ///< Those around the statement in hand that the user wrote.
  static constexpr int kAnyDepth = std::numeric_limits<int>::max();
  int depth_ = 0;            ///< How many loops are around the statement in hand.
  std::vector<int> depths_;  ///< By register: that of the innermost loop in which it changes.
  SourceLoc loc_;
};

}  // namespace

CoreCode compile_core(const ir::Kernel& kernel, const ir::Block& body, std::vector<Place>& places) {
  return Compiler(kernel, places).compile(body);
}

}  // namespace jumar::exec
