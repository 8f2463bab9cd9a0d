#include "triton/control.h"

#include <algorithm>

#include "ir/queries.h"
#include "ir/walk.h"
#include "support/text.h"
#include "triton/operations.h"

namespace jumar::triton {

using namespace ir;
using passes::Linear;

namespace {

Expr test_of(Trace& trace, const Value& condition) {
  if (condition.tensor || element_count(condition.shape) != 1) {
    refuse(Code::BadArgument, cat("a condition must be a scalar, and this has the shape ", show(condition.shape)),
           "choose element by element with `tl.where`, or reduce it first");
  }
  return trace.bind(cast(DType::Bool, condition.element));
}

Expr declare_variable(Trace& trace, const std::string& name, const Expr& value) {
  const VarId var =
      trace.kernel.add(Variable{.name = name, .dtype = value.dtype(), .is_mutable = true, .is_hidden = true});
  trace.writer().emit(Let{var, value});
  return trace.kernel.read(var);
}

std::string type_of(const Trace& trace, const Value& value) {
  const std::string shape = value.shape.empty() ? "" : show(value.shape);
  if (value.tensor) return cat("pointer", shape, " into `", trace.kernel[*value.tensor].name, '`');
  return cat(value.dtype(), shape);
}

/// Gives two values that meet one type. As Triton's own rules are stricter, this only has to be harmless.
void unify(Trace& trace, Value& a, Value& b, const std::string& name) {
  if (a.tensor && b.tensor && a.tensor != b.tensor) {
    refuse(Code::NotImplemented,
           cat("Jumar cannot choose at run time whether `", name, "` is a ", type_of(trace, a), " or a ",
               type_of(trace, b)),
           "access each tensor in a branch of its own, or choose the pointer anew in each trip");
  }
  const bool shapes_agree = a.shape == b.shape || element_count(a.shape) == 1 || element_count(b.shape) == 1;
  if (a.tensor != b.tensor || !shapes_agree) {
    refuse(Code::InvalidKernel,
           cat('`', name, "` is ", type_of(trace, a), " on one path and ", type_of(trace, b), " on another"),
           "give it one type and shape on both");
  }
  const Shape shape = common_shape(a.shape, b.shape);
  for (Value* value : {&a, &b}) value->is_literal = value->is_constant() && value->shape.empty();
  const DType dtype = common_dtype(a, b);
  for (Value* value : {&a, &b}) {
    value->element = cast(dtype, value->element);
    value->is_literal = false;
    *value = broadcast(trace, *value, shape);
  }
}

/// An index as the part that varies over the block, and the rest.
std::pair<Expr, Expr> split_index(const Trace& trace, const Expr& index) {
  const Linear sum = passes::linearize_index(index);
  Linear varying;
  Linear uniform{.constant = sum.constant};
  for (const auto& [atom, factor] : sum.terms) (trace.varies(atom) ? varying : uniform).add(atom, factor);
  return {varying.to_expr(index.dtype()), uniform.to_expr(index.dtype())};
}

bool is_pure(const Kernel& kernel, const Block& block) {
  return std::ranges::all_of(block, [&](const Stmt& stmt) {
    const Let* let = stmt.as<Let>();
    return let != nullptr && !is_float(let->value.dtype()) && is_stable(kernel, let->value);
  });
}

}  // namespace

Branch::Branch(Trace& trace, const Value& condition)
    : trace_(trace), loc_(trace.loc), condition_(test_of(trace, condition)), before_(trace.mark()) {
  trace_.open();
}

void Branch::otherwise() {
  arms_[0] = trace_.close();
  trace_.open();
}

Values Branch::merge(const Values& first, const Values& second, const Names& names) {
  arms_[1] = trace_.close();
  trace_.loc = loc_;
  // Arms that only compute indices both run, and then the range analysis can see through the choice.
  is_pure_ = is_pure(trace_.kernel, arms_[0]) && is_pure(trace_.kernel, arms_[1]);
  if (is_pure_) {
    for (Block& arm : arms_) trace_.writer().append(std::exchange(arm, {}));
    before_ = trace_.mark();
  }
  Values merged;
  for (size_t i = 0; i < first.size(); ++i) merged.push_back(merge_values(first[i], second[i], names[i]));
  if (!arms_[0].empty() || !arms_[1].empty())
    trace_.writer().emit(If{condition_, std::move(arms_[0]), std::move(arms_[1])});
  for (Value& value : merged) {
    value.element = rewrite(value.element, [&](const Expr& e) {
      return e.kind() == ExprKind::Var && trace_.kernel[e->var].is_mutable ? trace_.bind(e) : e;
    });
    value = trace_.settle(value);
  }
  return merged;
}

Value Branch::merge_values(Value a, Value b, const std::string& name) {
  unify(trace_, a, b, name);
  if (const std::optional<Expr> formula = merge_formulas(a.element, b.element)) return {a.shape, *formula, a.tensor};
  const Axes axes = long_axes(a.shape);
  auto [region, result] = trace_.allocate(a.shape, axes, a.dtype());
  for (size_t arm = 0; arm < 2; ++arm) {
    trace_.open(std::move(arms_[arm]));
    trace_.write(region, axes, arm == 0 ? a : b);
    arms_[arm] = trace_.close();
  }
  result.tensor = a.tensor;
  return result;
}

/// One formula for both, if they differ only in scalars.
std::optional<Expr> Branch::merge_formulas(const Expr& a, const Expr& b) {
  if (a == b && trace_.is_older(a, before_)) return a;
  if (a.dtype() != b.dtype()) return std::nullopt;
  if (!trace_.varies(a) && !trace_.varies(b)) return merge_scalars(a, b);
  if (passes::is_index_type(a.dtype())) {
    const auto [varying, uniform] = split_index(trace_, a);
    const auto [other_varying, other_uniform] = split_index(trace_, b);
    if (varying == other_varying && trace_.is_older(varying, before_))
      return varying + merge_scalars(uniform, other_uniform);
  }
  if (a.kind() != b.kind() || a.kind() <= ExprKind::Load || a->rounding != b->rounding) return std::nullopt;
  Exprs args;
  for (size_t i = 0; i < a->args.size(); ++i) {
    const std::optional<Expr> arg = merge_formulas(a[i], b[i]);
    if (!arg) return std::nullopt;
    args.push_back(*arg);
  }
  return with_args(a, std::move(args));
}

Expr Branch::merge_scalars(const Expr& a, const Expr& b) {
  if (trace_.is_older(a, before_) && trace_.is_older(b, before_))
    return a == b ? a : trace_.bind(select(condition_, a, b));
  Expr variable = declare_variable(trace_, "chosen", constant(a.dtype(), 0));
  arms_[0].push_back({Assign{variable->var, a}, loc_});
  arms_[1].push_back({Assign{variable->var, b}, loc_});
  return variable;
}

Loop::Loop(Trace& trace, const Values& initial, Names names)
    : trace_(trace), loc_(trace.loc), names_(std::move(names)) {
  for (const Value& value : initial) carried_.push_back({value});
}

void Loop::count(std::string name, const Value& begin, const Value& end, const Value& step, int stages) {
  DType dtype = DType::I32;
  for (const Value* bound : {&begin, &end, &step}) {
    if (bound->tensor || element_count(bound->shape) != 1 || is_float(bound->dtype())) {
      refuse(Code::BadArgument, cat("the bounds of a loop must be integer scalars, not ", type_of(trace_, *bound)),
             "divide with `//` or `tl.cdiv`, and convert with `.to(tl.int32)`");
    }
    if (size_of(bound->dtype()) == 8) dtype = DType::I64;
  }
  if (step.is_zero()) refuse(Code::BadArgument, "the step of a loop cannot be 0", "give it another");
  begin_ = cast(dtype, begin.element);
  step_ = cast(dtype, step.element);
  const Expr last = cast(dtype, end.element);
  const Expr upwards = (last - begin_ + step_ - 1) / step_;
  const Expr downwards = (last - begin_ + step_ + 1) / step_;
  trips_ = trace_.bind(max(step_.is(1) ? last - begin_ : select(less(0, step_), upwards, downwards), 0));
  index_name_ = std::move(name);
  counted_ = For{.begin = step_.is(1) ? begin_ : constant(dtype, 0),
                 .end = step_.is(1) ? last : trips_,
                 .kind = stages > 1 ? LoopKind::Pipelined : LoopKind::Serial,
                 .stages = stages > 1 ? stages : 0};
}

void Loop::declare(Carried& carried, const std::string& name) {
  const Value& initial = carried.initial;
  const Axes axes = long_axes(initial.shape);
  if (carried.form == Form::Shifted) carried.variable = declare_variable(trace_, "shift", constant(initial.dtype(), 0));
  if (carried.form != Form::Held) return;
  if (axes.empty()) {
    carried.variable = declare_variable(trace_, "carried", initial.element);
    return;
  }
  std::tie(carried.region, carried.entering) = trace_.allocate(initial.shape, axes, initial.dtype());
  carried.entering.tensor = initial.tensor;
  carried.variable = {};
  trace_.name(carried.entering, name);
  trace_.carried.insert(carried.region.buffer);
  trace_.write(carried.region, axes, initial);
}

Value Loop::value_at(const Carried& carried, const Expr& trip) {
  Value value = carried.initial;
  switch (carried.form) {
    case Form::Same: break;
    case Form::Stepped: value.element = value.element + cast(value.dtype(), trip) * carried.step; break;
    case Form::Shifted: value.element = value.element + trace_.bind(carried.variable); break;
    case Form::Held:
      value.element = carried.variable.defined() ? trace_.bind(carried.variable) : carried.entering.element;
      break;
  }
  return value;
}

Values Loop::enter() {
  trace_.loc = loc_;
  before_ = trace_.mark();
  trace_.open();
  for (size_t i = 0; i < carried_.size(); ++i) declare(carried_[i], names_[i]);
  Expr trip;
  if (counted_) {
    counted_->var =
        trace_.kernel.add(Variable{.name = index_name_, .dtype = begin_.dtype(), .is_hidden = !step_.is(1)});
    trace_.bounds.declare_loop(counted_->var, counted_->begin, counted_->end);
    const Expr counter = trace_.kernel.read(counted_->var);
    trip = counter - counted_->begin;
    index_ = step_.is(1) ? counter : begin_ + counter * step_;
  } else {
    going_ = declare_variable(trace_, "going", constant(DType::Bool, 1));
  }
  trace_.open();
  Values values;
  for (Carried& carried : carried_) values.push_back(carried.entering = value_at(carried, trip));
  return values;
}

void Loop::go_on_if(const Value& condition) {
  const Expr test = test_of(trace_, condition);
  trace_.writer().emit(Assign{going_->var, test});
  trace_.open();
}

std::optional<Expr> Loop::shift_of(const Carried& carried, const Value& next) const {
  if (!passes::is_index_type(next.dtype())) return std::nullopt;
  const auto terms_of = [&](const Expr& index) { return passes::linearize_index(trace_.unfolded(index, before_)); };
  Linear difference = terms_of(next.element);
  difference.add(terms_of(carried.entering.element), -1);
  const Expr shift = difference.to_expr(next.dtype());
  return trace_.varies(shift) ? std::nullopt : std::optional(shift);
}

bool Loop::agrees(Carried& carried, Value& next, const std::string& name) {
  Value initial = carried.initial;
  // Only the first value may count as a constant here: a later one could still turn out to change.
  if (initial.dtype() != next.dtype() || initial.shape != next.shape || initial.tensor != next.tensor) {
    if (carried.form != Form::Same) initial = carried.entering;
    unify(trace_, initial, next, name);
    if (initial.dtype() != carried.initial.dtype() || initial.shape != carried.initial.shape) {
      carried.initial.element = cast(initial.dtype(), carried.initial.element);
      carried.initial = broadcast(trace_, carried.initial, initial.shape);
      carried.form = Form::Held;
      return false;
    }
  }
  const std::optional<Expr> shift = shift_of(carried, next);
  Form form = Form::Held;
  if (carried.form == Form::Same && (next.element == carried.entering.element || (shift && shift->is(0)))) {
    form = Form::Same;
  } else if (shift && counted_ && trace_.is_older(*shift, before_) &&
             (carried.form == Form::Same || *shift == carried.step)) {
    form = Form::Stepped;
    carried.step = *shift;
  } else if (shift && element_count(next.shape) > 1) {
    form = Form::Shifted;
  }
  if (form <= carried.form) return true;
  carried.form = form;
  return false;
}

/// All the new values are computed before any old one is overwritten.
void Loop::hand_over(const Values& next) {
  std::vector<std::pair<size_t, Value>> blocks;
  for (size_t i = 0; i < carried_.size(); ++i) {
    const Carried& carried = carried_[i];
    if (carried.form == Form::Shifted) {
      trace_.writer().emit(Assign{carried.variable->var, carried.variable + *shift_of(carried, next[i])});
    } else if (carried.form == Form::Held && carried.variable.defined()) {
      trace_.writer().emit(Assign{carried.variable->var, next[i].element});
    } else if (carried.form == Form::Held) {
      const Axes axes = long_axes(next[i].shape);
      const auto [region, copy] = trace_.allocate(next[i].shape, axes, next[i].dtype());
      trace_.write(region, axes, next[i]);
      blocks.emplace_back(i, copy);
    }
  }
  for (const auto& [i, copy] : blocks) trace_.write(carried_[i].region, long_axes(copy.shape), copy);
}

std::optional<Values> Loop::leave(const Values& next) {
  trace_.loc = loc_;
  Values values = next;
  bool is_settled = true;
  for (size_t i = 0; i < carried_.size(); ++i) is_settled &= agrees(carried_[i], values[i], names_[i]);
  if (is_settled) hand_over(values);

  Block body = trace_.close();
  if (counted_) {
    For loop = *counted_;
    loop.body = std::move(body);
    trace_.writer().emit(std::move(loop));
  } else {
    trace_.writer().emit(If{going_, std::move(body)});
    body = trace_.close();
    trace_.writer().emit(While{going_, std::move(body)});
  }
  Block whole = trace_.close();
  if (!is_settled) {
    trace_.slow_paths.resize(before_.slow_paths);
    return std::nullopt;
  }
  trace_.writer().append(std::move(whole));
  for (size_t i = 0; i < carried_.size(); ++i) {
    trace_.carried.erase(carried_[i].region.buffer);
    values[i] = value_at(carried_[i], trips_);
  }
  return values;
}

}  // namespace jumar::triton
