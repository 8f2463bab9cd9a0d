#include <algorithm>
#include <map>

#include "ir/queries.h"
#include "passes/analysis/layout.h"
#include "passes/analysis/uses.h"
#include "passes/lowering/transfer.h"
#include "passes/passes.h"
#include "support/arithmetic.h"

namespace jumar::passes {

using namespace ir;

namespace {

struct Axis {
  Expr extent;
  Expr global_stride;
  int64_t local_stride;
};

/// A copy as bursts: the last axis is contiguous on both sides, and the one before it, which always exists, counts
/// bursts.
struct Bursts {
  BufferId local;
  Expr local_offset;
  Expr global_offset;
  std::vector<Axis> axes;
};

class CopyLowering {
 public:
  /// `starts_life` says that nothing else gives the destination's buffer a value that is kept.
  CopyLowering(Writer& writer, const Tile& copy, bool starts_life)
      : w_(writer), copy_(copy), transfer_(transfer_of(writer, copy)), starts_life_(starts_life) {}

  void lower() {
    const Bursts bursts = bursts_of(transfer_.global, transfer_.local);
    const bool is_aligned_copy = dtype_of(transfer_.local) == dtype_of(transfer_.global) && is_aligned(bursts);
    const bool is_direct = is_aligned_copy && (!transfer_.inbound || may_overrun(bursts));
    const bool bursts_are_rows = has_burst_per_row(bursts);
    if (transfer_.inbound && !copy_.args.empty()) {
      const bool pads_rows = is_direct && bursts_are_rows && !w_.has_manual_sync();
      w_.when(pads_rows ? is_short_of_whole_blocks() : transfer_.is_short, [&] { fill_with_pad(); });
    }
    if (is_direct) return emit(bursts, true);
    if (is_aligned_copy && bursts_are_rows) return load_without_overrun();
    staged(transfer_.global, transfer_.local);
  }

 private:
  DType dtype_of(const Region& region) const { return w_.kernel[region.buffer].dtype; }
  int64_t block() const { return block_elements(dtype_of(transfer_.global)); }

  bool has_burst_per_row(const Bursts& bursts) const {
    const Exprs shape = transfer_.local.shape();
    return !shape.empty() && region_strides(w_.kernel, transfer_.global).back().is(1) &&
           region_strides(w_.kernel, transfer_.local).back().is(1) && bursts.axes.back().extent == shape.back();
  }

  /// Whether a load leaves more of its destination than the ends of blocks, which it pads by itself.
  Expr is_short_of_whole_blocks() const {
    Exprs written = transfer_.local.shape();
    written.back() = count_of_pieces(written.back(), block()) * block();
    return is_shorter(w_.bounds, written, copy_.regions[0].shape());
  }

  /// A burst writes whole blocks, so the last, partial block of each row comes by way of scratch.
  void load_without_overrun() {
    Exprs shape = transfer_.local.shape();
    Exprs start(shape.size(), 0);
    const auto part = [&](const Region& region) { return subregion(region, start, shape); };
    const Expr rest = w_.let("rest", shape.back() % block());
    shape.back() = w_.let("whole", shape.back() - rest);
    if (!shape.back().is(0)) emit(bursts_of(part(transfer_.global), part(transfer_.local)), false);
    start.back() = std::exchange(shape.back(), rest);
    w_.when(less(0, rest), [&] { staged(part(transfer_.global), part(transfer_.local)); });
  }

  void fill_with_pad() {
    // Upstream's routine also waits for earlier stores, and scripts lean on that.
    if (w_.has_manual_sync() && !w_.options.strict) w_.handshake(Pipe::MTE3, Pipe::V);
    w_.in_place_of(Pipe::MTE2, Pipe::V, [&] { w_.fill(copy_.regions[0], copy_.args[0]); });
  }

