/// ReduceSum, ReduceMax and ReduceMin, from instructions and with the flags that the vendor's carry: kernels lean on
/// them.
#include <algorithm>

#include "ascendc/runtime/run.h"
#include "device/semantics/lanes.h"
#include "jumar/reduce.h"
#include "jumar/sync.h"
#include "support/arithmetic.h"
#include "support/float16.h"

using namespace jumar;
using namespace jumar::ascendc;
using abi::advanced;
using abi::Mask;

namespace {

constexpr uint64_t kEvenLanes = 0x5555555555555555;

int64_t lanes_in(const abi::Operand& place) { return kRepeatBytes / abi::bytes_of(place.type); }
void vector_barrier() { abi::pipe_barrier(nullptr, PIPE_V); }

abi::Operand as_index(const abi::Operand& place) {
  return retyped(place, abi::bytes_of(place.type) == 2 ? abi::Type::U16 : abi::Type::U32);
}

/// The scalar unit moves a result to `dst`. Undefined bytes stay so, to be reported where they matter.
void move_result(const abi::Operand& dst, const abi::Operand& result) {
  const Call call(nullptr);
  call.run.move_scalar(call.site, to_device(dst), to_device(result));
}

void hand_back() {
  abi::hand_over(nullptr, abi::Pipe::S, abi::Pipe::V);
  abi::hand_over(nullptr, abi::Pipe::S, abi::Pipe::MTE3);
}

void finish(const abi::Operand& dst, const abi::Operand& result) {
  abi::hand_over(nullptr, abi::Pipe::V, abi::Pipe::S);
  move_result(dst, result);
  hand_back();
}

/// One result for each repeat, side by side in `dst`.
void reduce_repeats(Op op, const abi::Operand& dst, const abi::Operand& src, const Mask& mask, int64_t repeats,
                    int64_t src_repeat, ReduceOrder order) {
  const int64_t width = order == ReduceOrder::OnlyValue ? 1 : 2;
  if (mask.mode == MaskMode::Count) {
    return abi::issue_counted(nullptr, op, {dst, src}, mask.low, 0, static_cast<int64_t>(order));
  }
  for (int64_t done = 0; done < repeats; done += kMaxRepeats) {
    if (done > 0) vector_barrier();
    abi::issue_repeated(
        nullptr, op, {advanced(dst, done * width), advanced(src, done * src_repeat * lanes_in(src) / kBlocksPerRepeat)},
        true, mask, std::min<int64_t>(repeats - done, kMaxRepeats), {1, 1, 1, src_repeat}, 0,
        static_cast<int64_t>(order));
  }
}

/// The best of each repeat's worth of `pairs` (value, index) pairs. Gives how many there are.
int64_t reduce_pairs(Op op, const abi::Operand& dst, const abi::Operand& src, int64_t pairs) {
  const int64_t lanes = lanes_in(src);
  const auto values_among = [](int64_t count) {
    const device::LaneMask first = device::first_lanes(count);
    const uint64_t bits[] = {static_cast<uint64_t>(first) & kEvenLanes,
                             static_cast<uint64_t>(first >> 64) & kEvenLanes};
    return Mask(bits);
  };
  const int64_t whole = 2 * pairs / lanes;
  const int64_t rest = 2 * pairs % lanes;
  reduce_repeats(op, dst, src, values_among(lanes), whole, kBlocksPerRepeat, ReduceOrder::ValueIndex);
  reduce_repeats(op, advanced(dst, 2 * whole), advanced(src, whole * lanes), values_among(rest), rest > 0,
                 kBlocksPerRepeat, ReduceOrder::ValueIndex);
  return whole + (rest > 0);
}

/// Each level of the tree keeps its pairs in `work`, and the scalar unit follows the indices back down.
void reduce_with_index(Op op, const abi::Operand& dst, const abi::Operand& work, int64_t results, int64_t src_repeat) {
  const int64_t lanes = lanes_in(work);
  std::vector<abi::Operand> levels = {work};
  while (results > 1) {
    vector_barrier();
    levels.push_back(advanced(levels.back(), round_up(2 * results, lanes / kBlocksPerRepeat)));
    results = reduce_pairs(op, levels.back(), levels[levels.size() - 2], results);
  }
  abi::hand_over(nullptr, abi::Pipe::V, abi::Pipe::S);
  int64_t pair = 0;
  const auto lane_in = [&](const abi::Operand& level) {
    return static_cast<int64_t>(abi::get_value(nullptr, as_index(advanced(level, 2 * pair + 1)), 0));
  };
  for (size_t level = levels.size() - 1; level > 0; --level) pair = (pair * lanes + lane_in(levels[level])) / 2;
  const int64_t index = pair * src_repeat * lanes / kBlocksPerRepeat + lane_in(work);
  move_result(dst, levels.back());
  abi::set_value(nullptr, as_index(advanced(dst, 1)), 0, index & (lanes == 128 ? 0xffff : 0xffffffff));
  hand_back();
}

}  // namespace

