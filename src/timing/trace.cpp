#include "timing/trace.h"

#include <algorithm>
#include <map>

#include "support/diagnostic.h"

namespace jumar::timing {
namespace {

/// Raise the first part when a member of Work changes its meaning.
constexpr uint64_t kFormat = uint64_t{1} << 32 | sizeof(Work) << 16 | kOpCount << 8 | kMemCount;

using Steps = std::vector<WorkId>;

[[noreturn]] void refuse() {
  fail(Code::BadArgument, {}, "this is not a timing trace of this version of Jumar", "run the kernel again");
}

class Writer {
 public:
  template <typename T>
  void put(const T& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  template <typename T>
  void put(const std::vector<T>& items) {
    put(items.size());
    bytes.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T));
  }

  std::string bytes;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : unread_(bytes) {}

  template <typename T>
  T get() {
    T value;
    take(&value, 1);
    return value;
  }
  template <typename T>
  std::vector<T> get_all() {
    const auto count = get<size_t>();
    if (count > unread_.size()) refuse();
    std::vector<T> items(count);
    if (count > 0) take(items.data(), count);
    return items;
  }

 private:
  template <typename T>
  void take(T* items, size_t count) {
    if (count > unread_.size() / sizeof(T)) refuse();
    unread_.copy(reinterpret_cast<char*>(items), count * sizeof(T));
    unread_.remove_prefix(count * sizeof(T));
  }

  std::string_view unread_;
};

}  // namespace

void count_rivals(std::span<BlockTrace> round) {
  std::vector<std::vector<Visit>*> cores;
  for (BlockTrace& block : round) {
    for (CoreTrace& core : block) cores.push_back(&core.visits);
  }
  constexpr int kTallyBits = 9;  // Several times the cores of a chip.
  struct Tally {
    uint64_t line;
    uint32_t turn;
    uint32_t cores;
  };
  std::array<Tally, 1 << kTallyBits> tallies{};
  std::vector<const Tally*> found(cores.size());
  for (uint32_t turn = 1;; ++turn) {
    std::erase_if(cores, [&](const std::vector<Visit>* visits) { return visits->size() < turn; });
    if (cores.size() < 2) return;
    for (size_t i = 0; i < cores.size(); ++i) {
      const uint64_t line = (*cores[i])[turn - 1].address / kL2LineBytes;
      size_t at = line * 0x9e3779b97f4a7c15 >> (64 - kTallyBits);
      while (tallies[at].turn == turn && tallies[at].line != line) at = (at + 1) % tallies.size();
      tallies[at] = {line, turn, tallies[at].turn == turn ? tallies[at].cores + 1 : 1};
      found[i] = &tallies[at];
    }
    for (size_t i = 0; i < cores.size(); ++i) (*cores[i])[turn - 1].rivals = found[i]->cores - 1;
  }
}

std::string encode(const Trace& trace) {
  Writer writer;
  writer.put(kFormat);
  writer.put(trace.layout.shape);
  writer.put(trace.layout.blocks);
  writer.put(trace.layout.resident_blocks);
  writer.put(trace.layout.regions);
  writer.put(trace.works);
  std::map<const Steps*, size_t> written = {{nullptr, 0}};
  for (const BlockTrace& block : trace.blocks) {
    for (const CoreTrace& core : block) {
      const auto [entry, is_new] = written.try_emplace(core.steps.get(), written.size());
      writer.put(entry->second);
      if (is_new) writer.put(*core.steps);
      writer.put(core.visits);
      writer.put(core.signals);
    }
  }
  return std::move(writer.bytes);
}

Trace decode_trace(std::string_view bytes) {
  Reader reader(bytes);
  if (reader.get<uint64_t>() != kFormat) refuse();
  Trace trace{
      .layout = {reader.get<device::BlockShape>(), reader.get<int>(), reader.get<int>(), reader.get_all<Region>()},
      .works = reader.get_all<Work>()};
  std::vector<std::shared_ptr<const Steps>> read = {nullptr};
  for (int block = 0; block < trace.layout.blocks; ++block) {
    for (CoreTrace& core : trace.blocks.emplace_back()) {
      const auto index = reader.get<size_t>();
      if (index == read.size()) read.push_back(std::make_shared<Steps>(reader.get_all<WorkId>()));
      if (index >= read.size()) refuse();
      core = {read[index], reader.get_all<Visit>(), reader.get_all<uint64_t>()};
    }
  }
  return trace;
}

}  // namespace jumar::timing
