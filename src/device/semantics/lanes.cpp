#include "device/semantics/lanes.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace jumar::device {
namespace {

int trailing_zeros(LaneMask mask) {
  const auto low = static_cast<uint64_t>(mask);
  return low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(static_cast<uint64_t>(mask >> 64));
}

/// The operand behind each stream.
std::array<int, kStreams> stream_operands(Form form) {
  switch (form) {
    case Form::Binary: return {0, 1, 2};
    case Form::WithScalar:
    case Form::Unary:
    case Form::Copy:
    case Form::Cast: return {0, 1, -1};
    case Form::Generate:
    case Form::Brcb:
    case Form::Gatherb: return {0, -1, -1};
    case Form::Compare: return {-1, 1, 2};
    case Form::CompareScalar:
    case Form::WholeReduce:
    case Form::BlockReduce:
    case Form::GatherMask: return {-1, 1, -1};
    case Form::Select: return {0, 2, 3};
    case Form::SelectScalar:
    case Form::Gather: return {0, 2, -1};
    case Form::Transpose:
    case Form::TransposeLists:
    case Form::Sort32:
    case Form::MrgSort:
    case Form::DataCopy:
    case Form::PadIn:
    case Form::PadOut:
    case Form::Nd2Nz:
    case Form::Fill:
    case Form::Load:
    case Form::LoadTransposed:
    case Form::LoadPatches:
    case Form::LoadTable:
    case Form::Mmad:
    case Form::Fixpipe:
    case Form::Control: break;
  }
  return {-1, -1, -1};
}

}  // namespace

Lanes lanes_of(const Instruction& instruction) {
  const OpSpec& spec = spec_of(instruction.op);
  const auto& fields = instruction.fields;
  const auto has = [&](int field) { return spec.fields[field].kind != FieldKind::Unused; };
  const bool compares = spec.form == Form::Compare || spec.form == Form::CompareScalar;
  const auto mode = has(vec::kMaskMode) ? instruction.choice<MaskMode>(vec::kMaskMode) : MaskMode::Lanes;

  Lanes lanes;
  const std::array<int, kStreams> operands = stream_operands(spec.form);
  unsigned widest = 2;
  for (int i = 0; i < kStreams; ++i) {
    if (operands[i] < 0) continue;
    const unsigned bytes = size_of(instruction.operands[operands[i]].dtype);
    lanes.streams[i] = {operands[i], static_cast<int>(bytes)};
    if (spec.form != Form::Gather || i == kDst) widest = std::max(widest, bytes);
  }
  const int lane_shift = std::countr_zero(unsigned{kRepeatBytes}) - std::countr_zero(widest);
  lanes.per_repeat = 1 << lane_shift;
  const LaneMask full = first_lanes(lanes.per_repeat);
  for (Stream& stream : lanes.streams) stream.repeat = lanes.per_repeat * stream.element_bytes;

  if (mode == MaskMode::Count) {
    const int64_t tail = compares ? 0 : fields[vec::kMask] & (lanes.per_repeat - 1);
    const int64_t whole = fields[vec::kMask] >> lane_shift;
    lanes.flat_count = whole * lanes.per_repeat + tail;
    lanes.repeats = whole + (tail > 0 ? 1 : 0);
    lanes.mask = full;
    lanes.last_mask = tail > 0 ? first_lanes(tail) : full;
    return lanes;
  }

  if (compares || !has(vec::kMask)) {  // The vendor documents Compare's mask as having no effect on this chip.
    lanes.mask = full;
  } else if (mode == MaskMode::Lanes) {
    lanes.mask = first_lanes(fields[vec::kMask]) & full;
  } else {
    const LaneMask high = static_cast<uint64_t>(fields[vec::kMaskHigh]);
    lanes.mask = (high << 64 | static_cast<uint64_t>(fields[vec::kMask])) & full;
  }
  lanes.last_mask = lanes.mask;
  lanes.repeats = lanes.mask == 0 ? 0 : fields[vec::kRepeat];

  bool flat = lanes.repeats == 1 ? (lanes.mask & (lanes.mask + 1)) == 0 : lanes.mask == full;
  for (int i = 0; i < kStreams; ++i) {
    Stream& stream = lanes.streams[i];
    if (!stream.present()) continue;
    const int64_t dense_repeat = stream.repeat;
    if (has(vec::kDstBlock + 2 * i)) stream.block = fields[vec::kDstBlock + 2 * i] * kBlockBytes;
    if (has(vec::kDstRepeat + 2 * i)) stream.repeat = fields[vec::kDstRepeat + 2 * i] * kBlockBytes;
    if (spec.form == Form::Gatherb && stream.block == 0) stream.block = kBlockBytes;
    flat = flat && stream.block == kBlockBytes && (lanes.repeats == 1 || stream.repeat == dense_repeat);
  }
  if (flat) lanes.flat_count = lanes.repeats * trailing_zeros(~lanes.mask);
  return lanes;
}

Segments segments_of(LaneMask mask, std::span<const Stream> streams) {
  int unbroken = kMaxLanes;  // Lanes from one break in some stream to the next; a power of two.
  int widths = 0;
  for (const Stream& stream : streams) {
    if (!stream.present()) continue;
    widths |= stream.element_bytes;
    if (stream.block != kBlockBytes) unbroken = std::min(unbroken, kBlockBytes / stream.element_bytes);
  }
  const bool by_block = unbroken < kMaxLanes && std::has_single_bit(static_cast<unsigned>(widths));

  Segments segments;
  while (mask != 0) {
    const int lane = trailing_zeros(mask);
    const int length = std::min(trailing_zeros(~(mask >> lane)), unbroken - (lane & (unbroken - 1)));
    if (by_block && segments.whole_blocks == segments.size && lane == segments.size * unbroken && length == unbroken) {
      ++segments.whole_blocks;
    }
    segments.items[segments.size++] = {static_cast<uint8_t>(lane), static_cast<uint8_t>(length)};
    mask &= ~first_lanes(lane + length);
  }
  return segments;
}

const std::byte* repeat_bytes(const Lanes& lanes, StreamIndex index, int64_t repeat, const std::byte* data,
                              std::byte* staging) {
  const Stream& stream = lanes.streams[index];
  const std::byte* start = data + repeat * stream.repeat;
  const LaneMask mask = lanes.mask_of(repeat);
  if (stream.block == kBlockBytes && mask == first_lanes(lanes.per_repeat)) return start;
  for (const auto [lane, length] : segments_of(mask, {&stream, 1})) {
    std::memcpy(staging + lane * stream.element_bytes, start + stream.offset(lane), length * stream.element_bytes);
  }
  return staging;
}

}  // namespace jumar::device
