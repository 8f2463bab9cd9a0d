#include "emit/calls.h"

#include <algorithm>

#include "support/check.h"
#include "support/diagnostic.h"

namespace jumar::emit {
namespace {

/// The device judges an instruction when it runs. These faults would keep its call from compiling.
void check_operands(const ir::Kernel& kernel, const ir::Instr& instr, const SourceLoc& loc) {
  const OpSpec& spec = spec_of(instr.op);
  bool on_chip = instr.operands.empty();
  for (size_t i = 0; i < instr.operands.size(); ++i) {
    const OperandSpec& operand = spec.operands[i];
    const ir::Buffer& buffer = kernel[instr.operands[i].buffer];
    const Mem mem = kernel.mem(instr.operands[i].buffer);
    on_chip = on_chip || mem != Mem::GM;
    if (mem == Mem::GM ? !operand.mems.contains(Mem::GM) : operand.mems == Mems{Mem::GM}) {
      fail(Code::IllegalPath, loc,
           cat(spec.ascend_c, " takes its `", operand.name, "` in ", join(operand.mems - Mems{Mem::VR}, " or "),
               ", and `", buffer.name, "` is in ", mem),
           "copy the data there first");
    }
    const DTypes dtypes =
        operand.dtypes.empty() ? DTypes{kernel[instr.operands[spec.typed_operand()].buffer].dtype} : operand.dtypes;
    if (!dtypes.contains(buffer.dtype)) {
      fail(Code::UnsupportedDtype, loc,
           cat(spec.ascend_c, " takes its `", operand.name, "` as ", join(dtypes, " or "), " here, and `", buffer.name,
               "` is ", buffer.dtype),
           "cast it first");
    }
  }
  if (!on_chip) fail(Code::IllegalPath, loc, "the chip has no path from GM to GM", "copy through a buffer in UB");
}

class Speller {
 public:
  Speller(const ir::Kernel& kernel, const ir::Instr& instr, const SourceLoc& loc, Names& names,
          Expressions& expressions)
      : kernel_(kernel), instr_(instr), loc_(loc), spec_(spec_of(instr.op)), names_(names), expressions_(expressions) {}

  Call spell() && {
    require_spelling();
    call_.function = spec_.ascend_c;
    for (const ir::Element& operand : instr_.operands) add(expressions_.tensor(operand));
    if (spec_.form == Form::Control) {
      control();
    } else if (spec_.pipe == Pipe::V) {
      vector();
    } else {
      transfer_or_cube();
    }
    return std::move(call_);
  }

 private:
  template <typename... Texts>
  void add(Texts... arguments) {
    (call_.arguments.emplace_back(std::move(arguments)), ...);
  }

  /// A parameter struct, by its constructor: braces would need a cast around every field that is not a constant.
  template <typename... Texts>
  static std::string params(std::string_view type, const Texts&... members) {
    return cat(type, '(', join(std::initializer_list<std::string>{members...}, ", "), ')');
  }

  /// Declares a variable before the call, and gives its name.
  std::string local(std::string_view type, std::string_view wanted, std::string_view initializer) {
    std::string name = names_.take(wanted);
    call_.before.push_back(cat(type, ' ', name, initializer, ';'));
    return name;
  }

  DType dtype_of(int operand) const { return kernel_[instr_.operands[operand].buffer].dtype; }
  std::string_view type() const { return element_type(dtype_of(spec_.typed_operand())); }
  std::string of_type(std::string_view name) const { return cat(name, '<', type(), '>'); }
  bool has(int field) const { return spec_.fields[field].kind != FieldKind::Unused; }

  std::string number(int field) { return expressions_.value(instr_.field(field)); }
  std::string numbers(std::initializer_list<int> fields) {
    return join(fields, ", ", [&](int field) { return number(field); });
  }
  std::string truth(int field) {
    const ir::Expr value = instr_.field(field);
    if (value.is(0) || value.is(1)) return value.is(1) ? "true" : "false";
    return number(field);
  }
  /// As an element of an array's initializer, where C++ allows no narrowing.
  std::string exactly(DType dtype, int field) { return expressions_.value(ir::cast(dtype, instr_.field(field))); }
  std::string scalar(int field) {
    const ir::Expr& given = instr_.fields[field];
    const DType dtype = kernel_.scalar_dtype(instr_, field);
    const ir::Expr value = given.defined() ? given : ir::constant(dtype, 0);
    return expressions_.typed(dtype == DType::Bool ? ir::cast(DType::U8, value) : value);
  }
  std::string_view choice(int field) const { return spec_.fields[field].choices[instr_.choice<size_t>(field)]; }

