#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "ir/text.h"
#include "ir/verify.h"

namespace jumar::bindings {
namespace {

using namespace nb::literals;

struct ParamInfo {
  std::string name;
  std::string_view dtype;
  std::string_view role;
  std::vector<std::variant<int64_t, std::string>> shape;
  SourceLoc loc;
};

ParamInfo info_of(const ir::Kernel& kernel, ir::VarId id) {
  return {kernel[id].name, name_of(kernel[id].dtype), "scalar", {}, kernel.loc};
}

ParamInfo info_of(const ir::Kernel& kernel, ir::BufferId id) {
  const ir::Buffer& buffer = kernel[id];
  ParamInfo info{buffer.name, name_of(buffer.dtype), name_of(buffer.role), {}, buffer.loc};
  for (const ir::Expr& extent : buffer.shape) {
    if (const std::optional<int64_t> size = extent.as_int()) {
      info.shape.emplace_back(*size);
    } else {
      info.shape.emplace_back(ir::describe(kernel, extent));
    }
  }
  return info;
}

std::vector<ParamInfo> params_of(const ir::Kernel& kernel) {
  std::vector<ParamInfo> params;
  params.reserve(kernel.params.size());
  for (const ir::Param& param : kernel.params) {
    params.push_back(std::visit([&](auto id) { return info_of(kernel, id); }, param));
  }
  return params;
}

std::vector<ParamInfo> symbols_of(const ir::Kernel& kernel) {
  std::vector<ParamInfo> symbols;
  symbols.reserve(kernel.symbols.size());
  for (const ir::VarId symbol : kernel.symbols) symbols.emplace_back(info_of(kernel, symbol)).role = "symbol";
  return symbols;
}

ir::Kernel parse_kernel(std::string_view text, std::string_view file) {
  ir::Kernel kernel = ir::parse(text, file);
  ir::verify(kernel);
  return kernel;
}

}  // namespace

void bind_kernel(nb::module_& module) {
  nb::class_<ParamInfo>(module, "Param")
      .def_ro("name", &ParamInfo::name)
      .def_ro("dtype", &ParamInfo::dtype)
      .def_ro("role", &ParamInfo::role, "input, output, workspace, scalar or symbol.")
      .def_ro("shape", &ParamInfo::shape, "An extent that is known only at a launch is given as text.")
      .def_ro("loc", &ParamInfo::loc);

  nb::class_<ir::Kernel>(module, "Kernel")
      .def_ro("name", &ir::Kernel::name)
      .def_ro("loc", &ir::Kernel::loc)
      .def_prop_ro("dialect", [](const ir::Kernel& self) { return name_of(self.dialect); })
      .def_prop_ro("params", &params_of, nb::rv_policy::move)
      .def_prop_ro("symbols", &symbols_of, nb::rv_policy::move)
      .def("text", nb::overload_cast<const ir::Kernel&, bool>(&ir::print), "with_locations"_a = false);

  module.def("parse_kernel", &parse_kernel, "text"_a, "file"_a = "<text>", "Parses and verifies IR text.");
}

}  // namespace jumar::bindings
