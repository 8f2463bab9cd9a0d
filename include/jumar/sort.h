/// Sorting. A record is 8 bytes: a score, and its index in the last 4.
#pragma once

#include "jumar/tensor.h"

extern "C" {
/// MrgSort of the four `lists`. One that `suspends` stops when a list runs out. The core keeps what it took of each.
void jumar_merge(const void* site, const jumar::abi::Operand* dst, const jumar::abi::Operand* lists,
                 const int64_t* lengths, int64_t valid_bits, int64_t repeats, bool suspends);
/// Merges `runs` sorted runs of 32 records in `records` into one, through `work`.
void jumar_merge_runs(const void* site, const jumar::abi::Operand* records, const jumar::abi::Operand* work,
                      int64_t runs);
void jumar_extract(const void* site, const jumar::abi::Operand* scores, const jumar::abi::Operand* indices,
                   const jumar::abi::Operand* records, int64_t runs);
}

namespace AscendC {

template <typename T>
JUMAR_CALL void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<uint32_t>& src1,
                       int32_t repeatTime) {
  abi::issue(JUMAR_SITE, jumar::Op::Sort32, {dst, src0, src1}, {{jumar::vec::kRepeat, repeatTime}});
}

template <typename T>
struct MrgSortSrcList {
  MrgSortSrcList() = default;
  JUMAR_INLINE MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second, const LocalTensor<T>& third,
                              const LocalTensor<T>& fourth)
      : src1(first), src2(second), src3(third), src4(fourth) {}

  LocalTensor<T> src1, src2, src3, src4;
};

struct MrgSort4Info {
  MrgSort4Info() = default;
  JUMAR_INLINE MrgSort4Info(const uint16_t lengths[4], bool suspend, int64_t valid, int64_t repeats)
      : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
        ifExhaustedSuspension(suspend),
        validBit(valid),
        repeatTimes(repeats) {}

  int64_t elementLengths[4] = {};
  bool ifExhaustedSuspension = false;
  int64_t validBit = 0, repeatTimes = 1;
};

template <typename T>
JUMAR_CALL void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& params) {
  const abi::Operand lists[] = {src.src1, src.src2, src.src3, src.src4};
  jumar_merge(JUMAR_SITE, &dst, lists, params.elementLengths, params.validBit, params.repeatTimes,
              params.ifExhaustedSuspension);
}

JUMAR_INLINE void GetMrgSortResult(uint16_t& list1, uint16_t& list2, uint16_t& list3, uint16_t& list4) {
  const uint16_t* merged = jumar_core()->merged;
  list1 = merged[0], list2 = merged[1], list3 = merged[2], list4 = merged[3];
}

template <typename T, bool isExhaustedSuspension = false>
JUMAR_CALL void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& sortList,
                        const uint16_t elementCountList[4], uint32_t sortedNum[4], uint16_t validBit,
                        int32_t repeatTime) {
  JUMAR_COMPOSED;
  MrgSort(dst, sortList, MrgSort4Info(elementCountList, isExhaustedSuspension, validBit, repeatTime));
  for (int i = 0; isExhaustedSuspension && i < 4; ++i) sortedNum[i] = jumar_core()->merged[i];
}

/// This chip sorts scores as they are.
template <typename T>
JUMAR_INLINE void Concat(LocalTensor<T>& concat, const LocalTensor<T>& src, const LocalTensor<T>& /*tmp*/,
                         int32_t /*repeatTime*/) {
  concat = src;
}

template <typename T, bool isFullSort>
JUMAR_CALL void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& concat, const LocalTensor<uint32_t>& index,
                     const LocalTensor<T>& tmp, int32_t repeatTime) {
  JUMAR_COMPOSED;
  Sort32(dst, concat, index, repeatTime);
  if (isFullSort) jumar_merge_runs(nullptr, &dst, &tmp, repeatTime);
}

template <typename T>
JUMAR_CALL void Extract(const LocalTensor<T>& dstValue, const LocalTensor<uint32_t>& dstIndex,
                        const LocalTensor<T>& sorted, int32_t repeatTime) {
  jumar_extract(JUMAR_SITE, &dstValue, &dstIndex, &sorted, repeatTime);
}

// The sorts of earlier chips. Operators keep them in branches that this one never takes.
#define JUMAR_OF_EARLIER_CHIPS(name)                                                \
  template <typename T, typename... Rest>                                           \
  JUMAR_CALL void name(const LocalTensor<T>& /*dst*/, const Rest&... /*rest*/) {    \
    jumar_fail(JUMAR_SITE, "unknown-api", #name " does not exist on the A2 and A3", \
               "use Sort32, MrgSort and Extract");                                  \
  }
JUMAR_OF_EARLIER_CHIPS(ProposalConcat)
JUMAR_OF_EARLIER_CHIPS(ProposalExtract)
JUMAR_OF_EARLIER_CHIPS(RpSort16)
JUMAR_OF_EARLIER_CHIPS(MrgSort4)
#undef JUMAR_OF_EARLIER_CHIPS

/// Both give the elements of T that so many records take.
template <typename T>
JUMAR_INLINE uint32_t GetSortLen(uint32_t elemCount) {
  return elemCount * (8 / sizeof(T));
}
template <typename T>
JUMAR_INLINE uint32_t GetSortOffset(uint32_t elemOffset) {
  return GetSortLen<T>(elemOffset);
}

}  // namespace AscendC
