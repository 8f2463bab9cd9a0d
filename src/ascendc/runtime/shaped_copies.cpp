/// The other side of include/jumar/copy_shaped.h.
#include "ascendc/runtime/shaped_copies.h"

#include <algorithm>
#include <vector>

#include "isa/machine.h"
#include "jumar/copy_shaped.h"

using namespace jumar;
using abi::advanced;
using AscendC::SliceInfo;

namespace {

constexpr int64_t kMostBursts = 4095;
/// Each row takes a block of UB, which has fewer.
constexpr size_t kMostRows = 1 << 13;

/// The elements at which the slice's rows start.
std::vector<int64_t> rows_of(const void* site, const abi::Place& tensor, const SliceInfo* axes, uint32_t rank) {
  std::vector<int64_t> rows = {axes[0].startIndex};
  int64_t pitch = 1;
  for (uint32_t axis = 1; axis < rank; ++axis) {
    pitch *= axes[0].shapeValue != 0 ? axes[axis - 1].shapeValue : tensor.shape_info.shape[axis - 1];
    std::vector<int64_t> all;
    for (int64_t index = axes[axis].startIndex; index <= axes[axis].endIndex; index += int64_t{1} + axes[axis].stride) {
      for (const int64_t row : rows) all.push_back(row + index * pitch);
      if (all.size() > kMostRows) jumar_fail(site, "out-of-bounds", "this slice has more rows than UB holds", nullptr);
    }
    rows = std::move(all);
  }
  return rows;
}

}  // namespace

void jumar_copy_slices(const void* site, const abi::Place* dst, const abi::Place* src, const SliceInfo* dst_axes,
                       const SliceInfo* src_axes, uint32_t rank) {
  if (rank < 1 || rank > AscendC::K_MAX_DIM) jumar_fail(site, "field-range", "a slice has 1 to 8 axes", nullptr);
  const std::vector<int64_t> to = rows_of(site, *dst, dst_axes, rank);
  const std::vector<int64_t> from = rows_of(site, *src, src_axes, rank);
  if (to.size() != from.size()) {
    jumar_fail(site, "bad-argument", "the two slices of this DataCopy have different numbers of rows", nullptr);
  }
  const int64_t size = abi::bytes_of(src->type);
  const int64_t bytes = int64_t{src_axes->burstLen} * kBlockBytes;
  if (bytes == 0) return;
  const int64_t span = int64_t{src_axes->endIndex} - src_axes->startIndex + 1 + src_axes->stride;
  const bool is_inbound = src->memory == abi::Memory::GM;
  const abi::Bursts bursts{span / (bytes / size + src_axes->stride),
                           bytes,
                           {src_axes->stride * size / (is_inbound ? 1 : kBlockBytes)},
                           {dst_axes->stride * size / (is_inbound ? kBlockBytes : 1)}};
  for (size_t row = 0; row < from.size(); ++row) {
    abi::copy_bursts(site, is_inbound ? Op::DataCopyPadIn : Op::DataCopyPadOut, advanced(*dst, to[row]),
                     advanced(*src, from[row]), bursts);
  }
}

void jumar::ascendc::copy_to_strips(const void* site, const abi::Operand& dst, const abi::Operand& src,
                                    const AscendC::Nd2NzParams& params) {
  if (params.ndNum > 1 || params.dstNzNStride > 1) {
    jumar_not_implemented(site, "DataCopy with Nd2NzParams into UB of several matrices, or with gaps between rows");
  }
  const int64_t size = abi::bytes_of(src.type);
  if (size != 1 && size != 2)
    jumar_not_implemented(site, "DataCopy with Nd2NzParams into UB of other than 8 or 16 bits");
  const int64_t width = kBlockBytes / size;
  for (int64_t column = 0; column < params.dValue && params.ndNum > 0; column += width) {
    const int64_t bytes = std::min(params.dValue - column, width) * size;
    for (int64_t row = 0; row < params.nValue; row += kMostBursts) {
      abi::copy_bursts(site, Op::DataCopyPadIn, advanced(dst, column * params.dstNzC0Stride + row * width),
                       advanced(src, row * params.srcDValue + column),
                       {std::min(params.nValue - row, kMostBursts), bytes, {params.srcDValue * size - bytes}, {0}});
    }
  }
}

void jumar_copy_to_rows(const void* site, const abi::Operand* dst, const abi::Operand* src,
                        const AscendC::Nz2NdParamsFull* params) {
  const int64_t size = abi::bytes_of(src->type);
  for (int64_t matrix = 0; matrix < params->ndNum; ++matrix) {
    for (int64_t column = 0; column < params->dValue; column += kFractalRows) {
      const int64_t columns = std::min<int64_t>(params->dValue - column, kFractalRows);
      const int64_t unused_blocks = (kFractalRows - columns) * size / kBlockBytes;
      for (int64_t row = 0; row < params->nValue; row += kMostBursts) {
        const int64_t to = matrix * params->dstNdMatrixStride + row * params->dstDStride + column;
        const int64_t from =
            (matrix * params->srcNdMatrixStride * kFractalRows + row) * kFractalRows + column * params->srcNStride;
        abi::copy_bursts(site, Op::DataCopyPadOut, advanced(*dst, to), advanced(*src, from),
                         {std::min(params->nValue - row, kMostBursts),
                          columns * size,
                          {unused_blocks},
                          {(params->dstDStride - columns) * size}});
      }
    }
  }
}
