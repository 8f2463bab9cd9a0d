/// Ids are registers: each family of flags holds some from its first set to its last wait. Families in the deepest
/// loops choose first. One that finds too few makes do with one id for all its versions, then with a set directly
/// before each wait, and then with a full barrier. Each of those orders more than the one before, so all are right.
#include <algorithm>
#include <map>
#include <unordered_map>

#include "ir/walk.h"
#include "passes/lowering/writer.h"
#include "passes/ordering/flags.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;
using namespace ordering;

namespace {

/// The vendor keeps the ids from here up for its own compiler and library, so they are the last to be taken.
constexpr int kFirstReservedId = 6;

/// Positions in the text, inclusive.
struct Span {
  int first;
  int last;
};

struct Occurrence {
  const Stmt* stmt;
  int position;
  int depth;  ///< In loops.
  const Block* block;
  Span loop;                 ///< Of the innermost loop that holds it.
  Span outermost;            ///< Of the statement at the top level that holds it.
  bool is_adjacent = false;  ///< One of a set and its wait with nothing between them.

  const Instr& flag() const { return *as_flag(*stmt); }
  bool is_wait() const { return flag().op == Op::WaitFlag; }
};

struct Family {
  int64_t base = 0;
  int versions = 1;
  std::vector<Occurrence> all;
  int id = 0;
  int width = 0;  ///< How many ids it has been given.

  Span span() const {
    return !is_carried() && is_staggered() ? all[0].loop : Span{all.front().position, all.back().position};
  }
  bool is_carried() const { return all.size() > 2; }
  int depth() const {
    return std::max_element(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.depth < b.depth; })
        ->depth;
  }
  /// The sets before its loops; as many waits follow them.
  size_t primes() const {
    if (!is_carried()) return 0;
    return std::ranges::find_if(all, [&](const Occurrence& it) { return it.depth > all[0].depth; }) - all.begin();
  }
  /// Whether sets and waits take turns, so that one id could serve all versions.
  bool alternates() const { return !is_staggered() && (!is_carried() || all[primes()].is_wait()); }
  /// Whether it passes between the stages of a pipeline, which work on different versions.
  bool is_staggered() const {
    for (size_t i = primes(); i + 1 + primes() < all.size(); i += 2) {
      if (all[i].block != all[i + 1].block) return true;
    }
    return false;
  }
};

/// When each id of one pair of pipes is in use.
class Ids {
 public:
  void reserve_for_script(int id, Span span) {
    scripts_[id] = true;
    auto& busy = busy_[id];
    for (auto next = busy.upper_bound(span.last); next != busy.begin() && std::prev(next)->second >= span.first;) {
      span = {std::min(span.first, std::prev(next)->first), std::max(span.last, std::prev(next)->second)};
      busy.erase(std::prev(next));
    }
    busy.emplace(span.first, span.last);
  }

  /// Takes `width` ids in a row. With `spread`, those used least so far, so that a pipe which runs ahead is unlikely to
  /// set a flag that is still set.
  std::optional<int> take(Span span, int width, bool spread, bool only_ordinary = false) {
    std::optional<std::tuple<int, size_t, int>> best;
    for (int first = 0; first + width <= kEventIds; ++first) {
      int worst = 0;
      size_t uses = 0;
      bool is_free = true;
      for (int id = first; id < first + width; ++id) {
        const auto next = busy_[id].upper_bound(span.last);
        is_free &= next == busy_[id].begin() || std::prev(next)->second < span.first;
        worst = std::max(worst, id >= kFirstReservedId ? 2 : scripts_[id] ? 1 : 0);
        uses += spread ? busy_[id].size() : 0;
      }
      const std::tuple choice(worst, uses, first);
      if (is_free && !(only_ordinary && worst > 0) && (!best || choice < *best)) best = choice;
    }
    if (!best) return std::nullopt;
    hold(span, std::get<2>(*best), width);
    return std::get<2>(*best);
  }

  void hold(Span span, int first, int width) {
    for (int id = first; id < first + width; ++id) busy_[id].emplace(span.first, span.last);
  }
  void release(Span span, int first, int width) {
    for (int id = first; id < first + width; ++id) busy_[id].erase(span.first);
  }

