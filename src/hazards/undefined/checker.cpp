#include "hazards/undefined/checker.h"

#include <algorithm>
#include <cstring>

#include "device/fiber.h"
#include "device/semantics/shapes.h"
#include "hazards/undefined/local_shadow.h"
#include "hazards/undefined/propagate.h"
#include "hazards/undefined/reports.h"

namespace jumar::hazards {

using device::Span;

namespace {

/// Marks for the one operand in GM. It keeps GM's strides, so it may be vast and mostly untouched.
class Window {
 public:
  Mark* fit(uint64_t bytes) {
    if (bytes > bytes_) {
      bytes_ = std::max(bytes, 2 * bytes_);
      mapping_ = std::make_unique<device::Mapping>(bytes_);
    }
    return mapping_->data();
  }

 private:
  std::unique_ptr<device::Mapping> mapping_;
  uint64_t bytes_ = 0;
};

Mark* find_fresh(Mark* begin, Mark* end) {
  void* const found = std::memchr(begin, static_cast<int>(kFresh), end - begin);
  return found != nullptr ? static_cast<Mark*>(found) : end;
}

bool pads_with_junk(const Instruction& instruction) {
  return instruction.op == Op::DataCopyPadIn && device::padding_of(instruction) == device::Padding::Junk;
}

bool reads(const Span& span, const device::Execution& execution) {
  return span.access != Access::Write || execution.atomic;
}

}  // namespace

struct UndefinedChecker::CoreShadow {
  std::array<LocalShadow, kMemCount> memories;
  Palette palette;
  Window window, old_window;
  uint64_t scalar = 0;  ///< The handle of what the latest GetValue read.

  LocalShadow& of(Mem mem) { return memories[static_cast<int>(mem)]; }
};

/// The slow way, for one instruction that meets undefined bytes.
class UndefinedChecker::Trace {
 public:
  Trace(UndefinedChecker& checker, const device::CoreView& view, const device::Execution& execution)
      : launch_(checker.launch_),
        gm_(checker.gm_),
        core_(*checker.cores_[view.state_index()]),
        view_(view),
        execution_(execution),
        instruction_(execution.instruction) {}

  void run() {
    open_window();
    for (const Span& span : execution_.footprint) open(span);
    if (instruction_.op == Op::GetValue) {
      const Mark mark = first_mark(marks_[0], size_of(operand(0).dtype));
      core_.scalar = mark == kDefined ? 0 : gm_.id_of({{core_.palette[mark].origin}});
      return;
    }
    if (instruction_.op == Op::Gather || instruction_.op == Op::Gatherb) check_offsets();

    Mark scalar = kDefined;
    if (execution_.undefined != 0) scalar = core_.palette.mark_of(gm_.record(execution_.undefined).taint);
    if (pads_with_junk(instruction_)) scalar = core_.palette.mark_of({origin(Origin::Padding, 0)});
    propagate(instruction_, marks_, execution_.data, scalar, core_.palette);
    for (const Span& span : execution_.footprint) {
      if (span.access != Access::Read) close(span);
    }
  }

 private:
  const Operand& operand(int index) const { return instruction_.operands[index]; }
  int64_t offset_of(const Span& span) const {
    return static_cast<int64_t>(span.address - operand(span.operand).address);
  }

  Origin origin(Origin::Kind kind, int index) const {
    const Operand& at = operand(index);
    const int tensor = at.mem == Mem::GM ? launch_.gm.tensor_near(at.address) : -1;
    return {kind, instruction_.site, static_cast<uint8_t>(index), at.mem,
            tensor < 0 ? 0 : launch_.gm.tensor_addresses()[tensor]};
  }

  void open_window() {
    const int index = operand(0).mem == Mem::GM ? 0 : 1;
    if (index >= std::ssize(spec_of(instruction_.op).operands) || operand(index).mem != Mem::GM) return;
    device::Footprint unclipped;
    if (execution_.clipped) device::footprint(instruction_, unclipped);
    uint64_t bytes = 0;
    for (const Span& span : execution_.clipped ? unclipped : execution_.footprint) {
      if (span.operand == index) bytes = std::max(bytes, span.end() - operand(index).address);
    }
    marks_[index] = core_.window.fit(bytes);
    if (execution_.atomic) old_marks_ = core_.old_window.fit(bytes);
    for (const Span& span : unclipped) {  // What lies inside the tensor is loaded over this.
      if (span.operand != index) continue;
      const Mark beyond = core_.palette.mark_of({origin(Origin::PastEnd, index)});
      for_each_range(span, [&](uint64_t begin, uint64_t) {
        std::fill_n(marks_[index] + (begin - operand(index).address), span.bytes, beyond);
      });
    }
  }

