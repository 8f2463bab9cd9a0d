/// From the thunk that host code launches to a kernel that the device can run.
#pragma once

#include "acl/runtime.h"
#include "ascendc/program.h"
#include "jumar/host_abi.h"

namespace jumar::acl {

struct FoundKernel {
  std::string name;
  std::vector<std::string> parameters;
  ascendc::NativeKernel native;
  // By CoreKind.
  std::array<const ascendc::Library*, 2> libraries{};
  std::array<host::Thunk*, 2> thunks{};
};

/// Loads the program's cube library when a kernel first needs it. Throws a DiagnosticError if that fails.
FoundKernel find_kernel(const host::Launch& launch, const Settings& settings);

}  // namespace jumar::acl
