/// The life of a core: it starts, takes instructions from its program, yields to others, and ends.
#include <algorithm>

#include "device/block.h"
#include "support/float16.h"
#include "support/text.h"

namespace jumar::device {
namespace {

constexpr int64_t kStepsPerPause = 512;
constexpr size_t kMostCoreOutputBytes = 8 << 20;

/// Unwinds a program whose launch has stopped. It is no std::exception, so that a program's own handlers let it pass.
struct Abandoned {};
[[noreturn]] void unwind() { throw Abandoned{}; }  // NOLINT(bugprone-std-exception-baseclass)

}  // namespace

RunningCore::RunningCore(Block& block, int index, const Chip& chip)
    : block_(block), view_{core_of(0, index), 0, block.findings} {
  for (int mem = 0; mem < kMemCount; ++mem) {
    if (owner_of(static_cast<Mem>(mem)) == view_.id.kind) memories_[mem].emplace(chip.capacity_bytes[mem]);
  }
  if (view_.id.kind == CoreKind::Vector) known_ = std::make_unique<InstructionCache>();
  fiber_.assign([this] { run_program(); });
}

void RunningCore::begin(Shared& shared, int block, int slot) {
  shared_ = &shared;
  view_.id.block = block;
  view_.slot = slot;
  status_ = Status::Ready;
  started_ = abandoned_ = false;
  // The step after the last one allowed is the one that runs dry.
  fuel_ = std::min(kStepsPerPause - 1, shared.launch.max_steps) + 1;
  steps_left_ = shared.launch.max_steps - (fuel_ - 1);
  modes_ = {};
  kept_elements_ = 0;
  spin_.reset();
  output_.clear();
  for (std::optional<LocalMemory>& memory : memories_) {
    if (memory) memory->begin_block();
  }
  for (const int index : used_flags_) flags_[index] = {};
  used_flags_.clear();
  if (held_count_ > 0) held_ = {};
  held_count_ = 0;
  for (Counter<Unit>& counter : counters_) counter.clear();
  if (!last_cross_sets_.empty()) cross_sets_ = {};
  last_cross_sets_.clear();
  inbox_.clear();
}

void RunningCore::print(std::string_view text) {
  if (output_.size() > kMostCoreOutputBytes) return;
  output_ += text;
  if (output_.size() <= kMostCoreOutputBytes) return;
  output_ += cat("\njumar: a core may print ", kMostCoreOutputBytes >> 20, " MiB in a block; the rest is left out\n");
}

void RunningCore::run_program() noexcept {
  Status ending = Status::Stopped;
  try {
    shared_->launch.program.run(*this);
    if (!abandoned_) end_flags();
    ending = Status::Finished;
  } catch (const Abandoned&) {
    ending = Status::Finished;
  } catch (const DiagnosticError& error) {
    view_.findings.report({error.diagnostic().code, ~Site{0}},
                          [diagnostic = error.diagnostic()] { return diagnostic; });
  } catch (...) {
    block_.failure = std::current_exception();
  }
  status_ = ending;
  started_ = false;
}

bool RunningCore::can_run() const {
  if (status_ == Status::Waiting) return counters_[awaited_counter_].value() > 0;
  return status_ != Status::Hung && status_ != Status::Stopped && status_ != Status::Finished;
}

bool RunningCore::resume() {
  const bool was_spinning = spin_.spinning();
  const int64_t periods = spin_.periods();
  started_ = true;
  fiber_.resume();
  const bool in_loop = status_ == Status::Spinning || status_ == Status::Paused;
  return !(was_spinning && in_loop && spin_.periods() >= periods + (status_ == Status::Spinning ? 1 : 0));
}

void RunningCore::abandon() {
  abandoned_ = true;
  if (started_) fiber_.resume();
}

void RunningCore::suspend(Status status) {
  if (!abandoned_) {
    status_ = status;
    fiber_.suspend();
  }
  if (abandoned_) unwind();
}

/// Once the core is abandoned, a program's destructors may still call it, and then it does nothing.
bool RunningCore::unwinding() const {
  if (!abandoned_) [[likely]] {
    return false;
  }
  if (std::uncaught_exceptions() == 0) unwind();
  return true;
}

void RunningCore::refuel(Site site) {
  if (unwinding()) return;
  const int64_t grant = std::min(kStepsPerPause - fuel_, steps_left_);
  fuel_ += grant;
  steps_left_ -= grant;
  if (fuel_ > 0) return suspend(Status::Paused);
  if (held_count_ > 0) return suspend(Status::Hung);
  publish(&Observer::step_limit, site, spin_.spinning());
  suspend(Status::Stopped);
}

void RunningCore::issue_with(const Instruction& instruction, uint64_t undefined) {
  if (unwinding()) return;
  count_steps(1, instruction.site);
  switch (instruction.op) {
    case Op::SetFlag:
    case Op::WaitFlag:
    case Op::PipeBarrier:
    case Op::CrossCoreSetFlag:
    case Op::CrossCoreWaitFlag:
    case Op::SyncAll: return synchronize(instruction);
    case Op::SetAtomic:
      if (!admit(instruction)) return;
      modes_.atomic = instruction.choice<AtomicMode>(atomic::kMode);
      modes_.atomic_dtype = instruction.choice<DType>(atomic::kDType);
      return publish(&Observer::control, Control{instruction});
    case Op::SetDeqScale:
      modes_.deq_scale = f16_to_float(static_cast<uint16_t>(instruction.fields[scalar::kValue]));
      return publish(&Observer::control, Control{instruction});
    case Op::CleanDataCache: return publish(&Observer::control, Control{instruction});
    default: break;
  }
  if (known_ && held_count_ == 0 && spec_of(instruction.op).pipe == Pipe::V) {
    if (KnownInstruction* known = known_->find(instruction)) {
      execute_known(instruction, undefined, *known);
      return spin_.reset();
    }
  }
  if (!admit(instruction)) return;
  const Operand& dst = instruction.operands[0];
  const Operand& src = instruction.operands[1];
  const std::optional<Pipe> pipe = pipe_of(instruction.op, dst.mem, src.mem);
  if (!pipe) return;
  if (held_count_ == 0) [[likely]] {
    execute(instruction, *pipe, modes_, undefined);
  } else {
    enqueue(*pipe, instruction, undefined);
  }
  if (pipe == Pipe::MTE2 && dst.mem == Mem::UB) return note_read(instruction, src, 0);
  spin_.reset();
}

Core::Scalar RunningCore::get_value(const Instruction& instruction) {
  if (unwinding()) return {};
  count_steps(1, instruction.site);
  if (!admit(instruction)) return {};
  const Scalar value = execute(instruction, Pipe::S, modes_, 0);
  note_read(instruction, instruction.operands[0], value.bits);
  return value;
}

int64_t RunningCore::kept_elements() const {
  if (kept_elements_) return *kept_elements_;
  shared_->skipped->note_need();
  return 0;
}

void RunningCore::note_read(const Instruction& instruction, const Operand& source, uint64_t bits) {
  if (!spin_.spins_at(instruction, source, bits)) return;
  for (const Site site : spin_.polls()) {
    if (std::find(block_.polls.begin(), block_.polls.end(), site) == block_.polls.end()) block_.polls.push_back(site);
  }
  publish(&Observer::spinning);
  suspend(Status::Spinning);
}

void RunningCore::undefined_use(uint64_t undefined, std::string_view use, Site site, const Trips& trips) {
  if (unwinding()) return;
  if (shared_->skipped == nullptr) return publish(&Observer::undefined_use, undefined, use, site, trips);
  shared_->skipped->note_need();
  suspend(Status::Stopped);
}

}  // namespace jumar::device
