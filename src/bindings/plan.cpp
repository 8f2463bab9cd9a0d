#include "plan/plan.h"

#include <nanobind/operators.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "bindings/conversions.h"
#include "plan/proposals.h"

namespace jumar::bindings {

void bind_plan(nb::module_& module) {
  using namespace nb::literals;
  using namespace plan;
  nb::class_<Index>(module, "PlanIndex")
      .def(nb::init<int64_t>(), "value"_a)
      .def_static("size", &Index::size, "id"_a, "name"_a, "hint"_a, "least"_a)
      .def_static("axis", &Index::axis, "id"_a, "extent"_a)
      .def_static("value", &Index::value, "id"_a)
      .def("add", [](const Index& a, const Index& b) { return a + b; })
      .def("mul", [](const Index& a, const Index& b) { return a * b; })
      .def("div", [](const Index& a, const Index& b) { return plan::div(a, b); })
      .def("mod", [](const Index& a, const Index& b) { return plan::mod(a, b); })
      .def("min", [](const Index& a, const Index& b) { return plan::min(a, b); })
      .def("max", [](const Index& a, const Index& b) { return plan::max(a, b); });

  nb::enum_<Primitive>(module, "Primitive")
      .value("INPUT", Primitive::Input)
      .value("CONSTANT", Primitive::Constant)
      .value("IOTA", Primitive::Iota)
      .value("POINTWISE", Primitive::Pointwise)
      .value("RESHAPE", Primitive::Reshape)
      .value("REINDEX", Primitive::Reindex)
      .value("REDUCE", Primitive::Reduce)
      .value("SCAN", Primitive::Scan)
      .value("CONCAT", Primitive::Concat)
      .value("OPERAND", Primitive::Operand)
      .value("PRODUCT", Primitive::Product)
      .value("SORT", Primitive::Sort)
      .value("SCATTER", Primitive::Scatter);

  nb::class_<Plan::Size>(module, "PlanSize").def_ro("name", &Plan::Size::name).def_ro("factors", &Plan::Size::factors);
  nb::class_<Plan::Input>(module, "PlanInput").def_ro("name", &Plan::Input::name).def_ro("shape", &Plan::Input::shape);
  nb::class_<Plan>(module, "Plan")
      .def_ro("tile_level", &Plan::tile_level)
      .def_ro("block_level", &Plan::block_level)
      .def_ro("sizes", &Plan::sizes)
      .def_ro("takes_dtype", &Plan::takes_dtype)
      .def_ro("inputs", &Plan::inputs)
      .def_ro("stages", &Plan::stages);

  nb::class_<Graph>(module, "PlanGraph")
      .def(nb::init<>())
      .def(
          "add",
          [](Graph& self, Primitive primitive, Shape shape, const std::string& dtype, std::string name,
             std::vector<NodeId> args, std::vector<Index> index, std::vector<int> axes) {
            const Type type = dtype.empty() ? Type{DType::F32, true} : Type{dtype_of(dtype)};
            self.nodes.push_back({primitive, std::move(shape), type, std::move(name), std::move(args), std::move(index),
                                  std::move(axes)});
            return static_cast<NodeId>(self.nodes.size()) - 1;
          },
          "primitive"_a, "shape"_a, "dtype"_a, "name"_a, "args"_a, "index"_a, "axes"_a,
          "Without a dtype, it has the builder's.")
      .def_rw("outputs", &Graph::outputs)
      .def(
          "plan",
          [](const Graph& self, std::string name, const Chip& chip, bool npuir, std::vector<int64_t> tile) {
            return plan::plan(self, {std::move(name), &chip, npuir, std::move(tile)});
          },
          "name"_a, "chip"_a, "npuir"_a, "tile"_a);
  module.def(
      "plan_preamble",
      [](const std::string& builders, const Chip& chip, bool npuir) { return preamble(builders, {"", &chip, npuir}); },
      "builders"_a, "chip"_a, "npuir"_a);

  nb::enum_<VectorWork>(module, "VectorWork")
      .value("NONE", VectorWork::None)
      .value("PRODUCT", VectorWork::Product)
      .value("SOFTMAX", VectorWork::Softmax);
  module.def("propose_product_tiles", &propose_product_tiles, "chip"_a, "shape"_a, "element_bytes"_a, "work"_a);
  module.def("propose_vector_tiles", &propose_vector_tiles, "chip"_a, "shape"_a, "element_bytes"_a, "reduced"_a);
}

}  // namespace jumar::bindings
