#pragma once

#include <cstdint>

struct Request {
  char name[32];
  uint32_t bytes[3];  // of the two inputs and the output
  uint32_t sizes[4];
  bool is_fault;
};

#define WHEN(text) if (__builtin_strcmp(request.name, text) == 0)
