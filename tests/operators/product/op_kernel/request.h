#pragma once

#include "kernel_tiling/kernel_tiling.h"

struct Request {
  TCubeTiling tiling;
  char how[16];
  char type[16];
  bool transposed[2];
};
