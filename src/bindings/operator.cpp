#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include "ascendc/workers.h"
#include "bindings/interruptible.h"

namespace jumar::bindings {
namespace {

/// A kernel argument that points into the caller's memory.
struct GmArgument {
  GmArgument(std::string name, uintptr_t address, uint64_t bytes, std::string_view dtype, std::vector<int64_t> shape,
             std::string_view role)
      : tensor{.name = std::move(name),
               .data = std::bit_cast<std::byte*>(address),
               .bytes = bytes,
               .dtype = parse_dtype(dtype).value_or(DType::U8),
               .shape = std::move(shape),
               .role = role == "input"    ? TensorRole::Input
                       : role == "output" ? TensorRole::Output
                                          : TensorRole::Workspace} {}

  LaunchTensor tensor;
};

class CompiledKernel {
 public:
  CompiledKernel(SourceLoc loc, std::array<std::string, 2> libraries, int vectors, bool auto_sync)
      : native_{.loc = loc, .libraries = libraries, .shape = {!libraries[0].empty(), vectors}, .auto_sync = auto_sync} {
  }

  LaunchResult launch(ascendc::Workers& workers, int blocks, const std::vector<GmArgument>& given,
                      const LaunchOptions& options) const {
    std::vector<LaunchTensor> tensors;
    std::vector<ascendc::Argument> arguments;
    for (const GmArgument& argument : given) {
      arguments.push_back({.is_tensor = true, .value = tensors.size()});
      tensors.emplace_back(argument.tensor).loc = native_.loc;
    }
    return launch_interruptibly(options, [&](const LaunchOptions& interruptible) {
      return workers.launch(native_, blocks, arguments, tensors, interruptible);
    });
  }

 private:
  ascendc::NativeKernel native_;
};

}  // namespace

void bind_operator(nb::module_& module) {
  using namespace nb::literals;

  nb::class_<GmArgument>(module, "GmArgument")
      .def(nb::init<std::string, uintptr_t, uint64_t, std::string_view, std::vector<int64_t>, std::string_view>(),
           "name"_a, "address"_a, "bytes"_a, "dtype"_a, "shape"_a, "role"_a, "`role` is input, output or workspace.");
  nb::class_<CompiledKernel>(module, "CompiledKernel", "A hand-written kernel whose arguments are all addresses.")
      .def(nb::init<SourceLoc, std::array<std::string, 2>, int, bool>(), "loc"_a, "libraries"_a, "vectors"_a,
           "auto_sync"_a, "`libraries` are the cube core's and the vector cores'; empty for a kind that it lacks.")
      .def("launch", &CompiledKernel::launch, "workers"_a, "blocks"_a, "tensors"_a, "options"_a);
}

}  // namespace jumar::bindings
