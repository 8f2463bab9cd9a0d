/// Arrays in UB. The driver rewrites `__ubuf__ float a[8];` in a function as `float (&a)[8] = jumar::abi::UbArray();`.
#pragma once

#include "jumar/intrinsics.h"

extern "C" {
/// The same one each time that a core reaches `site`.
void* jumar_ub_array(const void* site, size_t bytes);
/// Gives `place` the bounds of the array that it starts in, if there is one.
void jumar_bound_by_array(jumar::abi::Operand* place);
}

namespace jumar::abi {

struct UbArray {
  template <typename Array>
  JUMAR_CALL operator Array&() const {
    return *static_cast<Array*>(jumar_ub_array(JUMAR_SITE, sizeof(Array)));
  }
};

template <typename T>
JUMAR_INLINE Operand in_ub(const T* pointer) {
  Operand place = raw(pointer);
  jumar_bound_by_array(&place);
  return place;
}

}  // namespace jumar::abi
