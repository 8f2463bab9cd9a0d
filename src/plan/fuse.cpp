#include <algorithm>
#include <exception>
#include <utility>

#include "plan/access.h"
#include "support/check.h"

namespace jumar::plan {
namespace {

/// Reductions nested deeper are stored, since each level may double the expression.
constexpr int kDeepestReduction = 4;
/// A shorter reduction is done before a barrier would be.
constexpr int64_t kShortestShared = 32768;
/// Kept elements that lie side by side make one task of about this many.
constexpr int64_t kLanesPerTask = 64;

/// Gathering within a long row is quicker than moving rows shorter than this.
constexpr int64_t kShortestRow = 16;

/// Thrown out of a stage that cannot hold this node, to be tried again once the node is stored.
struct MustStore : std::exception {
  explicit MustStore(NodeId id) : node(id) {}
  NodeId node;
};

class Fuser {
 public:
  Fuser(Graph graph, int cores) : graph_(std::move(graph)), axes_(out_.terms, next_axis_) {
    const auto count = static_cast<NodeId>(graph_.nodes.size());
    for (NodeId id = 0; id < count; ++id) {
      if (node(id).primitive == Primitive::Input) stored_[id] = add_tensor(Tensor::Input, node(id).name, node(id).type);
      if (node(id).primitive == Primitive::Reduce) share_if_long(id, cores);
    }
  }

  Schedule run() {
    std::vector<Piece> outputs;
    for (const NodeId id : graph_.outputs) {
      const std::string name = graph_.outputs.size() == 1 ? "out" : cat("out", outputs.size());
      outputs.push_back({id, add_tensor(Tensor::Output, name, node(id).type)});
    }
    std::stable_sort(outputs.begin(), outputs.end(), [](const Piece& a, const Piece& b) { return a.node < b.node; });
    std::vector<Piece> siblings;
    for (const Piece& output : outputs) {
      const NodeId base = stripped(output.node);
      const bool is_alone = needs_own_stage(base) && !stored_.contains(base);
      if (!siblings.empty() && (is_alone || node(siblings[0].node).shape != node(output.node).shape))
        add_vector_stage(std::exchange(siblings, {}));
      is_alone ? write(base, output.tensor) : siblings.push_back(output);
    }
    if (!siblings.empty()) add_vector_stage(siblings);
    std::stable_sort(out_.stages.begin(), out_.stages.end(),
                     [](const Stage& a, const Stage& b) { return a.level < b.level; });
    return std::move(out_);
  }

 private:
  /// A node and where it goes: all of a tensor, or the part of `whole` from `offset` along `axis`.
  struct Piece {
    NodeId node;
    int tensor;
    Shape whole;
    int axis = 0;
    Index offset;
  };

  struct Reduction {
    NodeId node;
    std::vector<Index> at;
  };

  /// What is gathered while the terms of one stage are built.
  struct Attempt {
    Stage stage;
    std::vector<Reduction> reductions;     ///< Inner ones first.
    std::vector<std::vector<Axis>> along;  ///< For each of them.
    std::map<std::string, TermId> known;
    int depth = 0;
  };

  const Node& node(NodeId id) const { return graph_.nodes[id]; }
  Terms& terms() { return out_.terms; }

  NodeId stripped(NodeId id) const {
    while (node(id).primitive == Primitive::Reshape) id = node(id).args[0];
    return id;
  }

  bool needs_own_stage(NodeId id) const {
    const Primitive primitive = node(id).primitive;
    return (primitive >= Primitive::Scan && primitive != Primitive::Operand) || node(id).parts > 0;
  }

  int add_tensor(Tensor::Role role, std::string name, Type type) {
    out_.tensors.push_back({role, std::move(name), type});
    return static_cast<int>(out_.tensors.size()) - 1;
  }

