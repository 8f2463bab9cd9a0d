/// The instruction set. An instruction is one call of Ascend C's basic API, with that call's own fields and units.
/// isa/table.h says what each one takes; the namespaces below name its fields.
#pragma once

#include <cstdint>

namespace jumar {

// clang-format off
enum class Op : uint8_t {
  // Vector, lane by lane.
  Add, Sub, Mul, Div, Max, Min, And, Or, MulAddDst, FusedMulAdd, FusedMulAddRelu, AddRelu, SubRelu,
  Adds, Muls, Maxs, Mins, LeakyRelu, Axpy, ShiftLeft, ShiftRight,
  Exp, Ln, Sqrt, Rsqrt, Reciprocal, Abs, Relu, Not,
  Duplicate, CreateVecIndex, Copy, Cast, Compare, CompareScalar, Select, SelectScalar,
  // Vector, across lanes.
  WholeReduceSum, WholeReduceMax, WholeReduceMin, BlockReduceSum, BlockReduceMax, BlockReduceMin, PairReduceSum,
  Brcb, Gather, Gatherb, GatherMask, GatherMaskBits, Transpose, TransDataTo5HD, Sort32, MrgSort,
  // Transfers and the cube.
  DataCopy, DataCopyPadIn, DataCopyPadOut, Nd2Nz, InitConstValue, LoadData, LoadDataWithTranspose, LoadData3D,
  LoadTable, Mmad, MmadBias, Fixpipe, FixpipeScaled,
  // The scalar unit.
  GetValue, SetValue, CleanDataCache, SetAtomic, SetDeqScale,
  // Synchronisation.
  SetFlag, WaitFlag, PipeBarrier, CrossCoreSetFlag, CrossCoreWaitFlag, SyncAll,
};
// clang-format on
inline constexpr int kOpCount = static_cast<int>(Op::SyncAll) + 1;

inline constexpr int kMaxOperands = 5;
inline constexpr int kMaxFields = 12;

/// Which overload of a vector call. Count: `mask` elements, contiguous; repeat and strides are unused. Lanes: the first
/// `mask` lanes of each repeat. Bits: one bit per lane in `mask` and `mask_high`.
enum class MaskMode : uint8_t { Count, Lanes, Bits };
enum class CompareMode : uint8_t { LT, GT, EQ, LE, GE, NE };
/// Of Select: one repeat's mask bits serve every repeat, or bits are consumed as lanes go by (SelectScalar always
/// does).
enum class SelectMode : uint8_t { ReuseMask, ConsumeMask };
enum class ReduceOrder : uint8_t { OnlyValue, ValueIndex, IndexValue, OnlyIndex };
enum class AtomicMode : uint8_t { None, Add, Max, Min };
/// Of Mmad and Fixpipe, as Ascend C numbers it. With `Keep` or `Pass`, each waits until the other has passed it the L0C
/// bytes that it touches; with `Pass`, it hands them on afterwards.
enum class UnitFlag : uint8_t { Off = 0, Keep = 2, Pass = 3 };
/// How Mmad rounds float32 inputs to HF32.
enum class Hf32 : uint8_t { Off, TiesToEven, TiesAway };
/// What Fixpipe writes: rows, fractals (NZ), or float32 fractals of 8 columns.
enum class ResultLayout : uint8_t { Rows, Fractals, SplitFractals };
/// Who meets at a cross-core flag: all cores of one kind, a block's two vector cores, or its cube and vector cores.
enum class CrossCoreMode : uint8_t { SameKind, VectorPair, Block };

/// Fields of every vector instruction except MrgSort and TransDataTo5HD. Strides are in blocks, start to start; a
/// reduction's `dst_repeat` is in units of one repeat's results. `src0` and `src1` are the data sources, not Select's
/// mask. `scalar` is also CreateVecIndex's first value and Gather's base address. `mode` is a Rounding, CompareMode,
/// SelectMode, ReduceOrder or GatherMask pattern. Brcb, Gatherb, GatherMask and Sort32 run `repeat` whole repeats
/// whatever the mask, though a GatherMask whose `scalar` is not 0 takes that many elements in each. GatherMaskBits is
/// GatherMask with a tensor for its pattern, which moves on by `src1_repeat`. A WholeReduceSum whose `mode` is 1 adds
/// its repeats' sums, in order, into one element. Transpose has no fields at all.
namespace vec {
enum Field : uint8_t {
  kMaskMode,
  kMask,
  kMaskHigh,
  kRepeat,
  kDstBlock,
  kDstRepeat,
  kSrc0Block,
  kSrc0Repeat,
  kSrc1Block,
  kSrc1Repeat,
  kScalar,
  kMode
};
}
/// MrgSort: the first `ways` sources are merged, each of `length` 8-byte records.
namespace merge {
enum Field : uint8_t { kLength0, kLength1, kLength2, kLength3, kWays, kRepeat };
}
/// TransDataTo5HD. Each list has 16 places, in blocks from its operand's address: 16 bits each, four to a field from
/// `kDstList` and `kSrcList` on, lowest first. Strides are in blocks. Bits 0 and 1 of `high_halves` are for `dst` and
/// `src`.
namespace lists {
enum Field : uint8_t { kDstRepeat, kSrcRepeat, kHighHalves, kRepeat, kDstList, kSrcList = kDstList + 4 };
}
/// DataCopy, DataCopyPad and LoadTable. Gaps run from the end of one burst to the start of the next. DataCopy counts
/// length and gaps in blocks; with `elements` >= 0 it is the count overload and the other fields are unused.
/// DataCopyPad counts its length and the GM gap in bytes, the UB gap in blocks and the pads in elements. LoadTable,
/// from L1 to BT or FB, counts its length at the source and `dst_gap` in that memory's alignment.
namespace dma {
enum Field : uint8_t {
  kBursts,
  kLength,
  kSrcGap,
  kDstGap,
  kElements,
  kIsPad = kElements,
  kLeftPad,
  kRightPad,
  kPadValue
};
}
namespace nd2nz {
enum Field : uint8_t {
  kMatrices,
  kRows,
  kColumns,
  kSrcMatrixStride,
  kSrcRowStride,
  kDstC0Stride,
  kDstRowStride,
  kDstMatrixStride
};
}
/// InitConstValue: `length` and `gap` are in blocks for L1 and in fractals for L0A and L0B.
namespace fill {
enum Field : uint8_t { kRepeat, kLength, kGap, kValue };
}
/// LoadData (2-D) and LoadDataWithTranspose. With `nibbles`, here and in Mmad, each int8 holds two int4 elements.
namespace load {
enum Field : uint8_t { kStartIndex, kRepeat, kSrcStride, kDstGap, kTranspose, kDstFractalGap = kTranspose, kNibbles };
}
/// LoadData (3-D): a part of the matrix that has a row for each place of a filter on a feature map. `pads` and `filter`
/// have a byte for each number, lowest first: left, right, top, bottom; and stride, size, dilation, each as width then
/// height. Source addresses wrap at `boundary` unless it is 0.
namespace patches {
enum Field : uint8_t {
  kHeight,
  kWidth,
  kChannels,
  kPads,
  kFilter,
  kFirstRow,
  kFirstColumn,
  kRows,
  kColumns,
  kTranspose,
  kPadValue,
  kBoundary
};
}
/// MmadBias starts from a row in BT, and has no `init`.
namespace mmad {
enum Field : uint8_t { kM, kN, kK, kInit, kAlignK, kUnitFlag, kNibbles, kHf32 };
}
/// The quantisation mode follows from the operands' dtypes. `scale` is Ascend C's `deqScalar`; FixpipeScaled reads one
/// for each column from FB instead. `dst_stride` is in elements for rows and in blocks for fractals. Only rows come as
/// several matrices, whose strides are in fractals at the source and elements at the destination.
namespace fixpipe {
enum Field : uint8_t {
  kColumns,
  kRows,
  kSrcStride,
  kDstStride,
  kRelu,
  kUnitFlag,
  kLayout,
  kMatrices,
  kSrcMatrixStride,
  kDstMatrixStride,
  kScale
};
}
/// SetValue and SetDeqScale.
namespace scalar {
enum Field : uint8_t { kValue };
}
namespace atomic {
enum Field : uint8_t { kMode, kDType };
}
/// SetFlag and WaitFlag.
namespace flag {
enum Field : uint8_t { kFrom, kTo, kId };
}
namespace barrier {
enum Field : uint8_t { kPipe };
}
/// CrossCoreSetFlag; CrossCoreWaitFlag has only the id.
namespace cross {
enum Field : uint8_t { kId, kPipe, kMode };
}
namespace sync_all {
enum Field : uint8_t { kVectorOnly };
}

}  // namespace jumar
