/// The cube's calls, which between them use the registers that earlier calls have set.
#include <algorithm>

#include "ascendc/runtime/run.h"
#include "ascendc/runtime/shaped_copies.h"
#include "jumar/cube.h"
#include "jumar/sync.h"
#include "support/arithmetic.h"
#include "support/text.h"

using namespace jumar;
using abi::Memory;
using abi::Type;

namespace {

/// The device takes two int4 elements as one int8.
abi::Operand packed(const abi::Operand& place) { return place.type == Type::I4 ? retyped(place, Type::I8) : place; }

struct Quantization {
  const char* name;
  Type from, to;  ///< I8 stands for U8 too.
  bool by_column;
};
/// In the order of QuantMode_t.
constexpr Quantization kQuantizations[] = {
    {"NoQuant", Type::F32, Type::F32, false},    {"F322F16", Type::F32, Type::F16, false},
    {"F322BF16", Type::F32, Type::BF16, false},  {"DEQF16", Type::I32, Type::F16, false},
    {"VDEQF16", Type::I32, Type::F16, true},     {"QF322B8_PRE", Type::F32, Type::I8, false},
    {"VQF322B8_PRE", Type::F32, Type::I8, true}, {"REQ8", Type::I32, Type::I8, false},
    {"VREQ8", Type::I32, Type::I8, true},
};

/// The device goes by the operands' types alone, so a mode that disagrees with them would pass unseen.
const Quantization& checked(const void* site, QuantMode_t mode, const abi::Operand& dst, const abi::Operand& src) {
  if (static_cast<size_t>(mode) >= std::size(kQuantizations)) {
    jumar_fail(site, "field-range", "`quantPre` is none of QuantMode_t's values", "set it");
  }
  const Quantization& given = kQuantizations[mode];
  const auto fits = [&](const Quantization& one) {
    if (&one == kQuantizations) return dst.type == src.type;
    return one.from == src.type && one.to == (dst.type == Type::U8 ? Type::I8 : dst.type);
  };
  const Quantization* wanted = std::ranges::find_if(kQuantizations, fits);
  if (fits(given) || wanted == std::end(kQuantizations)) return given;
  const std::string message = cat("a result of ", static_cast<DType>(src.type), " is stored as ",
                                  static_cast<DType>(dst.type), ", but `quantPre` is ", given.name);
  jumar_fail(site, "unsupported-dtype", message.c_str(), cat("set it to QuantMode_t::", wanted->name).c_str());
}

ResultLayout layout_of(const abi::Operand& dst, bool as_rows, bool splits) {
  if (dst.memory == Memory::L1) return ResultLayout::Fractals;
  return as_rows ? ResultLayout::Rows : splits ? ResultLayout::SplitFractals : ResultLayout::Fractals;
}

/// Only the sizes, the strides, the ReLU and the unit flag come from `params`.
void store_result(const void* site, const abi::Operand& dst, const abi::Operand& src,
                  const AscendC::FixpipeParamsV220& params, ResultLayout layout, bool by_column) {
  using namespace fixpipe;
  const abi::CubeRegisters& held = jumar_core()->cube_registers;
  const bool several = layout == ResultLayout::Rows && held.matrices.count > 1;
  const abi::Fields fields = {{kColumns, params.nSize},
                              {kRows, params.mSize},
                              {kSrcStride, params.srcStride},
                              {kDstStride, params.dstStride},
                              {kRelu, params.reluEn},
                              {kUnitFlag, params.unitFlag},
                              {kLayout, static_cast<int64_t>(layout)},
                              {kMatrices, layout == ResultLayout::Rows ? held.matrices.count : 1},
                              {kSrcMatrixStride, several ? held.matrices.src_stride : 0},
                              {kDstMatrixStride, several ? held.matrices.dst_stride : 0},
                              {kScale, static_cast<int64_t>(held.scale)}};
  if (by_column) {
    abi::issue(site, Op::FixpipeScaled, {dst, src, retyped(held.scales, Type::U64)}, fields);
  } else {
    abi::issue(site, Op::Fixpipe, {dst, src}, fields);
  }
}

/// The scales go through FB, which holds those of 256 columns.
void store_by_column(const void* site, abi::Operand dst, abi::Operand src, abi::Operand scales,
                     const AscendC::FixpipeParamsV220& params, ResultLayout layout) {
  const abi::ComposedCall composed(site);
  const int64_t piece = params.nSize <= 256 ? 256 : 128;
  const int64_t strips = piece / std::max<int64_t>(kFractalRows, kBlockBytes / abi::bytes_of(dst.type));
  const abi::Operand table = jumar_core()->cube_registers.scales = {Memory::FB, Type::U64};
  AscendC::FixpipeParamsV220 part = params;
  for (int64_t done = 0; done < params.nSize; done += piece) {
    part.nSize = std::min(piece, params.nSize - done);
    const int64_t length = ceil_div(abi::bytes_of(Type::U64, part.nSize), buffer_alignment(Mem::FB));
    abi::pipe_barrier(site, PIPE_FIX);
    abi::copy_bursts(site, Op::LoadTable, table, advanced(scales, done), {1, length, {0}, {0}});
    abi::pipe_barrier(site, PIPE_FIX);
    store_result(site, dst, src, part, layout, true);
    src = advanced(src, piece * params.srcStride);
    dst.address +=
        layout == ResultLayout::Rows ? abi::bytes_of(dst.type, piece) : strips * params.dstStride * kBlockBytes;
  }
}

}  // namespace

