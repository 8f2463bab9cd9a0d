/// The second witness: a machine with real queues, whose pipes and cores each run at a random speed. It knows nothing
/// of happens-before; a race shows as a different result.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <random>

#include "device/mapping.h"
#include "device/semantics/semantics.h"
#include "hazards/witnesses.h"
#include "support/float16.h"

namespace jumar::witness {
namespace {

constexpr uint64_t kMemoryBytes = 512 << 10;

struct Job {
  const Instruction* instruction;
  device::Modes modes;
};

/// Its jobs start in order, and take effect in any.
struct PipeState {
  std::deque<Job> queued;
  std::vector<Job> started;
  bool idle() const { return queued.empty() && started.empty(); }
};

struct CoreState {
  device::Mapping memories{kMemCount * kMemoryBytes};
  std::array<PipeState, kPipeCount> pipes;
  std::map<std::array<int64_t, 3>, int> flags;
  std::map<int64_t, int> counters;
  device::Modes modes;
  size_t next = 0, next_value = 0;
  bool in_sync_all = false;
};

bool is_large_mmad(const Job& job) {
  const Instruction& instruction = *job.instruction;
  return instruction.op == Op::Mmad &&
         instruction.fields[mmad::kM] / 16 * (instruction.fields[mmad::kN] / 16) >= kMmadSelfOrderingFractals;
}

class Machine {
 public:
  Machine(const Trace& trace, uint64_t seed)
      : trace_(trace), random_(seed), gm_(trace.before), cores_(trace.cores.size()) {
    for (Bytes& tensor : gm_) tensor.resize(tensor.size() + kBlockBytes);  // Padding may be read.
  }

  bool changes_result() {
    // Each pipe has two actors: one starts its jobs, and one finishes them.
    std::vector<int> actors(cores_.size() * kPipeCount * 2);
    for (size_t i = 0; i < actors.size(); ++i) actors[i] = static_cast<int>(i);
    std::shuffle(actors.begin(), actors.end(), random_);
    // The first actor that can act does, which starves the last ones for as long as the flags allow.
    while (true) {
      const auto acted = std::find_if(actors.begin(), actors.end(), [&](int actor) { return act(actor); });
      if (acted == actors.end()) break;
      if (random_() % 16 == 0) std::iter_swap(acted, actors.begin() + random_() % actors.size());
    }
    for (size_t core = 0; core < cores_.size(); ++core) {
      EXPECT_TRUE(cores_[core].next == trace_.cores[core].instructions.size() && all_idle(cores_[core]))
          << "the replay hangs";
    }
    for (Bytes& tensor : gm_) tensor.resize(tensor.size() - kBlockBytes);
    for (size_t i = 0; i < gm_.size(); ++i)
      changed_ |= std::memcmp(gm_[i].data(), trace_.after[i].data(), gm_[i].size()) != 0;
    return changed_;
  }

 private:
  static bool all_idle(const CoreState& core) {
    return std::all_of(core.pipes.begin(), core.pipes.end(), [](const PipeState& pipe) { return pipe.idle(); });
  }

  bool act(int actor) {
    const int core = actor / (2 * kPipeCount), pipe = actor / 2 % kPipeCount;
    PipeState& state = cores_[core].pipes[pipe];
    if (actor % 2 == 0)
      return state.queued.empty() ? static_cast<Pipe>(pipe) == Pipe::S && issue(core) : start(core, state);
    if (state.started.empty()) return false;
    // A set fires only once all before it are done; other jobs finish in any order.
    auto job = state.started.begin() + random_() % state.started.size();
    if (spec_of(job->instruction->op).cost == CostClass::Sync) job = state.started.begin();
    finish(core, *job);
    state.started.erase(job);
    return true;
  }

