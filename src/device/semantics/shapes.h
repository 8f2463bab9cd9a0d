/// The fields of each instruction that does not work lane by lane, decoded once into bytes. Footprints, values and the
/// tracking of undefined bytes all read these.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "isa/instruction.h"
#include "support/arithmetic.h"

namespace jumar::device {

inline constexpr int kSortedPerRepeat = 32;
inline constexpr int kMaxMergeWays = 4;
inline constexpr int kAccumulatorRowBytes = kFractalRows * 4;  ///< One row of a fractal in L0C.

/// DataCopy, DataCopyPad, InitConstValue and LoadTable.
struct Bursts {
  int64_t count = 0;
  int64_t bytes = 0;      ///< Of data in each burst.
  int64_t dst_bytes = 0;  ///< With its padding.
  int64_t left_bytes = 0;
  int64_t src_stride = 0;
  int64_t dst_stride = 0;

  explicit Bursts(const Instruction& instruction) {
    const auto& fields = instruction.fields;
    const int size = size_of(instruction.operands[0].dtype);
    int64_t src_gap = fields[dma::kSrcGap] * kBlockBytes;
    int64_t dst_gap = instruction.op == Op::InitConstValue ? 0 : fields[dma::kDstGap] * kBlockBytes;
    count = fields[dma::kBursts];
    dst_bytes = bytes = fields[dma::kLength];
    if (instruction.op == Op::InitConstValue) {
      const int unit = instruction.operands[0].mem == Mem::L1 ? kBlockBytes : kFractalBytes;
      count = fields[fill::kRepeat];
      dst_bytes = bytes = fields[fill::kLength] * unit;
      dst_gap = fields[fill::kGap] * unit;
    } else if (instruction.op == Op::DataCopyPadIn) {
      left_bytes = fields[dma::kLeftPad] * size;
      dst_bytes = round_up(left_bytes + bytes + fields[dma::kRightPad] * size, kBlockBytes);
      src_gap = fields[dma::kSrcGap];
    } else if (instruction.op == Op::DataCopyPadOut) {
      src_gap += round_up(bytes, kBlockBytes) - bytes;
      dst_gap = fields[dma::kDstGap];
    } else if (instruction.op == Op::LoadTable) {
      const int unit = buffer_alignment(instruction.operands[0].mem);
      bytes *= unit;
      dst_bytes = bytes / size_of(instruction.operands[1].dtype) * size;
      dst_gap = fields[dma::kDstGap] * unit;
    } else if (fields[dma::kElements] >= 0) {
      count = 1;
      dst_bytes = bytes = round_down(fields[dma::kElements] * size, kBlockBytes);
    } else {
      dst_bytes = bytes = bytes * kBlockBytes;
    }
    if (bytes == 0) count = 0;
    src_stride = bytes + src_gap;
    dst_stride = dst_bytes + dst_gap;
  }
};

/// What DataCopyPad writes around an inbound burst.
enum class Padding : uint8_t { FirstElement, Value, Junk };
inline Padding padding_of(const Instruction& instruction) {
  if (instruction.fields[dma::kLeftPad] == 0 && instruction.fields[dma::kRightPad] == 0) return Padding::FirstElement;
  return instruction.fields[dma::kIsPad] != 0 ? Padding::Value : Padding::Junk;
}

struct Nd2NzShape {
  int64_t matrices, rows, row_bytes;
  int64_t src_matrix, src_row;
  int64_t dst_matrix, dst_row, dst_block;

  explicit Nd2NzShape(const Instruction& instruction) {
    const auto& fields = instruction.fields;
    const int size = size_of(instruction.operands[0].dtype);
    matrices = fields[nd2nz::kMatrices];
    rows = fields[nd2nz::kRows];
    row_bytes = fields[nd2nz::kColumns] * size;
    src_matrix = fields[nd2nz::kSrcMatrixStride] * size;
    src_row = fields[nd2nz::kSrcRowStride] * size;
    dst_matrix = fields[nd2nz::kDstMatrixStride] * size;
    dst_row = fields[nd2nz::kDstRowStride] * kBlockBytes;
    dst_block = fields[nd2nz::kDstC0Stride] * kBlockBytes;
  }
};

/// LoadData and LoadDataWithTranspose. Each repeat moves one, two or four fractals that are adjacent in the source.
struct LoadShape {
  int64_t repeats;
  int fractals = 1;
  bool transposes;
  int64_t src_start, src_stride;
  int64_t dst_stride, dst_fractal_stride = kFractalBytes;

