#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings/bindings.h"
#include "bindings/conversions.h"
#include "driver/marks.h"
#include "driver/outline.h"
#include "driver/rewrite.h"

namespace jumar::bindings {

void bind_driver(nb::module_& module) {
  using namespace nb::literals;
  using namespace driver;

  nb::class_<Cores>(module, "Cores").def_ro("cube", &Cores::cube).def_ro("vectors", &Cores::vectors);
  nb::class_<Include>(module, "Include")
      .def_prop_ro("name", [](const Include& self) { return bytes_of(self.name); })
      .def_ro("angled", &Include::angled)
      .def_ro("live", &Include::live);
  nb::class_<KernelDeclaration>(module, "KernelDeclaration")
      .def_ro("name", &KernelDeclaration::name)
      .def_ro("loc", &KernelDeclaration::loc)
      .def_ro("parameters", &KernelDeclaration::parameters)
      .def_ro("is_template", &KernelDeclaration::is_template)
      .def_ro("cores", &KernelDeclaration::cores)
      .def_ro("cores_by_key", &KernelDeclaration::cores_by_key);
  nb::class_<Outline>(module, "Outline")
      .def(nb::new_([](const nb::bytes& source, const nb::bytes& path, const Macros& macros) {
             return outline_of(view_of(source), view_of(path), macros);
           }),
           "source"_a, "path"_a, "macros"_a = Macros())
      .def_ro("includes", &Outline::includes);

  nb::class_<OperatorMarks>(module, "OperatorMarks")
      .def(nb::new_([](const std::vector<nb::bytes>& sources) {
             std::vector<std::string_view> texts(sources.size());
             std::ranges::transform(sources, texts.begin(), view_of);
             return marks_of(texts);
           }),
           "sources"_a)
      .def_ro("lists_template_arguments", &OperatorMarks::lists_template_arguments)
      .def_ro("registers_matmul", &OperatorMarks::registers_matmul)
      .def_ro("defines_tiling_struct", &OperatorMarks::defines_tiling_struct);

  module.def("infer_cores", [](const std::vector<Outline>& files) { return infer_cores(files); }, "files"_a);
  module.def("kernels_of", [](const std::vector<Outline>& files) { return kernels_of(files); }, "files"_a);
  module.def(
      "rewrite",
      [](const nb::bytes& source, const nb::bytes& path, const std::vector<std::string>& includes) {
        return bytes_of(rewrite(view_of(source), view_of(path), includes));
      },
      "source"_a, "path"_a, "includes"_a);
  module.def("string_literal", [](const nb::bytes& text) { return string_literal(view_of(text)); }, "text"_a);
}

}  // namespace jumar::bindings
