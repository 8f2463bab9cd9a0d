#include "passes/explain/vocabulary.h"

#include <algorithm>
#include <numeric>

#include "support/characters.h"
#include "support/text.h"

namespace jumar::passes::explain {
namespace {

constexpr Phrase kHostWork = {"arguments are bound when the kernel is launched", "参数在启动时绑定"};
constexpr Phrase kIndexWidth = {"the front end gives every index its width", "下标位宽由前端确定"};
constexpr Phrase kCleanUp = {"the lowering passes write simplified code", "各 lowering Pass 直接生成化简后的代码"};
constexpr Phrase kNoBlocks = {"the IR has no blocks to open", "IR 中没有 block 结构"};

constexpr AbsentPass kAbsent[] = {
    {"BindTarget", {"the chip is an option of the compile", "芯片型号是编译选项"}, "simplify"},
    {"HostProcesser", kHostWork, "simplify"},
    {"FrontendLegalize", {"the IR builder makes only legal IR", "IR 构建器只生成合法的 IR"}, "simplify"},
    {"BufferShapeCollector", {"a shape is a field of its buffer", "形状是 buffer 自身的字段"}, "place_buffers"},
    {"AscendLowerOpaqueBlock", kNoBlocks, "flatten"},
    {"LowerNpuirBlock", kNoBlocks, "flatten"},
    {"NarrowDataType", kIndexWidth, "flatten"},
    {"ConfigIndexBitwidth", kIndexWidth, "flatten"},
    {"UnrollLoop", {"loops stay rolled", "循环不展开"}, "flatten"},
    {"RenormalizeSplitPattern", kCleanUp, "flatten"},
    {"RewriteUnsafeSelect", kCleanUp, "flatten"},
    {"HoistIfThenElse", kCleanUp, "flatten"},
};

std::string key_of(std::string_view name) {
  std::string key = lowercase(name);
  std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '-' || c == '`'; });
  constexpr std::string_view kPrefix = "ascend";
  return key.starts_with(kPrefix) ? key.substr(kPrefix.size()) : key;
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < to.size(); ++j) {
      const size_t replaced = diagonal + (letter != to[j] ? 1 : 0);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

}  // namespace

int step_of(const Pass& pass) {
  const auto is_earlier = [&](const Pass& other) { return other.phase == pass.phase && &other <= &pass; };
  return static_cast<int>(std::ranges::count_if(pipeline(), is_earlier));
}

std::string_view name_of(Phase phase) {
  return phase == Phase::LowerAndLegalize ? "LowerAndLegalize" : "OptimizeForTarget";
}

Phrase purpose_of(Phase phase) {
  if (phase == Phase::LowerAndLegalize) {
    return {"turns tiles into legal instructions with the same meaning; buffers still have shapes and no addresses",
            "在保持语义的前提下把 tile 运算变成合法的指令；此时 buffer 仍有形状，尚无地址"};
  }
  return {"fits those instructions to one Ascend chip and makes them fast: offsets, addresses and flags",
          "针对具体的 Ascend 芯片做适配与加速：偏移、地址和同步"};
}

Phrase title_of(Topic topic) {
  switch (topic) {
    case Topic::Tiles: return {"Whole-tile form", "整块 tile 形式"};
    case Topic::Paths: return {"Memories and paths", "存储与通路"};
    case Topic::Pipelining: return {"Software pipelining", "软件流水"};
    case Topic::Cores: return {"Cube and vector cores", "Cube 核与 Vector 核"};
    case Topic::Instructions: return {"Instructions", "指令生成"};
    case Topic::Memory: return {"On-chip memory", "片上内存"};
    case Topic::Synchronisation: break;
  }
  return {"Synchronisation", "同步"};
}

