/// Vector instructions that work lane by lane. Their arithmetic is in simd/arithmetic.h and simd/convert.h.
#include <algorithm>
#include <cmath>
#include <limits>

#include "device/semantics/families.h"
#include "support/check.h"
#include "support/float16.h"

namespace jumar::device {
namespace {

/// The instruction's scalar in every lane, to stand in for a second source.
template <int kBytes>
struct Splat {
  alignas(64) std::byte bytes[kBytes];

  Splat(const Instruction& instruction, int size) { fill_with(bytes, kBytes, instruction.fields[vec::kScalar], size); }
};

simd::Rows rows_of(const Piece& piece, std::byte* dst, const std::byte* a, const std::byte* b) {
  return {.dst = dst + piece.offsets[kDst],
          .a = a + piece.offsets[kSrc0],
          .b = b,
          .length = piece.length,
          .count = piece.rows,
          .dst_step = piece.steps[kDst],
          .a_step = piece.steps[kSrc0]};
}

/// Whether one block of the second source serves each whole repeat, as after a Brcb, and the operands lie so that it
/// makes no difference how many blocks are worked at once.
bool spreads_one_block(const Lanes& lanes, const OperandData& data) {
  const auto& [dst, first, second] = lanes.streams;
  if (second.block != 0 || dst.block != kBlockBytes || first.block != kBlockBytes) return false;
  if (lanes.repeats == 0 || lanes.mask != first_lanes(lanes.per_repeat)) return false;
  const auto avoids_dst = [&](const std::byte* source, int64_t repeat, int64_t bytes) {
    return source + (lanes.repeats - 1) * repeat + bytes <= data[0] ||
           source >= data[0] + (lanes.repeats - 1) * lanes.streams[kDst].repeat + kRepeatBytes;
  };
  const bool in_place = data[1] == data[0] && first.repeat == dst.repeat;
  return (in_place || avoids_dst(data[1], first.repeat, kRepeatBytes)) &&
         avoids_dst(data[2], second.repeat, kBlockBytes);
}

float round_to_float(int64_t value, Rounding rounding) {
  const auto nearest = static_cast<float>(value);
  __extension__ using Wide = __int128;
  const Wide error = static_cast<Wide>(nearest) - value;
  if (error == 0) return nearest;
  const float infinity = std::numeric_limits<float>::infinity();
  const float below = error < 0 ? nearest : std::nextafter(nearest, -infinity);
  const float above = error > 0 ? nearest : std::nextafter(nearest, infinity);
  const bool tie = static_cast<Wide>(below) + static_cast<Wide>(above) == 2 * static_cast<Wide>(value);
  switch (rounding) {
    case Rounding::Floor: return below;
    case Rounding::Ceil: return above;
    case Rounding::Trunc: return value < 0 ? above : below;
    case Rounding::Round: return !tie ? nearest : value < 0 ? below : above;
    case Rounding::None:
    case Rounding::Rint:
    case Rounding::Odd: break;
  }
  return nearest;
}

int64_t saturate_to_int64(float whole) {
  if (std::isnan(whole)) return 0;
  if (whole >= 0x1p63F) return std::numeric_limits<int64_t>::max();
  return whole <= -0x1p63F ? std::numeric_limits<int64_t>::min() : static_cast<int64_t>(whole);
}

/// The rare casts, one element at a time: those of int64, and int32 to float32 with a directed rounding.
void cast_one(std::byte* dst, DType to, const std::byte* src, DType from, Rounding rounding) {
  if (from == DType::F32) {
    std::byte whole[sizeof(float)];
    simd::kernels().convert(from, from)({.dst = whole, .a = src, .length = 1, .rounding = rounding});
    return store_as(dst, saturate_to_int64(load_as<float>(whole)));
  }
  const int64_t value = from == DType::I64 ? load_as<int64_t>(src) : load_as<int32_t>(src);
  if (to == DType::I64) return store_as(dst, value);
  if (to == DType::F32) return store_as(dst, round_to_float(value, rounding));
  using Limits = std::numeric_limits<int32_t>;
  store_as(dst, static_cast<int32_t>(std::clamp<int64_t>(value, Limits::min(), Limits::max())));
}

}  // namespace

void elementwise(const Instruction& instruction, const OperandData& data, simd::Arithmetic arithmetic,
                 Shortcut& shortcut) {
  const DType dtype = instruction.operands[0].dtype;
  const simd::RowsKernel kernel = simd::kernels().elementwise(arithmetic, dtype);
  JUMAR_CHECK(kernel != nullptr, instruction.op, " of ", dtype);
  Lanes lanes = lanes_of(instruction);
  const bool has_second = lanes.streams[kSrc1].present();
  if (!has_second) fill_with(shortcut.scalar.data(), kBlockBytes, instruction.fields[vec::kScalar], size_of(dtype));
  const bool spreads = has_second && spreads_one_block(lanes, data);
  if (spreads) {
    Stream& second = lanes.streams[kSrc1];
    second.block = kBlockBytes;  // So that it does not cut the repeats into blocks.
    const bool dense = lanes.streams[kDst].repeat == kRepeatBytes && lanes.streams[kSrc0].repeat == kRepeatBytes;
    if (dense && second.repeat == 0) lanes.flat_count = lanes.repeats * lanes.per_repeat;
  }
  int calls = 0;
  for_each_piece(lanes, [&](const Piece& piece) {
    simd::Rows& rows = shortcut.rows = rows_of(piece, data[0], data[1], shortcut.scalar.data());
    rows.b_is_splat = spreads || !has_second;
    if (has_second) {
      rows.b = data[2] + piece.offsets[kSrc1];
      rows.b_step = piece.steps[kSrc1];
    }
    kernel(rows);
    ++calls;
  });
  if (calls == 1) shortcut.kernel = kernel;
}

void compound(const Instruction& instruction, const OperandData& data) {
  using enum simd::Arithmetic;
  const Op op = instruction.op;
  const DType dtype = instruction.operands[0].dtype, from = instruction.operands[1].dtype;
  const Lanes lanes = lanes_of(instruction);
  const Splat<kRepeatBytes> scalar(instruction, size_of(from));
  static constexpr std::byte kZeros[kRepeatBytes] = {};
  alignas(64) std::byte first[kRepeatBytes], second[kRepeatBytes];
  for_each_run(lanes, [&](int64_t, int64_t length, const StreamOffsets& at) {
    for (int64_t done = 0; done < length; done += lanes.per_repeat) {
      const int64_t count = std::min<int64_t>(lanes.per_repeat, length - done);
      const auto apply = [&](simd::Arithmetic arithmetic, std::byte* to, const std::byte* a, const std::byte* b) {
        simd::kernels().elementwise(arithmetic, dtype)({.dst = to, .a = a, .b = b, .length = count});
      };
      std::byte* const dst = data[0] + at[kDst] + done * size_of(dtype);
      const std::byte* const a = data[1] + at[kSrc0] + done * size_of(from);
      const std::byte* const b = op == Op::Axpy ? scalar.bytes : data[2] + at[kSrc1] + done * size_of(from);
      if (from != dtype) {
        simd::kernels().convert(from, dtype)({.dst = first, .a = a, .length = count});
        simd::kernels().convert(from, dtype)({.dst = second, .a = b, .length = count});
        apply(MulAdd, dst, first, second);
        continue;
      }
      const bool multiplies = op == Op::FusedMulAdd || op == Op::FusedMulAddRelu;
      if (multiplies) apply(Mul, first, a, dst);
      apply(op == Op::SubRelu ? Sub : Add, dst, multiplies ? first : a, b);
      if (op != Op::FusedMulAdd) apply(Max, dst, dst, kZeros);
    }
  });
}

void duplicate(const Instruction& instruction, const OperandData& data) {
  const int size = size_of(instruction.operands[0].dtype);
  for_each_run(lanes_of(instruction), [&](int64_t, int64_t length, const StreamOffsets& at) {
    fill_with(data[0] + at[kDst], length * size, instruction.fields[vec::kScalar], size);
  });
}

void create_index(const Instruction& instruction, const OperandData& data) {
  const DType dtype = instruction.operands[0].dtype;
  const int size = size_of(dtype);
  const int64_t first = instruction.fields[vec::kScalar];
  const float first_float = load_float(reinterpret_cast<const std::byte*>(&first), dtype);
  for_each_run(lanes_of(instruction), [&](int64_t lane, int64_t length, const StreamOffsets& at) {
    for (int64_t i = 0; i < length; ++i) {
      std::byte* const dst = data[0] + at[kDst] + i * size;
      const float value = first_float + static_cast<float>(lane + i);
      const uint64_t integer = static_cast<uint64_t>(first) + lane + i;
      if (dtype == DType::F32) store_as(dst, value);
      if (dtype == DType::F16) store_as(dst, float_to_f16(value));
      if (dtype == DType::I32) store_as(dst, static_cast<uint32_t>(integer));
      if (dtype == DType::I16) store_as(dst, static_cast<uint16_t>(integer));
    }
  });
}

void copy_lanes(const Instruction& instruction, const OperandData& data) {
  const int size = size_of(instruction.operands[0].dtype);
  for_each_run(lanes_of(instruction), [&](int64_t, int64_t length, const StreamOffsets& at) {
    std::memmove(data[0] + at[kDst], data[1] + at[kSrc0], length * size);
  });
}

void cast(const Instruction& instruction, const OperandData& data, float deq_scale) {
  const DType to = instruction.operands[0].dtype;
  const DType from = instruction.operands[1].dtype;
  const auto rounding = instruction.choice<Rounding>(vec::kMode);
  const bool directed = from == DType::I32 && to == DType::F32 && rounding > Rounding::Rint;
  const Lanes lanes = lanes_of(instruction);
  if (const simd::RowsKernel kernel = directed ? nullptr : simd::kernels().convert(from, to)) {
    return for_each_piece(lanes, [&](const Piece& piece) {
      simd::Rows rows = rows_of(piece, data[0], data[1], nullptr);
      rows.rounding = rounding;
      rows.scale = deq_scale;
      kernel(rows);
    });
  }
  for_each_run(lanes, [&](int64_t, int64_t length, const StreamOffsets& at) {
    for (int64_t i = 0; i < length; ++i) {
      cast_one(data[0] + at[kDst] + i * size_of(to), to, data[1] + at[kSrc0] + i * size_of(from), from, rounding);
    }
  });
}

void compare(const Instruction& instruction, const OperandData& data) {
  const DType dtype = instruction.operands[1].dtype;
  const Lanes lanes = lanes_of(instruction);
  const auto kernel = simd::kernels().compare;
  Splat<kRepeatBytes> second(instruction, size_of(dtype));
  std::byte first[kRepeatBytes];
  for (int64_t r = 0; r < lanes.repeats; ++r) {
    const std::byte* b = second.bytes;
    if (lanes.streams[kSrc1].present()) b = repeat_bytes(lanes, kSrc1, r, data[2], second.bytes);
    kernel(data[0] + r * lanes.per_repeat / 8, repeat_bytes(lanes, kSrc0, r, data[1], first), b, dtype,
           instruction.choice<CompareMode>(vec::kMode));
  }
}

void select(const Instruction& instruction, const OperandData& data) {
  const int size = size_of(instruction.operands[0].dtype);
  const Lanes lanes = lanes_of(instruction);
  const auto kernel = simd::kernels().select;
  const Splat<kBlockBytes> scalar(instruction, size);
  const bool splat = !lanes.streams[kSrc1].present();
  const bool reuses = reuses_mask(instruction);
  for_each_run(lanes, [&](int64_t lane, int64_t length, const StreamOffsets& at) {
    const int64_t step = reuses ? lanes.per_repeat : length;
    for (int64_t done = 0; done < length; done += step) {
      kernel({.dst = data[0] + at[kDst] + done * size,
              .a = data[2] + at[kSrc0] + done * size,
              .b = splat ? scalar.bytes : data[3] + at[kSrc1] + done * size,
              .length = std::min(step, length - done),
              .b_is_splat = splat},
             size, data[1], reuses ? lane % lanes.per_repeat : lane);
    }
  });
}

}  // namespace jumar::device
