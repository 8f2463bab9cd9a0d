/// When an instruction's destination may share bytes with its sources.
#include <algorithm>
#include <bit>
#include <optional>

#include "device/semantics/families.h"
#include "support/text.h"

namespace jumar::device {
namespace {

struct Interval {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool meets(const Interval& other) const { return std::max(begin, other.begin) < std::min(end, other.end); }
};

/// The first byte that a run of `span` shares with `interval`.
std::optional<uint64_t> first_shared(const Span& span, const Interval& interval) {
  if (!interval.meets({span.address, span.end()})) return std::nullopt;
  const uint64_t first_end = span.address + span.bytes;
  const uint64_t run = interval.begin < first_end ? 0 : (interval.begin - first_end) / span.stride + 1;
  const uint64_t begin = std::max(span.address + run * span.stride, interval.begin);
  return begin < interval.end ? std::optional(begin) : std::nullopt;
}

[[gnu::cold]] void report(const Instruction& instruction, int source, uint64_t address, std::string_view problem,
                          std::string_view help, std::vector<Violation>& violations) {
  const OpSpec& spec = spec_of(instruction.op);
  // Offsets that change under a gather would escape the check of its bounds.
  const bool executable = !(is_indirect(instruction.op) && source == 2);
  violations.push_back({Code::Overlap, source,
                        cat(spec.ascend_c, "'s `dst` and `", spec.operands[source].name, "` share UB address ",
                            with_commas(static_cast<int64_t>(address)), ", ", problem),
                        std::string(help), executable});
}

constexpr std::string_view kUseAnotherBuffer = "write to a separate buffer";
constexpr std::string_view kNeverInPlace = "but it cannot work in place";

/// Of the sources up to `last_source`.
void check_disjoint(const Instruction& instruction, std::vector<Violation>& violations,
                    int last_source = kMaxOperands) {
  thread_local Footprint spans;
  footprint(instruction, spans);
  for (const Span& read : spans) {
    for (const Span& written : spans) {
      if (written.operand != 0 || read.operand == 0 || read.operand > last_source) continue;
      if (!Interval{read.address, read.end()}.meets({written.address, written.end()})) continue;
      for (uint64_t run = 0, at = read.address; run < read.count; ++run, at += read.stride) {
        if (const std::optional<uint64_t> shared = first_shared(written, {at, at + read.bytes})) {
          return report(instruction, read.operand, *shared, kNeverInPlace, kUseAnotherBuffer, violations);
        }
      }
    }
  }
}

/// A copy inside UB goes forwards, so it may move data down but must not read what it has written.
void check_forward_copy(const Instruction& instruction, std::vector<Violation>& violations) {
  const Bursts bursts(instruction);
  if (bursts.bytes > kBeyondAnyBuffer) return;
  const uint64_t dst = instruction.operands[0].address;
  for (int64_t i = 0; i < bursts.count; ++i) {
    const uint64_t from = instruction.operands[1].address + i * bursts.src_stride;
    const auto written = static_cast<uint32_t>(dst + i * bursts.dst_stride > from ? i + 1 : i);
    if (written == 0) continue;
    const Span earlier{dst, static_cast<uint64_t>(bursts.dst_stride), static_cast<uint32_t>(bursts.bytes), written};
    if (const std::optional<uint64_t> shared = first_shared(earlier, {from, from + bursts.bytes})) {
      return report(instruction, 1, *shared, "which it overwrites before reading", kUseAnotherBuffer, violations);
    }
  }
}

/// The rules for instructions that go repeat by repeat: within a repeat, a source and the destination coincide or are
/// disjoint; and no repeat reads what an earlier one wrote.
class RepeatOverlap {
 public:
  explicit RepeatOverlap(const Instruction& instruction)
      : instruction_(instruction), lanes_(lanes_of(instruction)), dst_(lanes_.streams[kDst]) {
    const Form form = spec_of(instruction.op).form;
    if (dst_.present()) {
      written_ = extent(dst_);
      return;
    }
    if (form == Form::WholeReduce || form == Form::BlockReduce) {
      const ReduceShape shape(instruction);
      result_bytes_ = shape.groups * shape.result_bytes;
      result_stride_ = shape.dst_stride;
    } else {
      result_bytes_ = form == Form::GatherMask ? kRepeatBytes / GatherPattern(instruction).step : lanes_.per_repeat / 8;
      result_stride_ = result_bytes_;
    }
    written_ = {address(0), address(0) + (lanes_.repeats - 1) * result_stride_ + result_bytes_};
  }

