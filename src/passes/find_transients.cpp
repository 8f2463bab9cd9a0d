#include <algorithm>

#include "passes/analysis/coverage.h"
#include "passes/analysis/uses.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// Whether the innermost block that holds all uses starts by giving the buffer a value that owes nothing to the past.
bool is_transient(const Coverage& coverage, const Block& block) {
  const auto touching = [&](const Stmt& stmt) { return coverage.touches(stmt); };
  const auto first = std::ranges::find_if(block, touching);
  if (first == block.end()) return false;
  if (std::none_of(first + 1, block.end(), touching)) {
    std::vector<const Block*> inner = blocks_of(*first);
    std::erase_if(inner, [&](const Block* body) { return std::ranges::none_of(*body, touching); });
    if (inner.size() == 1) return is_transient(coverage, *inner.front());
  }
  return coverage.overwrites(*first);
}

}  // namespace

void find_transients(Kernel& kernel, Context& /*context*/) {
  const Bounds bounds(kernel);
  for (size_t i = 0; i < kernel.buffers.size(); ++i) {
    Buffer& buffer = kernel.buffers[i];
    if (buffer.role != BufferRole::Local || buffer.view_of) continue;
    if (is_transient({kernel, bounds, static_cast<BufferId>(i), Leeway::TailsAndSlices}, kernel.body))
      buffer.role = BufferRole::Transient;
  }
  for (Buffer& buffer : kernel.buffers) {
    if (buffer.view_of) buffer.role = kernel[*buffer.view_of].role;
  }
}

}  // namespace jumar::passes
