#include "passes/ordering/flags.h"

#include "passes/lowering/writer.h"

namespace jumar::passes::ordering {

using namespace ir;

Stmt make_flag(Op op, Pipe from, Pipe to, const Expr& id, SourceLoc loc) {
  return {make_instr(op, {}, {{flag::kFrom, choice(from)}, {flag::kTo, choice(to)}, {flag::kId, id}}), loc};
}

Stmt make_barrier(Pipe pipe, SourceLoc loc) {
  return {make_instr(Op::PipeBarrier, {}, {{barrier::kPipe, choice(pipe)}}), loc};
}

const Instr* as_flag(const Stmt& stmt) {
  const auto* instr = stmt.as<Instr>();
  return instr != nullptr && (instr->op == Op::SetFlag || instr->op == Op::WaitFlag) ? instr : nullptr;
}

int64_t Families::bracket(const Lock& wanted, std::optional<Place> place, int wait, int set) {
  size_t index = locks_.size();
  if (place) index = by_place_.try_emplace({wanted.from, wanted.to, wanted.versions, *place}, index).first->second;
  if (index < locks_.size()) {
    const std::map<int, int>& taken = locks_[index].brackets;
    const auto next = taken.lower_bound(set);
    if (next != taken.begin() && std::prev(next)->second > wait) index = locks_.size();
  }
  if (index == locks_.size()) locks_.emplace_back(wanted).id = fresh();
  locks_[index].brackets.emplace(wait, set);
  return locks_[index].id;
}

}  // namespace jumar::passes::ordering
