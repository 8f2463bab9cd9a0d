#include "ir/kernel.h"

#include "support/arithmetic.h"

namespace jumar::ir {

BufferId Kernel::add(Buffer buffer) {
  buffers.push_back(std::move(buffer));
  return static_cast<BufferId>(buffers.size() - 1);
}

VarId Kernel::add(Variable variable) {
  variables.push_back(std::move(variable));
  return static_cast<VarId>(variables.size() - 1);
}

BufferId Kernel::view(BufferId buffer, DType dtype, std::vector<Expr> shape) {
  const BufferId owner = root(buffer);
  for (size_t i = 0; i < buffers.size(); ++i) {
    const auto id = static_cast<BufferId>(i);
    if (root(id) == owner && buffers[i].dtype == dtype && buffers[i].shape == shape) return id;
  }
  Buffer alias = (*this)[owner];
  alias.name = (*this)[buffer].name;
  alias.dtype = dtype;
  alias.shape = std::move(shape);
  alias.view_of = owner;
  alias.address.reset();
  return add(std::move(alias));
}

Region Kernel::whole(BufferId id) const {
  const std::vector<Expr>& shape = (*this)[id].shape;
  return {id, std::vector<Expr>(shape.size(), 0), shape};
}

std::pair<int64_t, int64_t> Kernel::padded_matrix(BufferId id) const {
  const Buffer& buffer = (*this)[id];
  const auto extent = [&](size_t from_end) {
    return from_end <= buffer.shape.size() ? buffer.shape[buffer.shape.size() - from_end].as_int().value() : 1;
  };
  if (buffer.mem != Mem::L0C)
    return {round_up(extent(2), square_side(buffer.dtype)), round_up(extent(1), square_side(buffer.dtype))};
  // A product's columns are those of its right operand.
  return {round_up(extent(2), kFractalRows),
          round_up(extent(1), square_side(is_float(buffer.dtype) ? DType::F16 : DType::I8))};
}

int64_t Kernel::storage_bytes(BufferId id) const {
  const Buffer& buffer = (*this)[root(id)];
  size_t plain_axes = buffer.shape.size();
  int64_t elements = 1;
  if (buffer.mem != Mem::UB) {
    const auto [rows, columns] = padded_matrix(root(id));
    elements = rows * columns;
    plain_axes -= std::min<size_t>(plain_axes, 2);
  }
  for (size_t axis = 0; axis < plain_axes; ++axis) elements *= buffer.shape[axis].as_int().value();
  return round_up(elements * size_of(buffer.dtype), kBlockBytes);
}

DType Kernel::scalar_dtype(const Instr& instr, int field) const {
  const OpSpec& spec = spec_of(instr.op);
  if (spec.fields[field].dtype) return *spec.fields[field].dtype;
  return (*this)[instr.operands[spec.typed_operand()].buffer].dtype;
}

std::optional<Pipe> Kernel::pipe(const Instr& instr) const {
  if (instr.operands.empty()) return Pipe::S;
  return pipe_of(instr.op, mem(instr.operands.front().buffer), mem(instr.operands.back().buffer));
}

std::string_view name_of(BufferRole role) {
  constexpr std::string_view kNames[] = {"input", "output", "workspace", "local", "transient", "scratch"};
  return kNames[static_cast<int>(role)];
}

std::string_view name_of(Dialect dialect) { return dialect == Dialect::AscendC ? "ascendc" : "npuir"; }

std::string_view name_of(Switch option) {
  constexpr std::string_view kNames[] = {"auto_sync",   "reuse_memory",  "auto_split", "auto_cross_sync",
                                         "halve_tiles", "single_buffer", "trim_cores"};
  return kNames[static_cast<int>(option)];
}

std::string_view name_of(Fact fact) {
  constexpr std::string_view kNames[] = {
#define JUMAR_NAME(fact, name) name,
      JUMAR_FACTS(JUMAR_NAME)
#undef JUMAR_NAME
  };
  return kNames[static_cast<int>(fact)];
}

}  // namespace jumar::ir
