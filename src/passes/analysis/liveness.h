#pragma once

#include <vector>

#include "ir/kernel.h"

namespace jumar::passes {

/// The memories that the compiler's buffers can lie in.
inline constexpr Mems kPlannedMems = {Mem::UB, Mem::L1, Mem::L0A, Mem::L0B, Mem::L0C};
/// The pipes of a vector core that compute, and move nothing to or from GM.
inline constexpr Pipes kComputing = {Pipe::S, Pipe::V};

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
