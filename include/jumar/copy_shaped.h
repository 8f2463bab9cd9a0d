/// Copies between GM and UB that the vendor's library makes of several transfers: slices, and changes of layout.
#pragma once

#include "jumar/copy.h"

namespace AscendC {

/// One axis of a slice, the innermost first. There, runs of `burstLen` blocks lie `stride` elements apart; on any other
/// axis `stride` indices are skipped after each. A `shapeValue` of 0 takes the extent from the tensor's ShapeInfo.
struct SliceInfo {
  SliceInfo() = default;
  JUMAR_INLINE constexpr SliceInfo(uint32_t start, uint32_t end, uint32_t gap, uint32_t blocks, uint32_t extent = 0)
      : startIndex(start), endIndex(end), stride(gap), burstLen(blocks), shapeValue(extent) {}

  uint32_t startIndex = 0, endIndex = 31, stride = 0, burstLen = 32, shapeValue = 0;
};

/// Source strides count fractals between matrices, and rows between strips of 16 columns.
struct Nz2NdParamsFull {
  JUMAR_INLINE constexpr Nz2NdParamsFull() : Nz2NdParamsFull(1, 0, 0, 1, 0, 0, 1) {}
  JUMAR_INLINE constexpr Nz2NdParamsFull(int64_t matrices, int64_t rows, int64_t columns, int64_t srcMatrix,
                                         int64_t srcStrip, int64_t dstRow, int64_t dstMatrix)
      : ndNum(matrices),
        nValue(rows),
        dValue(columns),
        srcNdMatrixStride(srcMatrix),
        srcNStride(srcStrip),
        dstDStride(dstRow),
        dstNdMatrixStride(dstMatrix) {}

  int64_t ndNum, nValue, dValue, srcNdMatrixStride, srcNStride, dstDStride, dstNdMatrixStride;
};

}  // namespace AscendC

extern "C" {
void jumar_copy_slices(const void* site, const jumar::abi::Place* dst, const jumar::abi::Place* src,
                       const AscendC::SliceInfo* dst_axes, const AscendC::SliceInfo* src_axes, uint32_t rank);
void jumar_copy_to_rows(const void* site, const jumar::abi::Operand* dst, const jumar::abi::Operand* src,
                        const AscendC::Nz2NdParamsFull* params);
}

namespace AscendC {

#define JUMAR_COPY_SLICES(Dst, Src)                                                              \
  template <typename T>                                                                          \
  JUMAR_CALL void DataCopy(const Dst<T>& dst, const Src<T>& src, const SliceInfo dstSliceInfo[], \
                           const SliceInfo srcSliceInfo[], uint32_t dimValue = 1) {              \
    jumar_copy_slices(JUMAR_SITE, &dst, &src, dstSliceInfo, srcSliceInfo, dimValue);             \
  }
JUMAR_COPY_SLICES(LocalTensor, GlobalTensor)
JUMAR_COPY_SLICES(GlobalTensor, LocalTensor)
#undef JUMAR_COPY_SLICES

template <typename T>
JUMAR_CALL void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Nz2NdParamsFull& params) {
  jumar_copy_to_rows(JUMAR_SITE, &dst, &src, &params);
}

}  // namespace AscendC
