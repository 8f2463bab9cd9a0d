#pragma once

#include <memory>
#include <vector>

#include "device/observer.h"
#include "hazards/undefined/global_shadow.h"

namespace jumar::hazards {

/// Follows undefined bytes, and reports them where they reach an output, an address or a branch. Real kernels round
/// their tails up and compute on junk, so nothing earlier counts as a fault. Also warns of outputs left unwritten.
class UndefinedChecker final : public device::Observer {
 public:
  explicit UndefinedChecker(const device::LaunchView& launch);
  ~UndefinedChecker() override;

  void begin_block(const device::BlockView& block) override;
  void execute(const device::CoreView& core, const device::Execution& execution) override;
  uint64_t undefined_value(const device::CoreView& core, const device::Execution& execution) override;
  void undefined_use(const device::CoreView& core, uint64_t undefined, std::string_view use, Site site,
                     const Trips& trips) override;
  void end_launch(device::Findings& findings) override;

 private:
  struct CoreShadow;
  class Trace;

  const device::LaunchView& launch_;
  GlobalShadow gm_;
  std::vector<std::unique_ptr<CoreShadow>> cores_;  ///< By `CoreView::state_index`.
};

}  // namespace jumar::hazards
