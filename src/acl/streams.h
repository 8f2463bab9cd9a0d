/// Streams and events: which queued work is certain to have finished, and when by the estimate.
#pragma once

#include <list>
#include <map>

#include "acl/memory.h"

namespace jumar::acl {

/// A point in a stream.
struct Progress {
  std::map<const void*, uint64_t> done;  ///< For each stream, the last of its work that comes before this point.
  double microseconds = 0;

  void follow(const Progress& other);
  bool includes(const Queued& work) const;
};

struct Stream {
  Progress end;
  bool has_failed = false;  ///< Since it was last waited for.
  bool is_destroyed = false;
};

struct Event {
  Progress at;
  bool is_recorded = false;
  bool is_destroyed = false;
};

/// A handle is the address of its record. Records stay, so that a destroyed one is recognised.
class Streams {
 public:
  Stream& create_stream() { return streams_.emplace_back(); }
  Event& create_event() { return events_.emplace_back(); }
  /// Null unless the handle is a live one. The null handle is the default stream.
  Stream* stream(const void* handle);
  Event* event(const void* handle);
  std::list<Stream>& all() { return streams_; }

  /// All that the host has waited for comes before it.
  Queued enqueue(Stream& stream, Caller caller, std::string what);
  Progress& host() { return host_; }

 private:
  std::list<Stream> streams_ = std::list<Stream>(1);
  std::list<Event> events_;
  Progress host_;
  uint64_t queued_ = 0;
};

}  // namespace jumar::acl
