#include <algorithm>
#include <map>

#include "ir/queries.h"
#include "passes/analysis/layout.h"
#include "passes/analysis/uses.h"
#include "passes/edits.h"
#include "passes/lowering/writer.h"
#include "passes/passes.h"
#include "support/text.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// Both regions cut to what moves.
std::pair<Region, Region> moved_parts(const Writer& w, const Tile& copy) {
  Exprs shape = copy.regions[0].shape();
  const Exprs source = copy.regions[1].shape();
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = w.bounds.simplify(min(shape[i], source[i]));
  const Exprs start(shape.size(), 0);
  return {subregion(copy.regions[0], start, shape), subregion(copy.regions[1], start, shape)};
}

void copy_within_ub(Writer& w, const Region& dst, const Region& src) {
  const DType dtype = w.kernel[dst.buffer].dtype;
  const Rounding rounding = dtype == w.kernel[src.buffer].dtype ? Rounding::None : Rounding::Rint;
  w.assign(dst, [&](const Exprs& at) { return cast(dtype, w.read(src, at), rounding); });
}

class Router {
 public:
  Router(Kernel& kernel, const Options& options) : kernel_(kernel), options_(options), bounds_(kernel) {
    for_each_reference_in(kernel.body, [&](const Stmt& stmt, const Reference& r) {
      const Tile* copy = as_tile(stmt, TileKind::Copy);
      const bool from_ub = copy != nullptr && kernel.mem(copy->regions[1].buffer) == Mem::UB;
      if (r.access != Access::Read && !from_ub) has_other_writers_.push_back(kernel.root(r.buffer));
    });
  }

  void route_all() { append(kernel_.body, route(kernel_.body)); }

 private:
  /// Returns reloads of whole buffers that found no reader in this block.
  Block route(Block& block) {
    Block out;
    Block waiting;
    for (Stmt& stmt : block) {
      const Tile* copy = as_tile(stmt, TileKind::Copy);
      std::erase_if(waiting, [&](const Stmt& reload) {
        const BufferId target = target_of(reload);
        const bool due = is_gathered(target) ? reads(kernel_, stmt, target) : touches(kernel_, stmt, target);
        if (due) out.push_back(reload);
        return due;
      });
      Block reloads;
      for (Block* inner : blocks_of(stmt)) append(reloads, route(*inner));
      Writer w(kernel_, bounds_, options_, out, stmt.loc);
      if (copy == nullptr || !reroute(w, *copy, reloads)) out.push_back(std::move(stmt));
      for (Stmt& reload : reloads) {
        const auto same_target = [&](const Stmt& other) { return target_of(other) == target_of(reload); };
        if (std::ranges::none_of(waiting, same_target)) waiting.push_back(std::move(reload));
      }
    }
    block = std::move(out);
    std::erase_if(waiting, [&](const Stmt& reload) { return settle(block, reload); });
    return waiting;
  }

  /// Places a reload that no later statement of the block asked for, unless it can wait for an outer block.
  bool settle(Block& block, const Stmt& reload) const {
    const BufferId target = target_of(reload);
    const auto reader = std::ranges::find_if(block, [&](const Stmt& s) { return reads(kernel_, s, target); });
    if (is_gathered(target) && reader == block.end()) return false;
    // Ascend C scripts may list all cube statements first: there the reader pairs with the write of the same trip.
    const bool listed_early = is_gathered(target) && kernel_.dialect == Dialect::AscendC;
    block.insert(listed_early ? reader : block.end(), reload);
    return true;
  }

  BufferId target_of(const Stmt& reload) const { return kernel_.root(reload.as<Tile>()->regions[0].buffer); }

  /// An L1 buffer that is filled from UB alone is gathered in its workspace, and reloaded whole before it is read.
  bool is_gathered(BufferId root) const {
    return kernel_.mem(root) == Mem::L1 && std::count(has_other_writers_.begin(), has_other_writers_.end(), root) == 0;
  }

  BufferId workspace_for(BufferId model, DType dtype, SourceLoc loc) {
    return add_workspace(kernel_, kernel_[model].name, dtype, kernel_[model].shape, loc);
  }

