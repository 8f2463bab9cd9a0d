/// Mmad, and Fixpipe, which takes its results out. The inner loops are in simd/matrix.h.
#include <bit>
#include <cmath>
#include <memory>
#include <utility>

#include "device/semantics/families.h"
#include "support/float16.h"

namespace jumar::device {
namespace {

/// Assumed: the vendor shows the format only in a figure.
constexpr int kHf32DroppedBits = 12;

uint32_t round_to_hf32(uint32_t bits, Hf32 mode) {
  constexpr uint32_t kStep = 1U << kHf32DroppedBits;
  if (std::isnan(std::bit_cast<float>(bits))) return bits;
  const uint32_t to_even = mode == Hf32::TiesToEven && (bits & kStep) == 0 ? 1 : 0;
  return (bits + kStep / 2 - to_even) & ~(kStep - 1);
}

/// A copy of an input that the inner loops can take, laid out as `to`: int4 as int8, or float32 rounded to HF32.
const std::byte* recoded(const std::byte* input, const FractalMatrix& from, const FractalMatrix& to, Hf32 mode,
                         std::vector<std::byte>& copy) {
  const auto at = [](const FractalMatrix& matrix, int64_t line, int64_t byte) {
    return matrix.line_offset(line) + byte / kBlockBytes * matrix.chunk_stride + byte % kBlockBytes;
  };
  copy.resize(at(to, round_up(to.lines, kFractalRows), to.line_bytes) + kFractalBytes);
  for (int64_t line = 0; line < to.lines; ++line) {
    for (int64_t i = 0; i < to.line_bytes; i += mode == Hf32::Off ? 1 : 4) {
      if (mode == Hf32::Off) {
        const auto high = static_cast<int8_t>(input[at(from, line, i / 2)] << (i % 2 == 0 ? 4 : 0));
        copy[at(to, line, i)] = static_cast<std::byte>(high >> 4);
      } else {
        store_as(&copy[at(to, line, i)], round_to_hf32(load_as<uint32_t>(input + at(from, line, i)), mode));
      }
    }
  }
  return copy.data();
}

/// One element under a quantisation word, whose bits docs/instructions.md lists.
void quantize(std::byte* dst, DType to, const std::byte* src, DType from, uint64_t word) {
  const auto bits = [&](int first, int count) { return static_cast<int>(word >> first & ((1U << count) - 1)); };
  float value = load_as<float>(src);
  if (from == DType::I32) {
    const auto whole = load_as<int32_t>(src);
    value = static_cast<float>(bits(36, 1) == 0 ? whole : std::clamp(whole >> (bits(32, 4) + 1), -32768, 32767));
  }
  value *= std::bit_cast<float>(static_cast<uint32_t>(word) & 0xffffe000);
  if (to == DType::F16) return store_as(dst, float_to_f16(std::isnan(value) ? NAN : value));
  const int offset = bits(37, 8) - 256 * bits(45, 1);
  const int lowest = -128 * bits(46, 1);
  const int rounded = std::isnan(value) ? 0 : static_cast<int>(std::nearbyint(std::clamp(value, -256.0F, 255.0F)));
  *dst = static_cast<std::byte>(std::clamp(rounded + offset, lowest, lowest + 255));
}

}  // namespace

void multiply(const Instruction& instruction, const OperandData& data) {
  MmadShape shape(instruction);
  if (shape.empty()) return;
  const std::byte *a = data[1], *b = data[2];
  const auto hf32 = instruction.dtype() == DType::F32 ? instruction.choice<Hf32>(mmad::kHf32) : Hf32::Off;
  if (instruction.fields[mmad::kNibbles] != 0 || hf32 != Hf32::Off) {
    Instruction plain = instruction;
    plain.fields[mmad::kNibbles] = 0;
    const MmadShape given = std::exchange(shape, MmadShape(plain));
    thread_local std::vector<std::byte> a_copy, b_copy;
    a = recoded(a, given.a, shape.a, hf32, a_copy);
    b = recoded(b, given.b, shape.b, hf32, b_copy);
  }
  if (instruction.op == Op::MmadBias) {
    shape.init = false;
    for (int64_t row = 0; row < shape.m; ++row) {
      std::byte* c = data[0] + shape.c.line_offset(row);
      for (int64_t at = 0; at < shape.c.line_bytes; at += kAccumulatorRowBytes, c += shape.c.chunk_stride) {
        std::memcpy(c, data[3] + at, std::min<int64_t>(kAccumulatorRowBytes, shape.c.line_bytes - at));
      }
    }
  }
  thread_local std::vector<float> scratch;
  const size_t floats = simd::product_scratch_floats(shape.m);
  scratch.resize(std::max(scratch.size(), floats + simd::kWidestVectorBytes));
  void* start = scratch.data();
  size_t room = scratch.size() * sizeof(float);
  simd::kernels().multiply(
      {.c = data[0],
       .a = a,
       .b = b,
       .dtype = instruction.operands[1].dtype,
       .m = shape.m,
       .n = shape.n,
       .k = shape.k,
       .init = shape.init,
       .a_band_stride = shape.a.band_stride,
       .a_chunk_stride = shape.a.chunk_stride,
       .b_chunk_stride = shape.b.chunk_stride,
       .c_chunk_stride = shape.c.chunk_stride,
       .scratch = static_cast<float*>(std::align(simd::kWidestVectorBytes, floats * sizeof(float), start, room))});
}

void fix_pipe(const Instruction& instruction, const OperandData& data, const Modes& modes) {
  const FixpipeShape shape(instruction);
  const DType to = instruction.operands[0].dtype;
  const DType from = instruction.operands[1].dtype;
  const bool scales = fixpipe_scales(from, to);
  const simd::RowsKernel narrow = to == from || scales ? nullptr : simd::kernels().convert(from, to);
  const simd::RowsKernel relu = simd::kernels().elementwise(simd::Arithmetic::Relu, from);
  const AtomicMode atomic = instruction.operands[0].mem == Mem::GM ? modes.atomic : AtomicMode::None;
  constexpr int64_t kStagedColumns = 256;
  alignas(64) std::byte staging[kStagedColumns * 4];
  shape.for_each_stretch(kStagedColumns, [&](int64_t dst_offset, int64_t src_offset, int64_t column, int64_t count) {
    const std::byte* src = data[1] + src_offset;
    int64_t at = 0;
    for (; at + kAccumulatorRowBytes <= count * 4; at += kAccumulatorRowBytes, src += shape.src.chunk_stride) {
      std::memcpy(staging + at, src, kAccumulatorRowBytes);
    }
    if (at < count * 4) std::memcpy(staging + at, src, count * 4 - at);
    const simd::Rows in_place{.dst = staging, .a = staging, .b = staging, .length = count};
    if (instruction.fields[fixpipe::kRelu] != 0) relu(in_place);
    if (narrow != nullptr) narrow(in_place);
    for (int64_t i = 0; scales && i < count; ++i) {
      quantize(staging + i * shape.dst_element_bytes, to, staging + i * 4, from,
               instruction.op == Op::Fixpipe ? instruction.fields[fixpipe::kScale]
                                             : load_as<int64_t>(data[2] + (column + i) * 8));
    }
    combine_atomically(data[0] + dst_offset, staging, count * shape.dst_element_bytes, atomic, modes.atomic_dtype);
  });
}

}  // namespace jumar::device
