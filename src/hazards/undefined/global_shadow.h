#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "device/global_memory.h"
#include "hazards/undefined/marks.h"

namespace jumar::hazards {

/// Which bytes of GM have been written, and which hold undefined values. Blocks may use it at once, on different bytes.
class GlobalShadow {
 public:
  /// An undefined byte in GM, or an undefined scalar.
  struct Record {
    Taint taint;
    Site store = 0;

    auto operator<=>(const Record&) const = default;
  };
  /// Never 0. Which record gets which number depends on host threads, so nothing may be ordered by it.
  using RecordId = uint16_t;

  explicit GlobalShadow(const device::GlobalMemory& gm);
  ~GlobalShadow();

  RecordId id_of(const Record& record);
  Record record(uint64_t id) const;

  // Spans lie inside one allocation, and `marks` is the mark of the span's first byte.
  bool defined(const device::Span& span) const;
  void define(const device::Span& span);
  void load(const device::Span& span, Mark* marks, Palette& palette) const;
  void store(const device::Span& span, const Mark* marks, const Palette& palette, Site site);

  // For the end of the launch. Both visit in order of address, with offsets from the tensor's start.
  void for_each_unwritten(int tensor, const std::function<void(uint64_t begin, uint64_t end)>& visit) const;
  void for_each_undefined(int tensor, const std::function<void(uint64_t offset, RecordId id)>& visit) const;

 private:
  class Plane;
  Plane& plane_at(uint64_t address) const;

  const device::GlobalMemory& gm_;
  std::vector<std::unique_ptr<Plane>> planes_;  ///< One for each allocation.
  mutable std::mutex mutex_;
  std::vector<Record> records_;
  std::map<Record, RecordId> ids_;
};

}  // namespace jumar::hazards
