/// The compiler's own lower-case functions, which the basic API is made of. Their operands are raw pointers, so only
/// the end of a memory bounds them, and vector ones run under the mask that the core holds.
#pragma once

#include "jumar/cast.h"
#include "jumar/copy.h"
#include "jumar/reduce.h"
#include "jumar/scalar.h"
#include "jumar/sync.h"
#include "jumar/system.h"
#include "jumar/vector_across.h"

namespace jumar::abi {

template <typename T>
JUMAR_INLINE Operand raw(const T* pointer, Memory memory = Memory::UB) {
  return {memory, kTypeOf<T>, static_cast<uint32_t>(reinterpret_cast<uintptr_t>(pointer)), 0, 0, false, 0};
}
JUMAR_INLINE Operand raw_bytes(const void* pointer) { return raw(static_cast<const uint8_t*>(pointer)); }
JUMAR_INLINE Operand global_bytes(const void* pointer) { return global_operand(static_cast<const uint8_t*>(pointer)); }

/// The chip takes a destination's block stride of 0 as 1.
JUMAR_INLINE void issue_raw(const void* site, Op op, Operands operands, int64_t repeats, Strides strides,
                            int64_t scalar = 0, int64_t mode = 0) {
  if (strides.dst_block == 0) strides.dst_block = 1;
  issue_repeated(site, op, operands, false, Mask(0), repeats, strides, scalar, mode);
}

}  // namespace jumar::abi

// The core.

JUMAR_INLINE int64_t get_block_idx() { return jumar_core()->block; }
JUMAR_INLINE int64_t get_block_num() { return jumar_core()->blocks; }
JUMAR_INLINE int64_t get_subblockid() { return jumar_core()->subblock; }
JUMAR_INLINE int64_t get_subblockdim() { return jumar_core()->subblocks; }

namespace jumar::abi {
/// A variable that each core sees its own value in.
template <int64_t (*read)()>
struct CoreVariable {
  JUMAR_INLINE operator int64_t() const { return read(); }
};
}  // namespace jumar::abi
inline constexpr jumar::abi::CoreVariable<get_block_idx> block_idx;
inline constexpr jumar::abi::CoreVariable<get_block_num> block_num;

JUMAR_INLINE int64_t sff0(uint64_t bits) { return jumar::abi::first_set(~bits); }
JUMAR_INLINE int64_t sff1(uint64_t bits) { return jumar::abi::first_set(bits); }
JUMAR_INLINE uint64_t sbitset0(uint64_t bits, int64_t index) { return bits & ~(uint64_t{1} << index); }
JUMAR_INLINE uint64_t sbitset1(uint64_t bits, int64_t index) { return bits | uint64_t{1} << index; }
JUMAR_CALL void trap() { jumar_fail(JUMAR_SITE, "crash", "the kernel called trap", nullptr); }

// Ordering.

JUMAR_CALL void set_flag(pipe_t from, pipe_t to, int64_t id) {
  jumar::abi::pipe_flag(JUMAR_SITE, jumar::Op::SetFlag, from, to, id);
}
JUMAR_CALL void wait_flag(pipe_t from, pipe_t to, int64_t id) {
  jumar::abi::pipe_flag(JUMAR_SITE, jumar::Op::WaitFlag, from, to, id);
}
JUMAR_CALL void pipe_barrier(pipe_t pipe) { jumar::abi::pipe_barrier(JUMAR_SITE, pipe); }
/// `message` has the mode in bits 4 and 5, and the id in bits 8 to 11.
JUMAR_CALL void ffts_cross_core_sync(pipe_t pipe, uint64_t message) {
  jumar::abi::cross_set(JUMAR_SITE, message >> 4 & 3, pipe, message >> 8 & 15);
}
JUMAR_CALL void wait_flag_dev(int64_t id) { jumar::abi::cross_wait(JUMAR_SITE, id); }
JUMAR_INLINE void set_ffts_base_addr(uint64_t /*address*/) {}

enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum dcci_dst_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
JUMAR_CALL void dcci(const volatile void* /*address*/, uint64_t /*lines*/, uint64_t target = CACHELINE_OUT) {
  if (target != CACHELINE_UB) jumar::abi::issue(JUMAR_SITE, jumar::Op::CleanDataCache, {});
}

// Registers.

