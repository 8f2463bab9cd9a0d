/// What CANN needs around a kernel's source to build it into a library.
#pragma once

#include <string>
#include <vector>

#include "emit/source.h"
#include "isa/chip.h"

namespace jumar::emit {

struct File {
  std::string name;
  std::string text;
};

/// The kernel's source first, then its host launch function and CMakeLists.txt.
std::vector<File> emit_project(const ir::Kernel& kernel, const Chip& chip, const Quoter& quote = {});

}  // namespace jumar::emit
