/// What `compute` is made of: a function for each kind of instruction, grouped by the file that holds it.
#pragma once

#include <algorithm>
#include <cstring>

#include "device/semantics/lanes.h"
#include "device/semantics/semantics.h"
#include "device/semantics/shapes.h"
#include "device/semantics/shortcut.h"
#include "device/semantics/simd/kernels.h"

namespace jumar::device {

/// More bytes than any on-chip memory has.
inline constexpr int64_t kBeyondAnyBuffer = 1 << 20;

template <typename T>
T load_as(const std::byte* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}
template <typename T>
void store_as(std::byte* at, T value) {
  std::memcpy(at, &value, sizeof value);
}

/// Fills `bytes` bytes with copies of the low `size` bytes of `bits`.
void fill_with(std::byte* dst, int64_t bytes, uint64_t bits, int size);
/// A float16 or float32 element.
float load_float(const std::byte* at, DType dtype);
/// Ascends with a float16 or float32 score. Both zeros are equal, and every NaN is above infinity.
uint32_t rank_of(const std::byte* score, DType dtype);

// elementwise.cpp
void elementwise(const Instruction& instruction, const OperandData& data, simd::Arithmetic arithmetic,
                 Shortcut& shortcut);
/// Two or three operations in a row, or one into a wider dtype.
void compound(const Instruction& instruction, const OperandData& data);
void duplicate(const Instruction& instruction, const OperandData& data);
void create_index(const Instruction& instruction, const OperandData& data);
void copy_lanes(const Instruction& instruction, const OperandData& data);
void cast(const Instruction& instruction, const OperandData& data, float deq_scale);
void compare(const Instruction& instruction, const OperandData& data);
void select(const Instruction& instruction, const OperandData& data);

// across_lanes.cpp
void reduce(const Instruction& instruction, const OperandData& data, simd::Arithmetic arithmetic);
void broadcast_blocks(const Instruction& instruction, const OperandData& data);
void gather(const Instruction& instruction, const OperandData& data);
void gather_pattern(const Instruction& instruction, const OperandData& data);
void transpose_block(const OperandData& data);
void transpose_lists(const Instruction& instruction, const OperandData& data);
void sort32(const Instruction& instruction, const OperandData& data);
void merge_sorted(const Instruction& instruction, const OperandData& data);

// transfers.cpp
void copy_bursts(const Instruction& instruction, const OperandData& data, const Modes& modes);
void copy_padded(const Instruction& instruction, const OperandData& data);
void fill_bursts(const Instruction& instruction, const OperandData& data);
void nd_to_nz(const Instruction& instruction, const OperandData& data);
void load_fractals(const Instruction& instruction, const OperandData& data);
void load_patches(const Instruction& instruction, const OperandData& data);
void load_table(const Instruction& instruction, const OperandData& data);

// cube.cpp
void multiply(const Instruction& instruction, const OperandData& data);
void fix_pipe(const Instruction& instruction, const OperandData& data, const Modes& modes);

// overlap.cpp
void check_overlap(const Instruction& instruction, std::vector<Violation>& violations);

/// `visit(to, from)`, in bytes from the destination and the source, for each element of a Gather or block of a Gatherb.
template <typename Visit>
void for_each_gathered(const Instruction& instruction, const OperandData& data, Visit visit) {
  const Lanes lanes = lanes_of(instruction);
  const Stream& dst = lanes.streams[kDst];
  const std::byte* const offsets = data[2];
  if (instruction.op == Op::Gatherb) {
    for (int64_t i = 0; i < lanes.repeats * kBlocksPerRepeat; ++i) {
      visit(i / kBlocksPerRepeat * dst.repeat + i % kBlocksPerRepeat * dst.block, load_as<uint32_t>(offsets + 4 * i));
    }
    return;
  }
  const int64_t base = instruction.fields[vec::kScalar];
  const int size = dst.element_bytes;
  for_each_run(lanes, [&](int64_t, int64_t length, StreamOffsets at) {
    for (int64_t i = 0; i < length; ++i)
      visit(at[kDst] + i * size, base + load_as<uint32_t>(offsets + at[kSrc0] + 4 * i));
  });
}

/// `visit(to, way, from)`, in bytes from the destination and that way's source, for each record of one repeat of
/// MrgSort.
template <typename Visit>
void for_each_merged(const Instruction& instruction, const OperandData& data, int64_t repeat, Visit visit) {
  const MergeShape shape(instruction);
  const int64_t start = repeat * shape.total_bytes;
  std::array<int64_t, kMaxMergeWays> taken{};
  std::array<int64_t, kMaxMergeWays> heads{-1, -1, -1, -1};
  const auto next = [&](int way) { return start + taken[way] * kSortRecordBytes; };
  const auto peek = [&](int way) {
    const bool empty = taken[way] == instruction.fields[way];
    heads[way] = empty ? -1 : int64_t{rank_of(data[1 + way] + next(way), instruction.operands[0].dtype)};
  };
  for (int way = 0; way < shape.ways; ++way) peek(way);
  for (int64_t to = start; to < start + shape.total_bytes; to += kSortRecordBytes) {
    const auto way = static_cast<int>(std::max_element(heads.begin(), heads.end()) - heads.begin());
    visit(to, way, next(way));
    ++taken[way];
    peek(way);
  }
}

}  // namespace jumar::device
