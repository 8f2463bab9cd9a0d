#include "ir/stmt.h"

namespace jumar::ir {
namespace {

constexpr std::string_view kLoopNames[] = {"for", "parallel", "pipelined"};
constexpr std::string_view kFlagNames[] = {"clip", "relu", "transpose", "transpose_b", "atomic", "accumulate"};
constexpr std::string_view kTileNames[] = {
#define JUMAR_NAME(kind, name) name,
    JUMAR_TILE_KINDS(JUMAR_NAME)
#undef JUMAR_NAME
};

template <typename Enum>
std::optional<Enum> find_name(std::span<const std::string_view> names, std::string_view name) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace

Expr Instr::field(int index) const {
  return fields[index].defined() ? fields[index] : Expr(spec_of(op).fields[index].fallback);
}

std::vector<Expr> Region::shape() const {
  std::vector<Expr> defined = extents;
  std::erase_if(defined, [](const Expr& extent) { return !extent.defined(); });
  return defined;
}

std::string_view name_of(LoopKind kind) { return kLoopNames[static_cast<int>(kind)]; }
std::string_view name_of(TileKind kind) { return kTileNames[static_cast<int>(kind)]; }
std::string_view name_of(TileFlag flag) { return kFlagNames[static_cast<int>(flag)]; }
std::optional<TileKind> parse_tile_kind(std::string_view name) { return find_name<TileKind>(kTileNames, name); }
std::optional<TileFlag> parse_tile_flag(std::string_view name) { return find_name<TileFlag>(kFlagNames, name); }

}  // namespace jumar::ir
