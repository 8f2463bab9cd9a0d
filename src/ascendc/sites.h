/// A native kernel's sites are code addresses. They cost nothing until a diagnostic needs their lines.
#pragma once

#include <map>
#include <optional>

#include "ascendc/kernel.h"
#include "ascendc/process.h"

namespace jumar::ascendc {

/// `offset` is that of a byte of the calling instruction, from the start of the library for `core`. `op` is the
/// instruction that the call there stands for, if it stands for just one. Never 0.
constexpr Site site_at(CoreKind core, uint64_t offset, std::optional<Op> op) {
  return offset << 9 | (op ? static_cast<uint64_t>(*op) + 1 : 0) << 1 | static_cast<uint64_t>(core);
}

/// The lines of one library's code, read from its DWARF. A profile asks for hundreds, so one addr2line serves them all.
class LineTable {
 public:
  explicit LineTable(std::string library) : library_(std::move(library)) {}

  /// Unknown if the library gives no line, or there is no addr2line.
  SourceLoc at(uint64_t offset);

 private:
  void start();
  std::string ask(const std::string& question);

  std::string library_;
  Descriptor socket_;
  std::optional<Child> reader_;
};

/// Whether a file is one of the headers of include/, rather than the user's.
bool is_our_header(std::string_view file);

/// A kernel's sites in the user's terms. Where the libraries give no line of the user's, a site is the kernel itself.
class Sites {
 public:
  explicit Sites(const NativeKernel& kernel)
      : kernel_(kernel), lines_{LineTable(kernel.libraries[0]), LineTable(kernel.libraries[1])} {}

  const device::SiteInfo& describe(Site site);

 private:
  device::SiteInfo look_up(Site site);

  const NativeKernel& kernel_;
  std::array<LineTable, 2> lines_;  ///< By CoreKind.
  std::map<Site, device::SiteInfo> known_;
};

}  // namespace jumar::ascendc
