/// Prints a stage for the vector cores. Tiles are indexed by `i` along the rows and `j` along the columns.
#pragma once

#include "plan/source.h"
#include "plan/tiling.h"

namespace jumar::plan {

class VectorWriter : public StageWriter {
 public:
  VectorWriter(Source& source, const Stage& stage, const std::string& suffix);

 private:
  using Layout = std::vector<Axis>;

  struct Buffer {
    std::string name;
    Layout layout;  ///< Empty if it does not simply hold one element for each point.
    Text element;
    std::optional<TermId> replaces;  ///< The term whose place it takes.
  };

  // vector_writer.cpp: passes, arithmetic and sizes.
  void write_body() override;
  void write_task();
  void write_pass(const std::vector<TermId>& roots, const std::string& todo, const std::function<void()>& body);
  void write_reductions(const std::vector<TermId>& reductions);
  void accumulate(TermId id, const Buffer& result);
  /// Whether a reduction that has one trip writes all of its result.
  bool clears_itself() const { return tiling_.rows.is_inner != tiling_.columns.is_inner && stage_.part_axis < 0; }
  void write_scan(const Store& store);
  void define_sizes();

  Text value_text(TermId id) override;
  Text text_of(TermId id);
  Text computed(TermId id);
  /// Computes a term into a buffer of its own, or a scalar into a name.
  void keep(TermId id, const Text& value);
  void hoist(TermId id);
  /// Counts the reads of the statement that computes `id`. Gives a buffer that nothing reads after it, if there is one.
  std::optional<TermId> consume(TermId id);
  /// Whether it is the same for all tasks, as a norm's weights are, unless they differ in their columns.
  bool is_fixed(TermId id) const;
  /// The terms of earlier passes that `roots` need, and those that they need.
  std::set<TermId> stale_under(const std::vector<TermId>& roots) const;
  /// Forgets the scalars that `body` names.
  void scoped(const std::function<void()>& body);

  bool varies(TermId id) const;
  Layout layout_of(const AxisSet& axes) const;
  const char* index_name(const Axis& axis) const { return axis.id == tiling_.rows.id ? "i" : "j"; }
  /// The stand-in for `i` or `j` in an Index.
  Index offset_in_tile(const Axis& axis) const;
  Index at_point(const Index& index, const Layout& layout) const;
  Buffer allocate_tile(const std::string& name, const Layout& layout, Type type, int copies = 1, const Index& step = 1);
  /// `statement` for each point of the tile, or for those that exist.
  void parallel(const Layout& layout, const std::string& statement, bool only_valid = false);
  std::string describe(const std::vector<TermId>& roots) const;

  // vector_transfers.cpp.
  void load(TermId id);
  void load_from_rows(TermId id, const Access& access);
  void read_one_by_one(TermId id, const Buffer& into);
  void store(const Store& store, const Text& value);
  Buffer allocate_box(const std::string& name, const Access& access, Type type);
  /// Moves `count` elements of each row, from `start`.
  void copy(int tensor, const Access& access, const std::string& buffer, const Index& start, const std::string& count,
            bool inward);

  Tiling tiling_;
  std::map<TermId, int> uses_;
  std::map<TermId, Buffer> buffers_;
  std::map<TermId, int> reads_;
  std::vector<TermId> filled_;  ///< The terms with buffers, in the order of their first statements.
  std::set<TermId> resident_;   ///< Those that an earlier pass has left in UB, if it had one trip.
  std::set<TermId> hoisted_;
  bool is_in_fixed_ = false;
  Index column_bytes_;      ///< Of UB, for each column of a tile.
  std::set<TermId> valid_;  ///< Those that hold their term's value at this line.
  Index element_bytes_;     ///< Of UB, for each point of a tile.
  int64_t column_unit_ = 16;

  /// Whole rows of a tensor, which gathers pick from.
  struct Rows {
    std::string name;
    Index width;
    Index length;
    Index bytes;
    bool is_loaded = false;
  };
  std::map<std::string, Rows> rows_;
};

}  // namespace jumar::plan
