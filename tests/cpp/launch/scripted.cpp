#include "launch/scripted.h"

#include <bit>

#include "device/device.h"
#include "support/text.h"

namespace jumar::scripted {
namespace {

int64_t bits_of(float value) { return std::bit_cast<uint32_t>(value); }
template <typename Enum>
int64_t number(Enum value) {
  return static_cast<int64_t>(value);
}

}  // namespace

Buffer Buffer::operator+(int64_t elements) const {
  Buffer moved = *this;
  moved.address += 4 * static_cast<uint64_t>(elements);
  return moved;
}

Buffer buffer(Mem mem, uint64_t address, uint64_t elements) {
  return {{mem, DType::F32, address, address, address + 4 * elements}};
}

Script::Script(device::Core& core)
    : core(core),
      block(core.id().block),
      vid(core.id().subblock),
      cube(core.id().kind == CoreKind::Cube),
      x(buffer(Mem::GM, core.tensor_addresses()[0], kTensorElements)),
      y(buffer(Mem::GM, core.tensor_addresses()[1], kTensorElements)),
      w(buffer(Mem::GM, core.tensor_addresses()[2], kTensorElements)) {}

void Script::issue(Op op, const std::vector<Buffer>& operands, const std::vector<std::pair<int, int64_t>>& fields,
                   At at) {
  Instruction instruction = make_instruction(op);
  std::copy(operands.begin(), operands.end(), instruction.operands.begin());
  for (const auto& [field, value] : fields) instruction.fields[field] = value;
  instruction.site = at.site;
  instruction.trips = {trip};
  core.issue(instruction);
}

void Script::copy(Buffer dst, Buffer src, int count, At at) {
  issue(Op::DataCopy, {dst, src}, {{dma::kElements, count}}, at);
}

void Script::copy_rows(Buffer dst, Buffer src, int rows, int count, int gm_pitch, At at) {
  const bool out = dst.mem == Mem::GM;
  issue(out ? Op::DataCopyPadOut : Op::DataCopyPadIn, {dst, src},
        {{dma::kBursts, rows}, {dma::kLength, 4 * count}, {out ? dma::kDstGap : dma::kSrcGap, 4 * (gm_pitch - count)}},
        at);
}

void Script::add(Buffer dst, Buffer a, Buffer b, int count, At at) {
  issue(Op::Add, {dst, a, b}, {{vec::kMask, count}}, at);
}

void Script::adds(Buffer dst, Buffer src, float value, int count, At at) {
  issue(Op::Adds, {dst, src}, {{vec::kMask, count}, {vec::kScalar, bits_of(value)}}, at);
}

void Script::sum(Buffer dst, Buffer src, At at) {
  issue(Op::WholeReduceSum, {dst, src}, {{vec::kMaskMode, 1}, {vec::kMask, 64}}, at);
}

void Script::fill(Buffer dst, float value, int count, At at) {
  issue(Op::Duplicate, {dst}, {{vec::kMask, count}, {vec::kScalar, bits_of(value)}}, at);
}

void Script::fill_lanes(Buffer dst, float value, uint64_t mask, int repeat, int repeat_stride, At at) {
  issue(Op::Duplicate, {dst},
        {{vec::kMaskMode, number(MaskMode::Bits)},
         {vec::kMask, mask},
         {vec::kRepeat, repeat},
         {vec::kDstRepeat, repeat_stride},
         {vec::kScalar, bits_of(value)}},
        at);
}

void Script::load(Buffer dst, Buffer src, int fractals, At at) {
  issue(Op::LoadData, {dst, src}, {{load::kRepeat, fractals}}, at);
}

void Script::mmad(Buffer c, Buffer a, Buffer b, bool init, int m, int n, At at) {
  issue(Op::Mmad, {c, a, b}, {{mmad::kM, m}, {mmad::kN, n}, {mmad::kK, 8}, {mmad::kInit, init}}, at);
}

void Script::fixpipe(Buffer dst, Buffer src, int m, int n, At at) {
  issue(Op::Fixpipe, {dst, src},
        {{fixpipe::kColumns, n}, {fixpipe::kRows, m}, {fixpipe::kSrcStride, m}, {fixpipe::kDstStride, n}}, at);
}

float Script::get(Buffer src, At at) {
  const Instruction read{.op = Op::GetValue, .operands = {src}, .site = at.site, .trips = {trip}};
  return std::bit_cast<float>(static_cast<uint32_t>(core.get_value(read).bits));
}

void Script::put(Buffer dst, float value, At at) { issue(Op::SetValue, {dst}, {{scalar::kValue, bits_of(value)}}, at); }
void Script::clean(At at) { issue(Op::CleanDataCache, {}, {}, at); }

void Script::atomic(AtomicMode mode, At at) {
  issue(Op::SetAtomic, {}, {{atomic::kMode, number(mode)}, {atomic::kDType, number(DType::F32)}}, at);
}

void Script::set(Pipe from, Pipe to, int id, At at) {
  issue(Op::SetFlag, {}, {{flag::kFrom, number(from)}, {flag::kTo, number(to)}, {flag::kId, id}}, at);
}

void Script::wait(Pipe from, Pipe to, int id, At at) {
  issue(Op::WaitFlag, {}, {{flag::kFrom, number(from)}, {flag::kTo, number(to)}, {flag::kId, id}}, at);
}

void Script::order(Pipe from, Pipe to, At at) {
  set(from, to, 5, at);
  wait(from, to, 5, at);
}

void Script::barrier(Pipe pipe, At at) { issue(Op::PipeBarrier, {}, {{barrier::kPipe, number(pipe)}}, at); }

void Script::cross_set(Pipe pipe, int id, CrossCoreMode mode, At at) {
  issue(Op::CrossCoreSetFlag, {}, {{cross::kId, id}, {cross::kPipe, number(pipe)}, {cross::kMode, number(mode)}}, at);
}

void Script::cross_wait(int id, At at) { issue(Op::CrossCoreWaitFlag, {}, {{cross::kId, id}}, at); }
void Script::sync_all(bool vector_only, At at) { issue(Op::SyncAll, {}, {{sync_all::kVectorOnly, vector_only}}, at); }

void Kernel::run(device::Core& core) const {
  Script script(core);
  body_(script);
}

device::SiteInfo Kernel::describe(Site site) const {
  return {.loc = {"kernel.py", static_cast<int>(site)}, .loop_names = {"i"}};
}

Tensors::Tensors() : x(kTensorElements), y(kTensorElements), w(kTensorElements) {
  for (int i = 0; i < kTensorElements; ++i) x[i] = static_cast<float>(1 + (i * 7 + i / 61) % 13);
}

std::vector<LaunchTensor> Tensors::views() {
  const auto view = [](const char* name, std::vector<float>& values) {
    return LaunchTensor{
        name, reinterpret_cast<std::byte*>(values.data()), 4 * values.size(), DType::F32, {kTensorElements}};
  };
  return {view("X", x), view("Y", y), view("W", w)};
}

std::string Outcome::codes() const {
  return join(diagnostics, " ",
              [](const Diagnostic& found) { return cat(found.code, found.severity == Severity::Warning ? "?" : ""); });
}

std::string Outcome::text() const {
  return join(diagnostics, "", [](const Diagnostic& found) { return render(found); });
}

LaunchOptions fit_for_sanitizer(const Kernel& kernel, LaunchOptions options) {
  if (!kUnderTsan || options.threads == 1 || kernel.blocks < 2 || kernel.blocks > kMaxBlocks) return options;
  struct Sharing final : device::Observer {
    void execute(const device::CoreView& /*core*/, const device::Execution& it) override { found |= it.contested; }
    bool found = false;
  } sharing;
  Tensors tensors;
  const std::vector<LaunchTensor> views = tensors.views();
  device::GlobalMemory gm(views);
  const int resident = device::resident_blocks(*options.chip, kernel.shape());
  const device::LaunchView serial{.program = kernel,
                                  .chip = *options.chip,
                                  .gm = gm,
                                  .shape = kernel.shape(),
                                  .blocks = kernel.blocks,
                                  .resident_blocks = resident,
                                  .slots = resident,
                                  .max_steps = options.max_steps};
  device::Observer* const observers[] = {&sharing};
  device::run(serial, gm, observers, {.interrupted = options.interrupted});
  if (sharing.found) options.threads = 1;
  return options;
}

Outcome run_as_given(const Kernel& kernel, const LaunchOptions& options) {
  Outcome outcome;
  static_cast<LaunchResult&>(outcome) = launch(kernel, kernel.blocks, outcome.views(), options);
  return outcome;
}

}  // namespace jumar::scripted
