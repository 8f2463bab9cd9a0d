#include <array>
#include <bit>

#include "passes/analysis/bounds.h"
#include "passes/analysis/uses.h"
#include "passes/lowering/writer.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

Instr* as_flag(Stmt& stmt) {
  auto* instr = stmt.as<Instr>();
  return instr != nullptr && (instr->op == Op::SetFlag || instr->op == Op::WaitFlag) ? instr : nullptr;
}

void number_core(Block& body, const Bounds& bounds) {
  std::array<std::array<uint8_t, kPipeCount + 1>, kPipeCount + 1> taken{};
  const auto ids_of = [&](const Instr& flag) -> uint8_t& {
    return taken[flag.choice<int>(flag::kFrom)][flag.choice<int>(flag::kTo)];
  };
  for_each_stmt(body, [&](Stmt& stmt) {
    const Instr* flag = as_flag(stmt);
    if (flag == nullptr || flag->field(flag::kId).is(kProvisionalFlag)) return;
    const Range ids = bounds.range(flag->field(flag::kId));
    for (int id = 0; id < kEventIds; ++id) ids_of(*flag) |= (ids.min <= id && id <= ids.max ? 1 : 0) << id;
  });
  // Each of the compiler's waits follows its set at once, so they can all share one id.
  expand(body, [&](Stmt&& stmt, Block& out) {
    if (Instr* flag = as_flag(stmt); flag != nullptr && flag->field(flag::kId).is(kProvisionalFlag)) {
      const int free = std::countr_one(ids_of(*flag));
      if (free == kEventIds && flag->op == Op::SetFlag) return;
      flag->fields[flag::kId] = free;
      if (free == kEventIds) *flag = make_instr(Op::PipeBarrier, {}, {{barrier::kPipe, choice(Pipe::All)}});
    }
    out.push_back(std::move(stmt));
  });
}

}  // namespace

void number_flags(Kernel& kernel, Context& /*context*/) {
  const Bounds bounds(kernel);
  for (Stmt& side : kernel.body) number_core(side.as<OnCore>()->body, bounds);
}

}  // namespace jumar::passes
