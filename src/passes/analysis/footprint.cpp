#include "passes/analysis/footprint.h"

#include <algorithm>

#include "isa/sorting.h"
#include "passes/analysis/layout.h"
#include "support/arithmetic.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// No field holds more, so that a size which may is as good as unknown.
constexpr int64_t kLargestField = int64_t{1} << 32;
constexpr int kAccumulatorRowBytes = kFractalRows * 4;

/// Reads one operand's shape from an instruction's fields, taking the largest value of each that is not a constant.
class ShapeReader {
 public:
  ShapeReader(const Kernel& kernel, Symbolic& symbolic, const Instr& instr, int operand)
      : kernel_(kernel), symbolic_(symbolic), instr_(instr), spec_(spec_of(instr.op)), operand_(operand) {}

  Footprint read() {
    const Element& start = instr_.operands[operand_];
    result_ = footprint_of(kernel_, symbolic_, start.buffer, start.indices[0]);
    result_.run = Footprint::kEndless;
    if (is_plain()) read_shape();
    return std::move(result_);
  }

 private:
  int64_t size(int operand) const { return size_of(kernel_[instr_.operands[operand].buffer].dtype); }
  bool compares() const { return spec_.form == Form::Compare || spec_.form == Form::CompareScalar; }
  bool has(int field) const { return spec_.fields[field].kind != FieldKind::Unused; }
  Sum value(int field) const { return symbolic_.sum_of(instr_.field(field)); }
  int64_t most(const Sum& sum) const { return std::clamp<int64_t>(symbolic_.range(sum).max, 0, kLargestField); }
  int64_t most(int field) const { return most(value(field)); }
  static Sum times(const Sum& sum, int64_t factor, int64_t plus = 0) { return Sum{.constant = plus}.add(sum, factor); }
  static Sum fixed(int64_t number) { return {.constant = number}; }

  /// Repeats what has been read so far.
  void repeat(int64_t count, const Sum& stride) {
    if (count <= 1) return;
    if (stride.terms.empty()) return result_.strides.push_back({stride.constant, 0, count - 1});
    const int64_t longest = std::max<int64_t>(symbolic_.range(stride).max, 0);
    result_.run = longest < (Footprint::kEndless - result_.run) / count ? result_.run + longest * (count - 1)
                                                                        : Footprint::kEndless;
  }

  /// Whether it keeps to the variants of its form that lowering writes.
  bool is_plain() const {
    const auto is_unset = [&](int field) { return instr_.field(field).is(spec_.fields[field].fallback); };
    switch (spec_.form) {
      case Form::BlockReduce: return instr_.op != Op::PairReduceSum;
      case Form::GatherMask: return instr_.op == Op::GatherMask && is_unset(vec::kScalar);
      case Form::Load:
      case Form::LoadTransposed: return is_unset(load::kNibbles);
      case Form::Fixpipe: return is_unset(fixpipe::kLayout) && is_unset(fixpipe::kMatrices);
      default: return true;
    }
  }

  /// An operand that no case names reaches to the end of its buffer, as the source of a gather must be taken to.
  void read_shape() {
    const bool is_dst = operand_ == 0;
    switch (spec_.form) {
      case Form::Binary:
      case Form::WithScalar:
      case Form::Unary:
      case Form::Generate:
      case Form::Copy:
      case Form::Cast: return stream(operand_);
      case Form::Compare:
      case Form::CompareScalar: return is_dst ? mask_bits() : stream(operand_);
      case Form::Select:
      case Form::SelectScalar: return operand_ == 1 ? mask_bits() : stream(std::max(operand_ - 1, 0));
      case Form::WholeReduce:
      case Form::BlockReduce: return is_dst ? results() : stream(1);
      case Form::Brcb: return is_dst ? stream(0) : contiguous(repeats() * kBlocksPerRepeat * size(0));
      case Form::Gather: return operand_ == 1 ? void() : stream(is_dst ? 0 : 1);
      case Form::GatherMask: return is_dst ? contiguous(repeats() * kRepeatBytes) : stream(1);
      case Form::Transpose: return contiguous(kFractalBytes);
      case Form::Sort32: return contiguous(repeats() * kSortRun * (is_dst ? kSortRecordBytes : size(operand_)));
      case Form::DataCopy:
      case Form::PadIn:
      case Form::PadOut: return bursts();
      case Form::Fill: return fill();
      case Form::Nd2Nz: return nd2nz();
      case Form::Load:
      case Form::LoadTransposed: return fractals();
      case Form::Mmad: return product();
      case Form::Fixpipe: return fixpipe();
      default: return;
    }
  }

