#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>

namespace jumar {

/// A set of enumerators whose values are below 32. Iterates in enumerator order.
template <typename Enum>
class EnumSet {
 public:
  class Iterator {
   public:
    constexpr explicit Iterator(uint32_t rest) : rest_(rest) {}
    constexpr Enum operator*() const { return static_cast<Enum>(std::countr_zero(rest_)); }
    constexpr Iterator& operator++() {
      rest_ &= rest_ - 1;
      return *this;
    }
    constexpr bool operator==(const Iterator&) const = default;

   private:
    uint32_t rest_;
  };

  constexpr EnumSet() = default;
  constexpr EnumSet(std::initializer_list<Enum> members) {
    for (Enum member : members) insert(member);
  }

  constexpr void insert(Enum member) { bits_ |= bit(member); }
  constexpr bool contains(Enum member) const { return (bits_ & bit(member)) != 0; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr int size() const { return std::popcount(bits_); }
  constexpr Iterator begin() const { return Iterator(bits_); }
  constexpr Iterator end() const { return Iterator(0); }

  constexpr EnumSet operator|(EnumSet other) const { return from_bits(bits_ | other.bits_); }
  constexpr EnumSet operator&(EnumSet other) const { return from_bits(bits_ & other.bits_); }
  constexpr EnumSet operator-(EnumSet other) const { return from_bits(bits_ & ~other.bits_); }
  constexpr bool operator==(const EnumSet&) const = default;

 private:
  static constexpr uint32_t bit(Enum member) { return uint32_t{1} << static_cast<unsigned>(member); }
  static constexpr EnumSet from_bits(uint32_t bits) {
    EnumSet set;
    set.bits_ = bits;
    return set;
  }

  uint32_t bits_ = 0;
};

}  // namespace jumar
