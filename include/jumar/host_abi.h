/// What a program's host code asks of the run-time library to launch a kernel.
#pragma once

#include "jumar/abi.h"

namespace jumar::host {

/// Calls a kernel with the arguments that `call` refers to.
using Thunk = void(const void* call);

struct Kernel {
  const char* name;  ///< Null for the last, which stands for any other.
  const char* file;
  int line;
  bool cube;
  int vectors;
  const char* parameters;  ///< Their names, each followed by a comma.
};

/// The driver adds one to each library of a program, as `jumar_module`.
struct Module {
  const Kernel* kernels;
  bool is_cube_side;
  bool auto_sync;
};

struct Argument {
  const void* pointer = nullptr;  ///< Null if it is not a pointer.
  abi::Type type = abi::Type::U8;
};

struct Launch {
  const char* callee;  ///< As written before `<<<`.
  int64_t blocks;
  void* stream;
  Thunk* thunk;
  const void* call;
  const Argument* arguments;
  size_t argument_count;
};

}  // namespace jumar::host

extern "C" {
/// The two libraries of a program register their thunks in the same order, which pairs them up.
bool jumar_register_thunk(int line, jumar::host::Thunk* thunk);
void jumar_launch(const void* site, const jumar::host::Launch* launch);
}
