/// What the hazard checks cost on the device alone, with no front end or executor: ratios of runs in one process.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <vector>

#include "launch/launch.h"

namespace jumar {
namespace {

using enum Pipe;
using Fields = std::initializer_list<std::pair<int, int64_t>>;

Operand at(Mem mem, DType dtype, uint64_t address) { return {mem, dtype, address}; }

Instruction make(Op op, std::initializer_list<Operand> operands, Fields fields) {
  Instruction instruction = make_instruction(op);
  std::copy(operands.begin(), operands.end(), instruction.operands.begin());
  for (const auto& [field, value] : fields) instruction.fields[field] = value;
  return instruction;
}

void flag_op(device::Core& core, Op op, Pipe from, Pipe to, int id) {
  core.issue({.op = op, .fields = {static_cast<int>(from), static_cast<int>(to), id}});
}

/// A stage of a double-buffered pipeline: `consumer` takes what `producer` has filled, and hands the buffer back.
struct Handover {
  device::Core& core;
  Pipe producer, consumer;

  void begin_filling(int trip) const {
    if (trip >= 2) flag_op(core, Op::WaitFlag, consumer, producer, trip % 2);
  }
  void pass(int trip) const {
    for (const Op op : {Op::SetFlag, Op::WaitFlag}) flag_op(core, op, producer, consumer, trip % 2);
  }
  void end_using(int trip, int trips) const {
    if (trip + 2 < trips) flag_op(core, Op::SetFlag, consumer, producer, trip % 2);
  }
};

/// `trips` dependent 64-element additions, each with the barrier that the vendor's compiler would add.
void small_adds(device::Core& core, int trips) {
  const Operand a = at(Mem::UB, DType::F32, 0), b = at(Mem::UB, DType::F32, 256);
  const Instruction add = make(Op::Add, {a, a, b}, {{vec::kMask, 64}});
  const Instruction barrier = make(Op::PipeBarrier, {}, {{barrier::kPipe, static_cast<int>(V)}});
  for (const Operand& operand : {a, b}) core.issue(make(Op::Duplicate, {operand}, {{vec::kMask, 64}}));
  for (int trip = 0; trip < trips; ++trip) {
    core.issue(barrier);
    core.issue(add);
  }
}

constexpr int kSide = 1024;

/// C = A + B in float32 tiles of 32 by 128, `trips` of them for each block.
void tiled_add(device::Core& core, int trips) {
  const Handover loads{core, MTE2, V}, stores{core, V, MTE3};
  constexpr int kRows = 32, kColumns = 128, kTileBytes = 4 * kRows * kColumns,
                kGap = 4 * (kSide - kColumns) / kBlockBytes;
  for (int trip = 0; trip < trips; ++trip) {
    const uint64_t tile = core.id().block * trips + trip;
    const uint64_t offset = 4 * (tile / (kSide / kColumns) * kRows * kSide + tile % (kSide / kColumns) * kColumns);
    const auto gm = [&](int tensor) { return at(Mem::GM, DType::F32, core.tensor_addresses()[tensor] + offset); };
    const auto ub = [&](int tensor) { return at(Mem::UB, DType::F32, (2 * tensor + trip % 2) * kTileBytes); };
    loads.begin_filling(trip);
    for (const int tensor : {0, 1}) {
      core.issue(make(Op::DataCopy, {ub(tensor), gm(tensor)},
                      {{dma::kBursts, kRows}, {dma::kLength, kColumns / 8}, {dma::kSrcGap, kGap}}));
    }
    loads.pass(trip);
    stores.begin_filling(trip);
    core.issue(make(Op::Add, {ub(2), ub(0), ub(1)}, {{vec::kMask, kRows * kColumns}}));
    loads.end_using(trip, trips);
    stores.pass(trip);
    core.issue(make(Op::DataCopy, {gm(2), ub(2)},
                    {{dma::kBursts, kRows}, {dma::kLength, kColumns / 8}, {dma::kDstGap, kGap}}));
    stores.end_using(trip, trips);
  }
}

/// Stores `trips` rows of 8 elements, all over GM and with no barrier between them: the checker's worst case.
void scatter(device::Core& core, int trips) {
  const Operand row = at(Mem::UB, DType::F32, 0);
  core.issue(make(Op::Duplicate, {row}, {{vec::kMask, 8}}));
  Handover{core, V, MTE3}.pass(0);
  for (int trip = 0; trip < trips; ++trip) {
    const uint64_t place = (core.id().block * trips + trip) * uint64_t{7919} % (kSide * kSide);
    core.issue(make(Op::DataCopy, {at(Mem::GM, DType::F32, core.tensor_addresses()[2] + kBlockBytes * place), row},
                    {{dma::kElements, 8}}));
  }
}

/// A 128 by 128 tile of a float16 product for each block, with K in `trips` steps of 64.
void gemm(device::Core& core, int trips) {
  const Handover loads{core, MTE2, MTE1}, feeds{core, MTE1, M};
  constexpr int kTile = 128, kStep = 64, kTileBytes = 2 * kTile * kStep;
  const uint64_t origins[] = {core.id().block / (kSide / kTile) * uint64_t{kTile},
                              core.id().block % (kSide / kTile) * uint64_t{kTile}};
  const Operand sum = at(Mem::L0C, DType::F32, 0);
  for (int trip = 0; trip < trips; ++trip) {
    const auto l1 = [&](int side) { return at(Mem::L1, DType::F16, (2 * side + trip % 2) * kTileBytes); };
    const auto l0 = [&](int side) { return at(side == 0 ? Mem::L0A : Mem::L0B, DType::F16, trip % 2 * kTileBytes); };
    loads.begin_filling(trip);
    for (const int side : {0, 1}) {
      const Operand source =
          at(Mem::GM, DType::F16, core.tensor_addresses()[side] + 2 * (origins[side] * kSide + trip * kStep));
      core.issue(make(Op::Nd2Nz, {l1(side), source},
                      {{nd2nz::kRows, kTile},
                       {nd2nz::kColumns, kStep},
                       {nd2nz::kSrcRowStride, kSide},
                       {nd2nz::kDstC0Stride, kTile}}));
    }
    loads.pass(trip);
    feeds.begin_filling(trip);
    for (const int side : {0, 1})
      core.issue(make(Op::LoadData, {l0(side), l1(side)}, {{load::kRepeat, kTileBytes / kFractalBytes}}));
    loads.end_using(trip, trips);
    feeds.pass(trip);
    core.issue(make(Op::Mmad, {sum, l0(0), l0(1)},
                    {{mmad::kM, kTile}, {mmad::kN, kTile}, {mmad::kK, kStep}, {mmad::kInit, trip == 0}}));
    feeds.end_using(trip, trips);
  }
  Handover{core, M, FIX}.pass(0);
  core.issue(make(Op::Fixpipe,
                  {at(Mem::GM, DType::F32, core.tensor_addresses()[2] + 4 * (origins[0] * kSide + origins[1])), sum},
                  {{fixpipe::kColumns, kTile},
                   {fixpipe::kRows, kTile},
                   {fixpipe::kSrcStride, kTile},
                   {fixpipe::kDstStride, kSide}}));
}

class Workload final : public device::Program {
 public:
  using Body = void (*)(device::Core&, int);
  Workload(Body body, int blocks, int trips) : body_(body), blocks_(blocks), trips_(trips) {}

