/// A native kernel's sites are code addresses. They cost nothing until a diagnostic needs their lines.
#pragma once

#include "ascendc/kernel.h"

namespace jumar::ascendc {

/// `offset` is that of a byte of the calling instruction, from the start of the library for `core`. Never 0.
constexpr Site site_at(CoreKind core, uint64_t offset, bool is_load) {
  return offset << 2 | (is_load ? 2 : 0) | static_cast<uint64_t>(core);
}

/// Reads the library's DWARF through addr2line. Where that gives no line of the user's, the site is the kernel itself.
device::SiteInfo resolve(const NativeKernel& kernel, Site site);

}  // namespace jumar::ascendc
