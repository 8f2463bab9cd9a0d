#include "hazards/undefined/reports.h"

#include <algorithm>

#include "device/contents.h"
#include "hazards/wording.h"
#include "support/text.h"

namespace jumar::hazards {
namespace {

using device::LaunchView;

/// Some elements of a tensor, added in order.
class Elements {
 public:
  explicit Elements(const LaunchTensor& tensor) : tensor_(&tensor) {}

  /// Those that hold any of these bytes.
  void add(uint64_t begin_byte, uint64_t end_byte) {
    const int size = size_of(tensor_->dtype);
    const auto begin = std::max(static_cast<int64_t>(begin_byte / size), end_);
    const auto end = static_cast<int64_t>((end_byte + size - 1) / size);
    if (begin >= end) return;
    if (!shown_.empty() && shown_.back().second == begin) {
      shown_.back().second = end;
    } else if (shown_.size() < kShownRanges) {
      shown_.emplace_back(begin, end);
    }
    count_ += end - begin;
    end_ = end;
  }

  bool empty() const { return count_ == 0; }

  /// "24 of the 1,000 elements of `Y`".
  std::string amount() const {
    const auto total = static_cast<int64_t>(tensor_->bytes / size_of(tensor_->dtype));
    return cat(with_commas(count_), " of the ", plural(total, "element"), " of `", tensor_->name, '`');
  }

  /// "[0, 60] to [0, 63], [1, 60] to [1, 63], and more up to [7, 63]".
  std::string places() const {
    const auto range = [&](const std::pair<int64_t, int64_t>& shown) {
      return shown.second == shown.first + 1 ? index(shown.first)
                                             : cat(index(shown.first), " to ", index(shown.second - 1));
    };
    return cat(join(shown_, ", ", range),
               shown_.back().second == end_ ? "" : cat(", and more up to ", index(end_ - 1)));
  }

 private:
  static constexpr size_t kShownRanges = 3;

  std::string index(int64_t element) const {
    std::string inner;
    for (size_t axis = tensor_->shape.size(); axis > 1; --axis) {
      const int64_t extent = std::max<int64_t>(tensor_->shape[axis - 1], 1);
      inner = cat(", ", element % extent, inner);
      element /= extent;
    }
    return cat('[', element, inner, ']');
  }

