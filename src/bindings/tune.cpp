#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "bindings/conversions.h"
#include "tune/bottlenecks.h"
#include "tune/rewrites/rewrites.h"

namespace jumar::bindings {
namespace {

using namespace tune;

using PythonFiles = std::map<std::string, nb::bytes>;
using Row = std::tuple<std::string, std::string, int, int, int>;
/// A path, the text, its syntax, and the lines that ran.
using Parsed = std::tuple<std::string, nb::bytes, std::vector<Row>, std::vector<int>>;

PythonFiles to_python(const Files& files) {
  PythonFiles converted;
  for (const auto& [path, text] : files) converted.emplace(path, bytes_of(text));
  return converted;
}

std::vector<std::pair<nb::bytes, PythonFiles>> propose(std::string_view name, const std::vector<Parsed>& parsed) {
  std::deque<SourceFile> files;
  for (const auto& [path, text, rows, lines_run] : parsed) {
    std::vector<SyntaxRow> syntax;
    syntax.reserve(rows.size());
    for (const auto& [kind, field, begin, end, parent] : rows) syntax.push_back({kind, field, begin, end, parent});
    files.emplace_back(path, text_of(text), std::move(syntax), lines_run);
  }
  std::vector<std::pair<nb::bytes, PythonFiles>> found;
  for (const Rewrite& rewrite : rewrites()) {
    if (rewrite.name != name) continue;
    for (const auto& [title, edits] : rewrite.propose(tune::Code(files)))
      found.emplace_back(bytes_of(title), to_python(edits.apply()));
  }
  return found;
}

}  // namespace

void bind_tune(nb::module_& module) {
  using namespace nb::literals;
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

  module.def(
      "apply_diff",
      [](const PythonFiles& given, const nb::bytes& diff) {
        Files files;
        for (const auto& [path, text] : given) files.emplace(path, text_of(text));
        return to_python(apply_diff(std::move(files), view_of(diff)));
      },
      "files"_a, "diff"_a);
  module.def("rewrites", [] {
    std::vector<std::pair<std::string_view, std::string_view>> causes;
    for (const Rewrite& rewrite : rewrites()) causes.emplace_back(rewrite.name, rewrite.causes);
    return causes;
  });
  module.def("propose_rewrites", &propose, "name"_a, "files"_a);
}

}  // namespace jumar::bindings
