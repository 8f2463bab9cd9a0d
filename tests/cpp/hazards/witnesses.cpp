#include "hazards/witnesses.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "support/text.h"

namespace jumar::witness {
namespace {

constexpr int kDelaySeeds = 4;

class RecordingCore final : public device::Core {
 public:
  RecordingCore(Core& real, CoreTrace& trace, const std::set<Site>& deleted)
      : real_(real), trace_(trace), deleted_(deleted) {}

  device::CoreId id() const override { return real_.id(); }
  int blocks() const override { return real_.blocks(); }
  int64_t kept_elements() const override { return real_.kept_elements(); }
  std::span<const uint64_t> tensor_addresses() const override { return real_.tensor_addresses(); }
  void issue(const Instruction& instruction) override { issue_with(instruction, 0); }
  void issue_with(const Instruction& instruction, uint64_t undefined) override {
    if (spec_of(instruction.op).cost == CostClass::Sync && deleted_.contains(instruction.site)) return;
    trace_.instructions.push_back(instruction);
    real_.issue_with(instruction, undefined);
  }
  Scalar get_value(const Instruction& instruction) override {
    trace_.instructions.push_back(instruction);
    const Scalar value = real_.get_value(instruction);
    trace_.values.push_back(value.bits);
    return value;
  }
  void undefined_use(uint64_t undefined, std::string_view use, Site site, const Trips& trips) override {
    real_.undefined_use(undefined, use, site, trips);
  }
  void count_steps(int64_t steps, Site site) override { real_.count_steps(steps, site); }
  void print(std::string_view text) override { real_.print(text); }

 private:
  Core& real_;
  CoreTrace& trace_;
  const std::set<Site>& deleted_;
};

/// Gives each site a line of its own, so that diagnostics name sites.
class Recording final : public device::Program {
 public:
  Recording(const Program& real, Trace& trace, const std::set<Site>& deleted)
      : real_(real), trace_(trace), deleted_(deleted) {}

  device::BlockShape shape() const override { return real_.shape(); }
  device::Language language() const override { return real_.language(); }
  device::SiteInfo describe(Site site) const override { return {.loc = {intern_path(cat(site)), 1}}; }
  void run(device::Core& core) const override {
    const device::CoreId id = core.id();
    const int cubes = shape().cube ? 1 : 0;
    CoreTrace& trace =
        trace_.cores[id.block * (cubes + shape().vectors) + (id.kind == CoreKind::Cube ? 0 : cubes + id.subblock)];
    trace = {id};
    trace_.addresses.assign(core.tensor_addresses().begin(), core.tensor_addresses().end());
    RecordingCore recorder(core, trace, deleted_);
    real_.run(recorder);
  }

 private:
  const Program& real_;
  Trace& trace_;
  const std::set<Site>& deleted_;
};

using SitePairs = std::set<std::pair<Site, Site>>;

SitePairs reported_races(const Trace& trace) {
  SitePairs pairs;
  for (const Diagnostic& diagnostic : trace.result.diagnostics) {
    if (diagnostic.code != Code::Race) continue;
    const auto site = [&](int label) { return std::stoull(std::string(diagnostic.labels[label].loc.file)); };
    pairs.insert({{site(0), site(1)}, {site(1), site(0)}});
  }
  return pairs;
}

bool has_error(const Trace& trace, Code code) {
  return std::any_of(trace.result.diagnostics.begin(), trace.result.diagnostics.end(),
                     [&](const Diagnostic& found) { return found.code == code && found.severity == Severity::Error; });
}

/// The checker names, for each access and each pipe that it races with, only that pipe's newest access.
void expect_same_races(const device::Program& program, const Verdict& verdict, const SitePairs& reported) {
  const auto place = [&](Site site) { return cat("site ", site, " (line ", program.describe(site).loc.line, ')'); };
  SitePairs real;
  std::set<std::pair<Site, Pipe>> covered;
  for (const auto& [a, b, excusable] : verdict.races) {
    real.insert({{a.site, b.site}, {b.site, a.site}});
    if (reported.contains({a.site, b.site})) covered.insert({{a.site, b.pipe}, {b.site, a.pipe}});
  }
  for (const auto& [a, b] : reported)
    EXPECT_TRUE(real.contains({a, b})) << "false alarm: " << place(a) << " and " << place(b);
  for (const auto& [a, b, excusable] : verdict.races) {
    ASSERT_TRUE(excusable || covered.contains({a.site, b.pipe}) || covered.contains({b.site, a.pipe}))
        << "missed: " << place(a.site) << " and " << place(b.site);
  }
}

}  // namespace

Trace record(const device::Program& program, int blocks, std::span<const LaunchTensor> tensors,
             const std::set<Site>& deleted) {
  Trace trace;
  trace.cores.resize(static_cast<size_t>(blocks) * (program.shape().vectors + (program.shape().cube ? 1 : 0)));
  for (const LaunchTensor& tensor : tensors) trace.before.emplace_back(tensor.data, tensor.data + tensor.bytes);
  trace.after = trace.before;
  std::vector<LaunchTensor> copies(tensors.begin(), tensors.end());
  for (size_t i = 0; i < copies.size(); ++i) copies[i].data = trace.after[i].data();
  trace.result = launch(Recording(program, trace, deleted), blocks, copies, {.threads = 1});
  return trace;
}

Pipe pipe_running(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::SetFlag: return instruction.choice<Pipe>(flag::kFrom);
    case Op::WaitFlag: return instruction.choice<Pipe>(flag::kTo);
    case Op::PipeBarrier: return instruction.choice<Pipe>(barrier::kPipe);
    case Op::CrossCoreSetFlag: return instruction.choice<Pipe>(cross::kPipe);
    case Op::SyncAll: return Pipe::All;
    default: return *pipe_of(instruction.op, instruction.operands[0].mem, instruction.operands[1].mem);
  }
}

