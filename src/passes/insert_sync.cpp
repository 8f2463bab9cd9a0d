#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "passes/analysis/bounds.h"
#include "passes/analysis/layout.h"
#include "passes/analysis/uses.h"
#include "passes/lowering/writer.h"
#include "passes/passes.h"
#include "support/arithmetic.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// An access to some part of a root buffer.
struct Touch {
  BufferId buffer;
  Pipe pipe;
  bool is_write;
  bool orders_itself;  ///< A large Mmad's result, which the next Mmad cannot overtake.
  SourceLoc loc;       ///< Only in strict mode, where it tells one statement's instructions from another's.

  auto operator<=>(const Touch&) const = default;
};

/// Accesses that may be in flight, each with the pipes whose later work is known to come after it.
using InFlight = std::map<Touch, Pipes>;

void merge(InFlight& into, const InFlight& other) {
  for (const auto& [touch, ordered] : other) {
    const auto [entry, fresh] = into.try_emplace(touch, ordered);
    if (!fresh) entry->second = entry->second & ordered;
  }
}

class Synchroniser {
 public:
  Synchroniser(const Kernel& kernel, const Options& options, CoreKind core)
      : kernel_(kernel), options_(options), bounds_(kernel), core_(core) {}

  void synchronise(Block& block, InFlight& state) {
    Block out;
    for (Stmt& stmt : block) {
      const Stmt* piece = instruction_in_pieces(stmt);
      for (const std::vector<Touch>& step : steps_of(piece != nullptr ? *piece : stmt)) {
        await(step, state, out, stmt.loc, true);
        for (const Touch& touch : step) state[touch] = {};
      }
      if (auto* branch = stmt.as<If>()) {
        InFlight otherwise = state;
        synchronise(branch->then_body, state);
        synchronise(branch->else_body, otherwise);
        merge(state, otherwise);
      } else if (piece == nullptr) {
        for (Block* body : blocks_of(stmt)) synchronise_loop(stmt, *body, state, out);
      }
      append(std::move(stmt), state, out);
    }
    block = std::move(out);
  }

