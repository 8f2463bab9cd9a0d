/// What each instruction makes of undefined bytes. Arithmetic spoils the whole element, even times zero, since the junk
/// may be a NaN; moves carry marks along; Select and the bitwise instructions look at the values that are defined.
#include "hazards/undefined/propagate.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "device/semantics/families.h"
#include "support/check.h"

namespace jumar::hazards {
namespace {

using namespace device;

Mark either(Mark first, Mark second) { return first != kDefined ? first : second; }

void set_marks(Mark* at, int64_t bytes, Mark mark) {
  if (bytes == 4) return store_as(at, static_cast<uint32_t>(mark) * 0x01010101U);
  if (bytes == 2) return store_as(at, static_cast<uint16_t>(static_cast<uint32_t>(mark) * 0x0101U));
  std::fill_n(at, bytes, mark);
}

/// Spreads the first mark among the bytes of each element of up to three sources over that element of `dst`.
template <typename Element>
void merge_as(Mark* dst, const Mark* a, const Mark* b, const Mark* c, int64_t bytes, Mark scalar,
              const Palette& palette) {
  for (int64_t block = 0; block < bytes; block += kBlockBytes) {
    if (scalar == kDefined && block + kBlockBytes <= bytes && block_defined(a + block) && block_defined(b + block) &&
        block_defined(c + block)) {
      std::memset(dst + block, 0, kBlockBytes);
      continue;
    }
    const int64_t last = std::min(block + kBlockBytes, bytes) - static_cast<int64_t>(sizeof(Element));
    for (int64_t at = block; at <= last; at += sizeof(Element)) {
      auto marks = load_as<Element>(a + at);
      if (marks == 0) marks = load_as<Element>(b + at);
      if (marks == 0) marks = load_as<Element>(c + at);
      const Mark mark = marks == 0 ? scalar : static_cast<Mark>(marks >> (std::countr_zero(marks) & ~7));
      set_marks(dst + at, sizeof(Element), palette.whole(mark));
    }
  }
}

/// A source that is absent repeats another.
void merge_sources(Mark* dst, const Mark* a, const Mark* b, const Mark* c, int64_t bytes, int size, Mark scalar,
                   const Palette& palette) {
  const auto merge = size == 4 ? merge_as<uint32_t> : size == 2 ? merge_as<uint16_t> : merge_as<uint8_t>;
  merge(dst, a, b, c, bytes, scalar, palette);
}

class Propagation {
 public:
  Propagation(const Instruction& instruction, const OperandData& marks, const OperandData& values, Mark scalar,
              Palette& palette)
      : instruction_(instruction),
        marks_(marks),
        values_(values),
        scalar_(scalar),
        palette_(palette),
        size_(size_of(instruction.operands[0].dtype)) {}

  void run() {
    const Op op = instruction_.op;
    switch (spec_of(op).form) {
      case Form::Binary:
      case Form::WithScalar:
      case Form::Unary: return op == Op::And || op == Op::Or || op == Op::Not ? bitwise() : arithmetic();
      case Form::Cast: return cast();
      case Form::Generate: {
        Instruction duplicate = instruction_;
        duplicate.op = Op::Duplicate;
        return move(duplicate, marks_);
      }
      case Form::Compare:
      case Form::CompareScalar: return compare();
      case Form::Select:
      case Form::SelectScalar: return select();
      case Form::WholeReduce:
      case Form::BlockReduce: return reduce();
      case Form::Gather:
      case Form::Gatherb: return move(instruction_, {marks_[0], marks_[1], values_[2]});
      case Form::Sort32: return sort();
      case Form::MrgSort: return merge();
      case Form::PadIn: {
        Instruction padded = instruction_;
        padded.fields[dma::kIsPad] = 1;
        return move(padded, marks_);
      }
      case Form::Copy:
      case Form::Brcb:
      case Form::Transpose:
      case Form::TransposeLists:
      case Form::DataCopy:
      case Form::PadOut:
      case Form::Nd2Nz:
      case Form::Fill:
      case Form::Load:
      case Form::LoadPatches: return move(instruction_, marks_);
      case Form::LoadTransposed: return load_transposed();
      case Form::LoadTable: return load_table();
      case Form::GatherMask: return compact();
      case Form::Mmad: return multiply();
      case Form::Fixpipe: return fix_pipe();
      case Form::Control: JUMAR_CHECK(op == Op::SetValue); return set_marks(marks_[0], size_, scalar_);
    }
  }

