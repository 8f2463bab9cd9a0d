#include "passes/explain/question.h"

#include <algorithm>

#include "support/characters.h"
#include "support/text.h"

namespace jumar::passes::explain {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kLongestQuestion = 4096;
constexpr size_t kMostWordsInName = 5;

// Lists of words have `|` between them. An English one matches the start of a word.
constexpr std::string_view kAdding =
    "add|new |insert|put|place |placed|belong|write|implement|want|should |go |goes|加|新|放|插|写|实现|定位";
constexpr std::string_view kAnotherPass = "a pass|new pass|my pass|own pass|一个|新";
constexpr std::string_view kWhere = "where|position|belong|哪|位置|何处";
constexpr std::string_view kWhole =
    "pipeline|architecture|overall|overview|organi|order|phases|all passes|all the passes|list|workflow|"
    "架构|整体|整个|流程|顺序|工作流|概览|组织|所有|全部|两个阶段|两阶段";
constexpr std::string_view kNeeding = "need|read|use|requir|depend|consum|需要|依赖|读|使用|用到|利用|根据|基于";
constexpr std::string_view kGiving = "give|produc|provid|output|feed|chang|产生|输出|提供|生成|修改|供";

constexpr std::pair<Topic, std::string_view> kTopicWords[] = {
    {Topic::Pipelining, "pipelining|double buffer|multi buffer|软件流水|双缓冲|多缓冲"},
    {Topic::Cores, "core|cube|核间|跨核|分核"},
    {Topic::Synchronisation, "sync|flag|barrier|同步"},
    {Topic::Memory, "memory|buffer|address|内存|地址"},
    {Topic::Paths, "cop|path|scope|拷贝|搬运|通路"},
    {Topic::Instructions, "instruction|lowering|指令"},
    {Topic::Tiles, "vectori|parallel|向量化|并行"},
};

constexpr std::pair<ir::Fact, std::string_view> kDataWords[] = {
    {ir::Fact::Addressed, "address|地址"},
    {ir::Fact::Padded, "shape|形状"},
    {ir::Fact::Placed, "scope|作用域"},
};

constexpr std::pair<Phase, std::string_view> kPhaseWords[] = {
    {Phase::LowerAndLegalize, "第一阶段|第一个阶段|第 1 阶段|第1阶段|阶段一|阶段 1|阶段1"},
    {Phase::OptimizeForTarget, "第二阶段|第二个阶段|第 2 阶段|第2阶段|阶段二|阶段 2|阶段2"},
};

/// The first bytes of U+4000 to U+9FFF in UTF-8.
bool has_chinese(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c >= 0xe4 && c <= 0xe9; });
}

/// Where the last of `words` starts in lower-case `text`.
size_t find_last(std::string_view text, std::string_view words) {
  size_t last = kNowhere;
  for (const std::string_view word : split(words, '|')) {
    for (size_t at = text.find(word); at != kNowhere; at = text.find(word, at + 1)) {
      const bool starts_word = at == 0 || !is_word_character(word[0]) || !is_word_character(text[at - 1]);
      if (starts_word && (last == kNowhere || at > last)) last = at;
    }
  }
  return last;
}

bool has(std::string_view text, std::string_view words) { return find_last(text, words) != kNowhere; }

template <typename What>
struct Mention {
  What what;
  size_t begin;
  size_t end;
};

/// A question with the names in it found, and blanked so that their parts do not count as words.
class Reading {
 public:
  explicit Reading(std::string_view text) : text_(text), rest_(lowercase(text) + ' ') {
    std::ranges::replace_if(rest_, [](char c) { return (c & 0x80) == 0 && !is_word_character(c); }, ' ');
    for (size_t at = 0; at < text.size(); ++at) {
      if (is_word_character(text[at]) && (at == 0 || !is_word_character(text[at - 1]))) at = take_name(at);
    }
    for (const auto& [phase, words] : kPhaseWords) {
      if (says(words)) phases.insert(phase);
    }
  }

  bool says(std::string_view words) const { return has(rest_, words); }

  Language language() const {
    if (says("in english|用英文|用英语")) return Language::English;
    return has_chinese(text_) || says("in chinese") ? Language::Chinese : Language::English;
  }

  const Job* job() const {
    const auto fits = [&](const Job& job) {
      return says(job.words) && (job.more_words.empty() || says(job.more_words));
    };
    const auto found = std::ranges::find_if(known_jobs(), fits);
    return found == known_jobs().end() ? nullptr : &*found;
  }

