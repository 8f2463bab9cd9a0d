#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "exec/bytecode.h"
#include "exec/format.h"

namespace jumar::exec {
namespace {

/// Loop trips between two calls of Core::count_steps.
constexpr int kTripsPerCount = 256;

constexpr std::string_view kUseNames[] = {"a branch", "a loop bound", "an address", "an instruction's field"};

uint64_t narrow32(uint64_t value) { return static_cast<int32_t>(value); }
int64_t as_signed(uint64_t value) { return static_cast<int64_t>(value); }
float as_float(uint64_t value) { return std::bit_cast<float>(static_cast<uint32_t>(value)); }

uint64_t evaluate(const Step& step, uint64_t a, uint64_t b) {
  return to_register(step.result, ir::evaluate(step.kind, step.dtype, to_bits(step.dtype, a), to_bits(step.dtype, b)));
}

/// Which NaN comes out of two depends on how the host compiler orders the operands, so one place decides.
uint64_t float_result(float result, const Step& step, uint64_t a, uint64_t b) {
  return std::isnan(result) ? evaluate(step, a, b) : std::bit_cast<uint32_t>(result);
}

class Interpreter {
 public:
  Interpreter(const CoreCode& code, uint64_t* registers, std::span<const Place> places,
              std::span<const uint64_t> tensor_bytes, device::Core& core)
      : code_(code),
        registers_(registers),
        places_(places),
        tensor_addresses_(core.tensor_addresses()),
        tensor_bytes_(tensor_bytes),
        core_(core) {}

  void run() {
    using enum Opcode;
    uint64_t* const r = registers_;
    const Step* const steps = code_.steps.data();
    uint32_t operations = 0;
    for (const Step* next = steps;;) {
      const Step& step = *next++;
      uint64_t& dst = r[step.dst];
      const uint64_t a = r[step.a];
      const uint64_t b = r[step.b];
      operations += step.operations;
      switch (step.opcode) {
        case Add32: dst = narrow32(a + b); break;
        case Sub32: dst = narrow32(a - b); break;
        case Mul32: dst = narrow32(a * b); break;
        case Div32: dst = as_signed(b) > 0 ? int32_t(a) / int32_t(b) : evaluate(step, a, b); break;
        case Mod32: dst = as_signed(b) > 0 ? int32_t(a) % int32_t(b) : evaluate(step, a, b); break;
        case Shl32: dst = narrow32(a << (b % 32)); break;
        case Shr32: dst = as_signed(a) >> (b % 32); break;
        case Add64: dst = a + b; break;
        case Sub64: dst = a - b; break;
        case Mul64: dst = a * b; break;
        case Div64: dst = as_signed(b) > 0 ? as_signed(a) / as_signed(b) : evaluate(step, a, b); break;
        case Mod64: dst = as_signed(b) > 0 ? as_signed(a) % as_signed(b) : evaluate(step, a, b); break;
        case Min: dst = std::min(as_signed(a), as_signed(b)); break;
        case Max: dst = std::max(as_signed(a), as_signed(b)); break;
        case Less: dst = as_signed(a) < as_signed(b); break;
        case LessEqual: dst = as_signed(a) <= as_signed(b); break;
        case Equal: dst = a == b; break;
        case NotEqual: dst = a != b; break;
        case And: dst = a & b; break;
        case Or: dst = a | b; break;
        case Xor: dst = a ^ b; break;
        case AddF32: dst = float_result(as_float(a) + as_float(b), step, a, b); break;
        case SubF32: dst = float_result(as_float(a) - as_float(b), step, a, b); break;
        case MulF32: dst = float_result(as_float(a) * as_float(b), step, a, b); break;
        case DivF32: dst = float_result(as_float(a) / as_float(b), step, a, b); break;
        case LessF32: dst = as_float(a) < as_float(b); break;
        case LessEqualF32: dst = as_float(a) <= as_float(b); break;
        case Evaluate: dst = evaluate(step, a, b); break;
        case Convert:
          dst = to_register(step.result, ir::convert(step.dtype, step.result, to_bits(step.dtype, a)));
          break;
        case Reinterpret: dst = to_register(step.result, to_bits(step.result, a)); break;
        case Narrow32: dst = narrow32(a); break;
        case Move: dst = a; break;
        case Pick: dst = a != 0 ? b : r[step.c]; break;
        case JumpUnless:
          ++branches_;
          if (a != 0) break;
          [[fallthrough]];
        case Jump: next = steps + step.c; break;
        case NextTrip:
          ++branches_;
          if (++dst == a) break;
          [[fallthrough]];
        case Repeat:
          count_trip(b);
          next = steps + step.c;
          break;
        case Check:
          if (a != 0) core_.undefined_use(a, kUseNames[step.c], b, trips(b));
          break;
        case Steer:
          if (a == device::kSkippedValue) core_.undefined_use(a, {}, 0, {});
          break;
        case Issue:
          current_.scalar_ops = std::exchange(operations, 0);
          issue(code_.templates[step.c], a);
          break;
        case Load:
          current_.scalar_ops = std::exchange(operations, 0);
          load(step);
          break;
        case Print: print(code_.messages[step.c]); break;
        case Stop: return;
      }
    }
  }

