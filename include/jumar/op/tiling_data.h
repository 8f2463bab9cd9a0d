/// The macros that declare a tiling struct on the host. The class has the layout of the plain struct that is generated
/// for the kernel: fields at their own alignment, and structs at 8 bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "jumar/op/securec.h"

namespace jumar::op {

/// After SetDataPtr, an object's fields live in the buffer that it was given.
void move_fields(void* object, size_t size, void* buffer);
/// A member that is a plain struct, such as a TCubeTiling, is written in place. This sends its changes after the rest.
void settle_moved_fields();
void forget_moved_fields(const void* object);
void* home_of(const void* field);
void save_fields(const void* object, size_t size, void* buffer, size_t capacity);

/// These tell the run-time library what to generate. `count` is 0 for a field that is not an array.
bool note_struct(const char* name, const char* file);
bool note_field(const char* owner, const char* type, const char* name, size_t count, bool is_struct);
bool register_struct(const char* key, const char* name, size_t size);

/// The kernel cannot see the host's typedefs and enums.
template <typename T>
constexpr const char* plain_name() {
  if constexpr (std::is_enum_v<T>) {
    return plain_name<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return "bool";
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? "float" : "double";
  } else if constexpr (std::is_signed_v<T>) {
    return sizeof(T) == 1 ? "int8_t" : sizeof(T) == 2 ? "int16_t" : sizeof(T) == 4 ? "int32_t" : "int64_t";
  } else {
    return sizeof(T) == 1 ? "uint8_t" : sizeof(T) == 2 ? "uint16_t" : sizeof(T) == 4 ? "uint32_t" : "uint64_t";
  }
}

}  // namespace jumar::op

namespace optiling {}

#ifdef JUMAR_HOST
#define JUMAR_NOTE(name, ...) static inline const bool name = ::jumar::op::__VA_ARGS__;
#else
#define JUMAR_NOTE(name, ...)
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define BEGIN_TILING_DATA_DEF(name)                                                                            \
  class alignas(8) name {                                                                                      \
    static constexpr const char* jumar_name = #name;                                                           \
    JUMAR_NOTE(jumar_noted, note_struct(#name, __FILE__))                                                      \
   public:                                                                                                     \
    name() = default;                                                                                          \
    explicit name(void* buffer) { SetDataPtr(buffer); }                                                        \
    ~name() { ::jumar::op::forget_moved_fields(this); }                                                        \
    void SetDataPtr(void* buffer) { ::jumar::op::move_fields(this, sizeof *this, buffer); }                    \
    void SaveToBuffer(void* to, size_t room) const { ::jumar::op::save_fields(this, sizeof *this, to, room); } \
    size_t GetDataSize() const { return sizeof *this; }                                                        \
    const char* GetTilingClassName() const { return jumar_name; }

#define TILING_DATA_FIELD_DEF(type, name)                                                            \
  JUMAR_NOTE(name##_noted, note_field(jumar_name, ::jumar::op::plain_name<type>(), #name, 0, false)) \
  void set_##name(type value) { *static_cast<type*>(::jumar::op::home_of(&name##_)) = value; }       \
  type get_##name() const { return *static_cast<type*>(::jumar::op::home_of(&name##_)); }            \
  type name##_{};

#define TILING_DATA_FIELD_DEF_ARR(type, count, name)                                                     \
  JUMAR_NOTE(name##_noted, note_field(jumar_name, ::jumar::op::plain_name<type>(), #name, count, false)) \
  void set_##name(const type* values) { __builtin_memmove(get_##name(), values, sizeof name##_); }       \
  type* get_##name() const { return static_cast<type*>(::jumar::op::home_of(name##_)); }                 \
  type name##_[count]{};

#define TILING_DATA_FIELD_DEF_STRUCT(type, name)                          \
  JUMAR_NOTE(name##_noted, note_field(jumar_name, #type, #name, 0, true)) \
  alignas(8) type name{};
// NOLINTEND(bugprone-macro-parentheses)

#define END_TILING_DATA_DEF \
  }                         \
  ;

/// `key` is the operator's name, with `_` and a tiling key after it if the struct is for that key alone.
#define REGISTER_TILING_DATA_CLASS(key, name) \
  JUMAR_NOTE(jumar_registered_##key##name, register_struct(#key, #name, sizeof(name)))