  bool counted() const { return has(vec::kMaskMode) && instr_.choice<MaskMode>(vec::kMaskMode) == MaskMode::Count; }

  std::string mask() {
    if (instr_.choice<MaskMode>(vec::kMaskMode) == MaskMode::Lanes) {
      return instr_.field(vec::kMask).is(0) ? "uint64_t{0}" : number(vec::kMask);  // a bare 0 is also a pointer
    }
    const auto word = [&](int field) {
      const std::optional<int64_t> bits = instr_.field(field).as_int();
      return bits ? hexadecimal(*bits) : exactly(DType::U64, field);
    };
    return local("uint64_t", "lanes", cat("[] = {", word(vec::kMask), ", ", word(vec::kMaskHigh), '}'));
  }

  /// What only hand-written kernels use, and no pass.
  void require_spelling() const {
    constexpr Op kOps[] = {Op::GatherMaskBits, Op::TransDataTo5HD, Op::LoadData3D,
                           Op::LoadTable,      Op::MmadBias,       Op::FixpipeScaled};
    bool spelled = std::ranges::find(kOps, instr_.op) == std::end(kOps);
    for (const std::string_view name : {"total", "nibbles", "hf32", "layout", "scale"}) {
      const std::optional<int> field = spec_.find_field(name);
      spelled = spelled && !(field && instr_.fields[*field].defined());
    }
    if (instr_.op == Op::Fixpipe) {
      spelled = spelled && instr_.field(fixpipe::kMatrices).is(1) && instr_.field(fixpipe::kUnitFlag).is(0) &&
                !fixpipe_scales(dtype_of(1), dtype_of(0));
    }
    if (!spelled) fail(Code::NotImplemented, loc_, cat("Jumar cannot write this `", spec_.name, "` as Ascend C"));
  }

  void vector() {
    using namespace vec;
    switch (spec_.form) {
      case Form::WholeReduce:
      case Form::BlockReduce:
      case Form::Copy: return without_count_overload();
      case Form::Brcb: return add(number(kRepeat), params("BrcbRepeatParams", numbers({kDstBlock, kDstRepeat})));
      case Form::Gatherb: return add(number(kRepeat), params("GatherRepeatParams", numbers({kDstBlock, kDstRepeat})));
      case Form::GatherMask:
        return add(cat(instr_.choice<int>(kMode) + 1), instr_.field(kScalar).is(0) ? "false" : "true", number(kScalar),
                   params("GatherMaskParams", numbers({kSrc0Block, kRepeat, kSrc0Repeat}), "0"),
                   local("uint64_t", "kept", " = 0"));
      case Form::Transpose: return;
      case Form::Sort32: return add(number(kRepeat));
      case Form::MrgSort: return merge_sort();
      default: return lane_by_lane();
    }
  }

  /// Operands, then any scalar, then any mode, then a count or else mask, repeat and strides.
  void lane_by_lane() {
    using namespace vec;
    // Bytes are the one dtype in which every call takes its bits.
    for (size_t i = 0; i < instr_.operands.size(); ++i) {
      const bool holds_bits = spec_.form != Form::Cast && spec_.operands[i].dtypes.contains(DType::U8);
      if (holds_bits && dtype_of(i) != DType::U8) call_.arguments[i] += ".ReinterpretCast<uint8_t>()";
    }
    if (has(kScalar)) add(spec_.form == Form::Gather ? number(kScalar) : scalar(kScalar));
    if (spec_.form == Form::SelectScalar) add("SELMODE::VSEL_TENSOR_SCALAR_MODE");
    if (has(kMode)) {
      add(cat(spec_.form == Form::Cast     ? "RoundMode::"
              : spec_.form == Form::Select ? "SELMODE::"
                                           : "CMPMODE::",
              choice(kMode)));
    }
    if (counted()) return add(number(kMask));

    add(mask(), number(kRepeat));
    if (spec_.form == Form::Gather) {
      add(number(kDstRepeat));
    } else if (spec_.form == Form::Generate) {
      add(number(kDstBlock), number(kDstRepeat));
      // This overload takes its destination by a reference that no temporary binds to.
      std::string& dst = call_.arguments.front();
      if (instr_.op == Op::CreateVecIndex && dst.ends_with(']'))
        dst = local(of_type("LocalTensor"), "part", " = " + dst);
    } else if (spec_.form == Form::SelectScalar) {
      add(params("BinaryRepeatParams", numbers({kDstBlock, kSrc0Block}), "1", numbers({kDstRepeat, kSrc0Repeat}),
                 cat(kBlocksPerRepeat)));
    } else if (has(kSrc1Block)) {
      add(params("BinaryRepeatParams",
                 numbers({kDstBlock, kSrc0Block, kSrc1Block, kDstRepeat, kSrc0Repeat, kSrc1Repeat})));
    } else {
      add(params("UnaryRepeatParams", numbers({kDstBlock, kSrc0Block, kDstRepeat, kSrc0Repeat})));
    }
  }