  /// All that the words say about a pass to be added.
  NewPass new_pass() const {
    NewPass wanted{.job = job()};
    if (phases.size() == 1) wanted.phase = *phases.begin();
    for (const auto& mention : facts) (is_given(mention.begin) ? wanted.gives : wanted.needs).insert(mention.what);
    for (const auto& [fact, words] : kDataWords) {
      const size_t at = find_last(rest_, words);
      if (at != kNowhere && has(up_to(at), kNeeding) && !is_given(at)) wanted.needs.insert(fact);
    }
    if (passes.size() == 2 && says("between|之间|中间")) {
      const auto [first, second] = std::minmax(passes[0].what.passes, passes[1].what.passes);
      wanted.after = first;
      wanted.before = second;
      return wanted;
    }
    for (const auto& mention : passes) {
      Passes* side = is_beside(mention, "before|ahead of", "之前|以前|前") ? &wanted.before : &wanted.after;
      if (side == &wanted.after && !is_beside(mention, "after|following", "之后|以后|后")) {
        if (!has(up_to(mention.begin), kNeeding) && !is_given(mention.begin)) continue;
        if (is_given(mention.begin)) side = &wanted.before;
      }
      side->insert(side->end(), mention.what.passes.begin(), mention.what.passes.end());
    }
    return wanted;
  }

  std::vector<Mention<PassName>> passes;
  std::vector<Mention<ir::Fact>> facts;
  EnumSet<Phase> phases;
  std::string misspelt;  ///< The first word that is written like a name, and is nearly one.

 private:
  std::string_view up_to(size_t end) const { return std::string_view(rest_).substr(0, end); }

  bool is_given(size_t at) const {
    const size_t giving = find_last(up_to(at), kGiving);
    const size_t needing = find_last(up_to(at), kNeeding);
    return giving != kNowhere && (needing == kNowhere || giving > needing);
  }

  /// English puts the word before the name, and Chinese after it.
  bool is_beside(const Mention<PassName>& mention, std::string_view english, std::string_view chinese) const {
    constexpr size_t kReach = 14;
    const size_t from = mention.begin - std::min(mention.begin, kReach);
    return has(up_to(mention.begin).substr(from), english) || has(rest_.substr(mention.end, kReach / 2 + 1), chinese);
  }

  size_t end_of_word(size_t at) const {
    while (at < text_.size() && is_word_character(text_[at])) ++at;
    return at;
  }

  /// Takes the longest name that starts here, in one word or several, and gives its last letter's position.
  size_t take_name(size_t begin) {
    std::vector<size_t> ends = {end_of_word(begin)};
    while (ends.size() < kMostWordsInName && rest_[ends.back()] == ' ' &&
           end_of_word(ends.back() + 1) > ends.back() + 1)
      ends.push_back(end_of_word(ends.back() + 1));
    for (auto end = ends.rbegin(); end != ends.rend(); ++end) {
      if (!take(begin, *end)) continue;
      rest_.replace(begin, *end - begin, *end - begin, ' ');
      return *end - 1;
    }
    const std::string_view word = text_.substr(begin, ends[0] - begin);
    const auto is_marked = [](char c) { return c == '_' || is_upper(c); };
    if (misspelt.empty() && std::ranges::any_of(word.substr(1), is_marked) && !closest_pass(word).empty())
      misspelt = word;
    return ends[0] - 1;
  }

  bool take(size_t begin, size_t end) {
    const std::string_view name = text_.substr(begin, end - begin);
    if (const std::optional<Phase> phase = find_phase(name)) {
      phases.insert(*phase);
    } else if (std::optional<PassName> pass = find_pass(name)) {
      const auto is_same = [&](const auto& other) { return other.what.name == pass->name; };
      if (std::ranges::none_of(passes, is_same)) passes.push_back({std::move(*pass), begin, end});
    } else if (const std::optional<ir::Fact> fact = find_fact(name)) {
      // "placed" and "flat" are also plain English.
      const bool is_quoted = begin > 0 && text_[begin - 1] == '`';
      if (!is_quoted && name.find_first_of("_ ") == kNowhere) return false;
      facts.push_back({*fact, begin, end});
    } else {
      return false;
    }
    return true;
  }

  std::string_view text_;
  std::string rest_;
};

[[noreturn]] void refuse(std::string message, Language language) {
  constexpr Phrase kForms = {
      "ask in one of these forms:\n"
      "  jumar passes \"How is the pipeline organised?\"\n"
      "  jumar passes \"How are plan_memory and insert_sync related?\"\n"
      "  jumar passes \"Where does a new pass that shrinks buffers belong?\"\n"
      "  jumar passes \"What runs in phase 2?\"\n"
      "  jumar passes relate AscendMemoryPlanning AscendSyncInsert\n"
      "  jumar passes place --needs address_map --gives synced",
      "可以这样提问：\n"
      "  jumar passes \"整个 Pass pipeline 是怎么组织的？\"\n"
      "  jumar passes \"plan_memory 和 insert_sync 有什么关系？\"\n"
      "  jumar passes \"减小 buffer 的新 Pass 应该加在哪里？\"\n"
      "  jumar passes \"第二阶段有哪些 Pass？\"\n"
      "  jumar passes relate AscendMemoryPlanning AscendSyncInsert\n"
      "  jumar passes place --needs address_map --gives synced"};
  fail(Code::BadArgument, {}, std::move(message), std::string(say(kForms, language)));
}

[[noreturn]] void refuse_pass(std::string_view name) {
  const std::string_view closest = closest_pass(name);
  fail(Code::BadArgument, {}, cat("there is no pass named `", name, '`'),
       closest.empty() ? "`jumar passes` lists every pass, with its names upstream"
                       : cat("did you mean `", closest, "`?"));
}

