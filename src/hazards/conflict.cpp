#include "hazards/conflict.h"

#include "hazards/wording.h"
#include "support/text.h"

namespace jumar::hazards {
namespace {

using namespace device;

/// One of the two accesses.
struct Side {
  Side(const LaunchView& launch, const Touch& touch)
      : touch(touch), core(core_of(touch.block, touch.core)), info(launch.program.describe(touch.site)) {}

  bool writes() const { return touch.span.access != Access::Read; }

  const Touch& touch;
  CoreId core;
  SiteInfo info;
};

class Account {
 public:
  Account(const LaunchView& launch, const Conflict& conflict)
      : launch_(launch),
        conflict_(conflict),
        spelling_(launch.program.language()),
        earlier_(launch, conflict.earlier),
        later_(launch, conflict.later),
        same_block_(conflict.earlier.block == conflict.later.block),
        same_core_(same_block_ && conflict.earlier.core == conflict.later.core),
        buffer_(name(later_)) {}

  Diagnostic word() {
    switch (conflict_.kind) {
      case Conflict::Race:
      case Conflict::EqualStores: word_race(); break;
      case Conflict::StaleRead: word_stale_read(); break;
      case Conflict::UnflushedRead: word_unflushed_read(); break;
      case Conflict::LostWrite: word_lost_write(); break;
    }
    return diagnostic_;
  }

 private:
  void word_race() {
    diagnostic_.code = Code::Race;
    const std::string other = same_core_ ? cat(earlier_.touch.pipe) : core_name(launch_, earlier_.core);
    const std::string self = same_core_ ? cat(later_.touch.pipe) : core_name(launch_, later_.core);
    const bool one_pipe = same_core_ && earlier_.touch.pipe == later_.touch.pipe;
    diagnostic_.message =
        cat(self, later_.writes() ? " writes " : " reads ", buffer_, " while ",
            one_pipe ? cat("an earlier ", other, " instruction") : other, same_core_ ? " may still be " : " may be ",
            earlier_.writes() ? "writing" : "reading", " it");
    label_shared_bytes();
    if (conflict_.kind == Conflict::EqualStores) {
      diagnostic_.severity = Severity::Warning;
      diagnostic_.notes.emplace_back("both store equal bytes in this run, so their order did not matter");
    }
    if (const std::string first = name(earlier_);
        first != buffer_ && !earlier_.info.operand_names[earlier_.touch.span.operand].empty()) {
      diagnostic_.notes.push_back(cat(first, " and ", buffer_, " share these bytes"));
    }
    if (same_core_) return advise_within_core();
    advise_between_cores();
  }

  void advise_within_core() {
    const Pipe from = earlier_.touch.pipe, to = later_.touch.pipe;
    const std::string after = line(earlier_), before = line(later_);
    if (from == to) {
      diagnostic_.notes.push_back(from == Pipe::M ? cat("Mmads of fewer than ", kMmadSelfOrderingFractals,
                                                        " result fractals can overtake each other")
                                                  : "a pipe starts its instructions in order, but they overlap");
      diagnostic_.help = cat("add ", spelling_.barrier(to), " before ", before);
      return;
    }
    diagnostic_.notes.push_back(cat("between the two, nothing makes ", to, " wait for ", from));
    if (!has_flags(later_.core.kind, from, to)) {
      diagnostic_.help = cat("add ", spelling_.barrier(Pipe::All), " before ", before, ": this core has no ", from,
                             " -> ", to, " flag");
      return;
    }
    diagnostic_.help = cat("add ", spelling_.set_flag(from, to), " after ", after, "\nand ",
                           spelling_.wait_flag(from, to), " before ", before);
    const bool carried = !later_.info.loop_names.empty() && earlier_.touch.trips != later_.touch.trips &&
                         earlier_.info.loc > later_.info.loc;
    if (carried)
      diagnostic_.help +=
          ";\nthe wait comes first in the loop, so also set the flag once before it and wait once after it";
  }

