#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "bindings/conversions.h"
#include "ir/scalar.h"
#include "triton/control.h"
#include "triton/library.h"
#include "triton/operations.h"

namespace jumar::bindings {
namespace {

using namespace nb::literals;
using namespace triton;
using Name = std::string_view;

std::optional<std::variant<bool, int64_t, uint64_t, double>> number_of(const Value& value) {
  if (!value.is_constant()) return std::nullopt;
  const ir::Bits bits = value.element->bits;
  if (value.dtype() == DType::Bool) return bits != 0;
  if (value.dtype() == DType::U64) return bits;
  if (is_float(value.dtype())) return ir::to_double(value.dtype(), bits);
  return *value.element.as_int();
}

void bind_values(nb::module_& module) {
  nb::class_<Value>(module, "TritonValue")
      .def_static("integer",
                  [](Name dtype, uint64_t bits, bool is_literal) {
                    return Value{{}, ir::constant(dtype_of(dtype), static_cast<int64_t>(bits)), {}, is_literal};
                  })
      .def_static("real",
                  [](double value, bool is_literal) {
                    return Value{{}, ir::float_constant(DType::F32, value), {}, is_literal};
                  })
      .def_ro("shape", &Value::shape)
      .def_prop_ro("is_pointer", [](const Value& self) { return self.tensor.has_value(); })
      .def("shares_tensor", [](const Value& self, const Value& other) { return self.tensor == other.tensor; })
      .def(
          "moved_to",
          [](const Value& self, const Value& other) { return Value{self.shape, self.element, other.tensor}; },
          "The same offsets, into the tensor that `other` points into.")
      .def_prop_ro("number", &number_of, "What every element is, if that is known.");

  nb::enum_<Atomic>(module, "TritonAtomic")
      .value("add", Atomic::Add)
      .value("max", Atomic::Max)
      .value("min", Atomic::Min)
      .value("and_", Atomic::And)
      .value("or_", Atomic::Or)
      .value("xor", Atomic::Xor)
      .value("xchg", Atomic::Exchange)
      .value("cas", Atomic::CompareAndSwap);
}

void bind_operations(nb::class_<Trace>& trace) {
  trace.def("binary", &binary)
      .def("unary", &unary)
      .def("where", &where)
      .def("convert",
           [](Trace& self, const Value& value, Name dtype, bool is_bitcast, bool saturates, bool truncates) {
             return convert(self, value, dtype_of(dtype),
                            {is_bitcast, saturates, truncates ? Rounding::Trunc : Rounding::None});
           })
      .def("arange", &arange)
      .def_static("common_shape", &common_shape)
      .def("broadcast", &broadcast)
      .def("reshape", &reshape)
      .def("permute", &permute)
      .def("extract_slice", &extract_slice)
      .def("insert_slice", &insert_slice)
      .def("gather", &gather)
      .def("reduce", [](Trace& self, Name kind, const Value& value,
                        const Axes& axes) { return reduce(self, known(ir::parse_tile_kind(kind), kind), value, axes); })
      .def("dot", &dot, "left"_a, "right"_a, "accumulator"_a.none())
      .def("print", &print)
      .def("load", &load_block)
      .def("store", &store_block)
      .def("atomic", &triton::atomic, "kind"_a, "pointers"_a, "value"_a, "mask"_a, "expected"_a.none())
      .def("spell_out", [](Trace& self, const Value& base, const Values& shape, const Values& strides,
                           const Values& offsets, const Shape& block_shape, const Axes& checked) {
        return spell_out(self, {base, shape, strides, offsets, block_shape}, checked);
      });
}

void bind_library(nb::class_<Trace>& trace) {
  trace.def("call_maths", &call_maths)
      .def("multiply_high", &multiply_high)
      .def("random_words", &random_words)
      .def("uniform_from", &uniform_from)
      .def("normal_from", &normal_from)
      .def("sort", &triton::sort)
      .def("histogram", &histogram, "block"_a, "bins"_a, "mask"_a.none());
}

}  // namespace

void bind_triton(nb::module_& module) {
  bind_values(module);

  nb::class_<Trace> trace(module, "TritonTrace");
  trace
      .def("__init__", [](Trace* self, const std::string& name, SourceLoc loc, std::array<bool, 3> is_long, int blocks,
                          bool multi_buffer) { new (self) Trace(name, loc, {is_long, blocks}, multi_buffer); })
      .def_rw("loc", &Trace::loc, nb::rv_policy::copy)
      .def("add_pointer",
           [](Trace& self, int argument, const std::string& name, Name dtype, bool has_offset, bool is_exact) {
             return self.add_pointer(argument, name, dtype_of(dtype), has_offset, is_exact);
           })
      .def("add_scalar", [](Trace& self, int argument, const std::string& name,
                            Name dtype) { return self.add_scalar(argument, name, dtype_of(dtype)); })
      .def("program_id", &Trace::program_id)
      .def("num_programs", &Trace::num_programs)
      .def("dtype_of",
           [](const Trace& self, const Value& value) {
             return name_of(value.tensor ? self.kernel[*value.tensor].dtype : value.dtype());
           })
      .def("name", &Trace::name)
      .def("lessons", &Trace::lessons)
      .def("slow_paths",
           [](const Trace& self) {
             std::vector<Label> labels;
             labels.reserve(self.slow_paths.size());
             for (const SlowPath& path : self.slow_paths) labels.push_back({path.loc, path.text});
             return labels;
           })
      .def("finish", &Trace::finish);
  bind_operations(trace);
  bind_library(trace);

  nb::class_<Branch>(module, "TritonBranch")
      .def(nb::init<Trace&, const Value&>(), nb::keep_alive<1, 2>())
      .def("otherwise", &Branch::otherwise)
      .def("merge", &Branch::merge);

  nb::class_<Loop>(module, "TritonLoop")
      .def(nb::init<Trace&, const Values&, Names>(), nb::keep_alive<1, 2>())
      .def("count", &Loop::count)
      .def("enter", &Loop::enter)
      .def("index", &Loop::index)
      .def("go_on_if", &Loop::go_on_if)
      .def("leave", &Loop::leave);
}

}  // namespace jumar::bindings
