#include "passes/analysis/uses.h"
#include "passes/edits.h"
#include "passes/passes.h"
#include "support/text.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// The code that one kind of core runs; empty if it has no work of its own.
Block program_of(const Kernel& kernel, CoreKind core) {
  Block body = kernel.body;
  bool has_work = false;
  expand(body, [&](Stmt&& stmt, Block& out) {
    auto* side = stmt.as<OnCore>();
    if (side == nullptr) {
      out.push_back(std::move(stmt));
    } else if (side->core == core) {
      has_work = true;
      append(out, std::move(side->body));
    }
  });
  if (!has_work) return {};
  if (core == CoreKind::Cube) substitute(body, kernel.subblock_var, 0);
  remove_dead_code(body);
  return body;
}

void check_scalar_reads(const Kernel& kernel, const Block& body, CoreKind core) {
  for_each_reference_in(body, [&](const Stmt& stmt, const Reference& r) {
    const Mem mem = kernel.mem(r.buffer);
    const bool by_scalar_unit = r.by_load || stmt.as<Store>() != nullptr;
    if (!by_scalar_unit || mem == Mem::GM || (mem == Mem::UB && core == CoreKind::Vector)) return;
    fail(Code::IllegalPath, stmt.loc,
         mem == Mem::UB
             ? cat("the cube core needs this value of `", kernel[r.buffer].name, "`, which is in a vector core's UB")
             : cat("single elements of `", kernel[r.buffer].name, "` cannot be reached: it is in ", mem),
         mem == Mem::UB ? "read the value from GM, which both kinds of core can" : "copy the buffer to GM or UB first");
  });
}

}  // namespace

void split_cores(Kernel& kernel, Context& /*context*/) {
  Block programs;
  bool has_vector_code = false;
  for (const CoreKind core : {CoreKind::Cube, CoreKind::Vector}) {
    Block body = program_of(kernel, core);
    check_scalar_reads(kernel, body, core);
    // A block needs some core, even to do nothing.
    if (body.empty() && (core == CoreKind::Cube || !programs.empty())) continue;
    has_vector_code = core == CoreKind::Vector;
    programs.push_back({OnCore{core, std::move(body)}, kernel.loc});
  }
  kernel.body = std::move(programs);
  if (!has_vector_code) kernel.vector_cores = 0;
}

}  // namespace jumar::passes
