#include "isa/chip.h"

#include "isa/timing.h"
#include "support/characters.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace jumar {
namespace {

constexpr int64_t kKiB = 1024;
constexpr std::array<int64_t, kMemCount> kArch2201 = {0,          192 * kKiB, 512 * kKiB, 64 * kKiB, 64 * kKiB,
                                                      128 * kKiB, kKiB,       2 * kKiB,   64};

constexpr Chip arch2201(std::string_view name, std::string_view family, int cube_cores, int vector_cores, int clock_mhz,
                        int l2_mib, int hbm_gib) {
  return {name, family, cube_cores, vector_cores, clock_mhz, l2_mib, hbm_gib, kArch2201, &kArch2201Timing};
}

// The first chip of a family stands for it.
constexpr Chip kChips[] = {
    arch2201("910B2", "A2", 24, 48, 1800, 192, 64),    arch2201("910B1", "A2", 24, 48, 1850, 192, 64),
    arch2201("910B2C", "A2", 24, 48, 1800, 192, 64),   arch2201("910B3", "A2", 20, 40, 1800, 192, 64),
    arch2201("910B4", "A2", 20, 40, 1500, 96, 32),     arch2201("910B4-1", "A2", 20, 40, 1500, 168, 32),
    arch2201("910_9391", "A3", 24, 48, 1850, 192, 64), arch2201("910_9392", "A3", 24, 48, 1850, 192, 64),
    arch2201("910_9381", "A3", 24, 48, 1800, 192, 64), arch2201("910_9382", "A3", 24, 48, 1800, 192, 64),
    arch2201("910_9372", "A3", 20, 40, 1800, 192, 64), arch2201("910_9363", "A3", 20, 40, 1500, 168, 32),
    arch2201("910_9362", "A3", 20, 40, 1500, 168, 64),
};

}  // namespace

std::span<const Chip> all_chips() { return kChips; }
const Chip& default_chip() { return kChips[0]; }

const Chip& find_chip(std::string_view name) {
  std::string key = lowercase(name);
  constexpr std::string_view kPrefix = "ascend";
  if (key.starts_with(kPrefix)) key.erase(0, kPrefix.size());
  for (const Chip& chip : kChips) {
    if (lowercase(chip.name) == key || lowercase(chip.family) == key) return chip;
  }
  fail(Code::BadArgument, {}, cat("there is no chip named `", name, '`'),
       cat("choose A2, A3 or one of ", join(kChips, ", ", [](const Chip& chip) { return chip.name; })));
}

}  // namespace jumar
