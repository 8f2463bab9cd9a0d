/// Loads and stores through raw `__gm__` and `__ubuf__` pointers, as scalar instructions.
///
/// The compiler's thread-sanitizer instrumentation calls a hook before each. A GM pointer is the host's own. A UB
/// pointer leads into a window that holds nothing of its own: a load's hook fills it, and a store is read out of it
/// afterwards.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "isa/instruction.h"
#include "jumar/abi.h"

namespace jumar::ascendc {

class Run;

class RawAccess {
 public:
  explicit RawAccess(Run& run) : run_(run) {}
  RawAccess(const RawAccess&) = delete;
  RawAccess& operator=(const RawAccess&) = delete;
  ~RawAccess();

  void locate(uintptr_t pointer, abi::Operand& place) const;
  uintptr_t pointer_to(const abi::Operand& place);
  /// See jumar_element.
  void* element(Site site, const abi::Operand& place);

  /// Whether `pointer` leads to the device, and not to the kernel's own variables.
  bool is_device(uintptr_t pointer) const;
  void before_load(Site site, std::byte* pointer, size_t bytes);
  void before_store(Site site, std::byte* pointer, size_t bytes);

  /// A store's value is known only after its hook, so it is issued at the kernel's next call or basic block.
  bool has_store() const { return store_.pointer != nullptr; }
  void settle_store();

 private:
  struct Target {
    std::byte* pointer = nullptr;
    Operand operand;
    Site site = 0;
    bool is_element = false;  ///< It came from a tensor's operator(), so auto-sync sees it.
  };

  Target target_of(Site site, std::byte* pointer) const;
  uint64_t issue(Op op, const Target& target, size_t offset, size_t bytes, uint64_t bits);

  Run& run_;
  std::byte* window_ = nullptr;
  std::array<Target, 8> elements_;  ///< The latest, which is all that one expression holds.
  size_t element_count_ = 0;
  uint64_t stray_element_ = 0;
  Target store_;
  std::vector<std::byte> stored_;  ///< As long as the store. In GM, what it overwrote.
};

}  // namespace jumar::ascendc
