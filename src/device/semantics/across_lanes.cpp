/// Vector instructions whose lanes meet: reductions, gathers, the transpose and sorts.
#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "device/semantics/families.h"
#include "support/float16.h"

namespace jumar::device {
namespace {

/// What a masked lane counts as.
uint32_t identity_of(simd::Arithmetic arithmetic, DType dtype) {
  if (arithmetic == simd::Arithmetic::Add) return 0;
  const float identity = arithmetic == simd::Arithmetic::Max ? -INFINITY : INFINITY;
  return dtype == DType::F16 ? float_to_f16(identity) : std::bit_cast<uint32_t>(identity);
}

uint32_t first_lane_of(const std::byte* result, const std::byte* values, LaneMask mask, DType dtype) {
  const uint32_t wanted = rank_of(result, dtype);
  uint32_t lane = 0;
  while (mask > 1 && ((mask & 1) == 0 || rank_of(values + lane * size_of(dtype), dtype) != wanted)) {
    mask >>= 1;
    ++lane;
  }
  return lane;
}

void copy_element(std::byte* dst, const std::byte* src, int size) {
  size == 2 ? store_as(dst, load_as<uint16_t>(src)) : store_as(dst, load_as<uint32_t>(src));
}

/// `visit(offset)` in the source, for each element that a GatherMask or GatherMaskBits keeps.
template <typename Visit>
void for_each_kept(const Instruction& instruction, const OperandData& data, Visit visit) {
  const GatherPattern pattern(instruction);
  const bool by_bits = instruction.op == Op::GatherMaskBits;
  for (int64_t r = 0; r < pattern.repeats; ++r) {
    for (int64_t i = pattern.first; i < pattern.elements; i += pattern.step) {
      if (by_bits && (load_as<uint8_t>(data[2] + r * pattern.pattern_repeat + i / 8) >> i % 8 & 1) == 0) continue;
      visit(pattern.source_of(r, i));
    }
  }
}

}  // namespace

uint32_t rank_of(const std::byte* score, DType dtype) {
  const float value = load_float(score, dtype);
  if (std::isnan(value)) return 0xffffffff;
  const auto bits = std::bit_cast<uint32_t>(value + 0.0F);
  return bits >> 31 != 0 ? ~bits : bits | 0x80000000;
}

void reduce(const Instruction& instruction, const OperandData& data, simd::Arithmetic arithmetic) {
  const DType dtype = instruction.operands[0].dtype;
  const int size = size_of(dtype);
  const Lanes lanes = lanes_of(instruction);
  const ReduceShape shape(instruction);
  const simd::FoldKernel fold = simd::kernels().fold(arithmetic, dtype);
  const int group_lanes = lanes.per_repeat / shape.groups;
  alignas(64) std::byte staging[kRepeatBytes];
  std::byte results[kRepeatBytes / 2];
  for (int64_t r = 0; r < lanes.repeats; ++r) {
    const LaneMask mask = lanes.mask_of(r);
    if (r == 0 || mask != lanes.mask) fill_with(staging, kRepeatBytes, identity_of(arithmetic, dtype), size);
    const std::byte* const values = repeat_bytes(lanes, kSrc0, r, data[1], staging);
    fold(results, values, shape.groups);
    std::byte* const dst = data[0] + r * shape.dst_stride;
    if (shape.totals && r > 0) {
      simd::kernels().elementwise(arithmetic, dtype)({.dst = results, .a = dst, .b = results, .length = 1});
    }
    if (shape.index_offset >= 0) {
      const uint32_t lane = first_lane_of(results, values, mask, dtype);
      copy_element(dst + shape.index_offset, reinterpret_cast<const std::byte*>(&lane), shape.index_bytes);
    }
    for (int group = 0; group < shape.groups && shape.value_offset >= 0; ++group) {
      if (!any_lane(mask, group, group_lanes)) continue;
      copy_element(dst + shape.value_offset + group * size, results + group * size, size);
    }
  }
}

void broadcast_blocks(const Instruction& instruction, const OperandData& data) {
  const Lanes lanes = lanes_of(instruction);
  const Stream& dst = lanes.streams[kDst];
  const std::byte* src = data[1];
  for (int64_t r = 0; r < lanes.repeats; ++r) {
    for (int block = 0; block < kBlocksPerRepeat; ++block, src += dst.element_bytes) {
      std::array<uint32_t, kBlockBytes / 4> words;
      words.fill(dst.element_bytes == 2 ? load_as<uint16_t>(src) * 0x10001U : load_as<uint32_t>(src));
      store_as(data[0] + r * dst.repeat + block * dst.block, words);
    }
  }
}

void gather(const Instruction& instruction, const OperandData& data) {
  std::byte* const dst = data[0];
  const std::byte* const src = data[1];
  if (instruction.op == Op::Gatherb) {
    return for_each_gathered(instruction, data,
                             [=](int64_t to, int64_t from) { std::memmove(dst + to, src + from, kBlockBytes); });
  }
  const int size = size_of(instruction.operands[0].dtype);
  for_each_gathered(instruction, data, [=](int64_t to, int64_t from) { copy_element(dst + to, src + from, size); });
}

int64_t kept_elements(const Instruction& instruction, const OperandData& data) {
  const GatherPattern pattern(instruction);
  if (instruction.op == Op::GatherMask) {
    return pattern.repeats * ((pattern.elements - pattern.first + pattern.step - 1) / pattern.step);
  }
  int64_t kept = 0;
  for_each_kept(instruction, data, [&](int64_t) { ++kept; });
  return kept;
}

void gather_pattern(const Instruction& instruction, const OperandData& data) {
  const int size = size_of(instruction.operands[0].dtype);
  // Staged, since the destination may cover the pattern, which would then keep more than the footprint says.
  thread_local std::vector<std::byte> kept;
  kept.resize(kept_elements(instruction, data) * size);
  std::byte* to = kept.data();
  for_each_kept(instruction, data,
                [&](int64_t from) { copy_element(std::exchange(to, to + size), data[1] + from, size); });
  std::copy(kept.begin(), kept.end(), data[0]);
}

void transpose_block(const OperandData& data) {
  std::byte turned[kFractalBytes];
  simd::kernels().turn_fractal(turned, data[1]);
  std::memcpy(data[0], turned, kFractalBytes);
}

void transpose_lists(const Instruction& instruction, const OperandData& data) {
  const ListShape shape(instruction);
  const int size = size_of(instruction.operands[0].dtype);
  const auto& [dst, src] = shape.sides;
  std::byte square[kFractalBytes], turned[kFractalBytes];
  for (int64_t r = 0; r < shape.repeats; ++r) {
    for (int i = 0; i < ListShape::kLength; ++i) {
      std::memcpy(square + i * kBlockBytes, data[1] + r * src.stride + src.places[i], shape.bytes);
    }
    if (size == 2) {
      simd::kernels().turn_fractal(turned, square);
    } else {
      for (int i = 0; i < ListShape::kLength; ++i) {
        for (int j = 0; j < shape.bytes / size; ++j) {
          std::memcpy(turned + (j * ListShape::kLength + i) * size, square + i * kBlockBytes + j * size, size);
        }
      }
    }
    for (int i = 0; i < ListShape::kLength; ++i) {
      std::memcpy(data[0] + r * dst.stride + dst.places[i], turned + i * shape.bytes, shape.bytes);
    }
  }
}

void sort32(const Instruction& instruction, const OperandData& data) {
  const DType dtype = instruction.operands[0].dtype;
  const int size = size_of(dtype);
  for (int64_t r = 0; r < instruction.fields[vec::kRepeat]; ++r) {
    const std::byte* const scores = data[1] + r * kSortedPerRepeat * size;
    const std::byte* const indices = data[2] + r * kSortedPerRepeat * 4;
    uint32_t ranks[kSortedPerRepeat];
    for (int i = 0; i < kSortedPerRepeat; ++i) ranks[i] = rank_of(scores + i * size, dtype);
    std::byte records[kSortedPerRepeat * kSortRecordBytes] = {};
    for (int i = 0; i < kSortedPerRepeat; ++i) {
      int place = 0;  // Counting what goes before has no branches to mispredict, and is stable.
      for (int j = 0; j < kSortedPerRepeat; ++j) place += (ranks[j] > ranks[i]) | ((ranks[j] == ranks[i]) & (j < i));
      copy_element(records + place * kSortRecordBytes, scores + i * size, size);
      copy_element(records + place * kSortRecordBytes + 4, indices + i * 4, 4);
    }
    std::memcpy(data[0] + r * sizeof records, records, sizeof records);
  }
}

void merge_sorted(const Instruction& instruction, const OperandData& data) {
  for (int64_t r = 0, repeats = MergeShape(instruction).repeats; r < repeats; ++r) {
    for_each_merged(instruction, data, r, [&](int64_t to, int way, int64_t from) {
      store_as(data[0] + to, load_as<uint64_t>(data[1 + way] + from));
    });
  }
}

}  // namespace jumar::device
