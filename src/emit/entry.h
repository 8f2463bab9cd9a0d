/// How a kernel function is declared and launched: what its source and its host code must agree on.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "emit/names.h"

namespace jumar::emit {

/// The code for one kind of core, or null.
const ir::Block* code_for(const ir::Kernel& kernel, CoreKind core);

struct Entry {
  std::string name;
  std::string_view task_type;  ///< A KernelMetaType.
  bool cube = false;
  int vectors = 0;
  bool mixed = false;  ///< Cube and vector cores both enter the function.
  /// Without a cube core to pair them, a block's vector cores are launched as blocks of their own.
  int launched_per_block = 1;
};
Entry entry_of(const ir::Kernel& kernel);

struct Parameter {
  ir::Param param;
  std::string name;
};
/// The kernel's parameters and then its symbols, under names taken from `names`. Binds the scalars.
std::vector<Parameter> bind_parameters(const ir::Kernel& kernel, Names& names, std::string_view tensor_suffix);
std::vector<std::string> declare(const ir::Kernel& kernel, const std::vector<Parameter>& parameters,
                                 std::string_view tensor_type);

/// `head(items...)tail` in lines of ordinary width, where it can be, if the first starts at column `indent`.
std::vector<std::string> wrap(std::string_view head, const std::vector<std::string>& items, std::string_view tail,
                              size_t indent);

}  // namespace jumar::emit
