// Both sides include this, with the host's own header.
#pragma once

#include "register/op_impl_registry.h"

struct RampTiling {
  float step;
};
