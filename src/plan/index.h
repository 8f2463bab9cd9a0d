/// Integer expressions of sizes, which are known when a kernel is built, and of axes, which count at run time.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace jumar::plan {

struct Atom;
using AtomPtr = std::shared_ptr<const Atom>;

/// A sum of products in one canonical form, so that equal polynomials have equal keys. No atom but a Value, or one
/// made of differences, is negative.
class Index {
 public:
  struct Product {
    int64_t factor = 0;
    std::vector<AtomPtr> atoms;
  };

  Index(int64_t value = 0);
  explicit Index(const Product& product);

  /// A parameter of the kernel's builder, which is `hint` in the example. Without a name, it is an extent.
  static Index size(int id, std::string name, int64_t hint, int64_t least);
  /// A name that the builder computes for itself.
  static Index local(std::string name, int64_t hint);
  static Index axis(int id, const Index& extent);
  /// An integer that is read from a tensor.
  static Index value(int id);

  const std::map<std::string, Product>& products() const { return products_; }
  std::string key() const;
  int64_t hint() const;
  std::optional<int64_t> constant() const;
  bool is(int64_t value) const { return constant() == value; }
  bool operator==(const Index& other) const;

  /// Calls `action` on every atom, at any depth.
  void visit(const std::function<void(const Atom&)>& action) const;
  /// Replaces the axes and values for which `replacement` gives something, all at once.
  Index rewrite(const std::function<std::optional<Index>(const Atom&)>& replacement) const;
  Index substitute(const std::map<int, Index>& axes) const;

  friend Index operator+(Index a, const Index& b);
  friend Index operator*(const Index& a, const Index& b);

 private:
  std::map<std::string, Product> products_;
};

using Shape = std::vector<Index>;

struct Interval {
  Index low, high;
};

struct Atom {
  enum Kind : uint8_t { Axis, Value, Div, Mod, Min, Max, Size, Local };
  Kind kind;
  int id = 0;
  std::string name;
  int64_t hint = 0;
  int64_t least = 0;
  Index a, b;  ///< The operands; `a` is also an axis's extent.
  std::string key;
  std::optional<Interval> range;  ///< Over all of its axes, in sizes alone.

  bool is_operation() const { return kind >= Div && kind <= Max; }
  bool is_size() const { return kind >= Size; }
};

Index operator-(const Index& a, const Index& b);
/// `a` must not be negative, and `b` is a product of sizes.
Index div(const Index& a, const Index& b);
Index mod(const Index& a, const Index& b);
Index min(const Index& a, const Index& b);
Index max(const Index& a, const Index& b);
Index product(const Shape& shape);

/// The products of `a` that `divisor` divides, divided by it, and the others.
std::pair<Index, Index> divide(const Index& a, const Index& divisor);
std::optional<Index> exact_quotient(const Index& a, const Index& divisor);
/// The sizes that a product multiplies its other atoms by, without their sign.
Index coefficient_of(const Index::Product& product);

using LeafRange = std::function<std::optional<Interval>(const Atom&)>;

/// What `index` can be while its axes and values stay within `range`. None if one has no range.
std::optional<Interval> interval_of(const Index& index, const LeafRange& range);
/// Whether `index` is provably in [0, size).
bool is_within(const Index& index, const Index& size);
/// Whether `index` is a sum of axes times sizes that takes both 0 and `size - 1`, and nothing beyond.
bool covers(const Index& index, const Index& size);

/// An element of a dense tensor, seen in some shape.
struct Position {
  Shape shape;
  std::vector<Index> at;

  std::string key() const;
  /// The same element in another shape of as many elements.
  Position reshaped(const Shape& other) const;
  /// The canonical form: without unit axes, and with each axis that is covered joined to the one before.
  Position merged() const;
  /// With an axis for each stride that can be proved to have one.
  Position split() const;
};

}  // namespace jumar::plan
