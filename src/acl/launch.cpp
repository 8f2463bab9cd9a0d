/// `<<<>>>`: a checked launch over all the device memory that the program holds.
#include "acl/launch.h"

#include <unwind.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include "acl/acl.h"
#include "acl/modules.h"
#include "acl/ranges.h"
#include "support/text.h"

namespace jumar::acl {
namespace {

std::atomic<bool> launching = false;

class Launcher {
 public:
  Launcher(Runtime& state, const host::Launch& launch, Caller caller)
      : state_(state), launch_(launch), caller_(caller), allocations_(state.memory.on_device()) {}

  void run() {
    Stream& stream = state_.stream(launch_.stream, caller_);
    if (launch_.blocks < 1 || launch_.blocks > kMaxBlocks) {
      refuse(caller_, Code::BadArgument,
             cat("a launch of ", plural(launch_.blocks, "block"), ": the chip takes 1 to ", with_commas(kMaxBlocks)),
             "the first value between `<<<` and `>>>` is the number of blocks");
    }
    const auto started = std::chrono::steady_clock::now();
    HostEvent event{.kernel = launch_.callee, .blocks = static_cast<int>(launch_.blocks)};
    event.result = ascendc::result_of([&] {
      kernel_ = find_kernel(launch_, state_.settings);
      event.kernel = kernel_.name;
      describe_memory();
      stream.has_failed |= name_arguments();
      LaunchResult result = execute();
      add_strays(result.diagnostics);
      remember(state_.streams.enqueue(stream, caller_, cat("the kernel `", kernel_.name, '`')));
      return result;
    });
    event.wall_ms = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - started).count();
    for (Diagnostic& diagnostic : event.result.diagnostics) {
      if (diagnostic.labels.empty()) diagnostic.labels = {{caller_.loc()}};
    }
    stream.end.microseconds += event.result.estimated_us;
    stream.has_failed |= state_.settings.listener(event);
  }

 private:
  /// A kernel may reach any allocation, through a pointer in a struct or in memory.
  void describe_memory() {
    contents_.reserve(allocations_.size());
    for (const Allocation* allocation : allocations_) {
      tensors_.push_back({.name = cat("aclrtMalloc #", allocation->number),
                          .data = allocation->data,
                          .bytes = allocation->bytes,
                          .shape = {static_cast<int64_t>(allocation->bytes)},
                          .loc = kernel_.native.loc,
                          .contents = &contents_.emplace_back(allocation->before_launch())});
    }
  }

  /// Gives each allocation the name and type of the first parameter that points into it. True if the launch is to fail.
  bool name_arguments() {
    bool fails = false;
    for (size_t i = launch_.argument_count; i-- > 0;) {
      const host::Argument& argument = launch_.arguments[i];
      if (argument.pointer == nullptr) continue;
      const bool is_named = i < kernel_.parameters.size() && !kernel_.parameters[i].empty();
      const std::string name = is_named ? kernel_.parameters[i] : cat("argument ", i + 1);
      const Allocation* allocation = state_.memory.find(argument.pointer);
      const auto found = std::find(allocations_.begin(), allocations_.end(), allocation);
      if (found == allocations_.end()) {
        const bool is_freed = allocation != nullptr && allocation->on_device;
        Diagnostic fault{.code = Code::BadArgument,
                         .message = cat('`', name, "` of kernel `", kernel_.name, "` points to ",
                                        is_freed ? "memory that has been freed" : "the host's memory"),
                         .labels = labels_of(caller_, allocation),
                         .help = "a kernel reaches only live memory from aclrtMalloc; pass a struct by value"};
        if (allocation != nullptr) {
          fails |= state_.report(std::move(fault));
        } else {
          strays_.push_back(std::move(fault));
        }
        continue;
      }
      LaunchTensor& tensor = tensors_[found - allocations_.begin()];
      const auto dtype = static_cast<DType>(argument.type);
      tensor.name = name;
      tensor.dtype = tensor.bytes % size_of(dtype) == 0 ? dtype : DType::U8;
      tensor.shape = {static_cast<int64_t>(tensor.bytes / size_of(tensor.dtype))};
    }
    return fails;
  }

  /// Programs pass a pointer that was never set for a tensor that the kernel does not use. That harms nothing.
  void add_strays(std::vector<Diagnostic>& found) {
    const bool is_used = std::ranges::find(found, Code::OutOfBounds, &Diagnostic::code) != found.end();
    for (Diagnostic& stray : strays_) stray.severity = is_used ? Severity::Error : Severity::Warning;
    found.insert(found.begin(), strays_.begin(), strays_.end());
  }

  LaunchResult execute() {
    const ascendc::Argument slots[] = {{.value = reinterpret_cast<uintptr_t>(kernel_.thunks[0])},
                                       {.value = reinterpret_cast<uintptr_t>(kernel_.thunks[1])},
                                       {.value = reinterpret_cast<uintptr_t>(launch_.call)}};
    const Memory::Access access(allocations_);
    const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> leave(&launching,
                                                                                 [](auto* flag) { *flag = false; });
    launching = true;
    return ascendc::NativeProgram(kernel_.native, kernel_.libraries, slots, tensors_)
        .launch(static_cast<int>(launch_.blocks), state_.settings.options);
  }

  void remember(const Queued& queued) {
    for (size_t i = 0; i < allocations_.size(); ++i) {
      if (contents_[i].unwritten != contents_[i].undefined) allocations_[i]->last_write = queued;
      allocations_[i]->after_launch(std::move(contents_[i]));
    }
  }

  Runtime& state_;
  const host::Launch& launch_;
  Caller caller_;
  std::vector<Allocation*> allocations_;
  FoundKernel kernel_;
  std::vector<Diagnostic> strays_;  ///< For arguments that point to nothing of ACL's.
  // One for each allocation.
  std::vector<LaunchTensor> tensors_;
  std::vector<Contents> contents_;
};

}  // namespace

bool is_launching() { return launching; }

}  // namespace jumar::acl

void jumar_launch(const void* site, const jumar::host::Launch* launch) {
  using namespace jumar::acl;
  call([&](Runtime& state) { Launcher(state, *launch, Caller(site)).run(); });
}

// A program's kernels are compiled with its host code, and so with exceptions. A launch that stops must still unwind
// them without running any of their destructors, so the driver routes their frames through here.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" _Unwind_Reason_Code __gxx_personality_v0(int, _Unwind_Action, uint64_t, _Unwind_Exception*,
                                                    _Unwind_Context*);
extern "C" _Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions, uint64_t kind,
                                                           _Unwind_Exception* exception, _Unwind_Context* context) {
  return jumar::acl::is_launching() ? _URC_CONTINUE_UNWIND
                                    : __gxx_personality_v0(version, actions, kind, exception, context);
}
// NOLINTEND(bugprone-reserved-identifier)