  void check(std::vector<Violation>& violations) const {
    if (lanes_.repeats == 0) return;
    if ((instruction_.op == Op::Select || instruction_.op == Op::SelectScalar) &&
        instruction_.operands[1].mem == Mem::UB) {
      const Interval bits{address(1), address(1) + lanes_.repeats * lanes_.per_repeat / 8};
      if (written_.meets(bits)) check_disjoint(instruction_, violations, 1);
    }
    for (const StreamIndex index : {kSrc0, kSrc1}) {
      const Stream& src = lanes_.streams[index];
      if (!src.present() || !written_.meets(extent(src)) || plainly_in_place(src) || side_by_side(src)) continue;
      if (written_.end - written_.begin > kBeyondAnyBuffer || lanes_.repeats > kBeyondAnyBuffer) return;
      if (!walk(src, may_accumulate(index), violations)) return;
    }
  }

  /// Whether each repeat of a Gather is done with its offsets by the time that it overwrites them.
  bool consumes_offsets_in_place() const { return address(0) == address(2) && lanes_.flat_count > 0; }
  bool empty() const { return lanes_.repeats == 0; }

 private:
  uint64_t address(int operand) const { return instruction_.operands[operand].address; }
  static int64_t lanes_spanned(LaneMask mask) {
    const auto high = static_cast<uint64_t>(mask >> 64);
    return high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<uint64_t>(mask));
  }
  int64_t repeat_extent(const Stream& stream) const {
    return stream.block == 0 ? kBlockBytes : stream.offset(lanes_spanned(lanes_.mask) - 1) + stream.element_bytes;
  }
  Interval extent(const Stream& stream) const {
    const int64_t bytes = lanes_.flat_count > 0 ? lanes_.flat_count * stream.element_bytes
                                                : (lanes_.repeats - 1) * stream.repeat + repeat_extent(stream);
    return {address(stream.operand), address(stream.operand) + bytes};
  }

  bool plainly_in_place(const Stream& src) const {
    if (address(src.operand) != address(0)) return false;
    if (!dst_.present()) return src.block == kBlockBytes && result_stride_ <= src.repeat && result_bytes_ <= src.repeat;
    if (lanes_.flat_count > 0) return dst_.element_bytes <= src.element_bytes;
    if (dst_.element_bytes != src.element_bytes || dst_.block != src.block || dst_.repeat != src.repeat) return false;
    return dst_.repeat >= repeat_extent(dst_);
  }

  /// Different columns of the same rows, as when a reduction folds one half of each row onto the other.
  bool side_by_side(const Stream& src) const {
    if (!dst_.present() || lanes_.flat_count > 0 || dst_.repeat != src.repeat || src.repeat == 0) return false;
    const auto ahead = static_cast<int64_t>(address(src.operand) - address(0));
    const int64_t column = (ahead % src.repeat + src.repeat) % src.repeat;
    return column >= repeat_extent(dst_) && column + repeat_extent(src) <= src.repeat;
  }

  bool may_accumulate(StreamIndex index) const {
    const Op op = instruction_.op;
    const bool accumulates = op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Max || op == Op::Min ||
                             op == Op::AddRelu || op == Op::SubRelu;
    return accumulates && index == kSrc1 && instruction_.operands[0].dtype != DType::I16 &&
           (dst_.repeat == 0 || lanes_.streams[kSrc1].repeat == 0);
  }

  /// Whether a widening repeat writes no lane's bytes before that lane's turn, as when its source is the upper half of
  /// its destination.
  bool widens_from_above(const Stream& src, uint64_t to, uint64_t from, LaneMask mask) const {
    if (dst_.element_bytes <= src.element_bytes || dst_.block != kBlockBytes || src.block != kBlockBytes) return false;
    return from >= to + lanes_spanned(mask) * (dst_.element_bytes - src.element_bytes);
  }

  /// The active bytes of each block of a repeat, a bit each.
  using BlockBytes = std::array<uint32_t, kBlocksPerRepeat>;
  static BlockBytes active_bytes(const Stream& stream, LaneMask mask) {
    BlockBytes bytes{};
    const Stream by_block{stream.operand, stream.element_bytes, 0};
    for (const auto [lane, length] : segments_of(mask, {&by_block, 1})) {
      const int at = lane * stream.element_bytes;
      bytes[at / kBlockBytes] |= static_cast<uint32_t>(first_lanes(length * stream.element_bytes)) << at % kBlockBytes;
    }
    return bytes;
  }

