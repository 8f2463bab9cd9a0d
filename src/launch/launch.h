/// One launch: a program, its tensors and a fresh device with its observers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "device/program.h"
#include "isa/chip.h"
#include "support/diagnostic.h"

namespace jumar {

enum class TensorRole : uint8_t {
  Input,      ///< Defined on entry. The kernel may also write it, and then it counts as an output.
  Output,     ///< Undefined on entry, and expected to be written whole.
  Workspace,  ///< Undefined on entry, and of no interest afterwards.
};

/// Host memory that the device sees as GM. Tensors may overlap in host memory, and then do so in GM.
struct LaunchTensor {
  std::string name;
  std::byte* data = nullptr;
  uint64_t bytes = 0;
  DType dtype = DType::U8;
  std::vector<int64_t> shape;  ///< To name elements in diagnostics.
  TensorRole role = TensorRole::Input;
  SourceLoc loc;  ///< Of the parameter.
};

struct LaunchOptions {
  const Chip* chip = &default_chip();
  bool check_hazards = true;  ///< When off, only what stops execution is reported.
  int threads = 0;            ///< Host threads; 0 for one per processor.
  /// Instructions and loop trips after which one core of one block is taken never to end.
  int64_t max_steps = 200'000'000;
  /// Polled on the calling thread every few milliseconds; true abandons the launch.
  std::function<bool()> interrupted;
};

struct LaunchResult {
  std::vector<Diagnostic> diagnostics;  ///< One per fault, in an order that does not depend on host threads.
  std::string output;                   ///< What the kernel printed.
  bool completed = true;                ///< False if a fault or an interrupt stopped some core.
  bool interrupted = false;
};

LaunchResult launch(const device::Program& program, int blocks, std::span<const LaunchTensor> tensors,
                    const LaunchOptions& options);

}  // namespace jumar
