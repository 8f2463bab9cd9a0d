#include "device/semantics/families.h"
#include "support/check.h"
#include "support/float16.h"

namespace jumar::device {

using simd::Arithmetic;

void fill_with(std::byte* dst, int64_t bytes, uint64_t bits, int size) {
  for (int width = 8 * size; width < 64; width *= 2) bits = (bits & ((uint64_t{1} << width) - 1)) | bits << width;
  const uint64_t block[] = {bits, bits, bits, bits};
  for (; bytes >= kBlockBytes; bytes -= kBlockBytes, dst += kBlockBytes) std::memcpy(dst, block, kBlockBytes);
  if (bytes > 0) std::memcpy(dst, block, bytes);
}

float load_float(const std::byte* at, DType dtype) {
  return dtype == DType::F16 ? f16_to_float(load_as<uint16_t>(at)) : load_as<float>(at);
}

void compute(const Instruction& instruction, const OperandData& data, const Modes& modes) {
  Shortcut unwanted;
  compute(instruction, data, modes, unwanted);
}

void compute(const Instruction& instruction, const OperandData& data, const Modes& modes, Shortcut& shortcut) {
  const auto by_lane = [&](Arithmetic arithmetic) { elementwise(instruction, data, arithmetic, shortcut); };
  switch (instruction.op) {
    case Op::Add:
    case Op::Adds: return by_lane(Arithmetic::Add);
    case Op::Sub: return by_lane(Arithmetic::Sub);
    case Op::Mul:
    case Op::Muls: return by_lane(Arithmetic::Mul);
    case Op::Div: return by_lane(Arithmetic::Div);
    case Op::Max:
    case Op::Maxs: return by_lane(Arithmetic::Max);
    case Op::Min:
    case Op::Mins: return by_lane(Arithmetic::Min);
    case Op::And: return by_lane(Arithmetic::And);
    case Op::Or: return by_lane(Arithmetic::Or);
    case Op::MulAddDst:
    case Op::Axpy:
      if (instruction.operands[0].dtype != instruction.operands[1].dtype) return compound(instruction, data);
      return by_lane(Arithmetic::MulAdd);
    case Op::FusedMulAdd:
    case Op::FusedMulAddRelu:
    case Op::AddRelu:
    case Op::SubRelu: return compound(instruction, data);
    case Op::LeakyRelu: return by_lane(Arithmetic::LeakyRelu);
    case Op::ShiftLeft: return by_lane(Arithmetic::ShiftLeft);
    case Op::ShiftRight: return by_lane(Arithmetic::ShiftRight);
    case Op::Exp: return by_lane(Arithmetic::Exp);
    case Op::Ln: return by_lane(Arithmetic::Ln);
    case Op::Sqrt: return by_lane(Arithmetic::Sqrt);
    case Op::Rsqrt: return by_lane(Arithmetic::Rsqrt);
    case Op::Reciprocal: return by_lane(Arithmetic::Reciprocal);
    case Op::Abs: return by_lane(Arithmetic::Abs);
    case Op::Relu: return by_lane(Arithmetic::Relu);
    case Op::Not: return by_lane(Arithmetic::Not);
    case Op::Duplicate: return duplicate(instruction, data);
    case Op::CreateVecIndex: return create_index(instruction, data);
    case Op::Copy: return copy_lanes(instruction, data);
    case Op::Cast: return cast(instruction, data, modes.deq_scale);
    case Op::Compare:
    case Op::CompareScalar: return compare(instruction, data);
    case Op::Select:
    case Op::SelectScalar: return select(instruction, data);

    case Op::WholeReduceSum:
    case Op::PairReduceSum:
    case Op::BlockReduceSum: return reduce(instruction, data, Arithmetic::Add);
    case Op::WholeReduceMax:
    case Op::BlockReduceMax: return reduce(instruction, data, Arithmetic::Max);
    case Op::WholeReduceMin:
    case Op::BlockReduceMin: return reduce(instruction, data, Arithmetic::Min);
    case Op::Brcb: return broadcast_blocks(instruction, data);
    case Op::Gather:
    case Op::Gatherb: return gather(instruction, data);
    case Op::GatherMask:
    case Op::GatherMaskBits: return gather_pattern(instruction, data);
    case Op::Transpose: return transpose_block(data);
    case Op::TransDataTo5HD: return transpose_lists(instruction, data);
    case Op::Sort32: return sort32(instruction, data);
    case Op::MrgSort: return merge_sorted(instruction, data);

    case Op::DataCopy:
    case Op::DataCopyPadOut: return copy_bursts(instruction, data, modes);
    case Op::DataCopyPadIn: return copy_padded(instruction, data);
    case Op::Nd2Nz: return nd_to_nz(instruction, data);
    case Op::InitConstValue: return fill_bursts(instruction, data);
    case Op::LoadData:
    case Op::LoadDataWithTranspose: return load_fractals(instruction, data);
    case Op::LoadData3D: return load_patches(instruction, data);
    case Op::LoadTable: return load_table(instruction, data);
    case Op::Mmad:
    case Op::MmadBias: return multiply(instruction, data);
    case Op::Fixpipe:
    case Op::FixpipeScaled: return fix_pipe(instruction, data, modes);

    case Op::GetValue:
    case Op::SetValue:
    case Op::CleanDataCache:
    case Op::SetAtomic:
    case Op::SetDeqScale:
    case Op::SetFlag:
    case Op::WaitFlag:
    case Op::PipeBarrier:
    case Op::CrossCoreSetFlag:
    case Op::CrossCoreWaitFlag:
    case Op::SyncAll: break;
  }
  JUMAR_FAIL(instruction.op, " is a control instruction, and computes nothing");
}

void combine_atomically(std::byte* dst, const std::byte* src, size_t bytes, AtomicMode mode, DType dtype) {
  if (mode == AtomicMode::None) {
    std::memmove(dst, src, bytes);
    return;
  }
  const Arithmetic arithmetic = mode == AtomicMode::Add   ? Arithmetic::Add
                                : mode == AtomicMode::Max ? Arithmetic::Max
                                                          : Arithmetic::Min;
  const simd::RowsKernel kernel = simd::kernels().elementwise(arithmetic, dtype);
  JUMAR_CHECK(kernel != nullptr, "no atomic store of ", dtype);
  kernel({.dst = dst, .a = dst, .b = src, .length = static_cast<int64_t>(bytes / size_of(dtype))});
}

}  // namespace jumar::device