 private:
  /// The instruction in a loop that lowering made to cover one tile piece by piece, or null. Its trips write different
  /// bytes, so the loop counts as one access.
  const Stmt* instruction_in_pieces(const Stmt& stmt) const {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr || !kernel_[loop->var].is_hidden || loop->body.size() != 1 || has_load(loop->end))
      return nullptr;
    const Stmt* inner = loop->body[0].as<For>() != nullptr ? instruction_in_pieces(loop->body[0]) : loop->body.data();
    const Instr* instr = inner != nullptr ? inner->as<Instr>() : nullptr;
    if (instr == nullptr || instr->operands.empty() || !steps_of(*inner)[0].empty()) return nullptr;
    const Element& dst = instr->operands[0];
    const std::optional<Affine> walk = affine_in(dst.indices[0], {&loop->var, 1});
    const bool reads_other_pieces =
        std::any_of(instr->operands.begin(), instr->operands.end(), [&](const Element& other) {
          return kernel_.root(other.buffer) == kernel_.root(dst.buffer) && other.indices != dst.indices;
        });
    return walk && walk->strides[0] != 0 && !reads_other_pieces ? inner : nullptr;
  }

  /// The scalar unit's reads of a statement, and then what its instruction or store touches.
  std::array<std::vector<Touch>, 2> steps_of(const Stmt& stmt) const {
    std::array<std::vector<Touch>, 2> steps;
    const auto* instr = stmt.as<Instr>();
    for_each_reference(stmt, [&](const Reference& r) {
      const Pipe pipe = instr == nullptr || r.by_load ? Pipe::S : kernel_.pipe(*instr).value_or(Pipe::S);
      const bool is_write = r.access != Access::Read;
      steps[r.by_load ? 0 : 1].push_back({kernel_.root(r.buffer), pipe, is_write,
                                          is_write && pipe == Pipe::M && is_large(*instr),
                                          options_.strict ? stmt.loc : SourceLoc{}});
    });
    return steps;
  }

  bool is_large(const Instr& product) const {
    const auto fractals = [&](int field) {
      return std::max<int64_t>(bounds_.range(product.field(field)).min, 0) / kFractalRows;
    };
    return fractals(mmad::kM) * fractals(mmad::kN) >= kMmadSelfOrderingFractals;
  }

  bool share_bytes(BufferId a, BufferId b) const {
    const Buffer& x = kernel_[a];
    const Buffer& y = kernel_[b];
    if (a == b || x.mem != y.mem || x.mem == Mem::GM) return a == b;
    return *x.address < *y.address + kernel_.storage_bytes(b) && *y.address < *x.address + kernel_.storage_bytes(a);
  }

  /// Whether it is for the compiler, rather than the script, to order two conflicting accesses.
  bool is_owed(const Touch& earlier, const Touch& later) const {
    const Buffer& x = kernel_[earlier.buffer];
    const Buffer& y = kernel_[later.buffer];
    const bool overlaid_by_planner = earlier.buffer != later.buffer && (x.is_planned || y.is_planned);
    if (kernel_.switches.contains(Switch::AutoSync) || overlaid_by_planner || x.role == BufferRole::Scratch)
      return true;
    const Pipes pipes = {earlier.pipe, later.pipe};
    const bool by_vendor =
        pipes == Pipes{Pipe::V} || pipes == Pipes{Pipe::M} || (pipes.contains(Pipe::S) && core_ == CoreKind::Vector);
    return by_vendor && (!options_.strict || earlier.loc == later.loc);
  }

  bool must_wait(const Touch& earlier, Pipes ordered, const Touch& later) const {
    if (ordered.contains(later.pipe) || !(earlier.is_write || later.is_write)) return false;
    if (earlier.pipe == later.pipe && (later.pipe == Pipe::S || (earlier.orders_itself && later.orders_itself)))
      return false;
    return share_bytes(earlier.buffer, later.buffer) && is_owed(earlier, later);
  }

  /// Appends what `touches` need before they can start.
  void await(const std::vector<Touch>& touches, InFlight& state, Block& out, SourceLoc loc, bool within_pipe) const {
    // Flags first: one that leaves a pipe and one that returns to it also serve as its barrier.
    for (const bool same_pipe : {false, true}) {
      for (const Touch& later : touches) {
        const auto blocks = [&](const InFlight::value_type& entry) {
          return (entry.first.pipe == later.pipe) == same_pipe && must_wait(entry.first, entry.second, later);
        };
        for (auto cause = std::find_if(state.begin(), state.end(), blocks);
             cause != state.end() && (within_pipe || !same_pipe);
             cause = std::find_if(state.begin(), state.end(), blocks)) {
          for (Stmt& stmt : ordering(cause->first.pipe, later.pipe, loc)) append(std::move(stmt), state, out);
        }
      }
    }
  }

  Block ordering(Pipe from, Pipe to, SourceLoc loc) const {
    if (has_flags(core_, from, to)) return make_handshake(from, to, loc);
    return {{make_instr(Op::PipeBarrier, {}, {{barrier::kPipe, choice(from == to ? to : Pipe::All)}}), loc}};
  }

  /// Appends a statement, and credits it if it is a barrier, or a wait straight after its set.
  static void append(Stmt stmt, InFlight& state, Block& out) {
    const auto* instr = stmt.as<Instr>();
    const auto* previous = out.empty() ? nullptr : out.back().as<Instr>();
    if (instr != nullptr && instr->op == Op::PipeBarrier) {
      order(state, instr->choice<Pipe>(barrier::kPipe), instr->choice<Pipe>(barrier::kPipe));
    } else if (instr != nullptr && instr->op == Op::SyncAll) {
      state.clear();
    } else if (instr != nullptr && instr->op == Op::WaitFlag && previous != nullptr && previous->op == Op::SetFlag &&
               previous->fields == instr->fields) {
      order(state, instr->choice<Pipe>(flag::kFrom), instr->choice<Pipe>(flag::kTo));
    }
    out.push_back(std::move(stmt));
  }

  static void order(InFlight& state, Pipe from, Pipe to) {
    if (from == Pipe::All) return state.clear();
    const auto precedes = [&](const InFlight::value_type& entry) {
      return entry.first.pipe == from || entry.second.contains(from);
    };
    // What the scalar unit has waited for precedes all that it issues later.
    if (to == Pipe::S && from != Pipe::S) std::erase_if(state, precedes);
    for (auto& entry : state) {
      if (precedes(entry)) entry.second.insert(to);
    }
  }

  void synchronise_loop(const Stmt& loop, Block& body, InFlight& state, Block& before) {
    // Work from before the loop is waited for once, not on every trip.
    for_each_stmt(std::as_const(body), [&](const Stmt& stmt) {
      for (const std::vector<Touch>& step : steps_of(stmt)) await(step, state, before, loop.loc, false);
    });
    while (true) {
      InFlight after = state;
      synchronise(body, after);
      if (loop.as<While>() != nullptr) {
        const std::vector<Touch> test = steps_of(loop)[0];
        await(test, after, body, loop.loc, true);
        for (const Touch& touch : test) after[touch] = {};
      }
      const InFlight entry = state;
      merge(state, after);
      if (state != entry) continue;
      const auto* counted = loop.as<For>();
      if (counted != nullptr && bounds_.proves(less(counted->begin, counted->end))) state = std::move(after);
      return;
    }
  }

  const Kernel& kernel_;
  const Options& options_;
  const Bounds bounds_;
  const CoreKind core_;
};

}  // namespace

void insert_sync(Kernel& kernel, Context& context) {
  for (Stmt& stmt : kernel.body) {
    OnCore& side = *stmt.as<OnCore>();
    InFlight state;
    Synchroniser(kernel, context.options, side.core).synchronise(side.body, state);
  }
}

}  // namespace jumar::passes