  const LaunchTensor* tensor_;
  std::vector<std::pair<int64_t, int64_t>> shown_;
  int64_t count_ = 0;
  int64_t end_ = 0;
};

device::Findings::Key key_of(const Origin& origin) {
  return {Code::Uninitialized, origin.site, 0, uint64_t{origin.kind} << 8 | origin.operand};
}

Diagnostic with_origin(const LaunchView& launch, const Origin& origin, Diagnostic diagnostic) {
  if (origin.kind == Origin::Untraced) {
    diagnostic.notes.emplace_back("so many different lines read unwritten bytes that the source of these was not kept");
    diagnostic.help = "clear each buffer before its first use";
    return diagnostic;
  }
  const device::SiteInfo info = launch.program.describe(origin.site);
  const std::string buffer = buffer_name(launch, info, origin.operand, origin.mem, origin.tensor_address);
  std::string label = cat("reads bytes of ", buffer, " that nothing has written");
  if (origin.kind == Origin::Padding) {
    label = cat("pads ", buffer, " with undefined bytes");
    diagnostic.help = "give the copy a padding value, or keep the padding out of the result with a mask or a count";
  } else if (origin.kind == Origin::PastEnd) {
    label = cat("reads past the end of ", buffer, ", to fill a block of ", kBlockBytes, " bytes");
    diagnostic.help = "keep the extra elements out of the result with a mask or a count";
  } else if (origin.mem == Mem::L0C && origin.operand == 0) {
    label = cat("adds to ", buffer, " before any product has initialised it");
    const device::Language language = launch.program.language();
    diagnostic.help = cat("pass `",
                          language == device::Language::AscendC         ? "cmatrixInitVal = true"
                          : language == device::Language::TileLangNpuir ? "initC=True"
                                                                        : "init=True",
                          "` for the first product into ", buffer);
  } else if (origin.mem == Mem::GM) {
    diagnostic.help = cat("outputs and workspace start undefined, even under an atomic add: write ", buffer,
                          " first, or pass it in already filled");
  } else {
    diagnostic.help = cat(origin.mem, " is not cleared between blocks: fill ", buffer,
                          " first, or use only the part that was written");
  }
  diagnostic.message += cat("; it comes from ", buffer);
  diagnostic.labels.push_back({info.loc, std::move(label)});
  return diagnostic;
}

/// The undefined bytes of a tensor that have one origin.
struct Fault {
  GlobalShadow::Record first;
  Elements elements;
  ByteRanges bytes;
};

/// In the order of their first bytes.
std::vector<Fault> faults_in(const LaunchView& launch, const GlobalShadow& shadow, int tensor) {
  std::vector<Fault> faults;
  std::vector<int> fault_of_id;
  shadow.for_each_undefined(tensor, [&](uint64_t offset, GlobalShadow::RecordId id) {
    if (id >= fault_of_id.size()) fault_of_id.resize(id + 1, -1);
    if (fault_of_id[id] < 0) {
      const GlobalShadow::Record record = shadow.record(id);
      const auto alike = [&](const Fault& fault) { return fault.first.taint.origin == record.taint.origin; };
      fault_of_id[id] = static_cast<int>(std::find_if(faults.begin(), faults.end(), alike) - faults.begin());
      if (fault_of_id[id] == std::ssize(faults)) faults.push_back({record, Elements(launch.gm.tensors()[tensor])});
    }
    Fault& fault = faults[fault_of_id[id]];
    fault.elements.add(offset, offset + 1);
    if (fault.bytes.empty() || fault.bytes.back().end != offset) fault.bytes.push_back({offset, offset});
    ++fault.bytes.back().end;
  });
  return faults;
}

Diagnostic describe(const LaunchView& launch, const Fault& fault) {
  const SourceLoc store = fault.first.store == 0 && fault.first.taint.origin.kind == Origin::Untraced
                              ? SourceLoc{}
                              : launch.program.describe(fault.first.store).loc;
  return with_origin(launch, fault.first.taint.origin,
                     {.code = Code::Uninitialized,
                      .message = cat("undefined data reaches ", fault.elements.amount()),
                      .labels = {{store, cat("stores it at ", fault.elements.places())}}});
}

}  // namespace

void report_use(const LaunchView& launch, const device::CoreView& core, const Origin& origin, std::string_view use,
                Site site, const Trips& trips) {
  const bool native = use == device::kNativeScalarUse;
  device::Findings::Key key = key_of(origin);
  key.other_site = native ? ~Site{0} : 0;  // A warning must not stand in for an error.
  if (core.findings.has(key)) return;
  core.findings.report(key, [=, &launch, use = std::string(use), id = core.id] {
    const device::SiteInfo info = launch.program.describe(site);
    Diagnostic diagnostic{.code = Code::Uninitialized,
                          .severity = native ? Severity::Warning : Severity::Error,
                          .message = cat("an undefined value reaches ", use),
                          .labels = {{info.loc, cat(core_name(launch, id), " uses it here", when(info, trips))}}};
    if (native)
      diagnostic.notes.emplace_back("Jumar cannot see what native code does with a scalar, so this may be harmless");
    return with_origin(launch, origin, std::move(diagnostic));
  });
}

void report_undefined_output(const LaunchView& launch, const GlobalShadow& shadow, int tensor,
                             device::Findings& findings) {
  for (const Fault& fault : faults_in(launch, shadow, tensor)) {
    findings.report(key_of(fault.first.taint.origin), [fault, &launch] { return describe(launch, fault); });
  }
}

void hand_over_contents(const LaunchView& launch, const GlobalShadow& shadow, int tensor, Contents& contents) {
  contents.unwritten.clear();
  shadow.for_each_unwritten(tensor, [&](uint64_t begin, uint64_t end) { contents.unwritten.push_back({begin, end}); });
  contents.junk.clear();
  for (const Fault& fault : faults_in(launch, shadow, tensor)) {
    contents.junk.push_back({fault.bytes, describe(launch, fault)});
  }
}

void report_unwritten_output(const LaunchView& launch, const GlobalShadow& shadow, int tensor,
                             device::Findings& findings) {
  const LaunchTensor& output = launch.gm.tensors()[tensor];
  Elements missed(output);
  shadow.for_each_unwritten(tensor, [&](uint64_t begin, uint64_t end) { missed.add(begin, end); });
  if (missed.empty()) return;
  findings.report({Code::UnwrittenOutput, 0, 0, static_cast<uint64_t>(tensor)}, [missed, &output] {
    return Diagnostic{.code = Code::UnwrittenOutput,
                      .severity = Severity::Warning,
                      .message = cat("the kernel never writes ", missed.amount(), ": ", missed.places()),
                      .labels = {{output.loc, "on the chip they keep whatever the allocation held"}},
                      .help = "check that the blocks and loops cover the tail: round their counts up, not down"};
  });
}

}  // namespace jumar::hazards
