/// All of the high-level calls' host side.
#pragma once

#include "jumar/library/matmul_tiling.h"
#include "jumar/library/sizes.h"
