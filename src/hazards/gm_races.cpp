#include "hazards/gm_races.h"

#include <cstring>

#include "support/arithmetic.h"

namespace jumar::hazards {
namespace {

using namespace device;

constexpr int kScalarLane = static_cast<int>(Pipe::S);
/// A software barrier reads a block for each core.
constexpr uint64_t kLargestPollBytes = 4096;

bool on_sibling_vector_cores(const Touch& a, const Touch& b) {
  return a.block == b.block && a.core != b.core && a.core != 0 && b.core != 0;
}

Span whole_lines(uint64_t address, uint64_t bytes) {
  const uint64_t begin = round_down(address, kCacheLineBytes);
  return {.address = begin, .bytes = static_cast<uint32_t>(round_up(address + bytes, kCacheLineBytes) - begin)};
}

}  // namespace

GmRaces::GmRaces(const LaunchView& launch)
    : launch_(launch), cores_(size_t{kCoresPerBlock} * launch.slots), ended_(launch.gm.allocations().size()) {}

History& GmRaces::history_in(Streams& streams, int core_key, int lane, Use use) {
  // Sorted, so that the order of reports does not depend on which blocks had the slot before.
  auto stream = std::find_if(streams.begin(), streams.end(), [&](const Stream& other) {
    return std::pair(other.lane, other.use) >= std::pair(lane, use);
  });
  if (stream == streams.end() || stream->lane != lane || stream->use != use)
    stream = streams.insert(stream, {core_key, lane, use});
  stream->core_key = core_key;
  return stream->history;
}

void GmRaces::end_block(const BlockView& block) {
  const bool may_be_asked = !launch_.parallel && launch_.blocks > 1;
  // Only a barrier of all blocks, or a poll, can order another block after this one.
  const bool may_be_followed = launch_.blocks <= launch_.resident_blocks || !launch_.polls.empty();
  for (int index = 0; index < kCoresPerBlock; ++index) {
    CoreRecord& record = cores_[block.slot * kCoresPerBlock + index];
    for (size_t allocation = 0; allocation < record.by_allocation.size(); ++allocation) {
      for (Stream& stream : record.by_allocation[allocation]) {
        if (stream.history.touches().empty()) continue;
        if (may_be_asked && may_be_followed) {
          ended_[allocation].push_back(stream);
        } else if (may_be_asked) {
          History& merged = history_in(ended_[allocation], -1, stream.lane, stream.use);
          for (const Touch& touch : stream.history.touches()) merged.add(touch);
        }
        stream.history.clear();
      }
    }
    const CoreView core{core_of(block.block, index), block.slot, block.findings};
    settle(core);
    clean_cache(core);
  }
}

void GmRaces::clean_cache(const CoreView& core) {
  CoreRecord& record = cores_[core.state_index()];
  if (record.fills.empty()) return;
  record.cached_lines = decltype(record.cached_lines)();  // `clear` would sweep every bucket, each time.
  record.fills.clear();
}

template <typename Visit>
void GmRaces::for_each_stream(const Subject& subject, Visit visit) {
  const size_t first = subject.contested ? 0 : subject.core.slot * kCoresPerBlock;
  const size_t last = subject.contested ? cores_.size() : first + kCoresPerBlock;
  for (size_t i = first; i < last; ++i) {
    if (cores_[i].by_allocation.empty()) continue;
    for (Stream& stream : cores_[i].by_allocation[subject.allocation]) visit(stream);
  }
  if (!subject.contested) return;
  for (Stream& stream : ended_[subject.allocation]) visit(stream);
}

bool GmRaces::is_poll(const Touch& touch) const {
  return touch.span.access == Access::Read &&
         std::binary_search(launch_.polls.begin(), launch_.polls.end(), touch.site);
}

void GmRaces::check(const CoreView& core, const Execution& execution, const Touch& touch, CoreOrder& order) {
  const Use use = touch.span.access == Access::Read ? Use::Read : execution.atomic ? Use::Atomic : Use::Write;
  const Subject subject{core,
                        touch,
                        use,
                        launch_.gm.allocation_near(touch.span.address),
                        execution.contested,
                        key_of(touch.block, touch.core)};
  if (is_poll(touch)) acquire(subject, order);
  const View view = order.view(touch.pipe);
  const View& at_fill = touch.pipe == Pipe::S ? fill_line(subject, view) : view;
  if (!check_races(subject, view)) check_cache(subject, view, at_fill);
}

void GmRaces::record(const CoreView& core, const Execution& execution, Touch touch, const CoreOrder& order) {
  if (is_poll(touch)) return;
  CoreRecord& record = cores_[core.state_index()];
  record.by_allocation.resize(ended_.size());
  Streams& streams = record.by_allocation[launch_.gm.allocation_near(touch.span.address)];
  const int key = key_of(touch.block, touch.core), lane = static_cast<int>(touch.pipe);
  if (touch.span.access == Access::Read) return history_in(streams, key, lane, Use::Read).add(touch);

  if (!launch_.polls.empty()) {
    View done = order.view(touch.pipe);
    done.own[lane] = touch.time;
    if (touch.pipe == Pipe::S) done.own[kCacheLane] = touch.time;
    touch.view = store_views_.size();
    store_views_.push_back(std::move(done));
  }
  history_in(streams, key, lane, execution.atomic ? Use::Atomic : Use::Write).add(touch);
  if (touch.pipe == Pipe::S) history_in(streams, key, kCacheLane, Use::Cached).add(touch);
}

/// A poll is ordered after the stores that it sees.
void GmRaces::acquire(const Subject& subject, CoreOrder& order) {
  const View view = order.view(subject.touch.pipe);
  for_each_stream(subject, [&](Stream& stream) {
    if (stream.core_key == subject.key || stream.use == Use::Read) return;
    const Touch* store = stream.history.newest_conflict(subject.touch.span, view.of(stream.core_key, stream.lane));
    if (store != nullptr) order.learn(store_views_[store->view]);
  });
}

/// True if the access shares bytes with an unordered one, harmlessly or not.
bool GmRaces::check_races(const Subject& subject, const View& view) {
  const Touch& touch = subject.touch;
  bool found = false;
  for_each_stream(subject, [&](Stream& stream) {
    if (stream.use == Use::Cached || (stream.use == subject.use && subject.use != Use::Write)) return;
    if (stream.core_key == subject.key && stream.lane == kScalarLane && touch.pipe == Pipe::S) return;
    stream.history.for_each_conflict(touch.span, view.of(stream.core_key, stream.lane), [&](const Touch& earlier) {
      found = true;
      if (stream.use == Use::Write && subject.use == Use::Write) {
        put_off(subject, earlier);
        return !same_bytes(earlier.span, touch.span);
      }
      if (stream.use == Use::Read || subject.use == Use::Read) {
        const Touch& read = subject.use == Use::Read ? touch : earlier;
        const Touch& write = subject.use == Use::Read ? earlier : touch;
        if (stream.use != Use::Atomic && subject.use != Use::Atomic && reads_own_twin(subject, read, write))
          return true;
        if (stream.core_key != subject.key && read.span.end() - read.span.address <= kLargestPollBytes)
          raced_on_small_read_ = true;
      }
      report(launch_, {Conflict::Race, Mem::GM, earlier, touch}, subject.core.findings);
      return false;
    });
  });
  return found;
}

/// Where a script ignores which vector core it is on, each stores the same bytes and may read them back. The other
/// core's store then cannot change what is read; were its bytes different, that would be reported between the stores.
bool GmRaces::reads_own_twin(const Subject& subject, const Touch& read, const Touch& write) {
  if (!on_sibling_vector_cores(read, write)) return false;
  std::vector<Streams>& of_reader = cores_[subject.core.slot * kCoresPerBlock + read.core].by_allocation;
  if (of_reader.empty()) return false;
  for (Stream& stream : of_reader[subject.allocation]) {
    if (stream.use != Use::Write || stream.lane != static_cast<int>(write.pipe)) continue;
    const Touch* twin = stream.history.newest_conflict(write.span, 0);
    return twin != nullptr && twin->site == write.site && twin->trips == write.trips &&
           same_bytes(twin->span, write.span) && twin->time < read.time;
  }
  return false;
}

void GmRaces::put_off(const Subject& subject, const Touch& earlier) {
  const Span& span = subject.touch.span;
  std::vector<UnorderedStores>& pending = cores_[subject.core.state_index()].unordered_stores;
  if (pending.empty() || !same_bytes(pending.back().store.span, span)) {
    std::vector<std::byte>& old_bytes = pending.emplace_back(UnorderedStores{subject.touch}).old_bytes;
    for (uint32_t run = 0; run < span.count; ++run) {
      const std::byte* bytes = launch_.gm.allocations()[subject.allocation].host(span.address + run * span.stride);
      old_bytes.insert(old_bytes.end(), bytes, bytes + span.bytes);
    }
  }
  pending.back().earlier.push_back(earlier);
}

bool GmRaces::stores_equal_bytes(const UnorderedStores& stores, const Touch& earlier) const {
  const Span& span = stores.store.span;
  const Allocation& allocation = launch_.gm.allocations()[launch_.gm.allocation_near(span.address)];
  for (const auto [begin, end] : shared_bytes(earlier.span, span)) {
    const uint64_t run = span.count == 1 ? 0 : (begin - span.address) / span.stride;
    const uint64_t offset = run * span.bytes + (begin - span.address - run * span.stride);
    if (std::memcmp(&stores.old_bytes[offset], allocation.host(begin), end - begin) != 0) return false;
  }
  return true;
}

/// Two vector cores that make the same series of stores to one place leave the last of them, however they interleave.
/// Here one core has made them all before the other starts, so a store that differs is judged by those that follow it.
void GmRaces::stored(const CoreView& core) {
  CoreRecord& record = cores_[core.state_index()];
  for (UnorderedStores& stores : record.unordered_stores) {
    const Touch& store = stores.store;
    const Touch newest = stores.earlier.front();
    bool may_catch_up =
        stores.earlier.size() == 1 && on_sibling_vector_cores(newest, store) && same_bytes(newest.span, store.span);
    if (const auto behind = record.behind_twin.find(store.span.address); behind != record.behind_twin.end()) {
      may_catch_up = may_catch_up && behind->second.earlier.front().time == newest.time &&
                     same_bytes(behind->second.store.span, store.span);
      if (may_catch_up) {
        stores.old_bytes = std::move(behind->second.old_bytes);
        record.behind_twin.erase(behind);
      }
    }
    for (const Touch& earlier : stores.earlier) {
      const bool equal = stores_equal_bytes(stores, earlier);
      if (equal && earlier.site == store.site && on_sibling_vector_cores(earlier, store)) continue;
      if (!equal && may_catch_up) {
        record.behind_twin.emplace(store.span.address, stores);
      } else {
        report(launch_, {equal ? Conflict::EqualStores : Conflict::Race, Mem::GM, earlier, store}, core.findings);
      }
    }
  }
  record.unordered_stores.clear();
}

void GmRaces::settle(const CoreView& core) {
  std::map<uint64_t, UnorderedStores>& behind_twin = cores_[core.state_index()].behind_twin;
  for (const auto& [address, stores] : behind_twin) {
    report(launch_, {Conflict::Race, Mem::GM, stores.earlier.front(), stores.store}, core.findings);
  }
  behind_twin.clear();
}

/// The view with which the scalar unit fetched the line that it now uses. Eviction is never counted on.
const View& GmRaces::fill_line(const Subject& subject, const View& view) {
  CoreRecord& record = cores_[subject.core.state_index()];
  const auto [line, is_new] = record.cached_lines.try_emplace(subject.touch.span.address / kCacheLineBytes);
  if (is_new) {
    if (record.fills.empty() || record.fills.back() != view) record.fills.push_back(view);
    line->second = record.fills.size() - 1;
  }
  return record.fills[line->second];
}

/// A cached line is a copy of GM from its fill until its write-back, so all in between conflicts with it.
void GmRaces::check_cache(const Subject& subject, const View& view, const View& at_fill) {
  const Touch& touch = subject.touch;
  const bool scalar = touch.pipe == Pipe::S;
  for_each_stream(subject, [&](Stream& stream) {
    const bool cached = stream.use == Use::Cached;
    if (cached ? scalar && stream.core_key == subject.key
               : !scalar || stream.use == Use::Read || stream.lane == kScalarLane)
      return;
    const Time after = at_fill.of(stream.core_key, stream.lane);
    const Span& span = touch.span;
    const Touch* earlier = subject.use == Use::Read ? stream.history.newest_conflict(span, after) : nullptr;
    for (uint32_t run = 0; subject.use != Use::Read && run < span.count && earlier == nullptr; ++run) {
      earlier = stream.history.newest_conflict(whole_lines(span.address + run * span.stride, span.bytes), after);
    }
    if (earlier == nullptr) return;
    Conflict::Kind kind = Conflict::LostWrite;
    if (subject.use == Use::Read) {
      kind = cached && earlier->time > view.of(stream.core_key, stream.lane) ? Conflict::UnflushedRead
                                                                             : Conflict::StaleRead;
    }
    report(launch_, {kind, Mem::GM, *earlier, touch}, subject.core.findings);
  });
}

}  // namespace jumar::hazards
