#include "ascendc/runtime/run.h"

#include <algorithm>

#include "ascendc/sites.h"

namespace jumar::ascendc {
namespace {

/// Native code is counted in basic blocks, of which a loop trip with a few helper calls has about this many.
constexpr int kBlocksPerStep = 8;
constexpr int kBlocksPerReport = 4096;

// Assumed. Unoptimised code has about two blocks for each branch or call, and the vendor's compiler inlines the calls.
constexpr uint32_t kOpsPerBlock = 2;
constexpr uint32_t kBlocksPerBranch = 4;

}  // namespace

thread_local constinit Run* Run::running_ = nullptr;

void Run::make_current(Run* run) { running_ = run; }

Run::Run(const NativeProgram& program, device::Core& core, const Library& library)
    : program(program),
      core(core),
      library(library),
      kind(core.id().kind),
      state{.blocks = core.blocks(),
            .block = core.id().block,
            .subblock = core.id().subblock,
            .subblocks = kind == CoreKind::Vector ? program.shape().vectors : 1,
            .vectors = program.shape().vectors,
            .cube = kind == CoreKind::Cube,
            .mixed = program.shape().cube && program.shape().vectors > 0},
      buffers(*this),
      raw(*this) {
  if (program.kernel().auto_sync && kind == CoreKind::Vector) auto_sync_.emplace(*this);
  make_current(this);
}

Run::~Run() { make_current(nullptr); }

void Run::finish() { const Call settle(last_seen); }

Site Run::site_of(const void* return_address, std::optional<Op> op) const {
  if (state.outer_site != nullptr) {
    return_address = state.outer_site;
    op.reset();
  }
  if (return_address == nullptr) return 0;
  // A return address may be on the line after its call.
  return site_at(kind, reinterpret_cast<uintptr_t>(return_address) - 1 - library.base(), op);
}

/// The vendor's calls compile to nothing on the kind of core that lacks their unit, and mixed kernels rely on it.
bool Run::is_for_other_core(const Instruction& instruction) const {
  if (!state.mixed || program.language() != device::Language::AscendC) return false;
  const auto lacks = [&](int field) {
    const auto pipe = instruction.choice<Pipe>(field);
    return pipe != Pipe::All && !pipes_of(kind).contains(pipe);
  };
  if (instruction.op == Op::SetFlag || instruction.op == Op::WaitFlag) return lacks(flag::kFrom) || lacks(flag::kTo);
  if (instruction.op == Op::PipeBarrier) return lacks(barrier::kPipe);
  const std::span operands(instruction.operands.data(), spec_of(instruction.op).operands.size());
  return std::ranges::any_of(operands, [&](const Operand& one) { return owner_of(one.mem).value_or(kind) != kind; });
}

uint64_t Run::issue(Instruction& instruction) {
  if (auto_sync_) auto_sync_->before(instruction);
  return issue_unseen(instruction);
}

uint64_t Run::issue_unseen(Instruction& instruction) {
  if (is_for_other_core(instruction)) return 0;
  instruction.scalar_ops = unissued_blocks_ * kOpsPerBlock + std::exchange(library_ops_, 0);
  instruction.branches = std::exchange(unissued_blocks_, 0) / kBlocksPerBranch;
  if (instruction.op != Op::GetValue) {
    core.issue(instruction);
    return 0;
  }
  const device::Core::Scalar value = core.get_value(instruction);
  if (value.undefined != 0) core.undefined_use(value.undefined, device::kNativeScalarUse, instruction.site, {});
  return value.bits;
}

void Run::move_scalar(Site site, const Operand& dst, const Operand& src) {
  const Instruction load{.op = Op::GetValue, .operands = {src}, .site = site};
  if (is_for_other_core(load)) return;
  if (auto_sync_) auto_sync_->before(load);
  const device::Core::Scalar value = core.get_value(load);
  const Instruction store{
      .op = Op::SetValue, .operands = {dst}, .fields = {static_cast<int64_t>(value.bits)}, .site = site};
  if (auto_sync_) auto_sync_->before(store);
  core.issue_with(store, value.undefined);
}

void Run::flag(Op op, Site site, Pipe from, Pipe to, int id) {
  Instruction instruction{.op = op, .fields = {static_cast<int64_t>(from), static_cast<int64_t>(to), id}, .site = site};
  issue(instruction);
}
void Run::set_flag(Site site, Pipe from, Pipe to, int id) { flag(Op::SetFlag, site, from, to, id); }
void Run::wait_flag(Site site, Pipe from, Pipe to, int id) { flag(Op::WaitFlag, site, from, to, id); }

void Run::barrier(Site site, Pipe pipe) {
  Instruction instruction{.op = Op::PipeBarrier, .fields = {static_cast<int64_t>(pipe)}, .site = site};
  issue(instruction);
}

void Run::count_block(const void* return_address, const void* frame) {
  if (raw.has_store()) [[unlikely]] {
    const Call settle(return_address);
  }
  last_seen = return_address;
  ++unissued_blocks_;
  outermost_frame_and_block_ = std::max(outermost_frame_and_block_, {frame, return_address});
  if (++unreported_blocks_ < kBlocksPerReport) return;
  const Call call(std::exchange(outermost_frame_and_block_, {}).second);
  core.count_steps(std::exchange(unreported_blocks_, 0) / kBlocksPerStep, call.site);
}

void Run::report_division(Site site) {
  core.report(Code::Crash, site, 0, [&program = program, site] {
    return Diagnostic{.code = Code::Crash,
                      .message = "the kernel divides an integer by zero, or the lowest one by -1",
                      .labels = {{program.describe(site).loc, "Jumar goes on with 0"}},
                      .notes = {"C++ leaves this undefined even if the result is never used"},
                      .help = "test the divisor first"};
  });
}

Call::Call(const void* return_address, Stores stores) : run(*Run::running_), site(run.site_of(return_address)) {
  Run::running_ = nullptr;
  if (return_address != nullptr) run.last_seen = run.state.outer_site ? run.state.outer_site : return_address;
  if (run.bad_division) [[unlikely]]
    run.report_division(*std::exchange(run.bad_division, std::nullopt));
  if (stores == Stores::Settle && run.raw.has_store()) run.raw.settle_store();
}

Operand to_device(const abi::Operand& operand) {
  return {static_cast<Mem>(operand.memory),
          static_cast<DType>(operand.type),
          operand.address,
          operand.begin,
          operand.end,
          operand.bypasses_l2};
}

}  // namespace jumar::ascendc

/// Code built with -fsanitize-coverage=trace-pc calls this in every basic block.
extern "C" void __sanitizer_cov_trace_pc() {  // NOLINT(bugprone-reserved-identifier)
  if (auto* run = jumar::ascendc::Run::current()) {
    run->count_block(__builtin_return_address(0), __builtin_frame_address(0));
  }
}