  /// Follows the instruction block by block. Returns false once it has reported.
  bool walk(const Stream& src, bool accumulates, std::vector<Violation>& violations) const {
    struct Block {
      uint32_t earlier = 0;  ///< Bytes that earlier repeats wrote.
      uint32_t now = 0;      ///< Bytes that this repeat writes,
      int position = 0;      ///< as this one of its blocks.
    };
    thread_local std::vector<Block> storage;
    const uint64_t first = written_.begin / kBlockBytes;
    storage.assign((written_.end - 1) / kBlockBytes - first + 1, {});
    const std::span<Block> blocks = storage;

    BlockBytes reads{};
    BlockBytes writes{};
    for (int64_t r = 0; r < lanes_.repeats; ++r) {
      if (r == 0 || lanes_.mask_of(r) != lanes_.mask) {
        reads = active_bytes(src, lanes_.mask_of(r));
        if (dst_.present()) writes = active_bytes(dst_, lanes_.mask_of(r));
      }
      const uint64_t to = address(0) + r * (dst_.present() ? dst_.repeat : result_stride_);
      const uint64_t from = address(src.operand) + r * src.repeat;
      const auto written_block = [&](int b) -> Block& { return blocks[(to + b * dst_.block) / kBlockBytes - first]; };
      for (int b = 0; b < kBlocksPerRepeat; ++b) {
        if (writes[b] != 0) written_block(b) = {written_block(b).earlier, writes[b], b};
      }
      const bool narrows = dst_.element_bytes < src.element_bytes && to == from && dst_.block <= src.block;
      const bool widens = instruction_.op == Op::Cast && widens_from_above(src, to, from, lanes_.mask_of(r));
      for (int b = 0; b < kBlocksPerRepeat; ++b) {
        const uint64_t at = from + b * src.block;
        if (at / kBlockBytes - first >= blocks.size()) continue;
        const Block& block = blocks[at / kBlockBytes - first];
        const bool coincides = block.position == b && dst_.element_bytes == src.element_bytes;
        if ((block.now & reads[b]) != 0 && !coincides && !narrows && !widens) {
          report(instruction_, src.operand, at, "but not lane for lane",
                 "within a repeat they must coincide or be disjoint: write to a separate buffer", violations);
          return false;
        }
        if ((block.earlier & reads[b]) != 0 && !accumulates) {
          report(instruction_, src.operand, at, cat("which repeat ", r, " reads after an earlier repeat wrote it"),
                 "write to a separate buffer; only Add, Sub, Mul, Max and Min of float16, float32 or int32 can "
                 "accumulate, through `src1` with a repeat stride of 0",
                 violations);
          return false;
        }
      }
      for (int b = 0; b < kBlocksPerRepeat; ++b) {
        if (writes[b] != 0) written_block(b) = {written_block(b).earlier | writes[b]};
      }
      for (uint64_t at = to; at < to + result_bytes_; ++at) {
        blocks[at / kBlockBytes - first].earlier |= uint32_t{1} << at % kBlockBytes;
      }
    }
    return true;
  }

  const Instruction& instruction_;
  Lanes lanes_;
  const Stream& dst_;
  Interval written_;
  int64_t result_bytes_ = 0;  ///< Of one repeat, where the destination is no stream.
  int64_t result_stride_ = 0;
};

}  // namespace

void check_overlap(const Instruction& instruction, std::vector<Violation>& violations) {
  const Op op = instruction.op;
  const auto& operands = instruction.operands;
  if (operands[0].mem != Mem::UB || op == Op::DataCopyPadIn || op == Op::TransDataTo5HD) return;
  if (op == Op::DataCopy) {
    if (operands[1].mem == Mem::UB) check_forward_copy(instruction, violations);
  } else if (op == Op::Transpose) {
    if (operands[0].address != operands[1].address) check_disjoint(instruction, violations);
  } else if (op == Op::Brcb || op == Op::Sort32 || op == Op::MrgSort) {
    check_disjoint(instruction, violations);
  } else if (op == Op::GatherMaskBits || (op == Op::GatherMask && instruction.fields[vec::kScalar] != 0)) {
    if (operands[0].address > operands[1].address) check_disjoint(instruction, violations);
  } else if (is_indirect(op)) {
    const RepeatOverlap repeats(instruction);
    if (repeats.empty()) return;
    if (operands[0].address == operands[1].address + (op == Op::Gather ? instruction.fields[vec::kScalar] : 0)) {
      report(instruction, 1, operands[0].address, kNeverInPlace, kUseAnotherBuffer, violations);
    }
    if (op == Op::Gatherb || !repeats.consumes_offsets_in_place()) check_disjoint(instruction, violations);
  } else {
    RepeatOverlap(instruction).check(violations);
  }
}

}  // namespace jumar::device