 private:
  /// Runs the instruction on marks.
  void move(Instruction instruction, const OperandData& data) const {
    for (int i = 0; i < kMaxFields; ++i) {
      if (spec_of(instruction.op).fields[i].kind != FieldKind::Scalar) continue;
      instruction.fields[i] = static_cast<int64_t>(static_cast<uint64_t>(scalar_) * 0x0101010101010101);
    }
    compute(instruction, data, {});
  }

  void arithmetic() const {
    const Lanes lanes = lanes_of(instruction_);
    const bool updates = spec_of(instruction_.op).operands[0].access == Access::ReadWrite;
    for_each_run(lanes, [&](int64_t, int64_t length, const StreamOffsets& at) {
      Mark* const dst = marks_[0] + at[kDst];
      const Mark* const a = marks_[1] + at[kSrc0];
      const Mark* const b = lanes.streams[kSrc1].present() ? marks_[2] + at[kSrc1] : a;
      const int from = lanes.streams[kSrc0].element_bytes;
      if (from == size_) return merge_sources(dst, a, b, updates ? dst : a, length * size_, size_, scalar_, palette_);
      for (int64_t i = 0; i < length; ++i) {
        const Mark sources = either(first_mark(a + i * from, from), first_mark(b + i * from, from));
        set_marks(dst + i * size_, size_,
                  palette_.whole(either(either(sources, scalar_), first_mark(dst + i * size_, size_))));
      }
    });
  }

  /// A defined 0 decides an And, and a defined 1 an Or.
  void bitwise() const {
    const Op op = instruction_.op;
    for_each_run(lanes_of(instruction_), [&](int64_t, int64_t length, const StreamOffsets& at) {
      for (int64_t i = 0; i < length * size_; ++i) {
        const Mark a = marks_[1][at[kSrc0] + i];
        const Mark b = op == Op::Not ? kDefined : marks_[2][at[kSrc1] + i];
        Mark& result = marks_[0][at[kDst] + i];
        result = either(a, b);
        if (op == Op::Not || result == kDefined) continue;
        const auto deciding = [&](Mark mark, std::byte value) {
          return static_cast<unsigned>(op == Op::And ? ~value : value) & ~unsigned{palette_[mark].bits};
        };
        const unsigned decided = deciding(a, values_[1][at[kSrc0] + i]) | deciding(b, values_[2][at[kSrc1] + i]);
        const auto bits = static_cast<uint8_t>((palette_[a].bits | palette_[b].bits) & ~decided);
        result = palette_.mark_of({palette_[result].origin, bits});
      }
    });
  }

  void cast() const {
    const int from = size_of(instruction_.operands[1].dtype);
    for_each_run(lanes_of(instruction_), [&](int64_t, int64_t length, const StreamOffsets& at) {
      convert(marks_[0] + at[kDst], marks_[1] + at[kSrc0], from, length);
    });
  }

  void convert(Mark* dst, const Mark* src, int from, int64_t length) const {
    constexpr int64_t kGroup = 32;
    for (int64_t first = 0; first < length; first += kGroup) {
      const int64_t end = std::min(first + kGroup, length);
      if (first_mark(src + first * from, (end - first) * from) == kDefined) {
        set_marks(dst + first * size_, (end - first) * size_, kDefined);
        continue;
      }
      for (int64_t i = first; i < end; ++i)
        set_marks(dst + i * size_, size_, palette_.whole(first_mark(src + i * from, from)));
    }
  }

  void compare() const {
    const Lanes lanes = lanes_of(instruction_);
    const int size = lanes.streams[kSrc0].element_bytes;
    Mark staging[2][kRepeatBytes];
    Mark merged[kRepeatBytes];
    for (int64_t r = 0; r < lanes.repeats; ++r) {
      const Mark* const a = repeat_bytes(lanes, kSrc0, r, marks_[1], staging[0]);
      const Mark* const b = lanes.streams[kSrc1].present() ? repeat_bytes(lanes, kSrc1, r, marks_[2], staging[1]) : a;
      merge_sources(merged, a, b, a, kRepeatBytes, size, scalar_, palette_);
      for (int lane = 0; lane < lanes.per_repeat; lane += 8) {
        Taint taint{palette_[first_mark(merged + lane * size, 8 * size)].origin, 0};
        for (int bit = 0; bit < 8; ++bit) taint.bits |= (merged[(lane + bit) * size] != kDefined ? 1 : 0) << bit;
        marks_[0][(r * lanes.per_repeat + lane) / 8] = palette_.mark_of(taint);
      }
    }
  }

