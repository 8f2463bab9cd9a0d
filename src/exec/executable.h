/// The IR door: runs instruction IR on the device, with no C++ compiler.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "exec/binding.h"
#include "exec/bytecode.h"

namespace jumar::exec {

/// A kernel compiled once for any number of launches, which may run at the same time.
class Executable {
 public:
  /// Throws a DiagnosticError unless the kernel verifies and has the facts of ir::kExecutable.
  explicit Executable(ir::Kernel kernel);

  const ir::Kernel& kernel() const { return kernel_; }

  /// Valid while this is. `binding` must be of this kernel.
  std::unique_ptr<device::Program> program(const Binding& binding) const;
  /// `addresses` are the host's, one for each of the binding's tensors.
  LaunchResult launch(const Binding& binding, std::span<const uintptr_t> addresses, const LaunchOptions& options) const;

 private:
  class BoundProgram;

  ir::Kernel kernel_;
  device::BlockShape shape_;
  std::array<CoreCode, 2> code_;  ///< By CoreKind.
  std::vector<Place> places_;
  std::vector<bool> is_read_;  ///< By tensor.
};

}  // namespace jumar::exec
