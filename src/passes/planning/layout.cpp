#include "passes/planning/layout.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>

#include "isa/banks.h"
#include "support/arithmetic.h"

namespace jumar::passes::planning {
namespace {

std::vector<size_t> indices_of(const std::vector<Item>& items) {
  std::vector<size_t> indices(items.size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

/// Scratch that only the computing units touch. A long kernel has much of it, and little of it is live at a time.
bool is_fleeting(const Item& item) {
  return item.is_scratch && !item.is_pinned && (item.life.pipes - kComputing).empty();
}

}  // namespace

Layout::Layout(std::vector<Item> items, int64_t alignment)
    : items_(std::move(items)), alignment_(alignment), neighbours_(items_.size()) {
  const auto meet = [&](size_t a, size_t b) {
    neighbours_[a].push_back(b);
    neighbours_[b].push_back(a);
  };
  std::vector<size_t> order = indices_of(items_);
  std::ranges::stable_sort(order, {},
                           [&](size_t i) { return std::pair(is_fleeting(items_[i]), items_[i].life.first); });
  // Between two fleeting items that are further apart than this, some barrier stands anyway.
  constexpr size_t kNear = 2;
  for (size_t a = 0; a < order.size(); ++a) {
    const Item& item = items_[order[a]];
    for (size_t b = a + 1; b < order.size(); ++b) {
      if (is_fleeting(item) && b - a > kNear && !item.life.overlaps(items_[order[b]].life)) break;
      meet(order[a], order[b]);
    }
  }
}

bool Layout::may_share(const Item& a, const Item& b, Rule rule) {
  // Pinned buffers may pass values to each other through the bytes that they share, whenever they are named.
  if (a.life.overlaps(b.life) || a.is_pinned || b.is_pinned) return false;
  const int scratch = static_cast<int>(a.is_scratch) + static_cast<int>(b.is_scratch);
  const bool allowed = rule.sharing == Sharing::All || scratch >= (rule.sharing == Sharing::ScratchWithAny ? 1 : 2);
  return allowed && (rule.dearest == Handover::FlagInLoop || handover_between(a.life, b.life) <= rule.dearest);
}

/// Puts each item, in order, at the lowest address that is free for it. Returns the highest end.
int64_t Layout::first_fit(const std::vector<size_t>& order, Rule rule) {
  std::vector<bool> is_placed(items_.size());
  std::vector<std::pair<int64_t, int64_t>> taken;
  int64_t top = 0;
  for (const size_t index : order) {
    Item& item = items_[index];
    if (!item.is_pinned) {
      taken.clear();
      for (const size_t other : neighbours_[index]) {
        if (is_placed[other] && !may_share(item, items_[other], rule))
          taken.emplace_back(items_[other].address, items_[other].end());
      }
      std::ranges::sort(taken);
      item.address = 0;
      for (const auto& [begin, end] : taken) {
        if (item.end() > begin) item.address = std::max(item.address, round_up(end, alignment_));
      }
    }
    is_placed[index] = true;
    top = std::max(top, item.end());
  }
  return top;
}

bool Layout::pack(Sharing most, int64_t room) {
  using Key = int64_t (*)(const Item&);
  // Orders that tend to pack well. Each breaks its ties by the one before.
  constexpr Key kOrders[] = {
      [](const Item& item) { return static_cast<int64_t>(item.life.buffer); },
      [](const Item& item) { return -item.bytes; },
      [](const Item& item) { return int64_t{item.life.first - item.life.last}; },
      [](const Item& item) { return int64_t{item.life.first}; },
  };
  least_needed_ = INT64_MAX;
  std::vector<size_t> order = indices_of(items_);
  for (const Handover dearest : {Handover::Barrier, Handover::Flag, Handover::FlagInLoop}) {
    for (const Sharing sharing : {Sharing::ScratchWithScratch, Sharing::ScratchWithAny, Sharing::All}) {
      for (const Key key : kOrders) {
        if (sharing > most) break;
        std::ranges::stable_sort(order, {}, [&](size_t i) { return std::pair(!items_[i].is_pinned, key(items_[i])); });
        least_needed_ = std::min(least_needed_, first_fit(order, {sharing, dearest}));
        if (least_needed_ <= room) return true;
      }
    }
  }
  return false;
}

/// Next to each neighbour. For the sake of banks, also at the start of each, and in either half of the groups.
std::vector<int64_t> Layout::addresses_to_try(size_t index, bool minds_banks, int64_t room) const {
  const Item& item = items_[index];
  std::vector<int64_t> starts = {0, item.address};
  for (const size_t other : neighbours_[index]) starts.push_back(round_up(items_[other].end(), alignment_));
  for (int64_t bank = 1; minds_banks && bank << kBankShift < room; ++bank) starts.push_back(bank << kBankShift);
  for (size_t i = 0, plain = starts.size(); minds_banks && i < plain; ++i) {
    const int64_t aligned = round_up(starts[i], kRepeatBytes);
    starts.insert(starts.end(), {aligned, aligned + kRepeatBytes});
  }
  std::erase_if(starts, [&](int64_t start) { return start + item.bytes > room; });
  std::ranges::sort(starts);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  return starts;
}

bool Layout::move(size_t index, const Costs& costs, std::vector<int64_t>& addresses, Sharing most, int64_t room) {
  Item& item = items_[index];
  int64_t& address = addresses[static_cast<size_t>(item.life.buffer)];
  const auto cost_at = [&](int64_t start, double limit) {
    double cost = 0;
    for (const size_t neighbour : neighbours_[index]) {
      const Item& other = items_[neighbour];
      if (other.end() <= start || start + item.bytes <= other.address) continue;
      if (!may_share(item, other, {most, Handover::FlagInLoop})) return limit;
      cost += costs.of_sharing(item.life, other.life);
      if (cost >= limit) return limit;
    }
    address = start;
    return cost + costs.of_banks(item.life.buffer, addresses);
  };
  double least = cost_at(item.address, std::numeric_limits<double>::infinity());
  int64_t best = item.address;
  if (least == 0) return false;
  for (const int64_t start : addresses_to_try(index, costs.traffic(item.life.buffer) > 0, room)) {
    if (const double cost = cost_at(start, least); cost < least) std::tie(least, best) = std::pair(cost, start);
    if (least == 0) break;
  }
  const bool moves = best != item.address;
  item.address = address = best;
  return moves;
}

void Layout::improve(const Costs& costs, size_t buffer_count, Sharing most, int64_t room) {
  std::vector<int64_t> addresses(buffer_count);
  for (const Item& item : items_) addresses[static_cast<size_t>(item.life.buffer)] = item.address;
  std::vector<size_t> order = indices_of(items_);
  std::erase_if(order, [&](size_t i) { return items_[i].is_pinned; });
  // What a transfer touches has most to gain from the room that is left, and after that what is used most.
  std::vector<double> traffic;
  traffic.reserve(items_.size());
  for (const Item& item : items_) traffic.push_back(costs.traffic(item.life.buffer));
  std::ranges::stable_sort(order, {}, [&](size_t i) { return std::pair(is_fleeting(items_[i]), -traffic[i]); });
  constexpr int kSweeps = 3;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    bool moved = false;
    for (const size_t index : order) moved |= move(index, costs, addresses, most, room);
    if (!moved) break;
  }
  open_gaps(costs, addresses, room);
}

/// An item between two others cannot move alone, so all from some address up move on to one half of the
/// groups or the other. No item lies across that address, and so the same ones share bytes as before.
void Layout::open_gaps(const Costs& costs, std::vector<int64_t>& addresses, int64_t room) {
  constexpr size_t kMostTries = 32;  // each weighs every item
  const auto cost = [&] {
    double cycles = 0;
    for (const Item& item : items_) cycles += costs.of_banks(item.life.buffer, addresses);
    return cycles;
  };
  std::vector<size_t> order = indices_of(items_);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return items_[i].address; });
  const auto shift = [&](size_t first, int64_t bytes) {
    for (const size_t i : std::span(order).subspan(first))
      addresses[static_cast<size_t>(items_[i].life.buffer)] = items_[i].address += bytes;
  };
  int64_t top = 0;
  size_t first_free = 0;
  for (size_t place = 0; place < order.size(); ++place) {
    top = std::max(top, items_[order[place]].end());
    if (items_[order[place]].is_pinned) first_free = place + 1;
  }
  double least = cost();
  int64_t end_below = 0;
  for (size_t place = 0, tries = 0; place < order.size() && tries < kMostTries; ++place) {
    const int64_t start = items_[order[place]].address;
    if (least > 0 && place >= first_free && start >= end_below) {
      ++tries;
      const int64_t aligning = round_up(start, kRepeatBytes) - start;
      int64_t best = 0;
      for (const int64_t gap : {aligning, aligning + kRepeatBytes}) {
        if (gap == 0 || top + gap > room) continue;
        shift(place, gap);
        if (const double shifted = cost(); shifted < least) std::tie(least, best) = std::pair(shifted, gap);
        shift(place, -gap);
      }
      shift(place, best);
      top += best;
    }
    end_below = std::max(end_below, items_[order[place]].end());
  }
}

}  // namespace jumar::passes::planning
