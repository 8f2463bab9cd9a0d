#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "device/semantics/families.h"
#include "device/semantics/lanes.h"
#include "device/semantics/shapes.h"

namespace jumar::device {
namespace {

constexpr int64_t kLongestRun = int64_t{1} << 31;

struct Axis {
  int64_t count = 1;
  int64_t stride = 0;
};

/// Appends the spans of one operand. Offsets count from its address.
class SpanWriter {
 public:
  SpanWriter(const Instruction& instruction, int operand, Footprint& spans)
      : spans_(spans),
        base_(instruction.operands[operand].address),
        operand_(static_cast<uint8_t>(operand)),
        access_(spec_of(instruction.op).operands[operand].access) {
    if (instruction.op == Op::Mmad && operand == 0 && instruction.fields[mmad::kInit] != 0) access_ = Access::Write;
  }

  void runs(int64_t offset, int64_t bytes, Axis axis = {}) const {
    if (bytes <= 0 || axis.count <= 0) return;
    absorb(bytes, axis);
    // A run longer than a Span can hold is far out of bounds, but the device must still learn where it ends.
    for (int64_t done = 0; done < bytes; done += kLongestRun) {
      spans_.push_back({base_ + offset + done, static_cast<uint64_t>(axis.stride),
                        static_cast<uint32_t>(std::min(bytes - done, kLongestRun)), static_cast<uint32_t>(axis.count),
                        operand_, access_});
    }
  }

  void grid(int64_t offset, int64_t bytes, Axis inner, Axis outer) const {
    if (bytes <= 0 || inner.count <= 0 || outer.count <= 0) return;
    if (inner.stride > outer.stride) std::swap(inner, outer);
    if (absorb(bytes, inner)) return runs(offset, bytes, outer);
    if (outer.stride == inner.stride * inner.count)
      return runs(offset, bytes, {inner.count * outer.count, inner.stride});
    if (inner.count < outer.count) std::swap(inner, outer);
    for (int64_t i = 0; i < outer.count; ++i) runs(offset + i * outer.stride, bytes, inner);
  }

  void stream(const Lanes& lanes, const Stream& stream) const {
    if (lanes.flat_count > 0) return runs(0, lanes.flat_count * stream.element_bytes);
    const Segments segments = segments_of(lanes.mask, {&stream, 1});
    const Axis repeats{lanes.repeats, stream.repeat};
    grid(0, kBlockBytes, {segments.whole_blocks, stream.block}, repeats);
    for (int i = segments.whole_blocks; i < segments.size; ++i) {
      runs(stream.offset(segments.items[i].lane), segments.items[i].length * stream.element_bytes, repeats);
    }
  }

  /// `unit_bytes` for each group of `group_lanes` lanes that has an active one; `stride` from repeat to repeat.
  void groups(const Lanes& lanes, int group_lanes, int64_t unit_bytes, int64_t stride) const {
    if (lanes.repeats == 0) return;
    const auto add = [&](LaneMask mask, int64_t offset, int64_t repeats) {
      const int count = lanes.per_repeat / group_lanes;
      for (int first = 0; first < count; ++first) {
        int last = first;
        while (last < count && any_lane(mask, last, group_lanes)) ++last;
        runs(offset + first * unit_bytes, (last - first) * unit_bytes, {repeats, stride});
        first = last;
      }
    };
    const int64_t alike = lanes.last_mask == lanes.mask ? lanes.repeats : lanes.repeats - 1;
    add(lanes.mask, 0, alike);
    if (alike < lanes.repeats) add(lanes.last_mask, alike * stride, 1);
  }

  void matrix(const FractalMatrix& matrix, int64_t start = 0) const {
    const int64_t chunks = matrix.line_bytes / matrix.chunk_bytes;
    const int64_t rest = matrix.line_bytes % matrix.chunk_bytes;
    const auto bands = [&](int64_t offset, int64_t lines, Axis axis) {
      grid(offset, lines * matrix.chunk_bytes, {chunks, matrix.chunk_stride}, axis);
      grid(offset + chunks * matrix.chunk_stride, rest, {lines, matrix.chunk_bytes}, axis);
    };
    if (matrix.band_stride == kFractalRows * matrix.chunk_bytes) return bands(start, matrix.lines, {});
    const int64_t whole = matrix.lines / kFractalRows;
    bands(start, kFractalRows, {whole, matrix.band_stride});
    bands(start + whole * matrix.band_stride, matrix.lines % kFractalRows, {});
  }

