#include "hazards/undefined/global_shadow.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <limits>
#include <optional>

#include "device/bitmap.h"
#include "device/contents.h"
#include "hazards/undefined/local_shadow.h"
#include "support/arithmetic.h"

namespace jumar::hazards {
namespace {

using device::Zeroed;
using device::zeroed;

constexpr GlobalShadow::RecordId kUntraced = 1;

}  // namespace

/// One allocation: a bit for each byte that is written, unless all are on entry, and pages of records made on demand.
/// Its functions take addresses.
class GlobalShadow::Plane {
 public:
  static constexpr uint64_t kPageBytes = 4096;

  Plane(const device::Allocation& allocation, const device::GlobalMemory& gm)
      : base_(allocation.address), page_count_(ceil_div(allocation.bytes, kPageBytes)) {
    const auto is_input = [&](int index) {
      const LaunchTensor& tensor = gm.tensors()[index];
      return tensor.contents != nullptr ? tensor.contents->undefined.empty() : tensor.role == TensorRole::Input;
    };
    if (std::all_of(allocation.tensors.begin(), allocation.tensors.end(), is_input)) return;
    written_.emplace(allocation.bytes);
    for (const int tensor : allocation.tensors) {
      const uint64_t address = gm.tensor_addresses()[tensor];
      const Contents* contents = gm.tensors()[tensor].contents;
      if (contents == nullptr && !is_input(tensor)) continue;
      uint64_t defined_from = address;
      for (const ByteRange& hole : contents != nullptr ? contents->undefined : ByteRanges()) {
        set_written(defined_from, address + hole.begin);
        defined_from = address + hole.end;
      }
      set_written(defined_from, address + gm.tensors()[tensor].bytes);
    }
  }
  Plane(const Plane&) = delete;
  Plane& operator=(const Plane&) = delete;
  ~Plane() {
    for (uint64_t page = 0; tainted() && page < page_count_; ++page) std::free(pages_[page]);
  }

  bool tainted() const { return tainted_.load(std::memory_order_acquire); }
  bool all_defined() const { return !written_ && !tainted(); }

  bool written(uint64_t begin, uint64_t end) const { return !written_ || written_->all(begin - base_, end - base_); }
  void set_written(uint64_t begin, uint64_t end) {
    if (written_) written_->set(begin - base_, end - base_);
  }

  /// `visit(begin, end)` for stretches of unwritten bytes, which may adjoin.
  template <typename Visit>
  void for_each_unwritten(uint64_t begin, uint64_t end, Visit visit) const {
    if (!written_) return;
    written_->for_each_gap(begin - base_, end - base_,
                           [&](uint64_t from, uint64_t to) { visit(base_ + from, base_ + to); });
  }

  /// `visit(address, records)` for each part of a range that lies in a page with records.
  template <typename Visit>
  void for_each_page(uint64_t begin, uint64_t end, Visit visit) const {
    if (!tainted()) return;
    for (uint64_t at = begin - base_; at < end - base_;) {
      const uint64_t count = std::min(kPageBytes - at % kPageBytes, end - base_ - at);
      RecordId* const page = std::atomic_ref(pages_[at / kPageBytes]).load(std::memory_order_acquire);
      if (page != nullptr) visit(base_ + at, std::span(page + at % kPageBytes, count));
      at += count;
    }
  }

  void set_record(uint64_t address, RecordId id) {
    const uint64_t at = address - base_;
    const auto page = [&] { return std::atomic_ref(pages_[at / kPageBytes]); };
    if (!tainted() || page().load(std::memory_order_acquire) == nullptr) {
      const std::scoped_lock lock(mutex_);
      if (!pages_) pages_ = zeroed<RecordId*>(page_count_);
      if (page().load() == nullptr) page().store(zeroed<RecordId>(kPageBytes).release());
      tainted_ = true;
    }
    page().load(std::memory_order_acquire)[at % kPageBytes] = id;
  }

