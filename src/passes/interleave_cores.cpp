#include <algorithm>
#include <deque>

#include "passes/analysis/global_accesses.h"
#include "passes/analysis/uses.h"
#include "passes/edits.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

class Interleaver {
 public:
  Interleaver(Kernel& kernel, const std::set<BufferId>& shared) : kernel_(kernel), bounds_(kernel) {
    for (const BufferId buffer : shared) {
      if (kernel[buffer].name.find("workspace") != std::string::npos) channels_.insert(buffer);
    }
  }

  void reorder(Block& block) {
    Queue rest(std::make_move_iterator(block.begin()), std::make_move_iterator(block.end()));
    block.clear();
    std::set<BufferId> written;
    while (!rest.empty()) {
      const size_t next = pick(rest, written);
      Stmt stmt = std::move(rest[next]);
      rest.erase(rest.begin() + static_cast<ptrdiff_t>(next));
      written.merge(channels_of(stmt, Access::Write));
      if (stmt.as<OnCore>() == nullptr) {
        for (Block* body : blocks_of(stmt)) reorder(*body);
      }
      block.push_back(std::move(stmt));
    }
  }

 private:
  using Queue = std::deque<Stmt>;

  std::set<BufferId> channels_of(const Stmt& stmt, Access access) const {
    std::set<BufferId> found;
    for_each_reference_in(stmt, [&](const Stmt&, const Reference& r) {
      const BufferId root = kernel_.root(r.buffer);
      if ((r.access == access || r.access == Access::ReadWrite) && channels_.contains(root)) found.insert(root);
    });
    return found;
  }

  static For* loop_in(Stmt& stmt) {
    return stmt.as<OnCore>() != nullptr ? stmt.as<OnCore>()->body.front().as<For>() : nullptr;
  }

  static bool are_opposite(const Stmt& a, const Stmt& b) {
    return b.as<OnCore>() != nullptr && a.as<OnCore>()->core != b.as<OnCore>()->core;
  }

  bool feeds(const Stmt& writer, const std::set<BufferId>& channels) const {
    return std::ranges::any_of(channels, [&](BufferId channel) { return writes(kernel_, writer, channel); });
  }
  bool feeds(const Stmt& writer, const Stmt& reader) const { return feeds(writer, channels_of(reader, Access::Read)); }

  /// Whether these are loops of one length that exchange data, and so pair up trip by trip.
  bool keep_step(Stmt& a, Stmt& b) const {
    const For* first = loop_in(a);
    const For* second = loop_in(b);
    if (first == nullptr || second == nullptr || !(feeds(a, b) || feeds(b, a))) return false;
    return bounds_.same(first->end - first->begin, second->end - second->begin);
  }

  /// The statement to run next: the first, unless that has to wait for the other side.
  size_t pick(Queue& rest, const std::set<BufferId>& written) {
    if (rest.front().as<OnCore>() == nullptr) return 0;
    std::set<BufferId> awaited = channels_of(rest.front(), Access::Read);
    const bool may_pair =
        loop_in(rest.front()) != nullptr && !(awaited.empty() && channels_of(rest.front(), Access::Write).empty());
    std::erase_if(awaited, [&](BufferId channel) { return written.contains(channel); });
    if (awaited.empty() && !may_pair) return 0;
    size_t other = 0;  // the first statement that is not this side's
    for (size_t i = 1; i < rest.size(); ++i) {
      const bool opposite = are_opposite(rest.front(), rest[i]);
      if (!opposite && rest[i].as<OnCore>() != nullptr) continue;
      if (!opposite && rest[i].as<Let>() == nullptr) return 0;  // work of both sides keeps its place
      if (other == 0 && (opposite || !has_load(rest[i].as<Let>()->value) || needed_by_other_side(rest, i))) other = i;
      if (!opposite) continue;
      if (keep_step(rest.front(), rest[i])) return other == i ? fuse(rest, i) : other;
      if (feeds(rest[i], awaited)) return other;
    }
    return 0;
  }

  /// A binding that reads memory moves up only for the side that is catching up.
  static bool needed_by_other_side(const Queue& rest, size_t let) {
    bool needed = false;
    for (size_t i = let + 1; i < rest.size(); ++i) {
      if (!are_opposite(rest.front(), rest[i]) && rest[i].as<Let>() == nullptr) continue;
      for_each_stmt(Block{rest[i]}, [&](const Stmt& stmt) {
        for_each_expr(stmt, [&](const Expr& expr) { needed |= uses(expr, rest[let].as<Let>()->var); });
      });
    }
    return needed;
  }

  /// Makes the first statement a loop of both sides.
  size_t fuse(Queue& rest, size_t partner) const {
    For fused = *loop_in(rest.front());
    fused.body.clear();
    for (const size_t index : {size_t{0}, partner}) {
      For& loop = *loop_in(rest[index]);
      if (loop.var != fused.var) substitute(loop.body, loop.var, kernel_.read(fused.var) - fused.begin + loop.begin);
      for (Stmt& stmt : loop.body) {
        const SourceLoc loc = stmt.loc;
        fused.body.push_back(stmt.as<Let>() != nullptr
                                 ? std::move(stmt)
                                 : Stmt{OnCore{rest[index].as<OnCore>()->core, {std::move(stmt)}}, loc});
      }
    }
    rest.erase(rest.begin() + static_cast<ptrdiff_t>(partner));
    rest.front().node = std::move(fused);
    return 0;
  }

  Kernel& kernel_;
  Bounds bounds_;
  std::set<BufferId> channels_;
};

}  // namespace

void interleave_cores(Kernel& kernel, Context& /*context*/) {
  const std::set<BufferId> shared = shared_buffers(kernel);
  if (kernel.dialect == Dialect::AscendC && !shared.empty()) Interleaver(kernel, shared).reorder(kernel.body);
}

}  // namespace jumar::passes
