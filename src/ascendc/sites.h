/// A native kernel's sites are code addresses. They cost nothing until a diagnostic needs their lines.
#pragma once

#include "ascendc/kernel.h"

namespace jumar::ascendc {

/// `offset` is that of a byte of the calling instruction, from the start of the library for `core`. `op` is the
/// instruction that the call there stands for, if it stands for just one. Never 0.
constexpr Site site_at(CoreKind core, uint64_t offset, std::optional<Op> op) {
  return offset << 9 | (op ? static_cast<uint64_t>(*op) + 1 : 0) << 1 | static_cast<uint64_t>(core);
}

/// Reads the library's DWARF through addr2line. Unknown if that gives no line.
SourceLoc line_at(const std::string& library, uint64_t offset);

/// Where `line_at` gives no line of the user's, the site is the kernel itself.
device::SiteInfo resolve(const NativeKernel& kernel, Site site);

}  // namespace jumar::ascendc
