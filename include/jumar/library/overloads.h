/// What the high-level calls' declarations share.
#pragma once

#include "jumar/library/calls.h"
#include "jumar/vector.h"

namespace AscendC {
namespace library = jumar::library;
}

/// Most calls come with a `sharedTmpBuffer` among their parameters and without one. `BEFORE`, `AFTER` and `TYPES` are
/// in parentheses, and `AFTER` starts with a comma unless it is empty. The body has the call's `context`.
#define JUMAR_HIGH_LEVEL(name, TYPES, BEFORE, AFTER, ...)                                                 \
  template <JUMAR_LIST TYPES>                                                                             \
  JUMAR_CALL void name(JUMAR_LIST BEFORE, const LocalTensor<uint8_t>& sharedTmpBuffer JUMAR_LIST AFTER) { \
    const library::Context context{JUMAR_SITE, #name, &sharedTmpBuffer, sharedTmpBuffer.length};          \
    __VA_ARGS__;                                                                                          \
  }                                                                                                       \
  template <JUMAR_LIST TYPES>                                                                             \
  JUMAR_CALL void name(JUMAR_LIST BEFORE JUMAR_LIST AFTER) {                                              \
    const library::Context context{JUMAR_SITE, #name};                                                    \
    __VA_ARGS__;                                                                                          \
  }
