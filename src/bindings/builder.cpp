#include "ir/builder.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "bindings/conversions.h"
#include "ir/limits.h"
#include "ir/scalar.h"
#include "support/check.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace jumar::bindings {
namespace {

using namespace nb::literals;
using ir::BufferId;
using ir::Builder;
using ir::Expr;

// Python names an enumerator by its printed name, and a buffer by its number.
using Name = std::string_view;
using Exprs = std::vector<Expr>;
using ElementParts = std::pair<int, Exprs>;
using RegionParts = std::tuple<int, Exprs, std::vector<std::optional<Expr>>>;

template <typename Enum>
Enum named(Name name, Enum last) {
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (name_of(static_cast<Enum>(i)) == name) return static_cast<Enum>(i);
  }
  JUMAR_FAIL("the IR has nothing called ", name);
}

ir::Element element_of(const ElementParts& parts) { return {BufferId{parts.first}, parts.second}; }

ir::Region region_of(const RegionParts& parts) {
  const auto& [buffer, origin, extents] = parts;
  ir::Region region{BufferId{buffer}, origin};
  for (const std::optional<Expr>& extent : extents) region.extents.push_back(extent.value_or(Expr()));
  return region;
}

std::optional<std::variant<int64_t, double>> value_of(const Expr& expr) {
  if (expr.kind() != ir::ExprKind::Const) return std::nullopt;
  if (const std::optional<int64_t> integer = expr.as_int()) return *integer;
  return ir::to_double(expr.dtype(), expr->bits);
}

/// Passes walk an expression as a tree, by recursion, and a Python loop can build one of any depth or size.
Expr bounded(Expr expr) {
  std::vector<const Expr*> pending{&expr};
  for (int nodes = 0; !pending.empty(); ++nodes) {
    if (nodes == ir::kMaxExpressionParts) {
      fail(Code::NotImplemented, {},
           cat("this expression has more than ", with_commas(ir::kMaxExpressionParts), " parts"),
           "compute it in steps: bind the parts to names, or accumulate in a loop on the device");
    }
    const Expr& next = *pending.back();
    pending.pop_back();
    for (const Expr& operand : next->args) pending.push_back(&operand);
  }
  return expr;
}

void bind_expr(nb::module_& module) {
  nb::class_<Expr>(module, "Expr")
      .def(nb::init<int64_t>())
      .def_static("integer", [](Name dtype, int64_t value) { return ir::constant(dtype_of(dtype), value); })
      .def_static("real", [](Name dtype, double value) { return ir::float_constant(dtype_of(dtype), value); })
      .def_static("symbol", [](Name name, Name dtype) { return ir::free_symbol(name, dtype_of(dtype)); })
      .def_static("load",
                  [](int buffer, Name dtype, const Exprs& indices) {
                    return bounded(ir::load(BufferId{buffer}, dtype_of(dtype), indices));
                  })
      .def_static("apply",
                  [](Name kind, const Exprs& operands) {
                    return bounded(ir::apply(known(ir::parse_expr_kind(kind), kind), operands));
                  })
      .def("cast",
           [](const Expr& self, Name dtype, Name rounding) {
             return bounded(ir::cast(dtype_of(dtype), self, named(rounding, Rounding::Odd)));
           })
      .def("bitcast", [](const Expr& self, Name dtype) { return bounded(ir::bitcast(dtype_of(dtype), self)); })
      .def("same_as", [](const Expr& self, const Expr& other) { return self == other; })
      .def_prop_ro("kind", [](const Expr& self) { return name_of(self.kind()); })
      .def_prop_ro("dtype", [](const Expr& self) { return name_of(self.dtype()); })
      .def_prop_ro("value", &value_of);

  module.def("dtype_sizes", [] {
    std::map<Name, int> sizes;
    for (const Name name : kDTypeNames) sizes[name] = size_of(dtype_of(name));
    return sizes;
  });
  module.def("canonical_dtype", [](Name name) -> std::optional<Name> {
    const std::optional<DType> dtype = parse_dtype(name);
    return dtype ? std::optional(name_of(*dtype)) : std::nullopt;
  });
}

