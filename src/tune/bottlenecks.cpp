#include "tune/bottlenecks.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "support/text.h"
#include "tune/blame.h"

namespace jumar::tune {
namespace {

using timing::Profile;
using timing::SiteTime;
using enum BottleneckClass;

constexpr double kLeastShare = 0.05;
/// Waste of this share comes before the work that the kernel has to do anyway, even if that is larger.
constexpr double kPressingShare = 0.25;
constexpr size_t kMostLines = 3;

struct CauseRow {
  std::string_view name;
  BottleneckClass kind;
  bool is_waste;
  std::string_view advice;
};

// In the order of Cause.
constexpr CauseRow kCauses[] = {
    {"small-transfers", MemoryAccess, true, "merge neighbouring copies into one of 16 KiB or more"},
    {"strided-transfers", MemoryAccess, true,
     "tile along the last axis, so that rows are 512 bytes or more and start on a 512-byte boundary"},
    {"bank-conflicts", MemoryAccess, true,
     "move one source by 256 bytes, so that the two are not equal modulo 512, and avoid block strides of 8 and 16"},
    {"unused-ub", MemoryAccess, true, "use larger tiles, so that each copy and instruction does more"},
    {"bandwidth", MemoryAccess, false,
     "move fewer bytes: fuse this kernel with its neighbours, use a narrower dtype, or reuse tiles on chip"},
    {"scalar", Compute, true, "replace loops over elements by vector calls, and move index arithmetic out of loops"},
    {"vector", Compute, false,
     "use fewer passes over the tile: fuse pairs into Axpy or MulAddDst, hoist what does not "
     "change, and keep to 16 bits where precision allows"},
    {"cube", Compute, false, "use 16-bit or int8 operands, and tiles that are multiples of 16 and fill L0C"},
    {"idle-cores", Compute, true,
     "split the work into equal blocks, as many as the chip has cores or a multiple of that"},
    {"branches", Branching, true, "move conditions out of inner loops, handle tails after them, or use Select"},
    {"barriers", Synchronisation, true,
     "replace each barrier by a flag between the two pipes that share data, or drop it"},
    {"serial-pipes", Synchronisation, true,
     "double-buffer the tiles, so that the next load runs during this tile's work: T.Pipelined, or two buffers a "
     "queue"},
    {"cross-core-waits", Synchronisation, true,
     "give the data between cores two slots, so that one core works ahead, and drop barriers of the whole chip"},
    {"launch", Synchronisation, false, "give each launch more work, or fuse this kernel with its neighbours"},
    {"repeated-copies", DataMovement, true, "load it once, before the loop, and keep it on chip"},
    {"host-transfers", DataMovement, true, "keep tensors on the card between launches, and copy constant ones once"},
};
static_assert(std::size(kCauses) == static_cast<size_t>(Cause::HostTransfers) + 1);

const CauseRow& row_of(Cause cause) { return kCauses[static_cast<int>(cause)]; }

std::string percent(double part, double whole) { return cat(std::lround(whole > 0 ? 100 * part / whole : 0), '%'); }

std::string size_text(int64_t bytes) {
  constexpr int64_t kKiB = 1024;
  if (bytes < 4 * kKiB) return plural(bytes, "byte");
  return bytes < 4 * kKiB * kKiB ? cat(with_commas(bytes / kKiB), " KiB")
                                 : cat(with_commas(bytes / kKiB / kKiB), " MiB");
}

std::string finding_without_site(Cause cause, const Profile& profile, const CoreUse& use) {
  if (cause == Cause::Launch) return "the kernel is so short that starting it is much of its time";
  if (use.used < use.available)
    return cat("it uses ", use.used, " of the chip's ", use.available, ' ', use.kind, " cores");
  if (profile.blocks % profile.resident_blocks == 0) return "some blocks take much longer than others";
  return cat("its ", plural(profile.blocks, "block"), " leave the last round with ",
             profile.blocks % profile.resident_blocks, " of ", profile.resident_blocks);
}

std::string finding_at(const SiteTime& site, Cause cause, const Profile& profile, const Chip& chip,
                       const CoreUse& use) {
  const std::string_view call = spec_of(site.op).ascend_c;
  const std::string times = cat(with_commas(site.count), site.count == 1 ? " time" : " times");
  const std::string busiest =
      cat(use.busiest, ", the busiest pipe, works only ", percent(use.busiest_us, use.running_us), " of the time");
  const double work_us = profile.total_us - profile.launch_us;
  switch (cause) {
    case Cause::SmallTransfers:
      return cat(call, " runs ", times, " and moves ", size_text(site.bytes / site.count), " each time");
    case Cause::StridedTransfers:
      return cat(call, " moves rows of ", size_text(site.bytes / site.bursts),
                 site.misaligned_us > site.startup_us ? " that straddle or waste cache lines" : "");
    case Cause::BankConflicts:
      return cat(call, " spends ", percent(site.bank_conflict_us, site.busy_us), " of its time on UB bank conflicts");
    case Cause::UnusedUb:
      return cat("tiles take ", size_text(profile.peak_bytes[static_cast<int>(Mem::UB)]), " of UB's ",
                 size_text(chip.capacity(Mem::UB)), ", so starting copies and instructions costs more than their work");
    case Cause::Bandwidth:
      return cat("transfers to and from GM reach ", percent(profile.memory_floor_us, work_us),
                 " of what the chip's memory can deliver");
    case Cause::Scalar:
      return site.op == Op::GetValue || site.op == Op::SetValue
                 ? cat("the scalar unit handles elements one at a time: ", call, " runs ", times)
                 : cat("the scalar unit cannot issue instructions fast enough: ", call, " runs ", times);
    case Cause::Vector:
      return cat("vector work reaches ", percent(profile.vector_floor_us, work_us), " of the chip's peak");
    case Cause::Cube: return cat("cube work reaches ", percent(profile.cube_floor_us, work_us), " of the chip's peak");
    case Cause::Branches:
      return cat("the scalar unit spends its time on conditions, before a ", call, " that runs ", times);
    case Cause::Barriers: return cat("barriers drain the pipes: ", busiest);
    case Cause::SerialPipes: return cat("the pipes take turns: ", busiest);
    case Cause::CrossCoreWaits: return cat("cores wait for each other: ", busiest);
    default: break;
  }
  return cat(percent(static_cast<double>(site.repeated_bytes), static_cast<double>(site.bytes)), " of what ", call,
             " loads has been on this core before");
}

struct Culprit {
  SourceLoc loc;
  double us = 0;
};

std::vector<SourceLoc> costliest_lines(const std::vector<Culprit>& all) {
  std::vector<Culprit> lines;
  for (const Culprit& culprit : all) {
    const auto is_same = [&](const Culprit& it) {
      return it.loc.line == culprit.loc.line && it.loc.file == culprit.loc.file;
    };
    if (const auto same = std::ranges::find_if(lines, is_same); same != lines.end()) {
      same->us += culprit.us;
    } else if (culprit.loc.line > 0) {
      lines.push_back(culprit);
    }
  }
  std::ranges::stable_sort(lines, std::greater(), &Culprit::us);
  std::vector<SourceLoc> shown;
  for (const Culprit& line : lines) {
    if (shown.size() < kMostLines && line.us >= kLeastShare * lines.front().us) shown.push_back(line.loc);
  }
  return shown;
}

}  // namespace

BottleneckClass class_of(Cause cause) { return row_of(cause).kind; }
std::string_view name_of(Cause cause) { return row_of(cause).name; }

std::string_view name_of(BottleneckClass kind) {
  constexpr std::string_view kNames[] = {"memory access", "compute", "branching", "synchronisation", "data movement"};
  return kNames[static_cast<int>(kind)];
}

std::vector<Bottleneck> find_bottlenecks(const Profile& profile, const Chip& chip) {
  const CoreUse use = core_use(profile, chip);
  std::vector<Bottleneck> found;
  for (const auto& [cause, blame] : assign_blame(profile, chip)) {
    std::vector<Culprit> culprits;
    culprits.reserve(blame.by_site.size());
    for (const auto& [site, us] : blame.by_site) culprits.push_back({profile.sites[site].source.loc, us});
    found.push_back({.cause = cause,
                     .us = blame.us,
                     .share = blame.us / profile.total_us,
                     .finding = blame.by_site.empty()
                                    ? finding_without_site(cause, profile, use)
                                    : finding_at(profile.sites[blame.worst_site()], cause, profile, chip, use),
                     .advice = std::string(row_of(cause).advice),
                     .lines = costliest_lines(culprits)});
  }
  std::ranges::stable_sort(found, std::greater(), &Bottleneck::us);
  while (found.size() > 1 && found.back().share < kLeastShare) found.pop_back();
  const auto is_pressing = [](const Bottleneck& it) { return row_of(it.cause).is_waste && it.share >= kPressingShare; };
  if (const auto first = std::ranges::find_if(found, is_pressing); first != found.end())
    std::rotate(found.begin(), first, first + 1);
  return found;
}

std::optional<Bottleneck> find_host_bottleneck(std::span<const HostCopy> copies, double kernel_us) {
  std::vector<Culprit> wasted;
  int64_t bytes = 0;
  std::vector<bool> is_wasted(copies.size());
  std::map<int64_t, size_t> fetched;                                                 // since the latest launch, by size
  std::map<std::tuple<std::string_view, int, int64_t>, int64_t> launches_when_sent;  // by line and size
  for (size_t i = 0; i < copies.size(); ++i) {
    const HostCopy& copy = copies[i];
    if (i > 0 && copy.launches_before != copies[i - 1].launches_before) fetched.clear();
    if (!copy.to_device) {
      if (copy.launches_before > 0) fetched[copy.bytes] = i;
      continue;
    }
    if (const auto round_trip = fetched.extract(copy.bytes)) is_wasted[i] = is_wasted[round_trip.mapped()] = true;
    const auto sent = launches_when_sent.try_emplace({copy.loc.file, copy.loc.line, copy.bytes}, copy.launches_before);
    if (sent.first->second < copy.launches_before) is_wasted[i] = true;
  }
  double us = 0;
  for (size_t i = 0; i < copies.size(); ++i) {
    if (!is_wasted[i]) continue;
    wasted.push_back({copies[i].loc, copies[i].us});
    bytes += copies[i].bytes;
    us += copies[i].us;
  }
  if (us == 0 || us < kPressingShare * (us + kernel_us)) return std::nullopt;
  return Bottleneck{
      .cause = Cause::HostTransfers,
      .us = us,
      .share = us / (us + kernel_us),
      .finding = cat(wasted.size(), " transfers between launches carry ", size_text(bytes), " to or from the host"),
      .advice = std::string(row_of(Cause::HostTransfers).advice),
      .lines = costliest_lines(wasted)};
}

}  // namespace jumar::tune