void jumar_nd2nz(const void* site, const abi::Operand* dst, const abi::Operand* src,
                 const AscendC::Nd2NzParams* params) {
  using namespace nd2nz;
  if (dst->memory == Memory::UB) return ascendc::copy_to_strips(site, *dst, *src, *params);
  const bool several = params->ndNum > 1;  // else kernels pass anything for the strides between matrices
  abi::issue(site, Op::Nd2Nz, {packed(*dst), packed(*src)},
             {{kMatrices, params->ndNum},
              {kRows, params->nValue},
              {kColumns, params->dValue},
              {kSrcMatrixStride, several ? params->srcNdMatrixStride : 0},
              {kSrcRowStride, params->srcDValue},
              {kDstC0Stride, params->dstNzC0Stride},
              {kDstRowStride, params->dstNzNStride},
              {kDstMatrixStride, several ? params->dstNzMatrixStride : 0}});
}

void jumar_load(const void* site, const abi::Operand* dst, const abi::Operand* src,
                const AscendC::LoadData2DParams* params) {
  using namespace load;
  // The vendor's call passes the mode on only from GM to L1, and never transposes int4.
  if (params->addrMode != 0 && dst->memory == Memory::L1) {
    jumar_not_implemented(site, "LoadData with descending addresses");
  }
  abi::issue(site, Op::LoadData, {packed(*dst), packed(*src)},
             {{kStartIndex, params->startIndex},
              {kRepeat, params->repeatTimes},
              {kSrcStride, params->srcStride},
              {kDstGap, params->dstGap},
              {kTranspose, params->ifTranspose && src->type != Type::I4}});
}

void jumar_load_transposed(const void* site, const abi::Operand* dst, const abi::Operand* src,
                           const AscendC::LoadData2dTransposeParams* params) {
  using namespace load;
  abi::issue(site, Op::LoadDataWithTranspose, {packed(*dst), packed(*src)},
             {{kStartIndex, params->startIndex},
              {kRepeat, params->repeatTimes},
              {kSrcStride, params->srcStride},
              {kDstGap, params->dstGap},
              {kDstFractalGap, params->dstFracGap},
              {kNibbles, src->type == Type::I4}});
}

void jumar_load_patches(const void* site, const abi::Operand* dst, const abi::Operand* src,
                        const abi::Patches* params) {
  using namespace patches;
  const abi::CubeRegisters& held = jumar_core()->cube_registers;
  if (held.load_repeats == 0) return;
  if (held.load_repeats > 1) jumar_not_implemented(site, "a 3-D LoadData that SetLoadDataRepeat repeats");
  if (params->filterSizeW || params->filterSizeH) jumar_not_implemented(site, "filters of more than 255 taps a side");
  int64_t filter = 0;
  for (const int64_t number : {params->dilationFilterH, params->dilationFilterW, params->filterH, params->filterW,
                               params->strideH, params->strideW}) {
    if (number < 0 || number > UINT8_MAX) {
      jumar_fail(site, "field-range", "a filter's strides, sizes and dilations hold 0 to 255", nullptr);
    }
    filter = filter << 8 | number;
  }
  const abi::CubeRegisters::Map& map = held.maps[params->fMatrixCtrl];
  const int per_element = src->type == Type::I4 ? 2 : 1;
  const uint64_t element = UINT64_MAX >> (64 - 8 * abi::bytes_of(packed(*src).type));
  abi::issue(site, Op::LoadData3D, {packed(*dst), packed(*src)},
             {{kHeight, map.height},
              {kWidth, map.width},
              {kChannels, params->channelSize / per_element},
              {kPads, map.pads},
              {kFilter, filter},
              {kFirstRow, params->mStartPt},
              {kFirstColumn, params->kStartPt / per_element},
              {kRows, params->mExtension},
              {kColumns, ceil_div(params->kExtension, per_element)},
              {kTranspose, params->enTranspose},
              {kPadValue, static_cast<int64_t>(held.pad_value * (per_element == 2 ? 0x11 : 1) & element)},
              {kBoundary, held.boundary}});
}

