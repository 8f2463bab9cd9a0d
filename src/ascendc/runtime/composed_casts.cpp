/// The other side of include/jumar/cast.h. The work goes in pieces through the top of the UB that no TPipe has taken.
#include <algorithm>

#include "isa/machine.h"
#include "jumar/cast.h"
#include "jumar/queue.h"
#include "jumar/vector_across.h"
#include "support/arithmetic.h"

using namespace jumar;
using abi::advanced;
using abi::Type;
using AscendC::RoundMode;

namespace {

constexpr int64_t kPartBytes = 2048;

/// The instructions of one piece, each after the one before.
class Steps {
 public:
  explicit Steps(const void* site) : stack_(abi::stack_buffer()) {
    if (stack_.length < 2 * kPartBytes) jumar_not_implemented(site, "this cast with less than 4 KiB of UB to spare");
  }

  abi::Operand part(int index, Type type) const {
    abi::Operand place = retyped(stack_, type);
    place.address = place.end - (index + 1) * kPartBytes;
    return place;
  }

  static void run(Op op, abi::Operands operands, int64_t count, int64_t scalar = 0,
                  RoundMode mode = RoundMode::CAST_NONE) {
    abi::pipe_barrier(nullptr, PIPE_V);
    abi::issue_counted(nullptr, op, operands, count, scalar, static_cast<int64_t>(mode));
  }
  static void update(Op op, const abi::Operand& place, int64_t count, int64_t scalar) {
    run(op, {place, place}, count, scalar);
  }

  void operate_and_cast(Op op, const abi::Operand& dst, const abi::Operand& a, const abi::Operand& b,
                        int64_t count) const {
    abi::Operand result = part(0, a.type);
    const bool lacks_fused = op == Op::AddRelu && a.type == Type::I32;
    run(lacks_fused ? Op::Add : op, {result, a, b}, count);
    if (a.type == Type::I16) {  // It reaches 8 bits by way of half.
      run(Op::Cast, {part(1, Type::F16), result}, count);
      result = part(1, Type::F16);
    }
    if (!lacks_fused) return run(Op::Cast, {dst, result}, count);
    run(Op::Cast, {part(1, Type::F16), result}, count);
    run(Op::Relu, {dst, part(1, Type::F16)}, count);
  }

  /// A byte is 16 times its second element, plus the low bits of its first.
  void pack(const abi::Operand& dst, const abi::Operand& src, int64_t count, RoundMode mode) const {
    const abi::Operand whole = part(0, Type::I16), firsts = part(1, Type::I16),
                       seconds = advanced(firsts, kPartBytes / 4);
    run(Op::Cast, {whole, src}, count, 0, mode == RoundMode::CAST_NONE ? RoundMode::CAST_RINT : mode);
    update(Op::Mins, whole, count, 7);
    update(Op::Maxs, whole, count, abi::bits_of<int16_t>(-8));
    abi::pipe_barrier(nullptr, PIPE_V);
    abi::gather_mask(nullptr, firsts, whole, nullptr, 1, true, count, {1, 1, 0, 0});
    abi::gather_mask(nullptr, seconds, whole, nullptr, 2, true, count, {1, 1, 0, 0});
    const int64_t bytes = count / 2;
    update(Op::ShiftLeft, firsts, bytes, 12);
    update(Op::ShiftRight, retyped(firsts, Type::U16), bytes, 12);
    update(Op::Muls, seconds, bytes, 16);
    run(Op::Add, {firsts, firsts, seconds}, bytes);
    run(Op::Cast, {part(0, Type::F16), firsts}, bytes);
    run(Op::Cast, {retyped(dst, Type::I8), part(0, Type::F16)}, bytes);
  }

