#include "plan/vector_writer.h"

#include <algorithm>
#include <utility>

#include "support/check.h"

namespace jumar::plan {
namespace {

/// A longer expression gets a line and a buffer of its own.
constexpr size_t kLongestExpression = 90;
/// Ids of the stand-ins for `i` and `j`, which sort after every axis.
constexpr int kRowOffset = 800000;
constexpr int kColumnOffset = 800001;

struct Reducer {
  const char* result;
  const char* call;
};

const Reducer& reducer_of(const std::string& operation) {
  static const std::map<std::string, Reducer> kReducers = {{"add", {"total", "sum"}},
                                                           {"mul", {"product", "product"}},
                                                           {"max", {"largest", "max"}},
                                                           {"min", {"smallest", "min"}}};
  return kReducers.at(operation);
}

std::string identity_of(const Term& term) {
  const bool real = is_float(term.type.dtype);
  if (term.name == "add" || term.name == "mul") return cat(term.name == "add" ? 0 : 1, real ? ".0" : "");
  if (real) return cat(term.name == "max" ? "-" : "", "T.infinity(\"float32\")");
  return cat(term.name == "max" ? "T.min_value(\"" : "T.max_value(\"", term.type.dtype, "\")");
}

}  // namespace

VectorWriter::VectorWriter(Source& source, const Stage& stage, const std::string& suffix)
    : StageWriter(source, stage, suffix), tiling_(choose_tiling(source.schedule.terms, stage, *source.options.chip)) {}

void VectorWriter::write_body() {
  std::vector<Tiled> blocked;
  if (tiling_.rows.exists()) blocked.push_back({tiling_.rows, "row", "rows", local("block_rows", 1)});
  if (tiling_.columns.exists()) blocked.push_back({tiling_.columns, "col", "cols", local("block_cols", 1)});
  set_loops(blocked);
  axis_names_.insert({{kRowOffset, "i"}, {kColumnOffset, "j"}});
  source_.sizes.suggest(tiling_.columns.extent, "N");
  source_.sizes.suggest(tiling_.rows.extent, "M");
  for (const Axis& axis : stage_.axes) source_.sizes.suggest(axis.extent, axis.is_inner ? "K" : "B");

  const Terms& terms = source_.schedule.terms;
  for (const TermId root : stage_.roots()) ++uses_[root];
  for (const TermId id : terms.reachable(stage_.roots())) {
    for (const TermId child : terms.children(id)) ++uses_[child];
  }
  for_each_task([&] { write_task(); });
  define_sizes();
}

void VectorWriter::write_task() {
  if (term(stage_.stores[0].value).kind == Term::Scan) return write_scan(stage_.stores[0]);

  // Reductions that do not need each other share a pass over the inner axes.
  const Terms& terms = source_.schedule.terms;
  std::map<TermId, size_t> passes_before;
  std::vector<std::vector<TermId>> passes;
  for (const TermId id : terms.reachable(stage_.roots())) {
    size_t& count = passes_before[id];
    for (const TermId child : terms.children(id)) count = std::max(count, passes_before[child]);
    if (term(id).kind != Term::Reduction) continue;
    passes.resize(std::max(passes.size(), ++count));
    passes[count - 1].push_back(id);
  }
  for (const std::vector<TermId>& reductions : passes) write_reductions(reductions);

  const auto store_all = [&] {
    for (const Store& s : stage_.stores) store(s, text_of(s.value));
  };
  AxisSet stored;
  for (const Index& index : stage_.stores[0].at.at) stored.merge(terms.axes_of(index));
  const auto is_stored_along = [&](const Axis& axis) { return axis.is_inner && stored.contains(axis.id); };
  const std::string todo = cat(describe(stage_.roots()), "store ",
                               join(stage_.stores, ", ", [&](const Store& s) { return tensor(s.tensor).name; }));
  if (std::any_of(stage_.axes.begin(), stage_.axes.end(), is_stored_along))
    return write_pass(stage_.roots(), todo, store_all);
  body_.todo(todo);
  store_all();
}

void VectorWriter::write_pass(const std::vector<TermId>& roots, const std::string& todo,
                              const std::function<void()>& body) {
  hoisted_.clear();
  for (const TermId root : roots) hoist(root);
  for (const TermId id : valid_) {
    if (varies(id)) resident_.insert(id);
  }
  std::erase_if(valid_, [&](TermId id) { return varies(id); });
  const std::set<TermId> stale = stale_under(roots);
  // Buffers take each other's places, so they are filled again in their first order.

  std::vector<TermId> refilled;
  std::copy_if(filled_.begin(), filled_.end(), std::back_inserter(refilled),
               [&](TermId id) { return stale.contains(id) && varies(id); });
  for_each_trip([&] {
    body_.todo(todo);
    scoped([&] {
      if (!refilled.empty()) {
        body_.line("# With one trip, the tile is still in UB.");
        body_.nest(cat("if ", host(trips(true)), " > 1"), [&] {
          scoped([&] {
            for (const TermId id : refilled) text_of(id);
          });
        });
      }
      body();
    });
  });
}

void VectorWriter::write_reductions(const std::vector<TermId>& reductions) {
  const Axis& rows = tiling_.rows;
  const Axis& columns = tiling_.columns;
  const bool reduces_both = rows.is_inner && columns.is_inner;
  const auto fill = [&](const std::string& name, const Term& t) {
    is_npuir() ? body_.line("T.fill(", name, ", ", identity_of(t), ')')
               : body_.line("T.tile.fill(", name, ", ", identity_of(t), ')');
  };
  std::vector<TermId> bodies;
  for (const TermId id : reductions) {
    const Term& t = term(id);
    bodies.push_back(t.args[0]);
    Buffer& result = buffers_[id];
    if (rows.is_inner || columns.is_inner) {
      Shape shape;
      std::vector<std::string> subscripts;
      for (const Axis& axis : layout_of({rows.id, columns.id})) {
        const bool is_kept = !axis.is_inner || (reduces_both && axis.id == rows.id);
        shape.push_back(is_kept ? loop_of(axis).block : 1);
        subscripts.emplace_back(t.axes.contains(axis.id) ? index_name(axis) : "0");
      }
      result.name = allocate("ub", cat(reduces_both ? "row_" : "", reducer_of(t.name).result), shape, t.type);
      result.element = {cat(result.name, '[', join(subscripts, ", "), ']')};
      element_bytes_ = element_bytes_ + (columns.is_inner ? 0 : size_of(t.type.dtype));
    } else {
      result = allocate_tile(reducer_of(t.name).result, layout_of(t.axes), t.type);
    }
    if (clears_itself()) {
      body_.nest(cat("if ", host(trips(true)), " > 1"), [&] { fill(result.name, t); });
    } else {
      fill(result.name, t);
    }
  }
  const std::string kinds = join(reductions, " and ", [&](TermId id) { return reducer_of(term(id).name).call; });
  write_pass(bodies, cat(describe(bodies), "accumulate the ", kinds), [&] {
    for (const TermId id : reductions) accumulate(id, buffers_[id]);
  });
  for (const TermId id : reductions) {
    valid_.insert(id);
    if (!reduces_both) continue;
    const Reducer& reducer = reducer_of(term(id).name);
    const std::string whole = allocate("ub", reducer.result, {1, 1}, term(id).type);
    body_.line("T.reduce_", reducer.call, '(', buffers_[id].name, ", ", whole, ", dim=0)");
    buffers_[id] = {whole, {}, {whole + "[0, 0]"}};
  }
}

void VectorWriter::accumulate(TermId id, const Buffer& result) {
  const Term& t = term(id);
  const TermId body = t.args[0];
  const Text value = text_of(body);
  if (!tiling_.rows.is_inner && !tiling_.columns.is_inner)
    return parallel(result.layout,
                    cat(result.element.text, " = ", operation_text(t.name, {result.element, value}).text));

  const Layout tile = layout_of({tiling_.rows.id, tiling_.columns.id});
  if (!valid_.contains(body) && layout_of(term(body).axes).size() == tile.size()) keep(body, value);
  Buffer source = buffers_[body];
  if (source.layout.size() != tile.size() || source.layout[0].id != tile[0].id) {
    source = allocate_tile("terms", tile, t.type);
    parallel(tile, cat(source.element.text, " = ", text_of(body).text));
  }
  consume(id);
  std::vector<std::string> corner;
  for (const Axis& axis : tile) corner.push_back(axis.is_inner ? loop_of(axis).count : host(loop_of(axis).block));
  const std::string shape = cat(", real_shape=[", tile.size() == 1 ? "1, " : "", join(corner, ", "), ']');
  body_.line("T.reduce_", reducer_of(t.name).call, '(', local_region(source.name, corner), ", ", result.name,
             ", dim=", tiling_.columns.is_inner ? -1 : 0,
             ", clear=", clears_itself() ? cat(host(trips(true)), " == 1") : "False", is_npuir() ? "" : shape, ')');
}

void VectorWriter::write_scan(const Store& to) {
  const Term& t = term(to.value);
  Layout tile = layout_of({tiling_.rows.id, tiling_.columns.id});
  std::stable_partition(tile.begin(), tile.end(), [](const Axis& axis) { return axis.is_inner; });
  const bool is_in_tile = !tile.empty() && tile[0].is_inner;
  const Layout across(tile.begin() + (is_in_tile ? 1 : 0), tile.end());
  const Buffer carry = allocate_tile("carry", across, t.type);
  body_.line(is_npuir() ? "T.fill(" : "T.tile.fill(", carry.name, ", ", identity_of(t), ')');
  const auto advance = [&](const Text& value) {
    parallel(across, cat(carry.element.text, " = ", operation_text(t.name, {carry.element, value}).text));
  };
  const std::string todo =
      cat(describe(t.args), "take the running ", reducer_of(t.name).call, "; store ", tensor(to.tensor).name);
  write_pass(t.args, todo, [&] {
    const Text value = text_of(t.args[0]);
    if (!is_in_tile) {
      advance(value);
      return store(to, carry.element);
    }
    const Buffer running = allocate_tile("running", tile, t.type);
    parallel(tile, cat(running.element.text, " = ", value.text));
    body_.nest(cat("for ", index_name(tile[0]), " in T.serial(", loop_of(tile[0]).count, ')'), [&] {
      advance(running.element);
      parallel(across, cat(running.element.text, " = ", carry.element.text));
    });
    store(to, running.element);
  });
}

void VectorWriter::define_sizes() {
  const Index ub = Index::local("UB_BYTES", tile_bytes(*source_.options.chip));
  const Index cores = Index::local("CORES", source_.options.chip->cube_cores) * 2;
  Index row_bytes;
  for (const auto& [_, rows] : rows_) {
    // Gathered rows get half of UB between them. Longer ones stay in GM.
    const std::string most = host(div(ub, rows.bytes * static_cast<int64_t>(2 * rows_.size())));
    const std::string length = host(rows.length);
    define(rows.width, cat("tilelang.cdiv(", length, ", 32) * 32 if ", length, " <= ", most, " else 32"));
    row_bytes = row_bytes + rows.width * rows.bytes;
  }
  if (tiling_.columns.exists()) {
    const Index bytes = local("point_bytes", 1);
    const Index room = local("room", 1);
    const Index columns = loop_of(tiling_.columns).block;
    const int64_t row_unit = tiling_.transposes ? column_unit_ : 1;
    define(bytes, host(element_bytes_.is(0) ? 1 : element_bytes_));
    const Index all_bytes = column_bytes_.is(0) ? bytes : local("line_bytes", 1);
    if (!column_bytes_.is(0)) define(all_bytes, host(bytes + column_bytes_));
    define(room, host(div(ub - row_bytes, all_bytes)));
    if (!column_bytes_.is(0) && tiling_.columns.is_inner) {
      source_.builder.nest(cat("if ", host(tiling_.columns.extent), " > ", host(room)), [&] {
        source_.builder.line(host(room),
                             " //= 4  # rows do not fit anyway, so let several share what is loaded per column");
      });
    }
    const auto define_block = [&](const Axis& axis, const Index& most, int64_t unit) {
      define(loop_of(axis).block, cat("block_size(", host(axis.extent), ", ", host(most), ", ", unit, ')'));
    };
    define_block(tiling_.columns, bounded(tiling_.most_columns(stage_, room, cores), 0), column_unit_);
    if (tiling_.rows.exists()) {
      Index fitting = div(room, columns);
      if (!rows_.empty() || !column_bytes_.is(0)) {
        fitting = local("fitting", 1);
        const Text left = source_.text(ub - columns * column_bytes_);
        define(fitting, cat(left.within(Text::Product), " // (", host(columns * bytes + row_bytes), ')'));
      }
      define_block(tiling_.rows, bounded(tiling_.most_rows(stage_, fitting, columns, cores), 1), row_unit);
    }
  }
  count_blocks();
}

Text VectorWriter::value_text(TermId id) { return text_of(id); }

Text VectorWriter::text_of(TermId id) {
  if (valid_.contains(id)) return buffers_[id].element;
  const Term& t = term(id);
  if (is_fixed(id) && !std::exchange(is_in_fixed_, true)) {
    body_.nest(cat("if ", host(loop_of(tiling_.columns).trips), " > 1 or step == 0"), [&] {
      scoped([&] {
        const Text value = text_of(id);
        if (!valid_.contains(id)) keep(id, value);
      });
    });
    is_in_fixed_ = false;
    return buffers_[id].element;
  }
  if (t.kind == Term::Load) {
    const bool is_new = buffers_[id].name.empty();
    load(id);
    if (is_new && !layout_of(t.axes).empty()) filled_.push_back(id);
    return buffers_[id].element;
  }
  Text value = computed(id);
  const bool is_worth_keeping = uses_[id] > 1 || value.text.size() > kLongestExpression || !buffers_[id].name.empty();
  if (t.kind != Term::Operation || t.type.dtype == DType::Bool || !is_worth_keeping) return value;
  keep(id, value);
  return buffers_[id].element;
}

Text VectorWriter::computed(TermId id) {
  const Term& t = term(id);
  if (t.kind == Term::Coordinate) return device(at_point(t.index, layout_of(t.axes)));
  if (t.kind == Term::Constant && !t.name.empty()) return {t.name, t.name[0] == '-' ? Text::Sign : Text::Primary};
  if (t.kind == Term::Constant)
    return is_float(t.type.dtype) ? Text{cat("float(", host(t.index), ')')} : source_.text(t.index);
  JUMAR_CHECK(t.kind == Term::Operation, "a reduction is read before its pass");
  std::vector<Text> operands;
  operands.reserve(t.args.size() + 1);
  for (const TermId arg : t.args) operands.push_back(text_of(arg));
  if (t.name == "cast") operands.push_back({source_.dtype(t.type)});
  return operation_text(t.name, operands);
}

void VectorWriter::keep(TermId id, const Text& value) {
  const Term& t = term(id);
  const Layout layout = layout_of(t.axes);
  Buffer& buffer = buffers_[id];
  if (buffer.name.empty()) {
    const bool is_widened = t.name == "cast" && term(t.args[0]).kind == Term::Load;
    const std::string name = t.kind == Term::Load ? tensor(t.tensor).name + "_value"
                             : is_widened         ? tensor(term(t.args[0]).tensor).name + "_wide"
                                                  : t.name + (layout.empty() ? "_value" : "_ub");
    if (layout.empty()) {
      buffer.name = buffer.element.text = names_.take(name);
    } else {
      const std::optional<TermId> spent = consume(id);
      buffer = spent ? buffers_[*spent] : allocate_tile(name, layout, t.type);
      buffer.replaces = spent;
      filled_.push_back(id);
    }
  }
  if (buffer.replaces) valid_.erase(*buffer.replaces);
  parallel(layout, cat(buffer.element.text, " = ", value.text));
  valid_.insert(id);
}

std::optional<TermId> VectorWriter::consume(TermId id) {
  const Term& result = term(id);
  std::optional<TermId> spent;
  const std::function<void(TermId)> read = [&](TermId user) {
    for (const TermId arg : term(user).args) {
      const Term& t = term(arg);
      if (t.kind != Term::Operation) continue;
      if (!valid_.contains(arg)) {
        if (uses_[arg] == 1) read(arg);
      } else if (++reads_[arg] == uses_[arg] && t.axes == result.axes && t.type == result.type && !is_fixed(arg)) {
        spent = arg;
      }
    }
  };
  read(id);
  return spent;
}

bool VectorWriter::is_fixed(TermId id) const {
  const Term& t = term(id);
  const auto makes_tasks = [&](const Axis& axis) { return !axis.is_inner && axis.id != tiling_.columns.id; };
  return (t.kind == Term::Load || (t.kind == Term::Operation && t.type.dtype != DType::Bool)) &&
         t.axes == AxisSet{tiling_.columns.id} && stage_.part_axis < 0 &&
         std::any_of(stage_.axes.begin(), stage_.axes.end(), makes_tasks);
}

void VectorWriter::hoist(TermId id) {
  const Term& t = term(id);
  if (!hoisted_.insert(id).second || (valid_.contains(id) && !varies(id))) return;
  if (varies(id) || t.type.dtype == DType::Bool) {
    for (const TermId child : source_.schedule.terms.children(id)) hoist(child);
    return;
  }
  const Text value = text_of(id);
  if (t.kind == Term::Operation && !valid_.contains(id)) keep(id, value);
}

std::set<TermId> VectorWriter::stale_under(const std::vector<TermId>& roots) const {
  const Terms& terms = source_.schedule.terms;
  const std::vector<TermId> all = terms.reachable(roots);
  std::set<TermId> needed(roots.begin(), roots.end());
  std::set<TermId> stale;
  for (auto id = all.rbegin(); id != all.rend(); ++id) {
    if (!needed.contains(*id) || !varies(*id)) continue;
    if (resident_.contains(*id)) stale.insert(*id);
    for (const TermId child : terms.children(*id)) {
      needed.insert(child);
      if (stale.contains(*id)) stale.insert(child);
    }
  }
  return stale;
}

void VectorWriter::scoped(const std::function<void()>& body) {
  const std::set<TermId> before = valid_;
  for (auto& [_, rows] : rows_) rows.is_loaded = false;
  body();
  for (auto& [_, rows] : rows_) rows.is_loaded = false;
  std::erase_if(valid_, [&](TermId id) { return !before.contains(id) && layout_of(term(id).axes).empty(); });
}

bool VectorWriter::varies(TermId id) const {
  return std::any_of(stage_.axes.begin(), stage_.axes.end(),
                     [&](const Axis& axis) { return axis.is_inner && term(id).axes.contains(axis.id); });
}

VectorWriter::Layout VectorWriter::layout_of(const AxisSet& axes) const {
  Layout layout;
  for (const Axis& axis : {tiling_.rows, tiling_.columns}) {
    if (axis.exists() && axes.contains(axis.id)) layout.push_back(axis);
  }
  return layout;
}

Index VectorWriter::offset_in_tile(const Axis& axis) const {
  return Index::axis(axis.id == tiling_.rows.id ? kRowOffset : kColumnOffset, loop_of(axis).block);
}

Index VectorWriter::at_point(const Index& index, const Layout& layout) const {
  std::map<int, Index> moved;
  for (const Axis& axis : layout) {
    if (axis.exists()) moved[axis.id] = axis.index() + offset_in_tile(axis);
  }
  return index.substitute(moved);
}

VectorWriter::Buffer VectorWriter::allocate_tile(const std::string& name, const Layout& layout, Type type, int copies,
                                                 const Index& step) {
  Shape shape;
  for (const Axis& axis : layout) shape.push_back(loop_of(axis).block);
  if (shape.empty()) shape.emplace_back(1);
  shape.back() = shape.back() * step;
  const bool is_column = layout.size() == 1 && layout[0].id == tiling_.rows.id;
  const bool is_row = layout.size() == 1 && !is_column && tiling_.rows.exists();
  Index& total = is_row ? column_bytes_ : element_bytes_;
  if (!layout.empty() && !is_column) total = total + source_.bytes(type) * step * (is_in_fixed_ ? 1 : copies);
  if (is_column && !step.is(1)) total = total + step;
  if (size_of(type.dtype) == 1) column_unit_ = 32;
  const std::string own = allocate("ub", name, shape, type);
  const std::string subscripts = join(layout, ", ", [&](const Axis& axis) { return index_name(axis); });
  return {own, layout, {cat(own, '[', layout.empty() ? "0" : subscripts, ']')}};
}

void VectorWriter::parallel(const Layout& layout, const std::string& statement, bool only_valid) {
  if (layout.empty()) return body_.line(statement);
  const std::string indices = join(layout, ", ", [&](const Axis& axis) { return index_name(axis); });
  const std::string extents = join(
      layout, ", ", [&](const Axis& axis) { return only_valid ? loop_of(axis).count : host(loop_of(axis).block); });
  body_.nest(cat("for ", indices, " in T.Parallel(", extents, ')'), [&] { body_.line(statement); });
}

std::string VectorWriter::describe(const std::vector<TermId>& roots) const {
  std::vector<std::string> loaded;
  std::vector<std::string> operations;
  std::set<TermId> seen;
  const std::function<void(TermId)> walk = [&](TermId id) {
    const Term& t = term(id);
    if (t.kind == Term::Reduction || !seen.insert(id).second) return;
    for (const TermId child : source_.schedule.terms.children(id)) walk(child);
    if (t.kind != Term::Load && (t.kind != Term::Operation || t.name == "cast")) return;
    std::vector<std::string>& list = t.kind == Term::Load ? loaded : operations;
    const std::string& name = t.kind == Term::Load ? tensor(t.tensor).name : t.name;
    if (std::find(list.begin(), list.end(), name) == list.end()) list.push_back(name);
  };
  for (const TermId root : roots) walk(root);
  return cat(loaded.empty() ? "" : cat("load ", join(loaded, ", "), "; "),
             operations.empty() ? "" : cat("compute ", join(operations, ", "), "; "));
}

std::unique_ptr<StageWriter> vector_writer(Source& source, const Stage& stage, const std::string& suffix) {
  return std::make_unique<VectorWriter>(source, stage, suffix);
}

}  // namespace jumar::plan
