#include <algorithm>
#include <cmath>

#include "isa/sorting.h"
#include "passes/analysis/layout.h"
#include "passes/lowering/lanewise.h"
#include "passes/passes.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace jumar::passes {

using namespace ir;

namespace {

Expr count_of(const Writer& w, const Region& region) {
  Expr count = 1;
  for (const Expr& extent : region.shape()) count = count * extent;
  return w.bounds.simplify(count);
}

/// The first `count` elements of a contiguous region, as a vector of `dtype`.
Region as_vector(Writer& w, const Region& region, DType dtype, const Expr& count) {
  const Buffer& buffer = w.kernel[region.buffer];
  const Expr offset = w.bounds.simplify(offset_of(buffer, region.origin) * size_of(buffer.dtype) / size_of(dtype));
  if (buffer.dtype == dtype && buffer.shape.size() == 1) return {region.buffer, {offset}, {count}};
  const BufferId flat = w.kernel.view(region.buffer, dtype, {w.kernel.storage_bytes(region.buffer) / size_of(dtype)});
  return {flat, {offset}, {count}};
}

void lower_compare(Writer& w, const Tile& tile) {
  const DType dtype = w.kernel[tile.regions[1].buffer].dtype;
  const Expr count = count_of(w, w.bounded(tile.regions[1]));
  // The instruction takes whole repeats only, so anything else is compared in scratch.
  const bool whole = w.bounds.is_multiple(count, repeat_elements(dtype));
  const Expr padded = whole ? count : Expr(round_up(w.limit(count), repeat_elements(dtype)));
  const Region mask = as_vector(w, tile.regions[0], DType::U8, count_of_pieces(count, 8));
  const Region bits = whole ? mask : w.scratch_tile("mask", DType::U8, {padded / 8});

  std::vector<Element> operands = {bits.start()};
  for (size_t i = 1; i < tile.regions.size(); ++i) {
    Region source = tile.regions[i];
    if (!whole) {
      source = w.scratch_tile("padded", dtype, {padded});
      w.fill(source, 0);
      w.assign({source.buffer, {0}, {count}}, as_vector(w, tile.regions[i], dtype, count));
    }
    operands.push_back(source.start());
  }
  Fields fields = {{vec::kMask, padded}, {vec::kMode, tile.args[0]}};
  if (tile.args.size() > 1) fields.emplace_back(vec::kScalar, cast(dtype, tile.args[1]));
  w.instr(tile.args.size() > 1 ? Op::CompareScalar : Op::Compare, operands, fields);
  if (!whole) w.assign(mask, bits);
}

void lower_select(Writer& w, const Tile& tile) {
  const DType dtype = w.kernel[tile.regions[0].buffer].dtype;
  const Expr count = count_of(w, tile.regions[0]);
  std::vector<Element> operands;
  operands.reserve(tile.regions.size());
  for (size_t i = 0; i < tile.regions.size(); ++i) {
    operands.push_back(i == 1 ? as_vector(w, tile.regions[i], DType::U8, 1).start() : tile.regions[i].start());
  }
  if (tile.args.empty())
    return w.instr(Op::Select, operands, {{vec::kMask, count}, {vec::kMode, choice(SelectMode::ConsumeMask)}});
  w.instr(Op::SelectScalar, operands, {{vec::kMask, count}, {vec::kScalar, cast(dtype, tile.args[0])}});
}

constexpr int64_t kRecordWords = kSortRecordBytes / size_of(DType::F32);

/// Merges each four neighbouring runs of `from`, of `run` records but for the last, into one run of `to`.
void merge_runs(Writer& w, BufferId to, BufferId from, int64_t total, int64_t run) {
  if (run > spec_of(Op::MrgSort).fields[merge::kLength0].max) {
    w.fail(Code::NotImplemented,
           cat("Jumar sorts at most ", with_commas(run), " values at once, not ", with_commas(total)),
           "sort it in parts and merge them");
  }
  w.chunks(total, kMergeWays * run, [&](const Expr& first, const Expr& size) {
    const int64_t records = *size.as_int();
    const int64_t ways = ceil_div(records, run);
    const auto part = [&](BufferId buffer, int64_t skipped) {
      return Region{buffer, {(first + skipped) * kRecordWords}, {records * kRecordWords}};
    };
    if (ways == 1) return w.assign(part(to, 0), part(from, 0));
    std::vector<Element> operands = {part(to, 0).start()};
    Fields fields = {{merge::kWays, ways}};
    for (int way = 0; way < kMergeWays; ++way) {
      operands.push_back(part(from, way < ways ? way * run : 0).start());
      fields.emplace_back(merge::kLength0 + way, std::clamp<int64_t>(records - way * run, 0, run));
    }
    w.instr(Op::MrgSort, operands, fields);
  });
}

void lower_sort(Writer& w, const Tile& tile) {
  const DType dtype = w.kernel[tile.regions[1].buffer].dtype;
  const Expr count = w.let("count", min(tile.args[0], count_of(w, w.bounded(tile.regions[1]))));
  const int64_t total = round_up(w.limit(count), kSortRun);
  const Region scores = w.scratch_tile("scores", DType::F32, {total});
  const Region indices = w.scratch_tile("indices", DType::U32, {total});
  w.when(less(count, total), [&] { w.fill(scores, float_constant(DType::F32, -HUGE_VAL)); });
  w.assign({scores.buffer, {0}, {count}}, as_vector(w, tile.regions[1], dtype, count));
  w.assign(indices, [](const Exprs& at) { return at[0]; });

  BufferId sorted = w.scratch("records", DType::F32, {total * kRecordWords});
  w.chunks(total / kSortRun, kMaxRepeats, [&](const Expr& first, const Expr& runs) {
    const Expr skipped = first * kSortRun;
    w.instr(Op::Sort32, {{sorted, {skipped * kRecordWords}}, {scores.buffer, {skipped}}, {indices.buffer, {skipped}}},
            {{vec::kRepeat, runs}});
  });
  for (int64_t run = kSortRun; run < total; run *= kMergeWays) {
    const BufferId merged = w.scratch("records", DType::F32, {total * kRecordWords});
    merge_runs(w, merged, std::exchange(sorted, merged), total, run);
  }

  const Expr kept = w.let("kept", min(min(tile.args[1], total) * kRecordWords, count_of(w, tile.regions[0])));
  w.assign(as_vector(w, tile.regions[0], w.kernel[tile.regions[0].buffer].dtype, kept), [&](const Exprs& at) {
    const Expr word = w.kernel.read(Element{sorted, at});
    return select(equal(at[0] % kRecordWords, 0), word, cast(DType::F32, bitcast(DType::I32, word)));
  });
}

}  // namespace

void lower_sorts_and_masks(Kernel& kernel, Context& context) {
  lower_each(kernel, context.options, [](Stmt& stmt, Writer& w) {
    const auto* tile = stmt.as<Tile>();
    if (tile == nullptr || tile->kind < TileKind::CompareBits) return false;
    if (tile->kind == TileKind::CompareBits) lower_compare(w, *tile);
    if (tile->kind == TileKind::SelectBits) lower_select(w, *tile);
    if (tile->kind == TileKind::Sort) lower_sort(w, *tile);
    return true;
  });
}

}  // namespace jumar::passes
