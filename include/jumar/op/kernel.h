/// The part of the vendor's generated code that is the same for every operator's kernel. The rest comes from
/// python/jumar/_operator/glue.py: tiling structs, DTYPE_*, TILING_KEY_VAR and the entry.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "jumar/language.h"
#include "jumar/op/type_codes.h"

namespace jumar::op {

/// A struct's constructor does not run on the chip either.
template <typename T>
union Loaded {
  JUMAR_INLINE explicit Loaded(const void* from) { __builtin_memcpy(static_cast<void*>(&value), from, sizeof value); }
  JUMAR_INLINE ~Loaded() {}
  T value;
};

/// Completes a tensor list's descriptor, whose first word is the offset of its addresses and whose second holds their
/// count. Only the process that runs the kernel knows them, and every core writes the same ones. The list's members are
/// the next of `members`.
JUMAR_INLINE uint8_t* tensor_list(uint64_t address, const uint64_t*& members) {
  auto* descriptor = reinterpret_cast<uint64_t*>(address);
  uint64_t* addresses = descriptor + descriptor[0] / sizeof(uint64_t);
  for (uint64_t i = 0; i < descriptor[1] >> 32; ++i) addresses[i] = *members++;
  return reinterpret_cast<uint8_t*>(descriptor);
}

}  // namespace jumar::op

// A kernel's file often ends with a host function for `<<<>>>`, which an operator's build never compiles.
#define JUMAR_LAUNCH(...) JUMAR_DROP_CONFIGURATION
#define JUMAR_DROP_CONFIGURATION(...) JUMAR_DROP_ARGUMENTS
#define JUMAR_DROP_ARGUMENTS(...) static_cast<void>(0)

#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define TILING_KEY_LIST_INOUT(...)
#define __tiling_data_ptr__

#define GET_TILING_DATA_WITH_STRUCT(type, name, tiling) \
  ::jumar::op::Loaded<type> name##_loaded(tiling);      \
  type& name = name##_loaded.value
#define GET_TILING_DATA(name, tiling) GET_TILING_DATA_WITH_STRUCT(JumarTilingData, name, tiling)
#define GET_TILING_DATA_PTR_WITH_STRUCT(type, name, tiling) type* name = reinterpret_cast<type*>(tiling)
#define GET_TILING_DATA_MEMBER(type, member, name, tiling) \
  GET_TILING_DATA_WITH_STRUCT(decltype(type::member), name, (tiling) + __builtin_offsetof(type, member))
#define COPY_TILING_WITH_STRUCT(type, from, name) const type* name = reinterpret_cast<const type*>(from)
#define COPY_TILING_WITH_ARRAY(type, count, from, name) \
  const type(*name)[count] = reinterpret_cast<const type(*)[count]>(from)

#define REGISTER_TILING_DEFAULT(type) using JumarTilingData = type
#define REGISTER_TILING_FOR_TILINGKEY(condition, type) static_assert(true)
#define REGISTER_NONE_TILING static_assert(true)
