#include "passes/ordering/touches.h"

#include <algorithm>
#include <set>

#include "passes/analysis/uses.h"
#include "passes/ordering/flags.h"
#include "support/arithmetic.h"

namespace jumar::passes::ordering {

using namespace ir;

namespace {

/// The remainder with the longest stride that picks a part of the buffer, if the access stays within that part.
std::optional<Version> version_of(const Symbolic& symbolic, const Footprint& bytes, int64_t address) {
  std::optional<Version> version;
  for (const auto& [atom, factor] : bytes.start.terms) {
    const int64_t stride = std::abs(factor);
    if (symbolic[atom].kind != Atom::Kind::Remainder || symbolic[atom].divisor > kMostVersions) continue;
    if (version && std::abs(version->stride) > stride) continue;
    Footprint rest = bytes;
    rest.start.take(atom);
    const Range hull = hull_of(symbolic, rest);
    if (hull.min >= 0 && hull.max < round_down(hull.min, stride) + stride)
      version = {atom, address + round_down(hull.min, stride), factor};
  }
  return version;
}

bool is_large(const Core& core, const Instr& product) {
  const auto fractals = [&](int field) {
    return std::clamp<int64_t>(core.symbolic.range(core.symbolic.sum_of(product.field(field))).min, 0, INT32_MAX) /
           kFractalRows;
  };
  return fractals(mmad::kM) * fractals(mmad::kN) >= kMmadSelfOrderingFractals;
}

bool share_bytes(const Kernel& kernel, BufferId a, BufferId b) {
  const Buffer& x = kernel[a];
  const Buffer& y = kernel[b];
  if (a == b || x.mem != y.mem || x.mem == Mem::GM) return a == b;
  return *x.address < *y.address + kernel.storage_bytes(b) && *y.address < *x.address + kernel.storage_bytes(a);
}

void intersect(std::vector<Ticket>& into, const std::vector<Ticket>& other) {
  std::erase_if(into, [&](const Ticket& ticket) { return !std::binary_search(other.begin(), other.end(), ticket); });
}

}  // namespace

void separate_loads(Kernel& kernel, Block& block) {
  std::set<BufferId> written_by_pipes;
  for_each_reference_in(block, [&](const Stmt& stmt, const Reference& r) {
    if (stmt.as<Instr>() != nullptr && r.access != Access::Read) written_by_pipes.insert(kernel.root(r.buffer));
  });
  expand(block, [&](Stmt&& stmt, Block& out) {
    const bool is_control = !blocks_of(stmt).empty();
    const auto needs_flags = [&](const Expr& expr) {
      if (expr.kind() != ExprKind::Load) return false;
      const BufferId root = kernel.root(expr->buffer);
      if (is_control) return kernel.mem(root) != Mem::GM || written_by_pipes.contains(root);
      const auto* instr = stmt.as<Instr>();
      return instr != nullptr && !instr->operands.empty() &&
             share_bytes(kernel, root, kernel.root(instr->operands[0].buffer));
    };
    auto* loop = stmt.as<While>();
    for_each_expr(stmt, [&](Expr& expr) {
      if (!contains(expr, needs_flags)) return;
      const VarId var = kernel.add(Variable{"loaded", expr.dtype(), loop != nullptr, true});
      out.push_back({Let{var, expr}, stmt.loc});
      if (loop != nullptr) loop->body.push_back({Assign{var, expr}, stmt.loc});
      expr = kernel.read(var);
    });
    out.push_back(std::move(stmt));
  });
}

std::vector<Touch> touches_of(const Core& core, const Stmt& stmt, bool is_atomic) {
  const Kernel& kernel = core.kernel;
  const auto* instr = stmt.as<Instr>();
  std::vector<Touch> touches;
  int operand = 0;
  for_each_reference(stmt, [&](const Reference& r) {
    const bool is_operand = instr != nullptr && !r.by_load;
    const BufferId root = kernel.root(r.buffer);
    const bool on_chip = kernel.mem(root) != Mem::GM;
    Touch touch{};
    touch.buffer = root;
    touch.pipe = pipe_of(kernel, stmt, r);
    touch.is_write = r.access != Access::Read;
    touch.commutes = touch.is_write && (on_chip ? touch.pipe == Pipe::M && is_large(core, *instr) : is_atomic);
    if (core.options.strict) touch.loc = stmt.loc;
    touch.bytes = is_operand ? footprint_of(kernel, core.symbolic, *instr, operand++)
                             : footprint_of(kernel, core.symbolic, r.buffer, r.indices[0]);
    // The scalar unit reaches GM through a cache, whose lines hold more than it asked for.
    if (!on_chip && touch.pipe == Pipe::S) touch.bytes = {};
    touch.hull = hull_of(core.symbolic, touch.bytes);
    if (on_chip) {
      const int64_t address = *kernel[root].address;
      touch.version = version_of(core.symbolic, touch.bytes, address);
      touch.bytes.start.constant += address;
      touch.hull = {address + std::max<int64_t>(touch.hull.min, 0),
                    address + std::min(touch.hull.max, kernel.storage_bytes(root) - 1)};
    }
    // A cube core has no flags from the scalar unit: issuing is what orders later work after its accesses.
    if (touch.pipe == Pipe::S && core.kind == CoreKind::Cube) touch.done_for = pipes_of(core.kind);
    touches.push_back(std::move(touch));
  });
  // What a core stores it has made from its loads, so scripts signal from the storing pipe and mean both.
  if (instr != nullptr && instr->op == Op::CrossCoreSetFlag &&
      has_flags(core.kind, Pipe::MTE2, instr->choice<Pipe>(cross::kPipe))) {
    for (const BufferId tensor : core.written_by_others) {
      touches.push_back(
          {{.buffer = tensor, .pipe = instr->choice<Pipe>(cross::kPipe), .is_write = true, .releases = true},
           {0, Footprint::kEndless}});
    }
  }
  return touches;
}

std::vector<Touch> over_all_trips(const Core& core, std::vector<Touch> touches) {
  std::vector<Touch> distinct;
  std::map<Use, size_t> seen;
  for (Touch& touch : touches) {
    touch.bytes = over_all_trips(core.symbolic, std::move(touch.bytes));
    if (touch.version && core.symbolic.varies(touch.version->slot)) touch.version.reset();
    const auto [entry, fresh] = seen.try_emplace(touch, distinct.size());
    if (fresh) {
      distinct.push_back(std::move(touch));
      continue;
    }
    Touch& both = distinct[entry->second];
    both.starts_after = both.starts_after & touch.starts_after;
    both.done_for = both.done_for & touch.done_for;
    intersect(both.tickets.takes, touch.tickets.takes);
    intersect(both.tickets.gives, touch.tickets.gives);
  }
  return distinct;
}

}  // namespace jumar::passes::ordering
