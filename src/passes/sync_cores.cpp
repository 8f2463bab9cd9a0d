#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "passes/analysis/bounds.h"
#include "passes/analysis/uses.h"
#include "passes/interleave.h"
#include "passes/lowering/writer.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

constexpr CoreKind other(CoreKind core) { return core == CoreKind::Cube ? CoreKind::Vector : CoreKind::Cube; }

struct GlobalAccess {
  CoreKind core;
  Pipe pipe;
  BufferId buffer;
  bool is_write;

  auto operator<=>(const GlobalAccess&) const = default;
};

/// Accesses that the other kind of core has not yet waited for.
using Pending = std::set<GlobalAccess>;

class CrossSynchroniser {
 public:
  CrossSynchroniser(Kernel& kernel, std::set<BufferId> shared) : kernel_(kernel), shared_(std::move(shared)) {
    const Bounds bounds(kernel);
    for_each_stmt(kernel.body, [&](const Stmt& stmt) {
      const auto* instr = stmt.as<Instr>();
      if (instr == nullptr || (instr->op != Op::CrossCoreSetFlag && instr->op != Op::CrossCoreWaitFlag)) return;
      const Range ids = bounds.range(instr->field(cross::kId));
      for (int id = 0; id < kFirstSyncAllId; ++id) taken_[id] |= ids.min <= id && id <= ids.max;
    });
  }

  void run() {
    Pending pending;
    synchronise(kernel_.body, pending);
  }

 private:
  Pending accesses_of(const OnCore& side) const {
    Pending found;
    for_each_reference_in(side.body, [&](const Stmt& stmt, const Reference& r) {
      if (!shared_.contains(kernel_.root(r.buffer))) return;
      const Tile* copy = r.by_load ? nullptr : as_tile(stmt, TileKind::Copy);
      // The scalar unit cannot signal, but it is done with an access before it issues anything to another pipe.
      const Pipe pipe =
          copy == nullptr ? Pipe::MTE2
                          : *transfer_pipe(kernel_.mem(copy->regions[1].buffer), kernel_.mem(copy->regions[0].buffer));
      found.insert({side.core, pipe, kernel_.root(r.buffer), r.access != Access::Read});
    });
    return found;
  }

  /// One id for each kind of core and pipe, so that signals on an id arrive in order.
  int id_of(CoreKind core, Pipe pipe, SourceLoc loc) {
    const auto [entry, fresh] = ids_.try_emplace({core, pipe});
    if (!fresh) return entry->second;
    auto* const free = std::find(taken_.begin(), taken_.end(), false);
    if (free == taken_.end()) {
      fail(Code::FlagLeak, loc, "the script uses every cross-core flag, and this statement needs one more",
           "leave some of the ids 0 to 10 unused");
    }
    *free = true;
    return entry->second = static_cast<int>(free - taken_.begin());
  }

  Block signal(CoreKind from, Pipe pipe, SourceLoc loc) {
    const int id = id_of(from, pipe, loc);
    const Instr set =
        make_instr(Op::CrossCoreSetFlag, {},
                   {{cross::kId, id}, {cross::kPipe, choice(pipe)}, {cross::kMode, choice(CrossCoreMode::Block)}});
    const Instr wait = make_instr(Op::CrossCoreWaitFlag, {}, {{cross::kId, id}});
    return {{OnCore{from, {{set, loc}}}, loc}, {OnCore{other(from), {{wait, loc}}}, loc}};
  }

  /// The pipe on which a statement is one of our own sets.
  std::optional<Pipe> signalled_by(const OnCore& side) const {
    const auto* instr = side.body.front().as<Instr>();
    if (instr == nullptr || instr->op != Op::CrossCoreSetFlag) return std::nullopt;
    const auto pipe = instr->choice<Pipe>(cross::kPipe);
    const auto entry = ids_.find({side.core, pipe});
    return entry != ids_.end() && instr->field(cross::kId).is(entry->second) ? std::optional(pipe) : std::nullopt;
  }

