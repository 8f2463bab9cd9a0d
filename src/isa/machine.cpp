#include "isa/machine.h"

#include "support/characters.h"

namespace jumar {
namespace {

template <typename Enum>
std::optional<Enum> parse_enum(std::string_view name, int count) {
  for (int i = 0; i < count; ++i) {
    if (lowercase(name_of(static_cast<Enum>(i))) == lowercase(name)) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace

std::string_view name_of(CoreKind kind) { return kind == CoreKind::Cube ? "cube" : "vector"; }

std::string_view name_of(Mem mem) {
  constexpr std::string_view kNames[kMemCount] = {"GM", "UB", "L1", "L0A", "L0B", "L0C", "BT", "FB", "VR"};
  return kNames[static_cast<int>(mem)];
}

std::string_view name_of(Pipe pipe) { return kPipeNames[static_cast<int>(pipe)]; }

std::optional<Mem> parse_mem(std::string_view name) { return parse_enum<Mem>(name, kMemCount); }

std::optional<Pipe> parse_pipe(std::string_view name) {
  constexpr std::string_view kPrefix = "pipe_";
  if (lowercase(name).starts_with(kPrefix)) name.remove_prefix(kPrefix.size());
  return parse_enum<Pipe>(name, kPipeCount + 1);
}

bool has_flags(CoreKind kind, Pipe from, Pipe to) {
  const Pipes pair{from, to};
  if (from == to || !(pair - pipes_of(kind)).empty()) return false;
  return kind == CoreKind::Vector || (!pair.contains(Pipe::S) && pair != Pipes{Pipe::M, Pipe::MTE3});
}

std::optional<Pipe> transfer_pipe(Mem from, Mem to) {
  const bool to_operand = to == Mem::L0A || to == Mem::L0B;
  if (from == Mem::GM && (to == Mem::UB || to == Mem::L1 || to_operand)) return Pipe::MTE2;
  if ((Mems{from, to} - Mems{Mem::VR}) == Mems{Mem::UB}) return Pipe::V;
  if ((from == Mem::UB || from == Mem::L1) && to == Mem::GM) return Pipe::MTE3;
  if (from == Mem::L1 && (to_operand || to == Mem::BT)) return Pipe::MTE1;
  if (from == Mem::L1 && to == Mem::FB) return Pipe::FIX;
  if (from == Mem::L0C && (to == Mem::GM || to == Mem::L1)) return Pipe::FIX;
  return std::nullopt;
}

}  // namespace jumar
