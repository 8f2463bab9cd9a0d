#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "emit/project.h"
#include "exec/binding.h"

namespace jumar::bindings {
namespace {

std::vector<std::optional<uint64_t>> scalar_bits(const ir::Kernel& kernel, const exec::Binding& binding) {
  std::vector<std::optional<uint64_t>> slots;
  for (const ir::Param& param : kernel.params) {
    const auto* var = std::get_if<ir::VarId>(&param);
    slots.push_back(var != nullptr ? std::optional<uint64_t>(binding.values.at(*var)) : std::nullopt);
  }
  for (const ir::VarId symbol : kernel.symbols) slots.emplace_back(binding.values.at(symbol));
  return slots;
}

}  // namespace

void bind_emit(nb::module_& module) {
  using namespace nb::literals;

  nb::class_<emit::Source>(module, "EmittedSource")
      .def_ro("entry", &emit::Source::entry)
      .def_ro("cube", &emit::Source::cube)
      .def_ro("vectors", &emit::Source::vectors)
      .def_ro("text", &emit::Source::text);
  nb::class_<emit::File>(module, "EmittedFile").def_ro("name", &emit::File::name).def_ro("text", &emit::File::text);

  module.def("emit_source", &emit::emit_source, "kernel"_a, "quote"_a, "`quote` gives the user's text at a location.");
  module.def("scalar_bits", &scalar_bits, "kernel"_a, "binding"_a,
             "For each argument of the emitted kernel, a scalar's bits, or None for a tensor.");
  module.def("emit_project", &emit::emit_project, "kernel"_a, "chip"_a, "quote"_a);
}

}  // namespace jumar::bindings