  void select() const {
    move(instruction_, {marks_[0], values_[1], marks_[2], marks_[3]});
    const Lanes lanes = lanes_of(instruction_);
    const int64_t wrap = reuses_mask(instruction_) ? lanes.per_repeat - 1 : -1;
    for_each_run(lanes, [&](int64_t lane, int64_t length, const StreamOffsets& at) {
      for (int64_t i = 0; i < length; ++i) {
        const int64_t bit = (lane + i) & wrap;
        const Mark mark = marks_[1][bit / 8];
        if (mark == kDefined) i += 7 - bit % 8;
        if ((palette_[mark].bits >> bit % 8 & 1) != 0)
          set_marks(marks_[0] + at[kDst] + i * size_, size_, palette_.whole(mark));
      }
    });
  }

  void reduce() const {
    const Lanes lanes = lanes_of(instruction_);
    const ReduceShape shape(instruction_);
    const int group_lanes = lanes.per_repeat / shape.groups;
    for (int64_t r = 0; r < lanes.repeats; ++r) {
      Mark staging[kRepeatBytes] = {};
      const Mark* const source = repeat_bytes(lanes, kSrc0, r, marks_[1], staging);
      Mark results[kMaxLanes / 2];
      for (int group = 0; group < shape.groups; ++group) {
        results[group] = palette_.whole(first_mark(source + group * group_lanes * size_, group_lanes * size_));
      }
      if (shape.totals && r > 0) results[0] = either(marks_[0][0], results[0]);
      for (int group = 0; group < shape.groups; ++group) {
        if (!any_lane(lanes.mask_of(r), group, group_lanes)) continue;
        set_marks(marks_[0] + r * shape.dst_stride + group * shape.result_bytes, shape.result_bytes, results[group]);
      }
    }
  }

  /// An undefined bit of the pattern leaves open what comes from there on.
  void compact() const {
    if (instruction_.op == Op::GatherMask) return move(instruction_, marks_);
    const GatherPattern pattern(instruction_);
    Mark order = kDefined;
    int64_t certain = 0;
    for (int64_t i = 0; i < pattern.repeats * pattern.elements && order == kDefined; ++i) {
      const int64_t bit = i / pattern.elements * pattern.pattern_repeat * 8 + i % pattern.elements;
      if ((palette_[marks_[2][bit / 8]].bits >> bit % 8 & 1) != 0) {
        order = palette_.whole(marks_[2][bit / 8]);
      } else {
        certain += static_cast<int>(values_[2][bit / 8] >> bit % 8) & 1;
      }
    }
    move(instruction_, {marks_[0], marks_[1], values_[2]});
    set_marks(marks_[0] + certain * size_, (kept_elements(instruction_, values_) - certain) * size_, order);
  }

  /// Marks are per byte, so a byte of turned int4 elements takes those of the two bytes that it is made from.
  void load_transposed() const {
    if (instruction_.fields[load::kNibbles] == 0) return move(instruction_, marks_);
    const LoadShape shape(instruction_);
    for (int64_t r = 0; r < shape.repeats; ++r) {
      const Mark* const src = marks_[1] + shape.src_start + r * shape.src_stride;
      for (int row = 0; row < shape.fractals * kFractalRows; ++row) {
        Mark* const line = marks_[0] + r * shape.dst_stride + row / kFractalRows * shape.dst_fractal_stride +
                           row % kFractalRows * kBlockBytes;
        for (int i = 0; i < kBlockBytes; ++i) {
          line[i] =
              palette_.whole(either(src[2 * i * kBlockBytes + row / 2], src[(2 * i + 1) * kBlockBytes + row / 2]));
        }
      }
    }
  }

  void load_table() const {
    const Bursts bursts(instruction_);
    const int from = size_of(instruction_.operands[1].dtype);
    for (int64_t i = 0; i < bursts.count; ++i) {
      convert(marks_[0] + i * bursts.dst_stride, marks_[1] + i * bursts.src_stride, from, bursts.bytes / from);
    }
  }

  /// One undefined score leaves the whole order open. Otherwise each index takes its marks to its place.
  void sort() const {
    const int64_t repeats = instruction_.fields[vec::kRepeat];
    move(instruction_, {marks_[0], values_[1], marks_[2]});
    for (int64_t r = 0; r < repeats; ++r) {
      const Mark order = palette_.whole(first_mark(marks_[1] + r * kSortedPerRepeat * size_, kSortedPerRepeat * size_));
      for (int64_t i = r * kSortedPerRepeat; i < (r + 1) * kSortedPerRepeat; ++i) {
        set_marks(marks_[0] + i * kSortRecordBytes, order == kDefined ? size_ : kSortRecordBytes, order);
      }
    }
  }

