#pragma once

#include <cstdint>

struct Request {
  char call[32];
  uint32_t bytes[4];  // of the three inputs and the output
  uint32_t temporary_bytes;
  uint32_t fills_ub;  // so that the call has nothing to fall back on
  uint32_t is_half;
  uint32_t sizes[4];
};
