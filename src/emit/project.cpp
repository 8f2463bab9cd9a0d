#include "emit/project.h"

#include "emit/entry.h"
#include "emit/expressions.h"
#include "support/text.h"

namespace jumar::emit {
namespace {

struct Launcher {
  std::string header;
  std::string source;
};

/// One line about a parameter, for the caller who has to supply it.
std::string describe(const ir::Kernel& kernel, const Parameter& parameter, const Names& names) {
  const auto* id = std::get_if<ir::BufferId>(&parameter.param);
  if (id == nullptr) return "";
  const ir::Buffer& buffer = kernel[*id];
  Expressions expressions(names);
  return cat("//   ", parameter.name, ": ", buffer.role, ", ", buffer.dtype, '[',
             join(buffer.shape, ", ", [&](const ir::Expr& extent) { return expressions.value(extent); }), "]\n");
}

/// The launch and the tensors' extents as functions of an array, for callers that know the kernel only at run time.
std::string packed(const ir::Kernel& kernel, const std::vector<Parameter>& parameters, Names& names,
                   Expressions& expressions, const std::string& launch) {
  const std::string stream = names.take("queue");
  const std::string slots = names.take("slots");
  const std::string extents = names.take("extents");
  const std::string slot = names.take("slot");
  std::vector<std::string> arguments = {stream};
  std::string scalars;
  std::string shapes;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const auto unpacked = [&](std::string_view type) { return cat(slot, '<', type, ">(", slots, '[', i, "])"); };
    if (const auto* buffer = std::get_if<ir::BufferId>(&parameters[i].param)) {
      arguments.push_back(unpacked("uint8_t*"));
      for (const ir::Expr& extent : kernel[*buffer].shape) {
        shapes += cat("  *", extents, "++ = ", expressions.value(extent), ";\n");
      }
      continue;
    }
    const DType dtype = kernel[std::get<ir::VarId>(parameters[i].param)].dtype;
    arguments.push_back(unpacked(is_float(dtype) && dtype != DType::F32 ? "uint16_t" : scalar_type(dtype)));
    scalars += cat("  [[maybe_unused]] const auto ", parameters[i].name, " = ", unpacked(scalar_type(dtype)), ";\n");
  }
  return cat("template <typename Type>\nType ", slot, "(uint64_t bits) {\n  Type value;\n",
             "  __builtin_memcpy(&value, &bits, sizeof value);\n  return value;\n}\n\n",
             "extern \"C\" void launch_packed(void* ", stream, ", const uint64_t* ", slots, ") {\n  ",
             join(wrap(launch, arguments, ";", 2), "\n  "), "\n}\n\n",  //
             "extern \"C\" void launch_extents(const uint64_t* ", slots, ", int64_t* ", extents, ") {\n", scalars,
             shapes, "}\n\n");
}

std::string packed_declarations(size_t slots) {
  return cat("\n// The same, with each argument after the stream in the low bytes of a slot.\n",
             "constexpr unsigned kLaunchSlots = ", slots, ";\n",
             "extern \"C\" void launch_packed(void* stream, const uint64_t* slots);\n",
             "// The extents of all the tensors in order, from the slots of the scalars.\n",
             "extern \"C\" void launch_extents(const uint64_t* slots, int64_t* extents);\n");
}

Launcher launcher(const ir::Kernel& kernel, const Entry& entry) {
  Names names(kernel);
  const std::vector<Parameter> parameters = bind_parameters(kernel, names, "");
  const std::string stream = names.take("stream");
  const std::string blocks = names.take("blocks");

  std::vector<std::string> declarations = declare(kernel, parameters, "uint8_t*");
  Expressions expressions(names);
  // The caller's compiler need not have 16-bit floats, so they are passed as their bits.
  std::string conversions;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const auto* var = std::get_if<ir::VarId>(&parameters[i].param);
    if (var == nullptr || !is_float(kernel[*var].dtype) || kernel[*var].dtype == DType::F32) continue;
    const std::string bits = names.take(parameters[i].name + "_bits");
    conversions += cat("  const ", declarations[i], " = ", expressions.from_bits(kernel[*var].dtype, bits), ";\n");
    declarations[i] = "uint16_t " + bits;
  }
  declarations.insert(declarations.begin(), "void* " + stream);
  const auto signature = [&](std::string_view tail) {
    return join(wrap("extern \"C\" void launch_" + entry.name, declarations, tail, 0), "\n");
  };
  std::string tensors;
  std::vector<std::string> arguments;
  for (const Parameter& parameter : parameters) {
    tensors += describe(kernel, parameter, names);
    arguments.push_back(parameter.name);
  }

  const std::string count = expressions.value(kernel.blocks * entry.launched_per_block);
  const std::string call = cat("::", entry.name, "<<<", blocks, ", nullptr, ", stream, ">>>");
  const std::string by_slots = packed(kernel, parameters, names, expressions, "launch_" + entry.name);
  return {
      .header = cat("#pragma once\n\n#include <cstdint>\n\n// Queues `", entry.name, "` on an aclrtStream. ",
                    "Tensors are contiguous, in device memory:\n", tensors, signature(";"), '\n',
                    packed_declarations(parameters.size())),
      .source = cat("#include \"", entry.name, ".cpp\"\n#include \"launch.h\"\n\nnamespace host {\n\n",
                    define(expressions.helpers(), "inline"), signature(" {"), '\n', conversions, "  const int64_t ",
                    blocks, " = ", count, ";\n  if (", blocks, " <= 0) return;\n  ",
                    join(wrap(call, arguments, ";", 2), "\n  "), "\n}\n\n", by_slots, "}  // namespace host\n"),
  };
}

std::string cmake_lists(const std::string& name, const Chip& chip) {
  return cat("# For an Ascend ", chip.name, " (Atlas ", chip.family, "). With CANN's environment set:\n",
             "#   cmake -S . -B build && cmake --build build --target confirm\n",
             "cmake_minimum_required(VERSION 3.16)\nfind_package(ASC REQUIRED)\n",  //
             "project(", name, " LANGUAGES ASC CXX)\n\n",                           //
             "add_library(", name, " SHARED launch.asc)\n",                         //
             "target_include_directories(", name, " PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})\n",
             "# The kernel has all its flags and barriers, and its integers wrap.\n",  //
             "target_compile_options(", name, " PRIVATE\n",
             "  \"$<$<COMPILE_LANGUAGE:ASC>:--npu-arch=dav-2201;--cce-auto-sync=off;-fwrapv>\")\n\n",
             "add_executable(check check.asc)\n",
             "target_compile_options(check PRIVATE \"$<$<COMPILE_LANGUAGE:ASC>:--npu-arch=dav-2201>\")\n",
             "target_link_libraries(check PRIVATE ", name, " m)\n",
             "add_custom_target(confirm COMMAND check \"${CMAKE_CURRENT_SOURCE_DIR}/data\" USES_TERMINAL VERBATIM)\n");
}

}  // namespace

std::vector<File> emit_project(const ir::Kernel& kernel, const Chip& chip, const Quoter& quote) {
  Source source = emit_source(kernel, quote);
  Launcher host = launcher(kernel, entry_of(kernel));
  return {{source.entry + ".cpp", std::move(source.text)},
          {"launch.h", std::move(host.header)},
          {"launch.asc", std::move(host.source)},
          {"CMakeLists.txt", cmake_lists(source.entry, chip)}};
}

}  // namespace jumar::emit