 private:
  std::array<std::map<int, int>, kEventIds> busy_;
  std::array<bool, kEventIds> scripts_{};
};

using Replacements = std::unordered_map<const Stmt*, Block>;

/// The flags from one pipe to another.
class Channel {
 public:
  void add(const Occurrence& occurrence, const Bounds& bounds) {
    const Expr id = occurrence.flag().field(flag::kId);
    const Range values = bounds.range(id);
    if (values.max >= 0) return scripts_.push_back(occurrence);
    if (id.is(kProvisionalFlag)) return adjacent_.push_back(occurrence);
    const int64_t offset = linearize(id).constant;
    const int64_t base = (offset - (kFamilyStep - 1)) / kFamilyStep * kFamilyStep;
    const auto [entry, fresh] = by_base_.try_emplace(base, families_.size());
    if (fresh) families_.push_back({base});
    Family& family = families_[entry->second];
    family.versions = std::max(family.versions, static_cast<int>(values.max - base) + 1);
    family.all.push_back(occurrence);
  }

  void number(const Bounds& bounds, Replacements& replacements) {
    std::stable_sort(families_.begin(), families_.end(), [](const Family& a, const Family& b) {
      return std::tuple(a.is_carried(), a.depth(), a.versions) > std::tuple(b.is_carried(), b.depth(), b.versions);
    });
    // A handshake needs an id only for a moment, but has no cheap way to do without.
    for (const bool keeps_spare : {false, true}) {
      ids_ = {};
      reserve_for_script(bounds);
      const Span always{0, INT32_MAX};
      const std::optional<int> spare = keeps_spare ? ids_.take(always, 1, false) : std::nullopt;
      for (Family& family : families_) allocate(family);
      if (spare) ids_.release(always, *spare, 1);
      if (replace_handshakes(replacements)) break;
    }
    for (Family& family : families_) {
      give_each_version_an_id(family);
      if (family.width > 0) replace(family, replacements);
    }
  }

 private:
  /// The script may leave a flag set from one statement to any other.
  void reserve_for_script(const Bounds& bounds) {
    std::array<std::optional<Span>, kEventIds> held;
    for (const Occurrence& occurrence : scripts_) {
      const Range values = bounds.range(occurrence.flag().field(flag::kId));
      for (int id = 0; id < kEventIds; ++id) {
        // An id that the chip lacks wraps round.
        const bool wraps = values.min < 0 || values.max - values.min >= kEventIds;
        if (!wraps && (id - values.min % kEventIds + kEventIds) % kEventIds > values.max - values.min) continue;
        ids_.reserve_for_script(id, {occurrence.position, occurrence.position});
        if (!occurrence.is_adjacent)
          held[id] = {held[id].value_or(occurrence.outermost).first, occurrence.outermost.last};
      }
    }
    for (int id = 0; id < kEventIds; ++id) {
      if (held[id]) ids_.reserve_for_script(id, *held[id]);
    }
  }

  void allocate(Family& family) {
    const auto take = [&](int width) {
      const std::optional<int> id = ids_.take(family.span(), width, !family.is_carried());
      family.id = id.value_or(0);
      family.width = id ? width : 0;
      return id.has_value();
    };
    const bool wants_all = family.is_carried() || family.is_staggered();
    if (!(wants_all && take(family.versions)) && family.alternates()) take(1);
  }

  /// A set and a wait within one trip need just one id, but the setting pipe may be a version ahead.
  void give_each_version_an_id(Family& family) {
    if (family.is_carried() || family.width != 1 || family.versions == 1) return;
    ids_.release(family.span(), family.id, 1);
    const std::optional<int> id = ids_.take(family.span(), family.versions, false, true);
    if (!id) return ids_.hold(family.span(), family.id, 1);
    family.id = *id;
    family.width = family.versions;
  }

  static Stmt with_id(const Occurrence& occurrence, Op op, const Expr& id) {
    const Instr& flag = occurrence.flag();
    return make_flag(op, flag.choice<Pipe>(flag::kFrom), flag.choice<Pipe>(flag::kTo), id, occurrence.stmt->loc);
  }