  explicit LoadShape(const Instruction& instruction) {
    const auto& fields = instruction.fields;
    const bool squares = instruction.op == Op::LoadDataWithTranspose;
    if (squares && size_of(instruction.operands[0].dtype) != 2) {
      fractals = fields[load::kNibbles] != 0 ? 4 : 2;
      dst_fractal_stride = (fields[load::kDstFractalGap] + 1) * kFractalBytes;
    }
    repeats = fields[load::kRepeat];
    transposes = squares || fields[load::kTranspose] != 0;
    src_start = fields[load::kStartIndex] * fractals * kFractalBytes;
    src_stride = fields[load::kSrcStride] * fractals * kFractalBytes;
    dst_stride = (fields[load::kDstGap] + 1) * kFractalBytes;
  }
};

/// A matrix in fractals of 16 lines: the rows of A and C, or the columns of B. A line is cut into one chunk per
/// fractal.
struct FractalMatrix {
  int64_t lines, line_bytes, chunk_bytes;
  int64_t band_stride;   ///< From 16 lines to the next 16.
  int64_t chunk_stride;  ///< From one chunk of a line to the next.

  int64_t line_offset(int64_t line) const {
    return line / kFractalRows * band_stride + line % kFractalRows * chunk_bytes;
  }
};

/// LoadData (3-D). The expanded matrix has a row for each place of the filter, and a block of channels for each plane
/// of the feature map and each tap of the filter.
struct PatchShape {
  struct Axis {
    int64_t extent, before, stride, taps, dilation, places;
  };
  Axis x{}, y{};
  int64_t first_row, rows, first_block, blocks;
  bool transposes;
  FractalMatrix dst{};

  explicit PatchShape(const Instruction& instruction);

  /// Of a block of the part from the source's address; none if it is padding.
  std::optional<int64_t> source_of(int64_t row, int64_t block) const {
    const int64_t place = first_row + row, tap = first_block + block;
    const int64_t plane = tap / (x.taps * y.taps);
    const int64_t at_x = place % x.places * x.stride + tap % x.taps * x.dilation - x.before;
    const int64_t at_y = place / x.places * y.stride + tap / x.taps % y.taps * y.dilation - y.before;
    if (place >= x.places * y.places || at_x < 0 || at_x >= x.extent || at_y < 0 || at_y >= y.extent) return {};
    const int64_t offset = ((plane * y.extent + at_y) * x.extent + at_x) * kBlockBytes;
    return boundary_ == 0 ? offset : (address_ + offset) % boundary_ - address_;
  }

 private:
  int64_t address_, boundary_;
};

/// TransDataTo5HD. A repeat turns 16 blocks, or for 8-bit elements one half of each.
struct ListShape {
  static constexpr int kLength = 16;
  int64_t repeats, bytes;
  struct Side {
    std::array<int64_t, kLength> places;
    int64_t stride;
  };
  std::array<Side, 2> sides{};  ///< By operand.

  explicit ListShape(const Instruction& instruction);
};

struct MmadShape {
  int64_t m, n, k;
  bool init;
  FractalMatrix a{}, b{}, c{};

  explicit MmadShape(const Instruction& instruction)
      : m(instruction.fields[mmad::kM]),
        n(instruction.fields[mmad::kN]),
        k(instruction.fields[mmad::kK]),
        init(instruction.fields[mmad::kInit] != 0 || instruction.op == Op::MmadBias) {
    const DType dtype = instruction.operands[1].dtype;
    const int64_t k_bytes = instruction.fields[mmad::kNibbles] != 0 ? ceil_div(k, 2) : k * size_of(dtype);
    const bool pairs = dtype == DType::F32 && instruction.fields[mmad::kAlignK] != 0;
    const int64_t a_band = round_up(k_bytes, pairs ? 2 * kBlockBytes : kBlockBytes) * kFractalRows;
    a = {m, k_bytes, kBlockBytes, a_band, m == 1 ? kBlockBytes : kFractalBytes};
    b = {n, k_bytes, kBlockBytes, kFractalBytes, ceil_div(n, kFractalRows) * kFractalBytes};
    c = {m, n * 4, kAccumulatorRowBytes, kFractalRows * kAccumulatorRowBytes,
         round_up(m, kFractalRows) * kAccumulatorRowBytes};
  }
  bool empty() const { return m == 0 || n == 0 || k == 0; }
};

struct FixpipeShape {
  int64_t columns;
  FractalMatrix src;
  int64_t dst_element_bytes;
  int64_t matrices = 1, src_matrix_stride = 0, dst_matrix_stride = 0;
  int64_t strip_columns;  ///< So many columns of a row are adjacent in the destination.
  bool fractals;
  int64_t dst_stride;  ///< From row to row, or with `fractals` from strip to strip.

  explicit FixpipeShape(const Instruction& instruction);

