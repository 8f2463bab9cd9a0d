#include "ascendc/program.h"

#include <dlfcn.h>

#include <csignal>
#include <memory>
#include <utility>

#include "ascendc/sites.h"
#include "exec/format.h"
#include "support/text.h"

namespace jumar::ascendc {
namespace {

template <typename Ours, typename Theirs>
constexpr bool agree(std::initializer_list<std::pair<Ours, Theirs>> pairs) {
  for (const auto& [ours, theirs] : pairs) {
    if (static_cast<int>(ours) != static_cast<int>(theirs)) return false;
  }
  return true;
}
#define JUMAR_PAIR(Ours, Theirs, name) {Ours::name, abi::Theirs::name}
#define JUMAR_MEM(name) JUMAR_PAIR(Mem, Memory, name)
#define JUMAR_TYPE(name) JUMAR_PAIR(DType, Type, name)
#define JUMAR_PIPE(name) JUMAR_PAIR(Pipe, Pipe, name)
static_assert(agree<Mem, abi::Memory>({JUMAR_MEM(GM), JUMAR_MEM(UB), JUMAR_MEM(L1), JUMAR_MEM(L0A), JUMAR_MEM(L0B),
                                       JUMAR_MEM(L0C)}));
static_assert(agree<DType, abi::Type>({JUMAR_TYPE(Bool), JUMAR_TYPE(I8), JUMAR_TYPE(U8), JUMAR_TYPE(I16),
                                       JUMAR_TYPE(U16), JUMAR_TYPE(I32), JUMAR_TYPE(U32), JUMAR_TYPE(I64),
                                       JUMAR_TYPE(U64), JUMAR_TYPE(F16), JUMAR_TYPE(BF16), JUMAR_TYPE(F32)}));
static_assert(agree<Pipe, abi::Pipe>({JUMAR_PIPE(S), JUMAR_PIPE(V), JUMAR_PIPE(M), JUMAR_PIPE(MTE1), JUMAR_PIPE(MTE2),
                                      JUMAR_PIPE(MTE3), JUMAR_PIPE(FIX), JUMAR_PIPE(All)}));

/// Native code is counted in basic blocks, of which a loop trip with a few helper calls has about this many.
constexpr int kBlocksPerStep = 8;
constexpr int kBlocksPerReport = 4096;

/// One core's run of the kernel. It lives on that core's own stack.
struct Run {
  const NativeProgram& program;
  device::Core& core;
  const Library& library;
  CoreKind kind;
  abi::CoreState state;
  const void* last_seen = nullptr;  ///< The return address of its latest call or basic block.

  // Since scalar work was last reported. The last block of the outermost active function is in the loop to blame.
  int blocks = 0;
  std::pair<const void*, const void*> outermost_frame_and_block{};

  /// A return address may be on the line after its call.
  Site site_before(const void* return_address, bool is_load = false) const {
    return site_at(kind, reinterpret_cast<uintptr_t>(return_address) - 1 - library.base(), is_load);
  }
};

thread_local Run* running = nullptr;

/// Not inlined, since a core may go on from another host thread, where the variable has another address.
[[gnu::noinline]] void resume(Run* run) { running = run; }

/// Around every call of the device, which may run other cores on this thread before it returns.
class Suspension {
 public:
  Suspension() : run_(*running) { running = nullptr; }
  Suspension(const Suspension&) = delete;
  Suspension& operator=(const Suspension&) = delete;
  ~Suspension() { resume(&run_); }

  Run& run() const { return run_; }

 private:
  Run& run_;
};

/// A stack that has overflowed leaves no room for a signal handler.
class SignalStack {
 public:
  SignalStack() {
    const stack_t stack{.ss_sp = memory_.get(), .ss_size = kBytes};
    sigaltstack(&stack, nullptr);
  }
  ~SignalStack() {
    const stack_t none{.ss_flags = SS_DISABLE};
    sigaltstack(&none, nullptr);
  }

