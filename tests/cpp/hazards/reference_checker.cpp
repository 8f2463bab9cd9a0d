/// The first witness: every event is a node, every documented ordering an edge, and every byte a number in a list.
#include <algorithm>
#include <array>
#include <map>

#include "device/semantics/semantics.h"
#include "hazards/witnesses.h"

namespace jumar::witness {
namespace {

class Graph {
 public:
  int node(const std::vector<int>& after = {}) {
    predecessors_.push_back(after);
    return static_cast<int>(predecessors_.size()) - 1;
  }
  void edge(int from, int to) { predecessors_[to].push_back(from); }

  /// Works out what precedes each node. False if some node precedes itself.
  bool close() {
    words_ = predecessors_.size() / 64 + 1;
    ancestors_.assign(predecessors_.size() * words_, 0);
    std::vector<char> closed(predecessors_.size());
    size_t open = predecessors_.size();
    for (size_t open_before = 0; open > 0 && open != open_before;) {
      open_before = open;
      for (size_t node = 0; node < predecessors_.size(); ++node) {
        const std::vector<int>& direct = predecessors_[node];
        if (closed[node] != 0 || !std::all_of(direct.begin(), direct.end(), [&](int other) { return closed[other]; }))
          continue;
        uint64_t* const own = &ancestors_[node * words_];
        for (const int other : direct) {
          const uint64_t* const inherited = &ancestors_[other * words_];
          for (size_t word = 0; word < words_; ++word) own[word] |= inherited[word];
          own[other / 64] |= uint64_t{1} << (other % 64);
        }
        closed[node] = 1;
        --open;
      }
    }
    return open == 0;
  }

  bool precedes(int a, int b) const { return (ancestors_[b * words_ + a / 64] >> (a % 64) & 1) != 0; }

 private:
  std::vector<std::vector<int>> predecessors_;
  std::vector<uint64_t> ancestors_;
  size_t words_ = 0;
};

struct Use {
  int core;
  const Instruction* instruction;
  Pipe pipe;
  int start, done;
  Mem mem;
  bool writes, atomic;
  std::vector<uint64_t> bytes;  ///< Ascending.
};

bool share_a_byte(const Use& a, const Use& b) {
  const uint64_t *i = a.bytes.data(), *j = b.bytes.data();
  const uint64_t *const i_end = i + a.bytes.size(), *const j_end = j + b.bytes.size();
  if (i_end[-1] < *j || j_end[-1] < *i) return false;
  while (i != i_end && j != j_end && *i != *j) ++(*i < *j ? i : j);
  return i != i_end && j != j_end;
}

class Reference {
 public:
  explicit Reference(const Trace& trace) : trace_(trace) {}

  Verdict check() {
    for (core_ = 0; core_ < std::ssize(trace_.cores); ++core_) add_core();
    match_cross_flags();
    if (verdict_.deadlock || !graph_.close()) return {.deadlock = true};
    for (auto a = uses_.begin(); a != uses_.end(); ++a) {
      for (auto b = a + 1; b != uses_.end(); ++b) {
        if (!races(*a, *b)) continue;
        verdict_.races.push_back({{a->core, a->pipe, a->instruction->site},
                                  {b->core, b->pipe, b->instruction->site},
                                  is_twin_store(*a, *b) || is_twin_store(*b, *a)});
      }
    }
    return verdict_;
  }

 private:
  struct FlagEvents {
    std::vector<int> sets;
    std::vector<std::pair<int, size_t>> waits;  ///< Each with the number of sets issued before it.
  };

  int& latest(Pipe pipe) { return latest_[static_cast<int>(pipe)]; }
  int& drained(Pipe pipe) { return drained_[static_cast<int>(pipe)]; }

  /// The next thing that a pipe starts: after the one before, and after the scalar unit has issued it.
  int start_on(Pipe pipe) { return latest(pipe) = graph_.node({latest(pipe), latest(Pipe::S)}); }
  /// The moment when all that a pipe has been given is done. It holds nothing up.
  int when_drained(Pipe pipe) { return graph_.node({latest(pipe), latest(Pipe::S), drained(pipe)}); }
  void barrier(Pipe pipe) {
    if (pipe != Pipe::All) return graph_.edge(drained(pipe), start_on(pipe));
    std::vector<int> all(latest_.begin(), latest_.end());
    all.insert(all.end(), drained_.begin(), drained_.end());
    latest(Pipe::S) = graph_.node(all);
  }

  void add_core() {
    latest_.fill(graph_.node());
    drained_ = latest_;
    atomic_ = false;
    std::map<std::array<int64_t, 3>, FlagEvents> flags;
    const bool cube = trace_.cores[core_].id.kind == CoreKind::Cube;
    for (const Instruction& instruction : trace_.cores[core_].instructions) {
      const Pipe pipe = pipe_running(instruction);
      const auto& fields = instruction.fields;
      if (instruction.op == Op::SetFlag || instruction.op == Op::WaitFlag) {
        if (cube && Pipes{instruction.choice<Pipe>(flag::kFrom), instruction.choice<Pipe>(flag::kTo)}.contains(Pipe::V))
          continue;
        FlagEvents& flag = flags[{fields[0], fields[1], fields[2]}];
        if (instruction.op == Op::SetFlag) {
          flag.sets.push_back(when_drained(pipe));
        } else {
          flag.waits.emplace_back(start_on(pipe), flag.sets.size());
        }
      } else {
        add_instruction(instruction, pipe, cube);
      }
    }
    for (const auto& [name, flag] : flags) match(flag);
  }