  /// `bytes` at each of some offsets, given in any order, in each repeat.
  void scattered(std::span<int64_t> offsets, int64_t bytes, Axis repeats = {}) const {
    if (!std::is_sorted(offsets.begin(), offsets.end())) std::sort(offsets.begin(), offsets.end());
    for (size_t first = 0, last = 0; first < offsets.size(); first = ++last) {
      while (last + 1 < offsets.size() && offsets[last + 1] <= offsets[last] + bytes) ++last;
      runs(offsets[first], offsets[last] + bytes - offsets[first], repeats);
    }
  }

 private:
  /// Makes one run of runs that touch or overlap.
  static bool absorb(int64_t& bytes, Axis& axis) {
    if (axis.count > 1 && axis.stride > bytes) return false;
    bytes += (axis.count - 1) * axis.stride;
    axis = {};
    return true;
  }

  Footprint& spans_;
  uint64_t base_;
  uint8_t operand_;
  Access access_;
};

}  // namespace

void footprint(const Instruction& instruction, Footprint& spans) {
  spans.clear();
  const auto& fields = instruction.fields;
  const auto operand = [&](int index) { return SpanWriter(instruction, index, spans); };
  const auto streams = [&] {
    const Lanes lanes = lanes_of(instruction);
    for (const Stream& stream : lanes.streams) {
      if (stream.present()) operand(stream.operand).stream(lanes, stream);
    }
    return lanes;
  };
  const int size = size_of(instruction.operands[0].dtype);

  switch (spec_of(instruction.op).form) {
    case Form::Binary:
    case Form::WithScalar:
    case Form::Unary:
    case Form::Generate:
    case Form::Copy:
    case Form::Cast:
    case Form::Gather: streams(); return;
    case Form::Compare:
    case Form::CompareScalar: {
      const Lanes lanes = streams();
      return operand(0).runs(0, lanes.repeats * lanes.per_repeat / 8);
    }
    case Form::Select:
    case Form::SelectScalar: {
      const Lanes lanes = streams();
      return operand(1).groups(lanes, 8, 1, reuses_mask(instruction) ? 0 : lanes.per_repeat / 8);
    }
    case Form::WholeReduce:
    case Form::BlockReduce: {
      const Lanes lanes = streams();
      const ReduceShape shape(instruction);
      return operand(0).groups(lanes, lanes.per_repeat / shape.groups, shape.result_bytes, shape.dst_stride);
    }
    case Form::Brcb: return operand(1).runs(0, streams().repeats * kBlocksPerRepeat * size);
    case Form::Gatherb: return operand(2).runs(0, streams().repeats * kBlocksPerRepeat * 4);
    case Form::GatherMask: {
      const GatherPattern pattern(instruction);
      const int64_t blocks = pattern.elements * size / kBlockBytes;
      const Axis repeats{pattern.repeats, pattern.repeat};
      operand(1).grid(0, kBlockBytes, {blocks, pattern.block}, repeats);
      operand(1).runs(blocks * pattern.block, pattern.elements * size % kBlockBytes, repeats);
      if (instruction.op == Op::GatherMask) return operand(0).runs(0, kept_elements(instruction, {}) * size);
      return operand(2).runs(0, ceil_div(pattern.elements, 8), {pattern.repeats, pattern.pattern_repeat});
    }
    case Form::TransposeLists: {
      ListShape shape(instruction);
      for (int i = 0; i < 2; ++i) {
        operand(i).scattered(shape.sides[i].places, shape.bytes, {shape.repeats, shape.sides[i].stride});
      }
      return;
    }
    case Form::Transpose: operand(0).runs(0, kFractalBytes); return operand(1).runs(0, kFractalBytes);
    case Form::Sort32: {
      const int64_t count = fields[vec::kRepeat] * kSortedPerRepeat;
      operand(0).runs(0, count * kSortRecordBytes);
      operand(1).runs(0, count * size);
      return operand(2).runs(0, count * 4);
    }
    case Form::MrgSort: {
      const MergeShape shape(instruction);
      operand(0).runs(0, shape.repeats * shape.total_bytes);
      for (int way = 0; way < shape.ways; ++way) {
        operand(1 + way).runs(0, fields[way] * kSortRecordBytes, {shape.repeats, shape.total_bytes});
      }
      return;
    }
    case Form::DataCopy:
    case Form::PadIn:
    case Form::PadOut:
    case Form::LoadTable:
    case Form::Fill: {
      const Bursts bursts(instruction);
      operand(0).runs(0, bursts.dst_bytes, {bursts.count, bursts.dst_stride});
      if (instruction.op != Op::InitConstValue) operand(1).runs(0, bursts.bytes, {bursts.count, bursts.src_stride});
      return;
    }
    case Form::Nd2Nz: {
      const Nd2NzShape shape(instruction);
      for (int64_t i = 0; i < shape.matrices; ++i) {
        operand(0).grid(i * shape.dst_matrix, kBlockBytes, {shape.rows, shape.dst_row},
                        {ceil_div(shape.row_bytes, kBlockBytes), shape.dst_block});
      }
      return operand(1).grid(0, shape.row_bytes, {shape.rows, shape.src_row}, {shape.matrices, shape.src_matrix});
    }
    case Form::Load:
    case Form::LoadTransposed: {
      const LoadShape shape(instruction);
      operand(0).grid(0, kFractalBytes, {shape.fractals, shape.dst_fractal_stride}, {shape.repeats, shape.dst_stride});
      return operand(1).runs(shape.src_start, shape.fractals * kFractalBytes, {shape.repeats, shape.src_stride});
    }
    case Form::LoadPatches: {
      const PatchShape shape(instruction);
      operand(0).matrix(shape.dst);
      thread_local std::vector<int64_t> blocks;
      blocks.clear();
      for (int64_t block = 0; block < shape.blocks; ++block) {
        for (int64_t row = 0; row < shape.rows; ++row) {
          if (const std::optional<int64_t> from = shape.source_of(row, block)) blocks.push_back(*from);
        }
      }
      return operand(1).scattered(blocks, kBlockBytes);
    }
    case Form::Mmad: {
      const MmadShape shape(instruction);
      if (shape.empty()) return;
      operand(0).matrix(shape.c);
      operand(1).matrix(shape.a);
      if (instruction.op == Op::MmadBias) operand(3).runs(0, shape.c.line_bytes);
      return operand(2).matrix(shape.b);
    }
    case Form::Fixpipe: {
      const FixpipeShape shape(instruction);
      if (shape.src.lines == 0 || shape.matrices == 0) return;
      for (int64_t i = 0; i < shape.matrices; ++i) {
        for (int64_t column = 0; column < shape.columns; column += shape.strip_columns) {
          operand(0).runs(shape.strip_offset(i, column),
                          std::min(shape.strip_columns, shape.columns - column) * shape.dst_element_bytes,
                          {shape.src.lines, shape.row_stride(column)});
        }
        operand(1).matrix(shape.src, i * shape.src_matrix_stride);
      }
      if (instruction.op == Op::FixpipeScaled) operand(2).runs(0, shape.columns * 8);
      return;
    }
    case Form::Control:
      if (!spec_of(instruction.op).operands.empty()) operand(0).runs(0, size);
      return;
  }
}

void indirect_footprint(const Instruction& instruction, const OperandData& data, Footprint& spans) {
  if (instruction.op == Op::GatherMaskBits) {
    return SpanWriter(instruction, 0, spans).runs(0, kept_elements(instruction, data) * size_of(instruction.dtype()));
  }
  const int64_t bytes = instruction.op == Op::Gather ? size_of(instruction.operands[0].dtype) : kBlockBytes;
  const SpanWriter source(instruction, 1, spans);
  int64_t lowest = std::numeric_limits<int64_t>::max();
  int64_t highest = -1;
  for_each_gathered(instruction, data, [&](int64_t, int64_t from) {
    lowest = std::min(lowest, from);
    highest = std::max(highest, from);
  });
  if (highest < 0) return;
  if (highest - lowest > kBeyondAnyBuffer) {  // The two ends are enough to show that it is out of bounds.
    source.runs(lowest, bytes);
    return source.runs(highest, bytes);
  }

  // A bit for each byte sorts and merges the reads in linear time.
  thread_local std::vector<uint64_t> bitmap;
  bitmap.assign((highest - lowest + bytes) / 64 + 2, 0);
  uint64_t* const read = bitmap.data();
  for_each_gathered(instruction, data, [&](int64_t, int64_t from) {
    const uint64_t at = from - lowest;
    const LaneMask bits = first_lanes(bytes) << (at % 64);
    read[at / 64] |= static_cast<uint64_t>(bits);
    read[at / 64 + 1] |= static_cast<uint64_t>(bits >> 64);
  });
  const size_t first_span = spans.size();
  const auto add = [&](int64_t begin, int64_t end) {
    const uint64_t address = instruction.operands[1].address + lowest + begin;
    if (spans.size() > first_span && spans.back().bytes == end - begin) {
      Span& last = spans.back();
      if (last.count == 1) last.stride = address - last.address;
      if (address == last.address + last.count * last.stride) {
        ++last.count;
        return;
      }
    }
    source.runs(lowest + begin, end - begin);
  };
  int64_t begin = -1;
  for (int64_t word = 0; word < std::ssize(bitmap); ++word) {
    for (uint64_t edges = read[word] ^ (read[word] << 1 | (begin >= 0 ? 1 : 0)); edges != 0; edges &= edges - 1) {
      const int64_t at = word * 64 + std::countr_zero(edges);
      if (begin >= 0) add(begin, at);
      begin = begin >= 0 ? -1 : at;
    }
  }
}

}  // namespace jumar::device
