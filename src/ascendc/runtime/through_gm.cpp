/// Composed calls that work through GM: filling it, and the barriers that poll it.
#include <algorithm>

#include "ascendc/runtime/run.h"
#include "jumar/copy.h"
#include "jumar/queue.h"
#include "jumar/system.h"
#include "support/arithmetic.h"

using namespace jumar;
using abi::advanced;

namespace {

constexpr int64_t kWordsPerBlock = kBlockBytes / sizeof(int32_t);

void fetch(const abi::Operand& staging, const abi::Operand& flags, int64_t blocks) {
  abi::copy_elements(nullptr, staging, flags, blocks * kWordsPerBlock);
  abi::hand_over(nullptr, abi::Pipe::MTE2, abi::Pipe::S);
}

int32_t first_word(const abi::Operand& staging, int64_t block) {
  return abi::from_bits<int32_t>(abi::get_value(nullptr, staging, block * kBlockBytes));
}

void store(const abi::Operand& flag, const abi::Operand& staging, int32_t value) {
  abi::set_value(nullptr, staging, 0, abi::bits_of(value));
  abi::hand_over(nullptr, abi::Pipe::S, abi::Pipe::MTE3);
  abi::copy_elements(nullptr, flag, staging, kWordsPerBlock);
}

/// Where a core counts the rounds of turns.
abi::Operand round_in(const abi::Operand& staging) {
  return advanced(staging, AscendC::GetBlockNum() * kWordsPerBlock);
}

void clear_turns(const abi::Operand& flags, const abi::Operand& staging) {
  const int64_t words = AscendC::GetBlockNum() * kWordsPerBlock;
  abi::issue_counted(nullptr, Op::Duplicate, {staging}, words);
  abi::hand_over(nullptr, abi::Pipe::V, abi::Pipe::MTE3);
  abi::copy_elements(nullptr, flags, staging, words);
}

}  // namespace

void jumar_fill_global(const void* site, const abi::Operand* dst, uint64_t count, int64_t bits, bool settled) {
  if (jumar_core()->cube) return;
  const abi::ComposedCall composed(site);
  const int64_t size = abi::bytes_of(dst->type);
  const abi::Place stack = abi::stack_buffer();
  const auto total = static_cast<int64_t>(count) * size;
  const int64_t piece = std::min<int64_t>(stack.length, int64_t{kMaxRepeats} * (settled ? kRepeatBytes : kBlockBytes));
  if (piece == 0) {
    jumar_fail(site, "capacity", "filling GM needs some UB, and the TPipe's buffers take all of it",
               "fill it before calling InitBuffer");
  }
  // Duplicate takes only 16- and 32-bit lanes.
  if (size == 8 && bits >> 32 != static_cast<int32_t>(bits)) {
    jumar_fail(site, "unsupported-dtype", "GM can be filled with a 64-bit value only if its two halves are equal",
               nullptr);
  }
  const abi::Operand lanes = retyped(stack, size <= 2 ? abi::Type::U16 : abi::Type::U32);
  const int64_t lane_bits = size == 1 ? bits * 0x101 : bits & 0xffffffff;
  // The vendor's overwrites what the previous fill may still be storing. With the same bits that is no fault.
  if (std::exchange(ascendc::Run::current()->latest_fill, lane_bits) == lane_bits) {
    abi::hand_over(site, abi::Pipe::MTE3, abi::Pipe::V);
  }
  abi::issue_counted(site, Op::Duplicate, {lanes},
                     round_up(std::min(piece, total), kBlockBytes) / abi::bytes_of(lanes.type), lane_bits);
  abi::hand_over(site, abi::Pipe::V, abi::Pipe::MTE3);
  for (int64_t done = 0; done < total; done += piece) {
    abi::copy_bursts(site, Op::DataCopyPadOut, advanced(*dst, done / size), retyped(stack, dst->type),
                     {1, std::min(piece, total - done), {0}, {0}});
  }
  if (settled) abi::pipe_barrier(site, PIPE_MTE3);
}