void bind_declarations(nb::class_<Builder>& builder) {
  builder
      .def("__init__", [](Builder* self, const std::string& name, SourceLoc loc,
                          Name dialect) { new (self) Builder(name, loc, named(dialect, ir::Dialect::Npuir)); })
      .def("enable", [](Builder& self, Name option) { self.enable(named(option, ir::Switch::TrimCores)); })
      .def("add_tensor",
           [](Builder& self, const std::string& name, Name dtype, const Exprs& shape, Name role) {
             return static_cast<int>(
                 self.add_tensor(name, dtype_of(dtype), shape, named(role, ir::BufferRole::Workspace)));
           })
      .def("add_scalar",
           [](Builder& self, const std::string& name, Name dtype) { return self.add_scalar(name, dtype_of(dtype)); })
      .def("launch", &Builder::launch)
      .def(
          "allocate",
          [](Builder& self, const std::string& name, Name dtype, const Exprs& shape, std::optional<Name> mem) {
            return static_cast<int>(self.allocate(name, dtype_of(dtype), shape, mem ? parse_mem(*mem) : std::nullopt));
          },
          "name"_a, "dtype"_a, "shape"_a, "memory"_a.none())
      .def("view",
           [](Builder& self, int buffer, Name dtype, const Exprs& shape) {
             return static_cast<int>(self.view(BufferId{buffer}, dtype_of(dtype), shape));
           })
      .def("place",
           [](Builder& self, int buffer, Name mem) { self.place(BufferId{buffer}, known(parse_mem(mem), mem)); })
      .def("pin", [](Builder& self, int buffer, int64_t address) { self.pin(BufferId{buffer}, address); });
}

void bind_statements(nb::class_<Builder>& builder) {
  builder.def("locate", &Builder::locate)
      .def("let", &Builder::let, "name"_a, "value"_a, "mutable"_a = false)
      .def("assign", &Builder::assign)
      .def(
          "store",
          [](Builder& self, const ElementParts& target, const Expr& value, bool guarded) {
            self.store(element_of(target), value, guarded);
          },
          "target"_a, "value"_a, "guarded"_a = false)
      .def("print", &Builder::print)
      .def("instr",
           [](Builder& self, Name op, const std::vector<ElementParts>& operands,
              const std::map<std::string, Builder::Field>& fields) {
             std::vector<ir::Element> elements;
             elements.reserve(operands.size());
             for (const ElementParts& operand : operands) elements.push_back(element_of(operand));
             self.instr(known(parse_op(op), op), std::move(elements), fields);
           })
      .def("tile",
           [](Builder& self, Name kind, const std::vector<RegionParts>& regions, const Exprs& args,
              const std::vector<std::string>& flags) {
             ir::Tile tile{.kind = known(ir::parse_tile_kind(kind), kind), .args = args};
             for (const RegionParts& region : regions) tile.regions.push_back(region_of(region));
             for (const std::string& flag : flags) tile.flags.insert(known(ir::parse_tile_flag(flag), flag));
             self.tile(std::move(tile));
           })
      .def("add_axis", &Builder::add_axis)
      .def("map", [](Builder& self, const ElementParts& target, const Expr& value,
                     bool as_written) { self.map(element_of(target), value, as_written); })
      .def("open_for",
           [](Builder& self, const std::string& name, const Expr& begin, const Expr& end, Name kind, int stages) {
             return self.open_for(name, begin, end, named(kind, ir::LoopKind::Pipelined), stages);
           })
      .def("open_while", &Builder::open_while)
      .def("open_if", &Builder::open_if)
      .def("open_else", &Builder::open_else)
      .def("open_core", [](Builder& self, Name core) { self.open_core(named(core, CoreKind::Vector)); })
      .def("close", &Builder::close)
      .def("leave_loop", &Builder::leave_loop);
}

}  // namespace

void bind_builder(nb::module_& module) {
  bind_expr(module);
  nb::class_<Builder> builder(module, "Builder");
  bind_declarations(builder);
  bind_statements(builder);
  builder.def("simplify", &Builder::simplify).def("describe", &Builder::describe).def("finish", &Builder::finish);
}

}  // namespace jumar::bindings
