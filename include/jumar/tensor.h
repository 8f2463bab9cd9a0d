/// Tensors: a typed place in one of the device's memories.
#pragma once

#include "jumar/issue.h"

namespace AscendC {

// clang-format off
enum class TPosition : uint8_t {
  GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, SPM, TSCM, C2PIPE2GM, C2PIPE2LOCAL, MAX,
  LCM = VECCALC, SHM = SPM,
};
// clang-format on
using QuePosition = TPosition;

/// In the order of abi::Memory.
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };

JUMAR_INLINE constexpr Hardware GetPhyType(TPosition position) {
  switch (position) {
    case TPosition::GM:
    case TPosition::CO2: return Hardware::GM;
    case TPosition::A1:
    case TPosition::B1:
    case TPosition::C1:
    case TPosition::SPM:
    case TPosition::TSCM: return Hardware::L1;
    case TPosition::A2: return Hardware::L0A;
    case TPosition::B2: return Hardware::L0B;
    case TPosition::CO1: return Hardware::L0C;
    case TPosition::C2: return Hardware::BIAS;
    case TPosition::C2PIPE2GM: return Hardware::FIXBUF;
    default: return Hardware::UB;
  }
}

enum class CacheMode : uint8_t { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode : uint8_t { READ = 1, WRITE, RW };
enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };
using TTagType = int32_t;
/// Opaque. It is a queue buffer's number, or points at the address and bytes of one in a pool of the user's own.
using TBufHandle = uint32_t (*)[2];

inline constexpr int32_t K_MAX_DIM = 8;

/// A label that a tensor carries along. No basic call reads it.
struct ShapeInfo {
  ShapeInfo() = default;
  JUMAR_INLINE ShapeInfo(uint8_t rank, const uint32_t extents[], uint8_t originalRank, const uint32_t original[],
                         DataFormat format)
      : shapeDim(rank), originalShapeDim(originalRank), dataFormat(format) {
    for (int i = 0; i < rank && i < K_MAX_DIM; ++i) shape[i] = extents[i];
    for (int i = 0; i < originalRank && i < K_MAX_DIM; ++i) originalShape[i] = original[i];
  }
  JUMAR_INLINE ShapeInfo(uint8_t rank, const uint32_t extents[], DataFormat format = DataFormat::ND)
      : ShapeInfo(rank, extents, rank, extents, format) {}

  uint8_t shapeDim, originalShapeDim;
  DataFormat dataFormat;
  uint32_t shape[K_MAX_DIM], originalShape[K_MAX_DIM];
};

JUMAR_INLINE uint64_t GetShapeSize(const ShapeInfo& info) {
  uint64_t size = 1;
  for (int i = 0; i < info.shapeDim; ++i) size *= info.shape[i];
  return size;
}

}  // namespace AscendC

extern "C" {
/// The word that SetUserTag keeps with the queue buffer that `place` is in.
AscendC::TTagType* jumar_user_tag(const jumar::abi::Operand* place);
}

namespace jumar::abi {

JUMAR_INLINE constexpr Memory memory_of(AscendC::TPosition position) {
  return static_cast<Memory>(AscendC::GetPhyType(position));
}

/// All of a tensor that does not depend on its type, so that little is compiled again for each.
struct Place : Operand {
  JUMAR_INLINE void SetShapeInfo(const AscendC::ShapeInfo& info) { shape_info = info; }
  JUMAR_INLINE AscendC::ShapeInfo GetShapeInfo() const { return shape_info; }
  JUMAR_INLINE int32_t GetPosition() const { return static_cast<int32_t>(position); }

  uint64_t length;  ///< What GetSize goes by: bytes on the chip, elements in GM. It bounds nothing.
  AscendC::TPosition position;
  AscendC::ShapeInfo shape_info;
};

JUMAR_INLINE AscendC::TBufHandle handle_of(const Operand& place) {
  return __builtin_bit_cast(AscendC::TBufHandle, uintptr_t{place.handle});
}

JUMAR_INLINE Place local_place(AscendC::TPosition position, Type type, uint64_t address, uint64_t bytes) {
  return {{memory_of(position), type, address, address, address + bytes, false, 0}, bytes, position, {}};
}

template <typename T>
JUMAR_INLINE Operand global_operand(const T* pointer) {
  Operand place{Memory::GM, kTypeOf<T>};
  jumar_locate(const_cast<const std::remove_cv_t<T>*>(pointer), &place);
  return place;
}

JUMAR_INLINE uint64_t get_value(const void* site, Operand place, int64_t offset_bytes) {
  place.address += offset_bytes;
  return jumar_issue(site, Op::GetValue, {place}, {});
}
JUMAR_INLINE void set_value(const void* site, Operand place, int64_t offset_bytes, int64_t bits) {
  place.address += offset_bytes;
  jumar_issue(site, Op::SetValue, {place}, {{scalar::kValue, bits}});
}
JUMAR_INLINE void* element(const void* site, Operand place, int64_t offset_bytes) {
  place.address += offset_bytes;
  return jumar_element(site, &place);
}

/// An operator on two tensors, which runs when it is assigned to a third.
struct Operation {
  Op op;
  Operand src0, src1;
  int64_t mode;
  uint32_t count;  ///< Of `src0`.
};

/// What local and global tensors share. Either is an Operand.
template <typename T>
struct Tensor : Place {
  using PrimType = T;

 protected:
  static constexpr int64_t kBits = kTypeOf<T> == Type::I4 ? 4 : 8 * sizeof(T);
};

}  // namespace jumar::abi