  Region in_slot(BufferId workspace, Region region) const {
    region.buffer = workspace;
    region.origin.insert(region.origin.begin(), kernel_.read(kernel_.block_var));
    region.extents.insert(region.extents.begin(), Expr());
    return region;
  }

  bool reroute(Writer& w, const Tile& copy, Block& reloads) {
    const Mem to = kernel_.mem(copy.regions[0].buffer);
    const Mem from = kernel_.mem(copy.regions[1].buffer);
    auto [dst, src] = moved_parts(w, copy);
    const DType dtype = kernel_[dst.buffer].dtype;
    Writer later(kernel_, bounds_, options_, reloads, w.loc);

    if (from == Mem::UB && to == Mem::UB) {
      copy_within_ub(w, dst, src);
    } else if (from == Mem::UB && to == Mem::L1) {
      const auto [slot, fresh] = l1_workspaces_.try_emplace(dst.buffer);
      if (fresh) slot->second = workspace_for(dst.buffer, dtype, w.loc);
      w.copy(in_slot(slot->second, dst), src);
      const bool gathered = is_gathered(kernel_.root(dst.buffer));
      const Region reloaded = gathered ? kernel_.whole(dst.buffer) : dst;
      (gathered ? later : w).copy(reloaded, in_slot(slot->second, reloaded));
    } else if (from == Mem::L0C && (to == Mem::UB || to == Mem::L1)) {
      const DType held = kernel_[src.buffer].dtype;
      const BufferId workspace = workspace_for(src.buffer, fixpipe_converts(held, dtype) ? dtype : held, w.loc);
      // The cube core does not know which part each vector core will want.
      const bool per_core = std::ranges::any_of(src.origin, [](const Expr& e) { return !e.as_int(); });
      const Region stored = per_core && to == Mem::UB ? kernel_.whole(src.buffer) : src;
      w.copy(in_slot(workspace, stored), stored, copy.flags & EnumSet<TileFlag>{TileFlag::Relu});
      if (to == Mem::L1 && w.has_manual_sync()) w.handshake(Pipe::FIX, Pipe::MTE2);
      (to == Mem::UB && can_wait(copy) ? later : w).copy(dst, in_slot(workspace, src));
    } else if (from == Mem::GM && to == Mem::GM) {
      w.boxes(dst.shape(), options_.scratch_bytes / size_of(dtype), kBlockBytes,
              [&](const Exprs& start, const Exprs& size) {
                const Region tile = w.scratch_tile("relay", dtype, size);
                w.copy(tile, subregion(src, start, size), copy.flags & EnumSet<TileFlag>{TileFlag::Clip});
                w.copy(subregion(dst, start, size), tile, copy.flags);
              });
    } else if (!transfer_pipe(from, to) || (from == Mem::GM && to != Mem::UB && to != Mem::L1)) {
      refuse(w, dst.buffer, src.buffer);
    } else {
      return false;
    }
    return true;
  }

  bool can_wait(const Tile& copy) const {
    bool stable = true;
    for_each_expr(Stmt{copy}, [&](const Expr& expr) { stable &= is_stable(kernel_, expr); });
    return stable && kernel_.switches.contains(Switch::AutoSync);
  }

  [[noreturn]] void refuse(const Writer& w, BufferId dst, BufferId src) const {
    const Mem to = kernel_.mem(dst);
    const Mem from = kernel_.mem(src);
    const std::string what = cat(w.quoted(src), " in ", from, " to ", w.quoted(dst), " in ", to);
    if (transfer_pipe(from, to)) {
      w.fail(Code::NotImplemented, cat("Jumar cannot copy straight from ", what), "copy it to an L1 buffer first");
    }
    w.fail(
        Code::IllegalPath, cat("no pipe can copy ", what),
        to == Mem::L0C
            ? "only a matrix product writes L0C: add these values to the result in UB instead"
            : "the paths are GM -> UB -> GM on a vector core, and GM -> L1 -> L0A, L0B and L0C -> GM on a cube core");
  }

  Kernel& kernel_;
  const Options& options_;
  Bounds bounds_;
  std::vector<BufferId> has_other_writers_;
  std::map<BufferId, BufferId> l1_workspaces_;
};

}  // namespace

void route_copies(Kernel& kernel, Context& context) { Router(kernel, context.options).route_all(); }

}  // namespace jumar::passes
