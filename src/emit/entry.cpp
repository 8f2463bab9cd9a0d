#include "emit/entry.h"

#include "emit/expressions.h"
#include "ir/walk.h"
#include "support/text.h"

namespace jumar::emit {

const ir::Block* code_for(const ir::Kernel& kernel, CoreKind core) {
  for (const ir::Stmt& stmt : kernel.body) {
    if (const auto* side = stmt.as<ir::OnCore>(); side != nullptr && side->core == core) return &side->body;
  }
  return nullptr;
}

Entry entry_of(const ir::Kernel& kernel) {
  // Flags between cores work only in a MIX task, and those within a block only where the chip has paired its cores.
  bool between_cores = false;
  bool within_block = false;
  ir::for_each_stmt(kernel.body, [&](const ir::Stmt& stmt) {
    const auto* instr = stmt.as<ir::Instr>();
    if (instr == nullptr) return;
    const bool sets = instr->op == Op::CrossCoreSetFlag;
    between_cores = between_cores || sets || instr->op == Op::CrossCoreWaitFlag || instr->op == Op::SyncAll;
    within_block = within_block || (sets && instr->choice<CrossCoreMode>(cross::kMode) != CrossCoreMode::SameKind);
  });

  const bool cube = code_for(kernel, CoreKind::Cube) != nullptr;
  const int vectors = kernel.body.empty() ? 1 : kernel.vector_cores;
  Entry entry{.name = identifier(kernel.name),
              .cube = cube,
              .vectors = vectors,
              .mixed = vectors > 0 && (cube || within_block)};
  if (!entry.name.ends_with("_kernel")) entry.name += "_kernel";
  if (entry.mixed) {
    entry.task_type = vectors == 2 ? "KERNEL_TYPE_MIX_AIC_1_2" : "KERNEL_TYPE_MIX_AIC_1_1";
  } else if (cube) {
    entry.task_type = between_cores ? "KERNEL_TYPE_MIX_AIC_1_0" : "KERNEL_TYPE_AIC_ONLY";
  } else {
    entry.task_type = between_cores ? "KERNEL_TYPE_MIX_AIV_1_0" : "KERNEL_TYPE_AIV_ONLY";
    entry.launched_per_block = vectors;
  }
  return entry;
}

std::vector<Parameter> bind_parameters(const ir::Kernel& kernel, Names& names, std::string_view tensor_suffix) {
  std::vector<ir::Param> params = kernel.params;
  params.insert(params.end(), kernel.symbols.begin(), kernel.symbols.end());
  std::vector<Parameter> parameters;
  for (const ir::Param& param : params) {
    const auto* buffer = std::get_if<ir::BufferId>(&param);
    parameters.push_back({param, buffer != nullptr ? names.take(cat(kernel[*buffer].name, tensor_suffix))
                                                   : names.bind(std::get<ir::VarId>(param))});
  }
  return parameters;
}

std::vector<std::string> declare(const ir::Kernel& kernel, const std::vector<Parameter>& parameters,
                                 std::string_view tensor_type) {
  std::vector<std::string> declarations;
  for (const Parameter& parameter : parameters) {
    const auto* var = std::get_if<ir::VarId>(&parameter.param);
    declarations.push_back(cat(var != nullptr ? scalar_type(kernel[*var].dtype) : tensor_type, ' ', parameter.name));
  }
  return declarations;
}

std::vector<std::string> wrap(std::string_view head, const std::vector<std::string>& items, std::string_view tail,
                              size_t indent) {
  constexpr size_t kColumns = 120;
  constexpr size_t kDeepestAlignment = 24;
  const std::string margin(head.size() < kDeepestAlignment ? head.size() + 1 : 4, ' ');
  std::vector<std::string> lines = {cat(head, '(')};
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) {
      const size_t ending = i + 1 < items.size() ? 1 : 1 + tail.size();
      const bool fits = indent + lines.back().size() + 2 + items[i].size() + ending <= kColumns;
      lines.back() += fits ? ", " : ",";
      if (!fits) lines.push_back(margin);
    }
    lines.back() += items[i];
  }
  lines.back() += cat(')', tail);
  return lines;
}

}  // namespace jumar::emit
