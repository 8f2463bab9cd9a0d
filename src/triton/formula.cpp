#include "triton/formula.h"

#include <utility>

namespace jumar::triton {

Formula::Formula(const Value& value) : steps_([value](Trace&) { return value; }) {}

Formula::Formula(double number) : Formula(Value{{}, ir::float_constant(DType::F32, number), {}, true}) {}

Value Formula::literal(int64_t number) {
  const DType dtype = std::in_range<int32_t>(number)    ? DType::I32
                      : std::in_range<uint32_t>(number) ? DType::U32
                                                        : DType::I64;
  return {{}, ir::constant(dtype, number), {}, true};
}

Formula applied(std::string_view operation, const Formula& x) {
  return Formula([=](Trace& trace) { return unary(trace, operation, compute(trace, x)); });
}

Formula applied(std::string_view operation, const Formula& a, const Formula& b) {
  return Formula([=](Trace& trace) {
    Value left = compute(trace, a);
    return binary(trace, operation, std::move(left), compute(trace, b));
  });
}

Formula where(const Formula& condition, const Formula& a, const Formula& b) {
  return Formula([=](Trace& trace) {
    const Value test = compute(trace, condition);
    const Value chosen = compute(trace, a);
    return where(trace, test, chosen, compute(trace, b));
  });
}

Formula as(DType dtype, const Formula& x) {
  return Formula([=](Trace& trace) { return convert(trace, compute(trace, x), dtype); });
}

Formula bits_as(DType dtype, const Formula& x) {
  return Formula([=](Trace& trace) { return convert(trace, compute(trace, x), dtype, {.is_bitcast = true}); });
}

}  // namespace jumar::triton
