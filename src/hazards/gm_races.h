/// Conflicts in GM: between pipes, cores and blocks, and through the scalar unit's data cache.
#pragma once

#include <atomic>
#include <unordered_map>
#include <vector>

#include "hazards/conflict.h"
#include "hazards/order.h"

namespace jumar::hazards {

class GmRaces {
 public:
  explicit GmRaces(const device::LaunchView& launch);

  void end_block(const device::BlockView& block);
  /// Checks one span against all that came before. `record` follows, once the instruction's other spans are checked.
  void check(const device::CoreView& core, const device::Execution& execution, const Touch& touch, CoreOrder& order);
  void record(const device::CoreView& core, const device::Execution& execution, Touch touch, const CoreOrder& order);
  /// Judges the unordered stores that `check` has put off until their bytes are known.
  void stored(const device::CoreView& core);
  /// Before the core lets another see its stores.
  void settle(const device::CoreView& core);
  void clean_cache(const device::CoreView& core);

  /// Whether a race between cores was reported on a read that is small enough to be a poll.
  bool raced_on_small_read() const { return raced_on_small_read_; }

 private:
  /// Cached is a scalar store on its way to GM: the same touch as its Write, but done only once the cache is cleaned.
  enum class Use : uint8_t { Read, Write, Atomic, Cached };

  /// One lane's uses of one allocation.
  struct Stream {
    int core_key;  ///< -1 for ended blocks that nothing can be ordered after, all together.
    int lane;
    Use use;
    History history;
  };
  using Streams = std::vector<Stream>;

  struct UnorderedStores {
    Touch store;
    std::vector<std::byte> old_bytes;
    std::vector<Touch> earlier;
  };

  struct CoreRecord {
    std::vector<Streams> by_allocation;
    std::unordered_map<uint64_t, uint32_t> cached_lines;  ///< To the view in `fills` with which each was fetched.
    std::vector<View> fills;
    std::vector<UnorderedStores> unordered_stores;
    /// By address: stores that differ from what the other vector core left, but that this one may yet replace with it.
    std::map<uint64_t, UnorderedStores> behind_twin;
  };

  /// The access being checked.
  struct Subject {
    const device::CoreView& core;
    const Touch& touch;
    Use use;
    int allocation;
    bool contested;
    int key;
  };

  static History& history_in(Streams& streams, int core_key, int lane, Use use);
  template <typename Visit>
  void for_each_stream(const Subject& subject, Visit visit);
  bool is_poll(const Touch& touch) const;
  void acquire(const Subject& subject, CoreOrder& order);
  bool check_races(const Subject& subject, const View& view);
  void put_off(const Subject& subject, const Touch& earlier);
  bool reads_own_twin(const Subject& subject, const Touch& read, const Touch& write);
  bool stores_equal_bytes(const UnorderedStores& stores, const Touch& earlier) const;
  const View& fill_line(const Subject& subject, const View& view);
  void check_cache(const Subject& subject, const View& view, const View& at_fill);

  const device::LaunchView& launch_;
  std::vector<CoreRecord> cores_;  ///< By `CoreView::state_index`.
  // Serial runs only.
  std::vector<Streams> ended_;     ///< By allocation.
  std::vector<View> store_views_;  ///< By `Touch::view`, in a launch that polls.
  std::atomic<bool> raced_on_small_read_ = false;
};

}  // namespace jumar::hazards
