#include "ascendc/program.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>

#include <bit>
#include <csignal>
#include <memory>

#include "ascendc/runtime/run.h"
#include "support/text.h"

namespace jumar::ascendc {
namespace {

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

}  // namespace

Diagnostic cannot_load(std::string_view reason, std::string help_if_undefined) {
  constexpr std::string_view kUndefined = "undefined symbol: ";
  const size_t at = reason.find(kUndefined);
  if (at == std::string_view::npos) {
    return {.code = Code::Toolchain,
            .message = cat("cannot load the compiled code: ", reason),
            .help = "set JUMAR_CACHE_DIR to a folder from which programs may run"};
  }
  const std::string symbol(reason.substr(at + kUndefined.size()));
  const std::unique_ptr<char, void (*)(void*)> name(
      __cxxabiv1::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), free);
  return {.code = Code::CompileError,
          .message = cat('`', name ? name.get() : symbol, "` is declared, but no source defines it"),
          .help = std::move(help_if_undefined)};
}

Library::Library(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  void* entry = handle_ != nullptr ? dlsym(handle_, "jumar_entry") : nullptr;
  Dl_info info{};
  if (entry == nullptr || dladdr(entry, &info) == 0) {
    const char* error = dlerror();
    const std::string reason = error != nullptr ? error : path;
    if (handle_ != nullptr) dlclose(handle_);
    throw DiagnosticError(cannot_load(reason, "a kernel is built from one source: define it there, or in a header"));
  }
  entry_ = reinterpret_cast<abi::Entry*>(entry);
  base_ = reinterpret_cast<uintptr_t>(info.dli_fbase);
}

Library::~Library() { dlclose(handle_); }

std::span<std::byte> Library::constants() const {
  const auto& file = *std::bit_cast<const ElfW(Ehdr)*>(base_);
  std::span<std::byte> last;  // data follows the loader's tables, or shares the one segment with the code
  for (const auto& segment : std::span(std::bit_cast<const ElfW(Phdr)*>(base_ + file.e_phoff), file.e_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    if ((segment.p_flags & PF_X) == 0 || last.empty())
      last = {std::bit_cast<std::byte*>(base_ + segment.p_vaddr), segment.p_memsz};
  }
  return last;
}

NativeProgram::NativeProgram(const NativeKernel& kernel, std::array<const Library*, 2> libraries,
                             std::span<const Argument> arguments, std::span<const LaunchTensor> tensors)
    : kernel_(kernel),
      libraries_(libraries),
      tensors_(tensors.begin(), tensors.end()),
      passed_(tensors.size()),
      sites_(kernel) {
  for (const Library* library : libraries) {
    if (library == nullptr || !kernel.origins.empty()) continue;  // emitted code has no tables
    const std::span<std::byte> constants = library->constants();
    tensors_.push_back({.name = "constants",
                        .data = constants.data(),
                        .bytes = constants.size(),
                        .shape = {static_cast<int64_t>(constants.size())}});
  }
  for (const Argument& argument : arguments) {
    slots_.push_back(argument.is_tensor ? reinterpret_cast<uintptr_t>(tensors[argument.value].data) : argument.value);
  }
}

void NativeProgram::run(device::Core& core) const {
  thread_local const SignalStack signal_stack;
  Run run(*this, core, *libraries_[static_cast<int>(core.id().kind)]);
  run.library.entry()(slots_.data());
  run.finish();
}

device::SiteInfo NativeProgram::describe(Site site) const {
  const std::scoped_lock lock(mutex_);
  return sites_.describe(site);
}

LaunchResult NativeProgram::launch(int blocks, const LaunchOptions& options) const {
  return jumar::launch(*this, blocks, tensors_, options);
}

LaunchResult stopped_by(Diagnostic fault) { return {.diagnostics = {std::move(fault)}, .completed = false}; }

LaunchResult result_of(const std::function<LaunchResult()>& launch) {
  try {
    return launch();
  } catch (const DiagnosticError& error) {
    return stopped_by(error.diagnostic());
  } catch (const std::exception& error) {
    return stopped_by({.code = Code::Internal, .message = error.what()});
  }
}

Site site_of_fault(const void* code) {
  const Run* running = Run::current();
  if (running == nullptr || running->last_seen == nullptr) return 0;
  Dl_info info{};
  const bool inside =
      dladdr(code, &info) != 0 && reinterpret_cast<uintptr_t>(info.dli_fbase) == running->library.base();
  return running->site_of(inside ? static_cast<const std::byte*>(code) + 1 : running->last_seen);
}

}  // namespace jumar::ascendc
