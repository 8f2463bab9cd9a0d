#include <algorithm>
#include <map>

#include "ir/queries.h"
#include "passes/analysis/layout.h"
#include "passes/analysis/uses.h"
#include "passes/edits.h"
#include "passes/lowering/writer.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

struct Usage {
  bool by_vector = false;
  bool as_result = false;
  std::optional<Mem> as_operand;  ///< L0A or L0B.
  std::vector<BufferId> copied_from;
  std::vector<BufferId> copied_to;
};

/// Marks the buffers of copies that are steered by values read from UB, which only a vector core can see.
void mark_steered_copies(const Kernel& kernel, const Block& block, bool steered, std::vector<VarId>& local_values,
                         std::map<BufferId, Usage>& usage) {
  for (const Stmt& stmt : block) {
    bool depends = steered;
    for_each_expr(stmt, [&](const Expr& expr) {
      depends |= uses_any(expr, local_values) || contains(expr, [&](const Expr& e) {
                   return e.kind() == ExprKind::Load && kernel[e->buffer].mem != Mem::GM;
                 });
    });
    if (const auto* let = stmt.as<Let>(); let != nullptr && depends) local_values.push_back(let->var);
    if (const Tile* copy = as_tile(stmt, TileKind::Copy); copy != nullptr && depends) {
      usage[kernel.root(copy->regions[0].buffer)].by_vector = true;
    }
    for (const Block* inner : blocks_of(stmt)) mark_steered_copies(kernel, *inner, depends, local_values, usage);
  }
}

std::map<BufferId, Usage> usage_of(const Kernel& kernel) {
  std::map<BufferId, Usage> usage;
  std::vector<VarId> local_values;
  mark_steered_copies(kernel, kernel.body, false, local_values, usage);
  for_each_stmt(kernel.body, [&](const Stmt& stmt) {
    const Tile* gemm = as_tile(stmt, TileKind::Gemm);
    const Tile* copy = as_tile(stmt, TileKind::Copy);
    const auto* map = stmt.as<Map>();
    const auto root = [&](const Tile& tile, int region) { return kernel.root(tile.regions[region].buffer); };
    const bool zeroes = map != nullptr && is_all_zero_bits(map->value);
    for_each_reference(stmt, [&](const Reference& reference) {
      const bool reshaped = kernel[reference.buffer].view_of.has_value();
      usage[kernel.root(reference.buffer)].by_vector |=
          reference.by_load || reshaped || (gemm == nullptr && copy == nullptr && !zeroes);
    });
    if (gemm != nullptr) {
      usage[root(*gemm, 0)].as_result = true;
      usage[root(*gemm, 1)].as_operand = Mem::L0A;
      usage[root(*gemm, 2)].as_operand = Mem::L0B;
    }
    if (copy != nullptr) {
      usage[root(*copy, 0)].copied_from.push_back(root(*copy, 1));
      usage[root(*copy, 1)].copied_to.push_back(root(*copy, 0));
    }
  });
  return usage;
}

class Placer {
 public:
  Placer(Kernel& kernel, const Chip& chip) : kernel_(kernel), chip_(chip), usage_(usage_of(kernel)) {}

  void place_all() {
    // L0 operands first, since what they are loaded from has to be in L1.
    for (const auto& [buffer, use] : usage_) {
      if (!kernel_[buffer].mem && belongs_in_l0(buffer, use)) kernel_[buffer].mem = use.as_operand;
    }
    for (const auto& [buffer, use] : usage_) {
      if (!kernel_[buffer].mem) kernel_[buffer].mem = home_of(buffer, use);
    }
    for (Buffer& buffer : kernel_.buffers) {
      buffer.mem = (buffer.view_of ? kernel_[*buffer.view_of] : buffer).mem.value_or(Mem::UB);
    }
  }

 private:
  bool belongs_in_l0(BufferId buffer, const Usage& use) const {
    if (kernel_.dialect != Dialect::AscendC || !use.as_operand || use.by_vector || use.copied_from.empty())
      return false;
    if (element_count(kernel_[buffer]) * size_of(kernel_[buffer].dtype) > chip_.capacity(*use.as_operand)) return false;
    return std::ranges::all_of(use.copied_from, [&](BufferId source) {
      const Usage& other = usage_.at(source);
      if (kernel_[source].mem) return kernel_[source].mem == Mem::L1;
      const bool from_gm =
          std::ranges::all_of(other.copied_from, [&](BufferId origin) { return kernel_[origin].mem == Mem::GM; });
      return from_gm && !other.by_vector && !other.as_result && kernel_[source].dtype == kernel_[buffer].dtype;
    });
  }

  Mem home_of(BufferId buffer, const Usage& use) const {
    const auto is_l0 = [&](BufferId other) { return kernel_[other].mem == Mem::L0A || kernel_[other].mem == Mem::L0B; };
    const auto needs_conversion = [&](BufferId other) {
      return kernel_[other].mem == Mem::GM && kernel_[other].dtype != kernel_[buffer].dtype;
    };
    const auto beyond_fixpipe = [&](BufferId other) {
      return !fixpipe_converts(kernel_[buffer].dtype, kernel_[other].dtype);
    };
    if (use.by_vector) return Mem::UB;
    if (use.as_result) {
      const bool fits_fixpipe =
          use.copied_from.empty() && !use.as_operand && std::ranges::none_of(use.copied_to, beyond_fixpipe);
      return fits_fixpipe ? Mem::L0C : Mem::UB;
    }
    if (std::ranges::any_of(use.copied_to, is_l0)) return Mem::L1;
    const bool is_only_operand = use.as_operand && use.copied_to.empty();
    return is_only_operand && std::ranges::none_of(use.copied_from, needs_conversion) ? Mem::L1 : Mem::UB;
  }

