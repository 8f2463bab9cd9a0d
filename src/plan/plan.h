/// From a tensor graph to one fused kernel, as TileLang source. See docs/design.md.
#pragma once

#include "isa/chip.h"
#include "plan/graph.h"

namespace jumar::plan {

struct Options {
  std::string name;  ///< Of the builder.
  const Chip* chip = &default_chip();
  bool npuir = false;
  std::vector<int64_t> tile;  ///< Upper bounds: {columns}, {rows, columns} or {m, n, k}.
};

struct Plan {
  /// A parameter of the builder: the product of these sizes of the graph.
  struct Size {
    std::string name;
    std::vector<int> factors;
  };
  struct Input {
    std::string name;   ///< Of its node.
    std::string shape;  ///< That the kernel declares, in the builder's parameters.
  };

  std::string tile_level;   ///< The builder.
  std::string block_level;  ///< The same, with its arithmetic left to do.
  std::vector<Size> sizes;
  bool takes_dtype = false;  ///< After the sizes.
  std::vector<Input> inputs;
  int stages = 0;
};

Plan plan(const Graph& graph, const Options& options);

/// What a file with these builders begins with, after its imports.
std::string preamble(const std::string& builders, const Options& options);

}  // namespace jumar::plan
