/// The other side of include/jumar/vector_across.h.
#include <algorithm>
#include <bit>
#include <numeric>
#include <span>

#include "ascendc/runtime/run.h"
#include "jumar/copy.h"
#include "jumar/vector.h"
#include "jumar/vector_across.h"
#include "support/arithmetic.h"

using namespace jumar;
using namespace jumar::ascendc;
using abi::advanced;

namespace {

constexpr int kListLength = AscendC::NCHW_CONV_ADDR_LIST_SIZE;

uint64_t count_set_bits(const abi::Operand& bits, int64_t count) {
  const Call call(nullptr);
  const std::byte* bytes = call.run.core.expose(to_device(bits), ceil_div(count, 8), Access::Read);
  uint64_t set = 0;
  for (int64_t done = 0; bytes != nullptr && done < count; done += 8) {
    set += std::popcount(std::to_integer<unsigned>(bytes[done / 8]) & ((1U << std::min<int64_t>(count - done, 8)) - 1));
  }
  return set;
}

/// A list as the instruction takes it: its lowest place, and the blocks from there to each.
struct List {
  abi::Operand first;
  int64_t fields[kListLength / 4] = {};

  List(const void* site, std::span<const abi::Operand, kListLength> places)
      : first(std::ranges::min(places, {}, &abi::Operand::address)) {
    for (int i = 0; i < kListLength; ++i) {
      const uint64_t offset = places[i].address - first.address;
      if (offset % kBlockBytes != 0) {
        jumar_fail(site, "misaligned", "TransDataTo5HD needs every place in its lists aligned to 32 bytes",
                   "pad rows to whole blocks");
      }
      fields[i / 4] |= static_cast<int64_t>(std::min<uint64_t>(offset / kBlockBytes, 0xffff) << (i % 4 * 16));
      if (places[i].begin != first.begin) first.begin = first.end = 0;
    }
  }
};

/// Transposes a dense matrix of 16- or 32-bit elements by gathering each row of the result, with offsets in `work`.
/// Rows of the result that are no whole number of blocks are gathered several at a time.
void transpose_by_gathers(const abi::Operand& dst, const abi::Operand& src, const abi::Operand& work, int64_t rows,
                          int64_t columns) {
  const int64_t size = abi::bytes_of(src.type);
  const int64_t together = kBlockBytes / std::gcd(rows * size, kBlockBytes);
  // Either fits the scratch that the vendor asks for: 512 bytes for each channel, and more.
  const int64_t piece = together == 1 ? std::min<int64_t>(rows, 128) : std::min(together, columns) * rows;
  const abi::Operand offsets = retyped(work, abi::Type::U32);
  abi::hand_over(nullptr, abi::Pipe::V, abi::Pipe::S);
  for (int64_t i = 0; i < piece; ++i) {
    abi::set_value(nullptr, advanced(offsets, i), 0, (i % rows * columns + i / rows) * size);
  }
  abi::hand_over(nullptr, abi::Pipe::S, abi::Pipe::V);
  for (int64_t column = 0; column < columns; column += together) {
    const int64_t count = std::min(together, columns - column) * rows;
    for (int64_t done = 0; done < count; done += piece) {
      abi::issue_counted(nullptr, Op::Gather, {advanced(dst, column * rows + done), src, offsets},
                         std::min(piece, count - done), (done * columns + column) * size);
    }
  }
}

}  // namespace