 private:
  static constexpr size_t kBytes = 1 << 16;
  std::unique_ptr<std::byte[]> memory_ = std::make_unique_for_overwrite<std::byte[]>(kBytes);
};

[[noreturn]] void not_implemented(const Run& run, Site site, std::string_view feature) {
  fail(Code::NotImplemented, run.program.describe(site).loc, cat("Jumar does not have ", feature));
}

/// Gives a vector instruction the mask that it runs under, and leaves the register as the vendor's call does.
void apply_mask(Run& run, Instruction& instruction) {
  abi::MaskRegister& held = run.state.mask;
  auto& fields = instruction.fields;
  if (fields[vec::kMaskMode] == static_cast<int64_t>(MaskMode::Count)) {
    held = {};
    return;
  }
  if (fields[vec::kMaskMode] == abi::kHeldMask) {
    fields[vec::kMaskMode] = static_cast<int64_t>(held.mode);
    fields[vec::kMask] = held.low;
    fields[vec::kMaskHigh] =
        size_of(instruction.dtype()) > 2 || size_of(instruction.operands[0].dtype) > 2 ? 0 : held.high;
  } else {
    held = {held.counter, instruction.choice<MaskMode>(vec::kMaskMode), fields[vec::kMask], fields[vec::kMaskHigh]};
  }
  if (!held.counter) return;

  const OpSpec& spec = spec_of(instruction.op);
  fields[vec::kMaskMode] = static_cast<int64_t>(MaskMode::Count);
  for (int stride = vec::kDstBlock; stride <= vec::kSrc1Repeat; ++stride) {
    if (fields[stride] != spec.fields[stride].fallback)
      not_implemented(run, instruction.site, "strides in counter mode");
  }
}

}  // namespace

Library::Library(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  void* entry = handle_ != nullptr ? dlsym(handle_, "jumar_entry") : nullptr;
  Dl_info info{};
  if (entry == nullptr || dladdr(entry, &info) == 0) {
    const char* error = dlerror();
    const std::string reason = error != nullptr ? error : path;
    if (handle_ != nullptr) dlclose(handle_);
    fail(Code::Toolchain, {}, "cannot load a compiled kernel: " + reason,
         "set JUMAR_CACHE_DIR to a folder from which programs may run");
  }
  entry_ = reinterpret_cast<abi::Entry*>(entry);
  base_ = reinterpret_cast<uintptr_t>(info.dli_fbase);
}

Library::~Library() { dlclose(handle_); }

NativeProgram::NativeProgram(const NativeKernel& kernel, std::array<const Library*, 2> libraries,
                             std::span<const Argument> arguments, std::span<const LaunchTensor> tensors)
    : kernel_(kernel), libraries_(libraries), tensors_(tensors) {
  for (const Argument& argument : arguments) {
    slots_.push_back(argument.is_tensor ? reinterpret_cast<uintptr_t>(tensors[argument.value].data) : argument.value);
  }
}

void NativeProgram::run(device::Core& core) const {
  thread_local const SignalStack signal_stack;
  const device::CoreId id = core.id();
  Run run{.program = *this,
          .core = core,
          .library = *libraries_[static_cast<int>(id.kind)],
          .kind = id.kind,
          .state = {.blocks = core.blocks(),
                    .block = id.block,
                    .subblock = id.subblock,
                    .subblocks = id.kind == CoreKind::Vector ? kernel_.shape.vectors : 1}};
  const std::unique_ptr<Run, void (*)(Run*)> leave(&run, [](Run*) { resume(nullptr); });
  resume(&run);
  run.library.entry()(slots_.data());
}

device::SiteInfo NativeProgram::describe(Site site) const {
  const std::scoped_lock lock(mutex_);
  const auto [place, is_new] = described_.try_emplace(site);
  if (is_new) place->second = resolve(kernel_, site);
  return place->second;
}

LaunchResult NativeProgram::launch(int blocks, const LaunchOptions& options) const {
  return jumar::launch(*this, blocks, tensors_, options);
}

Site site_of_fault(const void* code) {
  if (running == nullptr || running->last_seen == nullptr) return 0;
  Dl_info info{};
  const bool inside =
      dladdr(code, &info) != 0 && reinterpret_cast<uintptr_t>(info.dli_fbase) == running->library.base();
  return running->site_before(inside ? static_cast<const std::byte*>(code) + 1 : running->last_seen);
}

}  // namespace jumar::ascendc

