#include "bindings/bindings.h"

NB_MODULE(_core, module) {
  using namespace jumar::bindings;
  // A script may keep a kernel where Python never frees it at exit, and nanobind would print a page about that.
  nanobind::set_leak_warnings(false);
  bind_diagnostics(module);
  bind_chips(module);
  bind_instructions(module);
  bind_kernel(module);
  bind_compile(module);
  bind_explain(module);
  bind_timing(module);
  bind_tune(module);
  bind_retrieval(module);
  bind_plan(module);
  bind_exec(module);
  bind_builder(module);
  bind_triton(module);
  bind_emit(module);
  bind_native(module);
  bind_operator(module);
  bind_driver(module);
  bind_program(module);
}
