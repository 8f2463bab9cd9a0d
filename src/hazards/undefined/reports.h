/// The words of `uninitialized` and `unwritten-output`. An origin is one fault, however many places its bytes reach.
#pragma once

#include "device/observer.h"
#include "hazards/undefined/global_shadow.h"

namespace jumar::hazards {

void report_use(const device::LaunchView& launch, const device::CoreView& core, const Origin& origin,
                std::string_view use, Site site, const Trips& trips);

/// Each reports nothing if the tensor is in order.
void report_undefined_output(const device::LaunchView& launch, const GlobalShadow& shadow, int tensor,
                             device::Findings& findings);
void report_unwritten_output(const device::LaunchView& launch, const GlobalShadow& shadow, int tensor,
                             device::Findings& findings);

void hand_over_contents(const device::LaunchView& launch, const GlobalShadow& shadow, int tensor, Contents& contents);

}  // namespace jumar::hazards
