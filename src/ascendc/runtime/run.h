/// One core's run of a native kernel: the state behind every call of include/jumar/abi.h.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "ascendc/program.h"
#include "ascendc/runtime/auto_sync.h"
#include "ascendc/runtime/buffers.h"
#include "ascendc/runtime/raw_access.h"

namespace jumar::ascendc {

/// One that a kernel declares in UB. They are placed from the top down, out of the way of a TPipe's buffers.
struct UbArray {
  const void* declared_at;
  uint64_t begin, end;
};

/// It lives on the core's own stack.
class Run {
 public:
  Run(const NativeProgram& program, device::Core& core, const Library& library);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  /// The run whose kernel code this thread is in; null while the device has the thread.
  static Run* current() { return running_; }
  /// Once the kernel has returned.
  void finish();

  /// The site of a return address in the kernel, or of the composed call under way. With `op`, a diagnostic may take
  /// its operands' names from the source there.
  Site site_of(const void* return_address, std::optional<Op> op = std::nullopt) const;
  SourceLoc loc_of(Site site) const { return program.describe(site).loc; }

  /// Sends an instruction to the core, after any synchronisation that the vendor's compiler would put before it.
  /// Gives what a GetValue read.
  uint64_t issue(Instruction& instruction);
  /// The same for code that auto-sync cannot see, or has written itself.
  uint64_t issue_unseen(Instruction& instruction);
  /// A GetValue and a SetValue, through which undefined bytes are followed.
  void move_scalar(Site site, const Operand& dst, const Operand& src);
  void set_flag(Site site, Pipe from, Pipe to, int id);
  void wait_flag(Site site, Pipe from, Pipe to, int id);
  void barrier(Site site, Pipe pipe);

  /// Counts one basic block of the kernel's own code.
  void count_block(const void* return_address, const void* frame);
  /// Counts what the vendor's library does on the scalar unit.
  void count_scalar_ops(uint32_t operations) { library_ops_ += operations; }

  const NativeProgram& program;
  device::Core& core;
  const Library& library;
  const CoreKind kind;
  abi::CoreState state;
  Buffers buffers;
  RawAccess raw;
  std::vector<UbArray> ub_arrays;
  std::optional<Instruction> latest_extreme;  ///< WholeReduceMax or WholeReduceMin.
  bool has_compared = false;                  ///< Into the compare register.
  std::optional<int64_t> latest_fill;         ///< The lanes' bits with which GM was last filled.
  std::optional<Site> bad_division;           ///< Set by the signal handler, and reported at the next call.
  const void* last_seen = nullptr;            ///< The return address of its latest call or basic block.

 private:
  friend class Call;

  /// Not inlined, since a core may go on from another host thread, where the variable has another address.
  [[gnu::noinline]] static void make_current(Run* run);
  void report_division(Site site);
  bool is_for_other_core(const Instruction& instruction) const;
  void flag(Op op, Site site, Pipe from, Pipe to, int id);

  static thread_local constinit Run* running_;

  std::optional<AutoSync> auto_sync_;
  // Since the last instruction.
  uint32_t unissued_blocks_ = 0;
  uint32_t library_ops_ = 0;
  // Since scalar work was last reported. The last block of the outermost active function is in the loop to blame.
  int unreported_blocks_ = 0;
  std::pair<const void*, const void*> outermost_frame_and_block_{};
};

/// Lives for one call from the kernel that reaches the device, which may run other cores on this thread meanwhile.
class Call {
 public:
  enum class Stores : uint8_t { Settle, Leave };

  explicit Call(const void* return_address, Stores stores = Stores::Settle);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { Run::make_current(&run); }

  Run& run;
  const Site site;
};

Operand to_device(const abi::Operand& operand);

}  // namespace jumar::ascendc
