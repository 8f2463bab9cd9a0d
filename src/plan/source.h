/// The text of a kernel's builder, and the names in it.
#pragma once

#include "plan/plan.h"
#include "plan/stage.h"
#include "support/text.h"

namespace jumar::plan {

/// Indented lines, of which the block level has some and the tile level has others.
class Code {
 public:
  enum Level : uint8_t { Both, Tile, Block };

  template <typename... Parts>
  void line(const Parts&... parts) {
    lines_.push_back({depth_, level_, cat(parts...)});
  }
  void nest(const std::string& header, const std::function<void()>& body);
  void indented(const std::function<void()>& body);
  void only_at(Level level, const std::function<void()>& body);
  void todo(const std::string& what);
  void append(const Code& other);
  std::string text(Level level) const;

 private:
  struct Line {
    int depth;
    Level level;
    std::string text;
  };
  std::vector<Line> lines_;
  int depth_ = 0;
  Level level_ = Both;
};

/// An expression, and how tightly its outermost operator binds.
struct Text {
  enum Rank : uint8_t { Or, And, Not, Comparison, BitOr, BitXor, BitAnd, Sum, Product, Sign, Primary };
  std::string text;
  Rank rank = Primary;

  std::string within(int outer) const { return rank < outer ? cat('(', text, ')') : text; }
};

/// `operation` is one of those that a Pointwise node may name.
Text operation_text(const std::string& operation, const std::vector<Text>& operands);

class Names {
 public:
  /// `wanted`, with a number if it is taken.
  std::string take(const std::string& wanted);

 private:
  std::set<std::string> taken_;
};

/// Sizes that only ever occur together become one parameter, so that one kernel serves tensors of several ranks. That
/// takes two printings: the first only shows which occur together.
class Sizes {
 public:
  std::vector<std::string> factors(const Index::Product& product);
  /// What to call `extent` if it turns out to be a parameter.
  void suggest(const Index& extent, const std::string& name);
  void settle(Names& names);
  const std::vector<Plan::Size>& parameters() const { return parameters_; }

 private:
  std::vector<std::multiset<int>> products_;
  std::map<int, std::string> given_;
  std::vector<std::pair<std::vector<int>, std::string>> suggested_;
  std::vector<Plan::Size> parameters_;
  bool is_settled_ = false;
};

/// What the stages of one kernel share while they are printed.
struct Source {
  const Options& options;
  Schedule& schedule;
  Sizes& sizes;
  Names names;
  std::map<int, Shape> declared;  ///< Each tensor has the shape in which it is first used.
  Code builder;                   ///< Python that runs before the kernel is defined.
  std::vector<std::string> blocks_wanted;
  bool uses_dtype = false;
  bool uses_itemsize = false;

  using Leaf = std::function<Text(const Atom&)>;
  /// Without `leaf`, which names axes and values, it is an expression for the builder.
  Text text(const Index& index, const Leaf& leaf = {});
  std::string tuple(const Shape& shape);
  std::string dtype(Type type);
  Index bytes(Type type);
  /// `call(arguments)`, broken into lines if it is long.
  static void call(Code& code, const std::string& head, const std::vector<std::string>& arguments,
                   const std::string& tail);
};

/// An axis as a loop sees it: one element at a time, or a block of them.
struct Tiled {
  Axis axis;
  std::string start;  ///< The name of its first element.
  std::string count;  ///< The name of how many elements of the block exist; empty without blocks.
  Index block = 1;
  Index trips;
};

/// Prints one stage: what is common to all kinds.
class StageWriter {
 public:
  StageWriter(Source& source, const Stage& stage, std::string suffix);
  virtual ~StageWriter() = default;
  void write(Code& out);

 protected:
  /// Writes `declarations_`, `body_` and the builder's lines.
  virtual void write_body() = 0;
  /// The text of a term that an index reads.
  virtual Text value_text(TermId id);

  const Term& term(TermId id) const { return source_.schedule.terms[id]; }
  const Tensor& tensor(int id) const { return source_.schedule.tensors[id]; }
  bool is_npuir() const { return source_.options.npuir; }
  std::string host(const Index& index) { return source_.text(index).text; }
  /// With each blocked axis at the start of its block.
  Text device(const Index& index);
  /// A name of the builder's that belongs to this stage, for `define` to give a value.
  Index local(const std::string& name, int64_t hint);
  void define(const Index& name, const std::string& value);
  /// An upper bound that the caller has set, counting from the last.
  Index bounded(const Index& most, size_t from_last) const;

  /// Gives every axis a loop. Those in `blocked` come last, in that order.
  void set_loops(const std::vector<Tiled>& blocked);
  const Tiled& loop_of(const Axis& axis) const;
  Index trips(bool inner) const;
  /// Defines the numbers of blocks, once the blocks have their sizes.
  void count_blocks();
  /// Shares the outer loops among the cores.
  void for_each_task(const std::function<void()>& body);
  /// The inner loops, as one whose counter is `k`.
  void for_each_trip(const std::function<void()>& body);

  std::string allocate(const char* memory, const std::string& name, const Shape& shape, Type type);
  /// The name of `tensor` in this shape.
  std::string view(int tensor, const Shape& shape);
  /// `tensor[...]`, with a slice of `counts[k]` elements on each axis k that has a count.
  std::string region(int tensor, const Position& at, const std::map<int, std::string>& counts);
  /// The side of a copy that is on the core. The Ascend C dialect lets the side in GM decide.
  std::string local_region(const std::string& buffer, const std::vector<std::string>& counts) const;

  Source& source_;
  const Stage& stage_;
  Names names_;
  Code declarations_;
  Code body_;
  std::map<int, std::string> axis_names_;

 private:
  void bind_loops(const std::string& counter, bool inner);

  std::string suffix_;
  std::vector<Tiled> loops_;
  std::map<std::string, std::string> views_;
};

std::unique_ptr<StageWriter> vector_writer(Source& source, const Stage& stage, const std::string& suffix);
std::unique_ptr<StageWriter> product_writer(Source& source, const Stage& stage, const std::string& suffix);
std::unique_ptr<StageWriter> sort_writer(Source& source, const Stage& stage, const std::string& suffix);
std::unique_ptr<StageWriter> scatter_writer(Source& source, const Stage& stage, const std::string& suffix);

}  // namespace jumar::plan
