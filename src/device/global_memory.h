/// GM: the launch's tensors at virtual addresses, so that alignment and cache lines never depend on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "device/program.h"
#include "device/semantics/semantics.h"
#include "device/tensor.h"

namespace jumar::device {

/// One tensor, or several that overlap in host memory.
struct Allocation {
  uint64_t address = 0;  ///< A multiple of 512, far from any other allocation.
  uint64_t bytes = 0;
  std::byte* data = nullptr;
  std::vector<int> tensors;
  bool needs_undo = true;

  uint64_t end() const { return address + bytes; }
  std::byte* host(uint64_t at) const { return data + static_cast<int64_t>(at - address); }
};

class GlobalMemory {
 public:
  explicit GlobalMemory(std::span<const LaunchTensor> tensors);
  GlobalMemory(const GlobalMemory&) = delete;
  GlobalMemory& operator=(const GlobalMemory&) = delete;
  ~GlobalMemory();

  std::span<const LaunchTensor> tensors() const { return tensors_; }
  std::span<const uint64_t> tensor_addresses() const { return addresses_; }
  std::span<const Allocation> allocations() const { return allocations_; }

  /// The index of the allocation that `address` lies in or has strayed from; -1 if it is near none.
  int allocation_near(uint64_t address) const {
    const uint64_t index = ((address + kSpacing / 2) / kSpacing) - 1;
    return index < allocations_.size() ? static_cast<int>(index) : -1;
  }
  /// The tensor that holds `address`, or else the first of the allocation near it; -1 if there is none.
  int tensor_near(uint64_t address) const;

  /// Keeps what the pages under an in-bounds span held at the start of the launch. Thread-safe.
  void preserve(const Span& about_to_be_written);
  /// For a program whose addresses do not depend on data: a second run overwrites all that the first one wrote, so only
  /// what it reads needs preserving.
  void preserve_only_what_is_read(const Program& program);
  /// Puts the preserved pages back, so that the launch can be run again.
  void restore();

 private:
  static constexpr uint64_t kSpacing = uint64_t{1} << 40;

  class UndoLog;

  std::span<const LaunchTensor> tensors_;
  std::vector<uint64_t> addresses_;
  std::vector<Allocation> allocations_;
  std::unique_ptr<UndoLog> undo_;
};

}  // namespace jumar::device
