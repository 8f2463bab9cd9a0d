/// The other side of include/jumar/queue.h.
#include "ascendc/runtime/run.h"
#include "jumar/custom_pool.h"
#include "jumar/system.h"

using namespace jumar;
using namespace jumar::ascendc;
using AscendC::TPosition;

namespace {

Mem mem_at(TPosition position) { return static_cast<Mem>(abi::memory_of(position)); }

/// From the pipe that fills a queue's buffers to the one that empties them.
Route route_of(const abi::QueueKind& kind) {
  const Mem from = mem_at(kind.from);
  const Mem to = mem_at(kind.to);
  if (from == Mem::UB && to == Mem::UB) return {Pipe::MTE2, Pipe::MTE3};
  if (from == Mem::UB) return to == Mem::GM ? Route{Pipe::V, Pipe::MTE3} : Route{Pipe::MTE3, Pipe::MTE1};
  if (from == Mem::L0C) return {Pipe::M, Pipe::FIX};
  const Pipe filler = from == Mem::GM || to == Mem::L1 ? Pipe::MTE2 : Pipe::MTE1;
  if (to == Mem::UB) return {filler, Pipe::V};
  if (to == Mem::L1) return {filler, Pipe::MTE1};
  return {filler, kind.to == TPosition::C2PIPE2GM ? Pipe::FIX : Pipe::M};
}

std::optional<Route> route_of(const abi::QueueKind* kind) {
  return kind != nullptr ? std::optional(route_of(*kind)) : std::nullopt;
}

void describe(Run& run, uint32_t handle, abi::Place& tensor) {
  const Buffers::Buffer& buffer = run.buffers.buffer(handle);
  tensor = abi::local_place(static_cast<TPosition>(buffer.position), abi::Type::U8, buffer.address, buffer.bytes);
  tensor.handle = handle;
}

}  // namespace

uint32_t jumar_open_pipe(const void* site) {
  abi::reset_modes(site);
  const Call call(site);
  return call.run.buffers.open_pipe(call.site);
}

uint32_t jumar_open_pool(const void* site, uint32_t parent, TPosition position, uint32_t bytes, uint32_t shared) {
  const Call call(site);
  return call.run.buffers.open_pool(call.site, parent, mem_at(position), bytes, shared);
}

uint32_t jumar_pool_begin(const void* site, uint32_t pool) {
  const Call call(site);
  return call.run.buffers.begin_of(call.site, pool);
}

void jumar_reset_arena(const void* site, uint32_t arena) {
  if (Run::current()->buffers.is_pipe(arena)) abi::reset_modes(site);
  const Call call(site);
  call.run.buffers.reset(call.site, arena);
}

void jumar_close_pipe(const void* site, uint32_t pipe, bool with_barrier) {
  const Call call(site);
  if (call.run.buffers.close_pipe(call.site, pipe) && with_barrier) call.run.barrier(call.site, Pipe::All);
}

uint32_t jumar_open_queue(const void* site, uint32_t arena, abi::QueueKind kind, int64_t buffers, int64_t bytes,
                          const uint32_t* addresses) {
  const Call call(site);
  const TPosition position = mem_at(kind.to) == Mem::GM ? kind.from : kind.to;
  const Buffers::Layout layout{mem_at(position), static_cast<uint8_t>(position), route_of(kind), kind.depth};
  return call.run.buffers.open_queue(call.site, arena, layout, buffers, bytes, addresses);
}

void jumar_alloc_tensor(const void* site, uint32_t queue, abi::Place* tensor) {
  const Call call(site);
  describe(call.run, call.run.buffers.allocate(call.site, queue), *tensor);
}

void jumar_free_tensor(const void* site, uint32_t queue, uint32_t buffer) {
  const Call call(site);
  call.run.buffers.free(call.site, queue, buffer);
}

void jumar_enqueue(const void* site, uint32_t queue, uint32_t buffer, const abi::QueueKind* route) {
  const Call call(site);
  call.run.buffers.enqueue(call.site, queue, buffer, route_of(route));
}

void jumar_dequeue(const void* site, uint32_t queue, abi::Place* tensor, const abi::QueueKind* route) {
  const Call call(site);
  const uint32_t handle = call.run.buffers.dequeue(call.site, queue, tensor->handle, route_of(route));
  if (handle != tensor->handle) describe(call.run, handle, *tensor);
}

void jumar_free_events(const void* site, uint32_t queue) {
  const Call call(site);
  call.run.buffers.wait_for_frees(call.site, queue);
}

int32_t jumar_queued_tensors(uint32_t queue) { return Run::current()->buffers.queued(queue); }

int32_t jumar_idle_buffers(uint32_t queue) { return Run::current()->buffers.idle(queue); }

AscendC::TTagType* jumar_user_tag(const abi::Operand* place) {
  if (place->handle == 0 || place->handle == abi::kNoBuffer) {
    jumar_fail(Run::current()->last_seen, "invalid-kernel", "only a tensor from a queue or a TBuf has a user tag",
               nullptr);
  }
  return &Run::current()->buffers.buffer(place->handle).tag;
}

int32_t jumar_event_id(const void* site, AscendC::HardEvent event, abi::EventUse use, int32_t id) {
  const Call call(site);
  const int pair = static_cast<int>(event);
  const Route route{static_cast<Pipe>(pair >> 4 & 7), static_cast<Pipe>(pair & 7)};
  switch (use) {
    case abi::EventUse::Fetch: return call.run.buffers.fetch_id(call.site, route);
    case abi::EventUse::Allocate: return call.run.buffers.allocate_id(call.site, route);
    case abi::EventUse::Release: call.run.buffers.release_id(route, id);
  }
  return id;
}

void jumar_hand_over(const void* site, abi::Pipe from, abi::Pipe to) {
  const Call call(site);
  call.run.buffers.hand_over(call.site, {static_cast<Pipe>(from), static_cast<Pipe>(to)});
}

void jumar_stack_buffer(abi::Place* tensor) {
  // The vendor's Matmul keeps its messages in the last bytes.
  constexpr uint64_t kEnd = AscendC::TOTAL_UB_SIZE - 128;
  const uint64_t begin = std::min(Run::current()->buffers.stack_begin().value_or(AscendC::TMP_UB_OFFSET), kEnd);
  *tensor = abi::local_place(TPosition::VECCALC, abi::Type::U8, begin, kEnd - begin);
}
