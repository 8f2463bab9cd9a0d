/// The fields of each instruction that does not work lane by lane, decoded once into bytes. Footprints, values and the
/// tracking of undefined bytes all read these.
#pragma once

#include <algorithm>
#include <cstdint>

#include "isa/instruction.h"
#include "support/arithmetic.h"

namespace jumar::device {

inline constexpr int kSortedPerRepeat = 32;
inline constexpr int kMaxMergeWays = 4;
inline constexpr int kAccumulatorRowBytes = kFractalRows * 4;  ///< One row of a fractal in L0C.

/// DataCopy, DataCopyPad and InitConstValue.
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

/// LoadData and LoadDataWithTranspose. Each repeat moves one or two fractals that are adjacent in the source.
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
      fractals = 2;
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

struct MmadShape {
  int64_t m, n, k;
  bool init;
  FractalMatrix a{}, b{}, c{};

  explicit MmadShape(const Instruction& instruction)
      : m(instruction.fields[mmad::kM]),
        n(instruction.fields[mmad::kN]),
        k(instruction.fields[mmad::kK]),
        init(instruction.fields[mmad::kInit] != 0) {
    const DType dtype = instruction.operands[1].dtype;
    const int64_t k_bytes = k * size_of(dtype);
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
  int64_t dst_element_bytes, dst_stride;

  explicit FixpipeShape(const Instruction& instruction)
      : columns(instruction.fields[fixpipe::kColumns]),
        src{instruction.fields[fixpipe::kRows], columns * 4, kAccumulatorRowBytes, kFractalRows * kAccumulatorRowBytes,
            instruction.fields[fixpipe::kSrcStride] * kAccumulatorRowBytes},
        dst_element_bytes(size_of(instruction.operands[0].dtype)),
        dst_stride(instruction.fields[fixpipe::kDstStride] * dst_element_bytes) {}
};

/// A reduction's results: each repeat gives `groups` of them, one for each group of lanes that has an active one.
struct ReduceShape {
  int groups;
  int result_bytes;
  int value_offset = 0;  ///< Within a result; negative if it has none.
  int index_offset = -1;
  int index_bytes = 0;
  int64_t dst_stride;

  explicit ReduceShape(const Instruction& instruction) {
    const int size = size_of(instruction.operands[0].dtype);
    const bool indexed = instruction.op == Op::WholeReduceMax || instruction.op == Op::WholeReduceMin;
    const ReduceOrder order = indexed ? instruction.choice<ReduceOrder>(vec::kMode) : ReduceOrder::OnlyValue;
    groups = spec_of(instruction.op).form == Form::BlockReduce ? kBlocksPerRepeat : 1;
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
    dst_stride = (counted ? 1 : instruction.fields[vec::kDstRepeat]) * groups * result_bytes;
  }
};

/// GatherMask keeps every `step`-th lane, from lane `first`.
struct GatherPattern {
  int first, step;

  explicit GatherPattern(const Instruction& instruction) {
    const int pattern = static_cast<int>(instruction.fields[vec::kMode]);
    step = pattern < 2 ? 2 : pattern < 6 ? 4 : 1;
    first = pattern < 2 ? pattern : pattern < 6 ? pattern - 2 : 0;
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