  /// False if some had to become a barrier.
  bool replace_handshakes(Replacements& replacements) {
    bool all_have_ids = true;
    const auto replace = [&](const Occurrence& occurrence, bool is_needed) {
      Block& block = replacements[occurrence.stmt] = {};
      if (!is_needed || !occurrence.is_wait()) return;
      const std::optional<int> id = ids_.take({occurrence.position, occurrence.position}, 1, false);
      all_have_ids &= id.has_value();
      block = id ? Block{with_id(occurrence, Op::SetFlag, *id), with_id(occurrence, Op::WaitFlag, *id)}
                 : Block{make_barrier(Pipe::All, occurrence.stmt->loc)};
    };
    for (const Occurrence& occurrence : adjacent_) replace(occurrence, true);
    for (const Family& family : families_) {
      const size_t drains = family.all.size() - family.primes();
      for (size_t i = 0; family.width == 0 && i < family.all.size(); ++i) replace(family.all[i], i < drains);
    }
    return all_have_ids;
  }

  static void replace(const Family& family, Replacements& replacements) {
    const size_t primes = family.primes();
    for (size_t i = 0; i < family.all.size(); ++i) {
      const Occurrence& occurrence = family.all[i];
      Block& block = replacements[occurrence.stmt] = {};
      const bool is_surplus = (0 < i && i < primes) || i + primes > family.all.size();
      if (family.width < family.versions && is_surplus) continue;
      Linear id = linearize(occurrence.flag().field(flag::kId));
      id.constant += family.id - family.base;
      block.push_back(
          with_id(occurrence, occurrence.flag().op, family.width < family.versions ? family.id : id.to_expr()));
    }
  }

  std::vector<Occurrence> scripts_;
  std::vector<Occurrence> adjacent_;
  std::vector<Family> families_;
  std::map<int64_t, size_t> by_base_;
  Ids ids_;
};

void find_flags(const Block& block, int depth, bool is_top, int& position, std::vector<Occurrence>& found) {
  for (const Stmt& stmt : block) {
    const int start = ++position;
    const size_t before = found.size();
    if (const Instr* flag = as_flag(stmt)) {
      const bool follows_its_set = flag->op == Op::WaitFlag && &stmt != block.data() && !found.empty() &&
                                   found.back().stmt == &stmt - 1 && !found.back().is_wait() &&
                                   found.back().flag().fields == flag->fields;
      if (follows_its_set) found.back().is_adjacent = true;
      found.push_back({&stmt, start, depth, &block, {}, {}, follows_its_set});
    }
    for (const Block* inner : blocks_of(stmt))
      find_flags(*inner, depth + (stmt.as<If>() == nullptr ? 1 : 0), false, position, found);
    for (size_t i = before; i < found.size(); ++i) {
      if (is_top) found[i].outermost = {start, position};
      if (stmt.as<If>() == nullptr && found[i].depth == depth + 1) found[i].loop = {start, position};
    }
  }
}

void replace_all(Block& block, Replacements& replacements) {
  Block out;
  for (Stmt& stmt : block) {
    for (Block* inner : blocks_of(stmt)) replace_all(*inner, replacements);
    const auto replacement = replacements.extract(&stmt);
    if (replacement.empty()) out.push_back(std::move(stmt));
    if (!replacement.empty()) out.insert(out.end(), replacement.mapped().begin(), replacement.mapped().end());
  }
  block = std::move(out);
}

}  // namespace

void number_flags(Kernel& kernel, Context& /*context*/) {
  const Bounds bounds(kernel);
  for (Stmt& side : kernel.body) {
    Block& body = side.as<OnCore>()->body;
    std::vector<Occurrence> found;
    int position = 0;
    find_flags(body, 0, true, position, found);
    std::map<std::pair<Pipe, Pipe>, Channel> channels;
    for (const Occurrence& occurrence : found) {
      const Instr& flag = occurrence.flag();
      channels[{flag.choice<Pipe>(flag::kFrom), flag.choice<Pipe>(flag::kTo)}].add(occurrence, bounds);
    }
    Replacements replacements;
    for (auto& [pipes, channel] : channels) channel.number(bounds, replacements);
    replace_all(body, replacements);
  }
}

}  // namespace jumar::passes
