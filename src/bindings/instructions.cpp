/// The instruction table as data, and one instruction at a time: for the tests and the generated reference.
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "device/semantics/semantics.h"
#include "device/semantics/simd/kernels.h"
#include "support/text.h"

namespace jumar::bindings {
namespace {

using Bytes = nb::ndarray<uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
/// Memory, dtype and address.
using OperandArgument = std::tuple<std::string, std::string, uint64_t>;

template <typename T>
T known(std::optional<T> parsed, std::string_view name) {
  if (!parsed) throw nb::value_error(cat("unknown name `", name, "`").c_str());
  return *parsed;
}

template <typename Items>
nb::list names_of(const Items& items) {
  nb::list names;
  for (const auto& item : items) names.append(cat(item));
  return names;
}

const char* access_name(Access access) {
  return access == Access::Read ? "read" : access == Access::Write ? "write" : "update";
}

nb::dict describe_operand(const OpSpec& spec, int index) {
  const OperandSpec& operand = spec.operands[index];
  nb::dict alignments;
  for (Mem mem : operand.mems) {
    const DTypes dtypes = operand.dtypes.empty() ? spec.dtypes : operand.dtypes;
    nb::dict by_dtype;
    for (DType dtype : dtypes) by_dtype[nb::cast(name_of(dtype))] = operand_alignment(spec.op, index, mem, dtype);
    alignments[nb::cast(name_of(mem))] = by_dtype;
  }
  nb::dict row;
  row["name"] = operand.name;
  row["access"] = access_name(operand.access);
  row["alignments"] = alignments;
  row["dtypes"] = names_of(operand.dtypes);
  return row;
}

nb::dict describe_field(const FieldSpec& field) {
  nb::dict row;
  row["name"] = field.name;
  row["scalar"] = field.kind == FieldKind::Scalar;
  row["default"] = field.fallback;
  row["min"] = field.min;
  row["max"] = field.max;
  row["choices"] = names_of(field.choices);
  return row;
}

nb::list instruction_table() {
  nb::list table;
  for (const OpSpec& spec : all_ops()) {
    nb::list operands;
    for (int i = 0; i < std::ssize(spec.operands); ++i) operands.append(describe_operand(spec, i));
    nb::list fields;
    for (const FieldSpec& field : spec.fields) {
      if (field.kind != FieldKind::Unused) fields.append(describe_field(field));
    }
    Pipes pipes = spec.pipe ? Pipes{*spec.pipe} : Pipes{};
    for (Mem dst : spec.pipe ? Mems{} : spec.operands.front().mems) {
      for (Mem src : spec.operands[spec.operands.size() > 1 ? 1 : 0].mems) {
        if (const std::optional<Pipe> pipe = pipe_of(spec.op, dst, src)) pipes.insert(*pipe);
      }
    }
    nb::dict row;
    row["name"] = spec.name;
    row["ascend_c"] = spec.ascend_c;
    row["control"] = spec.form == Form::Control;
    row["pipes"] = names_of(pipes);
    row["dtypes"] = names_of(spec.dtypes);
    row["operands"] = operands;
    row["fields"] = fields;
    table.append(row);
  }
  return table;
}

Instruction parse_instruction(const std::string& name, const std::vector<OperandArgument>& operands,
                              const nb::dict& fields) {
  Instruction instruction = make_instruction(known(parse_op(name), name));
  const OpSpec& spec = spec_of(instruction.op);
  if (operands.size() != spec.operands.size()) throw nb::value_error("wrong number of operands");
  for (size_t i = 0; i < operands.size(); ++i) {
    const auto& [mem, dtype, address] = operands[i];
    instruction.operands[i] = {known(parse_mem(mem), mem), known(parse_dtype(dtype), dtype), address};
  }
  for (const auto [key, value] : fields) {
    const auto field = nb::cast<std::string>(key);
    instruction.fields[known(spec.find_field(field), field)] = nb::cast<int64_t>(value);
  }
  return instruction;
}

/// Gives the violations and the spans. The memories are changed unless a violation forbids it.
nb::tuple run_instruction(const std::string& name, const std::vector<OperandArgument>& operands, const nb::dict& fields,
                          const nb::dict& memories, bool cube, int atomic, float deq_scale) {
  const Instruction instruction = parse_instruction(name, operands, fields);
  std::vector<device::Violation> violations;
  device::validate(instruction, cube ? CoreKind::Cube : CoreKind::Vector, violations);
  nb::list faults;
  nb::list spans;
  bool executable = spec_of(instruction.op).form != Form::Control;
  for (const device::Violation& violation : violations) {
    faults.append(nb::make_tuple(name_of(violation.code), violation.message, violation.help));
    executable = executable && violation.executable;
  }
  if (!executable) return nb::make_tuple(faults, spans);

  device::OperandData data{};
  std::array<size_t, kMaxOperands> sizes{};
  for (size_t i = 0; i < operands.size(); ++i) {
    const auto memory = nb::cast<Bytes>(memories[nb::cast(name_of(instruction.operands[i].mem))], false);
    sizes[i] = memory.size();
    data[i] = reinterpret_cast<std::byte*>(memory.data()) + instruction.operands[i].address;
  }
  device::Footprint footprint;
  const auto check_bounds = [&] {
    for (const device::Span& span : footprint) {
      if (span.end() > sizes[span.operand]) throw nb::index_error("the instruction runs past the end of a memory");
    }
  };
  device::footprint(instruction, footprint);
  check_bounds();
  if (device::is_indirect(instruction.op)) device::indirect_footprint(instruction, data, footprint);
  check_bounds();
  if (atomic < 0 || atomic > static_cast<int>(AtomicMode::Min) ||
      (atomic != 0 && !kAtomicDTypes.contains(instruction.operands[0].dtype))) {
    throw nb::value_error("no such atomic mode");
  }
  device::compute(instruction, data, {static_cast<AtomicMode>(atomic), instruction.operands[0].dtype, deq_scale});
  for (const device::Span& span : footprint) {
    spans.append(
        nb::make_tuple(span.operand, access_name(span.access), span.address, span.bytes, span.count, span.stride));
  }
  return nb::make_tuple(faults, spans);
}

}  // namespace

void bind_instructions(nb::module_& module) {
  module.def("instruction_table", &instruction_table);
  module.def("run_instruction", &run_instruction, nb::arg("name"), nb::arg("operands"), nb::arg("fields"),
             nb::arg("memories"), nb::kw_only(), nb::arg("cube") = false, nb::arg("atomic") = 0,
             nb::arg("deq_scale") = 1.0F);
  module.def("cast_roundings", [](std::string_view from, std::string_view to) {
    return names_of(cast_roundings(known(parse_dtype(from), from), known(parse_dtype(to), to)));
  });
  module.def("simd_levels", [] {
    std::vector<std::string> names;
    for (const device::simd::Kernels* level : device::simd::available_levels()) names.emplace_back(level->level);
    return names;
  });
  module.def("simd_level", [] { return device::simd::kernels().level; });
  module.def("use_simd_level", &device::simd::use_level, nb::arg("level"));
}

}  // namespace jumar::bindings
