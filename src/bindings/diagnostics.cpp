#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "support/check.h"
#include "support/diagnostic.h"

namespace jumar::bindings {
namespace {

using namespace nb::literals;

Diagnostic make_diagnostic(std::string_view code, std::string message, std::vector<Label> labels,
                           std::vector<std::string> notes, std::string help, bool warning) {
  const std::optional<Code> known = parse_code(code);
  if (!known) throw nb::value_error("no such diagnostic code");
  return {*known,
          warning ? Severity::Warning : Severity::Error,
          std::move(message),
          std::move(labels),
          std::move(notes),
          std::move(help)};
}

Diagnostic blame_jumar(const InternalError& error) {
  return {.code = Code::Internal,
          .message = error.what(),
          .help = "this is a fault in Jumar, not in the kernel: please report it with the kernel's source"};
}

/// Both kinds of C++ error arrive in Python as `DiagnosticError(diagnostic)`.
void translate(const std::exception_ptr& thrown, void* python_type) {
  const auto raise = [&](const Diagnostic& diagnostic) {
    PyErr_SetObject(static_cast<PyObject*>(python_type), nb::cast(diagnostic).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const DiagnosticError& error) {
    raise(error.diagnostic());
  } catch (const InternalError& error) {
    raise(blame_jumar(error));
  }
}

}  // namespace

void bind_diagnostics(nb::module_& module) {
  nb::class_<SourceLoc>(module, "SourceLoc")
      .def(
          "__init__",
          [](SourceLoc* self, std::string_view file, int line, int column, int end_column) {
            new (self) SourceLoc{intern_path(file), line, column, end_column};
          },
          "file"_a, "line"_a, "column"_a = 0, "end_column"_a = 0)
      .def_ro("file", &SourceLoc::file)
      .def_ro("line", &SourceLoc::line)
      .def_ro("column", &SourceLoc::column)
      .def_ro("end_column", &SourceLoc::end_column);

  nb::class_<Label>(module, "Label")
      .def(nb::init<SourceLoc, std::string>(), "loc"_a, "text"_a = "")
      .def_ro("loc", &Label::loc)
      .def_ro("text", &Label::text);

  nb::class_<Diagnostic>(module, "Diagnostic")
      .def(nb::new_(&make_diagnostic), "code"_a, "message"_a, "labels"_a = std::vector<Label>(),
           "notes"_a = std::vector<std::string>(), "help"_a = "", "warning"_a = false)
      .def_prop_ro("code", [](const Diagnostic& self) { return name_of(self.code); })
      .def_prop_ro("severity", [](const Diagnostic& self) { return name_of(self.severity); })
      .def_ro("message", &Diagnostic::message)
      .def_rw("labels", &Diagnostic::labels, nb::rv_policy::copy)
      .def_ro("notes", &Diagnostic::notes)
      .def_ro("help", &Diagnostic::help)
      .def("render", &render, "source_lines"_a)
      .def("__str__", [](const Diagnostic& self) { return render(self); });

  // Named after the module, or the stub generator takes it for a foreign type and leaves it out.
  const std::string error_name = std::string(PyModule_GetName(module.ptr())) + ".DiagnosticError";
  PyObject* error_type = PyErr_NewException(error_name.c_str(), nullptr, nullptr);
  module.attr("DiagnosticError") = nb::handle(error_type);
  const auto code = [](nb::handle error) { return name_of(nb::cast<const Diagnostic&>(error.attr("args")[0]).code); };
  nb::handle(error_type).attr("code") = nb::handle(reinterpret_cast<PyObject*>(&PyProperty_Type))(
      nb::cpp_function(code, nb::is_method(), nb::is_getter(), nb::sig("def code(self, /) -> str")));
  nb::register_exception_translator(translate, error_type);
}

}  // namespace jumar::bindings
