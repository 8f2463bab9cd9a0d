#include <algorithm>
#include <utility>

#include "ir/walk.h"
#include "passes/analysis/liveness.h"
#include "passes/passes.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace jumar::passes {

using namespace ir;

namespace {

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

bool may_share(const Item& a, const Item& b, Sharing sharing) {
  // Pinned buffers may pass values to each other through the bytes that they share, whenever they are named.
  if (a.life.overlaps(b.life) || a.is_pinned || b.is_pinned) return false;
  return sharing == Sharing::All ||
         (sharing == Sharing::ScratchWithAny ? a.is_scratch || b.is_scratch : a.is_scratch && b.is_scratch);
}

/// Puts each item, in order, at the lowest address that is free for it. Returns the highest end of those that it
/// placed.
int64_t first_fit(std::vector<Item>& items, Sharing sharing, int64_t alignment) {
  std::stable_partition(items.begin(), items.end(), [](const Item& item) { return item.is_pinned; });
  int64_t top = 0;
  for (auto item = items.begin(); item != items.end(); ++item) {
    if (!item->is_pinned) {
      std::vector<std::pair<int64_t, int64_t>> taken;
      for (auto other = items.begin(); other != item; ++other) {
        if (!may_share(*item, *other, sharing)) taken.emplace_back(other->address, other->end());
      }
      std::sort(taken.begin(), taken.end());
      item->address = 0;
      for (const auto& [begin, end] : taken) {
        if (item->end() > begin) item->address = std::max(item->address, round_up(end, alignment));
      }
    }
    top = std::max(top, item->end());
  }
  return top;
}

class Planner {
 public:
  Planner(Kernel& kernel, Context& context, Mem mem, const std::vector<Lifetime>& lives)
      : kernel_(kernel), context_(context), mem_(mem), capacity_(context.options.chip->capacity(mem)) {
    for (const Lifetime& life : lives) {
      const Buffer& buffer = kernel[life.buffer];
      if (buffer.mem != mem) continue;
      items_.push_back({life, kernel.storage_bytes(life.buffer), buffer.role == BufferRole::Scratch,
                        buffer.address.has_value(), buffer.address.value_or(0)});
    }
  }

  void plan() {
    const Sharing most = kernel_.switches.contains(Switch::ReuseMemory) ? Sharing::All : Sharing::ScratchWithAny;
    const std::optional<SourceLoc> select = mem_ == Mem::UB ? find_select() : std::nullopt;
    if (!pack(most, capacity_ - (select ? kLibraryScratchBytes : 0))) {
      if (!select || !pack(most, capacity_)) report_overflow(most);
      context_.warnings.push_back(
          {.code = Code::Capacity,
           .severity = Severity::Warning,
           .message = cat("the vendor's Select overwrites the top ", with_commas(kLibraryScratchBytes),
                          " bytes of UB, and this kernel's buffers reach into them"),
           .labels = {{*select, "selects"}},
           .help = cat("keep UB buffers within ", with_commas(capacity_ - kLibraryScratchBytes), " bytes")});
    }
    for (const Item& item : items_) {
      kernel_[item.life.buffer].address = item.address;
      kernel_[item.life.buffer].is_planned = !item.is_pinned;
    }
  }

 private:
  std::optional<SourceLoc> find_select() const {
    std::optional<SourceLoc> found;
    for_each_stmt(std::as_const(kernel_.body), [&](const Stmt& stmt) {
      const auto* instr = stmt.as<Instr>();
      if (!found && instr != nullptr && (instr->op == Op::Select || instr->op == Op::SelectScalar)) found = stmt.loc;
    });
    return found;
  }

