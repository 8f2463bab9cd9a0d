#include "hazards/faults.h"

#include "hazards/wording.h"
#include "support/text.h"

namespace jumar::hazards {
namespace {

using namespace device;

Diagnostic word_violation(const LaunchView& launch, const Instruction& instruction, const Violation& violation) {
  const SiteInfo info = launch.program.describe(instruction.site);
  std::string label = cat(spec_of(instruction.op).ascend_c);
  if (violation.operand >= 0) {
    const Operand& operand = instruction.operands[violation.operand];
    label += cat("'s ", spec_of(instruction.op).operands[violation.operand].name, " is ",
                 buffer_name(launch, info, violation.operand, operand.mem, operand.address));
    if (const auto offset = static_cast<int64_t>(operand.address - operand.buffer_begin);
        operand.buffer_end != 0 && offset != 0) {
      label += cat(" from byte ", offset);
    }
  }
  return {.code = violation.code,
          .message = violation.message,
          .labels = {{info.loc, label + when(info, instruction.trips)}},
          .help = violation.help};
}

Diagnostic word_overrun(const LaunchView& launch, CoreId core, const Instruction& instruction, const Overrun& overrun) {
  const SiteInfo info = launch.program.describe(instruction.site);
  const Operand& operand = instruction.operands[overrun.operand];
  const bool of_buffer =
      operand.mem == Mem::GM || (static_cast<uint64_t>(overrun.limit_begin) == operand.buffer_begin &&
                                 static_cast<uint64_t>(overrun.limit_end) == operand.buffer_end);
  const std::string buffer = buffer_name(launch, info, overrun.operand, operand.mem, overrun.limit_begin);
  const std::string whole = of_buffer ? buffer : cat(operand.mem);
  const std::string_view access = overrun.access == Access::Read ? "read" : "write";
  const Pipe pipe = pipe_of(instruction.op, instruction.operands[0].mem, instruction.operands[1].mem).value_or(Pipe::S);
  Diagnostic diagnostic{.code = Code::OutOfBounds};

  if (operand.mem == Mem::GM && overrun.limit_end == 0) {
    diagnostic.message = cat("a ", access, " of GM at an address that belongs to no tensor");
    diagnostic.labels = {
        {info.loc, cat(pipe, ' ', access, "s address ", overrun.begin, when(info, instruction.trips))}};
    diagnostic.help = "derive GM addresses from the kernel's tensor arguments";
    return diagnostic;
  }
  const int64_t size = overrun.limit_end - overrun.limit_begin;
  const bool before = overrun.begin < overrun.limit_begin;
  const int64_t excess = before ? overrun.limit_begin - overrun.begin : overrun.end - overrun.limit_end;
  diagnostic.message =
      cat("a ", access, before ? " starts " : " runs ", with_commas(excess), excess == 1 ? " byte" : " bytes",
          before ? " before the start of " : " past the end of ", whole);
  diagnostic.labels = {
      {info.loc, cat(pipe, ' ', access, "s bytes [", overrun.begin - overrun.limit_begin, ", ",
                     overrun.end - overrun.limit_begin, ") of ", whole, when(info, instruction.trips))}};
  diagnostic.notes = {
      cat(whole, " holds ", with_commas(size), " bytes",
          of_buffer ? cat(" (", with_commas(size / size_of(operand.dtype)), ' ', operand.dtype, " elements)") : "",
          "; first seen on ", core_name(launch, core))};
  if (const std::string tensor = buffer_name(launch, {}, overrun.operand, operand.mem, overrun.limit_begin);
      operand.mem == Mem::GM && tensor != buffer) {
    diagnostic.notes.push_back(cat(buffer, " lies in the argument ", tensor));
  }
  diagnostic.help = !of_buffer ? cat("place ", buffer, " so that all of it lies inside ", operand.mem)
                    : before   ? "check the index: it is negative here"
                               : "shorten the access where the last tile is partial, or make the buffer larger";
  return diagnostic;
}

/// Whether only the last block of a DataCopy straddles the end of a GM tensor. The vendor pads allocations for this.
bool ends_in_padding(const Instruction& instruction, const Overrun& overrun) {
  return instruction.op == Op::DataCopy && instruction.operands[overrun.operand].mem == Mem::GM &&
         overrun.limit_end != 0 && overrun.begin >= overrun.limit_begin &&
         overrun.end - overrun.limit_end < kBlockBytes;
}

bool is_cross(const Instruction& instruction) { return instruction.op >= Op::CrossCoreSetFlag; }

void word_illegal_pipes(const LaunchView& launch, CoreId core, const Instruction& instruction, Diagnostic& diagnostic) {
  const Pipes pipes = pipes_of(core.kind) - Pipes{Pipe::S};
  if (is_cross(instruction)) {
    diagnostic.message = cat("a ", core.kind, " core cannot set a cross-core flag from this pipe");
    diagnostic.help = cat("name the pipe whose work the other core needs: one of ", join(pipes, ", "));
    return;
  }
  diagnostic.message = cat("a ", core.kind, " core has no ", flag_name(instruction));
  diagnostic.notes.push_back(core.kind == CoreKind::Vector
                                 ? "its flags join any two of S, V, MTE2 and MTE3"
                                 : cat("its flags join any two of ", join(pipes, ", "),
                                       ", except M and MTE3; S has them only with MTE2 and MTE3"));
  diagnostic.help = cat("use a pair that this core has, or ", Spelling(launch.program.language()).barrier(Pipe::All));
}

Diagnostic word_flag_fault(const LaunchView& launch, CoreId core, const Instruction& instruction,
                           const FlagFault& fault, const Instruction& earlier) {
  const SiteInfo info = launch.program.describe(instruction.site);
  const Spelling spelling(launch.program.language());
  const std::string trips = when(info, instruction.trips);
  const std::string here = cat("on ", core_name(launch, core), trips);
  const auto own_wait = [&] {
    return spelling.wait_flag(instruction.choice<Pipe>(flag::kFrom), instruction.choice<Pipe>(flag::kTo),
                              cat(instruction.fields[flag::kId]));
  };
  const int64_t cross_id = instruction.fields[cross::kId];
  Diagnostic diagnostic{.code = Code::FlagLeak, .labels = {{info.loc, here}}};
  switch (fault.kind) {
    case FlagFault::IllegalPipes: word_illegal_pipes(launch, core, instruction, diagnostic); break;
    case FlagFault::IllegalId: {
      const int ids = is_cross(instruction) ? kCrossCoreIds : kEventIds;
      const int64_t id = is_cross(instruction) ? cross_id : instruction.fields[flag::kId];
      diagnostic.message =
          cat("there is no ", is_cross(instruction) ? cat("cross-core flag ", id) : flag_name(instruction));
      diagnostic.notes = {cat("ids run from 0 to ", ids - 1, ", and the chip would take this one as ", id & (ids - 1))};
      diagnostic.help = "reuse an id once its wait has passed";
      break;
    }
    case FlagFault::IllegalMode:
      diagnostic.message = cat("a ", core.kind, " core has no cross-core mode ", instruction.fields[cross::kMode]);
      diagnostic.help =
          "mode 0 joins all cores of one kind, 1 a block's two vector cores, and 2 its cube and vector cores";
      break;
    case FlagFault::SetTwice: {
      const SiteInfo first = launch.program.describe(earlier.site);
      diagnostic.message = cat("the ", flag_name(instruction), " is set again before anything has waited for it");
      diagnostic.labels = {{info.loc, "set again " + here}, {first.loc, "first set here" + when(first, earlier.trips)}};
      diagnostic.notes = {"a flag is one bit: the second set is lost, and a later wait may hang"};
      diagnostic.help = cat("add ", own_wait(), " between the two, or give them different ids");
      break;
    }
    case FlagFault::LeftSet:
      diagnostic.message = cat("the ", flag_name(instruction), " is still set when the kernel ends");
      diagnostic.labels[0].text = "last set " + here;
      diagnostic.notes = {"the next kernel on this core would find it set, and pass its first wait too early"};
      diagnostic.help = cat("add ", own_wait(), " at the end of the kernel, or drop the set");
      break;
    case FlagFault::CounterOverflow:
      diagnostic.message = cat("cross-core flag ", cross_id, " can be set more than ", kCrossCoreCounterMax,
                               " times before it is waited for");
      diagnostic.labels[0].text = "overflows " + here;
      diagnostic.notes = {cat("its counter stops at ", kCrossCoreCounterMax,
                              ", and nothing keeps this core from running that far ahead")};
      diagnostic.help = cat("make this core wait, at least once in ", kCrossCoreCounterMax,
                            " sets, for a flag that the other side sets");
      break;
    case FlagFault::CounterLeft:
      // The vendor calls an unpaired set undefined, yet many public kernels end this way and pass on the chip.
      diagnostic.severity = Severity::Warning;
      diagnostic.message = cat("cross-core flag ", cross_id, " is set more often than it is waited for");
      diagnostic.labels[0].text = "last set here" + trips;
      diagnostic.notes = {cat("its counter on ", core_name(launch, core), " is ", fault.count,
                              " when the block ends; the vendor asks for sets and waits in pairs")};
      diagnostic.help =
          cat("add ", spelling.cross_wait(cat(cross_id)), " at the end of that core's work, or skip the last set");
      break;
  }
  return diagnostic;
}

}  // namespace

void FaultReporter::violation(const CoreView& core, const Instruction& instruction, const Violation& violation) {
  const Findings::Key key{violation.code, instruction.site};
  if ((violation.executable && !everything_) || core.findings.has(key)) return;
  core.findings.report(key, [=, this] { return word_violation(launch_, instruction, violation); });
}

void FaultReporter::overrun(const CoreView& core, const Instruction& instruction, const Overrun& overrun) {
  if (!overrun.leaves_memory && !everything_) return;
  const bool is_padding = launch_.program.language() == Language::AscendC && ends_in_padding(instruction, overrun);
  if (is_padding && !everything_) return;
  core.findings.report({Code::OutOfBounds, instruction.site, 0, is_padding}, [=, this, id = core.id] {
    Diagnostic diagnostic = word_overrun(launch_, id, instruction, overrun);
    if (!is_padding) return diagnostic;
    diagnostic.severity = Severity::Warning;
    diagnostic.notes.emplace_back(
        "an allocation has that much padding, but a tensor that is part of a larger one would lose its neighbour's "
        "bytes");
    diagnostic.help = "DataCopy moves whole blocks of 32 bytes: copy the last tile with DataCopyPad";
    return diagnostic;
  });
}

void FaultReporter::flag_fault(const CoreView& core, const Instruction& instruction, const FlagFault& fault) {
  // An overflow can stop the launch, which then needs its reason.
  if (!everything_ && (fault.kind != FlagFault::CounterOverflow || fault.count <= kMaxSetsAhead)) return;
  // An illegal flag is one fault, not one at its set and another at its wait.
  const bool illegal = fault.kind == FlagFault::IllegalPipes || fault.kind == FlagFault::IllegalId;
  Findings::Key key{Code::FlagLeak, instruction.site, 0, fault.kind};
  if (illegal && !is_cross(instruction)) {
    key.site = instruction.fields[flag::kFrom];
    key.other_site = instruction.fields[flag::kTo];
  }
  core.findings.report(key,
                       [=, this, id = core.id, earlier = fault.earlier != nullptr ? *fault.earlier : Instruction{}] {
                         return word_flag_fault(launch_, id, instruction, fault, earlier);
                       });
}

void FaultReporter::step_limit(const CoreView& core, Site site, bool polling) {
  core.findings.report({Code::StepLimit}, [=, this, id = core.id] {
    return Diagnostic{
        .code = Code::StepLimit,
        .message = cat(core_name(launch_, id), " has not finished after ", with_commas(launch_.max_steps), " steps"),
        .labels = {{launch_.program.describe(site).loc, "it was stopped here"}},
        .notes = {polling ? "it keeps reading the same values from GM, and no running core changes them"
                          : "a step is an instruction or a loop trip of one core"},
        .help = polling ? "check that some core stores the value that this loop waits for"
                        : "check the loop's exit condition; if the kernel really is this long, raise `--max-steps`"};
  });
}

}  // namespace jumar::hazards
