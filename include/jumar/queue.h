/// TPipe, and the buffers and queues that it hands out. Their state is the run-time library's: an object here is a
/// handle.
#pragma once

#include "jumar/constants.h"
#include "jumar/sync.h"

namespace jumar::abi {

/// What a queue's declaration says. Its flags follow from the two positions, whatever instructions use its tensors.
struct QueueKind {
  AscendC::TPosition from, to;
  int32_t depth;  ///< 0 for a queue that works in place; negative for a TBuf.
};

/// A buffer's address and bytes.
using Slot = uint32_t[2];

enum class EventUse : uint8_t { Fetch, Allocate, Release };

}  // namespace jumar::abi

/// An arena is a TPipe or a TBufPool. Arenas and queues are counted from 1, so that 0 is one that was never set up.
extern "C" {
uint32_t jumar_open_pipe(const void* site);
/// A pool of `bytes` bytes: the next of `parent`, or those of `shared` if that is not 0.
uint32_t jumar_open_pool(const void* site, uint32_t parent, AscendC::TPosition position, uint32_t bytes,
                         uint32_t shared);
/// Takes back the arena's buffers, and waits for the flags that freeing them set.
void jumar_reset_arena(const void* site, uint32_t arena);
void jumar_close_pipe(const void* site, uint32_t pipe, bool with_barrier);
/// `addresses` is null, or gives each buffer's address and bytes.
uint32_t jumar_open_queue(const void* site, uint32_t arena, jumar::abi::QueueKind kind, int64_t buffers, int64_t bytes,
                          const uint32_t* addresses);

/// Also gives a TBuf's one buffer.
void jumar_alloc_tensor(const void* site, uint32_t queue, jumar::abi::Place* tensor);
void jumar_free_tensor(const void* site, uint32_t queue, uint32_t buffer);
/// `route` is null, or stands in for the queue's own positions.
void jumar_enqueue(const void* site, uint32_t queue, uint32_t buffer, const jumar::abi::QueueKind* route);
void jumar_dequeue(const void* site, uint32_t queue, jumar::abi::Place* tensor, const jumar::abi::QueueKind* route);
void jumar_free_events(const void* site, uint32_t queue);
int32_t jumar_queued_tensors(uint32_t queue);
int32_t jumar_idle_buffers(uint32_t queue);

int32_t jumar_event_id(const void* site, AscendC::HardEvent event, jumar::abi::EventUse use, int32_t id);
/// All of UB above the latest TPipe's buffers.
void jumar_stack_buffer(jumar::abi::Place* tensor);
}

namespace jumar::abi {

JUMAR_INLINE Place stack_buffer() {
  Place place;
  jumar_stack_buffer(&place);
  return place;
}

/// All of a queue or TBuf that does not depend on its template arguments.
class Queue {
 public:
  JUMAR_INLINE constexpr explicit Queue(QueueKind kind) : kind_(kind) {}

  template <typename T>
  JUMAR_CALL AscendC::LocalTensor<T> AllocTensor() {
    return AscendC::LocalTensor<T>(allocated(JUMAR_SITE), nullptr);
  }
  template <typename T>
  JUMAR_CALL void AllocTensor(AscendC::LocalTensor<T>& tensor) {
    tensor = AscendC::LocalTensor<T>(allocated(JUMAR_SITE), nullptr);
  }
  template <typename T>
  JUMAR_CALL void FreeTensor(const AscendC::LocalTensor<T>& tensor) {
    jumar_free_tensor(JUMAR_SITE, id_, tensor.handle);
  }

  template <typename T>
  JUMAR_CALL bool EnQue(const AscendC::LocalTensor<T>& tensor) {
    jumar_enqueue(JUMAR_SITE, id_, tensor.handle, nullptr);
    return true;
  }
  template <AscendC::TPosition from, AscendC::TPosition to, typename T>
  JUMAR_CALL bool EnQue(const AscendC::LocalTensor<T>& tensor) {
    const QueueKind route{from, to, 0};
    jumar_enqueue(JUMAR_SITE, id_, tensor.handle, &route);
    return true;
  }

