/// Panels of A and B go from GM to L1, base blocks from there to L0A and L0B, and tiles of C through L0C. Each stage
/// has two buffers where they fit. Those in L1 and L0C lie at the top, clear of what the kernel's TPipe hands out.
#include "ascendc/library/product.h"

#include <algorithm>

#include "isa/chip.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace jumar::library {
namespace {

using ascendc::Route;

constexpr int64_t kLongestRowStride = 65535;
constexpr int64_t kLongestPanel = 16384;
constexpr int64_t kAccumulatorBytes = 4;

Operand moved(Operand place, int64_t bytes) {
  place.address += bytes;
  return place;
}

/// The buffers that one pipe fills and another empties.
struct Stage {
  struct Buffer {
    Operand place;
    std::optional<TileIndex> holds;
    std::optional<int> freed;  ///< The id of a flag that is set and not yet waited for.
  };

  Route route;
  std::array<Buffer, 2> buffers{};
  int count = 1;
  std::optional<int> current;

  const Operand& place() const { return buffers[current.value_or(0)].place; }
};

/// Where a tile goes, in elements.
struct Placement {
  int64_t offset, stride, span;
  int64_t columns;  ///< With the padding that is stored too.
};

int64_t extent_of(int64_t whole, int64_t base, int64_t index) { return std::min(base, whole - index * base); }

Placement place_tile(const Product& product, TileIndex tile, const Output& output) {
  const int64_t rows = extent_of(product.m, product.base_m, tile.m),
                columns = extent_of(product.n, product.base_n, tile.n);
  const int64_t row = output.sequential ? 0 : tile.m * product.base_m,
                column = output.sequential ? 0 : tile.n * product.base_n;
  const int64_t per_block = kBlockBytes / size_of(output.place.dtype);
  if (output.layout == ResultLayout::Rows) {
    const int64_t stride = round_up(output.sequential ? columns : output.stride, output.aligned_rows ? per_block : 1);
    const int64_t stored = round_up(columns, output.aligned_rows ? std::min<int64_t>(per_block, kFractalRows) : 1);
    return {row * stride + column, stride, (rows - 1) * stride + stored, stored};
  }
  const int64_t strip =
      output.layout == ResultLayout::SplitFractals ? per_block : std::max<int64_t>(per_block, kFractalRows);
  const int64_t height = output.sequential ? round_up(rows, kFractalRows) : output.stride;
  return {column * height + row * strip, height * strip, ((ceil_div(columns, strip) - 1) * height + rows) * strip,
          round_up(columns, std::min<int64_t>(strip, kFractalRows))};
}

/// The instructions of one call.
class Pipeline {
 public:
  Pipeline(ascendc::Run& run, Site site, const Product& product, int results)
      : run_(run),
        site_(site),
        product_(product),
        dtype_(product.a.place.dtype),
        per_block_(product.nibbles ? 2 * kBlockBytes : kBlockBytes / size_of(dtype_)),
        square_(std::max<int64_t>(per_block_, kFractalRows)),
        a_{product.a, product.m, product.base_m},
        b_{product.b, product.n, product.base_n} {
    plan_l0(results);
    plan_l1();
  }

  void multiply(TileIndex tile, int64_t begin, int64_t end, bool accumulates, const std::optional<Operand>& own_l0c) {
    turn(results_);
    const Operand result = own_l0c.value_or(results_.place());
    const int64_t rows = mmad_rows(a_.extent(tile.m)), columns = padded(b_, b_.extent(tile.n));
    const bool biased = product_.bias && !accumulates && begin == 0;
    if (biased) load_bias(tile.n);
    for (int64_t k = begin, depth = 0; k < end; k += depth) {
      depth = std::min({step_, end - k, a_.chunk - k % a_.chunk, b_.chunk - k % b_.chunk});
      const Panel left = fetch(a_, tile.m, k), right = fetch(b_, tile.n, k);
      turn(operands_);
      const Operand a = operands_.place(), b = l0b_[*operands_.current];
      load(a, left, a_.factor.along_k, a_.extent(tile.m), depth);
      load(b, right, b_.factor.along_k, b_.extent(tile.n), depth);
      hand_over(operands_.route);
      const bool starts = k == begin;
      if (!starts && rows / kFractalRows * (columns / kFractalRows) < kMmadSelfOrderingFractals)
        run_.barrier(site_, Pipe::M);
      issue(starts && biased ? Op::MmadBias : Op::Mmad, {result, a, b, bias_table_.place()},
            {{mmad::kM, rows},
             {mmad::kN, columns},
             {mmad::kK, depth},
             {mmad::kInit, starts && !accumulates && !biased},
             {mmad::kAlignK, dtype_ == DType::F32 && !a_.factor.along_k},
             {mmad::kNibbles, product_.nibbles},
             {mmad::kHf32, static_cast<int64_t>(product_.hf32)}});
    }
    hand_over(results_.route);
  }

