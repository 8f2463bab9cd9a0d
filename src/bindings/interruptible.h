#pragma once

#include <functional>
#include <optional>

#include "bindings/bindings.h"
#include "launch/launch.h"

namespace jumar::bindings {

/// Calls `launch(options)` without the GIL. Python's signal handlers run meanwhile, and what one raises, such as
/// KeyboardInterrupt, abandons the launch and is raised from here.
inline LaunchResult launch_interruptibly(LaunchOptions options,
                                         const std::function<LaunchResult(const LaunchOptions&)>& launch) {
  std::optional<nb::python_error> raised;
  options.interrupted = [&raised, abandoned = std::move(options.interrupted)] {
    if (abandoned && abandoned()) return true;
    const nb::gil_scoped_acquire gil;
    if (!raised && PyErr_CheckSignals() != 0) raised.emplace();
    return raised.has_value();
  };
  LaunchResult result;
  {
    const nb::gil_scoped_release no_gil;
    result = launch(options);
  }
  if (raised) throw std::move(*raised);
  return result;
}

}  // namespace jumar::bindings
