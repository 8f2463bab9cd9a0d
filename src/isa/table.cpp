#include "isa/table.h"

#include <bit>
#include <limits>

namespace jumar {
namespace {

using enum DType;
using enum CostClass;

constexpr DTypes kFloats = {F16, F32};
constexpr DTypes kNumbers = {F16, F32, I16, I32};
constexpr DTypes kWords = {I16, U16};
constexpr DTypes kShiftable = {I16, U16, I32, U32};
constexpr DTypes kLaneSized = kShiftable | DTypes{F16, BF16, F32};
constexpr DTypes kCubeData = kLaneSized | DTypes{I8, U8};
constexpr DTypes kAny = kCubeData | DTypes{Bool, I64, U64};
constexpr DTypes kMaskWords = {I8, U8, U16, U32, U64};

// Operands.

constexpr Mems kUB = {Mem::UB};
constexpr Mems kResults = {Mem::UB, Mem::VR};
constexpr Mems kOperandMems = {Mem::L0A, Mem::L0B};
constexpr Mems kBurstMems = {Mem::GM, Mem::UB, Mem::L1, Mem::VR};
constexpr OperandSpec reads(std::string_view name, Mems mems = kUB, DTypes dtypes = {}) {
  return {name, Access::Read, mems, dtypes};
}
constexpr OperandSpec writes(Mems mems = kUB, DTypes dtypes = {}) { return {"dst", Access::Write, mems, dtypes}; }
constexpr OperandSpec updates(Mems mems = kUB, DTypes dtypes = {}) { return {"dst", Access::ReadWrite, mems, dtypes}; }
constexpr OperandSpec by_element(OperandSpec operand) {
  operand.element_aligned = true;
  return operand;
}

constexpr OperandSpec kDst[] = {writes()};
constexpr OperandSpec kDstSrc[] = {writes(), reads("src")};
constexpr OperandSpec kDstTwoSrc[] = {writes(), reads("src0"), reads("src1")};
constexpr OperandSpec kUpdateSrc[] = {updates(kUB, kFloats), reads("src")};
constexpr OperandSpec kAccumulateTwoSrc[] = {updates(kUB, kFloats), reads("src0"), reads("src1")};
constexpr OperandSpec kUpdateTwoSrc[] = {updates(), reads("src0"), reads("src1")};
constexpr OperandSpec kCastOperands[] = {writes(kUB, kAny), reads("src")};
constexpr OperandSpec kDuplicateOperands[] = {writes(kResults)};
constexpr OperandSpec kCompareOperands[] = {writes(kResults, kMaskWords), reads("src0"), reads("src1")};
constexpr OperandSpec kCompareScalarOperands[] = {writes(kResults, kMaskWords), reads("src0")};
constexpr OperandSpec kSelectOperands[] = {writes(), reads("mask", kResults, kMaskWords), reads("src0"), reads("src1")};
constexpr OperandSpec kSelectScalarOperands[] = {writes(), reads("mask", kResults, kMaskWords), reads("src0")};
constexpr OperandSpec kReduceOperands[] = {by_element(writes()), reads("src")};
constexpr OperandSpec kWholeReduceOperands[] = {by_element(writes(kResults)), reads("src")};
constexpr OperandSpec kGatherOperands[] = {writes(), reads("src"), reads("offsets", kUB, {U32})};
constexpr OperandSpec kPatternOperands[] = {writes(), reads("src"), reads("pattern", kUB, {U16, U32})};
constexpr OperandSpec kSort32Operands[] = {writes(), reads("scores"), reads("indices", kUB, {U32})};
constexpr OperandSpec kMergeOperands[] = {writes(), by_element(reads("src0")), by_element(reads("src1")),
                                          by_element(reads("src2")), by_element(reads("src3"))};
constexpr OperandSpec kBurstOperands[] = {writes(kBurstMems), reads("src", kBurstMems)};
constexpr OperandSpec kPadInOperands[] = {writes(), reads("src", {Mem::GM})};
constexpr OperandSpec kPadOutOperands[] = {writes({Mem::GM}), reads("src")};
constexpr OperandSpec kNd2NzOperands[] = {writes({Mem::L1}), reads("src", {Mem::GM})};
constexpr OperandSpec kFillOperands[] = {writes(kOperandMems | Mems{Mem::L1})};
constexpr OperandSpec kLoadOperands[] = {writes(kOperandMems | Mems{Mem::L1}), reads("src", {Mem::GM, Mem::L1})};
constexpr OperandSpec kLoadTransposedOperands[] = {writes(kOperandMems), reads("src", {Mem::L1})};
constexpr OperandSpec kMmadOperands[] = {updates({Mem::L0C}, {F32, I32}), reads("a", {Mem::L0A}),
                                         reads("b", {Mem::L0B})};
constexpr OperandSpec kTableOperands[] = {writes({Mem::BT, Mem::FB}, {F32, I32, U64}), reads("src", {Mem::L1})};
constexpr OperandSpec kMmadBiasOperands[] = {writes({Mem::L0C}, {F32, I32}), reads("a", {Mem::L0A}),
                                             reads("b", {Mem::L0B}), reads("bias", {Mem::BT}, {F32, I32})};
constexpr Mems kResultMems = {Mem::GM, Mem::L1};
constexpr OperandSpec kFixpipeOperands[] = {writes(kResultMems, {F32, F16, BF16, I32, I8, U8}),
                                            reads("src", {Mem::L0C})};
constexpr OperandSpec kFixpipeScaledOperands[] = {writes(kResultMems, {F16, I8, U8}), reads("src", {Mem::L0C}),
                                                  reads("scales", {Mem::FB}, {U64})};
constexpr OperandSpec kGetOperands[] = {by_element(reads("src", {Mem::GM, Mem::UB, Mem::VR}))};
constexpr OperandSpec kSetOperands[] = {by_element(writes({Mem::GM, Mem::UB}))};

// Fields. A choice is spelled as in Ascend C wherever Ascend C names it.

using Fields = std::array<FieldSpec, kMaxFields>;
using Names = std::span<const std::string_view>;

constexpr int64_t k8Bit = 255;
constexpr int64_t k12Bit = 4095;
constexpr int64_t k16Bit = 65535;
constexpr int64_t k32Bit = 0xffffffff;
constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();

constexpr std::string_view kMaskModes[] = {"count", "lanes", "bits"};
constexpr std::string_view kRoundings[] = {"CAST_NONE",  "CAST_RINT",  "CAST_FLOOR", "CAST_CEIL",
                                           "CAST_ROUND", "CAST_TRUNC", "CAST_ODD"};
constexpr std::string_view kCompareModes[] = {"LT", "GT", "EQ", "LE", "GE", "NE"};
constexpr std::string_view kSelectModes[] = {"VSEL_CMPMASK_SPR", "VSEL_TENSOR_TENSOR_MODE"};
constexpr std::string_view kReduceOrders[] = {"ORDER_ONLY_VALUE", "ORDER_VALUE_INDEX", "ORDER_INDEX_VALUE",
                                              "ORDER_ONLY_INDEX"};
// Ascend C numbers these patterns from 1. The rightmost digit is the first element of every four.
constexpr std::string_view kPatterns[] = {"P0101", "P1010", "P0001", "P0010", "P0100", "P1000", "P1111"};
constexpr std::string_view kHf32Modes[] = {"off", "ties_to_even", "ties_away"};
constexpr std::string_view kResultLayouts[] = {"rows", "fractals", "split_fractals"};
constexpr std::string_view kAtomicModes[] = {"None", "Add", "Max", "Min"};

constexpr FieldSpec number(std::string_view name, int64_t max, int64_t fallback = 0, int64_t min = 0) {
  return {name, FieldKind::Integer, fallback, min, max};
}
constexpr FieldSpec choice(std::string_view name, Names choices) {
  return {name, FieldKind::Choice, 0, 0, std::ssize(choices) - 1, choices};
}
constexpr FieldSpec value(std::string_view name, std::optional<DType> dtype = std::nullopt) {
  return {name, FieldKind::Scalar, 0, kLowest, kHighest, {}, dtype};
}

struct VectorShape {
  bool masked = true;
  int sources = 1;
  int64_t max_block = k16Bit;
  int64_t max_repeat = k8Bit;
  int64_t dst_repeat = kBlocksPerRepeat;
  bool dst_block = true;
  FieldSpec scalar;
  Names modes;
};

constexpr Fields vector_fields(const VectorShape& shape) {
  Fields fields{};
  if (shape.masked) {
    fields[vec::kMaskMode] = choice("mask_mode", kMaskModes);
    fields[vec::kMask] = number("mask", kHighest, 0, kLowest);
    fields[vec::kMaskHigh] = number("mask_high", kHighest, 0, kLowest);
  }
  fields[vec::kRepeat] = number("repeat", kMaxRepeats, 1);
  if (shape.dst_block) fields[vec::kDstBlock] = number("dst_block", shape.max_block, 1);
  fields[vec::kDstRepeat] = number("dst_repeat", shape.max_repeat, shape.dst_repeat);
  if (shape.sources >= 1) {
    fields[vec::kSrc0Block] = number("src0_block", shape.max_block, 1);
    fields[vec::kSrc0Repeat] = number("src0_repeat", shape.max_repeat, kBlocksPerRepeat);
  }
  if (shape.sources >= 2) {
    fields[vec::kSrc1Block] = number("src1_block", shape.max_block, 1);
    fields[vec::kSrc1Repeat] = number("src1_repeat", shape.max_repeat, kBlocksPerRepeat);
  }
  fields[vec::kScalar] = shape.scalar;
  if (!shape.modes.empty()) fields[vec::kMode] = choice("mode", shape.modes);
  return fields;
}

constexpr Fields two_source_fields(Names modes = {}) {
  return vector_fields({.sources = 2, .max_block = k8Bit, .modes = modes});
}
constexpr Fields reduce_fields(Names modes = {}) {
  return vector_fields({.max_repeat = k16Bit, .dst_repeat = 1, .dst_block = false, .modes = modes});
}
constexpr Fields gather_fields() {
  Fields fields = vector_fields({.sources = 0, .max_repeat = k16Bit, .dst_block = false});
  fields[vec::kScalar] = number("base", k32Bit);
  return fields;
}
constexpr Fields gather_mask_fields(Names patterns) {
  Fields fields =
      vector_fields({.masked = false, .max_block = k8Bit, .max_repeat = k16Bit, .dst_block = false, .modes = patterns});
  fields[vec::kScalar] = number("elements", k32Bit);
  if (patterns.empty()) fields[vec::kSrc1Repeat] = number("src1_repeat", k8Bit);
  fields[vec::kRepeat].max = k16Bit;
  fields[vec::kDstRepeat] = {};
  return fields;
}
constexpr Fields sort32_fields() {
  Fields fields{};
  fields[vec::kRepeat] = number("repeat", kMaxRepeats, 1);
  return fields;
}

constexpr FieldSpec word(std::string_view name, int64_t fallback = 0) {
  return number(name, kHighest, fallback, kLowest);
}
constexpr FieldSpec kUnitFlag = number("unit_flag", static_cast<int>(UnitFlag::Pass));
constexpr FieldSpec kNibbles = number("nibbles", 1);
constexpr Fields mmad_fields(FieldSpec init) {
  return {number("m", k12Bit),
          number("n", k12Bit),
          number("k", k12Bit),
          init,
          number("align_k", 1),
          kUnitFlag,
          kNibbles,
          choice("hf32", kHf32Modes)};
}
constexpr Fields fixpipe_fields(FieldSpec scale) {
  return {number("columns", k12Bit),
          number("rows", 8192),
          number("src_stride", k16Bit),
          number("dst_stride", k32Bit, 1, 1),
          number("relu", 1),
          kUnitFlag,
          choice("layout", kResultLayouts),
          number("matrices", k16Bit, 1),
          number("src_matrix_stride", 512),
          number("dst_matrix_stride", k16Bit),
          scale};
}

constexpr FieldSpec kScalar = value("scalar");
constexpr FieldSpec kBursts = number("bursts", k12Bit, 1);
constexpr FieldSpec kPadLength = number("length", 2097151);
constexpr FieldSpec pipe_field(std::string_view name) { return choice(name, kPipeNames); }
constexpr Fields kFlagFields = {pipe_field("from"), pipe_field("to"), number("id", kEventIds - 1)};
constexpr FieldSpec kCrossId = number("id", kCrossCoreIds - 1);
constexpr std::string_view kCrossModes[] = {"same_kind", "vector_pair", "block"};
constexpr std::string_view kBooleans[] = {"false", "true"};

// Rows.

using Operands = std::span<const OperandSpec>;

constexpr OpSpec vector(Op op, std::string_view name, std::string_view ascend_c, Form form, Operands operands,
                        const Fields& fields, DTypes dtypes, CostClass cost = VectorSimple) {
  return {op, name, ascend_c, form, Pipe::V, cost, operands, fields, dtypes};
}
constexpr OpSpec binary(Op op, std::string_view name, std::string_view ascend_c, DTypes dtypes,
                        CostClass cost = VectorSimple, Operands operands = kDstTwoSrc) {
  return vector(op, name, ascend_c, Form::Binary, operands, two_source_fields(), dtypes, cost);
}
constexpr OpSpec with_scalar(Op op, std::string_view name, std::string_view ascend_c, DTypes dtypes,
                             Operands operands = kDstSrc) {
  return vector(op, name, ascend_c, Form::WithScalar, operands, vector_fields({.scalar = kScalar}), dtypes);
}
constexpr OpSpec unary(Op op, std::string_view name, std::string_view ascend_c, DTypes dtypes,
                       CostClass cost = VectorSimple) {
  return vector(op, name, ascend_c, Form::Unary, kDstSrc, vector_fields({}), dtypes, cost);
}
constexpr OpSpec generate(Op op, std::string_view name, std::string_view ascend_c, DTypes dtypes) {
  return vector(op, name, ascend_c, Form::Generate, op == Op::Duplicate ? kDuplicateOperands : kDst,
                vector_fields({.sources = 0, .scalar = kScalar}), dtypes);
}
constexpr OpSpec reduce(Op op, std::string_view name, std::string_view ascend_c, Form form, Names modes = {}) {
  Fields fields = reduce_fields(modes);
  if (op == Op::WholeReduceSum) fields[vec::kMode] = number("total", 1);
  const Operands operands = form == Form::WholeReduce ? kWholeReduceOperands : kReduceOperands;
  return vector(op, name, ascend_c, form, operands, fields, kFloats, VectorReduce);
}
constexpr OpSpec transfer(Op op, std::string_view name, std::string_view ascend_c, Form form, Operands operands,
                          const Fields& fields, DTypes dtypes = kAny) {
  return {op, name, ascend_c, form, std::nullopt, Transfer, operands, fields, dtypes};
}
constexpr OpSpec product(Op op, std::string_view name, Operands operands, const Fields& fields) {
  return {op, name, "Mmad", Form::Mmad, Pipe::M, Matrix, operands, fields, {F16, BF16, F32, I8}};
}
constexpr OpSpec control(Op op, std::string_view name, std::string_view ascend_c, CostClass cost,
                         const Fields& fields = {}, Operands operands = {}) {
  return {op, name, ascend_c, Form::Control, Pipe::S, cost, operands, fields, kAny};
}

constexpr OpSpec kTable[] = {
    binary(Op::Add, "vadd", "Add", kNumbers),
    binary(Op::Sub, "vsub", "Sub", kNumbers),
    binary(Op::Mul, "vmul", "Mul", kNumbers),
    binary(Op::Div, "vdiv", "Div", kFloats, VectorMath),
    binary(Op::Max, "vmax", "Max", kNumbers),
    binary(Op::Min, "vmin", "Min", kNumbers),
    binary(Op::And, "vand", "And", kWords),
    binary(Op::Or, "vor", "Or", kWords),
    binary(Op::MulAddDst, "vmla", "MulAddDst", kFloats, VectorHalfRate, kAccumulateTwoSrc),
    binary(Op::FusedMulAdd, "vmadd", "FusedMulAdd", kFloats, VectorHalfRate, kUpdateTwoSrc),
    binary(Op::FusedMulAddRelu, "vmaddrelu", "FusedMulAddRelu", kFloats, VectorHalfRate, kUpdateTwoSrc),
    binary(Op::AddRelu, "vaddrelu", "AddRelu", {I16, F16, F32}),
    binary(Op::SubRelu, "vsubrelu", "SubRelu", {I16, F16, F32}),

    with_scalar(Op::Adds, "vadds", "Adds", kNumbers),
    with_scalar(Op::Muls, "vmuls", "Muls", kNumbers),
    with_scalar(Op::Maxs, "vmaxs", "Maxs", kNumbers),
    with_scalar(Op::Mins, "vmins", "Mins", kNumbers),
    with_scalar(Op::LeakyRelu, "vlrelu", "LeakyRelu", kFloats),
    with_scalar(Op::Axpy, "vaxpy", "Axpy", kFloats, kUpdateSrc),
    with_scalar(Op::ShiftLeft, "vshl", "ShiftLeft", kShiftable),
    with_scalar(Op::ShiftRight, "vshr", "ShiftRight", kShiftable),

    unary(Op::Exp, "vexp", "Exp", kFloats, VectorMath),
    unary(Op::Ln, "vln", "Ln", kFloats, VectorMath),
    unary(Op::Sqrt, "vsqrt", "Sqrt", kFloats, VectorMath),
    unary(Op::Rsqrt, "vrsqrt", "Rsqrt", kFloats),
    unary(Op::Reciprocal, "vrec", "Reciprocal", kFloats),
    unary(Op::Abs, "vabs", "Abs", kFloats),
    unary(Op::Relu, "vrelu", "Relu", {F16, F32, I32}),
    unary(Op::Not, "vnot", "Not", kWords),

    generate(Op::Duplicate, "vdup", "Duplicate", kLaneSized),
    generate(Op::CreateVecIndex, "vindex", "CreateVecIndex", kNumbers),
    vector(Op::Copy, "vcopy", "Copy", Form::Copy, kDstSrc, vector_fields({.max_repeat = k12Bit}), kLaneSized),
    vector(Op::Cast, "vcast", "Cast", Form::Cast, kCastOperands, vector_fields({.modes = kRoundings}), kAny),
    vector(Op::Compare, "vcmp", "Compare", Form::Compare, kCompareOperands, two_source_fields(kCompareModes),
           {F16, F32, I32}),
    vector(Op::CompareScalar, "vcmps", "CompareScalar", Form::CompareScalar, kCompareScalarOperands,
           vector_fields({.scalar = kScalar, .modes = kCompareModes}), {F16, F32, I32}),
    vector(Op::Select, "vsel", "Select", Form::Select, kSelectOperands, two_source_fields(kSelectModes), kFloats),
    vector(Op::SelectScalar, "vsels", "Select", Form::SelectScalar, kSelectScalarOperands,
           vector_fields({.max_block = k8Bit, .scalar = kScalar}), kFloats),

    reduce(Op::WholeReduceSum, "vcadd", "WholeReduceSum", Form::WholeReduce),
    reduce(Op::WholeReduceMax, "vcmax", "WholeReduceMax", Form::WholeReduce, kReduceOrders),
    reduce(Op::WholeReduceMin, "vcmin", "WholeReduceMin", Form::WholeReduce, kReduceOrders),
    reduce(Op::BlockReduceSum, "vcgadd", "BlockReduceSum", Form::BlockReduce),
    reduce(Op::BlockReduceMax, "vcgmax", "BlockReduceMax", Form::BlockReduce),
    reduce(Op::BlockReduceMin, "vcgmin", "BlockReduceMin", Form::BlockReduce),
    vector(Op::PairReduceSum, "vcpadd", "PairReduceSum", Form::BlockReduce, kDstSrc, reduce_fields(), kFloats),
    vector(Op::Brcb, "vbrcb", "Brcb", Form::Brcb, kDstSrc,
           vector_fields({.masked = false, .sources = 0, .max_repeat = k12Bit}), kLaneSized),
    vector(Op::Gather, "vgather", "Gather", Form::Gather, kGatherOperands, gather_fields(), kLaneSized, VectorGather),
    vector(Op::Gatherb, "vgatherb", "Gatherb", Form::Gatherb, kGatherOperands,
           vector_fields({.masked = false, .sources = 0, .max_block = k8Bit}), {U16, U32}, VectorGather),
    vector(Op::GatherMask, "vgathermask", "GatherMask", Form::GatherMask, kDstSrc, gather_mask_fields(kPatterns),
           kLaneSized, VectorHalfRate),
    vector(Op::GatherMaskBits, "vgatherbits", "GatherMask", Form::GatherMask, kPatternOperands, gather_mask_fields({}),
           kLaneSized, VectorHalfRate),
    vector(Op::Transpose, "vtranspose", "Transpose", Form::Transpose, kDstSrc, {}, {F16, I16, U16}),
    vector(Op::TransDataTo5HD, "vtranspose_lists", "TransDataTo5HD", Form::TransposeLists, kDstSrc,
           {number("dst_repeat", k16Bit), number("src_repeat", k16Bit), number("high_halves", 3),
            number("repeat", kMaxRepeats, 1), word("dst_list0"), word("dst_list1"), word("dst_list2"),
            word("dst_list3"), word("src_list0"), word("src_list1"), word("src_list2"), word("src_list3")},
           kCubeData - DTypes{BF16}, VectorHalfRate),
    vector(Op::Sort32, "vsort32", "Sort32", Form::Sort32, kSort32Operands, sort32_fields(), kFloats, VectorSort),
    vector(Op::MrgSort, "vmerge", "MrgSort", Form::MrgSort, kMergeOperands,
           {number("length0", k12Bit), number("length1", k12Bit), number("length2", k12Bit), number("length3", k12Bit),
            number("ways", 4, 4, 2), number("repeat", kMaxRepeats, 1)},
           kFloats, VectorSort),

    transfer(Op::DataCopy, "dma", "DataCopy", Form::DataCopy, kBurstOperands,
             {kBursts, number("length", k16Bit), number("src_gap", k16Bit), number("dst_gap", k16Bit),
              number("elements", k32Bit, -1, -1)}),
    transfer(Op::DataCopyPadIn, "dma_in", "DataCopyPad", Form::PadIn, kPadInOperands,
             {kBursts, kPadLength, number("src_gap", k32Bit), number("dst_gap", k32Bit), number("is_pad", 1),
              number("left_pad", kBlockBytes), number("right_pad", kBlockBytes), value("pad_value")}),
    transfer(Op::DataCopyPadOut, "dma_out", "DataCopyPad", Form::PadOut, kPadOutOperands,
             {kBursts, kPadLength, number("src_gap", k32Bit), number("dst_gap", k32Bit)}),
    transfer(Op::Nd2Nz, "nd2nz", "DataCopy", Form::Nd2Nz, kNd2NzOperands,
             {number("matrices", k12Bit, 1), number("rows", 16384), number("columns", k16Bit),
              number("src_matrix_stride", k16Bit), number("src_row_stride", k16Bit, 1, 1),
              number("dst_c0_stride", 16384, 1, 1), number("dst_row_stride", 16384, 1, 1),
              number("dst_matrix_stride", 16384)},
             kCubeData),
    transfer(Op::InitConstValue, "init_const", "InitConstValue", Form::Fill, kFillOperands,
             {number("repeat", 32767, 1), number("length", 32767), number("gap", 32767), value("value")}, kLaneSized),
    transfer(Op::LoadData, "load2d", "LoadData", Form::Load, kLoadOperands,
             {number("start_index", k16Bit), number("repeat", kMaxRepeats, 1), number("src_stride", k16Bit, 1),
              number("dst_gap", k16Bit), number("transpose", 1)},
             kCubeData),
    transfer(Op::LoadDataWithTranspose, "load2d_transposed", "LoadDataWithTranspose", Form::LoadTransposed,
             kLoadTransposedOperands,
             {number("start_index", k16Bit), number("repeat", kMaxRepeats, 1), number("src_stride", k16Bit, 1),
              number("dst_gap", k16Bit), number("dst_fractal_gap", k16Bit), kNibbles},
             kCubeData - kWords),
    transfer(Op::LoadData3D, "load3d", "LoadData", Form::LoadPatches, kLoadTransposedOperands,
             {number("height", 32767), number("width", 32767), number("channels", k16Bit), number("pads", k32Bit),
              number("filter", 0xffffffffffff, 0x010101010101), number("first_row", 32767),
              number("first_column", k16Bit), number("rows", k16Bit), number("columns", k16Bit), number("transpose", 1),
              value("pad_value"), number("boundary", k32Bit)},
             kCubeData),
    transfer(Op::LoadTable, "load_table", "DataCopy", Form::LoadTable, kTableOperands,
             {kBursts, number("length", k16Bit), number("src_gap", k16Bit), number("dst_gap", k16Bit)},
             {F16, F32, I32, U64}),
    product(Op::Mmad, "mmad", kMmadOperands, mmad_fields(number("init", 1))),
    product(Op::MmadBias, "mmad_bias", kMmadBiasOperands, mmad_fields({})),
    transfer(Op::Fixpipe, "fixpipe", "Fixpipe", Form::Fixpipe, kFixpipeOperands,
             fixpipe_fields(word("scale", std::bit_cast<uint32_t>(1.0F))), {F32, I32}),
    transfer(Op::FixpipeScaled, "fixpipe_scaled", "Fixpipe", Form::Fixpipe, kFixpipeScaledOperands, fixpipe_fields({}),
             {F32, I32}),

    control(Op::GetValue, "get_value", "GetValue", Scalar, {}, kGetOperands),
    control(Op::SetValue, "set_value", "SetValue", Scalar, {value("value")}, kSetOperands),
    control(Op::CleanDataCache, "clean_data_cache", "DataCacheCleanAndInvalid", Scalar),
    control(Op::SetAtomic, "set_atomic", "SetAtomic", Scalar,
            {choice("mode", kAtomicModes), choice("dtype", kDTypeNames)}),
    control(Op::SetDeqScale, "set_deq_scale", "SetDeqScale", Scalar, {value("value", F16)}),

    control(Op::SetFlag, "set_flag", "SetFlag", Sync, kFlagFields),
    control(Op::WaitFlag, "wait_flag", "WaitFlag", Sync, kFlagFields),
    control(Op::PipeBarrier, "barrier", "PipeBarrier", Sync, {pipe_field("pipe")}),
    control(Op::CrossCoreSetFlag, "cross_set", "CrossCoreSetFlag", Sync,
            {kCrossId, pipe_field("pipe"), choice("mode", kCrossModes)}),
    control(Op::CrossCoreWaitFlag, "cross_wait", "CrossCoreWaitFlag", Sync, {kCrossId}),
    control(Op::SyncAll, "sync_all", "SyncAll", Sync, {choice("vector_only", kBooleans)}),
};

constexpr bool in_enum_order() {
  for (int i = 0; i < kOpCount; ++i) {
    if (kTable[i].op != static_cast<Op>(i)) return false;
  }
  return true;
}
static_assert(std::size(kTable) == kOpCount && in_enum_order());

using Roundings = EnumSet<Rounding>;
constexpr Roundings kExact = {Rounding::None};
constexpr Roundings kNamed = {Rounding::Rint, Rounding::Floor, Rounding::Ceil, Rounding::Round, Rounding::Trunc};
constexpr Roundings kEither = kExact | kNamed;

struct CastPair {
  DType from, to;
  Roundings roundings;
};
constexpr CastPair kCastPairs[] = {
    {F32, F16, kEither | Roundings{Rounding::Odd}},
    {F32, BF16, kNamed},
    {F32, I16, kNamed},
    {F32, I32, kNamed},
    {F32, I64, kNamed},
    {F32, F32, kNamed},
    {F16, F32, kExact},
    {F16, I8, kEither},
    {F16, U8, kEither},
    {F16, I16, kNamed},
    {F16, I32, kNamed},
    {BF16, F32, kExact},
    {BF16, I32, kNamed},
    {I8, F16, kExact},
    {U8, F16, kExact},
    {I16, F16, kEither},
    {I16, F32, kExact},
    {I32, F32, kEither},
    {I32, I16, kExact},
    {I32, I64, kExact},
    {I32, F16, kEither},  // the last is scaled by SetDeqScale
    {I64, I32, kExact},
    {I64, F32, kNamed},
};

}  // namespace

int OpSpec::typed_operand() const {
  int index = 0;
  while (index + 1 < std::ssize(operands) && !operands[index].dtypes.empty()) ++index;
  return index;
}

std::optional<int> OpSpec::find_field(std::string_view field_name) const {
  for (int i = 0; i < kMaxFields; ++i) {
    if (fields[i].kind != FieldKind::Unused && fields[i].name == field_name) return i;
  }
  return std::nullopt;
}

const OpSpec& spec_of(Op op) { return kTable[static_cast<int>(op)]; }
std::span<const OpSpec> all_ops() { return kTable; }

std::optional<Op> parse_op(std::string_view name) {
  for (const OpSpec& spec : kTable) {
    if (spec.name == name) return spec.op;
  }
  return std::nullopt;
}

std::optional<Pipe> pipe_of(Op op, Mem dst, Mem src) {
  if (const std::optional<Pipe> fixed = spec_of(op).pipe) return fixed;
  if (op == Op::InitConstValue) return dst == Mem::L1 ? Pipe::MTE2 : Pipe::MTE1;
  return transfer_pipe(src, dst);
}

int operand_alignment(Op op, int operand, Mem mem, DType dtype) {
  const OperandSpec& spec = spec_of(op).operands[operand];
  if (op == Op::MrgSort && spec.element_aligned) return kSortRecordBytes;
  if (spec_of(op).form == Form::BlockReduce && spec.element_aligned) return kBlocksPerRepeat * size_of(dtype);
  if (spec.element_aligned || mem == Mem::GM) return size_of(dtype);
  if (spec_of(op).form == Form::Fixpipe && mem == Mem::L0C) return kFractalRows * size_of(dtype);
  return buffer_alignment(mem);
}

EnumSet<Rounding> cast_roundings(DType from, DType to) {
  for (const CastPair& pair : kCastPairs) {
    if (pair.from == from && pair.to == to) return pair.roundings;
  }
  return {};
}

bool fixpipe_converts(DType from, DType to) { return from == F32 ? is_float(to) : from == I32 && to == I32; }

std::string_view name_of(Rounding rounding) { return kRoundings[static_cast<int>(rounding)]; }

}  // namespace jumar
