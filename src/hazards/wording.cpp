#include "hazards/wording.h"

#include <cctype>

#include "support/text.h"

namespace jumar::hazards {
namespace {

using device::Language;

std::string lower(Pipe pipe) {
  std::string name(name_of(pipe));
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return name;
}

std::string_view pipe_name(int64_t field) { return field >= 0 && field <= kPipeCount ? kPipeNames[field] : "?"; }

std::string in_stream(std::string_view call, Pipe pipe) {
  return cat('`', call, "` under `T.rs(\"PIPE_", pipe, "\")`");
}

}  // namespace

std::string core_name(const device::LaunchView& launch, const device::CoreId& core) {
  const bool numbered = core.kind == CoreKind::Vector && launch.shape.vectors > 1;
  return cat(numbered ? cat("vector core ", core.subblock) : cat("the ", core.kind, " core"),
             launch.blocks > 1 ? cat(" of block ", core.block) : "");
}

std::string when(const device::SiteInfo& info, const Trips& trips) {
  std::string text;
  for (size_t i = 0; i < std::min(info.loop_names.size(), trips.size()); ++i) {
    text += cat(i == 0 ? " when " : ", ", info.loop_names[i], " = ", trips[i]);
  }
  return text;
}

std::string line_of(const SourceLoc& loc, const SourceLoc& seen_from) {
  if (!loc.known()) return "an unknown line";
  return cat("line ", loc.line, loc.file == seen_from.file ? "" : cat(" of ", loc.file));
}

std::string buffer_name(const device::LaunchView& launch, const device::SiteInfo& info, int operand, Mem mem,
                        uint64_t address) {
  if (!info.operand_names[operand].empty()) return cat('`', info.operand_names[operand], '`');
  const int tensor = mem == Mem::GM ? launch.gm.tensor_near(address) : -1;
  return tensor >= 0 ? cat('`', launch.gm.tensors()[tensor].name, '`') : cat("a buffer in ", mem);
}

std::string byte_range(const device::LaunchView& launch, Mem mem, uint64_t begin, uint64_t end) {
  const int tensor = mem == Mem::GM ? launch.gm.tensor_near(begin) : -1;
  const uint64_t origin = tensor >= 0 ? launch.gm.tensor_addresses()[tensor] : 0;
  const std::string range =
      cat("bytes [", static_cast<int64_t>(begin - origin), ", ", static_cast<int64_t>(end - origin), ')');
  return tensor >= 0 ? cat(range, " of `", launch.gm.tensors()[tensor].name, '`') : cat(mem, ' ', range);
}

std::string flag_name(const Instruction& instruction) {
  const auto& fields = instruction.fields;
  return cat(pipe_name(fields[flag::kFrom]), " -> ", pipe_name(fields[flag::kTo]), " flag ", fields[flag::kId]);
}

std::string Spelling::set_flag(Pipe from, Pipe to, std::string_view id) const {
  if (language_ == Language::AscendC) return cat("`SetFlag<HardEvent::", from, '_', to, ">(", id, ")`");
  if (language_ == Language::TileLangNpuir) return in_stream(cat("T.set_flag(\"PIPE_", to, "\", ", id, ')'), from);
  return cat("`T.set_flag(\"", lower(from), "\", \"", lower(to), "\", ", id, ")`");
}

std::string Spelling::wait_flag(Pipe from, Pipe to, std::string_view id) const {
  if (language_ == Language::AscendC) return cat("`WaitFlag<HardEvent::", from, '_', to, ">(", id, ")`");
  if (language_ == Language::TileLangNpuir) return in_stream(cat("T.wait_flag(\"PIPE_", from, "\", ", id, ')'), to);
  return cat("`T.wait_flag(\"", lower(from), "\", \"", lower(to), "\", ", id, ")`");
}

std::string Spelling::barrier(Pipe pipe) const {
  if (language_ == Language::AscendC) return cat("`PipeBarrier<PIPE_", pipe, ">()`");
  if (language_ == Language::TileLangNpuir) return cat("`T.pipe_barrier(\"PIPE_", pipe, "\")`");
  return pipe == Pipe::All ? "`T.barrier_all()`" : cat("`T.pipe_barrier(\"", lower(pipe), "\")`");
}

std::string Spelling::cross_set(Pipe pipe, CrossCoreMode mode, std::string_view id) const {
  const int number = static_cast<int>(mode);
  if (language_ == Language::AscendC) return cat("`CrossCoreSetFlag<", number, ", PIPE_", pipe, ">(", id, ")`");
  if (language_ == Language::TileLangNpuir) return in_stream(cat("T.sync_block_set(", id, ')'), pipe);
  return cat("`T.set_cross_flag(\"", pipe, "\", ", id, mode == CrossCoreMode::Block ? "" : cat(", mode=", number),
             ")`");
}

std::string Spelling::cross_wait(std::string_view id) const {
  if (language_ == Language::AscendC) return cat("`CrossCoreWaitFlag(", id, ")`");
  return cat(language_ == Language::TileLangNpuir ? "`T.sync_block_wait(" : "`T.wait_cross_flag(", id, ")`");
}

std::string Spelling::sync_all() const {
  if (language_ == Language::AscendC) return "`SyncAll()`";
  return language_ == Language::TileLangNpuir ? "`T.block_barrier(id)`" : "`T.sync_all()`";
}

}  // namespace jumar::hazards
