#include <utility>

#include "plan/vector_writer.h"

namespace jumar::plan {
namespace {

/// One tile is in flight while another is worked on.
constexpr int kDoubleBuffered = 2;
/// From here on, the ids of axes that only name where a window starts.
constexpr int kFirstAlias = 810000;

}  // namespace

VectorWriter::Buffer VectorWriter::allocate_box(const std::string& name, const Access& access, Type type) {
  if (access.outer.exists() && !access.inner.exists()) {
    // Each element is a row of the copy, and takes a block.
    element_bytes_ = element_bytes_ + (access.outer.id == tiling_.rows.id ? 2 : 32) * kDoubleBuffered;
    const int64_t width = type.is_generic ? 16 : 32 / size_of(type.dtype);
    const std::string own = allocate("ub", name, {loop_of(access.outer).block, width}, type);
    return {own, {}, {cat(own, '[', index_name(access.outer), ", 0]")}};
  }
  Layout layout;
  for (const Axis& axis : {access.outer, access.inner}) {
    if (axis.exists()) layout.push_back(axis);
  }
  return allocate_tile(name, layout, type, kDoubleBuffered, access.step);
}

void VectorWriter::copy(int id, const Access& access, const std::string& buffer, const Index& start,
                        const std::string& count, bool inward) {
  Position at = access.view;
  at.at.back() = start;
  std::map<int, std::string> counts = {{static_cast<int>(at.at.size()) - 1, count}};
  const auto statement = [&](const std::string& on_core) {
    const std::string in_gm = region(id, at, counts);
    return inward ? cat("T.copy(", in_gm, ", ", on_core, ')') : cat("T.copy(", on_core, ", ", in_gm, ')');
  };
  if (!access.outer.exists()) return body_.line(statement(local_region(buffer, {count})));
  const std::string& rows = loop_of(access.outer).count;
  if (access.pitched >= 0) {
    counts[access.pitched] = rows;
    return body_.line(statement(local_region(buffer, {rows, count})));
  }
  for (size_t axis = 0; axis + 1 < at.at.size(); ++axis) at.at[axis] = at_point(at.at[axis], {access.outer});
  const char* row = index_name(access.outer);
  const std::string each = statement(cat(buffer, '[', row, ", ", is_npuir() ? "0:" + count : ":", ']'));
  body_.nest(cat("for ", row, " in T.serial(", rows, ')'), [&] { body_.line(each); });
}

void VectorWriter::load(TermId id) {
  const Term& t = term(id);
  for (const TermId child : source_.schedule.terms.children(id)) {
    // The scalar unit may read an index too, and several times.
    const Text index = text_of(child);
    if (!valid_.contains(child)) keep(child, index);
  }
  const Access access = access_of(source_.schedule.terms, t.at, tiling_.rows, tiling_.columns);
  if (access.is_scalar()) return keep(id, {region(t.tensor, access.view, {})});
  Buffer& buffer = buffers_[id];
  const std::string name = tensor(t.tensor).name + "_ub";
  valid_.insert(id);
  if (access.is_scattered || access.run == Access::Row) {
    if (buffer.name.empty()) buffer = allocate_tile(name, layout_of(t.axes), t.type);
    return access.is_scattered ? read_one_by_one(id, buffer) : load_from_rows(id, access);
  }
  if (buffer.name.empty()) buffer = allocate_box(name, access, t.type);
  const Index last = at_point(access.view.at.back(), {access.outer});
  if (access.run <= Access::Dense)
    return copy(t.tensor, access, buffer.name, last, access.inner.exists() ? loop_of(access.inner).count : "1", true);

  const Index span = loop_of(access.inner).block * access.step;
  Index start = last;
  Index column = offset_in_tile(access.inner) * access.step;
  if (access.run == Access::Window) {
    const auto range = [&](const Atom& atom) {
      const Index itself = atom.kind == Atom::Axis ? Index::axis(atom.id, atom.a) : Index::value(atom.id);
      const bool moves = atom.kind == Atom::Axis && atom.id == access.inner.id;
      return std::optional(Interval{itself, moves ? itself + loop_of(access.inner).block - 1 : itself});
    };
    start = max(interval_of(last, range)->low, 0);
    column = at_point(last, {access.inner});
    if (last == access.view.at.back()) {
      const int alias = kFirstAlias + id;
      if (!axis_names_.contains(alias)) axis_names_[alias] = names_.take(tensor(t.tensor).name + "_start");
      body_.line(axis_names_[alias], " = ", device(start).text);
      start = Index::axis(alias, access.view.shape.back());
    }
    // Points past the end of the axis must stay in the buffer too.
    column = min(max(column - start, 0), span - 1);
  }
  copy(t.tensor, access, buffer.name, start, device(min(span, access.view.shape.back() - start)).text, true);
  buffer.layout.clear();
  buffer.element = {cat(buffer.name, '[', access.outer.exists() ? cat(index_name(access.outer), ", ") : "",
                        device(column).text, ']')};
}

void VectorWriter::load_from_rows(TermId id, const Access& access) {
  const Term& t = term(id);
  Position whole = access.view;
  whole.at.back() = 0;
  Access shared = access;
  AxisSet moved;
  for (const Index& index : whole.at) moved.merge(source_.schedule.terms.axes_of(index));
  if (!moved.contains(access.outer.id)) shared.outer = {};

  const auto [entry, is_new] = rows_.try_emplace(cat(t.tensor, '@', whole.key()));
  Rows& rows = entry->second;
  if (is_new) {
    const std::string& name = tensor(t.tensor).name;
    rows = {"", local(names_.take(name + "_width"), 1), whole.shape.back(), source_.bytes(t.type)};
    const Shape shape = shared.outer.exists() ? Shape{loop_of(shared.outer).block, rows.width} : Shape{rows.width};
    rows.name = allocate("ub", name + "_rows", shape, t.type);
  }
  const Buffer& into = buffers_[id];
  const std::string row = shared.outer.exists() ? cat(index_name(shared.outer), ", ") : "";
  const std::string column = device(at_point(access.view.at.back(), into.layout)).text;
  body_.nest(cat("if ", host(rows.length), " <= ", host(rows.width)), [&] {
    if (!std::exchange(rows.is_loaded, true)) copy(t.tensor, shared, rows.name, 0, host(rows.length), true);
    parallel(into.layout, cat(into.element.text, " = ", rows.name, '[', row, column, ']'), true);
  });
  body_.nest("else", [&] { read_one_by_one(id, into); });
}

void VectorWriter::read_one_by_one(TermId id, const Buffer& into) {
  Position at = term(id).at.split();
  for (Index& index : at.at) index = at_point(index, into.layout);
  const std::string statement = cat(into.element.text, " = ", region(term(id).tensor, at, {}));
  const std::function<void(size_t)> loops = [&](size_t depth) {
    if (depth == into.layout.size()) return body_.line(statement);
    const Axis& axis = into.layout[depth];
    body_.nest(cat("for ", index_name(axis), " in T.serial(", loop_of(axis).count, ')'), [&] { loops(depth + 1); });
  };
  loops(0);
}

void VectorWriter::store(const Store& to, const Text& value) {
  const Access access = access_of(source_.schedule.terms, to.at, tiling_.rows, tiling_.columns);
  const Tensor& target = tensor(to.tensor);
  const bool is_converted = term(to.value).type != target.type;
  Layout layout;
  for (const Axis& axis : {access.outer, access.inner}) {
    if (axis.exists()) layout.push_back(axis);
  }
  Buffer buffer = buffers_[to.value];
  const bool is_ready = !is_converted && buffer.element.text == value.text && access.inner.exists() &&
                        buffer.layout.size() == layout.size() && buffer.layout.back().id == access.inner.id;
  if (!is_ready) {
    buffer = allocate_box(target.name + "_ub", access, target.type);
    const Text stored = is_converted ? operation_text("cast", {value, {source_.dtype(target.type)}}) : value;
    parallel(layout, cat(buffer.element.text, " = ", stored.text));
  }
  const std::string count = access.inner.exists() ? loop_of(access.inner).count : "1";
  copy(to.tensor, access, buffer.name, at_point(access.view.at.back(), {access.outer}), count, false);
}

}  // namespace jumar::plan
