#include <algorithm>

#include "support/text.h"
#include "tune/rewrites/rewrites.h"

namespace jumar::tune {
namespace {

/// The queues that a function fills from GM, if that is all that it does.
Nodes queues_filled_by(const Code& code, const Node& function) {
  Nodes queues;
  for (const Call& call : calls_in({&function["body"]})) {
    const bool is_load = call.name.starts_with("DataCopy") && code.is_global(call.arg(1));
    if (call.name == "EnQue") queues.push_back(call.object);
    if (!is_load && !is_one_of(call.name, {"EnQue", "AllocTensor", "static_cast"})) return {};
  }
  return queues;
}

/// The call that a loop starts with, if it could as well be made a trip sooner.
const Node& early_call_in(const Code& code, const Node& loop, const Node& loader) {
  const std::optional<CountedLoop> counted = counted_loop(loop);
  const Node& first = loop["body"].first();
  const Call call(first);
  if (!counted || !loop.parent().is("compound_statement") || code.callees(call) != Nodes{&loader}) return Node::none();
  Names written = code.names_written({&loop});
  written.erase(counted->counter);
  const auto is_steady = [&](const Node* it) {
    return it->text() == counted->counter || !names_in(*it).contains(counted->counter);
  };
  const bool can_move = std::ranges::all_of(call.args, is_steady) && !shares(names_in(first), written) &&
                        !shares(names_in(loader["body"]), written) && !shares(names_in(*counted->end), written) &&
                        !shares(names_in(*counted->step), written);
  return can_move ? first : Node::none();
}

/// Lets each queue hold two tensors, and clears `ahead` on any shape for which one has a single buffer.
bool prepare(const Code& code, const Node& loader, const std::string& ahead, Edits& edits) {
  std::set<const Node*> declarations;
  for (const Node* queue : queues_filled_by(code, loader)) {
    declarations.insert(&code.declaration_of(*queue));
    for (const Call& call : calls_in(code.family_of(loader))) {
      if (call.name != "InitBuffer" || call.arg(0).spelling() != queue->spelling()) continue;
      if (!call.statement().parent().is("compound_statement")) return false;
      edits.insert_after(call.statement(), {cat("if (", operand(call.arg(1)), " < 2) ", ahead, " = 0;")});
    }
  }
  for (const Node* declaration : declarations) {
    const auto parts = (*declaration)["type"].all();
    const auto arguments = std::ranges::find_if(parts, [](const Node& it) { return it.is("template_argument_list"); });
    if (!declaration->is("field_declaration") || arguments == parts.end() || arguments->children().size() != 2)
      return false;
    edits.replace(arguments->last(), "2");
  }
  if (declarations.empty()) return false;
  edits.insert_after(**declarations.begin(), {cat("int32_t ", ahead, " = 1;  // how many tiles early a load starts")});
  return true;
}

}  // namespace

Proposals prefetch_loads(const Code& code) {
  Proposals proposals;
  const std::string ahead = code.fresh_name("tilesAhead");
  for (const Node* loader : code.functions()) {
    Edits edits;
    if (!loader->ran() || !prepare(code, *loader, ahead, edits)) continue;
    bool is_used = false;
    for (const Call& caller : code.callers(*loader)) {
      const Node* loop = &caller.statement().parent().parent();
      const Node& statement = early_call_in(code, *loop, *loader);
      if (!statement || &statement != &caller.statement()) continue;
      const CountedLoop counted = *counted_loop(*loop);
      const auto load_if = [&](std::string_view also, const std::string& index) {
        const Call call(statement);
        const auto argument = [&](const Node* it) {
          return it->text() == counted.counter ? index : std::string(it->text());
        };
        return cat("if (", also, index, " < ", counted.end->text(), ") ", (*call.node)["function"].text(), '(',
                   join(call.args, ", ", argument), ");");
      };
      edits.insert_before(*loop, {load_if(ahead + " > 0 && ", std::string(counted.start->text()))});
      edits.replace(statement, load_if("", cat(counted.counter, " + ", ahead, *counted.step ? " * " : "",
                                               operand(*counted.step))));
      is_used = true;
    }
    if (is_used) proposals.push_back({cat("start the loads of ", loader->place(), " a trip early"), std::move(edits)});
  }
  return proposals;
}

}  // namespace jumar::tune