  /// From row to row of the strip that starts at `column`. The last 16 columns of 8-bit fractals have no neighbour.
  int64_t row_stride(int64_t column) const {
    if (!fractals) return dst_stride;
    return std::min(strip_columns, round_up(columns - column, kFractalRows)) * dst_element_bytes;
  }
  int64_t strip_offset(int64_t matrix, int64_t column) const {
    return matrix * dst_matrix_stride + column / strip_columns * dst_stride;
  }

  /// `visit(to, from, column, count)` for stretches of at most `longest` columns that are adjacent in the destination;
  /// `to` and `from` are the offsets of the first.
  template <typename Visit>
  void for_each_stretch(int64_t longest, Visit visit) const {
    for (int64_t matrix = 0; matrix < matrices; ++matrix) {
      for (int64_t strip = 0; strip < columns; strip += strip_columns) {
        const int64_t end = std::min(strip + strip_columns, columns), stride = row_stride(strip);
        const int64_t start = strip_offset(matrix, strip);
        for (int64_t row = 0; row < src.lines; ++row) {
          for (int64_t column = strip; column < end; column += longest) {
            visit(start + row * stride + (column - strip) * dst_element_bytes,
                  matrix * src_matrix_stride + row * kAccumulatorRowBytes + column / kFractalRows * src.chunk_stride +
                      column % kFractalRows * 4,
                  column, std::min(longest, end - column));
          }
        }
      }
    }
  }
};

/// A reduction's results: each repeat gives `groups` of them, one for each group of lanes that has an active one.
struct ReduceShape {
  int groups;
  int result_bytes;
  int value_offset = 0;  ///< Within a result; negative if it has none.
  int index_offset = -1;
  int index_bytes = 0;
  int64_t dst_stride;
  bool totals;  ///< Every repeat adds to one result.

  explicit ReduceShape(const Instruction& instruction)
      : totals(instruction.op == Op::WholeReduceSum && instruction.fields[vec::kMode] != 0) {
    const int size = size_of(instruction.operands[0].dtype);
    const bool indexed = instruction.op == Op::WholeReduceMax || instruction.op == Op::WholeReduceMin;
    const ReduceOrder order = indexed ? instruction.choice<ReduceOrder>(vec::kMode) : ReduceOrder::OnlyValue;
    groups = spec_of(instruction.op).form == Form::BlockReduce ? kBlocksPerRepeat : 1;
    if (instruction.op == Op::PairReduceSum) groups = kRepeatBytes / size / 2;
    result_bytes = size;
    if (order == ReduceOrder::OnlyIndex) {
      result_bytes = index_bytes = 4;
      value_offset = -1;
      index_offset = 0;
    } else if (order != ReduceOrder::OnlyValue) {
      result_bytes = 2 * size;
      index_bytes = size;
      value_offset = order == ReduceOrder::ValueIndex ? 0 : size;
      index_offset = size - value_offset;
    }
    const bool counted = instruction.choice<MaskMode>(vec::kMaskMode) == MaskMode::Count;
    dst_stride = totals ? 0 : (counted ? 1 : instruction.fields[vec::kDstRepeat]) * groups * result_bytes;
  }
};

/// GatherMask keeps every `step`-th element of a repeat from `first` on; GatherMaskBits, those whose bit is set.
struct GatherPattern {
  int first = 0, step = 1;
  int size;
  int64_t repeats, elements;                  ///< Of a repeat.
  int64_t block, repeat, pattern_repeat = 0;  ///< Strides.

  explicit GatherPattern(const Instruction& instruction);

  int64_t source_of(int64_t r, int64_t element) const {
    return r * repeat + element * size / kBlockBytes * block + element * size % kBlockBytes;
  }
};

struct MergeShape {
  int ways;
  int64_t total_bytes = 0;  ///< Of one repeat.
  bool can_repeat;          ///< Only four adjacent queues of one length can.
  int64_t repeats;

  explicit MergeShape(const Instruction& instruction) : ways(static_cast<int>(instruction.fields[merge::kWays])) {
    can_repeat = ways == kMaxMergeWays;
    for (int way = 0; way < ways; ++way) {
      can_repeat = can_repeat && instruction.fields[way] == instruction.fields[merge::kLength0] &&
                   instruction.operands[1 + way].address == instruction.operands[1].address + total_bytes;
      total_bytes += instruction.fields[way] * kSortRecordBytes;
    }
    repeats =
        can_repeat ? instruction.fields[merge::kRepeat] : std::min<int64_t>(instruction.fields[merge::kRepeat], 1);
  }
};

/// Whether Select starts again from the first mask bit in every repeat.
inline bool reuses_mask(const Instruction& instruction) {
  return instruction.op == Op::Select && instruction.choice<SelectMode>(vec::kMode) == SelectMode::ReuseMask;
}

}  // namespace jumar::device