 private:
  uint64_t base_;
  uint64_t page_count_;
  std::optional<device::Bitmap> written_;
  std::mutex mutex_;
  std::atomic<bool> tainted_ = false;  ///< Whether `pages_` exists.
  Zeroed<RecordId*> pages_;
};

GlobalShadow::GlobalShadow(const device::GlobalMemory& gm) : gm_(gm), records_(kUntraced + 1) {
  for (const device::Allocation& allocation : gm.allocations())
    planes_.push_back(std::make_unique<Plane>(allocation, gm));
}

GlobalShadow::~GlobalShadow() = default;

GlobalShadow::Plane& GlobalShadow::plane_at(uint64_t address) const { return *planes_[gm_.allocation_near(address)]; }

GlobalShadow::RecordId GlobalShadow::id_of(const Record& record) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = ids_.find(record); found != ids_.end()) return found->second;
  if (records_.size() > std::numeric_limits<RecordId>::max()) return kUntraced;
  records_.push_back(record);
  return ids_[record] = static_cast<RecordId>(records_.size() - 1);
}

GlobalShadow::Record GlobalShadow::record(uint64_t id) const {
  const std::scoped_lock lock(mutex_);
  return records_[id < records_.size() ? id : kUntraced];
}

bool GlobalShadow::defined(const device::Span& span) const {
  const Plane& plane = plane_at(span.address);
  if (plane.all_defined()) return true;
  bool defined = true;
  for_each_range(span, [&](uint64_t begin, uint64_t end) {
    defined = defined && plane.written(begin, end);
    plane.for_each_page(begin, end, [&](uint64_t, std::span<RecordId> ids) {
      defined = defined && first_mark(std::as_bytes(ids).data(), ids.size_bytes()) == kDefined;
    });
  });
  return defined;
}

void GlobalShadow::define(const device::Span& span) {
  Plane& plane = plane_at(span.address);
  if (plane.all_defined()) return;
  for_each_range(span, [&](uint64_t begin, uint64_t end) {
    plane.set_written(begin, end);
    plane.for_each_page(begin, end, [](uint64_t, std::span<RecordId> ids) { std::fill(ids.begin(), ids.end(), 0); });
  });
}

void GlobalShadow::load(const device::Span& span, Mark* marks, Palette& palette) const {
  const Plane& plane = plane_at(span.address);
  const auto mark_at = [&](uint64_t address) { return marks + (address - span.address); };
  RecordId last_id = 0;
  Mark last_mark = kDefined;
  for_each_range(span, [&](uint64_t begin, uint64_t end) {
    std::fill(mark_at(begin), mark_at(end), kDefined);
    plane.for_each_unwritten(begin, end,
                             [&](uint64_t from, uint64_t to) { std::fill(mark_at(from), mark_at(to), kFresh); });
    plane.for_each_page(begin, end, [&](uint64_t address, std::span<RecordId> ids) {
      for (size_t i = 0; i < ids.size(); ++i) {
        const RecordId id = ids[i];
        if (id == 0) continue;
        if (id != last_id) last_mark = palette.mark_of(record(last_id = id).taint);
        *mark_at(address + i) = last_mark;
      }
    });
  });
}

void GlobalShadow::store(const device::Span& span, const Mark* marks, const Palette& palette, Site site) {
  define(span);
  Plane& plane = plane_at(span.address);
  std::array<RecordId, 256> ids{};
  for_each_range(span, [&](uint64_t begin, uint64_t end) {
    if (first_mark(marks + (begin - span.address), span.bytes) == kDefined) return;
    for (uint64_t at = begin; at < end; ++at) {
      const Mark mark = marks[at - span.address];
      if (mark == kDefined) continue;
      RecordId& id = ids[static_cast<int>(mark)];
      if (id == 0) id = id_of({palette[mark], site});
      plane.set_record(at, id);
    }
  });
}

void GlobalShadow::for_each_unwritten(int tensor, const std::function<void(uint64_t, uint64_t)>& visit) const {
  const uint64_t base = gm_.tensor_addresses()[tensor];
  uint64_t begin = base;
  uint64_t end = base;
  plane_at(base).for_each_unwritten(base, base + gm_.tensors()[tensor].bytes, [&](uint64_t from, uint64_t to) {
    if (from != end && begin < end) visit(begin - base, end - base);
    if (from != end) begin = from;
    end = to;
  });
  if (begin < end) visit(begin - base, end - base);
}

void GlobalShadow::for_each_undefined(int tensor, const std::function<void(uint64_t, RecordId)>& visit) const {
  const uint64_t base = gm_.tensor_addresses()[tensor];
  plane_at(base).for_each_page(base, base + gm_.tensors()[tensor].bytes,
                               [&](uint64_t address, std::span<RecordId> ids) {
                                 for (size_t i = 0; i < ids.size(); ++i) {
                                   if (ids[i] != 0) visit(address + i - base, ids[i]);
                                 }
                               });
}

}  // namespace jumar::hazards
