#pragma once

#include "device/observer.h"

namespace jumar::hazards {

/// Words the faults that the device meets by itself: broken rules of an instruction, overruns, misused flags, hangs.
class FaultReporter final : public device::Observer {
 public:
  /// Without `everything`, only hangs and what cannot be run as written.
  FaultReporter(const device::LaunchView& launch, bool everything) : launch_(launch), everything_(everything) {}

  void violation(const device::CoreView& core, const Instruction& instruction,
                 const device::Violation& violation) override;
  void overrun(const device::CoreView& core, const Instruction& instruction, const device::Overrun& overrun) override;
  void flag_fault(const device::CoreView& core, const Instruction& instruction,
                  const device::FlagFault& fault) override;
  void step_limit(const device::CoreView& core, Site site, bool polling) override;
  void deadlock(std::span<const device::CoreState> cores, device::Findings& findings) override;

 private:
  const device::LaunchView& launch_;
  bool everything_;
};

}  // namespace jumar::hazards
