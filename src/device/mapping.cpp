#include "device/mapping.h"

#include <sys/mman.h>

#include <new>

namespace jumar::device {

Mapping::Mapping(size_t bytes) : size_(bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  data_ = static_cast<std::byte*>(data);
}

Mapping::~Mapping() { munmap(data_, size_); }

}  // namespace jumar::device
