#include "ascendc/shared_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "support/arithmetic.h"
#include "support/text.h"

namespace jumar::ascendc {
namespace {

constexpr uint64_t kPageBytes = 4096;

}  // namespace

SharedMemory::SharedMemory() : file_(memfd_create("jumar-gm", MFD_CLOEXEC)) {
  if (file_.get() < 0) system_failure("create shared memory");
}

void SharedMemory::resize(uint64_t bytes) {
  if (ftruncate(file_.get(), bytes) != 0) system_failure(cat("get ", with_commas(bytes), " bytes of shared memory"));
  map(bytes);
}

void SharedMemory::map(uint64_t bytes) {
  if (bytes == size_) return;
  if (size_ > 0) munmap(data_, size_);
  data_ = nullptr;
  size_ = 0;
  if (bytes == 0) return;
  void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file_.get(), 0);
  if (mapping == MAP_FAILED) system_failure(cat("map ", with_commas(bytes), " bytes of shared memory"));
  data_ = static_cast<std::byte*>(mapping);
  size_ = bytes;
}

Mirror::Mirror(std::span<const LaunchTensor> tensors) : offsets_(tensors.size()) {
  std::vector<size_t> order(tensors.size());
  std::iota(order.begin(), order.end(), 0);
  // An empty tensor overlaps nothing, wherever it points.
  const auto rank = [&](size_t i) { return std::pair(tensors[i].bytes > 0, tensors[i].data); };
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return rank(a) < rank(b); });

  for (const size_t index : order) {
    const LaunchTensor& tensor = tensors[index];
    if (stretches_.empty() || stretches_.back().bytes == 0 ||
        tensor.data >= stretches_.back().data + stretches_.back().bytes) {
      stretches_.push_back({tensor.data, 0, bytes_});
    }
    Stretch& stretch = stretches_.back();
    const uint64_t start = tensor.data - stretch.data;
    offsets_[index] = stretch.offset + start;
    stretch.bytes = std::max(stretch.bytes, start + tensor.bytes);
    bytes_ = round_up(stretch.offset + stretch.bytes + 1, kPageBytes);
  }
}

void Mirror::copy_in(std::byte* shared) const {
  for (const Stretch& stretch : stretches_) std::copy_n(stretch.data, stretch.bytes, shared + stretch.offset);
}

void Mirror::copy_out(const std::byte* shared) const {
  for (const Stretch& stretch : stretches_) {
    for (uint64_t done = 0; done < stretch.bytes; done += kPageBytes) {
      const std::byte* from = shared + stretch.offset + done;
      const uint64_t bytes = std::min(kPageBytes, stretch.bytes - done);
      if (std::memcmp(stretch.data + done, from, bytes) != 0) std::memcpy(stretch.data + done, from, bytes);
    }
  }
}

}  // namespace jumar::ascendc
