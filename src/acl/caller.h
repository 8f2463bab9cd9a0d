/// Places in a program's host code.
#pragma once

#include <cstdint>
#include <string>

#include "support/source_loc.h"

namespace jumar::acl {

/// The program or library that some code was loaded from.
struct Binary {
  std::string path;
  uintptr_t base = 0;
};
Binary binary_of(const void* code);

/// A return address. Its line is looked up only for a diagnostic.
struct Caller {
  const void* address = nullptr;

  bool is_known() const { return address != nullptr; }
  SourceLoc loc() const;
};

#define JUMAR_CALLER ::jumar::acl::Caller(__builtin_return_address(0))

}  // namespace jumar::acl
