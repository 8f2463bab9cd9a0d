#include "acl/program.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/conversions.h"
#include "bindings/interruptible.h"

namespace jumar::bindings {

void bind_program(nb::module_& module) {
  using namespace nb::literals;
  using acl::HostEvent;
  using acl::HostProgram;

  nb::class_<HostEvent>(module, "HostEvent")
      .def_ro("kernel", &HostEvent::kernel)
      .def_ro("blocks", &HostEvent::blocks)
      .def_ro("wall_ms", &HostEvent::wall_ms)
      .def_ro("copied_bytes", &HostEvent::copied_bytes)
      .def_ro("to_device", &HostEvent::to_device)
      .def_ro("copied_at", &HostEvent::copied_at)
      .def_ro("result", &HostEvent::result);

  nb::class_<HostProgram>(module, "HostProgram")
      .def(
          "__init__",
          [](HostProgram* self, const nb::bytes& worker, const std::vector<nb::bytes>& libraries,
             const std::vector<nb::bytes>& arguments, const LaunchOptions& options, bool strict) {
            std::vector<std::string> words(arguments.size());
            std::transform(arguments.begin(), arguments.end(), words.begin(), text_of);
            new (self) HostProgram(text_of(worker), {text_of(libraries.at(0)), text_of(libraries.at(1))}, words,
                                   options, strict);
          },
          "worker"_a, "libraries"_a, "arguments"_a, "options"_a, "strict"_a)
      .def("next_event",
           [](HostProgram& self) {
             std::optional<HostEvent> event;
             launch_interruptibly({}, [&](const LaunchOptions& options) {
               event = self.next_event(options.interrupted);
               return LaunchResult();
             });
             return event;
           })
      .def("stop", &HostProgram::stop)
      .def_prop_ro("exit_status", &HostProgram::exit_status);
}

}  // namespace jumar::bindings
