/// The rewrites that take more of UB. Sizes depend on the shape, so the code that they write asks at run time whether
/// there is room, and keeps the old layout where there is not.
#include <algorithm>

#include "isa/banks.h"
#include "isa/chip.h"
#include "support/text.h"
#include "tune/rewrites/rewrites.h"

namespace jumar::tune {
namespace {

constexpr int64_t kBankBytes = int64_t{1} << kBankShift;
/// Addresses this far apart are in the same bank group.
constexpr int64_t kTurnBytes = int64_t{kBankGroups} * kBlockBytes;
/// High-level calls take their scratch from what is left of UB.
constexpr int64_t kScratchBytes = int64_t{8} * 1024;
constexpr size_t kMostBuffersParted = 14;
constexpr std::string_view kGrain = "ubGrain";

/// One call of InitBuffer.
struct Allocation {
  Call call;
  std::string name;
  std::vector<Condition> conditions;

  const Node& slots() const { return call.args.size() == 3 ? call.arg(1) : Node::none(); }
  const Node& bytes() const { return *call.args.back(); }
};

/// All that a kernel takes of UB, in one function.
struct Layout {
  std::vector<Allocation> allocations;
  const Node* first;  ///< The statements of one block that they lie in.
  const Node* last;
};

std::vector<Call> init_buffers_in(const Nodes& nodes) {
  std::vector<Call> calls = calls_in(nodes);
  std::erase_if(calls, [](const Call& call) { return call.name != "InitBuffer" || !*call.object; });
  return calls;
}

/// With its base classes' functions.
Nodes kin_of(const Code& code, const Node& function) {
  Nodes kin = code.family_of(function);
  for (const Node* part : function.enclosing("class_specifier").children()) {
    for (const Node& base : part->is("base_class_clause") ? part->all() : std::span<const Node>()) {
      if (!base.is("type_identifier")) continue;
      std::ranges::copy_if(code.functions(), std::back_inserter(kin),
                           [&](const Node* it) { return class_of(*it) == base.text(); });
    }
  }
  return kin;
}

std::optional<Layout> layout_in(const Code& code, const Node& function) {
  const std::vector<Call> calls = init_buffers_in({&function});
  if (calls.empty()) return std::nullopt;
  const Nodes kin = kin_of(code, function);
  if (std::ranges::none_of(kin, &Node::ran)) return std::nullopt;
  Nodes near = code.reach({&function});
  near.insert(near.end(), kin.begin(), kin.end());
  for (const Call& call : code.callers(function)) {
    // Many classes have an Init, so only a caller that hands its pipe over is taken to share UB.
    const auto is_pipe = [&](const Node* it) { return code.declaration_of(*it)["type"].text().ends_with("TPipe"); };
    if (std::ranges::any_of(call.args, is_pipe)) near.push_back(&function_of(*call.node));
  }
  const auto is_elsewhere = [&](const Call& it) { return !function.contains(*it.node); };
  if (std::ranges::any_of(init_buffers_in(near), is_elsewhere)) return std::nullopt;

  const Node* block = &calls.front().node->enclosing("compound_statement");
  while (*block && !block->contains(*calls.back().node)) block = &block->enclosing("compound_statement");
  Layout layout{};
  for (const Call& call : calls) {
    const auto conditions = conditions_between(call.statement(), *block);
    if (!call.statement() || !conditions || call.args.size() < 2 || call.args.size() > 3) return std::nullopt;
    for (layout.last = &call.statement(); &layout.last->parent() != block; layout.last = &layout.last->parent()) {
      if (layout.last->parent().is_loop()) return std::nullopt;
    }
    if (layout.allocations.empty()) layout.first = layout.last;
    layout.allocations.push_back({call, call.arg(0).spelling(), *conditions});
  }
  return layout;
}

/// Spells the sizes of a layout before its first statement, or after its last.
class Sizes {
 public:
  Sizes(const Code& code, const Layout& layout, const Node& place) : place_(place) {
    Nodes assignments;
    for (const Node* it = layout.first; *it && it <= layout.last; it = &it->sibling(1)) {
      if (!it->is("declaration")) assignments.push_back(it);
    }
    changing_ = code.names_written(assignments);
  }

  bool is_sound() const { return is_sound_; }

  std::string text(const Node& expression) {
    const std::optional<Moved> moved = moved_to(expression, place_);
    is_sound_ &= moved && !shares(moved->names, changing_);
    return moved ? moved->text : "";
  }

  std::string guard(const Allocation& allocation) {
    const std::optional<Moved> moved = guard_at(allocation.conditions, place_);
    is_sound_ &= moved && !shares(moved->names, changing_);
    return moved ? moved->text : "";
  }

