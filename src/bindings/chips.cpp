#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "isa/chip.h"

namespace jumar::bindings {

void bind_chips(nb::module_& module) {
  nb::class_<Chip>(module, "Chip")
      .def_ro("name", &Chip::name)
      .def_ro("family", &Chip::family)
      .def_ro("cube_cores", &Chip::cube_cores)
      .def_ro("vector_cores", &Chip::vector_cores)
      .def_ro("clock_mhz", &Chip::clock_mhz)
      .def_ro("l2_mib", &Chip::l2_mib)
      .def_ro("hbm_gib", &Chip::hbm_gib)
      .def(
          "capacity",
          [](const Chip& chip, std::string_view name) {
            const std::optional<Mem> mem = parse_mem(name);
            if (!mem) throw nb::value_error("no such memory");
            return chip.capacity(*mem);
          },
          nb::arg("memory"));
  module.def("find_chip", &find_chip, nb::arg("name"), nb::rv_policy::reference);
  module.def("default_chip", &default_chip, nb::rv_policy::reference);
}

}  // namespace jumar::bindings
