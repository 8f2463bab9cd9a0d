/// ACL's calls that allocate, free, copy and fill memory.
#include <cstring>

#include "acl/acl.h"
#include "acl/ranges.h"
#include "acl/runtime.h"
#include "support/text.h"

using namespace jumar;
using namespace jumar::acl;

namespace {

bool on_device(const Allocation* allocation) { return allocation != nullptr && allocation->on_device; }

Diagnostic warning(Caller caller, Code code, std::string message, std::string help) {
  return {code, Severity::Warning, std::move(message), {{caller.loc()}}, {}, std::move(help)};
}

aclError allocate(void** pointer, size_t bytes, bool device, Caller caller) {
  return call([&](Runtime& state) {
    if (pointer == nullptr) refuse(caller, Code::BadArgument, "the place for the pointer is null", "pass `&pointer`");
    if (bytes == 0) {
      *pointer = nullptr;
      throw Refusal{ACL_ERROR_INVALID_PARAM, warning(caller, Code::BadArgument, "an allocation of 0 bytes fails",
                                                     "allocate only if the size is positive")};
    }
    const Chip& chip = *state.settings.options.chip;
    const uint64_t room = (static_cast<uint64_t>(chip.hbm_gib) << 30) - state.memory.device_bytes();
    const bool fits = !device || bytes <= room;
    const Allocation* allocation = fits ? state.memory.allocate(bytes, device, caller) : nullptr;
    if (allocation == nullptr) {
      throw Refusal{ACL_ERROR_RT_MEMORY_ALLOCATION,
                    {.code = Code::Capacity,
                     .message = cat("cannot allocate ", bytes, " bytes: ",
                                    fits ? "this machine has no room"
                                         : cat("the ", chip.name, " has ", with_commas(room), " bytes of GM free")),
                     .labels = {{caller.loc()}},
                     .help = "check the size for an overflow, and free what is no longer needed"}};
    }
    *pointer = allocation->data;
  });
}

aclError release(void* pointer, bool device, Caller caller) {
  return call([&](Runtime& state) {
    if (pointer == nullptr) throw Refusal{ACL_ERROR_INVALID_PARAM, {.message = "the pointer to free is null"}};
    Allocation* allocation = state.memory.find(pointer);
    const std::string_view allocator = device ? "aclrtMalloc" : "aclrtMallocHost";
    if (allocation == nullptr || allocation->on_device != device) {
      refuse(caller, Code::BadArgument, cat("this pointer did not come from ", allocator),
             "aclrtFree undoes aclrtMalloc, and aclrtFreeHost undoes aclrtMallocHost", allocation);
    }
    if (allocation->is_freed()) {
      refuse(caller, Code::DoubleFree, "this memory has been freed already", "free each allocation once", allocation);
    }
    if (allocation->data != pointer) {
      refuse(caller, Code::BadArgument,
             cat("this pointer is ", plural(allocation->offset_of(pointer), "byte"), " into its allocation"),
             cat("free the very pointer that ", allocator, " gave"), allocation);
    }
    state.memory.free(*allocation, caller);
  });
}

/// One end of a copy or a fill.
struct End {
  Allocation* allocation;  ///< Null for ordinary host memory.
  ByteRange range;
};

End end_at(Runtime& state, const void* pointer, size_t count, std::string_view role, Caller caller) {
  if (pointer == nullptr) refuse(caller, Code::BadArgument, cat("the ", role, " is null"), "allocate it first");
  Allocation* allocation = state.memory.find(pointer);
  if (allocation == nullptr) return {nullptr};
  if (allocation->is_freed()) {
    refuse(caller, Code::BadArgument, cat("the ", role, " has been freed"), "free it after its last use", allocation);
  }
  const uint64_t offset = allocation->offset_of(pointer);
  if (offset > allocation->bytes || count > allocation->bytes - offset) {
    refuse(caller, Code::OutOfBounds,
           cat(plural(count, "byte"), " at offset ", with_commas(offset), " go past the end of the ", role),
           "sizes are in bytes, not elements: compare this one with the allocation's", allocation);
  }
  return {allocation, {offset, offset + count}};
}

void check_limit(size_t count, size_t most, Caller caller) {
  if (count <= most) return;
  refuse(caller, Code::OutOfBounds,
         cat("the call is to write ", plural(count, "byte"), " where it is told there is room for ", with_commas(most)),
         "the second argument is the size of the destination, and the fourth is how much to write");
}

void check_kind(Runtime& state, const End& to, const End& from, aclrtMemcpyKind kind, Caller caller) {
  constexpr std::string_view kKinds[] = {"HOST_TO_HOST", "HOST_TO_DEVICE", "DEVICE_TO_HOST", "DEVICE_TO_DEVICE"};
  const int actual = 2 * on_device(from.allocation) + on_device(to.allocation);
  if (kind == actual || kind < 0 || kind >= ACL_MEMCPY_DEFAULT) return;
  state.report(warning(caller, Code::BadArgument,
                       cat("this copy says ACL_MEMCPY_", kKinds[kind], ", but its pointers make it ", kKinds[actual]),
                       "the destination comes first"));
}

/// `stream` is null for a call that does not wait for any. True if the call is to fail.
bool report_race(Runtime& state, const End& end, const Stream* stream, Caller caller) {
  if (end.allocation == nullptr || !state.settings.options.check_hazards) return false;
  const Queued& write = end.allocation->last_write;
  if (state.streams.host().includes(write) || (stream != nullptr && stream->end.includes(write))) return false;
  return state.report({.code = Code::Race,
                       .message = cat("the host uses this memory while ", write.what, " may still be writing it"),
                       .labels = {{caller.loc(), "does not wait"}, {write.caller.loc(), "only queues the work"}},
                       .help = "call aclrtSynchronizeStream between the two"});
}

/// Only now is it known that the bytes were meant as a result. True if the call is to fail.
bool report_undefined(Runtime& state, const End& from, Caller caller) {
  if (!state.settings.options.check_hazards) return false;
  bool fails = false;
  for (const Junk& junk : from.allocation->junk) {
    if (intersection(junk.bytes, {from.range}).empty()) continue;
    Diagnostic diagnostic = junk.diagnostic;
    diagnostic.labels.push_back({caller.loc(), "copies it to the host"});
    fails |= state.report(std::move(diagnostic));
  }
  const ByteRanges unwritten = intersection(from.allocation->unwritten, {from.range});
  if (unwritten.empty()) return fails;
  const ByteRange first = unwritten.front();
  state.report({.code = Code::UnwrittenOutput,
                .severity = Severity::Warning,
                .message = cat("nothing has written ", with_commas(bytes_in(unwritten)), " of the ",
                               plural(from.range.end - from.range.begin, "byte"), " copied to the host: [", first.begin,
                               ", ", first.end, ')', unwritten.size() > 1 ? " and more" : ""),
                .labels = labels_of(caller, from.allocation),
                .help = "check that the blocks and loops cover the whole output, or copy less"});
  return fails;
}

void note_write(Runtime& state, const End& to, Stream* stream, Caller caller, std::string what) {
  if (stream == nullptr) return;
  const Queued queued = state.streams.enqueue(*stream, caller, std::move(what));
  if (to.allocation != nullptr) to.allocation->last_write = queued;
}

[[noreturn]] void pass_failure_on() {
  throw Refusal{ACL_ERROR_RT_AICORE_EXCEPTION, {.message = "the data is not to be trusted, as the diagnostics say"}};
}

void copy_bytes(Runtime& state, void* dst, size_t most, const void* src, size_t count, aclrtMemcpyKind kind,
                Stream* stream, Caller caller) {
  if (count == 0) return;
  check_limit(count, most, caller);
  const End to = end_at(state, dst, count, "destination", caller);
  const End from = end_at(state, src, count, "source", caller);
  check_kind(state, to, from, kind, caller);
  bool fails = report_race(state, from, stream, caller) || report_race(state, to, stream, caller);
  if (on_device(from.allocation) && !on_device(to.allocation)) fails |= report_undefined(state, from, caller);

  const Memory::Access access({to.allocation, from.allocation});
  std::memmove(dst, src, count);
  if (on_device(to.allocation) && on_device(from.allocation)) {
    to.allocation->inherit(to.range, *from.allocation, from.range.begin);
  } else if (to.allocation != nullptr) {
    to.allocation->define(to.range);
  }
  note_write(state, to, stream, caller, "a copy");
  if (on_device(to.allocation) != on_device(from.allocation)) {
    state.settings.listener({.copied_bytes = count,
                             .to_device = on_device(to.allocation),
                             .copied_at = state.settings.options.profile ? caller.loc() : SourceLoc()});
  }
  if (fails) pass_failure_on();
}

void fill_bytes(Runtime& state, void* dst, size_t most, int32_t value, size_t count, Stream* stream, Caller caller) {
  if (count == 0) return;
  check_limit(count, most, caller);
  const End to = end_at(state, dst, count, "destination", caller);
  const bool fails = report_race(state, to, stream, caller);
  const Memory::Access access({to.allocation});
  std::memset(dst, value, count);
  if (to.allocation != nullptr) to.allocation->define(to.range);
  note_write(state, to, stream, caller, "a fill");
  if (fails) pass_failure_on();
}

}  // namespace

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy /*policy*/) {
  return allocate(devPtr, size, true, JUMAR_CALLER);
}
aclError aclrtMallocHost(void** hostPtr, size_t size) { return allocate(hostPtr, size, false, JUMAR_CALLER); }
aclError aclrtFree(void* devPtr) { return release(devPtr, true, JUMAR_CALLER); }
aclError aclrtFreeHost(void* hostPtr) { return release(hostPtr, false, JUMAR_CALLER); }

aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind) {
  return call([&, caller = JUMAR_CALLER](Runtime& state) {
    copy_bytes(state, dst, destMax, src, count, kind, nullptr, caller);
  });
}

aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind,
                          aclrtStream stream) {
  return call([&, caller = JUMAR_CALLER](Runtime& state) {
    copy_bytes(state, dst, destMax, src, count, kind, &state.stream(stream, caller), caller);
  });
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count) {
  return call([&, caller = JUMAR_CALLER](Runtime& state) {
    fill_bytes(state, devPtr, maxCount, value, count, nullptr, caller);
  });
}

aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count, aclrtStream stream) {
  return call([&, caller = JUMAR_CALLER](Runtime& state) {
    fill_bytes(state, devPtr, maxCount, value, count, &state.stream(stream, caller), caller);
  });
}
