#pragma once

#include <cstdint>

/// Queues `values[i] *= factor` for `count` floats in device memory: a multiple of 8, up to 1,024.
void scale(void* stream, float* values, uint32_t count, float factor);