  void advise_between_cores() {
    diagnostic_.notes.emplace_back(
        same_block_ ? "the cores of a block run at the same time, and no cross-core flag orders these two"
                    : "blocks run in any order, and no barrier of all blocks lies between these two");
    if (earlier_.writes() && later_.writes() && earlier_.core.kind == later_.core.kind) {
      diagnostic_.help = cat("give each ", same_block_ ? "vector core" : "block", " its own part of ", buffer_,
                             ", or let only one store it, or make both stores atomic");
      return;
    }
    const Side& writer = earlier_.writes() ? earlier_ : later_;
    const Side& other = earlier_.writes() ? later_ : earlier_;
    if (!same_block_) {
      diagnostic_.help =
          cat("give each block its own part of ", buffer_, ", or put ", spelling_.sync_all(), " between the two");
      return;
    }
    const auto mode = writer.core.kind == other.core.kind ? CrossCoreMode::VectorPair : CrossCoreMode::Block;
    const auto handshake = [&](const Side& first, const Side& second) {
      return cat(spelling_.cross_set(first.touch.pipe == Pipe::S ? Pipe::MTE3 : first.touch.pipe, mode), " after ",
                 line(first), " and ", spelling_.cross_wait(), " before ", line(second));
    };
    diagnostic_.help = cat("if ", line(writer), " must come first, add ", handshake(writer, other),
                           ";\nif it reuses the space, add ", handshake(other, writer));
  }

  void word_stale_read() {
    diagnostic_.message = cat("a scalar read of ", buffer_, " can return an old value from the core's data cache");
    label_shared_bytes();
    diagnostic_.notes = {cat("the core had cached this ", kCacheLineBytes,
                             "-byte line before that store, and nothing refreshes a cached line")};
    diagnostic_.help = cat(clean(), " before ", line(later_), ", or copy the value to UB and read it there");
  }

  void word_unflushed_read() {
    diagnostic_.message = cat(buffer_, " is read from GM while a scalar store to it may still be in a data cache");
    label_shared_bytes();
    diagnostic_.notes = {"a scalar store reaches GM only when its core cleans its cache, or at the end of the kernel"};
    diagnostic_.help = cat(clean(), " after ", line(earlier_), ", or build the value in UB and copy it out");
  }

  void word_lost_write() {
    diagnostic_.message = cat("a store to ", buffer_, " can be lost: a scalar store to the same ", kCacheLineBytes,
                              "-byte line overwrites it");
    for (const Side* side : {&later_, &earlier_}) {
      label(*side, byte_range(launch_, Mem::GM, side->touch.span.address, side->touch.span.end()));
    }
    diagnostic_.notes = {
        "a scalar store goes to its core's data cache, which later writes the whole line back, old bytes included"};
    diagnostic_.help =
        cat("build the values in UB and copy them out, or ",
            same_core_ ? clean() + " between the two" : cat("give each core whole ", kCacheLineBytes, "-byte lines"));
  }

  std::string clean() const {
    return launch_.program.language() == Language::AscendC ? "call `DataCacheCleanAndInvalid`" : "clean the data cache";
  }

  void label_shared_bytes() {
    const std::vector<ByteRange> shared = shared_bytes(earlier_.touch.span, later_.touch.span);
    std::string bytes = byte_range(launch_, conflict_.mem, shared.front().begin, shared.front().end);
    if (shared.size() > 1) bytes += cat(" and ", plural(std::ssize(shared) - 1, "more run"));
    label(later_, bytes);
    label(earlier_, "the same bytes");
  }

  void label(const Side& side, std::string_view bytes) {
    diagnostic_.labels.push_back(
        {side.info.loc, cat(side.touch.pipe, same_core_ ? "" : " of " + core_name(launch_, side.core),
                            side.writes() ? " writes " : " reads ", bytes, when(side.info, side.touch.trips))});
  }

  std::string name(const Side& side) const {
    return buffer_name(launch_, side.info, side.touch.span.operand, conflict_.mem, side.touch.span.address);
  }
  std::string line(const Side& side) const { return line_of(side.info.loc, later_.info.loc); }

  const LaunchView& launch_;
  const Conflict& conflict_;
  Spelling spelling_;
  Side earlier_, later_;
  bool same_block_, same_core_;
  std::string buffer_;
  Diagnostic diagnostic_{.code = Code::StaleCache};
};

}  // namespace

void report(const LaunchView& launch, const Conflict& conflict, Findings& findings) {
  const auto [low, high] = std::minmax(conflict.earlier.site, conflict.later.site);
  const Code code = conflict.kind <= Conflict::EqualStores ? Code::Race : Code::StaleCache;
  findings.report({code, low, high, conflict.kind}, [&launch, conflict] { return Account(launch, conflict).word(); });
}

}  // namespace jumar::hazards
