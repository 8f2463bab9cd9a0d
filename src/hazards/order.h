/// Happens-before, by vector clocks. A pipe plays the thread, a set the release and a wait the acquire.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "device/observer.h"
#include "hazards/history.h"

namespace jumar::hazards {

/// Beside a lane for each pipe, a clock has one for the scalar cache: stores up to that time have been written back.
inline constexpr int kCacheLane = kPipeCount;
inline constexpr int kLanes = kPipeCount + 1;

/// For each lane of one core, the time up to which its instructions are known to be done.
using Clock = std::array<Time, kLanes>;

/// A core's number in the launch.
constexpr int key_of(int block, int index) { return block * device::kCoresPerBlock + index; }

/// Clocks of several cores, sorted by `key_of`.
using Knowledge = std::vector<std::pair<int, Clock>>;

/// All that is done before some instruction starts. A core learns of others only on its scalar unit, which holds back
/// all its pipes, so they share one Knowledge and a flag inside the core need not carry it.
struct View {
  int key = 0;
  Clock own{};
  std::shared_ptr<const Knowledge> others;

  Time of(int core_key, int lane) const;
  bool operator==(const View&) const = default;
};

/// What the setters of each cross-core signal knew, until its last waiter has taken it.
struct PendingSignal {
  Knowledge knowledge;
  int waits = 0;
};
using Signals = std::map<uint64_t, PendingSignal>;

/// The clocks of one core.
class CoreOrder {
 public:
  void begin(const device::CoreId& id);

  /// Gives a memory instruction its time.
  Time issue(Pipe pipe) { return issued_[static_cast<int>(pipe)] = ++now_; }
  const Clock& clock(Pipe pipe) const { return clocks_[static_cast<int>(pipe)]; }
  View view(Pipe pipe) const { return {key_, clock(pipe), others_}; }

  void barrier(Pipe pipe);
  void set_flag(const Instruction& set);
  void wait_flag(const Instruction& wait);
  void set_cross_flag(Pipe pipe, const device::Signal& signal, Signals& signals) const;
  void wait_cross_flag(const device::Signal& signal, Signals& signals);
  /// Under a unit flag, Mmad and Fixpipe wait for the other to pass them bytes of L0C.
  void take_units(Pipe pipe, uint64_t begin, uint64_t end);
  void pass_units(Pipe pipe, uint64_t begin, uint64_t end);
  void clean_cache();
  /// The scalar unit has seen the effect of an instruction that started with `view`.
  void learn(const View& view);

 private:
  Clock released_by(Pipe pipe) const;
  Clock& flag_of(const Instruction& instruction);
  void learn_on_scalar_unit(const Clock& clock);
  void learn(const Knowledge& knowledge);

  int key_ = 0;
  Time now_ = 0;
  Clock issued_{};                          ///< The latest instruction of each pipe.
  std::array<Clock, kPipeCount> clocks_{};  ///< What is done before each pipe's next instruction starts.
  std::shared_ptr<const Knowledge> others_;
  /// What each flag's latest set released. A wait always follows a set, so these need no clearing.
  std::unique_ptr<Clock[]> flags_;
  /// The same for each unit of L0C. Only the other pipe can take it.
  struct Unit {
    Pipe pipe = Pipe::S;
    Clock clock{};
  };
  std::vector<Unit> units_;
};

}  // namespace jumar::hazards