  void store(TileIndex tile, const Output& output) {
    if (!results_.current) turn(results_);
    const int64_t rows = a_.extent(tile.m), size = size_of(output.place.dtype);
    if (product_.scales) load_scales(tile.n);
    const Placement to = place_tile(product_, tile, output);
    const bool fractals = output.layout != ResultLayout::Rows;
    set_atomic(output, output.atomic);
    issue(product_.scales ? Op::FixpipeScaled : Op::Fixpipe,
          {moved(output.place, to.offset * size), results_.place(), whole(Mem::FB, DType::U64)},
          {{fixpipe::kColumns, to.columns},
           {fixpipe::kRows, rows},
           {fixpipe::kSrcStride, round_up(rows, kFractalRows)},
           {fixpipe::kDstStride, fractals ? to.stride * size / kBlockBytes : to.stride},
           {fixpipe::kLayout, static_cast<int64_t>(output.layout)},
           {fixpipe::kScale, product_.scales ? 0 : product_.scale}});
    set_atomic(output, AtomicMode::None);
  }

  void finish() {
    for (Stage* stage : {&a_.panels, &b_.panels, &bias_, &scales_, &operands_, &bias_table_, &results_}) {
      release(*stage);
      for (Stage::Buffer& buffer : stage->buffers) reclaim(*stage, buffer);
    }
  }

 private:
  /// A or B. Its lines are the rows of A, or the columns of B.
  struct Side {
    const Factor& factor;
    int64_t lines, base;
    int64_t chunk = 0;  ///< Of K, in one panel.
    Stage panels{{Pipe::MTE2, Pipe::MTE1}};

    int64_t extent(int64_t index) const { return extent_of(lines, base, index); }
  };
  /// Fractals in L1, from an element on.
  struct Panel {
    Operand place;
    int64_t rows;  ///< From one strip of blocks to the next.
  };

  // Planning.

  /// A transposing load turns whole squares.
  int64_t padded(const Side& side, int64_t lines) const {
    return round_up(lines, side.factor.along_k ? kFractalRows : square_);
  }
  /// With one row, Mmad would take A for a vector.
  static int64_t mmad_rows(int64_t rows) { return std::max<int64_t>(rows, 2); }

  int64_t bytes_of(const Side& side, int64_t depth) const {
    return padded(side, std::min(side.base, side.lines)) * round_up(depth, square_) / per_block_ * kBlockBytes;
  }
  static int64_t capacity(Mem mem) { return default_chip().capacity(mem); }
  static Operand buffer(Mem mem, DType dtype, int64_t address, int64_t bytes) {
    return {mem, dtype, static_cast<uint64_t>(address), static_cast<uint64_t>(address),
            static_cast<uint64_t>(address + bytes)};
  }
  static Operand whole(Mem mem, DType dtype) { return buffer(mem, dtype, 0, capacity(mem)); }
  int64_t room(Mem mem) const {
    return capacity(mem) - static_cast<int64_t>(run_.buffers.stack_begin(mem).value_or(0));
  }

  void require(Mem mem, int64_t bytes, int64_t available) const {
    if (bytes <= available) return;
    fail(Code::Capacity, run_.loc_of(site_),
         cat("Matmul needs ", plural(bytes, "byte"), " of ", mem, " for tiles of ", product_.base_m, " by ",
             product_.base_n, ", and has ", with_commas(std::max<int64_t>(available, 0))),
         "use a smaller baseM or baseN");
  }

  void plan_l0(int results) {
    const int64_t least = std::max(bytes_of(a_, square_), bytes_of(b_, square_));
    require(least == bytes_of(a_, square_) ? Mem::L0A : Mem::L0B, least, capacity(Mem::L0A));
    step_ = std::min(round_up(product_.base_k, square_), capacity(Mem::L0A) / least * square_);
    const int64_t bytes = least * (step_ / square_);
    operands_.count = 2 * bytes <= capacity(Mem::L0A) ? 2 : 1;
    for (int i = 0; i < operands_.count; ++i) {
      operands_.buffers[i].place = buffer(Mem::L0A, dtype_, i * bytes, bytes);
      l0b_[i] = buffer(Mem::L0B, dtype_, i * bytes, bytes);
    }

    const DType sums = accumulator_of(dtype_);
    const int64_t columns = padded(b_, b_.extent(0));
    const int64_t tile = round_up(a_.extent(0), kFractalRows) * columns * kAccumulatorBytes;
    if (results > 0) require(Mem::L0C, tile, room(Mem::L0C));
    results_.count = results > 1 && 2 * tile <= room(Mem::L0C) ? 2 : 1;
    for (int i = 0; i < results_.count; ++i) {
      results_.buffers[i].place = buffer(Mem::L0C, sums, capacity(Mem::L0C) - (i + 1) * tile, tile);
    }
    if (product_.bias) require(Mem::BT, columns * kAccumulatorBytes, capacity(Mem::BT));
    if (product_.scales) require(Mem::FB, columns * size_of(DType::U64), capacity(Mem::FB));
    bias_table_.buffers[0].place = whole(Mem::BT, sums);
  }

