/// A compiled kernel as a program of the device, in this process. runtime/ is the other side of include/jumar.
#pragma once

#include <functional>
#include <mutex>
#include <span>

#include "ascendc/kernel.h"
#include "ascendc/sites.h"
#include "jumar/abi.h"
#include "launch/launch.h"

namespace jumar::ascendc {

/// Words what dlerror() gave.
Diagnostic cannot_load(std::string_view reason, std::string help_if_undefined);

/// A loaded kernel library.
class Library {
 public:
  /// Throws a DiagnosticError if it cannot be loaded.
  explicit Library(const std::string& path);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  abi::Entry* entry() const { return entry_; }
  uintptr_t base() const { return base_; }
  /// The segment with its constant data, where a table that is declared `__gm__` lies.
  std::span<std::byte> constants() const;

 private:
  void* handle_;
  abi::Entry* entry_ = nullptr;
  uintptr_t base_ = 0;
};

class NativeProgram final : public device::Program {
 public:
  /// `libraries` is by CoreKind. All of these must outlive the program.
  NativeProgram(const NativeKernel& kernel, std::array<const Library*, 2> libraries,
                std::span<const Argument> arguments, std::span<const LaunchTensor> tensors);

  device::BlockShape shape() const override { return kernel_.shape; }
  device::Language language() const override { return kernel_.language; }
  void run(device::Core& core) const override;
  device::SiteInfo describe(Site site) const override;

  LaunchResult launch(int blocks, const LaunchOptions& options) const;
  const NativeKernel& kernel() const { return kernel_; }
  /// Those of the launch, and then each library's constants.
  std::span<const LaunchTensor> tensors() const { return tensors_; }
  std::span<const LaunchTensor> passed_tensors() const { return tensors().first(passed_); }

 private:
  const NativeKernel& kernel_;
  std::array<const Library*, 2> libraries_;
  std::vector<LaunchTensor> tensors_;
  size_t passed_;
  std::vector<uint64_t> slots_;

  mutable std::mutex mutex_;
  mutable Sites sites_;
};

/// The result of a launch that a fault has stopped.
LaunchResult stopped_by(Diagnostic fault);
/// What `launch` gives, or else what it throws as such a result.
LaunchResult result_of(const std::function<LaunchResult()>& launch);

/// For a signal handler: the site of `code` if it is in the kernel that this thread is running, else where that
/// kernel was last seen, else 0.
Site site_of_fault(const void* code);

}  // namespace jumar::ascendc
