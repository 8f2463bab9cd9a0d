#include "tune/retrieval.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"

namespace jumar::bindings {

void bind_retrieval(nb::module_& module) {
  using namespace nb::literals;
  using namespace tune;
  nb::class_<KnowledgeEntry>(module, "KnowledgeEntry")
      .def(nb::init<std::string, std::string, std::string, std::string, std::string>(), "title"_a, "description"_a,
           "bottleneck"_a, "code_diff"_a, "cause"_a);
  nb::class_<Match>(module, "KnowledgeMatch").def_ro("index", &Match::index).def_ro("score", &Match::score);
  nb::class_<KnowledgeIndex>(module, "KnowledgeIndex")
      .def(nb::init<const std::vector<KnowledgeEntry>&>(), "entries"_a)
      .def("search", &KnowledgeIndex::search, "query"_a);
}

}  // namespace jumar::bindings