  void plan_l1() {
    int64_t top = capacity(Mem::L1);
    const auto take = [&](Stage& stage, DType dtype, int64_t bytes) {
      for (int i = 0; i < stage.count; ++i) stage.buffers[i].place = buffer(Mem::L1, dtype, top -= bytes, bytes);
    };
    if (product_.bias) take(bias_, product_.bias->dtype, capacity(Mem::BT));
    if (product_.scales) take(scales_, DType::U64, capacity(Mem::FB));

    const int64_t steps = ceil_div(product_.k, step_);
    for (Side* side : {&a_, &b_}) {
      const int64_t step = std::max<int64_t>(side->factor.step, 1);
      // All of K in one panel saves loading it again for the next tile, if that has the same lines.
      const bool stays = side->factor.depth >= steps && (side == &a_) == product_.n_first && product_.tiles() > 1;
      const int64_t held = std::min({stays ? steps : step, steps, kLongestPanel / step_});
      side->chunk = held * step_;
      side->panels.count = side->factor.place.mem == Mem::L1 ? 0 : side->factor.depth >= 2 * held ? 2 : 1;
    }
    const auto total = [&](const Side& side) { return side.panels.count * bytes_of(side, side.chunk); };
    const int64_t available = room(Mem::L1) - (capacity(Mem::L1) - top);
    while (total(a_) + total(b_) > available) {
      Side& larger = total(a_) >= total(b_) ? a_ : b_;
      if (larger.chunk > step_) {
        larger.chunk = round_up(larger.chunk / 2, step_);
      } else if (a_.panels.count > 1 || b_.panels.count > 1) {
        (a_.panels.count > 1 ? a_ : b_).panels.count = 1;
      } else {
        require(Mem::L1, total(a_) + total(b_), available);
      }
    }
    for (Side* side : {&a_, &b_}) take(side->panels, dtype_, bytes_of(*side, side->chunk));
  }

  // Flags.

  void hand_over(Route route) { run_.buffers.hand_over(site_, route); }

  void release(Stage& stage) {
    if (!stage.current) return;
    const int id = run_.buffers.allocate_id(site_, stage.route.reversed());
    run_.set_flag(site_, stage.route.to, stage.route.from, id);
    stage.buffers[*stage.current].freed = id;
  }

  void reclaim(const Stage& stage, Stage::Buffer& buffer) {
    if (!buffer.freed) return;
    run_.wait_flag(site_, stage.route.to, stage.route.from, *buffer.freed);
    run_.buffers.release_id(stage.route.reversed(), *std::exchange(buffer.freed, std::nullopt));
  }

  /// Goes on to a buffer for `contents`, and says whether it has to be filled.
  bool turn(Stage& stage, std::optional<TileIndex> contents = std::nullopt) {
    const auto has = [&](int i) {
      const std::optional<TileIndex>& held = stage.buffers[i].holds;
      return contents && held && held->m == contents->m && held->n == contents->n;
    };
    if (stage.current && has(*stage.current)) return false;
    release(stage);
    stage.current = (stage.current.value_or(-1) + 1) % stage.count;
    reclaim(stage, stage.buffers[*stage.current]);
    const bool is_stale = !has(*stage.current);
    stage.buffers[*stage.current].holds = contents;
    return is_stale;
  }

  // Transfers.

  void issue(Op op, std::initializer_list<Operand> operands, abi::Fields fields) {
    Instruction instruction = make_instruction(op);
    instruction.site = site_;
    std::copy_n(operands.begin(), spec_of(op).operands.size(), instruction.operands.begin());
    for (const abi::Field& field : fields) instruction.fields[field.index] = field.value;
    run_.issue(instruction);
  }

