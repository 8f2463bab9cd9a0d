#include "jumar/op/tiling_data.h"

#include <algorithm>
#include <cstring>

#include "jumar/op/slog.h"
#include "op_host/registry.h"

namespace jumar::op {
namespace {

struct Moved {
  const std::byte* object;
  size_t size;
  std::byte* buffer;
  std::vector<std::byte> settled;  ///< The object's own bytes, when they were last looked at.
};

std::vector<Moved>& moved() {
  static auto* all = new std::vector<Moved>;  // a static tiling object may outlive any static of ours
  return *all;
}

}  // namespace

void move_fields(void* object, size_t size, void* buffer) {
  const auto* bytes = static_cast<std::byte*>(object);
  if (buffer != nullptr) moved().push_back({bytes, size, static_cast<std::byte*>(buffer), {bytes, bytes + size}});
}

void settle_moved_fields() {
  for (Moved& entry : moved()) {
    for (size_t i = 0; i < entry.size; ++i) {
      if (entry.object[i] != entry.settled[i]) entry.buffer[i] = entry.settled[i] = entry.object[i];
    }
  }
}

void forget_moved_fields(const void* object) {
  settle_moved_fields();
  std::erase_if(moved(), [&](const Moved& entry) { return entry.object == object; });
}

void* home_of(const void* field) {
  const auto* place = static_cast<const std::byte*>(field);
  for (auto entry = moved().rbegin(); entry != moved().rend(); ++entry) {
    if (place >= entry->object && place < entry->object + entry->size) return entry->buffer + (place - entry->object);
  }
  return const_cast<void*>(field);
}

void save_fields(const void* object, size_t size, void* buffer, size_t capacity) {
  settle_moved_fields();
  if (size <= capacity) {
    std::memmove(buffer, home_of(object), size);
  } else {
    log(DLOG_ERROR, "", 0, "SaveToBuffer: %zu bytes of tiling data do not fit in %zu", size, capacity);
  }
}

bool note_struct(const char* name, const char* file) {
  registry().structs.push_back({name, file});
  return true;
}

bool note_field(const char* owner, const char* type, const char* name, size_t count, bool is_struct) {
  auto& structs = registry().structs;
  const auto found = std::ranges::find(structs.rbegin(), structs.rend(), owner, &TilingStruct::name);
  if (found != structs.rend()) found->fields.push_back({type, name, count, is_struct});
  return true;
}

bool register_struct(const char* key, const char* name, size_t size) {
  registry().struct_by_key[key] = name;
  registry().largest_struct_bytes = std::max(registry().largest_struct_bytes, size);
  return true;
}

}  // namespace jumar::op