namespace AscendC {

/// On-chip offsets are 32 bits wide and wrap, so one with its top bit set goes backwards.
template <typename T>
class LocalTensor : public abi::Tensor<T> {
  using abi::Tensor<T>::kBits;

 public:
  JUMAR_INLINE LocalTensor() : abi::Tensor<T>{{{abi::Memory::UB, abi::kTypeOf<T>}, 0, TPosition::VECCALC}} {}
  JUMAR_INLINE LocalTensor(TPosition pos, uint32_t addr, uint32_t tileSize)
      : abi::Tensor<T>{abi::local_place(pos, abi::kTypeOf<T>, addr, tileSize * kBits / 8)} {}
  /// Jumar's own: the same bytes as `place`, whatever its type.
  JUMAR_INLINE explicit LocalTensor(const abi::Place& place, std::nullptr_t) : abi::Tensor<T>{place} {
    this->type = abi::kTypeOf<T>;
  }

  JUMAR_CALL void operator=(const abi::Operation& operation) {  // NOLINT(misc-unconventional-assign-operator)
    abi::issue_counted(JUMAR_SITE, operation.op, {*this, operation.src0, operation.src1},
                       operation.op == jumar::Op::Compare ? operation.count : GetSize(), 0, operation.mode);
  }

  JUMAR_INLINE LocalTensor operator[](uint32_t offset) const {
    LocalTensor moved = *this;
    const int64_t bytes = static_cast<int32_t>(offset) * kBits / 8;
    moved.address += bytes;
    moved.length -= bytes;
    return moved;
  }
  template <typename U>
  JUMAR_INLINE LocalTensor<U> ReinterpretCast() const {
    return LocalTensor<U>(*this, nullptr);
  }

  JUMAR_CALL T GetValue(uint32_t index) const {
    return abi::from_bits<T>(abi::get_value(JUMAR_SITE, *this, static_cast<int32_t>(index) * kBits / 8));
  }
  template <typename S>
  JUMAR_CALL void SetValue(uint32_t index, S value) const {
    abi::set_value(JUMAR_SITE, *this, static_cast<int32_t>(index) * kBits / 8, abi::bits_of(static_cast<T>(value)));
  }
  JUMAR_CALL T& operator()(uint32_t index) const {
    return *static_cast<T*>(abi::element(JUMAR_SITE, *this, static_cast<int32_t>(index) * kBits / 8));
  }

  JUMAR_INLINE uint64_t GetPhyAddr(uint32_t offset = 0) const { return jumar_pointer(this) + offset * kBits / 8; }
  JUMAR_INLINE uint32_t GetSize() const { return static_cast<uint32_t>(this->length) * int64_t{8} / kBits; }
  JUMAR_INLINE void SetSize(uint32_t size) { this->length = size * kBits / 8; }
  JUMAR_INLINE uint32_t GetLength() const { return this->length; }
  JUMAR_INLINE void SetBufferLen(uint32_t bytes) { this->length = bytes; }
  JUMAR_INLINE TBufHandle GetBufferHandle() const { return abi::handle_of(*this); }
  JUMAR_INLINE void SetUserTag(TTagType tag) { *jumar_user_tag(this) = tag; }
  JUMAR_INLINE TTagType GetUserTag() const { return *jumar_user_tag(this); }
  template <typename S>
  JUMAR_INLINE void SetAddrWithOffset(const LocalTensor<S>& src, uint32_t offset) {
    *this = LocalTensor(src[offset], nullptr);
  }
};

template <typename T>
class GlobalTensor : public abi::Tensor<T> {
  using abi::Tensor<T>::kBits;

 public:
  JUMAR_INLINE GlobalTensor() : abi::Tensor<T>{{{abi::Memory::GM, abi::kTypeOf<T>}}} {}

  /// Accesses are held to the bounds of the tensor that `buffer` points into. As on the chip, `size` limits nothing.
  JUMAR_INLINE void SetGlobalBuffer(T* buffer, uint64_t size = 0) {
    jumar_locate(buffer, this);
    this->length = size;
  }
  template <CacheRwMode = CacheRwMode::RW>
  JUMAR_INLINE void SetL2CacheHint(CacheMode mode) {
    this->bypasses_l2 = mode == CacheMode::CACHE_MODE_DISABLE;
  }

  JUMAR_INLINE GlobalTensor operator[](uint64_t offset) const {
    GlobalTensor moved = *this;
    moved.address += bytes(offset);
    return moved;
  }
  template <typename U>
  JUMAR_INLINE GlobalTensor<U> ReinterpretCast() const {
    GlobalTensor<U> cast;
    static_cast<abi::Operand&>(cast) = abi::retyped(*this, abi::kTypeOf<U>);
    cast.length = this->length * sizeof(T) / sizeof(U);
    return cast;
  }

  JUMAR_CALL T GetValue(uint64_t offset) const {
    return abi::from_bits<T>(abi::get_value(JUMAR_SITE, *this, bytes(offset)));
  }
  JUMAR_CALL void SetValue(uint64_t offset, T value) const {
    abi::set_value(JUMAR_SITE, *this, bytes(offset), abi::bits_of(value));
  }
  JUMAR_CALL T& operator()(uint64_t offset) const {
    return *static_cast<T*>(abi::element(JUMAR_SITE, *this, bytes(offset)));
  }

  JUMAR_INLINE T* GetPhyAddr(uint64_t offset = 0) const {
    return reinterpret_cast<T*>(jumar_pointer(this) + bytes(offset));
  }
  JUMAR_INLINE uint64_t GetSize() const { return this->length; }

 private:
  JUMAR_INLINE static uint64_t bytes(uint64_t elements) { return kBits < 8 ? elements / 2 : elements * sizeof(T); }
};

}  // namespace AscendC
