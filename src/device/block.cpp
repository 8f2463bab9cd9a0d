#include "device/block.h"

#include <algorithm>

namespace jumar::device {
namespace {

thread_local std::vector<std::unique_ptr<Block>> spare_blocks;

}  // namespace

void Block::Recycle::operator()(Block* block) const {
  for (RunningCore* core : block->running_) core->abandon();
  spare_blocks.emplace_back(block);
}

Block::Lease Block::lease(const Chip& chip) {
  std::erase_if(spare_blocks, [&](const auto& spare) { return spare->capacities_ != chip.capacity_bytes; });
  if (spare_blocks.empty()) return Lease(new Block(chip));
  Lease block(spare_blocks.back().release());
  spare_blocks.pop_back();
  return block;
}

void Block::begin(Shared& shared, int index, int slot) {
  shared_ = &shared;
  index_ = index;
  slot_ = slot;
  findings = Findings(index);
  claims.clear();
  arrivals.clear();
  polls.clear();
  failure = nullptr;
  mail_sent = 0;
  has_turn = !shared.launch.parallel;
  lost_accesses = false;

  running_.clear();
  current_ = idle_ = 0;
  for (int i = shared.launch.shape.cube ? 0 : 1; i <= shared.launch.shape.vectors; ++i) {
    if (!cores_[i]) cores_[i].emplace(*this, i, shared.launch.chip);
    cores_[i]->begin(shared, index, slot);
    running_.push_back(&*cores_[i]);
  }
  if (shared.reversed) std::reverse(running_.begin(), running_.end());
  for (Observer* observer : shared.observers) observer->begin_block({index, slot, findings});
}

Status Block::advance() {
  // Ends once every core in a row has had its turn and none has done anything that could release another.
  for (; idle_ < running_.size(); current_ = (current_ + 1) % running_.size()) {
    RunningCore& core = *running_[current_];
    if (core.can_run() && core.resume()) {
      progressed = true;
      idle_ = 0;
    }
    const Status status = core.status();
    if (status == Status::Paused || status == Status::WantsTurn || status == Status::WantsPeers ||
        status == Status::Stopped) {
      return status;
    }
    if (!core.can_run() || status == Status::Spinning) ++idle_;
  }
  idle_ = 0;
  const auto count = [&](Status status) {
    return std::count_if(running_.begin(), running_.end(),
                         [&](const RunningCore* core) { return core->status() == status; });
  };
  if (count(Status::Finished) < std::ssize(running_))
    return count(Status::Spinning) > 0 ? Status::Spinning : Status::Waiting;
  for (RunningCore* core : running_) core->report_unused_counters();
  return Status::Finished;
}

void Block::end() {
  for (RunningCore* core : running_) core->abandon();
  for (Observer* observer : shared_->observers) observer->end_block({index_, slot_, findings});
}

}  // namespace jumar::device
