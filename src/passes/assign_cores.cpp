#include <algorithm>
#include <map>

#include "ir/queries.h"
#include "passes/edits.h"
#include "passes/passes.h"
#include "support/text.h"

namespace jumar::passes {

using namespace ir;

namespace {

using Cores = EnumSet<CoreKind>;
constexpr Cores kBoth = {CoreKind::Cube, CoreKind::Vector};

bool is_binding(const Stmt& stmt) { return stmt.as<Let>() != nullptr || stmt.as<Assign>() != nullptr; }

class Assigner {
 public:
  explicit Assigner(Kernel& kernel) : kernel_(kernel) {
    for_each_stmt(kernel.body, [&](const Stmt& stmt) {
      if (const auto* scope = stmt.as<OnCore>()) {
        has_scopes_ = true;
        in_use_.insert(scope->core);
      }
      in_use_ = in_use_ | owners(stmt);
    });
    if (in_use_.empty()) in_use_.insert(CoreKind::Vector);
    previous_ = in_use_.contains(CoreKind::Vector) ? CoreKind::Vector : CoreKind::Cube;
  }

  void run() {
    const bool needs_both = has_scopes_ || kernel_.switches.contains(Switch::HalveTiles);
    if (kernel_.switches.contains(Switch::TrimCores) && !needs_both) kernel_.vector_cores = 1;
    assign(kernel_.body, std::nullopt);
  }

 private:
  /// The kinds of core that a statement's own buffers and pipes tie it to.
  Cores owners(const Stmt& stmt) const {
    Cores cores;
    for_each_reference(stmt, [&](const Reference& r) {
      if (const std::optional<CoreKind> owner = owner_of(kernel_.mem(r.buffer))) cores.insert(*owner);
    });
    return cores;
  }

  /// The one kind of core that has all the pipes that an instruction names, if there is just one.
  static std::optional<CoreKind> core_of_pipes(const Instr& instr) {
    Pipes named;
    for (int i = 0; i < kMaxFields; ++i) {
      if (spec_of(instr.op).fields[i].choices.data() == kPipeNames) named.insert(instr.choice<Pipe>(i));
    }
    if (named.contains(Pipe::V) || instr.op == Op::SetDeqScale) return CoreKind::Vector;
    if (!(named & (pipes_of(CoreKind::Cube) - pipes_of(CoreKind::Vector))).empty()) return CoreKind::Cube;
    return std::nullopt;
  }

  /// None for a statement that every core runs.
  std::optional<CoreKind> core_of(const Stmt& stmt, std::optional<CoreKind> scope) const {
    const Cores tied = owners(stmt);
    if (tied == kBoth) refuse_mixture(stmt);
    if (!tied.empty()) {
      if (scope && *tied.begin() != *scope && !crosses_cores(stmt)) refuse_scope(stmt, *scope);
      return *tied.begin();
    }
    if (scope) return scope;
    if (stmt.as<Store>() != nullptr) return in_use_.contains(CoreKind::Vector) ? CoreKind::Vector : CoreKind::Cube;
    const auto* instr = stmt.as<Instr>();
    if (instr == nullptr || instr->op == Op::SyncAll || instr->op == Op::CleanDataCache) return std::nullopt;
    if (const std::optional<CoreKind> core = core_of_pipes(*instr)) return core;
    return kernel_.switches.contains(Switch::AutoSplit) && !has_scopes_ ? std::optional(previous_) : std::nullopt;
  }

  /// Whether this is one half of a copy that `route_copies` sent through a workspace.
  bool crosses_cores(const Stmt& stmt) const {
    const Tile* copy = as_tile(stmt, TileKind::Copy);
    return copy != nullptr &&
           std::ranges::any_of(copy->regions, [&](const Region& region) { return kernel_[region.buffer].is_hidden; });
  }

  std::string describe(const Stmt& stmt, CoreKind core) const {
    std::string text;
    for_each_reference(stmt, [&](const Reference& r) {
      const Mem mem = kernel_.mem(r.buffer);
      if (text.empty() && owner_of(mem) == core) text = cat('`', kernel_[r.buffer].name, "` is in ", mem);
    });
    return text;
  }

  [[noreturn]] void refuse_mixture(const Stmt& stmt) const {
    fail(Code::IllegalPath, stmt.loc,
         cat("no core can run this statement: ", describe(stmt, CoreKind::Cube), " on the cube core, and ",
             describe(stmt, CoreKind::Vector), " on a vector core"),
         "copy one of them to the other side first; the two kinds of core exchange data only through GM");
  }

  [[noreturn]] void refuse_scope(const Stmt& stmt, CoreKind scope) const {
    const CoreKind owner = scope == CoreKind::Cube ? CoreKind::Vector : CoreKind::Cube;
    const bool ascend_c = kernel_.dialect == Dialect::AscendC;
    const char* name = owner == CoreKind::Cube ? (ascend_c ? "C" : "Cube") : (ascend_c ? "V" : "Vector");
    fail(Code::IllegalPath, stmt.loc,
         cat(describe(stmt, owner), ", which the ", scope, " core of this scope does not have"),
         cat("move the statement into `with T.Scope(\"", name, "\")`"));
  }

  /// Undoes the wrapping inside a statement that one kind of core runs as a whole.
  static void unwrap(Block& block) {
    expand(block, [](Stmt&& stmt, Block& out) {
      out.push_back(std::move(stmt.as<OnCore>() != nullptr ? stmt.as<OnCore>()->body.front() : stmt));
    });
  }

  /// Returns the kinds of core that have work in the block. Assignments count for both, as either may need them.
  Cores assign(Block& block, std::optional<CoreKind> scope) {
    Cores busy;
    Block out;
    for (Stmt& stmt : block) {
      if (auto* inner = stmt.as<OnCore>()) {
        busy = busy | assign(inner->body, inner->core);
        append(out, std::move(inner->body));
        continue;
      }
      if (stmt.as<Let>() != nullptr) {
        out.push_back(std::move(stmt));
        continue;
      }
      const std::vector<Block*> bodies = blocks_of(stmt);
      Cores cores;
      for (Block* body : bodies) cores = cores | assign(*body, scope);
      if (bodies.empty() || cores.empty()) {
        const std::optional<CoreKind> core = is_binding(stmt) ? scope : core_of(stmt, scope);
        cores = core ? Cores{*core} : in_use_;
      }
      busy = busy | cores;
      if (cores == kBoth) {
        out.push_back(std::move(stmt));
        continue;
      }
      for (Block* body : bodies) unwrap(*body);
      previous_ = *cores.begin();
      const SourceLoc loc = stmt.loc;
      out.push_back({OnCore{previous_, {std::move(stmt)}}, loc});
    }
    block = std::move(out);
    return busy;
  }

  Kernel& kernel_;
  bool has_scopes_ = false;
  Cores in_use_;
  CoreKind previous_;
};

}  // namespace

void assign_cores(Kernel& kernel, Context& /*context*/) { Assigner(kernel).run(); }

}  // namespace jumar::passes
