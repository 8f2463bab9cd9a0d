/// One function per area of the extension module.
#pragma once

#include <nanobind/nanobind.h>

namespace jumar::bindings {

namespace nb = nanobind;

void bind_diagnostics(nb::module_& module);
void bind_chips(nb::module_& module);
void bind_instructions(nb::module_& module);
void bind_kernel(nb::module_& module);
void bind_compile(nb::module_& module);
void bind_explain(nb::module_& module);
void bind_timing(nb::module_& module);
void bind_tune(nb::module_& module);
void bind_retrieval(nb::module_& module);
void bind_plan(nb::module_& module);
void bind_exec(nb::module_& module);
void bind_builder(nb::module_& module);
void bind_triton(nb::module_& module);
void bind_emit(nb::module_& module);
void bind_native(nb::module_& module);
void bind_operator(nb::module_& module);
void bind_driver(nb::module_& module);
void bind_program(nb::module_& module);

}  // namespace jumar::bindings
