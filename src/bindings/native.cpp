#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "ascendc/workers.h"
#include "bindings/interruptible.h"
#include "emit/source.h"
#include "exec/binding.h"

namespace jumar::bindings {
namespace {

/// A kernel of the compiler's, emitted and built.
class EmittedKernel {
 public:
  EmittedKernel(const ir::Kernel& kernel, const emit::Source& source, std::string file, std::string cube_library,
                std::string vector_library)
      : native_{.loc = kernel.loc,
                .libraries = {std::move(cube_library), std::move(vector_library)},
                .shape = {source.cube, source.vectors},
                .language = kernel.dialect == ir::Dialect::Npuir ? device::Language::TileLangNpuir
                                                                 : device::Language::TileLangAscendC,
                .generated_file = std::move(file)},
        params_(kernel.params) {
    params_.insert(params_.end(), kernel.symbols.begin(), kernel.symbols.end());
    for (const emit::Origin& origin : source.origins)
      native_.origins.push_back({origin.loc, origin.operands, origin.loaded});
  }

  LaunchResult launch(ascendc::Workers& workers, const exec::Binding& binding, const std::vector<uintptr_t>& addresses,
                      const LaunchOptions& options) const {
    if (binding.blocks == 0) return {};
    std::vector<ascendc::Argument> arguments;
    uint64_t tensors = 0;
    for (const ir::Param& param : params_) {
      const auto* var = std::get_if<ir::VarId>(&param);
      arguments.push_back({.is_tensor = var == nullptr, .value = var == nullptr ? tensors++ : binding.values.at(*var)});
    }
    return launch_interruptibly(options, [&](const LaunchOptions& interruptible) {
      return workers.launch(native_, binding.blocks, arguments, binding.tensors_at(addresses), interruptible);
    });
  }

 private:
  ascendc::NativeKernel native_;
  std::vector<ir::Param> params_;
};

}  // namespace

void bind_native(nb::module_& module) {
  using namespace nb::literals;

  nb::class_<ascendc::Workers>(module, "Workers").def(nb::init<std::string>(), "program"_a);
  nb::class_<EmittedKernel>(module, "EmittedKernel")
      .def(nb::init<const ir::Kernel&, const emit::Source&, std::string, std::string, std::string>(), "kernel"_a,
           "source"_a, "file"_a, "cube_library"_a, "vector_library"_a,
           "`file` is the source's name in the libraries' debug information.")
      .def("launch", &EmittedKernel::launch, "workers"_a, "binding"_a, "addresses"_a, "options"_a);
}

}  // namespace jumar::bindings
