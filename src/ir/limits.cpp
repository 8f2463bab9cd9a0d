#include "ir/limits.h"

#include "ir/walk.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace jumar::ir {
namespace {

void measure(const Block& body, size_t depth, int64_t& count) {
  for (const Stmt& stmt : body) {
    check_nesting(depth, stmt.loc);
    check_statements(++count, stmt.loc);
    for (const Block* inner : blocks_of(stmt)) measure(*inner, depth + 1, count);
  }
}

}  // namespace

void check_nesting(size_t depth, SourceLoc loc) {
  if (depth <= kMaxNesting) return;
  fail(Code::NotImplemented, loc, cat("loops and branches are nested more than ", kMaxNesting, " deep here"),
       "merge loops, or replace a chain of branches with a loop over a table; each early exit nests what follows it");
}

void check_statements(int64_t count, SourceLoc loc) {
  if (count <= kMaxStatements) return;
  fail(Code::NotImplemented, loc, cat("this kernel has more than ", with_commas(kMaxStatements), " statements"),
       "loop on the device, with `range`, instead of writing each trip out; or split the kernel");
}

void check_size(const Block& body) {
  int64_t count = 0;
  measure(body, 0, count);
}

}  // namespace jumar::ir
