#include "passes/planning/costs.h"

#include <algorithm>

#include "ir/walk.h"
#include "isa/banks.h"
#include "isa/timing.h"

namespace jumar::passes::planning {

using namespace ir;

namespace {

/// For a loop whose trips are not known, or are many: enough for what is inside to outweigh what is around it.
constexpr int64_t kManyTrips = 32;
/// When one pipe waits for another, about one tile's transfer is no longer hidden.
constexpr double kLostOverlapCycles = 1000;

size_t common_loops(const Lifetime& a, const Lifetime& b) {
  return std::ranges::mismatch(a.loops, b.loops).in1 - a.loops.begin();
}

/// Whether two repeats that start at these addresses use a group in common.
bool meet_in_a_group(int64_t a, int64_t b) { return std::abs(a - b) % kBankTurnBytes != kRepeatBytes; }

}  // namespace

Handover handover_between(const Lifetime& a, const Lifetime& b) {
  // The scalar unit and the vector unit take turns anyway.
  const Pipes pipes = (a.pipes | b.pipes) - Pipes{Pipe::S};
  if (pipes.size() <= 1) return Handover::Barrier;
  return common_loops(a, b) > 0 ? Handover::FlagInLoop : Handover::Flag;
}

Costs::Costs(const Kernel& kernel, const Chip& chip)
    : kernel_(kernel), timing_(*chip.timing), bounds_(kernel), by_buffer_(kernel.buffers.size()) {
  scan(kernel.body, 1);
  for (const auto& entry : repeats_) {
    for (const auto& [buffer, offset] : entry.first) {
      auto& uses = by_buffer_[static_cast<size_t>(buffer)];
      if (uses.empty() || uses.back() != &entry) uses.push_back(&entry);
    }
  }
}

void Costs::scan(const Block& block, double runs) {
  for (const Stmt& stmt : block) {
    if (const auto* instr = stmt.as<Instr>()) note(*instr, runs);
    int64_t trips = stmt.as<While>() != nullptr ? kManyTrips : 1;
    if (const auto* loop = stmt.as<For>())
      trips = std::clamp<int64_t>(bounds_.range(loop->end - loop->begin).max, 1, kManyTrips);
    const double inner_runs = std::min(runs * static_cast<double>(trips), 1e12);
    for (const Block* inner : blocks_of(stmt)) scan(*inner, runs_[&stmt] = inner_runs);
  }
}

/// Only where the unit takes a repeat every cycle, and all operands move on alike.
void Costs::note(const Instr& instr, double runs) {
  const OpSpec& spec = spec_of(instr.op);
  const bool by_lane =
      spec.form == Form::Binary || spec.form == Form::WithScalar || spec.form == Form::Unary || spec.form == Form::Copy;
  if (!by_lane || spec.cost != CostClass::VectorSimple) return;
  const bool is_counted = instr.choice<MaskMode>(vec::kMaskMode) == MaskMode::Count;
  Streams streams;
  for (int i = 0; i < std::ssize(instr.operands); ++i) {
    const Element& operand = instr.operands[i];
    const bool in_step = is_counted || (instr.field(vec::kDstBlock + 2 * i).is(1) &&
                                        instr.field(vec::kDstRepeat + 2 * i) == instr.field(vec::kDstRepeat));
    if (!in_step && i == 0) return;
    const int64_t offset = linearize_index(operand.indices[0]).constant * size_of(kernel_[operand.buffer].dtype);
    if (in_step) streams.emplace_back(kernel_.root(operand.buffer), offset);
  }
  const int64_t count = bounds_.range(instr.field(is_counted ? vec::kMask : vec::kRepeat)).max;
  const int64_t per_repeat = is_counted ? kRepeatBytes / size_of(kernel_[instr.operands[0].buffer].dtype) : 1;
  const auto repeats =
      static_cast<double>(std::min(count / per_repeat, kernel_.storage_bytes(streams[0].first) / kBlockBytes));
  if (repeats > timing_.vector_floor) repeats_[streams] += runs * repeats;
}

double Costs::of_sharing(const Lifetime& a, const Lifetime& b) const {
  const size_t depth = common_loops(a, b);
  const double runs = depth == 0 ? 1 : runs_.at(a.loops[depth - 1]);
  return runs * (handover_between(a, b) == Handover::Barrier ? timing_.vector_latency : kLostOverlapCycles);
}

double Costs::per_repeat(const Streams& streams, const std::vector<int64_t>& addresses) const {
  const auto address = [&](size_t i) { return addresses[static_cast<size_t>(streams[i].first)] + streams[i].second; };
  if (streams.size() == 3 && address(1) != address(2) && meet_in_a_group(address(1), address(2)))
    return timing_.group_conflict;
  // The write trails the reads by one repeat.
  for (size_t source = 1; source < streams.size(); ++source) {
    if (address(source) >> kBankShift == address(0) >> kBankShift &&
        meet_in_a_group(address(source), address(0) - kRepeatBytes))
      return timing_.bank_conflict;
  }
  return 0;
}

double Costs::of_banks(BufferId buffer, const std::vector<int64_t>& addresses) const {
  double cycles = 0;
  for (const auto* use : by_buffer_[static_cast<size_t>(buffer)])
    cycles += use->second * per_repeat(use->first, addresses);
  return cycles;
}

double Costs::traffic(BufferId buffer) const {
  double repeats = 0;
  for (const auto* use : by_buffer_[static_cast<size_t>(buffer)]) repeats += use->second;
  return repeats;
}

}  // namespace jumar::passes::planning