Meeting meeting_of(const Trace& trace, int core, const Instruction& set) {
  const device::CoreId self = trace.cores[core].id;
  const bool everyone = set.op == Op::SyncAll && set.fields[sync_all::kVectorOnly] == 0;
  const auto mode = set.op == Op::SyncAll ? CrossCoreMode::SameKind : set.choice<CrossCoreMode>(cross::kMode);
  Meeting meeting;
  for (int other = 0; other < std::ssize(trace.cores); ++other) {
    const device::CoreId id = trace.cores[other].id;
    if (mode != CrossCoreMode::SameKind && id.block != self.block) continue;
    if (everyone || id.kind == self.kind) meeting.setters.push_back(other);
    if (everyone || (id.kind == self.kind) != (mode == CrossCoreMode::Block)) meeting.waiters.push_back(other);
  }
  return meeting;
}

void expect_agreement(const device::Program& program, const Trace& trace, Tally& tally) {
  SCOPED_TRACE(join(trace.result.diagnostics, "", [](const Diagnostic& found) { return render(found); }));
  const Verdict verdict = reference_check(trace);
  ++tally.runs;
  ASSERT_EQ(has_error(trace, Code::Deadlock), verdict.deadlock);
  if (verdict.deadlock) {
    ++tally.deadlocks;
    return;
  }
  const bool leaks = has_error(trace, Code::FlagLeak);
  if (!verdict.waits_early || verdict.flag_leak) ASSERT_EQ(leaks, verdict.flag_leak);
  tally.leaks += leaks ? 1 : 0;
  // Which of two sets a held-back wait takes is undefined on the chip.
  if (leaks && verdict.waits_early) return;

  const SitePairs reported = reported_races(trace);
  expect_same_races(program, verdict, reported);
  tally.races += reported.empty() ? 0 : 1;
  for (int seed = 0; seed < kDelaySeeds && !leaks; ++seed) {
    if (!delays_change_result(trace, seed)) continue;
    ++tally.changed_by_delays;
    EXPECT_FALSE(reported.empty()) << "delays with seed " << seed << " change the result, but no race is reported";
    break;
  }
}

void expect_agreement_on_mutants(const device::Program& program, int blocks, std::span<const LaunchTensor> tensors,
                                 Tally& tally) {
  const Trace original = record(program, blocks, tensors);
  for (const Diagnostic& diagnostic : original.result.diagnostics) ADD_FAILURE() << render(diagnostic);
  expect_agreement(program, original, tally);

  std::set<std::set<Site>> mutations;
  std::map<std::vector<int64_t>, std::set<Site>> sites_of_flag;
  for (const CoreTrace& core : original.cores) {
    for (const Instruction& instruction : core.instructions) {
      if (spec_of(instruction.op).cost != CostClass::Sync) continue;
      mutations.insert({instruction.site});
      const bool in_core = instruction.op == Op::SetFlag || instruction.op == Op::WaitFlag;
      const bool cross = instruction.op == Op::CrossCoreSetFlag || instruction.op == Op::CrossCoreWaitFlag;
      const auto first = instruction.fields.begin();
      if (in_core || cross) sites_of_flag[{first, first + (in_core ? 3 : 1)}].insert(instruction.site);
    }
  }
  for (const auto& [flag, sites] : sites_of_flag) mutations.insert(sites);
  for (const std::set<Site>& deleted : mutations) {
    SCOPED_TRACE("without sites " + join(deleted, ", "));
    expect_agreement(program, record(program, blocks, tensors, deleted), tally);
  }
}

}  // namespace jumar::witness
