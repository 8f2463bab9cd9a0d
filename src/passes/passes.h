/// Every pass, with what it does and may assume. The order and the declarations are in registry.cpp.
#pragma once

#include "passes/pass.h"

namespace jumar::passes {

/// Folds what the range analysis can decide, drops branches that are never taken and loops that never run.
void simplify(ir::Kernel& kernel, Context& context);

/// Turns parallel loops into one Map per store. An axis along which trips are not independent after all stays a
/// serial loop, so the result is always that of running the trips in order.
void vectorize_parallel(ir::Kernel& kernel, Context& context);

/// Gives a memory to each buffer that has none, from its uses. A buffer that both the cube and the vector unit use
/// lives in UB and is copied to or from a twin on the cube core around each product.
void place_buffers(ir::Kernel& kernel, Context& context);

/// Has tiles in GM that a Map reads or writes pass through UB. Also, in a dialect whose own compiler hides the scalar
/// unit's cache, keeps scalar accesses to GM coherent.
void stage_global_tiles(ir::Kernel& kernel, Context& context);

/// Rewrites copies as moves that the chip has: UB to UB as a Map, and those between cores through a hidden workspace
/// with one slot per block. Refuses the rest.
void route_copies(ir::Kernel& kernel, Context& context);

/// Carries out Switch::HalveTiles: each vector core takes half of the first axis of every UB buffer that is only used
/// row by row. Other buffers stay whole, and both cores compute them.
void halve_tiles(ir::Kernel& kernel, Context& context);

/// Wraps each statement that only one kind of core runs in an OnCore of its own, leaving bindings and mixed control
/// flow to both. The passes up to `split_cores` keep that form.
void assign_cores(ir::Kernel& kernel, Context& context);

/// In the Ascend C dialect the order between cube and vector statements in the text means nothing: a read of a
/// workspace pairs with the other side's write of the same trip, even if that is listed later or in a loop of its own.
/// This fuses such loops and moves such reads down, keeping each side's own order.
void interleave_cores(ir::Kernel& kernel, Context& context);

/// With Switch::AutoSync, makes each life of a buffer, from a write of all of it to the last read of that value, a
/// buffer of its own. A life that lies within one trip of a loop can then be overlapped with the next.
void pool_buffers(ir::Kernel& kernel, Context& context);

/// Keeps both kinds of core busy in the loops that they share. Gives versions to the workspaces that each trip fills
/// afresh, and lets the work that waits for the other kind's answer lag, as far as dependences allow.
void choose_lags(ir::Kernel& kernel, Context& context);

/// Orders cube and vector code where their regions of GM may meet, in both directions: a cross-core set after the
/// earlier access and a wait before the later, unless other flags imply that. Each wait follows its set in the text, so
/// they cannot deadlock, and no core gets so far ahead that a counter overflows.
void sync_cores(ir::Kernel& kernel, Context& context);

/// Makes one program for each kind of core, without the bindings and control flow that only the other needs.
void split_cores(ir::Kernel& kernel, Context& context);

/// Marks buffers that carry no value round the loops that hold all their uses, so that planning can shorten their
/// lives. It has to look at tiles: instructions no longer show that a buffer is overwritten whole.
void find_transients(ir::Kernel& kernel, Context& context);

/// Pads UB rows to whole blocks, unless something depends on the buffer being dense.
void pad_rows(ir::Kernel& kernel, Context& context);

/// Products, and the fills and copies of the cube core's memories, as instructions on fractal layouts.
void lower_cube(ir::Kernel& kernel, Context& context);

/// Copies between GM and UB as bursts: clipped, padded, and staged through scratch where UB rows are not whole blocks.
void lower_copies(ir::Kernel& kernel, Context& context);

/// Reductions as Maps that fold a tile down to one repeat per row, and an instruction that finishes each row.
void lower_reductions(ir::Kernel& kernel, Context& context);

/// Sorts, and comparisons and selections with packed masks.
void lower_sorts_and_masks(ir::Kernel& kernel, Context& context);

/// Maps as vector instructions, widening dtypes that the unit lacks and leaving to scalar loops only what it cannot do.
/// Scalar code that needs the vector unit, such as an exponential, goes the same way.
void lower_maps(ir::Kernel& kernel, Context& context);

/// Replaces indices by element offsets, and drops bindings that nothing reads.
void flatten(ir::Kernel& kernel, Context& context);

/// Gives several versions to buffers that one pipe can fill while another still reads them, for as long as there is
/// room, and to those whose value a lagged stage needs. The lives in a pool take turns in them.
void multi_buffer(ir::Kernel& kernel, Context& context);

/// With Switch::AutoSync, lets all of a loop's work lag one trip behind its loads, where those have a version to spare
/// and the scalar unit would otherwise be late in issuing them.
void prefetch(ir::Kernel& kernel, Context& context);

/// Makes a loop with lagged stages longer by the lag, with each stage under a guard and working on its own trip.
void skew_stages(ir::Kernel& kernel, Context& context);

/// Gives every on-chip buffer an address, or reports what does not fit. Sharing costs synchronisation, so a user's
/// buffers share bytes only when they would not fit otherwise.
void plan_memory(ir::Kernel& kernel, Context& context);

/// Orders the accesses within a core that its pipes could otherwise overlap, round loops and past branches too. With
/// Switch::AutoSync that is all of them. Without it, those that the vendor's compiler orders (V after V, and the scalar
/// unit against the rest) and those that the user cannot see (scratch, and buffers that planning overlaid).
void insert_sync(ir::Kernel& kernel, Context& context);

/// Gives the compiler's flags ids that the script does not use on the same pair of pipes.
void number_flags(ir::Kernel& kernel, Context& context);

}  // namespace jumar::passes
