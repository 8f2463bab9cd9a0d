/// A Matmul object's calls become jobs for the cube core.
#include <algorithm>

#include "ascendc/library/product.h"
#include "ascendc/library/service.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace jumar::library {
namespace {

using ascendc::Run;
using Await = MatmulState::Await;
using Answer = std::function<void()>;
using enum MatmulState::Role;

/// An int4 tensor counts as one of bytes.
Operand operand_of(abi::Operand place) {
  if (place.type == abi::Type::I4) place.type = abi::Type::I8;
  return ascendc::to_device(place);
}

/// One call of an object's.
class Method {
 public:
  Method(const void* site, MatmulState& state) : call(site), state_(state), tiling_(state.tiling), kind_(*state.kind) {}

  /// False on a vector core of a kernel whose cube core has the object to itself.
  bool is_live() const { return call.run.state.cube || state_.connection != nullptr; }
  bool is_client() const { return !call.run.state.cube; }

  [[noreturn]] void reject(const std::string& message, const std::string& help) const {
    fail(Code::BadArgument, call.run.loc_of(call.site), message, help);
  }
  [[noreturn]] void lacks(std::string_view feature) const {
    fail(Code::NotImplemented, call.run.loc_of(call.site), cat("Jumar does not have Matmul ", feature));
  }

  Product product() const {
    if (kind_.has_callbacks) lacks("with callbacks");
    if (kind_.fixed.cfg.intraBlockPartSum) lacks("with intraBlockPartSum");
    if (kind_.fixed.cfg.enableMixDualMaster && is_client()) lacks("with enableMixDualMaster on vector cores");
    if (!state_.has[kA] || !state_.has[kB])
      reject("this Matmul lacks an operand", "call SetTensorA and SetTensorB first");
    for (const int32_t base : {tiling_.baseM, tiling_.baseN}) {
      if (base > 0 && base % kFractalRows == 0 && tiling_.baseK > 0) continue;
      reject(cat("this Matmul's base block is ", tiling_.baseM, " by ", tiling_.baseN, " by ", tiling_.baseK),
             "give it a tiling whose baseM, baseN and baseK are positive multiples of 16; GetTiling returns -1 if it "
             "has found none");
    }
    if (tiling_.singleCoreM < 0 || tiling_.singleCoreN < 0 || tiling_.singleCoreK <= 0) {
      reject(cat("this core's part of the Matmul is ", tiling_.singleCoreM, " by ", tiling_.singleCoreN, " by ",
                 tiling_.singleCoreK),
             "check what SetTail is given, and that a core beyond usedCoreNum returns early");
    }
    const IterateOrder order = kind_.fixed.cfg.iterateOrder;
    const bool n_first = kind_.fixed.cfg.doNorm && order != IterateOrder::UNDEF ? order == IterateOrder::ORDER_N
                                                                                : tiling_.iterateOrder == 1;
    const auto optional = [&](MatmulState::Role role) {
      return state_.has[role] ? std::optional(operand_of(state_.inputs[role])) : std::nullopt;
    };
    return {.a = factor(kA, kind_.a.format, tiling_.M, tiling_.Ka, tiling_.baseM, tiling_.stepKa,
                        tiling_.depthA1 / std::max(tiling_.stepM, 1)),
            .b = factor(kB, kind_.b.format, tiling_.N, tiling_.Kb, tiling_.baseN, tiling_.stepKb,
                        tiling_.depthB1 / std::max(tiling_.stepN, 1)),
            .nibbles = state_.inputs[kA].type == abi::Type::I4,
            .bias = optional(kBias),
            .scales = optional(kScales),
            .scale = state_.scale,
            .hf32 = state_.hf32,
            .m = tiling_.singleCoreM,
            .n = tiling_.singleCoreN,
            .k = tiling_.singleCoreK,
            .base_m = tiling_.baseM,
            .base_n = tiling_.baseN,
            .base_k = tiling_.baseK,
            .n_first = n_first,
            .group = std::max(n_first ? tiling_.stepM : tiling_.stepN, 1),
            .triangle = kind_.triangle};
  }

  /// A result for UB goes to GM first.
  Output output(const abi::Place& dst, uint8_t atomic, bool sequential) {
    if (atomic > static_cast<int>(AtomicMode::Min))
      reject(cat("enAtomic is ", int{atomic}), "use 0 for none, 1 to add, 2 for the maximum or 3 for the minimum");
    if (dst.memory != abi::Memory::GM && (dst.memory == abi::Memory::UB) != is_client()) {
      lacks(is_client() ? "into L1 from a vector core" : "into UB from a cube core");
    }
    const CubeFormat format = kind_.c.format;
    const bool splits = kind_.fixed.cfg.isEnableChannelSplit;
    Output made{operand_of(dst),
                ResultLayout::Rows,
                state_.result_columns > 0 ? state_.result_columns : tiling_.N,
                sequential,
                format == CubeFormat::ND_ALIGN,
                static_cast<AtomicMode>(atomic)};
    if (format == CubeFormat::NZ) {
      made.layout = splits ? ResultLayout::SplitFractals : ResultLayout::Fractals;
      made.stride = splits ? round_up(tiling_.M, kFractalRows) : tiling_.M;
    } else if (format != CubeFormat::ND && format != CubeFormat::ND_ALIGN) {
      lacks("with this format of C");
    }
    if (dst.memory == abi::Memory::UB) made.place = stage(kResult, dst);
    return made;
  }

