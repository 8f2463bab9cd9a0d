#include "plan/access.h"
#include "plan/source.h"

namespace jumar::plan {
namespace {

/// With float32 results, this tile fills L0C.
constexpr int64_t kMostRows = 128;
constexpr int64_t kMostColumns = 256;
/// Narrower tiles would keep more cores busy, but each waiting for its operands.
constexpr int64_t kFewestColumns = 64;
/// Along k. Two such tiles of each operand take three quarters of L1.
constexpr int64_t kDepthBytes = 512;
constexpr int64_t kFractal = 16;

class ProductWriter : public StageWriter {
 public:
  using StageWriter::StageWriter;

 private:
  /// A matrix as GM holds it.
  struct Matrix {
    std::string region;
    Axis rows, columns;
  };

  void write_body() override {
    const Axis* axes = &stage_.axes.end()[-3];
    const Axis& m = axes[0];
    const Axis& n = axes[1];
    const Axis& k = axes[2];
    set_loops({{m, "row", "rows", local("block_m", 1)},
               {n, "col", "cols", local("block_n", 1)},
               {k, "depth", "terms", local("block_k", 1)}});
    for (int axis = 0; axis < 3; ++axis) source_.sizes.suggest(axes[axis].extent, std::string(1, "MNK"[axis]));
    const Store& store = stage_.stores[0];
    const Term& left = term(term(store.value).args[0]);
    const Term& right = term(term(store.value).args[1]);
    const Matrix a = matrix(left.tensor, left.at, m, k);
    const Matrix b = matrix(right.tensor, right.at, k, n);
    const Matrix c = matrix(store.tensor, store.at, m, n);
    const std::string a_l1 = allocate("L1", tensor(left.tensor).name + "_l1", shape_of(a), left.type);
    const std::string b_l1 = allocate("L1", tensor(right.tensor).name + "_l1", shape_of(b), right.type);
    const std::string sum = allocate("L0C", "sum_l0c", shape_of(c), {});

    std::string flags = is_npuir() ? "size=[rows, terms, cols], initC=k == 0" : "init=k == 0";
    if (a.rows.id == k.id) flags += is_npuir() ? ", a_transpose=True" : ", transpose_A=True";
    if (b.rows.id == n.id) flags += is_npuir() ? ", b_transpose=True" : ", transpose_B=True";
    for_each_task([&] {
      for_each_trip([&] {
        body_.todo(cat("load ", tensor(left.tensor).name, " and ", tensor(right.tensor).name,
                       " into L1; add their product to L0C"));
        body_.line("T.copy(", a.region, ", ", on_core(a_l1, a), ')');
        body_.line("T.copy(", b.region, ", ", on_core(b_l1, b), ')');
        body_.line(is_npuir() ? "T.gemm(" : "T.gemm_v0(", a_l1, ", ", b_l1, ", ", sum, ", ", flags, ')');
      });
      body_.todo("store " + tensor(store.tensor).name);
      body_.line("T.copy(", on_core(sum, c), ", ", c.region, ')');
    });

    Index batches = 1;
    for (const Axis* axis = stage_.axes.data(); axis != axes; ++axis)
      batches = batches * (axis->is_inner ? 1 : axis->extent);
    const Index cores = Index::local("CORES", source_.options.chip->cube_cores);
    const Index share = div(batches * m.extent * n.extent, cores * loop_of(m).block);
    define_block(m, bounded(kMostRows, 2));
    define_block(n, bounded(min(max(share, kFewestColumns), kMostColumns), 1));
    define_block(k, bounded(div(kDepthBytes, source_.bytes(left.type)), 0));
    count_blocks();
  }

  void define_block(const Axis& axis, const Index& most) {
    define(loop_of(axis).block, cat("block_size(", host(axis.extent), ", ", host(most), ", ", kFractal, ')'));
  }

  Matrix matrix(int id, const Position& at, Axis rows, Axis columns) {
    Access access = access_of(source_.schedule.terms, at, rows, columns);
    Position& view = access.view;
    // A vector lacks one of a matrix's axes.
    if (!access.outer.exists()) {
      const ptrdiff_t place = access.inner.id == rows.id ? 0 : 1;
      view.shape.insert(view.shape.end() - place, 1);
      view.at.insert(view.at.end() - place, 0);
      access.pitched = static_cast<int>(view.at.size()) - 2;
    } else if (access.outer.id == columns.id) {
      std::swap(rows, columns);
    }
    const int last = static_cast<int>(view.at.size()) - 1;
    return {region(id, view, {{access.pitched, loop_of(rows).count}, {last, loop_of(columns).count}}), rows, columns};
  }

  Shape shape_of(const Matrix& matrix) const { return {loop_of(matrix.rows).block, loop_of(matrix.columns).block}; }
  std::string on_core(const std::string& buffer, const Matrix& matrix) const {
    return local_region(buffer, {loop_of(matrix.rows).count, loop_of(matrix.columns).count});
  }
};

}  // namespace

std::unique_ptr<StageWriter> product_writer(Source& source, const Stage& stage, const std::string& suffix) {
  return std::make_unique<ProductWriter>(source, stage, suffix);
}

}  // namespace jumar::plan