  template <typename T>
  JUMAR_CALL AscendC::LocalTensor<T> DeQue() {
    return AscendC::LocalTensor<T>(dequeued(JUMAR_SITE, nullptr), nullptr);
  }
  template <AscendC::TPosition from, AscendC::TPosition to, typename T>
  JUMAR_CALL AscendC::LocalTensor<T> DeQue() {
    const QueueKind route{from, to, 0};
    return AscendC::LocalTensor<T>(dequeued(JUMAR_SITE, &route), nullptr);
  }
  template <typename T>
  JUMAR_CALL void DeQue(AscendC::LocalTensor<T>& tensor) {
    jumar_dequeue(JUMAR_SITE, id_, &tensor, nullptr);
  }

  /// For a pool of the user's own: see custom_pool.h. The queue opens once its last buffer has a place.
  JUMAR_INLINE void InitStartBufHandle(Slot* /*first*/, uint8_t num, uint32_t /*len*/) { announced_ = num; }
  template <typename Pool>
  JUMAR_CALL void InitBufHandle(Pool* bufPool, uint32_t index, Slot* first, uint32_t address, uint32_t len) {
    first[index][0] = address;
    first[index][1] = len;
    if (index + 1 == announced_) id_ = jumar_open_queue(JUMAR_SITE, bufPool->id_, kind_, announced_, 0, *first);
  }

  // The same with no tensor.
  JUMAR_CALL bool EnQue(AscendC::TBufHandle buf) {
    jumar_enqueue(JUMAR_SITE, id_, reinterpret_cast<uintptr_t>(buf), nullptr);
    return true;
  }
  JUMAR_CALL AscendC::TBufHandle DeQue() { return handle_of(dequeued(JUMAR_SITE, nullptr)); }
  JUMAR_CALL void FreeBuffer(AscendC::TBufHandle buf) {
    jumar_free_tensor(JUMAR_SITE, id_, reinterpret_cast<uintptr_t>(buf));
  }

  JUMAR_CALL void FreeAllEvent() { jumar_free_events(JUMAR_SITE, id_); }
  JUMAR_INLINE int32_t GetTensorCountInQue() const { return jumar_queued_tensors(id_); }
  JUMAR_INLINE bool HasTensorInQue() const { return GetTensorCountInQue() > 0; }
  JUMAR_INLINE bool VacantInQue() const { return GetTensorCountInQue() < kind_.depth; }
  JUMAR_INLINE bool HasIdleBuffer() const { return jumar_idle_buffers(id_) > 0; }

 protected:
  JUMAR_INLINE Place allocated(const void* site) const {
    Place place{};
    place.handle = kNoBuffer;
    if (id_ != 0 || kind_.depth >= 0) jumar_alloc_tensor(site, id_, &place);
    return place;
  }

 private:
  friend class Arena;

  JUMAR_INLINE Place dequeued(const void* site, const QueueKind* route) const {
    Place place{};
    jumar_dequeue(site, id_, &place, route);
    return place;
  }

  QueueKind kind_;
  uint32_t id_ = 0;
  uint8_t announced_ = 0;
};

class Buffer : public Queue {
 public:
  using Queue::Queue;

  template <typename T>
  JUMAR_CALL AscendC::LocalTensor<T> Get() const {
    return AscendC::LocalTensor<T>(allocated(JUMAR_SITE), nullptr);
  }
  template <typename T>
  JUMAR_CALL AscendC::LocalTensor<T> Get(uint32_t len) const {
    return AscendC::LocalTensor<T>(part(JUMAR_SITE, 0, bytes_of(kTypeOf<T>, len)), nullptr);
  }
  template <typename T>
  JUMAR_CALL AscendC::LocalTensor<T> GetWithOffset(uint32_t size, uint32_t bufOffset) const {
    return AscendC::LocalTensor<T>(part(JUMAR_SITE, bufOffset, bytes_of(kTypeOf<T>, size)), nullptr);
  }

