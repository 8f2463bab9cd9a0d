/// The passes in order, with what each declares. The compiler runs this list, and `jumar passes` answers from it.
#pragma once

#include <span>

#include "passes/pass.h"

namespace jumar::passes {

std::span<const Pass> pipeline();

/// The pass of the pipeline that gives `fact`.
const Pass& producer_of(ir::Fact fact);

/// The facts for whose sake `first` must run before `second`; none if the two declare nothing about each other.
inline ir::Facts facts_between(const Pass& first, const Pass& second) {
  return (first.gives & (second.needs | second.uses)) | (first.before & second.gives);
}

/// Throws a DiagnosticError that names both passes if `passes` goes against their declarations, starting from `known`.
void check_order(std::span<const Pass> passes, ir::Facts known, const SourceLoc& loc = {});

}  // namespace jumar::passes