  void contiguous(int64_t bytes) { result_.run = bytes; }

  MaskMode mask_mode() const { return has(vec::kMaskMode) ? instr_.choice<MaskMode>(vec::kMaskMode) : MaskMode::Bits; }

  int64_t lanes_per_repeat() const {
    return kRepeatBytes / std::max({int64_t{2}, size(0), compares() || spec_.form == Form::Cast ? size(1) : 0});
  }

  int64_t repeats() const {
    return mask_mode() == MaskMode::Count ? ceil_div(most(vec::kMask), lanes_per_repeat()) : most(vec::kRepeat);
  }

  /// An operand that is walked lane by lane: the destination, or the first or second source.
  void stream(int index) {
    if (mask_mode() == MaskMode::Count) return contiguous(most(vec::kMask) * size(operand_));

    const int64_t dense = lanes_per_repeat() * size(operand_);
    const int64_t bytes =
        mask_mode() == MaskMode::Lanes && !compares() ? std::min(most(vec::kMask) * size(operand_), dense) : dense;
    const auto stride = [&](int field, int64_t otherwise) {
      return has(field + 2 * index) ? times(value(field + 2 * index), kBlockBytes) : fixed(otherwise);
    };
    const Sum block = stride(vec::kDstBlock, kBlockBytes);
    contiguous(block == fixed(kBlockBytes) ? bytes : kBlockBytes);
    if (block != fixed(kBlockBytes)) repeat(ceil_div(bytes, kBlockBytes), block);
    repeat(repeats(), stride(vec::kDstRepeat, dense));
  }

  void mask_bits() { contiguous(repeats() * lanes_per_repeat() / 8); }

  void results() {
    const bool has_index = instr_.op != Op::WholeReduceSum && has(vec::kMode) &&
                           instr_.choice<ReduceOrder>(vec::kMode) != ReduceOrder::OnlyValue;
    const bool only_index = has_index && instr_.choice<ReduceOrder>(vec::kMode) == ReduceOrder::OnlyIndex;
    const int64_t each = only_index ? 4 : size(0) * (has_index ? 2 : 1);
    const int64_t bytes = each * (spec_.form == Form::BlockReduce ? kBlocksPerRepeat : 1);
    contiguous(bytes);
    repeat(repeats(), mask_mode() == MaskMode::Count ? fixed(bytes) : times(value(vec::kDstRepeat), bytes));
  }

  void bursts() {
    const Sum gap = value(operand_ == 0 ? dma::kDstGap : dma::kSrcGap);
    Sum length = value(dma::kLength);
    if (spec_.form == Form::DataCopy) {
      const Range elements = symbolic_.range(value(dma::kElements));
      if (elements.min >= 0) return contiguous(most(dma::kElements) * size(0));
      if (elements.max >= 0) return;
      contiguous(most(length) * kBlockBytes);
      return repeat(most(dma::kBursts), times(length.add(gap), kBlockBytes));
    }
    if (kernel_.mem(instr_.operands[operand_].buffer) == Mem::GM) {
      contiguous(most(length));
      return repeat(most(dma::kBursts), length.add(gap));
    }
    // Counted as lowering counts the gap, so that the two add up to a constant pitch whatever the length.
    const int64_t block = kBlockBytes / size(0);
    const Expr elements = instr_.field(dma::kLength) / size(0);
    Sum blocks = symbolic_.sum_of(count_of_pieces(elements, block));
    if (spec_.form == Form::PadIn && !(instr_.field(dma::kLeftPad).is(0) && instr_.field(dma::kRightPad).is(0))) {
      const Expr padding = instr_.field(dma::kLeftPad) + instr_.field(dma::kRightPad);
      if (symbolic_.sum_of(padding) != symbolic_.sum_of((block - elements % block) % block))
        blocks = symbolic_.sum_of(count_of_pieces(elements + padding, block));
    }
    contiguous(most(blocks) * kBlockBytes);
    repeat(most(dma::kBursts), times(blocks.add(gap), kBlockBytes));
  }

