/// Mmad, and Fixpipe, which takes its results out. The inner loops are in simd/matrix.h.
#include <memory>

#include "device/semantics/families.h"

namespace jumar::device {

void multiply(const Instruction& instruction, const OperandData& data) {
  const MmadShape shape(instruction);
  if (shape.empty()) return;
  thread_local std::vector<float> scratch;
  const size_t floats = simd::product_scratch_floats(shape.m);
  scratch.resize(std::max(scratch.size(), floats + simd::kWidestVectorBytes));
  void* start = scratch.data();
  size_t room = scratch.size() * sizeof(float);
  simd::kernels().multiply(
      {.c = data[0],
       .a = data[1],
       .b = data[2],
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
  const simd::RowsKernel narrow = to == from ? nullptr : simd::kernels().convert(from, to);
  const simd::RowsKernel relu = simd::kernels().elementwise(simd::Arithmetic::Relu, from);
  constexpr int64_t kStagedColumns = 256;
  alignas(64) std::byte staging[kStagedColumns * 4];
  for (int64_t row = 0; row < shape.src.lines; ++row) {
    for (int64_t column = 0; column < shape.columns; column += kStagedColumns) {
      const int64_t count = std::min(kStagedColumns, shape.columns - column);
      const std::byte* src = data[1] + shape.src.line_offset(row) + column / kFractalRows * shape.src.chunk_stride;
      int64_t at = 0;
      for (; at + kAccumulatorRowBytes <= count * 4; at += kAccumulatorRowBytes, src += shape.src.chunk_stride) {
        std::memcpy(staging + at, src, kAccumulatorRowBytes);
      }
      if (at < count * 4) std::memcpy(staging + at, src, count * 4 - at);
      const simd::Rows in_place{.dst = staging, .a = staging, .b = staging, .length = count};
      if (instruction.fields[fixpipe::kRelu] != 0) relu(in_place);
      if (narrow != nullptr) narrow(in_place);
      combine_atomically(data[0] + row * shape.dst_stride + column * shape.dst_element_bytes, staging,
                         count * shape.dst_element_bytes, modes.atomic, modes.atomic_dtype);
    }
  }
}

}  // namespace jumar::device
