/// Says who waits for what in a launch that hangs, and where the set should have come from.
#include <algorithm>
#include <set>

#include "device/cross_core.h"
#include "hazards/faults.h"
#include "hazards/wording.h"
#include "support/text.h"

namespace jumar::hazards {
namespace {

using namespace device;

bool same_flag(const Instruction& set, const Instruction& wait) {
  return set.op == Op::SetFlag &&
         std::equal(set.fields.begin(), set.fields.begin() + flag::kId + 1, wait.fields.begin());
}

template <typename Matches>
const Instruction* find_set(const std::vector<Instruction>& sets, Matches matches) {
  const auto found = std::find_if(sets.begin(), sets.end(), matches);
  return found == sets.end() ? nullptr : &*found;
}

class Account {
 public:
  Account(const LaunchView& launch, std::span<const CoreState> cores)
      : launch_(launch), spelling_(launch.program.language()), cores_(cores) {}

  Diagnostic of_pipe_wait(const CoreState& core) {
    const Instruction& wait = core.pipe_waits.front();
    const auto from = wait.choice<Pipe>(flag::kFrom), to = wait.choice<Pipe>(flag::kTo);
    const std::string set_call = spelling_.set_flag(from, to, cat(wait.fields[flag::kId]));
    const auto matches = [&](const Instruction& set) { return same_flag(set, wait); };
    diagnostic_.message = cat(to, " waits forever for the ", flag_name(wait));
    label(wait, cat(to, " of ", core_name(launch_, core.id), " stops here"));
    diagnostic_.help = cat("add ", set_call, " before this wait");

    if (const Instruction* held = find_set(core.held_sets, matches)) {
      label(*held, "the next set is here");
      const auto holder = std::find_if(core.pipe_waits.begin(), core.pipe_waits.end(),
                                       [&](const Instruction& other) { return other.choice<Pipe>(flag::kTo) == from; });
      if (holder != core.pipe_waits.begin()) label(*holder, cat("but ", from, " is itself waiting here"));
      diagnostic_.notes.push_back("that set comes after work that needs this wait to pass first");
      diagnostic_.help =
          cat("if the flag says that a buffer is free, prime it with ", set_call, " before its first use");
    } else if (const Instruction* last = find_set(core.last_sets, matches)) {
      label(*last, "last set here");
      diagnostic_.notes.push_back("an earlier wait took that set: the flag is waited for more often than it is set");
    } else {
      diagnostic_.notes.push_back(
          cat("the set has to come from ", from, " of the same core, and none is issued before the core stalls"));
    }
    const auto similar = [&](const Instruction& set) {
      return Pipes{set.choice<Pipe>(flag::kFrom), set.choice<Pipe>(flag::kTo)} == Pipes{from, to};
    };
    if (const Instruction* spare = find_set(core.unclaimed, similar)) {
      label(*spare, cat("nothing has taken the ", flag_name(*spare), ", set here"));
    }
    return diagnostic_;
  }

  Diagnostic of_cross_waits() {
    // A core that waits for Matmul's mail is most often held up by one that waits for something else.
    auto waiter = std::ranges::find_if(
        cores_, [](const CoreState& core) { return core.cross_wait && !is_mail(*core.cross_wait); });
    if (waiter == cores_.end())
      waiter = std::ranges::find_if(cores_, [](const CoreState& core) { return core.cross_wait.has_value(); });
    const CoreState& first = *waiter;
    const Instruction& wait = *first.cross_wait;
    diagnostic_.message = cat(core_name(launch_, first.id), " waits forever ", awaited(wait));
    std::set<Site> shown;
    for (const CoreState& core : cores_) {
      if (!core.cross_wait || !shown.insert(core.cross_wait->site).second) continue;
      label(*core.cross_wait, cat(core_name(launch_, core.id), " stops here"));
    }
    if (is_mail(wait)) {
      diagnostic_.notes.emplace_back(
          "the cube core serves its vector cores until each has left the scope of its REGIST_MATMUL_OBJ");
      diagnostic_.help = "make every core of the block reach REGIST_MATMUL_OBJ, even one with no work";
      return diagnostic_;
    }
    const auto matches = [&](const Instruction& set) {
      return set.op == Op::CrossCoreSetFlag && set.fields[cross::kId] == wait.fields[cross::kId];
    };
    const Instruction* own = wait.op == Op::SyncAll ? nullptr : find_set(first.last_sets, matches);
    if (wait.op == Op::SyncAll ||
        (own != nullptr && own->choice<CrossCoreMode>(cross::kMode) == CrossCoreMode::SameKind)) {
      explain_barrier(first);
      return diagnostic_;
    }
    const bool pair = own != nullptr && own->choice<CrossCoreMode>(cross::kMode) == CrossCoreMode::VectorPair;
    for (const CoreState& peer : cores_) {
      const bool sets_it = pair ? peer.id.kind == CoreKind::Vector && &peer != &first : peer.id.kind != first.id.kind;
      if (peer.id.block != first.id.block || !sets_it) continue;
      const Instruction* last = find_set(peer.last_sets, matches);
      if (last != nullptr && shown.insert(last->site).second)
        label(*last, cat(core_name(launch_, peer.id), " last set it here"));
      diagnostic_.notes.push_back(cat("it needs a set from ", core_name(launch_, peer.id), ", which ", doing(peer),
                                      last != nullptr ? "" : " and has never set it"));
    }
    if (diagnostic_.notes.empty()) diagnostic_.notes.emplace_back("the block has no core that could set it");
    const Pipe usual = first.id.kind == CoreKind::Vector && !pair ? Pipe::FIX : Pipe::MTE3;
    diagnostic_.help =
        cat("each wait needs its own ",
            spelling_.cross_set(usual, pair ? CrossCoreMode::VectorPair : CrossCoreMode::Block,
                                cat(wait.fields[cross::kId])),
            first.id.kind == CoreKind::Cube ? " on every vector core of the block" : " on the other side");
    return diagnostic_;
  }