void jumar_load_packed_patches(const void* site, const abi::Operand* dst, const abi::Operand* src,
                               const AscendC::LoadData3DParamsV2Pro* params) {
  const auto extent = [&](int index) { return static_cast<uint16_t>(params->extConfig >> 16 * index); };
  const auto filter = [&](int index) { return static_cast<uint8_t>(params->filterConfig >> 8 * index); };
  const abi::Patches unpacked{.channelSize = params->channelSize,
                              .kExtension = extent(0),
                              .mExtension = extent(1),
                              .kStartPt = extent(2),
                              .mStartPt = extent(3),
                              .strideW = filter(0),
                              .strideH = filter(1),
                              .filterW = filter(2),
                              .filterH = filter(3),
                              .dilationFilterW = filter(4),
                              .dilationFilterH = filter(5),
                              .enTranspose = params->enTranspose,
                              .filterSizeW = params->filterSizeW,
                              .filterSizeH = params->filterSizeH,
                              .fMatrixCtrl = params->fMatrixCtrl};
  jumar_load_patches(site, dst, src, &unpacked);
}

void jumar_mmad(const void* site, const abi::Operand* dst, const abi::Operand* a, const abi::Operand* b,
                const abi::Operand* bias, const AscendC::MmadParams* params) {
  using namespace mmad;
  const abi::CubeRegisters& held = jumar_core()->cube_registers;
  const Hf32 hf32 = !held.hf32 || a->type != Type::F32 ? Hf32::Off : held.ties_away ? Hf32::TiesAway : Hf32::TiesToEven;
  const bool from_zero = params->cmatrixInitVal && (bias != nullptr || !params->isBias);
  const abi::Fields fields = {{kM, params->m},
                              {kN, params->n},
                              {kK, params->k},
                              {kInit, from_zero},
                              {kAlignK, params->kDirectionAlign},
                              {kUnitFlag, params->unitFlag},
                              {kNibbles, a->type == Type::I4},
                              {kHf32, static_cast<int64_t>(hf32)}};
  if (from_zero || (bias != nullptr ? bias->memory == Memory::L0C : !params->cmatrixSource)) {
    if (!from_zero && bias != nullptr && bias->address != dst->address) {
      jumar_not_implemented(site, "Mmad that starts from another place in L0C");
    }
    abi::issue(site, Op::Mmad, {*dst, packed(*a), packed(*b)}, fields);
  } else {
    const abi::Operand table = retyped(bias != nullptr ? *bias : abi::Operand{Memory::BT}, dst->type);
    abi::issue(site, Op::MmadBias, {*dst, packed(*a), packed(*b), table}, fields);
  }
}

void jumar_fixpipe(const void* site, const abi::Operand* dst, const abi::Operand* src, const abi::Operand* scales,
                   const AscendC::FixpipeParamsV220* params, AscendC::CO2Layout format) {
  const Quantization& quantization = checked(site, params->quantPre, *dst, *src);
  if (quantization.by_column != (scales != nullptr)) {
    const std::string message = cat("Fixpipe with `quantPre` = ", quantization.name, " takes ",
                                    quantization.by_column ? "a" : "no", " tensor of scales");
    jumar_fail(site, "bad-argument", message.c_str(),
               "the modes that start with V take one, in L1, before the parameters");
  }
  if (format == AscendC::CO2Layout::COLUMN_MAJOR) {
    jumar_fail(site, "unknown-api", "the Atlas A2 and A3 have no column-major Fixpipe", "use CFG_ROW_MAJOR or CFG_NZ");
  }
  const ResultLayout layout = layout_of(*dst, format == AscendC::CO2Layout::ROW_MAJOR, params->isChannelSplit);
  abi::CubeRegisters& held = jumar_core()->cube_registers;
  if (layout == ResultLayout::Rows) held.matrices = {params->ndNum, params->srcNdStride, params->dstNdStride};
  if (scales != nullptr) return store_by_column(site, *dst, *src, *scales, *params, layout);
  if (params->quantPre >= DEQF16) held.scale = params->deqScalar;
  // Emitted code does not count on the barrier in the vendor's call, and is judged as its IR is.
  if (dst->memory == Memory::GM && ascendc::Run::current()->program.language() == device::Language::AscendC) {
    abi::pipe_barrier(site, PIPE_FIX);
  }
  store_result(site, *dst, *src, *params, layout, false);
}

void jumar_copy_result(const void* site, const abi::Operand* dst, const abi::Operand* src,
                       const AscendC::DataCopyCO12DstParams* params) {
  if (params->reluPre > 1 || params->clipReluPre != 0 || params->eltWiseOp != 0) {
    jumar_fail(site, "field-range", "the Atlas A2 and A3 apply nothing but a plain ReLU to a result",
               "set `reluPre` to 0 or 1, and `clipReluPre` and `eltWiseOp` to 0");
  }
  AscendC::FixpipeParamsV220 sizes(params->nSize, params->mSize, params->srcStride, params->dstStride,
                                   params->reluPre != 0);
  sizes.unitFlag = params->unitFlag;
  store_result(site, *dst, *src, sizes, layout_of(*dst, params->nz2ndEn, params->channelSplit),
               checked(site, params->quantPre, *dst, *src).by_column);
}