  Bursts bursts_of(const Region& global, const Region& local) const {
    const auto start = [&](const Region& region) { return offset_of(w_.kernel[region.buffer], region.origin); };
    Bursts bursts{local.buffer, start(local), start(global)};
    const Exprs shape = global.shape();
    const Exprs global_strides = region_strides(w_.kernel, global);
    const Exprs local_strides = region_strides(w_.kernel, local);
    bursts.axes = {{1, 1, 1}};
    for (size_t i = shape.size(); i-- > 0;) {
      const Axis axis{shape[i], global_strides[i], *local_strides[i].as_int()};
      Axis& inner = bursts.axes.front();
      const std::optional<int64_t> length = inner.extent.as_int();
      if (length && axis.local_stride == inner.local_stride * *length &&
          w_.bounds.same(axis.global_stride, inner.global_stride * *length)) {
        inner.extent = axis.extent * *length;
      } else if (!axis.extent.is(1)) {
        bursts.axes.insert(bursts.axes.begin(), axis);
      }
    }
    if (bursts.axes.size() == 1) bursts.axes.insert(bursts.axes.begin(), {1, 0, 0});
    return bursts;
  }

  bool is_aligned(const Bursts& bursts) const {
    const bool rows_aligned = std::all_of(bursts.axes.begin(), bursts.axes.end() - 1, [&](const Axis& axis) {
      return axis.local_stride % block() == 0 || w_.limit(axis.extent) <= 1;
    });
    // In this dialect a copy is one instruction, and a misaligned start is the script's own fault.
    const bool as_written =
        w_.kernel.dialect == Dialect::AscendC && w_.kernel[bursts.local].role != BufferRole::Scratch;
    return rows_aligned && (as_written || w_.bounds.is_multiple(bursts.local_offset, block()));
  }

  /// Whether a load may write on to the end of each row's last block.
  bool may_overrun(const Bursts& bursts) const {
    if (w_.bounds.is_multiple(bursts.axes.back().extent, block())) return true;
    const Region& dst = copy_.regions[0];
    const Buffer& buffer = w_.kernel[dst.buffer];
    if (buffer.role == BufferRole::Scratch || starts_life_) return true;
    // What the copy leaves of its destination region is padding or junk, and so is what lies past the buffer's end.
    const bool owns_rest = !copy_.args.empty() || transfer_.is_short.as_int();
    Exprs last = dst.shape();
    for (Expr& extent : last) extent = extent - 1;
    const Expr end = offset_of(buffer, element_in(dst, last).indices) + 1;
    const bool one_burst =
        std::all_of(bursts.axes.begin(), bursts.axes.end() - 1, [](const Axis& axis) { return axis.extent.is(1); });
    const bool ends_on_block =
        w_.bounds.is_multiple(end, block()) || (one_burst && w_.bounds.same(end, element_count(buffer)));
    return owns_rest && ends_on_block;
  }

  /// All but the number of bursts.
  Fields fields_of(const Bursts& bursts, bool pads) const {
    const Axis& rows = bursts.axes.end()[-2];
    const Expr& length = bursts.axes.back().extent;
    const DType dtype = dtype_of(transfer_.global);
    Fields fields = {{dma::kLength, length * size_of(dtype)}};
    if (pads && transfer_.inbound && !copy_.args.empty() && !w_.bounds.is_multiple(length, block())) {
      fields.insert(fields.end(), {{dma::kIsPad, 1},
                                   {dma::kRightPad, (block() - length % block()) % block()},
                                   {dma::kPadValue, cast(dtype, copy_.args[0])}});
    }
    if (w_.limit(rows.extent) > 1) {
      const Expr global_gap = (rows.global_stride - length) * size_of(dtype);
      const Expr local_gap = rows.local_stride / block() - count_of_pieces(length, block());
      fields.emplace_back(dma::kSrcGap, transfer_.inbound ? global_gap : local_gap);
      fields.emplace_back(dma::kDstGap, transfer_.inbound ? local_gap : global_gap);
    }
    return fields;
  }

