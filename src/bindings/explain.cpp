#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "passes/explain/render.h"

namespace jumar::bindings {
namespace {

using namespace passes;
using namespace passes::explain;
using Names = std::vector<std::string>;

nb::object names_of(ir::Facts facts) {
  std::vector<std::string_view> names;
  for (const ir::Fact fact : facts) names.push_back(ir::name_of(fact));
  return nb::cast(names);
}

nb::object name_or_none(const Pass* pass) { return pass == nullptr ? nb::none() : nb::cast(pass->name); }

nb::dict record_of(const Pass& pass, Language language) {
  nb::dict record;
  record["name"] = pass.name;
  record["phase"] = number_of(pass.phase);
  record["step"] = step_of(pass);
  record["summary"] = say(pass.summary, language);
  record["needs"] = names_of(pass.needs | pass.uses);
  record["gives"] = names_of(pass.gives);
  record["upstream"] = split(pass.upstream);
  record["source"] = source_of(pass);
  return record;
}

nb::dict record_of(const Answer& answer) {
  constexpr const char* kKinds[] = {"architecture", "relation", "placement", "stage"};
  const Language language = answer.question.language;
  nb::dict record;
  record["kind"] = kKinds[static_cast<int>(answer.question.kind)];
  record["language"] = language == Language::Chinese ? "zh" : "en";
  record["summary"] = answer.summary;
  nb::list passes;
  for (const Pass* pass : answer.focus) passes.append(record_of(*pass, language));
  record["passes"] = passes;
  record["inputs"] = answer.inputs;
  record["outputs"] = answer.outputs;
  if (!answer.placement) return record;

  const Placement& found = *answer.placement;
  nb::dict place;
  place["after"] = name_or_none(found.conflict ? found.conflict->first.pass : found.previous);
  place["before"] = name_or_none(found.conflict ? found.conflict->second.pass : found.next);
  if (!found.conflict) {
    place["phase"] = number_of(found.phase);
    place["step"] = found.step;
  }
  place["reasons"] = answer.advice.at(1).items;
  record[found.conflict ? "conflict" : "placement"] = place;
  return record;
}

}  // namespace

void bind_explain(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Answer>(module, "PassAnswer")
      .def("markdown", &to_markdown, "short"_a = false)
      .def("mermaid", &to_mermaid)
      .def("record", [](const Answer& answer) { return record_of(answer); });
  nb::class_<Question>(module, "PassQuestion")
      .def_static("read", &read_question)
      .def_static("relation", [](const Names& names) { return relation_question(names); })
      .def_static("placement", [](std::string_view job, const Names& needs,
                                  const Names& gives) { return placement_question(job, needs, gives); })
      .def(
          "answer",
          [](Question question, std::optional<bool> in_chinese) {
            if (in_chinese) question.language = *in_chinese ? Language::Chinese : Language::English;
            return answer(question);
          },
          "in_chinese"_a.none() = nb::none());
}

}  // namespace jumar::bindings