  void submit(Job job) {
    if (!is_client()) return job.work(call.run, [] {});
    job.shared = kind_.shared;
    state_.latest_ticket = ask(call, *state_.connection, std::move(job));
  }
  void submit_all(const Product& product, const Output& output) {
    submit({[product, output, site = call.site](Run& run, const Answer& answer) {
      if (product.tiles() > 0) multiply_all(run, site, product, output, [] {});
      answer();
    }});
  }

  void wait(int64_t ticket) const {
    if (state_.connection != nullptr) await_answer(call, *state_.connection, ticket);
  }

  /// Waits for a result, and brings its first `elements` to `dst` if that is in UB.
  void collect(Await await, const abi::Place& dst, const Operand& stored, int64_t elements) const {
    if (await == Await::Now || dst.memory == abi::Memory::UB) wait(state_.latest_ticket);
    if (dst.memory == abi::Memory::UB) copy_in(dst, stored, elements);
  }

  void copy_in(const abi::Place& dst, const Operand& src, int64_t elements) const {
    copy(Op::DataCopyPadIn, operand_of(dst), src, elements * size_of(src.dtype));
    call.run.buffers.hand_over(call.site, {Pipe::MTE2, Pipe::V});
    // The next job, which may store there again, is posted on MTE3.
    call.run.buffers.hand_over(call.site, {Pipe::MTE2, Pipe::MTE3});
  }

  Operand copy_out(MatmulState::Role role, const abi::Place& src) {
    wait(state_.latest_ticket);
    const Operand staged = stage(role, src);
    call.run.buffers.hand_over(call.site, {Pipe::V, Pipe::MTE3});
    call.run.barrier(call.site, Pipe::MTE3);
    copy(Op::DataCopyPadOut, staged, operand_of(src), static_cast<int64_t>(src.length));
    return staged;
  }

  /// With a partial output, an Iterate takes one step along K.
  int64_t steps_per_tile() const {
    return kind_.fixed.cfg.isPartialOutput ? ceil_div(tiling_.singleCoreK, tiling_.baseK) : 1;
  }

  Operand workspace() const {
    if (state_.workspace.end == 0) reject("this Matmul has no workspace for its results", "call SetWorkspace first");
    return operand_of(state_.workspace);
  }

  const ascendc::Call call;

 private:
  Factor factor(MatmulState::Role role, CubeFormat format, int64_t lines, int64_t depth, int64_t base, int64_t step,
                int64_t steps) const {
    const bool fractals = format == CubeFormat::NZ, along_k = (role == kA) != state_.transposed[role];
    const Operand place = operand_of(state_.inputs[role]);
    if (!fractals && format != CubeFormat::ND && format != CubeFormat::VECTOR) lacks("with this format of A or B");
    if (!fractals && place.mem == Mem::L1) lacks("of an ND matrix in L1");
    const int64_t per_block = 2 * kBlockBytes / abi::bytes_of(state_.inputs[role].type, 2);
    if (fractals && !along_k && base % per_block != 0) {
      reject(cat("this Matmul cuts an NZ matrix at every ", base, " columns, inside its blocks"),
             cat("make baseM or baseN a multiple of ", per_block));
    }
    return {place, fractals, along_k, along_k == fractals ? lines : depth, step, steps};
  }

  Operand stage(MatmulState::Role role, const abi::Place& tensor) {
    return staging_area(call, *state_.connection, state_.staging[role], operand_of(tensor).dtype,
                        static_cast<int64_t>(tensor.length));
  }

  void copy(Op op, const Operand& dst, const Operand& src, int64_t bytes) const {
    Instruction instruction = make_instruction(op);
    instruction.operands = {dst, src};
    instruction.fields[dma::kLength] = bytes;
    instruction.site = call.site;
    call.run.issue(instruction);
  }

  MatmulState& state_;
  const TCubeTiling& tiling_;
  const MatmulKind& kind_;
};

/// How the matrices of a batch lie, in elements. Each has `s` rows of `d`, and they are counted by `b`, `n` and `g`.
struct BatchLayout {
  LayoutMode mode;
  int64_t b, s, n, g, d;
  int64_t given_stride;

