/// What the driver must know of a source file before it compiles: its includes, its kernels and their cores.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "driver/conditions.h"
#include "support/source_loc.h"

namespace jumar::driver {

/// The cores that a block of a kernel occupies.
struct Cores {
  bool cube = false;
  int vectors = 1;

  bool operator==(const Cores&) const = default;
};

struct Include {
  std::string name;
  bool angled = false;
  bool live = true;  ///< False under an `#if` that is known to fail.
};

struct KernelDeclaration {
  std::string name;
  SourceLoc loc;
  std::vector<std::string> parameters;  ///< Their names; empty where there is none.
  bool is_template = false;
  std::optional<Cores> declared;  ///< By an attribute, or by KERNEL_TASK_TYPE_DEFAULT in its body.
  Cores cores;                    ///< Set by `kernels_of`.
  std::map<std::string, Cores> cores_by_key;
};

struct Outline {
  std::vector<Include> includes;           ///< Every `#include` of a header name, in order.
  std::vector<KernelDeclaration> kernels;  ///< Those that it defines.

  // Evidence for kernels that do not declare their cores.
  std::optional<Cores> task_type;
  bool uses_cube = false;
  bool uses_vector = false;
  bool specialised_for_cube = false;
  bool specialised_for_vector = false;
  bool uses_matmul = false;
  bool matmul_is_cube_only = false;
};

Outline outline_of(std::string_view source, std::string_view path, const Macros& macros = {});

/// The cores of a kernel that does not declare them, from the calls in all the files that it is built from.
Cores infer_cores(std::span<const Outline> files);
std::vector<KernelDeclaration> kernels_of(std::span<const Outline> files);

/// Where a function marked `__global__` is written.
struct KernelSyntax {
  int begin;  ///< Its first specifier, after any template head.
  int name;
  int open;  ///< The parentheses round its parameters.
  int close;
  std::optional<int> body;
};
std::optional<KernelSyntax> kernel_at(const Tokens& tokens, int global);
/// Empty if the parameter has no name.
std::string_view parameter_name(const Tokens& tokens, Range parameter);

}  // namespace jumar::driver