JUMAR_INLINE void set_mask_count() { AscendC::SetMaskCount(); }
JUMAR_INLINE void set_mask_norm() { AscendC::SetMaskNorm(); }
JUMAR_INLINE void set_vector_mask(uint64_t high, uint64_t low) { jumar::abi::set_mask_bits(high, low); }
JUMAR_INLINE void set_mov_pad_val(uint64_t bits) { jumar::abi::set_pad_value(bits); }
JUMAR_CALL void set_atomic_none() {
  jumar::abi::set_atomic(JUMAR_SITE, jumar::AtomicMode::None, jumar::abi::Type::F32);
}
JUMAR_CALL void set_deqscale(half scale) {
  JUMAR_COMPOSED;
  AscendC::SetDeqScale(scale);
}
JUMAR_CALL int64_t get_acc_val() { return jumar::abi::accumulated(JUMAR_SITE); }
JUMAR_CALL int64_t get_max_min_cnt() { return jumar_latest_extreme(JUMAR_SITE); }
JUMAR_CALL void set_cmpmask(const void* src) { jumar::abi::set_compare_mask(JUMAR_SITE, jumar::abi::raw_bytes(src)); }
JUMAR_CALL void get_cmpmask(void* dst) { jumar::abi::get_compare_mask(JUMAR_SITE, jumar::abi::raw_bytes(dst)); }

// Copies.

#define JUMAR_RAW_COPY(name, to, from)                                                                              \
  JUMAR_CALL void name(void* dst, const void* src, int64_t /*sid*/, int64_t bursts, int64_t length, int64_t srcGap, \
                       int64_t dstGap) {                                                                            \
    jumar::abi::copy_bursts(JUMAR_SITE, jumar::Op::DataCopy, jumar::abi::to(dst), jumar::abi::from(src),            \
                            {bursts, length, {srcGap}, {dstGap}});                                                  \
  }
JUMAR_RAW_COPY(copy_gm_to_ubuf, raw_bytes, global_bytes)
JUMAR_RAW_COPY(copy_ubuf_to_gm, global_bytes, raw_bytes)
JUMAR_RAW_COPY(copy_ubuf_to_ubuf, raw_bytes, raw_bytes)
#undef JUMAR_RAW_COPY