using namespace jumar;
using namespace jumar::ascendc;

abi::CoreState* jumar_core() { return &running->state; }

void jumar_locate(const void* pointer, abi::Operand* place) {
  const auto* wanted = static_cast<const std::byte*>(pointer);
  const std::span<const LaunchTensor> tensors = running->program.tensors();
  // Of tensors that overlap there, the one that starts nearest, and then the longest.
  const LaunchTensor* best = nullptr;
  for (const LaunchTensor& tensor : tensors) {
    if (wanted < tensor.data || wanted > tensor.data + tensor.bytes) continue;
    if (best == nullptr || std::pair(tensor.data, tensor.bytes) > std::pair(best->data, best->bytes)) best = &tensor;
  }
  place->begin = best == nullptr ? 0 : running->core.tensor_addresses()[best - tensors.data()];
  place->end = best == nullptr ? 0 : place->begin + best->bytes;
  place->address = best == nullptr ? 0 : place->begin + (wanted - best->data);
}

uint64_t jumar_issue(const void* site, Op op, const abi::Operand* operands, size_t operand_count,
                     const abi::Field* fields, size_t field_count) {
  const Suspension suspension;
  Run& run = suspension.run();
  const OpSpec& spec = spec_of(op);
  Instruction instruction = make_instruction(op);
  run.last_seen = site;
  instruction.site = run.site_before(site, op == Op::GetValue);
  for (size_t i = 0; i < operand_count; ++i) {
    const abi::Operand& operand = operands[i];
    instruction.operands[i] = {static_cast<Mem>(operand.memory), static_cast<DType>(operand.type), operand.address,
                               operand.begin, operand.end};
  }
  for (const abi::Field& field : std::span(fields, field_count)) {
    if (spec.fields[field.index].kind != FieldKind::Unused) instruction.fields[field.index] = field.value;
  }
  if (spec.pipe == Pipe::V && spec.fields[vec::kMaskMode].kind == FieldKind::Choice) apply_mask(run, instruction);

  if (op != Op::GetValue) {
    run.core.issue(instruction);
    return 0;
  }
  const device::Core::Scalar value = run.core.get_value(instruction);
  if (value.undefined != 0) run.core.undefined_use(value.undefined, device::kNativeScalarUse, instruction.site, {});
  return value.bits;
}

void jumar_print(const char* format, const abi::Value* values, size_t count) {
  const Suspension suspension;
  std::vector<exec::TypedBits> typed;
  for (const abi::Value& value : std::span(values, count))
    typed.push_back({static_cast<DType>(value.type), value.bits});
  suspension.run().core.print(exec::format(format, typed));
}

void jumar_not_implemented(const void* site, const char* feature) {
  not_implemented(*running, running->site_before(site), feature);
}

/// Code built with -fsanitize-coverage=trace-pc calls this in every basic block.
extern "C" void __sanitizer_cov_trace_pc() {  // NOLINT(bugprone-reserved-identifier)
  Run* run = running;
  if (run == nullptr) return;
  run->last_seen = __builtin_return_address(0);
  run->outermost_frame_and_block =
      std::max(run->outermost_frame_and_block, {__builtin_frame_address(0), run->last_seen});
  if (++run->blocks < kBlocksPerReport) return;
  const Suspension suspension;
  const Site site = run->site_before(std::exchange(run->outermost_frame_and_block, {}).second);
  run->core.count_steps(std::exchange(run->blocks, 0) / kBlocksPerStep, site);
}
