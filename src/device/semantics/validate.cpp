#include <bit>

#include "device/semantics/families.h"
#include "support/text.h"

namespace jumar::device {
namespace {

constexpr int64_t kMaxCount = 0xffffffff;
constexpr Mems kRegisters = {Mem::VR};  ///< No buffer can be put there, so no advice names them.

/// Each check is a quick test; only a fault reaches the cold function that words it.
class Validator {
 public:
  Validator(const Instruction& instruction, CoreKind core, std::vector<Violation>& violations)
      : instruction_(instruction),
        spec_(spec_of(instruction.op)),
        fields_(instruction.fields),
        core_(core),
        violations_(violations),
        operands_(static_cast<int>(spec_.operands.size())) {}

  void run() {
    check_fields();
    if (!executable_) return;
    if (instruction_.op == Op::MrgSort) operands_ = 1 + static_cast<int>(fields_[merge::kWays]);
    check_path();
    if (!executable_) return;
    check_dtypes();
    if (!executable_) return;
    check_form();
    if (executable_ && check_alignment() && spec_.form != Form::Control) check_overlap(instruction_, violations_);
  }

 private:
  const Operand& operand(int index) const { return instruction_.operands[index]; }
  std::string name(int index) const { return cat("`", spec_.operands[index].name, "`"); }
  bool masked() const { return spec_.pipe == Pipe::V && spec_.fields[vec::kMaskMode].kind == FieldKind::Choice; }
  bool counted() const { return masked() && instruction_.choice<MaskMode>(vec::kMaskMode) == MaskMode::Count; }

  void report(Code code, int index, const std::string& message, std::string help, bool executable = false) {
    violations_.push_back({code, index, cat(spec_.ascend_c, message), std::move(help), executable});
    executable_ = executable_ && executable;
  }

  void check_fields() {
    for (int i = 0; i < kMaxFields; ++i) {
      const FieldSpec& field = spec_.fields[i];
      if ((fields_[i] < field.min || fields_[i] > field.max) && field.kind != FieldKind::Unused) bad_field(i);
    }
  }

  [[gnu::cold]] void bad_field(int index) {
    if (counted() && index >= vec::kRepeat && index <= vec::kSrc1Repeat) return;
    const FieldSpec& field = spec_.fields[index];
    const int64_t value = fields_[index];
    const bool too_large = value > field.max && field.kind == FieldKind::Integer;
    const bool wraps = too_large && std::has_single_bit(static_cast<uint64_t>(field.max) + 1);
    report(
        Code::FieldRange, -1,
        cat(" has `", field.name, "` = ", with_commas(value), ", but the field holds ", field.min, " to ",
            with_commas(field.max), wraps ? cat("; the chip would take it as ", with_commas(value & field.max)) : ""),
        too_large ? "split the work into several instructions whose counts and strides fit"
                  : "check how the value is computed",
        too_large && value <= 2 * kBeyondAnyBuffer / kBlockBytes && instruction_.op != Op::MrgSort);
  }

  void check_path() {
    if (operands_ == 0) return;
    bool fits = true;
    for (int i = 0; i < operands_; ++i) {
      fits =
          fits && spec_.operands[i].mems.contains(operand(i).mem) && owner_of(operand(i).mem).value_or(core_) == core_;
    }
    if (!fits || (!spec_.pipe && !pipe_of(instruction_.op, operand(0).mem, operand(1).mem))) bad_path();
  }

