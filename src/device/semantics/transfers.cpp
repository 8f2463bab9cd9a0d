/// Copies between memories, with their padding and changes of layout.
#include "device/semantics/families.h"
#include "device/semantics/simd/transpose.h"
#include "support/arithmetic.h"

namespace jumar::device {
namespace {

/// Stands for padding whose value the chip leaves open. As a float it is a NaN, so a kernel that uses it shows it.
constexpr uint64_t kJunk = ~uint64_t{0};

/// The rows of a tile lie pages apart in GM, where the host's own prefetcher does not follow.
constexpr int kRowsAhead = 6;
void prefetch_row(const std::byte* row, int64_t bytes) {
  for (int64_t at = 0; at < std::min<int64_t>(bytes, 512); at += 64) __builtin_prefetch(row + at);
}

/// Between GM and the chip, so the two sides never overlap. The host's memory serves several streams at once faster
/// than one, and a long row is therefore copied in four parts side by side.
void copy_row(std::byte* dst, const std::byte* src, int64_t bytes) {
  constexpr int64_t kParts = 4, kLineBytes = 64, kLongRowBytes = 16384;
  const int64_t part = bytes < kLongRowBytes ? 0 : bytes / kParts / kLineBytes * kLineBytes;
  for (int64_t at = 0; at < part; at += kLineBytes) {
    for (int64_t i = 0; i < kParts; ++i) std::memcpy(dst + i * part + at, src + i * part + at, kLineBytes);
  }
  std::memcpy(dst + kParts * part, src + kParts * part, bytes - kParts * part);
}

/// Turns the square that one or two adjacent fractals make, and cuts it into fractals again. Two of 8-bit elements lie
/// one above the other; two of 32-bit elements, side by side.
void transpose_square(std::byte* dst, int64_t dst_fractal_stride, const std::byte* src, int size) {
  if (size == 2) return simd::kernels().turn_fractal(dst, src);
  for (int to = 0; to < 2; ++to, dst += dst_fractal_stride) {
    if (size == 1) simd::transpose<uint8_t, 32, 16>(dst, kBlockBytes, src + to * 16, kBlockBytes);
    for (int from = 0; from < 2 && size == 4; ++from) {
      simd::transpose<uint32_t, 8, 8>(dst + from * kFractalBytes / 2, kBlockBytes,
                                      src + from * kFractalBytes + to * kFractalBytes / 2, kBlockBytes);
    }
  }
}

/// The same for int4, whose square is four fractals, one above the other.
void transpose_nibbles(std::byte* dst, int64_t dst_fractal_stride, const std::byte* src) {
  constexpr int kSide = 2 * kBlockBytes;
  const auto nibble = [&](int row, int column) {
    return src[row * kBlockBytes + column / 2] >> column % 2 * 4 & std::byte{15};
  };
  for (int row = 0; row < kSide; ++row) {
    std::byte* const line = dst + row / kFractalRows * dst_fractal_stride + row % kFractalRows * kBlockBytes;
    for (int i = 0; i < kBlockBytes; ++i) line[i] = nibble(2 * i, row) | nibble(2 * i + 1, row) << 4;
  }
}

}  // namespace

void copy_bursts(const Instruction& instruction, const OperandData& data, const Modes& modes) {
  const Bursts bursts(instruction);
  const bool outbound = instruction.operands[0].mem == Mem::GM, inbound = instruction.operands[1].mem == Mem::GM;
  const AtomicMode atomic = outbound ? modes.atomic : AtomicMode::None;
  for (int64_t i = 0; i < bursts.count; ++i) {
    if (i + kRowsAhead < bursts.count) {
      const int64_t ahead = i + kRowsAhead;
      prefetch_row(inbound ? data[1] + ahead * bursts.src_stride : data[0] + ahead * bursts.dst_stride, bursts.bytes);
    }
    std::byte* const dst = data[0] + i * bursts.dst_stride;
    const std::byte* const src = data[1] + i * bursts.src_stride;
    if (inbound != outbound && atomic == AtomicMode::None) {
      copy_row(dst, src, bursts.bytes);
    } else {
      combine_atomically(dst, src, bursts.bytes, atomic, modes.atomic_dtype);
    }
  }
}

void copy_padded(const Instruction& instruction, const OperandData& data) {
  const Bursts bursts(instruction);
  const int size = size_of(instruction.operands[0].dtype);
  const Padding padding = padding_of(instruction);
  const int64_t data_end = bursts.left_bytes + bursts.bytes;
  for (int64_t i = 0; i < bursts.count; ++i) {
    std::byte* const dst = data[0] + i * bursts.dst_stride;
    const std::byte* const src = data[1] + i * bursts.src_stride;
    if (i + kRowsAhead < bursts.count) prefetch_row(src + kRowsAhead * bursts.src_stride, bursts.bytes);
    copy_row(dst + bursts.left_bytes, src, bursts.bytes);
    if (bursts.dst_bytes == bursts.bytes) continue;
    uint64_t pad = padding == Padding::Value ? instruction.fields[dma::kPadValue] : kJunk;
    if (padding == Padding::FirstElement) std::memcpy(&pad, src, std::min<int64_t>(size, bursts.bytes));
    fill_with(dst, bursts.left_bytes, pad, size);
    fill_with(dst + data_end, bursts.dst_bytes - data_end, pad, size);
  }
}

void fill_bursts(const Instruction& instruction, const OperandData& data) {
  const Bursts bursts(instruction);
  for (int64_t i = 0; i < bursts.count; ++i) {
    fill_with(data[0] + i * bursts.dst_stride, bursts.bytes, instruction.fields[fill::kValue],
              size_of(instruction.operands[0].dtype));
  }
}

void nd_to_nz(const Instruction& instruction, const OperandData& data) {
  const Nd2NzShape shape(instruction);
  const int64_t whole = shape.row_bytes / kBlockBytes, rest = shape.row_bytes % kBlockBytes;
  // A row's blocks land in one set of the host's cache, so a band of rows goes together and fills whole lines. Rows
  // that may overwrite each other go one by one.
  constexpr int64_t kBand = simd::Band::kRows;
  const int64_t banded = shape.rows * shape.dst_row <= shape.dst_block ? round_down(shape.rows, kBand) : 0;
  for (int64_t matrix = 0; matrix < shape.matrices; ++matrix) {
    const std::byte* src = data[1] + matrix * shape.src_matrix;
    std::byte* dst = data[0] + matrix * shape.dst_matrix;
    for (int64_t row = 0; row < shape.rows; ++row, src += shape.src_row, dst += shape.dst_row) {
      if (row >= banded) {
        for (int64_t i = 0; i < whole; ++i) std::memcpy(dst + i * shape.dst_block, src + i * kBlockBytes, kBlockBytes);
      } else if (row % kBand == 0) {
        simd::kernels().scatter_band({.dst = dst,
                                      .src = src,
                                      .blocks = whole,
                                      .dst_row = shape.dst_row,
                                      .dst_block = shape.dst_block,
                                      .src_row = shape.src_row,
                                      .ahead = row + 2 * kBand < banded ? 2 * kBand * shape.src_row : 0});
      }
      if (rest == 0) continue;
      std::memset(dst + whole * shape.dst_block, 0, kBlockBytes);
      std::memcpy(dst + whole * shape.dst_block, src + whole * kBlockBytes, rest);
    }
  }
}

void load_fractals(const Instruction& instruction, const OperandData& data) {
  const LoadShape shape(instruction);
  for (int64_t r = 0; r < shape.repeats; ++r) {
    std::byte* const dst = data[0] + r * shape.dst_stride;
    const std::byte* const src = data[1] + shape.src_start + r * shape.src_stride;
    if (shape.fractals == 4) {
      transpose_nibbles(dst, shape.dst_fractal_stride, src);
    } else if (shape.transposes) {
      transpose_square(dst, shape.dst_fractal_stride, src, size_of(instruction.operands[0].dtype));
    } else {
      simd::kernels().copy_fractal(dst, src);
    }
  }
}

void load_patches(const Instruction& instruction, const OperandData& data) {
  const PatchShape shape(instruction);
  const int size = size_of(instruction.operands[0].dtype);
  const int per_block = kBlockBytes / size;
  std::byte padding[kBlockBytes];
  fill_with(padding, kBlockBytes, instruction.fields[patches::kPadValue], size);
  for (int64_t block = 0; block < shape.blocks; ++block) {
    for (int64_t row = 0; row < shape.rows; ++row) {
      const std::optional<int64_t> from = shape.source_of(row, block);
      const std::byte* const src = from ? data[1] + *from : padding;
      if (!shape.transposes) {
        std::memcpy(data[0] + shape.dst.line_offset(row) + block * shape.dst.chunk_stride, src, kBlockBytes);
        continue;
      }
      // The lines that one block feeds lie in one fractal.
      std::byte* const dst = data[0] + shape.dst.line_offset(block * per_block) +
                             row / per_block * shape.dst.chunk_stride + row % per_block * size;
      for (int i = 0; i < per_block; ++i) {
        size == 2 ? store_as(dst + i * kBlockBytes, load_as<uint16_t>(src + 2 * i))
                  : store_as(dst + i * kBlockBytes, load_as<uint32_t>(src + 4 * i));
      }
    }
  }
}

void load_table(const Instruction& instruction, const OperandData& data) {
  const DType to = instruction.operands[0].dtype, from = instruction.operands[1].dtype;
  if (to == from) return copy_bursts(instruction, data, {});
  const Bursts bursts(instruction);
  simd::kernels().convert(from, to)({.dst = data[0],
                                     .a = data[1],
                                     .length = bursts.bytes / size_of(from),
                                     .count = bursts.count,
                                     .dst_step = bursts.dst_stride,
                                     .a_step = bursts.src_stride});
}

}  // namespace jumar::device