  /// Tries the least sharing first, and with each a few orders that tend to pack well.
  bool pack(Sharing most, int64_t room) {
    using Key = int64_t (*)(const Item&);
    constexpr Key kOrders[] = {
        [](const Item& item) { return static_cast<int64_t>(item.life.buffer); },
        [](const Item& item) { return -item.bytes; },
        [](const Item& item) { return int64_t{item.life.first - item.life.last}; },
        [](const Item& item) { return int64_t{item.life.first}; },
    };
    least_needed_ = INT64_MAX;
    for (const Sharing sharing : {Sharing::ScratchWithScratch, Sharing::ScratchWithAny, Sharing::All}) {
      for (const Key key : kOrders) {
        if (sharing > most) break;
        std::stable_sort(items_.begin(), items_.end(), [&](const Item& a, const Item& b) { return key(a) < key(b); });
        least_needed_ = std::min(least_needed_, first_fit(items_, sharing, buffer_alignment(mem_)));
        if (least_needed_ <= room) return true;
      }
    }
    return false;
  }

  /// The buffers that hold bytes at the fullest moment, largest first.
  std::vector<Item> live_at_peak(Sharing sharing) const {
    std::vector<Item> peak;
    int64_t most = -1;
    for (const Item& moment : items_) {
      std::vector<Item> live;
      int64_t bytes = 0;
      for (const Item& item : items_) {
        const bool always = item.is_pinned || (!item.is_scratch && sharing != Sharing::All);
        if (!always && !item.life.overlaps({{}, moment.life.first, moment.life.first})) continue;
        live.push_back(item);
        bytes += item.bytes;
      }
      if (bytes > most) std::tie(most, peak) = std::pair(bytes, std::move(live));
    }
    std::sort(peak.begin(), peak.end(), [](const Item& a, const Item& b) {
      return std::pair(b.bytes, a.life.buffer) < std::pair(a.bytes, b.life.buffer);
    });
    return peak;
  }

  [[noreturn]] void report_overflow(Sharing sharing) {
    Diagnostic error{
        .code = Code::Capacity,
        .message = cat("this kernel needs ", with_commas(least_needed_), " bytes of ", mem_, ", and the ",
                       context_.options.chip->name, " has ", with_commas(capacity_)),
        .help = cat("free ", with_commas(least_needed_ - capacity_), " bytes: use smaller tiles, or reuse a buffer")};
    constexpr size_t kLabels = 3;
    std::string table = "live at the same time:";
    for (const Item& item : live_at_peak(sharing)) {
      const Buffer& buffer = kernel_[item.life.buffer];
      const std::string size = with_commas(item.bytes);
      const std::string name = item.is_scratch ? cat("scratch for line ", buffer.loc.line) : cat('`', buffer.name, '`');
      table += cat('\n', std::string(std::max<ptrdiff_t>(11 - std::ssize(size), 0), ' '), size, "  ", name, ": ",
                   buffer.dtype, " [", join(buffer.shape, ", ", [](const Expr& extent) { return *extent.as_int(); }),
                   ']', item.is_pinned ? cat(", pinned at ", with_commas(item.address)) : "");
      if (error.labels.size() < kLabels)
        error.labels.push_back({buffer.loc, cat(size, item.is_scratch ? " bytes of scratch" : " bytes")});
    }
    error.notes.push_back(table);
    if (sharing != Sharing::All && pack(Sharing::All, capacity_)) {
      error.help =
          "it fits if buffers that are not live together share bytes: set TL_ASCEND_MEMORY_PLANNING in `pass_configs`";
    }
    throw DiagnosticError(std::move(error));
  }

  Kernel& kernel_;
  Context& context_;
  const Mem mem_;
  const int64_t capacity_;
  std::vector<Item> items_;
  int64_t least_needed_ = 0;
};

}  // namespace

void plan_memory(Kernel& kernel, Context& context) {
  const std::vector<Lifetime> lives = lifetimes(kernel);
  for (const Mem mem : {Mem::UB, Mem::L1, Mem::L0A, Mem::L0B, Mem::L0C}) Planner(kernel, context, mem, lives).plan();
}

}  // namespace jumar::passes
