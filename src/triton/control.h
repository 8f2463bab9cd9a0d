/// Branches and loops at run time, and the values that pass through them.
#pragma once

#include "triton/trace.h"

namespace jumar::triton {

/// What the user calls some values, for messages.
using Names = std::vector<std::string>;

/// What is traced from its construction is the first arm, and after `otherwise` the second.
class Branch {
 public:
  Branch(Trace& trace, const Value& condition);
  void otherwise();
  /// Ends the branch, and gives for each pair the value of the arm that was taken.
  Values merge(const Values& first, const Values& second, const Names& names);

 private:
  Value merge_values(Value a, Value b, const std::string& name);
  std::optional<ir::Expr> merge_formulas(const ir::Expr& a, const ir::Expr& b);
  ir::Expr merge_scalars(const ir::Expr& a, const ir::Expr& b);

  Trace& trace_;
  const SourceLoc loc_;
  const ir::Expr condition_;
  Trace::Mark before_;
  std::array<ir::Block, 2> arms_;
  bool is_pure_ = false;
};

/// A loop's body is traced between `enter` and `leave`, again and again until the two agree. Each value is first taken
/// to stay as it is, and then given the simplest form that the body keeps: `pointers += step` stays a formula.
class Loop {
 public:
  Loop(Trace& trace, const Values& initial, Names names);

  /// Makes it a `for` over a range. Otherwise it is a `while`, whose body starts with its test.
  void count(std::string name, const Value& begin, const Value& end, const Value& step, int stages);
  /// The values at the start of a trip.
  Values enter();
  Value index() const { return {{}, index_}; }
  void go_on_if(const Value& condition);
  /// Takes the values at the end of a trip. Gives those after the loop, or none if the body must be traced again.
  std::optional<Values> leave(const Values& next);

 private:
  enum class Form : uint8_t {
    Same,
    Stepped,  ///< `initial + trip * step`
    Shifted,  ///< `initial + variable`
    Held,     ///< In a variable or a buffer.
  };
  struct Carried {
    Value initial;
    Form form = Form::Same;
    ir::Expr step;
    ir::Expr variable;
    ir::Region region;
    Value entering;
  };

  void declare(Carried& carried, const std::string& name);
  Value value_at(const Carried& carried, const ir::Expr& trip);
  /// How far a trip moves all of a value's elements, if it does just that.
  std::optional<ir::Expr> shift_of(const Carried& carried, const Value& next) const;
  /// False if it had to change `carried`.
  bool agrees(Carried& carried, Value& next, const std::string& name);
  void hand_over(const Values& next);

  Trace& trace_;
  const SourceLoc loc_;
  const Names names_;
  std::vector<Carried> carried_;
  Trace::Mark before_{};

  std::optional<ir::For> counted_;
  std::string index_name_;
  ir::Expr begin_, step_, trips_, index_;
  ir::Expr going_;  ///< Of a `while`.
};

}  // namespace jumar::triton
