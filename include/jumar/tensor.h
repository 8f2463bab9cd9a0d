/// Tensors: a typed place in one of the device's memories.
#pragma once

#include "jumar/issue.h"

namespace jumar::abi {

/// What local and global tensors share.
template <typename T>
class Tensor {
 public:
  using PrimType = T;

  JUMAR_INLINE operator Operand() const { return place_; }

 protected:
  JUMAR_INLINE Operand at(int64_t offset) const {
    Operand place = place_;
    place.address += offset * sizeof(T);
    return place;
  }
  JUMAR_INLINE T get(const void* site, int64_t offset) const {
    return from_bits<T>(issue(site, Op::GetValue, {at(offset)}));
  }
  JUMAR_INLINE void set(const void* site, int64_t offset, const T& value) const {
    issue(site, Op::SetValue, {at(offset)}, {{scalar::kValue, bits_of(value)}});
  }

  Operand place_;
};

}  // namespace jumar::abi

namespace AscendC {

enum class TPosition : uint8_t { GM, A1, A2, B1, B2, CO1, VECIN, VECOUT, VECCALC };
using QuePosition = TPosition;

/// On-chip offsets are 32 bits wide and wrap, so one with its top bit set goes backwards.
template <typename T>
class LocalTensor : public abi::Tensor<T> {
 public:
  JUMAR_INLINE LocalTensor() : LocalTensor(TPosition::VECCALC, 0, 0) {}
  JUMAR_INLINE LocalTensor(TPosition pos, uint32_t addr, uint32_t tileSize) {
    using abi::Memory;
    constexpr Memory kMemories[] = {Memory::GM,  Memory::L1, Memory::L0A, Memory::L1, Memory::L0B,
                                    Memory::L0C, Memory::UB, Memory::UB,  Memory::UB};
    this->place_ = {kMemories[static_cast<int>(pos)], abi::kTypeOf<T>, addr, addr, addr + tileSize * sizeof(T)};
  }

  JUMAR_INLINE LocalTensor operator[](uint32_t offset) const {
    return LocalTensor(this->at(static_cast<int32_t>(offset)));
  }
  template <typename U>
  JUMAR_INLINE LocalTensor<U> ReinterpretCast() const {
    return LocalTensor<U>(this->place_);
  }

  JUMAR_CALL T GetValue(uint32_t index) const { return this->get(JUMAR_SITE, static_cast<int32_t>(index)); }
  template <typename S>
  JUMAR_CALL void SetValue(uint32_t index, S value) const {
    this->set(JUMAR_SITE, static_cast<int32_t>(index), static_cast<T>(value));
  }

 private:
  template <typename>
  friend class LocalTensor;

  JUMAR_INLINE explicit LocalTensor(const abi::Operand& place) {
    this->place_ = place;
    this->place_.type = abi::kTypeOf<T>;
  }
};

template <typename T>
class GlobalTensor : public abi::Tensor<T> {
 public:
  JUMAR_INLINE GlobalTensor() { this->place_ = {abi::Memory::GM, abi::kTypeOf<T>, 0, 0, 0}; }

  /// Accesses are held to the bounds of the tensor that `buffer` points into.
  JUMAR_INLINE void SetGlobalBuffer(T* buffer) { jumar_locate(buffer, &this->place_); }

  JUMAR_INLINE GlobalTensor operator[](uint64_t offset) const {
    GlobalTensor moved = *this;
    moved.place_ = this->at(offset);
    return moved;
  }

  JUMAR_CALL T GetValue(uint64_t offset) const { return this->get(JUMAR_SITE, offset); }
  JUMAR_CALL void SetValue(uint64_t offset, T value) { this->set(JUMAR_SITE, offset, value); }
};

}  // namespace AscendC