 private:
  static bool is_mail(const Instruction& wait) {
    return wait.op == Op::CrossCoreWaitFlag && wait.fields[cross::kId] == kMailId;
  }

  static std::string awaited(const Instruction& wait) {
    if (is_mail(wait)) return "for a message of Matmul's";
    return wait.op == Op::SyncAll ? "at a barrier of all blocks" : cat("for cross-core flag ", wait.fields[cross::kId]);
  }

  static std::string doing(const CoreState& core) {
    return core.cross_wait ? "is itself waiting " + awaited(*core.cross_wait) : "has ended";
  }

  void explain_barrier(const CoreState& first) {
    if (launch_.blocks > launch_.resident_blocks) {
      diagnostic_.notes.push_back(cat("the barrier needs all ", launch_.blocks, " blocks at once, but the ",
                                      launch_.chip.name, " holds ", launch_.resident_blocks,
                                      ": the rest start only when those end"));
      diagnostic_.help = cat("launch at most ", launch_.resident_blocks, " blocks, and loop over the work inside each");
      return;
    }
    const Instruction& wait = *first.cross_wait;
    const bool all_kinds = wait.op == Op::SyncAll && wait.fields[sync_all::kVectorOnly] == 0;
    const auto absent = std::find_if(cores_.begin(), cores_.end(), [&](const CoreState& core) {
      return (all_kinds || core.id.kind == first.id.kind) && (!core.cross_wait || core.cross_wait->site != wait.site);
    });
    std::set<int> live;
    for (const CoreState& core : cores_) live.insert(core.id.block);
    int ended = 0;
    while (live.contains(ended)) ++ended;
    if (absent != cores_.end()) {
      diagnostic_.notes.push_back(cat("it needs ", core_name(launch_, absent->id), ", which ", doing(*absent)));
    } else if (ended < launch_.blocks) {
      diagnostic_.notes.push_back(cat("it needs block ", ended, ", which has ended"));
    }
    diagnostic_.help =
        "make every core that takes part reach the barrier the same number of times, even one with no work";
  }

  void label(const Instruction& instruction, const std::string& text) {
    const SiteInfo info = launch_.program.describe(instruction.site);
    diagnostic_.labels.push_back({info.loc, text + when(info, instruction.trips)});
  }

  const LaunchView& launch_;
  Spelling spelling_;
  std::span<const CoreState> cores_;
  Diagnostic diagnostic_{.code = Code::Deadlock};
};

}  // namespace

void FaultReporter::deadlock(std::span<const CoreState> cores, Findings& findings) {
  // A core that hangs on its own pipes leaves others waiting for it, and they are not at fault.
  bool explained = false;
  for (const CoreState& core : cores) {
    if (core.pipe_waits.empty()) continue;
    explained = true;
    findings.report({Code::Deadlock, core.pipe_waits.front().site},
                    [this, core] { return Account(launch_, {}).of_pipe_wait(core); });
  }
  if (explained) return;
  findings.report({Code::Deadlock}, [this, states = std::vector(cores.begin(), cores.end())] {
    return Account(launch_, states).of_cross_waits();
  });
}

}  // namespace jumar::hazards
