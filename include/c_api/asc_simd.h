/// Ascend C's C API: copies between GM and UB, elementwise arithmetic and synchronisation, on raw pointers.
///
/// A call that takes a count or a size has a `_sync` form, which ends with a full barrier. One that takes repeats runs
/// under the mask that the core holds.
#pragma once

#include "kernel_operator.h"

#define ASC_IS_AIC ASCEND_IS_AIC
#define ASC_IS_AIV ASCEND_IS_AIV

// The core.

JUMAR_CALL void asc_init() { jumar::abi::reset_modes(JUMAR_SITE); }
JUMAR_INLINE int64_t asc_get_block_idx() { return get_block_idx(); }
JUMAR_INLINE int64_t asc_get_block_num() { return get_block_num(); }
JUMAR_INLINE int64_t asc_get_sub_block_id() { return get_subblockid(); }
JUMAR_INLINE int64_t asc_get_sub_block_num() { return get_subblockdim(); }
JUMAR_INLINE void asc_set_mask_count() { set_mask_count(); }
JUMAR_INLINE void asc_set_mask_norm() { set_mask_norm(); }
JUMAR_INLINE void asc_set_vector_mask(uint64_t high, uint64_t low) { set_vector_mask(high, low); }

// Ordering.

JUMAR_CALL void asc_sync() { jumar::abi::pipe_barrier(JUMAR_SITE, PIPE_ALL); }
#define asc_sync_pipe pipe_barrier
#define asc_sync_notify set_flag
#define asc_sync_wait wait_flag

#define JUMAR_C_CROSS_FLAG(group, mode)                                                            \
  JUMAR_CALL void asc_sync_##group##_arrive(pipe_t pipe, int64_t id) {                             \
    jumar::abi::cross_set(JUMAR_SITE, static_cast<int64_t>(jumar::CrossCoreMode::mode), pipe, id); \
  }                                                                                                \
  JUMAR_CALL void asc_sync_##group##_wait(pipe_t /*pipe*/, int64_t id) { jumar::abi::cross_wait(JUMAR_SITE, id); }
JUMAR_C_CROSS_FLAG(inter, SameKind)
JUMAR_C_CROSS_FLAG(subblock, VectorPair)
JUMAR_C_CROSS_FLAG(block, Block)
#undef JUMAR_C_CROSS_FLAG

#define JUMAR_C_SYNC_FORM(name)                         \
  template <typename... Arguments>                      \
  JUMAR_CALL void name##_sync(Arguments... arguments) { \
    JUMAR_COMPOSED;                                     \
    name(arguments...);                                 \
    asc_sync();                                         \
  }

// Copies. A size is in bytes, and lengths and gaps are in blocks.

#define JUMAR_C_COPY(name, to, from)                                                                                   \
  JUMAR_CALL void name(void* dst, const void* src, int64_t bursts, int64_t length, int64_t srcGap, int64_t dstGap) {   \
    jumar::abi::copy_bursts(JUMAR_SITE, jumar::Op::DataCopy, jumar::abi::to(static_cast<const uint8_t*>(dst)),         \
                            jumar::abi::from(static_cast<const uint8_t*>(src)), {bursts, length, {srcGap}, {dstGap}}); \
  }                                                                                                                    \
  JUMAR_CALL void name(void* dst, const void* src, uint32_t size) {                                                    \
    jumar::abi::copy_elements(JUMAR_SITE, jumar::abi::to(static_cast<const uint8_t*>(dst)),                            \
                              jumar::abi::from(static_cast<const uint8_t*>(src)), size);                               \
  }                                                                                                                    \
  JUMAR_C_SYNC_FORM(name)
JUMAR_C_COPY(asc_copy_gm2ub, in_ub, global_operand)
JUMAR_C_COPY(asc_copy_ub2gm, global_operand, in_ub)
JUMAR_C_COPY(asc_copy_ub2ub, in_ub, in_ub)
#undef JUMAR_C_COPY

// Arithmetic.

#define JUMAR_C_LIST(...) __VA_ARGS__
/// Each parenthesised list is: the parameters before the count, the operands, the stride parameters, and those as
/// Strides.
#define JUMAR_C_CALL(name, op, scalar, parameters, operands, strides, ordered)                             \
  template <typename T>                                                                                    \
  JUMAR_CALL void name(T* dst, JUMAR_C_LIST parameters, uint32_t count) {                                  \
    using namespace jumar::abi;                                                                            \
    issue_counted(JUMAR_SITE, jumar::Op::op, {JUMAR_C_LIST operands}, count, scalar);                      \
  }                                                                                                        \
  template <typename T>                                                                                    \
  JUMAR_CALL void name(T* dst, JUMAR_C_LIST parameters, int64_t repeat, JUMAR_C_LIST strides) {            \
    using namespace jumar::abi;                                                                            \
    issue_raw(JUMAR_SITE, jumar::Op::op, {JUMAR_C_LIST operands}, repeat, {JUMAR_C_LIST ordered}, scalar); \
  }                                                                                                        \
  JUMAR_C_SYNC_FORM(name)
