#include <nanobind/stl/function.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "emit/project.h"

namespace jumar::bindings {

void bind_emit(nb::module_& module) {
  using namespace nb::literals;

  nb::class_<emit::Source>(module, "EmittedSource")
      .def_ro("entry", &emit::Source::entry)
      .def_ro("cube", &emit::Source::cube)
      .def_ro("vectors", &emit::Source::vectors)
      .def_ro("text", &emit::Source::text);
  nb::class_<emit::File>(module, "EmittedFile").def_ro("name", &emit::File::name).def_ro("text", &emit::File::text);

  module.def("emit_source", &emit::emit_source, "kernel"_a, "quote"_a, "`quote` gives the user's text at a location.");
  module.def("emit_project", &emit::emit_project, "kernel"_a, "chip"_a, "quote"_a);
}

}  // namespace jumar::bindings