  /// Each byte becomes a word that holds its two elements as int16.
  void unpack(const abi::Operand& dst, const abi::Operand& src, int64_t count) const {
    const abi::Operand firsts = part(0, Type::I32), seconds = part(1, Type::I32);
    const int64_t bytes = ceil_div(count, 2);
    run(Op::Cast, {part(0, Type::F16), retyped(src, Type::I8)}, bytes);
    run(Op::Cast, {seconds, part(0, Type::F16)}, bytes, 0, RoundMode::CAST_RINT);
    run(Op::ShiftLeft, {firsts, seconds}, bytes, 28);
    update(Op::ShiftRight, firsts, bytes, 12);
    update(Op::ShiftRight, retyped(firsts, Type::U32), bytes, 16);
    update(Op::ShiftRight, seconds, bytes, 4);
    update(Op::ShiftLeft, seconds, bytes, 16);
    run(Op::Add, {firsts, firsts, seconds}, bytes);
    run(Op::Cast, {dst, part(0, Type::I16)}, count);
  }

 private:
  abi::Place stack_;
};

}  // namespace

void jumar_composed_cast(const void* site, Op op, const abi::Operand* operands, RoundMode mode, const abi::Mask* mask,
                         int64_t repeats, const abi::Strides* strides) {
  if (jumar_core()->cube) return;
  const abi::ComposedCall composed(site);
  const abi::Operand &dst = operands[0], &src0 = operands[1], &src1 = operands[op == Op::Cast ? 1 : 2];
  if (op == Op::Cast && dst.type != Type::F16 && src0.type != Type::F16) {
    jumar_fail(site, "unsupported-dtype", "int4b_t casts only to and from half", "go through half");
  }
  abi::MaskRegister held = jumar_core()->mask;
  const bool is_count_form = mask != nullptr && mask->mode == MaskMode::Count;
  if (mask != nullptr) held = {held.counter || is_count_form, mask->mode, mask->low, mask->high};

  // The call as rows of contiguous elements, one for each repeat unless they are adjacent.
  const int64_t lanes = kRepeatBytes / std::max({abi::bytes_of(dst.type), abi::bytes_of(src0.type), int64_t{2}});
  const auto dense = [&](const abi::Operand& place) { return abi::bytes_of(place.type, lanes) / kBlockBytes; };
  const bool is_adjacent = is_count_form || (strides->dst_repeat == dense(dst) && strides->src0_repeat == dense(src0) &&
                                             (op == Op::Cast || strides->src1_repeat == dense(src1)));
  const bool is_full = held.low == -1 && (lanes <= 64 || held.high == -1);
  int64_t length = held.counter || held.mode == MaskMode::Lanes ? held.low : is_full ? lanes : -1;
  if (length < 0 || strides->dst_block != 1 || strides->src0_block != 1 || strides->src1_block != 1 ||
      (held.counter && !is_adjacent && length > lanes)) {
    jumar_not_implemented(site, "this cast with a mask of single bits, or with gaps inside a repeat");
  }
  if (dst.type == Type::I4 && length % 2 != 0) {
    jumar_fail(site, "field-range", "a Cast to int4b_t writes whole bytes, so it needs an even count", nullptr);
  }
  if (!held.counter && is_adjacent && length == lanes) length *= std::exchange(repeats, 1);

  const Steps steps(site);
  const int64_t piece = kPartBytes * lanes / kRepeatBytes;
  for (int64_t row = 0; row < (held.counter ? 1 : repeats); ++row) {
    for (int64_t done = 0; done < length; done += piece) {
      const auto at = [&](abi::Operand place, int64_t stride) {
        place.address += row * stride * kBlockBytes;
        return advanced(place, done);
      };
      const abi::Operand to = at(dst, strides->dst_repeat), from = at(src0, strides->src0_repeat);
      const int64_t count = std::min(length - done, piece);
      if (op != Op::Cast) {
        steps.operate_and_cast(op, to, from, at(src1, strides->src1_repeat), count);
      } else if (dst.type == Type::I4) {
        steps.pack(to, from, count, mode);
      } else {
        steps.unpack(to, from, count);
      }
    }
  }
  jumar_core()->mask = is_count_form ? abi::MaskRegister() : held;
}