  void share_if_long(NodeId id, int cores) {
    Node partial = node(id);
    const Shape source = node(partial.args[0]).shape;
    int64_t tasks = product(partial.shape).hint();
    const int64_t length = product(source).hint() / std::max<int64_t>(tasks, 1);
    const int64_t lanes = std::clamp<int64_t>(partial.shape.back().hint(), 1, kLanesPerTask);
    if (tasks / lanes * 4 > cores || length * lanes < kShortestShared) return;
    partial.parts = cores;
    partial.shape.emplace_back(cores);
    Node total = node(id);
    total.shape.emplace_back(1);
    total.axes = {static_cast<int>(source.size())};
    total.args = {static_cast<NodeId>(graph_.nodes.size())};
    graph_.nodes[id] = {Primitive::Reshape, node(id).shape, node(id).type, "", {total.args[0] + 1}};
    graph_.nodes.push_back(std::move(partial));
    graph_.nodes.push_back(std::move(total));
  }

  /// In a workspace. Unless `type` is given, floats keep all their bits.
  void store(NodeId id, std::optional<Type> type = std::nullopt) {
    const Type own = node(id).type;
    const bool is_in_place = node(id).primitive == Primitive::Scatter;
    const std::string name = cat("workspace", ++workspaces_);
    write(id, add_tensor(Tensor::Workspace, name, type.value_or(is_float(own.dtype) && !is_in_place ? Type{} : own)));
  }

  void write(NodeId id, int tensor) {
    const Node& n = node(id);
    if (n.primitive == Primitive::Concat) {
      Index offset;
      for (const NodeId arg : n.args) {
        add_vector_stage({{arg, tensor, n.shape, n.axes[0], offset}});
        offset = offset + node(arg).shape[n.axes[0]];
      }
    } else if (n.primitive >= Primitive::Product) {
      retrying([&](Attempt& attempt) { build_special(attempt, id, tensor); });
    } else {
      add_vector_stage({{id, tensor}});
    }
    stored_[id] = tensor;
  }

  void retrying(const std::function<void(Attempt&)>& build) {
    for (;;) {
      Attempt attempt;
      try {
        build(attempt);
      } catch (const MustStore& needed) {
        store(needed.node);
        continue;
      }
      Stage& stage = attempt.stage;
      for (const TermId id : terms().reachable(stage.roots())) {
        if (terms()[id].kind == Term::Load) stage.level = std::max(stage.level, ready_at_[terms()[id].tensor]);
      }
      for (const Store& s : stage.stores) ready_at_[s.tensor] = std::max(ready_at_[s.tensor], stage.level + 1);
      return out_.stages.push_back(std::move(stage));
    }
  }

  /// New axes of the stage, but for those of extent 1.
  Position spanning(Stage& stage, const Shape& shape, bool is_inner = false) {
    Position at{shape, {}};
    for (const Index& extent : shape) {
      const Axis axis = axes_.fresh(extent, is_inner);
      if (!extent.is(1)) stage.axes.push_back(axis);
      at.at.push_back(axis.index());
    }
    return at;
  }

  void add_vector_stage(const std::vector<Piece>& pieces) {
    retrying([&](Attempt& attempt) {
      Stage& stage = attempt.stage;
      // A reshape would only hide the axes that the work is simplest along.
      NodeId base = pieces[0].node;
      if (pieces.size() == 1 && pieces[0].whole.empty())
        base = stripped(node(base).primitive == Primitive::Operand ? node(base).args[0] : base);
      const Node& first = node(stored_.contains(base) || needs_own_stage(base) ? pieces[0].node : base);
      const Position at = spanning(stage, first.shape);
      if (first.parts > 0) stage.part_axis = stage.axes.back().id;
      for (const Piece& piece : pieces) {
        Position to = at;
        if (!piece.whole.empty()) {
          to.shape = piece.whole;
          to.at[piece.axis] = to.at[piece.axis] + piece.offset;
        }
        const bool is_root = piece.whole.empty() && !stored_.contains(piece.node);
        const TermId term = is_root ? compute(attempt, piece.node, at) : value(attempt, piece.node, at);
        stage.stores.push_back({piece.tensor, to.merged(), term});
      }
      const bool scans = terms()[stage.stores[0].value].kind == Term::Scan;
      if (scans && !attempt.reductions.empty()) throw MustStore{attempt.reductions.back().node};
      for (Axis& axis : stage.axes) axis.is_inner = scans && terms()[stage.stores[0].value].over.contains(axis.id);
      if (!attempt.reductions.empty()) unify_reductions(attempt);
      if (!scans) axes_.split(stage, kShortestRow);
      axes_.merge(stage);
    });
  }