 private:
  /// Accesses are still held to the bounds of the whole buffer.
  JUMAR_INLINE Place part(const void* site, uint32_t offset, uint64_t bytes) const {
    Place place = allocated(site);
    place.address += offset;
    place.length = bytes;
    return place;
  }
};

/// What TPipe and TBufPool share.
class Arena {
 public:
  JUMAR_CALL bool InitBuffer(Queue& que, int64_t num, uint32_t len) {
    que.id_ = jumar_open_queue(JUMAR_SITE, id_, que.kind_, num, len, nullptr);
    return true;
  }
  JUMAR_CALL bool InitBuffer(Buffer& buf, uint32_t len) {
    buf.id_ = jumar_open_queue(JUMAR_SITE, id_, buf.kind_, 1, len, nullptr);
    return true;
  }
  /// Each tuple is a buffer's address and bytes.
  template <typename... Addresses, typename... Lengths>
  JUMAR_CALL bool InitBuffer(Queue& que, const std::tuple<Addresses, Lengths>&... buffers) {
    const uint32_t addresses[][2] = {
        {static_cast<uint32_t>(std::get<0>(buffers)), static_cast<uint32_t>(std::get<1>(buffers))}...};
    que.id_ = jumar_open_queue(JUMAR_SITE, id_, que.kind_, sizeof...(buffers), 0, addresses[0]);
    return true;
  }

  template <typename Pool>
  JUMAR_CALL bool InitBufPool(Pool& bufPool, uint32_t len) {
    bufPool.id_ = jumar_open_pool(JUMAR_SITE, id_, Pool::poolPos, len, 0);
    return true;
  }
  template <typename Pool, typename Shared>
  JUMAR_CALL bool InitBufPool(Pool& bufPool, uint32_t len, Shared& shareBuf) {
    bufPool.id_ = jumar_open_pool(JUMAR_SITE, id_, Pool::poolPos, len, shareBuf.id_);
    return true;
  }

  JUMAR_CALL void Reset() { jumar_reset_arena(JUMAR_SITE, id_); }

 protected:
  uint32_t id_ = 0;
};

/// The two ends of the queue that TQue<position> stands for.
JUMAR_INLINE constexpr QueueKind kind_at(AscendC::TPosition position, int32_t depth) {
  using AscendC::TPosition;
  switch (position) {
    case TPosition::A1:
    case TPosition::B1:
    case TPosition::C1:
    case TPosition::VECIN: return {TPosition::GM, position, depth};
    case TPosition::A2:
    case TPosition::B2:
    case TPosition::C2:
    case TPosition::C2PIPE2GM: return {TPosition::A1, position, depth};
    case TPosition::CO1:
    case TPosition::VECOUT: return {position, TPosition::GM, depth};
    default: return {position, position, depth};
  }
}

}  // namespace jumar::abi

namespace AscendC {

/// Hints to the vendor's library, for a queue's `mask`. They change no value.
struct TQueConfig {
  bool nd2nz = false;
  bool nz2nd = false;
  bool scmBlockGroup = false;
  uint32_t bufferLen = 0;
  uint32_t bufferNumber = 0;
  uint32_t consumerSize = 0;
  TPosition consumer[8] = {};
  bool enableStaticEvtId = false;
  bool enableLoopQueue = false;
};

template <TPosition src, TPosition dst, int32_t depth, auto mask = 0>
class TQueBind : public abi::Queue {
 public:
  JUMAR_INLINE constexpr TQueBind() : Queue({src, dst, depth}) {}
};

template <TPosition pos, int32_t depth, auto mask = 0>
class TQue : public TQueBind<abi::kind_at(pos, depth).from, abi::kind_at(pos, depth).to, depth, mask> {
 public:
  JUMAR_INLINE constexpr TQue() {}
};

template <TPosition pos, int32_t depth = 1, auto mask = 0>
using TSCM = TQueBind<pos, TPosition::TSCM, depth, mask>;

template <TPosition pos = TPosition::LCM>
class TBuf : public abi::Buffer {
 public:
  JUMAR_INLINE constexpr TBuf() : Buffer({pos, pos, -1}) {}
};

template <TPosition pos, uint32_t bufIDSize = 4>
class TBufPool : public abi::Arena {
 public:
  static constexpr TPosition poolPos = pos;

