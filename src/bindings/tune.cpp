#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "tune/bottlenecks.h"

namespace jumar::bindings {

void bind_tune(nb::module_& module) {
  using namespace nb::literals;
  using namespace tune;
  nb::class_<Bottleneck>(module, "Bottleneck")
      .def_prop_ro("kind", [](const Bottleneck& self) { return name_of(class_of(self.cause)); })
      .def_prop_ro("cause", [](const Bottleneck& self) { return name_of(self.cause); })
      .def_ro("us", &Bottleneck::us)
      .def_ro("share", &Bottleneck::share)
      .def_ro("finding", &Bottleneck::finding)
      .def_ro("advice", &Bottleneck::advice)
      .def_ro("lines", &Bottleneck::lines);
  nb::class_<HostCopy>(module, "HostCopy")
      .def(nb::init<bool, int64_t, double, SourceLoc, int64_t>(), "to_device"_a, "bytes"_a, "us"_a, "loc"_a,
           "launches_before"_a);

  module.def("find_bottlenecks", &find_bottlenecks, "profile"_a, "chip"_a);
  module.def(
      "find_host_bottleneck",
      [](const std::vector<HostCopy>& copies, double kernel_us) { return find_host_bottleneck(copies, kernel_us); },
      "copies"_a, "kernel_us"_a);
}

}  // namespace jumar::bindings
