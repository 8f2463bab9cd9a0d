#include <algorithm>
#include <utility>

#include "ir/queries.h"
#include "ir/walk.h"
#include "passes/analysis/uses.h"
#include "passes/passes.h"
#include "passes/planning/layout.h"
#include "support/text.h"

namespace jumar::passes {

using namespace ir;
using namespace planning;

namespace {

std::vector<Item> items_in(const Kernel& kernel, Mem mem, const std::vector<Lifetime>& lives) {
  std::vector<Item> items;
  for (const Lifetime& life : lives) {
    const Buffer& buffer = kernel[life.buffer];
    if (buffer.mem != mem) continue;
    items.push_back({life, kernel.storage_bytes(life.buffer), buffer.role == BufferRole::Scratch,
                     buffer.address.has_value(), buffer.address.value_or(0)});
  }
  return items;
}

class Planner {
 public:
  Planner(Kernel& kernel, Context& context, Mem mem, const std::vector<Lifetime>& lives)
      : kernel_(kernel),
        context_(context),
        mem_(mem),
        capacity_(context.options.chip->capacity(mem)),
        layout_(items_in(kernel, mem, lives), buffer_alignment(mem)) {}

  void plan(const Costs& costs) {
    const Sharing most = kernel_.switches.contains(Switch::ReuseMemory) ? Sharing::All : Sharing::ScratchWithAny;
    const Stmt* select = mem_ == Mem::UB ? find_stmt(kernel_.body, takes_library_scratch) : nullptr;
    const int64_t room = capacity_ - (select != nullptr ? kLibraryScratchBytes : 0);
    if (!layout_.pack(most, room)) {
      if (select == nullptr || !layout_.pack(most, capacity_)) report_overflow(most);
      context_.warnings.push_back(
          {.code = Code::Capacity,
           .severity = Severity::Warning,
           .message = cat("the vendor's Select overwrites the top ", with_commas(kLibraryScratchBytes),
                          " bytes of UB, and this kernel's buffers reach into them"),
           .labels = {{select->loc, "selects"}},
           .help = cat("keep UB buffers within ", with_commas(room), " bytes")});
    }
    layout_.improve(costs, kernel_.buffers.size(), most, room);
    for (const Item& item : layout_.items()) {
      kernel_[item.life.buffer].address = item.address;
      kernel_[item.life.buffer].is_planned = !item.is_pinned;
    }
  }

 private:
  /// The buffers that hold bytes at the fullest moment, largest first.
  std::vector<Item> live_at_peak(Sharing sharing) const {
    std::vector<Item> peak;
    int64_t most = -1;
    for (const Item& moment : layout_.items()) {
      std::vector<Item> live;
      int64_t bytes = 0;
      for (const Item& item : layout_.items()) {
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
    Diagnostic error{.code = Code::Capacity,
                     .message = cat("this kernel needs ", with_commas(layout_.least_needed()), " bytes of ", mem_,
                                    ", and the ", context_.options.chip->name, " has ", with_commas(capacity_)),
                     .help = cat("free ", with_commas(layout_.least_needed() - capacity_),
                                 " bytes: use smaller tiles, or reuse a buffer")};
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
    if (sharing != Sharing::All && layout_.pack(Sharing::All, capacity_)) {
      error.help =
          "it fits if buffers that are not live together share bytes: set TL_ASCEND_MEMORY_PLANNING in `pass_configs`";
    }
    throw DiagnosticError(std::move(error));
  }

  Kernel& kernel_;
  Context& context_;
  const Mem mem_;
  const int64_t capacity_;
  Layout layout_;
};

}  // namespace

void plan_memory(Kernel& kernel, Context& context) {
  const std::vector<Lifetime> lives = lifetimes(kernel);
  const Costs costs(kernel, *context.options.chip);
  for (const Mem mem : kPlannedMems) Planner(kernel, context, mem, lives).plan(costs);
}

}  // namespace jumar::passes
