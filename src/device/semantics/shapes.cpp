#include "device/semantics/shapes.h"

namespace jumar::device {

PatchShape::PatchShape(const Instruction& instruction)
    : first_row(instruction.fields[patches::kFirstRow]),
      rows(instruction.fields[patches::kRows]),
      transposes(instruction.fields[patches::kTranspose] != 0 || instruction.operands[0].mem == Mem::L0B),
      address_(static_cast<int64_t>(instruction.operands[1].address)),
      boundary_(round_down(instruction.fields[patches::kBoundary], kBlockBytes)) {
  const auto& fields = instruction.fields;
  const auto byte = [&](int field, int index) { return fields[field] >> (8 * index) & 0xff; };
  const auto axis = [&](int extent, int index) {
    Axis made{.extent = fields[extent],
              .before = byte(patches::kPads, 2 * index),
              .stride = std::max<int64_t>(byte(patches::kFilter, index), 1),
              .taps = byte(patches::kFilter, 2 + index),
              .dilation = byte(patches::kFilter, 4 + index)};
    const int64_t slack =
        made.extent + made.before + byte(patches::kPads, 2 * index + 1) - (made.taps - 1) * made.dilation - 1;
    made.places = made.extent == 0 || made.taps == 0 || slack < 0 ? 0 : slack / made.stride + 1;
    return made;
  };
  x = axis(patches::kWidth, 0);
  y = axis(patches::kHeight, 1);

  const int size = size_of(instruction.operands[0].dtype);
  first_block = fields[patches::kFirstColumn] * size / kBlockBytes;
  blocks = ceil_div(fields[patches::kColumns] * size, kBlockBytes);
  if (x.places == 0 || y.places == 0 || fields[patches::kChannels] == 0 || rows == 0 || blocks == 0) rows = blocks = 0;

  const int64_t columns = blocks * kBlockBytes / size;
  if (!transposes) {
    dst = {rows, blocks * kBlockBytes, kBlockBytes, blocks * kFractalBytes, kFractalBytes};
  } else if (instruction.operands[0].mem == Mem::L0A) {
    dst = {columns, rows * size, kBlockBytes, round_up(rows, kFractalRows) * size * kFractalRows, kFractalBytes};
  } else {
    dst = {columns, rows * size, kBlockBytes, kFractalBytes, ceil_div(columns, kFractalRows) * kFractalBytes};
  }
}

ListShape::ListShape(const Instruction& instruction)
    : repeats(instruction.fields[lists::kRepeat]),
      bytes(size_of(instruction.operands[0].dtype) == 1 ? kBlockBytes / 2 : kBlockBytes) {
  const auto& fields = instruction.fields;
  for (int operand = 0; operand < 2; ++operand) {
    Side& side = sides[operand];
    side.stride = fields[lists::kDstRepeat + operand] * kBlockBytes;
    // The chip steps before a lone repeat, and after each of several.
    const int64_t start =
        (repeats == 1 ? side.stride : 0) + (fields[lists::kHighHalves] >> operand & 1) * (kBlockBytes - bytes);
    const int list = operand == 0 ? lists::kDstList : lists::kSrcList;
    for (int i = 0; i < kLength; ++i)
      side.places[i] = start + (fields[list + i / 4] >> (i % 4 * 16) & 0xffff) * kBlockBytes;
  }
}

FixpipeShape::FixpipeShape(const Instruction& instruction)
    : columns(instruction.fields[fixpipe::kColumns]),
      src{instruction.fields[fixpipe::kRows], columns * 4, kAccumulatorRowBytes, kFractalRows * kAccumulatorRowBytes,
          instruction.fields[fixpipe::kSrcStride] * kAccumulatorRowBytes},
      dst_element_bytes(size_of(instruction.operands[0].dtype)) {
  const auto& fields = instruction.fields;
  const auto layout = instruction.choice<ResultLayout>(fixpipe::kLayout);
  fractals = layout != ResultLayout::Rows;
  dst_stride = fields[fixpipe::kDstStride] * (fractals ? kBlockBytes : dst_element_bytes);
  if (fractals) {
    const bool by_block = layout == ResultLayout::SplitFractals || dst_element_bytes == 1;
    strip_columns = by_block ? kBlockBytes / dst_element_bytes : kFractalRows;
    return;
  }
  strip_columns = std::max<int64_t>(columns, 1);
  matrices = fields[fixpipe::kMatrices];
  src_matrix_stride = fields[fixpipe::kSrcMatrixStride] * kFractalRows * kAccumulatorRowBytes;
  dst_matrix_stride = fields[fixpipe::kDstMatrixStride] * dst_element_bytes;
}

GatherPattern::GatherPattern(const Instruction& instruction)
    : size(size_of(instruction.operands[0].dtype)),
      repeats(instruction.fields[vec::kRepeat]),
      elements(instruction.fields[vec::kScalar] != 0 ? instruction.fields[vec::kScalar] : kRepeatBytes / size),
      block(instruction.fields[vec::kSrc0Block] * kBlockBytes),
      repeat(instruction.fields[vec::kSrc0Repeat] * kBlockBytes) {
  if (instruction.op == Op::GatherMaskBits) {
    pattern_repeat = instruction.fields[vec::kSrc1Repeat] * kBlockBytes;
    return;
  }
  const int pattern = static_cast<int>(instruction.fields[vec::kMode]);
  step = pattern < 2 ? 2 : pattern < 6 ? 4 : 1;
  first = pattern < 2 ? pattern : pattern < 6 ? pattern - 2 : 0;
}

}  // namespace jumar::device