  /// Lines that add up in `sum` what the allocations take, with two slots for `doubled`, rounded up to any `grain`.
  std::vector<std::string> added_up(std::string_view sum, const std::vector<Allocation>& allocations,
                                    const Names& doubled, std::string_view grain) {
    std::vector<std::string> lines;
    for (const Allocation& it : allocations) {
      const std::string slots = doubled.contains(it.name) ? "2" : operand(it.slots(), text(it.slots()));
      lines.push_back(cat(guard(it), sum, " += ", slots, slots.empty() ? "" : " * ", rounded(it, grain), ';'));
    }
    return lines;
  }

  std::string rounded(const Allocation& allocation, std::string_view grain) {
    const std::string bytes = text(allocation.bytes());
    return grain.empty() ? operand(allocation.bytes(), bytes)
                         : cat("((", bytes, " + ", grain, " - 1) / ", grain, " * ", grain, ')');
  }

 private:
  const Node& place_;
  Names changing_;
  bool is_sound_ = true;
};

bool is_one(const Code& code, const Node& count) {
  const Node& plain = bare(count);
  if (is_one_of(plain.text(), {"1", "1u", "1U"})) return true;
  if (const Node& value = initializer_of(plain)) return !value.contains(plain) && is_one(code, value);
  if (!plain.is("identifier") || declared_name(plain)) return false;
  std::vector<const SourceFile*> files = {&count.file()};
  for (const Node* function : code.functions()) {
    if (std::ranges::count(files, &function->file()) == 0) files.push_back(&function->file());
  }
  for (const SourceFile* file : files) {
    for (const Node& node : file->root().all()) {
      const Node& name = node[node.is("preproc_def") ? "name" : "declarator"];
      const Node& value = node[node.is("field_declaration") ? "default_value" : "value"];
      if (value && name.text() == plain.text() && !function_of(node))
        return value.spelling().starts_with("1//") || (!names_in(value).contains(name.text()) && is_one(code, value));
    }
  }
  return true;  // such as a template's parameter; where it is 2 already, nothing changes
}

std::vector<std::string>& operator+=(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  lines.insert(lines.end(), more.begin(), more.end());
  return lines;
}

/// What buffers may take together, allowing for each being rounded up by `slack` bytes.
int64_t room_for(const Layout& layout, int64_t slack) {
  return default_chip().capacity(Mem::UB) - kScratchBytes - 2 * std::ssize(layout.allocations) * slack;
}

void propose_doubling(const Code& code, const Layout& layout, const Names& queues, Proposals& proposals) {
  Sizes sizes(code, layout, *layout.first);
  const std::string sum = code.fresh_name("doubledBytes");
  const std::string fits = code.fresh_name("canDouble");
  std::vector<std::string> lines = {"// With two buffers, a queue's next tile moves while this one is worked on.",
                                    cat("uint64_t ", sum, " = 0;")};
  lines += sizes.added_up(sum, layout.allocations, queues, "");
  lines.push_back(cat("const bool ", fits, " = ", sum, " <= ", room_for(layout, kBlockBytes), ';'));
  if (queues.empty() || !sizes.is_sound()) return;
  Edits& edits = proposals.emplace_back(cat("double-buffer ", join(queues, ", "))).edits;
  edits.insert_before(*layout.first, lines);
  for (const Allocation& it : layout.allocations) {
    if (queues.contains(it.name)) edits.replace(it.slots(), cat(fits, " ? 2 : ", it.slots().text()));
  }
}

/// The buffers to put half a turn on, and in banks of their own, so that most calls read one buffer of either kind.
Names parted(const Code& code, const Layout& layout) {
  std::vector<std::string> names;
  std::vector<std::pair<int, int>> pairs;
  const auto index_of = [&](const std::string& name) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
    return static_cast<int>(std::ranges::find(names, name) - names.begin());
  };
  const auto is_allocated = [&](const std::string& name) {
    return std::ranges::count(layout.allocations, name, &Allocation::name) > 0;
  };
  for (const Call& call : code.calls_run()) {
    if (!call.is_free() || !code.callees(call).empty() || names.size() + 1 >= kMostBuffersParted) continue;
    std::vector<std::string> sources;
    for (size_t i = call.name == "Select" ? 2 : 1; i < call.args.size(); ++i)
      sources.push_back(code.buffer_of(call.arg(i)));
    if (sources.size() > 1 && sources[0] != sources[1] && is_allocated(sources[0]) && is_allocated(sources[1])) {
      const int one = index_of(sources[0]);
      pairs.emplace_back(one, index_of(sources[1]));
    }
  }
  unsigned best = 0;
  const auto pairs_parted = [&](unsigned moved) {
    return std::ranges::count_if(pairs,
                                 [&](const auto& it) { return ((moved >> it.first ^ moved >> it.second) & 1) != 0; });
  };
  for (unsigned moved = 2; moved < 1U << names.size(); moved += 2) {
    if (pairs_parted(moved) > pairs_parted(best)) best = moved;
  }
  Names chosen;
  for (size_t i = 0; i < names.size(); ++i) {
    if ((best >> i & 1) != 0) chosen.insert(names[i]);
  }
  return chosen;
}

/// The largest statement that holds nothing but allocations.
const Node& whole_of(const Layout& layout, const Node& statement) {
  const auto holds_only_those = [](const Node& node) {
    return std::ranges::all_of(node.all(), [](const Node& it) {
      const bool is_in_block =
          it.parent().is("compound_statement") || it.parent().is("else_clause") || it.field() == "consequence";
      return !is_in_block || it.is("compound_statement") || it.is("if_statement") || it.is("declaration") ||
             Call(it).name == "InitBuffer";
    });
  };
  const Node* whole = &statement;
  for (const Node* it = whole; it != &layout.first->parent(); it = &it->parent()) {
    if (it->is("if_statement") && it->parent().is("compound_statement") && holds_only_those(*it)) whole = it;
  }
  return *whole;
}

void propose_spreading(const Code& code, const Layout& layout, const Names& moved, Proposals& proposals) {
  Sizes sizes(code, layout, *layout.last);
  const std::string sum = code.fresh_name("ubBytes");
  const std::string grain = code.fresh_name(kGrain);
  const int64_t room = room_for(layout, kTurnBytes) - kTurnBytes;
  std::vector<std::string> lines = {
      cat("// Where UB has room, buffers start on multiples of ", kTurnBytes, " bytes, which avoids bank conflicts."),
      cat("uint64_t ", sum, " = 0;")};
  lines += sizes.added_up(sum, layout.allocations, {}, "");
  lines.push_back(cat("const uint32_t ", grain, " = ", sum, " <= ", room, " ? ", kTurnBytes, " : 1;"));

  std::vector<Allocation> before;
  std::vector<Allocation> after;
  for (const Allocation& it : layout.allocations) (moved.contains(it.name) ? after : before).push_back(it);
  const auto allocate = [&](const std::vector<Allocation>& allocations) {
    for (const Allocation& it : allocations) {
      lines.push_back(cat(sizes.guard(it), (*it.call.node)["function"].text(), '(', sizes.text(it.call.arg(0)), ", ",
                          sizes.text(it.slots()), it.slots() ? ", " : "", sizes.rounded(it, grain), ");"));
    }
  };
  allocate(before);
  if (!after.empty()) {
    const std::string low = code.fresh_name("lowBytes");
    const std::string gap = code.fresh_name("gapBytes");
    const std::string buffer = code.fresh_name("bankGap");
    const std::string_view space = qualifier_at(*layout.first);
    lines.emplace_back("// These are read together with those above: other bank groups and, if it fits, other banks.");
    lines.push_back(cat("uint64_t ", low, " = 0;"));
    lines += sizes.added_up(low, before, {}, grain);
    lines.push_back(
        cat("const uint32_t ", gap, " = (", kBankBytes, " - ", low, " % ", kBankBytes, ") % ", kBankBytes, ';'));
    lines.push_back(cat(space, "TBuf<", space, "TPosition::VECCALC> ", buffer, ';'));
    lines.push_back(cat("if (", grain, " > 1) ", (*after.front().call.node)["function"].text(), '(', buffer, ", (", sum,
                        " + ", gap, " <= ", room, " ? ", gap, " : 0) + ", kTurnBytes / 2, ");"));
    allocate(after);
  }
  if (!sizes.is_sound()) return;
  Edits& edits = proposals
                     .emplace_back(moved.empty() ? cat("align the buffers at ", layout.first->place())
                                                 : cat("move ", join(moved, ", "), " to other banks"))
                     .edits;
  std::set<const Node*> old;
  for (const Allocation& it : layout.allocations) old.insert(&whole_of(layout, it.call.statement()));
  for (const Node* statement : old) edits.erase(*statement);
  edits.insert_after(*layout.last, lines);
}

}  // namespace