FactNotes notes_on(ir::Fact fact) {
  using enum ir::Fact;
  switch (fact) {
    case Vectorized: return {{"no parallel loop is left", "不再有并行循环"}};
    case Placed: return {{"every buffer has a memory", "每个 buffer 都已确定所在的存储"}, "buffer_scope"};
    case Staged: return {{"elementwise work stays on chip", "逐元素运算都在片上进行"}};
    case Routed: return {{"every copy is along a path of the chip", "每次拷贝都走芯片具备的通路"}, "auto_gm_indices"};
    case Halved:
      return {{"each vector core has its share of the tiles", "两个 Vector 核已分得各自的 tile"},
              "buffers_skip_vid_reduction"};
    case CoresAssigned: return {{"every statement has its kind of core", "每条语句都已归属某种核"}, "resource_scope"};
    case Interleaved:
      return {{"the text is a valid order to run cube and vector code in",
               "文本顺序就是 Cube 与 Vector 代码的合法执行顺序"}};
    case Pooled: return {{"each life of a buffer is a buffer of its own", "buffer 的每段生命期都是独立的 buffer"}};
    case LagsChosen:
      return {{"loops that both kinds of core run have their stages", "两种核共同执行的循环已划分流水级"},
              "stage_loop software_pipeline_stage software_pipeline_order"};
    case Versioned: return {{"buffers have their versions", "buffer 已分配多份"}, "buffer_versions"};
    case Skewed: return {{"each stage of a loop works on a trip of its own", "循环的各流水级各自处理不同的迭代"}};
    case CoresOrdered: return {{"the flags between cores are in place", "核间同步已就位"}};
    case CoresSplit: return {{"each kind of core has a program of its own", "每种核各有一份程序"}};
    case Scoped: return {{"buffers that carry nothing round a loop are marked", "不跨迭代保留数据的 buffer 已标出"}};
    case Padded:
      return {{"buffers have their final shapes and layouts", "buffer 的形状与布局已确定"},
              "buffer_shapess buffer_shapes layout_map"};
    case Lowered: return {{"only instructions are left, and no tile operation", "只剩指令，不再有 tile 运算"}};
    case Flat:
      return {{"every access is one offset, and buffer sizes are final", "每次访问都是一个偏移，buffer 大小已确定"},
              "logic_buffer_shapes"};
    case Addressed:
      return {{"every on-chip buffer has an address and a size", "每个片上 buffer 都有了地址和大小"},
              "address_map size_map"};
    case Synced: return {{"the flags and barriers within each core are in place", "核内的 flag 与 barrier 已就位"}};
    case Numbered: break;
  }
  return {{"every flag has its id", "每个 flag 都有了事件号"}};
}

std::vector<ir::Fact> all_facts() {
  std::vector<ir::Fact> facts;
  for (const Pass& pass : pipeline()) {
    for (const ir::Fact fact : pass.gives) facts.push_back(fact);
  }
  return facts;
}

Passes consumers_of(ir::Fact fact) {
  Passes consumers;
  for (const Pass& pass : pipeline()) {
    if ((pass.needs | pass.uses).contains(fact)) consumers.push_back(&pass);
  }
  return consumers;
}

std::span<const AbsentPass> absent_passes() { return kAbsent; }

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

std::optional<PassName> find_pass(std::string_view name) {
  const std::string key = key_of(name);
  PassName found;
  for (const Pass& pass : pipeline()) {
    if (key_of(pass.name) == key) return PassName{pass.name, {&pass}};
    for (const std::string_view alias : split(pass.upstream)) {
      if (key_of(alias) != key) continue;
      found.name = alias;
      found.passes.push_back(&pass);
    }
  }
  if (!found.passes.empty()) return found;
  for (const AbsentPass& absent : kAbsent) {
    if (key_of(absent.name) != key) continue;
    return PassName{absent.name, {&*std::ranges::find(pipeline(), absent.nearest, &Pass::name)}, &absent};
  }
  return std::nullopt;
}

std::optional<ir::Fact> find_fact(std::string_view name) {
  const std::string key = key_of(name);
  for (const ir::Fact fact : all_facts()) {
    if (key_of(ir::name_of(fact)) == key) return fact;
    for (const std::string_view alias : split(notes_on(fact).upstream)) {
      if (key_of(alias) == key) return fact;
    }
  }
  return std::nullopt;
}

std::optional<Phase> find_phase(std::string_view name) {
  const std::string key = key_of(name);
  for (const Phase phase : {Phase::LowerAndLegalize, Phase::OptimizeForTarget}) {
    const bool is_first = phase == Phase::LowerAndLegalize;
    const std::string number = cat(number_of(phase));
    for (const std::string& spelling :
         {key_of(name_of(phase)), cat("phase", number), cat("stage", number), cat("phase", is_first ? "one" : "two"),
          cat(is_first ? "first" : "second", "phase")}) {
      if (key == spelling) return phase;
    }
  }
  return std::nullopt;
}

std::string_view closest_pass(std::string_view name) {
  constexpr size_t kLongestName = 64;
  const std::string key = key_of(name.substr(0, kLongestName));
  std::string_view best;
  size_t least = key.size() / 4 + 1;
  for (const Pass& pass : pipeline()) {
    std::vector<std::string_view> names = split(pass.upstream);
    names.push_back(pass.name);
    for (const std::string_view known : names) {
      if (const size_t distance = edit_distance(key, key_of(known)); distance < least) {
        least = distance;
        best = known;
      }
    }
  }
  return best;
}

}  // namespace jumar::passes::explain
