#pragma once

#include <cstddef>

namespace jumar::device {

/// Address space that reads as zeros and costs memory only where it is touched.
class Mapping {
 public:
  explicit Mapping(size_t bytes);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::byte* data() const { return data_; }

 private:
  std::byte* data_;
  size_t size_;
};

}  // namespace jumar::device