  [[gnu::cold]] void bad_path() {
    if (!spec_.pipe && operands_ == 2 && !transfer_pipe(operand(1).mem, operand(0).mem)) {
      const Mem from = operand(1).mem;
      Mems targets;
      for (int i = 0; i < kMemCount; ++i) {
        if (transfer_pipe(from, static_cast<Mem>(i))) targets.insert(static_cast<Mem>(i));
      }
      targets = targets - kRegisters;
      return report(Code::IllegalPath, 0, cat(" from ", from, " to ", operand(0).mem, ": the chip has no such path"),
                    targets.empty()
                        ? cat("only Mmad reads ", from)
                        : cat("data in ", from, " can move to ", join(targets, ", "), "; go through one of them"));
    }
    for (int i = 0; i < operands_; ++i) {
      const Mem mem = operand(i).mem;
      if (!spec_.operands[i].mems.contains(mem)) {
        const Mems allowed = spec_.operands[i].mems - kRegisters;
        return report(Code::IllegalPath, i,
                      cat(" needs ", name(i), " in ", join(allowed, " or "), ", but it is in ", mem),
                      cat("use a buffer in ", join(allowed, " or "), ", and copy the data between the two"));
      }
      if (owner_of(mem).value_or(core_) != core_) {
        return report(Code::IllegalPath, i, cat(" uses ", mem, " on a ", core_, " core, which has none"),
                      cat("run it on a ", *owner_of(mem), " core; the two kinds exchange data only through GM"));
      }
    }
  }

  void check_dtypes() {
    if (instruction_.op == Op::SetAtomic && instruction_.choice<AtomicMode>(atomic::kMode) != AtomicMode::None) {
      const auto dtype = instruction_.choice<DType>(atomic::kDType);
      if (!kAtomicDTypes.contains(dtype)) bad_dtype(-1, dtype, kAtomicDTypes);
    }
    if (operands_ == 0) return;
    const int typed = spec_.typed_operand();
    dtype_ = operand(typed).dtype;
    if (!spec_.dtypes.contains(dtype_)) return bad_dtype(typed, dtype_, spec_.dtypes);
    for (int i = 0; i < operands_; ++i) {
      const DTypes allowed = spec_.operands[i].dtypes.empty() ? DTypes{dtype_} : spec_.operands[i].dtypes;
      if (!allowed.contains(operand(i).dtype)) return bad_operand_dtype(i, allowed);
    }
  }

  [[gnu::cold]] void bad_dtype(int index, DType dtype, DTypes allowed) {
    report(Code::UnsupportedDtype, index, cat(" does not take ", dtype, " on this chip"),
           cat("cast to a dtype that it takes: ", join(allowed, ", ")));
  }

  [[gnu::cold]] void bad_operand_dtype(int index, DTypes allowed) {
    report(Code::UnsupportedDtype, index,
           cat(" of ", dtype_, " needs ", name(index), " to be ", join(allowed, " or "), ", but it is ",
               operand(index).dtype),
           cat("give ", name(index), " that dtype, and convert with a cast of its own"));
  }

  [[gnu::cold]] void bad_cast() {
    const DType to = operand(0).dtype;
    const EnumSet<Rounding> roundings = cast_roundings(dtype_, to);
    if (!roundings.empty()) {
      return report(Code::UnsupportedDtype, 0,
                    cat(" from ", dtype_, " to ", to, " does not take ", instruction_.choice<Rounding>(vec::kMode)),
                    cat("use ", join(roundings, ", ")), true);
    }
    DTypes targets;
    for (DType target : spec_.dtypes) {
      if (!cast_roundings(dtype_, target).empty()) targets.insert(target);
    }
    report(Code::UnsupportedDtype, 0, cat(" from ", dtype_, " to ", to, " does not exist on this chip"),
           targets.empty() ? cat("nothing casts from ", dtype_, "; view the data as a signed integer")
                           : cat(dtype_, " casts to ", join(targets, ", "), "; go through one of them"));
  }

  void check_mask() {
    const int64_t mask = fields_[vec::kMask];
    const auto mode = instruction_.choice<MaskMode>(vec::kMaskMode);
    if (mode == MaskMode::Count) {
      if (mask < 0 || mask > kMaxCount) {
        report(Code::FieldRange, -1,
               cat(" has a count of ", with_commas(mask), ", outside 0 to ", with_commas(kMaxCount)),
               "check how the count is computed");
      }
      return;
    }
    if (spec_.form == Form::Compare || spec_.form == Form::CompareScalar || mode == MaskMode::Bits) return;
    const int lanes = kRepeatBytes / std::max(size_of(dtype_), size_of(operand(0).dtype));
    if (mask < 0 || mask > lanes) {
      report(Code::FieldRange, -1, cat(" has a mask of ", with_commas(mask), " lanes, but a repeat has ", lanes),
             cat("a repeat is ", kRepeatBytes, " bytes of the widest operand: use more repeats, or a count"), mask > 0);
    }
  }

