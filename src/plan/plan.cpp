#include <algorithm>

#include "plan/source.h"
#include "plan/tiling.h"

namespace jumar::plan {
namespace {

/// What the printed code uses for itself, and no tensor or size may be called.
constexpr const char* kReserved[] = {
    "T",          "tilelang",   "torch",      "dtype",   "itemsize", "blocks",  "cores",   "core",        "cid",
    "vid",        "step",       "task",       "turn",    "i",        "j",       "k",       "row",         "rows",
    "col",        "cols",       "depth",      "terms",   "first",    "updates", "place",   "tasks",       "room",
    "width",      "extent",     "main",       "min",     "max",      "float",   "fitting", "point_bytes", "line_bytes",
    "block_size", "block_rows", "block_cols", "block_m", "block_n",  "block_k", "kernel"};

constexpr const char* kBlockSize = R"(

def block_size(size, most, unit):
    """A multiple of `unit` that covers `size` in equal blocks of at most `most`."""
    if size < 1:
        raise ValueError("this kernel takes no empty tensor")
    if most < size and most >= 512:
        unit = 128  # so that blocks start on lines of the L2 cache
    units = tilelang.cdiv(size, unit)
    even = tilelang.cdiv(units, tilelang.cdiv(units, max(most // unit, 1))) * unit
    # A somewhat smaller block that leaves no tail is quicker.
    return next((block for block in range(even, even * 2 // 3, -unit) if size % block == 0), even)
)";

constexpr const char* kExtent = R"(

def extent(size, start, block):
    """How many elements the block at `start` has. Without a tail, that is a constant."""
    if size <= block or size % block == 0:
        return min(size, block)
    return T.min(block, size - start)
)";

constexpr const char* kPassConfigs = R"(
pass_configs = {
    tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True,
    tilelang.PassConfigKey.TL_ASCEND_MEMORY_PLANNING: True,
}
)";

void write_barrier(Code& code, bool npuir) {
  if (!npuir) return code.line("T.sync_all()");
  const auto on = [&](const char* scope, const char* pipe, const std::vector<const char*>& calls) {
    code.nest(cat("with T.Scope(\"", scope, "\"), T.rs(\"", pipe, "\")"), [&] {
      code.line("T.pipe_barrier(\"PIPE_ALL\")");
      for (const char* call : calls) code.line(call);
    });
  };
  code.line("# Each cube core waits for its vector cores and for the other cube cores, and then releases its own.");
  on("Vector", "PIPE_MTE3", {"T.sync_block_set(0)", "T.sync_block_wait(2)"});
  on("Cube", "PIPE_FIX", {"T.sync_block_wait(0)", "T.block_barrier(1)", "T.sync_block_set(2)"});
}

class KernelWriter {
 public:
  KernelWriter(Schedule& schedule, const Options& options, Sizes& sizes, const Names& names)
      : source_{options, schedule, sizes, names} {}

  Plan write() {
    Code stages;
    write_stages(stages);

    Plan plan{.sizes = source_.sizes.parameters(), .stages = static_cast<int>(source_.schedule.stages.size())};
    std::vector<std::string> parameters;
    std::vector<size_t> positions[3];
    for (const Tensor::Role role : {Tensor::Input, Tensor::Output, Tensor::Workspace}) {
      for (const auto& [id, shape] : source_.declared) {
        const Tensor& tensor = source_.schedule.tensors[id];
        if (tensor.role != role) continue;
        positions[role].push_back(parameters.size());
        parameters.push_back(
            cat(tensor.name, ": T.Tensor(", source_.tuple(shape), ", ", source_.dtype(tensor.type), ')'));
        if (role == Tensor::Input) plan.inputs.push_back({tensor.origin, source_.tuple(shape)});
      }
    }
    plan.takes_dtype = source_.uses_dtype;

    std::vector<std::string> jit = {cat("out_idx=[", join(positions[Tensor::Output], ", "), ']')};
    if (!positions[Tensor::Workspace].empty())
      jit.push_back(cat("workspace_idx=[", join(positions[Tensor::Workspace], ", "), ']'));
    jit.emplace_back(source_.options.npuir ? "target=\"npuir\"" : "pass_configs=pass_configs");
    std::vector<std::string> sizes;
    sizes.reserve(plan.sizes.size() + 1);
    for (const Plan::Size& size : plan.sizes) sizes.push_back(size.name);
    if (plan.takes_dtype) sizes.emplace_back("dtype");

    Code code;
    Source::call(code, "@tilelang.jit", jit, "");
    Source::call(code, "def " + source_.options.name, sizes, ":");
    code.indented([&] { write_builder(code, parameters, stages); });
    plan.tile_level = code.text(Code::Tile);
    plan.block_level = code.text(Code::Block);
    return plan;
  }

 private:
  void write_stages(Code& code) {
    const std::vector<Stage>& stages = source_.schedule.stages;
    constexpr decltype(&vector_writer) kWriters[] = {vector_writer, product_writer, sort_writer, scatter_writer};
    for (size_t k = 0; k < stages.size(); ++k) {
      const Stage& stage = stages[k];
      if (k > 0) code.line("");
      if (k > 0 && stage.level > stages[k - 1].level) {
        write_barrier(code, source_.options.npuir);
        code.line("");
      }
      if (stages.size() > 1) {
        const auto name = [&](const Store& store) { return source_.schedule.tensors[store.tensor].name; };
        const std::string title = cat("# Stage ", k + 1, ": ", join(stage.stores, ", ", name));
        code.line(title);
        source_.builder.line("");
        source_.builder.line(title);
      }
      kWriters[stage.kind](source_, stage, stages.size() > 1 ? cat('_', k + 1) : "")->write(code);
    }
  }

  void write_builder(Code& code, const std::vector<std::string>& parameters, const Code& stages) {
    const std::vector<Stage>& all = source_.schedule.stages;
    const bool uses_vectors =
        std::any_of(all.begin(), all.end(), [](const Stage& s) { return s.kind != Stage::Product; });
    if (source_.uses_itemsize) code.line("itemsize = 4 if dtype == \"float32\" else 2");
    code.append(source_.builder);
    if (all.size() > 1) {
      code.line("");
      Source::call(code, "blocks = max", source_.blocks_wanted, "");
    }
    code.line("blocks = min(", all.size() > 1 ? "blocks" : source_.blocks_wanted[0], ", CORES)");
    if (uses_vectors) code.line("cores = 2 * blocks");
    code.line("");
    code.line("@T.prim_func");
    Source::call(code, "def main", parameters, ":");
    code.indented([&] {
      code.nest("with T.Kernel(blocks, is_npu=True) as (cid, vid)", [&] {
        if (uses_vectors) code.line("core = cid * 2 + vid");
        code.append(stages);
      });
    });
    code.line("");
    code.line("return main");
  }

  Source source_;
};

}  // namespace

Plan plan(const Graph& graph, const Options& options) {
  Schedule schedule = fuse(graph, options.chip->vector_cores);
  Names names;
  for (const char* name : kReserved) names.take(name);
  for (Tensor& tensor : schedule.tensors) tensor.name = names.take(tensor.origin);
  Sizes sizes;
  KernelWriter(schedule, options, sizes, names).write();
  sizes.settle(names);
  return KernelWriter(schedule, options, sizes, names).write();
}

std::string preamble(const std::string& builders, const Options& options) {
  const auto uses = [&](const char* name) { return builders.find(name) != std::string::npos; };
  return cat("CORES = torch.npu.get_device_properties(0).cube_core_num  # each with two vector cores\n",
             uses("UB_BYTES") ? cat("UB_BYTES = ", tile_bytes(*options.chip) / 1024,
                                    " * 1024  # for tiles; the rest is for the compiler's temporaries\n")
                              : "",
             options.npuir ? "" : kPassConfigs, uses("block_size(") ? kBlockSize : "", uses("extent(") ? kExtent : "");
}

}  // namespace jumar::plan