/// Each core counts the barriers that it has reached in its own block, and waits until all have counted as many.
void jumar_poll_barrier(const void* site, const abi::Operand* flags, const abi::Operand* staging, int64_t core,
                        int64_t cores) {
  if (jumar_core()->cube) return;
  const abi::ComposedCall composed(site);
  abi::pipe_barrier(site, PIPE_ALL);
  const abi::Operand own_flag = advanced(*flags, core * kWordsPerBlock);
  const abi::Operand own_staging = advanced(*staging, core * kWordsPerBlock);
  fetch(own_staging, own_flag, 1);
  const int32_t reached = first_word(own_staging, 0) + 1;
  store(own_flag, own_staging, reached);
  abi::hand_over(site, abi::Pipe::MTE3, abi::Pipe::MTE2);
  for (bool all_here = false; !all_here;) {
    fetch(*staging, *flags, cores);
    all_here = true;
    for (int64_t other = 0; other < cores; ++other) all_here &= first_word(*staging, other) >= reached;
    abi::hand_over(site, abi::Pipe::S, abi::Pipe::MTE2);
  }
}

void jumar_start_turns(const void* site, const abi::Operand* flags, const abi::Operand* staging) {
  if (jumar_core()->cube) return;
  const abi::ComposedCall composed(site);
  abi::pipe_barrier(site, PIPE_ALL);
  if (AscendC::GetBlockIdx() == 0) clear_turns(*flags, *staging);
  abi::set_value(site, round_in(*staging), 0, 1);
  abi::pipe_barrier(site, PIPE_ALL);
}

/// It is a core's turn when all before it have stored this round's number, and the others have zeros.
void jumar_await_turn(const void* site, const abi::Operand* flags, const abi::Operand* staging) {
  if (jumar_core()->cube) return;
  const abi::ComposedCall composed(site);
  abi::pipe_barrier(site, PIPE_ALL);
  const int32_t round = first_word(round_in(*staging), 0);
  const int64_t cores = AscendC::GetBlockNum();
  for (bool is_due = false; !is_due;) {
    fetch(*staging, *flags, cores);
    is_due = true;
    for (int64_t core = 0; core < cores && is_due; ++core) {
      is_due = first_word(*staging, core) == (core < AscendC::GetBlockIdx() ? round : 0);
    }
    abi::hand_over(site, abi::Pipe::S, abi::Pipe::MTE2);
  }
  abi::pipe_barrier(site, PIPE_ALL);
}

void jumar_pass_turn(const void* site, const abi::Operand* flags, const abi::Operand* staging) {
  if (jumar_core()->cube) return;
  const abi::ComposedCall composed(site);
  abi::pipe_barrier(site, PIPE_ALL);
  const int32_t round = first_word(round_in(*staging), 0);
  const int64_t own = AscendC::GetBlockIdx() * kWordsPerBlock;
  if (AscendC::GetBlockIdx() + 1 == AscendC::GetBlockNum()) {
    clear_turns(*flags, *staging);
  } else {
    store(advanced(*flags, own), advanced(*staging, own), round);
  }
  abi::set_value(site, round_in(*staging), 0, round + 1);
  abi::pipe_barrier(site, PIPE_ALL);
}

void jumar_poll_and_store(const void* site, const abi::Operand* flag, const abi::Operand* staging, int32_t awaited,
                          int32_t next) {
  if (jumar_core()->cube) return;
  const abi::ComposedCall composed(site);
  abi::pipe_barrier(site, PIPE_ALL);
  for (fetch(*staging, *flag, 1); first_word(*staging, 0) != awaited; fetch(*staging, *flag, 1)) {
    abi::hand_over(site, abi::Pipe::S, abi::Pipe::MTE2);
  }
  store(*flag, *staging, next);
  abi::pipe_barrier(site, PIPE_ALL);
}