  bool interleaves() const { return mode == LayoutMode::BSNGD || mode == LayoutMode::SBNGD; }
  int64_t row_stride() const { return (mode == LayoutMode::SBNGD ? b : 1) * n * g * d; }
  int64_t offset(int64_t matrix) const {
    if (!interleaves()) return matrix * (given_stride != 0 ? given_stride : s * d);
    return mode == LayoutMode::SBNGD ? matrix * d : matrix / (n * g) * s * row_stride() + matrix % (n * g) * d;
  }
  /// Which of `own` matrices goes with a result. Where there are fewer, an axis of extent 1 is broadcast.
  int64_t matrix_for(int64_t result, int64_t own, int64_t results) const {
    return mode != LayoutMode::NORMAL && n == 1 && g > 1 ? result % own : result / (results / own);
  }
};

}  // namespace

void MatmulState::init(const void* /*site*/, const TCubeTiling* given) {
  tiling = given != nullptr ? *given : TCubeTiling{};
  using T = TCubeTiling;
  for (const auto field :
       {&T::M, &T::N, &T::Ka, &T::Kb, &T::singleCoreM, &T::singleCoreN, &T::singleCoreK, &T::baseM, &T::baseN,
        &T::baseK, &T::depthA1, &T::depthB1, &T::stepM, &T::stepN, &T::stepKa, &T::stepKb, &T::iterateOrder}) {
    if (kind->fixed.*field > 0) tiling.*field = kind->fixed.*field;
  }
  tile = -1;
}

void MatmulState::set_input(const void* site, Role role, const abi::Place& tensor, bool is_transposed) {
  Method method(site, *this);
  if (!method.is_live()) return;
  inputs[role] = tensor;
  if (tensor.memory != abi::Memory::GM && (tensor.memory == abi::Memory::UB) != method.is_client()) {
    method.lacks(method.is_client() ? "from L1 (TSCM) on a vector core" : "from UB on a cube core");
  }
  if (tensor.memory == abi::Memory::UB) {
    const Operand staged = method.copy_out(role, tensor);
    inputs[role] = {abi::Memory::GM, tensor.type, staged.address, staged.buffer_begin, staged.buffer_end};
  }
  has[role] = true;
  transposed[role] = is_transposed;
  if (role == kA || role == kB) tile = -1;
}

bool MatmulState::iterate(const void* site, Await await, bool partial_sum, const abi::Operand* own_l0c) {
  Method method(site, *this);
  if (!method.is_live()) return false;
  if (kind->fixed.cfg.scheduleType == ScheduleType::OUTER_PRODUCT) method.lacks("Iterate with OUTER_PRODUCT");
  if (own_l0c != nullptr && method.is_client()) method.lacks("into L0C from a vector core");
  const Product product = method.product();
  const int64_t steps = method.steps_per_tile(), count = product.tiles() * steps;
  const bool is_first = tile < 0;
  if (is_first) streams = await == Await::Later && method.is_client();
  do {
    if (tile + 1 >= count) return false;
  } while (product.skips(product.tile(++tile / steps)));

  const Site at = method.call.site;
  if (!streams) {
    const int64_t begin = tile % steps * product.base_k,
                  end = steps == 1 ? product.k : std::min(begin + product.base_k, product.k);
    const auto l0c = own_l0c != nullptr ? std::optional(operand_of(*own_l0c)) : std::nullopt;
    method.submit({.work =
                       [=, index = product.tile(tile / steps)](Run& run, const Answer& answer) {
                         multiply_tile(run, at, product, index, begin, end, partial_sum, l0c);
                         answer();
                       },
                   .keeps_l0c = true});
  } else if (is_first) {
    if (partial_sum || steps > 1 || product.triangle != 0)
      method.lacks("with an asynchronous Iterate of partial or triangular results");
    method.workspace();
    const Output output = method.output({workspace}, 0, true);
    method.submit({[=](Run& run, const Answer& answer) { multiply_all(run, at, product, output, answer); }, count});
    first_streamed = latest_ticket - count + 1;
    streamed = 0;
  }
  return true;
}

abi::Operand MatmulState::await_tile(const void* site) {
  Method method(site, *this);
  if (!streams || streamed >= method.product().tiles()) {
    method.reject("this Matmul has no more tiles under way",
                  "call Iterate<false> first, and GetTensorC once for each tile");
  }
  method.wait(first_streamed + streamed);
  return abi::advanced(workspace, streamed++ * tiling.baseM * tiling.baseN);
}