  JUMAR_CALL ~TBufPool() {
    if (id_ != 0) jumar_reset_arena(JUMAR_SITE, id_);
  }
};

class TPipe : public abi::Arena {
 public:
  JUMAR_CALL TPipe() { open(JUMAR_SITE); }
  JUMAR_CALL ~TPipe() { jumar_close_pipe(JUMAR_SITE, id_, true); }
  JUMAR_CALL void Init() {
    jumar_close_pipe(JUMAR_SITE, id_, false);
    open(JUMAR_SITE);
  }
  JUMAR_CALL void Destroy() { jumar_close_pipe(JUMAR_SITE, id_, true); }
  JUMAR_CALL void DestroyWithoutPipeAll() { jumar_close_pipe(JUMAR_SITE, id_, false); }

  JUMAR_CALL TEventID FetchEventID(HardEvent event) {
    return jumar_event_id(JUMAR_SITE, event, abi::EventUse::Fetch, 0);
  }
  template <HardEvent event>
  JUMAR_CALL TEventID FetchEventID() {
    return jumar_event_id(JUMAR_SITE, event, abi::EventUse::Fetch, 0);
  }
  template <HardEvent event>
  JUMAR_CALL TEventID AllocEventID() {
    return jumar_event_id(JUMAR_SITE, event, abi::EventUse::Allocate, 0);
  }
  template <HardEvent event>
  JUMAR_CALL void ReleaseEventID(TEventID id) {
    jumar_event_id(JUMAR_SITE, event, abi::EventUse::Release, id);
  }

  /// `offset` and `size` count elements.
  template <TPosition pos, typename T>
  JUMAR_INLINE LocalTensor<T> GetAbsAddr(int32_t offset, int32_t size) const {
    return LocalTensor<T>(pos, offset * sizeof(T), size);
  }

 private:
  JUMAR_INLINE void open(const void* site) {
    id_ = jumar_open_pipe(site);
    jumar_core()->pipe = this;
  }
};

template <typename T, TPosition pos>
JUMAR_INLINE bool PopStackBuffer(LocalTensor<T>& popBuffer) {
  popBuffer = LocalTensor<T>(abi::stack_buffer(), nullptr);
  return true;
}

/// Hands out one memory from its start, with no TPipe and no flags.
template <Hardware hard = Hardware::UB>
class LocalMemAllocator {
 public:
  JUMAR_INLINE uint32_t GetCurAddr() const { return next_; }

  template <TPosition pos, typename T>
  JUMAR_INLINE LocalTensor<T> Alloc(uint32_t tileSize) {
    const LocalTensor<T> tensor(pos, next_, tileSize);
    next_ += tensor.length;
    return tensor;
  }
  template <TPosition pos, typename T, uint32_t tileSize>
  JUMAR_INLINE LocalTensor<T> Alloc() {
    return Alloc<pos, T>(tileSize);
  }
  template <typename T>
  JUMAR_INLINE LocalTensor<T> Alloc(uint32_t tileSize) {
    return Alloc<kPositions[static_cast<int>(hard)], T>(tileSize);
  }
  template <typename T, uint32_t tileSize>
  JUMAR_INLINE LocalTensor<T> Alloc() {
    return Alloc<T>(tileSize);
  }

 private:
  static constexpr TPosition kPositions[] = {TPosition::GM, TPosition::VECCALC, TPosition::A1, TPosition::A2,
                                             TPosition::B2, TPosition::CO1,     TPosition::C2, TPosition::C2PIPE2GM};
  uint32_t next_ = 0;
};

}  // namespace AscendC

JUMAR_INLINE AscendC::TPipe* GetTPipePtr() { return static_cast<AscendC::TPipe*>(jumar_core()->pipe); }

namespace AscendC {
using ::GetTPipePtr;
}
