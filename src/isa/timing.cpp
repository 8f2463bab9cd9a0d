#include "isa/timing.h"

namespace jumar {
namespace {

using enum Basis;

#define JUMAR_NAMED(member) #member, &ChipTiming::member

// clang-format off
constexpr TimingConstant kConstants[] = {
    {JUMAR_NAMED(launch), 0.5, "us", Measured, "a launch, beyond the time of its cores"},
    {JUMAR_NAMED(launch_per_core), 0.0762, "us", Fitted, "the same, for each core that it starts"},
    {JUMAR_NAMED(mixed_launch), 2.05, "us", Fitted, "the same, once, if each block takes several cores"},
    {JUMAR_NAMED(block_start), 1650, "cycles", Assumed, "a core takes a block, as long as on an Ascend 950"},
    {JUMAR_NAMED(host_copy_start), 10, "us", Assumed, "a copy between the host and the device"},
    {JUMAR_NAMED(host_copy_rate), 25, "GB/s", Assumed, "the same, as a PCIe 4.0 x16 link sustains it"},

    {JUMAR_NAMED(queue_depth), 32, "entries", Documented, "of the MTE1 and M queues, and taken for the other pipes"},
    {JUMAR_NAMED(issue), 2, "cycles", Assumed, "the scalar unit hands an instruction to a pipe"},
    {JUMAR_NAMED(scalar_op), 1, "cycles", Assumed, "one scalar operation"},
    {JUMAR_NAMED(branch), 3, "cycles", Assumed, "one conditional branch"},
    {JUMAR_NAMED(scalar_ub_access), 8.66, "cycles", Fitted, "GetValue or SetValue in UB"},
    {JUMAR_NAMED(scalar_cache_hit), 4, "cycles", Assumed, "GetValue or SetValue in GM, on a line of the data cache"},
    {JUMAR_NAMED(scalar_cache_miss), 300, "cycles", Assumed, "the same on any other line; also cleaning the cache"},
    {JUMAR_NAMED(flag), 4, "cycles", Assumed, "from a SetFlag to its WaitFlag"},
    {JUMAR_NAMED(barrier), 1, "cycles", Assumed, "a barrier, once its pipe has drained"},
    {JUMAR_NAMED(full_barrier), 22.6, "cycles", Fitted, "a barrier of all pipes, once they have drained"},
    {JUMAR_NAMED(cross_core_block), 200, "cycles", Assumed, "a cross-core flag within a block"},
    {JUMAR_NAMED(cross_core_chip), 1000, "cycles", Assumed, "a cross-core flag between blocks"},

    {JUMAR_NAMED(vector_latency), 23, "cycles", Measured, "from a vector instruction's last repeat to its result"},
    {JUMAR_NAMED(vector_math_latency), 32, "cycles", Measured, "the same for Exp, Ln, Sqrt and Div"},
    {JUMAR_NAMED(vector_reduce_latency), 40, "cycles", Documented, "the same for reductions"},
    {JUMAR_NAMED(vector_floor), 3, "cycles", Measured, "the least that a vector instruction occupies its pipe"},
    {JUMAR_NAMED(vector_math_rate), 32, "elements/cycle", Documented, "Exp, Ln, Sqrt and Div"},
    {JUMAR_NAMED(vector_reduce), 7, "cycles", Documented, "a repeat of a whole reduction, or a float16 one by blocks"},
    {JUMAR_NAMED(gather_rate), 5, "elements/cycle", Documented, "Gather"},
    {JUMAR_NAMED(gather_block_rate), 84, "bytes/cycle", Documented, "Gatherb"},
    {JUMAR_NAMED(sort_rate), 2, "elements/cycle", Documented, "Sort32"},
    {JUMAR_NAMED(merge_rate), 2, "elements/cycle", Documented, "MrgSort"},
    {JUMAR_NAMED(group_conflict), 1, "cycles", Documented, "each further read, or write, of one UB bank group"},
    {JUMAR_NAMED(bank_conflict), 0.813, "cycles", Fitted, "a repeat that reads a UB bank while it is written"},

    {JUMAR_NAMED(mmad_start), 10.3, "cycles", Fitted, "an Mmad occupies the cube beyond its products"},
    {JUMAR_NAMED(mmad_latency), 44.3, "cycles", Fitted, "from an Mmad's last product to its result"},
    {JUMAR_NAMED(mmad_float32), 2, "cycles", Documented, "a product of two float32 fractals; others take one"},
    {JUMAR_NAMED(mmad_hf32), 1, "cycles", Documented, "the same in HF32 mode"},
    {JUMAR_NAMED(load_start), 2, "cycles", Measured, "a transfer on the chip occupies its pipe beyond its bytes"},
    {JUMAR_NAMED(load_latency), 25, "cycles", Assumed, "from its last byte to its completion"},
    {JUMAR_NAMED(load_a_rate), 256, "bytes/cycle", Documented, "into L0A; also filling L1"},
    {JUMAR_NAMED(load_b_rate), 128, "bytes/cycle", Documented, "into L0B"},
    {JUMAR_NAMED(load_table_rate), 32, "bytes/cycle", Documented, "into the bias table or the Fixpipe buffer"},
    {JUMAR_NAMED(fixpipe_rate), 101, "bytes/cycle", Fitted, "out of L0C, as written"},

    {JUMAR_NAMED(transfer_start), 12.3, "cycles", Fitted, "a transfer occupies its pipe beyond its rows"},
    {JUMAR_NAMED(ub_in_rate), 72.3, "bytes/cycle", Fitted, "L2 to UB"},
    {JUMAR_NAMED(ub_out_rate), 64, "bytes/cycle", Documented, "UB to L2"},
    {JUMAR_NAMED(l1_in_rate), 138, "bytes/cycle", Fitted, "L2 to L1, L0A or L0B"},
    {JUMAR_NAMED(l1_out_rate), 86, "bytes/cycle", Documented, "L1 to L2"},
    {JUMAR_NAMED(hbm_core_rate), 62.5, "bytes/cycle", Fitted, "the most that one core draws from HBM"},
    {JUMAR_NAMED(vector_row), 5.94, "cycles", Fitted, "each row of GM that a vector core moves, beyond its bytes"},
    {JUMAR_NAMED(cube_row), 2.11, "cycles", Fitted, "the same for a cube core"},
    {JUMAR_NAMED(hbm_row), 3.72, "cycles", Fitted, "what a miss in L2 adds to a row"},
    {JUMAR_NAMED(partial_line), 1, "ratio", Assumed, "the cost of a byte that a long row skips in its end lines"},
    {JUMAR_NAMED(read_latency), 200, "cycles", Measured, "of a load that hits L2"},
    {JUMAR_NAMED(write_latency), 150, "cycles", Measured, "of a store"},
    {JUMAR_NAMED(hbm_latency), 171, "cycles", Fitted, "what a miss in L2 adds to it"},
    {JUMAR_NAMED(same_address), 0.0143, "ratio", Fitted, "longer for each other core on the same lines at once"},
    {JUMAR_NAMED(atomic_factor), 2, "ratio", Assumed, "the work that an atomic store gives L2, against a plain one"},

    {JUMAR_NAMED(hbm_bandwidth), 1430, "GB/s", Fitted, "reads, all cores together"},
    {JUMAR_NAMED(hbm_write_factor), 1.3, "ratio", Fitted, "the time of a write to HBM, against a read"},
    {JUMAR_NAMED(l2_bandwidth), 6800, "GB/s", Fitted, "all cores together"},
    {JUMAR_NAMED(l2_usable), 0.8, "ratio", Assumed, "the share of L2 that holds distinct lines"},
};
// clang-format on
static_assert(std::size(kConstants) * sizeof(double) == sizeof(ChipTiming), "each member has one row");

constexpr ChipTiming tabled_values() {
  ChipTiming timing{};
  for (const TimingConstant& constant : kConstants) timing.*constant.member = constant.value;
  return timing;
}

}  // namespace

constinit const ChipTiming kArch2201Timing = tabled_values();

std::span<const TimingConstant> timing_constants() { return kConstants; }

std::string_view name_of(Basis basis) {
  constexpr std::string_view kNames[] = {"documented", "measured", "fitted", "assumed"};
  return kNames[static_cast<int>(basis)];
}

}  // namespace jumar