  /// Splits the stage's axes where the reductions' results are indexed by a quotient, as a group's mean is by channel.
  void split_for_reductions(Attempt& attempt) {
    Stage& stage = attempt.stage;
    const size_t real = stage.stores.size();
    // As stores, the positions are rewritten with everything else. Their extent of 0 keeps them from being merged.
    for (const Reduction& reduction : attempt.reductions) {
      for (const Index& index : reduction.at) stage.stores.push_back({-1, {{0}, {index}}, stage.stores[0].value});
    }
    axes_.split(stage);
    size_t next = real;
    for (Reduction& reduction : attempt.reductions) {
      for (Index& index : reduction.at) index = stage.stores[next++].at.at[0];
    }
    stage.stores.resize(real);
  }

  /// Makes all reductions run along the same inner axes, which are also those of the stage that none of them keeps.
  void unify_reductions(Attempt& attempt) {
    split_for_reductions(attempt);
    Stage& stage = attempt.stage;
    const auto kept_by = [&](const Reduction& reduction) {
      AxisSet kept;
      for (const Index& index : reduction.at) kept.merge(terms().axes_of(index));
      return kept;
    };
    const AxisSet kept = kept_by(attempt.reductions.back());
    for (Axis& axis : stage.axes) axis.is_inner = !kept.contains(axis.id);
    const auto is_inner = [](const Axis& axis) { return axis.is_inner; };
    if (std::none_of(stage.axes.begin(), stage.axes.end(), is_inner)) {
      for (const Axis& axis : attempt.along.back()) stage.axes.push_back(axes_.fresh(axis.extent, true));
    }
    Position inner;
    for (const Axis& axis : stage.axes) {
      if (!axis.is_inner) continue;
      inner.shape.push_back(axis.extent);
      inner.at.push_back(axis.index());
    }
    std::map<int, Index> common;
    for (size_t k = attempt.reductions.size(); k-- > 0;) {
      Shape extents;
      for (const Axis& axis : attempt.along[k]) extents.push_back(axis.extent);
      if (kept_by(attempt.reductions[k]) != kept || product(extents) != product(inner.shape))
        throw MustStore{attempt.reductions[k].node};
      const Position own = inner.reshaped(extents);
      for (size_t axis = 0; axis < extents.size(); ++axis) common[attempt.along[k][axis].id] = own.at[axis];
    }
    axes_.substitute(stage, common);
  }

  void build_special(Attempt& attempt, NodeId id, int tensor) {
    const Node& n = node(id);
    Stage& stage = attempt.stage;
    std::vector<TermId> operands;
    Position to;
    if (n.primitive == Primitive::Product) {
      stage.kind = Stage::Product;
      const Shape& left = node(n.args[0]).shape;
      const auto batch = static_cast<ptrdiff_t>(n.shape.size()) - 2;
      to = spanning(stage, {n.shape.begin(), n.shape.begin() + batch});
      std::vector<Index> lead = to.at;
      for (const Index& index : spanning(stage, {left.begin() + batch, left.end() - 2}, true).at) lead.push_back(index);
      const Axis m = axes_.fresh(n.shape[batch]);
      const Axis columns = axes_.fresh(n.shape.back());
      const Axis k = axes_.fresh(left.back(), true);
      stage.axes.insert(stage.axes.end(), {m, columns, k});
      const auto operand = [&](NodeId arg, const Axis& a, const Axis& b) {
        Position at{node(arg).shape, lead};
        at.at.insert(at.at.end(), {a.index(), b.index()});
        return value(attempt, arg, at);
      };
      operands = {operand(n.args[0], m, k), operand(n.args[1], k, columns)};
      to.shape = n.shape;
      to.at.insert(to.at.end(), {m.index(), columns.index()});
    } else {
      stage.kind = n.primitive == Primitive::Sort ? Stage::Sort : Stage::Scatter;
      to.shape = {n.shape[0], product({n.shape.begin() + 1, n.shape.end()})};
      stage.axes = {axes_.fresh(to.shape[0]), axes_.fresh(to.shape[1], true)};
      to.at = {stage.axes[0].index(), stage.axes[1].index()};
      for (const NodeId arg : n.args) {
        stage.axes.push_back(axes_.fresh(node(arg).shape[1], true));
        operands.push_back(dense_load(attempt, arg, {node(arg).shape, {to.at[0], stage.axes.back().index()}}));
      }
    }
    stage.stores = {{tensor, to.merged(), terms().add({Term::Operation, n.type, n.name, operands})}};
  }

