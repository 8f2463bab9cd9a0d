/// A kernel as stages: each is one loop nest over all cores, which reads tensors in GM and writes others.
#pragma once

#include "plan/terms.h"

namespace jumar::plan {

struct Tensor {
  enum Role : uint8_t { Input, Output, Workspace };
  Role role;
  std::string origin;  ///< The name that it would like.
  Type type;
  std::string name;
};

struct Axis {
  int id = -1;
  Index extent = 1;
  bool is_inner = false;  ///< One task runs all of it, since it is reduced or scanned.

  Index index() const { return Index::axis(id, extent); }
  bool exists() const { return id >= 0; }
};

struct Store {
  int tensor;
  Position at;
  TermId value;
};

struct Stage {
  /// A Product, a Sort or a Scatter has one store, whose value is that operation on Loads. The last axes of a Product
  /// are m, n and k.
  enum Kind : uint8_t { Vector, Product, Sort, Scatter };
  Kind kind = Vector;
  std::vector<Axis> axes;
  std::vector<Store> stores;
  int part_axis = -1;  ///< Tasks along it take turns at the inner axes.
  int level = 0;       ///< Greater than that of every stage whose results it reads.

  std::vector<TermId> roots() const;
};

struct Schedule {
  Terms terms;
  std::vector<Tensor> tensors;
  std::vector<Stage> stages;  ///< By level.
};

/// Gives stages the fewest, longest axes that keep their indices linear.
class AxisRewriter {
 public:
  AxisRewriter(Terms& terms, int& next_id) : terms_(terms), next_id_(next_id) {}

  Axis fresh(const Index& extent, bool is_inner = false) { return {next_id_++, extent, is_inner}; }
  /// Leaves the stage's list of axes to the caller.
  void substitute(Stage& stage, const std::map<int, Index>& axes);
  /// Splits axes that are divided by a factor of their extent, but leaves the last one at least `shortest` long.
  void split(Stage& stage, int64_t shortest = 1);
  /// Joins axes that every index walks as one.
  void merge(Stage& stage);

 private:
  std::vector<Index> indices_of(const Stage& stage) const;
  bool split_one(Stage& stage, int64_t shortest);
  bool merge_one(Stage& stage);

  Terms& terms_;
  int& next_id_;
};

/// Cuts the graph into as few stages as it can. Reductions too long for a few tasks are shared among `cores`.
Schedule fuse(Graph graph, int cores);

}  // namespace jumar::plan
