#include "device/global_memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <numeric>
#include <thread>

#include "support/arithmetic.h"
#include "support/check.h"

namespace jumar::device {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr size_t kPagesPerChunk = 256;
constexpr size_t kSpareChunks = 64;
constexpr size_t kPagesInMemory = 96 * kPagesPerChunk;  ///< Further ones go to a file.
using Page = std::array<std::byte, kPageBytes>;
using Chunk = std::unique_ptr<Page[]>;

constexpr Page kZeros{};

/// Kept between launches, since faulting in fresh memory costs more than copying to it.
thread_local std::vector<Chunk> spare_chunks;

/// A nameless temporary file, made at the first write. Thread-safe.
class SpillFile {
 public:
  /// False if there is no such file to be had, or no room in it.
  bool write(std::span<const std::byte> bytes, uint64_t position) {
    std::call_once(opened_, [this] {
      rlimit limit{};  // Passing a limit on the size of files would raise a signal.
      if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY) file_.reset(std::tmpfile());
    });
    return file_ && pwrite(fileno(file_.get()), bytes.data(), bytes.size(), position) == std::ssize(bytes);
  }

  void read(std::span<std::byte> bytes, uint64_t position) const {
    const auto got = pread(fileno(file_.get()), bytes.data(), bytes.size(), position);
    JUMAR_CHECK(got == std::ssize(bytes), "the copy of GM in a temporary file cannot be read back");
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  std::once_flag opened_;
  std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace

/// Copies of the host's pages that a launch writes, as far as they lie in GM, made before the first write to each.
class GlobalMemory::UndoLog {
 public:
  explicit UndoLog(std::span<const Allocation> allocations)
      : allocations_(allocations), chunks_(std::move(spare_chunks)) {
    for (const Allocation& allocation : allocations) {
      copies_.emplace_back(ceil_div(skew_of(allocation) + allocation.bytes, kPageBytes));
    }
  }
  UndoLog(const UndoLog&) = delete;
  UndoLog& operator=(const UndoLog&) = delete;
  ~UndoLog() {
    if (chunks_.size() > kSpareChunks) chunks_.resize(kSpareChunks);
    spare_chunks = std::move(chunks_);
  }

  /// `span` has no gap as large as a page.
  void preserve(int index, const Span& span) {
    const Allocation& allocation = allocations_[index];
    const uint64_t begin = span.address - allocation.address + skew_of(allocation);
    for (uint64_t page = begin / kPageBytes; page * kPageBytes < begin + span.end() - span.address; ++page) {
      std::atomic<const Page*>& copy = copies_[index][page];
      const Page* seen = copy.load(std::memory_order_acquire);
      if (seen == nullptr && copy.compare_exchange_strong(seen, &being_copied_)) {
        touch(allocation, span, std::max(page * kPageBytes, begin) - begin);
        copy.store(copy_of(index, page), std::memory_order_release);
      }
      while (copy.load(std::memory_order_acquire) == &being_copied_) std::this_thread::yield();
    }
  }

  void restore() {
    for (size_t index = 0; index < copies_.size(); ++index) {
      for (size_t page = 0; page < copies_[index].size(); ++page) {
        const std::span<std::byte> bytes = bytes_of(index, page);
        const Page* const copy = copies_[index][page];
        if (copy == &spilled_) {
          file_.read(bytes, position_in_file(index, page));
        } else if (copy != nullptr) {
          std::memcpy(bytes.data(), copy, bytes.size());
        }
      }
    }
  }

 private:
  static uint64_t skew_of(const Allocation& allocation) {
    return reinterpret_cast<uintptr_t>(allocation.data) % kPageBytes;
  }

  /// Writing first spares an untouched host page a second fault, from the shared zero page to one of its own. It must
  /// be a byte of `span`, the first from `offset` on, since other blocks may be reading the rest of the page.
  static void touch(const Allocation& allocation, const Span& span, uint64_t offset) {
    if (span.stride > span.bytes && offset % span.stride >= span.bytes) offset = round_up(offset, span.stride);
    std::byte* const own = allocation.data + (span.address - allocation.address + offset);
    __atomic_fetch_or(reinterpret_cast<volatile unsigned char*>(own), 0, __ATOMIC_RELAXED);
  }

  std::span<std::byte> bytes_of(size_t index, uint64_t page) const {
    const Allocation& allocation = allocations_[index];
    const uint64_t skew = skew_of(allocation);
    return {allocation.data + (std::max(page * kPageBytes, skew) - skew),
            allocation.data + std::min((page + 1) * kPageBytes - skew, allocation.bytes)};
  }

  uint64_t position_in_file(size_t index, uint64_t page) const {
    for (size_t earlier = 0; earlier < index; ++earlier) page += copies_[earlier].size();
    return page * kPageBytes;
  }

  const Page* copy_of(size_t index, uint64_t page) {
    const std::span<std::byte> bytes = bytes_of(index, page);
    if (std::memcmp(bytes.data(), kZeros.data(), bytes.size()) == 0) return &kZeros;
    if (pages_used_ >= kPagesInMemory && file_.write(bytes, position_in_file(index, page))) return &spilled_;
    Page* copy = new_page();
    std::memcpy(copy, bytes.data(), bytes.size());
    return copy;
  }

  Page* new_page() {
    const std::scoped_lock lock(mutex_);
    if (pages_used_ == chunks_.size() * kPagesPerChunk) {
      chunks_.push_back(std::make_unique_for_overwrite<Page[]>(kPagesPerChunk));
    }
    const size_t page = pages_used_++;
    return &chunks_[page / kPagesPerChunk][page % kPagesPerChunk];
  }

  static constexpr Page being_copied_{std::byte{1}}, spilled_{std::byte{2}};

  std::span<const Allocation> allocations_;
  std::vector<std::vector<std::atomic<const Page*>>> copies_;
  std::mutex mutex_;
  std::vector<Chunk> chunks_;
  std::atomic<size_t> pages_used_ = 0;
  SpillFile file_;
};

GlobalMemory::GlobalMemory(std::span<const LaunchTensor> tensors) : tensors_(tensors), addresses_(tensors.size()) {
  const auto host_address = [&](int tensor) { return reinterpret_cast<uintptr_t>(tensors[tensor].data); };
  std::vector<int> by_host_address(tensors.size());
  std::iota(by_host_address.begin(), by_host_address.end(), 0);
  std::stable_sort(by_host_address.begin(), by_host_address.end(),
                   [&](int a, int b) { return host_address(a) < host_address(b); });

  std::vector<Allocation> empty;
  for (const int index : by_host_address) {
    const LaunchTensor& tensor = tensors[index];
    if (tensor.bytes == 0) {
      empty.push_back({.data = tensor.data, .tensors = {index}});
      continue;
    }
    if (allocations_.empty() ||
        host_address(index) >= reinterpret_cast<uintptr_t>(allocations_.back().data) + allocations_.back().bytes) {
      allocations_.push_back({.data = tensor.data});
    }
    Allocation& allocation = allocations_.back();
    allocation.bytes = std::max<uint64_t>(allocation.bytes, tensor.data - allocation.data + tensor.bytes);
    allocation.tensors.insert(std::lower_bound(allocation.tensors.begin(), allocation.tensors.end(), index), index);
  }
  allocations_.insert(allocations_.end(), empty.begin(), empty.end());
  std::sort(allocations_.begin(), allocations_.end(),
            [](const Allocation& a, const Allocation& b) { return a.tensors[0] < b.tensors[0]; });

  uint64_t address = 0;
  for (Allocation& allocation : allocations_) {
    allocation.address = address += kSpacing;
    for (const int index : allocation.tensors) addresses_[index] = address + (tensors[index].data - allocation.data);
  }
  undo_ = std::make_unique<UndoLog>(allocations_);
}

GlobalMemory::~GlobalMemory() = default;

int GlobalMemory::tensor_near(uint64_t address) const {
  const int index = allocation_near(address);
  if (index < 0) return -1;
  for (const int tensor : allocations_[index].tensors) {
    if (address - addresses_[tensor] < tensors_[tensor].bytes) return tensor;
  }
  return allocations_[index].tensors[0];
}

void GlobalMemory::preserve(const Span& about_to_be_written) {
  const Span& span = about_to_be_written;
  const int index = allocation_near(span.address);
  if (!allocations_[index].needs_undo || span.bytes == 0) return;
  if (span.stride <= kPageBytes) return undo_->preserve(index, span);
  for (uint32_t run = 0; run < span.count; ++run) {
    undo_->preserve(index, {.address = span.address + run * span.stride, .bytes = span.bytes});
  }
}

void GlobalMemory::preserve_only_what_is_read(const Program& program) {
  for (Allocation& allocation : allocations_) {
    allocation.needs_undo = std::any_of(allocation.tensors.begin(), allocation.tensors.end(),
                                        [&](int tensor) { return program.may_read(tensor); });
  }
}

void GlobalMemory::restore() { undo_->restore(); }

}  // namespace jumar::device