  /// A load, in the node's own type, that moves whole blocks along the last of its axes.
  TermId dense_load(Attempt& attempt, NodeId id, const Position& at) {
    Attempt trial;
    const Position own = spanning(trial.stage, node(id).shape);
    const TermId term = value(trial, id, own);
    const Axis columns = own.shape.back().is(1) ? Axis{} : trial.stage.axes.back();
    const bool is_ready = terms()[term].kind == Term::Load && terms()[term].type == node(id).type &&
                          terms().children(term).empty() &&
                          (!columns.exists() || access_of(terms(), terms()[term].at, {}, columns).run == Access::Dense);
    if (!is_ready) store(id, node(id).type);
    return value(attempt, id, at);
  }

  /// Leaves the source where it is if the cube can load it from there, either way round.
  void prepare_operand(NodeId id) {
    const Node& n = node(id);
    const NodeId base = stripped(n.args[0]);
    if (node(base).primitive == Primitive::Product && !stored_.contains(base)) store(base, n.type);
    Attempt trial;
    const Position at = spanning(trial.stage, n.shape);
    const Term& term = terms()[value(trial, n.args[0], at)];
    std::vector<Axis>& axes = trial.stage.axes;
    Axis matrix[2];
    for (int k = 1; k >= 0; --k) {
      if (n.shape.end()[k - 2].is(1)) continue;
      matrix[k] = axes.back();
      axes.pop_back();
    }
    bool is_ready =
        term.kind == Term::Load && term.type == n.type && terms().reachable({value(trial, n.args[0], at)}).size() == 1;
    if (is_ready) {
      const Access access = access_of(terms(), term.at, matrix[0], matrix[1]);
      is_ready = !access.is_scattered && access.run <= Access::Dense &&
                 (!access.outer.exists() || access.pitched >= 0) &&
                 access.outer.exists() + access.inner.exists() == matrix[0].exists() + matrix[1].exists();
    }
    prepared_.insert(id);
    if (!is_ready) store(id, n.type);
  }

  TermId value(Attempt& attempt, NodeId id, const Position& at) {
    const std::string key = cat(id, '@', at.merged().key());
    if (const auto found = attempt.known.find(key); found != attempt.known.end()) return found->second;
    if (node(id).primitive == Primitive::Operand && !prepared_.contains(id)) prepare_operand(id);
    if (!stored_.contains(id) && needs_own_stage(id)) store(id);
    const auto tensor = stored_.find(id);
    if (tensor == stored_.end()) return attempt.known[key] = compute(attempt, id, at);
    return attempt.known[key] = terms().add({.kind = Term::Load,
                                             .type = out_.tensors[tensor->second].type,
                                             .tensor = tensor->second,
                                             .at = at.merged()});
  }

  /// One of a node's own indices, at the element `at`.
  Index located(Attempt& attempt, const Node& n, const Index& index, const Position& at) {
    return index.rewrite([&](const Atom& atom) -> std::optional<Index> {
      if (atom.kind == Atom::Axis) return at.at[atom.id];
      if (atom.kind != Atom::Value) return std::nullopt;
      const TermId read = terms().convert(value(attempt, n.args[atom.id], at), {DType::I32});
      return terms()[read].kind == Term::Coordinate ? terms()[read].index : Index::value(read);
    });
  }

