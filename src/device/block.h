/// The device's insides: a block, its cores, and what they share with the scheduler.
#pragma once

#include <array>
#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/claims.h"
#include "device/cross_core.h"
#include "device/fiber.h"
#include "device/instruction_cache.h"
#include "device/local_memory.h"
#include "device/observer.h"
#include "device/skipped_values.h"
#include "device/spin_detector.h"

namespace jumar::device {

class Block;

/// What the blocks of one run share.
struct Shared {
  const LaunchView& launch;
  GlobalMemory& gm;
  std::span<Observer* const> observers;
  bool reversed;
  bool tracks_claims;
  bool preserves_gm;  ///< Only if it tracks claims.
  Claims claims;
  SkippedValues* skipped;  ///< Null in a run that computes.
  // Serial runs only.
  Arrivals arrivals;
  std::vector<Block*> live_blocks;
};

/// Why a core is not running.
enum class Status : uint8_t {
  Ready,
  Paused,      ///< To let an interrupt in.
  WantsTurn,   ///< For an atomic store, until all lower blocks have ended.
  WantsPeers,  ///< It has reached a flag that involves other blocks, in a parallel run.
  Waiting,     ///< On a cross-core counter.
  Spinning,
  Hung,     ///< On its own pipes, which no other core can release.
  Stopped,  ///< By a fault that ends the launch.
  Finished,
};

/// Where a set was made: enough to point at it later without keeping a whole Instruction.
struct SetPlace {
  Site site = 0;
  Trips trips{};
};

class RunningCore final : public Core {
 public:
  RunningCore(Block& block, int index, const Chip& chip);

  // The program's side.
  CoreId id() const override { return view_.id; }
  int blocks() const override { return shared_->launch.blocks; }
  std::span<const uint64_t> tensor_addresses() const override { return shared_->gm.tensor_addresses(); }
  void issue(const Instruction& instruction) override { issue_with(instruction, 0); }
  void issue_with(const Instruction& instruction, uint64_t undefined) override;
  Scalar get_value(const Instruction& instruction) override;
  int64_t kept_elements() const override;
  void undefined_use(uint64_t undefined, std::string_view use, Site site, const Trips& trips) override;
  void count_steps(int64_t steps, Site site) override {
    fuel_ -= steps;
    if (fuel_ <= 0) [[unlikely]] {
      refuel(site);
    }
  }
  void print(std::string_view text) override;
  std::byte* expose(const Operand& place, uint32_t bytes, Access access) override;
  void report(Code code, Site site, Site other, const std::function<Diagnostic()>& word) override {
    view_.findings.report({code, site, other}, word);
  }
  void send(Site site, Pipe pipe, int subblock, const Mail& mail) override;
  Mail receive(Site site) override;

  // The block's side.
  void begin(Shared& shared, int block, int slot);
  Status status() const { return status_; }
  bool can_run() const;
  /// Returns false if the core only went on spinning.
  bool resume();
  /// Unwinds the program, if it is under way.
  void abandon();
  /// Once every core of the block has finished.
  void report_unused_counters();
  CoreState state() const;
  const std::string& output() const { return output_; }

 private:
  /// An instruction whose pipe is held by a wait, with the state in which it was issued.
  struct Held {
    Instruction instruction;
    Modes modes;
    uint64_t undefined;
    int64_t order;
  };
  struct Flag {
    int64_t sets = 0;  ///< Not yet taken by a wait; more than one only after a fault.
    bool used = false;
    bool faulted = false;
    std::optional<SetPlace> last;
  };
  struct Unit {
    Signal signal;
    SetPlace set;
  };
  struct Bounds {
    int64_t begin, end;
    std::byte* data;  ///< At `begin`.
  };
  /// Host memory standing in for an operand that reaches outside its memory.
  struct Bounce {
    std::unique_ptr<Mapping> bytes;
    int64_t begin = 0;
  };

  // core.cpp: the life of a core.
  void run_program() noexcept;
  void suspend(Status status);
  void refuel(Site site);
  bool unwinding() const;
  void note_read(const Instruction& instruction, const Operand& source, uint64_t bits);
  template <typename... Params, typename... Args>
  void publish(void (Observer::*event)(const CoreView&, Params...), const Args&... args) const {
    for (Observer* observer : shared_->observers) (observer->*event)(view_, args...);
  }