  void open(const Span& span) {
    const Operand& at = operand(span.operand);
    if (at.mem != Mem::GM) marks_[span.operand] = core_.of(at.mem).open(span) + at.address;
    if (!reads(span, execution_)) return;
    Mark* const first = (at.mem == Mem::GM && execution_.atomic ? old_marks_ : marks_[span.operand]) + offset_of(span);
    if (at.mem == Mem::GM) gm_.load(span, first, core_.palette);

    // This is the first read of any fresh bytes, and so their origin.
    Mark mark = kDefined;
    for_each_range(span, [&](uint64_t begin, uint64_t) {
      Mark* const end = first + (begin - span.address) + span.bytes;
      for (Mark* fresh = find_fresh(end - span.bytes, end); fresh != end; fresh = find_fresh(fresh, end)) {
        if (mark == kDefined) mark = core_.palette.mark_of({origin(Origin::Unwritten, span.operand)});
        Mark* const stop = std::min(fresh + kBlockBytes, end);
        std::replace(fresh, stop, kFresh, mark);
        fresh = stop;
      }
    });
  }

  void close(const Span& span) {
    const Mem mem = operand(span.operand).mem;
    if (mem != Mem::GM) return core_.of(mem).close(span);
    if (execution_.atomic) {
      for_each_range(span, [&](uint64_t begin, uint64_t) {
        const uint64_t at = begin - operand(0).address;
        merge_elements(marks_[0] + at, old_marks_ + at, span.bytes, size_of(execution_.modes.atomic_dtype),
                       core_.palette);
      });
    }
    gm_.store(span, marks_[0] + offset_of(span), core_.palette, instruction_.site);
  }

  void check_offsets() const {
    for (const Span& span : execution_.footprint) {
      if (span.operand != 2) continue;
      for_each_range(span, [&](uint64_t begin, uint64_t) {
        const Mark mark = first_mark(marks_[2] + (begin - operand(2).address), span.bytes);
        if (mark == kDefined) return;
        report_use(launch_, view_, core_.palette[mark].origin, "an address", instruction_.site, instruction_.trips);
      });
    }
  }

  const device::LaunchView& launch_;
  GlobalShadow& gm_;
  CoreShadow& core_;
  const device::CoreView& view_;
  const device::Execution& execution_;
  const Instruction& instruction_;
  device::OperandData marks_{};
  Mark* old_marks_ = nullptr;  ///< Of what an atomic store is combined with.
};

UndefinedChecker::UndefinedChecker(const device::LaunchView& launch)
    : launch_(launch), gm_(launch.gm), cores_(device::kCoresPerBlock * launch.slots) {}

UndefinedChecker::~UndefinedChecker() = default;

void UndefinedChecker::begin_block(const device::BlockView& block) {
  for (int index = launch_.shape.cube ? 0 : 1; index <= launch_.shape.vectors; ++index) {
    const device::CoreView view{device::core_of(block.block, index), block.slot, block.findings};
    std::unique_ptr<CoreShadow>& core = cores_[view.state_index()];
    if (!core) core = std::make_unique<CoreShadow>();
    core->palette.clear();
    for (int mem = 0; mem < kMemCount; ++mem) {
      if (owner_of(static_cast<Mem>(mem)) == view.id.kind) core->memories[mem].reset(launch_.chip.capacity_bytes[mem]);
    }
  }
}

void UndefinedChecker::execute(const device::CoreView& view, const device::Execution& execution) {
  CoreShadow& core = *cores_[view.state_index()];
  const auto& operands = execution.instruction.operands;
  core.scalar = 0;
  bool defined = execution.undefined == 0 && !execution.clipped && !pads_with_junk(execution.instruction);
  for (const Span& span : execution.footprint) {
    if (!defined || !reads(span, execution)) continue;
    const Mem mem = operands[span.operand].mem;
    defined = mem == Mem::GM ? gm_.defined(span) : core.of(mem).defined(span);
  }
  // An access out of bounds has been reported already, and what it gives is taken as defined.
  if (!defined && execution.strayed == 0) [[unlikely]] {
    return Trace(*this, view, execution).run();
  }
  for (const Span& span : execution.footprint) {
    if (span.access == Access::Read) continue;
    const Mem mem = operands[span.operand].mem;
    mem == Mem::GM ? gm_.define(span) : core.of(mem).define(span);
  }
}

uint64_t UndefinedChecker::undefined_value(const device::CoreView& core, const device::Execution& /*execution*/) {
  return cores_[core.state_index()]->scalar;
}

void UndefinedChecker::undefined_use(const device::CoreView& core, uint64_t undefined, std::string_view use, Site site,
                                     const Trips& trips) {
  report_use(launch_, core, gm_.record(undefined).taint.origin, use, site, trips);
}

void UndefinedChecker::end_launch(device::Findings& findings) {
  for (int tensor = 0; tensor < std::ssize(launch_.gm.tensors()); ++tensor) {
    const LaunchTensor& described = launch_.gm.tensors()[tensor];
    if (described.contents != nullptr) {
      hand_over_contents(launch_, gm_, tensor, *described.contents);
      continue;
    }
    if (described.role == TensorRole::Workspace || described.bytes == 0) continue;
    report_undefined_output(launch_, gm_, tensor, findings);
    if (described.role == TensorRole::Output) report_unwritten_output(launch_, gm_, tensor, findings);
  }
}

}  // namespace jumar::hazards