  device::BlockShape shape() const override { return {body_ == gemm, body_ == gemm ? 0 : 1}; }
  device::Language language() const override { return device::Language::AscendC; }
  bool may_read_scalars() const override { return false; }
  void run(device::Core& core) const override { body_(core, trips_); }
  device::SiteInfo describe(Site /*site*/) const override { return {}; }

  /// Processor time of all threads, in milliseconds.
  double time(std::span<const LaunchTensor> tensors, bool checked, int threads) const {
    const std::clock_t start = std::clock();
    const LaunchResult result = launch(*this, blocks_, tensors, {.check_hazards = checked, .threads = threads});
    for (const Diagnostic& diagnostic : result.diagnostics) std::fputs(render(diagnostic).c_str(), stderr);
    return 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  }

 private:
  Body body_;
  int blocks_, trips_;
};

void measure(const char* name, const Workload& workload, std::span<const LaunchTensor> tensors) {
  std::printf("%-40s", name);
  for (const int threads : {1, 2}) {
    // The pair of adjacent runs with the median ratio, so that other load on the machine cancels out.
    std::vector<std::pair<double, double>> pairs(9);
    for (auto& [off, on] : pairs) {
      off = workload.time(tensors, false, threads);
      on = workload.time(tensors, true, threads);
    }
    std::sort(pairs.begin(), pairs.end(),
              [](const auto& a, const auto& b) { return a.second / a.first < b.second / b.first; });
    const auto [off, on] = pairs[pairs.size() / 2];
    std::printf("  %7.2f %7.2f %6.2f", off, on, on / off);
  }
  std::printf("\n");
}

}  // namespace
}  // namespace jumar

int main() {
  using namespace jumar;
  constexpr uint64_t kBytes = uint64_t{40} * kSide * kSide;
  std::vector<std::vector<std::byte>> storage(3, std::vector(kBytes, std::byte{0x30}));
  std::vector<LaunchTensor> tensors;
  tensors.reserve(storage.size());
  for (auto& bytes : storage) tensors.push_back({"T", bytes.data(), kBytes, DType::F32});

  std::printf("%-40s  %22s  %22s\n", "processor ms: checks off, on, ratio", "1 thread", "2 threads");
  measure("100,000 adds of 64 elements", {small_adds, 1, 100'000}, tensors);
  measure("1,000,000 adds of 64 elements", {small_adds, 1, 1'000'000}, tensors);
  measure("tiled add, 32 blocks of 8 trips", {tiled_add, 32, 8}, tensors);
  measure("tiled add, 320 blocks of 8 trips", {tiled_add, 320, 8}, tensors);
  measure("tiled add, 32 blocks of 80 trips", {tiled_add, 32, 80}, tensors);
  measure("scatter, 6,000 blocks of 1 row", {scatter, 6'000, 1}, tensors);
  measure("scatter, 60,000 blocks of 1 row", {scatter, 60'000, 1}, tensors);
  measure("scatter, 1 block of 6,000 rows", {scatter, 1, 6'000}, tensors);
  measure("scatter, 1 block of 60,000 rows", {scatter, 1, 60'000}, tensors);
  measure("GEMM, 1024 cubed", {gemm, 64, kSide / 64}, tensors);
}