  /// The order is known up to where an undefined score reaches the head of a queue.
  void merge() const {
    const MergeShape shape(instruction_);
    for (int64_t r = 0; r < shape.repeats; ++r) {
      const int64_t start = r * shape.total_bytes;
      Mark order = kDefined;
      const auto reaches_head = [&](int way, int64_t at) {
        if (at - start == instruction_.fields[way] * kSortRecordBytes) return;
        order = either(order, palette_.whole(first_mark(marks_[1 + way] + at, size_)));
      };
      for (int way = 0; way < shape.ways; ++way) reaches_head(way, start);
      for_each_merged(instruction_, values_, r, [&](int64_t to, int way, int64_t from) {
        std::memmove(marks_[0] + to, marks_[1 + way] + from, kSortRecordBytes);
        if (order != kDefined) set_marks(marks_[0] + to, kSortRecordBytes, order);
        reaches_head(way, from + kSortRecordBytes);
      });
    }
  }

  /// `visit(column_bytes, offset, bytes)` for each chunk of one line.
  template <typename Visit>
  static void for_each_chunk(const FractalMatrix& matrix, int64_t line, Visit visit) {
    int64_t offset = matrix.line_offset(line);
    for (int64_t done = 0; done < matrix.line_bytes; done += matrix.chunk_bytes, offset += matrix.chunk_stride) {
      visit(done, offset, std::min(matrix.chunk_bytes, matrix.line_bytes - done));
    }
  }

  Mark line_mark(const FractalMatrix& matrix, const Mark* marks, int64_t line) const {
    Mark mark = kDefined;
    for_each_chunk(matrix, line, [&](int64_t, int64_t offset, int64_t bytes) {
      if (mark == kDefined) mark = first_mark(marks + offset, bytes);
    });
    return palette_.whole(mark);
  }

  /// An element of A spoils its row, and one of B its column. Every element of L0C has four equal marks.
  void multiply() const {
    const MmadShape shape(instruction_);
    std::vector<Mark> columns(shape.n * size_);
    for (int64_t n = 0; n < shape.n; ++n) {
      const Mark bias = instruction_.op == Op::MmadBias ? first_mark(marks_[3] + n * size_, size_) : kDefined;
      set_marks(&columns[n * size_], size_, either(line_mark(shape.b, marks_[2], n), palette_.whole(bias)));
    }
    for (int64_t m = 0; m < shape.m; ++m) {
      const Mark row = line_mark(shape.a, marks_[1], m);
      for_each_chunk(shape.c, m, [&](int64_t column, int64_t offset, int64_t bytes) {
        Mark* const c = marks_[0] + offset;
        if (row != kDefined) return set_marks(c, bytes, row);
        const Mark* const spoilt = &columns[column];
        if (shape.init) std::copy_n(spoilt, bytes, c);
        if (shape.init || first_mark(spoilt, bytes) == kDefined || std::memcmp(c, spoilt, bytes) == 0) return;
        for (int64_t i = 0; i < bytes; ++i) c[i] = either(spoilt[i], c[i]);
      });
    }
  }

  void fix_pipe() const {
    FixpipeShape(instruction_)
        .for_each_stretch(kFractalRows, [&](int64_t to, int64_t from, int64_t column, int64_t count) {
          convert(marks_[0] + to, marks_[1] + from, 4, count);
          for (int64_t i = 0; instruction_.op == Op::FixpipeScaled && i < count; ++i) {
            const Mark scale = first_mark(marks_[2] + (column + i) * 8, 8);
            if (scale != kDefined) set_marks(marks_[0] + to + i * size_, size_, palette_.whole(scale));
          }
        });
  }

  const Instruction& instruction_;
  const OperandData& marks_;
  const OperandData& values_;
  Mark scalar_;
  Palette& palette_;
  int size_;  ///< Of an element of the destination.
};

}  // namespace

void propagate(const Instruction& instruction, const OperandData& marks, const OperandData& values, Mark scalar,
               Palette& palette) {
  Propagation(instruction, marks, values, scalar, palette).run();
}

void merge_elements(Mark* dst, const Mark* other, int64_t bytes, int element_bytes, const Palette& palette) {
  merge_sources(dst, dst, other, dst, bytes, element_bytes, kDefined, palette);
}

}  // namespace jumar::hazards
