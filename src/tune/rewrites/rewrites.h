/// Changes to a kernel's source that may make it faster. None is trusted: an evaluation must prove each.
#pragma once

#include "tune/rewrites/code.h"

namespace jumar::tune {

struct Proposal {
  std::string title;
  Edits edits;
};
/// The boldest first.
using Proposals = std::vector<Proposal>;

/// Puts one that has them all, called `title`, before the others.
Proposals all_then_each(std::string_view title, Proposals each);

/// Gives queues a second buffer, on every shape for which UB has room.
Proposals double_buffer(const Code& code);
/// Starts a loop's loads a trip early, so that a scalar read in between does not hold them up.
Proposals prefetch_loads(const Code& code);
/// Aligns buffers and parts those that are read together, as far as UB has room.
Proposals spread_over_banks(const Code& code);
/// Drops barriers of all pipes and of all cores, or narrows them to the pipes on either side.
Proposals relax_barriers(const Code& code);
/// Moves fills and loads that are the same on every trip before their loop, also out of the functions that it calls.
Proposals hoist_invariants(const Code& code);
/// Gives each outcome of a condition that a loop cannot change a loop of its own.
Proposals hoist_branches(const Code& code);
/// Turns loops over the elements of local tensors into vector calls.
Proposals vectorise_loops(const Code& code);
/// Turns a loop over neighbouring pieces into one call for each of its calls.
Proposals merge_copies(const Code& code);
/// Replaces two vector calls by one that does the work of both.
Proposals fuse_pairs(const Code& code);
/// Fuses a product with a sum that goes to a third tensor, by leaving the sum in its other operand.
Proposals accumulate_in_place(const Code& code);

struct Rewrite {
  std::string_view name;
  Proposals (*propose)(const Code&);
  std::string_view causes;  ///< Of the bottlenecks that it can ease, with spaces between.
};
std::span<const Rewrite> rewrites();

}  // namespace jumar::tune
