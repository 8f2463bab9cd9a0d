/// The value of one element of a stage, as an expression of its axes.
#pragma once

#include <deque>
#include <set>

#include "plan/graph.h"

namespace jumar::plan {

using TermId = int;
using AxisSet = std::set<int>;

struct Term {
  enum Kind : uint8_t { Load, Constant, Coordinate, Operation, Reduction, Scan };
  Kind kind;
  Type type;
  std::string name;  ///< The operation, or a Constant's literal.
  std::vector<TermId> args;
  int tensor = -1;  ///< That a Load reads.
  Position at;      ///< Of a Load, in canonical form.
  Index index;      ///< A Coordinate, or a Constant without a literal. Its Values are terms, as are those in `at`.
  AxisSet over;     ///< What a Reduction or a Scan runs along.
  AxisSet axes;     ///< What the value depends on.
};

/// Equal terms are one term.
class Terms {
 public:
  const Term& operator[](TermId id) const { return terms_[id]; }
  TermId add(Term term);

  TermId literal(DType dtype, std::string text);
  /// Computes in float32, int32, int64 or bool, whatever the operands are stored as.
  TermId apply(const std::string& operation, std::vector<TermId> args);
  TermId convert(TermId id, Type to);
  TermId widened(TermId id);

  AxisSet axes_of(const Index& index) const;
  /// Its operands, and the terms that its indices read.
  std::vector<TermId> children(TermId id) const;
  /// Each term that `roots` need, once, after its children.
  std::vector<TermId> reachable(const std::vector<TermId>& roots) const;

  /// A reduction along a replaced axis runs along the axes of its replacement. `done` is shared by one substitution.
  TermId substitute(TermId id, const std::map<int, Index>& axes, std::map<TermId, TermId>& done);

 private:
  std::deque<Term> terms_;
  std::map<std::string, TermId> known_;
};

/// The dtype that values stored as `dtype` are computed in.
DType computed_as(DType dtype);

}  // namespace jumar::plan