  Kernel& kernel_;
  const Chip& chip_;
  const std::map<BufferId, Usage> usage_;
};

/// A buffer of its own on the cube core for a matrix in UB.
Region twin_of(Writer& w, const Region& region, Mem mem, DType dtype) {
  const Exprs outer = w.kernel[region.buffer].shape;
  std::vector<int64_t> shape;
  for (size_t axis = 0; axis < outer.size(); ++axis) {
    if (region.extents[axis].defined()) shape.push_back(w.limit(min(region.extents[axis], outer[axis])));
  }
  return {w.scratch(w.kernel[region.buffer].name, dtype, shape, mem), {0, 0}, region.shape()};
}

/// Sends products whose result is in UB through L0C. A loop that does nothing with the result but accumulate into it
/// makes one round trip, not one per product.
class ResultRerouter {
 public:
  ResultRerouter(Kernel& kernel, const Options& options) : kernel_(kernel), options_(options), bounds_(kernel) {}

  void reroute(Block& block) {
    Block out;
    for (Stmt& stmt : block) {
      Block after;
      while (const Tile* gemm = find_run(stmt)) through_l0c(stmt, const_cast<Tile&>(*gemm), out, after);
      for (Block* inner : blocks_of(stmt)) reroute(*inner);
      out.push_back(std::move(stmt));
      append(out, std::move(after));
    }
    block = std::move(out);
  }

 private:
  /// The first product of `stmt` whose result could stay in L0C throughout it.
  const Tile* find_run(const Stmt& stmt) const {
    const Tile* found = nullptr;
    for_each_reference_in(stmt, [&](const Stmt& user, const Reference&) {
      const Tile* gemm = as_tile(user, TileKind::Gemm);
      if (found != nullptr || gemm == nullptr || kernel_.mem(gemm->regions[0].buffer) != Mem::UB) return;
      if (&user == &stmt || is_accumulation(stmt, *gemm)) found = gemm;
    });
    return found;
  }

  bool is_accumulation(const Stmt& stmt, const Tile& gemm) const {
    const Region& result = gemm.regions[0];
    const auto is_constant = [](const Expr& e) { return !e.defined() || e.as_int(); };
    if (stmt.as<For>() == nullptr || !std::ranges::all_of(result.origin, is_constant) ||
        !std::ranges::all_of(result.extents, is_constant)) {
      return false;
    }
    const bool is_only_use = count_references(kernel_, stmt)[kernel_.root(result.buffer)] == 1;
    return is_only_use && (gemm.args[0].is(0) || starts_afresh(stmt, gemm));
  }

  /// Whether `gemm` certainly runs within `stmt`, and overwrites its result the first time.
  bool starts_afresh(const Stmt& stmt, const Tile& gemm) const {
    if (stmt.as<Tile>() == &gemm) return gemm.args[0].is(1);
    const For* loop = stmt.as<For>();
    return loop != nullptr && bounds_.proves(less(loop->begin, loop->end)) &&
           std::ranges::any_of(loop->body, [&](const Stmt& s) { return s.as<Tile>() == &gemm; }) &&
           bounds_.proves(ir::substitute(gemm.args[0], loop->var, loop->begin));
  }

  /// Points `gemm`, which is `stmt` or lies within it, at L0C.
  void through_l0c(const Stmt& stmt, Tile& gemm, Block& before, Block& after) {
    Writer w(kernel_, bounds_, options_, after, stmt.loc);
    const Region result = gemm.regions[0];
    const bool alone = stmt.as<Tile>() == &gemm;
    const Expr overwrites = alone ? gemm.args[0] : constant(DType::Bool, starts_afresh(stmt, gemm) ? 1 : 0);
    const Region twin = twin_of(w, result, Mem::L0C, accumulator_of(kernel_[gemm.regions[1].buffer].dtype));

    gemm.regions[0] = twin;
    if (alone) gemm.args[0] = constant(DType::Bool, 1);
    if (!alone && overwrites.is(0))
      Writer(kernel_, bounds_, options_, before, stmt.loc).assign(twin, [](const Exprs&) { return 0; });
    w.when(
        overwrites, [&] { w.copy(result, twin); },
        [&] {
          const Region part = w.scratch_tile("product", kernel_[twin.buffer].dtype, result.shape());
          w.copy(part, twin);
          w.assign(result, [&](const Exprs& at) { return w.read(result, at) + w.read(part, at); });
        });
  }

  Kernel& kernel_;
  const Options& options_;
  Bounds bounds_;
};

}  // namespace

void place_buffers(Kernel& kernel, Context& context) {
  Placer(kernel, *context.options.chip).place_all();
  lower_each(kernel, context.options, [](Stmt& stmt, Writer& w) {
    Tile* gemm = as_tile(stmt, TileKind::Gemm);
    for (int i = 1; gemm != nullptr && i <= 2; ++i) {
      Region& operand = gemm->regions[i];
      const Mem mem = w.kernel.mem(operand.buffer);
      if (mem != Mem::UB && mem != Mem::GM) continue;
      const Region twin = twin_of(w, operand, Mem::L1, w.kernel[operand.buffer].dtype);
      w.copy(twin, operand);
      operand = twin;
    }
    return false;
  });
  ResultRerouter(kernel, context.options).reroute(kernel.body);
}

}  // namespace jumar::passes