  static void settle(Pending& pending, CoreKind core, Pipe pipe) {
    std::erase_if(pending, [&](const GlobalAccess& access) { return access.core == core && access.pipe == pipe; });
  }

  /// Appends the signals that `accesses` have to wait for.
  void await(const Pending& accesses, Pending& pending, Block& out, SourceLoc loc) {
    for (const GlobalAccess& access : accesses) {
      const auto conflicts = [&](const GlobalAccess& earlier) {
        return earlier.core != access.core && earlier.buffer == access.buffer && (earlier.is_write || access.is_write);
      };
      for (auto earlier = std::find_if(pending.begin(), pending.end(), conflicts); earlier != pending.end();
           earlier = std::find_if(pending.begin(), pending.end(), conflicts)) {
        const GlobalAccess cause = *earlier;
        for (Stmt& stmt : signal(cause.core, cause.pipe, loc)) out.push_back(std::move(stmt));
        settle(pending, cause.core, cause.pipe);
      }
    }
  }

  void synchronise(Block& block, Pending& pending) {
    Block out;
    for (Stmt& stmt : block) {
      if (const auto* side = stmt.as<OnCore>()) {
        if (const std::optional<Pipe> pipe = signalled_by(*side)) settle(pending, side->core, *pipe);
        Pending accesses = accesses_of(*side);
        await(accesses, pending, out, stmt.loc);
        pending.merge(accesses);
      } else if (auto* branch = stmt.as<If>()) {
        Pending otherwise = pending;
        synchronise(branch->then_body, pending);
        synchronise(branch->else_body, otherwise);
        pending.merge(otherwise);
      } else {
        for (Block* body : blocks_of(stmt)) synchronise_loop(*body, pending, out, stmt.loc);
      }
      out.push_back(std::move(stmt));
    }
    block = std::move(out);
  }

  void synchronise_loop(Block& body, Pending& pending, Block& before, SourceLoc loc) {
    // Waiting inside the loop for work from before it would signal on every trip with nothing to hold the sender back.
    for_each_stmt(body, [&](const Stmt& stmt) {
      if (const auto* side = stmt.as<OnCore>()) await(accesses_of(*side), pending, before, loc);
    });
    for (size_t known = ~size_t{0}; known != pending.size();) {
      known = pending.size();
      Pending after = pending;
      synchronise(body, after);
      pending.merge(after);
    }
  }

  Kernel& kernel_;
  const std::set<BufferId> shared_;
  std::array<bool, kFirstSyncAllId> taken_{};
  std::map<std::pair<CoreKind, Pipe>, int> ids_;
};

/// The GM buffers that both kinds of core use and whose ordering is the compiler's to provide.
std::set<BufferId> shared_buffers(const Kernel& kernel) {
  std::map<BufferId, EnumSet<CoreKind>> users;
  std::set<BufferId> written;
  bool has_own_flags = false;
  for_each_stmt(kernel.body, [&](const Stmt& stmt) {
    const auto* instr = stmt.as<Instr>();
    has_own_flags |= instr != nullptr && instr->op == Op::CrossCoreWaitFlag;
    const auto* side = stmt.as<OnCore>();
    if (side == nullptr) return;
    for_each_reference_in(side->body, [&](const Stmt&, const Reference& r) {
      users[kernel.root(r.buffer)].insert(side->core);
      if (r.access != Access::Read) written.insert(kernel.root(r.buffer));
    });
  });
  const bool all = kernel.switches.contains(Switch::AutoCrossSync) && !has_own_flags;
  std::erase_if(written,
                [&](BufferId buffer) { return users[buffer].size() < 2 || !(all || kernel[buffer].is_hidden); });
  return written;
}

}  // namespace

void sync_cores(Kernel& kernel, Context& /*context*/) {
  std::set<BufferId> shared = shared_buffers(kernel);
  if (shared.empty()) return;
  if (kernel.dialect == Dialect::AscendC) interleave(kernel, shared);
  CrossSynchroniser(kernel, std::move(shared)).run();
}

}  // namespace jumar::passes