#define JUMAR_RAW_PADDED_COPIES(bits)                                                                                \
  JUMAR_CALL void copy_gm_to_ubuf_align_b##bits(void* dst, const void* src, int64_t /*sid*/, int64_t bursts,         \
                                                int64_t length, int64_t left, int64_t right, int64_t srcGap,         \
                                                int64_t dstGap) {                                                    \
    using namespace jumar::abi;                                                                                      \
    copy_padded(JUMAR_SITE, retyped(raw_bytes(dst), Type::U##bits), retyped(global_bytes(src), Type::U##bits),       \
                {bursts, length, {srcGap}, {dstGap}}, false, left, right, 0);                                        \
  }                                                                                                                  \
  JUMAR_CALL void copy_ubuf_to_gm_align_b##bits(void* dst, const void* src, int64_t /*sid*/, int64_t bursts,         \
                                                int64_t length, int64_t /*left*/, int64_t /*right*/, int64_t srcGap, \
                                                int64_t dstGap) {                                                    \
    using namespace jumar::abi;                                                                                      \
    copy_bursts(JUMAR_SITE, jumar::Op::DataCopyPadOut, retyped(global_bytes(dst), Type::U##bits),                    \
                retyped(raw_bytes(src), Type::U##bits), {bursts, length, {srcGap}, {dstGap}});                       \
  }
JUMAR_RAW_PADDED_COPIES(8)
JUMAR_RAW_PADDED_COPIES(16)
JUMAR_RAW_PADDED_COPIES(32)
#undef JUMAR_RAW_PADDED_COPIES

// Vector instructions.

#define JUMAR_RAW(op, ...) jumar::abi::issue_raw(JUMAR_SITE, jumar::Op::op, __VA_ARGS__)
#define JUMAR_AT(pointer) jumar::abi::raw(pointer)
#define JUMAR_ONE_SOURCE int64_t repeat, int64_t dstBlk, int64_t srcBlk, int64_t dstRep, int64_t srcRep
#define JUMAR_ONE_STRIDES \
  repeat, { dstBlk, dstRep, srcBlk, srcRep }
#define JUMAR_TWO_SOURCES \
  int64_t repeat, int64_t dstBlk, int64_t src0Blk, int64_t src1Blk, int64_t dstRep, int64_t src0Rep, int64_t src1Rep
#define JUMAR_TWO_STRIDES \
  repeat, { dstBlk, dstRep, src0Blk, src0Rep, src1Blk, src1Rep }

#define JUMAR_RAW_BINARY(name, op)                                                     \
  template <typename T>                                                                \
  JUMAR_CALL void name(T* dst, const T* src0, const T* src1, JUMAR_TWO_SOURCES) {      \
    JUMAR_RAW(op, {JUMAR_AT(dst), JUMAR_AT(src0), JUMAR_AT(src1)}, JUMAR_TWO_STRIDES); \
  }
JUMAR_RAW_BINARY(vadd, Add)
JUMAR_RAW_BINARY(vsub, Sub)
JUMAR_RAW_BINARY(vmul, Mul)
JUMAR_RAW_BINARY(vdiv, Div)
JUMAR_RAW_BINARY(vmax, Max)
JUMAR_RAW_BINARY(vmin, Min)
JUMAR_RAW_BINARY(vand, And)
JUMAR_RAW_BINARY(vor, Or)
JUMAR_RAW_BINARY(vmla, MulAddDst)
JUMAR_RAW_BINARY(vmadd, FusedMulAdd)
JUMAR_RAW_BINARY(vmaddrelu, FusedMulAddRelu)
JUMAR_RAW_BINARY(vaddrelu, AddRelu)
JUMAR_RAW_BINARY(vsubrelu, SubRelu)
#undef JUMAR_RAW_BINARY

#define JUMAR_RAW_UNARY(name, op)                                     \
  template <typename T>                                               \
  JUMAR_CALL void name(T* dst, const T* src, JUMAR_ONE_SOURCE) {      \
    JUMAR_RAW(op, {JUMAR_AT(dst), JUMAR_AT(src)}, JUMAR_ONE_STRIDES); \
  }
JUMAR_RAW_UNARY(vexp, Exp)
JUMAR_RAW_UNARY(vln, Ln)
JUMAR_RAW_UNARY(vsqrt, Sqrt)
JUMAR_RAW_UNARY(vrsqrt, Rsqrt)
JUMAR_RAW_UNARY(vrec, Reciprocal)
JUMAR_RAW_UNARY(vabs, Abs)
JUMAR_RAW_UNARY(vrelu, Relu)
JUMAR_RAW_UNARY(vnot, Not)
JUMAR_RAW_UNARY(vcopy, Copy)
#undef JUMAR_RAW_UNARY

#define JUMAR_RAW_WITH_SCALAR(name, op)                                                                            \
  template <typename T, typename S>                                                                                \
  JUMAR_CALL void name(T* dst, const T* src, S scalar, JUMAR_ONE_SOURCE) {                                         \
    JUMAR_RAW(op, {JUMAR_AT(dst), JUMAR_AT(src)}, JUMAR_ONE_STRIDES, jumar::abi::bits_of(static_cast<T>(scalar))); \
  }
JUMAR_RAW_WITH_SCALAR(vadds, Adds)
JUMAR_RAW_WITH_SCALAR(vmuls, Muls)
JUMAR_RAW_WITH_SCALAR(vmaxs, Maxs)
JUMAR_RAW_WITH_SCALAR(vmins, Mins)
JUMAR_RAW_WITH_SCALAR(vlrelu, LeakyRelu)
JUMAR_RAW_WITH_SCALAR(vaxpy, Axpy)
JUMAR_RAW_WITH_SCALAR(vshl, ShiftLeft)
#undef JUMAR_RAW_WITH_SCALAR

template <typename T, typename S>
JUMAR_CALL void vshr(T* dst, const T* src, S bits, JUMAR_ONE_SOURCE, bool rounds = false) {
  if (rounds && std::is_signed_v<T>) jumar_not_implemented(JUMAR_SITE, "a vshr that rounds");
  JUMAR_RAW(ShiftRight, {JUMAR_AT(dst), JUMAR_AT(src)}, JUMAR_ONE_STRIDES, bits);
}

template <typename T, typename S>
JUMAR_CALL void vector_dup(T* dst, S scalar, JUMAR_ONE_SOURCE) {
  JUMAR_RAW(Duplicate, {JUMAR_AT(dst)}, JUMAR_ONE_STRIDES, jumar::abi::bits_of(static_cast<T>(scalar)));
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define JUMAR_RAW_CAST(name, From, To, mode)                                                                           \
  JUMAR_CALL void vconv_##name(To* dst, const From* src, JUMAR_ONE_SOURCE) {                                           \
    JUMAR_RAW(Cast, {JUMAR_AT(dst), JUMAR_AT(src)}, JUMAR_ONE_STRIDES, 0, static_cast<int>(AscendC::RoundMode::mode)); \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define JUMAR_RAW_CASTS(name, From, To)         \
  JUMAR_RAW_CAST(name, From, To, CAST_NONE)     \
  JUMAR_RAW_CAST(name##r, From, To, CAST_RINT)  \
  JUMAR_RAW_CAST(name##f, From, To, CAST_FLOOR) \
  JUMAR_RAW_CAST(name##c, From, To, CAST_CEIL)  \
  JUMAR_RAW_CAST(name##a, From, To, CAST_ROUND) \
  JUMAR_RAW_CAST(name##z, From, To, CAST_TRUNC)
JUMAR_RAW_CASTS(f322f16, float, half)
JUMAR_RAW_CASTS(f322bf16, float, bfloat16_t)
JUMAR_RAW_CASTS(f322f32, float, float)
JUMAR_RAW_CASTS(f322s16, float, int16_t)
JUMAR_RAW_CASTS(f322s32, float, int32_t)
JUMAR_RAW_CASTS(f322s64, float, int64_t)
JUMAR_RAW_CASTS(f162s8, half, int8_t)
JUMAR_RAW_CASTS(f162u8, half, uint8_t)
JUMAR_RAW_CASTS(f162s16, half, int16_t)
JUMAR_RAW_CASTS(f162s32, half, int32_t)
JUMAR_RAW_CASTS(bf162s32, bfloat16_t, int32_t)
JUMAR_RAW_CASTS(s162f16, int16_t, half)
JUMAR_RAW_CASTS(s322f32, int32_t, float)
JUMAR_RAW_CASTS(s642f32, int64_t, float)
JUMAR_RAW_CAST(f322f16o, float, half, CAST_ODD)
JUMAR_RAW_CAST(f162f32, half, float, CAST_NONE)
JUMAR_RAW_CAST(bf162f32, bfloat16_t, float, CAST_NONE)
JUMAR_RAW_CAST(s82f16, int8_t, half, CAST_NONE)
JUMAR_RAW_CAST(u82f16, uint8_t, half, CAST_NONE)
JUMAR_RAW_CAST(s162f32, int16_t, float, CAST_NONE)
JUMAR_RAW_CAST(s322s16, int32_t, int16_t, CAST_NONE)
JUMAR_RAW_CAST(s322s64, int32_t, int64_t, CAST_NONE)
JUMAR_RAW_CAST(s642s32, int64_t, int32_t, CAST_NONE)
JUMAR_RAW_CAST(deq, int32_t, half, CAST_NONE)
#undef JUMAR_RAW_CASTS
#undef JUMAR_RAW_CAST

// Into the compare register, into UB, and into UB against a scalar.
#define JUMAR_RAW_COMPARES(suffix, mode)                                                                     \
  template <typename T>                                                                                      \
  JUMAR_CALL void vcmp_##suffix(const T* src0, const T* src1, JUMAR_TWO_SOURCES) {                           \
    JUMAR_RAW(Compare, {jumar::abi::kCompareRegister, JUMAR_AT(src0), JUMAR_AT(src1)}, JUMAR_TWO_STRIDES, 0, \
              static_cast<int>(AscendC::CMPMODE::mode));                                                     \
  }                                                                                                          \
  template <typename T>                                                                                      \
  JUMAR_CALL void vcmpv_##suffix(uint8_t* dst, const T* src0, const T* src1, JUMAR_TWO_SOURCES) {            \
    JUMAR_RAW(Compare, {JUMAR_AT(dst), JUMAR_AT(src0), JUMAR_AT(src1)}, JUMAR_TWO_STRIDES, 0,                \
              static_cast<int>(AscendC::CMPMODE::mode));                                                     \
  }                                                                                                          \
  template <typename T, typename S>                                                                          \
  JUMAR_CALL void vcmpvs_##suffix(uint8_t* dst, const T* src, S scalar, JUMAR_ONE_SOURCE) {                  \
    JUMAR_RAW(CompareScalar, {JUMAR_AT(dst), JUMAR_AT(src)}, JUMAR_ONE_STRIDES,                              \
              jumar::abi::bits_of(static_cast<T>(scalar)), static_cast<int>(AscendC::CMPMODE::mode));        \
  }
JUMAR_RAW_COMPARES(lt, LT)
JUMAR_RAW_COMPARES(gt, GT)
JUMAR_RAW_COMPARES(eq, EQ)
JUMAR_RAW_COMPARES(le, LE)
JUMAR_RAW_COMPARES(ge, GE)
JUMAR_RAW_COMPARES(ne, NE)
#undef JUMAR_RAW_COMPARES

template <typename T>
JUMAR_CALL void vsel(T* dst, const T* src0, const void* src1, JUMAR_TWO_SOURCES, uint8_t mode = 0) {
  jumar::abi::select_by_register(JUMAR_SITE, JUMAR_AT(dst), JUMAR_AT(src0), jumar::abi::raw_bytes(src1),
                                 JUMAR_TWO_STRIDES, static_cast<AscendC::SELMODE>(mode));
}

#define JUMAR_REDUCED int64_t repeat, int64_t dstRep, int64_t srcBlk, int64_t srcRep
#define JUMAR_REDUCE(op, mode) \
  JUMAR_RAW(op, {JUMAR_AT(dst), JUMAR_AT(src)}, repeat, {1, dstRep, srcBlk, srcRep}, 0, mode)

enum Order_t { ONLY_VALUE, VALUE_INDEX, INDEX_VALUE, ONLY_INDEX };

/// With `accumulates`, the sum of all repeats goes to the register that get_acc_val reads, and `dst` may be null.
template <typename T>
JUMAR_CALL void vcadd(std::common_type_t<T>* dst, const T* src, JUMAR_REDUCED, bool accumulates = false) {
  if (accumulates) return jumar::abi::accumulate(JUMAR_SITE, JUMAR_AT(src), false, 0, repeat, srcBlk, srcRep);
  JUMAR_REDUCE(WholeReduceSum, 0);
}
#define JUMAR_RAW_EXTREME(name, op)                                                        \
  template <typename T>                                                                    \
  JUMAR_CALL void name(T* dst, const T* src, JUMAR_REDUCED, Order_t order = VALUE_INDEX) { \
    JUMAR_REDUCE(op, order);                                                               \
  }
JUMAR_RAW_EXTREME(vcmax, WholeReduceMax)
JUMAR_RAW_EXTREME(vcmin, WholeReduceMin)
#undef JUMAR_RAW_EXTREME
#define JUMAR_RAW_REDUCE(name, op)                            \
  template <typename T>                                       \
  JUMAR_CALL void name(T* dst, const T* src, JUMAR_REDUCED) { \
    JUMAR_REDUCE(op, 0);                                      \
  }
JUMAR_RAW_REDUCE(vcgadd, BlockReduceSum)
JUMAR_RAW_REDUCE(vcgmax, BlockReduceMax)
JUMAR_RAW_REDUCE(vcgmin, BlockReduceMin)
JUMAR_RAW_REDUCE(vcpadd, PairReduceSum)
#undef JUMAR_RAW_REDUCE

template <typename T>
JUMAR_CALL void vbrcb(T* dst, const T* src, int64_t dstBlk, int64_t dstRep, int64_t repeat) {
  JUMAR_RAW(Brcb, {JUMAR_AT(dst), JUMAR_AT(src)}, repeat, {dstBlk, dstRep});
}
/// `offsets` are in bytes from the address `base`.
template <typename T>
JUMAR_CALL void vgather(T* dst, const uint32_t* offsets, uint32_t base, int64_t dstRep, int64_t repeat) {
  JUMAR_RAW(Gather, {JUMAR_AT(dst), JUMAR_AT(static_cast<T*>(nullptr)), JUMAR_AT(offsets)}, repeat, {1, dstRep}, base);
}
template <typename T>
JUMAR_CALL void vtranspose(T* dst, const T* src) {
  jumar::abi::issue(JUMAR_SITE, jumar::Op::Transpose, {JUMAR_AT(dst), JUMAR_AT(src)});
}

/// A `pattern` of 0 takes the bits at `src1`.
template <typename T>
JUMAR_CALL void vreducev2(T* dst, const T* src0, const std::common_type_t<T>* src1, int64_t repeat, int64_t src0Blk,
                          int pattern, int64_t src0Rep, int64_t src1Rep) {
  const jumar::abi::Operand places[] = {JUMAR_AT(dst), JUMAR_AT(src0), JUMAR_AT(src1)};
  const AscendC::GatherMaskParams params(src0Blk, repeat, src0Rep, src1Rep);
  jumar_gather_mask(JUMAR_SITE, places, places + 1, pattern == 0 ? places + 2 : nullptr, pattern, &params);
}
JUMAR_CALL int64_t get_rsvd_cnt() { return jumar::abi::kept_count(JUMAR_SITE); }

enum ub_addr8_t { VA0, VA1, VA2, VA3, VA4, VA5, VA6, VA7 };
JUMAR_SCALAR void set_va_reg_sb(ub_addr8_t target, const uint64_t* addresses) {
  for (int i = 0; i < 8; ++i) jumar_core()->address_registers[target][i] = addresses[i];
}
// Each list is in two registers, from an even one on.
#define JUMAR_RAW_TRANSPOSE(bits)                                                                                  \
  JUMAR_CALL void scatter_vnchwconv_b##bits(ub_addr8_t dst, ub_addr8_t src, int64_t repeat, int64_t dstRep,        \
                                            int64_t srcRep, bool dstHigh = false, bool srcHigh = false) {          \
    const auto& registers = jumar_core()->address_registers;                                                       \
    jumar::abi::transpose_addresses(JUMAR_SITE, jumar::abi::Type::U##bits, registers[dst & 6], registers[src & 6], \
                                    {dstHigh, srcHigh, repeat, dstRep, srcRep});                                   \
  }
JUMAR_RAW_TRANSPOSE(8)
JUMAR_RAW_TRANSPOSE(16)
JUMAR_RAW_TRANSPOSE(32)
#undef JUMAR_RAW_TRANSPOSE

#undef JUMAR_REDUCE
#undef JUMAR_REDUCED
#undef JUMAR_TWO_STRIDES
#undef JUMAR_TWO_SOURCES
#undef JUMAR_ONE_STRIDES
#undef JUMAR_ONE_SOURCE
#undef JUMAR_AT
#undef JUMAR_RAW

/// Insides of the vendor's library that operators reach for.
namespace AscendC {

struct AscendCUtils {
  template <typename T, bool isSetMask = true>
  JUMAR_INLINE static void SetMask(uint64_t maskHigh, uint64_t maskLow) {
    if (isSetMask) abi::set_mask_bits(maskHigh, maskLow);
  }
  template <typename T, bool isSetMask = true>
  JUMAR_INLINE static void SetMask(int32_t len) {
    if (isSetMask) abi::set_mask_lanes(len);
  }
  JUMAR_CALL static int64_t GetRsvdCnt() { return abi::kept_count(JUMAR_SITE); }
  JUMAR_INLINE static void ResetMask() { AscendC::ResetMask(); }
  JUMAR_INLINE static constexpr int32_t GetC0Size() { return ONE_BLK_SIZE; }
  JUMAR_INLINE static constexpr int32_t GetC0Count(int32_t elementBytes) { return ONE_BLK_SIZE / elementBytes; }
  /// Only earlier chips have this mode.
  JUMAR_INLINE static void SetOverflow(uint64_t /*mode*/) {}
};

JUMAR_INLINE uint16_t GetffstMsg(uint16_t mode, uint16_t flagId) { return 1 | (mode & 3) << 4 | (flagId & 15) << 8; }

template <typename T>
JUMAR_CALL void DuplicateImpl(T* dst, const T& scalar, int32_t count) {
  abi::issue_counted(JUMAR_SITE, jumar::Op::Duplicate, {abi::raw(dst)}, count, abi::bits_of(scalar));
}
template <typename T>
JUMAR_CALL void TransDataTo5HDImpl(T* const* dstList, T* const* srcList, const TransDataTo5HDParams& params) {
  abi::transpose_addresses(JUMAR_SITE, abi::kTypeOf<T>, dstList, srcList, params);
}
template <typename T>
JUMAR_CALL void DataCopyUB2GMImpl(T* dst, T* src, const DataCopyParams& params) {
  abi::copy_bursts(JUMAR_SITE, jumar::Op::DataCopy, abi::global_operand(dst), abi::raw(src), params);
}
template <typename T>
JUMAR_CALL void DataCopyGM2UBImpl(T* dst, T* src, const DataCopyParams& params) {
  abi::copy_bursts(JUMAR_SITE, jumar::Op::DataCopy, abi::raw(dst), abi::global_operand(src), params);
}

}  // namespace AscendC
