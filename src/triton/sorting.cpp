#include <bit>
#include <numeric>

#include "triton/control.h"
#include "triton/formula.h"
#include "triton/library.h"

namespace jumar::triton {
namespace {

/// A loop at run time, in which `next(index, state)` gives the state for the following trip.
template <typename Next>
Value fold(Trace& trace, const Formula& begin, int64_t end, int step, const Value& initial, Next next) {
  const Value first = compute(trace, begin);
  Loop loop(trace, {initial}, {"result"});
  loop.count("i", first, compute(trace, end), compute(trace, step), 0);
  while (true) {
    const Value state = loop.enter()[0];
    if (const std::optional<Values> after = loop.leave({next(loop.index(), state)})) return (*after)[0];
  }
}

}  // namespace

/// A bitonic network whose comparators all point one way, so that it takes any length.
Value sort(Trace& trace, const Value& block, int axis, bool descending) {
  const int64_t length = block.shape[axis];
  Shape line(block.shape.size(), 1);
  line[axis] = length;
  const Value places = reshape(trace, arange(trace, 0, length), line);

  // Each place is compared with the one whose number differs in these bits.
  const auto exchange = [&](const Value& values, const Formula& differing_bits) {
    const Value bits = compute(trace, differing_bits);
    const Value partners = compute(trace, where((places ^ bits) < length, places ^ bits, places));
    const Value others = gather(trace, values, broadcast(trace, partners, block.shape), axis);
    const Formula least = applied("min", values, others);
    const Formula greatest = applied("max", values, others);
    return compute(trace, where(places < partners, descending ? greatest : least, descending ? least : greatest));
  };
  const auto merge = [&](const Value& level, const Value& values) {
    return fold(trace, level - 1, -1, -1, exchange(values, (2 << level) - 1),
                [&](const Value& step, const Value& merging) { return exchange(merging, 1 << step); });
  };
  return fold(trace, 0, std::bit_width(static_cast<uint64_t>(length - 1)), 1, block, merge);
}

Value histogram(Trace& trace, const Value& block, int64_t bins, const std::optional<Value>& mask) {
  const Value zeros = broadcast(trace, compute(trace, as(DType::I32, 0)), {bins});
  return fold(trace, 0, bins, 1, zeros, [&](const Value& bin, const Value& counts) {
    const Value hits = compute(trace, as(DType::I32, mask ? (block == bin) & *mask : block == bin));
    Axes axes(hits.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    const Value count = reshape(trace, reduce(trace, ir::TileKind::ReduceSum, hits, axes), {1});
    return insert_slice(trace, counts, count, {bin}, {1});
  });
}

}  // namespace jumar::triton
