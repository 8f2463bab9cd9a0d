#include <algorithm>
#include <utility>

#include "plan/source.h"
#include "support/check.h"

namespace jumar::plan {

StageWriter::StageWriter(Source& source, const Stage& stage, std::string suffix)
    : source_(source), stage_(stage), names_(source.names), suffix_(std::move(suffix)) {}

void StageWriter::write(Code& out) {
  write_body();
  const bool on_cube = stage_.kind == Stage::Product;
  const char* scope = on_cube ? (is_npuir() ? "Cube" : "C") : (is_npuir() ? "Vector" : "V");
  out.nest(cat("with T.Scope(\"", scope, "\")"), [&] {
    out.only_at(Code::Tile, [&] { out.append(declarations_); });
    out.append(body_);
  });
}

Text StageWriter::value_text(TermId /*id*/) { JUMAR_FAIL("only a vector stage gathers"); }

Text StageWriter::device(const Index& index) {
  return source_.text(index, [&](const Atom& atom) {
    return atom.kind == Atom::Value ? value_text(atom.id) : Text{axis_names_.at(atom.id)};
  });
}

Index StageWriter::local(const std::string& name, int64_t hint) { return Index::local(name + suffix_, hint); }

void StageWriter::define(const Index& name, const std::string& value) {
  source_.builder.line(host(name), " = ", value);
}

Index StageWriter::bounded(const Index& most, size_t from_last) const {
  const std::vector<int64_t>& tile = source_.options.tile;
  // A third bound is the depth of a product, which a vector tile lacks.
  const size_t count = stage_.kind == Stage::Product ? tile.size() : std::min<size_t>(tile.size(), 2);
  const size_t skipped = stage_.kind == Stage::Product && count < 3 ? 1 : 0;
  if (from_last < skipped || from_last - skipped >= count) return most;
  return min(most, tile[count - 1 - (from_last - skipped)]);
}

void StageWriter::set_loops(const std::vector<Tiled>& blocked) {
  int counts[2] = {0, 0};
  for (const Axis& axis : stage_.axes) {
    const auto is_it = [&](const Tiled& tiled) { return tiled.axis.id == axis.id; };
    if (std::any_of(blocked.begin(), blocked.end(), is_it)) continue;
    const std::string name =
        axis.id == stage_.part_axis ? "part" : cat(axis.is_inner ? 'k' : 'b', counts[axis.is_inner]++);
    loops_.push_back({axis, names_.take(name), "", 1, axis.extent});
  }
  for (Tiled tiled : blocked) {
    tiled.trips = local(tiled.start + "_blocks", 2);
    loops_.push_back(tiled);
  }
  for (const Tiled& loop : loops_) axis_names_[loop.axis.id] = loop.start;
}

const Tiled& StageWriter::loop_of(const Axis& axis) const {
  return *std::find_if(loops_.begin(), loops_.end(), [&](const Tiled& loop) { return loop.axis.id == axis.id; });
}

Index StageWriter::trips(bool inner) const {
  Index all = 1;
  for (const Tiled& loop : loops_) {
    if (loop.axis.is_inner == inner) all = all * loop.trips;
  }
  return all;
}

void StageWriter::count_blocks() {
  for (const Tiled& loop : loops_) {
    if (!loop.count.empty())
      define(loop.trips, cat("tilelang.cdiv(", host(loop.axis.extent), ", ", host(loop.block), ')'));
  }
  define(local("tasks", 1), host(trips(false)));
  const std::string tasks = host(local("tasks", 1));
  source_.blocks_wanted.push_back(stage_.kind == Stage::Product ? tasks : cat("tilelang.cdiv(", tasks, ", 2)"));
}

void StageWriter::bind_loops(const std::string& counter, bool inner) {
  Index below = trips(inner);
  bool is_first = true;
  for (const Tiled& loop : loops_) {
    if (loop.axis.is_inner != inner) continue;
    below = *exact_quotient(below, loop.trips);
    std::string value = counter;
    if (!below.is(1)) value += " // " + source_.text(below).within(Text::Sign);
    if (!std::exchange(is_first, false)) value += " % " + source_.text(loop.trips).within(Text::Sign);
    body_.line(loop.start, " = ", value, loop.count.empty() ? "" : " * " + host(loop.block));
    if (loop.count.empty()) continue;
    body_.line(loop.count, " = extent(", host(loop.axis.extent), ", ", loop.start, ", ", host(loop.block), ')');
  }
}

void StageWriter::for_each_task(const std::function<void()>& body) {
  const bool on_cube = stage_.kind == Stage::Product;
  const char* self = on_cube ? "cid" : "core";
  const char* all = on_cube ? "blocks" : "cores";
  body_.nest(cat("for step in T.serial(T.ceildiv(", host(local("tasks", 1)), " - ", self, ", ", all, "))"), [&] {
    body_.line("task = step * ", all, " + ", self);
    bind_loops("task", false);
    body_.only_at(Code::Tile, body);
  });
}

void StageWriter::for_each_trip(const std::function<void()>& body) {
  const auto part =
      std::find_if(loops_.begin(), loops_.end(), [&](const Tiled& l) { return l.axis.id == stage_.part_axis; });
  const std::string count = host(trips(true));
  const bool is_shared = part != loops_.end();
  const std::string header =
      is_shared ? cat("for turn in T.serial(T.ceildiv(", count, " - ", part->start, ", ", host(part->trips), "))")
                : cat("for k in T.serial(", count, ')');
  body_.only_at(Code::Both, [&] {
    body_.nest(header, [&] {
      if (is_shared) body_.line("k = turn * ", host(part->trips), " + ", part->start);
      bind_loops("k", true);
      body_.only_at(Code::Tile, body);
    });
  });
}

std::string StageWriter::allocate(const char* memory, const std::string& name, const Shape& shape, Type type) {
  std::string own = names_.take(name);
  declarations_.line(own, " = T.alloc_", memory, '(', source_.tuple(shape), ", ", source_.dtype(type), ')');
  return own;
}

std::string StageWriter::view(int id, const Shape& shape) {
  const std::string& name = tensor(id).name;
  if (source_.declared.try_emplace(id, shape).first->second == shape) return name;
  const auto [entry, is_new] = views_.try_emplace(cat(id, Position{shape}.key()));
  if (is_new) {
    entry->second = names_.take(name + "_view");
    declarations_.line(entry->second, " = T.view(", name, ", ", source_.tuple(shape), ')');
  }
  return entry->second;
}

std::string StageWriter::region(int id, const Position& at, const std::map<int, std::string>& counts) {
  std::vector<std::string> subscripts;
  for (const Index& index : at.at) {
    const auto count = counts.find(static_cast<int>(subscripts.size()));
    const std::string start = device(index).text;
    subscripts.push_back(count == counts.end() ? start
                         : index.is(0)         ? cat("0:", count->second)
                                               : cat(start, " : ", start, " + ", count->second));
  }
  return cat(view(id, at.shape), '[', join(subscripts, ", "), ']');
}

std::string StageWriter::local_region(const std::string& buffer, const std::vector<std::string>& counts) const {
  return is_npuir() ? cat(buffer, '[', join(counts, ", ", [](const std::string& n) { return "0:" + n; }), ']') : buffer;
}

}  // namespace jumar::plan