  void set_atomic(const Output& output, AtomicMode mode) {
    if (output.atomic == AtomicMode::None) return;
    issue(Op::SetAtomic, {},
          {{atomic::kMode, static_cast<int64_t>(mode)}, {atomic::kDType, static_cast<int64_t>(output.place.dtype)}});
  }

  /// Rows of `bytes` bytes become strips of blocks, `height` rows apart. No byte beyond them is read.
  void copy_rows(const Operand& dst, const Operand& src, int64_t rows, int64_t bytes, int64_t stride_bytes,
                 int64_t height) {
    const int64_t size = size_of(src.dtype), at_once = stride_bytes / size <= kLongestRowStride ? rows : 1;
    for (int64_t row = 0; row < rows; row += at_once) {
      issue(Op::Nd2Nz, {moved(dst, row * kBlockBytes), moved(src, row * stride_bytes)},
            {{nd2nz::kRows, at_once},
             {nd2nz::kColumns, bytes / size},
             {nd2nz::kSrcRowStride, at_once == 1 ? 1 : stride_bytes / size},
             {nd2nz::kDstC0Stride, height}});
    }
  }

  void copy_strips(const Operand& dst, const Panel& src, int64_t rows, int64_t strips, int64_t height) {
    const int64_t at_once = src.rows - rows <= kLongestRowStride ? strips : 1;
    for (int64_t strip = 0; strip < strips; strip += at_once) {
      issue(Op::DataCopy, {moved(dst, strip * height * kBlockBytes), moved(src.place, strip * src.rows * kBlockBytes)},
            {{dma::kBursts, at_once},
             {dma::kLength, rows},
             {dma::kSrcGap, at_once == 1 ? 0 : src.rows - rows},
             {dma::kDstGap, height - rows}});
    }
  }

  Panel from_element(const Panel& panel, bool along_k, int64_t line, int64_t k) const {
    const auto [row, column] = along_k ? std::pair(line, k) : std::pair(k, line);
    return {moved(panel.place, (column / per_block_ * panel.rows + row) * kBlockBytes), panel.rows};
  }

  /// The lines of a base block in L1, from `k` on.
  Panel fetch(Side& side, int64_t index, int64_t k) {
    const Factor& factor = side.factor;
    const auto height_of = [&](int64_t rows) { return round_up(rows, factor.along_k ? kFractalRows : square_); };
    const Panel stored{factor.place, height_of(factor.stride)};
    const int64_t line = index * side.base, lines = side.extent(index);
    if (factor.place.mem == Mem::L1) return from_element(stored, factor.along_k, line, k);

    const int64_t first = round_down(k, side.chunk), depth = std::min(side.chunk, product_.k - first);
    const auto [rows, columns] = factor.along_k ? std::pair(lines, depth) : std::pair(depth, lines);
    if (turn(side.panels, TileIndex{index, first})) {
      if (factor.fractals) {
        copy_strips(side.panels.place(), from_element(stored, factor.along_k, line, first), rows,
                    ceil_div(columns, per_block_), height_of(rows));
      } else {
        const auto bytes = [&](int64_t elements) { return ceil_div(elements * kBlockBytes, per_block_); };
        const int64_t offset = factor.along_k ? line * factor.stride + first : first * factor.stride + line;
        copy_rows(side.panels.place(), moved(factor.place, bytes(offset)), rows, bytes(columns), bytes(factor.stride),
                  height_of(rows));
      }
      hand_over(side.panels.route);
    }
    return from_element({side.panels.place(), height_of(rows)}, factor.along_k, 0, k - first);
  }

  void load(const Operand& dst, const Panel& src, bool along_k, int64_t lines, int64_t depth) {
    if (!along_k && dtype_ == DType::F32) {
      return issue(Op::LoadData3D, {dst, src.place},
                   {{patches::kHeight, 1},
                    {patches::kWidth, src.rows},
                    {patches::kChannels, round_up(lines, per_block_)},
                    {patches::kRows, depth},
                    {patches::kColumns, round_up(lines, per_block_)},
                    {patches::kTranspose, 1}});
    }
    // A unit is one fractal, or a square of several that is transposed as a whole. Strides are in fractals.
    struct Axis {
      int64_t units, src_stride, dst_stride;
    };
    const int64_t unit = along_k ? 1 : square_ / kFractalRows, strip = src.rows / kFractalRows;
    const int64_t bands = ceil_div(lines, unit * kFractalRows), chunks = ceil_div(depth, per_block_);
    const int64_t band_stride = dst.mem == Mem::L0A ? chunks : 1;
    Axis inner{bands, along_k ? 1 : strip, unit * band_stride};
    Axis outer{chunks, along_k ? strip : unit, dst.mem == Mem::L0A ? 1 : unit * bands};
    if (outer.units > inner.units) std::swap(inner, outer);
    for (int64_t i = 0; i < outer.units; ++i) {
      issue(unit > 1 ? Op::LoadDataWithTranspose : Op::LoadData,
            {moved(dst, i * outer.dst_stride * kFractalBytes), moved(src.place, i * outer.src_stride * kFractalBytes)},
            {{load::kRepeat, inner.units},
             {load::kSrcStride, inner.src_stride / unit},
             {load::kDstGap, inner.dst_stride - 1},
             unit > 1 ? abi::Field{load::kDstFractalGap, band_stride - 1} : abi::Field{load::kTranspose, !along_k},
             {load::kNibbles, unit > 1 && product_.nibbles}});
    }
  }

