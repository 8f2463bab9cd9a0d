/// A formula becomes instructions: its values get temporaries, and its tiles are cut into pieces that fit them.
#include <algorithm>
#include <limits>
#include <optional>

#include "ascendc/library/formula.h"
#include "ascendc/runtime/run.h"
#include "isa/chip.h"
#include "isa/table.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace jumar::library {
namespace {

constexpr int64_t kLongestStrideBytes = 255 * kBlockBytes;

bool compares(Op op) { return op == Op::Compare || op == Op::CompareScalar; }

int64_t bytes_spanned(const Tile& tile, Extent extent) {
  return (extent.rows - 1) * tile.row_bytes +
         (tile.per_row ? kBlockBytes : extent.columns * size_of(dtype_of(tile.place)));
}

}  // namespace

class Evaluation {
 public:
  /// With a `fold`, the rows of `result` are reduced into `dst`.
  Evaluation(const Workspace& workspace, Value result, const Tile& dst, Extent extent, std::optional<Op> fold)
      : workspace_(workspace),
        nodes_(result.formula->nodes()),
        result_(result),
        dst_(dst),
        extent_(extent),
        fold_(fold),
        last_use_(nodes_.size(), kUnused),
        slots_(nodes_.size(), kNoSlot) {
    find_uses();
    assign_slots();
    size_pieces();
  }

  void run() {
    for (int64_t row = 0; row < extent_.rows; row += downwards_ ? repeats_ : 1) {
      const int64_t rows = downwards_ ? std::min(repeats_, extent_.rows - row) : 1;
      if (fold_) start_fold(rows);
      for (int64_t column = 0, count = 0; column < extent_.columns; column += count) {
        count = std::min(extent_.columns - column, downwards_ ? lanes_ : repeats_ * lanes_);
        if (!contiguous_ && count > lanes_) count = round_down(count, lanes_);
        piece_ = {row, column, count, downwards_ ? rows : ceil_div(count, lanes_)};
        for (int node = 0; node <= result_.node; ++node) {
          if (last_use_[node] != kUnused && !nodes_[node].is_input) evaluate(node);
        }
        if (fold_) issue(*fold_, {sums(), stream_of(result_), sums()});
      }
      if (fold_) finish_fold(row, rows);
    }
  }

 private:
  static constexpr int kUnused = -1;
  static constexpr int kNoSlot = -1;
  static constexpr int kDestination = -2;

  /// Strides are in blocks.
  struct Stream {
    Place place;
    int64_t block, repeat;
  };
  /// `columns` of one row, or of each of `repeats` rows.
  struct Piece {
    int64_t row, column, columns, repeats;
  };

  void find_uses() {
    last_use_[result_.node] = result_.node + 1;
    int widest = 2;
    borrows_dst_ = !fold_ && dst_.row_bytes + (extent_.rows == 1 ? 1 : 0) > 0;
    for (int index = result_.node; index >= 0; --index) {
      if (last_use_[index] == kUnused) continue;
      const Formula::Node& node = nodes_[index];
      for (const Value& source : node.sources) last_use_[source.node] = std::max(last_use_[source.node], index);
      widest = std::max(widest, size_of(node.dtype));
      fewest_lanes_ =
          std::max<int64_t>(fewest_lanes_, compares(node.op) ? kRepeatBytes : kBlockBytes / size_of(node.dtype));
      if (node.is_input) {
        contiguous_ = contiguous_ && !node.tile.per_row;
        may_go_down_ = may_go_down_ && node.tile.row_bytes <= kLongestStrideBytes;
        borrows_dst_ = borrows_dst_ && !overlaps_dst(node.tile);
      } else if (compares(node.op) || node.op == Op::Gather) {
        borrows_dst_ = false;
      } else if (node.op == Op::CreateVecIndex) {
        may_go_down_ = false;
      }
    }
    lanes_ = kRepeatBytes / widest;
  }

  bool overlaps_dst(const Tile& tile) const {
    const uint64_t from = tile.place.address, to = dst_.place.address;
    return from < to + bytes_spanned(dst_, extent_) && to < from + bytes_spanned(tile, extent_);
  }

  /// The destination serves as a temporary where it can, since a kernel leaves some calls no other.
  void assign_slots() {
    std::vector<int> free;
    if (borrows_dst_) free.push_back(kDestination);
    for (int index = 0; index <= result_.node; ++index) {
      const Formula::Node& node = nodes_[index];
      if (last_use_[index] == kUnused || node.is_input) continue;
      const auto release = [&](bool in_place) {
        for (const Value& source : node.sources) {
          const bool same_width = size_of(source.dtype) == size_of(node.dtype) && node.op != Op::Gather;
          const int slot = slots_[source.node];
          if (last_use_[source.node] != index || same_width != in_place || slot == kNoSlot) continue;
          if (std::ranges::find(free, slot) == free.end()) free.push_back(slot);
        }
      };
      release(true);
      const bool fits_dst = size_of(node.dtype) == size_of(dtype_of(dst_.place));
      const auto usable = std::ranges::find_if(free, [&](int slot) { return slot != kDestination || fits_dst; });
      if (index == result_.node && !fold_) {
        slots_[index] = kDestination;
      } else if (usable != free.end()) {
        slots_[index] = *usable;
        free.erase(usable);
      } else {
        slots_[index] = slot_count_++;
      }
      release(false);
    }
    if (fold_) ++slot_count_;
  }

