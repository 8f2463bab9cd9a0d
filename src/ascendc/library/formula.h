/// Expressions over tiles in UB. A high-level call writes its mathematics as a Formula, which a Workspace turns into
/// vector instructions, a piece at a time, in whatever temporary memory the kernel has left.
#pragma once

#include <array>
#include <vector>

#include "ascendc/library/issuer.h"
#include "jumar/library/calls.h"

namespace jumar::library {

/// Rows of elements that start at whole blocks.
struct Tile {
  Place place{};
  int64_t row_bytes = 0;  ///< From row to row. With 0, every row is the first.
  bool per_row = false;   ///< A row is one block of equal elements, which stands for all its columns.

  static Tile rows(const Place& place, int64_t stride) { return {place, stride * size_of(dtype_of(place))}; }
  static Tile blocks(const Place& place) { return {place, kBlockBytes, true}; }
  Tile from_row(int64_t row) const { return {moved(place, row * row_bytes), row_bytes, per_row}; }
};

struct Extent {
  int64_t rows, columns;
};

class Formula;

/// One element of each lane. Arithmetic with a plain number takes that number in the value's own dtype.
struct Value {
  Formula* formula;
  int node;
  DType dtype;
};
/// One bit of each lane.
struct Condition {
  Value bits;
};

class Formula {
 public:
  struct Node {
    Op op;
    DType dtype;
    std::vector<Value> sources;
    int64_t scalar = 0, mode = 0;
    bool is_input = false;
    Tile tile;  ///< Of an input, and the table of a Gather.
  };

  /// The elements as they are stored.
  Value raw(const Tile& tile);
  /// The same as float32.
  Value input(const Tile& tile);
  Value constant(double value, DType dtype = DType::F32);
  /// The number of each lane's column.
  Value column(DType dtype = DType::F32);
  /// The elements of `table` that a float32 `index` names. A formula with this has one row.
  Value gather(const Place& table, Value index);
  Value add(Node node);

  const std::vector<Node>& nodes() const { return nodes_; }

 private:
  std::vector<Node> nodes_;
};

/// As an instruction holds a scalar of that dtype.
int64_t bits_of(double value, DType dtype);

Value apply(Op op, Value a);
Value apply(Op op, Value a, Value b);
Value apply(Op op, Value a, double b);
/// The same bits.
Value view(Value a, DType dtype);
/// To nearest, and through as many dtypes as the chip needs.
Value convert(Value a, DType dtype);
Value whole(Value a, Rounding rounding);

Condition compare(Value a, CompareMode mode, Value b);
Condition compare(Value a, CompareMode mode, double b);
Value select(Condition condition, Value yes, Value no);
Value select(Condition condition, Value yes, double no);

// clang-format off
inline Value operator+(Value a, Value b) { return apply(Op::Add, a, b); }
inline Value operator-(Value a, Value b) { return apply(Op::Sub, a, b); }
inline Value operator*(Value a, Value b) { return apply(Op::Mul, a, b); }
inline Value operator/(Value a, Value b) { return apply(Op::Div, a, b); }
inline Value operator+(Value a, double b) { return apply(Op::Adds, a, b); }
inline Value operator*(Value a, double b) { return apply(Op::Muls, a, b); }
inline Value operator-(Value a) { return a * -1; }
inline Value operator-(Value a, double b) { return a + -b; }
inline Value operator-(double a, Value b) { return -b + a; }
inline Value operator/(double a, Value b) { return b.formula->constant(a) / b; }
inline Value abs(Value a) { return apply(Op::Abs, a); }
inline Value exp(Value a) { return apply(Op::Exp, a); }
inline Value ln(Value a) { return apply(Op::Ln, a); }
inline Value sqrt(Value a) { return apply(Op::Sqrt, a); }
inline Value min(Value a, double b) { return apply(Op::Mins, a, b); }
inline Value max(Value a, double b) { return apply(Op::Maxs, a, b); }
inline Value floor(Value a) { return whole(a, Rounding::Floor); }
inline Value rint(Value a) { return whole(a, Rounding::Rint); }
template <typename Other> Condition operator<(Value a, Other b) { return compare(a, CompareMode::LT, b); }
template <typename Other> Condition operator>(Value a, Other b) { return compare(a, CompareMode::GT, b); }
template <typename Other> Condition equal(Value a, Other b) { return compare(a, CompareMode::EQ, b); }
// clang-format on

/// A call's temporary memory. A copy hands out the same bytes again.
class Workspace {
 public:
  explicit Workspace(const Context& context);

  /// Float32 elements that stay until this workspace ends.
  Place take(int64_t elements);
  /// The most that one `take` could give.
  int64_t room_bytes() const;

  /// Converts to the dtype of `dst`.
  void store(Value value, const Tile& dst, Extent extent) const;
  /// Folds each row of a float32 value with Add, Max or Min, into adjacent elements.
  void reduce(Op op, Value value, const Place& dst, Extent extent) const;
  /// Makes a block of each of `rows` adjacent elements.
  Tile spread(const Place& elements, int64_t rows);

  /// A vector instruction that starts once the previous one has ended.
  void vector(Op op, abi::Operands operands, abi::Fields fields) const;
  /// Fails unless the call takes this dtype.
  void require(const Place& place, DTypes dtypes) const;
  const Issuer& issuer() const { return issue_; }

 private:
  friend class Evaluation;
  struct Region {
    int64_t begin = 0, end = 0;
    int64_t bytes() const { return end - begin; }
  };
  /// The first that has so many bytes.
  int region_for(int64_t bytes) const;

  Issuer issue_;
  const char* name_;
  std::array<Region, 2> regions_;  ///< What the call was given, and what it may fall back on.
};

/// Runs `body` with the call's workspace, unless the core has no vector unit, and leaves the core as the vendor's calls
/// do: with a full mask, and the vector pipe drained.
template <typename Body>
void run_call(const Context& context, Body body) {
  abi::CoreState& core = *jumar_core();
  if (core.cube && core.mixed) return;
  core.mask = {};
  Workspace workspace(context);
  body(workspace);
  workspace.issuer().barrier(Pipe::V);
  core.mask = {};
}

inline constexpr DTypes kFloats = {DType::F16, DType::F32};

}  // namespace jumar::library
