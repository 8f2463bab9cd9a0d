#pragma once

#include <vector>

#include "ir/kernel.h"

namespace jumar::passes {

/// The statements, numbered in the order of the text, during which an on-chip buffer may hold a value that is needed.
struct Lifetime {
  ir::BufferId buffer;
  int first;
  int last;
  Pipes pipes;                         ///< That touch it.
  std::vector<const ir::Stmt*> loops;  ///< That hold all its uses, outermost first.

  bool overlaps(const Lifetime& other) const { return first <= other.last && other.first <= last; }
};

/// One for each root buffer in use, in order of declaration. A value may go round any loop that touches the buffer,
/// except, for scratch and transient buffers, the loops that hold all their uses.
std::vector<Lifetime> lifetimes(const ir::Kernel& kernel);

}  // namespace jumar::passes