  [[gnu::cold]] void check_zero_block_stride() {
    const Lanes lanes = lanes_of(instruction_);
    const Stream& dst = lanes.streams[kDst];
    if (dst.present() && dst.block == 0 && lanes.repeats > 0 && lanes.mask >> (kBlockBytes / dst.element_bytes) != 0) {
      report(Code::FieldRange, 0, " has `dst_block` = 0, so its blocks would all be written to one place",
             "use 1 for contiguous blocks; only a source's block stride may be 0", true);
    }
  }

  void check_compare() {
    if (!compares(dtype_, instruction_.choice<CompareMode>(vec::kMode))) {
      report(Code::UnsupportedDtype, 1,
             cat(" of ", dtype_, " has only EQ, not ", spec_.fields[vec::kMode].choices[fields_[vec::kMode]]),
             "cast to float32 first, or compare the minimum of the two with one of them");
    }
    const int lanes = kRepeatBytes / size_of(dtype_);
    const int64_t count = fields_[vec::kMask];
    if (counted() && count > 0 && count <= kMaxCount && count % lanes != 0) {
      report(Code::DroppedTail, 0,
             cat(" of ", with_commas(count), " elements skips the last ", count % lanes,
                 ": it works on whole repeats of ", lanes),
             cat("round the count up to ", with_commas(round_up(count, lanes)), ", and make the buffers that large"),
             true);
    }
  }

  void check_whole_blocks() {
    const int64_t bytes = fields_[dma::kElements] * size_of(dtype_);
    if (bytes <= 0 || bytes % kBlockBytes == 0) return;
    report(Code::DroppedTail, 0,
           cat(" of ", plural(fields_[dma::kElements], cat(dtype_, " element")), " (", plural(bytes, "byte"),
               ") drops the last ", plural(bytes % kBlockBytes, "byte"), ": it moves whole blocks of ", kBlockBytes),
           cat("use DataCopyPad, or a count that is a multiple of ", kBlockBytes / size_of(dtype_)), true);
  }

  void check_padding() {
    const int size = size_of(dtype_);
    if (fields_[dma::kLength] % size != 0) {
      report(Code::FieldRange, -1,
             cat(" has a length of ", plural(fields_[dma::kLength], "byte"), ", which is no whole number of ", dtype_,
                 " elements"),
             cat("the length is in bytes: multiply the element count by ", size), true);
    }
    if (spec_.form == Form::PadOut) return;
    for (const int side : {dma::kLeftPad, dma::kRightPad}) {
      if (fields_[side] * size <= kBlockBytes || fields_[side] > spec_.fields[side].max) continue;
      report(Code::FieldRange, -1,
             cat(" has `", spec_.fields[side].name, "` = ", fields_[side], " elements (", fields_[side] * size,
                 " bytes), but pads at most ", kBlockBytes, " bytes on a side"),
             "fill the rest with Duplicate", true);
    }
    if (size == 8 && padding_of(instruction_) == Padding::Value && fields_[dma::kPadValue] != 0) {
      report(Code::FieldRange, -1, cat(" can pad ", dtype_, " only with 0, not ", fields_[dma::kPadValue]),
             "pad with 0, and write other values afterwards", true);
    }
  }

  /// Strides that fold the matrices onto each other would otherwise hide any amount of work inside the bounds.
  void check_volume(int64_t bytes, Mem mem) {
    if (bytes <= 4 * kBeyondAnyBuffer) return;
    report(Code::OutOfBounds, 0, cat(" moves ", plural(bytes, "byte"), ", many times what ", mem, " holds"),
           "copy one tile of the matrix at a time");
  }