  void size_pieces() {
    if (slot_count_ > 0) {
      // With too little room for a repeat of each value, a piece is part of one.
      while (slot_count_ * repeat_bytes_ > workspace_.room_bytes() && lanes_ > fewest_lanes_ && !fold_) {
        lanes_ /= 2;
        repeat_bytes_ /= 2;
        repeats_ = 1;
      }
      region_ = workspace_.regions_[workspace_.region_for(slot_count_ * repeat_bytes_)];
      repeats_ = std::min(repeats_, region_.bytes() / (slot_count_ * repeat_bytes_));
    }
    contiguous_ = contiguous_ && !fold_;
    const int64_t chunks = ceil_div(extent_.columns, lanes_);
    const int64_t along = extent_.rows * (ceil_div(chunks, repeats_) + (contiguous_ || chunks == 1 ? 0 : 1));
    downwards_ = may_go_down_ && dst_.row_bytes <= kLongestStrideBytes && extent_.rows > 1 &&
                 ceil_div(extent_.rows, repeats_) * chunks < along;
    contiguous_ = contiguous_ && !downwards_;
  }

  Stream temporary(int slot, DType dtype) const {
    const int64_t bytes = repeats_ * repeat_bytes_;
    return {buffer_at(Mem::UB, dtype, region_.begin + slot * bytes, bytes), 1, lanes_ * size_of(dtype) / kBlockBytes};
  }

  Stream stream_of(const Tile& tile, DType dtype) const {
    const Place row = viewed(tile.from_row(piece_.row).place, dtype);
    const int64_t down = tile.row_bytes / kBlockBytes;
    if (tile.per_row) return {row, piece_.columns * size_of(dtype) <= kBlockBytes ? 1 : 0, downwards_ ? down : 0};
    return {moved(row, piece_.column * size_of(dtype)), 1, downwards_ ? down : lanes_ * size_of(dtype) / kBlockBytes};
  }

  Stream stream_of(Value value) const {
    const Formula::Node& node = nodes_[value.node];
    if (node.is_input) return stream_of(node.tile, value.dtype);
    const int slot = slots_[value.node];
    return slot == kDestination ? stream_of(dst_, value.dtype) : temporary(slot, value.dtype);
  }

  void evaluate(int index) const {
    const Formula::Node& node = nodes_[index];
    std::vector<Stream> streams{stream_of({result_.formula, index, node.dtype})};
    if (node.op == Op::Gather) streams.push_back({node.tile.place});
    for (const Value& source : node.sources) streams.push_back(stream_of(source));
    issue(node.op, streams,
          node.op == Op::CreateVecIndex ? bits_of(static_cast<double>(piece_.column), node.dtype) : node.scalar,
          node.mode);
  }

  void issue(Op op, std::vector<Stream> streams, int64_t scalar = 0, int64_t mode = 0) const {
    const size_t src0 = op == Op::Select || op == Op::SelectScalar ? 2 : 1;
    const Stream dst = streams.front();
    streams.resize(4, dst);
    const int64_t count = compares(op) ? round_up(piece_.columns, lanes_) : piece_.columns;
    workspace_.vector(op, {dst.place, streams[1].place, streams[2].place, streams[3].place},
                      {{vec::kMaskMode, number(contiguous_ ? MaskMode::Count : MaskMode::Lanes)},
                       {vec::kMask, contiguous_ ? count : std::min(count, lanes_)},
                       {vec::kRepeat, piece_.repeats},
                       {vec::kDstBlock, dst.block},
                       {vec::kDstRepeat, dst.repeat},
                       {vec::kSrc0Block, streams[src0].block},
                       {vec::kSrc0Repeat, streams[src0].repeat},
                       {vec::kSrc1Block, streams[src0 + 1].block},
                       {vec::kSrc1Repeat, streams[src0 + 1].repeat},
                       {vec::kScalar, scalar},
                       {vec::kMode, mode}});
  }

  /// One repeat for each row, into which its pieces are folded lane by lane.
  Stream sums() const {
    Stream stream = temporary(slot_count_ - 1, DType::F32);
    if (!downwards_) stream.repeat = 0;
    return stream;
  }