std::optional<ir::Fact> find_data(std::string_view name) {
  for (const auto& [fact, words] : kDataWords) {
    if (!find_fact(name) && Reading(name).says(words)) return fact;
  }
  return find_fact(name);
}

bool says_anything(const NewPass& wanted) {
  return wanted.job != nullptr || wanted.phase || !(wanted.needs | wanted.gives).empty() || !wanted.after.empty() ||
         !wanted.before.empty() || !wanted.new_data.empty();
}

[[noreturn]] void refuse_vague_pass(Language language) {
  const std::string jobs =
      join(known_jobs(), say({", ", "、"}, language), [&](const Job& job) { return say(job.title, language); });
  refuse(
      cat(say({"say what the new pass needs and gives, or what it does: ", "请说明新 Pass 的输入与输出，或它的用途："},
              language),
          jobs),
      language);
}

}  // namespace

Question read_question(std::string_view text) {
  if (text.size() > kLongestQuestion)
    refuse(cat("the question is longer than ", with_commas(kLongestQuestion), " bytes"), Language::English);
  const Reading reading(text);
  if (!reading.misspelt.empty()) refuse_pass(reading.misspelt);
  Question question{.language = reading.language(), .text = std::string(text)};
  for (const auto& mention : reading.passes) question.named.push_back(mention.what);
  const auto as = [&](QuestionKind kind) {
    question.kind = kind;
    return question;
  };

  const NewPass wanted = reading.new_pass();
  const bool is_adding = reading.says(kAdding) && (reading.says(kAnotherPass) || reading.says(kWhere));
  const bool is_about_named = !question.named.empty() && !reading.says(kAnotherPass) && wanted.job == nullptr;
  const bool is_only_between = question.named.size() == 2 && wanted.job == nullptr && reading.says("between|之间|中间");
  if (is_adding && !is_about_named && !is_only_between) {
    if (!says_anything(wanted)) refuse_vague_pass(question.language);
    question.new_pass = wanted;
    return as(QuestionKind::Placement);
  }
  if (!question.named.empty()) return as(question.named.size() > 1 ? QuestionKind::Relation : QuestionKind::Stage);
  if (!reading.facts.empty()) {
    question.fact = reading.facts[0].what;
    return as(QuestionKind::Stage);
  }
  if (reading.phases.size() == 1) {
    question.phase = *reading.phases.begin();
    return as(QuestionKind::Stage);
  }
  for (const auto& [topic, words] : kTopicWords) {
    const bool exists = std::ranges::find(pipeline(), topic, &Pass::topic) != pipeline().end();
    if (!exists || !reading.phases.empty() || !reading.says(words)) continue;
    question.topic = topic;
    return as(QuestionKind::Stage);
  }
  if (!text.empty() && reading.phases.empty() && !reading.says(kWhole)) {
    refuse(std::string(say({"that is not a question about the pipeline that Jumar can read", "无法理解这个问题"},
                           question.language)),
           question.language);
  }
  return question;
}

Question relation_question(std::span<const std::string> names) {
  Question question{.kind = QuestionKind::Relation, .text = cat("relate ", join(names, " "))};
  if (names.size() < 2) refuse("`relate` takes the names of two passes", Language::English);
  for (const std::string& name : names) {
    std::optional<PassName> found = find_pass(name);
    if (!found) refuse_pass(name);
    question.named.push_back(std::move(*found));
  }
  return question;
}

Question placement_question(std::string_view job, std::span<const std::string> needs,
                            std::span<const std::string> gives) {
  const Reading reading(job.substr(0, kLongestQuestion));
  Question question{.kind = QuestionKind::Placement,
                    .language = reading.language(),
                    .text = cat("place", job.empty() ? "" : " ", job),
                    .new_pass = reading.new_pass()};
  NewPass& wanted = question.new_pass;
  for (const std::string& name : needs) {
    question.text += cat(" --needs ", name);
    if (const std::optional<PassName> pass = find_pass(name)) {
      wanted.after.insert(wanted.after.end(), pass->passes.begin(), pass->passes.end());
    } else if (const std::optional<ir::Fact> fact = find_data(name)) {
      wanted.needs.insert(*fact);
    } else {
      const auto show = [](ir::Fact known) {
        const std::string_view upstream = notes_on(known).upstream;
        return upstream.empty() ? cat(known) : cat(known, " (", join(split(upstream), ", "), ')');
      };
      fail(Code::BadArgument, {}, cat("no pass gives `", name, '`'),
           cat("name a pass, or one of ", join(all_facts(), ", ", show)));
    }
  }
  for (const std::string& name : gives) {
    question.text += cat(" --gives ", name);
    if (const std::optional<PassName> pass = find_pass(name)) {
      wanted.before.insert(wanted.before.end(), pass->passes.begin(), pass->passes.end());
    } else if (const std::optional<ir::Fact> fact = find_data(name)) {
      wanted.gives.insert(*fact);
    } else {
      wanted.new_data.push_back(name);
    }
  }
  if (!says_anything(wanted)) refuse_vague_pass(question.language);
  return question;
}

}  // namespace jumar::passes::explain