  void check_patches() {
    const PatchShape shape(instruction_);
    const int per_block = kBlockBytes / size_of(dtype_);
    check_volume(shape.rows * shape.blocks * kBlockBytes, operand(0).mem);
    if (shape.transposes && size_of(dtype_) == 1) {
      report(Code::UnsupportedDtype, 1, cat(" (3-D) cannot transpose ", dtype_, ", as it must into L0B"),
             "use LoadDataWithTranspose");
    }
    if (fields_[patches::kFirstColumn] % per_block != 0) {
      report(Code::Misaligned, 1, cat(" (3-D) starts at column ", fields_[patches::kFirstColumn], ", inside a block"),
             cat("start at a multiple of ", per_block));
    }
    // Under a filter of one tap, the columns come in the same order however the last plane is packed.
    if (fields_[patches::kChannels] % per_block != 0 && shape.x.taps * shape.y.taps > 1) {
      report(Code::NotImplemented, 1,
             cat(" (3-D) of ", fields_[patches::kChannels], " channels: Jumar has only whole blocks of them"),
             cat("pad the channels to a multiple of ", per_block));
    }
  }

  void check_table() {
    const DType wanted = operand(0).mem == Mem::FB ? DType::U64 : accumulator_of(dtype_);
    if ((dtype_ == DType::U64) != (operand(0).mem == Mem::FB)) {
      return bad_dtype(1, dtype_, operand(0).mem == Mem::FB ? DTypes{DType::U64} : spec_.dtypes - DTypes{DType::U64});
    }
    if (operand(0).dtype != wanted) bad_operand_dtype(0, {wanted});
  }

  void check_nibbles(int field) {
    if (fields_[field] != 0 && dtype_ != DType::I8) bad_dtype(1, dtype_, {DType::I8});
  }

  void check_unit_flag(int field) {
    if (fields_[field] != 1) return;
    report(Code::FieldRange, -1, " has `unit_flag` = 1, which means nothing",
           "use 0 for none, 2 to keep the result's place in L0C, or 3 to pass it on", true);
  }

  void check_product() {
    check_result_dtype(operand(0).dtype == accumulator_of(dtype_));
    if (instruction_.op == Op::MmadBias && operand(3).dtype != accumulator_of(dtype_)) {
      bad_operand_dtype(3, {accumulator_of(dtype_)});
    }
    check_nibbles(mmad::kNibbles);
    check_unit_flag(mmad::kUnitFlag);
  }

  void check_fixpipe() {
    const DType to = operand(0).dtype;
    const bool scales = fixpipe_scales(dtype_, to);
    check_result_dtype(scales || (instruction_.op == Op::Fixpipe && fixpipe_converts(dtype_, to)));
    check_unit_flag(fixpipe::kUnitFlag);
    if (instruction_.choice<ResultLayout>(fixpipe::kLayout) == ResultLayout::SplitFractals && to != DType::F32) {
      report(Code::UnsupportedDtype, 0, cat(" splits only fractals of float32, not of ", to),
             "turn the channel split off");
    }
    const FixpipeShape shape(instruction_);
    if (shape.matrices > 1) check_volume(shape.matrices * shape.src.lines * shape.src.line_bytes, Mem::L0C);
  }

  void check_result_dtype(bool possible) {
    if (possible) return;
    report(Code::UnsupportedDtype, 0, cat(" of ", dtype_, " cannot give ", operand(0).dtype),
           cat("make ", name(0), " ", accumulator_of(dtype_), ", and cast it on a vector core"));
  }