  /// The destination and the source of the burst with these indices.
  std::vector<Element> operands_at(const Bursts& bursts, const Exprs& at) const {
    Expr global_offset = bursts.global_offset;
    Expr local_offset = bursts.local_offset;
    for (size_t i = 0; i < at.size(); ++i) {
      global_offset = global_offset + at[i] * bursts.axes[i].global_stride;
      local_offset = local_offset + at[i] * bursts.axes[i].local_stride;
    }
    const Element global = element_at(w_.kernel, transfer_.global.buffer, global_offset);
    const Element local = element_at(w_.kernel, bursts.local, local_offset);
    return transfer_.inbound ? std::vector{local, global} : std::vector{global, local};
  }

  void emit(const Bursts& bursts, bool pads) {
    const Op op = transfer_.inbound ? Op::DataCopyPadIn : Op::DataCopyPadOut;
    const int64_t most = spec_of(op).fields[dma::kBursts].max;
    const Expr& rows = bursts.axes.end()[-2].extent;
    Exprs outer;
    for (size_t i = 0; i + 2 < bursts.axes.size(); ++i) outer.push_back(bursts.axes[i].extent);
    with_atomics(w_, copy_, [&] {
      w_.loops(outer, [&](const Exprs& outer_at) {
        const auto instruction = [&](const Expr& first, const Expr& count) {
          Exprs at = outer_at;
          at.push_back(first);
          Fields fields = fields_of(bursts, pads);
          fields.emplace_back(dma::kBursts, count);
          w_.instr(op, operands_at(bursts, at), fields);
        };
        // No bursts is no work, so the usual case needs no test.
        w_.limit(rows) <= most ? instruction(0, rows) : w_.chunks(rows, most, instruction);
      });
    });
  }

  /// Through a tile that has GM's dtype and aligned rows; the vector unit does the rest.
  void staged(const Region& global, const Region& local) {
    const DType dtype = dtype_of(global);
    const bool is_strided = !global.shape().empty() && !region_strides(w_.kernel, global).back().is(1);
    const int64_t elements = w_.options.scratch_bytes / (is_strided ? kBlockBytes : size_of(DType::F32));
    w_.boxes(w_.bounded(local).shape(), elements, block(), [&](const Exprs& start, const Exprs& size) {
      // Elements that are apart in GM are a burst each, and take a block each.
      Exprs shape = size;
      if (is_strided) shape.emplace_back(1);
      Region tile = w_.scratch_tile("staged", dtype, shape);
      if (is_strided) tile.extents.back() = Expr();

      const Region part = subregion(local, start, size);
      const Region& to = transfer_.inbound ? part : tile;
      const Region& from = transfer_.inbound ? tile : part;
      const Rounding rounding = dtype == dtype_of(local) ? Rounding::None : Rounding::Rint;
      const Bursts bursts = bursts_of(subregion(global, start, size), tile);
      if (transfer_.inbound) emit(bursts, false);
      w_.in_place_of(transfer_.inbound ? Pipe::MTE2 : Pipe::MTE3, Pipe::V, [&] {
        w_.assign(to, [&](const Exprs& at) { return cast(dtype_of(to), w_.read(from, at), rounding); });
      });
      if (!transfer_.inbound) emit(bursts, false);
    });
  }

  Writer& w_;
  const Tile& copy_;
  const Transfer transfer_;
  const bool starts_life_;
};

}  // namespace

void lower_copies(Kernel& kernel, Context& context) {
  std::map<BufferId, int> writers;
  for_each_reference_in(kernel.body, [&](const Stmt& stmt, const Reference& r) {
    if (r.access == Access::Write && !reads(kernel, stmt, kernel.root(r.buffer))) ++writers[kernel.root(r.buffer)];
  });
  lower_each(kernel, context.options, [&](Stmt& stmt, Writer& w) {
    const Tile* copy = as_tile(stmt, TileKind::Copy);
    const auto is_ub = [&](const Region& region) { return w.kernel.mem(region.buffer) == Mem::UB; };
    if (copy == nullptr || std::ranges::none_of(copy->regions, is_ub)) return false;
    const Region& dst = copy->regions[0];
    const BufferId root = kernel.root(dst.buffer);
    CopyLowering(w, *copy, kernel[root].pool && writers[root] == 1 && are_all_zero(dst.origin)).lower();
    return true;
  });
}

}  // namespace jumar::passes
