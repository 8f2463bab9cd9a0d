#include "passes/explain/render.h"

#include <algorithm>

#include "support/text.h"

namespace jumar::passes::explain {
namespace {

class Markdown {
 public:
  explicit Markdown(Language language) : language_(language) {}

  void heading(int level, const Phrase& title) { paragraph(cat(std::string(level, '#'), ' ', say(title, language_))); }
  void paragraph(std::string_view text) { text_ += cat(text_.empty() ? "" : "\n", text, '\n'); }

  void list(const std::vector<std::string>& items, bool is_numbered = false) {
    if (items.empty()) return paragraph(say({"None.", "无。"}, language_));
    int number = 0;
    paragraph(join(items, "\n",
                   [&](const std::string& item) { return is_numbered ? cat(++number, ". ", item) : cat("- ", item); }));
  }

  void subsections(const std::vector<Points>& all) {
    for (const Points& points : all) {
      paragraph(cat("### ", points.heading));
      list(points.items, points.is_numbered);
    }
  }

  std::string take() && { return std::move(text_); }

 private:
  Language language_;
  std::string text_;
};

void write_full(Markdown& page, const Answer& answer) {
  page.paragraph(answer.summary);
  page.heading(2, {"Question type", "问题类型"});
  page.paragraph(say(title_of(answer.question.kind), answer.question.language));
  page.heading(2, {"Analysis", "核心分析"});
  page.subsections(answer.analysis);
  page.heading(2, {"Data flow", "数据流分析"});
  page.heading(3, {"Inputs", "输入依赖"});
  page.list(answer.inputs);
  page.heading(3, {"Outputs", "输出供给"});
  page.list(answer.outputs);
  if (!answer.advice.empty()) page.heading(2, {"Placement", "定位建议"});
  page.subsections(answer.advice);
  if (!answer.implementation.empty()) page.heading(2, {"Implementation", "实现建议"});
  page.subsections(answer.implementation);
  page.heading(2, {"Related files", "相关文件路径"});
  page.list(answer.paths);
}

void write_short(Markdown& page, const Answer& answer) {
  const Question& question = answer.question;
  page.heading(2, {"Question", "用户问题"});
  page.paragraph(question.text.empty() ? say(title_of(question.kind), question.language) : question.text);
  page.heading(2, {"Result", "分析结果"});
  page.paragraph(answer.summary);
  page.heading(3, {"Key points", "关键要点"});
  const bool has_chain = question.kind == QuestionKind::Relation && answer.analysis.size() > 1;
  const Points& key = answer.placement ? answer.advice.at(1) : answer.analysis.at(has_chain ? 1 : 0);
  page.list(key.items, key.is_numbered);
  if (!answer.placement) return;
  page.heading(3, {"Suggested action", "建议操作"});
  const Points& action = answer.implementation.empty() ? answer.advice.front() : answer.implementation.back();
  page.list(action.items, action.is_numbered);
}

std::string label_of(const Pass& pass) {
  std::string label = cat(step_of(pass), ". ", pass.name);
  for (const std::string_view alias : split(pass.upstream)) label += cat("<br/><i>", alias, "</i>");
  return label;
}

}  // namespace

Phrase title_of(QuestionKind kind) {
  switch (kind) {
    case QuestionKind::Architecture: return {"Overall architecture", "整体架构"};
    case QuestionKind::Relation: return {"Relation between passes", "Pass 关系"};
    case QuestionKind::Placement: return {"Placement of a new pass", "新 Pass 定位"};
    case QuestionKind::Stage: break;
  }
  return {"One phase or stage", "特定阶段查询"};
}

std::string to_markdown(const Answer& answer, bool is_short) {
  Markdown page(answer.question.language);
  page.heading(1, {"Pass workflow analysis report", "Pass 工作流分析报告"});
  (is_short ? write_short : write_full)(page, answer);
  return std::move(page).take();
}

std::string to_mermaid(const Answer& answer) {
  const Placement* added = answer.placement && !answer.placement->conflict ? &*answer.placement : nullptr;
  const Pass* first = answer.focus.front() - (answer.focus.front() == &pipeline().front() ? 0 : 1);
  const Pass* last = answer.focus.back() + (answer.focus.back() == &pipeline().back() ? 0 : 1);
  const std::span<const Pass> shown(first, last + 1);

  std::string graph = "flowchart TD\n";
  for (const Phase phase : {Phase::LowerAndLegalize, Phase::OptimizeForTarget}) {
    std::string nodes;
    for (const Pass& pass : shown) {
      if (pass.phase == phase) nodes += cat("    ", pass.name, "[\"", label_of(pass), "\"]\n");
    }
    if (added != nullptr && added->phase == phase)
      nodes += cat("    new_pass([\"", say({"new pass", "新 Pass"}, answer.question.language), "\"])\n");
    if (nodes.empty()) continue;
    graph += cat("  subgraph phase", number_of(phase), "[\"Phase ", number_of(phase), ": ", name_of(phase), "\"]\n",
                 nodes, "  end\n");
  }
  if (added != nullptr && added->previous != nullptr) graph += cat("  ", added->previous->name, " --> new_pass\n");
  if (added != nullptr && added->next != nullptr) graph += cat("  new_pass --> ", added->next->name, '\n');
  for (const Pass& from : shown) {
    for (const Pass& to : std::span(&from + 1, last + 1)) {
      const ir::Facts data = from.gives & facts_between(from, to);
      const bool is_next = &to == &from + 1 && (added == nullptr || added->next != &to);
      if (!is_next && data.empty()) continue;
      graph += cat("  ", from.name, is_next ? " -->" : " -.->", data.empty() ? "" : cat('|', join(data, ", "), '|'),
                   ' ', to.name, '\n');
    }
  }
  return graph;
}

}  // namespace jumar::passes::explain
