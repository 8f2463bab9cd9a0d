/// The memory through which a worker process sees a launch's tensors.
#pragma once

#include <span>

#include "ascendc/process.h"
#include "launch/launch.h"

namespace jumar::ascendc {

/// A file in memory, mapped. It keeps its pages between launches, since faulting them in costs more than copying.
class SharedMemory {
 public:
  /// A new, empty file.
  SharedMemory();
  /// The other process's view of one.
  explicit SharedMemory(Descriptor file) : file_(std::move(file)) {}
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory() { map(0); }

  int descriptor() const { return file_.get(); }
  std::byte* data() const { return data_; }
  uint64_t size() const { return size_; }

  /// Changes the file's size, and maps all of it.
  void resize(uint64_t bytes);
  /// Follows a `resize` by the other process.
  void map(uint64_t bytes);

 private:
  Descriptor file_;
  std::byte* data_ = nullptr;
  uint64_t size_ = 0;
};

/// Where tensors go in shared memory: those that overlap in the caller's memory overlap there in the same way, and no
/// others touch.
class Mirror {
 public:
  explicit Mirror(std::span<const LaunchTensor> tensors);

  uint64_t bytes() const { return bytes_; }
  const std::vector<uint64_t>& offsets() const { return offsets_; }

  void copy_in(std::byte* shared) const;
  /// Writes only where something has changed, since an input may be in read-only memory.
  void copy_out(const std::byte* shared) const;

 private:
  struct Stretch {
    std::byte* data;
    uint64_t bytes;
    uint64_t offset;
  };
  std::vector<Stretch> stretches_;
  std::vector<uint64_t> offsets_;
  uint64_t bytes_ = 0;
};

}  // namespace jumar::ascendc
