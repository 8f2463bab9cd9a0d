#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/conversions.h"
#include "bindings/interruptible.h"
#include "exec/executable.h"
#include "support/text.h"
#include "timing/profile.h"

namespace jumar::bindings {
namespace {

using namespace nb::literals;

exec::Argument to_argument(nb::handle value) {
  if (PyBool_Check(value.ptr())) return nb::cast<bool>(value);
  if (PyFloat_Check(value.ptr())) return nb::cast<double>(value);
  if (PyLong_Check(value.ptr())) {
    if (int64_t integer = 0; nb::try_cast(value, integer)) return integer;
    if (uint64_t natural = 0; nb::try_cast(value, natural)) return natural;
    return exec::OtherArgument{"an integer of more than 64 bits"};
  }
  if (std::pair<std::string, std::vector<int64_t>> tensor; nb::try_cast(value, tensor)) {
    return exec::TensorArgument{std::move(tensor.first), std::move(tensor.second)};
  }
  if (value.is_none()) return exec::NoArgument{};
  return exec::OtherArgument{cat("of type ", nb::inst_name(value).c_str())};
}

exec::Binding bind_arguments(const exec::Executable& executable, const std::vector<nb::object>& values) {
  std::vector<exec::Argument> arguments;
  arguments.reserve(values.size());
  for (const nb::object& value : values) arguments.push_back(to_argument(value));
  return exec::bind(executable.kernel(), arguments);
}

std::string_view role_of(const LaunchTensor& tensor) {
  return tensor.role == TensorRole::Input ? "input" : tensor.role == TensorRole::Output ? "output" : "workspace";
}

void bind_launch_types(nb::module_& module) {
  const LaunchOptions usual;
  nb::class_<LaunchOptions>(module, "LaunchOptions")
      .def(
          "__init__",
          [](LaunchOptions* self, const Chip* chip, bool check_hazards, int threads, int64_t max_steps) {
            new (self) LaunchOptions{.chip = chip != nullptr ? chip : &default_chip(),
                                     .check_hazards = check_hazards,
                                     .threads = threads,
                                     .max_steps = max_steps};
          },
          "chip"_a = nb::none(), "check_hazards"_a = usual.check_hazards, "threads"_a = usual.threads,
          "max_steps"_a = usual.max_steps)
      .def_rw("chip", &LaunchOptions::chip, nb::rv_policy::reference)
      .def_rw("threads", &LaunchOptions::threads)
      .def_rw("max_steps", &LaunchOptions::max_steps)
      .def_rw("timing_only", &LaunchOptions::timing_only)
      .def_rw("profile", &LaunchOptions::profile)
      .def_rw("timed", &LaunchOptions::timed)
      .def_rw("keep_trace", &LaunchOptions::keep_trace)
      .def(
          "until",
          [](LaunchOptions copy, std::function<bool()> abandoned) {
            copy.interrupted = std::move(abandoned);
            return copy;
          },
          "abandoned"_a, "A copy whose launches stop once `abandoned()`: signals reach only the main thread.");

  nb::class_<LaunchResult>(module, "LaunchResult")
      .def_rw("diagnostics", &LaunchResult::diagnostics, nb::rv_policy::copy)
      .def_prop_ro("output",
                   [](const LaunchResult& self) {  // `%c` can print any byte
                     return nb::str(bytes_of(self.output).attr("decode")("utf-8", "replace"));
                   })
      .def_ro("completed", &LaunchResult::completed)
      .def_ro("computed", &LaunchResult::computed)
      .def_ro("estimated_us", &LaunchResult::estimated_us)
      .def_ro("profile", &LaunchResult::profile, nb::for_getter(nb::sig("def profile(self, /) -> Profile | None")))
      .def_prop_ro("trace", [](const LaunchResult& self) { return bytes_of(self.trace); });

  nb::class_<LaunchTensor>(module, "LaunchTensor")
      .def_ro("name", &LaunchTensor::name)
      .def_prop_ro("role", &role_of, "input, output or workspace.")
      .def_prop_ro("dtype", [](const LaunchTensor& self) { return name_of(self.dtype); })
      .def_ro("shape", &LaunchTensor::shape)
      .def_ro("bytes", &LaunchTensor::bytes)
      .def_ro("loc", &LaunchTensor::loc);
}

}  // namespace

void bind_exec(nb::module_& module) {
  bind_launch_types(module);

  nb::class_<exec::Binding>(module, "Binding")
      .def_ro("blocks", &exec::Binding::blocks)
      .def_ro("tensors", &exec::Binding::tensors, nb::rv_policy::copy,
              "One per tensor parameter, in order. The caller allocates those that are not inputs.")
      .def_ro("diagnostics", &exec::Binding::diagnostics, nb::rv_policy::copy);

  nb::class_<exec::Executable>(module, "Executable")
      .def(nb::init<ir::Kernel>(), "kernel"_a)
      .def_prop_ro("kernel", &exec::Executable::kernel)
      .def("bind", &bind_arguments, "arguments"_a,
           "One argument per input and scalar parameter: a number, or (dtype name, shape) for a tensor.")
      .def(
          "launch",
          [](const exec::Executable& self, const exec::Binding& binding, const std::vector<uintptr_t>& addresses,
             const LaunchOptions& options) {
            return launch_interruptibly(options,
                                        [&](const LaunchOptions& it) { return self.launch(binding, addresses, it); });
          },
          "binding"_a, "addresses"_a, "options"_a, "`addresses` are those of the binding's tensors, each contiguous.");
}

}  // namespace jumar::bindings
