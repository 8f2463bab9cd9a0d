/// From a tiling key back to the arguments of a template kernel.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace jumar::op {

struct Instance {
  struct Argument {
    std::string name;
    uint64_t value;
    bool is_type;  ///< `value` is a ge::DataType.
  };
  std::vector<Argument> arguments;
  bool is_selected = false;  ///< Whether the vendor's build would have compiled it.
  std::optional<uint64_t> kernel_type;
  std::string tiling_struct;
};

/// Empty if no template arguments are declared. Prefers the declaration that names `op`.
std::optional<Instance> unpack_key(const std::string& op, uint64_t key);

}  // namespace jumar::op