#define JUMAR_C_ONE_SOURCE(name, op, scalar, ...)                         \
  JUMAR_C_CALL(name, op, scalar, (__VA_ARGS__), (in_ub(dst), in_ub(src)), \
               (int64_t dstBlk, int64_t srcBlk, int64_t dstRep, int64_t srcRep), (dstBlk, dstRep, srcBlk, srcRep))
#define JUMAR_C_UNARY(name, op) JUMAR_C_ONE_SOURCE(name, op, 0, const T* src)
#define JUMAR_C_SCALAR(name, op) JUMAR_C_ONE_SOURCE(name, op, bits_of(value), const T* src, std::common_type_t<T> value)
#define JUMAR_C_BINARY(name, op)                                                                                     \
  JUMAR_C_CALL(name, op, 0, (const T* src0, const T* src1), (in_ub(dst), in_ub(src0), in_ub(src1)),                  \
               (int64_t dstBlk, int64_t src0Blk, int64_t src1Blk, int64_t dstRep, int64_t src0Rep, int64_t src1Rep), \
               (dstBlk, dstRep, src0Blk, src0Rep, src1Blk, src1Rep))

JUMAR_C_BINARY(asc_add, Add)
JUMAR_C_BINARY(asc_sub, Sub)
JUMAR_C_BINARY(asc_mul, Mul)
JUMAR_C_BINARY(asc_div, Div)
JUMAR_C_BINARY(asc_max, Max)
JUMAR_C_BINARY(asc_min, Min)
JUMAR_C_BINARY(asc_and, And)
JUMAR_C_BINARY(asc_or, Or)
JUMAR_C_BINARY(asc_fma, MulAddDst)
JUMAR_C_BINARY(asc_mul_add, FusedMulAdd)
JUMAR_C_BINARY(asc_mul_add_relu, FusedMulAddRelu)
JUMAR_C_BINARY(asc_add_relu, AddRelu)
JUMAR_C_BINARY(asc_sub_relu, SubRelu)
JUMAR_C_SCALAR(asc_add_scalar, Adds)
JUMAR_C_SCALAR(asc_mul_scalar, Muls)
JUMAR_C_SCALAR(asc_max_scalar, Maxs)
JUMAR_C_SCALAR(asc_min_scalar, Mins)
JUMAR_C_SCALAR(asc_leakyrelu, LeakyRelu)
JUMAR_C_SCALAR(asc_axpy, Axpy)
JUMAR_C_UNARY(asc_exp, Exp)
JUMAR_C_UNARY(asc_log, Ln)
JUMAR_C_UNARY(asc_sqrt, Sqrt)
JUMAR_C_UNARY(asc_rsqrt, Rsqrt)
JUMAR_C_UNARY(asc_rcp, Reciprocal)
JUMAR_C_UNARY(asc_abs, Abs)
JUMAR_C_UNARY(asc_relu, Relu)
JUMAR_C_UNARY(asc_not, Not)
JUMAR_C_CALL(asc_duplicate, Duplicate, bits_of(value), (std::common_type_t<T> value), (in_ub(dst)),
             (int64_t dstBlk, int64_t dstRep), (dstBlk, dstRep))

#undef JUMAR_C_BINARY
#undef JUMAR_C_SCALAR
#undef JUMAR_C_UNARY
#undef JUMAR_C_ONE_SOURCE
#undef JUMAR_C_CALL
#undef JUMAR_C_LIST
#undef JUMAR_C_SYNC_FORM

// Printing.

#define JUMAR_C_DUMP(name, operand)                                        \
  template <typename T>                                                    \
  JUMAR_CALL void name(const T* input, uint32_t desc, uint32_t dumpSize) { \
    using namespace jumar::abi;                                            \
    const Operand place = operand;                                         \
    jumar_dump(JUMAR_SITE, &place, desc, dumpSize, dumpSize);              \
  }
JUMAR_C_DUMP(asc_dump_gm, global_operand(input))
JUMAR_C_DUMP(asc_dump_ubuf, raw(input))
JUMAR_C_DUMP(asc_dump_l1buf, raw(input, Memory::L1))
JUMAR_C_DUMP(asc_dump_cbuf, raw(input, Memory::L0C))
#undef JUMAR_C_DUMP
