#pragma once

#include <string>
#include <vector>

#include "launch/scripted.h"

namespace jumar::scripted {

/// Named kernels with no fault: vector, cube and mixed, with one block and with several.
std::vector<std::pair<std::string, Kernel>> correct_kernels();

}  // namespace jumar::scripted
