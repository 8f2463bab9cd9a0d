/// The phrases that the checkers' diagnostics share.
#pragma once

#include <string>

#include "device/observer.h"

namespace jumar::hazards {

/// "vector core 1 of block 3", leaving out what a launch with one block or one vector core makes plain.
std::string core_name(const device::LaunchView& launch, const device::CoreId& core);

/// " when i = 1, j = 0"; empty outside loops.
std::string when(const device::SiteInfo& info, const Trips& trips);

/// "line 12", or "line 12 of other.h" if `loc` is not in the same file as `seen_from`.
std::string line_of(const SourceLoc& loc, const SourceLoc& seen_from);

/// "`x_ub`". Where the program knows no name: the tensor at a GM address, or "a buffer in UB".
std::string buffer_name(const device::LaunchView& launch, const device::SiteInfo& info, int operand, Mem mem,
                        uint64_t address);

/// "UB bytes [0, 8192)", or "bytes [64, 128) of `Y`" for GM.
std::string byte_range(const device::LaunchView& launch, Mem mem, uint64_t begin, uint64_t end);

/// "MTE2 -> V flag 1", of a SetFlag or WaitFlag.
std::string flag_name(const Instruction& instruction);

/// Calls as the program's language spells them, in backquotes.
class Spelling {
 public:
  explicit Spelling(device::Language language) : language_(language) {}

  std::string set_flag(Pipe from, Pipe to, std::string_view id = "id") const;
  std::string wait_flag(Pipe from, Pipe to, std::string_view id = "id") const;
  std::string barrier(Pipe pipe) const;
  std::string cross_set(Pipe pipe, CrossCoreMode mode, std::string_view id = "id") const;
  std::string cross_wait(std::string_view id = "id") const;
  std::string sync_all() const;

 private:
  device::Language language_;
};

}  // namespace jumar::hazards
