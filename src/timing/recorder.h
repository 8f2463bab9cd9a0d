/// The observer that times a launch. It only takes notes while cores run. Whichever host thread next starts a block
/// replays the rounds that have ended, in order, so the estimate does not depend on the threads.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "device/observer.h"
#include "timing/replay.h"

namespace jumar::timing {

struct RecorderOptions {
  bool profile = false;
  bool keep_trace = false;
};

class Recorder final : public device::Observer {
 public:
  Recorder(const device::LaunchView& launch, const RecorderOptions& options);
  ~Recorder() override;

  /// These two are for a launch that has completed.
  Estimate finish();
  std::string kept_trace();

  void begin_block(const device::BlockView& block) override;
  void end_block(const device::BlockView& block) override;
  void end_round(int first, int count) override { ended_blocks_ = first + count; }
  void execute(const device::CoreView& core, const device::Execution& execution) override;
  void control(const device::CoreView& core, const device::Control& control) override;
  void spinning(const device::CoreView& core) override;

 private:
  class Memo;
  struct CoreNotes;

  Memo& memo_of(const device::CoreView& core);
  bool add_if_known(const device::CoreView& core, uint64_t key);
  [[gnu::noinline]] void add_any(const device::CoreView& core, const device::Execution& execution);
  [[gnu::noinline]] void add_control(const device::CoreView& core, const device::Control& control);
  void add_instruction(const device::CoreView& core, const device::Execution& execution);
  [[gnu::noinline]] void add_with_unit_flags(const device::CoreView& core, const device::Execution& execution);
  WorkId intern(const Work& work);
  void replay_ended_rounds();

  RecorderOptions options_;
  Layout layout_;
  bool parallel_;
  std::vector<CoreNotes> cores_;  ///< By `CoreView::state_index`.
  std::vector<Memo> memos_;       ///< One for each host thread.
  std::atomic<int> ended_blocks_ = 0, replayed_blocks_ = 0;

  std::mutex mutex_;  ///< Guards this group.
  std::map<Work, WorkId> work_ids_;
  std::vector<Work> works_;
  size_t replayed_works_ = 0;
  std::map<int, BlockTrace> traces_;
  std::array<std::shared_ptr<const std::vector<WorkId>>, device::kCoresPerBlock> last_steps_;

  std::mutex replay_mutex_;  ///< Guards this group.
  std::unique_ptr<Replay> replay_;
  Trace kept_;
};

}  // namespace jumar::timing