 private:
  void count_trip(Site site) {
    if (++uncounted_trips_ < kTripsPerCount) return;
    uncounted_trips_ = 0;
    core_.count_steps(kTripsPerCount, site);
  }

  Trips trips(Site site) const {
    Trips values;
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int32_t>(registers_[places_[site].trips[i]]);
    return values;
  }

  /// Templates are shared between host threads, so each is patched in a copy.
  const Instruction& fill(const Template& it) {
    // By parts: compilers copy the whole with a string instruction that is slow to start.
    const auto& [op, operands, fields, site, no_trips, no_scalar_ops, no_branches] = it.instruction;
    current_.op = op;
    current_.operands = operands;
    current_.fields = fields;
    current_.site = site;
    current_.trips = trips(site);
    current_.branches = std::exchange(branches_, 0);
    for (const auto& [slot, tensor, index] : it.operands) {
      Operand& operand = current_.operands[slot];
      if (tensor >= 0) {
        operand.buffer_begin = tensor_addresses_[tensor];
        operand.buffer_end = operand.buffer_begin + tensor_bytes_[tensor];
      }
      operand.address = element_address(operand, as_signed(registers_[index]));
    }
    for (const auto& [slot, value] : it.fields) current_.fields[slot] = as_signed(registers_[value]);
    return current_;
  }

  void issue(const Template& it, uint64_t taint) {
    taint == 0 ? core_.issue(fill(it)) : core_.issue_with(fill(it), taint);
  }

  void load(const Step& step) {
    const auto [bits, undefined] = core_.get_value(fill(code_.templates[step.c]));
    registers_[step.dst] = step.result == DType::Bool ? uint64_t{bits != 0} : to_register(step.result, bits);
    registers_[step.dst + 1] = undefined;
  }

  void print(const Message& message) {
    std::vector<TypedBits> args;
    args.reserve(message.args.size());
    for (const auto& [dtype, reg] : message.args) args.push_back({dtype, to_bits(dtype, registers_[reg])});
    core_.print(format(message.format, args));
  }

  const CoreCode& code_;
  uint64_t* registers_;
  std::span<const Place> places_;
  std::span<const uint64_t> tensor_addresses_;
  std::span<const uint64_t> tensor_bytes_;
  device::Core& core_;
  Instruction current_;
  uint32_t branches_ = 0;  ///< Since the last instruction.
  int uncounted_trips_ = 0;
};

}  // namespace

void interpret(const CoreCode& code, std::vector<uint64_t> registers, std::span<const Place> places,
               std::span<const uint64_t> tensor_bytes, device::Core& core) {
  registers[code.block] = core.id().block;
  registers[code.subblock] = core.id().subblock;
  Interpreter(code, registers.data(), places, tensor_bytes, core).run();
}

}  // namespace jumar::exec