  // execute.cpp: instructions that touch memory.
  bool admit(const Instruction& instruction);
  Scalar execute(const Instruction& instruction, Pipe pipe, const Modes& modes, uint64_t undefined,
                 const Footprint* known = nullptr);
  void execute_known(const Instruction& instruction, uint64_t undefined, KnownInstruction& known);
  Scalar skip(const Instruction& instruction, Pipe pipe, const Modes& modes, bool atomic);
  void rely_on(const Operand& place, Access access);
  Bounds memory_of(const Operand& operand) const;
  bool place_operands(const Instruction& instruction, size_t first_span);
  bool place_stray_operand(const Instruction& instruction, int operand);
  void fetch(const Instruction& instruction, size_t first_span);
  void copy_bounces(const Instruction& instruction, bool back);
  bool claim_gm(const Instruction& instruction, bool atomic);

  // flags.cpp: synchronisation.
  void synchronize(const Instruction& instruction);
  void issue_flag(const Instruction& instruction);
  void issue_cross_flag(const Instruction& instruction);
  void enqueue(Pipe pipe, const Instruction& instruction, uint64_t undefined);
  bool perform(Pipe pipe, const Instruction& instruction, const Modes& modes, uint64_t undefined);
  void release_held();
  void drain_pipes(const Instruction& barrier);
  void sync_all(const Instruction& instruction);
  void set_cross_flag(const Instruction& instruction);
  void wait_cross_flag(const Instruction& instruction, const Instruction& shown);
  void end_flags();
  Flag& flag_of(const Instruction& instruction);
  template <typename Visit>
  void for_each_set_flag(Visit visit) const;

  Block& block_;
  Shared* shared_ = nullptr;
  CoreView view_;
  Fiber fiber_;
  Status status_ = Status::Finished;
  bool started_ = false;
  bool abandoned_ = false;
  int64_t fuel_ = 0;        ///< Steps until the next pause.
  int64_t steps_left_ = 0;  ///< After that.
  Modes modes_;
  std::optional<int64_t> kept_elements_;  ///< None if counting them was skipped.
  SpinDetector spin_;
  std::string output_;

  std::array<std::optional<LocalMemory>, kMemCount> memories_;
  std::unique_ptr<InstructionCache> known_;  ///< On a vector core.
  // Of the instruction in hand.
  std::vector<Violation> violations_;
  Footprint spans_;
  OperandData data_{};
  std::array<Bounce, kMaxOperands> bounces_;
  uint8_t bounced_ = 0, strayed_ = 0;

  std::array<Flag, size_t{kPipeCount} * kPipeCount * kEventIds> flags_;
  std::vector<int> used_flags_;
  std::array<std::deque<Held>, kPipeCount> held_;  ///< Each starts with the wait that holds it.
  int64_t held_count_ = 0, held_order_ = 0;
  std::array<Counter<Unit>, kCounters> counters_;
  std::array<std::array<uint64_t, kCounters>, kChannels> cross_sets_{};
  std::vector<Instruction> last_cross_sets_;
  std::deque<Mail> inbox_;
  Instruction cross_wait_;
  int awaited_counter_ = 0;
};

/// The cores of one block, which take turns on one host thread. Reused for block after block, and between launches.
class Block {
 public:
  struct Recycle {
    void operator()(Block* block) const;
  };
  using Lease = std::unique_ptr<Block, Recycle>;
  /// From this thread's spares, if it has any.
  static Lease lease(const Chip& chip);

  explicit Block(const Chip& chip) : capacities_(chip.capacity_bytes) {}

  void begin(Shared& shared, int index, int slot);
  /// Runs cores until the scheduler is needed. Gives Waiting if all that remain wait or hang, and Spinning if some
  /// spin.
  Status advance();
  /// Unwinds the cores that have not finished.
  void end();

  int index() const { return index_; }
  int slot() const { return slot_; }
  std::span<RunningCore* const> cores() const { return running_; }

  Findings findings;
  ClaimList claims;  ///< Not yet in `Shared::claims`.
  Arrivals arrivals;
  std::vector<Site> polls;
  std::exception_ptr failure;  ///< Thrown by the program, and no DiagnosticError.
  uint64_t mail_sent = 0;
  bool has_turn = false;
  bool progressed = false;  ///< Some core did more than spin.
  bool lost_accesses = false;

 private:
  std::array<int64_t, kMemCount> capacities_;
  Shared* shared_ = nullptr;
  int index_ = 0, slot_ = 0;
  std::array<std::optional<RunningCore>, kCoresPerBlock> cores_;
  std::vector<RunningCore*> running_;
  size_t current_ = 0;
  size_t idle_ = 0;  ///< Cores in a row that have had their turn to no effect.
};

}  // namespace jumar::device