void jumar_gather_mask(const void* site, const abi::Operand* dst, const abi::Operand* src, const abi::Operand* bits,
                       int pattern, const AscendC::GatherMaskParams* params) {
  const abi::MaskRegister mask = jumar_core()->mask;
  uint64_t& kept = jumar_core()->kept = 0;
  if (jumar_core()->cube || (mask.counter && mask.low == 0)) return;
  const int64_t elements = mask.counter ? mask.low : kRepeatBytes / std::max<int64_t>(abi::bytes_of(src->type), 1);
  const abi::Fields fields = {
      {vec::kRepeat, params->repeatTimes},          {vec::kSrc0Block, params->src0BlockStride},
      {vec::kSrc0Repeat, params->src0RepeatStride}, {vec::kSrc1Repeat, params->src1RepeatStride},
      {vec::kScalar, mask.counter ? elements : 0},  {vec::kMode, pattern - 1}};
  if (bits == nullptr) {
    abi::issue(site, Op::GatherMask, {*dst, *src}, fields);
    const int step = pattern <= 2 ? 2 : pattern <= 6 ? 4 : 1;
    const int first = pattern <= 2 ? pattern - 1 : pattern <= 6 ? pattern - 3 : 0;
    kept = params->repeatTimes * ceil_div(elements - first, step);
    return;
  }
  // Counted first, since the result may overwrite the bits.
  for (int64_t repeat = 0; repeat < std::min<int64_t>(params->repeatTimes, UINT16_MAX); ++repeat) {
    kept += count_set_bits(advanced(retyped(*bits, abi::Type::U8), repeat * params->src1RepeatStride * kBlockBytes),
                           elements);
  }
  abi::issue(site, Op::GatherMaskBits, {*dst, *src, *bits}, fields);
}

void jumar_transpose_lists(const void* site, const abi::Operand* places, const AscendC::TransDataTo5HDParams* params) {
  const std::span<const abi::Operand, 2 * kListLength> both(places, 2 * kListLength);
  const List dst(site, both.first<kListLength>());
  const List src(site, both.last<kListLength>());
  using namespace lists;
  abi::issue(site, Op::TransDataTo5HD, {dst.first, src.first},
             {{kDstRepeat, params->dstRepStride},
              {kSrcRepeat, params->srcRepStride},
              {kHighHalves, (params->dstHighHalf ? 1 : 0) | (params->srcHighHalf ? 2 : 0)},
              {kRepeat, params->repeatTimes},
              {kDstList, dst.fields[0]},
              {kDstList + 1, dst.fields[1]},
              {kDstList + 2, dst.fields[2]},
              {kDstList + 3, dst.fields[3]},
              {kSrcList, src.fields[0]},
              {kSrcList + 1, src.fields[1]},
              {kSrcList + 2, src.fields[2]},
              {kSrcList + 3, src.fields[3]}});
}

void jumar_transpose(const void* site, const abi::Operand* dst, const abi::Operand* src, const abi::Operand* work,
                     const AscendC::TransposeParamsExt* params) {
  using enum AscendC::TransposeType;
  const abi::ComposedCall composed(site);
  if (params->transposeType == TRANSPOSE_ND2ND_B16 && params->hSize == kFractalRows && params->wSize == kFractalRows) {
    abi::issue(site, Op::Transpose, {retyped(*dst, abi::Type::U16), retyped(*src, abi::Type::U16)});
    return;
  }
  const bool to_last = params->transposeType == TRANSPOSE_NCHW2NHWC;
  if (!to_last && params->transposeType != TRANSPOSE_NHWC2NCHW) {
    jumar_fail(site, "bad-argument", "this Transpose would do nothing",
               "it takes TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW, or TRANSPOSE_ND2ND_B16 of 16 by 16 elements");
  }
  const int64_t channels = params->cSize;
  const int64_t pixels = params->hSize * params->wSize;
  if (channels <= 0 || pixels <= 0) return;
  if (channels == 1) return abi::copy_elements(site, *dst, *src, params->nSize * pixels);
  if (abi::bytes_of(src->type) < 2) jumar_not_implemented(site, "a Transpose of channels of 8 bits");
  for (int64_t image = 0; image < params->nSize; ++image) {
    transpose_by_gathers(advanced(*dst, image * channels * pixels), advanced(*src, image * channels * pixels), *work,
                         to_last ? channels : pixels, to_last ? pixels : channels);
  }
}