  void check_form() {
    if (masked()) check_mask();
    const bool strided = spec_.pipe == Pipe::V && spec_.fields[vec::kDstBlock].name == "dst_block" && !counted();
    if (strided && fields_[vec::kDstBlock] == 0 && executable_) check_zero_block_stride();

    const Form form = spec_.form;
    if (form == Form::Compare || form == Form::CompareScalar) check_compare();
    if (form == Form::DataCopy) check_whole_blocks();
    if (form == Form::PadIn || form == Form::PadOut) check_padding();
    if (form == Form::Nd2Nz) {
      const Nd2NzShape shape(instruction_);
      check_volume(shape.matrices * shape.rows * round_up(shape.row_bytes, kBlockBytes), Mem::L1);
    }
    if (form == Form::GatherMask && fields_[vec::kScalar] != 0) {
      check_volume(fields_[vec::kRepeat] * fields_[vec::kScalar] * size_of(dtype_), Mem::UB);
    }
    if (form == Form::LoadTransposed) check_nibbles(load::kNibbles);
    if (form == Form::LoadPatches) check_patches();
    if (form == Form::LoadTable) check_table();
    if (form == Form::Mmad) check_product();
    if (form == Form::Fixpipe) check_fixpipe();
    if ((instruction_.op == Op::Axpy || instruction_.op == Op::MulAddDst) &&
        size_of(operand(0).dtype) < size_of(dtype_)) {
      bad_operand_dtype(0, {dtype_});
    }
    if (form == Form::Cast &&
        !cast_roundings(dtype_, operand(0).dtype).contains(instruction_.choice<Rounding>(vec::kMode))) {
      bad_cast();
    }
    if (form == Form::Load && fields_[load::kTranspose] != 0) {
      if (size_of(dtype_) != 2) {
        report(Code::UnsupportedDtype, 1, cat(" transposes only 16-bit dtypes, not ", dtype_),
               "use LoadDataWithTranspose");
      } else if (operand(1).mem != Mem::L1) {
        report(Code::IllegalPath, 1, cat(" transposes only from L1, not from ", operand(1).mem),
               "copy the matrix to L1 first");
      }
    }
    if (form == Form::MrgSort && fields_[merge::kRepeat] > 1 && !MergeShape(instruction_).can_repeat) {
      report(Code::FieldRange, -1,
             cat(" has `repeat` = ", fields_[merge::kRepeat],
                 ", but repeats only over four adjacent queues of one length"),
             "issue one MrgSort for each group of queues", true);
    }
    if (instruction_.op == Op::ShiftLeft || instruction_.op == Op::ShiftRight) {
      const int bits = 8 * size_of(dtype_);
      const uint64_t shift = fields_[vec::kScalar] & ((int64_t{1} << bits) - 1);
      if (shift > static_cast<uint64_t>(bits)) {
        report(Code::FieldRange, -1, cat(" of ", dtype_, " shifts by ", shift, " bits"), cat("shift by 0 to ", bits),
               true);
      }
    }
  }

  bool check_alignment() {
    bool aligned = true;
    for (int i = 0; i < operands_; ++i) {
      int alignment = operand_alignment(instruction_.op, i, operand(i).mem, operand(i).dtype);
      if (i == 0 && spec_.form == Form::WholeReduce) alignment = ReduceShape(instruction_).result_bytes;
      if ((operand(i).address & (alignment - 1)) == 0) continue;
      misaligned(i, alignment);
      aligned = false;
    }
    if (spec_.form == Form::Gather && fields_[vec::kScalar] % size_of(dtype_) != 0) {
      report(Code::Misaligned, 1, cat(" has a base of ", plural(fields_[vec::kScalar], "byte"), ", inside a ", dtype_),
             cat("the base and the offsets are in bytes: multiply element indices by ", size_of(dtype_)), true);
    }
    return aligned;
  }

  [[gnu::cold]] void misaligned(int index, int alignment) {
    const Operand& at = operand(index);
    const int elements = alignment / size_of(at.dtype);
    // An Mmad reads whole fractals, and a gather that overwrites its offsets is found only among aligned operands.
    const bool executable = spec_.form != Form::Mmad && !(is_indirect(instruction_.op) && index != 1);
    report(
        Code::Misaligned, index,
        cat(" needs ", name(index), " aligned to ", with_commas(alignment), " bytes, but it starts ",
            plural(static_cast<int64_t>(at.address % alignment), "byte"), " past such a boundary",
            at.mem == Mem::GM ? "" : cat(", at ", at.mem, " address ", with_commas(static_cast<int64_t>(at.address)))),
        elements > 1 ? cat("start at a multiple of ", elements, " ", at.dtype, " elements; pad rows to that length")
                     : "start at a whole element",
        executable);
  }

  const Instruction& instruction_;
  const OpSpec& spec_;
  const std::array<int64_t, kMaxFields>& fields_;
  CoreKind core_;
  std::vector<Violation>& violations_;
  int operands_;
  DType dtype_ = DType::U8;
  bool executable_ = true;
};

}  // namespace

void validate(const Instruction& instruction, CoreKind core, std::vector<Violation>& violations) {
  Validator(instruction, core, violations).run();
}

}  // namespace jumar::device
