#include "support/text.h"
#include "tune/rewrites/rewrites.h"

namespace jumar::tune {
namespace {

/// Empty if the statement issues nothing; "?" if it uses several pipes, or calls the kernel's own functions.
std::string_view pipe_of(const Code& code, const Node& statement) {
  std::string_view found;
  for (const Call& call : calls_in({&statement})) {
    std::string_view pipe;
    if (!code.callees(call).empty()) return "?";
    if (is_one_of(call.name, {"GetValue", "SetValue"})) {
      pipe = "S";
    } else if (call.is_free() && call.name.starts_with("DataCopy") && call.args.size() > 2) {
      pipe = code.is_global(call.arg(0)) ? "MTE3" : code.is_global(call.arg(1)) ? "MTE2" : "V";
    } else if (call.is_free() && call.args.size() > 2) {
      pipe = "V";
    }
    if (!pipe.empty() && !found.empty() && pipe != found) return "?";
    if (!pipe.empty()) found = pipe;
  }
  return found;
}

/// Of the nearest statement before or after. The last of a loop's body is followed by its first.
std::string_view pipe_beside(const Code& code, const Node& barrier, int direction) {
  const Nodes& block = barrier.parent().children();
  const auto size = static_cast<int>(block.size());
  for (int distance = 1; distance < size; ++distance) {
    const Node* other = &barrier.sibling(direction * distance);
    if (!*other && barrier.parent().parent().is_loop()) other = &barrier.sibling(direction * (distance - size));
    if (const std::string_view pipe = pipe_of(code, *other); !pipe.empty()) return pipe;
  }
  return "?";
}

std::vector<std::string> narrowed(const Code& code, const Node& barrier) {
  const std::string_view from = pipe_beside(code, barrier, -1);
  const std::string_view to = pipe_beside(code, barrier, 1);
  if (from == "?" || to == "?") return {barrier_at(barrier, "PIPE_V")};
  if (from == to) return {barrier_at(barrier, cat("PIPE_", from == "S" ? "V" : from))};
  const std::string_view space = qualifier_at(barrier);
  const std::string event = cat(space, "HardEvent::", from, '_', to);
  const std::string call = cat("Flag<", event, ">(GetTPipePtr()->FetchEventID(", event, "));");
  return {cat(space, "Set", call), cat(space, "Wait", call)};
}

}  // namespace

Proposals relax_barriers(const Code& code) {
  Proposals drops;
  Proposals narrowings;
  for (const Call& call : code.calls_run()) {
    const Node& statement = call.statement();
    const bool is_full = barrier_pipe(statement) == "PIPE_ALL";
    if (!statement || (!is_full && call.name != "SyncAll")) continue;
    drops.push_back({.title = cat("drop the barrier at ", statement.place())});
    drops.back().edits.erase(statement);
    if (!is_full) continue;
    narrowings.push_back({.title = cat("narrow the barrier at ", statement.place())});
    narrowings.back().edits.replace(statement, narrowed(code, statement));
  }
  Proposals proposals = all_then_each("drop barriers", std::move(drops));
  narrowings = all_then_each("narrow barriers", std::move(narrowings));
  // A barrier that cannot go with all the others is likelier to be needed in some form.
  if (!narrowings.empty()) proposals.insert(proposals.begin() + 1, narrowings.begin(), narrowings.end());
  return proposals;
}

}  // namespace jumar::tune
