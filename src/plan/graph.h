/// What the planner takes: a tensor program in a dozen primitives, over symbolic sizes.
#pragma once

#include <string>
#include <vector>

#include "plan/index.h"
#include "support/dtype.h"

namespace jumar::plan {

struct Type {
  DType dtype = DType::F32;
  bool is_generic = false;  ///< Whichever float the builder's `dtype` names.

  bool operator==(const Type&) const = default;
};

enum class Primitive : uint8_t {
  Input,      ///< `name` is the kernel's parameter.
  Constant,   ///< `name` is a Python literal, or else `index[0]` a size.
  Iota,       ///< Each element is `index[0]`.
  Pointwise,  ///< The operation `name` on `args`, which have this shape. Only `rounded` rounds a float to its type.
  Reshape,
  Reindex,  ///< Each element is `args[0]` at `index`, whose Value k is the element of `args[k]`.
  Reduce,   ///< By the operation `name`, along `axes`, which stay with an extent of 1.
  Scan,     ///< Running results of the operation `name` along `axes[0]`.
  Concat,   ///< Along `axes[0]`.
  Operand,  ///< `args[0]`, kept so that the cube can load its last two axes.
  Product,  ///< [batch..., summed..., m, k] by [batch..., summed..., k, n]; both read Operands.
  Sort,     ///< Each row of a matrix, descending: [rows, kept, 2] of values and their positions.
  Scatter,  ///< Each row of `args[0]`, with the elements of `args[2]` combined by `name` at the columns `args[1]`.
};

using NodeId = int;

/// In `index`, Axis k is the node's own axis k. Every extent is a product of sizes.
struct Node {
  Primitive primitive;
  Shape shape;
  Type type;
  std::string name;
  std::vector<NodeId> args;
  std::vector<Index> index;
  std::vector<int> axes;
  int parts = 0;  ///< A Reduce that leaves this many partial results, along a further last axis.
};

struct Graph {
  std::vector<Node> nodes;  ///< Each after its arguments.
  std::vector<NodeId> outputs;
};

}  // namespace jumar::plan
