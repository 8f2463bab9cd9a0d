#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "support/dtype.h"
#include "support/source_loc.h"

namespace jumar {

struct Contents;

enum class TensorRole : uint8_t {
  Input,      ///< Defined on entry. The kernel may also write it, and then it counts as an output.
  Output,     ///< Undefined on entry, and expected to be written whole.
  Workspace,  ///< Undefined on entry, and of no interest afterwards.
};

/// Host memory that the device sees as GM. Tensors may overlap in host memory, and then do so in GM.
struct LaunchTensor {
  std::string name;
  std::byte* data = nullptr;
  uint64_t bytes = 0;
  DType dtype = DType::U8;
  std::vector<int64_t> shape;  ///< To name elements in diagnostics.
  TensorRole role = TensorRole::Input;
  SourceLoc loc;                 ///< Of the parameter.
  Contents* contents = nullptr;  ///< If given, it says what is defined, and `role` does not.
};

}  // namespace jumar