  /// Brings a tile's part of a row of numbers to L1, and from there to `table`.
  void load_table(Stage& stage, const Operand& table, const Operand& row, int64_t index) {
    const int64_t size = size_of(row.dtype), bytes = b_.extent(index) * size;
    Operand from = moved(row, index * product_.base_n * size);
    if (row.mem == Mem::GM) {
      turn(stage);
      Operand to = stage.place();
      if (row.dtype == DType::U64) to.dtype = from.dtype = DType::U32;
      copy_rows(to, from, 1, bytes, bytes, 1);
      hand_over(stage.route);
      from = stage.place();
    }
    issue(Op::LoadTable, {table, from}, {{dma::kLength, ceil_div(bytes, buffer_alignment(table.mem))}});
  }

  void load_bias(int64_t index) {
    if (turn(bias_table_, TileIndex{0, index})) load_table(bias_, bias_table_.place(), *product_.bias, index);
  }

  void load_scales(int64_t index) {
    run_.barrier(site_, Pipe::FIX);
    load_table(scales_, whole(Mem::FB, DType::U64), *product_.scales, index);
    run_.barrier(site_, Pipe::FIX);
  }

  ascendc::Run& run_;
  Site site_;
  const Product& product_;
  DType dtype_;
  int64_t per_block_, square_;  ///< In elements.
  int64_t step_ = 0;            ///< Of K, in one Mmad.
  Side a_, b_;
  Stage bias_{{Pipe::MTE2, Pipe::MTE1}}, scales_{{Pipe::MTE2, Pipe::FIX}};
  Stage operands_{{Pipe::MTE1, Pipe::M}}, bias_table_{{Pipe::MTE1, Pipe::M}}, results_{{Pipe::M, Pipe::FIX}};
  std::array<Operand, 2> l0b_;  ///< These go with the buffers of `operands_`, which are in L0A.
};

}  // namespace

int64_t Product::tiles() const { return ceil_div(m, base_m) * ceil_div(n, base_n); }

TileIndex Product::tile(int64_t index) const {
  const int64_t down = ceil_div(m, base_m), across = ceil_div(n, base_n);
  const auto [fast, slow] = n_first ? std::pair(across, down) : std::pair(down, across);
  const int64_t first = index / (fast * group) * group, width = std::min(group, slow - first);
  const int64_t rest = index - first * fast;
  return n_first ? TileIndex{first + rest % width, rest / width} : TileIndex{rest / width, first + rest % width};
}

int64_t Output::span(const Product& product, TileIndex tile) const {
  const Placement placed = place_tile(product, tile, *this);
  return placed.offset + placed.span;
}

void multiply_tile(ascendc::Run& run, Site site, const Product& product, TileIndex tile, int64_t begin, int64_t end,
                   bool accumulates, const std::optional<Operand>& own_l0c) {
  Pipeline pipeline(run, site, product, own_l0c ? 0 : 1);
  pipeline.multiply(tile, begin, end, accumulates, own_l0c);
  pipeline.finish();
}

void store_tile(ascendc::Run& run, Site site, const Product& product, TileIndex tile, const Output& output) {
  Pipeline pipeline(run, site, product, 1);
  pipeline.store(tile, output);
  pipeline.finish();
}

void multiply_all(ascendc::Run& run, Site site, const Product& product, const Output& output,
                  const std::function<void()>& stored) {
  Pipeline pipeline(run, site, product, 2);
  Output next = output;
  for (int64_t i = 0; i < product.tiles(); ++i) {
    const TileIndex tile = product.tile(i);
    if (!product.skips(tile)) {
      pipeline.multiply(tile, 0, product.k, false, std::nullopt);
      pipeline.store(tile, next);
    }
    if (output.sequential) next.place.address += product.base_m * product.base_n * size_of(output.place.dtype);
    stored();
  }
  pipeline.finish();
}

}  // namespace jumar::library
