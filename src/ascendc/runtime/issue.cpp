/// The other side of include/jumar/abi.h: a call's arguments become an instruction.
#include <algorithm>

#include "ascendc/runtime/masks.h"
#include "ascendc/runtime/run.h"
#include "support/text.h"

namespace jumar::ascendc {
namespace {

template <typename Ours, typename Theirs>
constexpr bool agree(std::initializer_list<std::pair<Ours, Theirs>> pairs) {
  for (const auto& [ours, theirs] : pairs) {
    if (static_cast<int>(ours) != static_cast<int>(theirs)) return false;
  }
  return true;
}
#define JUMAR_PAIR(Ours, Theirs, name) {Ours::name, abi::Theirs::name}
#define JUMAR_MEM(name) JUMAR_PAIR(Mem, Memory, name)
#define JUMAR_TYPE(name) JUMAR_PAIR(DType, Type, name)
#define JUMAR_PIPE(name) JUMAR_PAIR(Pipe, Pipe, name)
static_assert(agree<Mem, abi::Memory>({JUMAR_MEM(GM), JUMAR_MEM(UB), JUMAR_MEM(L1), JUMAR_MEM(L0A), JUMAR_MEM(L0B),
                                       JUMAR_MEM(L0C)}));
static_assert(agree<DType, abi::Type>({JUMAR_TYPE(Bool), JUMAR_TYPE(I8), JUMAR_TYPE(U8), JUMAR_TYPE(I16),
                                       JUMAR_TYPE(U16), JUMAR_TYPE(I32), JUMAR_TYPE(U32), JUMAR_TYPE(I64),
                                       JUMAR_TYPE(U64), JUMAR_TYPE(F16), JUMAR_TYPE(BF16), JUMAR_TYPE(F32)}));
static_assert(agree<Pipe, abi::Pipe>({JUMAR_PIPE(S), JUMAR_PIPE(V), JUMAR_PIPE(M), JUMAR_PIPE(MTE1), JUMAR_PIPE(MTE2),
                                      JUMAR_PIPE(MTE3), JUMAR_PIPE(FIX), JUMAR_PIPE(All)}));

[[noreturn]] void not_implemented(const Run& run, Site site, std::string_view feature) {
  fail(Code::NotImplemented, run.loc_of(site), cat("Jumar does not have ", feature));
}

/// A DataCopy to the bias table or to Fixpipe's scales moves bytes of any type, in that memory's own units.
void as_table_load(Instruction& copy) {
  Operand& dst = copy.operands[0];
  if (const int64_t elements = std::exchange(copy.fields[dma::kElements], 0); elements >= 0) {
    copy.fields[dma::kBursts] = 1;
    copy.fields[dma::kLength] = elements * size_of(dst.dtype) / buffer_alignment(dst.mem);
  }
  copy.op = Op::LoadTable;
  copy.operands[1].dtype = dst.dtype = dst.mem == Mem::FB ? DType::U64 : DType::I32;
}

/// The vendor's samples expect zeros in the bits of the compare register that no Compare has set.
void clear_register(Run& run, Operand place, Site site) {
  Instruction clear = make_instruction(Op::Duplicate);
  place.dtype = DType::U32;
  clear.operands[0] = place;
  clear.fields[vec::kMaskMode] = static_cast<int64_t>(MaskMode::Count);
  clear.fields[vec::kMask] = kBlockBytes / size_of(place.dtype);
  clear.site = site;
  run.issue(clear);
  run.barrier(site, Pipe::V);
}

/// What the vendor's calls do beside their instruction. Emitted code does not count on it, and is judged as its IR is.
void as_the_vendor_does(Run& run, Instruction& instruction) {
  auto& fields = instruction.fields;
  // The hardware guards the sum register: production operators read it with no flag, and with auto-sync off.
  if (instruction.op == Op::GetValue && instruction.operands[0].mem == Mem::VR) {
    run.buffers.hand_over(instruction.site, {Pipe::V, Pipe::S});
  }
  switch (instruction.op) {
    case Op::Compare:
      if (instruction.operands[0].mem == Mem::VR && !std::exchange(run.has_compared, true)) {
        clear_register(run, instruction.operands[0], instruction.site);
      }
      break;
    case Op::Select:
      if (instruction.choice<SelectMode>(vec::kMode) == SelectMode::ReuseMask) break;
      [[fallthrough]];
    case Op::SelectScalar:  // It loads the compare register first, between barriers.
      if (instruction.operands[1].buffer_end != 0) run.barrier(instruction.site, Pipe::V);
      break;
    case Op::DataCopy:
      if (instruction.operands[0].mem == Mem::BT || instruction.operands[0].mem == Mem::FB) as_table_load(instruction);
      [[fallthrough]];
    case Op::DataCopyPadIn:
    case Op::DataCopyPadOut:  // One burst has no gaps, so kernels pass anything.
      if (fields[dma::kBursts] <= 1) fields[dma::kSrcGap] = fields[dma::kDstGap] = 0;
      break;
    default: break;
  }
}

}  // namespace
}  // namespace jumar::ascendc

using namespace jumar;
using namespace jumar::ascendc;

abi::CoreState* jumar_core() { return &Run::current()->state; }

uint64_t jumar_issue(const void* site, Op op, abi::Operands operands, abi::Fields fields) {
  const Call call(site);
  Run& run = call.run;
  const OpSpec& spec = spec_of(op);
  Instruction instruction = make_instruction(op);
  instruction.site = run.site_of(site, op);
  for (size_t i = 0; const abi::Operand& operand : operands) {
    if (operand.handle == abi::kNoBuffer) {
      fail(Code::InvalidKernel, run.loc_of(call.site), "this tensor is from a TBuf that has no memory",
           "call InitBuffer on the TBuf before Get");
    }
    if (static_cast<int>(operand.type) >= kDTypeCount) not_implemented(run, call.site, "instructions on int4b_t");
    if (static_cast<int>(operand.memory) >= kMemCount) not_implemented(run, call.site, "this memory");
    instruction.operands[i++] = to_device(operand);
  }
  for (const abi::Field& field : fields) {
    if (spec.fields[field.index].kind != FieldKind::Unused) instruction.fields[field.index] = field.value;
  }
  if (run.program.language() == device::Language::AscendC) as_the_vendor_does(run, instruction);
  if (spec.pipe != Pipe::V || spec.fields[vec::kMaskMode].kind != FieldKind::Choice) return run.issue(instruction);
  issue_masked(run, instruction);
  if (op == Op::WholeReduceMax || op == Op::WholeReduceMin) run.latest_extreme = instruction;
  return 0;
}

void jumar_not_implemented(const void* site, const char* feature) {
  const Call call(site);
  not_implemented(call.run, call.site, feature);
}

void jumar_fail(const void* site, const char* code, const char* message, const char* help) {
  const Call call(site);
  fail(parse_code(code).value_or(Code::Internal), call.run.loc_of(call.site), message, help != nullptr ? help : "");
}
