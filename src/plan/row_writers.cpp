/// Stages that take a row at a time: sorts and scatters. Their axes are the rows, the result's columns, and the columns
/// of each operand.
#include "plan/source.h"

namespace jumar::plan {
namespace {

constexpr int64_t kSortRun = 32;
constexpr int64_t kMostScattered = 8192;
constexpr int64_t kMostUpdates = 2048;

class RowWriter : public StageWriter {
 public:
  RowWriter(Source& source, const Stage& stage, const std::string& suffix)
      : StageWriter(source, own_, suffix), whole_(stage), own_(stage) {}

 protected:
  const Store& result() const { return whole_.stores[0]; }
  const Term& operand(size_t k) const { return term(term(result().value).args[k]); }
  const Axis& columns_of(size_t k) const { return whole_.axes[2 + k]; }

  /// `count` elements of this task's row from `start`, where `columns` is the axis along the row.
  std::string part_of_row(int tensor, const Position& at, const Axis& columns, const Index& start,
                          const std::string& count) {
    Position view = at.split();
    if (columns.extent.is(1)) view.shape.emplace_back(1), view.at.emplace_back(0);
    view.at.back() = view.at.back().substitute({{columns.id, start}});
    return region(tensor, view, {{static_cast<int>(view.at.size()) - 1, count}});
  }

  const Stage& whole_;
  Stage own_;  ///< With only the axes that have loops.
};

class SortWriter : public RowWriter {
 public:
  using RowWriter::RowWriter;

 private:
  void write_body() override {
    own_.axes = {whole_.axes[0]};
    set_loops({});
    const Index& length = columns_of(0).extent;
    const Index& results = whole_.axes[1].extent;
    const Index width = local("width", 1);
    source_.sizes.suggest(length, "N");
    source_.sizes.suggest(whole_.axes[0].extent, "M");
    const std::string values = allocate("ub", "values", {width}, {});
    const std::string pairs = allocate("ub", "pairs", {width * 2}, {});
    for_each_task([&] {
      body_.todo(cat("sort a row of ", tensor(operand(0).tensor).name, "; store values and positions in ",
                     tensor(result().tensor).name));
      body_.line("T.copy(", part_of_row(operand(0).tensor, operand(0).at, columns_of(0), 0, host(length)), ", ", values,
                 ')');
      body_.line("T.tile.topk(", pairs, ", ", values, ", ", host(div(results, 2)), ", ", host(length), ')');
      body_.line("T.copy(", pairs, ", ", part_of_row(result().tensor, result().at, whole_.axes[1], 0, host(results)),
                 ')');
    });
    define(width, cat("tilelang.cdiv(", host(length), ", ", kSortRun, ") * ", kSortRun));
    count_blocks();
  }
};

/// The vector unit cannot scatter, and updates of one element must land in order. So a task owns a part of a row, and
/// its scalar unit goes through all the row's updates.
class ScatterWriter : public RowWriter {
 public:
  using RowWriter::RowWriter;

 private:
  void write_body() override {
    const Axis columns{whole_.axes[1].id, whole_.axes[1].extent};
    const Axis& updates = columns_of(1);
    own_.axes = {whole_.axes[0], columns, updates};
    set_loops(
        {{columns, "col", "cols", local("block_cols", 1)}, {updates, "first", "updates", local("block_updates", 1)}});
    source_.sizes.suggest(whole_.axes[0].extent, "M");
    source_.sizes.suggest(columns.extent, "N");
    source_.sizes.suggest(updates.extent, "K");
    std::string buffers[3];
    for (size_t k = 0; k < 3; ++k)
      buffers[k] = allocate("ub", tensor(operand(k).tensor).name + "_ub", {loop_of(k == 0 ? columns : updates).block},
                            operand(k).type);
    const auto load = [&](size_t k, const Axis& along) {
      const std::string& count = loop_of(along).count;
      const std::string from = part_of_row(operand(k).tensor, operand(k).at, columns_of(k), along.index(), count);
      body_.line("T.copy(", from, ", ", local_region(buffers[k], {count}), ')');
    };
    for_each_task([&] {
      body_.todo("load this part of " + tensor(operand(0).tensor).name);
      load(0, columns);
      for_each_trip([&] {
        body_.todo("load positions and updates; apply those that fall in this part");
        load(1, updates);
        load(2, updates);
        body_.nest("for j in T.serial(updates)", [&] {
          body_.line("place = T.cast(", buffers[1], "[j], \"int32\") - col");
          body_.nest("if place >= 0 and place < cols",
                     [&] { body_.line(buffers[0], "[place] = ", updated(buffers[0], buffers[2])); });
        });
      });
      body_.todo("store " + tensor(result().tensor).name);
      body_.line("T.copy(", local_region(buffers[0], {"cols"}), ", ",
                 part_of_row(result().tensor, result().at, columns, columns.index(), "cols"), ')');
    });
    define(loop_of(columns).block, cat("block_size(", host(columns.extent), ", ", kMostScattered, ", 32)"));
    define(loop_of(updates).block, cat("block_size(", host(updates.extent), ", ", kMostUpdates, ", 32)"));
    count_blocks();
  }

  std::string updated(const std::string& old, const std::string& update) {
    const Term& scatter = term(result().value);
    if (scatter.name.empty()) return update + "[j]";
    const Text wide{source_.dtype({computed_as(scatter.type.dtype)})};
    const Text value = operation_text(scatter.name, {operation_text("cast", {{old + "[place]"}, wide}),
                                                     operation_text("cast", {{update + "[j]"}, wide})});
    return operation_text("cast", {value, {source_.dtype(scatter.type)}}).text;
  }
};

}  // namespace

std::unique_ptr<StageWriter> sort_writer(Source& source, const Stage& stage, const std::string& suffix) {
  return std::make_unique<SortWriter>(source, stage, suffix);
}

std::unique_ptr<StageWriter> scatter_writer(Source& source, const Stage& stage, const std::string& suffix) {
  return std::make_unique<ScatterWriter>(source, stage, suffix);
}

}  // namespace jumar::plan
