/// Masks, repeats and strides: which lanes of a vector instruction are active, and where each one lies.
#pragma once

#include <array>
#include <cstdint>

#include "isa/instruction.h"

namespace jumar::device {

__extension__ using LaneMask = unsigned __int128;
inline constexpr int kMaxLanes = 128;

constexpr LaneMask first_lanes(int64_t count) { return count >= kMaxLanes ? ~LaneMask{0} : (LaneMask{1} << count) - 1; }

/// Whether any lane is active in one of a repeat's groups of `group_lanes` lanes.
constexpr bool any_lane(LaneMask mask, int group, int group_lanes) {
  return (mask >> (group * group_lanes) & first_lanes(group_lanes)) != 0;
}

/// An operand that has one element for each lane. Strides are in bytes.
struct Stream {
  int operand = -1;  ///< Negative if the instruction has no such stream.
  int element_bytes = 0;
  int64_t block = kBlockBytes;
  int64_t repeat = 0;

  bool present() const { return operand >= 0; }
  /// Of a lane from the start of its repeat.
  int64_t offset(int lane) const {
    const unsigned byte = lane * element_bytes;
    return byte / kBlockBytes * block + byte % kBlockBytes;
  }
};

enum StreamIndex : uint8_t { kDst, kSrc0, kSrc1 };
inline constexpr int kStreams = 3;
using StreamOffsets = std::array<int64_t, kStreams>;

/// Compare, the reductions and GatherMask have no `kDst` stream. Gather's `kSrc0` is its offsets.
struct Lanes {
  int per_repeat = 0;
  int64_t repeats = 0;  ///< 0 if no lane is active.
  LaneMask mask = 0;
  LaneMask last_mask = 0;  ///< Differs from `mask` only where a count ends inside a repeat.
  int64_t flat_count = 0;  ///< If not 0, the active lanes are the first so many, and every stream is contiguous.
  std::array<Stream, kStreams> streams;

  LaneMask mask_of(int64_t repeat) const { return repeat + 1 == repeats ? last_mask : mask; }
};

/// For any vector instruction but Transpose, Sort32 and MrgSort.
Lanes lanes_of(const Instruction& instruction);

/// The stretches of one repeat's active lanes that are contiguous in some streams.
struct Segments {
  struct Segment {
    uint8_t lane;
    uint8_t length;
  };
  std::array<Segment, kMaxLanes> items;
  int size = 0;
  int whole_blocks = 0;  ///< So many leading segments are blocks 0, 1, ... of every stream.

  const Segment* begin() const { return items.data(); }
  const Segment* end() const { return items.data() + size; }
};
Segments segments_of(LaneMask mask, std::span<const Stream> streams);

/// `rows` stretches of `length` lanes, each contiguous in every stream. Lanes are numbered across repeats.
struct Piece {
  int64_t lane = 0;
  int64_t length = 0;
  StreamOffsets offsets{};
  int64_t rows = 1;
  int64_t lane_step = 0;
  StreamOffsets steps{};
};

/// Visits the active lanes in order, in as few pieces as the strides allow.
template <typename Visit>
void for_each_piece(const Lanes& lanes, Visit visit) {
  if (lanes.flat_count > 0) return visit(Piece{.length = lanes.flat_count});
  if (lanes.repeats == 0) return;
  const auto& [dst, src0, src1] = lanes.streams;
  const Segments segments = segments_of(lanes.mask, lanes.streams);
  const int64_t repeats = segments.size == 1 ? 1 : lanes.repeats;
  for (int64_t r = 0; r < repeats; ++r) {
    for (int i = 0; i < segments.size;) {
      const auto [lane, length] = segments.items[i];
      Piece piece{r * lanes.per_repeat + lane,
                  length,
                  {r * dst.repeat + dst.offset(lane), r * src0.repeat + src0.offset(lane),
                   r * src1.repeat + src1.offset(lane)}};
      if (segments.size == 1) {
        piece.rows = lanes.repeats;
        piece.lane_step = lanes.per_repeat;
        piece.steps = {dst.repeat, src0.repeat, src1.repeat};
      } else if (i < segments.whole_blocks) {
        piece.rows = segments.whole_blocks;
        piece.lane_step = length;
        piece.steps = {dst.block, src0.block, src1.block};
      }
      visit(piece);
      i += static_cast<int>(piece.rows);
    }
  }
}

/// The same, a stretch at a time: `visit(lane, length, offsets)`.
template <typename Visit>
void for_each_run(const Lanes& lanes, Visit visit) {
  for_each_piece(lanes, [&](const Piece& piece) {
    StreamOffsets offsets = piece.offsets;
    for (int64_t row = 0; row < piece.rows; ++row) {
      visit(piece.lane + row * piece.lane_step, piece.length, offsets);
      for (int i = 0; i < kStreams; ++i) offsets[i] += piece.steps[i];
    }
  });
}

/// One repeat of a stream as contiguous bytes: in place if it is so already, otherwise its active lanes copied over
/// what `staging` holds.
const std::byte* repeat_bytes(const Lanes& lanes, StreamIndex index, int64_t repeat, const std::byte* data,
                              std::byte* staging);

}  // namespace jumar::device
