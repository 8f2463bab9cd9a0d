#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "isa/machine.h"

namespace jumar {

struct ChipTiming;

/// What differs between chips. The figures are those of the vendor's platform files.
struct Chip {
  std::string_view name;    ///< As `--soc` takes it: "910B2".
  std::string_view family;  ///< "A2" or "A3".
  int cube_cores;
  int vector_cores;
  int clock_mhz;
  int l2_mib;
  int hbm_gib;
  std::array<int64_t, kMemCount> capacity_bytes;  ///< Per core; 0 for GM.
  const ChipTiming* timing = nullptr;             ///< See isa/timing.h.

  int64_t capacity(Mem mem) const { return capacity_bytes[static_cast<int>(mem)]; }
};

std::span<const Chip> all_chips();
const Chip& default_chip();

/// Ignores case and a leading "Ascend"; a family name gives its most common chip. Throws a DiagnosticError that lists
/// the known names.
const Chip& find_chip(std::string_view name);

}  // namespace jumar
