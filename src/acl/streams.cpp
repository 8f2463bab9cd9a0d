#include "acl/streams.h"

#include <algorithm>

namespace jumar::acl {
namespace {

template <typename Record>
Record* live(std::list<Record>& records, const void* handle) {
  const auto found = std::find_if(records.rbegin(), records.rend(), [&](const Record& one) { return &one == handle; });
  return found == records.rend() || found->is_destroyed ? nullptr : &*found;
}

}  // namespace

void Progress::follow(const Progress& other) {
  for (const auto& [stream, number] : other.done) done[stream] = std::max(done[stream], number);
  microseconds = std::max(microseconds, other.microseconds);
}

bool Progress::includes(const Queued& work) const {
  const auto found = done.find(work.stream);
  return work.number <= (found == done.end() ? 0 : found->second);
}

Stream* Streams::stream(const void* handle) { return handle == nullptr ? &streams_.front() : live(streams_, handle); }

Event* Streams::event(const void* handle) { return live(events_, handle); }

Queued Streams::enqueue(Stream& stream, Caller caller, std::string what) {
  stream.end.follow(host_);
  stream.end.done[&stream] = ++queued_;
  return {&stream, queued_, caller, std::move(what)};
}

}  // namespace jumar::acl