Proposals double_buffer(const Code& code) {
  Proposals proposals;
  for (const Node* function : code.functions()) {
    const std::optional<Layout> layout = layout_in(code, *function);
    if (!layout) continue;
    Names inputs;
    Names all;
    for (const Allocation& it : layout->allocations) {
      const std::string_view type = code.declaration_of(it.call.arg(0))["type"].text();
      const bool is_input = type.find("VECIN") != std::string_view::npos;
      if (!it.slots() || !is_one(code, it.slots()) || (!is_input && type.find("VECOUT") == std::string_view::npos))
        continue;
      all.insert(it.name);
      if (is_input) inputs.insert(it.name);
    }
    // Fewer may fit where all do not.
    propose_doubling(code, *layout, all, proposals);
    if (inputs != all) propose_doubling(code, *layout, inputs, proposals);
  }
  return proposals;
}

Proposals spread_over_banks(const Code& code) {
  Proposals proposals;
  for (const Node* function : code.functions()) {
    const std::optional<Layout> layout = layout_in(code, *function);
    if (!layout || function->text().find(kGrain) != std::string_view::npos) continue;
    const Names moved = parted(code, *layout);
    if (!moved.empty()) propose_spreading(code, *layout, moved, proposals);
    propose_spreading(code, *layout, {}, proposals);
  }
  return proposals;
}

}  // namespace jumar::tune
