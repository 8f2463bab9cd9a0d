#include "tune/rewrites/rewrites.h"

#include "support/text.h"

namespace jumar::tune {

Proposals all_then_each(std::string_view title, Proposals each) {
  if (each.size() < 2) return each;
  Proposal all{.title = cat(title, ", in ", each.size(), " places")};
  for (const Proposal& one : each) all.edits.merge(one.edits);
  each.insert(each.begin(), std::move(all));
  return each;
}

std::span<const Rewrite> rewrites() {
  // Those that remove work come first, and the layout of UB last, since it depends on all the others.
  static constexpr Rewrite kRewrites[] = {
      {"vectorise-loops", vectorise_loops, "scalar branches"},
      {"hoist-branches", hoist_branches, "scalar branches"},
      {"merge-copies", merge_copies, "small-transfers strided-transfers unused-ub scalar"},
      {"hoist-invariants", hoist_invariants, "repeated-copies bandwidth small-transfers vector unused-ub"},
      {"fuse-pairs", fuse_pairs, "vector bank-conflicts unused-ub"},
      {"accumulate-in-place", accumulate_in_place, "vector bank-conflicts unused-ub"},
      {"relax-barriers", relax_barriers, "barriers serial-pipes cross-core-waits"},
      {"double-buffer", double_buffer, "serial-pipes barriers bandwidth small-transfers unused-ub bank-conflicts"},
      {"prefetch-loads", prefetch_loads, "serial-pipes unused-ub"},
      {"spread-over-banks", spread_over_banks, "bank-conflicts"},
  };
  return kRewrites;
}

}  // namespace jumar::tune