  bool issue(int index) {
    CoreState& core = cores_[index];
    if (core.next == trace_.cores[index].instructions.size()) return false;
    const Instruction& instruction = trace_.cores[index].instructions[core.next];
    const Pipe pipe = pipe_running(instruction);
    const bool is_flag = instruction.op == Op::SetFlag || instruction.op == Op::WaitFlag;
    if (pipe == Pipe::All && !all_idle(core)) return false;
    if (instruction.op == Op::SyncAll) {
      const int64_t id = -1 - instruction.fields[sync_all::kVectorOnly];
      if (!core.in_sync_all) {
        arrive(index, instruction, id);
        return core.in_sync_all = true;
      }
      if (!take(core.counters[id])) return false;
      core.in_sync_all = false;
    } else if (instruction.op == Op::CrossCoreWaitFlag) {
      if (!take(core.counters[instruction.fields[cross::kId]])) return false;
    } else if (instruction.op == Op::SetAtomic) {
      core.modes.atomic = instruction.choice<AtomicMode>(atomic::kMode);
      core.modes.atomic_dtype = instruction.choice<DType>(atomic::kDType);
    } else if (instruction.op == Op::SetDeqScale) {
      core.modes.deq_scale = f16_to_float(instruction.fields[scalar::kValue]);
    } else if (is_flag && trace_.cores[index].id.kind == CoreKind::Cube &&
               Pipes{instruction.choice<Pipe>(flag::kFrom), instruction.choice<Pipe>(flag::kTo)}.contains(Pipe::V)) {
      // A no-op on a cube core.
    } else if (pipe == Pipe::S && instruction.op != Op::WaitFlag) {
      finish(index, {&instruction, core.modes});
    } else if (pipe != Pipe::All) {
      core.pipes[static_cast<int>(pipe)].queued.push_back({&instruction, core.modes});
    }
    ++core.next;
    return true;
  }

  bool start(int index, PipeState& pipe) {
    const Job job = pipe.queued.front();
    const auto& fields = job.instruction->fields;
    const Op op = job.instruction->op;
    const bool alone = op == Op::PipeBarrier || is_large_mmad(job) ||
                       std::any_of(pipe.started.begin(), pipe.started.end(), is_large_mmad);
    if (alone && !pipe.started.empty()) return false;
    if (op == Op::WaitFlag && !take(cores_[index].flags[{fields[0], fields[1], fields[2]}])) return false;
    if (op != Op::WaitFlag && op != Op::PipeBarrier) pipe.started.push_back(job);
    pipe.queued.pop_front();
    return true;
  }

  void finish(int index, const Job& job) {
    CoreState& core = cores_[index];
    const Instruction& instruction = *job.instruction;
    const auto& fields = instruction.fields;
    device::OperandData data{};
    for (size_t i = 0; i < spec_of(instruction.op).operands.size(); ++i)
      data[i] = locate(core, instruction.operands[i]);
    const int bytes = size_of(instruction.operands[0].dtype);
    switch (instruction.op) {
      case Op::SetFlag: ++core.flags[{fields[0], fields[1], fields[2]}]; break;
      case Op::CrossCoreSetFlag: arrive(index, instruction, fields[cross::kId]); break;
      case Op::GetValue:
        changed_ |= std::memcmp(data[0], &trace_.cores[index].values[core.next_value++], bytes) != 0;
        break;
      case Op::SetValue: std::memcpy(data[0], &fields[scalar::kValue], bytes); break;
      case Op::CleanDataCache:
      case Op::PipeBarrier: break;
      default:
        if (device::is_indirect(instruction.op) && !gathers_in_bounds(instruction, data)) {
          changed_ = true;
        } else {
          device::compute(instruction, data, job.modes);
        }
    }
  }

  static bool gathers_in_bounds(const Instruction& instruction, const device::OperandData& data) {
    device::Footprint spans;
    device::indirect_footprint(instruction, data, spans);
    return std::all_of(spans.begin(), spans.end(), [](const device::Span& span) { return span.end() <= kMemoryBytes; });
  }

  std::byte* locate(CoreState& core, const Operand& operand) {
    if (operand.mem != Mem::GM)
      return core.memories.data() + static_cast<int>(operand.mem) * kMemoryBytes + operand.address;
    for (size_t i = 0; i < gm_.size(); ++i) {
      if (operand.address - trace_.addresses[i] < gm_[i].size()) return &gm_[i][operand.address - trace_.addresses[i]];
    }
    return nullptr;
  }

  static bool take(int& count) {
    if (count == 0) return false;
    --count;
    return true;
  }

  void arrive(int core, const Instruction& set, int64_t id) {
    const Meeting meeting = meeting_of(trace_, core, set);
    std::map<int, int>& arrived = arrivals_[{meeting, id}];
    ++arrived[core];
    if (!std::all_of(meeting.setters.begin(), meeting.setters.end(), [&](int setter) { return arrived[setter] > 0; }))
      return;
    for (const int setter : meeting.setters) --arrived[setter];
    for (const int waiter : meeting.waiters) ++cores_[waiter].counters[id];
  }

  const Trace& trace_;
  std::mt19937_64 random_;
  std::vector<Bytes> gm_;
  std::vector<CoreState> cores_;
  std::map<std::pair<Meeting, int64_t>, std::map<int, int>> arrivals_;
  bool changed_ = false;
};

}  // namespace

bool delays_change_result(const Trace& trace, uint64_t seed) { return Machine(trace, seed).changes_result(); }

}  // namespace jumar::witness