  void fill() {
    const int64_t unit = kernel_.mem(instr_.operands[0].buffer) == Mem::L1 ? kBlockBytes : kFractalBytes;
    contiguous(most(fill::kLength) * unit);
    repeat(most(fill::kRepeat), times(value(fill::kLength).add(value(fill::kGap)), unit));
  }

  void nd2nz() {
    const int64_t row_bytes = most(nd2nz::kColumns) * size(0);
    if (operand_ == 0) {
      contiguous(kBlockBytes);
      repeat(most(nd2nz::kRows), times(value(nd2nz::kDstRowStride), kBlockBytes));
      repeat(ceil_div(row_bytes, kBlockBytes), times(value(nd2nz::kDstC0Stride), kBlockBytes));
    } else {
      contiguous(row_bytes);
      repeat(most(nd2nz::kRows), times(value(nd2nz::kSrcRowStride), size(0)));
    }
    repeat(most(nd2nz::kMatrices),
           times(value(operand_ == 0 ? nd2nz::kDstMatrixStride : nd2nz::kSrcMatrixStride), size(0)));
  }

  void fractals() {
    const int64_t together = spec_.form == Form::LoadTransposed && size(0) != 2 ? 2 : 1;
    if (operand_ == 0) {
      contiguous(kFractalBytes);
      if (together > 1) repeat(together, times(value(load::kDstFractalGap), kFractalBytes, kFractalBytes));
      return repeat(most(load::kRepeat), times(value(load::kDstGap), kFractalBytes, kFractalBytes));
    }
    result_.start.add(value(load::kStartIndex), together * kFractalBytes);
    contiguous(together * kFractalBytes);
    repeat(most(load::kRepeat), times(value(load::kSrcStride), together * kFractalBytes));
  }

  void product() {
    const auto whole = [&](int field, int64_t step) {
      return round_up(std::min(most(field), spec_.fields[field].max), step);
    };
    const bool pairs = operand_ == 1 && size(1) == 4 && !instr_.field(mmad::kAlignK).is(0);
    const int64_t depth_bytes = whole(mmad::kK, (pairs ? 2 : 1) * kBlockBytes / size(1)) * size(1);
    if (operand_ == 0) contiguous(whole(mmad::kM, kFractalRows) * whole(mmad::kN, kFractalRows) * size(0));
    if (operand_ == 1) contiguous(whole(mmad::kM, kFractalRows) * depth_bytes);
    if (operand_ == 2) contiguous(whole(mmad::kN, kFractalRows) * depth_bytes);
  }

  void fixpipe() {
    if (operand_ == 0) {
      contiguous(most(fixpipe::kColumns) * size(0));
      repeat(most(fixpipe::kRows), times(value(fixpipe::kDstStride), size(0)));
    } else if (operand_ == 1) {
      contiguous(most(fixpipe::kRows) * kAccumulatorRowBytes);
      repeat(ceil_div(most(fixpipe::kColumns), kFractalRows), times(value(fixpipe::kSrcStride), kAccumulatorRowBytes));
    }
  }

  const Kernel& kernel_;
  Symbolic& symbolic_;
  const Instr& instr_;
  const OpSpec& spec_;
  const int operand_;
  Footprint result_;
};

}  // namespace

Footprint footprint_of(const Kernel& kernel, Symbolic& symbolic, const Instr& instr, int operand) {
  return ShapeReader(kernel, symbolic, instr, operand).read();
}

Footprint footprint_of(const Kernel& kernel, Symbolic& symbolic, BufferId buffer, const Expr& element) {
  const int64_t size = size_of(kernel[buffer].dtype);
  return {.start = Sum().add(symbolic.sum_of(element), size), .run = size};
}

}  // namespace jumar::passes