  TermId compute(Attempt& attempt, NodeId id, const Position& seen) {
    const Node& n = node(id);
    if (n.primitive == Primitive::Reshape || n.primitive == Primitive::Operand) return value(attempt, n.args[0], seen);
    if (n.primitive == Primitive::Pointwise) return pointwise(attempt, n, seen);
    if (n.primitive == Primitive::Constant) {
      const DType dtype = is_integer(n.type.dtype) ? DType::I32 : computed_as(n.type.dtype);
      return terms().add(
          {.kind = Term::Constant, .type = {dtype}, .name = n.name, .index = n.name.empty() ? n.index[0] : 0});
    }
    const Position at = seen.reshaped(n.shape);
    switch (n.primitive) {
      case Primitive::Iota:
        return terms().add(
            {.kind = Term::Coordinate, .type = {DType::I32}, .index = located(attempt, n, n.index[0], at)});
      case Primitive::Reindex: {
        Position source{node(n.args[0]).shape, {}};
        for (const Index& index : n.index) source.at.push_back(located(attempt, n, index, at));
        return value(attempt, n.args[0], source);
      }
      case Primitive::Reduce: return reduction(attempt, id, at);
      case Primitive::Scan: {
        const TermId body = terms().widened(value(attempt, n.args[0], at));
        const AxisSet over = terms().axes_of(at.at[n.axes[0]]);
        if (over.empty()) return body;
        return terms().add(
            {.kind = Term::Scan, .type = terms()[body].type, .name = n.name, .args = {body}, .over = over});
      }
      default: JUMAR_FAIL("this node is only ever stored");
    }
  }

  TermId pointwise(Attempt& attempt, const Node& n, const Position& at) {
    std::vector<TermId> args;
    args.reserve(n.args.size());
    for (const NodeId arg : n.args) args.push_back(value(attempt, arg, at));
    if (n.name == "rounded") return terms().widened(terms().convert(terms().widened(args[0]), n.type));
    if (n.name != "cast") return terms().apply(n.name, std::move(args));
    // Rounding to a narrower float waits for the store, and so does widening an integer.
    const DType from = terms()[args[0]].type.dtype;
    const DType to = n.type.dtype;
    if (is_float(from) && is_float(to)) return args[0];
    if (!is_integer(to)) return terms().convert(args[0], {computed_as(to)});
    if (is_integer(from) && size_of(from) <= size_of(to)) return args[0];
    return terms().convert(args[0], {size_of(to) < 4 ? to : DType::I32});
  }

  TermId reduction(Attempt& attempt, NodeId id, const Position& at) {
    const Node& n = node(id);
    bool is_gathered = false;
    for (const Index& index : at.at) index.visit([&](const Atom& atom) { is_gathered |= atom.kind == Atom::Value; });
    if (is_gathered || attempt.depth == kDeepestReduction) throw MustStore{id};
    Position source{node(n.args[0]).shape, at.at};
    source.at.resize(source.shape.size());
    std::vector<Axis> along;
    AxisSet over;
    for (const int axis : n.axes) {
      if (source.shape[axis].is(1)) continue;
      along.push_back(axes_.fresh(source.shape[axis], true));
      source.at[axis] = along.back().index();
      over.insert(along.back().id);
    }
    ++attempt.depth;
    const TermId body = terms().widened(value(attempt, n.args[0], source));
    --attempt.depth;
    if (over.empty()) return body;
    attempt.reductions.push_back({id, at.at});
    attempt.along.push_back(std::move(along));
    return terms().add(
        {.kind = Term::Reduction, .type = terms()[body].type, .name = n.name, .args = {body}, .over = over});
  }

  Graph graph_;
  Schedule out_;
  int next_axis_ = 0;
  AxisRewriter axes_;
  std::map<NodeId, int> stored_;
  std::set<NodeId> prepared_;
  std::map<int, int> ready_at_;  ///< The first level that may read each tensor.
  int workspaces_ = 0;
};

}  // namespace

Schedule fuse(Graph graph, int cores) { return Fuser(std::move(graph), cores).run(); }

}  // namespace jumar::plan
