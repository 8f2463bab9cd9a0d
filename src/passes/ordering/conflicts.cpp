#include "passes/ordering/conflicts.h"

#include <algorithm>

namespace jumar::passes::ordering {

using namespace ir;

namespace {

/// After this many dependence tests for one access, the next is taken to conflict. That orders all before it, so the
/// work stays linear in the length of the kernel.
constexpr int kMostTests = 64;

bool share_a_ticket(const Tickets& earlier, const Tickets& later) {
  return std::find_first_of(earlier.gives.begin(), earlier.gives.end(), later.takes.begin(), later.takes.end()) !=
         earlier.gives.end();
}

}  // namespace

Conflicts::Conflicts(const Core& core, const Body& body, const Timeline& timeline)
    : tickets(body.touches.size()), core_(core), body_(body), timeline_(timeline) {
  for (int i = 0; i < std::ssize(body.touches); ++i) {
    const Touch& touch = body.touches[i];
    auto& in_space = touches_[space_of(touch)];
    if (!touch.releases) in_space[{touch.pipe, touch.is_write}].push_back(i);
  }
}

int64_t Conflicts::space_of(const Touch& touch) const {
  const Mem mem = core_.kernel.mem(touch.buffer);
  return mem == Mem::GM ? kMemCount + static_cast<int64_t>(touch.buffer) : static_cast<int64_t>(mem);
}

/// Whether it is for the compiler, rather than the script, to order two accesses that conflict.
bool Conflicts::is_owed(const Touch& earlier, const Touch& later) const {
  const Buffer& x = core_.kernel[earlier.buffer];
  const Buffer& y = core_.kernel[later.buffer];
  const bool overlaid_by_planner = earlier.buffer != later.buffer && (x.is_planned || y.is_planned);
  if (core_.is_automatic() || overlaid_by_planner || x.role == BufferRole::Scratch) return true;
  const Pipes pipes = {earlier.pipe, later.pipe};
  const bool by_vendor =
      pipes == Pipes{Pipe::V} || pipes == Pipes{Pipe::M} || (pipes.contains(Pipe::S) && core_.kind == CoreKind::Vector);
  return by_vendor && (!core_.options.strict || earlier.loc == later.loc);
}

bool Conflicts::is_ordered(Conflict conflict, int64_t trips) const {
  return is_ordered(conflict, timeline_.view(body_.touches[conflict.later]), trips);
}

bool Conflicts::is_ordered(Conflict conflict, const Clock& view, int64_t trips) const {
  const Touch& earlier = body_.touches[conflict.earlier];
  const Touch& later = body_.touches[conflict.later];
  return timeline_.is_done(conflict.earlier, later.pipe, view) || share_a_ticket(earlier.tickets, later.tickets) ||
         (trips > 0 && share_a_ticket(tickets[conflict.earlier], tickets[conflict.later]));
}

/// The last of `candidates`, which are all on one pipe, that lies above `after` and conflicts; or else `after`.
int Conflicts::latest_among(const std::vector<int>& candidates, int index, const Query& query, int after) const {
  const Touch& later = body_.touches[index];
  const Clock view = timeline_.view(later);
  const int end = std::min(query.trips.min == 0 ? later.step : INT32_MAX, query.before_step);
  auto at =
      std::partition_point(candidates.begin(), candidates.end(), [&](int i) { return body_.touches[i].step < end; });
  for (int tests = 0; at != candidates.begin() && at[-1] > after;) {
    const Touch& earlier = body_.touches[*--at];
    if (earlier.step < view[index_of(earlier.pipe)]) break;
    if (earlier.hull.max < later.hull.min || later.hull.max < earlier.hull.min) continue;
    if ((earlier.pipe == later.pipe && earlier.commutes && later.commutes) || !is_owed(earlier, later)) continue;
    if (query.only && !query.only(earlier, later)) continue;
    const bool on_other_arm =
        query.trips.min == 0 && body_.gap_after(earlier.step, body_.common_arm(earlier.step, later.step)) > later.step;
    if (on_other_arm || is_ordered({*at, index}, view, query.trips.min)) continue;
    if (++tests > kMostTests || may_overlap(core_.symbolic, earlier.bytes, later.bytes, query.trips)) return *at;
  }
  return after;
}

std::optional<Conflict> Conflicts::latest(const Query& query) const {
  Conflict found{-1, -1};
  for (int i = body_.steps[query.step].first_touch; i < body_.steps[query.step + 1].first_touch; ++i) {
    const Touch& later = body_.touches[i];
    for (const auto& [kind, candidates] : touches_.at(space_of(later))) {
      const auto [pipe, is_write] = kind;
      if (!(is_write || later.is_write) || (pipe == Pipe::S && later.pipe == Pipe::S)) continue;
      if (later.releases && pipe != Pipe::MTE2) continue;
      if ((pipe == later.pipe || pipe == Pipe::S) != query.is_local) continue;
      if (const int earlier = latest_among(candidates, i, query, found.earlier); earlier != found.earlier)
        found = {earlier, i};
    }
  }
  return found.earlier < 0 ? std::nullopt : std::optional(found);
}

}  // namespace jumar::passes::ordering
