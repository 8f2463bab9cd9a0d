#include "device/semantics/simd/kernels.h"

#include <atomic>
#include <cstdlib>
#include <vector>

namespace jumar::device::simd {
namespace {

const Kernels* find_level(std::string_view name) {
  for (const Kernels* level : available_levels()) {
    if (level->level == name) return level;
  }
  return nullptr;
}

std::atomic<const Kernels*>& chosen() {
  static std::atomic<const Kernels*> level = [] {
    const char* const name = std::getenv("JUMAR_SIMD");
    const Kernels* const named = name != nullptr ? find_level(name) : nullptr;
    return named != nullptr ? named : available_levels().back();
  }();
  return level;
}

}  // namespace

std::span<const Kernels* const> available_levels() {
  static const std::vector<const Kernels*> levels = [] {
    std::vector<const Kernels*> found = {&kBaseline};
#ifdef __x86_64__
    // Every processor with AVX2 and FMA has F16C too.
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return found;
    found.push_back(&kAvx2);
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
      found.push_back(&kAvx512);
    }
#endif
    return found;
  }();
  return levels;
}

const Kernels& kernels() { return *chosen().load(std::memory_order_relaxed); }

bool use_level(std::string_view level) {
  const Kernels* const found = find_level(level);
  if (found != nullptr) chosen() = found;
  return found != nullptr;
}

}  // namespace jumar::device::simd
