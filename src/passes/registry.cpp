#include "passes/registry.h"

#include <algorithm>

#include "passes/passes.h"
#include "support/check.h"

namespace jumar::passes {
namespace {

using enum ir::Fact;
using enum Phase;
using enum Topic;

#define JUMAR_PASS(function) .name = #function, .run = function

// clang-format off
constexpr Pass kPipeline[] = {
  {JUMAR_PASS(simplify), .phase = LowerAndLegalize, .topic = Tiles,
   .summary = {"folds index arithmetic and dead branches", "化简下标运算，删除不会执行的分支"},
   .upstream = "Simplify RemoveNoOp"},
  {JUMAR_PASS(vectorize_parallel), .phase = LowerAndLegalize, .topic = Tiles,
   .summary = {"turns parallel loops into whole-tile maps", "把并行循环变成整块 tile 的逐元素运算"},
   .gives = {Vectorized}, .upstream = "AscendLowerParallelToVector NpuLoopVectorize"},
  {JUMAR_PASS(place_buffers), .phase = LowerAndLegalize, .topic = Paths,
   .summary = {"chooses a memory for each buffer", "为每个 buffer 选定所在的存储"},
   .needs = {Vectorized}, .gives = {Placed}, .upstream = "AscendInferBufferScope"},
  {JUMAR_PASS(stage_global_tiles), .phase = LowerAndLegalize, .topic = Paths,
   .summary = {"brings tiles that maps touch in GM through UB", "让直接读写 GM 的逐元素运算经由 UB"},
   .needs = {Placed}, .gives = {Staged}},
  {JUMAR_PASS(route_copies), .phase = LowerAndLegalize, .topic = Paths,
   .summary = {"sends copies along paths that the chip has", "把拷贝改写到芯片具备的通路上"},
   .needs = {Staged}, .uses = {Placed}, .gives = {Routed}, .upstream = "AscendWorkspaceReduction"},
  {JUMAR_PASS(halve_tiles), .phase = LowerAndLegalize, .topic = Cores,
   .summary = {"shares tiles between the two vector cores", "把 tile 对半分给两个 Vector 核"},
   .needs = {Routed}, .gives = {Halved}, .upstream = "AscendVidReduction"},
  {JUMAR_PASS(assign_cores), .phase = LowerAndLegalize, .topic = Cores,
   .summary = {"gives each statement to the cube or the vector cores", "把每条语句分给 Cube 核或 Vector 核"},
   .needs = {Halved}, .uses = {Placed}, .gives = {CoresAssigned}, .upstream = "CombineCV"},
  {JUMAR_PASS(interleave_cores), .phase = LowerAndLegalize, .topic = Cores,
   .summary = {"pairs each read of a workspace with the other core's write", "把对 workspace 的每次读取与另一种核的写入配对"},
   .needs = {CoresAssigned}, .before = {CoresOrdered}, .gives = {Interleaved}, .upstream = "CombineCV"},
  {JUMAR_PASS(pool_buffers), .phase = LowerAndLegalize, .topic = Pipelining,
   .summary = {"makes each life of a buffer a buffer of its own", "把 buffer 的每段生命期拆成独立的 buffer"},
   .needs = {Placed}, .uses = {Interleaved}, .before = {Scoped}, .gives = {Pooled}, .upstream = "PipelinePlanning"},
  {JUMAR_PASS(choose_lags), .phase = LowerAndLegalize, .topic = Pipelining,
   .summary = {"cuts loops of both kinds of core into stages, and versions their workspaces", "把跨核循环切分成流水级，并为 workspace 分配多份"},
   .needs = {CoresAssigned}, .uses = {Interleaved, Pooled}, .before = {CoresOrdered}, .gives = {LagsChosen}, .upstream = "CrossCorePipeline"},
  {JUMAR_PASS(sync_cores), .phase = LowerAndLegalize, .topic = Cores,
   .summary = {"places flags between cube and vector cores", "在 Cube 核与 Vector 核之间插入核间同步"},
   .needs = {CoresAssigned}, .uses = {Placed, Interleaved, LagsChosen}, .gives = {CoresOrdered}, .upstream = "CombineCV"},
  {JUMAR_PASS(split_cores), .phase = LowerAndLegalize, .topic = Cores,
   .summary = {"makes one program for each kind of core", "为每种核各生成一份程序"},
   .needs = {CoresOrdered}, .gives = {CoresSplit}, .upstream = "CombineCV"},
  {JUMAR_PASS(find_transients), .phase = LowerAndLegalize, .topic = Memory,
   .summary = {"finds buffers that start afresh on every trip", "找出每次迭代都重新写入的 buffer"},
   .needs = {CoresSplit}, .before = {Lowered}, .gives = {Scoped}, .upstream = "PlanAndUpdateBufferAllocationLocation"},
  {JUMAR_PASS(pad_rows), .phase = LowerAndLegalize, .topic = Memory,
   .summary = {"pads UB rows to whole blocks", "把 UB 的每一行补齐到 32 字节"},
   .needs = {Scoped}, .gives = {Padded}, .upstream = "LayoutInference CollectBufferShapes"},
  {JUMAR_PASS(lower_cube), .phase = LowerAndLegalize, .topic = Instructions,
   .summary = {"lowers products and fractal moves", "把矩阵乘与分形搬运降为指令"},
   .needs = {Padded}, .before = {Lowered}, .upstream = "LowerTileOp"},
  {JUMAR_PASS(lower_copies), .phase = LowerAndLegalize, .topic = Instructions,
   .summary = {"lowers copies between GM and UB, tails included", "把 GM 与 UB 之间的拷贝降为指令，并处理尾块"},
   .needs = {Padded}, .before = {Lowered}, .upstream = "LowerTileOp LegalizeSafeMemoryAccess"},
  {JUMAR_PASS(lower_reductions), .phase = LowerAndLegalize, .topic = Instructions,
   .summary = {"lowers reductions", "把归约降为指令"},
   .needs = {Padded}, .before = {Lowered}, .upstream = "LowerTileOp InjectTmpBuffer"},
  {JUMAR_PASS(lower_sorts_and_masks), .phase = LowerAndLegalize, .topic = Instructions,
   .summary = {"lowers sorts and packed masks", "把排序与位掩码运算降为指令"},
   .needs = {Padded}, .before = {Lowered}, .upstream = "LowerTileOp"},
  {JUMAR_PASS(lower_maps), .phase = LowerAndLegalize, .topic = Instructions,
   .summary = {"lowers elementwise work to vector instructions", "把逐元素运算降为 Vector 指令"},
   .needs = {Padded}, .gives = {Lowered}, .upstream = "LegalizeVectorizedLoop VectorizeLoop LegalizeNpuirBF16"},

  {JUMAR_PASS(flatten), .phase = OptimizeForTarget, .topic = Memory,
   .summary = {"turns indices into offsets, which settles each buffer's storage", "把多维下标变成偏移，各 buffer 的存储就此确定"},
   .needs = {Lowered}, .uses = {Padded}, .gives = {Flat}, .upstream = "Flatten2DBuffer FlattenBuffer AscendStorageRewrite"},
  {JUMAR_PASS(multi_buffer), .phase = OptimizeForTarget, .topic = Pipelining,
   .summary = {"gives buffers several versions, so that pipes overlap", "为 buffer 分配多份，使各流水线并行"},
   .needs = {CoresSplit, Flat}, .uses = {Pooled, LagsChosen}, .before = {Addressed}, .gives = {Versioned}, .upstream = "PipelinePlanning InjectSoftwarePipeline"},
  {JUMAR_PASS(prefetch), .phase = OptimizeForTarget, .topic = Pipelining,
   .summary = {"starts a loop's loads one trip early", "把循环里的搬入提前一次迭代发出"},
   .needs = {Versioned}, .before = {Skewed, Addressed}, .upstream = "PipelinePlanning"},
  {JUMAR_PASS(skew_stages), .phase = OptimizeForTarget, .topic = Pipelining,
   .summary = {"runs each stage of a loop on a trip of its own", "让循环的各流水级处理不同的迭代"},
   .needs = {Versioned}, .uses = {LagsChosen, CoresOrdered}, .before = {Addressed}, .gives = {Skewed}, .upstream = "InjectSoftwarePipeline"},
  {JUMAR_PASS(plan_memory), .phase = OptimizeForTarget, .topic = Memory,
   .summary = {"gives buffers addresses and checks capacity", "为 buffer 分配地址并检查容量"},
   .needs = {CoresSplit, Flat}, .uses = {Placed, Scoped, Padded, Versioned, Skewed}, .gives = {Addressed}, .upstream = "AscendMemoryPlanning"},
  {JUMAR_PASS(insert_sync), .phase = OptimizeForTarget, .topic = Synchronisation,
   .summary = {"places flags and barriers within each core", "在每个核内插入 flag 与 barrier"},
   .needs = {CoresSplit, Addressed}, .gives = {Synced}, .upstream = "AscendSyncInsert"},
  {JUMAR_PASS(number_flags), .phase = OptimizeForTarget, .topic = Synchronisation,
   .summary = {"chooses ids for the compiler's flags", "为编译器插入的 flag 分配事件号"},
   .needs = {Synced}, .gives = {Numbered}},
};
// clang-format on

#undef JUMAR_PASS

}  // namespace

std::span<const Pass> pipeline() { return kPipeline; }

const Pass& producer_of(ir::Fact fact) {
  const Pass* found = std::ranges::find_if(kPipeline, [&](const Pass& pass) { return pass.gives.contains(fact); });
  JUMAR_CHECK(found != std::end(kPipeline));
  return *found;
}

void check_order(std::span<const Pass> passes, ir::Facts known, const SourceLoc& loc) {
  for (size_t i = 0; i < passes.size(); ++i) {
    const Pass& pass = passes[i];
    for (const Pass& later : passes.subspan(i + 1)) {
      const ir::Facts owed = facts_between(later, pass) - known;
      if (owed.empty()) continue;
      const ir::Fact fact = *owed.begin();
      fail(Code::InvalidKernel, loc,
           cat("the pass `", pass.name, "` is ordered before `", later.name, "`, but ",
               later.gives.contains(fact) ? cat("relies on `", fact, "`, which that gives")
                                          : cat("gives `", fact, "`, after which that cannot work")),
           cat("run `", later.name, "` first"));
    }
    if (const ir::Facts missing = pass.needs - known; !missing.empty()) {
      const std::string_view producer = producer_of(*missing.begin()).name;
      fail(Code::InvalidKernel, loc,
           cat("the pass `", pass.name, "` needs `", *missing.begin(), "`, which `", producer, "` has not given"),
           cat("run `", producer, "` first"));
    }
    known = known | pass.gives;
  }
}

}  // namespace jumar::passes
