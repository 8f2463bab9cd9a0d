#include "ascendc/runtime/raw_access.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>

#include "ascendc/runtime/run.h"
#include "support/arithmetic.h"

namespace jumar::ascendc {
namespace {

/// A window starts at a multiple of this, so that a pointer cut to 32 bits is the address in UB, as on the chip.
constexpr uintptr_t kWindowAlignment = uintptr_t{1} << 32;
/// More than UB, so that an overrun is `out-of-bounds` rather than `crash`.
constexpr uintptr_t kWindowBytes = uintptr_t{1} << 20;
/// A pointer this near a tensor has strayed from it.
constexpr uintptr_t kStrayBytes = 256;

/// Windows outlive their cores, and are handed from one to the next.
class Windows {
 public:
  std::byte* take() {
    const std::scoped_lock lock(mutex_);
    if (spare_.empty()) return map();
    std::byte* window = spare_.back();
    spare_.pop_back();
    return window;
  }
  void give_back(std::byte* window) {
    const std::scoped_lock lock(mutex_);
    spare_.push_back(window);
  }

 private:
  /// Asks for likely places one by one, since reserving a whole alignment's worth would break a limit on address space.
  std::byte* map() {
    for (int tries = 0; tries < 4096; ++tries) {
      void* const wanted = std::bit_cast<void*>(next_ += kWindowAlignment);
      void* const got = mmap(wanted, kWindowBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (got == wanted) return static_cast<std::byte*>(got);
      if (got != MAP_FAILED) munmap(got, kWindowBytes);
    }
    throw std::bad_alloc();
  }

  std::mutex mutex_;
  std::vector<std::byte*> spare_;
  uintptr_t next_ = kWindowAlignment;
};
Windows windows;

uintptr_t number(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

/// How far `pointer` is from the tensor; 0 inside it.
uintptr_t distance(const LaunchTensor& tensor, uintptr_t pointer) {
  const uintptr_t begin = number(tensor.data);
  if (pointer < begin) return 2 * (begin - pointer);  // kernels stray past the end far more often
  return pointer - begin < tensor.bytes ? 0 : pointer - begin - tensor.bytes + 1;
}

/// Calls `piece(offset, bytes)` for the scalar accesses that make up one of `bytes` bytes.
template <typename Piece>
void split(uint64_t address, size_t bytes, Piece piece) {
  if (bytes <= sizeof(uint64_t) && std::has_single_bit(bytes) && address % bytes == 0) return piece(0, bytes);
  for (size_t offset = 0, width = 0; offset < bytes; offset += width) {
    width = std::min(std::bit_floor(bytes - offset), size_t{1} << std::countr_zero((address + offset) | 8));
    piece(offset, width);
  }
}

}  // namespace

RawAccess::~RawAccess() {
  if (window_ != nullptr) windows.give_back(window_);
}

void RawAccess::locate(uintptr_t pointer, abi::Operand& place) const {
  std::span<const LaunchTensor> tensors = run_.program.tensors();
  const auto holds = [&](const LaunchTensor& tensor) { return distance(tensor, pointer) == 0; };
  // A pointer that has strayed has done so from an argument, and not from the kernel's constants.
  if (std::ranges::none_of(tensors, holds)) tensors = run_.program.passed_tensors();
  // Of tensors that overlap there, the one that starts nearest, and then the longest.
  const auto rank = [&](const LaunchTensor& tensor) {
    return std::tuple(distance(tensor, pointer), pointer - number(tensor.data), ~tensor.bytes);
  };
  const auto best = std::ranges::min_element(tensors, {}, rank);
  if (best == tensors.end() || distance(*best, pointer) >= kWindowAlignment) {
    place.begin = place.end = 0;
    place.address = pointer < kWindowAlignment ? pointer : 0;
    return;
  }
  place.begin = run_.core.tensor_addresses()[best - tensors.begin()];
  place.end = place.begin + best->bytes;
  place.address = place.begin + (pointer - number(best->data));
}

uintptr_t RawAccess::pointer_to(const abi::Operand& place) {
  if (place.memory == abi::Memory::UB) {
    if (window_ == nullptr) window_ = windows.take();
    return number(window_) + static_cast<uint32_t>(place.address);
  }
  if (place.memory != abi::Memory::GM) return place.address;
  const std::span<const uint64_t> addresses = run_.core.tensor_addresses();
  const auto tensor = std::ranges::find(addresses, place.begin);
  if (tensor == addresses.end()) return place.address;
  return number(run_.program.tensors()[tensor - addresses.begin()].data) + (place.address - place.begin);
}

void* RawAccess::element(Site site, const abi::Operand& place) {
  Target target{std::bit_cast<std::byte*>(pointer_to(place)), to_device(place), site, true};
  const int bytes = size_of(target.operand.dtype);
  const bool is_scalar_memory = place.memory == abi::Memory::GM || place.memory == abi::Memory::UB;
  const std::byte* value = is_scalar_memory ? run_.core.expose(target.operand, bytes, Access::Read) : nullptr;
  if (value == nullptr) {
    stray_element_ = issue(Op::GetValue, target, 0, bytes, 0);  // which reports it
    return &stray_element_;
  }
  // Our own headers read a reference with no hook.
  if (value != target.pointer) std::memcpy(target.pointer, value, bytes);
  elements_[element_count_++ % elements_.size()] = target;
  return target.pointer;
}

bool RawAccess::is_device(uintptr_t pointer) const {
  // Most accesses are to the stack, between this frame and the run itself.
  if (pointer >= number(__builtin_frame_address(0)) && pointer < number(this)) return false;
  if (window_ != nullptr && pointer - number(window_) < kWindowBytes) return true;
  return std::ranges::any_of(run_.program.passed_tensors(), [&](const LaunchTensor& tensor) {
    return tensor.data != nullptr && distance(tensor, pointer) < kStrayBytes;
  });
}

RawAccess::Target RawAccess::target_of(Site site, std::byte* pointer) const {
  for (size_t age = 1; age <= std::min(element_count_, elements_.size()); ++age) {
    const Target& element = elements_[(element_count_ - age) % elements_.size()];
    if (element.pointer == pointer) return element;
  }
  if (window_ != nullptr && number(pointer) - number(window_) < kWindowBytes) {
    return {pointer, {.mem = Mem::UB, .address = number(pointer) - number(window_)}, site};
  }
  abi::Operand place{abi::Memory::GM};
  locate(number(pointer), place);
  return {pointer, to_device(place), site};
}

uint64_t RawAccess::issue(Op op, const Target& target, size_t offset, size_t bytes, uint64_t bits) {
  constexpr DType kWords[] = {DType::U8, DType::U16, DType::U32, DType::U64};
  Instruction instruction{.op = op, .operands = {target.operand}, .site = target.site};
  instruction.operands[0].address += offset;
  instruction.operands[0].dtype = kWords[std::countr_zero(bytes)];
  instruction.fields[scalar::kValue] = static_cast<int64_t>(bits);
  return target.is_element ? run_.issue(instruction) : run_.issue_unseen(instruction);
}

void RawAccess::before_load(Site site, std::byte* pointer, size_t bytes) {
  // The hooks of a struct's copy come store first, so a store elsewhere may not have been done yet.
  if (has_store() && pointer < store_.pointer + stored_.size() && store_.pointer < pointer + bytes) settle_store();
  const Target target = target_of(site, pointer);
  const bool is_live_gm =
      target.operand.mem == Mem::GM && run_.core.expose(target.operand, bytes, Access::Read) != nullptr;
  split(target.operand.address, bytes, [&](size_t offset, size_t width) {
    uint64_t bits = issue(Op::GetValue, target, offset, width, 0);
    if (target.operand.mem != Mem::GM) std::memcpy(pointer + offset, &bits, width);
    // A core that polls is suspended after its read, and the checker must see the value that ends its wait.
    if (is_live_gm && std::memcmp(pointer + offset, &bits, width) != 0) issue(Op::GetValue, target, offset, width, 0);
  });
}

void RawAccess::before_store(Site site, std::byte* pointer, size_t bytes) {
  store_ = target_of(site, pointer);
  if (store_.operand.mem == Mem::GM) run_.core.expose(store_.operand, bytes, Access::Write);
  stored_.assign(pointer, pointer + bytes);
}

void RawAccess::settle_store() {
  const Target target = std::exchange(store_, {});
  // Undone, so that the instruction is the one to change GM.
  std::swap_ranges(stored_.begin(), stored_.end(), target.pointer);
  if (target.operand.mem != Mem::GM) std::ranges::copy(stored_, target.pointer);
  split(target.operand.address, stored_.size(), [&](size_t offset, size_t width) {
    uint64_t bits = 0;
    std::memcpy(&bits, &stored_[offset], width);
    issue(Op::SetValue, target, offset, width, bits);
  });
}

namespace {

void hook(Access access, const void* return_address, void* pointer, size_t bytes) {
  const Run* run = Run::current();
  if (run == nullptr || !run->raw.is_device(number(pointer))) return;
  const Call call(return_address, access == Access::Read ? Call::Stores::Leave : Call::Stores::Settle);
  if (access == Access::Read) return call.run.raw.before_load(call.site, static_cast<std::byte*>(pointer), bytes);
  call.run.raw.before_store(call.site, static_cast<std::byte*>(pointer), bytes);
}

}  // namespace
}  // namespace jumar::ascendc

using namespace jumar;
using namespace jumar::ascendc;

void jumar_locate(const void* pointer, abi::Operand* place) { Run::current()->raw.locate(number(pointer), *place); }

uint64_t jumar_pointer(const abi::Operand* place) { return Run::current()->raw.pointer_to(*place); }

void* jumar_element(const void* site, const abi::Operand* place) {
  const Call call(site);
  return call.run.raw.element(call.site, *place);
}

// What -fsanitize=thread calls.
// NOLINTBEGIN(bugprone-reserved-identifier)
#define JUMAR_HOOK(name, access, bytes) \
  extern "C" void __tsan_##name(void* pointer) { hook(Access::access, __builtin_return_address(0), pointer, bytes); }
#define JUMAR_HOOKS(bytes)                       \
  JUMAR_HOOK(read##bytes, Read, bytes)           \
  JUMAR_HOOK(write##bytes, Write, bytes)         \
  JUMAR_HOOK(unaligned_read##bytes, Read, bytes) \
  JUMAR_HOOK(unaligned_write##bytes, Write, bytes)
JUMAR_HOOKS(1)
JUMAR_HOOKS(2)
JUMAR_HOOKS(4)
JUMAR_HOOKS(8)
JUMAR_HOOKS(16)

extern "C" {
void __tsan_read_range(void* pointer, size_t bytes) { hook(Access::Read, __builtin_return_address(0), pointer, bytes); }
void __tsan_write_range(void* pointer, size_t bytes) {
  hook(Access::Write, __builtin_return_address(0), pointer, bytes);
}
void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
void __tsan_vptr_update(void** /*slot*/, void* /*table*/) {}
void __tsan_vptr_read(void** /*slot*/) {}
}
// NOLINTEND(bugprone-reserved-identifier)
