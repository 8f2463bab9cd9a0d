/// What the device asks of a kernel, and what it offers one. Both doors meet the device here and nowhere else.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/instruction.h"
#include "support/diagnostic.h"

namespace jumar::device {

/// The cores that each block of a launch occupies.
struct BlockShape {
  bool cube = false;
  int vectors = 1;  ///< 0, 1 or 2.
};

struct CoreId {
  int block = 0;
  CoreKind kind = CoreKind::Vector;
  int subblock = 0;  ///< 0 on a cube core.
};

/// The `use` of an undefined scalar that the program cannot follow any further. It may be harmless, so it is a warning.
inline constexpr std::string_view kNativeScalarUse = "a scalar of native code";

/// The `Scalar::undefined` of a value that a timing-only run has not computed. Its use starts a full run instead.
inline constexpr uint64_t kSkippedValue = ~uint64_t{0};

/// One core, as the program running on it sees it. Any call may suspend the program while other cores run, and may
/// throw to unwind it when the launch stops; a program lets such exceptions pass.
class Core {
 public:
  virtual CoreId id() const = 0;
  virtual int blocks() const = 0;
  /// The virtual address of each of the launch's tensors.
  virtual std::span<const uint64_t> tensor_addresses() const = 0;

  /// Any instruction but GetValue.
  virtual void issue(const Instruction& instruction) = 0;

  /// How many elements the latest GatherMask or GatherMaskBits kept.
  virtual int64_t kept_elements() const = 0;

  struct Scalar {
    uint64_t bits = 0;
    /// 0 if all its bytes are defined; otherwise a handle on where the undefined ones came from. A program passes it on
    /// to whatever it computes from the value, and back to the device through `set_value` and `undefined_use`.
    uint64_t undefined = 0;
  };
  virtual Scalar get_value(const Instruction& instruction) = 0;
  /// SetValue of a value that may be undefined. Also takes any other instruction whose Scalar field may be.
  virtual void issue_with(const Instruction& instruction, uint64_t undefined) = 0;
  /// An undefined scalar has reached `use`: "a branch", "an address".
  virtual void undefined_use(uint64_t undefined, std::string_view use, Site site, const Trips& trips) = 0;

  /// Counts scalar work towards the launch's step limit, and lets an interrupt in. Call it on loop back edges.
  virtual void count_steps(int64_t steps, Site site) = 0;
  /// Output is released in block and core order, so that it is the same on every run.
  virtual void print(std::string_view text) = 0;

  /// The host memory behind `bytes` bytes at `place`, or null if they are outside the memory. No observer learns of it:
  /// it is for native code, whose loads and stores are issued as instructions apart from being done.
  virtual std::byte* expose(const Operand& /*place*/, uint32_t /*bytes*/, Access /*access*/) { return nullptr; }
  /// A fault that only the program can see. `word` is called after the launch, once for each code and pair of sites.
  virtual void report(Code /*code*/, Site /*site*/, Site /*other*/, const std::function<Diagnostic()>& /*word*/) {}

  /// Mail within a block, which stands for the message queues of the vendor's Matmul. A vector core writes to the cube
  /// core, and the cube core to vector core `subblock`. It orders as a cross-core flag on `pipe` does.
  using Mail = std::shared_ptr<const void>;
  virtual void send(Site /*site*/, Pipe /*pipe*/, int /*subblock*/, const Mail& /*mail*/) {}
  /// Waits for the oldest mail that this core has not read.
  virtual Mail receive(Site /*site*/) { return nullptr; }

 protected:
  ~Core() = default;
};

struct SiteInfo {
  SourceLoc loc;
  std::vector<std::string> loop_names;                  ///< For `Instruction::trips`.
  std::array<std::string, kMaxOperands> operand_names;  ///< The user's names for the buffers; empty if unknown.
};

/// How the program's language spells synchronisation, for the `help` of a diagnostic.
enum class Language : uint8_t { TileLangAscendC, TileLangNpuir, AscendC };

class Program {
 public:
  virtual ~Program() = default;

  virtual BlockShape shape() const = 0;
  virtual Language language() const = 0;
  /// False promises no GetValue. Such a program cannot poll, which spares a launch the means to run it again.
  virtual bool may_read_scalars() const { return true; }
  /// True promises a call of `undefined_use` before any undefined scalar decides which instructions are issued.
  virtual bool follows_scalars() const { return false; }
  /// False promises that nothing reads this tensor or updates it atomically.
  virtual bool may_read(size_t /*tensor*/) const { return true; }
  /// Runs one core's part to its end. Called on many host threads at once, each call on a stack of its own.
  virtual void run(Core& core) const = 0;
  /// May be slow: it is called only to word a diagnostic.
  virtual SiteInfo describe(Site site) const = 0;
};

}  // namespace jumar::device