void MatmulState::get_tile(const void* site, Await await, const abi::Place& dst, uint8_t atomic, bool sequential) {
  if (streams && dst.memory == abi::Memory::UB) {
    const abi::Operand stored = await_tile(site);
    Method method(site, *this);
    const Product product = method.product();
    return method.copy_in(dst, operand_of(stored),
                          method.output({stored}, 0, true).span(product, product.tile(streamed - 1)));
  }
  Method method(site, *this);
  if (!method.is_live()) return;
  if (streams) method.lacks("into GM after an asynchronous Iterate");
  if (tile < 0) method.reject("this Matmul has no tile to give", "call Iterate first");
  const Product product = method.product();
  const TileIndex index = product.tile(tile / method.steps_per_tile());
  const Output output = method.output(dst, atomic, sequential);
  method.submit({[=, at = method.call.site](Run& run, const Answer& answer) {
    store_tile(run, at, product, index, output);
    answer();
  }});
  method.collect(await, dst, output.place, output.span(product, index));
}

void MatmulState::iterate_all(const void* site, Await await, const abi::Place& dst, uint8_t atomic, bool sequential,
                              bool idle) {
  Method method(site, *this);
  if (!method.is_live() || idle) return;
  if (kind->fixed.cfg.isPartialOutput) method.lacks("IterateAll with isPartialOutput");
  const Product product = method.product();
  const Output output = method.output(dst, atomic, sequential);
  method.submit_all(product, output);
  const int64_t last = product.tiles() - 1, before = sequential ? last * product.base_m * product.base_n : 0;
  method.collect(await, dst, output.place, last < 0 ? 0 : before + output.span(product, product.tile(last)));
}

void MatmulState::iterate_batch(const void* site, Await await, const abi::Place& dst, const Batches& batches,
                                int64_t round) {
  Method method(site, *this);
  if (!method.is_live()) return;
  const Product first = method.product();
  const int64_t count = std::max(batches.a, batches.b);
  if (batches.a == 0 || batches.b == 0 || count % batches.a != 0 || count % batches.b != 0) {
    method.reject(cat("this Matmul has batches of ", batches.a, " and ", batches.b),
                  "make one a multiple of the other");
  }
  if (dst.end == 0) method.workspace();
  if (batches.partial_sum || batches.sequential || first.a.fractals || first.b.fractals || first.nibbles ||
      kind->c.format != CubeFormat::ND) {
    method.lacks("batches with partial sums, sequential writes, int4 or formats other than ND");
  }
  const TCubeTiling& t = tiling;
  const auto layout = [&](LayoutMode mode, BatchLayout given, int64_t rows, int64_t columns) {
    given.mode = mode;
    if (!given.interleaves()) given.s = rows, given.d = columns;
    if (given.interleaves() && given.row_stride() <= 0) {
      method.reject("this Matmul's tiling has no layout for its batches",
                    "call SetALayout, SetBLayout and SetCLayout on the host");
    }
    return given;
  };
  const BatchLayout a =
      layout(kind->a.layout,
             {{}, t.ALayoutInfoB, t.ALayoutInfoS, t.ALayoutInfoN, t.ALayoutInfoG, t.ALayoutInfoD, batches.stride_a},
             first.m, first.k);
  const BatchLayout b =
      layout(kind->b.layout,
             {{}, t.BLayoutInfoB, t.BLayoutInfoS, t.BLayoutInfoN, t.BLayoutInfoG, t.BLayoutInfoD, batches.stride_b},
             first.n, first.k);
  const BatchLayout c =
      layout(kind->c.layout,
             {{}, t.CLayoutInfoB, t.CLayoutInfoS1, t.CLayoutInfoN, t.CLayoutInfoG, t.CLayoutInfoS2, batches.stride_c},
             first.m, first.n);
  if (c.mode != LayoutMode::NORMAL && c.g == 1 && std::max(a.g, b.g) > 1)
    method.lacks("batches that are summed over G");

  const Output whole = method.output(dst, batches.atomic, false);
  int64_t span = 0;
  for (int64_t i = 0; i < count; ++i) {
    const auto place = [&](Factor& factor, const BatchLayout& lies, int64_t own) {
      factor.place.address += lies.offset(round * own + lies.matrix_for(i, own, count)) * size_of(factor.place.dtype);
      if (lies.interleaves()) factor.stride = lies.row_stride();
    };
    Product product = first;
    place(product.a, a, batches.a);
    place(product.b, b, batches.b);
    const int64_t matrix = round * count + i;
    if (product.bias && kind->fixed.cfg.isBiasBatch)
      product.bias->address += matrix * first.n * size_of(product.bias->dtype);
    if (product.scales) product.scales->address += matrix * first.n * size_of(DType::U64);
    Output output = whole;
    output.place.address += c.offset(matrix) * size_of(output.place.dtype);
    if (c.interleaves()) output.stride = c.row_stride();
    method.submit_all(product, output);
    span = c.offset(matrix) + (first.m - 1) * output.stride + first.n;
  }
  method.collect(await, dst, whole.place, span);
}

void MatmulState::wait(const void* site) { Method(site, *this).wait(latest_ticket); }

}  // namespace jumar::library
