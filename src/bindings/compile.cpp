#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "passes/pipeline.h"

namespace jumar::bindings {

void bind_compile(nb::module_& module) {
  using namespace nb::literals;
  using Observer = std::function<void(std::string_view, ir::Kernel, double)>;
  module.def(
      "compile",
      [](const ir::Kernel& kernel, const Chip& chip, bool strict, const Observer& observer) {
        passes::PassObserver forward;
        if (observer)
          forward = [&](const passes::PassRecord& record) {
            observer(record.pass.name, record.result, record.milliseconds);
          };
        passes::Compiled compiled = passes::compile(kernel, {.chip = &chip, .strict = strict}, forward);
        return std::pair(std::move(compiled.kernel), std::move(compiled.warnings));
      },
      "kernel"_a, "chip"_a, "strict"_a = false, "observer"_a.none() = nb::none());
}

}  // namespace jumar::bindings