  void start_fold(int64_t rows) const {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const double identity = fold_ == Op::Add ? 0 : fold_ == Op::Max ? -kInfinity : kInfinity;
    workspace_.vector(Op::Duplicate, {sums().place},
                      {{vec::kMask, rows * lanes_}, {vec::kScalar, bits_of(identity, DType::F32)}});
  }

  void finish_fold(int64_t row, int64_t rows) const {
    const Op op = fold_ == Op::Add ? Op::WholeReduceSum : fold_ == Op::Max ? Op::WholeReduceMax : Op::WholeReduceMin;
    workspace_.vector(op, {moved(dst_.place, row * size_of(DType::F32)), sums().place}, {{vec::kMask, rows * lanes_}});
  }

  const Workspace& workspace_;
  const std::vector<Formula::Node>& nodes_;
  Value result_;
  Tile dst_;
  Extent extent_;
  std::optional<Op> fold_;

  std::vector<int> last_use_, slots_;  ///< By node.
  int slot_count_ = 0;
  bool borrows_dst_ = false;
  Workspace::Region region_;

  int64_t lanes_ = 0, repeats_ = kMaxRepeats;
  int64_t repeat_bytes_ = kRepeatBytes;  ///< Of a temporary.
  int64_t fewest_lanes_ = 0;             ///< Compare takes whole repeats, and the rest whole blocks.
  bool may_go_down_ = true;
  bool downwards_ = false;  ///< Each repeat takes another row, instead of going along one.
  bool contiguous_ = true;  ///< A piece is a plain count of elements.
  Piece piece_{};
};

Workspace::Workspace(const Context& context) : issue_(context.site), name_(context.name) {
  const int64_t top = default_chip().capacity(Mem::UB), reserved = top - kLibraryScratchBytes;
  const auto stack = static_cast<int64_t>(ascendc::Run::current()->buffers.stack_begin().value_or(reserved));
  if (context.temporary_bytes == 0) {
    regions_[0] = {std::min(stack, top), top};
    return;
  }
  const Place& given = *context.temporary;
  const auto begin = static_cast<int64_t>(given.address);
  const auto end = static_cast<int64_t>(std::min(begin + context.temporary_bytes, given.end != 0 ? given.end : top));
  regions_[0] = {begin, std::max(begin, end)};
  // The vendor's call may need less than ours. The kernel may have taken the stack for itself, but not the reserve.
  regions_[1] = {std::min(top, std::max({stack, reserved, round_up(end, kBlockBytes)})), top};
}

int Workspace::region_for(int64_t bytes) const {
  for (int i = 0; i < std::ssize(regions_); ++i) {
    if (regions_[i].bytes() >= bytes) return i;
  }
  issue_.fail(
      "capacity",
      cat(name_, " needs ", plural(bytes, "byte"), " of UB for temporaries, and has ", with_commas(room_bytes())),
      "pass it a larger temporary buffer, or leave more of UB unallocated");
}

int64_t Workspace::room_bytes() const { return std::max(regions_[0].bytes(), regions_[1].bytes()); }

Place Workspace::take(int64_t elements) {
  const int64_t bytes = round_up(elements * size_of(DType::F32), kBlockBytes);
  Region& region = regions_[region_for(bytes)];
  region.begin += bytes;
  return buffer_at(Mem::UB, DType::F32, region.begin - bytes, bytes);
}

void Workspace::store(Value value, const Tile& dst, Extent extent) const {
  if (extent.rows <= 0 || extent.columns <= 0) return;
  value = convert(value, dtype_of(dst.place));
  if (value.formula->nodes()[value.node].is_input) value = apply(Op::Copy, value);
  Evaluation(*this, value, dst, extent, std::nullopt).run();
}

void Workspace::reduce(Op op, Value value, const Place& dst, Extent extent) const {
  if (extent.rows > 0) Evaluation(*this, value, {dst}, extent, op).run();
}

Tile Workspace::spread(const Place& elements, int64_t rows) {
  const Place blocks = viewed(take(round_up(rows, kBlocksPerRepeat) * kBlocksPerRepeat), dtype_of(elements));
  vector(Op::Brcb, {blocks, elements}, {{vec::kRepeat, ceil_div(rows, kBlocksPerRepeat)}});
  return Tile::blocks(blocks);
}

void Workspace::vector(Op op, abi::Operands operands, abi::Fields fields) const {
  issue_.barrier(Pipe::V);
  issue_(op, operands, fields);
}

void Workspace::require(const Place& place, DTypes dtypes) const {
  if (place.type != abi::Type::I4 && dtypes.contains(dtype_of(place))) return;
  issue_.fail("unsupported-dtype", cat(name_, " does not take ", dtype_of(place), " on this chip"),
              cat("cast to a dtype that it takes: ", join(dtypes, ", ")));
}

}  // namespace jumar::library
