/// The addresses of the buffers in one memory.
#pragma once

#include "passes/planning/costs.h"

namespace jumar::passes::planning {

/// Who may take the bytes of a buffer that is not live.
enum class Sharing : uint8_t { ScratchWithScratch, ScratchWithAny, All };

struct Item {
  Lifetime life;
  int64_t bytes;
  bool is_scratch;
  bool is_pinned;
  int64_t address;

  int64_t end() const { return address + bytes; }
};

class Layout {
 public:
  Layout(std::vector<Item> items, int64_t alignment);

  /// Whether the items fit, sharing as little as it takes.
  bool pack(Sharing most, int64_t room);
  /// After `pack`: moves one item at a time to where it costs least, then opens gaps for the sake of banks.
  void improve(const Costs& costs, size_t buffer_count, Sharing most, int64_t room);

  const std::vector<Item>& items() const { return items_; }
  /// By the tightest attempt of the last `pack`.
  int64_t least_needed() const { return least_needed_; }

 private:
  struct Rule {
    Sharing sharing;
    Handover dearest;
  };

  static bool may_share(const Item& a, const Item& b, Rule rule);
  int64_t first_fit(const std::vector<size_t>& order, Rule rule);
  std::vector<int64_t> addresses_to_try(size_t index, bool minds_banks, int64_t room) const;
  bool move(size_t index, const Costs& costs, std::vector<int64_t>& addresses, Sharing most, int64_t room);
  void open_gaps(const Costs& costs, std::vector<int64_t>& addresses, int64_t room);

  std::vector<Item> items_;
  int64_t alignment_;
  /// For each item, those that it matters whether it shares bytes with.
  std::vector<std::vector<size_t>> neighbours_;
  int64_t least_needed_ = 0;
};

}  // namespace jumar::passes::planning