  void add_instruction(const Instruction& instruction, Pipe pipe, bool cube) {
    switch (instruction.op) {
      case Op::PipeBarrier:
        if (pipe != Pipe::S) barrier(pipe);
        return;
      case Op::CleanDataCache: return barrier(Pipe::S);
      case Op::SetAtomic: atomic_ = instruction.choice<AtomicMode>(atomic::kMode) != AtomicMode::None; return;
      case Op::SetDeqScale: return;
      case Op::CrossCoreSetFlag: return cross_set(instruction, instruction.fields[cross::kId], pipe);
      case Op::CrossCoreWaitFlag:
        return cross_waits_[{core_, instruction.fields[cross::kId]}].push_back(start_on(Pipe::S));
      case Op::SyncAll: {
        const int64_t id = -1 - instruction.fields[sync_all::kVectorOnly];
        barrier(Pipe::All);
        cross_set(instruction, id, Pipe::S);
        return cross_waits_[{core_, id}].push_back(start_on(Pipe::S));
      }
      default: break;
    }
    const bool large_mmad =
        instruction.op == Op::Mmad &&
        instruction.fields[mmad::kM] / 16 * (instruction.fields[mmad::kN] / 16) >= kMmadSelfOrderingFractals;
    if (large_mmad) barrier(pipe);
    const int start = start_on(pipe), done = graph_.node({start});
    drained(pipe) = graph_.node({drained(pipe), done});
    if (large_mmad || (cube && pipe == Pipe::S)) barrier(pipe);

    device::Footprint spans;
    device::footprint(instruction, spans);
    for (const device::Span& span : spans) {
      const Mem mem = instruction.operands[span.operand].mem;
      const bool writes = span.access != Access::Read;
      Use use{core_, &instruction, pipe,   start,
              done,  mem,          writes, atomic_ && writes && mem == Mem::GM && pipe != Pipe::S};
      use.bytes.resize(size_t{span.count} * span.bytes);
      uint64_t* next = use.bytes.data();
      for (uint64_t run = 0; run < span.count; ++run) {
        for (uint64_t byte = 0; byte < span.bytes; ++byte) *next++ = span.address + run * span.stride + byte;
      }
      uses_.push_back(std::move(use));
    }
  }

  /// A flag is one bit: a wait takes the latest set before it, or else the one that it has to wait for.
  void match(const FlagEvents& flag) {
    verdict_.deadlock |= flag.waits.size() > flag.sets.size();
    verdict_.flag_leak |= flag.waits.size() < flag.sets.size();
    bool early = false, twice = false;
    for (size_t nth = 0; nth < flag.waits.size() && nth < flag.sets.size(); ++nth) {
      const auto [wait, sets_before] = flag.waits[nth];
      early |= sets_before <= nth;
      twice |= sets_before > nth + 1;
      graph_.edge(flag.sets[std::max(nth + 1, sets_before) - 1], wait);
    }
    verdict_.waits_early |= early;
    verdict_.flag_leak |= twice && !verdict_.waits_early;
  }

  void cross_set(const Instruction& instruction, int64_t id, Pipe pipe) {
    cross_sets_[{meeting_of(trace_, core_, instruction), id}][core_].push_back(
        graph_.node({when_drained(pipe), drained(Pipe::S)}));
  }

  /// A core's nth wait needs the nth set of every setter.
  void match_cross_flags() {
    for (const auto& [waiter, waits] : cross_waits_) {
      const auto [core, id] = waiter;
      size_t released = 0;
      for (auto& [flag, sets] : cross_sets_) {
        const Meeting& meeting = flag.first;
        if (flag.second != id || std::count(meeting.waiters.begin(), meeting.waiters.end(), core) == 0) continue;
        released = waits.size();
        for (const int setter : meeting.setters) {
          released = std::min(released, sets[setter].size());
          for (size_t nth = 0; nth < released; ++nth) graph_.edge(sets[setter][nth], waits[nth]);
        }
      }
      verdict_.deadlock |= released < waits.size();
    }
  }

  bool races(const Use& a, const Use& b) const {
    if (a.mem != b.mem || (a.mem != Mem::GM && a.core != b.core) || a.start == b.start) return false;
    if ((!a.writes && !b.writes) || (a.atomic && b.atomic)) return false;
    if (a.core == b.core && a.pipe == Pipe::S && b.pipe == Pipe::S) return false;
    return !graph_.precedes(a.done, b.start) && !graph_.precedes(b.done, a.start) && share_a_byte(a, b);
  }

  bool is_twin_store(const Use& store, const Use& other) const {
    const device::CoreId a = trace_.cores[store.core].id, b = trace_.cores[other.core].id;
    if (!store.writes || a.block != b.block || a.kind != b.kind || a.subblock == b.subblock) return false;
    return std::any_of(uses_.data(), &other + 1, [&](const Use& twin) {
      return twin.core == other.core && twin.writes && twin.instruction->site == store.instruction->site &&
             (other.writes ? &twin == &other : twin.bytes == store.bytes);
    });
  }

  const Trace& trace_;
  Graph graph_;
  Verdict verdict_;
  std::vector<Use> uses_;
  std::map<std::pair<Meeting, int64_t>, std::map<int, std::vector<int>>> cross_sets_;
  std::map<std::pair<int, int64_t>, std::vector<int>> cross_waits_;

  // Of the core being added.
  int core_ = 0;
  bool atomic_ = false;
  std::array<int, kPipeCount> latest_{}, drained_{};
};

}  // namespace

Verdict reference_check(const Trace& trace) { return Reference(trace).check(); }

}  // namespace jumar::witness