  /// On the A2 these calls count elements only by putting the mask register into counter mode.
  void without_count_overload() {
    using namespace vec;
    const auto stride = [&](int field) { return counted() ? cat(spec_.fields[field].fallback) : number(field); };
    std::string lanes;
    if (counted()) {
      call_.before = {"SetMaskCount();", cat("SetVectorMask<", type(), ", MaskMode::COUNTER>(", number(kMask), ");")};
      call_.function += cat('<', type(), ", false>");
      call_.after = {"SetMaskNorm();", "ResetMask();"};
      lanes = "MASK_PLACEHOLDER";
    } else {
      lanes = mask();
    }
    if (spec_.form == Form::BlockReduce) {
      add(stride(kRepeat), lanes);
    } else {
      add(lanes, stride(kRepeat));
    }
    if (spec_.form == Form::Copy) {
      return add(
          params("CopyRepeatParams", stride(kDstBlock), stride(kSrc0Block), stride(kDstRepeat), stride(kSrc0Repeat)));
    }
    add(stride(kDstRepeat), stride(kSrc0Block), stride(kSrc0Repeat));
    if (spec_.fields[kMode].kind == FieldKind::Choice) add(cat("ReduceOrder::", choice(kMode)));
  }

  void merge_sort() {
    using namespace merge;
    const std::string sources = join(std::span(call_.arguments).subspan(1), ", ");
    call_.arguments.resize(1);
    const std::string lengths = join(std::initializer_list<int>{kLength0, kLength1, kLength2, kLength3}, ", ",
                                     [&](int field) { return exactly(DType::U16, field); });
    const ir::Expr valid_bits = ir::apply(ir::ExprKind::Shl, {1, instr_.field(kWays)}) - 1;
    add(params(of_type("MrgSortSrcList"), sources),
        params("MrgSort4Info", local("const uint16_t", "lengths", cat("[] = {", lengths, '}')), "false",
               expressions_.value(valid_bits), number(kRepeat)));
  }

  void transfer_or_cube() {
    const auto bursts = [&] { return numbers({dma::kBursts, dma::kLength, dma::kSrcGap, dma::kDstGap}); };
    switch (spec_.form) {
      case Form::DataCopy:
        return add(instr_.field(dma::kElements).is(-1) ? params("DataCopyParams", bursts()) : number(dma::kElements));
      case Form::PadIn: return add(params("DataCopyExtParams", bursts(), "0"), padding());
      case Form::PadOut: return add(params("DataCopyExtParams", bursts(), "0"));
      case Form::Nd2Nz: {
        using namespace nd2nz;
        return add(params("Nd2NzParams", numbers({kMatrices, kRows, kColumns, kSrcMatrixStride, kSrcRowStride,
                                                  kDstC0Stride, kDstRowStride, kDstMatrixStride})));
      }
      case Form::Fill:
        return add(params(of_type("InitConstValueParams"), numbers({fill::kRepeat, fill::kLength, fill::kGap}),
                          scalar(fill::kValue)));
      case Form::Load:
        return add(params("LoadData2DParams", numbers({load::kStartIndex, load::kRepeat, load::kSrcStride}), "0",
                          number(load::kDstGap), truth(load::kTranspose), "0"));
      case Form::LoadTransposed:
        return add(params("LoadData2dTransposeParams", numbers({load::kStartIndex, load::kRepeat, load::kSrcStride,
                                                                load::kDstGap, load::kDstFractalGap})));
      case Form::Mmad:
        return add_with("MmadParams", "mmad",
                        cat(numbers({mmad::kM, mmad::kN, mmad::kK}), ", ", number(mmad::kUnitFlag), ", false, ",
                            truth(mmad::kInit)),
                        instr_.field(mmad::kAlignK).is(0) ? "" : "kDirectionAlign = " + truth(mmad::kAlignK));
      case Form::Fixpipe: {
        using namespace fixpipe;
        const DType to = dtype_of(0);
        return add_with("FixpipeParamsV220", "fixpipe",
                        cat(numbers({kColumns, kRows, kSrcStride, kDstStride}), ", ", truth(kRelu)),
                        size_of(to) == 4 ? "" : cat("quantPre = QuantMode_t::F322", to == DType::F16 ? "F16" : "BF16"));
      }
      default: JUMAR_FAIL("no spelling for ", instr_.op);
    }
  }

