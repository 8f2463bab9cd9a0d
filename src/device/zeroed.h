#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

namespace jumar::device {

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};
template <typename T>
using Zeroed = std::unique_ptr<T[], Free>;

/// Unlike a vector's, the pages of a large array are left alone until they are used.
template <typename T>
Zeroed<T> zeroed(uint64_t count) {
  Zeroed<T> array(static_cast<T*>(std::calloc(std::max<uint64_t>(count, 1), sizeof(T))));
  if (!array) throw std::bad_alloc();
  return array;
}

}  // namespace jumar::device