void jumar_sum(const void* site, const abi::Operand* dst, const abi::Operand* src, int64_t count) {
  if (count == 0) return;
  const abi::ComposedCall composed(site);
  abi::accumulate(nullptr, *src, count > 0, Mask::counting(count), 1, 1, kBlocksPerRepeat);
  finish(*dst, abi::sum_register(src->type));
}

void jumar_reduce(const void* site, Op op, const abi::Operand* dst, const abi::Operand* src, const abi::Operand* work,
                  const Mask* mask, int64_t repeats, int64_t src_repeat, bool with_index) {
  const abi::ComposedCall composed(site);
  const int64_t lanes = lanes_in(*src);
  int64_t results = mask->mode == MaskMode::Count ? ceil_div(mask->low, lanes) : repeats;
  if (results <= 0) return;
  // The last step of a maximum keeps its index, for GetReduceMaxMinCount.
  const auto order = [&] {
    return op != Op::WholeReduceSum && (with_index || results == 1) ? ReduceOrder::ValueIndex : ReduceOrder::OnlyValue;
  };
  reduce_repeats(op, with_index && results == 1 ? *dst : *work, *src, *mask, repeats, src_repeat, order());
  if (with_index) return results == 1 ? void() : reduce_with_index(op, *dst, *work, results, src_repeat);

  while (results > 1) {
    vector_barrier();
    const Mask all = Mask::counting(std::exchange(results, ceil_div(results, lanes)));
    reduce_repeats(op, *work, *work, all, 1, kBlocksPerRepeat, order());
  }
  finish(*dst, *work);
}

/// The chip keeps this in a register. Here it is read from the instruction's results.
uint64_t jumar_latest_extreme(const void* site) {
  const abi::ComposedCall composed(site);
  const std::optional<Instruction> latest = Run::current()->latest_extreme;
  const ReduceOrder order = latest ? latest->choice<ReduceOrder>(vec::kMode) : ReduceOrder::OnlyValue;
  if (order != ReduceOrder::ValueIndex && order != ReduceOrder::IndexValue) {
    jumar_not_implemented(site, "the maximum's register, except after a reduction that stores values and indices");
  }
  const Operand& results = latest->operands[0];
  const bool is_counted = latest->choice<MaskMode>(vec::kMaskMode) == MaskMode::Count;
  const int64_t stride = 2 * (is_counted ? 1 : latest->fields[vec::kDstRepeat]);
  const abi::Operand first{abi::Memory::UB, static_cast<abi::Type>(results.dtype), results.address,
                           results.buffer_begin, results.buffer_end};
  const int index_first = order == ReduceOrder::IndexValue;
  uint64_t best = 0;
  float best_value = 0;
  for (int64_t repeat = 0, repeats = device::lanes_of(*latest).repeats; repeat < repeats; ++repeat) {
    const uint64_t bits = abi::get_value(site, advanced(first, repeat * stride + index_first), 0);
    const float value = results.dtype == DType::F16 ? f16_to_float(bits) : abi::from_bits<float>(bits);
    if (repeat > 0 && !(latest->op == Op::WholeReduceMax ? value > best_value : value < best_value)) continue;
    const uint64_t lane = abi::get_value(site, as_index(advanced(first, repeat * stride + 1 - index_first)), 0);
    best = (repeat * lanes_in(first) + lane) << 32 | bits;
    best_value = value;
  }
  return best;
}