  std::string padding() {
    using namespace dma;
    const std::string struct_type = of_type("DataCopyPadExtParams");
    if (instr_.field(kIsPad).is(0) && instr_.field(kLeftPad).is(0) && instr_.field(kRightPad).is(0))
      return params(struct_type);
    return params(struct_type, truth(kIsPad), numbers({kLeftPad, kRightPad}), scalar(kPadValue));
  }

  /// A parameter struct with, unless `setting` is empty, a member that its constructor does not take.
  void add_with(std::string_view struct_type, std::string_view wanted, const std::string& members,
                const std::string& setting) {
    if (setting.empty()) return add(params(struct_type, members));
    add(local(struct_type, wanted, cat('(', members, ')')));
    call_.before.push_back(cat(call_.arguments.back(), '.', setting, ';'));
  }

  template <typename... Parts>
  void instantiate(const Parts&... parts) {
    call_.function += cat('<', parts..., '>');
  }

  void control() {
    switch (instr_.op) {
      case Op::CleanDataCache:
        instantiate("uint8_t, CacheLine::ENTIRE_DATA_CACHE, DcciDst::CACHELINE_OUT");
        return add("GlobalTensor<uint8_t>()");
      case Op::SetAtomic:
        call_.function += choice(atomic::kMode);
        if (instr_.choice<AtomicMode>(atomic::kMode) == AtomicMode::None) return;
        return instantiate(scalar_type(instr_.choice<DType>(atomic::kDType)));
      case Op::SetDeqScale: return add(scalar(scalar::kValue));
      case Op::SetFlag:
      case Op::WaitFlag:
        if (instr_.choice<Pipe>(flag::kFrom) == Pipe::All || instr_.choice<Pipe>(flag::kTo) == Pipe::All) {
          fail(Code::FlagLeak, loc_, "a flag joins two pipes, and ALL is not one", "use a barrier on all pipes");
        }
        instantiate("HardEvent::", choice(flag::kFrom), '_', choice(flag::kTo));
        return add(number(flag::kId));
      case Op::PipeBarrier: return instantiate("PIPE_", choice(barrier::kPipe));
      case Op::CrossCoreSetFlag:
        instantiate(instr_.choice<int>(cross::kMode), ", PIPE_", choice(cross::kPipe));
        return add(number(cross::kId));
      case Op::CrossCoreWaitFlag: return add(number(cross::kId));
      case Op::SyncAll: return instantiate(choice(sync_all::kVectorOnly));
      default: JUMAR_FAIL("no spelling for ", instr_.op);
    }
  }

  const ir::Kernel& kernel_;
  const ir::Instr& instr_;
  const SourceLoc& loc_;
  const OpSpec& spec_;
  Names& names_;
  Expressions& expressions_;
  Call call_;
};

}  // namespace

Call spell(const ir::Kernel& kernel, const ir::Instr& instr, const SourceLoc& loc, Names& names,
           Expressions& expressions) {
  check_operands(kernel, instr, loc);
  return Speller(kernel, instr, loc, names, expressions).spell();
}

}  // namespace jumar::emit
